"""Rich Text Format.

striprtf decodes the text but drops all formatting. So a first pass follows the few control words
that matter here, and plants a mark that survives decoding wherever they change.
"""

import re
from dataclasses import dataclass, replace

from striprtf.striprtf import rtf_to_text

from irm_edge.readers.blocks import Block, Run, assemble, is_invisible, is_monospace
from irm_edge.results import Document

_TOKEN = re.compile(r"\\([a-z]+)(-?\d+)? ?|\\'..|\\.|[{}]|[^\\{}]+", re.DOTALL | re.IGNORECASE)
_FONT = re.compile(r"\\f(\d+) ?(\\[^;]{0,300});")
_COLOUR = re.compile(r"\\red(\d+)\s*\\green(\d+)\s*\\blue(\d+)")
_MARK = re.compile(r"\x01(\d+)\x02")
_FLAGS = {"v": "hidden", "deleted": "deleted", "intbl": "table"}
_NUMBERS = {
    "li": "left", "fi": "first", "f": "font", "fs": "size", "cf": "colour",
    "highlight": "shade", "chcbpat": "shade", "cbpat": "shade", "cb": "shade",
}  # fmt: skip
_RESETS = {
    "pard": {"table": 0, "left": 0, "first": 0},
    "plain": {"hidden": 0, "deleted": 0, "size": 24, "colour": 0, "font": 0},
}


@dataclass(frozen=True)
class _Format:
    hidden: int = 0
    deleted: int = 0
    table: int = 0
    left: int = 0  # twentieths of a point
    first: int = 0
    font: int = 0
    size: int = 24  # half-points
    colour: int = 0
    shade: int = 0


def read_rtf(data: bytes) -> Document:
    source = data.decode("cp1252", errors="replace").translate({1: None, 2: None})
    fonts = {int(number): name for number, name in reversed(_FONT.findall(source))}
    colours = _colour_table(source)
    marked, formats = _mark_formats(source)
    pieces = _MARK.split(rtf_to_text(marked, errors="replace"))  # type: ignore[no-untyped-call]

    blocks = [Block()]
    for number, piece in zip(pieces[1::2], pieces[2::2], strict=True):
        style = formats[int(number)]
        shaded = colours.get(style.shade, "ffffff") != "ffffff"
        invisible = is_invisible(style.size / 2, colours.get(style.colour), shaded=shaded)
        for index, line in enumerate(piece.split("\n")):
            if index:
                blocks.append(Block())
            if line and not style.deleted:
                block = blocks[-1]
                # Characters beyond 16 bits are written as two escapes.
                line = line.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
                hidden = bool(style.hidden) or (invisible and not style.table)
                block.runs.append(Run(line, hidden, is_monospace(fonts.get(style.font))))
                block.in_table |= bool(style.table)
                block.indent = None if style.first < 0 else style.left / 20  # Lists hang.
    return assemble(blocks)


def _colour_table(source: str) -> dict[int, str]:
    entries = source.partition("\\colortbl")[2].partition("}")[0].split(";")
    return {
        index: "".join(f"{int(level):02x}" for level in match.groups())
        for index, entry in enumerate(entries)
        if (match := _COLOUR.search(entry))
    }


def _mark_formats(source: str) -> tuple[str, list[_Format]]:
    stack = [_Format()]
    formats: list[_Format] = []
    parts: list[str] = []
    tables_end = source.find("\\pard")  # Marks would spoil the font table, which comes before.
    changed = True
    for token in _TOKEN.finditer(source):
        word, number = token.groups()
        if token[0] == "{":
            stack.append(stack[-1])
        elif token[0] == "}":
            stack = stack[:-1] or stack
            changed = True
        elif word in _RESETS:
            stack[-1], changed = replace(stack[-1], **_RESETS[word]), True
        elif name := _FLAGS.get(word) or _NUMBERS.get(word):
            stack[-1], changed = replace(stack[-1], **{name: int(number or 1)}), True
        elif changed and token.start() > tables_end and _shows_text(token):
            parts.append(f"{{\x01{len(formats)}\x02}}")
            formats.append(stack[-1])
            changed = False
        parts.append(token[0])
    return "".join(parts), formats


def _shows_text(token: re.Match[str]) -> bool:
    if word := token[1]:
        return word in ("u", "par", "line", "tab", "bullet") or word.endswith(("quote", "dash"))
    return token[0] != "\\*" and bool(token[0].strip("\r\n"))
