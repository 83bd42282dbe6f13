"""`irm-edge models`"""

import re
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from irm_edge.cli.console import ConsoleListener, say
from irm_edge.cli.options import Quant
from irm_edge.errors import SetupError
from irm_edge.files import megabytes
from irm_edge.reports.wording import one_line

if TYPE_CHECKING:
    from irm_edge.models.store import Store

app = Typer(help="Get, list, check and carry the models.", rich_markup_mode=None)

Name = Annotated[str | None, Argument(metavar="NAME", help="A pair's name.")]
Model = Annotated[str | None, Option(metavar="NAME", help="The same as giving NAME.")]


@app.command()
def pull(name: Name = None, model: Model = None, quant: Quant = None) -> None:
    """Download a pair, or mend a damaged one. With no name, the default."""
    from irm_edge.models import install
    from irm_edge.models.loading import ModelOptions, Recipe

    store = _store()
    recipe = Recipe.of(store, name or model, quant, None)
    with closing(ConsoleListener()) as listener:
        for pair in recipe.pairs:
            manifest = install.pull(store, pair, recipe.quant, ModelOptions().on_cpu(), listener)
            print(
                f"{pair.name} ({recipe.quant}) is ready: {megabytes(manifest.size)} in {store.home}"
            )


@app.command("list")
def list_() -> None:
    """Show the pairs and calibrations, and which are in the store."""
    from irm_edge.cli.inventory import calibration_lines, model_lines

    store = _store()
    print(f"Models (store: {store.home})")
    print(*(f"  {line}" for line, _ in model_lines(store, every=True)), sep="\n")
    print("Calibrations")
    print(*(f"  {line}" for line, _ in calibration_lines(store)), sep="\n")


@app.command()
def verify(name: Name = None, model: Model = None, quant: Quant = None) -> int:
    """Hash the stored files and repeat their self-test. With no name, all of them."""
    from irm_edge.models import self_test
    from irm_edge.models.loading import ModelOptions

    store, code = _store(), 0
    for stored in _stored(store, name or model, quant):
        try:
            manifest = store.require(*stored)
            store.verify(manifest, thorough=True)
            self_test.repeat(manifest, store.paths(manifest), ModelOptions().on_cpu())
            print("{} ({}) is sound.".format(*stored))
        except SetupError as error:
            say("{} ({}): {}".format(*stored, error))
            code = 2
    return code


@app.command()
def remove(name: Name = None, model: Model = None, quant: Quant = None) -> None:
    """Delete a pair from the store. Calibrations stay."""
    if not name and not model:
        raise SetupError(
            "bad_option", "Name the pair to remove. `irm-edge models list` shows them."
        )
    store = _store()
    chosen = _stored(store, name or model, quant)
    with store.workshop(ConsoleListener()):
        for stored in chosen:
            store.remove(*stored)
            print("Removed {} ({}).".format(*stored))


@app.command()
def add(
    name: Annotated[str, Argument(metavar="NAME", help="What --model will call the pair.")],
    base: Annotated[Path, Argument(metavar="BASE", help="The base model's GGUF file.")],
    instruct: Annotated[Path, Argument(metavar="INSTRUCT", help="The instruct model's GGUF file.")],
    prefix: Annotated[
        str | None,
        Option(
            metavar="TEXT", help="Text or token ids before each window.  [default: the base's BOS]"
        ),
    ] = None,
    frame: Annotated[
        str | None,
        Option(metavar="TEXT", help="The chat opening for `centred`; \\n is a new line."),
    ] = None,
) -> None:
    """Copy two local GGUF files into the store as a pair. Without a frame, its method is irm."""
    from irm_edge.models import install
    from irm_edge.models.loading import ModelOptions

    ids = re.fullmatch(r"\[?(\d{1,9}(?:[, ]+\d{1,9})*)\]?", prefix or "")
    lead = tuple(map(int, re.findall(r"\d+", ids[1]))) if ids else _unescape(prefix)
    files = {"base": base, "instruct": instruct}
    runtime = ModelOptions().on_cpu()
    manifest = install.add(
        _store(), name, files, lead, _unescape(frame), runtime, ConsoleListener()
    )
    print(
        f"Added {name} ({manifest.quant}). For verdicts, run `irm-edge calibrate --model {name}`."
    )


@app.command()
def export(
    output: Annotated[Path, Option(metavar="FILE", help="The bundle to write.")],
    name: Name = None,
    model: Model = None,
    quant: Quant = None,
) -> None:
    """Write a bundle for a machine with no network. With no name, everything in the store."""
    from irm_edge.models import bundle

    store = _store()
    chosen = _stored(store, name or model, quant)
    chosen += [(other, q) for n, q in chosen for other in store.resolve(n, q)[0].partners]
    manifests = [store.require(*stored) for stored in dict.fromkeys(chosen)]
    carried = bundle.export(store, manifests, output)
    print(f"Wrote {output} ({megabytes(output.stat().st_size)}).")
    _list_contents([(manifest.name, manifest.quant) for manifest in manifests], carried)


@app.command("import")
def import_(file: Annotated[Path, Argument(metavar="FILE", help="A bundle.")]) -> None:
    """Verify a bundle and put its contents into the store."""
    from irm_edge.models import bundle
    from irm_edge.models.loading import ModelOptions

    store = _store()
    manifests, carried = bundle.import_(store, file, ModelOptions().on_cpu(), ConsoleListener())
    print(f"Imported into {store.home}.")
    _list_contents([(manifest.name, manifest.quant) for manifest in manifests], carried)


def _store() -> "Store":
    from irm_edge.models.store import Store

    return Store.locate()


def _stored(store: "Store", name: str | None, quant: str | None) -> list[tuple[str, str]]:
    found = [pair for pair in store.contents(name and name.lower()) if quant in (None, pair[1])]
    if not found:
        what = f"no {name}" if name else "no models"
        at = f" at {quant}" if quant else ""
        raise SetupError("model_missing", f"The store has {what}{at}. See `irm-edge models list`.")
    return found


def _unescape(text: str | None) -> str | None:
    return text.replace("\\n", "\n") if text else None


def _list_contents(pairs: list[tuple[str, str]], calibrations: list[str]) -> None:
    print("  Models:", ", ".join(f"{name} ({quant})" for name, quant in pairs))
    print("  Calibrations:", one_line(", ".join(calibrations)) or "none")
