"""Evidence from a path: a file of passages, or documents cut into chunks with IDs."""

from __future__ import annotations

import logging
import os
import pathlib
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TypeAlias

from guardrail.io.files import Path
from guardrail.loading.documents import PLAIN_TEXT, READERS
from guardrail.loading.evidence import read_passages
from guardrail.types.errors import InputError
from guardrail.types.evidence import Evidence

OnSkip: TypeAlias = Callable[[str], object]

_KINDS = "text, Markdown, PDF, HTML or Word (.docx)"
_PASSAGE_FILES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv")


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
    from guardrail.loading.chunks import chunks_of

    stem = re.sub(r"\W+", "_", str(name.with_suffix("")).lower()).strip("_") or "document"
    document, items = READERS[_suffix(file)](file), []
    scanned = [str(page.number) for page in document.pages if page.is_scanned]
    for page in document.pages:
        prefix = f"{stem}_p{page.number}" if page.number else stem
        place = f"{name.as_posix()}, page {page.number}" if page.number else name.as_posix()
        for names, text in chunks_of(page.text, document.syntax):
            counts[prefix] += 1
            title = f"{place}: {' > '.join(names)}" if any(names) else place
            items.append(Evidence(f"{prefix}_{counts[prefix]}", text, title, file.as_posix()))
    if document.unread:
        on_skip(f"skipped part of {file}: these cannot be read: {', '.join(dict.fromkeys(document.unread))}")
    if scanned and not items:
        raise InputError(f"{file}: it is scanned, and has no text; run OCR on it")
    if not items:
        on_skip(f"skipped {file}: it has no text")
    elif scanned:
        pages = f"page{'s' * (len(scanned) > 1)} {', '.join(scanned)}"
        on_skip(f"skipped {file}, {pages}: scanned or drawn, with no text or only a line; run OCR on the file")
    return items
