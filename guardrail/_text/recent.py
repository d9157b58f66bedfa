"""Indexes of evidence, kept between calls: a service is given the same passages again and again."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

T = TypeVar("T")

_MOST_TEXTS = 256
_LONGEST_TEXT = 8_000


def keeping_recent(index: Callable[[str], T], most: int = _MOST_TEXTS) -> Callable[[str], T]:
    """Threads share what is kept, so an index may fill in as it is used but must never change an answer."""
    kept = lru_cache(most)(index)
    return lambda text: kept(text) if len(text) <= _LONGEST_TEXT else index(text)
