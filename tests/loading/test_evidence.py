import json

import pytest

from guardrail import Evidence, InputError
from guardrail.loading import load_evidence

TEXTS = ["Café “Süd”; open, daily.", "Two\nlines."]
ITEMS = [{"id": "1", "text": TEXTS[0]}, {"id": "2", "text": TEXTS[1]}]
TABLE = f'id,text\n1,"{TEXTS[0]}"\n2,"{TEXTS[1]}"\n'
FORMS = {
    "array.json": json.dumps(ITEMS, indent=2, ensure_ascii=False),
    "strings.json": json.dumps(TEXTS),
    "mapping.json": json.dumps({"1": TEXTS[0], "2": {"content": TEXTS[1]}}),
    "holder.json": json.dumps({"question": "Why?", "Evidence": ITEMS}),
    "ragas.json": json.dumps({"retrieved_contexts": repr(TEXTS)}),
    "lines.jsonl": "\n\n".join(json.dumps(item, ensure_ascii=False) for item in ITEMS),
    "lines-named.json": "\n".join(map(json.dumps, ITEMS)),
    "floats.jsonl": "\n".join(json.dumps({"ID": n + 1.0, "Text": text, "score": 1}) for n, text in enumerate(TEXTS)),
    "documents.json": json.dumps([{"page_content": t, "metadata": {"id": n}} for n, t in enumerate(TEXTS, 1)]),
    "frame.json": json.dumps({"id": {"0": 1, "1": 2}, "text": {"0": TEXTS[0], "1": TEXTS[1]}}),
    "plain.csv": TABLE,
    "table.txt": TABLE,
    "titled.csv": f'[Draft] "Text\n\n ID ;Page Content;\n1;"{TEXTS[0]}";\n;;\n2;"{TEXTS[1]}";\n',
    "title-like-a-header.csv": "Evidence\n" + TABLE.replace("id,", "row,"),
    "floats.csv": TABLE.replace("1,", "1.0,").replace("2,", "2.0,"),
    "excel.csv": "sep=,\n" + TABLE,
    "indexed.tsv": f'\ttext\n0\t{TEXTS[0]}\n1\t"{TEXTS[1]}"\n',
    "one-column.csv": f'Text\n{TEXTS[0]}\n"{TEXTS[1]}"\n',
    "padded.csv": TABLE.replace(',"', ', "').replace(",text", ", text"),
}


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [
        ("utf-8", "\n"),
        ("utf-8-sig", "\r\n"),
        ("utf-16", "\r\n"),
        ("utf-16-le", "\n"),
        ("utf-16-be", "\r"),
        ("cp1252", "\r\n"),
    ],
)
@pytest.mark.parametrize("name", FORMS)
def test_every_form_reads_the_same(tmp_path, name, encoding, newline):
    (path := tmp_path / name).write_text(FORMS[name], encoding, newline=newline)
    assert load_evidence(path) == [Evidence(**item) for item in ITEMS]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.jsonl", '{"id": 7, "text": "a\u2028b\x85c", "score": "high"}', [Evidence("7", "a\u2028b\x85c")]),
        ("a.json", '{"intro": "a", "body": "b"}', [Evidence("intro", "a"), Evidence("body", "b")]),
        ("a.json", '{"title": "a", "body": "b"}', [Evidence("1", "b", "a")]),
        ("a.json", '{"context": "a", "rules": "b"}', [Evidence("context", "a"), Evidence("rules", "b")]),
        ("a.csv", "id,text,title,url\n007,a,T,u\n,b,,\n", [Evidence("007", "a", "T", "u"), Evidence("1", "b")]),
        ("a.csv", "id,text\n1,\n", [Evidence("1", "")]),
        ("a.csv", "id,text\n1," + "x" * 200_000, [Evidence("1", "x" * 200_000)]),
        ("a.csv", "id,text\n1.0,a\n1.1,b", [Evidence("1.0", "a"), Evidence("1.1", "b")]),
        ("a.json", "[]", []),
    ],
    ids=range(9),
)
def test_particulars(tmp_path, name, text, expected):
    (path := tmp_path / name).write_text(text, "utf-8")
    assert load_evidence(path) == expected


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.jsonl", b'{"text": "a"}\n{"id": "2"}', "line 2: text: missing"),
        ("a.jsonl", b'{"id": 1, "text": "a"}\n\n{"id": "1", "text": "b"}', 'line 3: id: "1" is repeated'),
        ("a.jsonl", b'{"id": [], "text": "a"}', "line 1: id: must be text or a number"),
        ("a.json", b'{"1": "a", "1": "b"}', '"1" is given twice'),
        ("a.json", b'[\n"a",\n3]', "line 3: a passage must be text"),
        ("a.json", b'[\n"a"\n"b"]', "line 3: not valid JSON: a comma"),
        ("a.json", b"[" * 100_000, "nested too deep"),
        ("a.json", b"", "is empty"),
        ("a.csv", b"id,note\n1,a", "line 1: neither JSON nor a table with a column for the text"),
        ("a.csv", b"id,text\n1,a, b", "line 2: cell 3 is under no column"),
        ("a.csv", b'id,text\n1,a\n2,"b\n3,c', "line 3: a quotation mark is not closed"),
        ("a.csv", b"id,text,Text\n1,a,b", 'line 1: the column "text" is there twice'),
        ("a.xlsx", b"PK\x03\x04\x14\x00\x00\x00", "not a text file"),
    ],
    ids=range(13),
)
def test_a_fault_names_its_place(tmp_path, name, data, message):
    (path := tmp_path / name).write_bytes(data)
    with pytest.raises(InputError) as raised:
        load_evidence(path)
    assert str(raised.value).startswith(str(path)) and message in str(raised.value)
