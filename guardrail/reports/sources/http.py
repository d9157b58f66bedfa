"""One GET, with a deadline, a cap on its size, retries, and a check of which addresses a URL may lead to.

This is the only client for addresses that a model wrote. The gateway's is async, and calls the operator's upstream.
"""

from __future__ import annotations

import json
import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from ipaddress import IPv6Address, ip_address, ip_network
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urljoin, urlsplit

from guardrail.io.files import decode_page
from guardrail.reports.sources.interface import SourceUnavailable
from guardrail.types.errors import InputError

_GLOBAL_UNICAST = ip_network("2000::/3")
# Teredo and 6to4 carry IPv4 addresses, which may be private. The last is Azure's own service for its machines.
_DENIED = tuple(map(ip_network, ("2001::/32", "2002::/16", "192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32")))
if TYPE_CHECKING:
    from ssl import SSLContext

    import httpx2
    from tenacity import RetryCallState

MAX_BYTES = 5_000_000
MAX_REDIRECTS = 5
_ATTEMPTS = 3
_FIRST_BACKOFF = 0.2
_LONGEST_SILENCE = 10.0
_SHORTEST_SECRET = 8
_TLS_SETUP = threading.Lock()


def is_listed(host: str, port: int, allowed: Iterable[str]) -> bool:
    """Whether the host is in the list, whose entries are `name`, `name:port` or `*.name`."""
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


class Untrusted(SourceUnavailable):
    """Something answered, but TLS could not be set up with it."""


class _TransientFault(SourceUnavailable):
    """A fault that another attempt may not meet."""


class HttpReply(NamedTuple):
    url: str
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @property
    def location(self) -> str | None:
        """Where it redirects to, if it does."""
        if self.status not in (301, 302, 303, 307, 308) or "location" not in self.headers:
            return None
        return self.resolve(self.headers["location"])

    def resolve(self, target: str) -> str:
        try:
            return urljoin(self.url, target)
        except ValueError:
            raise SourceUnavailable(f"{host_of(self.url)} redirects to an address that cannot be read") from None

    @property
    def is_missing_from_api(self) -> bool:
        """Whether the API itself said 404. A web page that says so comes from a proxy or a wrong base URL."""
        return self.status in (404, 410) and "html" not in self.media_type

    def text(self) -> str:
        try:
            return decode_page(self.body, host_of(self.url), self.headers.get("content-type", ""))
        except InputError:
            raise SourceUnavailable(f"the reply from {host_of(self.url)} is not text") from None

    def json(self) -> Any:
        if self.status != 200:
            raise self.refusal()
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            raise SourceUnavailable(f"{host_of(self.url)} did not answer with JSON; check its url") from None

    def refusal(self) -> SourceUnavailable:
        causes = {401: ": credentials are missing or wrong", 403: ": access is denied", 404: ": check its url"}
        return SourceUnavailable(f"{host_of(self.url)} answered {self.status}{causes.get(self.status, '')}")


@dataclass(frozen=True, kw_only=True, repr=False)
class Http:
    """The requests of one lookup. Each gets a connection of its own, so none is reused under another name."""

    deadline: float
    """By `time.monotonic`."""
    pauses: dict[str, float]
    """By host, the `time.time` before which it asked not to be called. A source's lookups share it."""
    ca_file: str | os.PathLike[str] | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    secrets: Sequence[str | None] = ()
    """Removed from replies, in case a server echoes them."""
    retries_server_errors: bool = True
    unstated_pause: Callable[[HttpReply], float | None] = lambda _: None
    """For a service that may name no time: the seconds to wait, if the reply means that a rate limit is reached."""

    def get_within(self, base: str, url: str) -> HttpReply:
        """Follow redirects, but never away from `base`'s scheme, host and port, which own the credentials."""
        for _ in range(MAX_REDIRECTS + 1):
            if _origin(url) != _origin(base):
                raise SourceUnavailable(f"{host_of(base)} points to another host; if it has moved, change its url")
            reply = self.get(url)
            if reply.location is None:
                return reply
            url = reply.location
        raise SourceUnavailable(f"{host_of(base)} redirects more than {MAX_REDIRECTS} times")

    def get(self, url: str, addresses: Sequence[str] = ()) -> HttpReply:
        """Make one GET. With `addresses`, connect to those in turn and do not resolve the host's name again."""
        from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential, wait_random

        def is_out_of_time(state: RetryCallState) -> bool:
            return time.monotonic() + state.upcoming_sleep >= self.deadline

        stop: Callable[[RetryCallState], bool] = stop_after_attempt(_ATTEMPTS)
        attempts = Retrying(
            retry=retry_if_exception_type(_TransientFault),
            wait=wait_exponential(_FIRST_BACKOFF) + wait_random(0, _FIRST_BACKOFF / 2),
            stop=lambda state: stop(state) or is_out_of_time(state),
            reraise=True,
        )
        untried = iter([*addresses] * _ATTEMPTS)
        return attempts(lambda: self._attempt(url, next(untried, None)))

    def _attempt(self, url: str, address: str | None) -> HttpReply:
        host = host_of(url)
        while (rest := self.pauses.get(host, 0) - time.time()) > 0:
            if time.monotonic() + rest >= self.deadline:
                raise SourceUnavailable(f"{host} has a rate limit, and asks for a pause of {rest:.0f} s")
            time.sleep(rest)
        reply = self._send(url, address)
        if (pause := _pause_asked(reply.headers)) is None:
            pause = self.unstated_pause(reply)
        is_limited = reply.status == 429 or (reply.status == 403 and pause is not None)
        if not is_limited and not (self.retries_server_errors and reply.status in (408, 500, 502, 503, 504)):
            return reply
        if pause is not None:
            self.pauses[host] = max(self.pauses.get(host, 0), time.time() + pause)
        raise _TransientFault(f"{host} answered {reply.status}{': its rate limit is reached' * is_limited}")

    def _send(self, url: str, address: str | None) -> HttpReply:
        """Send by a bare transport, since a client would log each address, which is text from the draft."""
        import httpx2

        host, remaining = host_of(url), self.deadline - time.monotonic()
        if remaining <= 0:
            raise SourceUnavailable(f"the time ran out before {host} was asked")
        try:
            proxy = _proxy_for(url)
            request = self._request(httpx2.URL(url), None if proxy else address, min(remaining, _LONGEST_SILENCE))
            with httpx2.HTTPTransport(verify=_tls(self.ca_file, url), proxy=proxy) as transport:
                # Timeouts count for each read, so only this stops a server that drips its reply.
                watchdog = threading.Timer(remaining, transport.close)
                watchdog.daemon = True
                watchdog.start()
                try:
                    response = transport.handle_request(request)
                    return HttpReply(url, response.status_code, response.headers, self._body(response, host))
                finally:
                    watchdog.cancel()
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
            raise _fault(error, host) from None  # the library's message may quote a header

    def _request(self, url: httpx2.URL, address: str | None, timeout: float) -> httpx2.Request:
        import httpx2

        headers = {"Host": url.netloc.decode(), "User-Agent": "guardrail-citations", "Accept-Encoding": "gzip"}
        pinned = {"sni_hostname": url.raw_host.decode()} if address else {}
        return httpx2.Request(
            "GET",
            url.copy_with(host=address) if address else url,
            headers={**headers, **self.headers},
            extensions={"timeout": httpx2.Timeout(timeout).as_dict(), **pinned},
        )

    def _body(self, response: httpx2.Response, host: str) -> bytes:
        body = bytearray()
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > MAX_BYTES:
                raise SourceUnavailable(f"the reply from {host} is larger than {MAX_BYTES // 1_000_000} MB")
        if time.monotonic() >= self.deadline:
            raise SourceUnavailable(f"{host} did not answer in time")
        for secret in self.secrets:
            if secret and len(secret) >= _SHORTEST_SECRET:
                body = body.replace(secret.encode(), b"REDACTED")
        return bytes(body)


def host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


def _origin(url: str) -> tuple[str, str] | None:
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    return parts.scheme, parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")


def _proxy_for(url: str) -> str | None:
    from urllib.request import getproxies, proxy_bypass

    parts = urlsplit(url)
    proxies = {} if parts.hostname in ("localhost", "127.0.0.1", "::1") else getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _tls(ca_file: str | os.PathLike[str] | None, url: str) -> SSLContext:
    with _TLS_SETUP:  # or each of a draft's first lookups would load the system's certificates
        return _context(os.fspath(ca_file) if ca_file else None, is_needed=not url.startswith("http:"))


@cache
def _context(ca_file: str | None, *, is_needed: bool) -> SSLContext:
    import ssl

    import httpx2

    context = httpx2.create_ssl_context() if is_needed else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if ca_file:
        context.load_verify_locations(ca_file)
    return context


def _fault(error: BaseException, host: str) -> SourceUnavailable:
    import ssl

    import httpx2

    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLError):
        cause = cause.__cause__ or cause.__context__
    if cause and not isinstance(cause, ssl.SSLEOFError):
        return Untrusted(f"TLS with {host} failed; if it has an authority of its own, set ca_file to its certificate")
    if isinstance(error, httpx2.TimeoutException):
        return _TransientFault(f"{host} did not answer in time")
    kind = _TransientFault if isinstance(error, httpx2.NetworkError | httpx2.RemoteProtocolError) else SourceUnavailable
    return kind(f"{host} could not be reached ({type(error).__name__})")


def _pause_asked(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks us to wait, by `Retry-After` or by when its allowance is renewed."""
    from datetime import datetime
    from email.utils import parsedate_to_datetime

    readers: list[Callable[[str], float]]
    if given := headers.get("retry-after"):
        readers = [float, lambda text: parsedate_to_datetime(text).timestamp() - time.time()]
    elif headers.get("x-ratelimit-remaining") == "0" and (given := headers.get("x-ratelimit-reset")):
        readers = [
            lambda text: float(text) - time.time(),
            lambda text: datetime.fromisoformat(text).timestamp() - time.time(),
        ]
    else:
        return None
    for read in readers:
        try:
            return min(max(0.0, read(given)), 3600.0)
        except (ValueError, OverflowError):
            continue
    return None
