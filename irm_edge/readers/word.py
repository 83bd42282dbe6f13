"""Word documents (.docx)."""

import io
from collections.abc import Iterator
from typing import Any

from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn
from docx.package import Package

from irm_edge.readers.blocks import Block, Run, assemble, is_aside_style, is_invisible, is_monospace
from irm_edge.results import Document

_DELETED = {qn("w:del"), qn("w:moveFrom")}
_OLD_COPY = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_BOXES = {qn("w:tbl"), qn("w:txbxContent")}
_OFF = ("0", "false", "off")


def read_docx(data: bytes) -> Document:
    """Headers, footers, notes and comments are separate parts of the file, and aren't opened."""
    part: Any = Package.open(io.BytesIO(data)).part_related_by(RELATIONSHIP_TYPE.OFFICE_DOCUMENT)
    styles = {
        style.get(qn("w:styleId")): style for style in part.styles.element.iter(qn("w:style"))
    }
    return assemble(_Reader(styles, part.element).blocks())


class _Reader:
    def __init__(self, styles: dict[str, Any], root: Any) -> None:
        self._styles = styles
        self._root = root
        self._dark_page = _is_shade(_value([root], "w:background", "w:color"))

    def blocks(self) -> Iterator[Block]:
        # The library's own `paragraphs` and `runs` miss tracked insertions and content controls.
        for paragraph in self._root.iter(qn("w:p")):
            outside = {ancestor.tag for ancestor in paragraph.iterancestors()}
            if _OLD_COPY in outside:
                continue
            styles = self._inherited(_value([paragraph], "w:pPr/w:pStyle"))
            names = [_value([style], "w:name") or "" for style in styles]
            aside = any(map(is_aside_style, names))
            runs = [self._run(run, paragraph, styles) for run in _own_runs(paragraph)]
            yield Block(runs, aside, _indent([paragraph, *styles]), bool(outside & _BOXES))

    def _run(self, run: Any, paragraph: Any, paragraph_styles: list[Any]) -> Run:
        chain = [run, *self._inherited(_value([run], "w:rPr/w:rStyle")), *paragraph_styles]
        vanish = _find(chain, "w:rPr/w:vanish")
        half_points = _number(_value(chain, "w:rPr/w:sz"))
        shades = (
            _value(chain, "w:rPr/w:highlight"),
            _value(chain, "w:rPr/w:shd", "w:fill"),
            _value([paragraph, *paragraph_styles], "w:pPr/w:shd", "w:fill"),
        )
        in_table = paragraph.getparent().tag == qn("w:tc")
        hidden = (vanish is not None and vanish.get(qn("w:val")) not in _OFF) or is_invisible(
            half_points / 2 if half_points else None,
            _value(chain, "w:rPr/w:color"),
            shaded=self._dark_page or in_table or any(map(_is_shade, shades)),
        )
        return Run(run.text, hidden, is_monospace(_value(chain, "w:rPr/w:rFonts", "w:ascii")))

    def _inherited(self, style_id: str | None) -> list[Any]:
        chain: list[Any] = []
        while (style := self._styles.get(style_id or "")) is not None and style not in chain:
            chain.append(style)
            style_id = _value([style], "w:basedOn")
        return chain


def _own_runs(element: Any) -> Iterator[Any]:
    for child in element:
        if child.tag == qn("w:r"):
            yield child
        elif child.tag not in _DELETED:
            yield from _own_runs(child)


def _indent(chain: list[Any]) -> float | None:
    if _find(chain, "w:pPr/w:numPr") is not None or _find(chain, "w:pPr/w:outlineLvl") is not None:
        return None
    left, start, hanging = (
        _number(_value(chain, "w:pPr/w:ind", f"w:{side}")) for side in ("left", "start", "hanging")
    )
    return ((left or start) - hanging) / 20


def _find(chain: list[Any], path: str) -> Any:
    """A property from the first element or style that sets it."""
    qualified = "/".join(map(qn, path.split("/")))
    return next((found for e in chain if (found := e.find(qualified)) is not None), None)


def _value(chain: list[Any], path: str, attribute: str = "w:val") -> str | None:
    found = _find(chain, path)
    return None if found is None else found.get(qn(attribute))


def _number(value: str | None) -> float:
    try:
        return float(value or 0)
    except ValueError:
        return 0


def _is_shade(fill: str | None) -> bool:
    return (fill or "none").lower() not in ("none", "auto", "white", "ffffff")
