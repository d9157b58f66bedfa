"""Anthropic's native citations, carried through the gate as markers and turned back into citations after it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from guardrail._text.patterns import pattern
from guardrail._types.claims import Span
from guardrail._types.evidence import Evidence
from guardrail._types.result import REFUSAL
from guardrail.parsing._markdown import MarkdownReader
from guardrail.parsing._markers import MarkerReader
from guardrail.parsing._stock import StockSentences

_MARKER = pattern(r"⟦[^⟦⟧]*†\d+⟧")


class NativeCitations:
    def __init__(self, conversation: Sequence[Any]) -> None:
        blocks = list(_blocks(conversation))
        self._sent = {
            f"{kind}_index": [
                _as_evidence(block, f"{kind}_{n}")
                for n, block in enumerate((b for b in blocks if b.get("type") == kind), 1)
            ]
            for kind in ("document", "search_result")
        }
        self._by_marker: dict[str, Any] = {}
        self.documents: list[Evidence] = [item for items in self._sent.values() for item in items]
        """The request's own document and search-result blocks."""
        self.added: dict[str, Evidence] = {}
        """Those of them that the caller did not also pass as evidence."""
        self._names: dict[Evidence, str] = {}

    def join(self, evidence: Mapping[str, Evidence]) -> list[Evidence]:
        """A document is the evidence item with its text or, if it has none as a PDF has not, with its title as ID."""
        by_text = {item.text: name for name, item in evidence.items() if item.text}
        for number, document in enumerate(self.documents, 1):
            name = by_text.get(document.text) or (document.id if document.id in evidence and not document.text else "")
            if not name:
                is_free = document.id not in evidence and document.id not in self.added
                name = document.id if is_free else f"{document.id}_{number}"
                self.added[name] = Evidence(name, document.text, document.title, document.url)
            self._names[document] = name
        return [*evidence.values(), *self.added.values()]

    def marked(self, text: str, citations: Sequence[Any] | None, evidence: Mapping[str, Evidence]) -> str:
        """A block's text with its citations as markers after each of its sentences."""
        if not citations:
            return text
        markers = "".join(self._marker(citation, evidence) for citation in citations)
        segments = MarkdownReader(MarkerReader({}), StockSentences(REFUSAL)).feed(text, is_final=True)
        ends = [segment.claim.span[1] for segment in segments if segment.role != "structure"] or [len(text.rstrip())]
        return markers.join(text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True))

    def split(self, text: str) -> Iterator[tuple[str, list[Any]]]:
        """Released text as stretches without our markers, each with the citations that followed it."""
        position, stretch = 0, ""
        citations: list[Any] = []
        for match in _MARKER.finditer(text):
            if match[0] not in self._by_marker:
                continue
            if citations and match.start() > position:
                yield stretch, citations
                stretch, citations = "", []
            stretch += text[position : match.start()]
            citations.append(self._by_marker[match[0]])
            position = match.end()
        if citations:
            yield stretch, citations
        if position < len(text):
            yield text[position:], []

    def spans_in(self, text: str) -> list[Span]:
        return [match.span() for match in _MARKER.finditer(text) if match[0] in self._by_marker]

    def _marker(self, citation: Any, evidence: Mapping[str, Evidence]) -> str:
        marker = f"⟦{self._name(citation, evidence)}†{len(self._by_marker)}⟧"
        self._by_marker[marker] = citation
        return marker

    def _name(self, citation: Any, evidence: Mapping[str, Evidence]) -> str:
        """An ID that is not in the evidence where the citation points at nothing that was supplied."""
        for key, sent in self._sent.items():
            if sent and isinstance(index := getattr(citation, key, None), int):
                return self._names[sent[index]] if 0 <= index < len(sent) else f"{key}_{index}"
        labels = {getattr(citation, key, None) for key in ("document_title", "source", "url")} - {None}
        items = list(evidence.values())
        named = [item for item in items if labels & {item.id, item.title, item.url}]
        index = getattr(citation, "document_index", None)
        ranked = items[index : index + 1] if isinstance(index, int) and index >= 0 else []
        quoted = [item for item in ranked if (citation.cited_text or "").strip() in item.text]
        return next((item.id for item in named + quoted), "unsupplied_source")


def _blocks(messages: Sequence[Any]) -> Iterator[Mapping[str, Any]]:
    for message in messages:
        content = message.get("content") if isinstance(message, Mapping) else None
        for block in content if isinstance(content, list | tuple) else ():
            if isinstance(block, Mapping):
                yield from _blocks([block]) if block.get("type") == "tool_result" else [block]


def _as_evidence(block: Mapping[str, Any], fallback_id: str) -> Evidence:
    source = block.get("source")
    if isinstance(source, Mapping):
        content, url = source.get("data") if source.get("type") == "text" else source.get("content"), source.get("url")
    else:
        content, url = block.get("content"), source
    text = content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content or ())
    title = block.get("title") or ""
    is_usable = bool(title) and not set(title) & set("[]⟦⟧【】†\n")
    return Evidence(title.strip() if is_usable else fallback_id, text, title or None, url)
