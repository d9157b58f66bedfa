"""All the text that an answer may take its words from, for the rules that do not ask which source is cited."""

from __future__ import annotations

from collections.abc import Callable

from guardrail.engine.chain import Context
from guardrail.text.patterns import FIRST_UNSPACED
from guardrail.text.words import folded, split_humps
from guardrail.types.caching import cached_property


class KnownText:
    """The evidence and the user's words, without case and accents."""

    def __init__(self, context: Context, live: tuple[str, ...]) -> None:
        self._items = [*context.supplied.values(), *(context.evidence[name] for name in live)]
        self._context = context
        self.evidence = self._joined(folded)
        self.user = folded(context.user_words)

    @classmethod
    def for_claim(cls, cited: tuple[str, ...], context: Context) -> KnownText:
        """The text that one claim may draw on.

        Of the live sources, only the claim's own count: which others are fetched depends on how a stream is cut.
        """
        live = tuple(name for name in cited if name in context.evidence and name not in context.supplied)
        return context.once(cls, context, live)

    @cached_property
    def _parted(self) -> str:
        return self._joined(lambda text: folded(split_humps(text)))

    def _joined(self, normalize: Callable[[str], str]) -> str:
        parts = (part for item in self._items for part in (item.id, item.title, item.url, item.text) if part)
        return "\n".join(map(normalize, parts))

    def has(self, word: str, *, is_start: bool = False) -> bool:
        """Whether the evidence or the user has the folded word. With `is_start`, it may go on."""
        return self.evidence_has(word, is_start=is_start) or _has(self.user, word, is_start)

    def has_whole(self, identifier: str) -> bool:
        """Whether either has the identifier, and not only a longer one that holds it."""
        self._context._count_search(len(self.evidence))
        return any(
            _has(text, identifier, False, "_-" if identifier[0] == "-" else "_") for text in (self.evidence, self.user)
        )

    def evidence_has(self, word: str, *, is_start: bool = False) -> bool:
        self._context._count_search(len(self.evidence))
        return _has(self.evidence, word, is_start) or (word in self.evidence and _has(self._parted, word, is_start))


def _has(text: str, word: str, is_start: bool, joiners: str = "") -> bool:
    position = -1
    while (position := text.find(word, position + 1)) >= 0:
        before, after = text[position - 1 : position], text[position + len(word) : position + len(word) + 1]
        # A script without spaces runs straight into a Latin word.
        if not any(
            edge and ((edge.isalnum() and edge < FIRST_UNSPACED) or edge in joiners)
            for edge in (before, "" if is_start else after)
        ):
            return True
    return False
