"""JSON Lines and JSON arrays, read a value at a time, and the lists and objects that were stored as text in a cell."""

from __future__ import annotations

import ast
import json
import re
import warnings
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple, NoReturn, TypeAlias

from guardrail.types.errors import InputError

OnBadRow: TypeAlias = Callable[[InputError], object]
"""If it returns, the reader goes on with the next row."""
_CHUNK = 1 << 15
# Files that were joined end to end have a byte-order mark, or an old end-of-file mark, at each seam.
_BLANK = re.compile(r"[\s\ufeff\x1a]*")
_NEXT_ROW = re.compile(r"\n(?=[^\s\]}])")
_LONGEST_TOKEN = len(r"\ud83d\ude00")
# "[1] The pool opens at 7" is prose; these openings are not.
_OPENING = re.compile(r"""\s*+(?:\[\s*+(?:["'“‘{]|\]\s*+$|\w++\(\w++=)|\{\s*+(?:["'“‘}]|\d++\s*+:)|\('.*',?\)\s*+$)""")
_TOKEN = re.compile(r"""(?s)'(?:[^'\\]++|\\.)*+'?|"(?:[^"\\]++|\\.)*+"?|[\w.+-]++|\S""")
_CONSTANTS = {"nan": "None", "NaN": "None", "null": "None", "true": "True", "false": "False"}


def stop(error: InputError) -> NoReturn:
    raise error from None


class Value(NamedTuple):
    line: int
    value: Any
    is_in_array: bool
    opens_array: bool = False


class RepeatedKey(ValueError):
    pass


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a repeated key, of which `json` would silently keep the last value."""
    members = dict(pairs)
    if len(members) != len(pairs):
        for key, value in pairs:
            if members[key] != value:
                raise RepeatedKey(f'"{key}" is given twice, with different values')
    return members


def read_values(file: IO[str], name: object, on_bad_row: OnBadRow = stop) -> Iterator[Value]:
    """Each top-level value, or each member of a top-level array. In a broken array, no later row can be found."""
    scanner = _Scanner(file, name)
    while first := scanner.peek():
        if first != "[":
            try:
                value = Value(scanner.line, scanner.value(), False)
            except InputError as error:
                on_bad_row(error)
                scanner.skip_row()
                continue
            yield value
            if scanner.peek() == ",":
                scanner.step()
            continue
        scanner.step()
        is_first = True
        while scanner.peek() != "]":
            yield Value(scanner.line, scanner.value(), True, is_first)
            is_first = False
            if scanner.peek() == ",":
                scanner.step()
            elif scanner.peek() != "]":
                raise scanner.fault("a comma or the closing ] is missing")
        scanner.step()


class _Scanner:
    def __init__(self, file: IO[str], name: object) -> None:
        self.line = 1
        self._file = file
        self._name = name
        self._text = ""
        self._position = 0
        self._decode = json.JSONDecoder(object_pairs_hook=without_repeats).raw_decode

    def peek(self) -> str:
        """The next character that is not blank, or nothing at the end."""
        while True:
            blank = _BLANK.match(self._text, self._position)
            self._move_to(blank.end() if blank else self._position)
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def step(self) -> None:
        self._position += 1

    def skip_row(self) -> None:
        """Go to the next line, and on over any that are the rest of an indented value."""
        while not (start := _NEXT_ROW.search(self._text, self._position)):
            self._move_to(max(self._position, len(self._text) - _LONGEST_TOKEN))
            if not self._read_more():
                self._move_to(len(self._text))
                return
        self._move_to(start.end())

    def value(self) -> Any:
        while True:
            try:
                value, end = self._decode(self._text, self._position)
            except json.JSONDecodeError as error:
                may_go_on = error.msg.startswith("Unterminated") or self._is_near_end(error.pos)
                if may_go_on and self._read_more():
                    continue
                raise self.fault(self._describe(error)) from None
            except RepeatedKey as error:
                raise self.fault(str(error)) from None
            except (RecursionError, ValueError):
                raise self.fault("it is nested too deep, or a number is too long") from None
            if not (self._is_near_end(end) and self._read_more()):
                self._move_to(end)
                return value

    def fault(self, cause: str) -> InputError:
        return InputError(f"{self._name}: line {self.line}: not valid JSON: {cause}; mend or remove the row")

    def _describe(self, error: json.JSONDecodeError) -> str:
        if error.msg.startswith("Unterminated") or error.pos >= len(self._text):
            return "it is cut off"
        cause = error.msg.removesuffix(" at").lower()
        if lines_down := self._text.count("\n", self._position, error.pos):
            return f"{cause} on line {self.line + lines_down}"
        return f"{cause} at character {error.pos - self._position + 1} of the row"

    def _is_near_end(self, position: int) -> bool:
        return position >= len(self._text) - _LONGEST_TOKEN

    def _move_to(self, position: int) -> None:
        self.line += self._text.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        # Doubling keeps the time linear when one value is far longer than a chunk.
        more = self._file.read(max(_CHUNK, len(self._text) - self._position))
        if more:
            self._text, self._position = self._text[self._position :] + more, 0
        return bool(more)


def unpack(value: Any) -> Any:
    """The list or object that a text spells; anything else as it is. Raise `ValueError` if it only starts as one."""
    if not isinstance(value, str) or not _OPENING.match(value):
        return value
    try:
        return json.loads(value, object_pairs_hook=without_repeats, strict=False)
    except RepeatedKey:
        raise
    except (ValueError, RecursionError):
        return _python_literal(value)


def parsed(value: Any) -> Any:
    """As `unpack`, for a text that may well be prose."""
    try:
        return unpack(value)
    except ValueError:
        return value


def _python_literal(text: str) -> Any:
    """Read a list as Python or NumPy prints it.

    NumPy prints no commas, and Python would read `['a' 'b']` as one string, so they are put in first.
    """
    tokens: list[str] = []
    for token in _TOKEN.findall(text):
        if tokens and tokens[-1][-1] in "'\"}" and token[0] in "'\"{":
            tokens.append(",")
        tokens.append(_CONSTANTS.get(token) or token.replace("\n", "\\n"))
    try:
        with warnings.catch_warnings(action="ignore"):  # of unknown escapes, as in a Windows path
            value = ast.literal_eval(" ".join(tokens))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise ValueError("it starts as a list or an object, but cannot be read as one; write it as JSON") from None
    return list(value) if isinstance(value, tuple) else value
