"""One measurement of one library, run in that library's own environment: probe.py LIBRARY WHAT."""

import re
import sys
import time
from statistics import mean

import workload

MARKER = re.compile(r"\[\d+\]")


def only_loopback(event, arguments):
    """Telemetry is switched off by compare.py; this makes sure of it."""
    address = arguments[1] if event == "socket.connect" else arguments if event == "socket.getaddrinfo" else None
    if isinstance(address, tuple) and address[0] != "127.0.0.1":
        raise OSError(f"the benchmark allows no traffic to {address[0]}")


def ours():
    import guardrail

    guard = guardrail.Guard()
    return lambda case: guard.check(case["answer"], case["evidence"], question=case["question"]).is_grounded


def guardrails_ai():
    from guardrails import Guard, settings
    from guardrails.validators import FailResult, PassResult, Validator, register_validator

    @register_validator(name="has-marker", data_type="string")
    class HasMarker(Validator):
        def validate(self, value, metadata):
            return PassResult() if MARKER.search(value) else FailResult(error_message="no marker")

    settings.disable_tracing = True
    guard = Guard().use(HasMarker(on_fail="noop"))
    return lambda case: guard.validate(case["answer"]).validation_passed


def nemoguardrails():
    from nemoguardrails import LLMRails, RailsConfig

    async def has_marker(context):
        return bool(MARKER.search(context["bot_message"]))

    flow = "define flow marker\n  $found = execute has_marker\n  if not $found\n    bot refuse to respond\n    stop\n"
    rails = LLMRails(RailsConfig.from_content(flow, "models: []\nrails: {output: {flows: [marker]}}"))
    rails.register_action(has_marker)
    return lambda case: rails.check([{"role": "assistant", "content": case["answer"]}]).content == case["answer"]


LIBRARIES = {
    "guardrail": (ours, "guardrail"),
    "guardrails-ai": (guardrails_ai, "guardrails"),
    "nemoguardrails": (nemoguardrails, "nemoguardrails"),
    "openai-guardrails": (None, "guardrails"),
}
"""Each with its check that needs no model, and the name to import."""


def milliseconds(action, *arguments):
    started = time.perf_counter()
    action(*arguments)
    return (time.perf_counter() - started) * 1000


def mean_check(library, length):
    if (make := LIBRARIES[library][0]) is None:
        return None
    check = make()
    assert not check({"answer": "Unicorns park here.", "evidence": [], "question": ""}), "it must be able to fail"
    for case in workload.for_warming_up():
        check(case)
    return mean(milliseconds(check, case) for case in workload.held_out(length))


if __name__ == "__main__":
    sys.addaudithook(only_loopback)
    library, what = sys.argv[1:]
    print(milliseconds(__import__, LIBRARIES[library][1]) if what == "import" else mean_check(library, what))
