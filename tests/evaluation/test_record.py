import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from openai import OpenAI

import guardrail
from guardrail.io.resources import schema_validator
from tests.evaluation.rows import ANSWERS, EVIDENCE, rows_in
from tests.helpers.provider import Raw, Say

GOOD = ANSWERS["grounded"]
QUESTIONS = [{"id": f"q{n}", "question": f"Question {n}?", "evidence": EVIDENCE} for n in range(12)]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.jsonl"


@pytest.fixture
def arguments(suite, provider, out):
    def make(questions=QUESTIONS):
        path = suite(*questions, name="questions.jsonl")
        return ["record", path, "--model", "m", "--out", out, "--base-url", provider.url]

    return make


def ids_in(path):
    return sorted(case["id"] for case in rows_in(path))


ALL_IDS = sorted(question["id"] for question in QUESTIONS)


def test_drafts_are_recorded_as_cases(cli, report, arguments, provider, out):
    provider.says(ANSWERS["uncited"])
    question = {**QUESTIONS[0], "tags": ["t"], "expect": {"status": "grounded"}}
    assert cli(*arguments([question]), "--temperature", 0, "--max-tokens", 9).code == 0
    (case,), (request,) = rows_in(out), provider.requests
    schema_validator("case").validate(case)
    assert {**question, "answer": ANSWERS["uncited"], "model": "m"}.items() <= case.items()
    assert request["messages"] == guardrail.build_grounded_prompt(question["question"], EVIDENCE)
    assert (request["temperature"], request["max_tokens"]) == (0, 9)
    assert report(out)["failed"] == 1


def test_calls_overlap(cli, arguments, provider, out):
    together = threading.Barrier(6, timeout=20)
    provider.says(lambda body: [together.wait(), GOOD][1])
    assert cli(*arguments(), "--jobs", 6).code == 0
    assert ids_in(out) == ALL_IDS


def test_only_what_failed_is_asked_again(cli, arguments, provider, out):
    provider.says(lambda body: GOOD if "Question 11?" in str(body) else Raw(400, '{"error": {"message": "too long"}}'))
    ran = cli(*arguments(), "--jobs", 1)
    assert (ran.code, ids_in(out)) == (3, ["q11"]) and "q3: " in ran.err and "too long" in ran.err
    provider.says(GOOD).requests.clear()
    assert json.loads(cli(*arguments(), "--json").out) == {"recorded": 11, "kept": 1, "left": 0}
    assert (ids_in(out), len(provider.requests)) == (ALL_IDS, 11)


def test_an_endpoint_that_is_down_stops_the_run(cli, arguments, provider):
    provider.says(Raw(401, "{}"))
    questions = [{"question": f"Question {n}?", "evidence": EVIDENCE} for n in range(200)]
    assert cli(*arguments(questions)).code == 3
    assert len(provider.requests) < 100


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_run_loses_nothing(cli, arguments, provider, out, ending):
    reached, release = threading.Event(), threading.Event()
    provider.says(*[GOOD] * 5, lambda body: [reached.set(), release.wait(30), GOOD][2])
    command = [sys.executable, "-m", "guardrail", *arguments(), "--jobs", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=hear_interrupts) as run:
        assert reached.wait(60)
        run.send_signal(ending)
        threading.Timer(0.5, release.set).start()
        assert "Traceback" not in run.stderr.read()
    kept = len(rows_in(out))
    assert kept == 5 if ending == signal.SIGKILL else kept >= 6  # an answer under way is waited for
    provider.says(GOOD).requests.clear()
    assert cli(*arguments()).code == 0
    assert (ids_in(out), len(provider.requests)) == (ALL_IDS, 12 - kept)


def hear_interrupts():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background job inherits "ignore"


@pytest.mark.parametrize(("cut", "asked"), [(1, 0), (40, 1)])
def test_a_torn_last_row_is_set_aside(cli, arguments, provider, out, cut, asked):
    provider.says(GOOD)
    cli(*arguments())
    out.write_bytes(out.read_bytes()[:-cut])
    provider.requests.clear()
    assert cli(*arguments()).code == 0
    assert (ids_in(out), len(provider.requests)) == (ALL_IDS, asked)
    assert out.with_suffix(".jsonl.torn").exists() == bool(asked)


def test_questions_without_ids_resume_too(cli, arguments, provider, out):
    provider.says(GOOD)
    same = {"user_input": "How long?", "retrieved_contexts": ["Refunds take 5 days."]}
    cli(*arguments([same, same]))
    cli(*arguments([{**same, "user_input": "New?"}, same, same]))
    assert len(provider.requests) == len(set(ids_in(out))) == 3


def test_a_suite_is_not_finished_with_another_prompt(cli, arguments, provider, config):
    provider.says(GOOD)
    cli(*arguments(QUESTIONS[:1]))
    ran = cli(*arguments(), "--config", config('prompt = "Be brief."'))
    assert (ran.code, len(provider.requests)) == (2, 1) and "another question, evidence or prompt" in ran.err


@pytest.mark.parametrize("text", ["id,answer\n1,x", '[{"answer": "x"}]', '{"question": "x"}\n'])
def test_another_kind_of_file_is_left_alone(cli, arguments, provider, out, text):
    out.write_text(text)
    assert (cli(*arguments()).code, out.read_text(), provider.requests) == (2, text, [])


def test_a_bad_question_is_found_before_any_call(cli, arguments, provider):
    ran = cli(*arguments([*QUESTIONS, {"question": "No evidence?"}]))
    assert (ran.code, provider.requests) == (2, []) and "line 13: evidence: missing" in ran.err


def test_shared_evidence(cli, arguments, provider, suite, out):
    provider.says(GOOD)
    cli(*arguments([{"question": "How long?"}]), "--evidence", suite(*EVIDENCE, name="evidence.jsonl"))
    assert rows_in(out)[0]["evidence"] == EVIDENCE


def chat(provider, out, **options):
    client = guardrail.wrap(OpenAI(base_url=provider.url, api_key="none"), record=out, **options)
    messages = [{"role": "user", "content": "How long?"}]
    return lambda **more: client.chat.completions.create(model="m", messages=messages, evidence=EVIDENCE, **more)


def test_traffic_replays_to_the_same_verdicts(report, provider, out):
    provider.says(ANSWERS["uncited"], GOOD, ANSWERS["refused"], Say(tool=("search", {})), Say(GOOD, cut=True))
    chat(provider, out, repairs=1)()
    call = chat(provider, out)
    call(), call(), list(call(stream=True))
    cases = rows_in(out)
    for case in cases:
        schema_validator("case").validate(case)
    assert [case.get("tags") for case in cases[:2]] == [None, ["repair"]]
    assert (cases[0]["answer"], cases[0]["question"], cases[0]["model"]) == (ANSWERS["uncited"], "How long?", "m")
    statuses = [result["status"] for result in report(out)["results"]]
    assert statuses == [case["recorded"]["status"] for case in cases] == ["blocked", "grounded", "refused", "blocked"]
    assert out.stat().st_mode & 0o077 == 0


def test_threads_and_processes_share_a_file(report, out):
    script = (
        "import guardrail, sys\nguard = guardrail.Guard(record=sys.argv[1])\n"
        "for _ in range(40): guard.ask(lambda messages: 'It is long [1].', 'Why?', ['long ' * 9000])"
    )
    others = [subprocess.Popen([sys.executable, "-c", script, out]) for _ in range(2)]
    guard = guardrail.Guard(record=out)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: guard.ask(lambda messages: GOOD, "Why?", EVIDENCE), range(80)))
    assert [other.wait() for other in others] == [0, 0]
    assert report(out)["cases"] == 160


def test_a_suite_that_cannot_be_written_holds_back_no_answer(tmp_path, caplog):
    (folder := tmp_path / "gone").mkdir()
    guard = guardrail.Guard(record=folder / "traffic.jsonl")
    folder.rmdir()
    assert guard.ask(lambda messages: GOOD, "How long?", EVIDENCE).answer == GOOD
    assert "a case was not recorded" in caplog.text
    with pytest.raises(guardrail.InputError, match="a folder that exists"):
        guardrail.Guard(record=folder / "traffic.jsonl")


@pytest.mark.live
def test_a_real_model_is_recorded_and_replayed(cli, report, suite, out):
    ran = cli("record", suite(*QUESTIONS[:2]), "--model", os.environ["MODEL"], "--out", out, "--max-tokens", 30)
    assert ran.code == 0
    assert [result["status"] for result in report(out)["results"]] == [c["recorded"]["status"] for c in rows_in(out)]


def test_a_question_is_asked_after_its_history_and_keeps_it(cli, arguments, provider, out):
    history = [{"role": "user", "content": "I sent it back."}, {"role": "assistant", "content": "Thank you."}]
    provider.says(GOOD)
    assert cli(*arguments([{**QUESTIONS[0], "history": history, "answerable": False}])).code == 0
    assert provider.requests[0]["messages"][1:3] == history
    (case,) = rows_in(out)
    assert (case["history"], case["answerable"]) == (history, False)
    assert "was recorded with another question" in cli(*arguments([{**QUESTIONS[0], "history": history[:1]}])).err
