"""A released answer for its reader: its cited claims, and its text with numbered markers over a list of sources."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol
from urllib.parse import quote

from guardrail.types.claims import Span
from guardrail.types.errors import no_such
from guardrail.types.evidence import Evidence

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_WEB_ADDRESS = re.compile(r"(?i)https?://[^\s/?#\\]+(?:[/?#].*)?")
_MARKDOWN_SIGN = re.compile(r"[\\`*_\[\]<>&|~!$]")
# Markers go through the Markdown parser as a number between two noncharacters, which no answer may supply.
_OPEN, _CLOSE = "\ufdd0", "\ufdd1"
_PLACEHOLDER = re.compile(f"{_OPEN}(\\d+){_CLOSE}")
_FORGED = re.compile(f"(?i)[{_OPEN}{_CLOSE}]|&#(?:x0*fdd[01]|0*6497[67]);")


@dataclass(frozen=True, slots=True)
class CitedClaim:
    """One released claim and one of its sources."""

    id: str
    span: Span
    """The claim, with its markers, in `Result.answer`."""
    quote: str = ""
    """The supporting passage, verbatim from the evidence; empty if none was found."""
    attached: bool = False
    """Whether the guard added the marker."""

    def to_dict(self) -> dict[str, Any]:
        return {"id": self.id, "span": list(self.span), "quote": self.quote, "attached": self.attached}


class AnswerMark(NamedTuple):
    """A stretch that `Result.render` replaces: a marker or, with no IDs, the model's own list of sources."""

    span: Span
    ids: tuple[str, ...]


class Citations(Protocol):
    """A released answer's citations. Finding quotes costs more than the rules do, so the engine's are lazy."""

    @property
    def citations(self) -> tuple[CitedClaim, ...]: ...

    @property
    def sources(self) -> tuple[Evidence, ...]: ...

    @property
    def marks(self) -> tuple[AnswerMark, ...]: ...


class FixedCitations(NamedTuple):
    citations: tuple[CitedClaim, ...] = ()
    sources: tuple[Evidence, ...] = ()
    marks: tuple[AnswerMark, ...] = ()

    @classmethod
    def of(cls, citations: Citations) -> FixedCitations:
        return cls(citations.citations, citations.sources, citations.marks)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> FixedCitations:
        return cls(
            tuple(CitedClaim(**{**each, "span": tuple(each["span"])}) for each in stored.get("citations", ())),
            tuple(Evidence(**each) for each in stored.get("sources", ())),
            tuple(AnswerMark(tuple(each["span"]), tuple(each["ids"])) for each in stored.get("markers", ())),
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "citations": [citation.to_dict() for citation in self.citations],
            "sources": [item.to_dict() for item in self.sources],
            "markers": [{"span": list(mark.span), "ids": list(mark.ids)} for mark in self.marks],
        }


def render(answer: str, citations: Citations, format: str) -> str:
    if format not in _FORMATS:
        raise no_such("format", format, _FORMATS)
    numbers = {item.id: number for number, item in enumerate(citations.sources, 1)}
    return _FORMATS[format]("".join(_with_placeholders(answer, citations.marks, numbers)).strip(), citations.sources)


def _with_placeholders(answer: str, marks: Sequence[AnswerMark], numbers: Mapping[str, int]) -> Iterator[str]:
    position = 0
    shown: set[int] = set()
    for (start, end), ids in marks:
        between = _FORGED.sub("\ufffd", answer[position:start])
        if between.strip():
            shown.clear()
        wanted = [numbers[name] for name in ids if name in numbers and numbers[name] not in shown]
        shown.update(wanted)
        yield between if wanted else between.rstrip(" ")
        yield from (f"{_OPEN}{number}{_CLOSE}" for number in wanted)
        position = end
    yield _FORGED.sub("\ufffd", answer[position:])


def markdown_list(sources: Sequence[Evidence]) -> str:
    """The numbered list of sources that ends an answer, with the rule above it."""

    def entry(item: Evidence) -> str:
        name = _MARKDOWN_SIGN.sub(r"\\\g<0>", name_of(item))
        name = re.sub(r"\A(?=[#+=-])|(?:\A\d+)(?=[.)])", lambda opening: opening[0] + "\\", name)
        return f"[{name}]({address})" if (address := address_of(item)) else name

    listed = "\n".join(f"{number}. {entry(item)}" for number, item in enumerate(sources, 1))
    return f"\n\n---\n\n{listed}" if sources else ""


def _markdown(body: str, sources: Sequence[Evidence]) -> str:
    # A bracket before "(" would become a link, and one before ":" a link's definition.
    text = _PLACEHOLDER.sub(
        lambda found: rf"\[{found[1]}\]" if body.startswith(("(", ":"), found.end()) else f"[{found[1]}]", body
    )
    return text + markdown_list(sources)


def _html(body: str, sources: Sequence[Evidence]) -> str:
    def linked(text: str, item: Evidence) -> str:
        address = address_of(item)
        return f'<a href="{escape(address)}" rel="noopener noreferrer">{text}</a>' if address else text

    def marker(found: re.Match[str]) -> str:
        return f'<sup class="citation">{linked(f"[{found[1]}]", sources[int(found[1]) - 1])}</sup>'

    tokens = _parser().parse(body)
    for token in (child for block in tokens for child in (block, *(block.children or ()))):
        # No tag may be put inside an attribute.
        token.info = _PLACEHOLDER.sub("", token.info)
        token.attrs = {name: _PLACEHOLDER.sub("", str(value)) for name, value in token.attrs.items()}
    text = _PLACEHOLDER.sub(marker, _parser().renderer.render(tokens, _parser().options, {}))
    listed = "".join(f"<li>{linked(escape(name_of(item)), item)}</li>\n" for item in sources)
    return f'{text}<ol class="sources">\n{listed}</ol>\n' if sources else text


def _text(body: str, sources: Sequence[Evidence]) -> str:
    def entry(item: Evidence) -> str:
        address = address_of(item)
        return f"{name_of(item)} ({address})" if address and address != name_of(item) else name_of(item)

    text = _PLACEHOLDER.sub(r"[\1]", "".join(_plain_blocks(_parser().parse(body))).strip())
    listed = "\n".join(f"[{number}] {entry(item)}" for number, item in enumerate(sources, 1))
    return f"{text}\n\n{listed}" if sources else text


def _plain_blocks(tokens: Sequence[Token]) -> Iterator[str]:
    depth, gap = 0, ""
    for token in tokens:
        if token.type.endswith(("list_open", "list_close")):
            depth += token.nesting
            gap = gap if depth else "\n\n"
        elif token.type == "list_item_open":
            yield f"{gap}{'  ' * (depth - 1)}{token.info + '.' if token.info else '-'} "
            gap = ""
        elif token.type in ("inline", "fence", "code_block"):
            yield gap + ("".join(_plain_inline(token.children)) if token.children else token.content.rstrip("\n"))
            gap = "\n" if depth else "\n\n"
        else:
            gap = {"td_close": " | ", "th_close": " | ", "tr_close": "\n", "table_close": "\n\n"}.get(token.type, gap)


def _plain_inline(tokens: Sequence[Token]) -> Iterator[str]:
    address = ""
    for token in tokens:
        if token.type == "link_open":
            address = "" if token.markup == "autolink" else f" ({token.attrs['href']})"
        yield address if token.type == "link_close" else "\n" if token.type.endswith("break") else token.content


@cache
def _parser() -> MarkdownIt:
    """The Markdown parser. It reads HTML as text and an image as a link, so that showing an answer loads nothing."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("js-default").disable(["image", "reference"])
    parser.validateLink = lambda url: _WEB_ADDRESS.fullmatch(url) is not None  # type: ignore[method-assign]
    return parser


def name_of(item: Evidence) -> str:
    return " ".join((item.title or item.id).split())


def address_of(item: Evidence) -> str | None:
    given = (item.url or item.id).strip()
    return quote(given, safe="%/:?#@!$&*+,;=~", errors="replace") if _WEB_ADDRESS.fullmatch(given) else None


_FORMATS: dict[str, Callable[[str, Sequence[Evidence]], str]] = {"markdown": _markdown, "html": _html, "text": _text}
