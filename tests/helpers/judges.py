"""Scripted judges. Each takes the JSON that a judge is asked about, and gives a verdict."""

import json
import re


def asked_in(request):
    """The JSON that a request to any provider asks a judge about, or None if it asks for an answer."""
    messages = request if isinstance(request, list) else request.get("messages") or request.get("input")
    try:
        content = messages[-1]["content"]
        asked = json.loads(content if isinstance(content, str) else content[0]["text"])
    except (TypeError, ValueError, KeyError, IndexError):
        return None
    return asked if isinstance(asked, dict) and {"sources", "answer"} <= asked.keys() else None


def _words(text):
    return {word[:4] for word in re.findall(r"[^\W_]{3,}|\d+", text.lower())} - {"the", "and", "are", "for", "you"}


def _closest(text, lines):
    return max((len(_words(text) & _words(line)), -int(number)) for number, line in lines.items())


def faulting(*faulty, misleads=True):
    """Finds these words at fault, and backs every other part with the closest line of each source that it cites."""

    def judge(asked):
        faults, backed = [], []
        for part in asked["answer"]:
            text, number = part["text"], part["n"]
            faults += [{"n": number, "words": words, "misleads": misleads} for words in faulty if words in text]
            closest = {name: _closest(re.sub(r"\[.*?\]", "", text), lines) for name, lines in asked["sources"].items()}
            cited = [line for name, line in closest.items() if f"[{name}]" in text or f"⟦{name}†" in text]
            lines = cited or [line for line in sorted(closest.values())[-1:] if line[0]]
            backed.append({"n": number, "by": [-line for _, line in lines]})
        return {"faults": faults, "backed": backed}

    return judge


agreeing = faulting()


def backing_all_with(*lines):
    return lambda asked: {"faults": [], "backed": [{"n": part["n"], "by": list(lines)} for part in asked["answer"]]}


def as_function(judge, requests=None):
    """The judge as a function from messages to text, for `Judge`. What it is asked is appended to `requests`."""

    def model(messages):
        if requests is not None:
            requests.append(asked_in(messages))
        verdict = judge(asked_in(messages))
        return verdict if isinstance(verdict, str) else json.dumps(verdict)

    return model
