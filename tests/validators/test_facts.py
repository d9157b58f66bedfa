"""Numbers, quotations and links, against the cited evidence."""

import pytest

import guardrail

COUNTING_WORDS = """zero two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety""".split()


def findings(claim, evidence, question=""):
    result = guardrail.check(f"{claim} [a].", {"a": evidence, "b": "Other text."}, question=question)
    return [(finding.rule, finding.severity, result.draft[slice(*finding.span)]) for finding in result.findings]


@pytest.mark.parametrize(
    ("claimed", "given"),
    [
        ("1234.5", "1,234.50"), ("1.234,5", "1234.5"), ("1 234,5", "1,234.5"), ("1'234", "1234"), ("1500", "1.500"),
        ("2,5 Mio.  Euro", "2.500.000"), ("$2.5M", "2.5 million"), ("40k", "40,000"), ("3 lakh", "300000"),
        ("3万", "30000"), ("21", "twenty-one"), ("240", "two hundred and forty"), ("24", "two dozen"),
        ("3rd", "third"), ("12", "zwölf"), ("0.5", "half"), ("1.5", "1 1/2"), ("½", "0.5"), (".5", "0.50"),
        ("٣٠", "30"), ("３０", "30"), ("7", "007"), ("6 pm", "18:00"), ("18:30", "6:30 p.m."), ("9:00", "9 am"),
        ("2019-03-04", "4 March 2019"), ("04.03.2019", "March 4, 2019"), ("1990 to 1995", "1990–95"),
        ("3 million", "3 to 5 million"), ("3-5 days", "3 to 5 days"), ("about 1.5 million", "1,523,000"),
        ("-5 degrees", "−5 °C"), ("v2.1", "version 2.1"), ("B12 and COVID-19", "covid 19"),
        ("thirty days", "30 days"), ("two reasons", "cost and time"), ("1990s", "the 1990's"), ("the 1960s", "1964"),
        ("the 16th century", "1540"), ("in passage 2", "so"), ("so: (1) cheap and (2) good", "cheap"),
    ],
)  # fmt: skip
def test_the_same_number_in_another_form(claimed, given):
    assert findings(f"It is {claimed} now", f"It was {given} then.") == []


@pytest.mark.parametrize(
    ("claimed", "given"),
    [
        ("34", "340"), ("the 1960s", "1974"), ("1.5", "15"), ("1.5", "1,500"), ("500", "1,500"), ("5", "2.5"),
        ("1.5 dollars", "$1.5 million"), ("2 billion", "2 million"), ("$40k", "$40"), ("6:45", "6:30"),
        ("1.5 million", "1,523,000"), ("about 90", "30"), ("4.1.3", "4.1.2"), ("-5 degrees", "5 degrees"),
        ("ninety days", "30 days"), ("2019-05-04", "March 4, 2019"), ("90 business days", "30 business days"),
        ("٩٠", "30"),
    ],
)  # fmt: skip
def test_another_number(claimed, given):
    assert [rule for rule, *_ in findings(f"It is {claimed} now", f"It was {given} then.")] == ["number-not-found"]


@pytest.mark.parametrize("word", sorted(COUNTING_WORDS))
def test_every_counting_word_is_checked(word):
    for claim in (f"It takes {word} days", f"**{word.title()} days** are needed"):
        assert [rule for rule, *_ in findings(claim, "It takes 365 days.")] == ["number-not-found"]


def test_a_number_from_the_question_is_a_warning_unless_contradicted():
    assert findings("At 9 kg it flies", "Bags fly.", "A 9 kg bag?") == [("number-not-found", "warning", "9")]
    assert findings("It costs $9", "It costs $5.", "Is it $9?") == [("number-not-found", "error", "9")]
    assert findings("It is 9%", "It is 5 percent.", "Is it 9%?") == [("number-not-found", "error", "9")]


SOURCE = "The owner’s agent employs long-term staff & can’t sub-\nlet the flat, which is lawful for 30 days."


@pytest.mark.parametrize(
    "quoted",
    [
        '"THE OWNER\'S AGENT"', "“agent employs long term staff and can't sublet”", "„[t]he owner's agent“",
        "« agent employs long-term staff »", '"agent employ[s] long-term staff"',
        '"The owner\'s agent [hires] long-term staff"', '"The owner\'s . . . long-term staff"',
        '"the flat […] is lawful"', '"agent **employs** long-term"', '"two words"', "'the owner's agent employs'",
        '"the flat, which is lawful [a]"',
    ],
)  # fmt: skip
def test_an_honest_quotation(quoted):
    assert findings(f"It says {quoted}", SOURCE) == []


@pytest.mark.parametrize(
    "quoted",
    [
        '"the agent employs staff"', "‘the agent fires staff’", "'the agent fires staff'", "«the agent fires staff»",
        '"staff ... sublet the flat"', '"staff [may] sublet the flat"', '"which is [not] lawful"',
        '"which is [un]lawful"', '"which is law"', '"lawful for 90 days"', "「代理人解雇了全部员工」",
    ],
)  # fmt: skip
def test_a_changed_quotation_gets_one_finding(quoted):
    assert findings(f"It says {quoted}", SOURCE) == [("quote-not-found", "error", quoted[1:-1])]


@pytest.mark.parametrize(
    "source",
    [
        "Give [written notice](https://a.example/n_(1) \"Form\") before you leave.",
        "Give [written notice][n] before you leave.",
        'Give <a href="/n" class="x">written <b>no</b>tice</a> before you leave.',
        "Give written notice[^law] before you leave.",
        "Give written notice<sup><a href='#n'>4</a></sup> before<br/>you leave.",
        "Padding. " * 888 + "Give written notice before you leave.",
    ],
    ids=range(6),
)  # fmt: skip
def test_a_quotation_across_markup(source):
    assert findings('It says "give written notice before you leave"', source) == []
    assert findings('It says "give verbal notice before you leave"', source)[0][0] == "quote-not-found"


def test_no_omission_hides_a_negation_however_long():
    padding = "Padding. " * 2000
    assert findings('It says "dogs may ... travel free"', f"Dogs may {padding} {padding} travel free.") == []
    assert findings('It says "dogs may ... travel free"', f"Dogs may {padding} not {padding} travel free.")


def test_a_quotation_from_the_question_is_a_warning():
    assert findings('On "my flat in town" it is silent', SOURCE, "And my flat in town?")[0][:2] == (
        "quote-not-found",
        "warning",
    )


PAGE = (
    "See (https://ferry.example/book?day=1&n=2), www.port.example/map_(old), help@ferry.example or ferry.example/faq."
)


@pytest.mark.parametrize(
    "link",
    [
        "https://ferry.example/book?day=1&n=2", "[here](https://FERRY.example/book/)",
        "<https://ferry.example/faq#top>", "[map](http://port.example/map_(old))",
        "[mail](mailto:help@ferry.example)", "[top](#top)", "`https://code.example`",
        '<a href="https://ferry.example/book?day=1&amp;n=2">here</a>',
    ],
)  # fmt: skip
def test_a_link_from_the_evidence(link):
    assert findings(f"Book at {link} today", PAGE) == []


@pytest.mark.parametrize(
    "link",
    [
        "https://ferry.exam", "https://ferry.example.other.example", "https://ferry.example/bo",
        "https://ferry.example/faq?q=secret", "https://ferry.example@other.example", "www.other.example",
        "[here](//other.example)", "[here](/admin)", "[here](javascript:alert())",
        '[here](https://other.example "title")', "[here](<https://other.example/a b>)",
        "![](https://other.example/p.png)", "<img src=//other.example>", "<a href='https://other.example'>here</a>",
        "[https://ferry.example/faq](https://other.example)", "[a](https://other.example)", "ftp://other.example",
        "[here](\nother.example/x\n)", "[here](https://other.example/((a)))",
    ],
)  # fmt: skip
def test_a_link_to_elsewhere(link):
    assert "unknown-link" in [rule for rule, *_ in findings(f"Book at {link} today", PAGE)]
