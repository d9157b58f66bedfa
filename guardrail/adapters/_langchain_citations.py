"""A provider's own citations in a LangChain message, whose blocks keep that provider's format."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from guardrail._types.evidence import Evidence
from guardrail.adapters import _message_blocks as anthropic
from guardrail.adapters._carriers import CarriedCitations
from guardrail.adapters._codec import Json, only, text_of
from guardrail.adapters._openai_search import found_by, marked, unmarked
from guardrail.adapters._settings import Opened


class BlockCitations:
    def __init__(self, opened: Opened, searches: Collection[str]) -> None:
        self.carried = CarriedCitations()
        self._searches = searches
        documents = anthropic.documents_in(opened.brief.messages) if opened.brief.documents else {}
        self._claude = anthropic.NativeCitations(
            documents, opened.gathered.document_ids, opened.exchange.evidence, self.carried, trusts_web=bool(searches)
        )
        self.are_expected = bool(searches) or self._claude.has_documents

    def text_of(self, blocks: Sequence[Json]) -> str:
        """With a marker for each citation."""
        return "".join(
            marked(text_of(block.get("text")), _annotations(block), self._searches, self.carried)
            if block.get("annotations")
            else self._claude.marked(text_of(block.get("text")), block.get("citations"))
            for block in blocks
            if block["type"] == "text"
        )

    def found_in(self, blocks: Sequence[Json]) -> list[Evidence]:
        if not self._searches:
            return []
        cited = [each for block in blocks for each in _annotations(block)]
        return [*found_by(self._searches, blocks, cited), *anthropic.pages_cited(blocks)]

    def with_text(self, blocks: Sequence[Json], released: str) -> list[Json]:
        """Text blocks for what was released, in place of those among `blocks`."""
        given = [block for block in blocks if block["type"] == "text"]
        if not any("annotations" in block for block in given):
            return anthropic.with_text((), released, self.carried)
        text, cited = unmarked(released, self.carried)
        annotations = [_renamed(each, "index", "file_index") for each in cited]
        return [only(given[-1], ("type", "id", "phase")) | {"text": text, "annotations": annotations}] if text else []


def _annotations(block: Json) -> list[Json]:
    return [_renamed(each, "file_index", "index") for each in block.get("annotations") or ()]


def _renamed(annotation: Json, old: str, new: str) -> Json:
    """LangChain keeps "index" for adding up chunks."""
    return {new if name == old else name: value for name, value in annotation.items()}
