"""The catalogue of rules: when each fires and what it misses. `guardrail rules` prints it."""

from typing import NamedTuple


class Rule(NamedTuple):
    id: str
    profiles: str
    summary: str
    fires: str
    misses: str


_ALL = "answer, report, review"
_PROSE = "answer, report"

_CATALOGUE = (
    Rule(
        "uncited-claim",
        _ALL,
        "a claim has no citation",
        "A sentence, list item, table row or heading asserts something and no marker covers it. A small learned model "
        "reads each clause: courtesies, questions, referrals, labels, lead-ins and statements of what the documents "
        "lack need no marker, unless a fact is hung on them. A label with a value is a claim, and so is an entry in a "
        "list of sources that does not fit its item. With a judge, a claim that it finds backed gains its "
        "marker, if the answer has any. In a review, an error names no rule.",
        "Without a judge: an extra clause in a cited sentence; a few claims in a hundred that are worded like "
        "conversation, and more among short headings and lead-ins; the words of a table's header; and fenced code. "
        "It also flags about one harmless sentence in five, and nearly all in a language that it does not know: list "
        "your own fixed ones in `harmless`.",
    ),
    Rule(
        "unknown-id",
        _ALL,
        "a marker names an ID that the model was not given",
        "IDs match exactly. A near miss is suggested, never accepted. A provider's citation token or tag counts as "
        "unknown, and so does an ID that was dropped for the token budget. Plain parentheses hold a marker if they "
        "have a supplied ID or another of its series, and GraphRAG's [Data: Entities (5, 7)] is one too.",
        "A bare number or letter in parentheses, such as (2), which is read as text and never as a marker.",
    ),
    Rule(
        "empty-source",
        _ALL,
        "the cited evidence has no text",
        "The ID is known, but there is nothing to check the claim against. Switch it off to check IDs alone.",
        "Evidence whose text is a placeholder or an error page.",
    ),
    Rule(
        "quote-not-found",
        _ALL,
        "a quotation is not in the cited evidence",
        "Quotations of three or more words are looked up, and so are block quotes after words such as 'It states:'. "
        "One that is only in the question is a warning, unless the answer gives it as the source's. "
        "Typography, case, links and tags in the source, bracketed alterations and ellipses are allowed "
        "for, but pieces keep their order and no omission hides a negation.",
        "Shorter quotations, a block quote with no such introduction, and exact words taken out of context.",
    ),
    Rule(
        "number-not-found",
        _PROSE,
        "a number is not in the cited evidence",
        "A quantity is a value with its unit, currency, period, scale and sign, and a table's caption and headings "
        "count. It passes if the cited evidence has it in any format, or an exact conversion of it; a rounded one "
        "needs a word such as 'about'. It also passes as the result of working that the answer shows, or as the total "
        "of a column. A figure that was changed in a copied sentence is always an error. Any other that is missing, "
        "that is plainly another row's or subject's, or whose weekday is wrong, goes to the judge, and blocks where "
        "there is none. The user's own number is a warning where it is repeated as theirs, and a fault where it is "
        "stated as a rule or an entitlement. A figure in a table's header or a displayed formula may come from any of "
        "the evidence. A page or section passes if it is inside a cited range.",
        "The right result of the wrong sum, such as a total that leaves out a fee; a number moved to a subject that "
        "the claim words differently; a unit or period that the evidence does not state beside the number; and most "
        "counts in words, unless the evidence counts the same thing. With no judge, it flags a correct result whose "
        "working is not shown.",
    ),
    Rule(
        "name-not-found",
        _PROSE,
        "a contact, named source or legal authority is not in the cited evidence",
        "E-mail addresses, phone numbers, author-year references, '(Source: ...)', and legal authorities (case name, "
        "volume and reporter, section and subsection, court, named Act) must be in a cited item's text, title, ID or "
        "URL. Short forms, initials and standard abbreviations pass. One that only the user gave is a warning, unless "
        "it is a contact that the answer offers as the source's. The name of a person, company or product must be "
        "somewhere in the evidence or the user's words; a judge can clear one that is not.",
        "A name in lowercase, or one that is also an ordinary word at the start of a sentence; phone numbers under "
        "seven digits; a case that is named by one party with no citation; and a real authority that is cited for "
        "what it does not say. It compares with the evidence, and does not know whether an authority exists.",
    ),
    Rule(
        "identifier-not-found",
        _PROSE,
        "a flag, function, key, path, package or code is not in the evidence",
        "Identifiers in prose, inline code and fences must be in some of the evidence or in the user's words. A "
        "language's own keywords, placeholders such as my_file and <name>, and names that the answer's code defines "
        "are fine. A judge can clear one.",
        "A real identifier that is used wrongly; one-letter flags; plain words in a command; and the contents of "
        "strings. It flags a library's well-known function too, if the evidence does not name it.",
    ),
    Rule(
        "unknown-link",
        _PROSE,
        "a link leads to an address that is not in the evidence",
        "Markdown, HTML and bare links and images must lead to an address in some item's ID, URL, title or text. "
        "In-page anchors are fine.",
        "A harmful address that the evidence itself holds, addresses in code, and bare domains.",
    ),
    Rule(
        "empty-answer",
        _PROSE,
        "the answer is empty",
        "It is blank, or only punctuation, markers, headings, lead-ins, code or unfinished reasoning.",
        "A cited answer that does not address the question.",
    ),
    Rule(
        "misflagged-parenthetical",
        _ALL,
        "a parenthetical that keeps its capital is recased or called wrong",
        "The parenthetical is a direct quotation, or opens with a name, acronym, judge or court. It takes positive "
        "evidence of those to overrule the model.",
        "A name that is also an ordinary word, with nothing around it to tell which.",
    ),
    Rule(
        "invalid-json",
        "review",
        "the review is not JSON of the right shape",
        "The reply is not one JSON object, bare or fenced, that follows schemas/review.schema.json.",
        "Extra keys, which are ignored.",
    ),
    Rule(
        "span-not-found",
        "review",
        "an error points at text that is not in the citation",
        "`current` must stand in the citation character for character, non-breaking spaces included.",
        "Real text that is flagged for a wrong reason.",
    ),
    Rule(
        "no-change",
        "review",
        "an error's fix changes nothing",
        "`correct` equals `current`.",
        "A change that is real but needless.",
    ),
    Rule(
        "altered-quotation",
        "review",
        "a fix changes quoted words",
        "The words and letter case between quotation marks must survive a fix. Spacing and typography may change.",
        "Block quotations, which have no quotation marks.",
    ),
    Rule(
        "inconsistent-review",
        "review",
        "the verdict or corrected text does not follow from the errors",
        "`is_correct` must be true exactly when there are no errors, and `corrected_version` must be the citation "
        "with the listed fixes and no others.",
        "Errors that the model overlooked.",
    ),
    Rule(
        "malformed-citation",
        "report",
        "a typed citation is malformed",
        "It has the wrong shape, an impossible or future date, or a SHA that is not 7 to 40 hex digits.",
        "A source that is named in prose, with no brackets.",
    ),
    Rule(
        "source-not-found",
        "report",
        "the cited source does not exist",
        "The ticket, pull request, page, section, commit, file or lines are not there.",
        "Jira Cloud and GitHub answer alike for what is missing and what the token may not read.",
    ),
    Rule(
        "source-mismatch",
        "report",
        "the citation disagrees with its source",
        "The status, date, SHA, health or link differs from the true one, which the finding gives; or the claim calls "
        "work fixed or shipped, and its source is open or a draft.",
        "Changes made after the lookup, or within the life of the cache.",
    ),
    Rule(
        "stale-citation",
        "report",
        "the citation's date is too old",
        "A docs or environment citation is dated further back than its source's setting allows.",
        "A page that is cited today but was last updated years ago.",
    ),
    Rule(
        "needless-citation",
        "report",
        "a test-case table has a citation",
        "Steps, expected results and priorities are the author's own and need no source. This is a warning.",
        "A factual claim that is placed in a test-case table.",
    ),
    Rule(
        "unsupported-claim",
        _PROSE,
        "the cited text does not back the claim",
        "The judge finds words that would mislead, and they are the finding's span; loose wording is a warning. With "
        "another tier, a claim that scores under the blocking threshold is an error, and one under the warning "
        "threshold is a warning. With no tier, it fires on a cited claim that has nothing to do with its source, that "
        "copies it with a negation added or dropped, or that affirms a field which is false, and on a heading or "
        "courtesy that promises what the evidence never mentions.",
        "Without a judge or an entailment model, nearly every false claim that keeps its source's words. With one, "
        "the risk is lower and not gone; docs/figures.md says what each catches.",
    ),
    Rule(
        "check-failed",
        _ALL,
        "a check could not be made",
        "A validator raised, a source was unreachable, a limit was passed, the model's reply was cut off or "
        "unreadable, or the judge gave no usable verdict.",
        "It says nothing on whether the answer was right.",
    ),
)

RULES = {rule.id: rule for rule in _CATALOGUE}


def summary_of(rule_id: str) -> str:
    """Words for a finding that quote nothing from the draft."""
    return RULES[rule_id].summary if rule_id in RULES else f"the answer breaks the rule {rule_id}"
