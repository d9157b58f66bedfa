"""A chat application for each client: it keeps the history as the SDK gives it, and runs the tool loop."""

import json

from langchain.agents import create_agent
from langchain_core.messages import ToolMessage
from langchain_core.tools import StructuredTool

import guardrail
from guardrail import result_of
from guardrail.langchain import GuardrailMiddleware
from tests.helpers.callers import anthropic_client, anthropic_text, chat_model, openai_client

FUNCTION = {"name": "order", "description": "An order.", "parameters": {"type": "object", "properties": {}}}
TALKERS = [f"{api}-{how}" for api in ("chat", "responses", "anthropic", "langchain") for how in ("whole", "streamed")]


class Talker:
    def __init__(self, mode, provider, tool_result="", **options):
        api, _, how = mode.partition("-")
        self.history, self.results = [], []
        self._step, self._is_streamed, self._tool_result = getattr(self, f"_{api}"), how == "streamed", tool_result
        if api == "agent":
            tool = StructuredTool.from_function(lambda: tool_result, name="order", description="An order.")
            self._client = create_agent(chat_model(provider), [tool], middleware=[GuardrailMiddleware(**options)])
        else:
            make = {"anthropic": anthropic_client, "langchain": chat_model}.get(api, openai_client)
            self._client = guardrail.wrap(make(provider), **options)

    def say(self, words, **extra):
        """The last reply's text, and its result."""
        self.history.append({"role": "user", "content": words})
        while True:
            reply, text, goes_on = self._step(extra)
            self.results.append(result_of(reply))
            if not goes_on:
                return text, self.results[-1]

    def _send(self, resource, final, **request):
        if not self._is_streamed:
            return resource.create(model="scripted", **request)
        with resource.stream(model="scripted", **request) as stream:
            return getattr(stream, final)()

    def _chat(self, extra):
        tools = [{"type": "function", "function": FUNCTION}]
        completions = self._client.chat.completions
        reply = self._send(completions, "get_final_completion", messages=self.history, tools=tools, **extra)
        [choice] = reply.choices
        self.history.append(choice.message)
        for call in choice.message.tool_calls or ():
            self.history.append({"role": "tool", "tool_call_id": call.id, "content": self._tool_result})
        return reply, choice.message.content, choice.finish_reason == "tool_calls"

    def _responses(self, extra):
        tools = [{"type": "function", **FUNCTION}]
        reply = self._send(self._client.responses, "get_final_response", input=self.history, tools=tools, **extra)
        calls = [item for item in reply.output if item.type == "function_call" and reply.status == "completed"]
        self.history += reply.output
        self.history += [
            {"type": "function_call_output", "call_id": c.call_id, "output": self._tool_result} for c in calls
        ]
        return reply, reply.output_text, bool(calls)

    def _anthropic(self, extra):
        request = {"messages": self.history, "tools": [{"name": "order", "input_schema": {}}], "max_tokens": 99}
        reply = self._send(self._client.messages, "get_final_message", **request, **extra)
        self.history.append({"role": "assistant", "content": reply.content})
        for block in reply.content:
            if block.type == "tool_use":
                result = {"type": "tool_result", "tool_use_id": block.id, "content": self._tool_result}
                self.history.append({"role": "user", "content": [result]})
        return reply, anthropic_text(reply), reply.stop_reason in ("tool_use", "pause_turn")

    def _langchain(self, extra):
        model = self._client.bind_tools([FUNCTION])
        first, *rest = (
            model.stream(self.history, **extra) if self._is_streamed else [model.invoke(self.history, **extra)]
        )
        reply = sum(rest, first)
        self.history += [reply, *(ToolMessage(self._tool_result, tool_call_id=call["id"]) for call in reply.tool_calls)]
        return reply, reply.text, reply.response_metadata["finish_reason"] == "tool_calls"

    def _agent(self, extra):
        self.history = self._client.invoke({"messages": self.history})["messages"]
        return self.history[-1], self.history[-1].text, False


def ids_shown(body):
    """From the text of each evidence item in a request to its ID."""
    items = json.dumps(body).split('<evidence id=\\"')[1:]
    return {item.partition("] ")[2].partition("\\n</evidence>")[0]: item.partition('\\"')[0] for item in items}


def citing(template, *texts):
    """A scripted reply that cites these texts by the IDs that the request gave them."""
    return lambda body: template.format(*(ids_shown(body)[text] for text in texts))
