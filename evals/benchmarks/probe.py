"""One measurement of one library, run in that library's own environment: probe.py LIBRARY WHAT [URL]."""

import re
import sys
import time

import workload

CALLS = 400
WARM_UP = 40
MARKER = re.compile(r"\[\d+\]")


def only_loopback(event, arguments):
    """Telemetry is switched off by compare.py; this makes sure of it."""
    address = arguments[1] if event == "socket.connect" else arguments if event == "socket.getaddrinfo" else None
    if isinstance(address, tuple) and address[0] != "127.0.0.1":
        raise OSError(f"the benchmark allows no traffic to {address[0]}")


def ours(**options):
    import guardrail

    guard = guardrail.Guard(support="off", **options)  # as the peers are timed with no second call

    def check(answer, evidence):
        return guard.check(answer, evidence, question=workload.QUESTION).status == "grounded"

    def caller(client):
        create, question = guard.wrap(client).chat.completions.create, [{"role": "user", "content": workload.QUESTION}]
        return lambda seed, messages, evidence: text_of(create(model=seed, messages=question, evidence=evidence))

    return check, caller


def guardrails_ai():
    from guardrails import Guard, settings
    from guardrails.validators import FailResult, PassResult, Validator, register_validator

    @register_validator(name="has-marker", data_type="string")
    class HasMarker(Validator):
        def validate(self, value, metadata):
            return PassResult() if MARKER.search(value) else FailResult(error_message="no marker")

    settings.disable_tracing = True
    guard = Guard().use(HasMarker(on_fail="noop"))

    def caller(client):
        def model(*, messages, seed, **_):
            return text_of(client.chat.completions.create(model=seed, messages=messages))

        return lambda seed, messages, evidence: guard(model, messages=messages, seed=seed).validated_output

    return lambda answer, evidence: guard.validate(answer).validation_passed, caller


def nemoguardrails():
    from nemoguardrails import LLMRails, RailsConfig

    async def has_marker(context):
        return bool(MARKER.search(context["bot_message"]))

    flow = "define flow marker\n  $found = execute has_marker\n  if not $found\n    bot refuse to respond\n    stop\n"
    rails = LLMRails(RailsConfig.from_content(flow, "models: []\nrails: {output: {flows: [marker]}}"))
    rails.register_action(has_marker)
    return lambda answer, evidence: rails.check([{"role": "assistant", "content": answer}]).content == answer, None


def openai_guardrails():
    from guardrails import GuardrailsOpenAI

    def caller(client):
        stage = {"version": 1, "guardrails": [{"name": "Keyword Filter", "config": {"keywords": ["unicorn"]}}]}
        create = GuardrailsOpenAI(
            {"version": 1, "output": stage}, base_url=client.base_url, api_key="none"
        ).chat.completions.create
        return lambda seed, messages, evidence: text_of(create(model=seed, messages=messages))

    return None, caller


LIBRARIES = {
    "guardrail": (ours, "guardrail"),
    "guardrails-ai": (guardrails_ai, "guardrails"),
    "nemoguardrails": (nemoguardrails, "nemoguardrails"),
    "openai-guardrails": (openai_guardrails, "guardrails"),
}


def text_of(reply):
    return reply.choices[0].message.content


def timed(action, *arguments):
    started = time.perf_counter()
    outcome = action(*arguments)
    return (time.perf_counter() - started) * 1000, outcome


def median(times):
    return sorted(times[WARM_UP:])[(len(times) - WARM_UP) // 2]


def start_up(library):
    return timed(__import__, LIBRARIES[library][1])[0]


def first_check(library):
    """With the import. It reads the language files and the claim-or-not model, and compiles patterns."""
    answer, evidence = workload.make(0)
    return timed(lambda: ours()[0](answer, evidence))[0]


def chain(library):
    check = LIBRARIES[library][0]()[0]
    return None if check is None else median_time(check, map(workload.make, range(CALLS)))


def median_time(check, inputs):
    assert not check("Unicorns park here.", []), "the check must be able to fail"
    times, verdicts = zip(*[timed(check, *given) for given in inputs], strict=True)
    assert all(verdicts)
    return median(times)


def warm(library):
    """The evidence of a few calls comes round again, as a small knowledge base's does."""
    return median_time(ours()[0], (workload.make(seed % 20) for seed in range(CALLS)))


def verified(library):
    """Two claims in three have no marker."""
    return median_time(
        ours(coverage="verified")[0], (workload.make(seed, shares_markers=True) for seed in range(CALLS))
    )


def streamed(library):
    import guardrail

    guard = guardrail.Guard()

    def check(chunks, evidence):
        stream = guard.stream(chunks, evidence, question=workload.QUESTION)
        return bool(list(stream)) and stream.result.status == "grounded"

    texts = map(workload.make, range(CALLS))
    return median_time(check, (([text[at : at + 4] for at in range(0, len(text), 4)], given) for text, given in texts))


def added(library, url):
    """Bare and guarded calls alternate. The bare call sends the evidence too, as its caller would have to."""
    if (caller := LIBRARIES[library][0]()[1]) is None:
        return None
    from openai import OpenAI

    client = OpenAI(base_url=url, api_key="none")
    guarded, bare_times, guarded_times = caller(client), [], []
    for seed in range(CALLS):
        answer, evidence = workload.make(seed)
        listed = "\n".join(f"[{item['id']}] {item['text']}" for item in evidence)
        messages = [
            {"role": "system", "content": "Cite."},
            {"role": "user", "content": f"{listed}\n{workload.QUESTION}"},
        ]
        bare_times.append(
            timed(lambda s, m: client.chat.completions.create(model=s, messages=m), str(seed), messages)[0]
        )
        elapsed, text = timed(guarded, str(seed), messages, evidence)
        guarded_times.append(elapsed)
        assert text == answer
    return median(guarded_times) - median(bare_times)


if __name__ == "__main__":
    sys.addaudithook(only_loopback)
    library, what, *rest = sys.argv[1:]
    probes = {probe.__name__: probe for probe in (start_up, first_check, chain, added, warm, verified, streamed)}
    print(probes[what](library, *rest))
