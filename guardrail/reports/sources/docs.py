"""`[Docs:https://host/page#section:2024-01-15]`."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

from guardrail.reports.sources.http import MAX_REDIRECTS, Http, HttpReply, host_of, is_listed, public_addresses
from guardrail.reports.sources.interface import (
    Citation,
    Found,
    MalformedCitation,
    SourceNotFound,
    SourceUnavailable,
    staleness,
)
from guardrail.reports.sources.pages import HtmlPage, read_markdown, refresh_target, slug
from guardrail.reports.sources.settings import check_ca_file, check_number, read_address, same_address
from guardrail.text.patterns import pattern
from guardrail.types.errors import InputError

_HOST = pattern(r"(?:\*\.)?[\w.:\[\]-]+")
_TEXT_TYPE = pattern(r"text/.*|application/(?:.*\+)?(?:json|xml|yaml|x-yaml)|")
_LONGEST_URL = 2000
_HEADING = pattern(r"(?i)<h[1-6]")
_FEWEST_WORDS = 20


@dataclass(frozen=True, kw_only=True)
class Docs:
    allow_hosts: Sequence[str] = ()
    """Hosts that may have a private address: `name`, `name:port` or `*.name`."""
    allow_public: bool = True
    """Whether public hosts that are not listed are fetched too."""
    max_age_days: int = 30
    ca_file: str | os.PathLike[str] | None = None
    _pauses: dict[str, float] = field(default_factory=dict, init=False, repr=False, compare=False)

    name = "Docs"
    format = "[Docs:https://host/page#section:YYYY-MM-DD], with the day it was read; the section is optional"

    def __post_init__(self) -> None:
        hosts = self.allow_hosts
        if isinstance(hosts, str) or not all(isinstance(host, str) and _HOST.fullmatch(host) for host in hosts):
            raise InputError('allow_hosts must be a list of host names with no scheme, such as ["docs.example.com"]')
        check_number("max_age_days", self.max_age_days, 0, 100_000)
        check_ca_file(self.ca_file)
        object.__setattr__(self, "allow_hosts", tuple(hosts))

    @staticmethod
    def verify(citation: Citation) -> Found:
        cited, written_day = citation.fields(2)
        url, _, section = cited.partition("#")
        if not _is_fetchable(url) or len(cited) > _LONGEST_URL:
            raise MalformedCitation("its address is not a plain http:// or https:// one")
        day = citation.day(written_day)
        page = citation.look_up(url)
        anchor = "#" + section.replace(" ", "%20") if section else ""
        text = _section_of(page, section)
        return Found(
            text=text,
            status="200",
            title=page["title"] or None,
            url=url + anchor,
            stale=staleness(day, citation, page["max_age_days"]),
            link_matches=any(
                same_address(citation.link or "", address + (anchor or _own_anchor(citation.link, page)))
                for address in (url, page["url"])
            ),
        )

    def fetch(self, key: str, timeout: float) -> dict[str, Any]:
        http = Http(
            deadline=time.monotonic() + timeout,
            pauses=self._pauses,
            ca_file=self.ca_file,
            headers={"Accept": "text/html, text/*;q=0.9, */*;q=0.1"},
        )
        url = key
        for _ in range(MAX_REDIRECTS + 1):
            reply = http.get(url, self._addresses(url))
            outcome = reply.location or _read(reply, key)
            if isinstance(outcome, dict):
                return {**outcome, "max_age_days": self.max_age_days}
            url = outcome.replace(" ", "%20")
            if not _is_fetchable(url):
                raise SourceUnavailable(f"{host_of(reply.url)} redirects to an address that is not plain HTTP")
        raise SourceUnavailable(f"the page redirects more than {MAX_REDIRECTS} times")

    def _addresses(self, url: str) -> list[str]:
        """The checked addresses to connect to; none for an allowed host, which is reached by its name."""
        import httpx2

        try:
            parts = httpx2.URL(url)  # the parser that makes the request, so that the two cannot disagree
        except httpx2.InvalidURL:
            raise SourceUnavailable("the address cannot be read") from None
        host, port = parts.raw_host.decode(), parts.port or (443 if parts.scheme == "https" else 80)
        if is_listed(host, port, self.allow_hosts):
            return []
        if not self.allow_public:
            raise SourceUnavailable(f"{host} is not in allow_hosts")
        return public_addresses(host, port)


def _read(reply: HttpReply, cited: str) -> dict[str, Any] | str:
    """The page or, if it only sends its reader on, the address."""
    if reply.status in (404, 410):
        raise SourceNotFound(f"{cited} answers {reply.status}")
    if reply.status != 200:
        raise reply.refusal()
    if not _TEXT_TYPE.fullmatch(reply.media_type):
        raise SourceUnavailable(f"the page is {reply.media_type[:60]}, and only HTML and text can be read")
    markup, url = reply.text(), reply.url.partition("#")[0]
    if "html" not in reply.media_type and (reply.media_type or markup.lstrip()[:1] != "<"):
        return {"url": url, **read_markdown(markup)._asdict(), "is_scripted": False}
    html = HtmlPage(markup)
    target = reply.resolve(refresh_target(reply.headers.get("refresh") or html.refresh) or url)
    if target.partition("#")[0] != url:
        return target
    return {"url": url, **html.page()._asdict(), "is_scripted": _is_scripted(markup, html.text)}


def _is_fetchable(url: str) -> bool:
    address = read_address(url.replace("/../", "/"))  # a way up is harmless where no token is sent
    return bool(address and address.host)


def _is_scripted(markup: str, text: str) -> bool:
    """Whether a page is drawn by scripts: it has some, but no heading and hardly any text."""
    return "<script" in markup and not _HEADING.search(markup) and len(text.split()) < _FEWEST_WORDS


def _own_anchor(link: str | None, page: dict[str, Any]) -> str:
    """Where the whole page is cited, a link may lead to any of its sections."""
    fragment = urlsplit(link).fragment if link and read_address(link) else ""
    return f"#{fragment}" if unquote(fragment) in page["sections"] else ""


def _section_of(page: dict[str, Any], section: str) -> str:
    name = unquote(section.partition(":~:")[0])
    for spelling in (section, name, f"user-content-{name}", slug(name)):
        if name and spelling in page["sections"]:
            return str(page["text"][slice(*page["sections"][spelling])]).strip()
    if name in ("", "top") and (page["text"].strip() or not page["is_scripted"]):
        return str(page["text"]).strip()
    if page["is_scripted"] or name.startswith(("!", "/")):
        raise SourceUnavailable("the page is drawn by scripts, which are not run")
    from difflib import get_close_matches

    closest = get_close_matches(name[:100], [known for known in page["sections"] if len(known) < 100][:500], n=1)
    raise SourceNotFound(f"the page has no section #{name}" + (f"; the closest is #{closest[0]}" if closest else ""))
