"""What must hold for every text, however it is cut into chunks."""

import json
import random
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guardrail import Guard
from tests.helpers.laws import CASES, EVIDENCE, PIECES, assert_sound, assert_stream_agrees

COVERAGES = ["sentence", "verified", "paragraph", "answer"]
markdown = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
policies = st.fixed_dictionaries(
    {"coverage": st.sampled_from(COVERAGES), "on_block": st.sampled_from(["refuse", "strip"])}
)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_chunking_never_changes_the_verdict_on_a_case(case):
    generator = random.Random(case["id"])
    for extra in ({}, {"on_block": "strip"}, {"release": "answer"}, {"coverage": "verified"}):
        guard = Guard(**{"profile": case.get("profile", "answer"), **case.get("options", {}), **extra})
        for _ in range(4):
            assert_stream_agrees(guard, case["answer"], case["evidence"], case.get("question", ""), generator)


@settings(max_examples=1000)
@given(markdown, policies, st.integers(0, 99))
def test_chunking_never_changes_the_verdict(text, policy, seed):
    assert_stream_agrees(Guard(**policy), text, EVIDENCE, "", random.Random(seed))


@settings(max_examples=500)
@given(st.text(st.characters()) | markdown, st.sampled_from(["answer", "review", "report"]))
def test_any_string_gives_a_result_whose_spans_lie_in_the_draft(text, profile):
    result = Guard(profile=profile).check(text, EVIDENCE, question=text)
    assert result.draft == text
    assert_sound(result)


@settings(max_examples=1000)
@given(markdown, policies)
def test_what_is_released_passes_on_its_own(text, policy):
    result = Guard(**policy).check(f"The shop shuts at six [1].\n\n{text}", EVIDENCE)
    if result.status != "blocked":
        assert_sound(result)
        assert all(result.render(format) for format in ("markdown", "html", "text"))
        coverage = policy["coverage"].replace("verified", "sentence")  # every released claim cites
        assert Guard(coverage=coverage).check(result.answer, EVIDENCE).status == "grounded"


PASSING = [
    case for case in CASES if case["expect"]["status"] == "grounded" and not {"profile", "options"} & case.keys()
]
facts = st.builds(
    "{} {} {}.".format,
    st.sampled_from(
        ["Parking", "The tower", "Every member", "It", "Dr. Oakes", "Thanks to us, it", "Sure, the fee", "Der Turm"]
    ),
    st.sampled_from(["is", "costs", "was built for", "never needs", "includes"]),
    st.sampled_from(["nothing", "40 euros", "a lifetime warranty", "the documents"]),
)


@settings(max_examples=500)
@given(
    st.sampled_from(PASSING),
    facts,
    st.sampled_from(["{0}\n\n{1}", "{1}\n\n{0}", "{1} {0}", "{0}\n- {1}", "{0}\n## {1}"]),
    st.booleans(),
)
def test_adding_an_uncited_fact_or_an_unknown_id_always_blocks(case, fact, layout, invents_id):
    addition = f"{fact[:-1]} [made_up_77]." if invents_id else fact
    assert (
        Guard()
        .check(layout.format(case["answer"], addition), case["evidence"], question=case.get("question", ""))
        .status
        == "blocked"
    )


@pytest.mark.parametrize("text", json.loads(Path(__file__).with_name("fuzz_findings.json").read_text(encoding="utf-8")))
def test_what_the_fuzzer_found(text):
    for profile, coverage, on_block in product(["answer", "report"], COVERAGES, ["refuse", "strip"]):
        guard = Guard(profile=profile, coverage=coverage, on_block=on_block)
        assert_sound(result := guard.check(text, EVIDENCE))
        if result.is_grounded:
            assert guard.check(result.answer.removesuffix(" […]"), EVIDENCE).status in ("grounded", "refused")
        assert_stream_agrees(guard, text, EVIDENCE, "", random.Random(0))
    assert_sound(Guard().check(f"{text[: len(text) // 2]} [1]", [text], question=text[::2]))
