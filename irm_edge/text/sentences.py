"""Split cleaned prose into sentences."""

from itertools import pairwise

import sentencex

from irm_edge.results import Span

_LONGEST = 600  # characters; unpunctuated text still needs places where a passage can end
_BATCH = 20_000  # Long inputs slow the splitter down more than in proportion.


def split_sentences(text: str) -> list[Span]:
    """Spans that cover `text`, less the spaces between them."""
    starts = [0]
    while True:
        offset = starts[-1]
        found = sentencex.get_sentence_boundaries("en", text[offset : offset + _BATCH])
        starts += [offset + sentence["start_index"] for sentence in found[1:]]
        if offset + _BATCH >= len(text):
            break
        if starts[-1] == offset:
            starts.append(offset + _BATCH)
    spans = []
    for start, end in pairwise([*starts, len(text)]):
        for first, last in cut_at_spaces(text, start, end, _LONGEST):
            piece = text[first:last]
            if words := piece.strip():
                lead = piece.index(words[0])
                spans.append((first + lead, first + lead + len(words)))
    return spans


def cut_at_spaces(text: str, start: int, end: int, longest: int) -> list[Span]:
    """Cut `text[start:end]` into pieces of at most `longest`, before a space where there is one."""
    cuts = [start]
    while end - cuts[-1] > longest:
        space = text.rfind(" ", cuts[-1] + 1, cuts[-1] + longest)
        cuts.append(space if space > 0 else cuts[-1] + longest)
    return list(pairwise([*cuts, end]))
