"""OpenAI's hosted file and web search: results as evidence, and annotations as markers."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from guardrail.adapters.codec import CarriedCitations, Json, text_of, usable_id
from guardrail.adapters.gathering import names_from
from guardrail.engine.conversation import field_of
from guardrail.text.patterns import pattern
from guardrail.types.evidence import Evidence

_CITING_LINK = pattern(r"\(\[[\w.-]{1,253}\]\((\S+)\)\)")
_TOOLS = {"file_citation": "file_search", "url_citation": "web_search"}


def including_results(include: Any) -> list[str]:
    """Ask for the text that a file search finds, which the provider otherwise leaves out."""
    return [*dict.fromkeys([*(include or ()), "file_search_call.results"])]


def found_by(searches: Collection[str], items: Iterable[Any], annotations: Iterable[Json]) -> list[Evidence]:
    """Evidence from a hosted search, with an item for each file or page. One without text gives `empty-source`."""
    found: dict[str, tuple[Any, dict[str, None]]] = {}
    for item in items:
        if str(field_of(item, "type")).removesuffix("_call") in searches:
            for result in field_of(item, "results") or ():
                text = text_of(field_of(result, "text") or field_of(result, "snippet"))
                found.setdefault(_name(result), (result, {}))[1][text] = None
    for annotation in annotations:
        if _TOOLS.get(annotation["type"]) in searches:
            found.setdefault(_name(annotation), (annotation, {}))
    return [
        Evidence(name, "\n\n".join(texts), field_of(each, "filename") or field_of(each, "title"), field_of(each, "url"))
        for name, (each, texts) in found.items()
    ]


def marked(text: str, annotations: Sequence[Json], searches: Collection[str], carried: CarriedCitations) -> str:
    pieces, position = [], 0
    cited = [(_anchor(each, text), each) for each in annotations if _TOOLS.get(each["type"]) in searches]
    for anchor, annotation in sorted(cited, key=lambda pair: pair[0]):
        pieces += [text[position:anchor], carried.marker(_name(annotation), (anchor, annotation))]
        position = anchor
    return "".join([*pieces, text[position:]])


def unmarked(text: str, carried: CarriedCitations) -> tuple[str, list[Json]]:
    """Released text, and the annotations that are left, each moved to where its text now is."""
    stretches, moved, length = [], [], 0
    for stretch, cited in carried.split(text):
        stretches.append(stretch)
        length += len(stretch)
        for anchor, annotation in cited:
            places = annotation.keys() & {"index", "start_index", "end_index"}
            moved.append(annotation | {name: max(0, annotation[name] + length - anchor) for name in places})
    return "".join(stretches), moved


def _anchor(annotation: Json, text: str) -> int:
    """Where the marker goes: after what is cited, or before a "([site](address))", which then reads as its link."""
    start: Any = annotation.get("start_index")
    end: int = annotation["end_index" if "end_index" in annotation else "index"]
    link = _CITING_LINK.fullmatch(text[start:end]) if isinstance(start, int) else None
    anchor: int = start if link and link[1] == annotation.get("url") else end
    return max(0, min(anchor, len(text)))


def _name(source: Any) -> str:
    if file_id := field_of(source, "file_id"):
        return usable_id(file_id, "file")
    address = str(field_of(source, "url")).removesuffix("utm_source=openai").rstrip("?&")
    return f"web_{next(names_from(address))[1:]}"
