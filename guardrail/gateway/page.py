"""The page for trying a policy. It loads nothing, and talks only to the gateway that served it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from html import escape

from guardrail.gateway.request import encode
from guardrail.gateway.setup import GatewaySetup
from guardrail.io.resources import fill, page_file, page_style, script_hash
from guardrail.text.patterns import pattern
from guardrail.types.evidence import Evidence

_PLACE_IN_FILE = pattern(r"(?s)(?:, page \d+)?(?:: .*)?\Z")
"""What follows the file's name in the title of a passage that was cut from a document."""


def documents_in(corpus: Iterable[Evidence]) -> Counter[str]:
    """How many passages each loaded document has."""
    return Counter(_PLACE_IN_FILE.sub("", item.title or item.url or item.id) for item in corpus)


def build_page(setup: GatewaySetup) -> tuple[bytes, dict[str, str]]:
    """The page and its headers. It needs no key, so it names neither the upstream nor any evidence."""
    guard, style, script = setup.guard, page_style(__package__), page_file(__package__, "page.js")
    policy = {
        "profile": guard.profile,
        "coverage": guard.coverage or "sentence",
        "on_block": guard.on_block,
        "support": guard.support,
    }
    facts = {
        "policy": {name: value for name, value in policy.items() if isinstance(value, str)},
        "hasCorpus": bool(setup.corpus),
        "hasUpstream": bool(setup.upstream),
        "needsOwnKey": bool(setup.own_key),
        "passesKey": bool(setup.upstream and not setup.upstream_key),
    }
    page = fill(page_file(__package__, "page.html"), style=style, script=script, facts=escape(encode(facts)))
    allowed = f"script-src 'sha256-{script_hash(script)}'; style-src 'sha256-{script_hash(style)}'; connect-src 'self'"
    forbidden = "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    headers = {
        "content-security-policy": f"default-src 'none'; img-src data:; {allowed}; {forbidden}",
        "referrer-policy": "same-origin",
    }
    return page.encode(), headers
