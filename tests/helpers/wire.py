"""A scripted reply in each provider's format, whole and as stream events."""

import json
import time


def _pieces(say, text):
    yield from (text[start : start + 5] for start in range(0, len(text or ""), 5))
    for _ in range(1000 * say.endless):
        time.sleep(0.005)
        yield " More is free." * 20


def _texts(say):
    return say.text if isinstance(say.text, list) else [say.text]


def _tool_call(say):
    return {"id": "call_1", "type": "function", "function": {"name": say.tool[0], "arguments": json.dumps(say.tool[1])}}


CHAT = {"id": "chatcmpl-1", "created": 1, "model": "scripted"}
CHAT_USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}


def chat(say):
    if say.body:
        return say.body
    extras = {"tool_calls": [_tool_call(say)]} if say.tool else {}
    extras |= {"reasoning_content": say.reasoning} if say.reasoning else {}
    choices = [
        {
            "index": index,
            "finish_reason": "tool_calls" if say.tool else say.finish,
            "message": {"role": "assistant", "content": text, "refusal": say.refusal, **extras},
            "logprobs": {"content": [{"token": text or "", "logprob": -1.0, "top_logprobs": []}]},
        }
        for index, text in enumerate(_texts(say))
    ]
    return {**CHAT, "object": "chat.completion", "choices": choices, "usage": CHAT_USAGE}


def chat_events(say, body):
    whole = chat(say)

    def chunk(index, finish=None, about=(), **delta):
        choice = {"index": index, "delta": delta, "finish_reason": finish, **dict(about)}
        return {**CHAT, "object": "chat.completion.chunk", "choices": [choice]}

    if filters := whole.get("prompt_filter_results"):  # Azure's first chunk has nothing else
        yield {"id": "", "created": 0, "model": "", "object": "", "choices": [], "prompt_filter_results": filters}
    for index, choice in enumerate(whole["choices"]):
        said = choice["message"]
        about = {name: value for name, value in choice.items() if name in ("content_filter_results", "error")}
        yield chunk(index, role="assistant", content="")
        for name in ("reasoning_content", "reasoning_details", "refusal"):
            if said.get(name):
                yield chunk(index, **{name: said[name]})
        if isinstance(said["content"], list):
            yield from (chunk(index, content=[part]) for part in said["content"])
        else:
            yield from (chunk(index, content=piece) for piece in _pieces(say, said["content"]))
        if said.get("annotations"):
            yield chunk(index, annotations=said["annotations"])
        for place, call in enumerate(said.get("tool_calls") or ()):
            yield chunk(index, tool_calls=[{**call, "index": place, "function": {**call["function"], "arguments": ""}}])
            for piece in _pieces(say, call["function"]["arguments"]):
                yield chunk(index, tool_calls=[{"index": place, "function": {"arguments": piece}}])
        if say.cut:
            return
        yield chunk(index, choice["finish_reason"], about)
    if (body.get("stream_options") or {}).get("include_usage"):
        yield {**CHAT, "object": "chat.completion.chunk", "choices": [], "usage": whole["usage"]}


def response(say):
    if say.body:
        return say.body
    output = []
    if say.reasoning:
        output.append({"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": say.reasoning}]})
    if say.text is not None or say.refusal:
        text = {"type": "output_text", "text": say.text, "annotations": []}
        part = {"type": "refusal", "refusal": say.refusal} if say.refusal else text
        output.append({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]})
    if say.tool:
        call = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "status": "completed"}
        output.append({**call, **_tool_call(say)["function"]})
    details = {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": "scripted",
        "status": "incomplete" if say.finish == "length" else "completed",
        **({"incomplete_details": {"reason": "max_output_tokens"}} if say.finish == "length" else {}),
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {"input_tokens": 11, "output_tokens": 7, "total_tokens": 18, **details},
    }


def response_events(say, body):
    whole = response(say)

    def events():
        yield "created", {"response": {**whole, "status": "in_progress", "output": [], "usage": None}}
        for index, item in enumerate(whole["output"]):
            at = {"output_index": index, "item_id": item["id"]}
            blank = {key: type(item[key])() for key in ("content", "summary", "arguments") if key in item}
            yield "output_item.added", {"output_index": index, "item": {**item, **blank}}
            if item["type"] == "reasoning":
                for summary in item["summary"]:
                    yield "reasoning_summary_text.delta", {**at, "summary_index": 0, "delta": summary["text"]}
            elif item["type"] == "function_call":
                for piece in _pieces(say, item["arguments"]):
                    yield "function_call_arguments.delta", {**at, "delta": piece}
                yield "function_call_arguments.done", {**at, "name": item["name"], "arguments": item["arguments"]}
            elif item["type"] == "message":
                [part], at = item["content"], {**at, "content_index": 0}
                key = "refusal" if part["type"] == "refusal" else "text"
                yield "content_part.added", {**at, "part": {**part, key: "", "annotations": []}}
                for piece in _pieces(say, part[key]):
                    yield f"{part['type']}.delta", {**at, "delta": piece, "logprobs": []}
                if say.cut:
                    return
                for place, annotation in enumerate(part.get("annotations") or ()):
                    yield "output_text.annotation.added", {**at, "annotation_index": place, "annotation": annotation}
                yield f"{part['type']}.done", {**at, key: part[key], "logprobs": []}
                yield "content_part.done", {**at, "part": part}
            yield "output_item.done", {"output_index": index, "item": item}
        yield whole["status"], {"response": whole}

    for number, (name, fields) in enumerate(events()):
        yield {"type": f"response.{name}", "sequence_number": number, **fields}


def message(say):
    if say.body:
        return say.body
    blocks = [{"type": "thinking", "thinking": say.reasoning, "signature": "sig"}] if say.reasoning else []
    for text, document in say.citations or ([(say.text, None)] if say.text is not None else []):
        place = {"document_index": document, "start_char_index": 0, "end_char_index": 3, "cited_text": "The"}
        citations = None if document is None else [{"type": "char_location", "document_title": None, **place}]
        blocks.append({"type": "text", "text": text, "citations": citations})
    if say.tool:
        blocks.append({"type": "tool_use", "id": "toolu_1", "name": say.tool[0], "input": say.tool[1]})
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": blocks,
        "stop_reason": "tool_use"
        if say.tool
        else {"length": "max_tokens", "stop": "end_turn"}.get(say.finish, say.finish),
        "stop_sequence": None,
        "usage": {"input_tokens": 11, "output_tokens": 7},
    }


def message_events(say, body):
    whole = message(say)
    opening = {"content": [], "stop_reason": None, "usage": {**whole["usage"], "output_tokens": 0}}
    yield {"type": "message_start", "message": {**whole, **opening}}
    for index, block in enumerate(whole["content"]):
        if block["type"] == "text":
            blank = {"text": "", "citations": None}
            deltas = [{"type": "citations_delta", "citation": citation} for citation in block.get("citations") or ()]
            more = ({"type": "text_delta", "text": piece} for piece in _pieces(say, block["text"]))
        elif block["type"] == "thinking":
            blank = {"thinking": "", "signature": ""}
            deltas = [{"type": "thinking_delta", "thinking": block["thinking"]}] * bool(block["thinking"])
            more = [{"type": "signature_delta", "signature": block["signature"]}]
        elif "input" not in block:
            blank, deltas, more = {}, [], []
        else:
            blank, deltas = {"input": {}}, []
            more = ({"type": "input_json_delta", "partial_json": p} for p in _pieces(say, json.dumps(block["input"])))
        yield {"type": "content_block_start", "index": index, "content_block": {**block, **blank}}
        for source in (deltas, more):
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in source)
        if say.cut:
            return
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": whole["usage"]["output_tokens"]}}
    yield {"type": "message_stop"}


FORMATS = {
    "completions": (chat, chat_events),
    "responses": (response, response_events),
    "messages": (message, message_events),
}
