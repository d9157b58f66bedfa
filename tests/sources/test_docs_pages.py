import pytest

from guardrail.sources import Docs
from tests.sources.world import CLAIM, Answer, check, days_ago, rules

LOCAL = Docs(allow_hosts=["127.0.0.1"])
OTHER = "Invoices are emailed to customers monthly"
PAGE = f'<h2 id="upgrades">Upgrades</h2><p>{CLAIM}.'


def cite(url, claim=CLAIM):
    return rules(check(f"{claim} [Docs:{url}:{days_ago(0)}].", LOCAL))


@pytest.mark.parametrize(
    "layout",
    [
        '<dl class="py"><dt id="a">a()</dt><dd><p>A</p></dd></dl><dl><dt id="b">b()</dt><dd><p>B</p></dd></dl>',
        '<dl><dt id="a">a()<dd>A<dt>b()<dd>B</dl>',
        '<dl><dt id="a">a(x)</dt><dt id="too">a(x, y)</dt><dd>A</dd></dl><p>B',
        '<dl><dt><span id="a"></span>a()</dt><dd><p id="index-0">A</dd></dl><p>B',
        '<dl><dt id="a">class A<dd><dl><dt id="a.m">m()<dd>Does.</dl><p>A</dl><p>B',
        '<dl><dt id="c">class C<dd><dl><dt id="a">m()<dd>A</dl><p>B</dl>',
        '<ul><li id="a">First<ul><li>A</ul><li>B</ul>',
        '<table><tr id="a"><td>a<td>A<tr><td>b<td>B</table>',
        '<table><tr><td id="a">a<td>A<tr><td>b<td>B</table>',
        '<section id="a"><p>A</section><footer>B</footer>',
        '<div id="a">Title</div><p>See <a id="note">1</a>. A<div id="b">Next</div><p>B',
        '<a name="a"></a><p id="first">A<p><a name="b"></a>B',
        '<div id="a"><h2>Title</h2></div><p>A<h2>Next</h2><p>B',
    ],
)
def test_an_anchor_names_its_own_entry_and_not_the_next(server, layout):
    server.on(
        "/",
        "<h1>API</h1>" + layout.replace(">A", f">{CLAIM}.").replace(" A<", f" {CLAIM}.<").replace(">B", f">{OTHER}."),
    )
    assert (cite(f"{server.url}/#a"), cite(f"{server.url}/#a", OTHER)) == ([], ["unsupported-claim"])


@pytest.mark.parametrize(
    ("heading", "anchor"),
    [
        ("## Fall-back & retries", "fall-back--retries"),
        ("## Fall-back & retries", "fall-back-retries"),
        ("## 🚀 Quick start", "-quick-start"),
        ("## The `--dry_run` flag ##", "the---dry_run-flag"),
        ("## _Really_ **big** ~~old~~ news", "really-big-old-news"),
        ("## [Linked](https://a.test/x_(y)) and [named][ref]\n\n[ref]: https://a.test", "linked-and-named"),
        ("## Q&amp;A <sup>new</sup>", "qa-new"),
        ("## Build ![passing](badge.svg)", "build-"),
        ("## हिन्दी", "हिन्दी"),
        ("## Use\n## Use 1\n## Use", "use-2"),
        ("Use\r\n-", "use"),
        ("> ## Quoted", "quoted"),
        ('<h2 align="center">Centred title</h2>', "centred-title"),
        ("````\n```\n````\n## After", "after"),
        ('<a name="own"></a>\n## Title', "own"),
        ('## Title <a id="own"></a>', "own"),
    ],
)
def test_markdown_headings_have_githubs_slugs(server, heading, anchor):
    page = f"# Guide\n\n{OTHER}.\n\n{heading}\n\n{CLAIM}.\n\n# End\n\n{OTHER}."
    server.on("/", Answer(page, headers={"Content-Type": "text/markdown"}))
    assert (cite(f"{server.url}/#{anchor}"), cite(f"{server.url}/#{anchor}", OTHER)) == ([], ["unsupported-claim"])


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ('<meta http-equiv="refresh" content="0; url=../new/">', []),
        ("<META CONTENT=\"3;URL='/new/'\" HTTP-EQUIV=Refresh>", []),
        ('<noscript><meta http-equiv="refresh" content="0; /new/"></noscript><script>go()</script>', []),
        ('<meta http-equiv="refresh" content="0; url=/gone">', ["source-not-found"]),
        ('<meta http-equiv="refresh" content="0; url=file:///notes">', ["check-failed"]),
        ('<meta http-equiv="refresh" content="0; url=x/">', ["check-failed"]),
        (f'<meta http-equiv="refresh" content="900; url=/gone">{PAGE}', []),
        (f'<meta http-equiv="refresh" content="5">{PAGE}', []),
        (f'<!-- <meta http-equiv="refresh" content="0; url=/gone"> -->{PAGE}', []),
        (f'<noscript><meta http-equiv="refresh" content="0; url=/gone"></noscript>{PAGE * 9}', []),
    ],
)
def test_a_page_that_sends_its_reader_on_is_followed(server, head, expected):
    server.on("*", head).on("/new/", PAGE).on("/gone", Answer(status=404))
    assert cite(f"{server.url}/old/#upgrades") == expected


def test_a_refresh_is_checked_like_any_redirect(network, serve):
    outer, inner = serve(), serve().on("/", PAGE)
    outer.on("/", f'<meta http-equiv="refresh" content="0; url={inner.url}">')
    report = f"{CLAIM} [Docs:{outer.url}:{days_ago(0)}]."
    assert (rules(check(report, Docs(allow_hosts=[f"127.0.0.1:{outer.port}"]))), inner.requests) == (
        ["check-failed"],
        [],
    )


@pytest.mark.parametrize(
    ("content_type", "head", "encoding", "words"),
    [
        ("text/html; charset=ISO-8859-1", "", "cp1252", "l’œuvre coûte très cher"),
        (
            "text/html",
            '<meta http-equiv="Content-Type" content="text/html; charset=latin1">',
            "cp1252",
            "l’œuvre est déjà là",
        ),
        ("text/html", "", "latin-1", "die Größe wird geprüft"),
        ("text/plain", "", "latin-1", "die Größe wird geprüft"),
        ("application/xhtml+xml", '<?xml version="1.0" encoding="ISO-8859-2"?>', "iso8859-2", "żółć już się kończy"),
        ("text/html; charset=koi8-r", "<meta charset=utf-8>", "koi8-r", "возврат занимает пять дней"),
        ("text/html", "<meta charset=ISO-8859-1>", "utf-8", "die Größe wird geprüft"),
        ("text/html", "<meta charset=Shift_JIS>", "cp932", "返金には①の書類が必要です"),
        ("text/html; charset=nonsense", "", "utf-16", "die Größe wird geprüft"),
    ],
)
def test_a_page_is_read_in_its_encoding(server, content_type, head, encoding, words):
    server.on("/", Answer(f"{head}<p>{words}.".encode(encoding), headers={"Content-Type": content_type}))
    assert f"{words}." in LOCAL.fetch(server.url, 5)["text"]


def test_a_stray_byte_does_not_spoil_a_page_in_utf8(server):
    page = "<p>Die Größe wird geprüft.<footer>".encode() + b"\xa9 Acme"
    server.on("/", Answer(page, headers={"Content-Type": "text/html; charset=utf-8"}))
    assert "Die Größe wird geprüft." in LOCAL.fetch(server.url, 5)["text"]
