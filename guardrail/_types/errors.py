"""The errors that callers catch."""

from __future__ import annotations

from collections.abc import Iterable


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
