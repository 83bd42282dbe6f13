"""From options to loaded models: find the files, pick the device, and give rewards."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

import numpy as np

from irm_edge import engine
from irm_edge.engine.machine import usable_cores
from irm_edge.errors import SetupError, os_errors
from irm_edge.models import install, registry, self_test
from irm_edge.models.cache import ScoreCache
from irm_edge.models.manifest import Manifest
from irm_edge.models.registry import Pair
from irm_edge.models.store import Store
from irm_edge.results import Device, Listener, Method
from irm_edge.scorer import Pass, Runtime, Scorer, Tokens
from irm_edge.scoring import windows
from irm_edge.scoring.calibration import Setup
from irm_edge.scoring.rewards import Floats, Ints
from irm_edge.text.clean import CLEANING_VERSION

_MOST_LAYERS = 999


@dataclass(frozen=True)
class ModelOptions:
    """How to get and run the models."""

    threads: int | None = None
    device: Device = "auto"
    gpu_layers: int | None = None
    low_memory: bool = False
    pull: bool = False
    cache: bool = False

    def __post_init__(self) -> None:
        _require_choice("device", self.device, get_args(Device))
        if self.threads is not None and self.threads < 1:
            raise SetupError("bad_option", "The number of threads must be 1 or more.")
        if self.gpu_layers is not None and not -1 <= self.gpu_layers <= _MOST_LAYERS:
            raise SetupError(
                "bad_option", "The number of GPU layers must be 0 to 999, or -1 for all."
            )
        if self.gpu_layers is not None and self.device == ("cpu" if self.gpu_layers else "gpu"):
            raise SetupError("bad_option", "The device and the number of GPU layers disagree.")

    def on_cpu(self) -> Runtime:
        # More threads than processors only spin against each other.
        threads = min(self.threads or usable_cores(), os.cpu_count() or 1)
        return Runtime(threads, 0, self.low_memory)


def _require_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise SetupError("bad_option", f"The {name} must be one of: {', '.join(choices)}.")


@dataclass(frozen=True)
class Recipe:
    """Which pairs give a set-up's rewards, and how."""

    pairs: tuple[Pair, ...]
    quant: str
    method: Method
    clip: tuple[float, float] | None

    @classmethod
    def of(
        cls, store: Store, model: str | None, quant: str | None, method: Method | None
    ) -> "Recipe":
        pair, quant = store.resolve(model, quant)
        method = method or pair.default_method
        _require_choice("method", method, get_args(Method))
        if pair.name in registry.load().pairs:
            _require_choice("weight type", quant, registry.QUANTS)
        if method == "irm":  # The paper's method, with no additions.
            return cls((pair,), quant, method, None)
        if not pair.frame:
            raise SetupError("bad_option", f"{pair.name} has no frame, so its only method is irm.")
        partners = [registry.load().pairs[name] for name in pair.partners]
        return cls((pair, *partners), quant, method, pair.clip)

    @property
    def name(self) -> str:
        return self.pairs[0].name

    def setup(self, manifests: Sequence[Manifest]) -> Setup:
        """Changes when scores would. Files that passed a pinned self-test count as the same."""
        parts: list[object] = [windows.WINDOW, windows.SKIPPED[self.method], self.clip]
        for pair, manifest in zip(self.pairs, manifests, strict=True):
            parts += [pair.prefix, pair.frame]
            if self.quant not in pair.self_test:
                parts += [file.sha256 for file in manifest.files.values()]
        fingerprint = hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
        return Setup(self.name, self.quant, self.method, CLEANING_VERSION, fingerprint)


def obtain(
    store: Store, recipe: Recipe, runtime: Runtime, listener: Listener, *, pull: bool
) -> list[Manifest]:
    """The recipe's pairs from the store. Only a missing one is ever downloaded."""
    manifests = []
    for pair in recipe.pairs:
        if pull and not store.manifest(pair.name, recipe.quant):
            install.pull(store, pair, recipe.quant, runtime, listener)
        manifest = store.require(pair.name, recipe.quant)
        store.verify(manifest)
        manifests.append(manifest)
    return manifests


def choose_device(
    store: Store,
    manifests: Sequence[Manifest],
    options: ModelOptions,
    listener: Listener,
) -> tuple[Runtime, str]:
    """Where to run, and why. A GPU is used only once it has matched the CPU's self-test."""
    runtime = options.on_cpu()
    if options.device == "cpu" or options.gpu_layers == 0:
        return runtime, "The CPU was asked for."
    try:
        gpu = engine.require_gpu()
        on_gpu = replace(runtime, gpu_layers=options.gpu_layers or -1)
        for manifest in manifests:
            self_test.repeat(manifest, store.paths(manifest), on_gpu)
    except SetupError as error:
        if error.code in ("unsupported_cpu", "bad_option"):
            raise
        if options.device == "gpu":
            raise SetupError("no_gpu", f"No GPU can be used. {error}") from error
        # Most machines have no GPU build, and their users needn't hear so on every run.
        if error.code != "no_gpu" or options.gpu_layers:
            listener.say(f"Using the CPU. {error}")
        return runtime, str(error)
    return on_gpu, f"{gpu} passed the self-test."


def cache_key(name: str, passes: Sequence[Pass]) -> str:
    """Stored files are named by their hash, so this identifies the weights too."""
    return repr([name, *((each.path.name, each.lead) for each in passes)])


class RewardModel:
    """A recipe's models, loaded. Not for use from two threads at once."""

    def __init__(
        self, store: Store, recipe: Recipe, options: ModelOptions, listener: Listener
    ) -> None:
        self._recipe = recipe
        self._scorers: dict[str, Scorer] = {}
        with os_errors(), ExitStack() as stack:
            manifests = obtain(store, recipe, options.on_cpu(), listener, pull=options.pull)
            self.setup = recipe.setup(manifests)
            self.runtime, self.device_reason = choose_device(store, manifests, options, listener)
            self._cache = (
                stack.enter_context(closing(ScoreCache(store.home))) if options.cache else None
            )
            for pair, manifest in zip(recipe.pairs, manifests, strict=True):
                passes = self_test.passes(pair, store.paths(manifest), recipe.method)
                scorer = stack.enter_context(Scorer(passes, self.runtime))
                self._scorers[cache_key(recipe.method, passes)] = scorer
            self.close = stack.pop_all().close

    def tokenize(self, text: str) -> Tokens:
        return next(iter(self._scorers.values())).tokenize(text)

    def rewards(self, window: Ints) -> Floats:
        """The rewards of the tokens that count in one window."""
        skipped = windows.SKIPPED[self._recipe.method]
        if len(window) <= skipped:
            return np.zeros(0, np.float32)
        each = []
        for key, scorer in self._scorers.items():
            compute = partial(scorer.measure, window, self_test.REDUCERS[self._recipe.method])
            each.append(self._cache.get(key, window, compute) if self._cache else compute())
        values = np.clip(each, *self._recipe.clip) if self._recipe.clip else np.array(each)
        return np.asarray(values.mean(axis=0)[skipped:], np.float32)
