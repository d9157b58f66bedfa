"""Values that are worked out once: an object's properties, and what is known about a word."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

T = TypeVar("T")
_MOST_WORDS = 50_000
_LONGEST_WORD = 60

if TYPE_CHECKING:
    from functools import cached_property as cached_property
else:

    class cached_property:
        """A cached property with no lock, as in Python 3.12. Two threads may both compute the value.

        Python 3.11's shares one lock among all instances, so one long answer would stop every other thread.
        """

        def __init__(self, compute: Callable[[Any], Any]) -> None:
            self._compute = compute
            self.__doc__ = compute.__doc__

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self._compute.__name__, self._compute(instance))


class WordCache(dict[str, T]):
    """`compute(word)` for each word that is looked up. As a dict, it serves a whole text in one `map`."""

    def __init__(self, compute: Callable[[str], T]) -> None:
        self._compute = compute

    def __missing__(self, word: str) -> T:
        value = self._compute(word)
        if len(word) <= _LONGEST_WORD:
            if len(self) >= _MOST_WORDS:
                self.clear()
            self[word] = value
        return value
