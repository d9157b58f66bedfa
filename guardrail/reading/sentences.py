"""Reads one sentence: where it ends, and the markers, quotations and code in it."""

from __future__ import annotations

import re

from guardrail.reading import inline
from guardrail.reading.intent import asks_yes_or_no
from guardrail.reading.lines import BREAKS, DANGLING, continues_line, next_line
from guardrail.reading.markers import OPENERS, MarkerReader, destination_end
from guardrail.reading.segments import Undecided, Window
from guardrail.text import language as data
from guardrail.text.patterns import pattern
from guardrail.text.sentences import STARTERS, ends_sentence, needs_following_words, seldom_ends
from guardrail.types.claims import Marker, Span

# These scripts' stops end a sentence whatever follows.
_FIRM_STOPS = "。！？｡।॥؟۔։።፧။។៕།᙮‼⁇⁈⁉\u037e"
_STOPS = ".!?…．" + _FIRM_STOPS
_EMOJI = "\u2600-\u27bf\u2b50\U0001f300-\U0001faff"
_EMOJI_RUN = pattern(rf"[{_EMOJI}\ufe0f\u200d]*")
_NO_POINT = r"(?!(?<=\w\w\.)[a-z\d]|(?<=[ \d]\d\.)\d)"
"""Not the point in an address or a number."""
_SPECIAL = pattern(rf"[{re.escape(_STOPS + OPENERS + inline.QUOTE_OPENERS + BREAKS)}{_EMOJI}`$<\]](?<!\w'){_NO_POINT}")
ENDING = pattern(rf"(?s)[{re.escape(_STOPS + BREAKS)}{_EMOJI}<]{_NO_POINT}(?= .|[^ ])")
"""Short of the draft's end, no sentence is settled before one of these has arrived, with something after it."""
_NO_MARKER_SIGN = r"[ \t]*+(?:[\n\r|#]|[a-z\d]|[A-Z][a-z]*+ |- |\*\*\w)"
_NO_MARKER = pattern(_NO_MARKER_SIGN)
_BARE_STOP = pattern(rf"\.(?= (?![ \t]*+[\n\r|])|\n)[ \n]{_NO_MARKER_SIGN}")
"""One that no quotation mark, tag or marker trails, on its line or on the next."""
_STOP_RUN = pattern(rf"[{_STOPS}]+(?: \.(?!\w))*")
_CLOSING = pattern(r"[\"'”’“»«)）」』*_~]*")
_SPACES = pattern(r"[^\S\n\r\x0b\x0c\x85\u2028\u2029]*[\u200b\ufeff]*")
_BETWEEN_MARKERS = pattern(r"[ \t\u00a0\u202f]*[,;，、،–-]?[ \t]*")
_EMPHASIS = pattern(r"[*_^]{0,3}")
_AFTER_MARKER = pattern(r"[*_^]{0,3}\)?[*_]{0,3}")
_WORD = pattern(r"\S{0,40}")
_EDITORS_NOTE = pattern(rf"\[{data.phrases('stops.editors_notes')}\]")
_LABELS = sorted(data.words("stops.marker_labels"))
_BEFORE_MARKER = ("<sup>", *(f"({label} " for label in _LABELS), *(f"{label} " for label in _LABELS if ":" in label))
_LABEL_INITIALS = frozenset(label[0].upper() for label in _LABELS)
_CAPTION = pattern(r"""(?i)\b(?:alt|title|value)\s*+=\s*+["']?\s*+\w""")
_NAME_WORD = rf"[*_]?(?:[A-Z][\w'’.&-]{{0,30}}+|{data.phrases('stops.in_case_names')})[*_]?,?[*_]? "
_PARTIES = rf"(?:[*_]?{data.phrases('stops.signals')}[*_]? )?(?:{_NAME_WORD}){{0,14}}+"
_UP_TO_VOLUME = pattern(rf"{_PARTIES}\S{{0,40}}")
_BEFORE_VOLUME = pattern(rf"{_PARTIES}\d")
_CITATION_SENTENCE = pattern(
    rf"{_PARTIES}\d{{1,4}} [A-Z][A-Za-z]*+\."
    r"(?:[A-Z][a-z]*+|\d\w*+|at|n|[ .,§¶–-]|\([\w.'’ ]{1,30}\))*?(?<=[\d)])\.? ?(?=\[)"
)
_LONGEST_CITATION = 240
_BARE_ANSWERS = data.words("stops.bare_answers")


class Sentence:
    """One sentence of a draft.

    Positions are offsets into the window, except in markers, which hold offsets into the draft.
    """

    __slots__ = ("code", "end", "has_markup", "markers", "quotations", "reads_on_to", "start", "tags")

    def __init__(self, start: int) -> None:
        self.start = self.end = self.reads_on_to = start
        self.markers: list[Marker] = []
        self.quotations: list[Span] = []
        self.code: list[Span] = []
        self.tags: list[Span] = []
        self.has_markup = False


class SentenceReader:
    def __init__(self, markers: MarkerReader) -> None:
        self._markers = markers

    def read(self, window: Window, start: int, *, whole_line: bool = False, in_quote_block: bool = False) -> Sentence:
        """Read one sentence. With `whole_line`, as for a table row or a heading, full stops do not end it."""
        text, sentence = window.text, Sentence(start)
        position, quotation_close, marker_end = start, -1, -1
        while match := _SPECIAL.search(text, position):
            window.reached = index = match.start()
            character, position = text[index], index + 1
            in_quotation = index < quotation_close
            if character in _STOPS:
                is_cited = index == marker_end and index >= sentence.reads_on_to and not (whole_line or in_quotation)
                if is_cited and _BARE_STOP.match(text, index):
                    return _ended(sentence, text, position)
                position = window.skip(_STOP_RUN, index)
                if whole_line or index < sentence.reads_on_to:
                    continue
                if in_quotation and window.skip(_CLOSING, position) <= quotation_close:
                    continue
                if end := self._end_after_stop(window, sentence, index, position):
                    return _ended(sentence, text, end)
            elif character in OPENERS:
                window.reached = len(text)  # while a bracket is open, the stops in it decide nothing
                if marker := self._markers.read(window, index, in_quotation):
                    position = marker_end = self._take(window, sentence, marker)
                elif character == "[" and window.starts(index, "[think]"):
                    return _ended(sentence, text, index)
                elif character == "\\":
                    position = inline.maths_end(window, index) or index + 1 + (window.at(position) in "`$<")
            elif character in BREAKS:
                if whole_line or not (in_quotation or self._runs_on(window, sentence, index, in_quote_block)):
                    return _ended(sentence, text, index)
                position = next_line(window, index)
            elif character == "<":
                if (past := self._past_tag(window, sentence, index, whole_line)) is None:
                    return _ended(sentence, text, index)
                position = past
            elif character in inline.QUOTE_OPENERS:
                if index > quotation_close and (close := inline.quotation_close(window, index)):
                    quotation_close = close
                    sentence.quotations.append((position, close))
            elif character in "`$]":
                position = self._past_span(window, sentence, index)
            else:
                position = window.skip(_EMOJI_RUN, index)
                if not (whole_line or in_quotation) and _emoji_ends_it(window, start, index, position):
                    return _ended(sentence, text, position)
        if not window.is_final:
            window.reached = len(text)
            raise Undecided
        return _ended(sentence, text, len(text))

    def _take(self, window: Window, sentence: Sentence, marker: Marker) -> int:
        sentence.markers.append(marker)
        end = marker.span[1] - window.offset
        if window.text[end - 1] != "]" or window.text[end - 2] == ")":
            sentence.has_markup = True
        return end

    def _past_span(self, window: Window, sentence: Sentence, index: int) -> int:
        character = window.text[index]
        if character == "$":
            return inline.maths_end(window, index) or index + 1
        if character == "`":
            end, is_code = inline.code_end(window, index)
            if is_code:
                sentence.code.append((index, end))
            return end
        sentence.has_markup = True
        if window.at(index + 1) == "(" and (link_end := destination_end(window, index + 1)):
            return link_end
        return index + 1

    def _past_tag(self, window: Window, sentence: Sentence, index: int, whole_line: bool) -> int | None:
        """The position after an HTML tag, or `None` where the tag ends the sentence."""
        sentence.has_markup = True
        if end := inline.comment_end(window, index):
            return end
        if not (tag := inline.tag_at(window, index)):
            return index + 1
        name = tag[0].lstrip("/")
        if name in inline.REASONING_TAGS or (name in inline.BLOCK_TAGS and not whole_line):
            return None
        if not _CAPTION.search(window.text, index, tag[1]):  # a caption is words, and so a claim
            sentence.tags.append((index, tag[1]))
        return tag[1]

    def _runs_on(self, window: Window, sentence: Sentence, line_break: int, in_quote_block: bool) -> bool:
        if self._markers_alone_below(window, line_break):
            return True
        is_cited = bool(sentence.markers) and not window.text[
            sentence.markers[-1].span[1] - window.offset : line_break
        ].strip(" *_")
        line = window.text[max(sentence.start, line_break - 200) : line_break]
        return continues_line(window, line, line_break, is_cited, in_quote_block)

    def _markers_alone_below(self, window: Window, line_break: int) -> tuple[list[Marker], int] | None:
        markers, end = self._marker_run(window, next_line(window, line_break))
        return (markers, end) if markers and window.at(window.skip(_SPACES, end)) in BREAKS else None

    def _marker_run(self, window: Window, position: int) -> tuple[list[Marker], int]:
        """The markers from `position` on, with their emphasis and separators, and where the last one ends."""
        markers: list[Marker] = []
        end = position
        while markers or not _NO_MARKER.match(window.text, end):
            position = window.skip(_BETWEEN_MARKERS if markers else _SPACES, end)
            character = window.at(position)
            if character.isalnum() and not (character in _LABEL_INITIALS and not markers):
                break
            if not (character == "(" and self._markers.read(window, position)):
                position += len(window.starts(position, *_BEFORE_MARKER))
            position = window.skip(_EMPHASIS, position)
            position += window.at(position) == "(" and window.at(position + 1) == "["
            character = window.at(position)
            if not character or character not in OPENERS or not (marker := self._markers.read(window, position)):
                break
            markers.append(marker)
            end = window.skip(_AFTER_MARKER, marker.span[1] - window.offset)
            end += len(window.starts(end, "</sup>"))
            end += window.at(end) in (".", "。")
        return markers, end

    def _end_after_stop(self, window: Window, sentence: Sentence, stop: int, stop_end: int) -> int | None:
        """Where the sentence ends, with the markers after the stop, or `None` if it goes on."""
        text = window.text
        closed = (
            stop_end
            if _NO_MARKER.match(text, stop_end) and text[stop_end] != "*"
            else self._past_closers(window, stop_end)
        )
        markers, end = self._marker_run(window, closed)
        following_at = window.skip(_SPACES, end)
        if window.at(following_at) == "[" and window.at(following_at + 1).islower():
            note = _EDITORS_NOTE.match(text, following_at, window.line_end(following_at, within=40))
            end = note.end() if note else end
            following_at = window.skip(_SPACES, end)
        following = window.at(following_at)
        after_marker = bool(sentence.markers) and sentence.markers[-1].span[1] - window.offset >= stop - 1
        if following in BREAKS:
            if following and not (markers or after_marker) and self._is_wrapped(window, sentence, stop, following_at):
                return None
            if following and (below := self._markers_alone_below(window, following_at)):
                markers, end = markers + below[0], below[1]
        elif text[stop] not in _FIRM_STOPS:
            if following in ",;:)]|" or (
                following_at == end and not self._is_fused(window, stop, end, after_marker or bool(markers))
            ):
                return None
            if not (window.is_final or markers or sentence.markers) and seldom_ends(text[max(0, stop - 12) : stop]):
                window.reached = following_at  # with no marker it releases nothing, so it can wait for the next stop
            if not after_marker and not self._is_stop(window, sentence, stop, closed, following_at, bool(markers)):
                return None
            if not (markers or sentence.markers) and (cited := _citation_sentence(window, following_at)):
                sentence.reads_on_to = cited
                return None
            if markers and sentence.markers and following.islower() and text[closed].isspace():
                return closed  # in "… [1]. [2] says that …", the marker is the next sentence's subject
        for marker in markers:
            self._take(window, sentence, marker)
        if "<" in text[stop:end]:
            sentence.has_markup = True
            sentence.tags += [tag.span() for tag in re.compile("<[^<>]*>").finditer(text, stop, end)]
        return end

    @staticmethod
    def _past_closers(window: Window, position: int) -> int:
        position = window.skip(_CLOSING, position)
        if window.at(position) in (" ", "\u00a0", "\u202f") and window.at(position + 1) == "»":
            position += 2 * (not window.at(position + 2).isalnum())
        while window.at(position) == "<" and (
            tag := window.starts(position, "</b>", "</i>", "</em>", "</strong>", "</span>", "</a>")
        ):
            position += len(tag)
        return position

    @staticmethod
    def _is_fused(window: Window, stop: int, end: int, is_cited: bool) -> bool:
        """Whether a new sentence follows with no space, as in "free [1].Parking"; "example.com" is one word."""
        following = window.text[end]
        if following == "<" or following >= "\u2e80":
            return True
        if is_cited:
            return following.isalpha()
        if not following.isupper() or not window.text[max(0, stop - 2) : stop].islower():
            return False
        return window.text[end : window.skip(_WORD, end)].rstrip(",") in STARTERS

    def _is_wrapped(self, window: Window, sentence: Sentence, stop: int, line_break: int) -> bool:
        """Whether the stop is an abbreviation's, at the end of a wrapped line."""
        before = window.text[max(sentence.start, stop - 60) : stop]
        if window.text[stop] != "." or not needs_following_words(before.rpartition(" ")[2]):
            return False
        start = next_line(window, line_break)
        return window.at(start).isalnum() and not ends_sentence(before, self._following_words(window, start))

    def _is_stop(
        self, window: Window, sentence: Sentence, stop: int, closed: int, following_at: int, is_cited: bool
    ) -> bool:
        text = window.text
        before, ending = text[max(sentence.start, stop - 60) : stop], text[stop:closed].rstrip("*_")
        following = text[following_at]
        # "2." belongs to the item that it numbers. "Yes." belongs to the next sentence, unless it answers a question.
        lone = before.strip("*_ ").lower()
        if not is_cited and (lone in _BARE_ANSWERS or (len(lone) < 3 and lone.isdecimal())):
            return lone in _BARE_ANSWERS and not following.isdigit() and asks_yes_or_no(self._markers.user_words)
        if is_cited and not following.islower():
            return True
        if following == "(" and ending != "." and not window.at(following_at + 1).isupper():
            return False
        if ending[-1] not in _STOPS or ending.startswith(("..", "…", ". .")):
            if following.islower():
                return False
            if ending[-1] in _STOPS:
                is_elision = before.endswith(" ") and self._following_words(window, following_at)[0] not in STARTERS
                return following.isalpha() and not is_elision
        if ending[0] != ".":
            return not (following.islower() and before.rpartition(" ")[2][:1].isupper())  # "Yahoo! is"
        if not before or before[-1].isspace() or before[-1] in ')]"”’%':
            return True
        if following.isupper() and not needs_following_words(before.rpartition(" ")[2]):
            return True
        return ends_sentence(before, self._following_words(window, following_at))

    @staticmethod
    def _following_words(window: Window, position: int) -> list[str]:
        first_end = window.skip(_WORD, position)
        first = window.text[position:first_end]
        if first in STARTERS or not first.istitle():
            return [first]
        second = window.skip(_SPACES, first_end)
        return [first, window.text[second : window.skip(_WORD, second)]]


def _citation_sentence(window: Window, start: int) -> int | None:
    """Where the marker stands after a bare legal citation, which lawyers set as a sentence after the one it backs."""
    window.skip(_UP_TO_VOLUME, start)
    if not _BEFORE_VOLUME.match(window.text, start):
        return None
    found = _CITATION_SENTENCE.match(window.text, start, window.line_end(start, within=_LONGEST_CITATION))
    return found.end() if found else None


def _emoji_ends_it(window: Window, start: int, emoji: int, emoji_end: int) -> bool:
    """Whether some words stand before it, and a new sentence after it."""
    before = window.text[max(start, emoji - 60) : emoji].split()
    if not before or before[-1] in DANGLING or not before[-1].rstrip("*_)")[-1:].isalnum():
        return False
    following = window.at(window.skip(_EMPHASIS, window.skip(_SPACES, emoji_end)))
    return (following.isupper() and len(before) > 1) or (following.isalpha() and following >= "\u2e80")


def _ended(sentence: Sentence, text: str, end: int) -> Sentence:
    while end > sentence.start and text[end - 1].isspace():
        end -= 1
    sentence.end = end
    if sentence.quotations and sentence.quotations[-1][1] > end:
        sentence.quotations[-1] = (min(sentence.quotations[-1][0], end), end)
    return sentence
