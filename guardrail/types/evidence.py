"""Evidence, from any of the shapes that callers have it in."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count, islice
from typing import Any, TypeAlias

from guardrail.types.errors import MAX_EVIDENCE_BYTES, MAX_EVIDENCE_ITEMS, InputError

_ID_KEYS = ("id", "semantic_id")
_TEXT_KEYS = ("text", "content", "page_content")


@dataclass(frozen=True, slots=True)
class Evidence:
    """One passage that the model may cite. A blank `id` gets the next free number from 1."""

    id: str
    text: str
    title: str | None = None
    url: str | None = None

    def to_dict(self) -> dict[str, str]:
        optional = {"title": self.title, "url": self.url}
        return {"id": self.id, "text": self.text, **{key: value for key, value in optional.items() if value}}


EvidenceLike: TypeAlias = Iterable[Any] | Mapping[Any, Any]


def read_evidence(given: EvidenceLike, first_id: int = 1) -> dict[str, Evidence]:
    """Return the items by ID, in the order given, which is their rank. Those with none are numbered from `first_id`."""
    items = read_items(given)
    taken = {item.id for item in items}
    free_numbers = (number for number in map(str, count(first_id)) if number not in taken)
    by_id: dict[str, Evidence] = {}
    for item in items:
        named = item if item.id else Evidence(next(free_numbers), item.text, item.title, item.url)
        if by_id.setdefault(named.id, named).text != named.text:
            raise InputError(f"evidence ID {named.id!r} is repeated with different text; give each item its own ID")
    return by_id


def read_items(given: EvidenceLike) -> list[Evidence]:
    items = [read_item(item, place) for place, item in enumerate(islice(_items(given), MAX_EVIDENCE_ITEMS + 1), 1)]
    _check_size(items)
    return items


def byte_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-8", "surrogatepass"))


def _items(given: object) -> Iterable[object]:
    if isinstance(given, list | tuple):
        return given
    if isinstance(given, Mapping):
        if any(key in given for key in _TEXT_KEYS) and set(given) <= {*_ID_KEYS, *_TEXT_KEYS, "title", "url"}:
            return [given]
        return (_with_id(key, value) for key, value in given.items())
    if isinstance(given, str | Evidence) or hasattr(given, "page_content") or hasattr(given, "get_content"):
        return [given]
    if isinstance(given, Iterable) and not isinstance(given, bytes):
        return given
    raise InputError(f"evidence must be a list of items or a mapping of ID to text, not {type(given).__name__}")


def _with_id(key: object, value: object) -> Evidence:
    if isinstance(value, str):
        return Evidence(_read_id(key, key), value)
    item = read_item(value, repr(key))
    return Evidence(_read_id(key, key), item.text, item.title, item.url)


def read_item(item: object, place: object) -> Evidence:
    if isinstance(item, str):
        return Evidence("", item)
    if type(item) is dict and len(item) == 2 and type(item.get("id")) is type(item.get("text")) is str:
        return Evidence(item["id"].strip(), item["text"])
    if isinstance(item, Evidence):
        if type(item.id) is type(item.text) is str and item.id == item.id.strip():
            return item
        item = item.to_dict()
    elif hasattr(item, "page_content"):
        item = {"id": getattr(item, "id", None), "text": item.page_content, "metadata": getattr(item, "metadata", {})}
    elif hasattr(item, "get_content"):  # a LlamaIndex node, with or without its score
        metadata = getattr(item, "metadata", None) or {}
        item = {"text": item.get_content(), "title": _first(metadata, ("title", "file_name")), "metadata": metadata}
    if not isinstance(item, Mapping):
        raise InputError(
            f"evidence item {place} is {type(item).__name__}; use a string, a dict, an Evidence, a Document or a node"
        )
    text = _first(item, _TEXT_KEYS)
    if text is None and any(item.get(key) == "" for key in _TEXT_KEYS):
        text = ""
    if not isinstance(text, str):
        raise InputError(f'evidence item {place} has no text; put a string under "text", "content" or "page_content"')
    name, title, url = _first(item, _ID_KEYS), item.get("title"), item.get("url")
    if isinstance(metadata := item.get("metadata"), Mapping):
        name = _first(metadata, _ID_KEYS) if name is None else name
        title, url = title or metadata.get("title"), url or _first(metadata, ("url", "source"))
    return Evidence(_read_id(name, place), text, str(title) if title else None, str(url) if url else None)


def _first(fields: Mapping[Any, Any], keys: tuple[str, ...]) -> object:
    for key in keys:
        if (value := fields.get(key)) is not None and value != "":
            return value
    return None


def _read_id(name: object, place: object) -> str:
    if isinstance(name, str):
        return name.strip()
    if name is None or name != name:  # NaN is how data frames spell a blank cell
        return ""
    if isinstance(name, bool | bytes | list | tuple | dict | set):
        raise InputError(f"evidence item {place} has a {type(name).__name__} as its ID; use a string or a number")
    return str(int(name) if isinstance(name, float) and name.is_integer() else name)


def _check_size(items: list[Evidence]) -> None:
    if len(items) > MAX_EVIDENCE_ITEMS:
        raise InputError(f"evidence has more than {MAX_EVIDENCE_ITEMS:,} items; pass only the best-ranked ones")
    characters = sum([len(item.text) for item in items])
    if characters * 4 > MAX_EVIDENCE_BYTES and (
        characters > MAX_EVIDENCE_BYTES or sum(byte_length(item.text) for item in items) > MAX_EVIDENCE_BYTES
    ):
        raise InputError(f"evidence is over {MAX_EVIDENCE_BYTES // 1_000_000} MB; pass only the best-ranked items")
