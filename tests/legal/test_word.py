import json
import shutil
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from tests.legal.word import (
    ITALIC,
    W,
    comments_of,
    field,
    find,
    footnotes_of,
    libreoffice_notes,
    libreoffice_reads,
    parts_of,
    reference,
    run,
    save,
    style,
    tracked,
    with_ours_rejected,
)

MESSY = {
    7: run("S") + run("ee ") + run("Oakes v. Br", style("Case")) + run("ill", ITALIC) + run(", 12 F.3d 1230, 1240")
    + "<w:r><w:noBreakHyphen/><w:t>1241</w:t><w:tab/><w:t>(3rd Cir. 1994) (Holding so).</w:t></w:r>",
    3: run("Marlow, ") + run("supra ", ITALIC) + run("note ") + field(" NOTEREF _Ref1 \\h ", "21") + run(" at *8."),
    4: tracked("del", run("Wrong (Words) ", tag="delText"), 901) + tracked("ins", run("Id. at 5 (Noting it's void)"))
    + tracked("moveFrom", run(" § 9"), 902) + tracked("moveTo", run("; § 12 too."), 903),
    5: run("99 ") + run("Yale L. J.", style("Book")) + run(" 1, ", style("Loop"))
    + f'<w:hyperlink w:anchor="top">{run("Part I")}</w:hyperlink>' + run(' <b>"x"</b> & ', '<w:b/><w:i w:val="0"/>')
    + run("(Hidden)", "<w:vanish/>") + run("2*3*4 [SC]"),
}  # fmt: skip
READ = [
    "See *Oakes v. Brill*, 12 F.3d 1230, 1240\u20111241\t(3rd Cir. 1994) (Holding so).",
    "Marlow, *supra* note 21 at *8.",
    "Id. at 5 (Noting it's void); § 12 too.",
    '99 [SC]Yale L. J.[/SC] 1, Part I **<b>"x"</b> &** 2\\*3\\*4 \\[SC]',
]


def notes(cli, path, *options):
    return json.loads(cli("citecheck", path, "--json", *options).out)["footnotes"]


@pytest.fixture
def messy(tmp_path):
    return save(tmp_path / "article.docx", parts_of(MESSY))


def test_reads_what_the_reader_sees(cli, messy):
    assert [(note["number"], note["text"]) for note in notes(cli, messy)] == list(enumerate(READ, 1))


def test_fixes_are_tracked_and_can_be_accepted_or_rejected(cli, messy, tmp_path):
    original, out = messy.read_bytes(), tmp_path / "fixed.docx"
    before = notes(cli, messy, "--fix", out)
    after = notes(cli, out)
    assert messy.read_bytes() == original
    assert [note["text"] for note in after] == [note["corrected_version"] for note in before]
    assert after[0]["text"] == "*See* Oakes v.\u00a0Brill, 12 F.3d 1230, 1240–41\t(3d Cir. 1994) (holding so)."
    assert all(note["is_correct"] for note in after)
    assert with_ours_rejected(out) == with_ours_rejected(messy)
    with zipfile.ZipFile(messy) as old, zipfile.ZipFile(out) as new:
        changed = {name for name in old.namelist() if old.read(name) != new.read(name)}
    assert changed == {"word/footnotes.xml", "word/document.xml", "[Content_Types].xml", "word/_rels/document.xml.rels"}
    assert with_ours_rejected(out, "document") == with_ours_rejected(messy, "document")


def test_the_copy_keeps_words_rules_for_revisions(cli, messy, tmp_path):
    notes(cli, messy, "--fix", out := tmp_path / "fixed.docx")

    root = footnotes_of(out)
    ids = find(root, "//*[@w:author]/@w:id") + find(footnotes_of(out, "comments"), "//@w:id")
    assert len(ids) == len(set(ids))
    assert find(root, "//w:del//w:t | //w:ins//w:ins | //w:moveTo//w:ins | //w:r[not(*[not(self::w:rPr)])]") == []
    # Word would lose a comma inside the field when it renumbers the cross-reference.
    assert find(root, "//w:ins[.//w:t=',']/preceding::w:fldChar[1]/@w:fldCharType") == ["end"]


def fixed(cli, tmp_path, parts, *options):
    """The copy, which must reject to the original, and the original's reviews."""
    path, out = save(tmp_path / "a.docx", parts), tmp_path / "b.docx"
    reviews = notes(cli, path, "--fix", out, *options)
    assert with_ours_rejected(out) == with_ours_rejected(path)
    return out, reviews


def test_a_notes_one_comment_gives_each_reason_and_rule_but_not_spacing(cli, tmp_path):
    parts = parts_of({1: run("Hale v. Doe,  9 F.3d 40, 12 (3rd Cir. 1994) (Price controls upheld).")})
    out, _ = fixed(cli, tmp_path, parts)
    places = ["40, 12 (3rd", "12 (3rd Cir. 1994)", "1994) (Price controls"]
    on_mark = [text for _, text in comments_of(out, "document")]
    out, _ = fixed(cli, tmp_path, parts, "--comments-in-notes")
    lines = [f"Footnote 1, at “{at}”. {text}" for at, (_, text) in zip(places, comments_of(out), strict=True)]
    assert on_mark == ["".join(lines)]
    assert comments_of(out) == [
        ("12", "Please check: page 12 comes before the source’s first page, 40. (Bluebook 3.2; pinpoint)"),
        ("3d Cir.", "Changed: this court is abbreviated “3d Cir.”. (Bluebook 6.1; abbreviation)"),
        (
            "Price",
            "Please check: an explanatory parenthetical starts with a lowercase letter, unless this word is a name. "
            "Suggested: “price”. (Bluebook 10.2.1; parenthetical-capital)",
        ),
    ]


@pytest.mark.parametrize("options", [[], ["--comments-in-notes"]])
def test_fixing_the_copy_changes_nothing(cli, tmp_path, options):
    content = run("See Hale, 9 F.3d 40, 12 (3rd Cir. 1994).")
    once, _ = fixed(cli, tmp_path, parts_of({1: content, 2: content}), *options)
    assert notes(cli, once, "--fix", twice := tmp_path / "c.docx", *options)[0]["warnings"]
    for part in ("document", "footnotes", "comments"):
        assert etree.tostring(footnotes_of(twice, part)) == etree.tostring(footnotes_of(once, part))


def test_formatting_is_tracked_as_formatting(cli, tmp_path):
    content = run("See Ann Hale, ", '<w:sz w:val="20"/>') + run("Notice", ITALIC) + run(", 99 Yale L.J. 1 (1990).")
    out, _ = fixed(cli, tmp_path, parts_of({1: content}))
    root = footnotes_of(out)
    assert find(root, "//w:ins | //w:del") == []
    changed = [[etree.QName(s).localname for s in r[0]] + [r[1].text] for r in find(root, "//w:r[.//w:rPrChange]")]
    assert changed == [["i", "sz", "rPrChange", "See"], ["smallCaps", "rPrChange", "Yale L.J."]]


def test_someone_elses_change_of_formatting_is_kept(cli, tmp_path):
    theirs = "<w:b/>" + tracked("rPrChange", "<w:rPr/>")
    out, _ = fixed(cli, tmp_path, parts_of({1: run("See Hale, 3 U.S. 1.", theirs)}))
    assert notes(cli, out)[0]["is_correct"] and find(footnotes_of(out), "//w:rPr[count(w:rPrChange) > 1]") == []


def test_ids_are_unique_across_the_document_and_earlier_comments_stay(cli, tmp_path):
    parts = parts_of({1: run("See Hale, 3 U.S. 1 (Noting so).")})
    theirs = "".join(tracked("ins", run("x"), number) for number in range(2, 40))
    parts["word/header1.xml"] = f'<w:hdr xmlns:w="{W}"><w:p>{theirs}</w:p></w:hdr>'
    earlier = tracked("comment", f"<w:p>{run('Mine.')}</w:p>", 40)
    parts["word/comments.xml"] = f'<w:comments xmlns:w="{W}">{earlier}</w:comments>'
    out, _ = fixed(cli, tmp_path, parts)
    roots = [footnotes_of(out, part) for part in ("footnotes", "header1", "comments")]
    ids = [number for root in roots for number in find(root, "//*[@w:author]/@w:id")]
    assert len(ids) == len(set(ids)) == 38 + 3 + 2
    assert find(roots[2], "//w:comment/@w:author") == ["Editor", "guardrail"]


def with_a_field(shown, after=", at 5.", simple=False):
    """Note 3 has a field that points to note 1."""
    code = " NOTEREF _Ref9 \\h "
    number = f'<w:fldSimple w:instr="{code}">{run(shown)}</w:fldSimple>' if simple else field(code, shown)
    books = {n: run(f"{name}, Notice", "<w:smallCaps/>") + run(" 4 (1990).") for n, name in ((1, "Hale"), (2, "Doe"))}
    body = f'<w:bookmarkStart w:id="5" w:name="_Ref9"/>{reference(1)}<w:bookmarkEnd w:id="5"/>'
    third = run("Hale, ") + run("supra", ITALIC) + run(" note\u00a0") + number + (run(after) if after else "")
    return parts_of({**books, 3: third}, body + reference(2) + reference(3))


@pytest.mark.parametrize("simple", [False, True])
def test_a_field_is_read_by_its_value_and_nothing_is_written_into_it(cli, tmp_path, simple):
    out, reviews = fixed(cli, tmp_path, with_a_field("1", "", simple), "--comments-in-notes")
    assert [entry["error_type"] for entry in reviews[2]["errors"] + reviews[2]["warnings"]] == ["final-period"]
    inside = "[ancestor::w:fldSimple or (preceding::w:fldChar and following::w:fldChar)]"
    assert find(footnotes_of(out), f"(//w:ins | //w:commentRangeStart | //w:commentReference){inside}") == []
    assert notes(cli, out)[2]["text"].endswith("note\u00a01.")


def test_a_field_that_is_out_of_date_is_reported(cli, tmp_path):
    _, reviews = fixed(cli, tmp_path, with_a_field("2"))
    [warning] = reviews[2]["warnings"]
    assert "shows 2, but its target is now note 1" in warning["description"]


def test_a_fields_value_is_never_retyped(cli, tmp_path):
    parts = with_a_field("2")
    parts["word/document.xml"] = parts["word/document.xml"].replace("_Ref9", "_Other")
    (config := tmp_path / "guardrail.toml").write_text('[legal.checks]\nsupra.severity = "error"')
    out, reviews = fixed(cli, tmp_path, parts, "--config", config)
    assert reviews[2]["errors"] == [] and reviews[2]["warnings"][0]["fix"] == "1"
    assert find(footnotes_of(out), "//w:ins | //w:del") == []
    assert "change it in Word" in comments_of(out, "document")[0][1]


def test_a_comment_stays_outside_the_bookmark_that_fields_copy(cli, tmp_path):
    parts = with_a_field("1")
    parts["word/footnotes.xml"] = parts["word/footnotes.xml"].replace(" 4 (1990).", " 4 (1990) (Noting it's so).", 1)
    out, _ = fixed(cli, tmp_path, parts)
    body = footnotes_of(out, "document")
    assert len(comments_of(out, "document")) == 1
    assert [etree.QName(item).localname for item in find(body, "//w:bookmarkStart/following-sibling::*")[:2]] == [
        "r",
        "bookmarkEnd",
    ]


def test_court_papers_may_underline(cli, tmp_path):
    line = '<w:u w:val="single"/>'
    content = run("See ") + run("Oakes v.\u00a0Brill", line) + run(", 3 U.S. 1 (1800); ") + run("id.", line)
    content += run(" at 2; Hale, ") + run("Notice", line) + run(", 9 ") + run("Yale L.J.", "<w:smallCaps/>")
    out, reviews = fixed(cli, tmp_path, parts_of({1: content + run(" 1 (1990).")}), "--style", "practitioner")
    assert [entry["error_type"] for entry in reviews[0]["errors"] + reviews[0]["warnings"]] == ["signal", "typeface"]
    assert find(footnotes_of(out), "//w:i | //w:r/w:rPr/w:smallCaps") == []
    assert notes(cli, out, "--style", "practitioner")[0]["is_correct"]


def test_numbers_follow_the_body_not_the_ids(cli, tmp_path):
    body = reference(9, 'w:customMarkFollows="1"') + reference(5) + tracked("del", reference(6)) + reference(2)
    parts = parts_of(
        {n: run(f"Id. at {n}.") for n in (2, 5, 6, 9)}, body, '<w:footnotePr><w:numStart w:val="78"/></w:footnotePr>'
    )
    path, out = save(tmp_path / "a.docx", parts), tmp_path / "b.docx"
    notes(cli, path, "--footnotes", "79-115", "--fix", out)
    assert [(n["number"], n["text"]) for n in notes(cli, out)] == [
        (None, "Id. at 9."),
        (78, "Id. at 5."),
        (79, "*Id.* at 2."),
    ]


def test_a_block_quotation_keeps_its_words(cli, tmp_path):
    quoted = '</w:p><w:p><w:pPr><w:pStyle w:val="BlockQuote"/></w:pPr>' + run("See Hale, 3 U.S. 1 (Noting it's so).")
    path, out = save(tmp_path / "a.docx", parts_of({1: run("It said:") + quoted})), tmp_path / "b.docx"
    notes(cli, path, "--fix", out)
    assert notes(cli, out)[0]["text"] == "It said:\n\n> See Hale, 3 U.S. 1 (Noting it’s so)."


def test_italic_digits_are_not_taken_for_a_star_page(cli, tmp_path):
    content = run("Look at ") + run("1984 Again", ITALIC) + run(" (Noting so).")
    path, out = save(tmp_path / "a.docx", parts_of({1: content})), tmp_path / "b.docx"
    notes(cli, path, "--fix", out)
    assert notes(cli, out)[0]["text"] == "Look at 1984 *Again* (noting so)."
    assert with_ours_rejected(out) == with_ours_rejected(path)


SENTENCE = "see Natl. Ass'n v. Brill, No. 21-CV-6425 (PKC), 12 F. 3d 100, 101-105 (Noting §4); Id., at *8."


@settings(max_examples=25)
@given(
    st.lists(st.integers(1, len(SENTENCE) - 1), max_size=12, unique=True),
    st.lists(st.sampled_from(["", "ins", "moveTo", "smartTag"]), min_size=13, max_size=13),
)
def test_however_the_runs_are_split(cli, tmp_path, cuts, wrappers):
    edges = [0, *sorted(cuts), len(SENTENCE)]
    runs = [run(SENTENCE[start:end]) for start, end in zip(edges, edges[1:], strict=False)]  # noqa: RUF007
    content = "".join(tracked(kind, r) if kind else r for r, kind in zip(runs, wrappers, strict=False))
    path, out = save(tmp_path / "a.docx", parts_of({1: content})), tmp_path / "b.docx"
    notes(cli, path, "--fix", out)
    right = "*See* Nat’l Ass’n v.~Brill, No.~21-CV-6425, 12 F.3d 100, 101–05 (noting §~4); *id.* at *8."
    assert notes(cli, out)[0]["text"] == right.replace("~", "\u00a0")
    assert with_ours_rejected(out) == with_ours_rejected(path)


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice (soffice) is not on PATH")
def test_libreoffice_opens_the_copy_and_sees_the_changes(cli, tmp_path):
    # LibreOffice misreads any file whose footnote IDs are out of order.
    out, reviews = fixed(cli, tmp_path, parts_of(dict(enumerate(MESSY.values(), 1))))
    converted = libreoffice_reads(out)
    assert len(converted.findall(".//{*}annotation")) == sum(bool(r["errors"] + r["warnings"]) for r in reviews)
    for kind in ("insertion", "deletion", "format-change", "annotation"):
        assert "guardrail" in {author.text for author in converted.iterfind(f".//{{*}}{kind}//{{*}}creator")}
    assert ["Marlow" in text for text in libreoffice_notes(converted, "deletion")] == [False, True, False, False]


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice (soffice) is not on PATH")
def test_in_libreoffice_rejecting_gives_the_original_and_accepting_the_fix(cli, tmp_path):
    texts = [SENTENCE, "Hale, supra note 1 at 100-104", 'Id. at 5 ("It is...so.").']
    out, reviews = fixed(cli, tmp_path, parts_of({n: run(text) for n, text in enumerate(texts, 1)}))
    converted = libreoffice_reads(out)
    assert [*libreoffice_notes(converted, "insertion")] == texts
    accepted = [text.replace("*", "") for text in libreoffice_notes(converted, "deletion")]
    assert accepted == [review["corrected_version"].replace("*", "") for review in reviews]


ENTITY = f'<!DOCTYPE a [<!ENTITY x SYSTEM "secret.txt">]><w:footnotes xmlns:w="{W}">&x;</w:footnotes>'


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (lambda: {"word/footnotes.xml": "<w:footnotes"}, "not valid XML"),
        (lambda: {"word/footnotes.xml": ENTITY}, "declares a DTD"),
        (lambda: {"word/footnotes.xml": "<a>" * 5000 + "</a>" * 5000}, "not valid XML"),
        (lambda: {"word/footnotes.xml": " " * 33_000_000}, "too large"),
        (lambda: {"word/footnotes.xml": "<a/>"}, "has no footnotes"),
        (lambda: {"word/footnotes.xml": None}, "has no footnotes"),
        (lambda: {"word/document.xml": None}, "no main document"),
        (lambda: {f"part{number}": "" for number in range(10_001)}, "too large"),
    ],
)
def test_bad_packages(cli, tmp_path, changes, message):
    parts = {name: part for name, part in {**parts_of(MESSY), **changes()}.items() if part is not None}
    ran = cli("citecheck", save(tmp_path / "bad.docx", parts), "--fix", tmp_path / "out.docx")
    assert (ran.code, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert "bad.docx" in ran.err and message in ran.err
    assert not (tmp_path / "out.docx").exists()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "cannot be unzipped"),
        (lambda data: data[: len(data) // 2], "cannot be unzipped"),
        (lambda data: data[:1100] + bytes(200) + data[1300:], "cannot be unzipped"),
        (lambda data: b"\xd0\xcf\x11\xe0" + data, "password"),
    ],
)
def test_damaged_files(cli, messy, damage, message):
    messy.write_bytes(damage(messy.read_bytes()))
    ran = cli("citecheck", messy)
    assert ran.code == 2 and message in ran.err
