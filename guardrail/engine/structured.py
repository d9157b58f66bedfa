"""Finding the prose in structured output and in tool calls. Only the fields that the caller names are checked."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from guardrail.engine.gate import Draft
from guardrail.engine.policy import Policy
from guardrail.reading.inline import REASONING_TAGS
from guardrail.reading.json import load_json
from guardrail.text.patterns import pattern
from guardrail.types.errors import MAX_ANSWER_CHARACTERS, InputError, LimitExceeded

ToolCall = tuple[str, Any]
"""A tool's name, and its arguments as JSON text or already parsed."""

_REASONING = pattern(rf"(?i)</?(?:{'|'.join(sorted(REASONING_TAGS))})\b|\[think\]")
_ABSENT = object()


@dataclass(frozen=True)
class Shape:
    """What kind of reply one request asks for."""

    prose_fields: tuple[str, ...] = ()
    is_json: bool = False
    refusals: tuple[str, ...] = ()

    @classmethod
    def of(cls, policy: Policy, prose_fields: Sequence[str] | None, is_json: bool) -> Shape:
        fields = (prose_fields,) if isinstance(prose_fields, str) else prose_fields or ()
        if isinstance(fields, Mapping) or not all(isinstance(name, str) and name for name in fields):
            raise InputError('prose_fields must be a list of field names, such as ["answer", "sections.body"]')
        if not policy.profile.is_prose:
            if fields:
                raise InputError("a review is checked whole; leave prose_fields out")
            return cls()
        if is_json and not fields:
            raise InputError('structured output is checked only in the fields that you name; add prose_fields=["…"]')
        if fields and policy.strips:
            raise InputError('on_block="strip" cannot rewrite structured output; use "refuse", "raise" or repairs')
        return cls(tuple(fields), is_json, policy.fixed_sentences.refusals)

    def read(self, texts: Sequence[str], tool_calls: Sequence[ToolCall] = ()) -> Draft:
        if not self.prose_fields:
            return Draft(texts, has_tool_calls=bool(tool_calls))
        *commentary, written = texts or [""]
        try:
            in_json = self.is_json and written.strip() not in ("", *self.refusals)
            parts = [*commentary, *self._prose_in(_parsed(written))] if in_json else [text for text in texts if text]
            in_tools = [self._prose_in_call(name, _parsed(arguments)) for name, arguments in tool_calls]
        except (ValueError, LimitExceeded) as error:
            return Draft([], fault=f"the structured output cannot be read: {error}", is_structured=True, texts=texts)
        parts += [text for found in in_tools for text in found or ()]
        answers = [
            json.dumps(call[1], default=str)
            for call, found in zip(tool_calls, in_tools, strict=True)
            if found is not None
        ]
        is_structured = in_json or bool(answers)
        return Draft(
            parts,
            has_tool_calls=len(answers) < len(tool_calls),
            fault="the structured output holds reasoning"
            if is_structured and any(map(_REASONING.search, parts))
            else None,
            as_written="\n".join([*texts, *answers]),
            is_structured=is_structured,
            texts=texts,
        )

    def _prose_in(self, value: Any) -> list[str]:
        parts = []
        for name in self.prose_fields:
            found = list(_at(value, name.split(".")))
            if any(item is _ABSENT for item in found):
                raise ValueError(f"it has no field {name!r}")
            parts += [text for item in found for text in _texts(item)]
        return parts

    def _prose_in_call(self, tool: str, arguments: Any) -> list[str] | None:
        """`None` if the call has none of the fields. A field may be named with its tool: "reply.text"."""
        found = [
            item
            for name in self.prose_fields
            for path in {name: None, name.removeprefix(f"{tool}."): None}
            for item in _at(arguments, path.split("."))
            if item is not _ABSENT
        ]
        return [text for item in found for text in _texts(item)] if found else None


def _parsed(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if len(value) > MAX_ANSWER_CHARACTERS:
        raise LimitExceeded(f"it is longer than {MAX_ANSWER_CHARACTERS:,} characters")
    return load_json(value or "{}")


def _at(value: Any, path: list[str]) -> Iterator[Any]:
    if not path:
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _at(item, path)
    elif isinstance(value, dict) and path[0] in value:
        yield from _at(value[path[0]], path[1:])
    elif value is not None:
        yield _ABSENT


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif value is not None and not isinstance(value, bool) and value != "":
        yield str(value)
