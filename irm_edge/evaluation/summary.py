"""From per-text scores to the figures that `eval` reports."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean, median
from typing import Any

import numpy as np

from irm_edge.evaluation import detectrl, metrics
from irm_edge.evaluation.metrics import Scores
from irm_edge.evaluation.scoresheet import Row, Scoresheet

FORMAT = 1
_LENGTHS = (0, 50, 150, 300, 600, 1000)
_FLAGS = ("llm", "mixed")


def summarise(sheet: Scoresheet) -> dict[str, Any]:
    rows = [row for row in sheet.rows if row.label != "mixed"]
    humans = [row for row in rows if row.label == "human"]
    generators = _split([row for row in rows if row.label == "llm"], lambda row: row.generator)
    lengths = _split(rows, lambda row: bisect_right(_LENGTHS, row.words))
    tasks = _split(rows, lambda row: row.task)
    human, llm = _classes(rows, 0)
    curve = metrics.roc(human, llm)[1:] if len(human) and len(llm) else None
    return {
        "format": FORMAT,
        "setup": sheet.setup,
        "overall": _group(rows),
        "by": {
            "domain": {name: _group(g) for name, g in _split(rows, lambda r: r.domain).items()},
            "generator": {name: _group(g, humans) for name, g in generators.items()},
            "length": {_length_name(band): _group(group) for band, group in lengths.items()},
        },
        "mixed": _mixed([row for row in sheet.rows if row.label == "mixed"]),
        "methods": {name: _ranking(*_classes(rows, i)) for i, name in enumerate(sheet.methods)},
        "detectrl": {
            name: detectrl.summarise(_complete({t: _classes(g, i) for t, g in tasks.items()}))
            for i, name in enumerate(sheet.methods)
            if tasks
        },
        "roc": [[0, 0], *np.transpose(curve).round(4).tolist()] if curve else [],
    }


def _split(rows: Sequence[Row], key: Callable[[Row], Any]) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        if (name := key(row)) is not None:
            groups[name].append(row)
    return dict(sorted(groups.items()))


def _length_name(band: int) -> str:
    upper = f" to {_LENGTHS[band] - 1}" if band < len(_LENGTHS) else "+"
    return f"{_LENGTHS[band - 1]}{upper} words"


def _classes(rows: Sequence[Row], method: int) -> tuple[Scores, Scores]:
    """A text too short for a method to score ranks lowest: it is never flagged."""
    scores = np.array([-np.inf if (s := row.scores[method]) is None else s for row in rows])
    is_llm = np.array([row.label == "llm" for row in rows], bool)
    return scores[~is_llm], scores[is_llm]


def _complete(tasks: detectrl.Tasks) -> detectrl.Tasks:
    return {task: classes for task, classes in tasks.items() if all(map(len, classes))}


def _group(rows: Sequence[Row], rivals: Sequence[Row] = ()) -> dict[str, Any]:
    counts: dict[str, int] = {}
    for label in ("human", "llm"):
        verdicts = [row.verdict for row in rows if row.label == label]
        counts |= {label: len(verdicts), f"{label}_flagged": sum(v in _FLAGS for v in verdicts)}
    return {
        **counts,
        "inconclusive": sum(row.verdict == "inconclusive" for row in rows),
        "false_flag_rate": counts["human_flagged"] / counts["human"] if counts["human"] else None,
        "words": median(row.words for row in rows) if rows else None,
        **_ranking(*_classes([*rows, *rivals], 0)),
    }


def _ranking(human: Scores, llm: Scores) -> dict[str, Any]:
    if not len(human) or not len(llm):
        return dict.fromkeys(("auroc", "auroc_interval", "f1", "caught_at_1", "caught_at_5"))
    return {
        "auroc": metrics.auroc(human, llm),
        "auroc_interval": metrics.auroc_interval(human, llm),
        "f1": metrics.f1(human, llm, metrics.best_threshold(human, llm)),
        "caught_at_1": metrics.caught_at(human, llm, 0.01),
        "caught_at_5": metrics.caught_at(human, llm, 0.05),
    }


def _mixed(rows: Sequence[Row]) -> dict[str, Any] | None:
    def mean_overlap(chosen: Sequence[Row]) -> float | None:
        known = [row.overlap for row in chosen if row.overlap is not None]
        return fmean(known) if known else None

    flagged = [row for row in rows if row.verdict in _FLAGS]
    overlaps = {"overlap_flagged": mean_overlap(flagged), "overlap_all": mean_overlap(rows)}
    return {"texts": len(rows), "flagged": len(flagged), **overlaps} if rows else None
