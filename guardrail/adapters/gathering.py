"""A call's evidence from wherever it is, each item under an ID that no earlier marker can mean by accident."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, Literal, NamedTuple, TypeAlias
from zlib import crc32

from guardrail.engine.conversation import Message, blocks_of, field_of, highest_cited, last_question, text_in
from guardrail.engine.policy import Policy
from guardrail.engine.prompt import CACHE_POINTS, render_item
from guardrail.loading.evidence import joined
from guardrail.loading.prompts import PromptParts, take_apart
from guardrail.text.patterns import pattern
from guardrail.types.errors import InputError
from guardrail.types.evidence import Evidence, EvidenceLike, read_evidence, read_item, read_items

PromptSources: TypeAlias = Literal["all", "system", "off"]
"""Whether passages are read from the system prompt and the last user message, from the first alone, or from neither."""
_LONGEST_ARGUMENTS = 1_000
_TEXT_BLOCKS = ("text", "input_text")
_EVIDENCE_FIELDS = frozenset("id semantic_id text content page_content title url metadata type score source".split())
_JSON_STRING = pattern(r'"(?:[^"\\]++|\\.)*+"')
_FILE_FIELDS = ("source", "filename", "link", "url", "file_id")
_CHUNK_FIELDS = ("content", "text", "snippet")
# LibreChat's file search gives one text, with a "File:" line, and often an anchor to cite, above each chunk.
_NEXT_FILE = pattern(r"\n---\n(?=File: )")
_FILE_HEAD = pattern(r"File: (.+)\n(?:Anchor: (?:\\ue202|\ue202)(turn\d+file\d+).*\n)?(?:.+\n){0,8}?Content: ")
_SURROGATE = pattern(r"[\ud800-\udfff]")


def sources_in_prompt(
    instructions: Sequence[str], question: str, allowed: PromptSources, *, has_results: bool
) -> PromptParts:
    """The prompt's passages, and the question without them. A passage that is not trusted keeps only its ID.

    Nothing in a user message shows which words the application wrote. So it counts only if the system prompt has no
    passages, and beside a tool's results only if its passages are elements.
    """
    if allowed == "off":
        return PromptParts((), question)
    if own := [passage for text in instructions for passage in take_apart(text, has_question=False).passages]:
        return PromptParts(joined(own), question)
    if allowed == "system":
        return PromptParts((), question)
    parts = take_apart(question, has_question=True)
    if has_results and not parts.is_tagged:
        untrusted: list[Evidence] = [replace(passage, text="") for passage in parts.passages]
        return PromptParts(untrusted, question)
    return parts


class ToolResult(NamedTuple):
    place: Hashable
    """Where it is in the request."""
    content: Any
    is_earlier: bool = False
    """Whether it came before the question."""
    artifact: Any = None
    call: str = ""
    """The tool's name and arguments, without which a judge could not tell what a bare `{"ok": true}` confirms."""


class ToolCalls(dict[object, tuple[object, object]]):
    """The name and arguments of each call in a conversation, by its ID."""

    def name(self, call_id: object) -> object:
        return self.get(call_id, (None, None))[0]

    def describe(self, call_id: object) -> str:
        name, arguments = self.get(call_id, (None, None))
        shown = arguments if isinstance(arguments, str) else json.dumps(arguments, default=str, ensure_ascii=False)
        return f"{name}({shown[:_LONGEST_ARGUMENTS]})" if name else ""


class Gathered(NamedTuple):
    passed: Mapping[str, Evidence]
    of_tools: Mapping[Hashable, Sequence[Evidence]]
    document_ids: Sequence[str]
    """For each of the request's documents, in order."""
    ranked: Sequence[Evidence]
    has_own_ids: bool = False
    """Whether the application has shown the model IDs of its own, and so will look for those in the answer."""


def results_in_chat(messages: Sequence[Any], policy: Policy) -> Iterator[ToolResult]:
    calls = ToolCalls()
    question = last_question(messages) or 0
    for place, message in enumerate(messages if policy.tool_evidence else ()):
        for call in field_of(message, "tool_calls") or ():
            tool = field_of(call, "function") or field_of(call, "custom")
            calls[field_of(call, "id")] = field_of(tool, "name"), field_of(tool, "arguments") or field_of(tool, "input")
        is_result = isinstance(message, Mapping) and message.get("role") in ("tool", "function")
        if is_result and policy.trusts_tool(calls.name(call_id := message.get("tool_call_id")) or message.get("name")):
            yield ToolResult(place, message.get("content"), place < question, call=calls.describe(call_id))


def gather(
    given: EvidenceLike,
    results: Sequence[ToolResult],
    documents: Sequence[Evidence],
    history: Sequence[Message] | None,
    *,
    is_continued: bool = False,
    in_prompt: Sequence[Evidence] = (),
) -> Gathered:
    """Collect a call's evidence and give each item an ID.

    `history` is `None` unless earlier turns count. A later result of the same turn changes no earlier ID.
    `in_prompt` are the sources that the prompt shows. One with no text holds its ID for a tool's result.
    """
    first = highest_cited(history) + 1 if history else 1
    is_blind = is_continued and history is not None
    if is_blind:
        given = [item if item.id else replace(item, id=next(names_from(item.text))) for item in read_items(given)]
    passed = read_evidence(given, first)
    known = {item.id: item for item in in_prompt} | passed
    files = {item.title: item.id for item in in_prompt if item.title}
    """The ID of each file, which all its chunks in this turn share."""
    has_own_ids = bool(in_prompt)
    numbers = map(str, count(first))
    of_tools: dict[Hashable, list[Evidence]] = {}
    for result in results:
        of_tools[result.place] = []
        is_by_text = is_blind or (result.is_earlier and history is not None)
        for item, file in _sources_in(result, files):
            has_own_ids = has_own_ids or bool(file and item.id)
            if file in files and not (item.id or result.is_earlier):
                item = replace(item, id=files[file])
                [known[item.id]] = joined([known[item.id], item])
            elif not item.id or known.get(item.id, item).text != item.text:
                free = (
                    (name for name in names_from(item.text) if known.get(name, item).text == item.text)
                    if is_by_text
                    else (name for name in numbers if name not in known)
                )
                item = replace(item, id=next(free))
                if file and not result.is_earlier:
                    files.setdefault(file, item.id)
            known.setdefault(item.id, item)
            of_tools[result.place].append(item)
    # The newest results rank first, so that a token budget drops the oldest.
    ranked = {item.id: known[item.id] for item in in_prompt if item.text} | passed
    ranked |= {item.id: known[item.id] for found in reversed(of_tools.values()) for item in found}
    return Gathered(passed, of_tools, _join(documents, ranked), [*ranked.values()], has_own_ids)


def names_from(text: str) -> Iterator[str]:
    """IDs that depend on the text alone, for where the numbers that earlier turns used cannot be known."""
    digest = crc32(text.encode("utf-8", "surrogatepass"))
    return (f"s{(digest + step) % 9_000_000 + 1_000_000}" for step in count())


def _join(documents: Sequence[Evidence], evidence: dict[str, Evidence]) -> list[str]:
    """Match each document to the item with its text or, for a PDF, with its title as ID. Add those with no match."""
    by_text = {item.text: name for name, item in evidence.items() if item.text} if documents else {}
    given, names = set(evidence), []
    for number, document in enumerate(documents, 1):
        name = by_text.get(document.text) or (document.id if document.id in given and not document.text else "")
        if not name:
            name = f"{document.id}_{number}" if document.id in evidence else document.id
            evidence[name] = replace(document, id=name)
        names.append(name)
    return names


def shown(content: Any, items: Sequence[Evidence], kept: Callable[[str], bool], text_type: str = "text") -> Any:
    """A tool's result with its text as evidence under IDs. Images, files and the like stay as they are."""
    if not items:
        return content
    text = "\n".join(render_item(item) for item in items if kept(item.id)) or "(no results)"
    blocks = blocks_of(content)
    others = [block for block in blocks if _is_other(block)]
    points = {
        name: point
        for block in blocks
        if not _is_other(block)
        for name in CACHE_POINTS
        if (point := field_of(block, name))
    }
    return [{"type": text_type, "text": text, **points}, *others] if others or points else text


def _is_other(block: object) -> bool:
    kind = field_of(block, "type")
    return isinstance(kind, str) and kind not in _TEXT_BLOCKS and not isinstance(field_of(block, "text"), str)


def _sources_in(result: ToolResult, files: Mapping[str, str]) -> list[tuple[Evidence, str]]:
    """A result's items, each with the name of its file if the application numbers by files, or else a blank.

    They are the artifact's documents, JSON in the shape of evidence, a search's files, or else the whole text.
    """
    content = result.content
    if blocks_of(content):
        content = [block for block in content if not _is_other(block)]
    is_records = any(
        isinstance(block, Mapping) and block.get("type") not in _TEXT_BLOCKS for block in blocks_of(content)
    )
    # An empty list is a finding too: nothing matched.
    is_empty_list = result.content == []
    text = json.dumps(content, default=str, ensure_ascii=False) if is_records or is_empty_list else text_in(content)
    try:
        parsed = json.loads(text) if text.startswith(("[", "{")) else None
    except (ValueError, RecursionError):
        parsed = None
    by_file = _by_file(parsed, files) or _by_anchor(text, result.is_earlier)
    for candidate in (result.artifact, *(() if by_file else (parsed, content))):
        items = candidate if isinstance(candidate, list) else [candidate]
        if candidate and not isinstance(candidate, str) and not any(map(_has_other_facts, items)):
            try:
                return [(_untagged(item, place), "") for place, item in enumerate(items, 1)]
            except InputError:
                continue
    if by_file:
        return by_file
    if parsed is not None and "\\" in text:
        text = _JSON_STRING.sub(lambda string: _unescaped(string[0]), text)
    # Open WebUI lists such a result under its file's name, the address that was fetched, or the tool's name.
    tool, _, arguments = result.call.partition("(")
    fetched = (name for name in files if "://" in name and f'"{name}"' in arguments)
    file = next((name for name in (_file_of(parsed), *fetched, tool) if name in files), "")
    return [(Evidence("", text), file)] if text.strip() else []


def _file_of(record: object) -> str:
    names = (record.get(key) for key in _FILE_FIELDS) if isinstance(record, dict) else ()
    return next((name for name in names if name and isinstance(name, str)), "")


def _by_file(records: object, files: Mapping[str, str]) -> list[tuple[Evidence, str]]:
    """A search's list of chunks as one item for each file or page, with all the fields that the model would see."""
    if not isinstance(records, list) or not all(map(_file_of, records)):
        return []
    is_evidence = not any(_has_other_facts(record) for record in records)
    if is_evidence and not all(_file_of(record) in files and "id" not in record for record in records):
        return []
    chunks = []
    for record in records:
        if not (key := next((key for key in _CHUNK_FIELDS if isinstance(record.get(key), str)), None)):
            return []
        file, facts = _file_of(record), [f"{name}: {_as_text(value)}" for name, value in record.items() if name != key]
        title, url = record.get("title") or file, record.get("link") or record.get("url")
        chunks.append(Evidence(file, "\n".join([record[key], *facts]), str(title), str(url) if url else None))
    return [(replace(item, id=""), item.id) for item in joined(chunks)]


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _by_anchor(text: str, is_earlier: bool) -> list[tuple[Evidence, str]]:
    """LibreChat's chunks, under their anchors. Every turn uses the same anchors, so an earlier turn's have expired."""
    heads = [_FILE_HEAD.match(chunk) for chunk in _NEXT_FILE.split(text)] if text.startswith("File: ") else []
    found = [
        (Evidence("" if is_earlier else head[2] or "", head.string.strip(), head[1]), head[1]) for head in heads if head
    ]
    return found if len(found) == len(heads) else []


def _unescaped(literal: str) -> str:
    """Undo JSON's escapes. `json.dumps` writes "€5" as "\u20ac5", in which no check would find the amount."""
    text = json.loads(literal)
    return literal if _SURROGATE.search(text) else f'"{text}"'


def _untagged(item: object, place: int) -> Evidence:
    """The ID of a text block is the framework's own, and names no source."""
    found = read_item(item, place)
    return replace(found, id="") if field_of(item, "type") in _TEXT_BLOCKS and found.id.startswith("lc_") else found


def _has_other_facts(item: object) -> bool:
    """A record with more fields than an evidence item has is kept whole, so that the model loses none of them."""
    return isinstance(item, dict) and not _EVIDENCE_FIELDS.issuperset(item.keys() - CACHE_POINTS)
