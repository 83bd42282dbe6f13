"""How a text is cut into windows, and which of its tokens count."""

import numpy as np

from irm_edge.results import Method
from irm_edge.scoring.rewards import Ints

WINDOW = 256
# A window's first rewards are noisy under `centred`; the paper's method keeps every token.
SKIPPED: dict[Method, int] = {"centred": 4, "irm": 0}


def split(tokens: Ints) -> list[Ints]:
    return [tokens[start : start + WINDOW] for start in range(0, len(tokens), WINDOW)]


def scored_positions(tokens: int, method: Method) -> Ints:
    """Indexes of the tokens that count, in a text of this many."""
    positions = np.arange(tokens, dtype=np.int32)
    return positions[positions % WINDOW >= SKIPPED[method]]


def scored_per_window(method: Method) -> int:
    return WINDOW - SKIPPED[method]
