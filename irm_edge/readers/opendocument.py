"""OpenDocument text (.odt)."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

import odfdo

from irm_edge.errors import InputError
from irm_edge.readers import blocks
from irm_edge.readers.blocks import Block, Run
from irm_edge.results import Document

# Deleted text is kept in the list of changes; insertions stand in the body.
_UNSEEN = {"text:tracked-changes", "office:annotation", "text:note", "draw:frame"}
_ASIDES = {"text:table-of-content", "text:bibliography"}
_SPACES = {"text:s": " ", "text:tab": "\t", "text:line-break": "\n"}
_PROPERTIES = ("style:paragraph-properties", "style:text-properties")


def read_odt(data: bytes) -> Document:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if b"encryption-data" in archive.read("META-INF/manifest.xml"):
            raise InputError("locked", "It has a password. Save a copy without one.")
    document: Any = odfdo.Document(io.BytesIO(data))
    return blocks.assemble(_Reader(document).blocks(document.body, frozenset()))


class _Reader:
    def __init__(self, document: Any) -> None:
        self._styles = {
            style.get_attribute("style:name"): style
            for part in (document.styles, document.content)
            for style in part.get_elements("//style:style")
        }
        self._resolved: dict[str, dict[str, str]] = {}

    def blocks(self, parent: Any, within: frozenset[str]) -> Iterator[Block]:
        for element in parent.children:
            tag = element.tag
            if tag in ("text:p", "text:h"):
                style = self._style(element.get_attribute("text:style-name"))
                margin = blocks.points(style.get("fo:margin-left")) or 0
                hanging = min(0, blocks.points(style.get("fo:text-indent")) or 0)
                indent = None if "text:list" in within or tag == "text:h" else margin + hanging
                aside = "aside" in style or bool(within & _ASIDES)
                yield Block(
                    list(self._runs(element, style)), aside, indent, "table:table" in within
                )
            elif tag not in _UNSEEN:
                yield from self.blocks(element, within | {tag})

    def _runs(self, element: Any, style: dict[str, str]) -> Iterator[Run]:
        hidden = style.get("text:display") == "none" or blocks.is_invisible(
            blocks.points(style.get("fo:font-size")),
            style.get("fo:color"),
            shaded=style.get("fo:background-color", "#ffffff") not in ("#ffffff", "transparent"),
        )
        monospace = blocks.is_monospace(style.get("style:font-name"))
        yield Run(element.text or "", hidden, monospace)
        for child in element.children:
            if child.tag in _SPACES:
                yield Run(_SPACES[child.tag])
            elif child.tag not in _UNSEEN:
                yield from self._runs(
                    child, style | self._style(child.get_attribute("text:style-name"))
                )
            yield Run(child.tail or "", hidden, monospace)

    def _style(self, name: str) -> dict[str, str]:
        """A style's properties, with those that it inherits."""
        if name not in self._resolved:
            properties: dict[str, str] = {}
            self._resolved[name] = properties  # Entered first, in case styles inherit in a loop.
            if (style := self._styles.get(name)) is not None:
                properties |= self._style(style.get_attribute("style:parent-style-name"))
                for child in style.children:
                    if child.tag in _PROPERTIES:
                        properties |= child.attributes
                if blocks.is_aside_style(name.replace("_20_", " ")):
                    properties["aside"] = name
        return self._resolved[name]
