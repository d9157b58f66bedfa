"""What the codecs of the wire formats share. They import no SDK, and work on plain dicts."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self, TypeAlias

from guardrail.adapters.display import MarkerDisplay
from guardrail.adapters.settings import PreparedCall, RequestInfo, Settings
from guardrail.engine.action import Release
from guardrail.engine.codec import Codec, Piece
from guardrail.engine.conversation import field_of
from guardrail.engine.exchange import Exchange
from guardrail.engine.judging import JudgeModel
from guardrail.engine.policy import Policy
from guardrail.engine.prompt import Prompt, as_messages
from guardrail.engine.steps import Steps
from guardrail.engine.structured import Shape
from guardrail.io.resources import prompt_text
from guardrail.text.patterns import pattern
from guardrail.types.claims import Span
from guardrail.types.errors import InputError
from guardrail.types.evidence import EvidenceLike
from guardrail.types.result import Usage

_MARKER = pattern(r"⟦[^⟦⟧]*†\d+⟧")
_OPENER, _CLOSER = "<think>", "</think>"

Json: TypeAlias = dict[str, Any]

OUT_OF_TOKENS = "the reply reached its token limit"
FILTERED = "the provider's own filter stopped the reply"


FAILED = ("error", "abort", "aborted", "insufficient_system_resource", "network_error", "function_call_filter")
"""Finish reasons of compatible servers."""


def kind_of_finish(reason: object) -> str:
    """A finish reason without the detail that Gemini adds, as in "content_filter: PROHIBITED_CONTENT"."""
    return str(reason).partition(":")[0].lower()


class CarriedCitations:
    def __init__(self) -> None:
        self._markers: dict[tuple[str, str], str] = {}
        self._by_marker: dict[str, Any] = {}
        self.links: Callable[[str, int], list[Json]] = lambda text, choice: []
        """Gives the annotations that we add for the markers in a message's whole text."""

    def marker(self, name: str, citation: Any) -> str:
        """The marker for a citation. It is the same each time, so that a reply can be read twice."""
        marker = self._markers.setdefault((name, repr(citation)), f"⟦{name}†{len(self._markers)}⟧")
        self._by_marker[marker] = citation
        return marker

    def spans_in(self, text: str) -> list[Span]:
        if not self._by_marker:
            return []
        return [match.span() for match in _MARKER.finditer(text) if match[0] in self._by_marker]

    def split(self, text: str) -> Iterator[tuple[str, list[Any]]]:
        """Released text as stretches without our markers, each with the citations that followed it."""
        position, stretch = 0, ""
        citations: list[Any] = []
        for start, end in self.spans_in(text):
            if citations and start > position:
                yield stretch, citations
                stretch, citations = "", []
            stretch += text[position:start]
            citations.append(self._by_marker[text[start:end]])
            position = end
        if citations:
            yield stretch, citations
        if position < len(text):
            yield text[position:], []

    def plain(self, text: str) -> str:
        return "".join([stretch for stretch, _ in self.split(text)])


def usable_id(title: object, fallback: str) -> str:
    is_usable = isinstance(title, str) and title.strip() and not set(title) & set("[]⟦⟧【】†\n")
    return str(title).strip() if is_usable else fallback


def after_reasoning(text: str) -> str:
    """The text after reasoning that ends in a lone `</think>`, because the chat template wrote the opener.

    A tag inside code does not count, and one that has its opener is left to the Markdown reader.
    """
    before, closer, after = text.partition(_CLOSER)
    is_lone = closer and _OPENER not in before and not before.endswith("`") and before.count("```") % 2 == 0
    return after.lstrip() if is_lone else text


def parts_after_reasoning(texts: Sequence[str]) -> list[str]:
    """The parts of a reply, without any such reasoning at its start."""
    return [*map(after_reasoning, texts[:1]), *texts[1:]]


class StreamedText:
    """One draft's text as it arrives. Its pieces add up to `after_reasoning` of the whole."""

    def __init__(self, choice: int = 0, *, may_restart: bool = True) -> None:
        self._choice = choice
        self._chunks: list[str] = []
        self._tail = ""
        self._is_settled, self._skips_space = not may_restart, False

    @property
    def text(self) -> str:
        return "".join(self._chunks)

    def take(self, chunk: str) -> Piece:
        self._chunks.append(chunk)
        restarts = False
        if not self._is_settled:
            self._is_settled = _CLOSER in (recent := self._tail + chunk)
            self._tail = recent[-len(_CLOSER) :]
            if self._is_settled and (answer := after_reasoning(self.text)) != self.text:
                chunk, restarts, self._skips_space = answer, True, True
        if self._skips_space:
            chunk = chunk.lstrip()
            self._skips_space = not chunk
        return Piece(chunk, 0, self._choice, restarts)


class WireCodec(Codec):
    api: ClassVar[str]
    conversation_key: ClassVar[str] = "messages"
    text_type: ClassVar[str] = "text"
    unguardable: ClassVar[Mapping[str, str]] = {}
    """Parameters that cannot be guarded, each with the way out."""
    decisive: ClassVar[tuple[str, ...]]
    """The other parameters that the guard depends on, and that `extra_body` would change behind its back."""

    def __init__(self, request: Json, opened: PreparedCall, shape: Shape) -> None:
        offers_tools = bool(request.get("tools") or request.get("functions"))
        self.searches = searches_in(request, opened.exchange.policy)
        """The provider's own search tools, of those that are offered, whose results count as evidence."""
        is_mid_turn = opened.info.is_continued and not opened.exchange.question  # the provider has the evidence
        super().__init__(
            opened.exchange,
            shape,
            calls_model=offers_tools or is_mid_turn or bool(self.searches) or not opened.exchange.lacks_evidence,
            offers_tools=offers_tools,
            choices=request.get("n") or 1,
        )
        self.request = request
        self.opened = opened
        self.carried = CarriedCitations()
        self._display: MarkerDisplay | None = None

    @classmethod
    def open(
        cls,
        request: Json,
        settings: Settings,
        evidence: EvidenceLike | None,
        prose_fields: Sequence[str] | None,
        *,
        in_async: bool,
        judge: Callable[[], JudgeModel] | None = None,
    ) -> Steps[Self]:
        policy, choices = settings.policy, request.get("n") or 1
        for name, way_out in cls.unguardable.items():
            if request.get(name):
                raise InputError(f"{name}= cannot be guarded; {way_out}")
        if not isinstance(choices, int) or not 1 <= choices <= 128:
            raise InputError(f"n must be a whole number from 1 to 128, not {choices!r}")
        if choices > 1 and policy.repairs:
            raise InputError("repairs mend one draft, and n asks for several; set n=1 or repairs=0")
        try:
            request = {**request, "tools": list(request["tools"])} if request.get("tools") else request
            shape = Shape.of(policy, prose_fields or settings.prose_fields, cls.asks_for_json(request))
            info = cls.info(request, as_messages(request.get(cls.conversation_key) or []), policy)
        except (AttributeError, TypeError) as error:
            raise InputError(f"the request is not in this API's format: {error}") from None
        codec = cls(request, (yield from settings.open(info, evidence, in_async=in_async, judge=judge)), shape)
        if settings.annotates and policy.profile.is_prose and not (shape.is_json or shape.prose_fields):
            renumbers = settings.renumbers and not codec.opened.gathered.has_own_ids
            codec._display = MarkerDisplay(codec.exchange, codec.carriers, renumbers=renumbers)
            codec.carried.links = codec._display.annotations
        return codec

    @classmethod
    @abstractmethod
    def asks_for_json(cls, request: Json) -> bool: ...

    @classmethod
    @abstractmethod
    def info(cls, request: Json, messages: list[Any], policy: Policy) -> RequestInfo: ...

    @property
    def reads_whole(self) -> bool:
        """Whether the stream is checked only at its end, as when a search's citations may follow their text."""
        return super().reads_whole or bool(self.searches)

    @property
    def prompt(self) -> Prompt:
        return prompt_for(self.exchange, self.searches)

    def carriers(self, text: str) -> Sequence[Span]:
        return self.carried.spans_in(text)

    def shown(self, text: str, choice: int) -> str:
        return self._display.shown(text, choice) if self._display else text

    def shown_rest(self, release: Release, choice: int) -> Release:
        return self._display.shown_rest(release, choice) if self._display else release


def searches_in(request: Mapping[str, Any], policy: Policy) -> frozenset[str]:
    kinds = [str(field_of(tool, "type")) for tool in request.get("tools") or ()] if policy.tool_evidence else []
    kinds += ["web_search"] * isinstance(request.get("web_search_options"), Mapping)
    offered = (
        name for name in ("file_search", "web_search", "web_fetch") if any(kind.startswith(name) for kind in kinds)
    )
    return frozenset(filter(policy.trusts_tool, offered))


def prompt_for(exchange: Exchange, searches: Collection[str]) -> Prompt:
    prompt = exchange.prompt
    if searches and prompt.about_tools:
        return prompt._replace(instructions=f"{prompt.instructions}\n\n{prompt_text('search')}")
    return prompt


def plain(value: Any) -> Any:
    """An SDK's object as JSON. Anything else, such as the text of an HTML page, is left for the codec to refuse."""
    if not hasattr(value, "model_dump"):
        return value
    return value.model_dump(by_alias=True, exclude_unset=hasattr(value, "to_json"), warnings=False)


def content_text(content: Any) -> str:
    """The text of a message's content, which some servers send as a list of parts with reasoning among them."""
    if isinstance(content, list):
        return "".join([text_of(part["text"]) for part in content if part["type"] == "text"])
    return text_of(content)


def only(fields: Mapping[str, Any], names: Collection[str]) -> Json:
    """Keep only the listed fields, since compatible servers put copies of the text in fields of their own."""
    return {name: value for name, value in fields.items() if name in names}


def unwrapped(reply: Any) -> Any:
    """A reply's JSON without the array in which Gemini puts an error."""
    return reply[0] if isinstance(reply, list) and reply and field_of(reply[0], "error") else reply


def error_in(reply: Mapping[str, Any]) -> Json | None:
    """The reply's error object, without the fields in which some servers return what the model had written."""
    if not (error := reply.get("error")):
        return None
    return only(error, ("message", "type", "code", "param")) if isinstance(error, dict) else {"message": str(error)}


def text_of(value: object) -> str:
    if value is not None and not isinstance(value, str):
        raise TypeError("not text")
    return value or ""


def usage_of(usage: object) -> Usage | None:
    """Read a reply's token counts. Anthropic counts cached input apart from the rest, and OpenAI within it."""
    if not isinstance(usage, dict):
        return None
    if isinstance(read := usage.get("prompt_tokens"), int) and isinstance(
        written := usage.get("completion_tokens"), int
    ):
        return Usage(read, written)
    if isinstance(read := usage.get("input_tokens"), int) and isinstance(written := usage.get("output_tokens"), int):
        cached = (usage.get(f"cache_{kind}_input_tokens") for kind in ("read", "creation"))
        return Usage(read + sum(count for count in cached if isinstance(count, int)), written)
    return None


def usage_field(replies: Iterable[Json | None]) -> Json:
    """The usage of every attempt, added up field by field."""
    total = _sum([reply.get("usage") for reply in replies if reply])
    return {} if total is None else {"usage": total}


def _sum(values: Sequence[Any]) -> Any:
    given = [value for value in values if value is not None]
    if len(given) > 1 and all(isinstance(value, dict) for value in given):
        return {name: _sum([value.get(name) for value in given]) for name in {n: None for v in given for n in v}}
    if given and all(type(value) in (int, float) for value in given):
        return sum(given)
    return given[-1] if given else None
