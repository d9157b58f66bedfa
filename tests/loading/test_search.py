"""Chunks follow a document's structure, and the search finds the one that governs."""

import os
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai import OpenAI

import guardrail
from guardrail import Evidence, InputError
from guardrail.loading import Retriever, load_evidence
from guardrail.loading.corpus import chunks_of

HANDBOOK = Path(__file__).parents[2] / "examples" / "handbook"
CODE = "def f():\n    # a comment\n\n    if x:\n        return 1"


@pytest.fixture
def load(tmp_path):
    def read(name, content):
        (tmp_path / name).write_text(content, "utf-8")
        return load_evidence(tmp_path)

    return read


def has_open_fence(text):
    fence = ""
    for mark, rest in re.findall(r"(?m)^[ >:]*(`{3,})([^`\n]*)$", text):
        fence = mark if not fence else "" if mark.startswith(fence) and not rest.strip() else fence
    return bool(fence)


@pytest.mark.parametrize("around", ["{}", "<ol><li><ul><li>{}</ul></ol>", "<dl><dt>f<dd>{}</dl>", "<blockquote>{}"])
def test_code_stays_as_it_is_wherever_it_stands(load, around):
    [item] = load("a.html", "<h1>Use</h1>" + around.format(f"<pre>{CODE}</pre>"))
    assert (item.title, item.text.endswith(f"\n```\n{CODE}\n```")) == ("a.html: Use", True)


@pytest.mark.parametrize("fence", ["```", "~~~", "````"])
def test_each_part_of_a_long_listing_has_its_fences(load, fence):
    items = load("a.md", f"# Use\n{fence}python\n" + f"{CODE}\n" * 200)
    parts = [re.fullmatch(rf"(?s)(?:# Use\n\n)?{fence}python\n(.*)\n{fence}", item.text)[1] for item in items]
    assert [*filter(None, "\n".join(parts).split("\n"))] == [*filter(None, CODE.split("\n"))] * 200
    assert len(items) > 5 and {item.title for item in items} == {"a.md: Use"}


def test_a_pages_words_open_no_heading_or_fence(load):
    [item] = load("a.html", "<h1>Use</h1><p># of seats<p>```<pre>```\n# x</pre>")
    assert (item.title, has_open_fence(item.text)) == ("a.html: Use", False)


def test_plain_text_has_no_headings_in_its_code(load):
    [item] = load("a.txt", text := "Use\n~~~~\n\n----\n# as root\nmake\n----\n\nOr:\n\n    # as you\n    make")
    assert (item.title, item.text) == ("a.txt", text)


def test_each_part_of_a_definition_has_its_term(load):
    body = "<p>It sets the size of the pool, which is shared by all.</p>" * 30
    items = load(
        "a.html", f"<h1>A</h1><h2>B</h2><dl><dt>-p\n<dt>--pool<dd>{body}<dt>-q<dd>Quiet.</dl><p>End.<h1>C</h1>."
    )
    assert [item.title for item in items] == [*["a.html: A > B > -p, --pool"] * 2, "a.html: A > B", "a.html: C"]
    assert items[1].text.startswith("-p, --pool\n\nIt sets") and items[2].text == "-q\n\nQuiet.\n\nEnd."


def test_a_thousand_terms_may_share_a_definition(load):
    items = load("a.html", "<dl>" + "".join(f"<dt>t{n}</dt>" for n in range(1000)) + "<dd>Spare.</dd></dl>")
    assert any("t998, t999" in item.text for item in items) and items[-1].text.endswith("Spare.")


LINES = ["", "", "# a", "- b", "1. c", "> d", "```", "    e", "f", ": g", "h|i", "-|-", "---", "  - j", "k " * 600]


@given(st.lists(st.sampled_from(LINES), max_size=14), st.sampled_from(["markdown", "text", "print"]))
def test_no_word_is_lost(lines, syntax):
    text = "\n".join(lines)
    chunks = "\n".join(chunk.text for chunk in chunks_of(text, syntax))
    assert all(chunks.count(letter) >= text.count(letter) for letter in "abcdefghijk")


def test_text_that_is_nested_too_deeply_to_parse_is_kept():
    assert "deep" in "".join(chunk.text for chunk in chunks_of("> " * 600 + "deep", "markdown"))


def test_an_identifiers_own_entry_ranks_first():
    items = [Evidence(str(n), "Changing max connections or max_connections needs care.") for n in range(20)]
    items += [Evidence(f"other{n}", "A restart is quick.") for n in range(40)]
    items.append(Evidence("own", "It is set only at server start.", "Settings > max_connections"))
    assert Retriever(items)("Does changing max_connections need a restart?")[0].id == "own"


@pytest.mark.parametrize("corpus", [["Dogs bark.", "Cats purr."], {1: "Dogs bark.", 2: {"text": "Cats purr."}}])
def test_passages_have_lasting_ids(corpus):
    assert Retriever(corpus, top=1)("Do cats purr?") == [Evidence("2", "Cats purr.")]


def test_a_top_that_finds_nothing_is_refused():
    with pytest.raises(InputError, match="top is 0"):
        Retriever([], top=0)


def test_a_wrapped_client_searches_a_folder_and_follows_the_conversation(provider):
    provider.says("Hotel costs are refunded up to $180 a night [travel_1].")
    client = OpenAI(base_url=provider.url, api_key="none")
    client = guardrail.wrap(client, retriever=Retriever(HANDBOOK, top=1), support="off")
    turns = [("user", "Are hotels refunded?"), ("assistant", "Yes."), ("user", "And how much?")]
    reply = client.chat.completions.create(model="m", messages=[{"role": r, "content": c} for r, c in turns])
    assert [Path(source.url) for source in guardrail.result_of(reply).sources] == [HANDBOOK / "travel.txt"]


@pytest.mark.manuals
def test_real_manuals():
    """MANUALS has three folders, with the HTML of Debian 12's postgresql-doc-15, git-doc and python3.11-doc.

    Of Python's, it takes library, reference, tutorial, howto, faq and using.
    """

    def plain(text):
        return re.sub(r"\W+", "", text)

    manuals = {name: load_evidence(Path(os.environ["MANUALS"], name)) for name in ("postgresql", "python", "git")}
    assert not [item.id for items in manuals.values() for item in items if has_open_fence(item.text)]
    searches = {name: Retriever(items) for name, items in manuals.items()}
    for questions in (
        "manual_questions.tsv",
        "manual_questions_tuning.tsv",
    ):  # the ranking is fitted on the second only
        rows = [line.split("\t") for line in Path(__file__).with_name(questions).read_text("utf-8").splitlines()[1:]]
        missed = [q for name, q, words in rows if not any(plain(words) in plain(i.text) for i in searches[name](q))]
        print(f"{questions}: {len(rows) - len(missed)} of {len(rows)}")
        assert len(missed) <= 0.15 * len(rows), missed
