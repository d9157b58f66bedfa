import gzip
import json
import random

import pytest

from guardrail import InputError
from guardrail.io.files import decode, open_text

WESTERN = ["Müller", "It costs £5.", "It costs 5 €.", "It’s free.", "See § 1983.", "20 °C", "São Paulo", "naïve"]
TEXTS = [
    *(("cp1252", text) for text in [*WESTERN, "The café opens at 7 [1].", "Señor Muñoz", "BMW’s warranty"]),
    *(("cp1252", text) for text in ["§\xa07", "ATENÇÃO", "Il caffè è buono e il menù cambia ogni lunedì."]),
    ("cp1252", "Le menu à la carte a déjà changé. Le café coûte 3 €."),
    *(("utf-8", text) for text in [*WESTERN, "déjà vu", "© 2020 Acme™", "BM25 ranks.", "BMW’s", "👍", ""]),
    *((encoding, "Café “Süd” opens.") for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
]
OTHER_SCRIPTS = [
    ("cp1251", "Возврат занимает пять дней."),
    ("shift_jis", "返金には5日かかります。"),
    ("euc_jp", "返金には5日かかります。"),
    ("gbk", "退款需要五天。"),
    ("big5", "退款需要五天，運費由我們支付。"),
    ("euc_kr", "환불은 5일이 걸립니다."),
]
SETTINGS = {
    "alone": "{}",
    "table": "id,text\r\n1,{}\r\n",
    "row": '{{"question": "How long?", "evidence": ["A locker rental lasts 14 days.", "{}"]}}\n',
    "late": "Refunds take five days.\n" * 100 + "{}\n",
}


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize(("encoding", "text"), TEXTS)
def test_text_comes_back(encoding, text, setting):
    whole = SETTINGS[setting].format(text)
    assert decode(whole.encode(encoding), "name") == whole


@pytest.mark.parametrize("setting", ["alone", "table", "row"])
@pytest.mark.parametrize(("encoding", "text"), OTHER_SCRIPTS)
def test_code_pages_of_other_scripts(encoding, text, setting):
    whole = SETTINGS[setting].format(text)
    assert decode(whole.encode(encoding), "name") == whole


@pytest.mark.parametrize(
    "data",
    [
        random.Random(1).randbytes(2000),
        gzip.compress(b"text", mtime=0),
        b"\0" * 100,
        b"BM6\0\0\0\0\0",
        b"%PDF-1.7\n%\xe2\xe3\xcf\xd3",
    ],
    ids=range(5),
)
def test_binary_is_refused(data):
    with pytest.raises(InputError, match="name: not a text file"):
        decode(data, "name")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_last_row_of_a_large_file_counts(tmp_path, encoding):
    row, last = json.dumps({"answer": "word " * 200}) + "\n", "Die Größe wird geprüft.\n"
    (path := tmp_path / "large").write_text(row * 10_000 + last, encoding)
    with open_text(path) as file:
        assert [line for line in file if line != row] == [last]


def test_an_accent_is_not_cut_in_two_by_the_end_of_a_block():
    text = "a" * (2**20 - 1) + "é\n"
    assert decode(text.encode(), "name") == text


def test_a_stray_byte_far_into_a_file_is_named(tmp_path):
    (path := tmp_path / "mixed").write_bytes("Größe\n".encode() * 2_100_000 + b"Gr\xf6\xdfe\n")
    with pytest.raises(InputError, match="line 2100001: not UTF-8"), open_text(path) as file:
        list(file)
    with pytest.raises(InputError, match="line 2100001: not UTF-8"):
        decode(path.read_bytes(), path)
