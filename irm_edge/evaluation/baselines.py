"""Other zero-shot detectors, from three passes over a text. Each is signed so higher means LLM.

As in the IRM paper, the one-model detectors use the instruct model.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from irm_edge.scoring import rewards, windows
from irm_edge.scoring.rewards import Floats, Ints, pick

_TINY = 1e-9
# Lastde's published defaults: orbit length, bins a token, and the largest scale.
_ORBIT, _BINS, _SCALES = 3, 10, 5


class Features(NamedTuple):
    """Per-token figures."""

    base: Floats  # log-probability under the base model
    instruct: Floats  # log-probability under the instruct model
    rank: Floats  # under the instruct model, from 1
    expected: Floats  # mean log-probability of the instruct model's own choice
    variance: Floats  # and its variance
    cross: Floats  # mean instruct log-probability of the base model's choice
    centred: Floats


def features(tokens: Ints, base: Floats, instruct: Floats, framed: Floats | None = None) -> Floats:
    """A row of `Features` for each token. Without a framed pass, `centred` is zero."""
    reward = (
        np.zeros(len(tokens)) if framed is None else rewards.centred(tokens, base.copy(), framed)
    )
    base_chances, instruct_chances = _normalise(base), _normalise(instruct)
    chosen = pick(instruct, tokens)
    expected = np.vecdot(instruct_chances, instruct)
    columns = (
        pick(base, tokens),
        chosen,
        [1 + np.count_nonzero(row > own) for row, own in zip(instruct, chosen, strict=True)],
        expected,
        np.vecdot(instruct_chances * instruct, instruct) - expected**2,
        np.vecdot(base_chances, instruct),
        reward,
    )
    return np.array(columns, np.float32).T


def log_rank_ratio(text: Features) -> float:
    return -float(text.instruct.mean()) / max(float(np.log(text.rank).mean()), _TINY)


def fast_detect_gpt(text: Features) -> float:
    """How many standard deviations more probable the text is than the model's own samples."""
    return float((text.instruct - text.expected).sum() / np.sqrt(max(text.variance.sum(), _TINY)))


def binoculars(text: Features) -> float:
    """Log-perplexity over cross-perplexity."""
    return -float(text.instruct.mean()) / min(float(text.cross.mean()), -_TINY)


def centred(text: Features) -> float | None:
    counted = text.centred[windows.scored_positions(len(text.centred), "centred")]
    return float(counted.mean()) if len(counted) else None


def lastde(log_probabilities: Floats) -> float | None:
    """Log-likelihood over the spread of its diversity entropy across scales (Xu et al., 2025)."""
    if len(log_probabilities) < _ORBIT + _SCALES:
        return None
    series = log_probabilities.astype(np.float64)
    entropies = [
        diversity_entropy(sliding_window_view(series, scale).mean(axis=1), _BINS * len(series))
        for scale in range(1, _SCALES + 1)
    ]
    return float(series.mean()) / max(float(np.std(entropies, ddof=1)), _TINY)


def diversity_entropy(series: np.ndarray, bins: int) -> float:
    """The entropy, from 0 to 1, of the cosines between each short run of a series and the next."""
    orbits = sliding_window_view(series, _ORBIT)
    units = orbits / np.maximum(np.linalg.norm(orbits, axis=1, keepdims=True), _TINY)
    cosines = np.vecdot(units[:-1], units[1:]).clip(-1, 1)
    counts = np.histogram(cosines, bins, (-1, 1))[0]
    shares = counts[counts > 0] / len(cosines)
    return float(-np.sum(shares * np.log(shares)) / np.log(bins))


def _normalise(logits: Floats) -> Floats:
    """Turn logits into log-probabilities in place, and return the probabilities."""
    logits -= logits.max(axis=1, keepdims=True)
    chances: Floats = np.exp(logits)
    totals = chances.sum(axis=1, keepdims=True)
    logits -= np.log(totals)
    chances /= totals
    return chances


METHODS: dict[str, Callable[[Features], float | None]] = {
    "Log-Likelihood": lambda text: float(text.instruct.mean()),
    "Rank": lambda text: -float(text.rank.mean()),
    "Log-Rank": lambda text: -float(np.log(text.rank).mean()),
    "LRR": log_rank_ratio,
    "Fast-DetectGPT": fast_detect_gpt,
    "Lastde": lambda text: lastde(text.instruct),
    "Binoculars": binoculars,
    "IRM, summed": lambda text: float((text.instruct - text.base).sum()),
    "irm": lambda text: float((text.instruct - text.base).mean()),
    "centred": centred,
}
