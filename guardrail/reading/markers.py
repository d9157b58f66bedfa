"""Citation markers: which brackets in a draft are one, where each ends, and which IDs it names."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Container, Iterable, Mapping
from typing import NamedTuple

from guardrail.reading.segments import Window
from guardrail.text.language import phrases, words
from guardrail.text.patterns import pattern
from guardrail.types.caching import cached_property
from guardrail.types.claims import Marker
from guardrail.types.errors import MAX_IDS_FROM_RANGES, MAX_IDS_IN_RANGE, LimitExceeded
from guardrail.types.evidence import Evidence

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
SQUARE_OPENERS = "[［【〔〖⟦"
OPENERS = SQUARE_OPENERS + "(（\\&\ue200\ue202"


_LONGEST = 6000
_SQUARE_INSIDE = pattern(rf"[^\[\]［］【】〔〕〖〗⟦⟧\n\r]{{0,{_LONGEST}}}")
_FREE_STANDING = pattern(r"(?<![\w!])\[([^\[\]［］【】〔〕〖〗⟦⟧\n\r\\,]{1,200}+)\](?=[^(])")
"""With nothing around it that could make it a subscript, an interval, an image or a link."""
_ROUND_INSIDE = pattern(r"[^()（）\[\]\n\r.!?]{0,200}(?:\.[^()（）\[\]\n\r.!?]{0,60}){0,4}")
_ENTITY_INSIDE = pattern(r"[^&\n\r]{0,200}")
_TOKEN_INSIDE = pattern(r"[^\ue200\ue201\n\r]{0,500}")
# LibreChat's anchors, alone or in a group. Models write their private-use signs either as they are or as escapes.
_ANCHOR_ID = pattern(r"turn\d{1,4}[a-z]{3,12}\d{1,4}")
_ANCHOR = r"(?:\\ue202|\ue202)turn\d{1,4}[a-z]{3,12}\d{1,4}"
_ANCHORS = pattern(rf"(?:\\ue200|\ue200)(?:{_ANCHOR})++(?:\\ue201|\ue201)|{_ANCHOR}")
_ANCHOR_SIGNS = pattern(r"[\\a-z\d\ue200-\ue202]{0,1000}")
_BARE_TOKEN = pattern(r"(?:file)?cite(?:turn\d{1,4}[a-z]{3,12}\d{1,4})++")
_DESTINATION = pattern(r"(?:[^()\n\r]|\([^()\n\r]{0,200}(?:\)|\Z)){0,2000}+")
_WORD_BEFORE = pattern(r"(?<![\w.])([^\W\d][\w.]{0,30})(?<!\.)\Z")
_WORD_THEN_BRACKET = pattern(r"(?<!\w)(\w++)([^\w\[\n]{0,4}+)((?:\[[^\[\]\n]{1,40}\] ?){1,8}+)")
_LAST_WORD = pattern(r"(\w+)[^\w\[\n]{0,4}(?:\[[^\[\]\n]{1,40}\] ?)*\Z")
_IDENTIFIER = pattern(r"[a-z]|[a-z]\w*(?:_\w|[a-z][A-Z]|\.[a-z_]{3})[\w.]*", re.A)
_SERIAL_NUMBER = pattern(r"(?<!\w)[^\W\d_]{2,20}+[-_:#]?[a-f]{0,40}+\d\w*+")
_VARIABLES = frozenset("arr args argv kwargs buf lst vec nums idx xs".split())
_INTERVAL_WORDS = words("marker_words.before_intervals")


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
        """The IDs that a bracket's content names.

        `None` means ordinary text. Parentheses hold a marker only with a label, hence `needs_label`.
        """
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


class MarkerReader:
    """Reads the markers of one draft. A profile with another kind of citation overrides `resolve`."""

    def __init__(self, evidence: Mapping[str, Evidence], user_words: str = "", dropped: Iterable[str] = ()) -> None:
        self.evidence = evidence
        self.user_words = user_words
        self.ids = Ids(evidence, dropped)

    def resolve(self, content: str) -> Named | None:
        """What the inside of a square bracket names, or `None` for ordinary text."""
        return self.ids.resolve(content)

    def read(self, window: Window, position: int, in_quotation: bool = False) -> Marker | None:
        """The marker that opens at `position`, with its link if it has one."""
        if not (in_quotation or self.ids.awkward) and (free := _FREE_STANDING.match(window.text, position)):
            named, offset = self.resolve(free[1]), window.offset
            return named and Marker((offset + position, offset + free.end()), *named)
        opener = window.text[position]
        if opener in SQUARE_OPENERS:
            return self._square(window, position, position + 1, in_quotation)
        if window.starts(position, "\\ue20", "\ue200", "\ue202") and (anchors := self._anchors(window, position)):
            return anchors
        if opener == "\ue202":
            return None
        if opener == "\\":
            return (
                self._square(window, position, position + 2, in_quotation) if window.at(position + 1) == "[" else None
            )
        if opener in "(（":
            return self._round(window, position)
        if opener == "&":
            return self._entity(window, position)
        end = window.skip(_TOKEN_INSIDE, position + 1)
        token = window.text[position + 1 : end].replace("\ue202", " ").strip()
        return _marker(window, position, end + (window.at(end) == "\ue201"), Named.of([token or "citation token"], ()))

    def _anchors(self, window: Window, start: int) -> Marker | None:
        found = _ANCHORS.match(window.text, start, window.skip(_ANCHOR_SIGNS, start))
        return found and _marker(window, start, found.end(), Named.of(_ANCHOR_ID.findall(found[0]), self.evidence))

    def _square(self, window: Window, start: int, inside: int, in_quotation: bool) -> Marker | None:
        text = window.text
        close = window.skip(_SQUARE_INSIDE, inside)
        if self.ids.awkward:
            close = self._past_awkward_id(window, inside) or close
        if close == inside and text[close : close + 1] == "[":
            return self._doubled(window, start, inside, in_quotation)
        if close == len(text) or text[close] not in "]］】〕〗⟧":
            return None
        content = text[inside:close].removesuffix("\\")
        named = self.resolve(content)
        if named is None:
            return None
        end = close + 1
        following = window.at(end)
        if self._is_text(window, start, end, content, named, in_quotation):
            return None
        if following == "(" and (link_end := destination_end(window, end)) and not self._round(window, end):
            if not named.known and is_file_or_url(content):
                return None  # only a link's caption
            end = link_end
        return _marker(window, start, end, named)

    def _past_awkward_id(self, window: Window, inside: int) -> int | None:
        for name in self.ids.awkward:
            if window.starts(inside, name.lower() + "]") and window.text.startswith(name, inside):
                return inside + len(name)
        return None

    def _doubled(self, window: Window, start: int, inner: int, in_quotation: bool) -> Marker | None:
        """`[[2]]`, and the `[[2]](url)` and `[[2](url)]` of search assistants."""
        if window.at(inner + 1) == "[" or not (marker := self._square(window, inner, inner + 1, in_quotation)):
            return None
        end = marker.span[1] - window.offset
        if window.at(end) != "]":
            return None
        end += 1
        if window.at(end) == "(":
            end = destination_end(window, end) or end
        return _marker(window, start, end, Named(marker.known, marker.unknown, marker.ids))

    def _round(self, window: Window, start: int) -> Marker | None:
        close = window.skip(_ROUND_INSIDE, start + 1)
        if window.at(close) not in (")", "）"):
            return None
        content = window.text[start + 1 : close]
        named = self.ids.resolve(content, needs_label=True) or self._unlabelled(window, start, content)
        if named is None or (not named.known and content in self._evidence_parentheticals):
            return None  # "(ID 4711)" can be a fact from the evidence
        return _marker(window, start, close + 1, named)

    def _unlabelled(self, window: Window, start: int, content: str) -> Named | None:
        before = window.text[start - 1] if start else " "
        if before == "]" or (before.isalnum() and window.text[start] == "(" and before.isascii()):
            return None  # a link's address, or a function's argument
        named = self.ids.resolve_unlabelled(content)
        if named and not named.known and self._spoken_of.issuperset(named.unknown):
            return None  # a ticket or product that the evidence mentions
        return named

    def _entity(self, window: Window, start: int) -> Marker | None:
        if opener := window.starts(start, "&#91;", "&#x5b;", "&lbrack;", "&lsqb;"):
            close = window.skip(_ENTITY_INSIDE, start + len(opener))
            closer = window.starts(close, "&#93;", "&#x5d;", "&rbrack;", "&rsqb;")
            if closer and (named := self.resolve(window.text[start + len(opener) : close])):
                return _marker(window, start, close + len(closer), named)
        return None

    def _is_text(self, window: Window, start: int, end: int, content: str, named: Named, in_quotation: bool) -> bool:
        """Whether a bracket that could name an ID is an image, a subscript, an interval or part of a quotation."""
        text = window.text
        before = text[start - 1] if start else " "
        if before == " " and not in_quotation and not named.unknown:
            return False
        if before == "!" and window.at(end) == "(":
            return True
        left = text[max(0, start - 60) : start]
        if (
            before.isalnum()
            and ":" not in content
            and (word := _WORD_BEFORE.search(left))
            and self._is_subscript(word[1], content, named)
        ):
            return True
        is_pair = content.count(",") == 1
        if (in_quotation or is_pair) and (word := _LAST_WORD.search(left)):
            copied = (word[1].casefold(), content.replace(" ", "")) in self._evidence_brackets
            return copied and (in_quotation or word[1] in _INTERVAL_WORDS)
        return False

    def _is_subscript(self, word: str, content: str, named: Named) -> bool:
        if named.known and not content.isdecimal():
            return False
        if word in _VARIABLES or _IDENTIFIER.fullmatch(word) or named.unknown == ("0",):
            return True
        return (word.islower() or not named.known) and word.casefold() in self._subscripted

    @cached_property
    def _bracketed_words(self) -> list[tuple[str, str, str]]:
        texts = (self.user_words, *(item.text for item in self.evidence.values()))
        return [found for text in texts if "[" in text for found in _WORD_THEN_BRACKET.findall(text)]

    @cached_property
    def _evidence_brackets(self) -> set[tuple[str, str]]:
        return {
            (word.casefold(), content)
            for word, _, run in self._bracketed_words
            for content in run.replace(" ", "")[1:-1].split("][")
        }

    @cached_property
    def _subscripted(self) -> set[str]:
        return {word.casefold() for word, gap, _ in self._bracketed_words if not gap}

    @cached_property
    def _spoken_of(self) -> set[str]:
        texts = (self.user_words, *(item.text for item in self.evidence.values()))
        return {serial[0] for text in texts for serial in _SERIAL_NUMBER.finditer(text)}

    @cached_property
    def _evidence_parentheticals(self) -> set[str]:
        return {found for item in self.evidence.values() for found in re.findall(r"\(([^()]{1,80})\)", item.text)}


def destination_end(window: Window, parenthesis: int) -> int | None:
    """Where a link's `(address "title")` ends, or `None` if the parenthesis holds ordinary words."""
    close = window.skip(_DESTINATION, parenthesis + 1)
    if window.at(close) != ")":
        return None
    address, _, title = window.text[parenthesis + 1 : close].strip().partition(" ")
    return close + 1 if not title or title.lstrip()[0] in "\"'(" or address.startswith("<") else None


def bare_tokens(text: str, offset: int) -> list[Marker]:
    found = _BARE_TOKEN.finditer(text)
    return [Marker((offset + token.start(), offset + token.end()), *Named.of([token[0]], ())) for token in found]


def _marker(window: Window, start: int, end: int, named: Named) -> Marker:
    return Marker((window.offset + start, window.offset + end), *named)
