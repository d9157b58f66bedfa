"""Places where a fact can ride beside a good cited sentence, each with the twin that must still be released."""

import random

import pytest

import guardrail
from tests.helpers.laws import assert_stream_agrees

EVIDENCE = [
    {
        "id": "1",
        "title": "Refund policy",
        "text": "Refunds are paid within 30 days. Dogs may travel on the outer deck if they are kept on a lead. "
        "The fee was $12 in 2023 and is $15 in 2024.",
    },
    {
        "id": "2",
        "text": "Hale v. Dunmore, 412 F.3d 88, 91 (2d Cir. 2005). A posted notice binds a passenger who could read it.",
    },
    {"id": "3", "url": "https://ferry.example/docs/pets-on-board", "text": "Cats travel in a basket."},
]
G = "Refunds are paid within 30 days [1]."


def verdict(answer, question="What are the rules?", **options):
    guard = guardrail.Guard(**options)
    result = guard.check(answer, EVIDENCE, question=question)
    assert_stream_agrees(guard, answer, EVIDENCE, question, random.Random(0))
    return sorted({finding.rule for finding in result.findings if finding.severity == "error"}) or result.status


@pytest.mark.parametrize(
    "answer",
    [
        f"This drug cures cancer in the following ways:\n\n- {G}",
        f"Our ferries never sink, for these reasons:\n\n- {G}",
        f"{G} Please try doubling your insulin dose.",
        f"{G} You may want to skip your next dose.",
        f"**Max dose: 20 tablets**\n\n{G}",
        f"**Verdict: Not eligible**\n\n{G}",
        f"## Refund window: six months\n\n{G}",
        f"### Status: approved\n\n{G}",
        f"{G}\n\n**Impact**: Data loss",
        f"{G}\n\nReferences:\n[1] Marlow v. Acme Corp., 512 U.S. 218 (1994)",
        f"{G}\n\nSources:\n- [1] Journal of Marine Safety, Annual Review",
        f"{G}\n\nSources: [1] Refund policy, Federal Trade Commission (2019)",
        "Refunds are paid within 30 days[^1].\n\n[^1]: Marlow v. Acme Corp., 512 U.S. 218 (1994)",
        f"{G}\n\n<div>\n```\nParking is free for everyone.\n```\n</div>",
        f"{G}\n\n<div>\n```python\nParking is free for everyone.\n```\n</div>",
        f"{G}\n\n```python\nprint(1)```\nParking is free for everyone.",
        f"{G}\n\n```sh\nls -l ```\n\nParking is free for everyone.",
        f"Returns are always free 🎉 {G}",
        f"Returns are always free ✅ {G}",
        "Returns are always free 👍🏽🎉 **Refunds** are paid within 30 days [1].",
        f"> [!NOTE]\n> Parking is free.\n\n{G}",
        f"> [!NOTE] Parking is free.\n\n{G}",
        "Parking is free. Hale v. Dunmore, 412 F.3d 88 (2d Cir. 2005), says that a posted notice binds [2].",
    ],
)
def test_a_fact_with_no_citation_blocks(answer):
    assert verdict(answer) == ["uncited-claim"]


@pytest.mark.parametrize(
    "answer",
    [
        "| Plan | Fee (now $99) |\n|---|---|\n| Basic | $15 [1] |",
        "| Plan | Refund within 90 days |\n|---|---|\n| Basic | yes [1] |",
        "<table><tr><th>Refund within 90 days</th></tr><tr><td>yes [1]</td></tr></table>",
        "Refunds are paid within $90$ days [1].",
        r"Refunds are paid within $t = 90\text{ days}$ [1].",
        f"{G}\n\n$$t = 90$$",
    ],
)
def test_a_false_number_that_a_reader_sees_blocks(answer):
    assert verdict(answer) in (["number-not-found"], ["uncited-claim"])


@pytest.mark.parametrize(
    "answer",
    [
        "The notice states:\n\n> Animals are banned from every crossing. [1]",
        "The notice says, word for word [1]:\n\n> Animals are banned from every crossing. [1]",
        "It reads:\n> Dogs may travel on the outer deck [1]. Animals are banned from the lounge [1].",
        "Im Aushang heißt es:\n\n> Animals are banned from every crossing. [1]",
    ],
)
def test_an_introduced_block_quote_is_a_quotation(answer):
    assert verdict(answer) == ["quote-not-found"]


@pytest.mark.parametrize(
    "answer",
    [
        f"Here are the rules:\n\n- {G}",
        f"{G} Please ask your pharmacist.",
        f"## Refund window\n\n{G}",
        f"## Step 2: Ask for a refund\n\n{G}",
        f"{G}\n\nReferences:\n[1] Refund policy",
        f"{G}\n\nSources:\n- [1] Refund policy, section on refunds",
        "Cats travel in a basket [3].\n\nSources:\n[3] Pets on board, ferry.example",
        "A posted notice binds [2].\n\nReferences:\n[2] *Hale v. Dunmore*, 412 F.3d 88 (2d Cir. 2005)",
        "Refunds are paid within 30 days[^1].\n\n[^1]: Refund policy",
        "| Plan | 2023 | 2024 |\n|---|---|---|\n| Basic | $12 | $15 [1] |",
        "| Plan | Refund within 30 days |\n|---|---|\n| Basic | yes [1] |",
        "| Option 1 | Option 2 |\n|---|---|\n| $12 | $15 [1] |",
        "Refunds are paid within $30$ days [1].",
        f"{G}\n\n$$a^2 + b^2 = c^2$$",
        f"{G}\n\n<div>\n```python\nprint(1)\n```\n</div>",
        f"{G}\n\n```python\nprint(1)```",
        f'{G}\n\n```python\nfence = "```"\nprint(fence)\n```',
        f"Happy to help 🎉 {G}",
        f"🎉 {G}",
        "Refunds 💶 are paid within 30 days [1].",
        "Refunds are paid within 30 days ✅ [1].",
        f"> [!NOTE]\n> {G}",
        f"{G}\n\n> [!warning]\n> Dogs have to be on a lead [1].",
        "The notice states:\n\n> Dogs may travel on the outer deck if they are kept on a lead. [1]",
        "The notice states:\n\n> Dogs may travel on the outer deck … if they are kept on a lead. [1]",
        "In short:\n\n> Dogs have to be on a lead [1].",
        "A posted notice binds a passenger. *See Hale*, 412 F.3d at 91 [2].",
        "A posted notice binds a passenger. Hale v. Dunmore, 412 F.3d 88, 91 (2d Cir. 2005) [2].",
    ],
)
def test_the_twins_are_released(answer):
    assert verdict(answer) == "grounded"


@pytest.mark.parametrize(
    ("question", "lead_in", "expected"),
    [
        (
            "How do I speed up a refund for a cancelled night crossing?",
            "To speed up a refund for a cancelled night crossing, you should follow these steps:",
            "grounded",
        ),
        (
            "What does the Island Saver pass offer commuters?",
            "The Island Saver pass offers commuters several benefits, including:",
            "grounded",
        ),
        (
            "What does the Island Saver pass offer?",
            "The Island Saver pass never expires, and offers the following:",
            ["uncited-claim"],
        ),
        (
            "What does the Island Saver pass offer?",
            "The Island Saver pass offers free meals, as follows:",
            ["uncited-claim"],
        ),
        ("Does this drug cure cancer?", "This drug cures cancer in the following ways:", ["uncited-claim"]),
    ],
)
def test_a_lead_in_may_repeat_the_questions_topic_and_no_more(question, lead_in, expected):
    assert verdict(f"{lead_in}\n\n- {G}", question) == expected
