import ssl

import pytest
import trustme

from guardrail.sources import Env, Environment
from tests.sources.world import Answer, check, days_ago, rules


def staging(server, **settings):
    return Env({"staging": Environment(api_url=f"{server.url}/readyz", console_url=f"{server.url}/health", **settings)})


def cite(env, health="healthy", age=0, name="staging", claim="The staging cluster was probed"):
    return check(f"{claim} [Env:{name}:{health}:{days_ago(age)}].", env)


@pytest.mark.parametrize(
    ("api", "console", "cited", "expected"),
    [
        (200, 200, "healthy", []),
        (500, 200, "unhealthy", []),
        (200, 503, "unhealthy", []),
        (401, 200, "unknown", []),
        (200, 200, "unhealthy", ["source-mismatch"]),
        (200, 200, "unknown", ["source-mismatch"]),
        (200, 503, "healthy", ["source-mismatch"]),
        (403, 200, "healthy", ["check-failed"]),
        (403, 200, "unhealthy", ["check-failed"]),
        (200, 302, "healthy", ["check-failed"]),
        (429, 200, "unknown", ["check-failed"]),
        (200, 200, "fine", ["malformed-citation"]),
    ],
)
def test_health(server, api, console, cited, expected):
    server.on("/readyz", Answer("ok", api)).on("/health", Answer("ok", console, {"Location": "/readyz"}))
    assert rules(cite(staging(server), cited)) == expected


@pytest.mark.parametrize(("age", "limit", "expected"), [(1, 1, []), (2, 1, ["stale-citation"]), (2, 7, [])])
def test_the_date_is_recent(server, age, limit, expected):
    assert rules(cite(staging(server.on("*", "ok"), max_age_days=limit), age=age)) == expected


@pytest.mark.parametrize("health", ["healthy", "unhealthy", "unknown"])
def test_no_answer_verifies_nothing(server, network, health):
    network.routes.clear()
    assert rules(cite(staging(server), health)) == ["check-failed"]


def test_an_untrusted_certificate_is_unknown_health(serve):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    env = staging(serve(tls))
    assert (rules(cite(env, "unknown")), rules(cite(env, "unhealthy"))) == ([], ["check-failed"])


def test_an_environment_that_is_not_configured(server):
    [finding] = cite(staging(server), name="prod").findings
    assert finding.rule == "check-failed" and "staging" in finding.message


def test_the_replies_are_the_evidence(server):
    env = staging(server.on("*", {"nodes": 6}))
    assert rules(cite(env, claim="Staging is healthy, with 6 nodes")) == []
    assert rules(cite(env, claim="Staging is healthy, with 9 nodes")) == ["number-not-found"]


def test_the_token_goes_to_the_api_alone(server, monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cret")
    cite(staging(server.on("*", "ok"), token_env="TOKEN"))
    assert [request.headers["Authorization"] for request in server.requests] == ["Bearer s3cret", None]
