"""Every row that cannot be used, told in one go."""

from __future__ import annotations

import re
from collections.abc import Iterator

from guardrail._types.errors import InputError

_PLACED = re.compile(r"(.*?): line (\d+): (.*)", re.DOTALL)


class BadRows:
    """Rows of a file that fail for the same cause are told together, so that all of them fit on a screen."""

    def __init__(self) -> None:
        self.count = 0
        self._faults: dict[tuple[str, str], tuple[str, list[list[int]]]] = {}
        """By file and cause: the first message, and the runs of lines after it."""

    def add(self, error: InputError) -> None:
        self.count += 1
        placed = _PLACED.fullmatch(message := str(error))
        key = (placed[1], placed[3]) if placed else ("", message)
        if key not in self._faults:
            self._faults[key] = (message, [])
        elif placed:
            line, runs = int(placed[2]), self._faults[key][1]
            if runs and line - runs[-1][1] in (0, 1):
                runs[-1][1] = line
            else:
                runs.append([line, line])

    def messages(self) -> Iterator[str]:
        for message, runs in self._faults.values():
            others = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)
            yield f"{message} (likewise line{'' if others.isdecimal() else 's'} {others})" if runs else message

    def refuse(self, way_out: str = "mend or remove them") -> None:
        """Raise if there are any. Several are the notes of one error."""
        if self.count == 1:
            raise InputError(*self.messages())
        if self.count:
            error = InputError(f"{self.count:,} rows cannot be used; {way_out}")
            for message in self.messages():
                error.add_note(message)
            raise error
