"""The stretches of a line that are not prose, such as code, maths and links, and the addresses that they lead to."""

from __future__ import annotations

import re

from guardrail.reading.segments import Window
from guardrail.text import language as data
from guardrail.text.patterns import pattern
from guardrail.types.claims import Span

QUOTE_OPENERS = "\"'“‘„«»「『"

_LONGEST = 3000
_BACKTICKS = pattern(r"`+")
_NOT_BACKTICKS = pattern(r"[^`\n\r]*")
_NOT_DOLLAR = pattern(r"[^$\n\r]{0,200}")
_TAG_NAME = pattern(r"/?[a-zA-Z][\w-]{0,30}")
_TAG_REST = pattern(r"[^<>]{0,3000}")
_PROSE_IN_MATHS = pattern(r"(?<![\\\w{])[^\W\d_]{2,}[,.]? +[^\W\d_]{2,}|[.!?] |^[\d,.]+[a-zA-Z]? [\[a-z]|\] ?[,.;]")
_CLOSERS = {
    '"': '"”',
    "“": '”"“',
    "„": '“”"„',
    "«": "»«",
    "»": "«»",
    "「": "」「",
    "『": "』『",
    "‘": "’'‘",
    "'": "'’",
}
# A quotation may run over a wrapped line, but not into another block.
_UP_TO = {
    opener: pattern(rf"[{closers}]|(?:\n|\r(?!\n))(?=[ \t]*(?:[\n\r#|]|[-*+•] |\d{{1,3}}[.)] |```))")
    for opener, closers in _CLOSERS.items()
}
_ELISIONS = data.words("stops.elisions")
_LETTERS = pattern(r"[a-z]{0,6}")
_ATTRIBUTES = pattern(r"""(?:\s+[\w:-]+(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"']+))?)*+\s*/?""")

BLOCK_TAGS = frozenset(
    """
    p div br hr ul ol li dl dt dd table thead tbody tfoot tr caption blockquote details summary section article
    h1 h2 h3 h4 h5 h6 figure figcaption pre answer
""".split()
)
_INLINE_TAGS = frozenset(
    "a b i u s em strong sub sup span code kbd mark small del ins td th img cite q abbr font center".split()
)
REASONING_TAGS = frozenset("think thinking thought thoughts reasoning reflection scratchpad".split())
_URL_CHARACTER = r"[^\s<>\"`\[\]()“”【】（），。；、|]"
BARE_URL = (
    rf"(?<![a-z0-9+-])(?:[a-z][a-z0-9+-]{{0,20}}://|www\.|mailto:)(?:{_URL_CHARACTER}|\({_URL_CHARACTER}{{0,200}}\))++"
)
_LINK = pattern(
    r"\]\(\s{0,20}(?:<(?P<angled>[^<>\n]*+)>|(?P<inline>(?:[^\s()]|\([^\s()]{0,200}\))++)(?=\s{0,20}(?:[)\"'(]|\Z)))"
    r"|\A\[(?!\^)[^\[\]\n]{1,200}\]:\s{0,20}<?(?P<defined>[^\s<>]*[:/][^\s<>]*+)"
    r"|(?<![\w-])(?:href|src|srcset|action|formaction|poster|background|data|ping)\s{0,20}=\s{0,20}"
    r"(?=[^<>]{0,3000}>)(?:\"(?P<double>[^\"]*+)\"|'(?P<single>[^']*+)'|(?P<unquoted>[^\s>]++))"
    r"|url\(\s{0,20}['\"]?(?P<styled>[^\s()'\"]*/[^\s()'\"]*+)"
    r"|<(?P<auto>[a-z][a-z0-9+.-]{1,30}:[^\s<>:][^\s<>]*+)>"
    rf"|(?P<bare>{BARE_URL})",
    re.I,
)
TRAILING_PUNCTUATION = ".,;:!?*_~'’\\"


def code_end(window: Window, start: int) -> tuple[int, bool]:
    """Where the code span that opens at `start` ends, and whether it is one; if not, where its backticks end."""
    position = opened = window.skip(_BACKTICKS, start)
    for _ in range(20):
        position = window.skip(_NOT_BACKTICKS, position)
        if window.at(position) != "`":
            break
        run_start, position = position, window.skip(_BACKTICKS, position)
        if position - run_start == opened - start:
            return position, True
    return opened, False


def maths_end(window: Window, start: int) -> int | None:
    """Where `$…$`, `$$…$$`, `\\(…\\)` or `\\[…\\]` ends. Prices are not maths."""
    text = window.text
    opener = text[start] + window.at(start + 1)
    if closer := {"$$": "$$", "\\(": "\\)", "\\[": "\\]"}.get(opener):
        end = _find(window, closer, start + 2, 1000)
        return end if end and not _PROSE_IN_MATHS.search(text[start + 2 : end - 2]) else None
    if opener[0] != "$" or opener[1:].isspace():
        return None
    close = start + 1
    # Stop at the first plain words, so that a price does not make a stream wait.
    match = _NOT_DOLLAR.match(text, close)
    if match is None or _PROSE_IN_MATHS.search(match[0]):
        return None
    close = match.end()
    if window.at(close) != "$" or text[close - 1].isspace() or window.at(close + 1).isdigit():
        return None
    return close + 1


def comment_end(window: Window, start: int) -> int | None:
    """Where an HTML comment ends. An unclosed one runs to the end of its line, as most renderers hide that much."""
    if not window.starts(start, "<!--"):
        return None
    return _find(window, "-->", start + 4, _LONGEST) or window.line_end(start)


def tag_at(window: Window, start: int) -> tuple[str, int] | None:
    """The lowercase name of the HTML tag at `start`, with its slash if it closes, and where the tag ends."""
    window.need(start + 2)
    if not _TAG_NAME.match(window.text, start + 1):
        return None
    name_end = window.skip(_TAG_NAME, start + 1)
    name = window.text[start + 1 : name_end].lower()
    close = window.skip(_TAG_REST, name_end)
    rest = window.text[name_end:close]
    if window.at(close) != ">" or not _ATTRIBUTES.fullmatch(rest):
        return None
    bare = name.lstrip("/")
    is_known = bare in BLOCK_TAGS or bare in _INLINE_TAGS or bare in REASONING_TAGS
    # "<Parking is free>" is well-formed, but readers see it as words.
    return (name, close + 1) if "=" in rest or (is_known and rest.strip() in ("", "/", "open")) else None


def quotation_close(window: Window, start: int) -> int | None:
    """Where the mark stands that closes the quotation opening at `start`. Inches and apostrophes open none."""
    text = window.text
    opener = text[start]
    before, following = text[start - 1] if start else " ", window.at(start + 1)
    is_single = opener in "'‘"
    if opener in "\"'‘»":
        is_attached = (before.isalnum() and before < "\u2e80") or before in ".,!?)]%"
        if is_attached or following.isspace() or not following:
            return None
    if is_single and (following.isdigit() or text[start + 1 : window.skip(_LETTERS, start + 1)] in _ELISIONS):
        return None
    limit = start + (600 if is_single else _LONGEST)
    position, depth = start + 1, 0
    while match := _UP_TO[opener].search(text, position, limit):
        mark, position = match[0], match.end()
        if mark in "\n\r":
            return None
        if is_single and mark in "'’" and window.at(position).isalnum():
            if text[position - 2].isspace():
                return None
            continue
        if mark == opener and mark not in "\"'":
            depth += 1
            if depth > 2:
                return None
        elif mark == '"' and text[position - 2].isspace() and window.at(position).isalnum():
            if opener == '"':
                return None  # another quotation opens, so this one was never closed
            depth += 1
        elif depth:
            depth -= 1
        else:
            return position - 1
    window.need(limit)
    return None


def reasoning_end(window: Window, name: str, inside: int) -> int:
    """Where a reasoning block ends. An unfinished one runs to the end of the draft."""
    closer = re.compile(rf"</{name}\s*>|\[/{name}\]", re.I).search(window.text, inside)
    if closer:
        return closer.end()
    window.need(len(window.text))
    return len(window.text)


def _find(window: Window, closer: str, start: int, within: int) -> int | None:
    found = window.text.find(closer, start, start + within)
    if found < 0:
        window.need(start + within)
        return None
    return found + len(closer)


def find_links(text: str, offset: int) -> list[Span]:
    """The addresses that a renderer would link to or load. `text` must have its code blanked out."""
    spans = []
    for match in _LINK.finditer(text):
        start, end = match.span(match.lastgroup or 0)
        if match.lastgroup == "bare":
            end = start + len(match[0].rstrip(TRAILING_PUNCTUATION))
        if start < end:
            spans.append((offset + start, offset + end))
    return spans
