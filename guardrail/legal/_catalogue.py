"""The cite-checker's rules, as `guardrail rules` explains them. Their levels are set under `[legal.checks]`."""

from guardrail._types.rules import Rule

_CHECKS = (
    (
        "parenthetical-capital",
        "an explanatory parenthetical starts with a capital",
        "Quotations, names, acronyms, judges, courts, dates and subsections keep theirs. A doubtful one is a warning.",
        "An opening word that is both a name and an ordinary word, with nothing around it to tell which.",
    ),
    (
        "straight-quote",
        "a quotation mark or apostrophe is straight",
        "URLs, code, feet and inches are left alone.",
        "Most curly marks that face the wrong way.",
    ),
    (
        "breaking-space",
        "a space should be non-breaking",
        "It follows a section or paragraph sign, the v. between parties, a list number, or a label before its number.",
        "Labels that are not in its list; add them with `labels`.",
    ),
    (
        "judge-initials",
        "a docket number has the judge's initials",
        "They are removed from after the number. Case types such as CV and well-known acronyms are left alone.",
        "Initials that spell a well-known acronym.",
    ),
    (
        "page-range",
        "a page range has the wrong dash or digits",
        "A pinpoint drops repeated digits but the last two. Sections, dockets, public laws and years are left alone.",
        "Ranges that nothing marks as pages.",
    ),
    (
        "signal",
        "a signal's italics, capital or order is wrong",
        "The verb 'see' is left alone, and signals out of order are a warning.",
        "Whether the signal is the right one for the source.",
    ),
    (
        "short-form",
        "a short form or case name is set wrongly",
        "Id., supra and infra take italics, a note's number takes a comma before 'at', and a full case name is roman.",
        "Whether id. or supra points at the right source.",
    ),
    (
        "abbreviation",
        "a court, reporter, journal or case-name word is abbreviated wrongly",
        "A word that is spelled out in full is correct.",
        "Abbreviations that are in none of the tables.",
    ),
)

LINT_RULES = {rule_id: Rule(rule_id, "citecheck", *wording) for rule_id, *wording in _CHECKS}
