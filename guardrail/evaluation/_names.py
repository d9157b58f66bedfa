"""The IDs of one file's cases. A baseline finds a case by its ID and model, so no two may share both."""

from __future__ import annotations

import sqlite3
import weakref

from guardrail._io.files import Path
from guardrail._types.errors import InputError

_TABLES = """
CREATE TABLE lines (name BLOB PRIMARY KEY, line) WITHOUT ROWID;
CREATE TABLE defaults (name BLOB PRIMARY KEY, uses) WITHOUT ROWID;
"""


class Names:
    """They wait on disk once they outgrow SQLite's cache, so that a million cases need no more memory than a few."""

    def __init__(self) -> None:
        self._store = sqlite3.connect("", check_same_thread=False)  # any thread may collect it
        weakref.finalize(self, self._store.close)
        self._store.executescript(_TABLES)

    def give(self, name: str, default: str, model: str, path: Path, line: int) -> str:
        """A case with no `name` gets its `default`, numbered if that has been given before."""
        if not name:
            key = _key(model, default)
            uses = 1 + sum(uses for (uses,) in self._store.execute("SELECT uses FROM defaults WHERE name = ?", [key]))
            self._store.execute("REPLACE INTO defaults VALUES (?, ?)", (key, uses))
            name = default if uses == 1 else f"{default}-{uses}"
        key = _key(model, name)
        if not self._store.execute("INSERT OR IGNORE INTO lines VALUES (?, ?)", (key, line)).rowcount:
            [(first,)] = self._store.execute("SELECT line FROM lines WHERE name = ?", [key])
            raise InputError(f'{path}: line {line}: id: "{name}" is also on line {first}; give each row its own')
        return name


def _key(model: str, name: str) -> bytes:
    return repr((model, name)).encode()
