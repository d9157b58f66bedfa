"""The time that each interface adds to an answer, at three sizes. Needs the `dev` extra, and Linux.

The upstream answers at once, and judges too. Its calls are made again with a bare client, and that time is taken off.
"""

import json
import logging
import sys
import tempfile
import time
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import workload
from gateway import CHAT, HERE, started
from langchain_openai import ChatOpenAI
from openai import OpenAI

import guardrail

MOST_ADDED_MS = 3


def poster(url):
    """A function that posts JSON over one connection, with next to no cost of its own."""
    connection = HTTPConnection(urlsplit(url).netloc)

    def post(body, path=CHAT):
        connection.request("POST", path, json.dumps(body).encode(), {"content-type": "application/json"})
        reply = connection.getresponse()
        content = reply.read()
        assert reply.status == 200, content
        return content

    return post


def request_for(model, case):
    return {"model": model, "messages": [{"role": "user", "content": case["question"]}], "evidence": case["evidence"]}


def read_all(reply):
    return reply if hasattr(reply, "choices") else list(reply)


def interfaces(upstream, gateways):
    """Each with a function that gets one answer, and one that repeats its calls with the bare client."""
    base, guard = upstream.removesuffix("/chat/completions"), guardrail.Guard()
    client, chat = OpenAI(base_url=base, api_key="none"), ChatOpenAI(base_url=base, api_key="none", model="0")
    create, runnable = guard.wrap(client).chat.completions.create, guard.wrap(chat)

    stripping = guardrail.Guard(on_block="strip")  # so that a stream does not end at its first fault

    def by_sdk(body):
        return read_all(client.chat.completions.create(**body))

    def by_langchain(body):
        return chat.invoke(body["messages"], model=body["model"])

    def streamed(model, case):
        chunks = [case["answer"][at : at + 4] for at in range(0, len(case["answer"]), 4)]
        return list(stripping.stream(chunks, case["evidence"], question=case["question"]))

    yield "check", lambda model, case: guard.check(case["answer"], case["evidence"], question=case["question"]), None
    yield "Guard.stream", streamed, None
    yield "wrap", lambda model, case: create(**request_for(model, case)), by_sdk
    yield "wrap, streamed", lambda model, case: list(create(**request_for(model, case), stream=True)), by_sdk
    yield (
        "LangChain",
        lambda model, case: runnable.invoke({"question": case["question"], "evidence": case["evidence"]}, model=model),
        by_langchain,
    )
    for name, url in gateways.items():
        post = poster(url)
        yield name, lambda model, case, post=post: post(request_for(model, case)), poster(upstream)


def added(ask, bare, upstream, cases):
    """The median milliseconds, beyond the calls that were made."""
    times, calls = [], poster(upstream)
    for model, case in cases:
        began = time.perf_counter()
        ask(model, case)
        guarded = time.perf_counter() - began
        bodies, began = json.loads(calls({}, "/calls")), time.perf_counter()
        for body in bodies:
            bare(body)
        times.append((guarded - (time.perf_counter() - began)) * 1000)
        calls({}, "/calls")
    return median(times)


def main():
    logging.disable()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        upstream = stack.enter_context(started([sys.executable, HERE / "gateway_upstream.py"], CHAT, folder)).url
        (config := folder / "rules.toml").write_text('support = "off"\n')
        serve = [sys.executable, "-m", "guardrail", "serve", "--upstream", upstream.removesuffix("/chat/completions")]
        gateways = {
            name: stack.enter_context(started([*serve, *options, "--port"], CHAT, folder)).url
            for name, options in {"gateway": [], "gateway, rules alone": ["--config", config]}.items()
        }
        sizes, figures = [*workload.LENGTHS, "huge"], {}
        print(f"\n{'Milliseconds added, at the median':36}", *(f"{size:>8}" for size in sizes))
        for name, ask, bare in interfaces(upstream, gateways):
            # The other answers come first each time, so that they push these ones' text out of every cache.
            _, *figures[name] = [added(ask, bare, upstream, workload.by_model(size)) for size in ("warm", *sizes)]
            print(f"{name:36}", *(f"{figure:8.1f}" for figure in figures[name]), flush=True)
    for length, figure in zip(workload.LENGTHS, figures["gateway"], strict=False):
        outcome = "missed" if figure > MOST_ADDED_MS else "met"
        print(f"{f'the gateway, on {length} answers':36} {figure:8.1f}   target {MOST_ADDED_MS}  {outcome}")
    return max(figures["gateway"][:2]) > MOST_ADDED_MS


if __name__ == "__main__":
    sys.exit(main())
