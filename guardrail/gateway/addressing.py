"""Where a call goes upstream, which header holds its key there, and how that key is kept out of errors."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from yarl import URL

from guardrail.adapters.codec import Json
from guardrail.gateway.failures import HttpFailure
from guardrail.gateway.request import KEY_HEADERS
from guardrail.gateway.setup import API_VERSION, DEPLOYMENTS
from guardrail.text.patterns import pattern

_SENT_PARAMETERS = ("beta", "limit", "after_id", "before_id", "lifecycle", "lifecycle[]")
_READ_OWN_HEADERS = (".anthropic.com", ".azure.com")
_BY_DEPLOYMENT = ("/chat/completions", "/embeddings")
_DEPLOYMENT_NAME = pattern(r"(?a)\w[\w.-]*")
_TOKEN = pattern(r"[\w*.…+/=~-]*[\w*=]")
_QUOTED_LENGTH = 8


class Addressing:
    def __init__(self, base_url: str) -> None:
        self.base = URL(base_url)
        self._version = self.base.query.get(API_VERSION)
        root, _, self._deployment = self.base.path.partition(DEPLOYMENTS)
        self._root = self.base.with_path(f"{root}/openai" if self._deployment else root)
        self._may_be_azure = bool(self._version or self._deployment or root == "/openai")

    def call(
        self, path: str, model: object, parameters: Iterable[tuple[str, str]], keys: Mapping[str, str]
    ) -> tuple[URL, dict[str, str]]:
        """The address of one call, and its headers for the `keys` as the client or the operator gave them."""
        given = list(parameters)
        query = [(name, value) for name, value in given if name in _SENT_PARAMETERS]
        version = self._may_be_azure and (self._version or dict(given).get(API_VERSION))
        url, headers = self._root, dict(keys)
        if version:
            query.append((API_VERSION, version))
        if (version or self._deployment) and path in _BY_DEPLOYMENT:
            url = url / "deployments" / (self._deployment or _deployment_of(model))
        if key := next(iter(keys_in(keys)), None):
            if version and not key.startswith("eyJ"):  # there, a Bearer value must be a token from Entra ID
                headers = {name: value for name, value in keys.items() if name not in KEY_HEADERS} | {"api-key": key}
            elif not (self.base.host or "").endswith(_READ_OWN_HEADERS):  # vLLM reads no other header, on any route
                headers.setdefault("authorization", f"Bearer {key}")
        url = url / path[1:]
        return url.with_query(query) if query else url, headers


def _deployment_of(model: object) -> str:
    if not (isinstance(model, str) and _DEPLOYMENT_NAME.fullmatch(model)):
        raise HttpFailure(404, "model_not_found", "model must be the name of one of the Azure resource's deployments")
    return model


def keys_in(headers: Mapping[str, str]) -> list[str]:
    """The keys in a call's headers. Azure's client fills the Bearer header too, so its own header comes first."""
    return [headers[name].rpartition(" ")[2] for name in reversed(KEY_HEADERS) if headers.get(name)]


def hide_keys(reply: Json, keys: Mapping[str, str]) -> Json:
    """Blank out each word of a reply's errors that quotes a key or a part of one, wherever an API puts its errors."""
    choices = reply.get("choices")
    for holder in (reply, reply.get("response"), *(choices if isinstance(choices, list) else ())):
        if isinstance(holder, dict) and holder.get("error"):
            holder["error"] = without_keys(holder["error"], keys)
    return without_keys(reply, keys) if reply.get("type") == "error" else reply


def without_keys(value: Any, keys: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {name: without_keys(each, keys) for name, each in value.items()}
    if isinstance(value, list):
        return [without_keys(each, keys) for each in value]
    if not isinstance(value, str):
        return value
    secrets = [key for key in keys_in(keys) if len(key) >= _QUOTED_LENGTH]
    parts = {key[start : start + _QUOTED_LENGTH] for key in secrets for start in range(len(key) - _QUOTED_LENGTH + 1)}
    for key in secrets:
        value = value.replace(key, "[key]")
    return _TOKEN.sub(lambda word: "[key]" if any(part in word[0] for part in parts) else word[0], value)
