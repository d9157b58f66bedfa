"""Markdown or plain text, cut into passages."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator

_CHUNK = 1000
_TABLE_HEAD = r"\|.{0,400}\n\|[-:| ]{3,200}\n"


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
    """One that is too long for a chunk is cut at its sentences, and failing that at its words."""
    for paragraph in re.split(r"\n[ \t]*\n|\n(?=#{1,6} )", text.replace("\r\n", "\n").replace("\r", "\n")):
        if len(paragraph := paragraph.strip()) <= _CHUNK:
            yield from filter(None, [paragraph])
        elif head := re.match(_TABLE_HEAD, paragraph):
            yield from _tables(head[0], paragraph[head.end() :].split("\n"))
        else:
            for sentence in re.split(r"(?<=[^\W\d_]{4}[.!?])\s+|(?<=。)|\n(?=[-*|•])", paragraph):
                yield from textwrap.wrap(sentence, _CHUNK)


def _tables(head: str, rows: list[str]) -> Iterator[str]:
    """Each part has the head, without which its cells mean nothing."""
    table = ""
    for row in (piece for line in rows for piece in textwrap.wrap(line, _CHUNK)):
        if table and len(head) + len(table) + len(row) > _CHUNK:
            yield head + table.rstrip()
            table = ""
        table += f"{row}\n"
    yield head + table.rstrip()
