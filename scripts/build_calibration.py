"""Rebuild a calibration that ships in the package. Run it again to resume.

python scripts/build_calibration.py CORPUS/calibration.jsonl [--model NAME]
"""

import argparse
from contextlib import closing
from pathlib import Path

from irm_edge.cli.console import ConsoleListener, say, tracked
from irm_edge.evaluation import calibrate
from irm_edge.models import calibrations
from irm_edge.models.loading import ModelOptions, Recipe, RewardModel
from irm_edge.models.store import Store
from irm_edge.readers import sources
from irm_edge.scoring.calibration import Calibration
from irm_edge.scoring.judge import Judge


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--quant")
    parser.add_argument("--method")
    parser.add_argument("--max-tokens", type=int, default=1024)
    args = parser.parse_args()

    samples, dropped = calibrate.select(sources.expand([args.texts]), args.max_tokens, None)
    for id, why in dropped:
        say(f"Left out {id}: {why}")
    calibrate.require_enough(samples)
    store = Store.locate()
    recipe = Recipe.of(store, args.model, args.quant, args.method)
    options = ModelOptions(pull=True, cache=True)
    with closing(RewardModel(store, recipe, options, ConsoleListener())) as model:
        rewards = calibrate.score(model, tracked(samples, "Scoring"), args.max_tokens)
    calibration = Calibration.of(model.setup, [samples[0].language], rewards)
    name = calibrations.default_name(recipe.name, recipe.quant, recipe.method)
    calibrations.save(calibration, calibrations.SHIPPED / f"{name}.npz")

    print("| Scored tokens | Texts | Human mean | Standard deviation | Threshold at 1% |")
    print("|---|---|---|---|---|")
    judge, longest = Judge(calibration), calibration.longest(0.01)
    for length in (*(n for n in (64, 128, 256, 384) if n < longest), longest):
        openings = calibration.openings(length)
        scores = openings.mean(axis=1)
        figures = (scores.mean(), scores.std(), judge.judge(openings[0], 0.01).threshold)
        print(f"| {length} | {len(scores)} | {' | '.join(f'{n:.3f}' for n in figures)} |")


if __name__ == "__main__":
    main()
