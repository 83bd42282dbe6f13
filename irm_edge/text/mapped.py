"""A string that remembers where each of its characters came from."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irm_edge.results import Span


@dataclass(frozen=True)
class Mapped:
    text: str
    origin: NDArray[np.int32]  # each character's offset in the text as read

    @classmethod
    def of(cls, text: str) -> "Mapped":
        return cls(text, np.arange(len(text), dtype=np.int32))

    def source_span(self, start: int, end: int) -> Span:
        """Where the non-empty `text[start:end]` lies in the text as read."""
        return int(self.origin[start]), int(self.origin[end - 1]) + 1

    def sub(self, pattern: re.Pattern[str], new: str | Callable[[re.Match[str]], str]) -> "Mapped":
        """Like `re.sub`, for patterns that never match the empty string."""
        return self.replace(
            (*match.span(), new if isinstance(new, str) else new(match))
            for match in pattern.finditer(self.text)
        )

    def cut(self, spans: Iterable[Span], filler: str = "") -> "Mapped":
        """Put `filler` in place of each span. They may overlap, in any order."""
        return self.replace((start, end, filler) for start, end in merge(spans))

    def replace(self, edits: Iterable[tuple[int, int, str]]) -> "Mapped":
        """Apply ordered, disjoint, non-empty (start, end, new text) edits."""
        parts: list[str] = []
        copies = np.ones(len(self.text), dtype=np.int32)
        done = 0
        for start, end, new in edits:
            parts += (self.text[done:start], new)
            done = end
            if (growth := len(new) - (end - start)) > 0:
                copies[end - 1] += growth
            else:
                copies[start + len(new) : end] = 0
        if not parts:
            return self
        return Mapped("".join(parts) + self.text[done:], np.repeat(self.origin, copies))


def merge(spans: Iterable[Span]) -> list[Span]:
    """The same characters, as ordered spans that neither overlap nor touch."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        elif start < end:
            merged.append((start, end))
    return merged
