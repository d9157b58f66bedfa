"""The addresses that a renderer would link to or load."""

from __future__ import annotations

import re

from guardrail._text.patterns import pattern
from guardrail._types.claims import Span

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


def find_links(text: str, offset: int) -> list[Span]:
    """`text` must have its code blanked out."""
    spans = []
    for match in _LINK.finditer(text):
        start, end = match.span(match.lastgroup or 0)
        if match.lastgroup == "bare":
            end = start + len(match[0].rstrip(TRAILING_PUNCTUATION))
        if start < end:
            spans.append((offset + start, offset + end))
    return spans
