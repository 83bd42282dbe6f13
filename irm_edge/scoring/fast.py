"""When `--fast` may stop reading.

Stopping with no flag can only lower the false-positive rate. Stopping with a flag is an extra test,
so the rate is shared out between the looks, and their sum bounds the whole.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from irm_edge.scoring.judge import Judge, Judgement
from irm_edge.scoring.rewards import Floats

EARLY_LOOKS = 2  # after the first windows
EARLY_SHARE = 0.25
FINAL_SHARE = 1 - EARLY_LOOKS * EARLY_SHARE
# Reading stops when this share of human texts looks at least as suspicious: first window, later.
ORDINARY = (0.5, 0.2)


def read_until_safe(
    windows: Iterator[Floats], count: int, judge: Judge, fpr: float
) -> tuple[list[Floats], Judgement]:
    """The windows that had to be scored, out of `count`, and the judgement on them."""
    read: list[Floats] = []
    for window in windows:
        read.append(window)
        rewards = np.concatenate(read)
        if len(read) <= EARLY_LOOKS and judge.calibration.supports(fpr * EARLY_SHARE):
            early = _look(judge, rewards, fpr, EARLY_SHARE)
            if early.p_value <= fpr:
                return read, early
        final = _look(judge, rewards, fpr, FINAL_SHARE)
        is_ordinary = final.p_value * FINAL_SHARE > max(ORDINARY[len(read) > 1], fpr)
        if is_ordinary or len(read) == count:
            break
    return read, final


def _look(judge: Judge, rewards: Floats, fpr: float, share: float) -> Judgement:
    judgement = judge.judge(rewards, fpr * share)
    return replace(judgement, p_value=min(1.0, judgement.p_value / share))
