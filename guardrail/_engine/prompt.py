"""The evidence-only prompt, and the request to mend a draft."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from guardrail._io.resources import prompt_text
from guardrail._text.patterns import pattern
from guardrail._types.errors import InputError
from guardrail._types.evidence import Evidence
from guardrail._types.result import Result

Message: TypeAlias = dict[str, Any]


class Prompt(NamedTuple):
    instructions: str
    about_tools: str = ""
    example: Sequence[Message] = ()

    def text(self, offers_tools: bool) -> str:
        return f"{self.instructions}\n\n{self.about_tools}" if offers_tools and self.about_tools else self.instructions


_INVISIBLE = r"[\u00ad\u200b-\u200f\u2060\ufeff]*+"
_TAG = "".join(letter + _INVISIBLE for letter in "evidence")
# Our own tag, and the special tokens of chat templates. Other markup is left alone so that it can be quoted.
_DELIMITER = pattern(
    rf"[<＜﹤](?=[\s/／\u200b-\u200f]{{0,200}}+{_TAG}|[|｜]|/?(?:s>|<?sys>|start_of_turn|end_of_turn))", re.I
)
_LOOKS_LIKE_ITEM = pattern(r"(?m)^(?=[ \t]{0,8}\[[^\[\]\n]{1,80}\])")
_MAX_FAULTS_LISTED = 20


def render_item(item: Evidence) -> str:
    """No text in an item can close its delimiter, or open a line as another item would."""
    name, text = _attribute(item.id), _without_delimiters(item.text)
    if "[" in text:
        text = _LOOKS_LIKE_ITEM.sub(r"\\", text)
    title = f' title="{_attribute(item.title)}"' if item.title else ""
    url = f' url="{_attribute(item.url)}"' if item.url else ""
    return f'<evidence id="{name}"{title}{url}>\n[{name}] {text}\n</evidence>'


def _without_delimiters(text: str) -> str:
    return _DELIMITER.sub("&lt;", text) if "<" in text or "＜" in text or "﹤" in text else text


def _attribute(value: str) -> str:
    if value.isalnum():
        return value
    return (
        _without_delimiters(" ".join(value.splitlines()))
        .replace("<", "&lt;")
        .replace(">", "&gt;")
        .replace('"', "&quot;")
    )


def with_instructions(system: Any, prompt: Prompt, *, offers_tools: bool) -> Any:
    """For APIs with one system prompt: the caller's, as text or as blocks, and then ours."""
    ours = prompt.text(offers_tools)
    if not system or isinstance(system, str):
        return f"{system or ''}\n\n{ours}".lstrip("\n")
    return [*system, {"type": "text", "text": ours}]


def frame_question(evidence: Iterable[Evidence], question: str) -> str:
    return prompt_text("question", evidence="\n".join(map(render_item, evidence)), question=question).lstrip()


def ground(
    messages: Sequence[Any],
    prompt: Prompt,
    evidence: Iterable[Evidence],
    *,
    offers_tools: bool = False,
    wants_example: bool = True,
    text_type: str = "text",
) -> list[Any]:
    """A new list: our instructions after the caller's own, and the evidence in the last user message."""
    grounded = with_evidence(messages, evidence, text_type=text_type)
    start = next(n for n, message in enumerate(grounded) if _role(message) not in ("system", "developer"))
    ours = [{"role": "system", "content": prompt.text(offers_tools)}]
    # Small models follow an example only as a turn of its own. In a history, it would pass for something the user said.
    is_first_turn = start == len(grounded) - 1
    if wants_example and is_first_turn and not offers_tools:
        ours += prompt.example
    return [*grounded[:start], *ours, *grounded[start:]]


def with_evidence(messages: Sequence[Any], evidence: Iterable[Evidence], *, text_type: str = "text") -> list[Any]:
    """Evidence goes with the question, not into the system prompt, so that it carries no authority."""
    copied = list(messages)
    index = _last_question(copied)
    if index is None:
        return [*copied, {"role": "user", "content": frame_question(evidence, "")}]
    content = copied[index].get("content") or ""
    if isinstance(content, str):
        copied[index] = {**copied[index], "content": frame_question(evidence, content)}
    else:
        copied[index] = {
            **copied[index],
            "content": [{"type": text_type, "text": frame_question(evidence, "")}, *content],
        }
    return copied


def as_messages(given: object) -> list[Any]:
    """A question or a conversation as a list that can be read twice."""
    if isinstance(given, str):
        return [{"role": "user", "content": given}]
    if isinstance(given, Mapping) or not isinstance(given, Iterable):
        raise InputError(f"messages must be a question or a list of messages, not {type(given).__name__}")
    return [
        {**message, "content": list(message["content"])}
        if isinstance(message, Mapping) and hasattr(message.get("content"), "__next__")
        else message
        for message in given
    ]


def question_in(messages: Sequence[Any]) -> str:
    index = _last_question(messages)
    return "" if index is None else _text_of(messages[index].get("content"))


def repair_turn(result: Result, refusal: str, draft: str | None = None) -> list[Message]:
    errors = [finding for finding in result.findings if finding.severity == "error"][:_MAX_FAULTS_LISTED]
    faults = "\n".join(
        f"- {' '.join(result.draft[slice(*finding.span)][:300].split())!r}: {finding.message}. To mend it: "
        f"{finding.help or 'reword or remove it'}."
        for finding in errors
    )
    return [
        {"role": "assistant", "content": (result.draft if draft is None else draft).strip() or "(nothing)"},
        {"role": "user", "content": prompt_text("repair", faults=faults, refusal=refusal)},
    ]


def _role(message: object) -> object:
    return message.get("role") if isinstance(message, Mapping) else None


def _text_of(content: object) -> str:
    if isinstance(content, str):
        return content
    parts = content if isinstance(content, list | tuple) else ()
    texts = (part.get("text") if isinstance(part, Mapping) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str))


def _last_question(messages: Sequence[Any]) -> int | None:
    """The last user message that is not only a tool's result."""
    for index in reversed(range(len(messages))):
        if _role(messages[index]) == "user":
            content = messages[index].get("content")
            parts = content if isinstance(content, list | tuple) else ()
            if not any(isinstance(part, Mapping) and part.get("type") == "tool_result" for part in parts):
                return index
    return None
