"""Rank a text among human texts of its length, by its mean reward and its best passage at once."""

import math
from dataclasses import dataclass, replace

import numpy as np

from irm_edge.scoring.calibration import Calibration
from irm_edge.scoring.passages import Search
from irm_edge.scoring.rewards import Floats

# The best of many stretches is high by chance, so a passage must beat the whole text by this many
# standard deviations. It shares the rate between the two tests; any value keeps the rate.
HANDICAP = 1.5
_TAIL = 0.1  # the share of human texts from which the tail's slope is measured


@dataclass(frozen=True)
class Judgement:
    p_value: float
    threshold: float  # the score that would flag the text with no help from a passage
    human_scores: Floats
    extended: bool  # The text is longer than the calibration reaches.


class Judge:
    def __init__(self, calibration: Calibration) -> None:
        self.calibration = calibration
        self.search = Search(calibration)

    def judge(self, rewards: Floats, fpr: float) -> Judgement:
        """`fpr` must be one that the calibration supports."""
        length = min(len(rewards), self.calibration.longest(fpr))
        # Endings score high, so openings alone would make a complete essay look unusual. A text
        # may be complete or cut short, and must stand out either way.
        cuts = (self.calibration.openings, self._abridged)
        both = [self._rank(rewards, cut(length), fpr) for cut in cuts]
        stricter = max(both, key=lambda judgement: judgement.threshold)
        return replace(stricter, p_value=max(judgement.p_value for judgement in both))

    def _abridged(self, length: int) -> Floats:
        """Each human text that is long enough, with its middle taken out."""
        texts, half = self.calibration.openings(length), length // 2
        usual = self.search.usual(self.calibration.lengths[0])
        for text, whole, end in zip(
            texts, self.calibration.rewards, self.calibration.lengths, strict=False
        ):
            ending = slice(end - length + half, end)
            text[half:] = whole[ending] - usual[ending] + usual[half:length]
        return texts

    def _rank(self, rewards: Floats, humans: Floats, fpr: float) -> Judgement:
        length = humans.shape[1]
        scores = humans.mean(axis=1)
        mean, spread = float(scores.mean()), max(float(scores.std()), 1e-6)
        passages = self.search.strength(humans, length)
        ranked = np.sort(np.maximum((scores - mean) / spread, passages - HANDICAP))[::-1]

        passage = float(self.search.strength(rewards[None], length)[0])
        if len(rewards) > length and math.isfinite(passage):
            # k times the text has k times the chances. On an exponential tail, this undoes them.
            passage -= _tail_scale(passages) * math.log(len(rewards) / length)
        statistic = max((float(rewards.mean()) - mean) / spread, passage - HANDICAP)

        p_value = (1 + np.count_nonzero(ranked >= statistic)) / (1 + len(ranked))
        allowed = math.floor(fpr * (1 + len(ranked)) + 1e-9) - 1
        threshold = mean + spread * float(ranked[allowed])
        return Judgement(float(p_value), threshold, scores, len(rewards) > length)


def _tail_scale(values: Floats) -> float:
    """How far a value must rise to become e times rarer, plus a standard error for safety."""
    top = np.sort(values)[-max(3, int(len(values) * _TAIL)) :]
    return float((top[1:] - top[0]).mean()) * (1 + 1 / math.sqrt(len(top) - 1))
