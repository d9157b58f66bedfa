"""The flags, functions, keys, paths, packages and order codes that a text names, in prose and in code."""

from __future__ import annotations

import builtins
import keyword
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from guardrail.text import language as data
from guardrail.text.patterns import pattern


class Identifier(NamedTuple):
    start: int
    end: int
    kind: str


_NAME = r"[A-Za-z_][A-Za-z0-9_]*+"
_FLAG = r"(?P<flag>(?<![\w-])--[a-z][\w-]*+)"
_PATH = (
    r"(?P<path>(?<![\w/:.<>*~}-])"
    r"(?:(?:~|\.{1,2})?/[\w.-]++(?:/[\w.-]++)++|~/[\w.-]++|[\w.-]++(?:/[\w.-]++)*?/[\w-]++\.[a-z]{1,5}\b))"
)
# "FY2024" is a year, and no code.
_CODE = r"(?P<code>(?<![\w-])(?![A-Z]{2}-?(?:19|20)\d\d\b)"
_CODE += r"(?=(?:[A-Z-]*+\d){3})(?=[\d-]*+[A-Z][\d-]*+[A-Z])[A-Z\d][A-Z\d-]{5,60}+(?![a-z]))"
_IN_PROSE = pattern(
    rf"(?P<comment><!--[^>]{{0,500}}-->)|`(?P<inline>[^`\n]{{1,500}})`|{_FLAG}|{_PATH}|{_CODE}"
    rf"|(?<![\w.@/-])(?P<name>{_NAME}(?=\(\))|[A-Za-z][A-Za-z0-9]*+(?:_[A-Za-z0-9]++)++(?![\w@]))",
    re.A,
)
_MAY_HAVE_ONE = pattern(r"[`_/]|--|\(\)|[A-Z]-?\d|\d[A-Z]")
_IN_CODE = pattern(
    rf"(?P<skipped>\w+://\S++|<[\w -]{{1,40}}>|\{{\{{?\w+\}}|(?:(?<!\S)#|(?<!\S)//|(?<!\S)-- ) ?[^\n]*+)"
    rf"|(?:pip3?|npm|yarn|cargo|gem|brew|apt(?:-get)?|conda) (?:install|add) (?:-\S++ )*+"
    r"(?P<package>[A-Za-z@][\w/.-]*+)"
    rf"""|["'](?P<key>{_NAME})["'](?=\s*:|\])|{_FLAG}|{_PATH}|{_CODE}|(?P<string>"[^"\n]*+"|'[^'\n]*+')"""
    rf"|(?<![\w-])(?P<name>{_NAME}(?:-[A-Za-z][A-Za-z0-9]*+)*+)",
    re.A,
)
_COMPOUND = pattern(r"[A-Za-z0-9]_[A-Za-z0-9]|[a-z][A-Z]")
_DEFINITION = pattern(
    rf"(?m)\b(?:{data.phrases('code.defining')})\s+(?:mut\s+)?({_NAME})(?:\s*\(([^()]{{0,300}})\))?"
    rf"|\b(?:for|lambda)\s+\(?([\w, ]{{1,80}}?)\)?(?: in| of|:)|\(?([\w, ]{{1,80}}?)\)? ?=>"
)
_ASSIGNMENT = pattern(rf"(?m)^\s*+((?:self\.)?{_NAME}(?:, ?{_NAME})*+)(?:: [\w\[\], |.]{{1,60}}?)? ?:?=(?!=)")
_ANY_NAME = pattern(_NAME)
_PLACEHOLDER = pattern(
    rf"(?i)(?:^|[_./-]|(?<=[a-z])(?=(?-i:[A-Z]))){data.phrases('code.placeholders')}(?:$|[_./\d-]|(?=(?-i:[A-Z])))"
)


@cache
def _language_words() -> frozenset[str]:
    """The keywords and built-in names of common languages and shells."""
    methods = (name for kind in (str, list, dict, set) for name in dir(kind))
    return frozenset(map(str.lower, (*keyword.kwlist, *dir(builtins), *methods, *data.words("code.keywords"))))


def identifiers_in_prose(prose: str) -> Iterator[Identifier]:
    for found in _IN_PROSE.finditer(prose) if _MAY_HAVE_ONE.search(prose) else ():
        kind = found.lastgroup or ""
        if kind == "inline":
            yield from identifiers_in_code(prose, *found.span(kind), is_inline=True)
        elif kind != "comment" and not _is_free(found[kind]):
            yield _trimmed(found, kind)


def identifiers_in_code(text: str, start: int, end: int, *, is_inline: bool = False) -> Iterator[Identifier]:
    """The identifiers in code. A plain word counts only where it is called, or stands alone in backticks."""
    for found in _IN_CODE.finditer(text, start, end):
        kind = found.lastgroup or ""
        if kind in ("skipped", "string") or _is_free(found[kind]):
            continue
        is_called = text.startswith("(", found.end())
        is_alone = is_inline and found.span() == (start, end)
        if kind != "name" or is_called or is_alone or _COMPOUND.search(found[kind]):
            yield _trimmed(found, kind)


def names_defined_in(code: str) -> set[str]:
    """The functions, classes, parameters and variables that the code brings in, and may then use."""
    names = {name for found in _DEFINITION.findall(code) for part in found for name in _ANY_NAME.findall(part)}
    # A name that is set and never read again is a setting, and not a variable of the snippet's.
    assigned = {name for found in _ASSIGNMENT.findall(code) for name in _ANY_NAME.findall(found)}
    uses = _ANY_NAME.findall(code)
    is_program = "(" in code
    return names | {name for name in assigned if (is_program and not name.isupper()) or uses.count(name) > 1}


def _is_free(written: str) -> bool:
    return len(written) < 2 or written.lower() in _language_words() or _PLACEHOLDER.search(written) is not None


def _trimmed(found: re.Match[str], kind: str) -> Identifier:
    """Without the full stop or dash that follows it."""
    return Identifier(found.start(kind), found.start(kind) + len(found[kind].rstrip(".-")), kind)
