"""A shop's support bot: small talk, follow-up questions, a tool, and streamed answers that are checked.

    OPENAI_BASE_URL=http://127.0.0.1:8080/v1 MODEL=NAME python examples/support_bot.py ["A question" ...]

With no arguments it reads from the keyboard. Set TOOLS=0 for a model that cannot call tools.
"""

import json
import logging
import os
import re
import sys

from openai import OpenAI

import guardrail

PAGES = {
    "returns": "Items can be returned within 30 days of delivery.",
    "premium": "Premium members can return items within 60 days, and their shipping is free.",
    "shipping": "Standard shipping costs $4.95 and takes 3 to 5 working days.",
    "hours": "The help desk is open from 9 am to 5 pm, Monday to Friday.",
}
KEYWORDS = {
    "returns": r"return|refund|send back",
    "premium": r"premium|member",
    "shipping": r"shipping|deliver|postage",
    "hours": r"open|hours|help desk",
}
ORDERS = {"1042": "Order 1042 was shipped on 3 March.", "1043": "Order 1043 is being packed."}
ORDER_STATUS = {
    "name": "order_status",
    "description": "Look up an order by its number.",
    "parameters": {"type": "object", "properties": {"number": {"type": "string"}}, "required": ["number"]},
}
MAX_TOOL_ROUNDS = 4


def retrieve(question, messages):
    """A follow-up such as "and for premium members?" names only part of its subject, so earlier turns count too."""
    said = [message["content"] for message in messages if message["role"] == "user"][-3:]
    found = [name for words in reversed(said) for name in PAGES if re.search(KEYWORDS[name], words, re.I)]
    return {name: PAGES[name] for name in found}


def order_status(arguments):
    try:
        return ORDERS.get(str(json.loads(arguments)["number"]), "There is no order with that number.")
    except (ValueError, KeyError, TypeError):
        return "Give the order's number."


def answer(client, messages):
    """Print one turn's reply as it passes, and add it to `messages`."""
    tools = {} if os.environ.get("TOOLS") == "0" else {"tools": [{"type": "function", "function": ORDER_STATUS}]}
    for _ in range(MAX_TOOL_ROUNDS):
        model = os.environ.get("MODEL", "default")
        with client.chat.completions.stream(
            model=model, messages=messages, temperature=0, max_completion_tokens=200, **tools
        ) as stream:
            for event in stream:
                if event.type == "content.delta":
                    print(event.delta, end="", flush=True)
            message = stream.current_completion_snapshot.choices[0].message
        messages.append(message)
        if not message.tool_calls:
            break
        for call in message.tool_calls:
            messages.append({"role": "tool", "tool_call_id": call.id, "content": order_status(call.function.arguments)})
    result = guardrail.result_of(stream)
    print(f"\n     ({result.status}{f': {result.refusal_reason}' if result.refusal_reason else ''})")


def typed():
    while True:
        try:
            yield input("You: ")
        except (EOFError, KeyboardInterrupt):
            return


def main():
    client = guardrail.wrap(
        OpenAI(api_key=os.environ.get("OPENAI_API_KEY", "none")),
        conversation=True,
        coverage="verified",
        support="lexical",
        retriever=retrieve,
        tool_evidence=["order_status"],
        notice="(I could not confirm the rest of this answer.)",
    )
    logging.getLogger("guardrail").setLevel(logging.ERROR)  # each verdict is printed instead
    messages = [{"role": "system", "content": "You are the support assistant of an online shop. Be brief."}]
    for words in sys.argv[1:] or typed():
        if sys.argv[1:]:
            print(f"You: {words}")
        messages.append({"role": "user", "content": words})
        print("Bot: ", end="")
        answer(client, messages)


if __name__ == "__main__":
    main()
