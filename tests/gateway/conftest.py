import socket

import pytest

from guardrail import Guard
from guardrail.gateway.setup import GatewayLimits, GatewaySetup
from tests.gateway.serving import AsCommand, InThread


@pytest.fixture
def running(monkeypatch):
    for name in ("GUARDRAIL_KEY", "GUARDRAIL_UPSTREAM_KEY", "PROMETHEUS_MULTIPROC_DIR"):
        monkeypatch.delenv(name, raising=False)
    gateways = []
    yield lambda gateway: gateways.append(gateway) or gateway
    for gateway in gateways:
        gateway.close()


@pytest.fixture
def serve(provider, running):
    """Start a gateway before the scripted provider."""

    def start(options=None, limits=None, **setup):
        guard = Guard(conversation=True, tool_evidence=True, **(options or {}))
        setup = {"upstream": provider.url, "limits": GatewayLimits(**(limits or {})), **setup}
        return running(InThread(GatewaySetup(guard=guard, **setup)))

    return start


@pytest.fixture
def launch(running):
    return lambda *arguments, **environment: running(AsCommand(arguments, environment))


@pytest.fixture
def heard(provider):
    """The path and headers of each request that reaches the provider, which also sets a cookie and answers GET."""
    requests = []

    class Listening(provider._server.RequestHandlerClass):
        def parse_request(self):
            is_read = super().parse_request()
            requests.append((self.path, {name.lower(): value for name, value in self.headers.items()}))
            return is_read

        def end_headers(self):
            extras = {"Set-Cookie": "who=first", "Retry-After": "7", "X-Request-Id": "req_1", "X-Draft": "Unicorns"}
            for name, value in (extras | {"Location": f"{provider.url}/elsewhere"}).items():
                self.send_header(name, value)
            super().end_headers()

        def do_GET(self):
            self._send(200, "application/json", '{"object": "list", "data": [{"id": "scripted"}]}')

    provider._server.RequestHandlerClass = Listening
    return requests


@pytest.fixture
def silent():
    """An upstream that never answers by itself."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(20)
        yield listener, f"http://127.0.0.1:{listener.getsockname()[1]}"
