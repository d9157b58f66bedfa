"""`[Env:name:healthy:2025-08-21]`: a cluster or deployment, by the health of its API and its console."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from guardrail.reports.sources.http import Http, Untrusted
from guardrail.reports.sources.interface import Citation, Found, MalformedCitation, SourceUnavailable, staleness
from guardrail.reports.sources.pages import HtmlPage
from guardrail.reports.sources.settings import (
    check_ca_file,
    check_number,
    check_url,
    check_variable,
    read_address,
    secret_in,
)
from guardrail.text.patterns import pattern
from guardrail.types.errors import InputError

_NAME = pattern(r"\w[\w.-]{0,99}")
_HEALTHS = ("healthy", "unhealthy", "unknown")
_LONGEST_REPLY = 20_000


@dataclass(frozen=True, kw_only=True)
class Environment:
    api_url: str | None = None
    console_url: str | None = None
    token_env: str | None = None
    """The environment variable with a bearer token, which goes to `api_url` only."""
    max_age_days: int = 1
    ca_file: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        if self.api_url is None and self.console_url is None:
            raise InputError("an environment needs an api_url, a console_url or both")
        for name in ("api_url", "console_url"):
            if (url := getattr(self, name)) is not None:
                check_url(name, url)
        check_variable("token_env", self.token_env)
        check_number("max_age_days", self.max_age_days, 0, 100_000)
        check_ca_file(self.ca_file)


@dataclass(frozen=True)
class Env:
    environments: Mapping[str, Environment]
    """By the name that citations use."""
    _pauses: dict[str, float] = field(default_factory=dict, init=False, repr=False, compare=False)

    name = "Env"
    format = "[Env:name:health:YYYY-MM-DD], where the health is healthy, unhealthy or unknown, with the day it was seen"

    def __post_init__(self) -> None:
        for name, environment in self.environments.items():
            if not _NAME.fullmatch(name):
                raise InputError(f"the environment name {name!r} may hold only letters, digits, '.', '_' and '-'")
            if not isinstance(environment, Environment):
                raise InputError(f"the environment {name} must be an Environment(api_url=..., console_url=...)")
        object.__setattr__(self, "environments", dict(self.environments))

    @staticmethod
    def verify(citation: Citation) -> Found:
        name, health, written_day = citation.fields(3)
        if not _NAME.fullmatch(name):
            raise MalformedCitation("it does not name an environment")
        if (health := health.lower()) not in _HEALTHS:
            raise MalformedCitation("its health is not healthy, unhealthy or unknown")
        day = citation.day(written_day)
        seen = citation.look_up(name.lower())
        if seen["health"] == "unknown" != health:
            raise SourceUnavailable(f"the health of {name} cannot be told: {seen['summary']}")
        linked = read_address(citation.link or "")
        return Found(
            text=f"The {name} environment (cluster) is {seen['health']} on {citation.today}.\n{seen['text']}",
            status=seen["health"],
            url=seen["urls"][-1],
            mismatches=[f"{name} is {seen['health']}, not {health}: {seen['summary']}"] * (seen["health"] != health),
            stale=staleness(day, citation, seen["max_age_days"]),
            correction=f"{name}:{seen['health']}:{citation.today}",
            link_matches=bool(
                linked and any(linked.host == own.host for own in map(read_address, seen["urls"]) if own)
            ),
        )

    def fetch(self, key: str, timeout: float) -> dict[str, Any]:
        environment = next((found for name, found in self.environments.items() if name.lower() == key), None)
        if environment is None:
            raise SourceUnavailable(
                f"no environment {key} is configured, only {', '.join(self.environments) or 'none'}"
            )
        deadline = time.monotonic() + timeout
        urls = {"API": environment.api_url, "console": environment.console_url}
        probes = [self._probe(environment, part, url, deadline) for part, url in urls.items() if url]
        healths = {health for health, _, _ in probes}
        return {
            "health": next(health for health in ("unhealthy", "unknown", "healthy") if health in healths),
            "summary": "; ".join(summary for _, summary, _ in probes),
            "text": "\n".join(f"It is {health}: {summary}.\n{reply}" for health, summary, reply in probes),
            "urls": [url.partition("?")[0] for url in urls.values() if url],  # a query may hold a key
            "max_age_days": environment.max_age_days,
        }

    def _probe(self, environment: Environment, part: str, url: str, deadline: float) -> tuple[str, str, str]:
        """Its health, that in words, and its reply. A redirect is not followed, since a login page answers 200."""
        token = secret_in(environment.token_env) if part == "API" else None
        http = Http(
            deadline=deadline,
            pauses=self._pauses,
            ca_file=environment.ca_file,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            secrets=(token,),
            retries_server_errors=False,
        )
        try:
            reply = http.get(url)
        except Untrusted as fault:
            return "unknown", str(fault), ""
        health = "healthy" if 200 <= reply.status < 300 else "unhealthy" if reply.status >= 500 else "unknown"
        try:
            text = reply.text()[:_LONGEST_REPLY]
        except SourceUnavailable:  # health goes by the status alone
            text = ""
        return (
            health,
            f"the {part} answers {reply.status}",
            HtmlPage(text).text if "html" in reply.media_type else text,
        )
