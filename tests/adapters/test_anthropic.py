import pydantic
import pytest

import guardrail
from guardrail import REFUSAL, GuardrailError, result_of
from tests.helpers.callers import EVIDENCE, MESSAGES, QUESTION, SDK_MODES, anthropic_client, anthropic_text, call
from tests.helpers.provider import Say

MODES = [mode for mode in SDK_MODES if mode.startswith("anthropic")]
REQUEST = {"model": "scripted", "max_tokens": 99, "messages": MESSAGES, "evidence": EVIDENCE}


def with_documents(*texts):
    documents = [
        {
            "type": "document",
            "source": {"type": "text", "media_type": "text/plain", "data": text},
            "citations": {"enabled": True},
        }
        for text in texts
    ]
    return {"messages": [{"role": "user", "content": [*documents, {"type": "text", "text": QUESTION}]}]}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("evidence", "cited"), [(None, ("document_2", "document_1")), (EVIDENCE, ("1", "2"))], ids=["documents", "both"]
)
def test_native_citations_count_as_markers(mode, evidence, cited, provider):
    blocks = [("The library is ", None), ("closed on Mondays", 1), (". ", None), ("Entry is free. Lockers cost $2.", 0)]
    seen = call(mode, provider.says(Say(citations=blocks)), evidence, with_documents(EVIDENCE["2"], EVIDENCE["1"]))
    assert (seen.result.status, seen.result.cited_sources) == ("grounded", cited)
    assert seen.text == seen.result.answer == "".join(text for text, _ in blocks)
    assert "char_location" in seen.everything


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("block", "rule"),
    [
        (("Unicorns park here.", None), "uncited-claim"),
        (("Unicorns park here.", 5), "unknown-id"),
        (("Unicorns pay $9 each.", 0), "number-not-found"),
    ],
)
def test_native_citations_are_checked_like_markers(mode, block, rule, provider):
    provider.says(Say(citations=[block, (" ", None), ("Entry is free.", 0)]))
    seen = call(mode, provider, None, with_documents(EVIDENCE["2"]), on_block="strip", support="off")
    assert (seen.text, [finding.rule for finding in seen.result.findings]) == ("[…] Entry is free.", [rule])
    assert "nicorns" not in seen.everything


@pytest.mark.parametrize("mode", MODES)
def test_citations_slice_the_answer_once_the_carriers_are_cut_out(mode, provider):
    blocks = [("Entry is free.", 0), (" ", None), ("Lockers cost $2.", 0), (" The library is closed on Mondays.", None)]
    documents = with_documents(EVIDENCE["2"], EVIDENCE["1"])
    seen = call(mode, provider.says(Say(citations=blocks)), EVIDENCE, documents, coverage="verified")
    assert seen.text == seen.result.answer
    assert [(each.id, seen.text[slice(*each.span)], each.attached) for each in seen.result.citations] == [
        ("2", "Entry is free.", False),
        ("2", "Lockers cost $2.", False),
        ("1", "The library is closed on Mondays.[1]", True),
    ]


@pytest.mark.parametrize("system", ["Be brief.", [{"type": "text", "text": "Be brief."}]])
def test_the_callers_system_prompt_survives(system, provider):
    reply = guardrail.wrap(anthropic_client(provider.says("Unicorns."))).messages.create(**REQUEST, system=system)
    assert (anthropic_text(reply), reply.stop_reason) == (REFUSAL, "refusal")
    assert "Be brief." in str(provider.requests[0]["system"])
    assert REFUSAL in str(provider.requests[0]["system"])


def test_a_tool_loop_keeps_thinking_as_it_was_signed(provider):
    provider.says(Say(reasoning="Unicorns.", tool=("search", {"q": "x"})))
    with guardrail.wrap(anthropic_client(provider)).messages.stream(
        **REQUEST, tools=[{"name": "search", "input_schema": {}}]
    ) as stream:
        thinking, tool_use = stream.get_final_message().content
    assert (thinking.thinking, thinking.signature, tool_use.input) == ("Unicorns.", "sig", {"q": "x"})


def test_parse_checks_the_named_fields(provider):
    class Answer(pydantic.BaseModel):
        text: str

    client = guardrail.wrap(anthropic_client(provider), prose_fields=["text"])
    provider.says('{"text": "Entry is free on Fridays [2]."}', '{"text": "Unicorns park here."}')
    good, bad = (client.messages.parse(**REQUEST, output_format=Answer) for _ in "12")
    assert (good.parsed_output.text, result_of(good).status) == ("Entry is free on Fridays [2].", "grounded")
    assert (bad.parsed_output, anthropic_text(bad)) == (None, REFUSAL)


@pytest.mark.parametrize("route", ["beta", "with_raw_response", "post", "with_middleware"])
def test_other_routes_are_refused(route, provider):
    with pytest.raises(GuardrailError, match="unchecked"):
        getattr(guardrail.wrap(anthropic_client(provider)), route)
