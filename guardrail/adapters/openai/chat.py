"""The codec for OpenAI's chat completions, whole and streamed, and for the servers that copy them."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from guardrail.adapters.codec import (
    FAILED,
    FILTERED,
    OUT_OF_TOKENS,
    CarriedCitations,
    Json,
    StreamedText,
    WireCodec,
    after_reasoning,
    content_text,
    error_in,
    kind_of_finish,
    only,
    plain,
    text_of,
    usage_field,
    usage_of,
)
from guardrail.adapters.gathering import results_in_chat
from guardrail.adapters.openai.search import found_by, marked, unmarked
from guardrail.adapters.settings import RequestInfo
from guardrail.engine.action import Release
from guardrail.engine.codec import Piece, Translator
from guardrail.engine.conversation import Message, blocks_of, field_of, last_question
from guardrail.engine.gate import PROVIDER_ERROR, Draft
from guardrail.engine.policy import Policy
from guardrail.engine.prompt import ground
from guardrail.engine.structured import ToolCall
from guardrail.types.result import ProviderError

IDENTITY = frozenset("id created model system_fingerprint service_tier provider".split())
ABOUT_REPLY = frozenset(
    "metadata moderation prompt_filter_results prompt_annotations timings citations search_results".split()
)
REPLY = IDENTITY | ABOUT_REPLY | {"object", "usage"}
ABOUT_CHOICE = frozenset(
    "content_filter_results content_filter_result content_filter_offsets native_finish_reason stop_reason".split()
)
CHOICE = ABOUT_CHOICE | {"index", "finish_reason", "logprobs"}
CALLS = ("tool_calls", "function_call")
MESSAGE = frozenset({"role", "content", "refusal", "annotations", "audio", *CALLS})
REASONING = frozenset(
    "reasoning reasoning_content reasoning_details reasoning_items thinking_blocks extra_content "
    "provider_specific_fields".split()
)
"""What compatible servers need back in the next request of a tool loop."""
_CUT_SHORT = {"length": OUT_OF_TOKENS, "model_length": OUT_OF_TOKENS, "content_filter": FILTERED}


def without_thinking(message: Any) -> Any:
    """A finished turn without Claude's thinking, as LiteLLM and OpenRouter pass it. Other reasoning stays."""
    details = blocks_of(field_of(message, "reasoning_details"))
    is_claudes = any(str(field_of(each, "format")).startswith("anthropic") for each in details)
    if not (is_claudes or field_of(message, "thinking_blocks")):
        return message
    return {name: value for name, value in plain(message).items() if name not in REASONING}


def annotations_in(message: Json) -> list[Json]:
    """A message's annotations, in the flat form that the Responses API has."""
    cited = (each for each in message.get("annotations") or () if each["type"] == "url_citation")
    return [{"type": "url_citation", **each["url_citation"]} for each in cited]


def with_text(released: str, carried: CarriedCitations) -> Json:
    """The fields of a message or a delta that holds this text."""
    text, cited = unmarked(released, carried)
    return _annotated({"content": text} if text else {}, cited)


def _annotated(message: Json, cited: Sequence[Json]) -> Json:
    nested = [{"type": each.pop("type"), "url_citation": each} for each in cited]
    return message | {"annotations": [*(message.get("annotations") or ()), *nested]} if nested else message


class _StreamedChoice:
    def __init__(self, index: int) -> None:
        self.text = StreamedText(index)
        self.sent: list[str] = []
        self.is_greeted = self.has_declined = False
        self.annotations: list[Json] = []
        self.calls: dict[object, tuple[list[str], list[str]]] = {}
        self._places: dict[object, int] = {}
        self._latest = 0
        self.reasoning: list[Json] = []
        """Deltas that wait to see whether a tool call follows, which is all that they are kept for."""
        self.about: Json = {}
        self.ending: Json = {}

    def numbered(self, call: Json) -> Json:
        """A tool call's delta with an index. Gemini gives none, so a new ID or a name with no ID opens a new call."""
        if call.get("index") is None:
            if call.get("id") or (call.get("function") or {}).get("name"):
                self._latest = self._places.setdefault(call.get("id") or object(), len(self._places))
            return {"function": {}} | call | {"index": self._latest}  # the SDK needs one beside a lone signature
        return call

    def whole(self) -> Json:
        calls = [
            {"function": {"name": "".join(name), "arguments": "".join(rest)}} for name, rest in self.calls.values()
        ]
        message = {"content": self.text.text, "refusal": self.has_declined, "annotations": self.annotations}
        return {"message": {**message, "tool_calls": calls}, **self.ending}


class ChatTranslator(Translator):
    def __init__(self, blank: Json, choices: int, carried: CarriedCitations, *, wants_usage: bool) -> None:
        """`wants_usage` says that the client asked for a last chunk with the usage and no choices."""
        self._wants_usage = wants_usage
        self._identity = only(blank, IDENTITY)
        self._carried = carried
        self._choices = {index: _StreamedChoice(index) for index in range(choices)}
        self._about: Json = {}
        self._usage: Any = None
        self._error: Json | None = None
        self._queue: list[tuple[Json, int | None]] = []
        """Each chunk, with its choice if it stands or falls with that choice's tool calls."""

    @property
    def has_tool_calls(self) -> bool:
        return any(choice.calls for choice in self._choices.values())

    def take(self, event: Any) -> Iterator[Piece]:
        if event.get("id"):
            self._identity = only(event, IDENTITY)
        self._usage = event.get("usage") or self._usage
        self._error = error_in(event) or self._error
        self._about |= {name: value for name, value in only(event, ABOUT_REPLY).items() if value is not None}
        for given in event.get("choices") or ():
            choice = self._choices[index := given.get("index") or 0]
            delta = given.get("delta") or {}
            self._greet(index)
            self._take_calls(index, delta)
            choice.has_declined = choice.has_declined or bool(delta.get("refusal"))
            choice.annotations += delta.get("annotations") or ()
            about = {name: value for name, value in only(given, ABOUT_CHOICE).items() if value}
            if given.get("finish_reason"):
                error = error_in(given)
                choice.ending = {
                    "finish_reason": given["finish_reason"],
                    **about,
                    **({"error": error} if error else {}),
                }
            elif about and about != choice.about:
                choice.about = about
                self._queue.append((self._chunk(index, {}, **about), None))
            if text := content_text(delta.get("content")):
                yield choice.text.take(text)

    def _greet(self, index: int) -> None:
        if not self._choices[index].is_greeted:
            self._choices[index].is_greeted = True
            self._queue.append((self._chunk(index, {"role": "assistant", "content": ""}), None))

    def _take_calls(self, index: int, delta: Json) -> None:
        choice = self._choices[index]
        if reasoning := {name: value for name, value in only(delta, REASONING).items() if value}:
            choice.reasoning.append(reasoning)
        if delta.get("tool_calls"):
            delta = delta | {"tool_calls": [choice.numbered(call) for call in delta["tool_calls"]]}
        calls = [(call["index"], call.get("function") or {}) for call in delta.get("tool_calls") or ()]
        for key, call in [*calls, *([("legacy", delta["function_call"])] if delta.get("function_call") else ())]:
            name, arguments = choice.calls.setdefault(key, ([], []))
            name.append(text_of(call.get("name")))
            arguments.append(text_of(call.get("arguments")))
        if choice.calls:
            own = {name: delta[name] for name in CALLS if delta.get(name)}
            self._queue += [(self._chunk(index, each), index) for each in (*choice.reasoning, own) if each]
            choice.reasoning = []

    def give(self, cleared: Sequence[Piece]) -> Iterable[Json]:
        queued, self._queue = self._queue, []
        for piece in cleared:
            self._choices[piece.choice].sent.append(piece.text)
        return [chunk for chunk, _ in queued] + [self._chunk(each.choice, {"content": each.text}) for each in cleared]

    def reply(self) -> Json:
        return {
            "choices": [choice.whole() for choice in self._choices.values()],
            "usage": self._usage,
            "error": self._error,
        }

    def has_ended(self, choice: int, is_drained: bool) -> bool:
        return bool(self._choices[choice].ending or self._error)

    def end(self, replies: Sequence[Any], releases: Sequence[Release]) -> Iterator[Json]:
        for index in self._choices:
            self._greet(index)
        yield from (chunk for chunk, index in self._queue if index is None or not releases[index].withholds_tool_calls)
        usage = usage_field(replies)
        for (index, choice), release in zip(self._choices.items(), releases, strict=True):
            delta = with_text(release.text, self._carried)
            sent = "".join([*choice.sent, delta.get("content", "")])
            if choice.annotations and sent == choice.text.text:
                delta["annotations"] = choice.annotations
            if delta := _annotated(delta, self._carried.links(sent, index)):
                yield self._chunk(index, delta)
            ending = {"finish_reason": "error" if release.result.provider_error else "stop", **choice.ending}
            ending |= {"finish_reason": "content_filter"} if release.says_blocked else {}
            has_usage = not self._wants_usage and index == len(self._choices) - 1
            yield self._chunk(index, {}, **ending) | (usage if has_usage else {})
        if usage and self._wants_usage:
            yield self._built([]) | usage
        if self._error:
            yield {"error": self._error}

    def _chunk(self, index: int, delta: Json, **about: Any) -> Json:
        return self._built([{"index": index, "delta": delta, "finish_reason": None, **about}])

    def _built(self, choices: list[Json]) -> Json:
        """Build a chunk. What concerns the whole reply, such as Azure's prompt filter results, goes out only once."""
        about, self._about = self._about, {}
        return {**self._identity, "object": "chat.completion.chunk", "choices": choices, **about}


class ChatCodec(WireCodec):
    api = "chat"
    unguardable: ClassVar[Mapping[str, str]] = {"audio": "ask for text, and speak what was released"}
    decisive = ("n", "response_format", "functions")

    @classmethod
    def asks_for_json(cls, request: Json) -> bool:
        wanted = request.get("response_format")
        return bool(wanted) and wanted != {"type": "text"}

    @classmethod
    def info(cls, request: Json, messages: list[Any], policy: Policy) -> RequestInfo:
        return RequestInfo(messages, request.get("model"), [*results_in_chat(messages, policy)])

    def grounded(self, added: list[Message]) -> Json:
        messages = self.opened.with_results()
        question = last_question(messages) or 0
        messages = ground(
            [*map(without_thinking, messages[:question]), *messages[question:]],
            self.prompt,
            self.opened.passed,
            offers_tools=self.offers_tools,
            wants_example=not (self.shape.is_json or self.searches),
        )
        return {**self.request, "messages": messages + added}

    def read(self, reply: Any) -> list[Draft]:
        usage, has_error = usage_of(reply.get("usage")), bool(reply.get("error"))
        if has_error and not reply.get("choices"):
            return [Draft([], usage, failure=PROVIDER_ERROR)]
        drafts = [self._read(choice, has_error) for choice in reply["choices"]]
        return [draft._replace(usage=usage) for draft in drafts[:1]] + drafts[1:]

    def _read(self, choice: Json, has_error: bool) -> Draft:
        message, reason = choice.get("message"), kind_of_finish(choice.get("finish_reason"))
        has_failed = has_error or choice.get("error") or reason in FAILED
        if message is None and (has_failed or reason in _CUT_SHORT):
            message = {}
        return self._draft(message)._replace(
            failure=PROVIDER_ERROR if has_failed else None, cut_short=_CUT_SHORT.get(reason)
        )

    def _draft(self, message: Any) -> Draft:
        calls: list[ToolCall] = [
            (call["custom"].get("name"), {"input": call["custom"].get("input")})
            if call.get("custom")
            else (call["function"].get("name"), call["function"].get("arguments"))
            for call in message.get("tool_calls") or ()
        ]
        if legacy := message.get("function_call"):
            calls.append((legacy.get("name"), legacy.get("arguments")))
        text, cited = content_text(message.get("content")), annotations_in(message) if self.searches else []
        text = after_reasoning(marked(text, cited, self.searches, self.carried) if cited else text)
        # The model's own words of refusal are unchecked text too.
        draft = self.shape.read([text or (self.exchange.refusal if message.get("refusal") else "")], calls)
        return draft._replace(evidence=found_by(self.searches, (), cited)) if cited else draft

    def write(self, replies: Sequence[Any], releases: Sequence[Release]) -> Json:
        reply = (replies and replies[-1]) or self.blank()
        error = error_in(reply)
        if not reply.get("choices"):
            raise ProviderError(releases[0].result, error)
        pairs = enumerate(zip(reply["choices"], releases, strict=True))
        choices = [self._written(choice, release, index) for index, (choice, release) in pairs]
        return only(reply, REPLY) | {"choices": choices} | usage_field(replies) | ({"error": error} if error else {})

    def _written(self, choice: Json, release: Release, index: int) -> Json:
        given = choice.get("message") or {"role": "assistant"}
        message = only(given, MESSAGE | REASONING if release.keeps_reasoning else MESSAGE)
        content = given.get("content")
        if self.carried.plain(release.text) != content_text(content):
            message |= {"content": None, **only({"annotations": None}, given)} | with_text(release.text, self.carried)
        elif isinstance(content, list) and not release.keeps_reasoning:
            message["content"] = [part for part in content if part["type"] == "text"]
        if given.get("refusal"):
            message["refusal"] = release.text if release.result.status == "refused" else None
        for name in ("audio", *(CALLS if release.withholds_tool_calls else ())):
            if given.get(name):
                message[name] = None
        message = _annotated(message, self.carried.links(content_text(message.get("content")), index))
        written = only(choice, CHOICE) | {"message": message}
        if (logprobs := choice.get("logprobs")) and not _spell(logprobs, message.get("content")):
            written["logprobs"] = None
        if error := error_in(choice):
            written["error"] = error
        if release.says_blocked:
            written["finish_reason"] = "content_filter"
        return written

    def blank(self) -> Json:
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": None}}
        identity = {"id": "chatcmpl-guardrail", "created": int(time.time()), "model": self.exchange.model or ""}
        return {**identity, "object": "chat.completion", "choices": [choice]}

    def translator(self) -> Translator:
        options = self.request.get("stream_options") or field_of(self.request.get("extra_body"), "stream_options")
        wants_usage = bool(field_of(options, "include_usage"))
        return ChatTranslator(self.blank(), self.choices, self.carried, wants_usage=wants_usage)


def _spell(logprobs: Any, text: object) -> bool:
    """Whether these tokens are the released text, and no more."""
    tokens = field_of(logprobs, "content") or ()
    return not field_of(logprobs, "refusal") and "".join(str(field_of(each, "token")) for each in tokens) == text
