"""Fitting evidence into `max_evidence_tokens`."""

from __future__ import annotations

import threading
import time
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

from guardrail._types.evidence import byte_length

if TYPE_CHECKING:
    from tiktoken import Encoding

_ENCODING = "o200k_base"
# tiktoken's merging is quadratic in the length of a run without spaces.
_CHUNK = 4_000


class Vocabulary:
    """tiktoken downloads its vocabulary with no timeout, so it loads in a thread that nobody has to wait for."""

    def __init__(self, patience: float = 5.0) -> None:
        self._patience = patience
        self._lock = threading.Lock()
        self._loader: threading.Thread | None = None
        self._deadline = 0.0
        self._encoding: Encoding | None = None
        self._has_warned = False

    def get(self) -> Encoding | None:
        with self._lock:
            if self._loader is None:
                self._deadline = time.monotonic() + self._patience
                self._loader = threading.Thread(target=self._load, name="guardrail-tiktoken", daemon=True)
                self._loader.start()
        self._loader.join(max(0.0, self._deadline - time.monotonic()))
        with self._lock:
            should_warn = self._encoding is None and not self._has_warned
            self._has_warned = self._has_warned or should_warn
        if should_warn:
            warnings.warn(
                "tiktoken's vocabulary could not be loaded, so evidence is counted at one token a byte, which drops "
                "more than needed; set TIKTOKEN_CACHE_DIR to a folder that holds it",
                RuntimeWarning,
                stacklevel=2,
            )
        return self._encoding

    def _load(self) -> None:
        try:
            import tiktoken

            self._encoding = tiktoken.get_encoding(_ENCODING)
        except Exception:  # any failure has the same remedy, which `get` gives
            return


_vocabulary = Vocabulary()


def surely_fits(items: Sequence[str], budget: int) -> bool:
    """No token is shorter than a byte."""
    return sum(map(byte_length, items)) <= budget


def count_fitting(items: Sequence[str], budget: int) -> int:
    """How many of the items, from the first, fit together."""
    encoding = _vocabulary.get()
    for kept, item in enumerate(items):
        for start in range(0, len(item), _CHUNK):
            chunk = item[start : start + _CHUNK]
            budget -= len(encoding.encode_ordinary(chunk)) if encoding else byte_length(chunk)
            if budget < 0:
                return kept
    return len(items)
