"""Run by check-install, in an environment with the base install only."""

import importlib
import json
from pathlib import Path

import httpx2
from openai import OpenAI

import guardrail

package = Path(guardrail.__file__).parent
assert "site-packages" in package.parts
for shipped in ("py.typed", "prompts/answer.txt", "schemas/result.schema.json"):
    assert (package / shipped).is_file(), shipped


def echo_evidence(request):
    assert "Parking is free." in json.loads(request.content)["messages"][-1]["content"]
    message = {"role": "assistant", "content": "Parking is free [1]."}
    return httpx2.Response(200, json={"choices": [{"index": 0, "finish_reason": "stop", "message": message}]})


client = guardrail.wrap(
    OpenAI(api_key="none", http_client=httpx2.Client(transport=httpx2.MockTransport(echo_evidence)))
)
messages = [{"role": "user", "content": "Is parking free?"}]
reply = client.chat.completions.create(model="any", messages=messages, evidence=["Parking is free."])
assert guardrail.result_of(reply).status == "grounded"

for extra, use in {
    "agents": lambda: importlib.import_module("guardrail.langchain"),
    "nli": lambda: guardrail.check("It is free [1].", ["Parking costs nothing."], support="nli"),
}.items():
    try:
        use()
    except guardrail.InputError as error:
        assert f"[{extra}]" in str(error), error
    else:
        raise AssertionError(f"no error names the missing extra {extra}")

[unchecked] = [finding for finding in guardrail.legal.lint("Oakes, 12 F.3d at 44.") if finding.rule == "check-failed"]
assert "[legal]" in unchecked.message + unchecked.help, unchecked.help
