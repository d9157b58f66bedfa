"""The model behind the benchmarks of the gateway and the other interfaces. It is the judge too.

A request's model is the seed of a generated answer, streamed at a model's pace, or a name from `workload.by_model`.
"""

import asyncio
import json
import sys
from collections import deque

import uvicorn
import workload
from paced_provider import verdicts

SEEDS = 2_000
TOKENS_A_SECOND = 40
USAGE = {"prompt_tokens": 1200, "completion_tokens": 350, "total_tokens": 1550}


def case(seed):
    """An answer and its evidence. Past `SEEDS` they are one sentence each, which leaves only the server's own cost."""
    if seed < SEEDS:
        return workload.make(seed)
    return "The ferry leaves at dawn [1].", [{"id": "1", "text": "The ferry leaves at dawn."}]


ANSWERS = {str(seed): case(seed)[0] for seed in range(SEEDS + 1)}
ANSWERS |= {
    name: each["answer"] for size in ("warm", "huge", *workload.LENGTHS) for name, each in workload.by_model(size)
}
calls = deque(maxlen=100)
"""A POST to /calls takes the last requests."""
streams = {"open": 0, "most": 0}
"""A GET tells the most that were open at once since the last GET."""


def completion(seed, kind, choice, **rest):
    reply = {"id": f"c{seed}", "object": kind, "created": 1, "model": str(seed), "choices": [{"index": 0, **choice}]}
    return json.dumps(reply | rest, separators=(",", ":")).encode()


def chunk(seed, delta, finish_reason=None):
    return b"data: %s\n\n" % completion(seed, "chat.completion.chunk", {"delta": delta, "finish_reason": finish_reason})


async def send_whole(send, body):
    headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})


async def send_stream(send, seed):
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"text/event-stream")]})
    streams["open"] += 1
    streams["most"] = max(streams.values())
    text = ANSWERS[seed]
    for at in range(0, len(text), 4):
        await send(
            {"type": "http.response.body", "body": chunk(seed, {"content": text[at : at + 4]}), "more_body": True}
        )
        await asyncio.sleep(seed.isdecimal() / TOKENS_A_SECOND)
    streams["open"] -= 1
    await send({"type": "http.response.body", "body": chunk(seed, {}, "stop") + b"data: [DONE]\n\n"})


async def app(scope, receive, send):
    if scope["method"] == "GET":
        await send_whole(send, json.dumps(streams).encode())
        streams["most"] = 0
        return
    body, has_more = b"", True
    while has_more:
        message = await receive()
        body, has_more = body + message.get("body", b""), message.get("more_body")
    if scope["path"] == "/calls":
        await send_whole(send, json.dumps([*calls]).encode())
        calls.clear()
        return
    calls.append(request := json.loads(body or '{"model": "0", "messages": [{"content": ""}]}'))
    seed, said = request["model"].rpartition("/")[2], request["messages"][-1]["content"]
    if request.get("stream"):
        await send_stream(send, seed)
    else:
        text = verdicts(json.loads(said)) if said.startswith('{"sources"') else ANSWERS[seed]
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        await send_whole(send, completion(seed, "chat.completion", choice, usage=USAGE))


if __name__ == "__main__":
    uvicorn.run(app, port=int(sys.argv[1]), lifespan="off", log_level="warning", timeout_graceful_shutdown=1)
