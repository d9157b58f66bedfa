"""Who may use the gateway, and whose key goes upstream."""

from __future__ import annotations

import hashlib
import hmac
from collections.abc import Mapping
from ipaddress import ip_address
from urllib.parse import urlsplit

from guardrail.gateway._failures import HttpFailure
from guardrail.gateway._setup import OWN_KEY, GatewaySetup

OWN_KEY_HEADER = "x-guardrail-key"
_KEY_HEADERS = ("authorization", "x-api-key", "api-key")
_ACCOUNT_HEADERS = ("openai-organization", "openai-project")


class Access:
    def __init__(self, setup: GatewaySetup) -> None:
        self._digest = _digest(setup.own_key) if setup.own_key else None
        self._upstream_key = setup.upstream_key

    def admit(self, headers: Mapping[str, str]) -> None:
        """With no key, loopback is the only fence, and any web page that the operator opens stands inside it."""
        if self._digest:
            if not any(self._is_own(headers.get(name, "")) for name in (*_KEY_HEADERS, OWN_KEY_HEADER)):
                message = "this gateway needs its own key; send it as the API key, or in the header X-Guardrail-Key"
                raise HttpFailure(401, "invalid_api_key", message, headers={"www-authenticate": "Bearer"})
            return
        host = headers.get("host", "")
        if not names_loopback(host):  # a site's own name can be made to resolve to 127.0.0.1
            message = f"without a key, the gateway answers only as localhost; for other names, set {OWN_KEY}"
            raise HttpFailure(403, "foreign_host", message)
        is_own_page = headers.get("origin", f"http://{host}") == f"http://{host}"
        if not is_own_page or headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            raise HttpFailure(403, "foreign_origin", "the gateway takes no requests from other sites' pages")

    def credentials(self, headers: Mapping[str, str], is_anthropic: bool) -> dict[str, str]:
        """The operator's key or else the client's, and never the gateway's own."""
        if key := self._upstream_key:
            return {"x-api-key": key} if is_anthropic else {"authorization": f"Bearer {key}"}
        given = ((name, headers.get(name)) for name in (*_KEY_HEADERS, *_ACCOUNT_HEADERS))
        return {name: value for name, value in given if value and not self._is_own(value)}

    def _is_own(self, value: str) -> bool:
        """Digests are compared, so that the time taken tells nothing of the key, not even its length."""
        return self._digest is not None and hmac.compare_digest(_digest(value.rpartition(" ")[2]), self._digest)


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def names_loopback(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname
        return name == "localhost" or ip_address(name or "").is_loopback
    except ValueError:
        return False
