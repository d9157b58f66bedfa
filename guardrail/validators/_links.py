"""`unknown-link`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from guardrail._engine.chain import Context
from guardrail._text.patterns import pattern
from guardrail._types.claims import Claim, Finding
from guardrail.parsing._links import BARE_URL, TRAILING_PUNCTUATION, find_links

_ADDRESS = pattern(rf"{BARE_URL}|(?<![\w.@/+-])[\w+-]++(?:[.@/][\w+-]++)++(?:/[^\s<>\"()\[\]]*+)?", re.I)
_SCHEME = pattern(r"(?i)(?:https?:)?//(?:www\.)?|www\.|mailto:|tel:")
_PATH_START = pattern(r"[/?]|\Z")
_MAX_DEPTH = 12


class UnknownLink:
    rule = "unknown-link"
    is_quick = True

    def check_claim(self, claim: Claim, context: Context) -> Sequence[Finding]:
        if not claim.links:
            return ()
        known: set[str] = context.notes.setdefault((self.rule, "addresses"), set())
        indexed: set[str] = context.notes.setdefault((self.rule, "items"), set())
        if len(indexed) != len(context.evidence):  # live sources add to the evidence as the draft is read
            for name in context.evidence.keys() - indexed:
                item = context.evidence[name]
                known.update(_addresses(item.id, item.url or "", item.title or "", text=item.text))
                indexed.add(name)
        advice = "remove the link, or use an address from the evidence"
        return [
            Finding(self.rule, "error", span, "this address is not in the evidence", advice)
            for span in claim.links
            if not claim.slice(span).startswith("#") and _comparable(claim.slice(span)) not in known
        ]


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
    from html import unescape
    from urllib.parse import unquote

    address = re.sub(r"\\(?=[_()&#~*-])", "", unescape(address) if ";" in address else address).strip()
    if scheme := _SCHEME.match(address):
        address = address[scheme.end() :]
    address = address.partition("#")[0].rstrip(TRAILING_PUNCTUATION + "/")
    path = _PATH_START.search(address)
    split = path.start() if path else 0
    return address[:split].lower() + unquote(address[split:])
