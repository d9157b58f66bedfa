"""Builds Word files, and reads them back with no help from the code under test."""

import subprocess
import zipfile

from lxml import etree

W = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PACKAGE = "http://schemas.openxmlformats.org/package/2006"
STYLES = (
    '<w:style w:type="character" w:styleId="Emphasis"><w:name w:val="Emphasis"/><w:rPr><w:i/></w:rPr></w:style>'
    '<w:style w:type="character" w:styleId="Case"><w:name w:val="Case"/><w:basedOn w:val="Emphasis"/></w:style>'
    '<w:style w:type="character" w:styleId="Book"><w:name w:val="Book"/><w:rPr><w:smallCaps/></w:rPr></w:style>'
    '<w:style w:type="character" w:styleId="Loop"><w:name w:val="Loop"/><w:basedOn w:val="Loop"/></w:style>'
)
ITALIC = "<w:i/>"


def run(text, properties="", tag="t"):
    text = text.replace("&", "&amp;").replace("<", "&lt;")
    return f'<w:r><w:rPr>{properties}</w:rPr><w:{tag} xml:space="preserve">{text}</w:{tag}></w:r>'


def style(name):
    return f'<w:rStyle w:val="{name}"/>'


def tracked(kind, content, number=900):
    return f'<w:{kind} w:id="{number}" w:author="Editor" w:date="2024-01-01T00:00:00Z">{content}</w:{kind}>'


def field(code, result):
    begin, separate, end = (f'<w:r><w:fldChar w:fldCharType="{k}"/></w:r>' for k in ("begin", "separate", "end"))
    return begin + run(code, tag="instrText") + separate + run(result) + end


def reference(note_id, attributes=""):
    return f'<w:r><w:footnoteReference {attributes} w:id="{note_id}"/></w:r>'


def parts_of(notes, body=None, section=""):
    """`notes` maps each footnote's ID to the content of its paragraph."""

    def links(*targets):
        listed = (f'<Relationship Id="{kind}" Type="{OFFICE}/{kind}" Target="{name}"/>' for kind, name in targets)
        return f'<Relationships xmlns="{PACKAGE}/relationships">{"".join(listed)}</Relationships>'

    body = body or "".join(run("Text.") + reference(note_id) for note_id in notes)
    footnotes = '<w:footnote w:type="separator" w:id="-1"><w:p><w:r><w:separator/></w:r></w:p></w:footnote>' + "".join(
        f'<w:footnote w:id="{note_id}"><w:p><w:r><w:footnoteRef/></w:r>{run(" ")}{content}</w:p></w:footnote>'
        for note_id, content in notes.items()
    )
    types = "".join(
        f'<Override PartName="/word/{kind.partition(".")[0]}.xml" '
        f'ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.{kind}+xml"/>'
        for kind in ("document.main", "footnotes", "styles")
    )
    return {
        "[Content_Types].xml": f'<Types xmlns="{PACKAGE}/content-types"><Default Extension="rels" '
        f'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{types}</Types>',
        "_rels/.rels": links(("officeDocument", "word/document.xml")),
        "word/_rels/document.xml.rels": links(("footnotes", "footnotes.xml"), ("styles", "styles.xml")),
        "word/document.xml": f'<w:document xmlns:w="{W}"><w:body><w:p>{body}</w:p>'
        f"<w:sectPr>{section}</w:sectPr></w:body></w:document>",
        "word/footnotes.xml": f'<w:footnotes xmlns:w="{W}">{footnotes}</w:footnotes>',
        "word/styles.xml": f'<w:styles xmlns:w="{W}">{STYLES}</w:styles>',
    }


def save(path, parts):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def footnotes_of(path, part="footnotes"):
    with zipfile.ZipFile(path) as archive:
        return etree.fromstring(archive.read(f"word/{part}.xml"))


def find(root, path):
    return root.xpath(path, namespaces={"w": W})


def comments_of(path, part="footnotes"):
    """For each comment in this part, the text that it is on once changes are accepted, and its own."""
    notes, comments, found = footnotes_of(path, part), footnotes_of(path, "comments"), []
    for number in find(notes, "//w:commentReference/@w:id"):
        start, end = (f"w:commentRange{edge}[@w:id='{number}']" for edge in ("Start", "End"))
        on = find(notes, f"//w:t[preceding::{start} and following::{end}]/text()")
        found.append(("".join(on), "".join(find(comments, f"//w:comment[@w:id='{number}']//w:t/text()"))))
    return found


def with_ours_rejected(path, part="footnotes"):
    """Every character and object in a run, with its formatting and what encloses it."""
    found, root = [], footnotes_of(path, part)
    for ours in find(root, "//w:rPrChange[@w:author='guardrail']"):
        ours.getparent().getparent().replace(ours.getparent(), ours[0])
    kept = "//w:r[not(ancestor::w:ins[@w:author='guardrail'])]/*[not(self::w:rPr or self::w:commentReference)]"
    for item in find(root, kept):
        around = [(a.tag, a.get(f"{{{W}}}author")) for a in item.iterancestors()]
        settings = [(s.tag, s.get(f"{{{W}}}val")) for s in item.getparent().iterfind("{*}rPr/*")]
        found += [(c, settings, [a for a in around if a[1] != "guardrail"]) for c in item.text or [item.tag]]
    return found


def libreoffice_reads(path):
    """As flat OpenDocument XML."""
    profile = f"-env:UserInstallation={(path.parent / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "fodt", "--outdir", path.parent, path]
    subprocess.run(command, check=True, capture_output=True, timeout=300)
    return etree.parse(path.with_suffix(".fodt"))


def libreoffice_notes(document, without):
    """The words of each footnote, without what is tracked as an "insertion", or as a "deletion"."""
    regions = document.iterfind(".//{*}changed-region")
    left_out = {next(iter(region.attrib.values())) for region in regions if region.find(f"{{*}}{without}") is not None}
    for note in document.iterfind(".//{*}note-body"):
        text, depth = "", 0
        for item in note.xpath(".//*/text() | .//*[not(node())]"):
            if isinstance(item, str):
                text += item * (not depth)
            elif (name := etree.QName(item).localname) in ("s", "tab"):
                text += " " * (not depth)
            elif not left_out.isdisjoint(item.attrib.values()):
                depth += {"change-start": 1, "change-end": -1}.get(name, 0)
        yield text.strip()
