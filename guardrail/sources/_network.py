"""Which addresses a model-written URL may lead to."""

from __future__ import annotations

from collections.abc import Iterable
from ipaddress import IPv6Address, ip_address, ip_network

from guardrail.sources._interface import SourceUnavailable

_GLOBAL_UNICAST = ip_network("2000::/3")
# Teredo and 6to4 carry IPv4 addresses, which may be private. The last is Azure's own service for its machines.
_DENIED = tuple(map(ip_network, ("2001::/32", "2002::/16", "192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32")))


def is_listed(host: str, port: int, allowed: Iterable[str]) -> bool:
    """An entry is `name`, `name:port` or `*.name`."""
    host = host.rstrip(".")
    spellings = (host, f"[{host}]", f"[{host}]:{port}") if ":" in host else (host, f"{host}:{port}")
    return any(
        spelling == entry or (entry.startswith("*.") and spelling.endswith(entry[1:]))
        for entry in map(str.lower, allowed)
        for spelling in spellings
    )


def public_addresses(host: str, port: int) -> list[str]:
    """What the name resolves to, if all of that is public. The resolver also reads spellings such as `0x7f.1`."""
    import socket

    try:
        answers = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise SourceUnavailable(f"the name {host} could not be resolved") from None
    addresses = sorted(dict.fromkeys(str(answer[4][0]) for answer in answers), key=lambda address: ":" in address)
    if not addresses or not all(map(_is_public, addresses)):
        raise SourceUnavailable(f"{host} is a private, loopback or link-local address, and is not in allow_hosts")
    return addresses


def _is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address) and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in network for network in _DENIED)
