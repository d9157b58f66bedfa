import json

from guardrail import REFUSAL

EVIDENCE = [{"id": "1", "text": "Refunds take 5 days."}, {"id": "2", "text": "Shipping is free."}]
ANSWERS = {
    "grounded": "Refunds take 5 days [1].",
    "uncited": "Refunds take 5 days [1]. Staff are paid weekly.",
    "invented": "Refunds take 5 days [9].",
    "wrong-number": "Refunds take 7 days [1].",
    "refused": REFUSAL,
}


def row(name, kind=None, **fields):
    return {"id": name, "question": "How long?", "evidence": EVIDENCE, "answer": ANSWERS[kind or name], **fields}


def counted(rate):
    return rate["count"], rate["of"]


def shop(number):
    """Answers to one question that differ in markers and in how closely they keep to the evidence."""
    evidence = [
        {"id": "1", "text": f"Branch {number} refunds unused items within five working days of their return."},
        {"id": "2", "text": "Standard shipping is free for members who order through the website."},
    ]
    refunds = "Unused items are refunded within five working days"
    answers = {
        "cited": ("good", f"{refunds} [1]. Standard shipping is free for members [2]."),
        "unmarked": ("good", f"{refunds} [1]. Standard shipping is free for members."),
        "invented": ("bad", f"{refunds} [1]. Managers receive a yearly bonus."),
        "padded": ("bad", "Members get free gift wrapping, priority support and birthday vouchers [2]."),
    }
    case = {"question": f"What are the terms at branch {number}?", "evidence": evidence}
    return [
        {"id": f"{kind}-{number}", **case, "label": label, "answer": text} for kind, (label, text) in answers.items()
    ]


def rows_in(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


CASCADE = """
import json
from guardrail import Guard
from guardrail.support import Cascade, Judge

def agreeing(messages):
    claims = json.loads(messages[-1]["content"])["claims"]
    entry = {"quotes": ["Orders leave within a day."], "verdict": "supported"}
    return json.dumps({"verdicts": [{"claim": claim["claim"], **entry} for claim in claims]})

guard = Guard(support=Cascade("lexical", Judge(agreeing)))
"""


def doubtful(count):
    """Pairs of answers with four claims between them, of which wording settles all but one."""
    evidence, copied = ["Orders leave within a day. Shipping is not free."], "Orders leave within a day [1]."
    answers = {"good": f"{copied} We dispatch by tomorrow [1].", "bad": f"{copied} Shipping is free [1]."}
    return [
        {"id": f"{label}-{number}", "evidence": evidence, "answer": answer, "label": label}
        for number in range(count)
        for label, answer in answers.items()
    ]
