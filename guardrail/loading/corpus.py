"""Evidence from a path: a file of passages, or documents cut into chunks with IDs."""

from __future__ import annotations

import logging
import os
import pathlib
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TypeAlias

from guardrail.io.files import Path
from guardrail.loading.documents import PLAIN_TEXT, READERS
from guardrail.loading.evidence import read_passages
from guardrail.types.errors import InputError
from guardrail.types.evidence import Evidence

_CHUNK = 1000
_TABLE_HEAD = r"\|.{0,400}\n\|[-:| ]{3,200}\n"
OnSkip: TypeAlias = Callable[[str], object]

_KINDS = "text, Markdown, PDF, HTML or Word (.docx)"
_PASSAGE_FILES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv")


def chunks_of(text: str) -> Iterator[tuple[str, str]]:
    """Whole paragraphs up to a size, never across a heading. Each comes with the heading that it is under."""
    heading, chunk, has_body, is_code = "", "", False, False
    for paragraph in _paragraphs(text):
        title = None if is_code else re.match(r"#{1,6} +(.*)", paragraph)
        is_code ^= len(re.findall(r"(?m)^ {0,3}```[^`\n]*$", paragraph)) % 2 == 1
        if has_body and (title or len(chunk) + len(paragraph) > _CHUNK):
            yield heading, chunk
            chunk, has_body = "", False
        heading = title[1].strip() if title else heading
        chunk = f"{chunk}\n\n{paragraph}" if chunk else paragraph
        has_body = has_body or not title or "\n" in paragraph or len(chunk) > _CHUNK
    if chunk:
        yield heading, chunk


def _paragraphs(text: str) -> Iterator[str]:
    """The paragraphs of a text. One that is too long for a chunk is cut at its sentences, or else at its words."""
    for paragraph in re.split(r"\n[ \t]*\n|\n(?=#{1,6} )", text.replace("\r\n", "\n").replace("\r", "\n")):
        if len(paragraph := paragraph.strip()) <= _CHUNK:
            yield from filter(None, [paragraph])
        elif head := re.match(_TABLE_HEAD, paragraph):
            yield from _tables(head[0], paragraph[head.end() :].split("\n"))
        else:
            for sentence in re.split(r"(?<=[^\W\d_]{4}[.!?])\s+|(?<=。)|\n(?=[-*|•])", paragraph):
                yield from textwrap.wrap(sentence, _CHUNK)


def _tables(head: str, rows: list[str]) -> Iterator[str]:
    """Cut a long table into parts, each with the head, without which its cells mean nothing."""
    table = ""
    for row in (piece for line in rows for piece in textwrap.wrap(line, _CHUNK)):
        if table and len(head) + len(table) + len(row) > _CHUNK:
            yield head + table.rstrip()
            table = ""
        table += f"{row}\n"
    yield head + table.rstrip()


def _warn(message: str) -> None:
    logging.getLogger("guardrail").warning("%s", message)


def load_evidence(path: Path, *, on_skip: OnSkip = _warn) -> list[Evidence]:
    """Read a JSON, JSONL or CSV file of passages, a PDF, HTML or Word file, or a folder of documents.

    Passages with no ID are numbered. A file that cannot be used raises `InputError`, which names the cause. For each
    file of a folder and each page that is left out, `on_skip` is given its name and the reason, which are otherwise
    logged as a warning.
    """
    if _suffix(path) in PLAIN_TEXT and not os.path.isdir(path):  # spreadsheets save tables as .txt
        return read_passages(path)
    return read_corpus(path, on_skip)


def read_corpus(path: Path, on_skip: OnSkip = _warn) -> list[Evidence]:
    """As `load_evidence`, but a lone .txt or .md file is a document too."""
    top, counts = pathlib.Path(path), Counter[str]()
    if not top.is_dir():
        if _suffix(top) not in READERS:
            return read_passages(path)
        return _read_document(top, pathlib.Path(top.name), counts, on_skip)
    documents = []
    # Plain text is numbered first, so that an exported copy beside it does not change its IDs.
    for file in sorted(_documents_in(top, on_skip), key=lambda file: (_suffix(file) not in PLAIN_TEXT, file)):
        try:
            documents.append(_read_document(file, file.relative_to(top), counts, on_skip))
        except InputError as error:
            on_skip(f"skipped {error}")
    if not documents:
        raise InputError(f"{path}: no {_KINDS} file in this folder can be read; pass one that has some, or a JSON file")
    return [item for items in documents for item in items]


def _suffix(path: Path) -> str:
    return os.path.splitext(path)[1].lower()


def _documents_in(folder: pathlib.Path, on_skip: OnSkip) -> Iterator[pathlib.Path]:
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        on_skip(f"skipped {folder}: cannot be read: {error.strerror}")
        return
    for entry in entries:
        if reason := _reason_to_skip(entry):
            on_skip(f"skipped {entry}: {reason}")
        elif entry.is_dir():
            yield from _documents_in(entry, on_skip)
        else:
            yield entry


def _reason_to_skip(entry: pathlib.Path) -> str | None:
    if entry.name.startswith((".", "~$")):  # the second is Word's lock on an open file
        return "it is hidden"
    if os.path.isdir(entry):
        return "a link to a folder is not followed" if entry.is_symlink() else None
    if not os.path.isfile(entry):
        return "it is a broken link, or not a regular file"
    if _suffix(entry) in _PASSAGE_FILES:
        return "a file of passages is read only when it is given by itself"
    return None if _suffix(entry) in READERS else f"not a {_KINDS} file; save it as one"


def _read_document(file: pathlib.Path, name: pathlib.Path, counts: Counter[str], on_skip: OnSkip) -> list[Evidence]:
    stem = re.sub(r"\W+", "_", str(name.with_suffix("")).lower()).strip("_") or "document"
    parts, items = READERS[_suffix(file)](file), []
    scanned = [str(part.page) for part in parts if part.is_scanned]
    for part in parts:
        prefix = f"{stem}_p{part.page}" if part.page else stem
        place = f"{name.as_posix()}, page {part.page}" if part.page else name.as_posix()
        for heading, text in chunks_of(part.text):
            counts[prefix] += 1
            items.append(Evidence(f"{prefix}_{counts[prefix]}", text, f"{place}: {heading}" if heading else place))
    if scanned and not items:
        raise InputError(f"{file}: it is scanned, and has no text; run OCR on it")
    if not items:
        on_skip(f"skipped {file}: it has no text")
    elif scanned:
        pages = f"page{'s' * (len(scanned) > 1)} {', '.join(scanned)}"
        on_skip(f"skipped {file}, {pages}: scanned or drawn, with no text or only a line; run OCR on the file")
    return items
