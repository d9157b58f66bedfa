"""Web addresses, the limits on lookups, and the checks that a source's settings get when it is made."""

from __future__ import annotations

import os
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from guardrail.reports.sources.interface import SourceUnavailable
from guardrail.text.patterns import pattern
from guardrail.types.errors import InputError

# Browsers and URL parsers disagree on where an address with one of these leads.
_AMBIGUOUS = pattern(r"[\x00-\x20\x7f\\]")
_VARIABLE = pattern(r"[A-Za-z_][A-Za-z0-9_]*")
_HEADER_SAFE = pattern(r"[!-~]+")


class Address(NamedTuple):
    host: str
    """With its port, unless that is the scheme's own. Empty for a relative address."""
    path: tuple[str, ...]
    query: str
    fragment: str


def read_address(url: str) -> Address | None:
    """Parse a plain HTTP or relative address. Return `None` if it has credentials or a way up from its path."""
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
    """Whether a link leads to the address. It may leave out the fragment, but not name another."""
    linked, true = read_address(link), read_address(url)
    return bool(linked and true and linked[:3] == true[:3] and linked.fragment in ("", true.fragment))


def path_under(link: str, base: str) -> tuple[str, ...] | None:
    """The rest of the link's path, if it lies under `base`. Forges and trackers ignore the case of that part."""
    linked, root = read_address(link), read_address(base)
    if not linked or not root or linked.host != root.host:
        return None
    start, rest = linked.path[: len(root.path)], linked.path[len(root.path) :]
    return rest if [name.lower() for name in start] == [name.lower() for name in root.path] else None


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Put one in the list of sources to change the defaults. What passes a limit is `check-failed`."""

    max_citations: int = 200
    """Different citations in one draft."""
    timeout: float = 30
    """Seconds for all the lookups of one draft."""
    concurrency: int = 12
    """Citations of one draft that are verified at once."""
    cache_seconds: float = 60
    """How long a guard remembers a source's answer; 0 for not at all."""

    def __post_init__(self) -> None:
        check_number("max_citations", self.max_citations, 1, 100_000)
        check_number("timeout", self.timeout, 0.001, 3600, is_whole=False)
        check_number("concurrency", self.concurrency, 1, 256)
        check_number("cache_seconds", self.cache_seconds, 0, 86_400, is_whole=False)

    def _now(self) -> datetime:
        return datetime.now().astimezone()


def check_number(name: str, given: float, least: float, most: float, *, is_whole: bool = True) -> None:
    if type(given) not in ((int,) if is_whole else (int, float)) or not least <= given <= most:
        raise InputError(f"{name} must be a {'whole ' * is_whole}number from {least} to {most}, not {given!r}")


def check_url(name: str, given: object) -> None:
    """Check a URL setting. No message quotes it, since it may hold a password."""
    if not isinstance(given, str) or not (address := read_address(given)) or not address.host:
        raise InputError(f"{name} must start with http:// or https://, and hold no spaces, user name or password")


def check_variable(name: str, given: object) -> None:
    if given is not None and not (isinstance(given, str) and _VARIABLE.fullmatch(given)):
        raise InputError(f"{name} must be the name of an environment variable, not its value")


def check_ca_file(given: str | os.PathLike[str] | None) -> None:
    if given is not None and not os.path.isfile(given):
        raise InputError(f"ca_file {os.fspath(given)} is not a file; give the path of a PEM certificate")


def secret_in(variable: str | None) -> str | None:
    """The secret in an environment variable, read at each lookup so that no guard, pickle or repr holds it."""
    if variable is None:
        return None
    value = os.environ.get(variable, "").strip()
    if not _HEADER_SAFE.fullmatch(value):
        # A name in mixed case may be a token that was pasted in its place.
        name = f"the environment variable {variable}" if variable.isupper() else "the credential's environment variable"
        raise SourceUnavailable(f"{name} {'holds characters that no credential has' if value else 'is not set'}")
    return value
