"""Web addresses in a form that can be compared, for a citation's link."""

from __future__ import annotations

from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from guardrail._text.patterns import pattern

# Browsers and URL parsers disagree on where an address with one of these leads.
_AMBIGUOUS = pattern(r"[\x00-\x20\x7f\\]")


class Address(NamedTuple):
    host: str
    """With its port, unless that is the scheme's own. Empty for a relative address."""
    path: tuple[str, ...]
    query: str
    fragment: str


def read_address(url: str) -> Address | None:
    """`None` unless it is a plain HTTP or relative address, with no credentials and no way up from its path."""
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    path = tuple(name for name in map(unquote, parts.path.split("/")) if name not in ("", "."))
    if _AMBIGUOUS.search(url) or "@" in parts.netloc or ".." in path:
        return None
    is_relative = not parts.scheme and not url.startswith("//")
    if not is_relative and not (parts.scheme in ("http", "https") and parts.hostname):
        return None
    has_own_port = port not in (None, 443 if parts.scheme == "https" else 80)
    return Address((parts.hostname or "") + f":{port}" * has_own_port, path, parts.query, unquote(parts.fragment))


def same_address(link: str, url: str) -> bool:
    """A link may leave out the fragment, but not name another."""
    linked, true = read_address(link), read_address(url)
    return bool(linked and true and linked[:3] == true[:3] and linked.fragment in ("", true.fragment))


def path_under(link: str, base: str) -> tuple[str, ...] | None:
    """The rest of the link's path, if it lies under `base`. Forges and trackers ignore the case of that part."""
    linked, root = read_address(link), read_address(base)
    if not linked or not root or linked.host != root.host:
        return None
    start, rest = linked.path[: len(root.path)], linked.path[len(root.path) :]
    return rest if [name.lower() for name in start] == [name.lower() for name in root.path] else None
