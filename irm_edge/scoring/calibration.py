"""The rewards of known human texts under one set-up, and their file format.

The file keeps rewards and not thresholds, so any rate can be asked of it later.
"""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from irm_edge.errors import SetupError, check_format
from irm_edge.results import Method
from irm_edge.scoring.rewards import Floats, Ints

FORMAT = 1
_AMPLE = 400  # texts; enough to place a 1% threshold


@dataclass(frozen=True)
class Setup:
    """Everything that scores depend on."""

    model: str
    quant: str
    method: Method
    cleaning: int
    fingerprint: str

    def __str__(self) -> str:
        return f"{self.model} ({self.quant}, {self.method})"


@dataclass(frozen=True, eq=False)
class Calibration:
    setup: Setup
    languages: tuple[str, ...]
    lengths: Ints  # scored tokens of each text, longest first
    rewards: NDArray[np.float16]  # a row a text, padded with zeros

    @classmethod
    def of(cls, setup: Setup, languages: Sequence[str], texts: Sequence[Floats]) -> "Calibration":
        ordered = sorted(texts, key=len, reverse=True)
        lengths = np.array([len(text) for text in ordered], np.int32)
        rewards = np.zeros((len(ordered), lengths[0]), np.float16)
        rewards[_filled(lengths)] = np.concatenate(ordered)
        return cls(setup, tuple(languages), lengths, rewards)

    def supports(self, fpr: float) -> bool:
        return texts_needed(fpr) <= len(self.lengths)

    def longest(self, fpr: float) -> int:
        """The greatest length that enough texts reach."""
        enough = max(min(_AMPLE, (len(self.lengths) + 1) // 2), texts_needed(fpr))
        return int(self.lengths[enough - 1])

    def openings(self, length: int) -> Floats:
        """The first `length` rewards of each text that has so many."""
        return self.rewards[: np.count_nonzero(self.lengths >= length), :length].astype(np.float32)

    def to_bytes(self) -> bytes:
        header = {
            "format": FORMAT,
            "setup": asdict(self.setup),
            "languages": self.languages,
        }
        buffer = io.BytesIO()
        np.savez(
            buffer,
            header=np.frombuffer(json.dumps(header).encode(), np.uint8),
            lengths=self.lengths.astype("<i4"),
            rewards=self.rewards[_filled(self.lengths)].astype("<f2"),
        )
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, name: str) -> "Calibration":
        try:
            arrays = np.load(io.BytesIO(data))
            header = json.loads(arrays["header"].tobytes())
            check_format(header["format"], FORMAT, f"The calibration {name}")
            lengths, rewards = arrays["lengths"], arrays["rewards"]
            if lengths.min() < 1 or lengths.sum() != len(rewards) or not np.isfinite(rewards).all():
                raise ValueError("bad numbers")
            texts = np.split(rewards, np.cumsum(lengths)[:-1])
            return cls.of(Setup(**header["setup"]), header["languages"], texts)
        except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as e:
            message = f"The calibration {name} is damaged. Make it or import it again."
            raise SetupError("bad_calibration", message) from e


def texts_needed(fpr: float) -> int:
    """The fewest texts among which a p-value can be as low as `fpr`."""
    return math.ceil(min(1 / fpr, 1e15) - 1e-9) - 1


def require_texts(texts: int, fpr: float) -> None:
    if texts < texts_needed(fpr):
        raise SetupError(
            "bad_option",
            f"A false-positive rate of {fpr:g} needs {texts_needed(fpr):,} calibration texts. "
            f"With {texts:,}, the lowest --fpr is {math.ceil(1e4 / (texts + 1)) / 1e4:g}.",
        )


def _filled(lengths: Ints) -> np.ndarray:
    return np.arange(lengths[0]) < lengths[:, None]
