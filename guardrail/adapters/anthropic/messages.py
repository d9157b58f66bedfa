"""The codec for Anthropic's Messages API, whole and streamed, with its documents and citations."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from guardrail.adapters.codec import (
    FILTERED,
    OUT_OF_TOKENS,
    CarriedCitations,
    Json,
    WireCodec,
    error_in,
    only,
    parts_after_reasoning,
    plain,
    text_of,
    usable_id,
    usage_field,
    usage_of,
)
from guardrail.adapters.gathering import ToolCalls, ToolResult, names_from
from guardrail.adapters.ordered import OrderedTranslator, Slot
from guardrail.adapters.settings import PreparedCall, RequestInfo
from guardrail.engine.action import Release
from guardrail.engine.codec import Piece, Translator
from guardrail.engine.conversation import Message, blocks_of, field_of, last_question, text_in
from guardrail.engine.gate import PROVIDER_ERROR, Draft
from guardrail.engine.policy import Policy
from guardrail.engine.prompt import with_evidence, with_instructions
from guardrail.engine.structured import Shape
from guardrail.loading.evidence import joined
from guardrail.reading.fixed_sentences import FixedSentences
from guardrail.reading.markdown import MarkdownReader
from guardrail.reading.markers import MarkerReader
from guardrail.text.patterns import pattern
from guardrail.types.claims import Finding
from guardrail.types.errors import LimitExceeded
from guardrail.types.evidence import Evidence
from guardrail.types.result import REFUSAL, ProviderError

MESSAGE = frozenset(
    "id type role model stop_reason stop_sequence stop_details usage container diagnostics context_management".split()
)
THINKING = ("thinking", "redacted_thinking")
_KINDS = ("document", "search_result")
_CUT_SHORT = {"max_tokens": OUT_OF_TOKENS, "model_context_window_exceeded": OUT_OF_TOKENS}
_GOES_ON = ("pause_turn", "compaction", "server_timeout")
"""Stop reasons after which the caller sends the reply back, for the model to go on."""
_CUT_LENGTHS = range(150, 154)
"""A search quotes at most 150 characters, and may add an ellipsis."""
_NO_TEXT = Finding("empty-source", "error", (0, 0), "")
_LAST_WORD = pattern(r"(?:[\d.,]++|[A-Za-zÀ-ӿ]++)?(?:\.\.\.|…)?\Z")
_FAILED = {"schema_enforcement_failed": "it could not hold the reply to its schema"}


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


def _pages_cited(content: Iterable[Json], trusts_provider: bool) -> Iterator[Evidence]:
    """Evidence from what the citations quote, since a web search's own results are encrypted.

    A quote that the API has cut loses its last word, since "$12" may be what is left of "$125". A policy that takes the
    provider's word for a source with no text takes it for such a page too.
    """
    pages: dict[str, tuple[Json, dict[str, None]]] = {}
    for block in content:
        for citation in block.get("citations") or () if block["type"] == "text" else ():
            if citation.get("type") == "web_search_result_location":
                pages.setdefault(citation["url"], (citation, {}))[1][text_of(citation.get("cited_text"))] = None
    for url, (citation, quotes) in pages.items():
        whole = [_LAST_WORD.sub("", quote, count=1) if len(quote) in _CUT_LENGTHS else quote for quote in quotes]
        text = "" if trusts_provider and whole != [*quotes] else "\n".join(whole)
        yield Evidence(_page_id(url), text, citation.get("title"), url)


def _pages_fetched(content: Iterable[Any]) -> Iterator[Evidence]:
    for block in content:
        if field_of(block, "type") == "web_fetch_tool_result" and (page := plain(block)["content"]).get("url"):
            yield replace(_as_evidence(page["content"], ""), id=_page_id(page["url"]), url=page["url"])


def _page_id(url: str) -> str:
    return f"web_{next(names_from(url))[1:]}"


class NativeCitations:
    """Puts a block's citations into its text as markers."""

    def __init__(self, opened: PreparedCall, searches: Collection[str], carried: CarriedCitations) -> None:
        messages, names = opened.info.messages, iter(opened.gathered.document_ids)
        documents = documents_in(messages) if opened.info.documents else {}
        self._ids = {key: [next(names) for _ in sent] for key, sent in documents.items()}
        self.has_documents = bool(documents)
        self._evidence = opened.exchange.evidence
        self._carried = carried
        self._searches = searches
        self._trusts_provider = _NO_TEXT not in opened.exchange.policy.chain.grade([_NO_TEXT])
        self._earlier = [block for message in messages for block in blocks_of(field_of(message, "content"))]
        self._fetched: list[Evidence] = []

    def pages_in(self, content: Sequence[Json]) -> list[Evidence]:
        """The evidence from the web in a reply. Call it before reading the reply's text, which may cite these pages."""
        if "web_fetch" in self._searches:
            self._fetched = [*_pages_fetched([*self._earlier, *content])]
        cited = _pages_cited(content, self._trusts_provider) if "web_search" in self._searches else ()
        return joined([*self._fetched, *cited])

    def marked(self, text: str, citations: Sequence[Json] | None) -> str:
        """The block's text, with its citations as markers after each sentence."""
        if not citations:
            return text
        markers = "".join(self._carried.marker(self._name(citation), citation) for citation in citations)
        try:
            segments = MarkdownReader(MarkerReader({}), FixedSentences(REFUSAL)).feed(text, is_final=True)
        except LimitExceeded:  # the gate will find the same
            segments = []
        ends = [segment.claim.span[1] for segment in segments if segment.role != "structure"] or [len(text.rstrip())]
        return markers.join(text[start:end] for start, end in zip([0, *ends], [*ends, len(text)], strict=True))

    def text_of(self, blocks: Iterable[Json]) -> str:
        return "".join([self.marked(text_of(block["text"]), block.get("citations")) for block in blocks])

    def _name(self, citation: Json) -> str:
        """The evidence ID that a citation points at, or an unknown ID if it points at nothing that was supplied."""
        quote, index = text_of(citation.get("cited_text")).strip(), citation.get("document_index")
        if isinstance(index, int) and self._fetched and not self._is_own_document(index, quote):
            pages = [page for page in self._fetched if quote and quote in page.text]
            titled = [page for page in pages or self._fetched if page.title == citation.get("document_title")]
            if found := titled or pages:
                return found[0].id
        for key, names in self._ids.items():
            if names and isinstance(index := citation.get(key), int):
                return names[index] if 0 <= index < len(names) else f"{key}_{index}"
        labels = {citation.get(key) for key in ("document_title", "source", "url")} - {None}
        items = list(self._evidence.values())
        named = [item.id for item in items if labels & {item.id, item.title, item.url}]
        if "web_search" in self._searches and citation.get("type") == "web_search_result_location":
            named.append(_page_id(citation["url"]))
        index = citation.get("document_index")
        ranked = items[index : index + 1] if isinstance(index, int) and index >= 0 else []
        quoted = [item.id for item in ranked if quote in item.text]
        return next(iter(named + quoted), "unsupplied_source")

    def _is_own_document(self, index: int, quote: str) -> bool:
        names = self._ids.get("document_index", [])
        document = self._evidence.get(names[index]) if 0 <= index < len(names) else None
        return document is not None and (quote in document.text or not document.text)


def runs_in(content: Iterable[Json]) -> Iterator[tuple[bool, list[Json]]]:
    """Group adjacent text blocks into parts of the draft, since citations split an answer even in mid-sentence."""
    return ((is_text, list(run)) for is_text, run in groupby(content, lambda block: block["type"] == "text"))


def with_text(run: Sequence[Json], released: str, carried: CarriedCitations) -> list[Json]:
    """Text blocks that hold this text: the original ones if it is unchanged."""
    if carried.plain(released) == "".join([text_of(block["text"]) for block in run]):
        return [only(block, ("type", "text", "citations")) for block in run if released]
    return [{"type": "text", "text": text, "citations": cited or None} for text, cited in carried.split(released)]


def is_carried(block: Json, release: Release, attempts: int) -> bool:
    """Whether a block that is not text goes out.

    Thinking is signed, so it goes unchanged or not at all, and a repair's is bound to messages that the caller never
    sees.
    """
    if block["type"] in THINKING:
        return release.keeps_reasoning and attempts == 1
    return not (release.withholds_tool_calls and block["type"] == "tool_use")


def without_thinking(content: Any) -> Any:
    """A finished turn without its thinking, which is signed with evidence that the history no longer has."""
    kept = [block for block in blocks_of(content) if field_of(block, "type") not in THINKING]
    return kept if kept and len(kept) < len(content) else content


@dataclass
class _StreamedBlock:
    slot: Slot
    value: Json
    texts: list[str] = field(default_factory=list)
    """Its text or its JSON, as it came."""
    fed: int = 0
    """How many of those the gate has had."""

    def whole(self) -> Json:
        text = "".join(self.texts)
        return self.value | ({"text": text} if self.slot.is_text else {"input": text or self.value.get("input")})


class MessagesTranslator(OrderedTranslator):
    def __init__(
        self, blank: Json, citations: NativeCitations, carried: CarriedCitations, *, offers_tools: bool
    ) -> None:
        super().__init__()
        self._blank = blank
        self._citations = citations
        self._carried = carried
        self._offers_tools = offers_tools
        self._blocks: list[_StreamedBlock] = []
        self._by_index: dict[object, _StreamedBlock] = {}
        """Some compatible servers stop their blocks only at the end."""
        self._usage: Json | None = None
        self._ending: Json = {}
        self._error: Json | None = None
        self._has_started = self._has_stopped = self._has_calls = self._is_writing = False
        self._attempts = 1
        self._count = 0

    @property
    def has_tool_calls(self) -> bool:
        return self._has_calls

    def take(self, event: Any) -> Iterator[Piece]:
        kind = event["type"]
        if kind.startswith("content_block_"):
            if kind == "content_block_start":
                self._open(event["content_block"])
                self._by_index[event.get("index")] = self._blocks[-1]
            if self._blocks:
                block = self._by_index.get(event.get("index"), self._blocks[-1])
                yield from (self._take_text if block.slot.is_text else self._take_other)(block, event)
        elif kind == "message_start":
            self._usage, self._has_started = dict((event["message"].get("usage") or {}).items()), True
            self._held.append({"type": kind, "message": only(event["message"], MESSAGE) | {"content": []}})
        elif kind == "message_delta":
            counts = {name: count for name, count in (event.get("usage") or {}).items() if count is not None}
            self._usage, self._ending = (self._usage or {}) | counts, only(event["delta"], MESSAGE)
        elif kind == "message_stop":
            self._has_stopped = True
        elif kind == "error":
            self._error = error_in(event) or {"type": "api_error", "message": ""}
        elif kind == "ping" and not self._held:
            self._held.append({"type": "ping"})

    def _open(self, block: Json) -> None:
        is_text = block["type"] == "text"
        if not (is_text and self._slots and self._slots[-1].is_text):
            if self._slots and self._slots[-1].is_text:
                self._slots[-1].is_done = True
            self._slots.append(Slot(block, is_text))
        self._blocks.append(_StreamedBlock(self._slots[-1], block | {"citations": []} if is_text else block))
        self._has_calls = self._has_calls or block["type"] == "tool_use"

    def _take_text(self, block: _StreamedBlock, event: Json) -> Iterator[Piece]:
        part, cited = event.get("content_block") or event.get("delta") or {}, block.value["citations"]
        cited += part.get("citations") or ([part["citation"]] if part.get("citation") else [])
        block.texts.append(text_of(part.get("text")))
        # A block's citations may come after its text, so a block that could have some waits for its end.
        if not part or not (cited or self._citations.has_documents):
            text, block.fed = "".join(block.texts[block.fed :]), len(block.texts)
            yield from self._piece(block.slot, self._citations.marked(text, cited))

    def _take_other(self, block: _StreamedBlock, event: Json) -> Iterator[Piece]:
        block.slot.events.append(event)
        block.slot.is_done = event["type"] == "content_block_stop"
        block.texts.append(text_of((event.get("delta") or {}).get("partial_json")))
        return iter(())

    def reply(self) -> Json:
        content = [block.whole() for block in self._blocks]
        return {"content": content, "usage": self._usage, "error": self._error, **self._ending}

    def has_ended(self, choice: int, is_drained: bool) -> bool:
        return self._has_stopped or bool(self._error)

    def _waits(self, slot: Slot) -> bool:
        """Whether a block waits for the verdict.

        Thinking must open a turn that calls a tool, and is withheld otherwise.
        """
        if slot.value["type"] not in THINKING or not self._offers_tools:
            return bool(slot.value["type"] == "tool_use")
        return not slot.is_done or _has_words(slot)

    def _pass(self, slot: Slot, release: Release | None) -> Iterator[Json]:
        if release is None:
            goes_out = self._offers_tools or slot.value["type"] not in THINKING
        else:
            has_begun = not slot.events or slot.events[0]["type"] != "content_block_start"
            goes_out = has_begun or (slot.is_done and is_carried(slot.value, release, self._attempts))
            goes_out = goes_out and not (has_begun and slot.value["type"] in THINKING)
        return map(self._numbered, slot.events if goes_out else ())

    def _write(self, slot: Slot, text: str) -> Iterator[Json]:
        for stretch, citations in self._carried.split(text):
            if not self._is_writing:
                self._is_writing = True
                yield self._numbered({"type": "content_block_start", "content_block": {"type": "text", "text": ""}})
            deltas = [{"type": "citations_delta", "citation": citation} for citation in citations]
            for delta in ({"type": "text_delta", "text": stretch}, *deltas):
                yield self._numbered({"type": "content_block_delta", "delta": delta})
            if citations:
                yield from self._close(slot, None)

    def _close(self, slot: Slot, release: Release | None) -> Iterator[Json]:
        if self._is_writing:
            self._is_writing = False
            yield self._numbered({"type": "content_block_stop"})

    def _numbered(self, event: Json) -> Json:
        self._count += event["type"] == "content_block_start"
        return event | {"index": self._count - 1}

    def end(self, replies: Sequence[Any], releases: Sequence[Release]) -> Iterator[Json]:
        [release], self._attempts = releases, len(replies)
        if not (self._has_started or self._count):
            self._held.append({"type": "message_start", "message": self._blank | {"stop_reason": None}})
        yield from self._finish(release, {"type": "text"})
        if self._error:
            yield {"type": "error", "error": self._error}
            return
        ending = {"stop_reason": None if replies else "end_turn", "stop_sequence": None, **self._ending}
        if release.says_blocked:
            ending |= {"stop_reason": "refusal", "stop_sequence": None}
        yield {"type": "message_delta", "delta": ending, "usage": self._blank["usage"], **usage_field(replies)}
        yield {"type": "message_stop"}


def _has_words(slot: Slot) -> bool:
    return bool(slot.value.get("thinking")) or any((event.get("delta") or {}).get("thinking") for event in slot.events)


class MessagesCodec(WireCodec):
    api = "messages"
    decisive = ("system", "output_config", "output_format")

    def __init__(self, request: Json, opened: PreparedCall, shape: Shape) -> None:
        super().__init__(request, opened, shape)
        self._citations = NativeCitations(opened, self.searches, self.carried)

    @classmethod
    def asks_for_json(cls, request: Json) -> bool:
        return bool((request.get("output_config") or {}).get("format"))

    @classmethod
    def info(cls, request: Json, messages: list[Any], policy: Policy) -> RequestInfo:
        documents = [item for items in documents_in(messages).values() for item in items]
        results = [*_tool_results(messages, policy)] if policy.tool_evidence else ()
        return RequestInfo(messages, request.get("model"), results, documents, system=request.get("system"))

    def grounded(self, added: list[Message]) -> Json:
        """Build the request with our prompt.

        Thinking is signed with all that came before it, so every request of a turn must begin as the last did.
        """
        request, messages = dict(self.request), list(self.opened.info.messages)
        question = last_question(messages) or 0
        for index, message in enumerate(messages):
            if isinstance(message, Mapping) and (content := blocks_of(message.get("content"))):
                content = [self._with_result((index, place), block) for place, block in enumerate(content)]
                messages[index] = {
                    **message,
                    "content": without_thinking(content) if index < question else content,
                }
        passed = self.opened.passed
        messages = with_evidence(messages, passed, goes_last=True)
        if passed and request.get("cache_control") and question == len(messages) - 1:
            # The automatic cache point would fall on the evidence, which no later turn has.
            *own, last, evidence = [None, *blocks_of(messages[-1]["content"])]
            if isinstance(last, Mapping):
                last = {"cache_control": request.pop("cache_control"), **last}
                messages[-1] = {**messages[-1], "content": [*own[1:], last, evidence]}
        system = with_instructions(request.get("system"), self.prompt, offers_tools=self.offers_tools)
        return {**request, "system": system, "messages": messages + added}

    def _with_result(self, place: tuple[int, int], block: Any) -> Any:
        if not self.opened.gathered.of_tools.get(place):
            return block
        return {**block, "content": self.opened.shown(place, block.get("content"))}

    def read(self, reply: Any) -> list[Draft]:
        usage, reason = usage_of(reply.get("usage")), str(reply.get("stop_reason"))
        if reply.get("error"):
            return [Draft([], usage, failure=PROVIDER_ERROR)]
        content = reply["content"]
        pages = self._citations.pages_in(content)
        texts = [text for is_text, run in runs_in(content) if is_text and (text := self._citations.text_of(run))]
        calls = [(block["name"], block["input"]) for block in content if block["type"] == "tool_use"]
        draft = self.shape.read(parts_after_reasoning(texts) or [self.exchange.refusal] * (reason == "refusal"), calls)
        return [
            draft._replace(
                usage=usage,
                has_tool_calls=draft.has_tool_calls or reason in _GOES_ON,
                failure=_FAILED.get(reason),
                ran_tool=any(block["type"] == "mcp_tool_result" for block in content),
                cut_short=FILTERED if reason == "refusal" and texts else _CUT_SHORT.get(reason),
                evidence=pages,
            )
        ]

    def write(self, replies: Sequence[Any], releases: Sequence[Release]) -> Json:
        [release], reply = releases, (replies and replies[-1]) or self.blank()
        if reply.get("error"):
            raise ProviderError(release.result, error_in(reply))
        content, rest, part = [], dict(release.rest), 0
        for is_text, run in runs_in(reply["content"]):
            if not is_text:
                content += [block for block in run if is_carried(block, release, len(replies))]
            elif any(block["text"] for block in run):
                content += with_text(run, rest.pop(part, ""), self.carried)
                part += 1
        content += [block for text in rest.values() for block in with_text((), text, self.carried)]
        ending = {"stop_reason": "refusal"} if release.says_blocked else {}
        return only(reply, MESSAGE) | {"content": content} | usage_field(replies) | ending

    def blank(self) -> Json:
        return {
            "id": "msg_guardrail",
            "type": "message",
            "role": "assistant",
            "model": self.exchange.model or "",
            "content": [],
            "stop_reason": "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": 0, "output_tokens": 0},
        }

    def translator(self) -> Translator:
        return MessagesTranslator(self.blank(), self._citations, self.carried, offers_tools=self.offers_tools)


def _tool_results(messages: Sequence[Any], policy: Policy) -> Iterator[ToolResult]:
    calls = ToolCalls()
    question = last_question(messages) or 0
    for index, message in enumerate(messages):
        for place, block in enumerate(blocks_of(field_of(message, "content"))):
            if field_of(block, "type") == "tool_use":
                calls[field_of(block, "id")] = field_of(block, "name"), field_of(block, "input")
            is_result = isinstance(block, Mapping) and block.get("type") == "tool_result" and not block.get("is_error")
            if is_result and policy.trusts_tool(calls.name(call_id := block.get("tool_use_id"))):
                yield ToolResult((index, place), block.get("content"), index < question, call=calls.describe(call_id))
