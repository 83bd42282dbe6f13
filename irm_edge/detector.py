"""The public API: read, clean, score and judge."""

import os
import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from irm_edge.errors import InputError, SetupError
from irm_edge.models import calibrations
from irm_edge.models.loading import ModelOptions, Recipe, RewardModel
from irm_edge.models.store import Store
from irm_edge.readers import limits, sources
from irm_edge.readers.sources import Item
from irm_edge.readers.worker import Parser
from irm_edge.results import (
    VERSION,
    Device,
    Document,
    Failure,
    Id,
    Listener,
    Method,
    Outcome,
    Reason,
    Result,
)
from irm_edge.scoring import fast, windows
from irm_edge.scoring.calibration import require_texts
from irm_edge.scoring.judge import Judge, Judgement
from irm_edge.scoring.rewards import Floats, Ints
from irm_edge.text import language, prose
from irm_edge.text.clean import Cleaned, clean, phrases
from irm_edge.verdicts import ScoredText, notices

Source = str | os.PathLike[str] | Document


class Detector:
    """Loads a pair of models once and checks texts with it.

    It prints nothing. Calls from several threads are safe, and take turns. The arguments are the
    command line's options, and docs/api.md describes them. Raises `SetupError` if it can't start.
    """

    def __init__(
        self,
        model: str | None = None,
        *,
        quant: str | None = None,
        method: Method | None = None,
        fpr: float = 0.01,
        calibration: str = calibrations.DEFAULT,
        threads: int | None = None,
        device: Device = "auto",
        gpu_layers: int | None = None,
        fast: bool = False,
        low_memory: bool = False,
        ignore: str | None = None,
        pull: bool = False,
        cache: bool = False,
        home: str | os.PathLike[str] | None = None,
        listener: Listener | None = None,
    ) -> None:
        options = ModelOptions(threads, device, gpu_layers, low_memory, pull, cache)
        store = Store.locate(home)
        recipe = Recipe.of(store, model, quant, method)
        found = calibrations.find(store, calibration, recipe.name, recipe.quant, recipe.method)
        self._judge = Judge(found) if found else None
        self._calibration = calibration if found else None
        self._home = store.home
        self._fast = fast
        self._fpr = self._usable(fpr)  # Refuse a bad option before any download.
        self._ignore = phrases(ignore)
        self._parser = Parser()
        self._lock = threading.Lock()
        self._closed = False
        self._model = RewardModel(store, recipe, options, listener or Listener())
        if found:
            try:
                calibrations.require_match(found, calibration, self._model.setup)
            except SetupError:
                self.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Free the models, after any check that is under way."""
        with self._lock:
            self._closed = True
            self._model.close()
            self._parser.close()

    def info(self) -> dict[str, Any]:
        """The version and set-up."""
        setup, runtime = self._model.setup, self._model.runtime
        return {
            "version": VERSION,
            "model": setup.model,
            "quant": setup.quant,
            "method": setup.method,
            "fingerprint": setup.fingerprint,
            "calibration": self._calibration,
            "fpr": self._fpr,
            "threads": runtime.threads,
            "device": "gpu" if runtime.gpu_layers else "cpu",
            "gpu_layers": runtime.gpu_layers,
            "device_reason": self._model.device_reason,
            "fast": self._fast,
            "low_memory": runtime.low_memory,
            "home": str(self._home),
        }

    def check(
        self, source: Source, *, id: Id = None, fpr: float | None = None, explain: bool = False
    ) -> Result:
        """Check one text, or one file given as a `Path`. Raises `InputError` on a bad one."""
        fpr = self._fpr if fpr is None else self._usable(fpr)
        if isinstance(source, os.PathLike):
            self._require_open()
            source = sources.file_item(Path(source), os.fspath(source)).read(self._parser)
        document = Document(source) if isinstance(source, str) else source
        return self._check(document if id is None else replace(document, id=id), fpr, explain)

    def check_many(
        self, inputs: Iterable[Source | Item], *, explain: bool = False
    ) -> Iterator[Outcome]:
        """Check texts and paths lazily, in order. Folders, zips and record files are expanded.

        An input that can't be read gives a `Failure`. A plain text's id is its index.
        """
        if isinstance(inputs, str):
            raise TypeError("check_many takes a collection of texts; use check for one")
        for index, source in enumerate(inputs):
            for each in sources.expand([source]) if isinstance(source, os.PathLike) else [source]:
                self._require_open()
                document = Document(each, index) if isinstance(each, str) else each
                try:
                    if isinstance(document, Item):
                        document = document.read(self._parser)
                    yield self._check(document, self._fpr, explain)
                except InputError as error:
                    yield Failure.of(document.id, error)

    def _usable(self, fpr: float) -> float:
        if not 0 < fpr <= 0.5:
            message = "The false-positive rate must be above 0 and at most 0.5; 0.01 means 1%."
            raise SetupError("bad_option", message)
        if self._judge:
            require_texts(len(self._judge.calibration.lengths), fpr)
            if self._fast and not self._judge.calibration.supports(fpr * fast.FINAL_SHARE):
                message = f"The calibration is too small for --fast at a rate of {fpr:g}."
                raise SetupError("bad_option", message)
        return fpr

    def _require_open(self) -> None:
        if self._closed:
            raise ValueError("the detector is closed")

    def _check(self, document: Document, fpr: float, explain: bool) -> Result:
        limits.check_text_size(document.text)
        cleaned = clean(document.text, document.excluded, self._ignore)
        with self._lock:
            self._require_open()
            reason = self._reason_to_abstain(cleaned)
            tokens = self._model.tokenize(cleaned.prose.text)
            rewards, read, judgement = self._score(tokens.ids, None if reason else self._judge, fpr)
        setup = self._model.setup
        scored = ScoredText(document.text, cleaned, tokens.starts, read, rewards, setup.method)
        result = Result(
            id=document.id,
            verdict="inconclusive" if reason else "human",
            reason=reason,
            score=round(float(rewards.mean()), 4) if len(rewards) else None,
            threshold=round(judgement.threshold, 4) if judgement else None,
            p_value=round(judgement.p_value, 6) if judgement else None,
            fpr=fpr,
            words=cleaned.words,
            words_excluded=cleaned.words_excluded,
            tokens=len(tokens.ids),
            tokens_read=read,
            coverage=0.0,
            passages=(),
            warnings=(*document.warnings, *notices(scored, judgement)),
            model=setup.model,
            quant=setup.quant,
            method=setup.method,
            calibration=self._calibration,
            explanation=scored.explain(judgement) if explain else None,
        )
        if self._judge and judgement and judgement.p_value <= fpr:
            return scored.flag(result, self._judge.search)
        return result

    def _reason_to_abstain(self, cleaned: Cleaned) -> Reason | None:
        if reason := prose.objection(cleaned):
            return reason
        if self._judge is None:
            return "uncalibrated"
        covered = language.is_written_in(cleaned.prose.text, self._judge.calibration.languages)
        return None if covered else "language"

    def _score(
        self, tokens: Ints, judge: Judge | None, fpr: float
    ) -> tuple[Floats, int, Judgement | None]:
        """The rewards, how many tokens were read for them, and the judgement if one is wanted."""
        parts = windows.split(tokens)
        scored = map(self._model.rewards, parts)
        if judge and self._fast and len(parts) > fast.EARLY_LOOKS:
            read, judgement = fast.read_until_safe(scored, len(parts), judge, fpr)
            return np.concatenate(read), sum(map(len, parts[: len(read)])), judgement
        rewards = np.concatenate([np.zeros(0, np.float32), *scored])
        return rewards, len(tokens), judge.judge(rewards, fpr) if judge else None
