"""Picks the rules that bear on a citation, locally, so that every model is shown the same ones."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from dataclasses import replace

from guardrail._text.patterns import pattern
from guardrail._types.evidence import Evidence
from guardrail.legal._manual import table
from guardrail.legal._rule_file import RuleFile

_BUDGET = 8_000
"""Characters of rule text in one prompt."""
_LONGEST_RULE = 1_600
_ALL_FIT = 4_000
_MAX_TERMS, _MAX_ROWS, _MAX_TABLES = 200, 12, 3
_WORD = pattern(r"[^\W\d_]{2,}(?:['’][a-z]+)?")
_TOPICS = [(pattern(shape), words) for words, shape in table("topics").items()]


class RuleIndex:
    def __init__(self, file: RuleFile) -> None:
        self._rules = {name: replace(rule, text=rule.text[:_LONGEST_RULE]) for name, rule in file.rules.items()}
        self._tables = file.tables
        self._index = sqlite3.connect(":memory:")
        self._index.execute("CREATE VIRTUAL TABLE rules USING fts5(id UNINDEXED, title, text, tokenize=porter)")
        rows = ((rule.id, rule.title or "", rule.text) for rule in file.rules.values())
        self._index.executemany("INSERT INTO rules VALUES (?, ?, ?)", ([*map(_encodable, row)] for row in rows))

    def close(self) -> None:
        self._index.close()

    def retrieve(self, text: str, cited: Iterable[str]) -> list[Evidence]:
        """The rules that code `cited`, then the best matches. House rules are placed first, and get half the room."""
        if sum(len(rule.text) for rule in self._rules.values()) <= _ALL_FIT:
            return [*self._rules.values(), *self._table_rows(text)]
        ranked = [name for name in dict.fromkeys([*cited, *self._search(text)]) if name in self._rules]
        house = self._fitting([name for name in ranked if name.startswith("RB_")], _BUDGET // 2)
        room = _BUDGET - sum(len(rule.text) for rule in house)
        general = self._fitting([name for name in ranked if name.startswith("BB_")], room)
        return [*house, *general, *self._table_rows(text)]

    def _search(self, text: str) -> list[str]:
        topics = " ".join(words for form, words in _TOPICS if form.search(text))
        terms = [*dict.fromkeys(word.lower() for word in _WORD.findall(f"{topics} citation {text}"))][:_MAX_TERMS]
        query = "SELECT id FROM rules WHERE rules MATCH ? ORDER BY bm25(rules, 0, 4, 1)"
        return [row[0] for row in self._index.execute(query, [" OR ".join(f'"{term}"' for term in terms)])]

    def _fitting(self, names: list[str], room: int) -> list[Evidence]:
        kept = []
        for rule in (self._rules[name] for name in names):
            if (room := room - len(rule.text) - 60) < 0:  # each also costs its ID, title and tags
                break
            kept.append(rule)
        return kept

    def _table_rows(self, text: str) -> list[Evidence]:
        words = {word for word in _WORD.findall(text.replace("'", "’")) if word[0].isupper()}
        found = []
        for name, rows in self._tables.items():
            if kept := [row[:200] for row in rows if not words.isdisjoint(_WORD.findall(row.replace("'", "’")))]:
                found.append(Evidence(name, "\n".join(kept[:_MAX_ROWS]), "The rows that bear on this citation"))
        return found[:_MAX_TABLES]


def _encodable(text: str) -> str:
    return text.encode("utf-8", "replace").decode()
