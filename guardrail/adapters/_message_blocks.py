"""The content blocks of Anthropic's Messages API: its documents, its citations, and what may go out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from guardrail._engine.action import Release
from guardrail._engine.conversation import blocks_of, field_of, text_in
from guardrail._types.evidence import Evidence
from guardrail._types.limits import LimitExceeded
from guardrail._types.result import REFUSAL
from guardrail.adapters._carriers import CarriedCitations, usable_id
from guardrail.adapters._codec import Json, only, text_of
from guardrail.adapters._gathering import names_from
from guardrail.parsing._markdown import MarkdownReader
from guardrail.parsing._markers import MarkerReader
from guardrail.parsing._stock import StockSentences

MESSAGE = frozenset(
    "id type role model stop_reason stop_sequence stop_details usage container diagnostics context_management".split()
)
THINKING = ("thinking", "redacted_thinking")
_KINDS = ("document", "search_result")


def documents_in(messages: Sequence[Any]) -> dict[str, list[Evidence]]:
    """The request's own document and search-result blocks, by the field with which a citation points at one."""
    blocks = list(_blocks(messages))
    return {
        f"{kind}_index": [
            _as_evidence(block, f"{kind}_{n}")
            for n, block in enumerate((b for b in blocks if b.get("type") == kind), 1)
        ]
        for kind in _KINDS
    }


def _blocks(messages: Sequence[Any]) -> Iterator[Mapping[str, Any]]:
    for message in messages:
        for block in blocks_of(field_of(message, "content")):
            if isinstance(block, Mapping):
                yield from _blocks([block]) if block.get("type") == "tool_result" else [block]


def _as_evidence(block: Mapping[str, Any], fallback_id: str) -> Evidence:
    source = block.get("source")
    if isinstance(source, Mapping):
        content, url = source.get("data") if source.get("type") == "text" else source.get("content"), source.get("url")
    else:
        content, url = block.get("content"), source
    return Evidence(usable_id(block.get("title"), fallback_id), text_in(content), block.get("title") or None, url)


def pages_cited(content: Iterable[Json]) -> list[Evidence]:
    """A web search's results are encrypted. All that there is to check against is what the citations quote."""
    pages: dict[str, tuple[Json, dict[str, None]]] = {}
    for block in content:
        for citation in block.get("citations") or () if block["type"] == "text" else ():
            if citation.get("type") == "web_search_result_location":
                pages.setdefault(citation["url"], (citation, {}))[1][text_of(citation.get("cited_text"))] = None
    return [Evidence(_page_id(url), "\n".join(quotes), each.get("title"), url) for url, (each, quotes) in pages.items()]


def _page_id(url: str) -> str:
    return f"web_{next(names_from(url))[1:]}"


class NativeCitations:
    """Puts a block's citations into its text as markers."""

    def __init__(
        self,
        documents: Mapping[str, Sequence[Evidence]],
        ids: Sequence[str],
        evidence: Mapping[str, Evidence],
        carried: CarriedCitations,
        *,
        trusts_web: bool = False,
    ) -> None:
        """`ids` has one for each of `documents`, in order."""
        names = iter(ids)
        self._ids = {key: [next(names) for _ in sent] for key, sent in documents.items()}
        self.has_documents = bool(ids)
        self._evidence = evidence
        self._carried = carried
        self._trusts_web = trusts_web

    def marked(self, text: str, citations: Sequence[Json] | None) -> str:
        """After each of the block's sentences."""
        if not citations:
            return text
        markers = "".join(self._carried.marker(self._name(citation), citation) for citation in citations)
        try:
            segments = MarkdownReader(MarkerReader({}), StockSentences(REFUSAL)).feed(text, is_final=True)
        except LimitExceeded:  # the gate will find the same
            segments = []
        ends = [segment.claim.span[1] for segment in segments if segment.role != "structure"] or [len(text.rstrip())]
        return markers.join(text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True))

    def text_of(self, blocks: Iterable[Json]) -> str:
        return "".join([self.marked(text_of(block["text"]), block.get("citations")) for block in blocks])

    def _name(self, citation: Json) -> str:
        """An ID that is not in the evidence where the citation points at nothing that was supplied."""
        for key, names in self._ids.items():
            if names and isinstance(index := citation.get(key), int):
                return names[index] if 0 <= index < len(names) else f"{key}_{index}"
        labels = {citation.get(key) for key in ("document_title", "source", "url")} - {None}
        items = list(self._evidence.values())
        named = [item.id for item in items if labels & {item.id, item.title, item.url}]
        if self._trusts_web and citation.get("type") == "web_search_result_location":
            named.append(_page_id(citation["url"]))
        index = citation.get("document_index")
        ranked = items[index : index + 1] if isinstance(index, int) and index >= 0 else []
        quoted = [item.id for item in ranked if (citation.get("cited_text") or "").strip() in item.text]
        return next(iter(named + quoted), "unsupplied_source")


def runs_in(content: Iterable[Json]) -> Iterator[tuple[bool, list[Json]]]:
    """Citations split an answer into text blocks, even mid-sentence. Each run of them is one part of the draft."""
    return ((is_text, list(run)) for is_text, run in groupby(content, lambda block: block["type"] == "text"))


def with_text(run: Sequence[Json], released: str, carried: CarriedCitations) -> list[Json]:
    """The blocks as they were if this is their text, and otherwise new ones."""
    if carried.plain(released) == "".join([text_of(block["text"]) for block in run]):
        return [only(block, ("type", "text", "citations")) for block in run if released]
    return [{"type": "text", "text": text, "citations": cited or None} for text, cited in carried.split(released)]


def is_carried(block: Json, release: Release, attempts: int) -> bool:
    """Thinking is signed, so it goes back unchanged or not at all. A repair's is bound to messages that are gone."""
    if block["type"] in THINKING:
        return release.keeps_reasoning and attempts == 1
    return not (release.withholds_tool_calls and block["type"] == "tool_use")


def without_thinking(content: Any) -> Any:
    """For a finished turn. Its thinking is bound to evidence that the history no longer has, and may be left out."""
    kept = [block for block in blocks_of(content) if field_of(block, "type") not in THINKING]
    return kept if kept and len(kept) < len(content) else content
