"""All that the operator chooses. No request changes any of it, and each worker is given a copy."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from guardrail._guard import Guard
from guardrail.adapters.gathering import PromptSources
from guardrail.types.errors import InputError
from guardrail.types.evidence import Evidence

OWN_KEY = "GUARDRAIL_KEY"
UPSTREAM_KEY = "GUARDRAIL_UPSTREAM_KEY"
API_VERSION = "api-version"
DEPLOYMENTS = "/openai/deployments/"


@dataclass(frozen=True, kw_only=True)
class GatewayLimits:
    body_bytes: int = 10_000_000
    seconds: float = 600
    """For a whole request, with its repairs or its stream."""
    client_seconds: float = 30
    """For a client to send its request, or to take more of a reply."""
    requests: int = 400
    """At once, in one worker. Each holds two sockets, and many systems give a process 1,024."""
    keep_alive_seconds: int = 75
    """For an idle connection. It must be longer than a load balancer keeps its own."""


@dataclass(frozen=True, kw_only=True)
class GatewaySetup:
    guard: Guard
    upstream: str | None = None
    corpus: Sequence[Evidence] = field(default=(), repr=False)
    top: int = 8
    prose_fields: Sequence[str] | None = None
    prompt_sources: PromptSources = "all"
    unchecked_models: Sequence[str] = ()
    renumbers: bool = False
    limits: GatewayLimits = field(default_factory=GatewayLimits)
    own_key: str | None = field(default=None, repr=False)
    upstream_key: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.upstream is not None:
            object.__setattr__(self, "upstream", _base_url(self.upstream))
        for name, key in ((OWN_KEY, self.own_key), (UPSTREAM_KEY, self.upstream_key)):
            if key is not None and not (key and all("!" <= character <= "~" for character in key)):
                raise InputError(f"{name} must be printable ASCII with no spaces, since it is sent in a header")
        if not self.upstream and (self.guard.support == "judge" or self.guard.judge_model):
            raise InputError("the judge needs a model; add --upstream URL")
        if self.unchecked_models and not self.upstream:
            raise InputError("--unchecked-model has no effect without an upstream; add --upstream URL")
        if DEPLOYMENTS in (self.upstream or "") and (self.unchecked_models or self.guard.judge_model):
            raise InputError("--upstream names one deployment, so no other model can be called; end it at /openai")
        if self.renumbers and self.guard.on_block == "monitor":
            raise InputError('on_block="monitor" leaves every reply as it is; leave --renumber out')
        if self.upstream_key and not self.upstream:
            raise InputError(f"{UPSTREAM_KEY} has no effect without an upstream; add --upstream URL")
        if self.upstream_key and not self.own_key:
            raise InputError(f"whoever reaches the gateway could spend {UPSTREAM_KEY}; set {OWN_KEY} too")
        if self.upstream_key and self.upstream_key == self.own_key:
            raise InputError(f"{OWN_KEY} is given to clients, so it must differ from {UPSTREAM_KEY}")


def _base_url(given: str) -> str:
    """Check the upstream's address. No message repeats it, since it may hold a key."""
    try:
        parts = urlsplit(given.strip())
        has_host = re.fullmatch(r"[\w:-]+(?:\.[\w-]+)*\.?", parts.hostname or "") is not None
        is_usable = parts.scheme in ("http", "https") and has_host and parts.port != 0 and " " not in parts.path
    except ValueError:
        is_usable = False
    if not is_usable:
        raise InputError("--upstream must be an http or https address, such as https://api.openai.com/v1")
    if "@" in parts.netloc or parts.fragment or not re.fullmatch(rf"(?:{API_VERSION}=[\w.-]+)?", parts.query):
        raise InputError(
            f"--upstream can have no user, password or query but {API_VERSION}; put a key in {UPSTREAM_KEY}"
        )
    path = parts.path.rstrip("/")
    if path.endswith(("/chat/completions", "/responses", "/messages")):
        raise InputError("--upstream is the base URL, without a route; end it at /v1")
    is_azure = parts.query or (parts.hostname or "").endswith(".azure.com")
    return parts._replace(path=path or ("/openai" if is_azure else "/v1")).geturl()
