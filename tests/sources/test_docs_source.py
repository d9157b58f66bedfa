import gzip
import ssl

import pytest
import trustme

from guardrail.sources import Docs, Limits
from tests.sources.world import CLAIM, Answer, check, days_ago, rules

LOCAL = Docs(allow_hosts=["127.0.0.1"])
PUBLIC = "93.184.215.14"  # never connected to: the fence routes it to a loopback server
BILLING = "Invoices are emailed to customers monthly"
PAGE = f"""<title>Guide</title><script>var id = "hidden";</script><h1>Guide</h1>
<h2 id="upgrades">Upgrades</h2><p>There are two ways.<h3>Fall-back &amp; retries</h3><p>{CLAIM}.
<h2><a name="billing"></a>Billing</h2><p>{BILLING}.
<a id="user-content-über"></a><h2>Empty anchor</h2><p>{CLAIM}.
<section id="boxed"><h2>Boxed</h2><div><p>{CLAIM}.</div></section>
<h2>Last</h2><dl><dt id="pick">pick()<dd>{CLAIM}.</dl>"""
MARKDOWN = (
    f"# Guide\n## Up-grades!\n{CLAIM}.\n```\n# Comment\n```\n\nBilling\n-------\n{BILLING}.\n## X {{#own}}\n{CLAIM}."
)


def cite(url, source=LOCAL, claim=CLAIM, age=0, *more):
    return check(f"{claim} [Docs:{url}:{days_ago(age)}].", source, *more)


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        *((f"/page{part}", []) for part in ("", "#", "#top", "#upgrades", "#fall-back-retries", "#boxed", "#pick")),
        *((f"/page{part}", []) for part in ("#%C3%BCber", "#Empty anchor", "?v=1:2#upgrades")),
        *(("/guide.md#up-grades", []), ("/guide.md#own", []), ("/moved#upgrades", [])),
        ("/page#billing", ["unsupported-claim"]),
        ("/guide.md#billing", ["unsupported-claim"]),
        *((place, ["source-not-found"]) for place in ("/page#none", "/page#hidden", "/guide.md#comment", "/none")),
        *(
            (place, ["check-failed"])
            for place in ("/app#upgrades", "/app", "/pdf", "/down", "/private", "/loop", "/ftp")
        ),
    ],
)
def test_outcomes(server, place, expected):
    server.on("/page", PAGE).on("/guide.md", Answer(MARKDOWN, headers={"Content-Type": "text/markdown"}))
    server.on("/app", "<div id=root></div><script src=app.js></script>")
    server.on("/pdf", Answer(b"%PDF", headers={"Content-Type": "application/pdf"}))
    server.on("/down", Answer(status=503)).on("/private", Answer(status=403))
    for path, target in {"/moved": "/page", "/loop": "/loop", "/ftp": "ftp://files.test/a"}.items():
        server.on(path, Answer(status=302, headers={"Location": target}))
    assert rules(cite(server.url + place)) == expected


def test_a_section_ends_at_the_next_of_its_rank(server):
    server.on("/", PAGE)
    assert rules(cite(f"{server.url}/#upgrades", claim=BILLING)) == ["unsupported-claim"]
    assert rules(cite(f"{server.url}/#billing", claim=BILLING)) == []
    assert "#upgrades" in cite(f"{server.url}/#upgrade").findings[0].message


@pytest.mark.parametrize(("age", "limit", "expected"), [(30, 30, []), (31, 30, ["stale-citation"]), (31, 90, [])])
def test_the_date_is_recent(server, age, limit, expected):
    server.on("/", PAGE)
    assert rules(cite(server.url, Docs(allow_hosts=["127.0.0.1"], max_age_days=limit), age=age)) == expected


@pytest.mark.parametrize(
    "url", ["file:///notes.txt", "docs.test/page", "http://me:pw@docs.test/", "http://", "http://a:x/"]
)
def test_malformed(network, url):
    assert (rules(cite(url)), network.tried) == (["malformed-citation"], [])


@pytest.mark.parametrize(
    ("cited", "link", "is_right"),
    [
        *(("/a#upgrades", "/a#upgrades", True), ("/a#upgrades", "/a/", True), ("/a", "/a#billing", True)),
        *(("/a#upgrades", "/a#billing", False), ("/a", "/b", False), ("/a", "/a?leak=1", False)),
    ],
)
def test_links(server, cited, link, is_right):
    server.on("/a", PAGE)
    result = check(f"{CLAIM} [Docs:{server.url}{cited}:{days_ago(0)}]({server.url}{link}).", LOCAL)
    assert rules(result) == ([] if is_right else ["source-mismatch"])


def test_a_declared_encoding(server):
    page = "<meta charset=windows-1252><p>Die Größe wird geprüft".encode("cp1252")
    server.on("/", Answer(page, headers={"Content-Type": "text/html"}))
    assert rules(cite(server.url, claim='It says "die Größe wird geprüft"')) == []


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.0.0.1", "172.16.0.1", "192.168.0.1", "169.254.0.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
        *("::1", "fe80::1", "fc00::1", "fec0::1", "::ffff:100.64.0.1", "64:ff9b::a00:1", "2002:a00:1::", "ff02::1"),
    ],
)
def test_a_name_with_any_private_address_is_refused(network, address):
    network.names["docs.test"] = [PUBLIC, address]
    [finding] = cite("http://docs.test/", Docs()).findings
    assert (finding.rule, network.tried) == ("check-failed", [])
    assert "allow_hosts" in finding.message


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "127.1", "[::1]"])
def test_loopback_by_any_spelling_is_refused(network, server, host):
    network.names[host] = ["127.0.0.1"]
    server.on("/", PAGE)
    assert (rules(cite(f"http://{host}:{server.port}/", Docs())), network.tried) == (["check-failed"], [])


@pytest.mark.parametrize(
    ("allowed", "is_fetched"),
    [
        ("Wiki.corp.test", True),
        ("*.corp.test", True),
        ("wiki.corp.test:{}", True),
        ("wiki.corp.test:1", False),
        ("corp.test", False),
    ],
)
def test_allowed_hosts(network, server, allowed, is_fetched):
    network.names["wiki.corp.test"] = ["127.0.0.1"]
    server.on("/", PAGE)
    result = cite(f"http://wiki.corp.test:{server.port}/", Docs(allow_hosts=[allowed.format(server.port)]))
    assert (result.status == "grounded", bool(server.requests)) == (is_fetched, is_fetched)


@pytest.mark.parametrize("allowed", [[], ["docs.test"]])
def test_a_redirect_is_checked_too(network, serve, allowed):
    outer, inner = serve(), serve().on("/", PAGE)
    network.names["docs.test"], network.routes[PUBLIC, 80] = [PUBLIC], outer.port
    outer.on("/", Answer(status=302, headers={"Location": inner.url}))
    assert rules(cite("http://docs.test/", Docs(allow_hosts=allowed))) == ["check-failed"]
    assert (len(outer.requests), inner.requests) == (1, [])


def test_the_checked_address_is_the_one_connected_to(network, serve):
    outer, inner = serve().on("/", PAGE), serve()
    answers = iter([[PUBLIC]])
    network.names["docs.test"] = lambda: next(answers, ["127.0.0.1"])
    network.routes[PUBLIC, inner.port] = outer.port
    assert cite(f"http://docs.test:{inner.port}/", Docs()).status == "grounded"
    assert (outer.requests[0].headers["Host"], inner.requests) == (f"docs.test:{inner.port}", [])


def test_the_next_address_is_tried(network, server):
    network.names["docs.test"], network.routes["2606:2800::1", 80] = ["2606:2800::1", PUBLIC], server.on("/", PAGE).port
    assert cite("http://docs.test/", Docs()).status == "grounded"
    assert network.tried == [(PUBLIC, 80), ("2606:2800::1", 80)]


def test_public_hosts_can_be_shut_out(network):
    network.names["docs.test"] = [PUBLIC]
    assert (rules(cite("http://docs.test/", Docs(allow_public=False))), network.tried) == (["check-failed"], [])


def test_the_certificate_is_checked_against_the_name(network, serve, tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("docs.test").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    network.names |= {"docs.test": [PUBLIC], "other.test": [PUBLIC]}
    network.routes[PUBLIC, 443] = serve(tls).on("/", PAGE).port
    trusting = Docs(ca_file=tmp_path / "ca.pem")
    assert rules(cite("https://docs.test/", trusting)) == []
    assert rules(cite("https://other.test/", trusting)) == ["check-failed"]
    assert "ca_file" in cite("https://docs.test/", Docs()).findings[0].message


def test_a_proxy_is_used_but_not_for_private_hosts(network, server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url)
    network.names |= {"docs.test": [PUBLIC], "inner.test": ["10.0.0.1"]}
    server.on("*", PAGE)
    assert rules(cite("http://docs.test/", Docs())) == []
    assert rules(cite("http://inner.test/", Docs())) == ["check-failed"]
    assert server.paths == ["http://docs.test/"]


def test_the_decoded_size_is_capped(server):
    server.on("/", Answer(gzip.compress(b" " * 6_000_000), headers={"Content-Encoding": "gzip"}))
    assert "larger than 5 MB" in cite(server.url).findings[0].message


def test_a_reply_that_never_ends(server):
    server.on("/", Answer(PAGE, drips=True))
    assert rules(cite(server.url, LOCAL, CLAIM, 0, Limits(timeout=0.3))) == ["check-failed"]
