"""The socket, the worker processes, what each does before its first request, and their log."""

from __future__ import annotations

import asyncio
import gc
import logging
import math
import os
import signal
import socket
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from ipaddress import ip_address
from multiprocessing import get_context
from typing import Any
from urllib.parse import urlsplit

import httptools
import uvicorn
from starlette.applications import Starlette
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.supervisors import Multiprocess

from guardrail._guard import Guard
from guardrail.audit.log import open_private
from guardrail.engine.exchange import Exchange
from guardrail.engine.gate import Draft
from guardrail.engine.steps import run
from guardrail.gateway.app import build_app
from guardrail.gateway.failures import without_message
from guardrail.gateway.metrics import SHARED_FOLDER
from guardrail.gateway.request import names_loopback
from guardrail.gateway.setup import OWN_KEY, GatewaySetup
from guardrail.types.errors import InputError

# The claim rewords its source, so that a support model is asked about it.
_SOURCE = "The ferry leaves the harbour every 20 minutes, and the crossing is free for children."
_ANSWER = "Children pay nothing for the ferry crossing, which starts every 20 minutes [1]."
_MAX_HEAD_BYTES = 65_536
_TURN_SECONDS = 0.0005
"""How long a checking thread keeps the interpreter. A small request waits this long at each of its dozens of steps."""


def get_ready(guard: Guard) -> None:
    if isinstance(guard.audit, str | os.PathLike):
        try:
            open_private(guard.audit).close()
        except OSError as error:
            raise InputError(f"the audit log {guard.audit} cannot be written: {error.strerror}") from None
    if guard.profile != "answer":  # the others would look the citation up
        return
    if guard.support == "judge":  # it needs a client's model and key, so only the rules are loaded
        guard = Guard()
    result, _ = run(Exchange(guard._policy, "", [_SOURCE]).check_silently(Draft([_ANSWER])))
    for finding in result.findings:
        if finding.rule == "check-failed":
            raise InputError(f"{finding.message}: {finding.help}")
    result.to_dict()


class _TimeoutProtocol(HttpToolsProtocol):
    """Drops a client that stalls while it sends or reads, for which uvicorn has no limit.

    It also declines an upgrade without losing the request's body. Java's client asks for one on every request.
    """

    def __init__(self, seconds: float, **options: Any) -> None:
        super().__init__(**options)
        self._seconds = seconds
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._head_bytes: int | None = 0
        self._plain_head = b""
        """The head of a request that asks for an upgrade, without that header."""

    def _await(self, what: str) -> None:
        if what not in self._timers:
            self._timers[what] = self.loop.call_later(self._seconds, self.transport.abort)

    def _got(self, what: str) -> None:
        if timer := self._timers.pop(what, None):
            timer.cancel()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await("request")

    def data_received(self, data: bytes) -> None:
        self._await("request")
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        self._unset_keepalive_if_required()
        while data:
            try:
                self.parser.feed_data(data)
                break
            except httptools.HttpParserUpgrade as upgrade:  # the parser has skipped the body, so a new one starts over
                data, self._plain_head = self._plain_head and self._plain_head + data[upgrade.args[0] :], b""
                self.parser = httptools.HttpRequestParser(self)
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)
            except httptools.HttpParserError:
                self.send_400_response("Invalid HTTP request received.")
                break
        if (self._head_bytes or 0) > _MAX_HEAD_BYTES:
            self.transport.abort()

    def on_headers_complete(self) -> None:
        if self.parser.should_upgrade() and any(name == b"upgrade" for name, _ in self.headers):
            start = b" ".join([self.parser.get_method(), self.url, f"HTTP/{self.parser.get_http_version()}".encode()])
            lines = [name + b": " + value for name, value in self.headers if name != b"upgrade"]
            self._plain_head = b"\r\n".join([start, *lines, b"\r\n"])
            return
        self._head_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        if self._plain_head:
            return
        self._head_bytes = 0
        self._got("request")
        super().on_message_complete()

    def pause_writing(self) -> None:
        self._await("reader")
        super().pause_writing()

    def resume_writing(self) -> None:
        self._got("reader")
        super().resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        for what in [*self._timers]:
            self._got(what)
        super().connection_lost(exc)


class _WorkerPool(Multiprocess):
    def terminate_all(self) -> None:
        """Close the socket and stop the workers, so that no new connection waits for one that accepts no more."""
        super().terminate_all()
        for listener in self.sockets:
            listener.close()


class _TextlessFormatter(logging.Formatter):
    def formatException(self, ei: Any) -> str:
        return without_message(ei[1])


_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"textless": {"()": _TextlessFormatter, "fmt": "%(asctime)s %(levelname)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "textless"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
}


def listen(setup: GatewaySetup, host: str, port: int) -> socket.socket:
    upstream = urlsplit(setup.upstream or "")
    if upstream.port == port and names_loopback(upstream.netloc) and names_loopback(host):
        raise InputError("--upstream is the gateway's own address; give the model's, or choose another --port")
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        if not (setup.own_key or ip_address(address[0]).is_loopback):
            raise InputError(f"other machines can reach {host}, so the gateway needs a key of its own; set {OWN_KEY}")
        listener = socket.create_server(address, family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error}; choose another --host or --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _ready_worker(setup: GatewaySetup) -> None:
    get_ready(setup.guard)
    sys.setswitchinterval(_TURN_SECONDS)
    gc.collect()
    gc.freeze()  # or each full collection stalls a request while it walks the modules and language data


def _ready_app(setup: GatewaySetup) -> Starlette:
    _ready_worker(setup)
    return build_app(setup)


def configure(setup: GatewaySetup, workers: int = 1, *, logs: bool = True) -> uvicorn.Config:
    protocol: Any = partial(_TimeoutProtocol, setup.limits.client_seconds)
    return uvicorn.Config(
        partial(_ready_app if workers > 1 else build_app, setup),
        factory=True,
        workers=workers,
        http=protocol,
        ws="none",
        lifespan="on",
        log_config=_LOGGING if logs else None,
        access_log=False,  # some clients put their key in the query
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=setup.limits.keep_alive_seconds,
        timeout_graceful_shutdown=math.ceil(setup.limits.seconds) + 1,
        timeout_worker_healthcheck=60,  # loading a model can hold a worker for many seconds
    )


def serve(setup: GatewaySetup, host: str, port: int, workers: int, on_listening: Callable[[str], object]) -> bool:
    """Run until SIGTERM or SIGINT, and then until the running requests have ended. False if it failed instead."""
    config = configure(setup, workers)
    with listen(setup, host, port) as listener:
        name, port = listener.getsockname()[:2]
        announce = partial(on_listening, f"http://{f'[{name}]' if ':' in name else name}:{port}")
        if workers == 1:
            _ready_worker(setup)
            server = uvicorn.Server(config)
            for stop in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises the signal again when it has finished
                signal.signal(stop, server.handle_exit)
            announce()
            server.run([listener])
            return True
        # One process goes first, to fetch a model once and name any fault once. This one is spared the memory.
        with ProcessPoolExecutor(1, get_context("spawn")) as scout:
            scout.submit(get_ready, setup.guard).result()
        with tempfile.TemporaryDirectory(prefix="guardrail-metrics-") as folder:
            os.environ[SHARED_FOLDER] = folder
            pool = _WorkerPool(config, [listener])
            announce()
            pool.run()
        return all(worker.exitcode != uvicorn.config.STARTUP_FAILURE for worker in pool.processes)
