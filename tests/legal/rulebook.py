"""A rule file as large as a journal's, in our own words. As in a real one, its rules share most of their words."""

# ruff: noqa: E501
import random

OUTLINE = """
1 Structure and use of citations: 1.1 Citation sentences and clauses; 1.2 Introductory signals; 1.3 Order of signals; 1.4 Order of authorities within a signal; 1.5 Parenthetical information; 1.6 Related authority
2 Typefaces: 2.1 Typeface in citations; 2.2 Typeface in text
3 Subdivisions: 3.1 Volumes, parts and supplements; 3.2 Pages, footnotes and graphical material; 3.3 Sections and paragraphs; 3.4 Appended material; 3.5 Internal cross-references
4 Short citation forms: 4.1 Id.; 4.2 Supra and hereinafter
5 Quotations: 5.1 Formatting of quotations; 5.2 Alterations; 5.3 Omissions
6 Abbreviations, numerals and symbols: 6.1 Abbreviations; 6.2 Numerals and symbols
7 Italics for style: 7.1 Foreign words
8 Capitalization: 8.1 Headings; 8.2 Nouns in text
9 Titles of judges and officials: 9.1 Terms of court
10 Cases: 10.1 Basic forms; 10.2 Case names; 10.2.1 General rules for names; 10.2.1(a) Actions and parties cited; 10.2.1(b) Procedural phrases; 10.2.1(c) Abbreviations in text; 10.2.1(d) The first word; 10.2.1(e) Descriptive terms; 10.2.1(f) Geographical terms; 10.2.1(g) Given names; 10.2.1(h) Business firm designations; 10.2.1(i) Union names; 10.2.2 Further rules for names in citations; 10.3 Reporters and other sources; 10.3.1 Parallel citations; 10.3.2 Reporters; 10.3.3 Public domain format; 10.4 Court and jurisdiction; 10.5 Date or year; 10.6 Parenthetical information; 10.6.1 Weight of authority; 10.6.2 Quoting and citing parentheticals; 10.6.3 Order of parentheticals; 10.7 Prior and subsequent history; 10.7.1 Explanatory phrases; 10.7.2 Different name on appeal; 10.8 Special forms; 10.8.1 Pending and unreported decisions; 10.8.2 Split circuits; 10.8.3 Briefs, court filings and transcripts; 10.9 Short forms
11 Constitutions: 11.1 Provisions in force; 11.2 Superseded provisions
12 Statutes: 12.1 Basic forms; 12.2 Choosing the form; 12.3 Current codes; 12.3.1 Additional information; 12.3.2 Year of code; 12.4 Session laws; 12.5 Electronic media; 12.6 Secondary sources; 12.7 Invalidation, repeal and amendment; 12.8 Explanatory phrases; 12.9 Special forms; 12.9.1 Internal revenue; 12.9.2 Ordinances; 12.9.3 Rules of evidence and procedure; 12.9.4 Model codes and restatements; 12.10 Short forms
13 Legislative materials: 13.1 Basic forms; 13.2 Bills and resolutions; 13.3 Hearings; 13.4 Reports and documents; 13.5 Debates; 13.8 Short forms
14 Administrative and executive materials: 14.1 Basic forms; 14.2 Rules and regulations; 14.3 Adjudications; 14.5 Short forms
15 Books, reports and other nonperiodic materials: 15.1 Author; 15.2 Editor or translator; 15.3 Title; 15.4 Edition, publisher and date; 15.5 Shorter works in collection; 15.6 Prefaces; 15.7 Serial number; 15.8 Special forms; 15.10 Short forms
16 Periodical materials: 16.1 Basic forms; 16.2 Author; 16.3 Title; 16.4 Consecutively paginated journals; 16.5 Other journals and magazines; 16.6 Newspapers; 16.7 Special forms; 16.7.1 Student-written material; 16.7.2 Book reviews; 16.9 Short forms
17 Unpublished and forthcoming sources: 17.1 Basic forms; 17.2 Unpublished materials; 17.2.1 Manuscripts; 17.2.2 Dissertations; 17.2.3 Letters and memoranda; 17.2.5 Interviews; 17.2.6 Speeches; 17.3 Forthcoming publications; 17.4 Working papers
18 The internet and electronic media: 18.1 Basic forms; 18.2 The internet; 18.2.1 General principles; 18.2.2 Direct citations; 18.3 Commercial databases; 18.6 Films and broadcasts
19 Services: 19.1 Basic forms; 19.2 Short forms
20 Foreign materials: 20.1 Jurisdiction; 20.2 Documents not in English; 20.3 Cases; 20.4 Constitutions; 20.5 Statutes; 20.6 Periodicals
21 International materials: 21.1 Basic forms; 21.4 Treaties and other agreements; 21.5 International law cases; 21.7 United Nations sources; 21.17 Short forms
"""
SHARED = """
Give the name of the author or party, the title, the volume, the source, the page and the year as the source shows them.
When a citation to a case, statute, book or article is in a footnote, use the abbreviations in the tables.
Put the court and the date of decision in a parenthetical unless the reporter, code or journal shows them.
A short form may follow a full citation when the reader can tell which section, paragraph or page is meant.
A signal, a quotation or an explanatory phrase does not change the form of the citation that it introduces.
Where the edition, publisher, jurisdiction or history of the authority matters, say so after the pinpoint.
Follow this rule in citation sentences and clauses, and in text, with the typeface that each one takes.
""".strip().splitlines()


def rulebook(book="bluebook", renumber=str):
    chance, chapters = random.Random(1), []

    def rule(entry, subject):
        number, title = entry.split(" ", 1)
        text = " ".join([f"This rule governs {title.lower()} in {subject}.", *chance.choices(SHARED, k=8)])
        return {"id": renumber(number), "title": title, "text": text}

    for line in OUTLINE.strip().splitlines():
        chapter, entries = line.split(": ")
        subject = chapter.split(" ", 1)[1].lower()
        chapters.append({**rule(chapter, "citations"), "children": [rule(e, subject) for e in entries.split("; ")]})
    return {book: {"rules": chapters}}


ERRORS = [
    line.split(" | ")
    for line in """
10.2.1(a) | Hale et al. v. Brill, 12 F.3d 40, 44 (9th Cir. 1994).
10.2.1(b) | In the Matter of Oakes, 12 B.R. 40, 44 (Bankr. D. Del. 1981).
10.2.1(d) | The Miami Herald v. Sercus, 12 F.3d 40 (11th Cir. 1994).
10.2.1(f) | State of Ohio v. Hale, 500 U.S. 1, 4 (1991).
10.2.1(g) | John Hale v. Mary Brill, 12 F.3d 40 (9th Cir. 1994).
10.2.1(h) | Hale v. Acme Mfg. Co., Inc., 12 F.3d 40 (9th Cir. 1994).
10.3.1 | Hale v. Brill, 500 U.S. 1, 111 S. Ct. 5, 114 L. Ed. 2d 9 (1991).
10.4 | Hale v. Brill, 12 N.E.2d 40 (Ill. Sup. Ct. 1938).
10.5 | Hale v. Brill, 12 F.3d 40 (9th Cir. Jan. 5, 1994).
10.6.1 | Hale v. Brill, 500 U.S. 1, 9 (1991) (dissent of Scalia).
10.7.1 | Hale v. Brill, 12 F.3d 40 (9th Cir. 1994), aff’d, 514 U.S. 1 (1995).
10.8.3 | Brief of the Petitioner, p. 4, Hale v. Brill, 500 U.S. 1 (1991).
10.9 | Hale, 500 U.S. at 4.
11.1 | U.S. Const. amend. 14, § 1 (1868).
12.3.2 | Cal. Civ. Code § 1714.
12.4 | Clean Air Act, 77 Stat. 392, Pub. L. No. 88-206 (1963).
12.9.3 | Fed. R. Civ. P. Rule 12(b)(6).
12.9.4 | Restatement (Second) of Torts § 402A (1965).
13.4 | H.R. Rep. No. 99-253, 99th Cong., 1st Sess. 54 (1985).
14.2 | 40 C.F.R. § 60.1.
15.1 | [SC]Hale, Ann, A Theory of Notice[/SC] 12 (1971).
15.4 | [SC]Ann Hale, A Theory of Notice[/SC] 12 (Second Edition, Oxford 1971).
15.5 | Ann Hale, *On Notice*, in [SC]Essays on Process[/SC] 12 (Jo Brill ed., 1990).
16.3 | Ann Hale, On Notice, 99 [SC]Yale L.J.[/SC] 1, 4 (1990).
16.6 | Ann Hale, *Court Rules*, [SC]N.Y. Times[/SC], Jan. 5, 2020, page A1.
16.7.1 | Note, Ann Hale, *On Notice*, 99 [SC]Yale L.J.[/SC] 1 (1990).
17.2.3 | Letter from Ann Hale to Jo Brill (Jan. 5, 2020).
18.2.2 | Ann Hale, *On Notice*, available at https://example.com/notice.
21.4 | Treaty of Amity, Aug. 15, 1955, U.S.-Iran, 8 U.S.T. 899.
1.4 | *See* Hale v. Brill, 12 F.3d 40 (9th Cir. 1994); U.S. Const. art. I, § 8; Ann Hale, *On Notice*, 99 [SC]Yale L.J.[/SC] 1 (1990).
5.2 | *Id.* at 4 (“[t]he *term* is narrow.”) (emphasis mine).
3.2 | Hale v. Brill, 500 U.S. 1, 9 fn. 4 (1991).
10.2.1(e) | Marsh, Trustee v. Pell, Administrator, 44 F.2d 10, 12 (2d Cir. 1930).
10.2.1(g) | Peter J. Marsh v. Pell, 44 F.2d 10, 12 (2d Cir. 1930).
10.2.1(i) | Marsh v. United Brotherhood of Carpenters & Joiners of America, Local 12, 44 F.2d 10 (2d Cir. 1930).
10.3.3 | Marsh v. Pell, 2011 ND 44, 799 N.W.2d 12, 14.
10.6.2 | Marsh v. Pell, 44 F.3d 10, 12 (2d Cir. 1995) (quotation from Roe v. Doe, 3 U.S. 1 (1800)).
10.6.3 | Marsh v. Pell, 44 F.3d 10, 12 (2d Cir. 1995) (holding so) (en banc).
10.7.2 | Marsh v. Pell, 44 F.3d 10 (2d Cir. 1995), *rev’d*, Doe v. Pell, 517 U.S. 1 (1996).
10.8.1 | Marsh v. Pell, Civil Action 95-12, slip opinion page 4 (D. Vt. May 4, 1995).
11.2 | U.S. Const. amend. XVIII (no longer in force).
12.7 | 8 U.S.C. § 1182(c) (1994) (no longer law since 1996).
12.9.1 | Internal Revenue Code section 61(a).
12.9.2 | Chicago Municipal Code § 5-12-010.
12.10 | The Act, at § 4.
13.2 | House Bill 1384, 116th Congress (2019).
13.3 | Hearing on Eviction, House Financial Services Committee, 116th Cong. (2020).
13.5 | Congressional Record, vol. 114, p. 3421 (1968).
14.3 | *In re* Acme Corp., 362 N.L.R.B. 1599 (NLRB 2015).
15.2 | [SC]Max Weber, Economy and Society[/SC] 12 (edited by Guenther Roth, 1978).
15.6 | Jo Doe, Foreword in [SC]Ann Hale, Notice[/SC], at vii (1990).
15.8 | Black’s Law Dictionary, page 1200 (2019).
16.2 | Prof. Ann Hale, Ph.D., *On Notice*, 99 [SC]Yale L.J.[/SC] 1 (1990).
16.5 | Ann Hale, *On Notice*, 12 [SC]Atlantic[/SC] 40 (May 2016).
16.7.2 | Ann Hale, *Against Notice*, 99 [SC]Yale L.J.[/SC] 1 (1990) (review of Doe’s book).
17.2.2 | Ann Hale, *On Notice* (PhD thesis, Yale, 1990).
17.2.5 | Jo Doe, interviewed by the author on May 4, 2020.
17.4 | Ann Hale, *On Notice*, NBER Working Paper 1234 (2020).
18.6 | *Casablanca* (film, 1942).
20.3 | Donoghue v. Stevenson, 1932 A.C. 562 (House of Lords).
21.5 | Nicaragua v. United States, 1986 I.C.J. 14.
21.7 | United Nations General Assembly Resolution 217 (1948).
3.1 | [SC]Charles Wright, Federal Practice[/SC], volume 13, § 3533 (2008).
3.4 | *Id.* at Appendix B, comment c.
1.6 | Ann Hale, *On Notice* (1990), which is reprinted in [SC]Essays[/SC] 12 (1999).
5.1 | The court said “it is so”, and went on.
6.2 | The court heard 3 appeals, and 45 percent failed.
7.1 | The rule applies *a fortiori* and *de novo* here.
9.1 | Marsh v. Pell, 517 U.S. 1, 9 (1996) (Justice Scalia, dissenting).
""".strip().splitlines()
]
"""A citation with an error that only a model would find, after the rule that governs it."""
