"""The pairs described in models.toml."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from irm_edge.results import Method
from irm_edge.scorer import Lead

DATA = Path(__file__).parent.parent / "data"
HALVES = ("base", "instruct")
QUANTS = ("q8_0", "f16", "q4_0")


@dataclass(frozen=True)
class Source:
    """Files in a Hugging Face repository."""

    repo: str
    files: dict[str, str]  # name to SHA-256, which is empty if it isn't pinned
    revision: str = "main"


@dataclass(frozen=True)
class Pair:
    name: str
    about: str
    licence: str
    prefix: Lead
    frame: str | None = None
    partners: tuple[str, ...] = ()  # Under `centred`, their rewards are averaged in.
    clip: tuple[float, float] | None = None  # Under `centred`, bounds on each token's reward.
    self_test: dict[str, float] = field(default_factory=dict)  # by weight type
    # A third of the spread of human scores. Kernels differ by less, and wrong weights by more.
    tolerance: float = 0.02
    gguf: dict[str, dict[str, Source]] = field(default_factory=dict)  # by weight type and half
    checkpoint: dict[str, Source] = field(default_factory=dict)  # by half

    @property
    def default_method(self) -> Method:
        return "centred" if self.frame else "irm"


@dataclass(frozen=True)
class Registry:
    default: str
    pairs: dict[str, Pair]


@cache
def load() -> Registry:
    path = DATA / "models.toml"
    if not path.exists():  # In a checkout, it is at the top level.
        path = DATA.parent.parent / "models.toml"
    table = tomllib.loads(path.read_text(encoding="utf-8"))
    return Registry(table["default"], {n: _pair(n, t) for n, t in table["pairs"].items()})


def as_lead(value: str | list[int]) -> Lead:
    return value if isinstance(value, str) else tuple(value)


def _pair(name: str, table: dict[str, Any]) -> Pair:
    def sources(halves: dict[str, Any]) -> dict[str, Source]:
        return {half: Source(**source) for half, source in halves.items()}

    parsed: dict[str, Any] = {
        "prefix": as_lead(table["prefix"]),
        "partners": tuple(table.get("partners", ())),
        "clip": tuple(table.get("clip", ())) or None,
        "gguf": {quant: sources(halves) for quant, halves in table.get("gguf", {}).items()},
        "checkpoint": sources(table.get("checkpoint", {})),
    }
    return Pair(name, **table | parsed)
