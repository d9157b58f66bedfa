"""Citation markers: which brackets in a draft are one, and where each ends."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import cached_property

from guardrail._text.language import words
from guardrail._text.patterns import pattern
from guardrail._types.claims import Marker
from guardrail._types.evidence import Evidence
from guardrail.parsing._ids import Ids, Named, is_file_or_url
from guardrail.parsing._window import Window

SQUARE_OPENERS = "[［【〔〖⟦"
OPENERS = SQUARE_OPENERS + "(（\\&\ue200"


_LONGEST = 6000
_SQUARE_INSIDE = pattern(rf"[^\[\]［］【】〔〕〖〗⟦⟧\n\r]{{0,{_LONGEST}}}")
_FREE_STANDING = pattern(r"(?<![\w!])\[([^\[\]［］【】〔〕〖〗⟦⟧\n\r\\,]{1,200}+)\](?=[^(])")
"""With nothing around it that could make it a subscript, an interval, an image or a link."""
_ROUND_INSIDE = pattern(r"[^()（）\[\]\n\r.!?]{0,200}(?:\.[^()（）\[\]\n\r.!?]{0,60}){0,4}")
_ENTITY_INSIDE = pattern(r"[^&\n\r]{0,200}")
_TOKEN_INSIDE = pattern(r"[^\ue200\ue201\n\r]{0,500}")
_BARE_TOKEN = pattern(r"(?:file)?cite(?:turn\d{1,4}[a-z]{3,12}\d{1,4})++")
_DESTINATION = pattern(r"(?:[^()\n\r]|\([^()\n\r]{0,200}(?:\)|\Z)){0,2000}+")
_WORD_BEFORE = pattern(r"(?<![\w.])([^\W\d][\w.]{0,30})(?<!\.)\Z")
_WORD_THEN_BRACKET = pattern(r"(?<!\w)(\w++)([^\w\[\n]{0,4}+)((?:\[[^\[\]\n]{1,40}\] ?){1,8}+)")
_LAST_WORD = pattern(r"(\w+)[^\w\[\n]{0,4}(?:\[[^\[\]\n]{1,40}\] ?)*\Z")
_IDENTIFIER = pattern(r"[a-z]|[a-z]\w*(?:_\w|[a-z][A-Z]|\.[a-z_]{3})[\w.]*", re.A)
_SERIAL_NUMBER = pattern(r"(?<!\w)[^\W\d_]{2,20}+[-_:#]?[a-f]{0,40}+\d\w*+")
_VARIABLES = frozenset("arr args argv kwargs buf lst vec nums idx xs".split())
_INTERVAL_WORDS = words("marker_words.before_intervals")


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
