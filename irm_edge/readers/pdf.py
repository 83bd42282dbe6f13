"""PDF: from characters on pages to lines. `pdf_layout` makes paragraphs of them."""

import ctypes
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby, pairwise
from statistics import median
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from irm_edge.errors import InputError
from irm_edge.readers.blocks import Run, assemble, is_invisible, is_monospace
from irm_edge.readers.pdf_layout import Line, paragraphs
from irm_edge.results import Document, Notice

_LINE_END_HYPHEN = (0x02, 0xFFFE)  # What pdfium reports for a hyphen that ends a line.
_COLUMN_GAP = 1.5  # font sizes; justified text stays under this


class _Character(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float
    size: float
    hidden: bool
    monospace: bool


def read_pdf(data: bytes) -> Document:
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError("locked", "It has a password. Save a copy without one.") from error
        raise
    pages, pictures = [], 0
    for index in range(len(document)):
        with closing(document[index]) as page:
            pages.append(list(_lines(page)))
            if not pages[-1] and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])):
                pictures += 1
    message = f"{pictures} of {len(pages)} pages are pictures with no text, and weren't checked."
    return assemble(paragraphs(pages), [Notice("unread_pages", message)] if pictures else [])


def _lines(page: Any) -> Iterator[Line]:
    with closing(page.get_textpage()) as text_page:
        characters = list(_characters(text_page.raw))
    # A page whose text is all unseen is a scan with recognised text behind it, or white on dark.
    if all(c.hidden for c in characters if not c.text.isspace()):
        characters = [c._replace(hidden=False) for c in characters]
    line: list[_Character] = []
    last = None
    for character in characters:
        if not character.text.isspace():
            if last and abs(character.baseline - last.baseline) > 0.7 * max(
                character.size, last.size
            ):
                yield _line(line)
                line = []
            last = character
        if line or last is character:
            line.append(character)
    if line:
        yield _line(line)


def _line(characters: list[_Character]) -> Line:
    ink = [c for c in characters if not c.text.isspace()]
    seen = [c for c in ink if not c.hidden] or ink
    size = median(c.size for c in seen)
    baseline = median(c.baseline for c in seen)
    while characters[-1].text.isspace():
        characters.pop()
    # Raised digits are note marks, which other formats keep out of the text.
    kept = [c for c in characters if not (c.text.isdigit() and c.baseline > baseline + size / 5)]
    runs = [
        Run(
            "".join(c.text for c in group)
            .encode("utf-16", "surrogatepass")
            .decode("utf-16", "replace"),
            *look,
        )
        for look, group in groupby(kept, lambda c: (c.hidden, c.monospace))
    ]
    # The gap after a list's bullet or number isn't a column.
    gaps = [after.left - before.right for before, after in pairwise(seen[3:])]
    spaces = sorted(gap for gap in gaps if gap > size / 6)
    in_columns = (
        bool(spaces)
        and spaces[-1] > _COLUMN_GAP * size
        and (len(spaces) < 4 or spaces[-1] > 1.5 * spaces[0] or spaces[0] > 2 * _COLUMN_GAP * size)
    )
    return Line(runs, ink[0].left, ink[-1].right, baseline, size, in_columns)


def _characters(page: Any) -> Iterator[_Character]:
    box, x, y = raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    looks: dict[bytes, tuple[float, bool, bool]] = {}
    look = (0.0, False, False)
    for index in range(raw.FPDFText_CountChars(page)):
        code = raw.FPDFText_GetUnicode(page, index)
        if code == 0x0D or code > 0x10FFFF:
            continue
        text = "-" if code in _LINE_END_HYPHEN else " " if code == 0x0A else chr(code)
        raw.FPDFText_GetLooseCharBox(page, index, box)
        raw.FPDFText_GetCharOrigin(page, index, x, y)
        if not text.isspace() and (item := raw.FPDFText_GetTextObject(page, index)):
            if (key := bytes(item)) not in looks:
                looks[key] = _look(page, index, item)
            look = looks[key]
        yield _Character(text, box.left, box.right, y.value, *look)


def _look(page: Any, index: int, item: Any) -> tuple[float, bool, bool]:
    """The size of a character, whether it is hidden, and whether its font is monospaced."""
    matrix, font = raw.FS_MATRIX(), ctypes.create_string_buffer(256)
    red, green, blue, alpha = (ctypes.c_uint(level) for level in (0, 0, 0, 255))
    raw.FPDFText_GetMatrix(page, index, matrix)
    raw.FPDFText_GetFillColor(page, index, red, green, blue, alpha)
    raw.FPDFText_GetFontInfo(page, index, font, len(font), None)
    size = raw.FPDFText_GetFontSize(page, index) * abs(complex(matrix.c, matrix.d))
    hidden = (
        raw.FPDFTextObj_GetTextRenderMode(item) == raw.FPDF_TEXTRENDERMODE_INVISIBLE
        or alpha.value == 0
        or is_invisible(size, f"{red.value:02x}{green.value:02x}{blue.value:02x}", shaded=False)
    )
    return size, hidden, is_monospace(font.value.decode("latin-1"))
