"""A client that offers only the routes known to be safe. Whatever a later SDK adds is refused until it is listed."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from guardrail.adapters.codec import Json
from guardrail.adapters.sdk import Binding, StreamManager, connection_options, unsupported
from guardrail.adapters.settings import Settings
from guardrail.engine.replies import results_behind
from guardrail.engine.steps import Call, Steps, arun, run
from guardrail.types.errors import InputError
from guardrail.types.evidence import EvidenceLike

_CONNECTION = ("extra_headers", "extra_query", "timeout", "workspace_id", "user_profile_id")
_CLONES = ("copy", "with_options")
_HARMLESS = frozenset(
    "api_key auth_token auth_headers base_url close default_headers default_query is_closed max_retries organization "
    "project timeout user_agent".split()
)


class UnguardedRoute(InputError, AttributeError):
    """Raised for a route that is not checked. It is an `AttributeError` too, so that `hasattr` works."""


@dataclass(frozen=True)
class Routes:
    guarded: Mapping[str, Binding]
    """By dotted path, the resources whose `create`, `parse` and `stream` are checked."""
    passed: frozenset[str]
    """What returns no model text."""


class Proxy:
    def __init__(self, target: Any, routes: Routes, settings: Settings, in_async: bool, path: str = "") -> None:
        # The target lives in a closure, so that no attribute leads to the unguarded client.
        def find(name: str) -> Any:
            route = f"{path}.{name}".lstrip(".")
            wrapped = partial(Proxy, routes=routes, settings=settings, in_async=in_async)
            if route in routes.passed or route in _HARMLESS:
                return getattr(target, name)
            if route in _CLONES:
                return lambda **options: wrapped(getattr(target, name)(**options))
            if path in routes.guarded and name in ("create", "parse", "stream"):
                return getattr(_Resource(target, routes.guarded[path], settings, in_async), name)
            if any(f"{known}.".startswith(f"{route}.") for known in (*routes.guarded, *routes.passed)):
                return wrapped(getattr(target, name), path=route)
            raise UnguardedRoute(
                f"{route} is not available on a guarded client, since it could return unchecked model text; "
                f"use {' or '.join(list(routes.guarded)[:2])} (create, parse, stream), or the client that you wrapped"
            )

        vars(self).update(_find=find, _names=partial(dir, target), _label=path or type(target).__name__)
        vars(self)["_assign"] = partial(setattr, target)

    def __getattr__(self, name: str) -> Any:
        if name == "_find":  # a copy that has not been filled in yet
            raise AttributeError(name)
        found = self._find(name)
        if isinstance(found, Proxy) or name in ("create", "parse", "stream"):
            vars(self)[name] = found
        return found

    def __setattr__(self, name: str, value: object) -> None:
        if name not in _HARMLESS:
            raise UnguardedRoute(f"{name} cannot be set on a guarded client; set it on the client before wrapping it")
        self._assign(name, value)

    def __dir__(self) -> list[str]:
        return [name for name in self._names() if not name.startswith("_") and hasattr(self, name)]

    def __repr__(self) -> str:
        return f"<guarded {self._label}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class _Resource:
    def __init__(self, target: Any, binding: Binding, settings: Settings, in_async: bool) -> None:
        self._target = target
        self._binding = binding
        self._call = partial(binding.call, settings=settings, in_async=in_async)
        self._drive: Callable[[Steps[Any]], Any] = arun if in_async else run

    def create(
        self, *, evidence: EvidenceLike | None = None, prose_fields: Sequence[str] | None = None, **request: Any
    ) -> Any:
        self._binding.refuse_overrides(request)
        given: Json = {
            "evidence": evidence,
            "prose_fields": prose_fields,
            "send_to_judge": self._sender_for_judge(request),
        }
        return self._drive(self._call(request, self._create, **given))

    def _sender_for_judge(self, arguments: Json) -> Callable[[Json], Any]:
        return lambda request: self._create(connection_options(arguments, _CONNECTION) | request)

    def _create(self, request: Json) -> Any:
        return self._target.create(**request)

    def parse(self, **arguments: Any) -> Any:
        def steps() -> Steps[Any]:
            reply = yield Call(partial(self._helper, "parse", arguments, []), blocking=False)
            if results_behind(reply) is None:
                raise unsupported("parse")
            return reply

        return self._drive(steps())

    def stream(self, **arguments: Any) -> StreamManager:
        if arguments.get("response_id"):
            raise InputError("a stored response cannot be guarded; stream a new one")
        streams: list[Any] = []
        return StreamManager(self._helper("stream", arguments, streams), streams)

    def _helper(self, name: str, arguments: Json, replies: list[Any]) -> Any:
        """Run the SDK's own helper on a copy of the resource whose requests go through the gate."""
        evidence, prose_fields = arguments.pop("evidence", None), arguments.pop("prose_fields", None)
        self._binding.refuse_overrides(arguments)

        def post(path: str, *, body: Json, options: Json, **rest: Any) -> Steps[Any]:
            options = dict(options)
            parser = options.pop("post_parser", None)

            def send(request: Json) -> Any:
                return self._target._post(path, body=request, options=options, **rest)

            given: Json = {
                "evidence": evidence,
                "prose_fields": prose_fields,
                "send_to_judge": self._sender_for_judge(arguments),
            }
            replies.append((yield from self._call(body, send, parser=parser, **given)))
            return replies[-1]

        shadow = copy.copy(self._target)
        shadow._post = lambda path, **details: self._drive(post(path, **details))
        return getattr(shadow, name)(**arguments)
