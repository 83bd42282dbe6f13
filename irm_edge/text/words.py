"""Count words, and find one text's wording in another."""

import re
from collections.abc import Iterable, Iterator

from irm_edge.results import Span

# Thai, kana and Han are written without spaces, so each character counts as a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_][^\\s{_UNSPACED}]*")
_LETTERS = re.compile(r"\w+")

_RUN = 8  # This many shared words in a row are a quotation, not chance.
_SHORTEST = 4


def split_words(text: str) -> list[str]:
    """Words, with any trailing punctuation."""
    return _WORD.findall(text)


def count_words(text: str) -> int:
    return sum(1 for _ in _WORD.finditer(text))


def word_runs(text: str, length: int) -> list[tuple[str, ...]]:
    """Every `length` words in a row, ignoring case and punctuation."""
    words = _LETTERS.findall(text.casefold())
    return [tuple(words[start : start + length]) for start in range(len(words) - length + 1)]


class Phrases:
    """Wording to find whatever its case, punctuation and layout."""

    def __init__(self, text: str, sentences: Iterable[str]) -> None:
        self._runs = set(word_runs(text, _RUN))
        for sentence in sentences:
            if _SHORTEST <= (length := len(_LETTERS.findall(sentence))) < _RUN:
                self._runs.update(word_runs(sentence, length))

    def find(self, text: str) -> Iterator[Span]:
        """Spans of `text` that repeat the wording, each with the punctuation after it."""
        found = list(_LETTERS.finditer(text))
        words = [word[0].casefold() for word in found]
        starts = [word.start() for word in found] + [len(text)]
        for length in {len(run) for run in self._runs}:
            for first in range(len(words) - length + 1):
                if tuple(words[first : first + length]) in self._runs:
                    yield starts[first], starts[first + length]
