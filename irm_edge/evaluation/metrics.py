"""How well scores separate two classes. Higher scores mean an LLM; both arrays are non-empty."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from irm_edge.results import Span

Scores = NDArray[np.float64]
RESAMPLES = 500


def auroc(human: Scores, llm: Scores) -> float:
    """The chance that an LLM text outscores a human one. Ties count half."""
    ordered = np.sort(human)
    below = ordered.searchsorted(llm, "left") + ordered.searchsorted(llm, "right")
    return float(below.mean() / (2 * len(human)))


def auroc_interval(human: Scores, llm: Scores) -> tuple[float, float]:
    """A 95% bootstrap interval, the same on every run."""
    random = np.random.default_rng(0)
    return interval(auroc(resample(human, random), resample(llm, random)) for _ in range(RESAMPLES))


def resample(scores: Scores, random: np.random.Generator) -> Scores:
    return random.choice(scores, len(scores))


def interval(estimates: Iterable[float]) -> tuple[float, float]:
    low, high = np.quantile(list(estimates), (0.025, 0.975))
    return float(low), float(high)


def roc(human: Scores, llm: Scores) -> tuple[Scores, Scores, Scores]:
    """Falling thresholds, with the share of human and of LLM texts that reach each."""
    thresholds = np.unique(np.concatenate([human, llm]))[::-1]
    false, true = (1 - np.sort(s).searchsorted(thresholds) / len(s) for s in (human, llm))
    return thresholds, false, true


def best_threshold(human: Scores, llm: Scores) -> float:
    """DetectRL's choice: where the true-positive rate most exceeds the false-positive rate."""
    thresholds, false, true = roc(human, llm)
    return float(thresholds[np.argmax((true - false).round(12))])


def f1(human: Scores, llm: Scores, threshold: float) -> float:
    caught, false = np.count_nonzero(llm >= threshold), np.count_nonzero(human >= threshold)
    return float(2 * caught / (caught + false + len(llm)))


def caught_at(human: Scores, llm: Scores, fpr: float) -> float:
    """The most LLM texts that any threshold catches while flagging at most `fpr` of human ones."""
    _, false, true = roc(human, llm)
    return float(true[false <= fpr + 1e-12].max(initial=0))


def overlap(found: Iterable[Span], true: Iterable[Span]) -> float:
    """Intersection over union, in characters."""
    first, second = ({i for span in spans for i in range(*span)} for spans in (found, true))
    return len(first & second) / max(1, len(first | second))
