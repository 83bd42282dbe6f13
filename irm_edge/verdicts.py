"""Carry a judgement on tokens back to the text as read: passages, warnings and explanations."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from irm_edge.results import Explanation, Method, Notice, Passage, Result, Span
from irm_edge.scoring.judge import Judgement
from irm_edge.scoring.passages import Search
from irm_edge.scoring.rewards import Floats, Ints
from irm_edge.scoring.windows import scored_positions
from irm_edge.text.clean import Cleaned
from irm_edge.text.mapped import merge
from irm_edge.text.sentences import split_sentences

_WHOLE_TEXT = 0.8  # Passages that cover this share of the prose make the verdict `llm`.


@dataclass(frozen=True)
class ScoredText:
    text: str  # as read
    cleaned: Cleaned
    token_starts: Ints  # in the cleaned prose
    tokens_read: int
    rewards: Floats
    method: Method

    @property
    def stopped_early(self) -> bool:
        return self.tokens_read < len(self.token_starts)

    def flag(self, result: Result, search: Search) -> Result:
        """`result`, flagged, with the passages that account for it."""
        sentences, bounds = self._sentences
        runs = search.mark_out(self.rewards, bounds)
        covered = sum(sentences[last - 1][1] - sentences[first][0] for first, last in runs)
        coverage = round(covered / len(self.cleaned.prose.text), 4)
        return replace(
            result,
            verdict="llm" if coverage >= _WHOLE_TEXT else "mixed",
            coverage=coverage,
            passages=tuple(self._passage(*run) for run in runs),
        )

    def explain(self, judgement: Judgement | None) -> Explanation:
        return Explanation(
            self.text,
            tuple(self._passage(index, index + 1) for index in range(len(self._sentences[0]))),
            tuple(merge(self.cleaned.excluded)),
            tuple(judgement.human_scores.tolist()) if judgement else (),
        )

    @cached_property
    def _sentences(self) -> tuple[list[Span], Ints]:
        """The sentences that were read, in the prose, and where each one's rewards begin."""
        prose = self.cleaned.prose.text
        if self.stopped_early:
            prose = prose[: self.token_starts[self.tokens_read]]
        sentences = split_sentences(prose)
        starts = self.token_starts[scored_positions(self.tokens_read, self.method)]
        return sentences, starts.searchsorted([0, *(end for _, end in sentences)]).astype("int32")

    def _passage(self, first: int, last: int) -> Passage:
        sentences, bounds = self._sentences
        start, end = self.cleaned.prose.source_span(sentences[first][0], sentences[last - 1][1])
        rewards = self.rewards[bounds[first] : bounds[last]]
        score = round(float(rewards.mean()), 4) if len(rewards) else 0.0
        return Passage(start, end, score, self.text[start:end])


def notices(scored: ScoredText, judgement: Judgement | None) -> Iterator[Notice]:
    cleaned = scored.cleaned
    if cleaned.look_alikes:
        yield Notice(
            "look_alikes",
            "Look-alike letters from other alphabets were read as Latin ones: "
            f"{cleaned.look_alikes} words.",
        )
    if cleaned.zero_width:
        message = f"Invisible zero-width characters were ignored: {cleaned.zero_width} places."
        yield Notice("zero_width", message)
    if judgement and cleaned.words_excluded > cleaned.words:
        yield Notice(
            "mostly_excluded",
            f"Most of the document ({cleaned.words_excluded:,} words) was left out as not being "
            "the writer's prose. --explain and --report show which parts.",
        )
    if judgement and judgement.extended:
        yield Notice(
            "past_calibration",
            "The text is longer than most calibration texts, so the threshold was extended on the "
            "safe side.",
        )
    if scored.stopped_early:
        yield Notice(
            "stopped_early",
            f"Only the first {scored.tokens_read} of {len(scored.token_starts)} tokens were read. "
            "The rest wasn't searched for passages.",
        )
