"""Past a limit, the caller's input is an `InputError` and a model's output is blocked."""

MAX_ANSWER_CHARACTERS = 1_000_000
MAX_EVIDENCE_ITEMS = 10_000
MAX_EVIDENCE_BYTES = 50_000_000
MAX_IDS_IN_RANGE = 1_000
MAX_JSON_DEPTH = 64

# These two bound work that grows with answer times evidence, such as thousands of wide ranges or quotations.
MAX_IDS_FROM_RANGES = 200_000
MAX_CHARACTERS_SEARCHED = 4_000_000_000


class LimitExceeded(Exception):
    """A draft passed a limit. The message is safe to log."""
