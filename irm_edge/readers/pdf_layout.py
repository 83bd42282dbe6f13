"""Paragraphs from the lines of a PDF, which records where text is and not what it is."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from irm_edge.readers.blocks import Block, Run

_PAGE_NUMBER = re.compile(r"\W*(?:page )?(?:\d+|[ivx]+)(?: ?(?:of|/) ?\d+)?\W*", re.IGNORECASE)
_LIST_ITEM = re.compile(r"[^\w\s\"'“‘(\[]\s|[•\uf0b7]|\(?(?:\d{1,2}|[a-z])[.)]\s")
_WORD = re.compile(r"\w+(?:-\w+)*")
# First parts that are usually joined by a real hyphen.
_COMPOUND_STARTS = frozenset(
    "self well non half all long short high low full part so one two three first second third "
    "twenty thirty forty fifty sixty seventy eighty ninety year old cross".split()
)


@dataclass
class Line:
    runs: list[Run]
    left: float
    right: float
    baseline: float
    size: float
    in_columns: bool  # It has gaps as wide as a table's.

    @property
    def text(self) -> str:
        return "".join(run.text for run in self.runs)

    @property
    def hidden(self) -> bool:
        return all(run.hidden for run in self.runs)


def paragraphs(pages: list[list[Line]]) -> Iterator[Block]:
    """The body's paragraphs, then what was set aside, so that it can't split a sentence."""
    lines = [line for page in pages for line in page if line.runs]
    if not lines:
        return
    visible = [line for line in lines if not line.hidden] or lines
    body_size = _commonest((line.size, len(line.text)) for line in visible)
    furniture = _running_lines(pages, body_size)
    body: list[Line] = []
    asides: list[Line] = []
    for line in lines:
        is_note = line.size < 0.87 * body_size and not line.hidden
        (asides if id(line) in furniture or is_note else body).append(line)

    if body:
        layout = _Layout(body, body_size)
        words = {word.lower() for line in body for word in _WORD.findall(line.text)}
        hyphenates = _hyphenates(body, words)
        for group in layout.group(body):
            in_table = sum(line.in_columns for line in group) >= len(group) / 2
            yield Block(_join(group, words, hyphenates), in_table, layout.indent(group))
    yield from (Block(line.runs, aside=True) for line in asides)


def _commonest(weighted: Iterable[tuple[float, int]]) -> float:
    counts: Counter[float] = Counter()
    for value, weight in weighted:
        counts[round(value * 2) / 2] += weight
    return max(counts, key=counts.__getitem__, default=0)


def _running_lines(pages: list[list[Line]], body_size: float) -> set[int]:
    """Ids of page numbers, and of top and bottom lines that recur but for their digits."""
    seen: dict[tuple[str, int], list[Line]] = {}
    found = set()
    for page in pages:
        ordered = sorted(page, key=lambda line: line.baseline)
        for line in {id(edge): edge for edge in ordered[:2] + ordered[-2:]}.values():
            key = (re.sub(r"\d+", "", line.text).strip(), round(line.baseline / body_size))
            seen.setdefault(key, []).append(line)
            if _PAGE_NUMBER.fullmatch(line.text) and not line.text.endswith("."):
                found.add(id(line))
    enough = max(2, min(4, len(pages) // 2))
    return found | {id(line) for same in seen.values() if len(same) >= enough for line in same}


class _Layout:
    """The margins and line spacing of the body text."""

    def __init__(self, lines: list[Line], size: float) -> None:
        self._size = size
        steps = (before.baseline - after.baseline for before, after in pairwise(lines))
        self._leading = _commonest((step, 1) for step in steps if step > 0)
        self._left = min(line.left for line in lines)
        rights = sorted(line.right for line in lines)
        widths = sorted(line.right - line.left for line in lines)
        self._right = rights[len(rights) * 9 // 10]
        self._width = widths[len(widths) * 9 // 10]
        self._one_column = self._width > 0.6 * (self._right - self._left)
        if self._width < 22 * size and self._one_column:  # Too narrow to be wrapped, as in verse.
            self._right = self._left + 35 * size

    def group(self, lines: list[Line]) -> list[list[Line]]:
        groups = [[lines[0]]]
        for before, after in pairwise(lines):
            if self._breaks(before, after, opening=len(groups[-1]) == 1):
                groups.append([])
            groups[-1].append(after)
        return groups

    def indent(self, group: list[Line]) -> float | None:
        """A single line's indent says nothing: it may be centred, or a paragraph's first."""
        if len(group) == 1 or not self._one_column or _LIST_ITEM.match(group[0].text):
            return None
        lefts = [line.left for line in group]
        centred = (
            len(group) < 4 and abs(group[0].right + lefts[0] - group[-1].right - lefts[-1]) < 2
        )
        return None if centred and max(lefts) - min(lefts) > 2 else min(lefts) - self._left

    def _breaks(self, before: Line, after: Line, *, opening: bool) -> bool:
        step = before.baseline - after.baseline
        next_word = (
            (after.right - after.left) * (len(after.text.split(" ")[0]) + 1) / len(after.text)
        )
        room = (
            self._right - before.right
            if self._one_column
            else self._width - (before.right - before.left)
        )
        shift = after.left - before.left
        margin = before.left - self._left if self._one_column and not opening else 0
        if opening and abs(shift) < 2 and self._one_column:
            margin = before.left - self._left  # A quotation may be indented on both sides.
        return (
            step > 1.2 * self._leading
            or abs(before.size - after.size) > self._size / 10
            or room - margin > 1.3 * next_word + 2 * self._size
            or (step > 0 and not opening and abs(shift) > self._size)
            or (before.in_columns != after.in_columns and opening)
        )


def _hyphenates(lines: list[Line], words: set[str]) -> bool:
    """Whether the typesetter splits words. Word processors mostly break only at real hyphens."""
    splits = [parts for pair in pairwise(lines) if (parts := _split_word(*pair))]
    whole = sum(start + end in words for start, end in splits)
    return whole > sum(f"{start}-{end}" in words for start, end in splits) or (
        len(splits) > len(lines) / 15
    )


def _split_word(before: Line, after: Line) -> tuple[str, str] | None:
    start = re.search(r"(?<![\w-])([^\W\d]+)-$", before.text)
    end = _WORD.match(after.text)
    return (start[1].lower(), end[0]) if start and end and end[0].islower() else None


def _join(group: list[Line], words: set[str], hyphenates: bool) -> list[Run]:
    runs = list(group[0].runs)
    for before, after in pairwise(group):
        if parts := _split_word(before, after):
            start, end = parts
            compound = f"{start}-{end}" in words or start in _COMPOUND_STARTS or "-" in end
            if start + end in words or (hyphenates and not compound):
                runs[-1] = replace(runs[-1], text=runs[-1].text[:-1])
        elif before.text.endswith("\xad"):
            runs[-1] = replace(runs[-1], text=runs[-1].text[:-1])
        elif not re.search(r"\S[-–—/]$", before.text):
            runs.append(Run(" "))
        runs += after.runs
    return runs
