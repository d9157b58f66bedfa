"""In these tables, ~ stands for a non-breaking space."""

# ruff: noqa: E501

import subprocess
import sys

import pytest

from guardrail import InputError
from guardrail.legal import fix, lint
from guardrail.legal.catalogue import LINT_RULES

CHECKS = (
    "parenthetical-capital straight-quote breaking-space judge-initials page-range signal short-form abbreviation"
).split()


def only(check, **settings):
    return {"checks": {other: {"severity": "off"} for other in LINT_RULES if other != check}, **settings}


def table(text):
    """A line is `wrong => right`, or text that must be left alone."""
    rows = [line.strip().replace("~", "\u00a0").split(" => ") for line in text.strip().splitlines()]
    return [(row[0], row[-1]) for row in rows]


CASES = {
    "straight-quote": table("""
        He said "no" twice. => He said “no” twice.
        ("The Court's 'plain meaning' rule.") => (“The Court’s ‘plain meaning’ rule.”)
        ("'Nested' first.") => (“‘Nested’ first.”)
        (" 'Spaced' first") => (“ ‘Spaced’ first”)
        "*Italic*" and *"italic"* => “*Italic*” and *“italic”*
        *See *"Ragged" => *See *“Ragged”
        "[T]he end . . . ." => “[T]he end . . . .”
        ". . . and so on" => “. . . and so on”
        the '90s and the 1990's => the ’90s and the 1990’s
        the ‘90s => the ’90s
        the '123 patent => the ’123 patent
        rock 'n' roll, 'tis said => rock ’n’ roll, ’tis said
        the plaintiffs' claims => the plaintiffs’ claims
        Acme, Inc.'s brief => Acme, Inc.’s brief
        *Brown*'s holding => *Brown*’s holding
        "under Section 12" and 'Rule 9' => “under Section 12” and ‘Rule 9’
        "a 12" pipe" => “a 12" pipe”
        "He stood 6'2" tall." => “He stood 6'2" tall.”
        wait—"now"—he said => wait—“now”—he said
        "see https://example.com/a" => “see https://example.com/a”
        He was 6'2" and the wall was 10' by 8.5".
        5' 10" tall
        https://example.com/o'brien?q="x"
        www.example.com/it's
        `code's "text"` and [a link](https://example.com "title")
        “Curly” and ‘single’ and ’90s
    """),
    "breaking-space": table("""
        42 U.S.C. § 1983 => 42 U.S.C. §~1983
        §§ 1-5 and ¶ 12 and ¶¶ 3–4 => §§~1-5 and ¶~12 and ¶¶~3–4
        §1983 and §  12 => §~1983 and §~12
        § 2(a)(1) applies => §~2(a)(1) applies
        It needs (1) notice and (2) a hearing. => It needs (1)~notice and (2)~a hearing.
        tests: (a) speed; (iv) cost => tests: (a)~speed; (iv)~cost
        Oakes v. Brill => Oakes v.~Brill
        *Acme, Inc. v. eBay* => *Acme, Inc. v.~eBay*
        Oakes *v. *Brill => Oakes *v.~*Brill
        at 12:30 PM or 5 p.m. => at 12:30~PM or 5~p.m.
        Jan. 15, May 5 and September 30, 2020 => Jan.~15, May~5 and September~30, 2020
        Part I, Part II.A, Figure 3, Table 2 => Part~I, Part~II.A, Figure~3, Table~2
        Proposition 8 and Exhibit A => Proposition~8 and Exhibit~A
        Pub. L. No. 111-148; No. CV-21-5 => Pub. L. No.~111-148; No.~CV-21-5
        under section 4 and Section 12 => under section~4 and Section~12
        *supra* notes 1-5 and *supra *note 4 => *supra* notes~1-5 and *supra *note~4
        U.S. Const. art. II, cl. 3 => U.S. Const. art.~II, cl.~3
        (“under Section 40”) => (“under Section~40”)
        §~2(a)(1) applies, and §~3 (b) (2) too
        subsection (a) provides, as paragraphs (1) and (2) do
        within thirty (30) days
        The court may 15 days later rule. May 2 parties agree?
        The answer is No. 12 jurors agreed.
        Did it apply? No. 42 U.S.C. §~1983 did.
        He said no. 5 others agreed. No. The court refused.
        The court notes 3 problems with the part I played.
        the § symbol, and “§12”
        the Table of Contents and Part of it
        https://example.com/§12
        512 U.S. 1 (1994) (holding so)
    """),
    "judge-initials": table("""
        Oakes v. Brill, No. 21-CV-6425 (PKC), slip op. => Oakes v. Brill, No. 21-CV-6425, slip op.
        No.~1:21-cv-06425 (PKC)(JLC) (S.D.N.Y. 2022) => No.~1:21-cv-06425 (S.D.N.Y. 2022)
        No. 91 Civ. 5500 (RPP), 1992 WL 1 => No. 91 Civ. 5500, 1992 WL 1
        No. 2:20-cv-01234-JAM-DB, at 2 => No. 2:20-cv-01234, at 2
        Doe, No. 19-1234 (RC) (D.D.C. 2020) => Doe, No. 19-1234 (D.D.C. 2020)
        No. 21-CV-6425 (RICO)
        No. 21-CV-6425 (S.D.N.Y. 2022)
        Doe, No. 05-20-00123-CV (Tex. App. 2021)
        Doe, No. 20-123-CV (2d Cir. 2021)
        Pub. L. No. 111-148 (PPA) and Release No. 34-1234 (NMS)
        the Clean Water Act (CWA)
        “No. 21-CV-6425 (PKC)”
    """),
    "page-range": table("""
        12 F.3d 1230, 1240-1241 (1994) => 12 F.3d 1230, 1240–41 (1994)
        12 F.3d 790, 799-801 => 12 F.3d 790, 799–801
        *Id.* at 1240–1. => *Id.* at 1240–41.
        *Id.* at 100–105, 110-112 & n.4 => *Id.* at 100–05, 110–12 & n.4
        Marlow, *supra* note 4, at 15-6 => Marlow, *supra* note 4, at 15–16
        Hale at 1240-1241. => Hale at 1240–41.
        12 F.3d at 44-45 => 12 F.3d at 44–45
        500 U.S. at 1199—1201 => 500 U.S. at 1199–201
        135 S. Ct. 1990, 1995-1996 (2015) => 135 S. Ct. 1990, 1995–96 (2015)
        2020 WL 123, at *8-9 => 2020 WL 123, at *8–9
        99 [SC]Yale L.J.[/SC] 1, 123-125 (1990) => 99 [SC]Yale L.J.[/SC] 1, 123–25 (1990)
        [SC]A Theory of Notice[/SC] 123-125 (1971) => [SC]A Theory of Notice[/SC] 123–25 (1971)
        58 Fed. Reg. 54,360, 54,364-54,366 => 58 Fed. Reg. 54,360, 54,364–66
        12 F.3d 40, 44 n.3, 120-121 => 12 F.3d 40, 44 n.3, 120–21
        5 U.S. (1 Cranch) 137, 177-178 => 5 U.S. (1 Cranch) 137, 177–78
        1968 U.S.C.C.A.N. 2112, 2184-85 => 1968 U.S.C.C.A.N. 2112, 2184–85
        Treatise § 16, at 2-280
        *Id.* at 1240–41, 799–801, 8–12, 99–101
        42 U.S.C. § 2000e-2 and §§ 1981-1983 and §§ 12, 101-105
        No. 21-1234, 2021 WL 5; Nos. 19-1, 19-25
        Pub. L. No. 111-148, 124 Stat. 119
        from 1990-1995, and in the years 2001–2004
        The War Years 1941-1945 (1990)
        it stood at 10-12 percent. Call 555-1234.
        *supra* notes 101-105
        (“*Id.* at 1240-1241”)
    """),
    "signal": table("""
        See Oakes v. Brill, 12 F.3d 40. => *See* Oakes v. Brill, 12 F.3d 40.
        *see* Oakes, 12 F.3d at 4. => *See* Oakes, 12 F.3d at 4.
        Oakes, 12 F.3d at 4; See Also Hale, 3 U.S. 1. => Oakes, 12 F.3d at 4; *see also* Hale, 3 U.S. 1.
        *See* also Hale, 3 U.S. 1. => *See also* Hale, 3 U.S. 1.
        It is so. cf. Hale, 3 U.S. 1. => It is so. *Cf.* Hale, 3 U.S. 1.
        *Cf*. Hale, 3 U.S. 1. => *Cf.* Hale, 3 U.S. 1.
        See, e.g., Hale, 3 U.S. 1. => *See, e.g.*, Hale, 3 U.S. 1.
        *See e.g.*, Hale, 3 U.S. 1. => *See, e.g.*, Hale, 3 U.S. 1.
        See Hale. => *See* Hale.
        Compare Hale v. Doe with Oakes v. Brill. => *Compare* Hale v. Doe *with* Oakes v. Brill.
        But see 42 U.S.C. § 1. => *But see* 42 U.S.C. § 1.
        See generally Marlow, *supra* note 4. => *See generally* Marlow, *supra* note 4.
        It failed. (See Doe Br. at 7.) => It failed. (*See* Doe Br. at 7.)
        See *id.* at 5. => *See* *id.* at 5.
        Compare Hale, 3 U.S. 1 (1800), with Oakes, 1 F.3d 4, and Doe, 2 F.3d 5. => *Compare* Hale, 3 U.S. 1 (1800), *with* Oakes, 1 F.3d 4, *and* Doe, 2 F.3d 5.
        See Doe, 2020 WL 1, at *8; cf. Roe, 2020 WL 2, at *3. => *See* Doe, 2020 WL 1, at *8; *cf.* Roe, 2020 WL 2, at *3.
        *See *Oakes, 12 F.3d at 4;* see also *Hale, 3 U.S. 1.
        *See*, *e.g.*, Hale, 3 U.S. 1; _cf._ Doe, 2 F.3d 5.
        *See* Hale, 3 U.S. 1. *But see* Doe, 2 F.3d 5. The point is old. *See also* Roe, 3 F.3d 6.
        Courts see Oakes v. Brill as narrow, and we see no reason to differ.
        For a discussion, see Marlow, *supra* note 4.
        See Marlow, *supra* note 4, for a discussion of notice.
        See how the 3 rules work. Compare the 2 results with care.
        Some costs, e.g., Rule 11 fees, shift.
        (“See Hale, 3 U.S. 1.”)
    """),
    "short-form": table("""
        Id. at 5. => *Id.* at 5.
        *Id*. at 5. => *Id.* at 5.
        *See* id. => *See* *id.*
        *See *id. at 5 => *See id.* at 5
        *See Id.* at 5; *Id.* at 6. => *See id.* at 5; *id.* at 6.
        Id at 5. => *Id.* at 5.
        *Oakes* v. *Brill*, 12 F.3d 40. => Oakes v. Brill, 12 F.3d 40.
        *Id.*, at 5. => *Id.* at 5.
        Marlow, supra note 21 at 515. => Marlow, *supra* note 21, at 515.
        Marlow, *supra *note 4 at *8. => Marlow, *supra *note 4, at *8.
        *See* infra Part II. => *See* *infra* Part II.
        *Oakes v. Brill*, 12 F.3d 40 (9th Cir. 1994). => Oakes v. Brill, 12 F.3d 40 (9th Cir. 1994).
        *See Oakes v. Brill,* 12 F.3d 40. => *See* Oakes v. Brill, 12 F.3d 40.
        *See* *Oakes v. Brill*, No. 21-5. => *See* Oakes v. Brill, No. 21-5.
        *See, e.g.*, *Oakes v. Acme, Inc.*, 1 U.S. 4. => *See, e.g.*, Oakes v. Acme, Inc., 1 U.S. 4.
        Doe, 1 U.S. 4 (citing *Oakes v. Brill*, 12 F.3d 40). => Doe, 1 U.S. 4 (citing Oakes v. Brill, 12 F.3d 40).
        *In re Oakes*, 12 F.3d 40. => *In re* Oakes, 12 F.3d 40.
        *Texas ex rel. Doe v. Brill*, 12 F.3d 40. => Texas *ex rel.* Doe v. Brill, 12 F.3d 40.
        _See Oakes v. Brill_, 12 F.3d 40. => _See_ Oakes v. Brill, 12 F.3d 40.
        Marlow, *supra *note 4, at *8; Doe,* supra* note 5, at *2–*3; *id. *at 4.
        *Oakes*, 12 F.3d at 44; *Oakes v. Brill*, 12 F.3d at 45.
        In *Oakes v. Brill*, 12 F.3d 40 (9th Cir. 1994), the court agreed.
        *Oakes v. Brill*, 12 F.3d 40 (9th Cir. 1994), held otherwise.
        Ann Marlow, *After Oakes v. Brill*, 99 [SC]Yale L.J.[/SC] 1 (1990).
        *In re* Oakes, 12 F.3d 40.
        Freud wrote of the id. The supranational body is valid. He was in Madrid.
        (“*See* id. at 5; Marlow, supra note 4 at 2.”)
    """),
    "abbreviation": table("""
        12 F.3d 40 (9th Cir 1994) => 12 F.3d 40 (9th Cir. 1994)
        12 F.3d 40 (3rd Cir. 1994) => 12 F.3d 40 (3d Cir. 1994)
        12 F.3d 40 (2nd Circ. 1994) => 12 F.3d 40 (2d Cir. 1994)
        12 F.3d 40 (CA9 1994) => 12 F.3d 40 (9th Cir. 1994)
        12 F.3d 40 (1st Cir.1994) => 12 F.3d 40 (1st Cir. 1994)
        12 F.3d 40 (DC Cir. 1994) => 12 F.3d 40 (D.C. Cir. 1994)
        1 F. Supp. 2d 4 (SDNY 1998) => 1 F. Supp. 2d 4 (S.D.N.Y. 1998)
        2020 WL 1, at *2 (S.D. N.Y. Jan. 5, 2020) => 2020 WL 1, at *2 (S.D.N.Y. Jan. 5, 2020)
        1 F. Supp. 4 (N.D. Calif. 1950) => 1 F. Supp. 4 (N.D. Cal. 1950)
        1 F. Supp. 4 (D.Mass. 1950) => 1 F. Supp. 4 (D. Mass. 1950)
        12 F. 3d 40; 1 F.Supp.2d 4; 12 F.3rd at 4 => 12 F.3d 40; 1 F. Supp. 2d 4; 12 F.3d at 4
        500 U. S. 1; 111 S.Ct. 5; 500 US 1 => 500 U.S. 1; 111 S. Ct. 5; 500 U.S. 1
        Doe v. Roe, 5 Fed. Appx. 7 => Doe v. Roe, 5 F. App’x 7
        Oakes (9th Cir 1994), and a study (Mass 1990) => Oakes (9th Cir. 1994), and a study (Mass 1990)
        33 Hen. 8 c. 20
        42 USC § 1983; 29 C. F. R. § 1 => 42 U.S.C. § 1983; 29 C.F.R. § 1
        99 [SC]Yale L. J.[/SC] 1; 9 Harv. L.Rev. 5 => 99 [SC]Yale L.J.[/SC] 1; 9 Harv. L. Rev. 5
        9 [SC]Harv L Rev[/SC] 5 => 9 [SC]Harv. L. Rev.[/SC] 5
        Natl. Bar Assn. v. Dept. of Educ., 1 U.S. 4 => Nat’l Bar Ass’n v. Dep’t of Educ., 1 U.S. 4
        Oakes v. Bar Ass’n., 1 U.S. 4 => Oakes v. Bar Ass’n, 1 U.S. 4
        Acme Corp v. Health Svcs., Inc, 1 U.S. 4 => Acme Corp. v. Health Servs., Inc., 1 U.S. 4
        Oakes vs. Brill, 1 U.S. 4 => Oakes v. Brill, 1 U.S. 4
        12 F.3d 40 (3d Cir. 1994); 1 F.4th 2 (2d Cir. 2021); 1 F. Supp. 4 (S.D. W. Va. 1950)
        Acme Rsch. Lab’y v. Env’t Prot. Ass’n, 1 U.S. 4 (1900)
        National Bar Association v. Department of Education, 1 U.S. 4
        12 F.3d 40 (Ninth Circuit 1994); 9 Harvard Law Review 5; 9 Harv. Law Review 5
        All Metro Bus Co. v. Tech Labs, 1 U.S. 4
        42 U.S.C.A. § 1983; 9 HARV. L. REV. 5; 2020 WL 123; 15 Mar. 2020
        It was decided in Oakes v. Bar Ass’n. The court agreed.
        (“Natl. Bar Assn. v. Doe, 12 F. 3d 40 (3rd Cir. 1994)”)
    """),
}


@pytest.mark.parametrize(("check", "text", "right"), [(check, *row) for check, rows in CASES.items() for row in rows])
def test_fixes_and_near_misses(check, text, right):
    assert fix(text, config=only(check)) == right
    assert lint(right, config=only(check)) == []
    assert {finding.rule for finding in lint(text, config=only(check))} == ({check} if text != right else set())


def test_all_checks_together():
    text = (
        "see *Natl. Ass'n v. Brill*, No. 21-CV-6425 (PKC), 12 F. 3d 1230, 1240-1241 (3rd Cir. 1994) "
        '(Holding that § 4 "Isn\'t void"); Marlow, supra note 21 at 515.'
    )
    right = (
        "*See* Nat’l Ass’n v.~Brill, No.~21-CV-6425, 12 F.3d 1230, 1240–41 (3d Cir. 1994) "
        "(holding that §~4 “Isn’t void”); Marlow, *supra* note~21, at 515."
    )
    assert fix(text) == right.replace("~", "\u00a0")
    assert {finding.rule for finding in lint(text)} == set(CHECKS)
    assert all(finding.reference and finding.confidence == 1 for finding in lint(text))


def test_signals_out_of_order_are_left_to_a_person():
    text = "*Cf.* Hale, 3 U.S. 1 (1800) (noting so); *see* Oakes, 12 F.3d 40."
    [finding] = lint(text)
    assert (finding.rule, finding.severity, finding.fix, text[slice(*finding.span)]) == (
        "signal",
        "warning",
        None,
        "see",
    )


def test_an_abbreviation_of_another_word_is_a_warning():
    [finding] = lint("Bar Assoc. v.\u00a0Hale, 3 U.S. 1 (1800).")
    assert (finding.rule, finding.severity, finding.fix) == ("abbreviation", "warning", "Ass’n")


def test_an_unclosed_quotation_does_not_hide_faults_silently():
    [finding] = lint("(“The term is narrow). Id. at 5.")
    assert (finding.severity, finding.span) == ("warning", (1, 2))


def test_block_and_single_quotations_keep_their_words():
    for text in ("> See Hale, 3 U.S. 1 (Holding so).", "It said ‘the rule (Holding so) is void’."):
        assert fix(text) == text


def test_no_marks_are_added_beside_an_unpaired_asterisk():
    [finding] = lint("*Oakes is narrow. Id. at 5.")
    assert (finding.rule, finding.severity, finding.fix) == ("short-form", "warning", None)


def test_settings(tmp_path):
    config = tmp_path / "guardrail.toml"
    config.write_text(
        '[legal]\npage_range_dash = "hyphen"\nlabels = ["Rule"]\n[legal.checks]\n'
        'parenthetical-capital = {bluebook = "1.5"}\npage-range = {redbook = "3.1", bluebook = "3.2"}\n'
        'straight-quote = {severity = "off"}\nshort-form = {severity = "warning"}\n'
    )
    text = "Id. at 1240–1241 (Applying Rule 11's test)."
    assert [(f.rule, f.severity, f.reference, f.help) for f in lint(text, config=config)] == [
        ("short-form", "warning", "4", "see Bluebook 4"),
        ("page-range", "error", "3.1", "see Redbook 3.1"),
        ("parenthetical-capital", "error", "1.5", "see Bluebook 1.5"),
        ("breaking-space", "error", "24.8", "see Redbook 24.8"),
    ]
    assert fix(text, config=config) == "Id. at 1240-41 (applying Rule\u00a011's test)."


@pytest.mark.parametrize(
    ("text", "config", "message"),
    [
        (None, None, "must be a string"),
        ("x" * 1_000_001, None, "longer than"),
        ("x", {"checks": {"signals": {}}}, 'the closest is "signal"'),
        ("x", {"page_range_dash": "em"}, "page_range_dash"),
        ("x", 5, "guardrail.toml"),
    ],
    ids=range(5),
)
def test_bad_input(text, config, message):
    with pytest.raises(InputError, match=message):
        lint(text, config=config)


def test_without_the_extra_the_other_checks_run_and_nothing_looks_passed():
    program = """
import sys
sys.modules.update(reporters_db=None, courts_db=None, lxml=None)
from guardrail.legal import lint, review
failed, found = lint("Hale, 3 U.S. 1 (Holding so).")
print(failed.rule, failed.severity, "[legal]" in failed.help, found.rule, review("Hale, 3 U.S. 1.")["complete"])
print(lint("Hale, 3 U.S. 1.", config={"checks": {"abbreviation": {"severity": "off"}}}))
"""
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert printed == "check-failed error True parenthetical-capital False\n[]\n"
