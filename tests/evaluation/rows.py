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


def rows_in(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]
