"""What the codecs of the three wire formats share. They import no SDK, and work on parsed JSON alone."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self, TypeAlias

from guardrail._engine.codec import Codec
from guardrail._engine.conversation import field_of
from guardrail._engine.exchange import Exchange
from guardrail._engine.judging import JudgeModel
from guardrail._engine.policy import Policy
from guardrail._engine.prompt import Prompt, as_messages
from guardrail._engine.steps import Steps
from guardrail._engine.structured import Shape
from guardrail._io.resources import prompt_text
from guardrail._types.claims import Span
from guardrail._types.errors import InputError
from guardrail._types.evidence import EvidenceLike
from guardrail._types.result import Usage
from guardrail.adapters._carriers import CarriedCitations
from guardrail.adapters._settings import Brief, Opened, Settings

Json: TypeAlias = dict[str, Any]

OUT_OF_TOKENS = "the reply reached its token limit"
FILTERED = "the provider's own filter stopped the reply"


class WireCodec(Codec):
    api: ClassVar[str]
    conversation_key: ClassVar[str] = "messages"
    text_type: ClassVar[str] = "text"
    unguardable: ClassVar[Mapping[str, str]] = {}
    """Parameters that cannot be guarded, each with the way out."""
    decisive: ClassVar[tuple[str, ...]]
    """The other parameters that the guard depends on, and that `extra_body` would change behind its back."""

    def __init__(self, request: Json, opened: Opened, shape: Shape) -> None:
        offers_tools = bool(request.get("tools") or request.get("functions"))
        self.searches = searches_in(request, opened.exchange.policy)
        """The provider's own search tools, of those that are offered, whose results count as evidence."""
        is_mid_turn = opened.brief.is_continued and not opened.exchange.question  # the provider has the evidence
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
            brief = cls.brief(request, as_messages(request.get(cls.conversation_key) or []), policy)
        except (AttributeError, TypeError) as error:
            raise InputError(f"the request is not in this API's format: {error}") from None
        return cls(request, (yield from settings.open(brief, evidence, in_async=in_async, judge=judge)), shape)

    @classmethod
    @abstractmethod
    def asks_for_json(cls, request: Json) -> bool: ...

    @classmethod
    @abstractmethod
    def brief(cls, request: Json, messages: list[Any], policy: Policy) -> Brief: ...

    @property
    def reads_whole(self) -> bool:
        """A search's results and citations may come after the text that rests on them."""
        return super().reads_whole or bool(self.searches)

    @property
    def prompt(self) -> Prompt:
        return prompt_for(self.exchange, self.searches)

    def carriers(self, text: str) -> Sequence[Span]:
        return self.carried.spans_in(text)


def searches_in(request: Mapping[str, Any], policy: Policy) -> frozenset[str]:
    kinds = [str(field_of(tool, "type")) for tool in request.get("tools") or ()] if policy.tool_evidence else []
    kinds += ["web_search"] * isinstance(request.get("web_search_options"), Mapping)
    offered = (name for name in ("file_search", "web_search") if any(kind.startswith(name) for kind in kinds))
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


def only(fields: Mapping[str, Any], names: Collection[str]) -> Json:
    """Compatible servers put reasoning, token IDs and other copies of the text in fields of their own."""
    return {name: value for name, value in fields.items() if name in names}


def error_in(reply: Mapping[str, Any]) -> Json | None:
    """Without the fields in which some servers return what the model had written."""
    if not (error := reply.get("error")):
        return None
    return only(error, ("message", "type", "code", "param")) if isinstance(error, dict) else {"message": str(error)}


def text_of(value: object) -> str:
    if value is not None and not isinstance(value, str):
        raise TypeError("not text")
    return value or ""


def usage_of(usage: object) -> Usage | None:
    """Anthropic counts cached input apart from the rest, and OpenAI within it."""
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
