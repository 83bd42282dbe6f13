"""Tokens to logits. Only `llama` imports llama_cpp, and only when a model is opened."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from irm_edge.engine.machine import require_supported_cpu
from irm_edge.errors import SetupError


@dataclass(frozen=True)
class EngineOptions:
    threads: int = 1
    gpu_layers: int = 0  # -1 offloads all of them
    rows: int = 64  # the most tokens in one call
    context: int = 512
    tokenizer: bool = True  # Without one, only `logits` is of use.


@dataclass(frozen=True)
class Identity:
    """What two halves of a pair have in common."""

    shape: str
    quant: str

    def __str__(self) -> str:
        return f"{self.shape} at {self.quant}"


class Engine(Protocol):
    """One loaded model. Not for use from two threads at once."""

    def tokenize(self, text: bytes, *, special: bool = False) -> list[int]:
        """Tokens of `text`, with nothing added. Control tokens are parsed only if `special`."""

    def piece(self, token: int) -> bytes:
        """The bytes that a token stands for."""

    def vocabulary(self) -> list[bytes]:
        """Every token's name, by id."""

    def identity(self) -> Identity:
        """The model's shape and weight type."""

    def first_token(self) -> int:
        """The token that the file says a text starts with."""

    def logits(self, tokens: Sequence[int], position: int) -> NDArray[np.float32]:
        """Read `tokens` after the first `position` tokens read so far, and forget the rest.

        The result has a row a token. The caller may overwrite it; the next call does.
        """

    def close(self) -> None:
        """Free the model."""


@dataclass(frozen=True)
class Backend:
    """The installed llama.cpp."""

    build: str
    cpu: str
    gpus: list[str]
    kernel: str | None  # None when llama.cpp's own kernels are in use


def open_engine(path: Path, options: EngineOptions) -> Engine:
    require_supported_cpu()
    from irm_edge.engine.llama import LlamaEngine

    return LlamaEngine(path, options)


def backend() -> Backend:
    require_supported_cpu()
    from irm_edge.engine.llama import describe

    return describe()


def require_gpu() -> str:
    """The name of the GPU that llama.cpp would use."""
    if not (gpus := backend().gpus):
        raise SetupError(
            "no_gpu", "llama.cpp finds no GPU: it was built for the CPU alone, or there is none."
        )
    return gpus[0]
