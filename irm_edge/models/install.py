"""Put a pair into the store, from the hub or from local files, once it has passed its checks."""

import shutil
from contextlib import closing
from pathlib import Path

from irm_edge import engine
from irm_edge.errors import SetupError
from irm_edge.models import download, registry, self_test
from irm_edge.models.manifest import Manifest, check_name
from irm_edge.models.registry import HALVES, Pair
from irm_edge.models.store import Store, describe
from irm_edge.results import Listener
from irm_edge.scorer import Lead, Runtime


def pull(store: Store, pair: Pair, quant: str, runtime: Runtime, listener: Listener) -> Manifest:
    """Make sure that the store has a whole copy of the pair."""
    with store.workshop(listener) as scratch:
        if manifest := _intact(store, pair.name, quant):
            return manifest
        ready_made = pair.gguf.get(quant)
        if not ready_made and not (pair.checkpoint and quant in registry.QUANTS):
            raise SetupError("model_missing", f"There is no download for {pair.name} at {quant}.")
        listener.say(f"Getting {pair.name} ({quant}) from huggingface.co. This happens once.")
        if ready_made:
            try:
                staged = {
                    half: download.fetch(source, store.downloads, listener) / name
                    for half, source in ready_made.items()
                    for name in source.files
                }
                manifest = _admit(store, pair, quant, staged, "downloaded", runtime)
            except SetupError as error:
                if not pair.checkpoint or error.code in ("unsupported_cpu", "bad_option"):
                    raise
                listener.say(f"The ready-made files can't be used: {error}")
        if not manifest:
            staged = _convert(store, pair, quant, scratch, listener)
            manifest = _admit(store, pair, quant, staged, "converted", runtime)
        shutil.rmtree(store.downloads, ignore_errors=True)
        return manifest


def add(
    store: Store,
    name: str,
    files: dict[str, Path],
    prefix: Lead | None,
    frame: str | None,
    runtime: Runtime,
    listener: Listener,
) -> Manifest:
    """Copy two GGUF files into the store as a pair called `name`."""
    if check_name(name) in registry.load().pairs:
        raise SetupError("bad_option", f"{name} is a built-in name. Choose another.")
    shapes = []
    for path in files.values():
        path.stat()  # A missing file should be reported as missing, not as damaged.
        with closing(engine.open_engine(path, engine.EngineOptions())) as model:
            shapes.append(model.identity())
            prefix = prefix or (model.first_token(),)
    if shapes[0] != shapes[1]:
        raise SetupError(
            "model_mismatch", f"The halves don't match: one is {shapes[0]}, the other {shapes[1]}."
        )
    assert prefix
    quant = shapes[0].quant
    with store.workshop(listener) as scratch:
        if any(_intact(store, *stored) for stored in store.contents(name)):
            raise SetupError("bad_option", f"{name} exists. Remove it first, or use another name.")
        staged = {half: shutil.copyfile(path, scratch / half) for half, path in files.items()}
        pair = Pair(name, "added", "as stated by its source", prefix, frame)
        return _admit(store, pair, quant, staged, "added", runtime)


def _intact(store: Store, name: str, quant: str) -> Manifest | None:
    try:
        if manifest := store.manifest(name, quant):
            store.verify(manifest, thorough=True)
    except SetupError as error:
        if error.code != "model_damaged":
            raise
        return None
    return manifest


def _convert(
    store: Store, pair: Pair, quant: str, scratch: Path, listener: Listener
) -> dict[str, Path]:
    from irm_edge.models.convert import convert

    listener.say("Downloading the maker's weights, to convert them here.")
    try:
        folders = [download.fetch(pair.checkpoint[h], store.downloads, listener) for h in HALVES]
    except SetupError as error:
        advice = "Check the connection, or bring a bundle for `irm-edge models import`."
        raise SetupError(error.code, f"{error} {advice}") from error
    for half, folder in zip(HALVES, folders, strict=True):
        listener.say(f"Converting the {half} model to {quant}.")
        convert(folder, scratch / half, quant)
    return {half: scratch / half for half in HALVES}


def _admit(
    store: Store, pair: Pair, quant: str, staged: dict[str, Path], origin: str, runtime: Runtime
) -> Manifest:
    files = {half: describe(path) for half, path in staged.items()}
    if files["base"].sha256 == files["instruct"].sha256:
        raise SetupError("model_mismatch", "The two halves are the same file.")
    self_test.require_shared_vocabulary(staged)
    score = self_test.run(pair, staged, runtime, pair.self_test.get(quant))
    manifest = Manifest(
        pair.name, quant, origin, pair.licence, pair.prefix, pair.frame, score, files
    )
    return store.commit(manifest, staged)
