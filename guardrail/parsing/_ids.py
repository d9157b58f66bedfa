"""What the inside of a bracket names: known IDs, ID-shaped strangers, or nothing."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Container, Iterable
from functools import cached_property
from typing import NamedTuple

from guardrail._text.language import phrases
from guardrail._text.patterns import pattern
from guardrail._types.limits import MAX_IDS_FROM_RANGES, MAX_IDS_IN_RANGE, LimitExceeded

LABEL = phrases("marker_words.labels")
_LEAD = rf"(?:{phrases('marker_words.leads')} )"
_NUMBER_SIGN = phrases("marker_words.number_signs")
_AND = rf"(?:&|{phrases('marker_words.conjunctions')})"
_THROUGH = phrases("marker_words.through")
_LABELLED = pattern(
    rf"{_LEAD}?{LABEL}(?:\s?([:=])\s*|\.?\s+(?:#|{_NUMBER_SIGN}\s?)?|\s?#|(?<=[^\x00-\x7f])(?=\d))(?=\S)", re.I
)
_LED = pattern(_LEAD, re.I)
_SEPARATOR = pattern(rf"\s*(?:[,;、|]\s*(?:{_AND}\s)?|\s{_AND}\s)\s*")
_RANGE = pattern(rf"(\D{{0,80}}|.{{0,80}}\D)(\d{{1,30}})\s?(?:[-‐‑–—−~]{{1,2}}|\s{_THROUGH}\s|\.\.)\s?\1?(\d{{1,30}})")
_PLACE = (
    rf"(?:{phrases('marker_words.places')}\.?\s?|[§¶]+\s?)"
    r"(?:\d[\w.()]{0,12}|(?<=\s)[ivxlc]{1,6})(?:\s?[-–]\s?L?\d[\w.()]{0,12})?"
)
# GraphRAG's "Data: Entities (5, 7); Reports (2, +more)".
_RECORDS = pattern(r"[\s,;]*+(?:Data: ?)?([^\W\d_][\w ]{0,30}?) ?\(([^()]++)\)")
_MORE_RECORDS = "+more"
_SERIAL = pattern(r"([^\W\d_]{2,20}+[-_:#]?)(?=[a-f]*\d)[\da-f]{1,40}")
_ENUMERATOR = pattern(r"[\W\d]*|[^\W\d]|[ivx]{1,4}|\d{1,3}[a-z]", re.I)
_LOCATOR = pattern(_PLACE, re.I)
_WITH_LOCATOR = pattern(rf"(.+?)(?:\s?†(.*)|[\s:#]{{1,3}}{_PLACE}|:\s?\d+(?:[-–]\d+)?(?:†(.*))?)", re.I)
_YEAR = pattern(r"(?:1[5-9]|20)\d\d")
_NAME = pattern(r"[^\s\[\]{}()<>=+*^%$\"'“”,]+")
_FILE_OR_URL = pattern(
    r"(?:[a-z][a-z0-9+.-]{1,20}://|www\.)\S+|(?:\S+ ){0,6}\S*\w\.(?:pdf|docx?|xlsx?|pptx?|txt|md|rst|html?|csv|tsv"
    r"|jsonl?|xml|ya?ml|toml|rtf|odt|eml|log|py|go|js|ts|java|rs|cpp|png|jpe?g|com|org|net|gov|edu)(?:[#?:/]\S*)?",
    re.I,
)
_NOT_A_NAME = pattern(rf"\d+{phrases('marker_words.endings')}|_+|\d+[a-z]?/\w+|[a-zµ]+\d?/[a-z]+\d?")
_ESCAPE = pattern(r"\\(?=\W|_)|[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
_NOT_ALPHANUMERIC = pattern(r"[\W_]+")
_MAX_LOCATOR_WORDS = 3
_MAX_FUZZY_LENGTH = 40


_OTHER_SCRIPTS_SIGNS = str.maketrans("，،；؛", ",,;;")


class Named(NamedTuple):
    known: tuple[str, ...]
    unknown: tuple[str, ...]
    ids: tuple[str, ...]

    @classmethod
    def of(cls, names: Iterable[str], known: Container[str]) -> Named:
        ids = tuple(dict.fromkeys(names))
        return cls(tuple([n for n in ids if n in known]), tuple([n for n in ids if n not in known]), ids)


class Ids:
    """Resolves bracket contents against the IDs that one call supplied."""

    def __init__(self, known: Collection[str], dropped: Iterable[str] = ()) -> None:
        """`dropped` are IDs that the model was not given, and so are unknown whatever their shape."""
        self._known = known
        self._dropped = frozenset(dropped)
        self._resolved: dict[str | tuple[str], Named | None] = {}
        self._from_ranges = 0
        self.awkward = sorted([name for name in known if "]" in name or "[" in name], key=len, reverse=True)
        """IDs that hold brackets, and so cannot be found by looking for the closing one."""

    def resolve(self, content: str, *, needs_label: bool = False) -> Named | None:
        """`None` means ordinary text. Parentheses hold a marker only with a label, hence `needs_label`."""
        key = (content,) if needs_label else content
        if key not in self._resolved:
            exact = content in self._known and not needs_label
            self._resolved[key] = (
                Named((content,), (), (content,)) if exact else self._resolve(content.strip(), needs_label)
            )
        return self._resolved[key]

    def resolve_unlabelled(self, content: str) -> Named | None:
        """What plain parentheses name: supplied IDs, and others of their series. "(1)" and "(a)" number a list."""
        if not self._distinctive:
            return None
        parts = [content] if content in self._known else self._split(content.strip())
        if not any(self._opens_with_id(part) for part in parts) or not (named := self.resolve(content)):
            return None
        return named if all(name in self._distinctive or self._is_id_shaped(name) for name in named.ids) else None

    def closest(self, name: str) -> str | None:
        """A supplied ID that differs only in case, punctuation or one character."""
        squashed = _squash(name)
        variants = _one_shorter(squashed) if 4 <= len(squashed) <= _MAX_FUZZY_LENGTH else []
        return next((self._near[key] for key in (squashed, *variants) if key in self._near), None)

    @cached_property
    def _distinctive(self) -> set[str]:
        return {name for name in self._known if not name.isdecimal() and not _ENUMERATOR.fullmatch(name)}

    @cached_property
    def _series(self) -> set[str]:
        """The "KB-" of "KB-1042"."""
        return {serial[1] for serial in map(_SERIAL.fullmatch, self._distinctive) if serial}

    def _is_of_series(self, name: str) -> bool:
        serial = _SERIAL.fullmatch(name)
        return name in self._dropped or (serial is not None and serial[1] in self._series)

    def _opens_with_id(self, part: str) -> bool:
        part = _plain(part[lead.end() :] if (lead := _LED.match(part)) else part)
        return any(name in self._distinctive or self._is_of_series(name) for name in (part, part.partition(" ")[0]))

    @cached_property
    def _near(self) -> dict[str, str]:
        exact = {_squash(name): name for name in self._known}
        exact.pop("", None)
        fuzzy = (pair for pair in exact.items() if 5 <= len(pair[0]) <= _MAX_FUZZY_LENGTH)
        return {shorter: name for key, name in fuzzy for shorter in _one_shorter(key)} | exact

    @cached_property
    def _most_parts(self) -> int:
        return min(8, max((len(_SEPARATOR.findall(name)) for name in self._known), default=0) + 1)

    def _resolve(self, content: str, needs_label: bool) -> Named | None:
        if needs_label and not _LABELLED.match(content):
            return None
        if content in self._known:
            return Named((content,), (), (content,))
        if content.startswith("Data:") and (records := self._records(content)):
            return Named.of(records, self._known)
        name, dagger, note = content.rpartition("†")
        if dagger and name in self._known and note.isdecimal():
            return Named.of([name], self._known)
        names: list[str] = []
        strays: list[str] = []
        after_locator = opens_with_name = False
        for index, part in enumerate(self._split(content)):
            is_known = part in self._known
            if names and not is_known and (_LOCATOR.fullmatch(part) or (after_locator and part.isdecimal())):
                after_locator = True  # "pp. 3, 14"
            elif found := self._read_part(part, trusts_label=not needs_label):
                names += found
                opens_with_name = opens_with_name or index == 0
            elif part:
                strays.append(part)
        named = Named.of(names, self._known)
        if not strays or (named.unknown and (named.known or (opens_with_name and not needs_label))):
            return named if names else None
        if needs_label or not named.known or any(len(stray.split()) > _MAX_LOCATOR_WORDS for stray in strays):
            return None  # prose in brackets is part of the claim, not a citation for it
        return Named.of(names + strays, self._known)

    def _records(self, content: str) -> list[str]:
        """A record is known by its number, or by its table and number, as in "Entities 5" and "entities-5"."""
        names, position = [], 0
        while table := _RECORDS.match(content, position):
            position = table.end()
            for record in map(str.strip, table[2].split(",")):
                in_table = self._near.get(_squash(table[1] + record), "")
                if _squash(in_table) == _squash(table[1] + record):
                    names.append(in_table)
                elif record and record != _MORE_RECORDS:
                    names += self._read_part(record, trusts_label=False) or [record]
        return [] if content[position:].strip(" .;") else names

    def _split(self, content: str) -> list[str]:
        """Cut a list at its separators, except where a known ID holds one."""
        if not content.isascii() and not any(part in self._known for part in _SEPARATOR.split(content)):
            content = content.translate(_OTHER_SCRIPTS_SIGNS)
        cuts = list(_SEPARATOR.finditer(content))
        starts, ends = [0, *(cut.end() for cut in cuts)], [*(cut.start() for cut in cuts), len(content)]
        parts, first = [], 0
        while first < len(starts):
            longer = range(min(first + self._most_parts, len(starts)) - 1, first, -1)
            last = next((n for n in longer if self._spelled(_unlabel(content[starts[first] : ends[n]]))), first)
            parts.append(content[starts[first] : ends[last]])
            first = last + 1
        return parts

    def _spelled(self, name: str) -> str | None:
        """The known ID that `name` spells, once Markdown, HTML and full-width forms are undone."""
        if name in self._known:
            return name
        plain = _plain(name)
        return next((form for form in (plain, plain.strip("_")) if form in self._known), None)

    def _read_part(self, part: str, trusts_label: bool) -> list[str]:
        if name := self._spelled(part):
            return [name]
        part = _plain(part)
        label = _LABELLED.match(part) or _LED.match(part)
        bare = _plain(part[label.end() :]) if label else part
        if name := self._spelled(bare):
            return [name]
        if names := self._expand(bare):
            return names
        if located := _WITH_LOCATOR.fullmatch(bare):
            name = self._spelled(located[1]) or located[1]
            if name in self._known:
                return [name] if len((located[2] or located[3] or "").split()) <= _MAX_LOCATOR_WORDS else []
            if self._is_id_shaped(name) and not (name.isdecimal() and "†" not in bare and ":" in bare):
                return [name]
        if len(pieces := bare.split()) > 1 and all(piece in self._known or piece.isdecimal() for piece in pieces):
            return pieces if any(piece in self._known for piece in pieces) else []
        if self._is_id_shaped(bare):
            return [bare]
        if (
            label
            and label.re is not _LED
            and (bare.isdecimal() or len(bare) == 1 or (trusts_label and label.lastindex))
        ):
            return [bare]
        return []

    def _expand(self, text: str) -> list[str]:
        match = _RANGE.fullmatch(text)
        if not match or (not match[1] and _YEAR.fullmatch(match[2]) and match[2] not in self._known):
            return []
        prefix, first, last = match[1], int(match[2]), int(match[3])
        if prefix and prefix + match[2] not in self._known:
            return []
        self._from_ranges += max(0, min(last - first, MAX_IDS_IN_RANGE))
        if self._from_ranges > MAX_IDS_FROM_RANGES:
            raise LimitExceeded(f"the answer's ranges name more than {MAX_IDS_FROM_RANGES:,} IDs")
        if not 0 <= last - first < MAX_IDS_IN_RANGE:
            return [text]
        width = len(match[2]) if match[2].startswith("0") else 0
        return [f"{prefix}{number:0{width}}" for number in range(first, last + 1)]

    def _is_id_shaped(self, name: str) -> bool:
        if name.isdecimal():
            return not _YEAR.fullmatch(name)
        if name in self._dropped or is_file_or_url(name):
            return True
        if _NAME.fullmatch(name) and not _NOT_A_NAME.fullmatch(name) and any(map(str.isalpha, name)):  # noqa: SIM102
            if "_" in name or any(map(str.isdecimal, name)):
                return True
        return len(name) > 1 and any(map(str.isalpha, name)) and self.closest(name) is not None


def is_file_or_url(name: str) -> bool:
    return "." in name and len(name) < 2000 and _FILE_OR_URL.fullmatch(name) is not None


def _unlabel(text: str) -> str:
    label = _LABELLED.match(text)
    return text[label.end() :] if label else text


def _plain(name: str) -> str:
    if "&" in name:
        from html import unescape

        name = unescape(name)
    name = unicodedata.normalize("NFKC", _ESCAPE.sub("", name)).strip(" \t^*`\"'“”").removeprefix("#")
    return str(int(name)) if name.isdecimal() and not name.isascii() and len(name) < 30 else name


def _squash(name: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", name.casefold())


def _one_shorter(text: str) -> list[str]:
    return [text[:index] + text[index + 1 :] for index in range(len(text))]
