import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pypdfium2
import pytest

import guardrail
from guardrail import Evidence, InputError
from guardrail.loading import load_evidence
from guardrail.loading._index import PassageIndex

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


def test_only_what_a_page_shows_is_evidence(tmp_path):
    page = (
        "<meta charset=iso-8859-1><title>Tab</title><nav>Menu</nav><h2>Größe</h2><script>go()</script>"
        "<p>It’s <b>10</b><sup>3</sup> <a href=/x>m_2</a>.<!-- draft --><p hidden>Old."
    )
    (path := tmp_path / "A page.HTM").write_text(page, "cp1252")
    assert load_evidence(path) == [Evidence("a_page_1", "## Größe\n\nIt’s 10^3^ m_2.", "A page.HTM: Größe")]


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
    shutil.copy(FILES / "handbook.docx", tmp_path)
    (tmp_path / "notes.md").write_text("It opens.")
    assert [item.id for item in load_evidence(tmp_path)] == ["notes_1"]
    assert 'handbook.docx: reading Word needs the "documents" extra' in caplog.text


def test_an_export_beside_a_text_does_not_take_its_ids(tmp_path):
    shutil.copy(FILES / "handbook.docx", tmp_path)
    (tmp_path / "handbook.md").write_text("It opens.")
    assert load_evidence(tmp_path)[0] == Evidence("handbook_1", "It opens.", "handbook.md")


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
