"""`unknown-link`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from guardrail.engine.chain import Context
from guardrail.reading.inline import BARE_URL, TRAILING_PUNCTUATION, find_links
from guardrail.text.patterns import pattern
from guardrail.types.claims import Claim, Finding
from guardrail.types.evidence import Evidence

_ADDRESS = pattern(rf"{BARE_URL}|(?<![\w.@/+-])[\w+-]++(?:[.@/][\w+-]++)++(?:/[^\s<>\"()\[\]]*+)?", re.I)
_SCHEME = pattern(r"(?i)(?:https?:)?//(?:www\.)?|www\.|mailto:|tel:")
_PATH_START = pattern(r"[/?]|\Z")
_UP_TO_SPACE = pattern(r"\S{1,3000}+(?!\S)")
_MAX_DEPTH = 12
_MAX_QUICK_SEARCHES = 20


class UnknownLink:
    rule = "unknown-link"
    is_quick = True

    def check_claim(self, claim: Claim, context: Context) -> Sequence[Finding]:
        if not claim.links:
            return ()
        advice = "remove the link, or use an address from the evidence"
        return [
            Finding(self.rule, "error", span, "this address is not in the evidence", advice)
            for span in claim.links
            if not claim.slice(span).startswith("#")
            and not context.once(_Addresses).has(_comparable(claim.slice(span)), claim, context)
        ]


class _Addresses:
    """The addresses in one draft's evidence, read only as far as its links need."""

    def __init__(self) -> None:
        self._known: set[str] = set()
        self._indexed: set[str] = set()
        self._searches = 0

    def has(self, address: str, claim: Claim, context: Context) -> bool:
        evidence = context.evidence
        if address not in self._known and self._searches < _MAX_QUICK_SEARCHES:
            self._searches += 1
            items = chain(context.sources_of(claim), evidence.values())
            if any(_is_copied(address, item) for item in items):
                self._known.add(address)
        # Live sources add to the evidence as the draft is read.
        if address not in self._known and len(self._indexed) != len(evidence):
            for name in evidence.keys() - self._indexed:
                item = evidence[name]
                self._known.update(_addresses(item.id, item.url or "", item.title or "", text=item.text))
                self._indexed.add(name)
        return address in self._known


def _is_copied(address: str, item: Evidence) -> bool:
    """Whether the address is an item's own or stands in its text, which is quicker to see than parsing them all."""
    if item.url and address in item.url and address == _comparable(item.url):
        return True
    if (at := item.text.find(address)) < 0:
        return False
    start = max(item.text.rfind(" ", 0, at), item.text.rfind("\n", 0, at)) + 1
    word = _UP_TO_SPACE.match(item.text, start)
    return word is not None and any(_comparable(found) == address for found in _ADDRESS.findall(word[0]))


def _addresses(*names: str, text: str) -> Iterator[str]:
    """Each address in an item, and its parent folders. "example.co" is not in "example.com"."""
    everything = "\n".join((*names, text))
    linked = [everything[start:end] for start, end in find_links(everything, 0)]
    for found in (*filter(None, names), *linked, *_ADDRESS.findall(everything)):
        address = _comparable(found)
        yield address
        for _ in range(_MAX_DEPTH):
            if (cut := max(address.rfind("/"), address.rfind("?"))) <= 0:
                break
            yield (address := address[:cut])


def _comparable(address: str) -> str:
    if ";" in address:
        from html import unescape

        address = unescape(address)
    address = (re.sub(r"\\(?=[_()&#~*-])", "", address) if "\\" in address else address).strip()
    if scheme := _SCHEME.match(address):
        address = address[scheme.end() :]
    address = address.partition("#")[0].rstrip(TRAILING_PUNCTUATION + "/")
    path = _PATH_START.search(address)
    split = path.start() if path else 0
    if "%" not in address:
        return address[:split].lower() + address[split:]
    from urllib.parse import unquote

    return address[:split].lower() + unquote(address[split:])
