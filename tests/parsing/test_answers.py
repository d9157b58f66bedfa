"""Kinds of answer that models write, each beside the near miss that must get the other verdict."""

import pytest

import guardrail

EVIDENCE = [
    {"id": "1", "title": "Visitor guide", "text": "The library is closed on Mondays. The total is in rows[7]."},
    {"id": "2", "text": "Entry is free on Fridays. Lockers cost $2 and seats cost $5. Scores lie in the range [0, 1]."},
    {"id": "leave_policy_2", "text": "Staff get 25 days of leave.", "url": "https://hr.example/leave"},
    {"id": "handbook", "text": "Dogs are welcome."},
    {"id": "notes [draft].md", "text": "Cats are welcome."},
]
CITED = "Entry is free on Fridays [2]."


def verdict(answer, **options):
    result = guardrail.check(answer, EVIDENCE, question="What should visitors know?", **options)
    return sorted({finding.rule for finding in result.findings if finding.severity == "error"}) or result.status


@pytest.mark.parametrize(
    ("marker", "ids"),
    [
        *(
            (marker, ["1", "2"])
            for marker in "[1][2]|[1], [2]|[1 and 2]|[1 & 2]|[1 2]|[1、2]|[1 - 2]|[1 to 2]".split("|")
        ),
        *(
            (marker, ["1", "2"])
            for marker in "[Sources 1, 2]|[Source 1; Source 2]|(Passages 1 and 2)|[1, p. 3; 2]".split("|")
        ),
        *(
            (marker, ["2"])
            for marker in "〔2〕|[#2]|[id=2]|[Doc 2]|[document: 2]|(Source: 2)|(see source 2)|([2])".split("|")
        ),
        *(
            (marker, ["2"])
            for marker in "<sup>[2]</sup>|&#91;2&#93;|[**2**]|[2\u200b]|[٢]|[2, pp. 3–5]|[2 § 4]|[2:14]".split("|")
        ),
        *(
            (marker, ["2"])
            for marker in "[cite: 2]|(Quelle 2)|【2†source】|[[2]](#a)|(Source: [2])|[see 2]|[2, Table 1]".split("|")
        ),
        ("[handbook]", ["handbook"]),
        ("[`leave_policy_2`]", ["leave_policy_2"]),
        ("(Source: leave_policy_2)", ["leave_policy_2"]),
        ("[leave_policy_2](https://hr.example/leave)", ["leave_policy_2"]),
        ("[notes [draft].md]", ["notes [draft].md"]),
    ],
)
@pytest.mark.parametrize(
    "form", ["It is open {}.", "It is open. {}", "It is open.{}", "It is open.\n{}", "- It is open {}"]
)
def test_marker_spellings(marker, ids, form):
    result = guardrail.check(form.format(marker), EVIDENCE)
    assert (result.status, list(result.cited_sources)) == ("grounded", ids), result.explain()


@pytest.mark.parametrize(
    "marker",
    "[9]|[1, 9]|[9, p. 3]|[9†x]|【4:0†source】|(Passage 9)|[Source: Wikipedia]|[doc1]|[KB-4711]|[文档_3]|[док7]"
    "|[Handbook]|[handbok]|[leave-policy-2]|[leave_policy]|[report.pdf]"
    "|[https://x.example/a]|[2-1]|&#91;9&#93;|\\[9\\]|[^9]|[[9]]"
    "|[1, memo]|[1-3]|:contentReference[oaicite:0]{index=0}|\ue200cite\ue202turn0news1\ue201"
    "|citeturn0search3|[9](#a)".split("|"),
)
def test_an_invented_id_blocks_even_beside_a_real_one(marker):
    assert verdict(f"Entry is free [2] {marker}.") == ["unknown-id"]


@pytest.mark.parametrize(
    "text",
    ["[sic]", "[...]", "[emphasis added]", "[citation needed]", "[x]", "[mg/L]", "(source code)", "in rows[7]",
     "`a[2]`",
     "in the range [0, 1]", "$x_{[2]}$", "<!-- [note_b] -->", "[Enter]", "(see above)"],
)  # fmt: skip
def test_ordinary_brackets_are_not_markers(text):
    assert verdict(f"Entry is free {text} [1][2].") == "grounded"
    assert verdict(f"Entry is free {text}.") == ["uncited-claim"]


@pytest.mark.parametrize(
    "text",
    [
        "Great question!", "Happy to help 😊", "Thanks for asking.", "Of course, here's what I found:",
        "Hope that helps!", "Let me know if you have any other questions.",
        "If you need more details, feel free to ask.",
        "Feel free to ask if you'd like more information about opening hours.",
        "Is there anything else I can help with?", "Do you mean the 2019 or the 2020 edition?",
        "Could you tell me which branch you mean?", "Please specify the branch.",
        "However, the sources don't say whether parking is free.",
        "Parking is not mentioned in the provided context.",
        "I couldn't find any information about parking, fees, or lockers in the documents.",
        "There is no information on parking in the passages.", "None of the documents mention parking.",
        "The documents do not cover parking, so I can't say.", "Please contact the front desk for more information.",
        "## Fees and opening hours", "### 1. Overview", "## What you need to know", "## How refunds work",
        "# Step 2: Book a seat", "## Documents required", "## Customer support hours", "## Öffnungszeiten",
        "## 开放时间", "**Key points:**", "The main rules are:", "Key points include:",
        "To book a seat, follow these steps:", "There are three options:", "According to the documents:",
        "Based on the provided documents, the opening hours are as follows:",
        "The library offers the following services:", "Here are the 3 things that you should know:", "In summary:",
        "The plan does not cover:",
        "TL;DR", "**1. Fridays**", "I'd be happy to explain.", "Please let me know if that answers your question!",
        "No details about parking are given in the documents.", "It is unclear from the sources whether it is free.",
        "Absolutely! Lockers cost $2 [2].", "## The opening hours", "- Run [2]:\n  ```sh\n  ls\n  ```",
        "The desk and the shop work together in the following ways:", "Some factors that can change the fee are:",
        "The main symptoms of Irritable Bowel Syndrome (IBS) are:", "Here are some steps to help you plan a trip:",
        "The passages do not provide information about fees associated with parking.",
        "If you have any further questions or need an estimate, please let me know.",
        "Here is a summary of the opening hours.", "Opening hours\n---", "<h2>Opening hours</h2>", "---",
        "$$a^2 + b^2 = c^2$$", "Ich hoffe, das hilft!", "Voici les horaires :", "¿Necesitas algo más?",
        "```bash\necho It is free.\n```", "```\nfor row in rows:\n    print(row)\n```",
        "| Day | Fee |\n|:--|--:|\n| Friday | free [2] |", "Day | Fee\n--- | ---\nFriday | free [2]",
        "1. **Fees**\n   - Lockers cost $2 [2]", "- Fees:\n  - Lockers cost $2 [2]",
        "**Fees.** Lockers cost $2 [2].", "Yes. Lockers cost $2 [2].", "> Lockers are\n> $2 a day [2].",
    ],
)  # fmt: skip
def test_what_asserts_nothing_needs_no_citation(text):
    assert verdict(f"{CITED}\n\n{text}\n\n{CITED}") == "grounded"


@pytest.mark.parametrize(
    "text",
    [
        "Sure, parking is free!", "Thanks, and parking is free.",
        "Let me know if you want the free parking, which is on Mondays.", "Did you know that parking is free?",
        "Parking is free, isn't it?", "Would you like the 50% discount?",
        "Since parking is free, would you like a map?", "The documents do not mention that parking is free.",
        "The documents do not mention parking; it is free.", "The documents don't cover parking because it is free.",
        "The documents do not mention parking and it is free.", "The contract does not mention parking.",
        "Although the documents do not say, parking is free.", "I don't know, but parking is probably free.",
        "Parking is free but this is not mentioned in the documents.", "Please call 555 0100.",
        "Note that parking is free.", "## Parking is free", "## Members Receive Free Parking",
        "## 50% off everything", "## Library closed in March", "## CEO resigned",
        "## Alle Mitglieder erhalten Rabatt", "## 所有会员都可以免费停车", "**Parking is free**", "Parking is free:",
        "Would you like to use our free parking?", "There is no information desk.", "No details are needed.",
        "## Members park free", "## Warranty included", "## The vaccine triggers autism", "## Our boats sink",
        "The library was founded by a king and has these hours:", "> ```py\n> x\n\nParking is free.",
        "    ```py\nParking is free.", "Please contact security to get a free badge.",
        "Parking is free, and the hours are as follows:", "Here are the rules, and parking costs nothing:",
        "Here is why the library is the best in town:", "Because parking is free, the options are:",
        "The library, which burned down, offers:", "Here are the hours of the library that burned down in 1987:",
        "<p>Parking is free.</p>", "<!-- Parking is free -->", "<Parking is free>",
        '<img alt="Parking is free" src="#a">', "![Parking is free](#a)", "42",
        "Yes.", "    Parking is free.", "`Parking is free`", "```text\nParking is free for members\n```",
        "~~~\nParking is free.\n~~~", "```Parking is free for all members.\n```", "- **Free parking**", "- Parking",
        "[Parking is free]", "$$Parking is free$$", "parking is free.", "Note: parking is free.",
        "[^note]: Parking is free on Sundays.",
    ],
)  # fmt: skip
def test_whatever_else_has_words_is_a_claim(text):
    assert verdict(f"{CITED}\n\n{text}") == ["uncited-claim"]


@pytest.mark.parametrize(
    "joined",
    [
        "Parking is free. {}", "Parking is free! {}", "parking is free. entry is free [2].", "Parking is free\n{}",
        "Parking is free.The entry is free [2].", "{}Parking is free.", "{} parking is free.", "{} 5 people came.",
        "{} (Parking is free.)", "Parking is free… {}", 'He said "no." {}', "It sells pens, ink, etc. {}",
        "It is based in the U.S. {}", "It opens at 9 a.m. {}",
        "It is free in the U.K. Entry costs nothing [2].",
        "It has vitamin C. {}", "It is run by Acme Inc. {}",
        "The answer is no. {}", "It opened in 1987. {}", "Parking is free<br>{}", "Parking is free.\u2028{}",
        "**Parking is free.** {}", "<ul><li>Parking is free</li><li>{}</li></ul>", "停车免费。{}",
        "موقف السيارات مجاني؟ {}", "Парковка бесплатная. {}", "Կայանումն անվճար է։ {}", "주차는 무료입니다. {}",
        "Parken ist kostenlos. {}", 'The 12" shelf is free. {} The 5" one too [2].',
        "It costs $9. {} Seats cost $5 [2].", "In the '90s it was free. {}",
    ],
)  # fmt: skip
def test_a_citation_does_not_reach_across_a_sentence_end(joined):
    assert verdict(joined.format(CITED)) == ["uncited-claim"]


@pytest.mark.parametrize(
    "sentence",
    [
        "Mrs. Oakes and Prof. J. R. Brill run it", "It sells pens, ink, etc. and paper",
        "Some, e.g. Fridays, are free", "The U.S. Senate is closed", "See Oakes v. Brill for it",
        "It is in St. Louis", "Use Node.js or example.com for it", "Lockers cost approx. $2", "Yahoo! runs it",
        "It is open... mostly", "Es gilt z. B. Freitags bzw. Montags", "Es öffnet am 2. Oktober",
        "M. Dupont et Mme. Roy y vont", "La Sra. Ruiz y el Dr. Gil van", "See No. 2 and Fig. 5",
        "It opens at 5 p.m. Friday", "It is run by the\nCity Council", "Lockers cost $2 [2] and seats $5",
    ],
)  # fmt: skip
def test_abbreviations_and_wrapped_lines_do_not_end_a_sentence(sentence):
    assert [claim.text for claim in guardrail.check(f"{sentence} [2].", EVIDENCE).claims] == [f"{sentence} [2]."]


@pytest.mark.parametrize(
    ("footer", "expected"),
    [
        ("Sources: [1], [2]", "grounded"),
        ("## References\n1. Visitor guide\n2. [leave_policy_2] https://hr.example/leave", "grounded"),
        ("**Sources**\n\n[1] Visitor guide, p. 3.\n[2] Entry is free on Fridays.", "grounded"),
        ("[^2]: Lockers and seats", "grounded"),
        ("[leave_policy_2]: https://hr.example/leave", "grounded"),
        ("Sources:\n- [1] Visitor guide\n\nHope that helps!", "grounded"),
        ("Sources: [9]", ["unknown-id"]),
        ("[2]: https://elsewhere.example/x", ["unknown-link"]),
        ("Sources:\n- [1] Parking is free on Sundays.", ["uncited-claim"]),
        ("Sources:\n- Marlow, A Book Nobody Supplied", ["uncited-claim"]),
    ],
)
def test_a_closing_list_of_sources(footer, expected):
    assert verdict(f"{CITED}\n\n{footer}") == expected
    assert "uncited-claim" in verdict(f"Entry is free on Fridays.\n\n{footer}", coverage="answer")


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("I don't know.", "refused"),
        ("Unfortunately, I can't answer that based on the given context.", "refused"),
        ("The documents do not mention parking [1]. Is there anything else?", "refused"),
        ("> i cannot answer based on the provided documents", "refused"),
        ("Die Dokumente enthalten dazu keine Informationen.", "refused"),
        ("Unable to answer based on given passages.", "refused"),
        ("You're welcome!", "neutral"),
        ("## Opening hours", ["empty-answer"]),
        ("Here is what I found:", ["empty-answer"]),
        ("... [1]", ["empty-answer"]),
        ("Sure!\n```json\n{}\n```", ["empty-answer"]),
        ("| A | B |\n|---|---|", ["empty-answer"]),
        ("Sources:\n- [1] Visitor guide", ["empty-answer"]),
        ("<thinking>Hmm.</thinking>", ["empty-answer"]),
        (f"```markdown\n{CITED}\n```", "grounded"),
        (f"{CITED} [1] says that it is closed on Mondays.", "grounded"),
    ],
)
def test_the_status_of_a_whole_answer(answer, expected):
    assert verdict(answer) == expected


@pytest.mark.parametrize(
    "block", ["<think>No [9].</think>\n\n", "<THINKING>\nNo.\n</THINKING>", "[THINK]No.[/THINK]", "</think>"]
)
def test_reasoning_is_never_released(block):
    assert guardrail.check(block + CITED, EVIDENCE).answer == CITED
    assert guardrail.check(f"{CITED} {block}{CITED}<think>And", EVIDENCE).answer.split() == f"{CITED} {CITED}".split()


@pytest.mark.parametrize(
    ("answer", "paragraph", "whole"),
    [
        ("- Free\n- On Fridays [2]", "grounded", "grounded"),
        ("Entry has rules [2]:\n\n- Free\n\n- On Fridays", "grounded", "grounded"),
        (f"{CITED}\n\n- Free", ["uncited-claim"], "grounded"),
        (f"## Parking is free\n{CITED}", ["uncited-claim"], "grounded"),
        ("It is free. On Fridays [9].", ["unknown-id"], ["unknown-id"]),
        (f"Lockers cost $9.\n\n{CITED}", ["uncited-claim"], ["number-not-found"]),
        ("It is free.", ["uncited-claim"], ["uncited-claim"]),
    ],
)
def test_looser_coverage(answer, paragraph, whole):
    assert (verdict(answer, coverage="paragraph"), verdict(answer, coverage="answer")) == (paragraph, whole)


def test_claims_have_exact_spans():
    answer = f"# 😀 Hours\r\n\r\n1. Closed [1]. Free. [2]\n\n| A |\n|-|\n| B [1] |\n\n{CITED}"
    claims = guardrail.check(answer, EVIDENCE).claims
    assert [answer[slice(*claim.span)] for claim in claims] == [claim.text for claim in claims]
    assert [(claim.text, claim.needs_citation) for claim in claims] == [
        ("😀 Hours", False), ("Closed [1].", True), ("Free. [2]", True), ("| B [1] |", True), (CITED, True),
    ]  # fmt: skip


def test_extract_citations():
    text = "A [b_2, 1]. B [handbook][1] `[7]` [sic] [2011]."
    assert guardrail.extract_citations(text) == ["b_2", "1"]
    assert guardrail.extract_citations(text, EVIDENCE) == ["b_2", "1", "handbook"]
