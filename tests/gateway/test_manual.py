"""The examples of docs/gateway.md that are marked `served` run against the gateway that its first command starts."""

import re

from tests import test_docs


def test_the_manuals_examples_run(launch, provider, tmp_path, monkeypatch):
    text = (test_docs.ROOT / "docs" / "gateway.md").read_text(encoding="utf-8")
    monkeypatch.chdir(test_docs.ROOT)
    gateway = launch(*re.search(r"(?m)^guardrail serve (.*)", text)[1].split())
    text = re.sub(r"(?m)^(```\w+) served$", r"\1", text).replace("http://127.0.0.1:8400", gateway.root)
    (page := tmp_path / "gateway.md").write_text(text, encoding="utf-8")
    test_docs.test_examples_run(page, provider, tmp_path, monkeypatch)
    assert gateway.metric("verdicts_total") == 2
