"""What the judge is asked, and how far its verdicts are believed."""

import asyncio
import json
import pickle
import random

import pytest

import guardrail
from guardrail import Finding, Guard, InputError
from guardrail.support import Judge
from tests.helpers import judges
from tests.helpers.callers import chat_model
from tests.helpers.laws import cut

DOCS = {"fees": "Entry is free. Towels cost $3.", "hours": "The pool opens at 7 am. It closes at dusk."}
ENTRY = "You pay nothing for entry [fees]."


def judged(answer, judge=judges.agreeing, evidence=DOCS, **options):
    """The result, and what the judge was asked."""
    asked = []
    return guardrail.check(answer, evidence, support=Judge(judges.as_function(judge, asked)), **options), asked


def verdict(*backing, faults=()):
    return lambda asked: {"faults": list(faults), "backed": [{"n": n, "by": by} for n, by in enumerate(backing, 1)]}


def findings(result):
    return [(each.severity, each.rule, result.draft[slice(*each.span)]) for each in result.findings]


def test_one_call_has_numbered_lines_and_parts():
    fault = {"n": 2, "words": "Lockers are free", "misleads": True}
    result, asked = judged(
        "Two cost $6 [fees]. Lockers are free. Enjoy!",
        verdict([2], [], [], faults=[fault]),
        {"fees": DOCS["fees"]},
        question="What do the towels cost?",
    )
    assert findings(result) == [("error", "unsupported-claim", "Lockers are free")]
    assert asked == [
        {
            "sources": {"fees": {"1": "Entry is free.", "2": "Towels cost $3."}},
            "question": "What do the towels cost?",
            "answer": [
                {"n": 1, "text": "Two cost $6 [fees].", "notes": ["$6 is not in [fees]"]},
                {"n": 2, "text": "Lockers are free."},
                {"n": 3, "text": "Enjoy!"},
            ],
        }
    ]


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (f"## Free lockers\n\n{ENTRY}", "Free lockers"),
        ("| Item | Always free |\n|---|---|\n| Entry | yes [fees] |", "Always free"),
        ('[Entry](#entry "Free for dogs too") is free [fees].', "Free for dogs too"),
        (f"{ENTRY} Enjoy your free upgrade!", "free upgrade"),
        (f"{ENTRY}\n\n```python\nbook(free_lockers=True)\n```", "free_lockers=True"),
        (f'<div title="Lockers are free">\n\n{ENTRY}\n\n</div>', "Lockers are free"),
    ],
)
def test_the_judge_sees_all_that_a_reader_sees(answer, fault):
    assert findings(judged(answer, judges.faulting(fault))[0]) == [("error", "unsupported-claim", fault)]


def test_a_fault_that_does_not_mislead_is_a_warning_unless_the_threshold_says_otherwise():
    loose = judges.faulting("nothing", misleads=False)
    result, _ = judged(ENTRY, loose)
    assert (result.status, findings(result)) == ("grounded", [("warning", "unsupported-claim", "nothing")])
    assert judged(ENTRY, loose, support_block_below=0.6)[0].status == "blocked"


@pytest.mark.parametrize(
    ("answer", "evidence", "backing"),
    [
        ("A towel for each of you comes to $12 [1].", ["Towels cost $3."], [[1]]),
        ("The total is $249.00 [1].", ['{"total": 24900, "currency": "usd"}'], [[1]]),
        ("Done!", ['{"ok": true}'], [[]]),
        ("Done! Your order is cancelled [1].", ['{"status": "cancelled"}'], [[1], [1]]),
        ("**Towels are for rent.** They cost $3 each [1].", ["Towels cost $3."], [[1], [1]]),
        ("**Good to know**\n\nA towel is $3 [1].", ["Towels cost $3."], [[], [1]]),
        ("```sh\ngit stash -u\n```\n[1]", ["Run git stash -u to stash untracked files."], [[1]]),
        ("`git stash -u` [1]", ["Run git stash -u to stash untracked files."], [[1]]),
        ("There are a few things to know. A towel is $3 [1].", ["Towels cost $3."], [[], [1]]),
        ("A towel is $3.\n\nSources: [1]", ["Towels cost $3."], [[1], []]),
        ("A towel is $3 [1].\n\nSources: [1] the leisure centre's price list", ["Towels cost $3."], [[1], [1]]),
        ("Ein Handtuch ist nicht umsonst. Es kostet $3 [1].", ["The towels cost $3."], [[1], [1]]),
        ("수건은 3달러입니다 [1]. 문의해 주셔서 감사합니다.", ["Towels cost $3."], [[1], []]),
    ],
)
def test_the_judge_settles_what_the_rules_only_doubt(answer, evidence, backing):
    result, asked = judged(answer, verdict(*backing), evidence)
    assert (result.status != "blocked", result.findings, len(asked)) == (True, (), 1)


def test_a_doubt_stands_if_the_judges_fault_is_only_a_warning():
    result, _ = judged("All told, $12 [fees].", judges.faulting("$12"), severity={"unsupported-claim": "warning"})
    assert (result.status, result.findings[-1].rule) == ("blocked", "number-not-found")


def test_a_backed_claim_gains_its_marker_or_a_second_one():
    answer = "Swimming starts at 7 am. Entry is free until dusk [fees]."
    result, _ = judged(answer, verdict([3], [1, 3, 4]))
    assert result.answer == "Swimming starts at 7 am [hours]. Entry is free until dusk [fees][hours]."
    assert [(each.id, each.attached, each.quote) for each in result.citations] == [
        ("hours", True, "The pool opens at 7 am."),
        ("fees", False, "Entry is free."),
        ("hours", True, DOCS["hours"]),
    ]
    assert result.render("text").startswith("Swimming starts at 7 am [1]. Entry is free until dusk [2][1].")


def test_a_marker_is_never_replaced():
    result, _ = judged("You pay nothing for entry [hours].", verdict([1]))
    assert (result.status, result.findings[0].help) == ("blocked", "[fees] fits better: “Entry is free.”")


def test_a_twin_of_the_cited_passage_is_as_good():
    result, _ = judged("You pay nothing for entry [2].", verdict([1]), ["Entry is free.", "Hi. Entry is free."])
    assert result.answer == "You pay nothing for entry [2]."


def test_a_cited_claim_that_is_said_to_assert_nothing_is_blocked():
    assert findings(judged("The moon is made of cheese [fees].", verdict([]))[0])[0][:2] == (
        "error",
        "unsupported-claim",
    )


def test_an_attached_claim_gets_the_users_validators_once():
    class Seeing:
        rule = "seen"

        def check_claim(self, claim, context):
            yield Finding(self.rule, "warning", claim.span, ",".join(claim.cited_sources))

    result, _ = judged(f"A towel is $3. {ENTRY}", validators=[Seeing()])
    assert [finding.message for finding in result.findings] == ["fees", "fees"]


@pytest.mark.parametrize(
    ("coverage", "answer", "released"),
    [
        (None, "A towel is $3.", None),
        ("verified", "A towel is $3.", "A towel is $3 [fees]."),
        ("sentence", f"A towel is $3. {ENTRY}", None),
        ("paragraph", f"A towel is $3. {ENTRY}", f"A towel is $3. {ENTRY}"),
        ("paragraph", f"The pool opens early. {ENTRY}", None),
    ],
)
def test_coverage_says_whether_markers_are_attached(coverage, answer, released):
    assert judged(answer, coverage=coverage)[0].answer == (released or guardrail.REFUSAL)


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (f"{ENTRY} It is heated [9].", "blocked"),
        ("You pay nothing for entry.", "blocked"),
        (guardrail.REFUSAL, "refused"),
        ("Sorry, the documents say nothing about lockers.", "refused"),
        ("Hello! How can I help you today?", "neutral"),
        ("Great question! Towels cost $3 [fees]. Entry is free [fees]. I hope this helps!", "grounded"),
    ],
)
def test_no_call_is_made_where_code_is_sure(answer, status):
    result, asked = judged(answer)
    assert (result.status, asked, result.checked_by) == (status, [], "judge")


@pytest.mark.parametrize(
    "source",
    [
        "Shipping is free for members.",
        "It is not true that shipping is free.",
        "If you spend $50, shipping is free.",
        "Common myths:\nShipping is free.",
        "Shipping is free. This applies only to members.",
    ],
)
def test_a_copy_that_may_drop_a_condition_is_judged(source):
    assert len(judged("Shipping is free [1].", evidence=[source])[1]) == 1


@pytest.mark.parametrize(
    "reply",
    [
        '{"faults":[{"n":3,"words":"lockers are free","misleads":true}],"backed":[{"n":1,"by":[3,4]},{"n":2,"by":[]}]}',
        '{"faults": [], "backed": [{"n": 1, "by": [1]}, {"n": 2, "by": [1]}]}',
        '{"faults": [], "backed": [{"n": 1, "by": [true]}, {"n": 2, "by": [1]}, {"n": 3, "by": [1]}]}',
        '{"backed": [{"n": 1, "by": [1]}, {"n": 2, "by": [1]}, {"n": 3, "by": [1]}]}',
        '{"faults": [], "backed": [{"n": 1, "by": [1]}, {"n": 2, "by": [1]}, {"n": 3, "by": [1]}]} or {"faults": []}',
        '{"faults": [' * 2000,
        "[]",
    ],
    ids=range(7),
)
def test_an_unusable_reply_is_check_failed_whatever_the_severity(reply):
    result, asked = judged(f"{ENTRY} {ENTRY} {ENTRY}", lambda asked: reply, severity={"check-failed": "off"})
    assert (result.status, [finding.rule for finding in result.findings]) == ("blocked", ["check-failed"])
    assert ["retry" in each for each in asked] == [False, True]


def test_reasoning_before_the_verdict_is_not_the_verdict():
    reply = '<think>{"faults": [], "backed": []}</think>{"faults": [], "backed": [{"n": "1", "by": ["1"]}]}'
    assert judged(ENTRY, lambda asked: reply)[0].status == "grounded"


def test_a_judge_of_the_users_own_that_raises_blocks():
    result, _ = judged(ENTRY, lambda asked: 1 / 0)
    assert (result.answer, result.findings[0].message) == (guardrail.REFUSAL, "the judge raised ZeroDivisionError")


def test_strip_drops_only_what_the_judge_faults():
    result, asked = judged(
        f"{ENTRY} It is heated [9]. Towels are free [fees].", judges.faulting("are free"), on_block="strip"
    )
    assert (result.status, result.answer) == ("trimmed", f"{ENTRY} […]")
    assert "It is heated" in asked[0]["answer_so_far"]


@pytest.mark.parametrize("on_block", ["refuse", "strip"])
@pytest.mark.parametrize("coverage", [None, "verified", "paragraph"])
@pytest.mark.parametrize("seed", range(12))
def test_chunking_changes_neither_the_batches_nor_the_text(seed, coverage, on_block):
    generator = random.Random(seed)
    sentences = [
        ENTRY,
        "A towel is $3.",
        "\n\n## Pool hours\n\n",
        "\n- The pool opens early [hours].\n",
        "Thanks!",
    ] * 12
    sentences += [["Towels are free [fees]."], ["It is heated [9]."], []][seed % 3]
    answer = " ".join(generator.sample(sentences, len(sentences)))
    runs = []
    for chunks in ([answer], list(answer), cut(answer, generator)):
        asked = []
        model = judges.as_function(judges.faulting("are free"), asked)
        stream = Guard(support=Judge(model), on_block=on_block, coverage=coverage).stream(chunks, DOCS)
        runs.append(("".join(stream), stream.result.status, asked))
    assert runs[0] == runs[1] == runs[2]
    assert runs[0][1] == judged(answer, judges.faulting("are free"), on_block=on_block, coverage=coverage)[0].status
    assert "are free" not in runs[0][0]


def test_json_is_cut_by_record_and_long_evidence_is_searched():
    rows = [{"plant": f"fern{number}", "bed": "east, by the wall", "state": "dry"} for number in range(9)]
    [asked] = judged("Nine plants are dry [1].", evidence=[json.dumps({"plants": rows})])[1]
    assert [line.count('plant":') for line in asked["sources"]["1"].values()] == [1] * 9
    filler = "Nothing of note happened that day. " * 5000
    result, [asked] = judged("Boats leave hourly [1].", evidence=[f"{filler}Boats leave every hour. {filler}"])
    assert (result.citations[0].quote, len(json.dumps(asked)) < 40_000) == ("Boats leave every hour.", True)


def test_a_reports_own_sections_are_not_judged():
    report = f"# Report\n\n{ENTRY}\n\n## Open questions\n\nLockers may be free.\n\n```sh\nls\n```"
    result, [asked] = judged(report, profile="report", exempt_sections=["Open questions"])
    assert (result.status, [part["text"] for part in asked["answer"]]) == ("grounded", ["# Report", ENTRY])


def test_an_async_model_works_in_async_calls_only():
    async def model(messages):
        return judges.as_function(judges.agreeing)(messages)

    guard = Guard(support=Judge(model))
    assert asyncio.run(guard.acheck(ENTRY, DOCS)).status == "grounded"
    assert "use acheck" in guard.check(ENTRY, DOCS).findings[0].message


def test_a_langchain_chat_model_is_a_judge(provider):
    guard = Guard(support=Judge(chat_model(provider)))
    assert (guard.check(ENTRY, DOCS).usage, asyncio.run(guard.acheck(ENTRY, DOCS)).status) == ((11, 7), "grounded")
    assert provider.judge_requests[0]["response_format"]["json_schema"]["strict"] is True


def with_schema(messages, schema):
    assert (schema["required"], schema["additionalProperties"]) == (["faults", "backed"], False)
    return judges.agreeing(judges.asked_in(messages))


def test_a_function_that_takes_a_schema_is_given_it_and_the_guard_pickles():
    assert pickle.loads(pickle.dumps(Guard(support=Judge(with_schema)))).check(ENTRY, DOCS).status == "grounded"


def test_it_scores_a_claim_alone():
    judge = Judge(judges.as_function(judges.faulting("heated")))
    assert [judge.score(claim, ["Entry is free."]) for claim in ("Entry costs nothing.", "It is heated.")] == [1, 0]


def test_mistakes_name_the_way_out():
    with pytest.raises(InputError, match="function from messages to text"):
        Judge("gpt")
    with pytest.raises(InputError, match=r"use support=Judge\(model\)"):
        guardrail.check(ENTRY, DOCS, support="judge")
    with pytest.raises(InputError, match="judge_model has no effect"):
        Guard(support="off", judge_model="m")
