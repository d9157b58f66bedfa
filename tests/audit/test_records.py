import asyncio
import json
import pickle
import subprocess
import sys
import time

import pytest

from guardrail import Guard, GuardrailError, InputError
from guardrail.audit import verify
from guardrail.io.resources import schema_validator
from guardrail.support import Judge
from tests.helpers.judges import agreeing, as_function, faulting
from tests.profiles.test_report import CITED, GONE, SOURCES, A, B

EVIDENCE = {"1": "The pool opens at 7 am.", "2": "Towels cost 3 euros.", "3": ""}
GOOD = "The pool opens at 7 am [1]."


def logged(answer, evidence=EVIDENCE, **options):
    records = []
    Guard(audit=records.append, **options).check(answer, evidence, question="When?")
    for record in records:
        schema_validator("audit").validate(record)
    return records


def outcomes(records):
    fields = ("citation", "validation_result", "source_status", "content_match", "action")
    return [tuple(record[name] for name in fields) for record in records if record["type"] == "citation"]


def test_each_citation_and_the_decision():
    records = logged(f"{GOOD} It opens early [1, 9]. Towels cost 5 euros [2]. It is warm [3].")
    assert outcomes(records) == [
        ("1", "PASS", "supplied", True, "blocked"),
        ("9", "FAIL", "unknown_id", None, "blocked"),
        ("2", "FAIL", "supplied", False, "blocked"),
        ("3", "FAIL", "empty", None, "blocked"),
    ]
    assert (records[-1]["status"], records[-1]["action"], records[-1]["attempts"]) == ("blocked", "blocked", 1)
    assert len({record["request_id"] for record in records}) == 1
    assert records[0]["request_id"] != logged(GOOD)[0]["request_id"]


def test_stripped_citations():
    records = logged(f"{GOOD} Towels cost 5 euros [2].", on_block="strip")
    assert [outcome[-1] for outcome in outcomes(records)] == ["released", "removed"]


def test_typed_citations():
    wrong, unchecked = A.replace("Open", "Done"), "[Env:qa:healthy:2024-02-01]"
    report = " ".join(f"The upgrade retries {citation}." for citation in (A, wrong, B, GONE, "[JIRA:X]", unchecked))
    assert [outcome[:4] for outcome in outcomes(logged(report, profile="report", sources=SOURCES))] == [
        (A[1:-1], "PASS", "Open", True),
        (wrong[1:-1], "FAIL", "Open", True),
        (B[1:-1], "FAIL", "Open", False),
        (GONE[1:-1], "FAIL", "not_found", None),
        ("JIRA:X", "FAIL", "malformed", None),
        (unchecked[1:-1], "FAIL", "unavailable", None),
    ]


def test_a_citation_that_stands_alone():
    records = logged(f"{CITED}\n\n---\n\n{B}\n\n---\n\n{GONE}", profile="report", sources=SOURCES)
    assert [outcome[1] for outcome in outcomes(records)] == ["PASS", "PASS", "FAIL"]


def test_a_review():
    error = {"error_type": "x", "description": "x", "confidence": 1, "current": "vs.", "correct": "v."}
    errors = [{**error, "bluebook_rule": rule, "rule_source": "bluebook"} for rule in ("10.2", "99.9")]
    review = {
        "is_correct": False,
        "overall_confidence": 1,
        "errors": errors,
        "corrected_version": "A v. B",
        "notes": "",
    }
    records = []
    Guard(profile="review", audit=records.append).check(json.dumps(review), {"BB_10.2": "Use v."}, question="A vs. B")
    assert [outcome[:2] for outcome in outcomes(records)] == [("BB_10.2", "PASS"), ("BB_99.9", "FAIL")]


def test_each_attempt_and_the_revisions():
    records, drafts = [], iter(["The pool opens at 9 am [1].", GOOD])
    Guard(audit=records.append, repairs=2).ask(lambda messages: next(drafts), "When?", EVIDENCE)
    assert [(record["attempt"], record["action"]) for record in records[:-1]] == [
        (1, "revision_requested"),
        (2, "released"),
    ]
    [revision] = records[-1]["revisions"]
    assert (revision["attempt"], revision["findings"][0]["rule"]) == (1, "number-not-found")


def test_a_refusal_without_a_model_call():
    records = []
    Guard(audit=records.append).ask(lambda messages: GOOD, "When?", [])
    assert [(record["status"], record["attempts"]) for record in records] == [("refused", 0)]


def test_text_is_logged_only_on_request():
    draft = "The secret is 777777777 [1]. So [JIRA: the secret launch will be in May] [Source: secret plan]."
    options = {"profile": "report", "sources": SOURCES}
    assert not any(part in str(logged(draft, **options)) for part in ("secret", "777777777", "pool", "When?"))
    decision = logged(f"{draft} {CITED}", audit_text=True, **options)[-1]
    assert (decision["drafts"], decision["question"]) == ([f"{draft} {CITED}"], "When?")
    assert [item["id"] for item in decision["evidence"]] == [*EVIDENCE, A[1:-1]]


@pytest.mark.parametrize(
    "draft",
    [
        "Write to secret@pool.example [1].",
        "Call +44 20 7946 0958 or secret@pool.example [1].",
        "The pool opens at 7 am (Secretson, 2020) [1].",
        "Secretson v. Pool, 512 U.S. 333 (1994), opens it [1].",
    ],
)
def test_a_name_that_was_not_found_is_a_mismatch_and_is_not_logged(draft):
    citation, decision = logged(draft)
    assert ("name-not-found" in citation["rules"], citation["content_match"]) == (True, False)
    assert not any(part in str(decision["findings"]).lower() for part in ("secret", "7946", "512 u"))
    assert "secret" not in str([citation, decision]).lower()
    assert logged(draft, audit_text=True)[-1]["drafts"] == [draft]


def test_the_policy_hash_follows_the_policy_alone(tmp_path):
    policies = [{}, {"coverage": "answer"}, {"severity": {"unknown-link": "off"}}, {"prompt": "Cite."}]
    policies += [{"profile": "report", "sources": {"docs": {"max_age_days": days}}} for days in (1, 2)]
    hashes = [logged(GOOD, **policy)[-1]["policy_hash"] for policy in policies]
    assert len(set(hashes)) == len(policies)
    assert logged("Other.", audit_text=True)[-1]["policy_hash"] == hashes[0]
    program = """if True:
        import guardrail, guardrail.sources
        sources = [guardrail.sources.Docs(allow_hosts=["a"])]
        log = lambda record: print(record["policy_hash"])
        guardrail.check("x", profile="report", sources=sources, on_block=lambda result: None, audit=log)
    """
    assert len({subprocess.check_output([sys.executable, "-c", program]) for _ in range(2)}) == 1


def test_a_functions_records_are_chained_too(tmp_path):
    records = []
    guard = Guard(audit=records.append)
    for _ in range(2):
        guard.check(GOOD, EVIDENCE)
    (tmp_path / "log").write_text("".join(json.dumps(record, sort_keys=True) + "\n" for record in records))
    assert (verify(tmp_path / "log").is_intact, len(records)) == (True, 4)


def test_an_async_function():
    records = []

    async def keep(record):
        records.append(record)

    assert asyncio.run(Guard(audit=keep).acheck(GOOD, EVIDENCE)).status == "grounded"
    assert [record["sequence"] for record in records] == [1, 2]
    for function in (keep, lambda record: keep(record)):
        with pytest.raises(InputError, match="async"):
            Guard(audit=function).check(GOOD, EVIDENCE)


def test_a_stream_releases_nothing_before_its_record():
    records = []
    stream = Guard(audit=records.append).stream([GOOD, " Towels cost 3 euros [2]. ", GOOD], EVIDENCE)
    assert next(iter(stream)) and records[-1]["type"] == "decision"


@pytest.mark.parametrize("place", ["missing/log", ".", "notes.txt", "cases.jsonl", None])
def test_nothing_is_released_without_a_record(tmp_path, place):
    others = {"notes.txt": "Dear diary\n", "cases.jsonl": '{"id": 1}\n'}
    for name, text in others.items():
        (tmp_path / name).write_text(text)
    guard, seen = Guard(audit=tmp_path / place if place else lambda record: 1 / 0), []
    with pytest.raises(GuardrailError, match="nothing was released"):
        guard.check(GOOD, EVIDENCE)
    with pytest.raises(GuardrailError, match="nothing was released"):
        seen += guard.stream([GOOD, " ", GOOD], EVIDENCE)
    assert seen == []
    assert {name: (tmp_path / name).read_text() for name in others} == others


def test_a_pickled_guard_continues_the_chain(tmp_path):
    guard = Guard(audit=tmp_path / "log", audit_text=True)
    for each in (guard, pickle.loads(pickle.dumps(guard)), guard):
        each.check(GOOD + "\u2028\ud800" + " " * 40_000, EVIDENCE)
    assert (verify(tmp_path / "log").is_intact, verify(tmp_path / "log").records) == (True, 6)


def cancelled_while_logging(guard, has_begun):
    async def checks():
        check = asyncio.ensure_future(guard.acheck(GOOD, EVIDENCE))
        while not has_begun():
            await asyncio.sleep(0.001)
        check.cancel()
        with pytest.raises(asyncio.CancelledError):
            await check
        await guard.acheck(GOOD, EVIDENCE)

    asyncio.run(checks())


def assert_tells_of_cancellation(log):
    records = [json.loads(line) for line in log.read_text().splitlines()]
    for record in records:
        schema_validator("audit").validate(record)
    last_word = {record["request_id"]: record["action"] for record in records}
    assert (verify(log).is_intact, [*last_word.values()]) == (True, ["cancelled", "released"])


def test_cancelling_a_check_leaves_the_chain_of_an_async_function_whole(tmp_path):
    log, begun = tmp_path / "log", []

    async def keep(record):
        begun.append(record)
        await asyncio.sleep(0.02)
        with log.open("a") as file:
            print(json.dumps(record), file=file)

    cancelled_while_logging(Guard(audit=keep), lambda: begun)
    assert_tells_of_cancellation(log)


@pytest.mark.parametrize(
    ("stalls_at", "actions"), [("citation", ["cancelled"]), ("decision", ["released", "cancelled"])]
)
def test_a_decision_that_was_not_yet_handed_over_never_says_released(stalls_at, actions):
    records, has_begun, may_go_on = [], asyncio.Event(), asyncio.Event()

    async def keep(record):
        if record["type"] == stalls_at:
            has_begun.set()
            await may_go_on.wait()
        records.append(record)

    async def cancelled():
        check = asyncio.ensure_future(Guard(audit=keep).acheck(GOOD, EVIDENCE))
        await has_begun.wait()
        check.cancel()
        await asyncio.sleep(0.01)
        may_go_on.set()
        with pytest.raises(asyncio.CancelledError):
            await check

    asyncio.run(cancelled())
    assert [record["action"] for record in records if record["type"] == "decision"] == actions
    assert [record["previous_hash"] for record in records[1:]] == [record["hash"] for record in records[:-1]]


def test_a_check_that_is_cancelled_while_its_file_is_written_is_logged_as_cancelled(tmp_path, monkeypatch):
    log, begun = tmp_path / "log", []
    monkeypatch.setattr("os.fsync", lambda file: (begun.append(file), time.sleep(0.1)))
    cancelled_while_logging(Guard(audit=log), lambda: begun)
    assert_tells_of_cancellation(log)


def test_records_that_an_async_function_could_not_keep_leave_no_hole():
    records, failures = [], [OSError()]

    async def keep(record):
        if failures:
            raise failures.pop()
        records.append(record)

    guard = Guard(audit=keep)
    with pytest.raises(GuardrailError, match="nothing was released"):
        asyncio.run(guard.acheck(GOOD, EVIDENCE))
    asyncio.run(guard.acheck(GOOD, EVIDENCE))
    assert [record["sequence"] for record in records] == [1, 2]


@pytest.mark.parametrize(
    ("claim", "judge", "expected"),
    [
        ("The upgrade falls back to the image digest", None, ("PASS", True, {"rules": "passed", "lexical": "passed"})),
        ("Slow mirrors stall an upgrade badly", None, ("PASS", None, {"rules": "passed", "lexical": "doubted"})),
        ("The upgrade retries 8 times", None, ("FAIL", False, {"rules": "failed"})),
        ("The bug in the upgrade has been fixed", None, ("FAIL", False, {"rules": "failed"})),
        ("Slow mirrors stall an upgrade", agreeing, ("PASS", True, {"rules": "passed", "judge": "passed"})),
        ("Slow mirrors stall an upgrade", faulting("stall"), ("FAIL", False, {"rules": "passed", "judge": "failed"})),
    ],
)
def test_a_record_says_what_each_check_found(claim, judge, expected):
    support = judge and Judge(as_function(judge))
    cited, _ = logged(f"{claim} {A}.", [], profile="report", sources=SOURCES, support=support)
    assert (cited["validation_result"], cited["content_match"], cited["content_checks"]) == expected
