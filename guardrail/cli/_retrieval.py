"""Finding the evidence for a question with SQLite's FTS5, and answering from it with no model."""

from __future__ import annotations

import re
import sqlite3
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from guardrail._guard import Guard
from guardrail._text.patterns import UNSPACED, pattern, word_set
from guardrail._types.evidence import Evidence

_STOP_WORDS = word_set("""
    a about am an and any are as at be by can could did do does for from get had has have how i if in is it its long
    many may me much must my of on or our should so tell than that the their there they this to was we were what when
    where which who whom why will with would you your s t
""")
_UNSPACED = pattern(rf"[{UNSPACED}]")
_MAX_TERMS = 64


def rank(items: Sequence[Evidence], question: str) -> list[Evidence]:
    """The items that share a word with the question, best first."""
    ranked, _ = _search([f"{item.title or ''}\n{item.text}" for item in items], question)
    return [items[index] for index in ranked]


@dataclass(frozen=True)
class ExtractiveAnswerer:
    """Quotes the sentence that best covers the question, or refuses if none covers most of it."""

    items: Sequence[Evidence]
    question: str
    refusal: str
    model_name = "built-in extractive answerer"

    def __call__(self, messages: object) -> str:
        splitter = Guard(severity={"uncited-claim": "off"})
        sentences = [
            (item, " ".join(claim.text.split()))
            for item in self.items
            for claim in splitter.check(item.text[:100_000]).claims
            if claim.needs_citation
        ]
        ranked, own = _search([text for _, text in sentences], self.question)
        _, with_title = _search([f"{item.title or ''} {text}" for item, text in sentences], self.question)
        best = max(ranked, key=lambda index: (with_title[index], own[index]), default=None)
        if best is None or with_title[best] * 2 <= len(_terms(self.question)):
            return self.refusal
        item, text = sentences[best]
        return f"“{text.replace('“', '‘').replace('”', '’')}” [{item.id}]"


def _terms(question: str) -> list[str]:
    words = dict.fromkeys(re.findall(r"[^\W_]+", _spaced(question.lower())))
    return [word for word in words if word not in _STOP_WORDS][:_MAX_TERMS]


def _spaced(text: str) -> str:
    return _UNSPACED.sub(r" \g<0> ", text.encode("utf-8", "replace").decode())


def _search(texts: Sequence[str], question: str) -> tuple[list[int], Counter[int]]:
    """The indexes of the matching texts by BM25, and how many of the question's terms each has."""
    # Each term is only letters and digits, and is quoted, so that the question cannot be read as query syntax.
    terms = [f'"{term}"' for term in _terms(question)]
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE texts USING fts5(text, tokenize='porter unicode61')")
        database.executemany("INSERT INTO texts(rowid, text) VALUES (?, ?)", enumerate(map(_spaced, texts)))

        def matching(query: str) -> list[int]:
            rows = database.execute("SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY rank, rowid", [query])
            return [index for (index,) in rows]

        return matching(" OR ".join(terms)) if terms else [], Counter(n for term in terms for n in matching(term))
