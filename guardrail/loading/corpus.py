"""Evidence from a path: a file of passages, or documents cut into chunks with IDs."""

from __future__ import annotations

import logging
import os
import pathlib
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple, TypeAlias

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

from guardrail.io.files import Path
from guardrail.loading.documents import PLAIN_TEXT, READERS, Syntax
from guardrail.loading.evidence import read_passages
from guardrail.types.errors import InputError
from guardrail.types.evidence import Evidence

_CHUNK = 1000
_LONGEST_WHOLE_CODE = 3000
_SHORT_DEFINITION = 120
_LONGEST_NAME = 200
_TABLE_HEAD = r"[^\n]{0,1000}\|[^\n]{0,1000}\n(?=[^\n]*\|)[-:| ]{3,1000}\n"
# Where a long text is cut, from the best place to the worst: a sentence or an item, a line, a word.
_CUTS = (r"(?<=[^\W\d_]{4}[.!?])(?:[ \t]*\n|[ \t]+)|。|\n(?=[-*|•])", r"\n", r"\s")
OnSkip: TypeAlias = Callable[[str], object]

_KINDS = "text, Markdown, PDF, HTML or Word (.docx)"
_PASSAGE_FILES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv")


class Chunk(NamedTuple):
    names: tuple[str, ...]
    """The headings that it stands under, and then the terms that it defines."""
    text: str


class _Block(NamedTuple):
    text: str
    terms: tuple[str, ...] = ()
    level: int = 0
    """From 1 to 6 for a heading."""
    name: str = ""
    """A heading's words."""


def chunks_of(text: str, syntax: Syntax) -> Iterator[Chunk]:
    """Whole blocks up to a size, never across a heading or a definition. Each part of a definition has its term."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    blocks = _blocks(SyntaxTreeNode(_parser(syntax).parse(text)).children, text.split("\n"), ())
    headings: dict[int, str] = {}
    terms: tuple[str, ...] = ()
    chunk, has_body = "", False
    for block in blocks:
        if has_body and (block.level or block.terms != terms or len(chunk) + len(block.text) > _CHUNK):
            yield Chunk((*headings.values(), *terms), chunk)
            chunk, has_body = "", False
        if block.level:
            headings = {level: name for level, name in headings.items() if level < block.level}
            headings[block.level] = block.name[:_LONGEST_NAME]
        terms = block.terms
        chunk = "\n\n".join(filter(None, [chunk, *(() if has_body or block.level else terms), block.text]))
        has_body = not block.level or len(chunk) > _CHUNK
    if chunk:
        yield Chunk((*headings.values(), *terms), chunk)


@cache
def _parser(syntax: Syntax) -> MarkdownIt:
    """A parser of blocks only. A table stays a paragraph, and so do HTML and the definitions of links."""
    parser = MarkdownIt("zero", {"maxNesting": 60}).disable(["inline", "text_join"])
    if syntax == "print":
        return parser
    parser.enable(["fence", "heading"])
    if syntax == "markdown":
        parser.enable(["blockquote", "code", "hr", "lheading", "list"])
        return parser.use(deflist_plugin).use(front_matter_plugin)
    parser.block.ruler.at("fence", _plain_fence, {"alt": ["paragraph"]})
    parser.block.ruler.at("heading", _plain_heading)
    return parser


def _plain_fence(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """In plain text, a row of tildes underlines a title."""
    return state.src.startswith("`", state.bMarks[start] + state.tShift[start]) and rules_block.fence(
        state, start, end, silent
    )


def _plain_heading(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """In plain text, a "#" that is indented or inside a paragraph opens a comment in code."""
    return not state.tShift[start] and rules_block.heading(state, start, end, silent)


def _blocks(nodes: Iterable[SyntaxTreeNode], lines: list[str], terms: tuple[str, ...]) -> Iterator[_Block]:
    """The blocks that are never cut. A list or a quotation is opened only if it is long or has code in it."""
    for node in nodes:
        source = "\n".join(lines[slice(*node.map)]) if node.map else ""
        if node.type == "heading":
            name = " ".join(node.children[0].content.split())
            yield _Block(f"{'#' * int(node.tag[1])} {name}", terms, int(node.tag[1]), name)
        elif node.type == "dl":
            yield from _definitions(node, lines, terms)
        elif node.type == "fence":
            yield from (_Block(part, terms) for part in _fenced(node.content, node.markup, node.info))
        elif node.type == "code_block":
            indented = source if node.level == 0 else textwrap.indent(node.content, "    ")
            yield from (_Block(part, terms) for part in _cut(indented, _CUTS[1:]))
        elif node.type == "paragraph" or not node.children:
            text = node.children[0].content if node.children and node.level else source
            yield from (_Block(part, terms) for part in _paragraph(text))
        elif node.level <= 1 and _is_simple(node, source):
            yield _Block(source.strip("\n"), terms)
        else:
            yield from _opened(node, lines, terms)


def _is_simple(node: SyntaxTreeNode, source: str) -> bool:
    is_outermost = node.level == 0 or (node.type == "list_item" and node.level == 1)
    return is_outermost and len(source) <= _CHUNK and not any(each.type in ("fence", "dl") for each in node.walk())


def _opened(node: SyntaxTreeNode, lines: list[str], terms: tuple[str, ...]) -> Iterator[_Block]:
    """The blocks inside a list, an item or a quotation, without its indentation but with its marker."""
    marker = f"{node.info}{node.markup}" if node.type in ("list_item", "blockquote") else ""
    for block in _blocks(node.children, lines, terms):
        if marker and (block.level or block.terms != terms or block.text.startswith(("```", "~~~", "|", " "))):
            if node.info:  # only a number says anything by itself
                yield _Block(marker, terms)
        elif marker:
            block = block._replace(text=f"{marker} {block.text}")
        yield block
        marker = marker if node.type == "blockquote" else ""


def _definitions(node: SyntaxTreeNode, lines: list[str], terms: tuple[str, ...]) -> Iterator[_Block]:
    """A short definition is one block, which may share a chunk with its neighbours. A longer one has its own chunks."""
    term = ""
    for part in node.children:
        if part.type == "dt":
            term = part.children[0].content
            continue
        inner = (*terms, term[:_LONGEST_NAME])
        blocks = [*_blocks(part.children, lines, inner)]
        if len(term) > _LONGEST_NAME:
            blocks[:0] = [_Block(piece, inner) for piece in _cut(term, _CUTS)]
        if sum(len(block.text) for block in blocks) > _SHORT_DEFINITION:
            yield from blocks
        else:
            texts = (text for block in blocks for text in (*block.terms[len(inner) :], block.text))
            yield _Block("\n\n".join([term, *texts]), terms)


def _fenced(code: str, fence: str, language: str) -> Iterator[str]:
    """Code between fences. A very long listing is cut at its lines, and each part has its own fences."""
    for part in [code.rstrip()] if len(code) <= _LONGEST_WHOLE_CODE else _cut(code, (r"\n\n", *_CUTS[1:])):
        yield f"{fence}{language}\n{part}\n{fence}"


def _paragraph(text: str) -> Iterator[str]:
    """A paragraph in parts. Each part of a long table has the head, without which its cells mean nothing."""
    if len(text) > _CHUNK and (head := re.match(_TABLE_HEAD, text)):
        room = max(_CHUNK - head.end(), _CHUNK // 2)
        rows = _packed((f"{row}\n" for line in text[head.end() :].split("\n") for row in _cut(line, _CUTS)), room)
        return (head[0] + part.rstrip() for part in rows)
    return _cut(text, _CUTS)


def _cut(text: str, cuts: tuple[str, ...]) -> Iterator[str]:
    """Slices of a text that fit a chunk. Only white space at their edges is lost, and never indentation."""
    return filter(None, (part.rstrip().lstrip("\n") for part in _packed(_pieces(text, cuts), _CHUNK)))


def _pieces(text: str, cuts: tuple[str, ...]) -> Iterator[str]:
    if len(text) <= _CHUNK or not cuts:
        yield from (text[start : start + _CHUNK] for start in range(0, len(text), _CHUNK))
        return
    start = 0
    for end in (*(cut.end() for cut in re.finditer(cuts[0], text)), len(text)):
        yield from _pieces(text[start:end], cuts[1:])
        start = end


def _packed(pieces: Iterable[str], size: int) -> Iterator[str]:
    part = ""
    for piece in pieces:
        if part and len(part) + len(piece) > size:
            yield part
            part = ""
        part += piece
    yield part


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
