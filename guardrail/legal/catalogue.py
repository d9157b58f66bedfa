"""The cite-checker's rules, as `guardrail rules` explains them. Their levels are set under `[legal.checks]`."""

from guardrail.types.rules import Rule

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
        "The verb 'see' is left alone, and signals out of order, also across citation sentences, are a warning.",
        "Whether the signal is the right one for the source.",
    ),
    (
        "short-form",
        "a short form or case name is set wrongly",
        "Id., supra and infra take italics, a note's number takes a comma before 'at', and a full case name is roman.",
        "A case that a sentence names with no citation.",
    ),
    (
        "abbreviation",
        "a court, reporter, journal or case-name word is abbreviated wrongly",
        "A word that is spelled out in full is correct.",
        "Abbreviations that are in none of the tables.",
    ),
    (
        "cross-reference",
        "supra or infra points to a note that is not there",
        "The note exists and lies in that direction, several take 'notes', and a Word field shows its target's number.",
        "Whether a Part exists, and a reference that leads outside an excerpt.",
    ),
    (
        "supra",
        "supra does not lead to the source that it names",
        "The note holds that author, title or hereinafter name in full. Cases, statutes and regulations take no supra.",
        "The wrong one of an author's works, where each has a note of its own.",
    ),
    (
        "id",
        "id. has no one authority to stand for",
        "At the start of a footnote, the note before cites exactly one. Parentheticals and history do not count. "
        "A full citation that repeats the one just before it should be id.",
        "An id. that fits the form, and was meant for another source.",
    ),
    (
        "short-case",
        "a short citation has no full one before it, or disagrees with it",
        "Its name, volume and reporter are compared with every full citation in the footnotes. In a law review, the "
        "case must be cited in one of the five notes before.",
        "A full citation in the body text.",
    ),
    (
        "pinpoint",
        "a pinpoint comes before the first page",
        "Short forms, supra and id. are held to the first page of the full citation.",
        "A page past the end of the source.",
    ),
    (
        "reporter",
        "a case's reporter is unknown, or cannot have that year",
        "A series is allowed one year before its first and after its last.",
        "A year that is wrong, but within the series.",
    ),
    (
        "court",
        "a case's court is missing or needless",
        "A reporter of many courts needs one, with the year, and a reporter of one court takes none.",
        "The wrong court.",
    ),
    (
        "database-citation",
        "a Westlaw or Lexis citation is incomplete",
        "A case needs its docket number, a star before a page, the court and the full date.",
        "Database citations of other sources.",
    ),
    (
        "section-sign",
        "a section or paragraph sign is misused",
        "Several sections take a doubled sign, and 'at' does not come before one.",
        "A range with a hyphen in a state's code, which may be one section's number.",
    ),
    (
        "month",
        "a month in a citation's date is not abbreviated rightly",
        "Sentences, titles and quotations are left alone.",
        "A date with no year.",
    ),
    (
        "typeface",
        "small capitals are missing, or out of place",
        "Journals, books and reports take them, and an article's title takes italics. In the practitioner style "
        "nothing takes them, and case names and titles are in italics.",
        "The typeface of websites, and of a book with no author or year.",
    ),
    (
        "ellipsis",
        "an ellipsis is not spaced, or is out of place",
        "One that opens or closes a quotation, may end a sentence, or is outside a quotation, is a warning.",
        "Whether anything was left out.",
    ),
    (
        "unbalanced-mark",
        "a bracket or quotation mark has no partner",
        "List numbers such as 1), inches, and parentheses inside a quotation are left alone.",
        "Single quotation marks.",
    ),
    (
        "final-period",
        "a footnote has no final period",
        "It is added after a citation. After other words it is a warning.",
        "A footnote that ends with a web address or a block quotation.",
    ),
    (
        "double-space",
        "two spaces stand together",
        "Indents, tables and code are left alone.",
        "Runs of more than three.",
    ),
    (
        "placeholder",
        "something is still to be filled in",
        "Such as XX, TK, [cite], 'note __' and Word's broken-reference message. A roman numeral is left alone.",
        "A placeholder in a quotation or a title.",
    ),
    (
        "incomplete-citation",
        "a citation lacks a part",
        "A case or an article lacks its volume or first page, an article or a web page its date, or later history its "
        "citation; or a clause of names and a year cannot be read as any citation.",
        "A book that lacks its year, and a citation with lowercase words in a roman title.",
    ),
    (
        "case-name",
        "the parties are named wrongly",
        "The name has 'et al.', a given name with an initial, a mistyped 'v.', or 'U.S.' for the United States.",
        "A given name with no initial, and a second party on one side.",
    ),
    (
        "author",
        "authors are joined wrongly",
        "A comma stands before 'et al.', or 'and' joins two authors before a title.",
        "A name that is misspelt or out of order.",
    ),
    (
        "legislative-report",
        "a committee's report is cited in the wrong form",
        "It is not 'H.R. Rep. No.' or 'S. Rep. No.', or no comma stands before its page.",
        "Bills, hearings and the reports of state legislatures.",
    ),
)

LINT_RULES = {rule_id: Rule(rule_id, "citecheck", *wording) for rule_id, *wording in _CHECKS}
