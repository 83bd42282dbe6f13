"""Reduce a text to its writer's prose, in a form that doesn't depend on how it was saved."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from irm_edge.results import Span
from irm_edge.text import structure
from irm_edge.text.look_alikes import restore_latin
from irm_edge.text.mapped import Mapped, merge
from irm_edge.text.markdown import strip_marks
from irm_edge.text.sentences import split_sentences
from irm_edge.text.words import Phrases, count_words

# Calibrations record this. Raise it with any change that moves scores, and rebuild them.
CLEANING_VERSION = 1

_LINE_END = re.compile("\r\n?|[\v\f\x85\u2028\u2029]")
# Colour codes, controls, lone surrogates and unassigned planes. The tokenizer would drop some of
# these in silence, which shifts offsets.
_CONTROL = re.compile(
    "\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffc-\uffff\U00040000-\U000dffff]"
)
_ZERO_WIDTH = "\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e01ef"
_INVISIBLE = re.compile(f"(?:\xad\n?|[{_ZERO_WIDTH}\ufe00-\ufe0f])+")
# Emoji and several scripts need joiners, so only those next to plain letters are suspicious.
_HIDDEN_IN_WORDS = re.compile(
    f"(?<=[A-Za-z])[{_ZERO_WIDTH}]+|(?<=[ -~])[{_ZERO_WIDTH}]+(?=[A-Za-z])"
)
_NON_ASCII = re.compile("[^\x00-\x7f][\u0300-\u036f]{0,30}|[A-Za-z][\u0300-\u036f]{1,30}")
_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("‘’‚‛′´ʼ", "'")
    | dict.fromkeys("“”„‟″«»", '"')
    | dict.fromkeys("‐‑‒−", "-")
    | dict.fromkeys("•◦▪▫‣⁃●○■\uf0b7\uf0a7", " ")
)
_BROKEN_AT_HYPHEN = re.compile(r"(?<=\w-)[ \t]*\n[ \t]*(?=\w)(?!(?:and|or|to)\s)")
_RANGE_DASH = re.compile(r"(?<=\w)\u2013\n?(?=\w)|(?<=\d)--(?=\d)")
_DASH = re.compile(r"[\u2013-\u2015]+|-{2,}")
_LOST_BREAK = re.compile(r"(?<=[a-z]{2})[.!?](?=[A-Z][a-z ])")
# What a list leaves behind when its line breaks are lost.
_STRAY_LIST_MARK = re.compile(r"(?<=[.:!?])(?:\s++(?:-|\(?\d{1,2}[.)])(?=\s))++")
_SPACE = re.compile(r"\s{2,}|[^\S ]")
_EDGES = re.compile(r"\A | \Z")


@dataclass(frozen=True)
class Cleaned:
    prose: Mapped  # on one line, with single spaces
    lines: list[str]  # the same prose, as it was laid out
    excluded: list[Span]  # in the text as read
    words: int
    words_excluded: int
    look_alikes: int
    zero_width: int


def clean(text: str, excluded: Iterable[Span] = (), ignore: Phrases | None = None) -> Cleaned:
    """Clean `text`, leaving out `excluded`, anything else that isn't prose, and `ignore`."""
    zero_width = len(_HIDDEN_IN_WORDS.findall(text))
    mapped, look_alikes = restore_latin(_plain_characters(text))

    left_out = _Exclusions()
    marked = [(*mapped.origin.searchsorted(span),) for span in excluded]
    mapped = left_out.take(mapped, [*marked, *structure.non_prose(mapped.text)])
    mapped = strip_marks(mapped)
    if ignore:
        mapped = left_out.take(mapped, ignore.find(mapped.text))
    lines = mapped.text.split("\n")

    mapped = mapped.sub(_BROKEN_AT_HYPHEN, "").sub(_RANGE_DASH, "-").sub(_DASH, " - ")
    mapped = mapped.sub(_LOST_BREAK, lambda stop: f"{stop[0]} ").sub(_STRAY_LIST_MARK, "")
    prose = mapped.sub(_SPACE, " ").sub(_EDGES, "")
    words = count_words(prose.text)
    return Cleaned(prose, lines, left_out.spans, words, left_out.words, look_alikes, zero_width)


def phrases(wording: str | None) -> Phrases | None:
    """What to ignore, given an assignment. Its headings, quotations and tables all count."""
    if not wording:
        return None
    text = _plain_characters(wording).text
    return Phrases(
        text, (line[a:b] for line in text.splitlines() for a, b in split_sentences(line))
    )


def _plain_characters(text: str) -> Mapped:
    """One spelling for each character, and nothing that can't be seen."""
    mapped = Mapped.of(text).sub(_LINE_END, "\n").sub(_CONTROL, "")
    return mapped.sub(_INVISIBLE, "").sub(_NON_ASCII, _plain_character)


def _plain_character(match: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", match[0].translate(_TYPOGRAPHY))


class _Exclusions:
    """A tally of what has been left out."""

    def __init__(self) -> None:
        self.spans: list[Span] = []
        self.words = 0

    def take(self, mapped: Mapped, spans: Iterable[Span]) -> Mapped:
        spans = merge(spans)
        self.spans += [mapped.source_span(*span) for span in spans]
        self.words += sum(count_words(mapped.text[start:end]) for start, end in spans)
        return mapped.cut(spans)
