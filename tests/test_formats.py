import io
import subprocess
from pathlib import Path

import docx
import pypdfium2
import pytest
from conftest import ESSAY, program
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import Inches, Pt, RGBColor

from irm_edge import InputError
from irm_edge.readers import formats
from irm_edge.text.clean import clean

PARAGRAPHS = ESSAY.read_text().strip().split("\n\n")
QUOTATION = "These words are someone else's, and there are enough of them to wrap. " * 3
ASIDES = f"""> {QUOTATION}

| Town | Year | Visits |
|---|---|---|
| North | 2019 | 1200 |

```
total = visits + 1
```"""
SOURCES = "## References\n\nRoy, A. (2019). Books. Leeds: Press."


def read(name, data=None):
    data = Path(name).read_bytes() if data is None else data
    document = formats.parse(formats.identify(str(name), data), data)
    return clean(document.text, document.excluded).prose.text, [w.code for w in document.warnings]


def office(source, target):
    folder = source.parent / f"from-{source.suffix[1:]}"
    profile = f"-env:UserInstallation={(source.parent.parent / 'profile').as_uri()}"
    options = ["--headless", profile, "--convert-to", target, "--outdir", folder]
    subprocess.run([program("soffice"), *options, source], check=True, capture_output=True)
    return folder / f"{source.stem}.{target.partition(':')[0]}"


def pdf(*pages):
    """A PDF whose pages are content streams, with Helvetica as /F."""
    font = "/Resources<</Font<</F<</Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for page in pages:
        contents = f"/Contents {len(objects) + 2} 0 R"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]{font}{contents}>>")
        objects.append(f"<</Length {len(page)}>>stream\n{page}\nendstream")
    body = "".join(f"{n} 0 obj\n{content}\nendobj\n" for n, content in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def lines(*texts, top=700):
    return f"BT /F 12 Tf 14 TL 70 {top} Td {' '.join(f'({text}) Tj T*' for text in texts)} ET "


@pytest.fixture(scope="module")
def markdown(tmp_path_factory):
    path = tmp_path_factory.mktemp("pandoc") / "essay.md"
    path.write_text("# " + "\n\n".join([*PARAGRAPHS[:3], ASIDES, *PARAGRAPHS[3:], SOURCES]))
    for target in ("docx", "odt", "rtf", "html"):
        output = path.with_suffix(f".{target}")
        subprocess.run(
            [program("pandoc"), "-s", path, "-o", output], check=True, capture_output=True
        )
    return path


@pytest.fixture(scope="module")
def word_file(tmp_path_factory):
    """An essay with everything that Word lets a writer put beside it."""
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Ann Lee, class 9B"
    for text in PARAGRAPHS * 2:
        paragraph = document.add_paragraph(text)
    document.add_comment(paragraph.runs, "A teacher's remark")
    paragraph.add_run(" vanished").font.hidden = True
    paragraph.add_run(" white").font.color.rgb = RGBColor(255, 255, 255)
    paragraph.add_run(" tiny").font.size = Pt(1)
    change = f'{nsdecls("w")} w:id="9" w:author="Ann"'
    inserted = '<w:r><w:t xml:space="preserve"> Inserted.</w:t></w:r>'
    paragraph._p.append(parse_xml(f"<w:ins {change}>{inserted}</w:ins>"))
    document.add_paragraph(QUOTATION).paragraph_format.left_indent = Inches(0.5)
    deleted = f"<w:del {change}><w:r><w:delText>Deleted.</w:delText></w:r></w:del>"
    document.add_paragraph()._p.append(parse_xml(deleted))
    path = tmp_path_factory.mktemp("word") / "essay.docx"
    document.save(path)
    return path


@pytest.mark.parametrize("suffix", [".md", ".docx", ".odt", ".rtf", ".html"])
def test_pandoc_files_hold_the_same_prose(markdown, suffix):
    assert read(markdown.with_suffix(suffix)) == read(ESSAY)


@pytest.mark.parametrize("target", ["docx", "rtf", "html", "pdf"])
def test_libreoffice_files_hold_the_same_prose(markdown, target):
    assert read(office(markdown.with_suffix(".odt"), target)) == read(ESSAY)


@pytest.mark.parametrize("target", [None, "odt", "rtf"])
def test_only_the_writers_visible_words_are_read(word_file, target):
    path = office(word_file, target) if target else word_file
    assert read(path) == (" ".join([*PARAGRAPHS * 2, "Inserted."]), ["hidden_text"])


def test_an_essay_in_a_typewriter_font_is_not_code():
    assert read("a.html", f"<pre>{ESSAY.read_text()}</pre>".encode()) == read(ESSAY)


def test_an_essay_in_an_answer_box_is_prose():
    buffer, document = io.BytesIO(), docx.Document()
    label, answer = document.add_table(2, 1).columns[0].cells
    label.text = "Your answer"
    for text in PARAGRAPHS[1:]:
        answer.add_paragraph(text)
    document.save(buffer)
    page = '<body class="author-ann" style="font-size: 2vw"><table><td><p>' + "<p>".join(
        PARAGRAPHS[1:]
    )
    expected = (" ".join(PARAGRAPHS[1:]), [])
    assert read("a.docx", buffer.getvalue()) == read("a.html", page.encode()) == expected


def test_hidden_html_is_left_out_with_a_warning():
    page = b"""<style>.x { display: none }</style><nav>Menu</nav><script>code()</script>
    <p>One <span class=x>a</span><span style="color: #FFF">b</span><span hidden>c</span>
    <del>d</del><ins>two</ins><!-- e --></p><p style="background: navy; color: white">three"""
    assert read("a.html", page) == ("One two three", ["hidden_text"])


def test_pdf_lines_are_mended_across_pages():
    first = lines(
        "The committee met on a wet day in March to discuss a well-known prob-",
        "lem, and the problem was that nobody could agree about the well-",
        "known answer. It went on for so long that the sentence ran over",
    )
    second = lines("the page.") + "1 1 1 rg " + lines("white words", top=600) + "0 0 0 rg "
    pages = [
        page + lines("Ann Lee", top=800) + lines(n, top=40)
        for n, page in enumerate([first, second], 1)
    ]
    assert read("a.pdf", pdf(*pages)) == (
        "The committee met on a wet day in March to discuss a well-known problem, and the problem "
        "was that nobody could agree about the well-known answer. It went on for so long that the "
        "sentence ran over the page.",
        ["hidden_text"],
    )


def test_scanned_pages_are_reported():
    picture = "q 500 0 0 700 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"
    assert read("a.pdf", pdf(lines("Typed."), picture)) == ("Typed.", ["unread_pages"])
    with pytest.raises(InputError, match="scan"):
        read("a.pdf", pdf(picture))


def test_a_locked_pdf_says_so(markdown):
    options = '{"EncryptFile":{"type":"boolean","value":"true"},"DocumentOpenPassword":{"type":"string","value":"x"}}'  # noqa: E501
    locked = office(markdown.with_suffix(".docx"), f"pdf:writer_pdf_Export:{options}")
    assert len(pypdfium2.PdfDocument(locked, password="x"))
    with pytest.raises(InputError, match="password"):
        read(locked)


def test_contents_outrank_a_wrong_ending():
    buffer, document = io.BytesIO(), docx.Document()
    document.add_paragraph("Renamed.")
    document.save(buffer)
    assert (
        read("a.pdf", buffer.getvalue()) == read("a.doc", rb"{\rtf1 Renamed.}") == ("Renamed.", [])
    )
