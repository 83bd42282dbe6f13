"""What this machine offers, found without loading llama.cpp."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from irm_edge.errors import SetupError

# The x86-64-v3 level, which the standalone build is compiled for.
BASELINE = ("AVX", "AVX2", "FMA3", "F16C", "BMI2")


def cpu_features() -> set[str]:
    """Instruction sets that the CPU and the operating system both support."""
    from numpy._core._multiarray_umath import __cpu_features__  # type: ignore[import-not-found]

    return {name for name, present in __cpu_features__.items() if present}


def require_supported_cpu() -> None:
    """Refuse to load the standalone build's llama.cpp on a CPU that it would crash."""
    if not getattr(sys, "frozen", False):
        return
    features = cpu_features()
    if "SSE2" in features and (missing := [name for name in BASELINE if name not in features]):
        raise SetupError(
            "unsupported_cpu",
            f"This build needs a CPU with {', '.join(missing)}. Install irm-edge with pip "
            "instead, which compiles llama.cpp for this machine.",
        )


def usable_cores() -> int:
    """Physical cores, capped by affinity and cgroup quota: spare threads slow llama.cpp a lot."""
    import psutil

    limits = [os.cpu_count() or 1, *cgroup_quotas()]
    with suppress(OSError):  # A bare root folder has no /proc.
        limits.append(psutil.cpu_count(logical=False) or limits[0])
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    return max(1, min(limits))


def cgroup_quotas(root: Path = Path("/")) -> Iterator[int]:
    """Whole cores allowed by this process's cgroup and each one above it."""
    mount = root / "sys/fs/cgroup"
    groups = [Path()]
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text(encoding="utf-8").splitlines():
            own = Path(line.split(":", 2)[-1].lstrip("/"))
            groups += [own, *own.parents]
    for group in set(groups):
        version_2 = [mount / group / "cpu.max"]
        version_1 = [mount / "cpu" / group / f"cpu.cfs_{part}_us" for part in ("quota", "period")]
        for files in (version_2, version_1):
            with suppress(OSError, ValueError):  # No such controller, or the word "max".
                quota, period = map(int, " ".join(f.read_text() for f in files).split())
                if quota > 0:
                    yield math.floor(quota / period)
