"""The DetectRL benchmark (Wu et al., 2024), in the thirteen columns of the IRM paper."""

from collections.abc import Iterable
from itertools import permutations
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from irm_edge.evaluation import metrics
from irm_edge.evaluation.metrics import Scores

Tasks = dict[str, tuple[Scores, Scores]]  # human and LLM scores, by "folder/file"

LENGTH = "Varying_Length"
_PIVOT = f"{LENGTH}/cross_length_180"
_ATTACKS = ("Prompt_Attacks", "Paraphrase_Attacks", "Perturbation_Attacks", "Data_Mixing")
_GROUPS = {
    "Domain": ("Multi_Domain",),
    "LLM": ("Multi_LLM",),
    "Attack": ("Direct_Prompt", *_ATTACKS),
    "Human": ("Direct_Prompt", *(f"{attack}_Human" for attack in _ATTACKS[1:])),
    "Length": (LENGTH,),
}
COLUMNS = (
    "Domain AUROC", "Domain F1", "LLM AUROC", "LLM F1", "Attack AUROC", "Attack F1",
    "Gen. domain", "Gen. LLM", "Gen. attack", "Length train", "Length test",
    "Human AUROC", "Human F1",
)  # fmt: skip
# From Liu et al. (2025): the columns, then their average. ReMoDetect is a trained reward model.
QUOTED = {
    "Log-Likelihood": (79.40, 73.49, 79.67, 71.34, 82.65, 76.31, 72.29, 70.84, 73.32, 72.87, 70.98, 94.02, 89.85, 77.46),  # noqa: E501
    "Binoculars": (92.48, 85.63, 92.08, 86.67, 93.04, 87.02, 85.07, 83.18, 85.60, 80.62, 81.88, 94.63, 91.82, 87.67),  # noqa: E501
    "ReMoDetect": (91.99, 85.95, 90.41, 83.17, 91.22, 82.09, 79.08, 78.36, 80.22, 88.53, 85.87, 91.63, 87.65, 85.86),  # noqa: E501
    "IRM": (97.97, 93.75, 97.24, 92.12, 97.19, 92.01, 90.23, 90.72, 90.87, 82.34, 83.34, 94.48, 90.78, 91.77),  # noqa: E501
}  # fmt: skip
_RESAMPLES = 200


def find_files(path: Path) -> dict[str, Path]:
    """The benchmark's files, by task, in the whole folder or in one of its parts."""
    folders = {folder for group in _GROUPS.values() for folder in group}
    files = sorted([path, *path.glob("*_test.json"), *path.glob("*/*_test.json")])
    return {
        f"{file.resolve().parent.name}/{file.name.removesuffix('_test.json')}": file
        for file in files
        if file.resolve().parent.name in folders and file.name.endswith("_test.json")
    }


def columns(tasks: Tasks) -> dict[str, float | None]:
    """The thirteen figures and their average, in percent; None where files are missing."""
    thresholds = {task: metrics.best_threshold(*scores) for task, scores in tasks.items()}

    def f1(pairs: Iterable[tuple[str, str]]) -> float | None:
        return _percent(metrics.f1(*tasks[target], thresholds[source]) for source, target in pairs)

    found = {}
    for group, folders in _GROUPS.items():
        members = [task for task in tasks if task.partition("/")[0] in folders]
        if group == "Length":
            others = [task for task in members if task != _PIVOT and _PIVOT in tasks]
            found["Length train"] = f1((_PIVOT, other) for other in others)
            found["Length test"] = f1((other, _PIVOT) for other in others)
        else:
            found[f"{group} AUROC"] = _percent(metrics.auroc(*tasks[task]) for task in members)
            found[f"{group} F1"] = f1(zip(members, members, strict=True))
            found[f"Gen. {group if group.isupper() else group.lower()}"] = f1(
                permutations(members, 2)
            )
    known = [value for name in COLUMNS if (value := found[name]) is not None]
    average = fmean(known) if len(known) == len(COLUMNS) else None
    return {name: found[name] for name in COLUMNS} | {"Average": average}


def summarise(tasks: Tasks) -> dict[str, Any]:
    """The columns, with 95% intervals from resampling the texts within each file and class."""
    random = np.random.default_rng(0)

    def resampled() -> Tasks:
        return {
            t: (metrics.resample(h, random), metrics.resample(m, random))
            for t, (h, m) in tasks.items()
        }

    figures = columns(tasks)
    draws = [columns(resampled()) for _ in range(_RESAMPLES)]
    intervals = {
        name: None if value is None else metrics.interval(draw[name] or 0 for draw in draws)
        for name, value in figures.items()
    }
    return {"columns": figures, "intervals": intervals}


def _percent(shares: Iterable[float]) -> float | None:
    values = list(shares)
    return 100 * fmean(values) if values else None
