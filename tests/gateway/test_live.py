"""A real model answers from a PDF, through the command."""

import os

import openai
import pytest

from tests.loading.test_documents import FILES


@pytest.mark.live
def test_a_real_model_answers_from_a_pdf(launch, tmp_path):
    # A small model seldom cites, and cannot judge.
    (config := tmp_path / "guardrail.toml").write_text('coverage = "verified"\nsupport = "off"\n')
    gateway = launch(
        "--evidence", FILES / "handbook.pdf", "--upstream", os.environ["OPENAI_BASE_URL"], "--config", config
    )
    client = openai.OpenAI(base_url=gateway.url, api_key=os.environ.get("OPENAI_API_KEY", "none"))
    messages = [{"role": "user", "content": "How long does a locker rental last?"}]
    reply = client.chat.completions.create(model=os.environ["MODEL"], messages=messages, temperature=0)
    assert "14 days" in reply.choices[0].message.content
    assert [source["title"] for source in reply.guardrail["sources"]] == ["handbook.pdf, page 1"]
