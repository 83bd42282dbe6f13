"""`irm-edge calibrate`"""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from irm_edge.cli.console import ConsoleListener, say, tracked
from irm_edge.cli.options import IdField, Ignore, ModelFlags, TextField, read_wording
from irm_edge.errors import SetupError
from irm_edge.reports.wording import one_line

if TYPE_CHECKING:
    from irm_edge.scoring.calibration import Calibration

_RATES = (0.05, 0.02, 0.01, 0.005, 0.001)


def calibrate(
    flags: ModelFlags,
    paths: Annotated[
        list[str],
        Argument(metavar="PATH", help="Writing known to be human, as `check` takes it."),
    ],
    name: Annotated[str, Option("--name", metavar="NAME", help="What --calibration will call it.")],
    fpr: Annotated[
        float | None,
        Option(metavar="RATE", min=1e-6, max=0.5, help="Stop unless this rate is supported."),
    ] = None,
    max_tokens: Annotated[
        int, Option(metavar="N", min=64, max=8192, help="How much of each text to score.")
    ] = 1024,
    force: Annotated[bool, Option("--force", help="Replace a calibration of this name.")] = False,
    ignore: Ignore = None,
    text_field: TextField = None,
    id_field: IdField = None,
) -> int:
    """Make a calibration from your own writers' texts. Run it again to resume."""
    from irm_edge.evaluation import calibrate as steps
    from irm_edge.models import calibrations
    from irm_edge.models.loading import ModelOptions, Recipe, RewardModel
    from irm_edge.models.store import Store
    from irm_edge.readers import sources
    from irm_edge.readers.records import Fields
    from irm_edge.scoring.calibration import Calibration, require_texts
    from irm_edge.text.clean import phrases

    store = Store.locate()
    target = calibrations.path_in(store, name)
    if name.startswith(calibrations.DEFAULT):
        raise SetupError(
            "bad_option", f"Names that start with {calibrations.DEFAULT} are reserved."
        )
    if target.exists() and not force:
        raise SetupError("bad_option", f"The calibration {name} exists. Add --force to replace it.")
    recipe = Recipe.of(store, flags.model, flags.quant, flags.method)
    options = ModelOptions(
        flags.threads,
        flags.device,
        flags.gpu_layers,
        flags.low_memory,
        flags.may_download,
        cache=True,
    )

    items = sources.expand(paths, Fields(text_field, id_field))
    samples, dropped = steps.select(items, max_tokens, phrases(read_wording(ignore)))
    for id, why in dropped:
        say(f"Left out {id}: {why}")
    steps.require_enough(samples)
    if fpr:
        require_texts(len(samples), fpr)
    with closing(ConsoleListener()) as listener:
        model = RewardModel(store, recipe, options, listener)
    with closing(model):
        rewards = steps.score(model, tracked(samples, "Scoring"), max_tokens)
    calibration = Calibration.of(model.setup, [samples[0].language], rewards)
    calibrations.save(calibration, target)

    _describe(name, calibration)
    known = calibrations.find(store, calibrations.DEFAULT, recipe.name, recipe.quant, recipe.method)
    if suspects := list(steps.suspects(samples, rewards, known)):
        print(
            "These look LLM-written. They were kept: dropping human texts makes the rate too low."
        )
        print("If you find that one isn't human, remove it and run this again with --force.")
        for id, score in suspects:
            print(one_line(f"  {id} (score {score:.3f})"))
    return 0


def _describe(name: str, calibration: "Calibration") -> None:
    from irm_edge.scoring.calibration import texts_needed

    texts, language = len(calibration.lengths), calibration.languages[0]
    print(f"Saved {name}: {texts:,} texts in the language {language!r}, for {calibration.setup}.")
    for rate in _RATES:
        if calibration.supports(rate):
            length = calibration.longest(rate)
            rough = "; rough, as it rests on few texts" if texts * rate < 3 else ""
            print(
                f"  --fpr {rate:<6g} measured up to {length:,} tokens, and extended beyond{rough}"
            )
        else:
            print(f"  --fpr {rate:<6g} not supported: it needs {texts_needed(rate):,} texts")
    rate = next(rate for rate in (0.01, 0.05) if calibration.supports(rate))
    setup = calibration.setup
    print(f"Use it with: --calibration {name} --fpr {rate:g} --model {setup.model}", end="")
    print("" if setup.quant == "q8_0" else f" --quant {setup.quant}", end="")
    print("" if setup.method == "centred" else f" --method {setup.method}")
