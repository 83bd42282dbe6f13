"""`irm-edge doctor`"""

import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator

from irm_edge.errors import SetupError
from irm_edge.files import megabytes
from irm_edge.results import VERSION

Finding = tuple[str, str, bool]  # topic, text, and whether all is well

_SHOWN_FEATURES = (
    "AVX2",
    "FMA3",
    "F16C",
    "BMI2",
    "AVX512BW",
    "AVX512VNNI",
    "NEON",
    "ASIMDDP",
    "SVE",
)
_MEMORY_NEEDED = 550e6
_DISK_NEEDED = 1.2e9  # a first pull, when it has to convert


def doctor() -> int:
    """Check this machine and the store. Says how to mend what is wrong."""
    sound = True
    for topic, text, ok in (*_machine(), *_backend(), *_store()):
        print(f"{topic + ':':13}{'' if ok else 'PROBLEM: '}{text}")
        sound &= ok
    return 0 if sound else 2


def _machine() -> Iterator[Finding]:
    import psutil

    from irm_edge.engine.machine import cpu_features, usable_cores

    yield "irm-edge", f"{VERSION}, Python {platform.python_version()}, {platform.platform()}", True
    features = [name for name in _SHOWN_FEATURES if name in cpu_features()]
    yield "CPU", f"{platform.machine()} with {', '.join(features) or 'no wide vectors'}", True
    yield "Threads", f"{usable_cores()}, of {os.cpu_count()} processors", True
    try:
        memory = psutil.virtual_memory()
    except OSError:  # A bare root folder has no /proc.
        yield "Memory", "unknown", True
        return
    enough = memory.available > _MEMORY_NEEDED
    advice = "" if enough else ". Close other programs, or use --low-memory."
    yield (
        "Memory",
        f"{megabytes(memory.available)} free of {megabytes(memory.total)}{advice}",
        enough,
    )


def _backend() -> Iterator[Finding]:
    from irm_edge import engine

    # A llama.cpp built for another CPU can kill its process, so try it in a spare one first.
    probe = [sys.executable, "-P", "-c", "import llama_cpp; llama_cpp.llama_backend_init()"]
    if not getattr(sys, "frozen", False) and subprocess.run(probe, capture_output=True).returncode:
        mend = "pip install --force-reinstall --no-cache-dir --no-deps llama-cpp-python==0.3.38"
        yield "Back end", f"llama.cpp doesn't load here. Rebuild it: {mend}", False
        return
    try:
        backend = engine.backend()
    except SetupError as error:
        yield "Back end", error.message, False
        return
    yield "Back end", f"{backend.build}; on {backend.cpu}", True
    stock = "llama.cpp's own. On x86-64, reinstall irm-edge with a C compiler for faster ones."
    yield "Kernels", backend.kernel or stock, True
    none = "none that this llama.cpp can use. docs/install.md has the Metal and CUDA builds."
    yield "GPU", ", ".join(backend.gpus) or none, True


def _store() -> Iterator[Finding]:
    from irm_edge.cli.inventory import calibration_lines, model_lines
    from irm_edge.models.store import Store

    store = Store.locate()
    existing = next(path for path in (store.home, *store.home.absolute().parents) if path.exists())
    if not existing.is_dir():
        yield "Store", f"{existing} is a file. Set IRM_EDGE_HOME to a folder.", False
        return
    free, writable = shutil.disk_usage(existing).free, os.access(existing, os.W_OK)
    ok = bool(store.contents()) or (writable and free > _DISK_NEEDED)
    state = f"{megabytes(free)} free" if writable else "read-only"
    advice = (
        ""
        if ok
        else f". Set IRM_EDGE_HOME to a writable folder with {megabytes(int(_DISK_NEEDED))}."
    )
    yield "Store", f"{store.home} ({state}){advice}", ok
    if not store.contents():
        yield (
            "Models",
            "none yet. Run `irm-edge models pull`, or `irm-edge models import BUNDLE`.",
            True,
        )
    yield from (("Model", *line) for line in model_lines(store, every=False))
    yield from (("Calibration", *line) for line in calibration_lines(store))
