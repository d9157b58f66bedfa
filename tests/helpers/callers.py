"""Every adapter and calling mode behind one signature, so that one table of scenarios can run through all."""

import asyncio
import pickle
from dataclasses import dataclass
from functools import cache, partial
from types import SimpleNamespace

import anthropic
import openai
from langchain_openai import ChatOpenAI

import guardrail
from guardrail import Guard, result_of

QUESTION = "When is the library open?"
MESSAGES = [{"role": "user", "content": QUESTION}]
EVIDENCE = {"1": "The library is closed on Mondays.", "2": "Entry is free on Fridays. Lockers cost $2."}


@dataclass
class Seen:
    text: str
    result: guardrail.Result
    objects: list
    """All that the caller was handed."""

    @property
    def everything(self):
        dumps = [repr(self.result), repr(self.result.to_dict())]
        for item in self.objects:
            dumps += [repr(item), item.model_dump_json(warnings=False) if hasattr(item, "model_dump_json") else ""]
        return "\n".join(dumps)


@cache
def _tls_context():
    """Loading the certificates once saves most of a client's set-up time."""
    import ssl

    return ssl.create_default_context()


def openai_client(provider, is_async=False, **options):
    kind, http = (
        (openai.AsyncOpenAI, openai.DefaultAsyncHttpxClient) if is_async else (openai.OpenAI, openai.DefaultHttpxClient)
    )
    return kind(base_url=provider.url, api_key="none", http_client=http(verify=_tls_context()), **options)


def anthropic_client(provider, is_async=False):
    if is_async:
        http = anthropic.DefaultAsyncHttpxClient(verify=_tls_context())
        return anthropic.AsyncAnthropic(base_url=provider.root, api_key="none", http_client=http)
    http = anthropic.DefaultHttpxClient(verify=_tls_context())
    return anthropic.Anthropic(base_url=provider.root, api_key="none", http_client=http)


def chat_model(provider, **options):
    http, async_http = openai.DefaultHttpxClient, openai.DefaultAsyncHttpxClient
    clients = {"http_client": http(verify=_tls_context()), "http_async_client": async_http(verify=_tls_context())}
    return ChatOpenAI(model="scripted", base_url=provider.url, api_key="none", stream_usage=True, **clients, **options)


def chat_text(reply):
    return "".join(
        getattr(c, "delta", None).content or "" if hasattr(c, "delta") else c.message.content or ""
        for c in reply.choices
    )


def anthropic_text(reply):
    return "".join(block.text for block in reply.content if block.type == "text")


APIS = {
    "chat": (openai_client, lambda c: c.chat.completions, {"messages": MESSAGES}, chat_text, "get_final_completion"),
    "responses": (
        openai_client,
        lambda c: c.responses,
        {"input": QUESTION},
        lambda r: r.output_text,
        "get_final_response",
    ),
    "anthropic": (
        anthropic_client,
        lambda c: c.messages,
        {"messages": MESSAGES, "max_tokens": 99},
        anthropic_text,
        "get_final_message",
    ),
}


def _delta(event):
    if hasattr(event, "choices"):
        return chat_text(event)
    if event.type == "response.output_text.delta":
        return event.delta
    return event.delta.text if event.type == "content_block_delta" and event.delta.type == "text_delta" else ""


async def _done(value):
    return await value if hasattr(value, "__await__") else value


async def _listed(items):
    return [item async for item in items] if hasattr(items, "__aiter__") else list(items)


async def _sdk(api, how, is_async, provider, guard, evidence, extra):
    make, resource_of, request, text_of, final = APIS[api]
    resource = resource_of(guard.wrap(make(provider, is_async)))
    request = {"model": "scripted", "evidence": evidence, **request, **extra}
    if how == "create":
        reply = await _done(resource.create(**request))
        return Seen(text_of(reply), result_of(reply), [reply, pickle.dumps(reply)])
    if api == "chat":
        request["stream_options"] = {"include_usage": True}
    if how == "stream":
        stream = await _done(resource.create(stream=True, **request))
        events = await _listed(stream)
        return Seen("".join(map(_delta, events)), result_of(stream), events)
    manager = resource.stream(**request)
    stream = await _done(manager.__aenter__() if is_async else manager.__enter__())
    events, reply = await _listed(stream), await _done(getattr(stream, final)())
    await _done(manager.__aexit__(None, None, None) if is_async else manager.__exit__(None, None, None))
    assert result_of(reply) is result_of(stream)
    return Seen(text_of(reply), result_of(stream), [*events, reply])


async def _langchain(how, is_async, provider, guard, evidence, extra):
    runnable = guard.wrap(chat_model(provider, use_responses_api=how == "responses"))
    given = {"question": QUESTION, "evidence": evidence}
    if how == "invoke":
        message = await _done((runnable.ainvoke if is_async else runnable.invoke)(given, **extra))
        return Seen(message.text, result_of(message), [message, pickle.dumps(message)])
    chunks = await _listed((runnable.astream if is_async else runnable.stream)(given, **extra))
    return Seen("".join(chunk.text for chunk in chunks), result_of(chunks[-1]), chunks)


async def _function(how, is_async, provider, guard, evidence, extra):
    create = openai_client(provider).chat.completions.create

    def whole(messages):
        return chat_text(create(model="scripted", messages=messages))

    def pieces(messages):
        with create(model="scripted", messages=messages, stream=True) as stream:
            yield from map(chat_text, stream)

    async def async_whole(messages):
        return whole(messages)

    async def async_pieces(messages):
        for piece in pieces(messages):
            yield piece

    if how == "ask":
        result = await _done((guard.aask if is_async else guard.ask)(whole, QUESTION, evidence))
        return Seen(result.answer, result, [])
    if how == "call":
        text = await _done(guard.wrap(async_whole if is_async else whole)(MESSAGES, evidence=evidence))
        return Seen(text, result_of(text), [text, pickle.dumps(text)])
    stream = guard.wrap(async_pieces if is_async else pieces)(QUESTION, evidence)
    chunks = await _listed(stream)
    return Seen("".join(chunks), result_of(stream), chunks)


def _modes(family, *hows):
    return [f"{family}-{how}-{timing}" for how in hows for timing in ("sync", "async")]


SDK_MODES = [mode for api in APIS for mode in _modes(api, "create", "stream", "helper")]
CLIENT_MODES = SDK_MODES + _modes("langchain", "invoke", "stream", "responses")
MODES = CLIENT_MODES + _modes("function", "ask", "call", "stream")


def is_stream(mode):
    return mode.split("-")[1] in ("stream", "helper", "responses")


def call(mode, provider, evidence=EVIDENCE, extra=None, **options):
    family, how, timing = mode.split("-")
    guard = SimpleNamespace(wrap=partial(guardrail.wrap, **options)) if "prose_fields" in options else Guard(**options)
    arguments = (how, timing == "async", provider, guard, evidence, extra or {})
    own = {"langchain": _langchain, "function": _function}.get(family)
    return asyncio.run(own(*arguments) if own else _sdk(family, *arguments))
