"""A document is read as its reader sees it."""

import subprocess
import sys
from ctypes import c_ushort
from pathlib import Path
from zipfile import ZipFile

import pypdfium2
import pytest
from pypdfium2 import raw

import guardrail
from guardrail.loading import load_evidence

FILES = Path(__file__).parent / "misread"


def text_of(path, skipped=None):
    on_skip = pytest.fail if skipped is None else skipped.append
    return "\n\n".join(item.text for item in load_evidence(path, on_skip=on_skip))


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("contract.docx", "1. Payment\n\nInvoices are due in 30 days.\n\n2. Termination"),
        ("contract.docx", "3. Liability\n\n3.1 Liability is capped at $5,000."),
        ("odd.docx", "The fee is $50.\n\nThe dose is 2.5 mg a day."),
        ("odd.docx", "Simple field: $99 a year."),
        ("odd.docx", "As set out in clause 4.2, rent is due."),
        ("plans.pdf", "| Setup fee |  |  | $99 |\n| Cancellation fee | $50 |  |  |"),
        ("web.html", "Refunds are allowed within 30 days.\n\nShipping?\n\nShipping costs $4.95.\n\nWarranty is 2"),
        ("web.html", "Price: $60\n\n$19 99"),
        ("web.html", "| SSO | No | Yes |\n\n- a. first\n- b. second\n\nH2O 1 1/2 cups"),
        ("web.html", "Write to us (help@shop.example)"),
    ],
)
def test_the_sample_files(name, shown):
    assert shown in text_of(FILES / name)


def test_a_table_reads_the_same_when_it_is_printed():
    assert text_of(FILES / "plans.html").endswith(text_of(FILES / "plans.pdf"))


@pytest.fixture
def page(tmp_path):
    def read(markup, skipped=None):
        (path := tmp_path / "a.html").write_text(markup, "utf-8")
        return text_of(path, skipped)

    return read


@pytest.mark.parametrize("cents", ["99", "999"])
@pytest.mark.parametrize("markup", ["<span>$19</span><span>{}</span>", "$19<small>{}</small>", "$19<b class=c>{}</b>"])
def test_digits_that_a_style_parts_back_no_single_figure(page, markup, cents):
    evidence = [page(f"<p>The lamp costs {markup.format(cents)}.")]
    assert guardrail.check(f"The lamp costs $19{cents} [1].", evidence).status == "blocked"


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ("<p><b>1</b>00 and <code><span>1</span><span>2</span></code>", "100 and `12`"),
        ("<style>p .was, q:hover {text-decoration: red line-through}</style><p>$<i class=was>8</i>6", "$6"),
        ("<style>.a{display:none} .b{display:inline}</style><p><i class=a>8</i><i class='a b'>6</i>", "6"),
        ("<style>#x{display:inline} .a{display:none} a::after{display:none}</style><i class=a id=x>6</i>", "6"),
        ("<style>@media print{p{display:none}} body{display:none} p:odd(!){display:none}</style><p>6", "6"),
        ("<div class=faq><p>Fee <span hidden>$4</span>$5</div><div style='visibility : hidden'>Old</div>", "Fee $5"),
        ("<a aria-controls=x>Why?</a><p>Ask.<p id=x hidden>Because.", "Why?\n\nAsk.\n\nBecause."),
        ("<style>.tab-pane{display:none}</style><div class=tab-pane>Two</div>", "Two"),
        ("<ol type=I start=4><li>a<li value=9>b<li>c</ol>", "- IV. a\n- IX. b\n- X. c"),
        ("<ol reversed><li>a<li>b</ol>", "2. a\n1. b"),
        ("<style>ol{list-style:upper-alpha inside}</style><ol start=26><li>a<li>b</ol>", "- Z. a\n- AA. b"),
        (
            "<table><tr><th>A<th>B<tr><td>x|y<td><code>||</code></table>",
            "| A | B |\n| --- | --- |\n| x\\|y | `\\|\\|` |",
        ),
        (
            "<p><a href='mailto:a@b.example?subject=Hi'>a@b.example</a> <a href=tel:+4412>Call</a>",
            "a@b.example Call (+4412)",
        ),
        ("<img alt=Logo><p>It is<img alt=free>today.", "It is free today."),
    ],
)
def test_a_page(page, markup, shown):
    assert page(markup) == shown


def test_what_a_page_embeds_is_named(page):
    page("<iframe src=a></iframe><table><tr><td>SSO<td><img src=y.png></table>", skipped := [])
    assert skipped[0].endswith("a.html: these cannot be read: frames, pictures in a table")


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(content, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{content}</w:p>"


def item(number, depth=0):
    return paragraph(run("x"), f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{number}"/></w:numPr>')


def level(depth, form, text, start=1, more=""):
    settings = f'<w:start w:val="{start}"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/>{more}'
    return f'<w:lvl w:ilvl="{depth}">{settings}</w:lvl>'


def lists(*levels):
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
    instances = (
        f'<w:num w:numId="{n}"><w:abstractNumId w:val="0"/>{more}</w:num>'
        for n, more in enumerate(["", "", restart], 1)
    )
    return f'<w:abstractNum w:abstractNumId="0">{"".join(levels)}</w:abstractNum>{"".join(instances)}'


@pytest.fixture
def word(tmp_path):
    def read(body, numbering="", styles="", skipped=None):
        spaces = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
        spaces += 'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
        with ZipFile(path := tmp_path / "a.docx", "w") as package:
            for name, xml in {"document": f"<w:body>{body}</w:body>", "numbering": numbering, "styles": styles}.items():
                package.writestr(f"word/{name}.xml", f"<w:{name} {spaces}>{xml}</w:{name}>")
        return text_of(path, skipped)

    return read


def test_clause_numbers_go_on_restart_and_nest(word):
    numbering = lists(
        level(0, "upperRoman", "Article %1", 8),
        level(1, "decimal", "%1.%2", more="<w:isLgl/>"),
        level(2, "lowerLetter", "(%3)"),
    )
    body = "".join(item(*place) for place in [(1, 0), (1, 1), (1, 2), (1, 2), (1, 1), (1, 2), (2, 0), (3, 0), (3, 0)])
    labels = [line.removesuffix(" x") for line in word(body, numbering).split("\n\n")]
    assert labels == ["Article VIII", "8.1", "(a)", "(b)", "8.2", "(a)", "Article IX", "Article I", "Article II"]


def test_a_heading_takes_its_number_from_its_style(word):
    style = '<w:style w:type="paragraph" w:styleId="Heading1">'
    style += '<w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>'
    body = paragraph(run("Fees"), '<w:pStyle w:val="Heading1"/>') * 2
    assert word(body, lists(level(0, "decimal", "%1.")), style) == "# 1. Fees\n\n# 2. Fees"


def test_a_style_hides_text_unless_the_run_says_otherwise(word):
    styles = '<w:style w:type="character" w:styleId="A"><w:rPr><w:vanish/></w:rPr></w:style>'
    styles += '<w:style w:type="character" w:styleId="B"><w:basedOn w:val="A"/></w:style>'
    hidden = '<w:rStyle w:val="B"/>'
    body = paragraph(run("$") + run("40", hidden) + run("5", f'{hidden}<w:vanish w:val="0"/>') + run("0", "<w:b/>"))
    assert word(body, styles=styles) == "$50"


def math(text):
    return f"<m:r><m:t>{text}</m:t></m:r>"


@pytest.mark.parametrize(
    ("equation", "shown"),
    [
        (f"{math(1)}<m:f><m:num>{math(1)}</m:num><m:den>{math(2)}</m:den></m:f>", "1 1/2"),
        (f"<m:f><m:num>{math('a+b')}</m:num><m:den>{math(2)}</m:den></m:f>", "(a+b)/2"),
        (f"<m:sSup><m:e>{math(10)}</m:e><m:sup>{math(3)}</m:sup></m:sSup>", "10^3"),
        (f"<m:rad><m:deg/><m:e><m:d><m:e>{math('x-1')}</m:e></m:d></m:e></m:rad>", "√(x-1)"),
    ],
)
def test_an_equation_keeps_its_meaning(word, equation, shown):
    assert word(paragraph(f"<m:oMathPara><m:oMath>{equation}</m:oMath></m:oMathPara>")) == shown


def test_what_a_word_file_embeds_is_named(word):
    word(
        paragraph(run("See") + '<w:r><w:sym w:font="Odd" w:char="F001"/></w:r>') + "<w:altChunk/>", skipped=(said := [])
    )
    assert said[0].endswith("a.docx: these cannot be read: embedded documents, symbols of a special font")


@pytest.fixture
def printed(tmp_path):
    def read(texts, boxes=(), rotation=0):
        """Print each text at its left edge and line, and draw each box."""
        document = pypdfium2.PdfDocument.new()
        sheet = document.new_page(800, 800)
        shapes = [raw.FPDFPageObj_CreateNewRect(*box) for box in boxes]
        for shape in shapes:
            raw.FPDFPath_SetDrawMode(shape, 0, True)
        for x, line, text in texts:
            shapes.append(shape := raw.FPDFPageObj_NewTextObj(document.raw, b"Helvetica", 10))
            raw.FPDFText_SetText(shape, (c_ushort * (len(text) + 1))(*map(ord, text)))
            raw.FPDFPageObj_Transform(shape, 1, 0, 0, 1, x, 700 - 14 * line)
        for shape in shapes:
            raw.FPDFPageObj_Transform(shape, *((0, 1, -1, 0, 800, 0) if rotation else (1, 0, 0, 1, 0, 0)))
            raw.FPDFPage_InsertObject(sheet.raw, shape)
        raw.FPDFPage_GenerateContent(sheet.raw)
        sheet.set_rotation(rotation)
        document.save(tmp_path / "a.pdf")
        return text_of(tmp_path / "a.pdf").replace("| --- | --- | --- |\n", "")

    return read


@pytest.mark.parametrize("rotation", [0, 90])
def test_a_table_with_no_rules_keeps_its_columns(printed, rotation):
    texts = [(50, 0, "Our fees are these."), (200, 1, "Basic"), (300, 1, "Plus"), (50, 2, "Setup fee"), (300, 2, "$99")]
    texts += [(50, 3, "Late fee"), (200, 3, "$5"), (50, 4, "Ask us for more.")]
    table = "|  | Basic | Plus |\n| Setup fee |  | $99 |\n| Late fee | $5 |  |"
    assert printed(texts, rotation=rotation) == f"Our fees are these.\n\n{table}\n\nAsk us for more."


@pytest.mark.parametrize("rotation", [0, 90])
@pytest.mark.parametrize(
    ("cells", "rows"),
    [
        ([(55, 1, "Fee for"), (55, 2, "setting up"), (255, 1, "$99")], "| Fee for setting up |  | $99 |"),
        ([(55, 1, "Setup"), (55, 2, "Late"), (155, 2, "$5"), (255, 1, "$99")], "| Setup |  | $99 |\n| Late | $5 |  |"),
    ],
)
def test_a_ruled_cell_of_several_lines(printed, cells, rows, rotation):
    boxes = [(x, y, 100, height) for x in (50, 150, 250) for y, height in ((696, 16), (666, 30))]
    texts = [(55, 0, "Item"), (155, 0, "Basic"), (255, 0, "Plus"), *cells]
    assert printed(texts, boxes, rotation) == f"| Item | Basic | Plus |\n{rows}"


def test_the_wide_gaps_of_justified_prose_make_no_table(printed):
    texts = [
        (50, 0, "It opens."),
        (110, 0, "It is free."),
        (200, 0, "Ask at"),
        (50, 1, "the desk now."),
        (160, 1, "Go"),
        (250, 1, "in."),
    ]
    assert "|" not in printed(texts)


def test_no_librarys_warning_reaches_the_user(tmp_path):
    (tmp_path / "a.xhtml").write_text('<?xml version="1.0"?><style>p:contains(x){display:none}</style><p>Open.</p>')
    (tmp_path / "b.html").write_text("https://example.com/index.html")
    (tmp_path / "c.pdf").write_bytes((FILES / "plans.pdf").read_bytes().replace(b"/FontBBox", b"/FontBBoy"))
    program = "import sys, guardrail.loading as loading; print(len(loading.load_evidence(sys.argv[1])))"
    ran = subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("3\n", "")
