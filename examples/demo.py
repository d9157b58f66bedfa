"""Six scripted model replies through the real chain. Each is also what `guardrail check` would print."""

import contextlib
import json
import tempfile
from pathlib import Path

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

with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    for title, reply, arguments, expected_code in SCENES:
        print(f"\n=== {title}\n\nThe model wrote: {reply}\n", flush=True)
        Path("reply.md").write_text(reply, encoding="utf-8")
        if main(["check", "reply.md", *arguments]) != expected_code:
            raise SystemExit("That was not the expected verdict.")
