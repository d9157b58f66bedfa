"""What a line opens with in Markdown, and whether it carries on the line before."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from guardrail.reading.segments import Window
from guardrail.text import language as data
from guardrail.text.grammar import has_finite_verb, phrase_words
from guardrail.text.patterns import pattern
from guardrail.text.sentences import STARTERS

BREAKS = "\n\r\x0b\x0c\x85\u2028\u2029"
WHITE_SPACE = pattern(r"\s*")
LAST_BREAK = pattern(rf"(?s).*[{BREAKS}]")

_MARGIN_SIGNS = " \t\u00a0\ufeff>"
_MARGIN = pattern(f"[{_MARGIN_SIGNS}]*")
_INDENT = pattern(r"[ \t]*")
_TOKEN = pattern(r"\S{0,12}")
_BULLET = pattern(r"[-*+•◦▪‣●·–]|(?:\*\*)?(?:\d{1,3}(?:\.\d{1,2})*[.)]|\(\d{1,2}\)|\(?[a-h]\)|[a-h]\.)(?:\*\*)?")
_USUAL_BULLET = pattern(r"(?:[-*+•]|\d{1,3}[.)]) ++(?=\**+[^\W_])")
"""Before a word, so that it is no rule, and has no checkbox."""
_CHECKBOX = ("[ ] ", "[x] ")
_RULE_RUN = pattern(r"[-=*_|:+ \t]*")
_FENCE_RUN = pattern(r"`+|~+")
_WORD = pattern(r"[^\W\d_]{0,30}")
DANGLING = data.words("stops.dangling")
_PLAIN_FENCES = frozenset("text txt plain plaintext markdown md none output answer quote".split())
_CODE_SIGN = pattern(r"[{}=<>\\|]|\w\(|^\s*(?:[#$%/]|--)|\s--?[a-z]|;\s*$|\w_\w|^\s*\"")
_COMMAND = pattern(
    r"\s*(?:pip|npm|git|docker|sudo|apt|brew|make|cd|curl|kubectl|oc|python3?|cargo|go|yarn|echo|import|from|def|class"
    r"|return|export|SELECT|INSERT|UPDATE|DELETE|CREATE|FROM|WHERE)\b"
)
_CITED_SENTENCE_END = pattern(r"(?: \[[\w, -]+\]\.|\. ?\[[\w, -]+\])\Z")
_BRACKETED = pattern(r"\[[^\[\]]*\]")


class Opening(NamedTuple):
    kind: Literal["text", "item", "heading", "row", "rule", "fence"]
    content: int
    """Where the line's own text starts."""
    level: int = 0
    """A heading's depth, or any other line's indent."""
    is_quoted: bool = False


def next_line(window: Window, line_break: int) -> int:
    return line_break + 1 + (window.text[line_break] == "\r" and window.at(line_break + 1) == "\n")


def ends_in_colon(text: str) -> bool:
    return text.rstrip("*_ ").endswith((":", "："))


def has_blank_line(gap: str) -> bool:
    return len((gap + ".").splitlines()) > 2


def read_opening(window: Window, line_start: int) -> Opening:
    text = window.text
    start, indent, is_quoted = line_start, 0, False
    if (first := window.at(start)) in _MARGIN_SIGNS:
        start = window.skip(_MARGIN, line_start)
        margin, first = text[line_start:start], window.at(start)
        indent, is_quoted = len(margin.expandtabs(4)), ">" in margin
    if first in BREAKS or (first.isalpha() and window.at(start + 1) not in (".", ")")):
        return Opening("text", start, indent, is_quoted)
    if bullet := _USUAL_BULLET.match(text, start):
        return Opening("item", bullet.end(), indent, is_quoted)
    if first in "-=*_|:+" and window.at(window.skip(_RULE_RUN, start)) in BREAKS:
        return Opening("rule", start, indent, is_quoted)
    if first == "|":
        return Opening("row", start, indent, is_quoted)
    if first in "`~" and (run_end := window.skip(_FENCE_RUN, start)) - start >= 3:
        is_fence = first == "~" or "`" not in text[run_end : window.line_end(run_end)]
        return Opening("fence" if is_fence else "text", start, indent, is_quoted)
    token_end = window.skip(_TOKEN, start)
    token = text[start:token_end]
    if window.at(token_end).isspace() or not window.at(token_end):
        content = window.skip(_INDENT, token_end)
        if len(token) <= 6 and not token.strip("#"):
            return Opening("heading", content, len(token), is_quoted)
        is_bold_numbering = token.count("**") == 1
        if _BULLET.fullmatch(token) and not is_bold_numbering and window.at(content) not in BREAKS:
            return Opening("item", content + len(window.starts(content, *_CHECKBOX)), indent, is_quoted)
    return Opening("text", start, indent, is_quoted)


def continues_line(window: Window, line: str, line_break: int, is_cited: bool, in_quote_block: bool) -> bool:
    """Whether a sentence is wrapped here. Models also put one statement on each line, with no full stops."""
    opening = read_opening(window, next_line(window, line_break))
    first = window.at(opening.content)
    if opening.kind != "text" or first in BREAKS or (opening.is_quoted and not in_quote_block):
        return False
    if line.endswith(("  ", "\\")) or ends_in_colon(line) or not (words := line.split()):
        return False
    if words[-1] in DANGLING or words[-1].endswith((",", "，", "、")):
        return True
    if is_cited and not first.islower():
        return False
    word = window.text[opening.content : window.skip(_WORD, opening.content)]
    if first.islower():
        return word in DANGLING if is_cited else word.islower()
    is_full_line = 60 <= len(line.rpartition("\n")[2]) <= 120
    return is_full_line and (first.isdigit() or (words[-1].istitle() and word.istitle() and word not in STARTERS))


class Fence(NamedTuple):
    body: int
    close: int
    """Where the closing line starts; the end of the text if there is none."""
    end: int
    is_prose: bool


def read_fence(window: Window, opening: Opening, *, is_in_html: bool) -> Fence:
    """Read a fenced block of code. Inside a block of HTML there is none, since readers see its lines as text."""
    text, start = window.text, opening.content
    run_end = window.skip(_FENCE_RUN, start)
    body = window.line_end(run_end)
    marks = rf"({text[start]}{{{min(run_end - start, 1000)},}}+)[ \t]*+(?=[\n\r]|\Z)"
    # A fence in a block quote or a list item also ends where that does.
    outside = r"|(?=[ \t]*+[^>\s])" if opening.is_quoted else r"|(?=\S)" if opening.level >= 2 else ""
    # Models also close a fence on its last line of code, and some renderers follow them.
    match = re.compile(rf"[\n\r](?:[ \t>]*+{marks}{outside}|[^\n\r{text[start]}]++{marks})").search(text, body)
    if match is None:
        window.need(close := len(text))
        end = close
    else:
        window.line_end(match.end())
        close, end = match.span(match.lastindex) if match.lastindex else (match.start(), match.start())
    info = text[run_end:body].strip().lower()
    if _reads_as_prose(info):
        return Fence(run_end, close, end, True)
    is_plain = is_in_html or not info or info in _PLAIN_FENCES
    return Fence(body, close, end, is_plain and any(map(_reads_as_prose, text[body:close].splitlines())))


def _reads_as_prose(line: str) -> bool:
    if _CITED_SENTENCE_END.search(line.rstrip()[-100:]) and not _CODE_SIGN.search(_BRACKETED.sub("", line)):
        return True
    line = _BRACKETED.sub("", line).strip()
    if not line or _COMMAND.match(line):
        return False
    words = phrase_words(line)
    is_sentence = line.endswith((".", "!", "。", "।", "！"))
    if _CODE_SIGN.search(line):
        is_plain = sum(token.strip(".,;:!()\"'$%").isalnum() for token in line.split()) >= 0.8 * len(line.split())
        return is_plain and is_sentence and len(words) >= 5 and not line.startswith(("#", "/", "--"))
    if is_sentence and (len(words) >= 3 or not line.isascii()):
        return True
    return len(words) >= 7 or (len(words) >= 3 and has_finite_verb(words))
