"""The paragraphs that each format's reader finds, and the one rule for which of them are prose."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from irm_edge.errors import InputError
from irm_edge.results import Document, Notice, Span

_MONOSPACE = re.compile(r"mono(?!type)|courier|consol|menlo|monaco|typewriter|cmtt|sftt", re.I)
_ASIDE_STYLE = re.compile(
    r"quot|block ?text|source code|bibliograph|caption|^toc|^contents|^author$|^date$", re.I
)
_QUOTATION_INDENT = 18  # points beyond the body's
_LONGEST_CELL = 200  # characters
_SMALLEST_VISIBLE = 3  # points
_POINTS = {
    "": 1,
    "pt": 1,
    "px": 0.75,
    "in": 72,
    "cm": 28.35,
    "mm": 2.835,
    "em": 12,
    "rem": 12,
    "%": 0.12,
}


@dataclass(frozen=True)
class Run:
    text: str
    hidden: bool = False
    monospace: bool = False


@dataclass
class Block:
    runs: list[Run] = field(default_factory=list)
    aside: bool = False  # known not to be the writer's prose
    indent: float | None = 0  # points on the left; None for list items and headings
    in_table: bool = False

    @property
    def size(self) -> int:
        return sum(len(run.text.strip()) for run in self.runs)

    @property
    def monospace(self) -> bool:
        return all(run.monospace for run in self.runs if run.text.strip())


def is_monospace(font: str | None) -> bool:
    return bool(font and _MONOSPACE.search(font))


def is_aside_style(name: str) -> bool:
    return bool(_ASIDE_STYLE.search(name))


def is_invisible(size: float | None, colour: str | None, *, shaded: bool) -> bool:
    """Whether text is too small to read, or white on white. `colour` is six hex digits."""
    white = re.fullmatch("#?(?:f[0-9a-f]){3}", colour or "", re.IGNORECASE)
    return (size is not None and size < _SMALLEST_VISIBLE) or (bool(white) and not shaded)


def points(length: str | None) -> float | None:
    """A length as CSS and OpenDocument write it."""
    match = re.match(r"\s*(-?\d*\.?\d+)([a-z%]*)", length or "")
    return float(match[1]) * _POINTS[match[2]] if match and match[2] in _POINTS else None


def assemble(found: Iterable[Block], warnings: Iterable[Notice] = ()) -> Document:
    """Join blocks into the text as read, and mark what to leave out of it."""
    blocks = [block for block in found if block.size]
    if not blocks:
        raise InputError(
            "no_text",
            "There is no text in it. If it is a scan or a picture, ask for the typed original.",
        )
    indents: Counter[float] = Counter({0: 0})
    for block in blocks:
        if block.indent is not None and not block.aside and not block.in_table:
            indents[round(block.indent)] += block.size
    # The body is the leftmost sizeable share, since an essay can quote more than it says.
    body_indent = min(i for i, share in indents.items() if share >= indents.total() / 5)
    # A fixed-width font means code, unless the whole essay is in one.
    size = sum(block.size for block in blocks)
    typewritten = sum(block.size for block in blocks if block.monospace) > 0.8 * size
    # Likewise a table is data, unless it is an answer box or a layout that holds the essay.
    boxed = sum(b.size for b in blocks if b.in_table and b.size > _LONGEST_CELL) > 0.5 * size

    parts: list[str] = []
    excluded: list[Span] = []
    offset = hidden_words = 0
    for block in blocks:
        quoted = block.indent is not None and block.indent >= body_indent + _QUOTATION_INDENT
        is_data = block.in_table and not (boxed and block.size > _LONGEST_CELL / 3)
        aside = block.aside or quoted or is_data or (block.monospace and not typewritten)
        for run in block.runs:
            if aside or run.hidden:
                start = excluded.pop()[0] if excluded and excluded[-1][1] == offset else offset
                excluded.append((start, offset + len(run.text)))
            parts.append(run.text)
            offset += len(run.text)
        hidden_words += len("".join(r.text if r.hidden else " " for r in block.runs).split())
        parts.append("\n\n")
        offset += 2
    notices = list(warnings)
    if hidden_words:
        message = f"Hidden text (white, tiny or marked hidden) was left out: {hidden_words} words."
        notices.append(Notice("hidden_text", message))
    return Document("".join(parts[:-1]), None, tuple(excluded), tuple(notices))
