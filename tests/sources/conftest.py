import os
import socket
from ipaddress import ip_address

import pytest

from tests.sources.world import Repository, Server


class Network:
    """A resolver of made-up names, and a fence: whatever the code does, it reaches only this test's servers."""

    def __init__(self):
        self.names = {}
        """A name's addresses, or a function that gives them."""
        self.routes = {}
        """By address and port, the loopback port that stands in for it."""
        self.tried = []

    def open(self, port, address="127.0.0.1"):
        self.routes[address, port] = port

    def resolve(self, host, port, *_, **__):
        known = self.names.get(host, [host])
        try:
            addresses = [ip_address(address) for address in (known() if callable(known) else known)]
        except ValueError:
            raise socket.gaierror(socket.EAI_NONAME, "unknown name") from None
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (str(address), port)) for address in addresses]


@pytest.fixture(autouse=True)
def network(monkeypatch):
    fake, connect = Network(), socket.socket.connect

    def fenced(self, address):
        fake.tried.append(address[:2])
        if address[:2] not in fake.routes:
            raise ConnectionRefusedError
        return connect(self, ("127.0.0.1", fake.routes[address[:2]]))

    monkeypatch.setattr(socket, "getaddrinfo", fake.resolve)
    monkeypatch.setattr(socket.socket, "connect", fenced)
    monkeypatch.setattr("guardrail.reports.sources.http._FIRST_BACKOFF", 0.002)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return fake


@pytest.fixture
def serve(network):
    servers = []

    def start(tls=None):
        servers.append(Server(tls))
        network.open(servers[-1].port)
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "repository")
