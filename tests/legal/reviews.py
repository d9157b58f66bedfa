"""Reviews as a model would write them."""

import json


def error(current, correct, **fields):
    usual = {"error_type": "form", "description": "Wrong form.", "rb_rule": None, "bluebook_rule": "10.2.1"}
    return {**usual, "confidence": 0.8, "current": current, "correct": correct, **fields}


def written(citation, *errors, **fields):
    corrected = citation
    for entry in errors:
        corrected = corrected.replace(entry["current"], entry["correct"], 1)
    review = {"is_correct": not errors, "overall_confidence": 0.9, "errors": errors, "corrected_version": corrected}
    return json.dumps({**review, "notes": "", **fields}, ensure_ascii=False)
