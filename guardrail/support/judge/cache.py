"""The judge's replies on disk, so that no call is paid for twice."""

from __future__ import annotations

import hashlib
import json
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from guardrail.engine.conversation import Message
from guardrail.engine.steps import Call, Steps
from guardrail.support.judge.protocol import ChatJudge, Reply
from guardrail.types.errors import GuardrailError, InputError
from guardrail.types.result import Usage

_SECONDS_FOR_A_LOCK = 60


class NotCached(GuardrailError):
    """The reply is not in the cache, and there is no model to ask."""


class ReplyCache:
    """One model's replies, by a hash of the whole prompt. Threads and processes may share the folder."""

    def __init__(self, folder: Path, model: str) -> None:
        """`model` must tell this model from any other, and so includes its endpoint."""
        self._path = folder / "judge.sqlite"
        self._model = model
        self._lock = threading.Lock()
        with self._locked():
            if not folder.is_dir():
                folder.mkdir(0o700, parents=True, exist_ok=True)  # a reply quotes the answer
                (folder / ".gitignore").write_text("*\n", encoding="utf-8")
            self._store = sqlite3.connect(
                self._path, _SECONDS_FOR_A_LOCK, isolation_level=None, check_same_thread=False
            )
            weakref.finalize(self, self._store.close)
            self._store.execute("CREATE TABLE IF NOT EXISTS replies (key BLOB PRIMARY KEY, reply TEXT)")

    def get(self, messages: list[Message]) -> Reply | None:
        with self._locked():
            found = self._store.execute("SELECT reply FROM replies WHERE key = ?", [self._key(messages)]).fetchone()
        if found is None:
            return None
        content, usage = json.loads(found[0])
        return Reply(content, Usage(*usage) if usage else None)

    def put(self, messages: list[Message], reply: Reply) -> None:
        with self._locked():
            self._store.execute("REPLACE INTO replies VALUES (?, ?)", (self._key(messages), json.dumps(reply)))

    def _key(self, messages: list[Message]) -> bytes:
        return hashlib.sha256(json.dumps([self._model, messages]).encode()).digest()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError) as error:
            raise InputError(f"{self._path}: cannot keep verdicts there: {error}; give another --cache") from None


class CachedJudge(ChatJudge):
    """Asks `judge` only what the cache lacks, and stores each reply as it comes. With no judge, raises `NotCached`."""

    def __init__(self, cache: ReplyCache, judge: ChatJudge | None = None) -> None:
        self._cache = cache
        self._judge = judge

    def complete(self, messages: list[Message]) -> Steps[Reply]:
        reply: Reply | None = yield Call(lambda: self._cache.get(messages))
        if reply is not None:
            return reply
        if self._judge is None:
            raise NotCached
        new = yield from self._judge.complete(messages)
        yield Call(lambda: self._cache.put(messages, new))
        return new
