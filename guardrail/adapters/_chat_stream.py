"""A stream of chat completion chunks. Every chunk that goes out is built anew, from fields that are listed as safe."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from guardrail._engine.action import Release
from guardrail._engine.codec import Piece, Translator
from guardrail.adapters import _chat_fields as fields
from guardrail.adapters._carriers import CarriedCitations
from guardrail.adapters._codec import Json, error_in, only, text_of, usage_field
from guardrail.adapters._reasoning import StreamedText


class _StreamedChoice:
    def __init__(self, index: int) -> None:
        self.text = StreamedText(index)
        self.is_greeted = self.has_declined = False
        self.annotations: list[Json] = []
        self.calls: dict[object, tuple[list[str], list[str]]] = {}
        self.reasoning: list[Json] = []
        """Deltas that wait to see whether a tool call follows, which is all that they are kept for."""
        self.about: Json = {}
        self.ending: Json = {}

    def whole(self) -> Json:
        calls = [
            {"function": {"name": "".join(name), "arguments": "".join(rest)}} for name, rest in self.calls.values()
        ]
        message = {"content": self.text.text, "refusal": self.has_declined, "annotations": self.annotations}
        return {"message": {**message, "tool_calls": calls}, **self.ending}


class ChatTranslator(Translator):
    def __init__(self, blank: Json, choices: int, carried: CarriedCitations) -> None:
        self._identity = only(blank, fields.IDENTITY)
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
            self._identity = only(event, fields.IDENTITY)
        self._usage = event.get("usage") or self._usage
        self._error = error_in(event) or self._error
        self._about |= {name: value for name, value in only(event, fields.ABOUT_REPLY).items() if value is not None}
        for given in event.get("choices") or ():
            choice = self._choices[index := given.get("index") or 0]
            delta = given.get("delta") or {}
            self._greet(index)
            self._take_calls(index, delta)
            choice.has_declined = choice.has_declined or bool(delta.get("refusal"))
            choice.annotations += delta.get("annotations") or ()
            about = {name: value for name, value in only(given, fields.ABOUT_CHOICE).items() if value}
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
            if text := fields.text_in(delta.get("content")):
                yield choice.text.take(text)

    def _greet(self, index: int) -> None:
        if not self._choices[index].is_greeted:
            self._choices[index].is_greeted = True
            self._queue.append((self._chunk(index, {"role": "assistant", "content": ""}), None))

    def _take_calls(self, index: int, delta: Json) -> None:
        choice = self._choices[index]
        if reasoning := {name: value for name, value in only(delta, fields.REASONING).items() if value}:
            choice.reasoning.append(reasoning)
        calls = [(call.get("index"), call.get("function") or {}) for call in delta.get("tool_calls") or ()]
        for key, call in [*calls, *([("legacy", delta["function_call"])] if delta.get("function_call") else ())]:
            name, arguments = choice.calls.setdefault(key, ([], []))
            name.append(text_of(call.get("name")))
            arguments.append(text_of(call.get("arguments")))
        if choice.calls:
            own = {name: delta[name] for name in fields.CALLS if delta.get(name)}
            self._queue += [(self._chunk(index, each), index) for each in (*choice.reasoning, own) if each]
            choice.reasoning = []

    def give(self, cleared: Sequence[Piece]) -> Iterable[Json]:
        queued, self._queue = self._queue, []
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
        for (index, choice), release in zip(self._choices.items(), releases, strict=True):
            delta = fields.with_text(release.text, self._carried)
            if choice.annotations and release.result.answer == choice.text.text:
                delta["annotations"] = choice.annotations
            if delta:
                yield self._chunk(index, delta)
            ending = {"finish_reason": "error" if release.result.provider_error else "stop", **choice.ending}
            yield self._chunk(
                index, {}, **ending | ({"finish_reason": "content_filter"} if release.says_blocked else {})
            )
        if usage := usage_field(replies):
            yield self._built([]) | usage
        if self._error:
            yield {"error": self._error}

    def _chunk(self, index: int, delta: Json, **about: Any) -> Json:
        return self._built([{"index": index, "delta": delta, "finish_reason": None, **about}])

    def _built(self, choices: list[Json]) -> Json:
        """What was said of the reply as a whole, such as the verdict of Azure's prompt filter, goes out once."""
        about, self._about = self._about, {}
        return {**self._identity, "object": "chat.completion.chunk", "choices": choices, **about}
