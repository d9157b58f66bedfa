"""Picks the rules that bear on a footnote, locally, so that every model is shown the same ones.

The rules of a manual share most of their words, and a citation holds few of them. So each kind of authority and each
feature that the parser found asks for its own rules, and they take turns until the room is used.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, zip_longest

from guardrail._text.patterns import pattern
from guardrail._types.evidence import Evidence
from guardrail.legal._manual import table
from guardrail.legal._passage import CitationText
from guardrail.legal._rule_file import RuleFile

_LONGEST_RULE, _OPENING, _LONGEST_PARENT = 2_000, 300, 200
_OVERHEAD = 60
"""What a rule's ID and tags cost in a prompt."""
_ALL_FIT = 6_000
_MAX_TERMS, _MAX_ROWS, _MAX_TABLES, _MAX_MATCHES, _MAX_TITLES = 200, 12, 3, 30, 5
_WORD = pattern(r"[^\W\d_]{2,}(?:['’][a-z]+)?")
_KIND_SHAPES = {kind: pattern(topic["shape"]) for kind, topic in table("kind_topics").items() if "shape" in topic}
_FEATURES = [(pattern(topic["shape"]), topic) for topic in table("feature_topics").values()]


class RuleIndex:
    def __init__(self, file: RuleFile, room: int) -> None:
        self._file, self._room = file, room
        self._index = sqlite3.connect(":memory:")
        self._index.execute("CREATE VIRTUAL TABLE rules USING fts5(id UNINDEXED, title, text, tokenize=porter)")
        rows = ((rule.id, rule.title or "", rule.text) for rule in file.rules.values())
        self._index.executemany("INSERT INTO rules VALUES (?, ?, ?)", ([*map(_encodable, row)] for row in rows))
        self._lineages = {name: [*self._ancestors(name)] for name in file.rules}
        self._kinds = self._kinds_of_rules()

    def close(self) -> None:
        self._index.close()

    def retrieve(self, passage: CitationText, first: Iterable[str]) -> list[Evidence]:
        """The rules named in `first`, then the best for each topic, with their parents. House rules come first."""
        rules, rows = self._file.rules, self._table_rows(passage.plain)
        if sum(len(rule.text) for rule in rules.values()) <= min(_ALL_FIT, self._room):
            return [*rules.values(), *rows]
        text = " ".join(passage.plain.split())
        parsed = (cited.kind for cited in passage.authorities if cited.kind in table("kind_topics"))
        kinds = [*dict.fromkeys(chain(parsed, (kind for kind, shape in _KIND_SHAPES.items() if shape.search(text))))]
        topics = [
            *(topic for shape, topic in _FEATURES if shape.search(text) and not topic.get("is_common")),
            *(part for kind in kinds for part in table("part_topics").get(kind) or [table("kind_topics")[kind]]),
            *(topic for shape, topic in _FEATURES if shape.search(text) and topic.get("is_common")),
        ]
        leading, queues = [], []
        for topic in topics:
            numbered = [name for number in topic["rules"].split() if (name := f"BB_{number}") in rules]
            under = [name for name, lineage in self._lineages.items() if lineage and lineage[0] in numbered]
            house, general = self._queues(topic["words"], kinds)
            leading += [*house[:1], *(numbered or general[:1])]
            queues += [house[1:], [*general[:2], *under, *general[2:]]]
        queues += self._queues(text, kinds)
        queues.append(self._search(text, "title")[:_MAX_TITLES])
        chapters = []
        for kind in kinds:
            chapter = [name for name in rules if kind in self._kinds[name]]
            chapters += [[name for name in chapter if name.startswith(book)] for book in ("RB_", "BB_")]
        # The chapter on its kind holds most of what can be wrong with a citation, so it has every other turn.
        chosen = self._fitting([*first], leading, [*_in_turn([_in_turn(chapters), _in_turn(queues)])])
        return [*(chosen[name] for name in rules if name in chosen), *rows]

    def contents(self, shown: Iterable[Evidence]) -> list[Evidence]:
        """The titled rules that are not shown, as many as there is room to list, the most general first."""
        seen, room, listed = {rule.id for rule in shown}, self._room // 2, set()
        for name in sorted(self._file.rules, key=lambda name: len(self._lineages[name])):
            title = self._file.rules[name].title
            if title and name not in seen and (room := room - len(name + title) - 6) >= 0:
                listed.add(name)
        return [rule for name, rule in self._file.rules.items() if name in listed]

    def _queues(self, words: str, kinds: list[str]) -> list[list[str]]:
        """One for each book. A rule about another kind of authority is left out, however well its words fit."""
        matches = [n for n in self._search(words) if not self._kinds[n] or not self._kinds[n].isdisjoint(kinds)]
        return [[name for name in matches if name.startswith(book)][:_MAX_MATCHES] for book in ("RB_", "BB_")]

    def _search(self, words: str, column: str = "{title text}") -> list[str]:
        terms = [*dict.fromkeys(word.lower() for word in _WORD.findall(words))][:_MAX_TERMS]
        query = "SELECT id FROM rules WHERE rules MATCH ? ORDER BY bm25(rules, 0, 8, 1)"
        wanted = " OR ".join(f'"{term}"' for term in terms)
        found = self._index.execute(query, [f"{column}: ({wanted})"]) if terms else ()
        return [name for (name,) in found if name in self._file.rules]

    def _kinds_of_rules(self) -> dict[str, set[str]]:
        """What the title of its chapter says that each rule is about. For a general rule, that is nothing."""
        by_chapter: dict[str, set[str]] = {}
        for kind, topic in table("kind_topics").items():
            for name in self._search(topic["words"], "title"):
                by_chapter.setdefault(name, set()).add(kind)
        numbers = {f"BB_{topic['rules']}": {kind} for kind, topic in table("kind_topics").items()}
        return {
            name: by_chapter.get(chapter := [name, *lineage][-1]) or numbers.get(chapter.partition(".")[0], set())
            for name, lineage in self._lineages.items()
        }

    def _ancestors(self, name: str) -> Iterator[str]:
        seen = {name}
        while (name := self._file.parents.get(name, "")) and name not in seen:
            seen.add(name)
            yield name

    def _fitting(self, first: list[str], leading: list[str], others: list[str]) -> dict[str, Evidence]:
        """Many openings serve better than a few whole rules. What room is left then makes the best of them whole."""
        lengths: dict[str, int] = {}
        rules, room = self._file.rules, self._room
        whole = min(_LONGEST_RULE, self._room // 4)
        turns = [
            *((name, whole, 0) for name in first),
            *((name, _OPENING, 0) for name in leading),
            *((name, whole, self._room * 2 // 3) for name in leading),
            *((name, _OPENING, 0) for name in others),
            *((name, whole, 0) for name in (*leading, *others)),
        ]
        for name, length, spared in (turn for turn in dict.fromkeys(turns) if turn[0] in rules):
            wanted = {**dict.fromkeys(self._lineages[name], _LONGEST_PARENT), name: length}
            costs = {n: min(len(rules[n].text), most) + _OVERHEAD for n, most in wanted.items()}
            grown = {n: cost for n, cost in costs.items() if cost > lengths.get(n, 0)}
            if (cost := sum(grown.values()) - sum(lengths.get(n, 0) for n in grown)) <= room - spared:
                lengths |= grown
                room -= cost
        return {name: _cut(rules[name], cost - _OVERHEAD) for name, cost in lengths.items()}

    def _table_rows(self, text: str) -> list[Evidence]:
        words = {word for word in _WORD.findall(text.replace("'", "’")) if word[0].isupper()}
        found = []
        for name, rows in self._file.tables.items():
            if kept := [row[:200] for row in rows if not words.isdisjoint(_WORD.findall(row.replace("'", "’")))]:
                found.append(Evidence(name, "\n".join(kept[:_MAX_ROWS]), "The rows that bear on this citation"))
        return found[:_MAX_TABLES]


def _cut(rule: Evidence, length: int) -> Evidence:
    return rule if len(rule.text) <= length else replace(rule, text=f"{rule.text[:length]}…")


def _in_turn(queues: Iterable[Iterable[str]]) -> Iterator[str]:
    return filter(None, chain.from_iterable(zip_longest(*queues)))


def _encodable(text: str) -> str:
    return text.encode("utf-8", "replace").decode()
