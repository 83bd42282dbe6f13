"""The reward of each token, from the two models' logits. Both functions overwrite their inputs."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int32]


def irm(tokens: Ints, base: Floats, instruct: Floats) -> Floats:
    """The paper's reward: how much more probable the instruct model finds each token."""
    return _log_probability(tokens, instruct) - _log_probability(tokens, base)


def centred(tokens: Ints, base: Floats, instruct: Floats) -> Floats:
    """The same reward, less what the base model's own choice would have earned."""
    difference = np.subtract(instruct, base, out=instruct)
    base -= base.max(axis=1, keepdims=True)
    weights = np.exp(base, out=base)
    expected: Floats = np.vecdot(weights, difference) / weights.sum(axis=1)
    return pick(difference, tokens) - expected


def pick(rows: Floats, tokens: Ints) -> Floats:
    return rows[np.arange(len(tokens)), tokens]


def _log_probability(tokens: Ints, logits: Floats) -> Floats:
    logits -= logits.max(axis=1, keepdims=True)
    chosen = pick(logits, tokens)
    total: Floats = np.exp(logits, out=logits).sum(axis=1)
    return chosen - np.log(total)
