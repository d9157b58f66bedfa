"""What all sources share: settings, retries, secrecy, limits, the cache, sources of one's own, and replay."""

import asyncio
import json
import logging
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest
from openai import OpenAI

from guardrail import Guard, InputError, build_grounded_prompt
from guardrail.io.resources import schema_validator
from guardrail.reports.lookups import Lookups
from guardrail.reports.replay import recorded_lookups, replaying
from guardrail.sources import Code, Docs, Env, Environment, Found, GitHub, Jira, Limits, SourceNotFound
from tests.helpers.laws import NOTICE
from tests.sources.world import CLAIM, GO, Answer, check, days_ago, pull, rules, ticket

TOKEN = "tok-0123456789"


def cited(number=1):
    return f"{CLAIM} [JIRA:ABC-{number}:In Progress:2024-01-15].\n"


@pytest.fixture
def jira(server, monkeypatch):
    monkeypatch.setenv("JIRA_TOKEN", TOKEN)
    server.on("*", ticket())
    return Jira(url=server.url, token_env="JIRA_TOKEN")


class Wiki:
    name = "Wiki"
    format = "[Wiki:page:revision]"

    def verify(self, citation):
        page, revision = citation.fields(2)
        latest, text = citation.look_up(page)
        mismatches = [f"the revision is {latest}"] * (revision != latest)
        return Found(text=text, url=f"https://wiki.test/{page}", mismatches=mismatches)

    def fetch(self, key, timeout):
        if key == "broken":
            raise KeyError(TOKEN)
        if key != "upgrades":
            raise SourceNotFound("no such page")
        return "7", CLAIM


@pytest.mark.parametrize(
    "body",
    [
        *("JIRA:ABC-1:Open:2024-01-15", "GitHub:o/r#1:open:a1b2c3d", "Docs:https://docs.test/:2024-01-15"),
        *("Code:a.go:1:a1b2c3d", "Env:staging:healthy:2024-01-15"),
    ],
)
def test_an_unconfigured_source_is_never_called(network, body):
    [finding] = check(f"{CLAIM} [{body}].").findings
    assert (finding.rule, network.tried) == ("check-failed", [])
    assert f"[sources.{body.partition(':')[0].lower()}]" in finding.message


def test_a_passing_fault_is_retried(jira, server):
    server.on("*", Answer(status=502), Answer(status=429), ticket())
    assert (check(cited(), jira).status, len(server.requests)) == ("grounded", 3)


def test_a_lasting_fault_is_not(jira, server):
    server.on("*", Answer(status=401))
    assert (rules(check(cited(), jira)), len(server.requests)) == (["check-failed"], 1)


def test_retry_after_is_obeyed(jira, server):
    server.on("*", Answer(status=429, headers={"Retry-After": "1"}), ticket())
    assert check(cited(), jira).status == "grounded"
    assert server.requests[1].time - server.requests[0].time >= 1


@pytest.mark.parametrize("pause", ["600", formatdate(4_000_000_000, usegmt=True), "inf"])
def test_a_pause_longer_than_the_time_allowed_fails_at_once(jira, server, pause):
    server.on("*", Answer(status=429, headers={"Retry-After": pause}), ticket())
    assert (rules(check(cited(), jira)), len(server.requests)) == (["check-failed"], 1)


def test_a_token_does_not_follow_a_redirect_or_a_next_page(jira, server, serve):
    other = serve()
    server.on("*", Answer(status=302, headers={"Location": other.url}))
    server.on("/repos/o/r/pulls/1", pull()).on(
        "/repos/o/r/pulls/1/commits", Answer([], 200, {"Link": f'<{other.url}>; rel="next"'})
    )
    github = GitHub(url=server.url, token_env="JIRA_TOKEN")
    assert rules(check(cited() + f"{CLAIM} [GitHub:o/r#1:merged:fffffff].", jira, github)) == ["check-failed"] * 2
    assert other.requests == []


@pytest.mark.parametrize("token", [TOKEN, f"{TOKEN}\nX: y"])
def test_a_token_appears_in_no_output(jira, server, tmp_path, monkeypatch, caplog, token):
    monkeypatch.setenv("JIRA_TOKEN", token)
    caplog.set_level(logging.DEBUG)
    server.on("*", lambda request: ticket(status=request.headers["Authorization"]))
    guard = Guard(profile="report", sources=[jira], audit=tmp_path / "log", audit_text=True)
    result = guard.check(cited())
    outputs = (result.explain(), repr(guard), pickle.dumps(guard), (tmp_path / "log").read_text(), caplog.text)
    assert result.status == "blocked"
    assert TOKEN not in str(outputs)


def test_a_token_that_is_not_set(jira, server, monkeypatch):
    monkeypatch.delenv("JIRA_TOKEN")
    assert "JIRA_TOKEN is not set" in check(cited(), jira).findings[0].message
    assert server.requests == []


def test_lookups_are_concurrent(jira, server):
    together = threading.Barrier(10, timeout=10)
    server.on("*", lambda request: (together.wait(), ticket())[1])
    assert check("".join(map(cited, range(10))), jira).status == "grounded"
    held = Guard(profile="report", sources=[jira], release="answer").stream(map(cited, range(10)))
    assert "".join(held) == "".join(map(cited, range(10)))


def test_a_stream_stops_at_the_first_untrue_citation(jira):
    stream = Guard(profile="report", sources=[jira]).stream([cited(), cited().replace("In Progress", "Done"), cited(2)])
    assert ("".join(stream), rules(stream.result)) == (cited().strip() + NOTICE, ["source-mismatch"])


def test_a_wrapped_client_is_asked_for_the_true_status(jira, provider, network):
    network.open(int(provider.root.rpartition(":")[2]))
    provider.says(cited().replace("In Progress", "Done"), cited())
    client = Guard(profile="report", sources=[jira], repairs=1).wrap(OpenAI(base_url=provider.url, api_key="none"))
    reply = client.chat.completions.create(model="any", messages=[{"role": "user", "content": "Report on ABC-1."}])
    assert reply.choices[0].message.content == cited()
    assert "[JIRA:ABC-1:In Progress:2024-01-15]" in provider.requests[1]["messages"][-1]["content"]


def test_the_cited_text_is_capped_in_all(monkeypatch):
    monkeypatch.setattr("guardrail.reports.lookups.MAX_EVIDENCE_BYTES", len(CLAIM))
    assert rules(check(f"{CLAIM} [Wiki:upgrades:7]. {CLAIM} [wiki:upgrades:7].", Wiki())) == ["check-failed"]


@pytest.mark.parametrize(("seconds", "requests"), [(60, 1), (0, 2)])
def test_each_is_made_once_and_cached(jira, server, seconds, requests):
    guard = Guard(profile="report", sources=[jira, Limits(cache_seconds=seconds)])
    for _ in range(2):
        guard.check(cited() * 5 + cited().replace("In Progress", "Closed"))
    assert len(server.requests) == requests


def test_an_outage_is_not_cached(jira, server):
    server.on("*", Answer(status=401), ticket())
    guard = Guard(profile="report", sources=[jira])
    assert [guard.check(cited()).status for _ in range(2)] == ["blocked", "grounded"]


def test_threads_share_a_pickled_guard_and_its_lookups(jira, server):
    server.on("*", Answer(ticket(), delay=0.1))
    guard = pickle.loads(pickle.dumps(Guard(profile="report", sources=[jira])))
    with ThreadPoolExecutor(8) as pool:
        assert {result.status for result in pool.map(guard.check, [cited()] * 8)} == {"grounded"}
    assert len(server.requests) == 1


def test_the_event_loop_runs_during_a_lookup(jira, server):
    asked, answered = threading.Event(), threading.Event()
    server.on("*", lambda request: (asked.set(), ticket() if answered.wait(10) else Answer(status=401))[1])

    async def main():
        checking = asyncio.create_task(Guard(profile="report", sources=[jira]).acheck(cited()))
        await asyncio.to_thread(asked.wait, 10)
        answered.set()
        return await checking

    assert asyncio.run(main()).status == "grounded"


def test_the_number_of_citations_is_capped(jira, server):
    result = check("".join(map(cited, range(5))), jira, Limits(max_citations=3))
    assert (rules(result), len(server.requests)) == (["check-failed"] * 2, 3)


def test_a_source_that_hangs():
    released = threading.Event()
    wiki = Wiki()
    wiki.fetch = lambda key, timeout: released.wait()
    [finding] = check(f"{CLAIM} [Wiki:upgrades:7].", wiki, Limits(timeout=0.1)).findings
    released.set()
    assert finding.rule == "check-failed" and "0.1 s" in finding.message


def test_content_is_checked_with_the_citation_rules_off(jira):
    off = ("malformed-citation", "source-not-found", "source-mismatch", "stale-citation", "needless-citation")
    result = check("It retries 9 times [JIRA:ABC-1:Closed:2024-01-15].", jira, severity=dict.fromkeys(off, "off"))
    assert rules(result) == ["number-not-found"]


def test_tolerating_outages_lets_no_unverified_link_out():
    report = f"{CLAIM} [JIRA:ABC-1:Open:2024-01-15](https://other.test/)."
    assert rules(check(report, severity={"check-failed": "warning"})) == ["unknown-link"]


OWN = {
    "[Wiki:upgrades:7]": [],
    "[wiki:upgrades:7](https://wiki.test/upgrades)": [],
    "[Wiki:upgrades:7](https://wiki.test/other)": ["source-mismatch"],
    "[Wiki:upgrades:6]": ["source-mismatch"],
    "[Wiki:none:7]": ["source-not-found"],
    "[Wiki:upgrades]": ["malformed-citation"],
    "[Wiki:broken:7]": ["check-failed"],
}


@pytest.mark.parametrize(("citation", "expected"), OWN.items())
def test_a_source_of_ones_own(citation, expected):
    result = Guard(profile="report", sources={"wiki": Wiki()}).check(f"{CLAIM} {citation}.")
    assert rules(result) == expected
    assert TOKEN not in result.explain()


def test_the_prompt_has_the_configured_forms_and_the_date(jira):
    env = Env({"staging": Environment(api_url=jira.url)})
    prompt = build_grounded_prompt("Why?", [], profile="report", sources=[jira, Wiki(), env])[0]["content"]
    assert all(part in prompt for part in (Jira.format, Wiki.format, "staging", str(days_ago(0))))
    assert "[GitHub:" not in prompt


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ({"jria": {}}, 'closest is "jira"'),
        ({"jira": {}}, "url is missing"),
        ({"jira": {"url": f"https://me:{TOKEN}@jira.test"}}, "sources.jira: url must"),
        ({"github": {"token": TOKEN}}, 'closest is "token_env"'),
        ({"github": {"token_env": TOKEN}}, "not its value"),
        ({"docs": {"allow_hosts": "docs.test"}}, "must be a list"),
        ({"docs": {"allow_hosts": ["https://docs.test"]}}, "no scheme"),
        ({"docs": {"ca_file": "none.pem"}}, "not a file"),
        ({"code": {}}, "place to look"),
        ({"env": {"api_url": "https://api.test"}}, "table of settings"),
        ({"limits": {"timeout": 0}}, "timeout must be"),
        ([Wiki], "pass an instance"),
        ([Wiki(), Wiki()], "two sources"),
        (["jira"], "not a source"),
    ],
)
def test_bad_settings_fail_at_once(sources, message):
    with pytest.raises(InputError, match=message) as raised:
        Guard(profile="report", sources=sources)
    assert TOKEN not in str(raised.value)


def test_a_config_file(jira, server, repository, tmp_path):
    sha = repository.commit({"up.go": GO})
    (tmp_path / "guardrail.toml").write_text(f"""
        profile = "report"
        audit = "audit.jsonl"
        sources.jira = {{ url = "{server.url}", token_env = "JIRA_TOKEN" }}
        sources.github = {{ url = "{server.url}" }}
        sources.code.repository = "repository"
        sources.docs.allow_hosts = ["127.0.0.1"]
        sources.env.staging = {{ api_url = "{server.url}/readyz", console_url = "{server.url}/health" }}
        sources.limits.timeout = 20
    """)
    guard = pickle.loads(pickle.dumps(Guard.from_file(tmp_path / "guardrail.toml")))
    assert guard.check(cited() + f"{CLAIM} [Code:up.go:4:{sha}].").status == "grounded"
    assert (tmp_path / "audit.jsonl").exists()


class Recorder:
    rule = "recorder"

    def check_answer(self, context):
        self.lookups = json.loads(json.dumps(recorded_lookups(Lookups.of(context))))


def test_a_replay_gives_the_same_findings_with_no_io(jira, server, repository, network):
    sha = repository.commit({"up.go": GO})
    server.on("/page", CLAIM).on("/repos/o/r/pulls/1", pull()).on("/gone", Answer(status=404)).on(
        "/down", Answer(status=500)
    )
    citations = [f"[Docs:{server.url}/{page}:{days_ago(age)}]" for page in ("page", "gone", "down") for age in (0, 8)]
    citations += [*OWN, "[GitHub:o/r#1:open:a1b2c3d]", f"[Code:up.go:4:{sha}]", f"[Env:qa:healthy:{days_ago(0)}]"]
    report = cited() + "".join(f"{CLAIM} {citation}.\n" for citation in citations)
    docs, recorder = Docs(allow_hosts=["127.0.0.1"], max_age_days=7), Recorder()
    sources = (jira, docs, GitHub(url=server.url), Code(repository=repository.folder), Wiki())
    live = check(report, *sources, validators=[recorder])
    assert len(set(rules(live))) == 5
    schema_validator("lookups").validate(recorder.lookups)
    assert TOKEN not in str(recorder.lookups)
    network.tried.clear()
    repository.folder.rename(repository.folder.with_name("moved"))
    assert check(report, *pickle.loads(pickle.dumps(replaying(recorder.lookups)))).findings == live.findings
    assert rules(check(cited().replace("In Progress", "Open"), *replaying(recorder.lookups))) == ["source-mismatch"]
    assert rules(check(cited(2), *replaying(recorder.lookups))) == ["check-failed"]
    assert rules(check(cited(), *replaying(None))) == ["check-failed"]
    assert network.tried == []


def test_a_replay_happens_at_the_recorded_time(server):
    recorder = Recorder()
    env = Env({"qa": Environment(api_url=server.on("*", "ok").url)})
    check(f"QA is healthy [Env:qa:healthy:{days_ago(0)}].", env, validators=[recorder])
    then = replaying({**recorder.lookups, "time": "2020-05-05T12:00:00+00:00"})
    assert check("QA is healthy [Env:qa:healthy:2020-05-05].", *then).status == "grounded"


@pytest.mark.parametrize("lookups", [{}, {"version": 2}, {"version": 1, "time": "2020-13-05T12:00:00Z", "sources": {}}])
def test_a_damaged_recording(lookups):
    with pytest.raises(InputError, match="lookups"):
        replaying(lookups)
