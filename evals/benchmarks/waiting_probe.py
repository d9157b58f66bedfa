"""One library's groundedness check, timed in its own environment: waiting_probe.py CHECK URL, with the cases as input.

Each check takes a model and a case, and sets a client up. It gives a function that makes the call, whole or
streamed, and yields the text that is released.
"""

import asyncio
import json
import os
import re
import sys
import time
import types
from functools import partial

from probe import only_loopback

LOOP = asyncio.new_event_loop()


def text_of(reply):
    return reply.choices[0].message.content


def messages_for(case):
    listed = "\n".join(f"[{item['id']}] {item['text']}" for item in case["evidence"])
    return [{"role": "user", "content": f"{listed}\n\n{case['question']}"}]


def texts_of(reply, stream):
    return (chunk.choices[0].delta.content for chunk in reply if chunk.choices) if stream else [text_of(reply)]


def unchecked(model, case):
    from openai import OpenAI

    create = OpenAI().chat.completions.create
    return lambda stream: texts_of(create(model=model, messages=messages_for(case), stream=stream), stream)


def ours(model, case):
    from openai import OpenAI

    import guardrail

    create = guardrail.wrap(OpenAI(), on_block="raise").chat.completions.create
    request = {
        "model": model,
        "messages": [{"role": "user", "content": case["question"]}],
        "evidence": case["evidence"],
    }
    return lambda stream: texts_of(create(**request, stream=stream), stream)


def provenance(model, case):
    """It is given a search by shared words and an untrained sentence splitter, so it loads and downloads no model.

    Its streams hold text back for the check only under `on_fail="fix"`.
    """
    import nltk

    nltk.sent_tokenize = nltk.PunktSentenceTokenizer().tokenize
    sys.modules["sentence_transformers"] = types.SimpleNamespace(SentenceTransformer=None)
    from guardrails import Guard, settings
    from guardrails_ai.provenance_llm import ProvenanceLLM

    def closest(text, k):
        words, passages = set(re.findall(r"\w+", text)), [item["text"] for item in case["evidence"]]
        return sorted(passages, key=lambda passage: -len(words.intersection(re.findall(r"\w+", passage))))[:k]

    settings.disable_tracing = True
    guard = Guard().use(ProvenanceLLM(llm_callable=f"openai/{model}", on_fail="fix"))
    request = {"model": f"openai/{model}", "messages": messages_for(case), "metadata": {"query_function": closest}}
    return lambda stream: (
        outcome.validated_output for outcome in (guard(**request, stream=True) if stream else [guard(**request)])
    )


def self_check_facts(model, case):
    """Its streams release text before the check unless `stream_first` is off. The size of a chunk is its default."""
    from nemoguardrails import LLMRails, RailsConfig

    task = "Evidence: {{ evidence }}\nText: {{ response }}\nDoes the evidence entail the text? Answer yes or no."
    parameters = {"base_url": os.environ["OPENAI_BASE_URL"]}
    config = {
        "models": [{"type": "main", "engine": "openai", "model": model, "parameters": parameters}],
        "rails": {"output": {"flows": ["self check facts"], "streaming": {"enabled": True, "stream_first": False}}},
        "prompts": [{"task": "self_check_facts", "content": task}],
    }
    rails = LLMRails(RailsConfig.from_content(config=config))
    known = {"relevant_chunks": "\n".join(item["text"] for item in case["evidence"]), "check_facts": True}
    messages = [{"role": "context", "content": known}, *messages_for(case)]

    async def texts(stream):
        if stream:
            return [await anext(aiter(rails.stream_async(messages=messages)))]
        return [(await rails.generate_async(messages=messages))["content"]]

    return lambda stream: LOOP.run_until_complete(texts(stream))


def hallucination(model, case, **options):
    """Its streams release text before any check, so a reader who wants checked text must ask for the whole answer."""
    from guardrails import GuardrailsOpenAI

    check = {"name": "Hallucination Detection", "config": {"model": model, "knowledge_source": "vs_1", **options}}
    config = {"version": 1, "output": {"version": 1, "guardrails": [check]}}
    create = GuardrailsOpenAI(config, raise_guardrail_errors=True).chat.completions.create
    return lambda stream: [text_of(create(model=model, messages=messages_for(case)))]


CHECKS = {
    "no check": ("guardrail", unchecked),
    "guardrail": ("guardrail", ours),
    "guardrails-ai, provenance": ("guardrails-ai", provenance),
    "openai-guardrails, with reasoning": ("openai-guardrails", partial(hallucination, include_reasoning=True)),
    "openai-guardrails, yes or no": ("openai-guardrails", hallucination),
    "nemoguardrails, yes or no": ("nemoguardrails", self_check_facts),
}
"""Each with its environment."""


def seconds(call, case, stream):
    """The time to the first text of a stream, or to the whole answer."""
    started = time.perf_counter()
    first = next(text for text in call(stream) if text and text.strip())
    elapsed = time.perf_counter() - started
    assert case["answer"].startswith(first.split()[0].rstrip(".:")), f"the answer was not released: {first}"
    return elapsed


if __name__ == "__main__":
    sys.addaudithook(only_loopback)
    name, url = sys.argv[1:]
    os.environ.update(OPENAI_BASE_URL=url, OPENAI_API_BASE=url, OPENAI_API_KEY="none")
    check, cases, run = CHECKS[name][1], json.load(sys.stdin), list(CHECKS).index(name)
    # The first call loads what the library loads lazily.
    for mode, places in (("warm", [0]), ("whole", range(len(cases))), ("first", range(len(cases)))):
        times = [seconds(check(f"{mode}{run}/{at}", cases[at]), cases[at], mode == "first") for at in places]
        print(json.dumps(times))
