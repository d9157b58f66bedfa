"""In these tables, ~ stands for a non-breaking space, and | parts footnotes."""

# ruff: noqa: E501

from pathlib import Path

import pytest

from guardrail import InputError
from guardrail.legal import review_manuscript

HALE = "Ann Hale, *On Notice*, 99 [SC]Yale L.J.[/SC] 101, 104 (1990)."
DOE = "[SC]Jo Doe, Process[/SC] 12 (1971)."
LATER = HALE.replace("99", "100")
OAKES = "Oakes v.~Brill, 12 F.3d 40, 44 (9th Cir. 1994)."


def labelled_manuscript(name):
    """Each footnote, and the checks that should find its faults, if any (model-labelled). ~ is a hard space."""
    lines = (Path(__file__).parents[2] / f"evals/suites/{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line.partition(" ")[2].replace("~", "\u00a0").partition(" => ")[::2] for line in lines]


def reviewed(text, **options):
    return review_manuscript([note.strip() for note in text.replace("~", "\u00a0").split("|")], **options)


def found(text, **options):
    reviews = enumerate(reviewed(text, **options), 1)
    return [(n, e["error_type"], e["fix"]) for n, review in reviews for e in review["errors"] + review["warnings"]]


@pytest.mark.parametrize("name", ["manuscript", "manuscript-pleas"])
def test_a_whole_manuscript(name):
    rows = labelled_manuscript(name)
    reviews = review_manuscript([text for text, _ in rows])
    checks = [{entry["error_type"] for entry in review["errors"] + review["warnings"]} for review in reviews]
    assert checks == [set(names.split()) for _, names in rows]
    once = [review["corrected_version"] for review in reviews]
    assert [review["corrected_version"] for review in review_manuscript(once)] == once


@pytest.mark.parametrize(
    ("text", "check", "fix", "words"),
    [
        (f"{HALE}|{DOE}|Hale, *supra* note~2.", "supra", "1", "in note 1, not in note 2"),
        (f"{HALE}|{DOE}|Hale, *supra* note~9.", "supra", "1", "in note 1"),
        (f"{HALE}|{DOE}|*On Notice*, *supra* note~2.", "supra", "1", "in note 1"),
        (f"{HALE}|{LATER}|{DOE}|Hale, *supra* note~3.", "supra", None, "in notes 1, 2"),
        (f"{HALE}|Hale, *supra* note~1.|Hale, *supra* note~2.", "supra", "1", "in note 1"),
        (f"{HALE}|{LATER.replace('Ann Hale', 'Al Roe').replace('On Notice', 'Against Hale')}|Hale, *supra* note~2.", "supra", "1", "in note 1"),
        (f"{HALE}|{DOE}|Unlike Doe, Professor Hale, *supra* note~2, is sure.", "supra", "1", "in note 1"),
        (f"{HALE}|{DOE}|Hale, *supra*, at 105.", "supra", None, "give the note’s number"),
        (f"{HALE}|Al Roe & {LATER}|Hale, *supra* note~2.", "supra", "1", "in note 1"),
        (f"{HALE[:-1]}; {HALE.replace('On Notice', 'Hearings')}|Hale, *supra* note~1.", "supra", None, "2 works"),
        (f"{HALE}|{DOE}|*See supra* notes~2–1.", "cross-reference", None, "earlier to the later"),
        (f"{HALE}|Hale, *supra* note~1..", "final-period", None, "one period"),
        (f"{HALE}|Roe, *supra* note~1.", "supra", None, "does not cite “Roe”"),
        ("40 C.F.R. §~60.1 (2020).|40 C.F.R. §~60.1, *supra* note~1.", "supra", None, "a regulation"),
        (f"Int’l Shoe Co. {OAKES[6:]}|*International Shoe*, *supra* note~1.", "supra", None, "a case"),
        (f"{OAKES}|{DOE}|*Oakes*, *supra*, at 45.", "supra", None, "a case"),
        (f"{HALE}|{DOE}|Hale, *supra* note~1, at 99.", "pinpoint", None, "first page, 101 (note 1)"),
        (f"{HALE}|*Id.* at 105.|*Id.* at 15.", "pinpoint", None, "first page, 101"),
        (f"{HALE}|*See supra* note~2.", "cross-reference", None, "itself"),
        (f"{HALE}|{DOE}|*See supra* notes~1–7.", "cross-reference", None, "no note 7"),
        (f"{HALE} *See also* {DOE}|*Id.*", "id", None, "cites 2"),
        (f"{OAKES}|{DOE}|*Oakes*, 21 F.3d at 45.", "short-case", "12 F.3d", "note 1"),
        (f"{OAKES}|{DOE}|*Marlow*, 12 F.3d at 45.", "short-case", None, "another case’s"),
        ("Oakes v.~Brill, No.~19-1, 2020 WL 123 (D. Md. May~5, 2020).|*Oakes*, 2020 WL 132, at *2.", "short-case", None, "2020 WL 123"),
    ],
)  # fmt: skip
def test_the_last_note_has_a_warning(text, check, fix, words):
    *_, last = reviewed(text)
    assert found(text) == [(text.count("|") + 1, check, fix)]
    assert last["is_correct"] and words in last["warnings"][0]["description"]


@pytest.mark.parametrize(
    "text",
    [
        f"{HALE} The point is old. *See* Hale, *supra*, at 105.",
        f"{OAKES[:-1]} (quoting {HALE[:-1]}).|*Id.* at 45.|Hale, *supra* note~1, at 105.",
        f"{HALE} It is short. *Id.* at 105.|*Id.* at 106.",
        f"{OAKES[:-1]}; *see also* {HALE[:-1]}; *id.* at 105.",
        f"{HALE[:-1]}; *see infra* Part~II.|*Id.* at 105.",
        f"{HALE}|*See supra* text accompanying note~2.",
        f"*See* Doe, *infra* note~2.|{DOE}",
        f"{OAKES[:-1]} [hereinafter *Notice Case*].|{DOE}|*Notice Case*, *supra* note~1, at 45.",
        f"{HALE.replace('Hale', 'Núñez-Hale')}|{DOE}|NUNEZ-HALE, *supra* note~1.",
        f"Al Roe & {HALE}|{LATER}|Roe & Hale, *supra* note~1; Hale, *supra* note~2; Roe, *supra* note~1.",
        f"{HALE[:-1]}; {HALE.replace('On Notice', 'Hearings')}|Hale, *Hearings*, *supra* note~1.",
        "2 Trial Tr. at 45.|*Id.* at 46.",
        "Exec. Order No.~12,866.|*Id.*",
    ],
)
def test_sound_short_forms(text):
    assert found(text) == []


def test_what_is_cited_in_full_only_later():
    [first, _] = reviewed(f"*Oakes*, 12 F.3d at 45.|{OAKES}")
    assert "first cited in full in note 2" in first["warnings"][0]["description"]
    [_, second, _] = reviewed(f"{HALE}|[SC]Study[/SC], *supra* note~1.|{DOE[:-1]} [hereinafter [SC]Study[/SC]].")
    assert "not defined until note 3" in second["warnings"][0]["description"]
    assert found(f"JDP §~4.|{DOE[:-1]} [hereinafter JDP].|JDP §~5.") == [(1, "supra", None)]


def test_a_warning_is_not_lost_under_a_fix_in_the_same_place():
    assert found(f"{HALE}|{DOE}|Hale, *supra* note~2 at 105.") == [(3, "short-form", "2,"), (3, "supra", None)]


def test_an_excerpt_may_refer_to_notes_outside_it():
    text = "*Id.* at 4.|Hale, *supra* note~3; *Oakes*, 12 F.3d at 45; *see infra* note~90."
    assert found(text, first=78) == []
    assert len(found(text)) == 4


def test_in_court_papers_the_text_above_may_hold_the_citation():
    assert found("*Id.* at 4.|*Oakes*, 12 F.3d at 45.", config={"style": "practitioner"}) == []


@pytest.mark.parametrize(
    ("text", "right", "is_reported"),
    [
        (OAKES[:-1], OAKES, True),
        (f"{OAKES[:-1]} (“It stands.”)", f"{OAKES[:-1]} (“It stands.”).", True),
        ("*Id.* at 4 (“It stands.”)", "*Id.* at 4 (“It stands.”).", True),
        ("It was so in 1990", None, True),
        (f"{OAKES[:-1]};", None, True),
        ("It is so. (Or so it seems.)", None, False),
        ("Is it so?", None, False),
        ("It said:\n\n> It is so", None, False),
        ("*Id.*", None, False),
    ],
)
def test_the_final_period(text, right, is_reported):
    review = reviewed(f"{DOE}|{text}")[1]
    assert review["corrected_version"] == (right or text).replace("~", "\u00a0")
    assert [e["error_type"] for e in review["errors"] + review["warnings"]] == ["final-period"] * is_reported


@pytest.mark.parametrize(
    ("footnotes", "options", "message"),
    [("Id.", {}, "a list of strings"), (["Id.", None], {}, "footnote 2: "), (["Id."], {"first": 0}, "first must")],
)
def test_bad_input(footnotes, options, message):
    with pytest.raises(InputError, match=message):
        review_manuscript(footnotes, **options)
