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
