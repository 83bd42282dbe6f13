"""Search a text's rewards for a stretch that is too high, and mark out its sentences."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from irm_edge.results import Span
from irm_edge.scoring.calibration import Calibration
from irm_edge.scoring.rewards import Floats, Ints
from irm_edge.scoring.windows import scored_per_window

_STEP = 8  # tokens between the starts of stretches
_STRETCHES = (128, 176, 240, 320)
_POSITION_BANDS = (0, 1, 2, 4, 8, 16, 32, 64, 128, 192)
_FEWEST_TEXTS = 10  # for a spread to be worth estimating

# For marking out, in standard deviations of a human token's reward. Chosen on mixed texts.
LEVEL = 0.2  # A token is evidence of an LLM above this, and of a human below it.
SWITCH_COST = 12.0  # The evidence needed to change writer.


class Search:
    """Knows what human rewards look like along a window, and over stretches of each length."""

    def __init__(self, calibration: Calibration) -> None:
        self._usual = _mean_by_position(calibration)
        known = np.arange(calibration.lengths[0]) < calibration.lengths[:, None]
        excess = self.excess(calibration.rewards.astype(np.float32))
        self._token_spread = max(float(excess[known].std()), 1e-6)
        self._spreads = {}
        for length, sums in _stretch_sums(excess):
            ends = np.arange(sums.shape[1]) * _STEP + length
            whole = ends <= calibration.lengths[:, None]
            if np.count_nonzero(whole[:, 0]) >= _FEWEST_TEXTS:
                self._spreads[length] = max(float(sums[whole].std()), 1e-6)

    def usual(self, length: int) -> Floats:
        """The human mean at each place in a text: every window opens high."""
        return np.resize(self._usual, length)

    def excess(self, rewards: Floats) -> Floats:
        return rewards - self.usual(rewards.shape[-1])

    def strength(self, texts: Floats, longest: int) -> Floats:
        """Each row's best stretch of up to `longest` tokens, in human standard deviations."""
        best = np.full(len(texts), -np.inf, np.float32)
        for length, sums in _stretch_sums(self.excess(texts)):
            if length <= longest and length in self._spreads:
                best = np.maximum(best, sums.max(axis=1) / self._spreads[length])
        return best

    def mark_out(self, rewards: Floats, bounds: Ints) -> list[Span]:
        """Runs of sentences, never none. Sentence `i` has `rewards[bounds[i] : bounds[i + 1]]`."""
        totals = np.concatenate([[0], np.cumsum(self.excess(rewards), dtype=np.float64)])
        evidence = np.diff(totals[bounds]) / self._token_spread - LEVEL * np.diff(bounds)
        return _best_runs(evidence.tolist())


def _mean_by_position(calibration: Calibration) -> Floats:
    period = scored_per_window(calibration.setup.method)
    columns = np.arange(calibration.lengths[0])
    band = np.searchsorted(_POSITION_BANDS, np.arange(period), "right") - 1
    bands, size = band[columns % period], len(_POSITION_BANDS)
    counts = np.bincount(bands, (columns < calibration.lengths[:, None]).sum(axis=0), size)
    sums = np.bincount(bands, calibration.rewards.sum(axis=0, dtype=np.float32), size)
    means = np.where(counts > 0, sums / np.maximum(counts, 1), sums.sum() / counts.sum())
    return np.asarray(means[band], np.float32)


def _stretch_sums(excess: Floats) -> Iterator[tuple[int, Floats]]:
    """For each length that fits, the sum of every stretch of each row."""
    texts, whole = len(excess), excess.shape[1] // _STEP
    pieces = excess[:, : whole * _STEP].reshape(texts, whole, _STEP).sum(axis=2, dtype=np.float64)
    totals = np.pad(pieces.cumsum(axis=1), ((0, 0), (1, 0)))
    for length in _STRETCHES:
        if (steps := length // _STEP) < totals.shape[1]:
            yield length, (totals[:, steps:] - totals[:, :-steps]).astype(np.float32)


def _best_runs(evidence: list[float]) -> list[Span]:
    """Viterbi's best labelling that has at least one run, with a cost for each change of writer."""
    before, inside, after = range(3)  # the first run; in a run; outside one again
    totals = [0.0, 0.0, -np.inf]
    came_from = []
    for index, value in enumerate(evidence):
        cost = SWITCH_COST if index else np.inf  # A text starts in either state, for nothing.
        enter = max((totals[inside], inside), *((totals[s] - cost, s) for s in (before, after)))
        leave = max((totals[after], after), (totals[inside] - cost, inside))
        came_from.append((before, enter[1], leave[1]))
        totals = [0.0, enter[0] + value, leave[0]]
    state = inside if totals[inside] >= totals[after] else after
    marked = []
    for choices in reversed(came_from):
        marked.append(state == inside)
        state = choices[state]
    runs, start = [], 0
    for is_marked, group in groupby(reversed(marked)):
        end = start + len(list(group))
        if is_marked:
            runs.append((start, end))
        start = end
    return runs
