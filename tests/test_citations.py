"""What a user interface gets: `Result.citations`, `sources` and `render`."""

import dataclasses
import json
import pickle
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

import guardrail
from guardrail import REFUSAL, Evidence, Guard, InputError
from guardrail.io.resources import schema_validator
from tests.helpers.laws import NOTICE

HOURS = Evidence(
    "hours", "We are on Quay Street.\nThe shop   shuts at\nsix. It has 30 seats.", "Hours", "https://a.example/h"
)
FEES = Evidence("fees", "Parking is free. Lockers cost $2.")
UNUSED = Evidence("dogs", "Dogs are welcome.")
EVIDENCE = [UNUSED, HOURS, FEES]


def seen(result):
    return [(each.id, result.answer[slice(*each.span)], each.quote, each.attached) for each in result.citations]


def test_spans_are_in_the_answer_and_quotes_are_verbatim():
    draft = "<think>Hm.</think>\n1. Unicorns roam.\n2. Lockers cost $2.\n3. The shop shuts at six [hours]."
    result = guardrail.check(draft, EVIDENCE, coverage="verified", on_block="strip")
    assert seen(result) == [
        ("fees", "Lockers cost $2 [fees].", "Lockers cost $2.", True),
        ("hours", "The shop shuts at six [hours].", "The shop   shuts at\nsix.", False),
    ]
    assert result.sources == (FEES, HOURS)


def test_each_source_of_a_claim_has_its_own_quote_or_none():
    result = guardrail.check("Parking is free and the shop has 30 seats [fees][hours][dogs].", EVIDENCE)
    assert [(each.id, each.quote) for each in result.citations] == [
        ("fees", "Parking is free."),
        ("hours", "It has 30 seats."),
        ("dogs", ""),
    ]


def test_an_inherited_citation_is_listed_and_was_not_attached():
    result = guardrail.check("Parking is free. Lockers cost $2 [fees].", EVIDENCE, coverage="paragraph")
    assert seen(result)[0] == ("fees", "Parking is free.", "Parking is free.", False)


def test_only_what_is_released_is_cited():
    draft = "Parking is free [fees]. The shop has 90 seats [hours]."
    for on_block in ("refuse", lambda result: "Sent for review."):
        blocked = guardrail.check(draft, EVIDENCE, on_block=on_block)
        assert (blocked.citations, blocked.sources, blocked.render("text")) == ((), (), blocked.answer)
    stream = Guard().stream([draft], EVIDENCE)
    assert "".join(stream) == "Parking is free [fees]." + NOTICE
    assert (len(stream.result.citations), stream.result.sources) == (1, (FEES,))
    assert guardrail.check(REFUSAL, EVIDENCE).render() == REFUSAL


ANSWER = (
    "**Parking** is free [Source fees].\n\n- The shop shuts at six [hours, fees][hours]\n\n"
    "Sources:\n- [hours] Hours\n- [dogs]"
)


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        (
            "markdown",
            "**Parking** is free [1].\n\n- The shop shuts at six [2][1]\n\n---\n\n1. fees\n2. [Hours](https://a.example/h)",
        ),
        ("text", "Parking is free [1].\n\n- The shop shuts at six [2][1]\n\n[1] fees\n[2] Hours (https://a.example/h)"),
        (
            "html",
            '<p><strong>Parking</strong> is free <sup class="citation">[1]</sup>.</p>\n<ul>\n<li>The shop shuts at six '
            '<sup class="citation"><a href="https://a.example/h" rel="noopener noreferrer">[2]</a></sup>'
            '<sup class="citation">[1]</sup></li>\n</ul>\n<ol class="sources">\n<li>fees</li>\n'
            '<li><a href="https://a.example/h" rel="noopener noreferrer">Hours</a></li>\n</ol>\n',
        ),
    ],
)
def test_render_numbers_the_markers_and_lists_only_the_cited_sources(format, expected):
    assert guardrail.check(ANSWER, EVIDENCE).render(format) == expected


def test_render_as_text_keeps_the_layout():
    answer = "## Fees\n\n1. Parking is free [fees]\n   - Lockers cost $2 [fees]\n\n"
    answer += "| A | B |\n|---|---|\n| Lockers | $2 [fees] |"
    assert guardrail.check(answer, EVIDENCE).render("text") == (
        "Fees\n\n1. Parking is free [1]\n  - Lockers cost $2 [1]\n\nA | B\nLockers | $2 [1]\n\n[1] fees"
    )


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += [pair for pair in attributes if pair[0] not in ("class", "rel")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        '<img src=x onerror="alert(1)">',
        "[click](javascript:alert(1))",
        "[mail](mailto:a@b.example)",
        "<file:///etc/passwd>",
        "\ufdd09\ufdd1 &#xFDD0;9&#64977;",
    ],
)
@pytest.mark.parametrize("url", ["javascript:alert(1)", "data:text/html,x", "//b.example", " JaVaScRiPt://https://x"])
def test_text_stays_text_and_only_web_addresses_become_links(text, url):
    item = Evidence("1", f"It says {text}", title=text, url=url)
    result = guardrail.check(
        f"It says {text} today [1].", [item], severity={"unknown-link": "off", "uncited-claim": "off"}
    )
    assert result.status == "grounded"
    page = Tags(result.render("html"))
    assert (page.tags, page.attributes) == ({"p", "sup", "ol", "li"}, [])
    assert page.text.rstrip().endswith(text)
    listed = Tags(MarkdownIt().render(result.render("markdown").rpartition("---")[2]))
    assert (listed.tags, listed.text.strip()) == ({"ol", "li"}, text)


def test_an_address_cannot_leave_its_attribute_and_an_image_is_not_loaded():
    item = Evidence("1", "See https://a.example/p.png", url='https://a.example/"onmouseover="x) <b>')
    result = guardrail.check("See ![the plan](https://a.example/p.png) today [1].", [item])
    for page in (Tags(result.render("html")), Tags(MarkdownIt().render(result.render().rpartition("---")[2]))):
        assert page.tags <= {"p", "sup", "ol", "li", "a"}
        assert ("href", "https://a.example/%22onmouseover=%22x%29%20%3Cb%3E") in page.attributes
        assert {name for name, _ in page.attributes} == {"href"}


def test_an_unknown_format_is_named():
    with pytest.raises(InputError, match='the closest is "html"'):
        guardrail.check(ANSWER, EVIDENCE).render("htm")


def test_they_survive_json_and_pickle():
    result = guardrail.check(f"Lockers cost $2. {ANSWER}", EVIDENCE, coverage="verified")
    stored = json.loads(json.dumps(result.to_dict()))
    schema_validator("result").validate(stored)
    assert stored["citations"][0] == {"id": "fees", "span": [0, 30], "quote": "Lockers cost $2.", "attached": True}
    message = type("Message", (), {"response_metadata": {"guardrail": stored}})()
    for copy in (guardrail.result_of(message), pickle.loads(pickle.dumps(result)), dataclasses.replace(result)):
        assert (copy.citations, copy.sources, copy.render("html")) == (
            result.citations,
            result.sources,
            result.render("html"),
        )
    assert json.loads(json.dumps(dataclasses.asdict(result)))["answer"] == result.answer
