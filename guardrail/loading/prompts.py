"""The passages that an application has written into a prompt, under the IDs that it gave them.

They become evidence, so where a passage's end is in doubt, the text that follows is left out of it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import unescape
from typing import NamedTuple

from guardrail.loading.evidence import Label, joined, labels_in, passages_at
from guardrail.text import language
from guardrail.text.patterns import pattern
from guardrail.types.evidence import Evidence

_HEADING = r"(?im)^[#* \t]{{0,8}}{}[* \t]{{0,3}}(?:[:：]\**|\r?$)"
_QUESTION = pattern(_HEADING.format(language.phrases("chat_logs.question")))
_CONTEXT = pattern(_HEADING.format(language.phrases("chat_logs.context")))
_OPENING = pattern(
    r"(?m)(?:^|(?<=>))[ \t]{0,16}<(source|document|doc|passage|chunk|snippet|evidence|search_result)(\s[^<>]{0,4000})?>"
)
_ATTRIBUTE = pattern(r"""(?<![\w-])([\w-]++)=(?:"([^"]*)"|'([^']*)'|(\S+))""")
_INNER_NAME = pattern(r"<(source|title)>([^<>\n]{1,200})</\1>")
_INNER_TEXT = pattern(r"</?(?:document_)?contents?>")
_LONE_TAG = pattern(r"(?m)^[ \t]{0,16}<(?:/?\w{1,30}|file [^<>\n]{0,2000}/)>[ \t\r]*$|\A\s*</\w{1,30}>")
"""A line of markup around the passages, or of Open WebUI's list of attached files."""
_LIST_NUMBER = pattern(r"(?m)^[ \t]{0,8}(\d{1,4})[.)](?=\s)")
_BLANK_LINE = pattern(r"\n[ \t\r]*\n")
_WORD = pattern(r"[^\W_]")


class PromptParts(NamedTuple):
    passages: Sequence[Evidence]
    """One with no text only says which number a file has."""
    question: str
    is_tagged: bool = False


def take_apart(prompt: str, *, has_question: bool) -> PromptParts:
    """Find a message's passages and its question. `has_question` says that some of its words are a user's."""
    return _tagged(prompt, has_question) or _labelled(prompt, has_question) or PromptParts((), prompt)


def _tagged(prompt: str, has_question: bool) -> PromptParts | None:
    """Read elements such as `<source id="1">`. Beside a user's words, only the first unbroken row of them counts."""
    elements: list[tuple[int, int, Evidence]] = []
    for start, end, passage in _elements(prompt):
        if has_question and elements and _WORD.search(prompt, elements[-1][1], start):
            break
        elements.append((start, end, passage))
    if not elements:
        return None
    question = _question(prompt[: elements[0][0]], prompt[elements[-1][1] :])
    return PromptParts(joined(passage for *_, passage in elements), question, is_tagged=True)


def _elements(prompt: str) -> Iterator[tuple[int, int, Evidence]]:
    position = count = 0
    while opening := _OPENING.search(prompt, position):
        closing = f"</{opening[1]}>"
        if (close := prompt.find(closing, opening.end())) < 0:
            return
        position, count, body = close + len(closing), count + 1, prompt[opening.end() : close]
        given = {name: unescape("".join(value)).strip() for name, *value in _ATTRIBUTE.findall(opening[2] or "")}
        inner = _INNER_NAME.search(body)
        title = given.get("name") or given.get("title") or given.get("source") or (inner and inner[2].strip())
        name = given.get("id") or given.get("index") or title or str(count)
        text = _INNER_TEXT.sub("", _INNER_NAME.sub("", body)).strip().removeprefix(f"[{name}]").strip()
        yield opening.start(), position, Evidence(name, text, title or None, given.get("url") or given.get("href"))


def _labelled(prompt: str, has_question: bool) -> PromptParts | None:
    """Read passages that each follow a label, such as "[1]" or "fees.pdf:", and have no closing mark."""
    context = _CONTEXT.search(prompt)
    start = context.end() if context else 0
    heading = _QUESTION.search(prompt, start)
    listed = prompt[start : heading.start() if heading else len(prompt)]
    labels = _labels(listed, is_under_heading=bool(context))
    if not labels or (has_question and not (context or heading or labels[0].kind == "bracket")):
        return None
    before, end = prompt[: context.start() if context else labels[0].start], len(listed)
    if not heading:
        last = len(listed) - len(listed[labels[-1].end :].lstrip())
        if gap := _BLANK_LINE.search(listed.rstrip(), last):
            end = gap.start()
        # With no heading to show where the user's words begin, they may be on the very next line.
        if has_question and not (context and _WORD.search(before)) and (line := listed.find("\n", last, end)) > 0:
            end = line
    question = _question(before, prompt[start + end :])
    passages = [passage for passage in passages_at(labels, listed[:end]) if passage.text]
    return PromptParts(passages, question) if passages and (question or not has_question) else None


def _labels(text: str, *, is_under_heading: bool) -> list[Label]:
    """The labels in a text. Plain words and a list's numbers count only where they directly follow a heading."""
    if is_under_heading:
        numbers = [Label(*number.span(), number[1], "number") for number in _LIST_NUMBER.finditer(text)]
        for labels in (labels_in(text, only_sure=True), numbers, labels_in(text)):
            if labels and not text[: labels[0].start].strip():
                return [] if labels[0].kind == "tag" else labels
    return [label for label in labels_in(text, only_sure=True) if label.kind != "tag"]


def _question(before: str, after: str) -> str:
    """The user's words, which follow the passages unless a heading puts them first or nothing follows."""
    before, after = (_LONE_TAG.sub("", text).strip() for text in (before, after))
    for text in (after, before):
        if heading := _QUESTION.search(text):
            return text[heading.end() :].strip()
    return after or before
