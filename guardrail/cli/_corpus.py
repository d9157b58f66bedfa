"""`--evidence PATH`: a file of items, or documents cut into chunks with readable IDs."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from guardrail._io.files import read_text
from guardrail._types.errors import InputError
from guardrail._types.evidence import Evidence

_DOCUMENTS = (".txt", ".md")
_CHUNK = 1000


def read_corpus(path: Path) -> list[Evidence]:
    if not path.is_dir() and path.suffix.lower() not in _DOCUMENTS:
        from guardrail.loading import load_evidence

        return load_evidence(path)
    files = _documents_in(path) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path}: no .txt or .md files in this folder; pass one that has some, or a JSON file")
    counts: Counter[str] = Counter()
    items = []
    for file in files:
        name = file.relative_to(path) if path.is_dir() else Path(file.name)
        stem = re.sub(r"\W+", "_", str(name.with_suffix("")).lower()).strip("_") or "document"
        for heading, text in _chunks(read_text(file)):
            counts[stem] += 1
            title = f"{name.as_posix()}: {heading}" if heading else name.as_posix()
            items.append(Evidence(f"{stem}_{counts[stem]}", text, title))
    return items


def _documents_in(folder: Path) -> list[Path]:
    return sorted(
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in _DOCUMENTS
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    )


def _chunks(text: str) -> Iterator[tuple[str, str]]:
    """Whole paragraphs up to a size, never across a heading. Each comes with the heading that it is under."""
    heading, chunk, has_body = "", "", False
    for paragraph in _paragraphs(text):
        title = re.match(r"#{1,6} +(.*)", paragraph)
        if has_body and (title or len(chunk) + len(paragraph) > _CHUNK):
            yield heading, chunk
            chunk, has_body = "", False
        heading = title[1].strip() if title else heading
        chunk = f"{chunk}\n\n{paragraph}" if chunk else paragraph
        has_body = has_body or not title or "\n" in paragraph or len(chunk) > _CHUNK
    if chunk:
        yield heading, chunk


def _paragraphs(text: str) -> Iterator[str]:
    """One that is too long for a chunk is cut at its sentences, and failing that at its words."""
    for paragraph in re.split(r"\n[ \t]*\n|\n(?=#{1,6} )", text.replace("\r\n", "\n").replace("\r", "\n")):
        if len(paragraph := paragraph.strip()) <= _CHUNK:
            yield from filter(None, [paragraph])
            continue
        for sentence in re.split(r"(?<=[^\W\d_]{4}[.!?])\s+|(?<=。)|\n(?=[-*|])", paragraph):
            yield from textwrap.wrap(sentence, _CHUNK)
