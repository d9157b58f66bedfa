"""A logged conversation as a case: its last answer, the question before it, and the evidence that the model saw."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from guardrail.engine.conversation import last_question, question_in, text_in
from guardrail.loading.columns import plain_name
from guardrail.loading.evidence import NAME_KEYS, joined, labels_in, passages_at, text_key
from guardrail.loading.history import are_messages, plain_message, text_of, turns_of
from guardrail.loading.json import parsed
from guardrail.text import language
from guardrail.text.patterns import pattern
from guardrail.types.evidence import Evidence

_QUESTION = pattern(rf"(?im)^[#* \t]{{0,8}}{language.phrases('chat_logs.question')}[* \t]{{0,3}}(?:[:：]\**|$)")
_CONTEXT = pattern(rf"(?im)^[#* \t]{{0,8}}{language.phrases('chat_logs.context')}[* \t]{{0,3}}(?:[:：]\**|$)")
_LONE_TAG = pattern(r"(?m)^</?\w{1,30}>$")
_ABOUT_A_PASSAGE = ("id", "metadata", "score", "type", *NAME_KEYS)
_CONVERSATIONS = ("messages", "turns", "conversation", "input", "userinput")
_REQUESTS = ("request", "request_body", "input", "inputs", "body")
_REPLIES = ("response", "response_body", "output", "outputs", "completion", "body")
_SYSTEM_KEYS = ("system", "instructions")
_INSTRUCTING = ("system", "developer")


def messages_in(values: dict[str, Any]) -> list[dict[str, Any]] | None:
    """The request's messages, and after them the reply if it was logged apart."""
    for request in _within(values, _REQUESTS):
        given = _conversation_in(request)
        if not given and isinstance(request.get("input"), str) and reply_in(values):  # as the Responses API allows
            given = [{"role": "user", "content": request["input"]}]
        if given:
            system = [{"role": "system", "content": request[key]} for key in _SYSTEM_KEYS if text_in(request.get(key))]
            return [*system, *map(plain_message, given), *reply_in(values)]
    return None


def _conversation_in(request: dict[str, Any]) -> list[dict[str, Any]] | None:
    for key, value in request.items():
        if plain_name(key) in _CONVERSATIONS and (given := _unbatched(parsed(value))) and are_messages(given):
            return list(given)
    return None


def _within(values: dict[str, Any], keys: tuple[str, ...], depth: int = 2) -> Iterator[dict[str, Any]]:
    """The object, and those that a logger wrapped in it under any of these keys."""
    yield values
    for key in keys if depth else ():
        if isinstance(inner := parsed(values.get(key)), dict):
            yield from _within(inner, keys, depth - 1)


def _unbatched(given: Any) -> Any:
    """LangChain logs one call as a batch of one."""
    return given[0] if isinstance(given, list) and len(given) == 1 and isinstance(given[0], list) else given


def reply_in(values: dict[str, Any]) -> list[dict[str, Any]]:
    """The messages of a reply that was logged apart from its request."""
    for holder in _within(values, _REPLIES):
        choices = holder.get("choices") or _unbatched(holder.get("generations"))
        first = choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}
        for reply in (first.get("message"), *(parsed(holder.get(key)) for key in _REPLIES)):
            if reply and are_messages(messages := reply if isinstance(reply, list) else [reply]):
                return [*map(plain_message, messages)]
        if isinstance(first.get("text"), str):
            return [{"role": "assistant", "content": first["text"]}]
    return [{"role": "assistant", "content": text}] if isinstance(text := values.get("completion"), str) else []


def case_in(messages: list[dict[str, Any]], *, takes_instructions: bool = True) -> dict[str, Any]:
    """Read a conversation as a case, which lacks `answer` or `evidence` if the conversation has none.

    `takes_instructions` says whether the system prompt is the evidence where no passages are marked.
    """
    in_question, question = _take_apart(question_in(messages))
    instructions = [text_of(message) for message in messages if message.get("role") in _INSTRUCTING]
    evidence = [
        *(passage for text in instructions for passage in _take_apart(text)[0]),
        *in_question,
        *(passage for message in messages for result in _results_in(message) for passage in _passages_in(result)),
    ]
    case = {"question": question, "history": turns_of(messages[: last_question(messages) or 0])}
    last = messages[-1]
    if last.get("role") == "assistant" and (text_of(last) or not last.get("tool_calls")):
        case["answer"] = text_of(last) or str(last.get("refusal") or "")
    found = retrieved_for(last) or _with_files_joined(evidence) or instructions * takes_instructions
    return {**case, "evidence": found} if found else case


def retrieved_for(turn: dict[str, Any]) -> Any:
    """The passages that are stored on a turn, as DeepEval and Azure OpenAI's data search store them."""
    cited = context.get("citations") if isinstance(context := turn.get("context"), dict) else None
    return turn.get("retrievalContext") or turn.get("retrieval_context") or cited


def _results_in(message: dict[str, Any]) -> Iterator[str]:
    content = message.get("content")
    if message.get("role") in ("tool", "function"):
        is_text = isinstance(content, str | None) or (isinstance(content, list) and text_of(message))
        yield text_of(message) if is_text else json.dumps(content, ensure_ascii=False)
    elif message.get("type") == "function_call_output":
        yield text_in(message.get("output"))
    elif message.get("type") == "file_search_call" and message.get("results"):
        yield json.dumps(message["results"], ensure_ascii=False)
    elif isinstance(content, list):
        yield from (text_of(part) for part in content if isinstance(part, dict) and part.get("type") == "tool_result")


def _passages_in(result: str) -> list[Any]:
    """A search tool's passages, or any other result as one passage."""
    given = parsed(result)
    if isinstance(given, dict) and len(lists := [one for one in given.values() if isinstance(one, list)]) == 1:
        given = lists[0] if lists[0] and (len(given) == 1 or all(map(_is_record, lists[0]))) else given
    listed = given if isinstance(given, list) else [given]
    if not isinstance(given, str) and all(isinstance(one, str) or _is_record(one) for one in listed):
        return [one if isinstance(one, str) else _with_all_facts(one) for one in listed]
    labels = labels_in(result, only_sure=True)
    return passages_at(labels, result) or [result]


def _is_record(given: object) -> bool:
    """Whether an object has a text, or a name by which to cite whatever else it holds."""
    if not isinstance(given, dict):
        return False
    return bool(text_key(given)) or any(plain_name(str(key)) in ("id", *NAME_KEYS) for key in given)


def _with_all_facts(record: dict[str, Any]) -> dict[str, Any]:
    """A record with all of its fields in its text, since the model saw them all."""
    key = text_key(record)
    facts = [
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in record.items()
        if name != key and plain_name(str(name)) not in (_ABOUT_A_PASSAGE if key else ("score",))
    ]
    return {**record, key or "text": "\n".join([record[key], *facts] if key else facts)}


def _with_files_joined(passages: list[Any]) -> list[Any]:
    """Join the passages of a file that two searches found. A number that is given twice stays an error."""
    files = [one for one in passages if isinstance(one, Evidence) and not one.id.isdecimal()]
    others = [one for one in passages if not isinstance(one, Evidence) or one.id.isdecimal()]
    return [one.to_dict() if isinstance(one, Evidence) else one for one in (*joined(files), *others)]


def _take_apart(prompt: str) -> tuple[list[Any], str]:
    """The passages that were pasted into a message, and its question.

    A log is read generously, since the model saw all of it. `prompts.take_apart` reads live requests, where text of
    doubtful origin must not become evidence.
    """
    headings = list(_QUESTION.finditer(prompt))
    context, labels = _CONTEXT.search(prompt), labels_in(prompt, only_sure=True)
    starts = [*([context.start()] if context else []), *(label.start for label in labels[:1])]
    if not starts:
        return [], prompt
    start, end = min(starts), len(prompt)
    last = labels[-1].end if labels else context.end() if context else end
    question = _LONE_TAG.sub("", prompt[headings[0].end() if headings and headings[0].start() < start else 0 : start])
    if headings and headings[-1].start() >= last:
        end, question = headings[-1].start(), prompt[headings[-1].end() :]
    elif labels and labels[-1].closing and (after := prompt[last:].partition(labels[-1].closing)[2].strip()):
        question = _LONE_TAG.sub("", after).strip() or question
    elif (gap := prompt.rstrip().rfind("\n\n")) > last and (prompt.rstrip().endswith(("?", "？")) or not start):
        end, question = gap, prompt[gap:]
    if not labels:
        return [prompt[last:end].strip()], question.strip()
    return passages_at(labels, prompt[:end]), question.strip()
