"""Score labelled texts with the detector and, if asked, with the baselines."""

from collections.abc import Iterable
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import numpy as np

from irm_edge.detector import Detector
from irm_edge.evaluation import baselines, metrics
from irm_edge.evaluation.datasets import Example
from irm_edge.evaluation.scoresheet import Row, Scoresheet
from irm_edge.models import self_test
from irm_edge.models.cache import ScoreCache
from irm_edge.models.loading import cache_key
from irm_edge.models.store import Store
from irm_edge.results import Method
from irm_edge.scorer import Runtime, Scorer
from irm_edge.scoring import windows
from irm_edge.scoring.rewards import Floats, Ints
from irm_edge.text.clean import clean

_SETUP = ("version", "model", "quant", "method", "calibration", "fpr", "fast")


def run(detector: Detector, examples: Iterable[Example], *, with_baselines: bool) -> Scoresheet:
    """`detector` should keep a cache: that is what lets a run resume."""
    info = detector.info()
    with ExitStack() as stack:
        others = _Baselines(info, stack) if with_baselines else None
        rows = [_row(example, detector, others) for example in examples]
    methods = [f"{info['model']} as shipped", *(others.methods if others else ())]
    return Scoresheet({key: info[key] for key in _SETUP}, methods, rows)


def _row(example: Example, detector: Detector, others: "_Baselines | None") -> Row:
    scores = others.score(example.text) if others else []
    result = detector.check(example.text)
    found = [(passage.start, passage.end) for passage in result.passages]
    return Row(
        example.id,
        example.label,
        example.domain,
        example.generator,
        example.task,
        result.words,
        result.verdict,
        round(metrics.overlap(found, example.llm_spans), 4) if example.llm_spans else None,
        [None if score is None else float(f"{score:.5g}") for score in (result.score, *scores)],
    )


class _Baselines:
    """The base, instruct and framed instruct passes of the detector's own pair."""

    def __init__(self, info: dict[str, Any], stack: ExitStack) -> None:
        store = Store.locate(info["home"])
        pair, quant = store.resolve(info["model"], info["quant"])
        manifest = store.require(pair.name, quant)
        methods: list[Method] = ["irm", "centred"] if pair.frame else ["irm"]
        passes = {
            method: self_test.passes(pair, store.paths(manifest), method) for method in methods
        }
        every_pass = list(dict.fromkeys(each for both in passes.values() for each in both))
        runtime = Runtime(info["threads"], info["gpu_layers"], info["low_memory"])
        self._scorer = stack.enter_context(Scorer(every_pass, runtime))
        self._cache = stack.enter_context(closing(ScoreCache(store.home)))
        self.methods = [name for name in baselines.METHODS if pair.frame or name != "centred"]
        self._key = cache_key("baselines", every_pass)
        self._reward_keys = {method: cache_key(method, both) for method, both in passes.items()}

    def score(self, text: str) -> list[float | None]:
        tokens = self._scorer.tokenize(clean(text).prose.text).ids
        if not len(tokens):
            return [None] * len(self.methods)
        rows = np.concatenate([self._window(window) for window in windows.split(tokens)])
        features = baselines.Features(*rows.T)
        return [baselines.METHODS[name](features) for name in self.methods]

    def _window(self, window: Ints) -> Floats:
        compute = partial(self._scorer.measure, window, baselines.features)
        rows = self._cache.get(self._key, window, compute).reshape(len(window), -1)
        # The detector needs the same rewards next, and finds them in the cache.
        found = baselines.Features(*rows.T)
        rewards = {"irm": found.instruct - found.base, "centred": found.centred}
        for method, key in self._reward_keys.items():
            self._cache.get(key, window, rewards[method].copy)
        return rows
