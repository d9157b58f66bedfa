"""JSON that a model wrote, read strictly: what we check must be what the caller's own parser will see."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from guardrail.reading.inline import REASONING_TAGS
from guardrail.text.patterns import end_of, pattern
from guardrail.types.claims import Span
from guardrail.types.errors import MAX_JSON_DEPTH, LimitExceeded

_WRAPPING = pattern(
    rf"(?is)[\s\ufeff]*+(?:<({'|'.join(sorted(REASONING_TAGS))})>.*?</\1>\s*+)?(?P<fence>`{{3,}}+[a-z]{{0,6}}\s*+)?"
)
_STRING_OR_BRACKET = pattern(r'(?s)"(?:[^"\\]++|\\.)*+"?|[\[\]{}]')
_PUNCTUATION = pattern(r"[\s,:]*")


def json_span(text: str) -> Span:
    """Where the JSON is, inside any reasoning block and fence around it."""
    wrapping = _WRAPPING.match(text)
    start, body = wrapping.end() if wrapping else 0, text.rstrip()
    if wrapping and wrapping["fence"]:
        body = body.rstrip("`").rstrip()
    return start, max(start, len(body))


def load_json(text: str) -> Any:
    """Raise `ValueError`, with a message that quotes nothing, unless `text` is one plain JSON value."""
    depth = 0
    for match in _STRING_OR_BRACKET.finditer(text):
        depth += (match[0] in "[{") - (match[0] in "]}")
        if depth > MAX_JSON_DEPTH:
            raise LimitExceeded(f"the JSON is nested more than {MAX_JSON_DEPTH} deep")
    try:
        return json.loads(text, object_pairs_hook=_without_repeats, parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        raise ValueError(f"{error.msg} at line {error.lineno}, column {error.colno}") from None


def member_spans(text: str, start: int) -> Iterator[tuple[str | int, Span]]:
    """The key or index, and the value's span, of each member of the valid object or array at `start`."""
    decode = json.JSONDecoder().raw_decode
    is_object, position, index = text[start] == "{", start + 1, 0
    while text[position := end_of(_PUNCTUATION, text, position)] not in "]}":
        key: str | int = index
        if is_object:
            key, position = decode(text, position)
            position = end_of(_PUNCTUATION, text, position)
        end = decode(text, position)[1]
        yield key, (position, end)
        position, index = end, index + 1


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) != len(pairs):
        raise ValueError("a key is repeated")
    return members


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON number")
