import csv
import io
import json
import os
import random
import sys
import zipfile
from pathlib import Path

import pytest

from irm_edge import InputError
from irm_edge.readers import limits, sources, worker
from irm_edge.readers.records import Fields
from irm_edge.readers.worker import Parser

OLD_OFFICE = bytes.fromhex("d0cf11e0a1b11ae1")
TEXT = "Zoë’s café – “naïve” – cost £4.10, and it wasn’t worth it. " * 3


def read(*paths, fields=None):
    """Each document's id, with its text or its error code."""
    found = []
    with Parser() as parser:
        for item in sources.expand(paths, fields):
            try:
                found.append((item.id, item.read(parser).text))
            except InputError as error:
                found.append((item.id, error.code))
    return found


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_encodings(write, encoding):
    assert read(write("a.txt", TEXT.encode(encoding))) == [("a.txt", TEXT)]


def test_disguised_text_is_still_utf8(write):
    text = "The school closed early. ".replace("e", "e\u200b") * 20
    assert read(write("a.txt", text)) == [("a.txt", text)]


@pytest.mark.parametrize(
    ("name", "data", "code"),
    [
        ("a.txt", b"", "empty"),
        ("a.txt", b" \r\n", "empty"),
        ("a.txt", random.Random(0).randbytes(4000), "binary"),
        ("a.txt", bytes(4000), "binary"),
        ("a.doc", OLD_OFFICE + bytes(99), "unsupported_format"),
        ("a.docx", OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"), "locked"),
        ("a.pages", zipped({"Index.iwa": "x"}), "unsupported_format"),
        ("a.gdoc", b'{"doc_id": "x"}', "unsupported_format"),
        ("a.docx", b"PK\x03\x04 cut short", "damaged_file"),
        ("a.pdf", b"%PDF-1.7 cut short", "damaged_file"),
        ("a.zip", zipped({"a.txt": TEXT})[:-30], "damaged_file"),
        ("a.zip", zipped({"a.txt": TEXT}, zipfile.ZIP_BZIP2), "unsupported_format"),
        ("a.csv", b"name,essay\nAnn,Words", "bad_record"),
        ("a.jsonl", b"\n", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)  # fmt: skip
def test_a_bad_file_is_one_error(write, name, data, code):
    assert read(write(name, data)) == [(name, code)]


def test_folders_and_zips_are_read_in_a_stable_order(write):
    for name in ("e10.txt", "e2.txt", "B/x.txt", ".hidden", "~$lock.docx", "Thumbs.db"):
        write(f"c/{name}", "Text")
    inner = zipped({"é.txt": "Inner"})
    write("c/a.zip", zipped({"2.txt": "Two", "__MACOSX/._2.txt": "x", "1.zip": inner}))
    Path("c/B/loop").symlink_to("..")
    names = [id.replace(os.sep, "/") for id, _ in read("c")]
    assert names == ["c/a.zip/1.zip/é.txt", "c/a.zip/2.txt", "c/B/x.txt", "c/e2.txt", "c/e10.txt"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_in_a_folder_is_not_opened():
    os.mkfifo("pipe")
    assert read(".") == [("pipe", "unreadable")]


def test_bombs_and_deep_nesting_are_refused(write):
    zeros = bytes(20 * limits.MIB)
    nested = zipped({"a.txt": TEXT})
    for _ in range(limits.ARCHIVE_DEPTH):
        nested = zipped({"a.zip": nested})
    files = {
        "flat.zip": zipped({"1.txt": zeros, "2.txt": zeros}),
        "nested.zip": zipped({"inner.zip": zipped({"1.txt": zeros * 2})}),
        "bomb.docx": zipped({"word/document.xml": zeros * 2}),
        "deep.zip": nested,
    }
    outcomes = read(*(write(name, data) for name, data in files.items()))
    assert [code for _, code in outcomes] == ["too_large"] * 4


@pytest.mark.parametrize(
    ("behaviour", "code"), [("os.abort()", "damaged_file"), ("time.sleep(99)", "timeout")]
)
def test_a_parser_that_crashes_or_hangs_costs_one_document(monkeypatch, behaviour, code):
    with Parser() as parser:
        with monkeypatch.context() as patch:
            script = f"import os, time; input(); {behaviour}"
            patch.setattr(worker, "command", lambda: [sys.executable, "-c", script])
            patch.setattr(limits, "PARSER_SECONDS", 1 if code == "timeout" else 60)
            with pytest.raises(InputError) as raised:
                parser.read("a.html", b"<p>One</p>")
        assert raised.value.code == code
        assert parser.read("b.html", b"<p>Two</p>").text == "Two"


def test_code_in_the_current_folder_is_never_imported(write):
    write("lxml.py", "raise SystemExit")
    assert read(write("a.html", "<p>Text</p>")) == [("a.html", "Text")]


@pytest.mark.parametrize("seed", range(25))
def test_records_come_back_as_written(write, seed):
    chance = random.Random(seed)
    pieces = ["word", " ", ",", ";", "\t", '"', "\n", "é", "\u2028", "😀"]
    records = [(f"id{n}", "A" + "".join(chance.choices(pieces, k=30))) for n in range(5)]
    table = io.StringIO()
    table.write(chance.choice(["", "Class 9B\r\n\r\n"]))
    csv.writer(table, delimiter=chance.choice(",;\t")).writerows(
        [("Name", " Essay"), *records, ("", "")]
    )
    lines = [json.dumps({"name": id, "essay": text}, ensure_ascii=False) for id, text in records]
    encoding = chance.choice(["utf-8", "utf-8-sig", "utf-16"])
    write("a.csv", table.getvalue().encode(encoding))
    write("a.jsonl", chance.choice(["\n", "\r\n", "\n\n"]).join(lines).encode(encoding))
    assert read("a.csv", "a.jsonl", fields=Fields("essay", "name")) == records * 2


def test_a_bad_record_does_not_lose_the_others(write):
    write("a.jsonl", '{"text": "One"}\nnot json\n{"id": 7, "text": 5}\n{"id": 8, "text": "Two"}')
    assert read("a.jsonl") == [
        ("a.jsonl:1", "One"),
        ("a.jsonl:2", "bad_record"),
        (7, "bad_record"),
        (8, "Two"),
    ]
    write("a.csv", 'id,text\na,One, with a comma\nb,Two\nc,"Never closed\nd,Three\n')
    assert read("a.csv") == [("a.csv:2", "bad_record"), ("b", "Two"), ("a.csv:4", "bad_record")]
