"""Scripted model replies through the real chain. No model is called, so no key is needed."""

import contextlib
import json
import tempfile
from pathlib import Path

import guardrail
from guardrail.cli import main

EXAMPLES = Path(__file__).resolve().parent
CITATION = "Oakes v. Brill, 12 F.3d 40, 44 (9th Cir. 1994) (“The term is narrow.”)."
REVIEW = {
    "is_correct": False,
    "overall_confidence": 0.9,
    "errors": [
        {
            "current": "“The term",
            "correct": "“the term",
            "error_type": "parenthetical_capitalization_error",
            "description": "A parenthetical starts in lowercase.",
            "bluebook_rule": "10.2.1",
        }
    ],
    "corrected_version": CITATION.replace("The term", "the term"),
}
ON_SHOP = ["--evidence", str(EXAMPLES / "evidence.json")]
VERIFIED = [*ON_SHOP, "--config", str(EXAMPLES / "verified.toml")]
ON_RULES = ["--evidence", str(EXAMPLES / "rules.json"), "--profile", "review", "--question", CITATION]
SCENES = [
    ("A cited answer is released", "Refunds are allowed within 30 days [1]. Shipping costs $4.95 [2].", ON_SHOP, 0),
    ("A citation is attached", "Refunds are allowed within 30 days [1]. Shipping costs $4.95.", VERIFIED, 0),
    ("A refusal is released", "Sorry, the documents do not mention gift cards.", ON_SHOP, 0),
    ("An uncited claim is blocked", "Refunds are allowed within 30 days [1]. Returns are free.", ON_SHOP, 1),
    ("An invented ID is blocked", "Every order has a lifetime warranty [4].", ON_SHOP, 1),
    ("A mis-flagged parenthetical is blocked", json.dumps(REVIEW, ensure_ascii=False), ON_RULES, 1),
]

LEAFLET = ["Ibuprofen should be avoided during pregnancy."]
FALSE_CLAIM = "Ibuprofen is safe during pregnancy [1]."
VERDICT = {"faults": [{"n": 1, "words": "is safe", "misleads": True}], "backed": []}

print("The model in this demo is scripted: its answers, and its verdict as the judge, are fixed text.")
print(f"\n=== A false claim with a real citation is stopped\n\nSource 1: {LEAFLET[0]}\nThe model wrote: {FALSE_CLAIM}")
print(f"Asked to judge that, it wrote: {json.dumps(VERDICT)}\n")
replies = iter([FALSE_CLAIM, json.dumps(VERDICT)])
ask = guardrail.wrap(lambda messages: next(replies), support="judge")
answer = ask("Can I take ibuprofen while pregnant?", evidence=LEAFLET)
print(f"{guardrail.result_of(answer).explain()}\n\nThe reader gets: {answer}")
if guardrail.result_of(answer).status != "blocked":
    raise SystemExit("That was not the expected verdict.")

with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    for title, reply, arguments, expected_code in SCENES:
        print(f"\n=== {title}\n\nThe model wrote: {reply}\n", flush=True)
        Path("reply.md").write_text(reply, encoding="utf-8")
        if main(["check", "reply.md", *arguments]) != expected_code:
            raise SystemExit("That was not the expected verdict.")
