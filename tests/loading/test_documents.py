import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_ushort
from pathlib import Path

import pypdfium2
import pytest

import guardrail
from guardrail import Evidence, InputError
from guardrail.loading import load_evidence
from guardrail.loading.retrieval import PassageIndex

FILES = Path(__file__).parent / "documents"


@pytest.mark.parametrize("name", ["handbook.pdf", "handbook.docx", "handbook.html"])
def test_a_document_backs_what_it_says_and_nothing_else(name):
    lockers, towels = items = load_evidence(FILES / name)
    answer = (
        f'It "can be renewed at the front desk of the café on any weekday" [{lockers.id}]. '
        f"Lost keys cost €12 [{lockers.id}]. A bathrobe's deposit is $20 [{towels.id}]."
    )
    assert guardrail.check(answer, items).findings == ()
    assert guardrail.check(answer.replace("€12", "€121"), items).status == "blocked"  # a footnote's number follows it
    assert "pay half" in lockers.text + towels.text


def test_a_pdfs_chunks_name_their_page():
    assert [(item.id, item.title) for item in load_evidence(FILES / "handbook.pdf")] == [
        ("handbook_p1_1", "handbook.pdf, page 1"),
        ("handbook_p2_1", "handbook.pdf, page 2"),
    ]


def test_a_footnotes_number_does_not_break_its_line():
    assert "Lost keys cost €12^1." in load_evidence(FILES / "handbook.pdf")[0].text


def test_only_what_a_page_shows_is_evidence(tmp_path):
    page = (
        "<meta charset=iso-8859-1><title>Tab</title><nav>Menu</nav><h2>Größe</h2><script>go()</script>"
        "<p>It’s <b>10</b><sup>3</sup> <a href=/x>m_2</a>.<!-- draft --><p hidden>Old."
    )
    (path := tmp_path / "A page.HTM").write_text(page, "cp1252")
    assert load_evidence(path) == [Evidence("a_page_1", "## Größe\n\nIt’s 10^3^ m_2.", "A page.HTM: Größe", str(path))]


REASONS = {
    "protected.pdf": "protected by a password",
    "protected.docx": "protected by a password",
    "scanned.pdf": "scanned, and has no text",
    "cut.pdf": "damaged",
    "cut.docx": "damaged",
    "binary.html": "not a text file",
}


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(FILES, top := tmp_path / "folder")
    for kind in ("pdf", "docx"):
        (top / f"cut.{kind}").write_bytes((FILES / f"handbook.{kind}").read_bytes()[:900])
    shutil.copy(FILES / "handbook.docx", top / "binary.html")
    return top


@pytest.mark.parametrize("name", REASONS)
def test_a_file_that_cannot_be_read_is_an_error_by_itself(folder, name):
    with pytest.raises(InputError, match=f"{name}: .*{REASONS[name]}"):
        load_evidence(folder / name)


def test_ask_names_whatever_it_leaves_out_of_a_folder(cli, folder):
    (folder / ".git").mkdir()
    for name in (".git/a.txt", "empty.md", "prices.csv"):
        (folder / name).touch()
    (folder / "loop").symlink_to(folder)
    mixed = pypdfium2.PdfDocument(FILES / "handbook.pdf")
    mixed.import_pages(pypdfium2.PdfDocument(FILES / "scanned.pdf"))
    mixed.new_page(100, 100)
    mixed.save(folder / "mixed.pdf")
    reasons = REASONS | {".git": "hidden", "empty.md": "no text", "prices.csv": "by itself", "loop": "link"}
    reasons |= {"handbook.fodt": "not a text, Markdown", "mixed.pdf, page 3": "no text"}
    ran = cli("ask", "How much does a towel cost?", "--evidence", folder)
    skipped = dict(line.split(f"{folder}/")[1].split(": ", 1) for line in ran.err.splitlines() if "skipped" in line)
    assert skipped.keys() == reasons.keys() and all(reasons[name] in skipped[name] for name in reasons)
    assert (ran.code, ran.out.startswith("“A towel costs $3.” [")) == (0, True)


def test_without_the_extra_a_folders_text_is_still_read(tmp_path, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "mammoth", None)
    monkeypatch.delitem(sys.modules, "guardrail.loading.word", raising=False)
    shutil.copy(FILES / "handbook.docx", tmp_path)
    (tmp_path / "notes.md").write_text("It opens.")
    assert [item.id for item in load_evidence(tmp_path)] == ["notes_1"]
    assert 'handbook.docx: reading Word needs the "documents" extra' in caplog.text


def test_an_export_beside_a_text_does_not_take_its_ids(tmp_path):
    shutil.copy(FILES / "handbook.docx", tmp_path)
    (tmp_path / "handbook.md").write_text("It opens.")
    assert load_evidence(tmp_path)[0] == Evidence("handbook_1", "It opens.", "handbook.md", f"{tmp_path}/handbook.md")


def test_one_index_serves_many_threads():
    index = PassageIndex(Evidence(str(n), f"Locker k{n} is green.") for n in range(200))
    with ThreadPoolExecutor(8) as pool:
        best = list(pool.map(lambda n: index.rank(f"Is locker k{n} green?", 1)[0].id, range(200)))
    assert best == [str(n) for n in range(200)]


@pytest.mark.parametrize(
    ("question", "ids"),
    [
        ("Wie viel kostet das Handtuch?", ["de"]),
        ("タオルはいくらですか", ["ja"]),
        ("What is it?", []),
        ("तौलिया", ["hi"]),
    ],
)
def test_a_question_is_matched_by_what_it_is_about(question, ids):
    texts = {"de": "Ein Handtuch kostet 3 €.", "ja": "タオルは300円です。", "hi": "तौलिया मुफ़्त है।"}
    texts |= {"other": "Wie das ist, what it is, はです"}
    assert [item.id for item in PassageIndex(Evidence(*pair) for pair in texts.items()).rank(question)] == ids


def text_of(tmp_path, name, content):
    (path := tmp_path / name).write_text(content, "utf-8")
    return [item.text for item in load_evidence(path.parent)]


def test_what_is_struck_out_backs_nothing_and_blocks_do_not_run_together(tmp_path):
    page = '<p>It costs <del>$5</del><s>$6</s>$7.<i style="color: red; DISPLAY:none">$8</i></p>'
    page += "<details><summary>Room 1</summary>2 beds</details><select><option>3<option>4</select>"
    assert text_of(tmp_path, "a.html", page)[0].split("\n\n") == ["It costs $7.", "Room 1", "2 beds", "3", "4"]


def test_a_cell_that_spans_rows_stands_in_each(tmp_path):
    rows = "<tr><th>Zone<th>Plan<th>Price<tr><td rowspan=2>North<td>Basic<td rowspan=9>$1<tr><td>Plus"
    [text] = text_of(tmp_path, "a.html", f"<table>{rows}<tr><td colspan=2 rowspan=x>South</table>")
    assert text.splitlines()[2:] == ["| North | Basic | $1 |", "| North | Plus | $1 |", "| South | | $1 |"]


def test_each_chunk_of_a_long_table_has_its_head(tmp_path):
    head, rows = ["| Part | Price |", "|---|--:|"], [f"| Bolt {n} | ${n}.50 |" for n in range(200)]
    chunks = [text.splitlines() for text in text_of(tmp_path, "a.md", "\n".join(head + rows))]
    assert len(chunks) > 3 and all(lines[:2] == head for lines in chunks)
    assert [line for lines in chunks for line in lines[2:]] == rows


def test_a_comment_in_code_is_no_heading(tmp_path):
    (tmp_path / "a.md").write_text("# Setup\n\nRun:\n\n```sh\n# as root\nmake\n```\n\n# Use\n\nCall it.")
    assert [item.title for item in load_evidence(tmp_path)] == ["a.md: Setup", "a.md: Use"]


def write_lines(document, page, lines):
    for place, line in enumerate(lines):
        text = pypdfium2.raw.FPDFPageObj_NewTextObj(document.raw, b"Helvetica", 10)
        pypdfium2.raw.FPDFText_SetText(text, (c_ushort * (len(line) + 1))(*map(ord, line)))
        pypdfium2.raw.FPDFPageObj_Transform(text, 1, 0, 0, 1, 50, 700 - 14 * place)
        pypdfium2.raw.FPDFPage_InsertObject(page.raw, text)
    pypdfium2.raw.FPDFPage_GenerateContent(page.raw)


def pdf_of(path, *pages):
    document = pypdfium2.PdfDocument.new()
    for lines in pages:
        write_lines(document, document.new_page(600, 800), lines)
    document.save(path)
    return load_evidence(path)


def test_a_sentence_that_runs_over_a_page_can_be_quoted(tmp_path):
    first, second, third = items = pdf_of(
        tmp_path / "rules.pdf",
        ["Club rules", "The management of a well-", "known club may, after a vote, charge a fee of", "11"],
        ["Club rules", "$40 a year. Guests are welcomed by the man-", "agement.", "12"],
        ["Club rules", "Dogs stay outside.", "13"],
    )
    assert (
        first.text
        == "Club rules\n\nThe management of a well-\nknown club may, after a vote, charge a fee of\n$40 a year."
    )
    assert second.text == "Club rules\n\nGuests are welcomed by the management."
    assert third.text == "Club rules\n\nDogs stay outside."
    assert (
        guardrail.check('A "well-known club may, after a vote, charge a fee of $40" [rules_p1_1].', items).findings
        == ()
    )


def test_pages_that_look_alike_keep_their_figures(tmp_path):
    pages = [[f"Invoice {n}", "Boxes shipped to the depot", "7"] for n in (1, 2, 3)]
    items = pdf_of(tmp_path / "invoices.pdf", *pages)
    assert [[*filter(None, item.text.splitlines())] for item in items] == pages


@pytest.mark.parametrize("start", ["The pool is closed.", "2. Pool", "- towels are free."])
def test_a_new_start_stays_on_its_page(start, tmp_path):
    items = pdf_of(tmp_path / "a.pdf", ["Bathrobe with a hood $20"], [f"{start} Ask us."])
    assert items[1].text == f"{start} Ask us."


def test_a_scan_with_a_stamp_is_named(tmp_path):
    scan, skipped = pypdfium2.PdfDocument(FILES / "scanned.pdf"), []
    write_lines(scan, scan[0], ["Filed on 3 May"])
    scan.save(tmp_path / "filed.pdf")
    assert [item.text for item in load_evidence(tmp_path, on_skip=skipped.append)] == ["Filed on 3 May"]
    assert "filed.pdf, page 1: scanned" in skipped[0]
