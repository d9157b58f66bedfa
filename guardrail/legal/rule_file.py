"""A journal's rule file (schemas/rules.schema.json), and the choice of the rules that bear on a footnote.

Rules are picked locally, so that every model is shown the same ones. They share most of their words, and a citation
holds few of them, so the passage search of `loading` would not do. Each kind of authority and each feature that the
parser found asks for its own rules, and they take turns until the room is used.
"""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any, NamedTuple, TypeAlias

from guardrail.io.files import Path, read_text
from guardrail.io.resources import schema_validator
from guardrail.legal.manual import DATA, table
from guardrail.legal.passage import CitationText
from guardrail.legal.settings import BOOKS, Authority, Book
from guardrail.text.patterns import pattern
from guardrail.types.errors import InputError
from guardrail.types.evidence import Evidence

RuleSource: TypeAlias = Path | Mapping[str, Any] | None

_DEFAULT = os.path.join(DATA, "rules.json")
_STEP = pattern(r"[.(]")
_LONGEST_RULE, _OPENING, _LONGEST_PARENT = 2_000, 300, 200
_OVERHEAD = 60
"""What a rule's ID and tags cost in a prompt."""
_ALL_FIT = 6_000
_MAX_TERMS, _MAX_ROWS, _MAX_TABLES, _MAX_MATCHES, _MAX_TITLES = 200, 12, 3, 30, 5
_WORD = pattern(r"[^\W\d_]{2,}(?:['’][a-z]+)?")
_BETWEEN_CELLS = pattern(r": | \| |\t")
_SHORTEST_STEM = 4
_KIND_SHAPES = {kind: pattern(topic["shape"]) for kind, topic in table("kind_topics").items() if "shape" in topic}
_FEATURES = [(pattern(topic["shape"]), topic) for topic in table("feature_topics").values()]


class RuleFile(NamedTuple):
    rules: dict[str, Evidence]
    """By ID, house rules first."""
    tables: dict[str, list[str]]
    """Each table's rows, by its ID."""
    parents: dict[str, str]


def load_rules(rules: RuleSource = None) -> list[Evidence]:
    """Every rule and table of a rule file, or of the default one, as evidence for the `review` profile."""
    file = read_rule_file(rules)
    return [*file.rules.values(), *(Evidence(name, "\n".join(rows)) for name, rows in file.tables.items())]


def read_rule_file(source: RuleSource) -> RuleFile:
    if not isinstance(source, str | os.PathLike | Mapping | None):
        raise InputError(f"rules must be the path of a rule file, or its contents, not {type(source).__name__}")
    name = "rules" if isinstance(source, Mapping) else _DEFAULT if source is None else source
    try:
        # As a float, rule 10.10 would become rule 10.1.
        books = dict(source) if isinstance(source, Mapping) else json.loads(read_text(name), parse_float=str)
        for fault in () if source is None else schema_validator("rules").iter_errors(books):
            expected = f"expected {fault.validator} {fault.validator_value}"
            raise InputError(
                f"{name}: at {fault.json_path}: {fault.message if fault.validator == 'required' else expected}"
            )
        file = _flattened(books)
    except RecursionError:
        raise InputError(f"{name}: nested too deeply; flatten it") from None
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{name}: not valid JSON: {error}") from None
    if not file.rules:
        raise InputError(f'{name}: holds no rules; put them under {{"redbook": {{"rules": [...]}}}} or "bluebook"')
    return file


def _flattened(books: dict[str, Any]) -> RuleFile:
    file = RuleFile({}, {}, {})
    for book in BOOKS:
        for rule, parent in _with_parents(books.get(book, {}).get("rules", ())):
            name, title = _id_of(book, rule), rule.get("title")
            if parent:
                file.parents[name] = _id_of(book, parent)
            text = rule.get("text") or title or ""
            if earlier := file.rules.get(name):  # a rule that runs over several entries
                text, title = f"{earlier.text}\n{text}", earlier.title
            file.rules[name] = Evidence(name, text, title)
        for number, rows in (books.get(book, {}).get("tables") or {}).items():
            if (name := Authority(book, str(number)).evidence_id) not in file.rules:
                file.tables[name] = list(_rows(rows))
    # In a flat list, the numbers tell: 10.2.1(c) is under 10.2.1, or else under 10.2.
    for name in file.rules.keys() - file.parents.keys():
        above = (name[: step.start()] for step in reversed([*_STEP.finditer(name[:100])]))
        if parent_id := next((shorter for shorter in above if shorter in file.rules), None):
            file.parents[name] = parent_id
    return file


def _id_of(book: Book, rule: dict[str, Any]) -> str:
    return Authority(book, str(rule["id"]).strip().rstrip(".")).evidence_id


def _with_parents(
    rules: list[dict[str, Any]], parent: dict[str, Any] | None = None
) -> Iterator[tuple[dict[str, Any], dict[str, Any] | None]]:
    for rule in rules:
        yield rule, parent
        yield from _with_parents(rule.get("children") or [], rule)


def _rows(table: object) -> Iterator[str]:
    if isinstance(table, Mapping):
        for key, value in table.items():
            yield from _rows(value) if isinstance(value, Mapping | list) else [f"{key}: {value}"]
    elif isinstance(table, list):
        for entry in table:
            cells = list(entry.values()) if isinstance(entry, Mapping) else entry
            is_flat = isinstance(cells, list) and not any(isinstance(cell, Mapping | list) for cell in cells)
            yield from [" | ".join(map(str, cells))] if is_flat else _rows(entry)
    else:
        yield from str(table).splitlines()


class RuleIndex:
    def __init__(self, file: RuleFile, room: int) -> None:
        self._file, self._room = file, room
        self._index = sqlite3.connect(":memory:")
        self._index.execute("CREATE VIRTUAL TABLE rules USING fts5(id UNINDEXED, title, text, tokenize=porter)")
        rows = ((rule.id, rule.title or "", rule.text) for rule in file.rules.values())
        self._index.executemany("INSERT INTO rules VALUES (?, ?, ?)", ([*map(_encodable, row)] for row in rows))
        self._lineages = {name: [*self._ancestors(name)] for name in file.rules}
        self._kinds = self._kinds_of_rules()
        self._rows = {
            name: [(row[:200], [*filter(None, map(_capitalised, _BETWEEN_CELLS.split(row)))]) for row in rows]
            for name, rows in file.tables.items()
        }

    def close(self) -> None:
        self._index.close()

    def retrieve(self, passages: Sequence[CitationText], first: Iterable[str]) -> list[Evidence]:
        """The rules named in `first`, then the best for each topic, with their parents. House rules come first."""
        rules, rows = self._file.rules, self._table_rows([passage.plain for passage in passages])
        if sum(len(rule.text) for rule in rules.values()) <= min(_ALL_FIT, self._room):
            return [*rules.values(), *rows]
        leading, others = zip(*map(self._ranked, passages), strict=True)
        chosen = self._fitting([*first], [*_in_turn(leading)], [*_in_turn(others)])
        return [*(chosen[name] for name in rules if name in chosen), *rows]

    def kinds_in(self, passage: CitationText) -> list[str]:
        """The kinds of authority that a footnote cites, or seems to."""
        text = " ".join(passage.plain.split())
        parsed = (cited.kind for cited in passage.authorities if cited.kind in table("kind_topics"))
        return [*dict.fromkeys(chain(parsed, (kind for kind, shape in _KIND_SHAPES.items() if shape.search(text))))]

    def _ranked(self, passage: CitationText) -> tuple[list[str], list[str]]:
        """The leading rule on each of a footnote's topics, and the others that may bear on it, the best first."""
        rules, text, kinds = self._file.rules, " ".join(passage.plain.split()), self.kinds_in(passage)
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
        return leading, [*_in_turn([_in_turn(chapters), _in_turn(queues)])]

    def contents(self, shown: Iterable[Evidence]) -> list[Evidence]:
        """The titled rules that are not shown, as many as there is room to list, the most general first."""
        seen, room, listed = {rule.id for rule in shown}, self._room // 2, set()
        for name in sorted(self._file.rules, key=lambda name: len(self._lineages[name])):
            title = self._file.rules[name].title
            if title and name not in seen and (room := room - len(name + title) - 6) >= 0:
                listed.add(name)
        return [rule for name, rule in self._file.rules.items() if name in listed]

    def _queues(self, words: str, kinds: list[str]) -> list[list[str]]:
        """A queue of rules for each book, without those about another kind of authority, however well they fit."""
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
        """Fit rules into the room. Each gets its opening, and what room is left makes the best of them whole."""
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

    def _table_rows(self, texts: Sequence[str]) -> list[Evidence]:
        """The rows with a cell that one of the texts has whole, in full or abbreviated."""
        stems = [
            {
                word[:length]
                for word in _capitalised(text)
                for length in (len(word), *range(_SHORTEST_STEM, len(word[:30])))
            }
            for text in texts
        ]
        found = []
        for name, rows in self._rows.items():
            if kept := [row for row, cells in rows if any(cell <= words for cell in cells for words in stems)]:
                found.append(Evidence(name, "\n".join(kept[: _MAX_ROWS * len(texts)]), "The rows that may apply"))
        return found[: _MAX_TABLES * len(texts)]


def _capitalised(text: str) -> set[str]:
    return {word for word in _WORD.findall(text.replace("'", "’")) if word[0].isupper()}


def _cut(rule: Evidence, length: int) -> Evidence:
    return rule if len(rule.text) <= length else replace(rule, text=f"{rule.text[:length]}…")


def _in_turn(queues: Iterable[Iterable[str]]) -> Iterator[str]:
    return filter(None, chain.from_iterable(zip_longest(*queues)))


def _encodable(text: str) -> str:
    return text.encode("utf-8", "replace").decode()
