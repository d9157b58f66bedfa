"""Footnotes as authors hand them in (model-labelled). In the tables, | parts footnotes."""

import json
from pathlib import Path

import pytest

from guardrail.legal import fix, lint, review_manuscript

ROWS = [json.loads(line) for line in Path(__file__).with_name("untidy.jsonl").read_text("utf-8").splitlines()]
ORR = "Orr v. Pike, 512 F.3d 88, 93 (2d Cir. 2008)"


def checks_on_last(notes, style="academic"):
    last = review_manuscript(notes, config={"style": style})[-1]
    return {entry["error_type"] for entry in last["errors"] + last["warnings"]} - {"breaking-space"}


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["id"])
def test_the_last_note_is_flagged_or_spared(row):
    style = "practitioner" if "practitioner" in row["tags"] else "academic"
    assert bool(checks_on_last(row["footnotes"], style)) == (row["expect"] == "flag"), row["why"]


@pytest.mark.parametrize(
    ("text", "check"),
    [
        ("Vance v. Ferro, 77 F.3d (7th Cir. 1996).", "incomplete-citation"),
        ("Vance v. Ferro, F.3d 10, 12 (7th Cir. 1996).", "incomplete-citation"),
        ("Colm Reyes, *Tenants*, 33 [SC]Yale L.J.[/SC] 509, 515.", "incomplete-citation"),
        ("Ida Roth, Fees and Courts, Lakeside Press, 2019.", "incomplete-citation"),
        ("Priya Nair, *Consent*, [SC]Wired[/SC], https://wired.example/consent.", "incomplete-citation"),
        ("Priya Nair, *Consent*, [SC]Wired[/SC] (May 4, 2020), https://wired.example/consent.", None),
        ("Lee, J. (2019). Tracking the trackers.", "incomplete-citation"),
        (f"{ORR}, *cert. denied*.", "incomplete-citation"),
        ("Pub. L. 104-191, 110 Stat. 1936 (1996).", "incomplete-citation"),
        ("15 U.S.C. 45(a).", "section-sign"),
        ("Omar Haddad, “Data Brokers,” 44 [SC]Cardozo L. Rev.[/SC] 211 (2022).", "typeface"),
        ("Restatement (Second) of Torts § 652D (1977).", "typeface"),
        ("State of Texas v. Moreno, 310 S.W.3d 77, 80 (Tex. 2010).", "case-name"),
        ("*See* Part I, *supra*.", "cross-reference"),
        ("Sandoval v. Pruitt, 455 U.S. 310, 318.", "court"),
        ("Tran v. Fresno, et al., 88 F.4th 1021 (9th Cir. 2023).", "case-name"),
        ("Peter J. Marsh v. Pell, 44 F.2d 10 (2d Cir. 1930).", "case-name"),
        ("U.S. v. Finley, 477 F.3d 250 (5th Cir. 2007).", "case-name"),
        ("Chamber of Commerce of U.S. v. Reich, 74 F.3d 1322 (D.C. Cir. 1996).", None),
        ("Jonas Weil and Ada Brandt, *Defaults*, 90 [SC]Yale L.J.[/SC] 77 (2023).", "author"),
        ("*See* Part III.", "cross-reference"),
        ("For its scope, see Part III of the treaty.", None),
        ("Ada Roth, *Fees*, 9 [SC]Yale L.J.[/SC] 1 (1990).|Roth *supra* note 1, at 4.", "cross-reference"),
        (f"{ORR}.|It is so.|Orr, 512 F.3d at 95.", "typeface"),
        (f"{ORR}.|{'It is so.|' * 4}*Orr*, 512 F.3d at 95.", None),
        (f"{ORR}.|{'*Id.*|' * 8}*Orr*, 512 F.3d at 95.", None),
        (f"*See* {ORR}. Others differ; *see* 29 U.S.C. § 151.", None),
        ("It is posted (at https://courts.example/a_(b)), and at https://courts.example/?q[]=[1].", None),
    ],
)
def test_kinds_of_fault_and_their_sound_twins(text, check):
    assert checks_on_last(text.split("|")) == {check} - {None}


@pytest.mark.parametrize("style", ["academic", "practitioner"])
@pytest.mark.parametrize(
    "text",
    [
        "The plan says so. (*See* Reply at 29).",
        "It sued Acme, Inc. (*see* Reply at 29), and lost.",
        "It said “no.” (*see* Reply at 29).",
        "It said “no” (*See* Reply at 29).",
        "The agency ignored it (Hr’g Tr. at 34).",
        "Pike, 12 U.S.P.Q.2d 1001, 1003 (T.T.A.B. 1989).",
        "Pike, 12 U.S.P.Q.2d (BNA) 1001 (T.T.A.B. 1989).",
        "It said “...notice is due.”",
        "It said “notice is due...”",
        "It said “notice is due ... Congress agrees.”",
    ],
)
def test_a_fix_does_no_harm(text, style):
    assert fix(text, config={"style": style}) == text


def test_court_papers_follow_no_journals_spacing_unless_asked():
    text = "It is so.  29 U.S.C. § 151."
    assert lint(text, config={"style": "practitioner"}) == []
    asked = {"style": "practitioner", "checks": {"breaking-space": {"severity": "error"}}}
    assert [finding.rule for finding in lint(text, config=asked)] == ["breaking-space"]
