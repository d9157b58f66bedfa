"""What becomes of a row that cannot be read."""

from __future__ import annotations

from collections.abc import Callable
from typing import NoReturn, TypeAlias

from guardrail._types.errors import InputError

OnBadRow: TypeAlias = Callable[[InputError], object]
"""If it returns, the reader goes on with the next row."""


def stop(error: InputError) -> NoReturn:
    raise error from None
