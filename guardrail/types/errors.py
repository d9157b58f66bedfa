"""The errors that callers catch, and the limits past which input is refused."""

from __future__ import annotations

from collections.abc import Iterable

MAX_ANSWER_CHARACTERS = 1_000_000
MAX_EVIDENCE_ITEMS = 10_000
MAX_EVIDENCE_BYTES = 50_000_000
MAX_IDS_IN_RANGE = 1_000
MAX_JSON_DEPTH = 64

# These two bound work that grows with answer times evidence, such as thousands of wide ranges or quotations.
MAX_IDS_FROM_RANGES = 200_000
MAX_CHARACTERS_SEARCHED = 4_000_000_000


class GuardrailError(Exception):
    """Base class of every error that this package raises."""


class InputError(GuardrailError, ValueError):
    """The caller's options, files or arguments cannot be used as they are."""


def missing_extra(feature: str, extra: str) -> InputError:
    return InputError(
        f'{feature} needs the "{extra}" extra (guardrail-citations[{extra}]); '
        f'in the checkout, run: pip install ".[{extra}]"'
    )


def no_such(what: str, given: object, choices: Iterable[str]) -> InputError:
    from difflib import get_close_matches

    known = sorted(choices)
    closest = get_close_matches(str(given), known, n=1)
    way_out = f'the closest is "{closest[0]}"' if closest else f"choose from {', '.join(known)}"
    return InputError(f'no {what} "{given}"; {way_out}')


class LimitExceeded(Exception):
    """A draft passed a limit. The message is safe to log."""
