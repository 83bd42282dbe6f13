"""Tell prose from code, numbers, verse and repetition, which no calibration covers."""

import re
import statistics
import unicodedata
from collections import Counter
from itertools import pairwise

from irm_edge.results import Reason
from irm_edge.text.clean import Cleaned
from irm_edge.text.words import count_words, word_runs

MIN_WORDS = 50

_CODE_MARKS = "{}[]<>=_|\\;^#@"
_CODE_WORD = re.compile(r"\w\(|\w_\w|^[-+*/%<>=!:|&]*=+>?$|[{}]|\);$|^</?\w+")
_SENTENCE_END = re.compile(r"[.!?。][\"')]*$")


def objection(cleaned: Cleaned) -> Reason | None:
    """Why a text can't be judged, whatever its language and the calibration."""
    text = cleaned.prose.text
    if cleaned.words < MIN_WORDS:
        little_was_prose = cleaned.words_excluded > 3 * cleaned.words
        is_long_junk = len(text) > 12 * MIN_WORDS
        return "not_prose" if little_was_prose or is_long_junk else "too_short"
    if _is_symbols(text) or _is_code(text) or _is_repeated(text) or _is_verse(cleaned):
        return "not_prose"
    return None


def _is_symbols(text: str) -> bool:
    counts = Counter(text.replace(" ", ""))
    letters = sum(n for char, n in counts.items() if unicodedata.category(char)[0] in "LM")
    return letters < 0.65 * counts.total()


def _is_code(text: str) -> bool:
    words = text.split()
    code_words = sum(1 for word in words if _CODE_WORD.search(word))
    return code_words > 0.1 * len(words) or sum(map(text.count, _CODE_MARKS)) > 0.04 * len(text)


def _is_repeated(text: str) -> bool:
    runs = word_runs(text, 6)
    return len(set(runs)) < 0.6 * len(runs)


def _is_verse(cleaned: Cleaned) -> bool:
    """Short lines, broken by the writer: a wrap breaks only where the next word wouldn't fit."""
    lines = [line for line in map(str.strip, cleaned.lines) if line]
    short = [line for line in lines if count_words(line) <= 14]
    if len(lines) < 6 or sum(map(len, short)) < 0.85 * sum(map(len, lines)):
        return False
    # Text that was wrapped twice has a stub after each full line; those aren't the writer's breaks.
    width = statistics.quantiles(map(len, lines), n=10)[-1]
    stubs = {after for line, after in pairwise(lines) if len(line) > 0.8 * width > 1.5 * len(after)}
    open_ends = [pair for pair in pairwise(lines) if not _SENTENCE_END.search(pair[0])]
    if len(open_ends) < 0.4 * len(lines):
        return False  # Dialogue, or one sentence a line.
    early = sum(
        line not in stubs and len(line) + 1 + len(after.split()[0]) < 0.9 * width
        for line, after in open_ends
    )
    capitals = sum(after[0].isupper() for _, after in open_ends)
    commas = sum(line[-1] in ",;:" for line, _ in open_ends)
    return max(early / 0.25, capitals / 0.7, commas / 0.5) > len(open_ends)
