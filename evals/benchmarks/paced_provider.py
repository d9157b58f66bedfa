"""A provider on loopback that takes as long as a hosted one, and gives each library the reply that its prompt asks for.

A request's model is "RUN/CASE". The first request of a run gets that case's answer, and every later one is a check.
"""

import json
import re
import time
from collections import Counter, defaultdict
from heapq import nlargest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle, islice

FIRST_TOKEN_SECONDS = 0.4
TOKENS_A_SECOND = 60
# The medians of eight replies of a frontier model to each of these peers' prompts, on short answers.
ANALYSIS_TOKENS = 228
REASONING_TOKENS = 102


def compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def verdicts(asked):
    """Our judge's reply. It backs each part with the two closest lines that it cites, where a real judge gives 1.7."""

    def stems(text):
        return set(re.findall(r"\b\w{4}|\d+", text.lower()))

    sources = {name: [(stems(line), int(n)) for n, line in lines.items()] for name, lines in asked["sources"].items()}
    backed = []
    for part in asked["answer"]:
        own, cited = stems(part["text"]), [name for name in sources if f"[{name}]" in part["text"]]
        lines = nlargest(
            2, [(len(own & theirs), number) for name in cited or sources for theirs, number in sources[name]]
        )
        backed.append({"n": part["n"], "by": [number for _, number in lines]})
    return compact({"faults": [], "backed": backed})


class PacedProvider(ThreadingHTTPServer):
    def __init__(self, cases, encoding):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.cases, self.encoding = cases, encoding
        self.usage = defaultdict(Counter)
        """By model, the calls and tokens of its checks."""

    def reply_to(self, request):
        """The reply's tokens, as text."""
        model, said = request["model"], request.get("messages") or [{"content": request["input"]}]
        case, is_check = self.cases[int(model.rpartition("/")[2])], model in self.usage
        usage = self.usage[model]
        text = self._check(said[-1]["content"], case) if is_check else case["answer"]
        tokens = self.encoding.encode_ordinary(text)
        if is_check:
            # A hosted file search puts the passages that it finds into the model's input.
            found = [item["text"] for item in case["evidence"]] if request.get("tools") else []
            read = "\n".join([*(message["content"] for message in said), *found])
            usage.update(calls=1, tokens_in=len(self.encoding.encode_ordinary(read)), tokens_out=len(tokens))
        starts = self.encoding.decode_with_offsets(tokens)[1]
        return [text[start:end] for start, end in zip(starts, [*starts[1:], len(text)], strict=True)]

    def _check(self, prompt, case):
        if prompt.startswith('{"sources"'):
            return verdicts(json.loads(prompt))
        if "<supported>" in prompt:
            return f"<analysis>\n{self._prose(ANALYSIS_TOKENS, case)}\n</analysis>\n<supported>\nYES\n</supported>"
        if '"flagged"' not in prompt:
            return "yes"
        reply = {"flagged": False, "confidence": 0.05}
        if '"verified_statements"' in prompt:
            reply |= {"reasoning": self._prose(REASONING_TOKENS, case), "hallucination_type": "none"}
            statements = re.split(r"(?<=[.!?])\s+|\n+", re.sub(r" ?\[\d+\]|[*#|]", "", case["answer"]))
            reply |= {"hallucinated_statements": [], "verified_statements": [*filter(None, statements)]}
        return compact(reply)

    def _prose(self, length, case):
        return self.encoding.decode([*islice(cycle(self.encoding.encode_ordinary(case["answer"])), length)])

    def handle_error(self, request, client_address):
        """A stream's reader may leave after its first text."""


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        first_at = time.monotonic() + FIRST_TOKEN_SECONDS
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        tokens, head = self.server.reply_to(request), {"id": "1", "created": 1, "model": request["model"]}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if request.get("stream") else "application/json")
        self.end_headers()
        for place, token in enumerate(tokens):
            time.sleep(max(0, first_at + place / TOKENS_A_SECOND - time.monotonic()))
            if request.get("stream"):
                self._chunk(head, {"role": "assistant", "content": token}, None)
        if request.get("stream"):
            self._chunk(head, {}, "stop")
            self.wfile.write(b"data: [DONE]\n\n")
        elif "input" in request:
            content = [{"type": "output_text", "text": "".join(tokens), "annotations": []}]
            output = [{"type": "message", "id": "1", "role": "assistant", "status": "completed", "content": content}]
            self.wfile.write(compact(head | {"object": "response", "output": output}).encode())
        else:
            choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "".join(tokens)}}
            self.wfile.write(compact(head | {"object": "chat.completion", "choices": [choice]}).encode())

    def _chunk(self, head, delta, finish_reason):
        choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
        self.wfile.write(
            f"data: {compact(head | {'object': 'chat.completion.chunk', 'choices': choices})}\n\n".encode()
        )

    def log_message(self, *_):
        pass
