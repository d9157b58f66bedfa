"""The page at `/`, in a real browser."""

import pytest

from guardrail import REFUSAL
from guardrail.loading import load_evidence
from tests.adapters.test_scenarios import BAD, GOOD, MONDAY
from tests.evaluation.test_page import HOSTILE, browser  # noqa: F401
from tests.helpers.callers import EVIDENCE
from tests.helpers.provider import Raw
from tests.loading.test_documents import FILES

PASSAGES = "\n\n".join(EVIDENCE.values())


@pytest.fixture
def visit(browser):  # noqa: F811
    """Open a gateway's page. It must raise no error, break no rule of its own policy, and talk to no one else."""
    page, troubles, roots = browser.new_page(), [], []
    page.on("pageerror", troubles.append)
    page.on("console", lambda message: "Failed to load resource" in message.text or troubles.append(message.text))
    page.on("request", lambda request: request.url.startswith(tuple(roots)) or troubles.append(request.url))

    def show(gateway):
        roots.append(f"{gateway.root}/")
        page.goto(gateway.root)
        return page

    yield show
    page.close()
    assert troubles == []


def send(page, **fields):
    page.click("text=Check an answer" if "answer" in fields else "text=Ask a question")
    for name, text in fields.items():
        page.fill(f"#{name.replace('_', '-')}", text)
    page.click("#send")
    page.wait_for_selector("#verdict .status, #verdict .trouble")


def verdicts(page):
    return page.locator("#verdict .badge").all_text_contents()


def test_a_pasted_answer_shows_each_claims_verdict_and_its_passage(visit, serve):
    page = visit(serve(upstream=None))
    page.click("text=Check an answer")
    page.click("#example")
    send(page, answer=page.input_value("#answer"))
    assert verdicts(page) == ["blocked", "passed", "failed", "passed", "failed"]
    assert page.inner_text(".answer") == REFUSAL
    assert page.locator(".row code").all_text_contents() == ["number-not-found", "uncited-claim"]
    assert not page.is_visible("#source")
    page.click(".row.error .cite")
    assert page.inner_text("#source mark") == "A kayak costs $18 an hour to rent."
    page.locator(".cite").last.press("Enter")
    assert page.inner_text("#source mark") == "Life jackets are provided at no charge."


def test_a_question_is_answered_from_a_pdf_whose_page_is_named(visit, serve):
    page = visit(serve(upstream=None, corpus=load_evidence(FILES / "handbook.pdf")))
    send(page, question="How much does a towel cost?")
    page.click(".answer .cite")
    assert (verdicts(page), page.inner_text("#source mark")) == (["grounded", "passed"], "A towel costs $3.")
    assert "handbook.pdf, page 2" in page.inner_text("#source")


def test_each_citation_of_one_source_shows_its_own_sentence(visit, serve, provider):
    provider.says(f"Entry is free on Fridays 🎉 [2]. {BAD} Lockers cost $2. {MONDAY}")
    page = visit(serve({"on_block": "strip", "coverage": "verified"}))
    send(page, question="Tell me all.", evidence=PASSAGES, model="m")
    assert verdicts(page) == ["trimmed", "passed", "failed", "passed", "passed"]
    assert "nicorns" not in page.content()
    for where in (".answer", ".claims"):
        shown = [button.click() or page.inner_text("#source mark") for button in page.locator(f"{where} .cite").all()]
        assert shown == ["Entry is free on Fridays.", "Lockers cost $2.", EVIDENCE["1"]]
    assert page.inner_text(".answer").startswith("Entry is free on Fridays 🎉 2. […] Lockers")


def test_keys_are_asked_for_and_errors_are_shown(visit, serve, provider, heard):
    provider.says(Raw(429, '{"error": {"message": "Slow down."}}'), GOOD)
    page = visit(serve(own_key="own"))
    send(page, question="When?", evidence=PASSAGES)
    assert page.inner_text("#verdict") == "Enter the gateway key."
    for wrong in ("other", "ключ"):
        send(page, own_key=wrong)
        assert page.inner_text("#verdict").startswith("The gateway key is wrong")
    send(page, own_key="own", provider_key="sk-1")
    assert page.inner_text("#verdict") == "429: Slow down."
    send(page, evidence='["unclosed')
    assert "looks like JSON, but is not" in page.inner_text("#verdict")
    page.focus("#model")
    page.wait_for_selector("#models option", state="attached")
    send(page, evidence=f"[1] {EVIDENCE['1']}\n\n[2] {EVIDENCE['2']}")
    assert (verdicts(page)[0], provider.requests[-1]["model"]) == ("grounded", "scripted")
    assert heard[-1][1]["authorization"] == "Bearer sk-1"


def test_text_stays_text_and_fits_a_phone(visit, serve):
    page = visit(serve(upstream=None))
    page.set_viewport_size({"width": 360, "height": 700})
    send(page, answer=f"It says {HOSTILE} [1].", evidence=f"It says {HOSTILE} {'x' * 300}")
    page.locator(".claims .cite").last.click()
    assert HOSTILE in page.text_content("#source")
    assert page.locator("#outcome img, #outcome script").count() == 0
    assert page.evaluate("[window.ran, document.documentElement.scrollWidth]") == [None, 360]


def test_a_providers_refusal_of_its_key_is_told_apart(visit, serve, provider):
    provider.says(Raw(401, '{"error": {"message": "Incorrect API key."}}'))
    page = visit(serve(own_key="own"))
    send(page, question="When?", evidence=PASSAGES, own_key="own", provider_key="sk-1")
    assert page.inner_text("#verdict") == "The provider says that the provider key is wrong."


def test_the_documents_are_listed_only_for_the_key(visit, serve):
    gateway = serve(upstream=None, own_key="own", corpus=load_evidence(FILES / "handbook.pdf"))
    page = visit(gateway)
    page.click("#documents summary")
    page.wait_for_selector("text=Enter the gateway key.")
    assert "handbook" not in page.content()
    page.locator("#own-key").press_sequentially("own")
    page.keyboard.press("Tab")
    page.wait_for_selector("text=handbook.pdf")
    assert page.locator("#document-list li").count() == 1


def test_the_example_gives_back_pasted_text_and_leaves_no_evidence_behind(visit, serve):
    page = visit(serve(upstream=None))
    page.fill("#evidence", "Mine.")
    page.click("#example")
    assert "Kayaks" in page.input_value("#evidence")
    page.click("text=Put my text back")
    assert (page.input_value("#evidence"), page.input_value("#question")) == ("Mine.", "")
    page.fill("#evidence", "")
    page.click("#example")
    page.focus("#question")
    page.keyboard.press("Control+A")
    page.keyboard.type("Towels?")
    assert (page.input_value("#evidence"), page.input_value("#question")) == ("", "Towels?")


def test_numbered_lines_are_separate_passages(visit, serve):
    page = visit(serve(upstream=None))
    for cited, status in ((2, "grounded"), (1, "blocked")):
        send(page, answer=f"A towel costs $3 [{cited}].", evidence="[1] Entry is free.\n[2] A towel costs $3.")
        assert verdicts(page)[0] == status


def test_a_refusal_and_a_lost_connection_read_plainly(visit, serve, provider):
    provider.says(REFUSAL)
    page = visit(serve())
    send(page, question="Who won?", evidence=PASSAGES)
    assert verdicts(page) == ["refused"]
    assert "No answer was found in the evidence" in page.inner_text("#verdict")
    page.context.set_offline(True)
    send(page, question="Who won?")
    assert page.inner_text("#verdict").startswith("The gateway could not be reached.")
