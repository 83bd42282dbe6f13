"""The plain words for verdicts, shared by the terminal and the HTML report."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from irm_edge.results import Explanation, Passage, Result

VERDICTS = {
    "llm": "Likely written by an LLM",
    "mixed": "Some passages were likely written by an LLM",
    "human": "No sign of an LLM. Not proof of a human",
    "inconclusive": "Can't tell",
}
LABELS = {
    "llm": "likely LLM",
    "mixed": "likely part LLM",
    "human": "no sign of an LLM",
    "inconclusive": "can't tell",
    "error": "not checked",
}
REASONS = {
    "too_short": "it has under 50 words of prose",
    "language": "it isn't in a language that the calibration covers",
    "not_prose": "it is code, numbers, verse or repeated text, or has no prose left",
    "uncalibrated": "this set-up has no calibration; `irm-edge calibrate` makes one",
}
ADVICE = (
    "A flag is a reason to ask for drafts and to talk, not proof. "
    "Text that an LLM only polished or translated can be flagged too."
)
MISSES = "LLM text can also go unflagged, above all in short passages."
# Controls and direction marks could move a cursor or reorder a line.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """A user's text, with nothing in it that a terminal or page would act on."""
    return _UNSAFE.sub("\ufffd", str(text).replace("\r\n", "\n").replace("\r", "\n"))


def one_line(text: object) -> str:
    return re.sub("[\n\t]", " ", printable(text))


def verdict(result: Result) -> str:
    words = VERDICTS[result.verdict]
    return f"{words}: {REASONS[result.reason]}" if result.reason else words


def table_score(result: Result) -> float | None:
    """The score of a text that couldn't be judged is noise, and would top a sorted table."""
    return result.score if result.reason in (None, "uncalibrated") else None


def rate(fpr: float) -> str:
    return (
        f"The false-positive rate is set to {fpr * 100:g}%: about 1 in {round(1 / fpr):,} human "
        "texts, of the kinds it was calibrated on, is flagged by mistake."
    )


def expected_false_flags(judged: int, fpr: float) -> str:
    chance = min(0.99, 1 - (1 - fpr) ** judged)
    expected = float(f"{judged * fpr:.2g}")
    return (
        f"Even if people wrote all {judged:,} that could be judged, expect about {expected:g} "
        f"false flags: {chance:.0%} of such batches have one or more."
    )


def tally(verdicts: Iterable[str]) -> str:
    counts = Counter(verdicts)
    parts = ", ".join(f"{counts[key]:,} {label}" for key, label in LABELS.items() if counts[key])
    return f"{counts.total():,} document{'' if counts.total() == 1 else 's'}: {parts}."


def segments(result: Result, explanation: Explanation) -> list[tuple[str, str, Passage | None]]:
    """The whole text in pieces, each with its kind and its sentence.

    Kinds are `passage`, `high` (a sentence over the threshold), `plain` and `excluded`.
    """
    cuts = {0, len(explanation.text), *(edge for span in explanation.excluded for edge in span)}
    for part in (*explanation.sentences, *result.passages):
        cuts |= {part.start, part.end}
    edges = sorted(cuts)
    index = {edge: number for number, edge in enumerate(edges)}
    kinds = ["plain"] * (len(edges) - 1)
    owners: list[Passage | None] = [None] * len(kinds)

    def paint(start: int, end: int, kind: str) -> None:
        kinds[index[start] : index[end]] = [kind] * (index[end] - index[start])

    for sentence in explanation.sentences:
        for number in range(index[sentence.start], index[sentence.end]):
            owners[number] = sentence
        if result.threshold is not None and sentence.score > result.threshold:
            paint(sentence.start, sentence.end, "high")
    for passage in result.passages:
        paint(passage.start, passage.end, "passage")
    for start, end in explanation.excluded:
        paint(start, end, "excluded")
    texts = (printable(explanation.text[a:b]) for a, b in pairwise(edges))
    return list(zip(texts, kinds, owners, strict=True))
