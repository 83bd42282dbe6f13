"""Checks that two files are the pair that they should be, and that they run properly here."""

from contextlib import closing
from pathlib import Path

import numpy as np

from irm_edge import engine
from irm_edge.errors import SetupError
from irm_edge.models import registry
from irm_edge.models.manifest import Manifest
from irm_edge.models.registry import DATA, Pair
from irm_edge.results import Method
from irm_edge.scorer import Pass, Runtime, Scorer
from irm_edge.scoring import rewards, windows

REDUCERS = {"centred": rewards.centred, "irm": rewards.irm}


def passes(pair: Pair, paths: dict[str, Path], method: Method) -> list[Pass]:
    """What each half reads under `method`."""
    lead = pair.frame if method == "centred" else pair.prefix
    assert lead, "a pair without a frame has only `irm`"
    return [Pass(paths["base"], pair.prefix), Pass(paths["instruct"], lead)]


def require_shared_vocabulary(paths: dict[str, Path]) -> None:
    vocabularies = []
    for path in paths.values():
        with closing(engine.open_engine(path, engine.EngineOptions())) as model:
            vocabularies.append(model.vocabulary())
    if vocabularies[0] != vocabularies[1]:
        raise SetupError("model_mismatch", "The two halves don't share a vocabulary.")


def run(pair: Pair, paths: dict[str, Path], runtime: Runtime, expected: float | None) -> float:
    """Score the fixed text, which is model-written. With no `expected`, any finite score passes."""
    text = " ".join((DATA / "self-test.txt").read_text(encoding="utf-8").split())
    method = pair.default_method
    with Scorer(passes(pair, paths, method), runtime) as scorer:
        tokens = scorer.tokenize(text).ids
        values = np.concatenate(
            [scorer.measure(w, REDUCERS[method]) for w in windows.split(tokens)]
        )
    score = float(values[windows.scored_positions(len(tokens), method)].mean())
    if expected is not None and abs(score - expected) > pair.tolerance:
        raise SetupError(
            "self_test_failed", f"The self-test scored {score:.3f} instead of {expected:.3f}."
        )
    return score


def repeat(manifest: Manifest, paths: dict[str, Path], runtime: Runtime) -> None:
    """Test a pair again: against its pinned score, or else the one that it first gave."""
    pair = registry.load().pairs.get(manifest.name) or manifest.pair
    run(pair, paths, runtime, pair.self_test.get(manifest.quant, manifest.self_test))
