"""Time whole processes in turn, on the same pair and texts. Needs Unix and an idle machine.

python scripts/benchmark.py CORPUS/test.jsonl --peer-python PYTHON_WITH_TORCH_AND_TRANSFORMERS
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from irm_edge import engine
from irm_edge.models.store import Store
from irm_edge.text.clean import clean

IRM_EDGE = [sys.executable, "-P", "-m", "irm_edge"]
CHECK = [*IRM_EDGE, "check", "--json", "--offline"]
PEER = str(Path(__file__).with_name("peer.py"))
OPERATIONS_A_TOKEN = 2 * 2 * 134.5e6  # two models; a multiply and an add for each weight
# A small process starts the command, since a child's peak memory begins at its parent's size.
LAUNCH = """import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stderr=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
sys.exit(bool(status))"""
MULTIPLY = """import time, torch, sys
torch.set_num_threads(int(sys.argv[1]))
a = torch.rand(2048, 2048)
def once():
    start = time.perf_counter(); a @ a
    return time.perf_counter() - start
print(2 * 2048**3 / min(once() for _ in range(12)))"""


def write_texts(corpus: Path, folder: Path) -> dict[str, list[str]]:
    """Cleaned texts, so that every program reads the same tokens."""
    records = map(json.loads, corpus.read_text(encoding="utf-8").split("\n")[:-1])
    texts = [clean(record["text"]).prose.text.split() for record in records]
    essays = [words[:500] for words in texts if len(words) >= 500][:12]
    sets = {
        "one": essays[:1],
        "twelve": essays,
        "tenfold": [[word for words in essays[:10] for word in words]],
        "long": [words for words in texts if len(words) > 1000][:8],
    }
    paths = {}
    for name, members in sets.items():
        paths[name] = [str(folder / f"{name}-{index}.txt") for index in range(len(members))]
        for path, words in zip(paths[name], members, strict=True):
            Path(path).write_text(" ".join(words), encoding="utf-8")
    return paths


def measure(command: list[str], kernel: str) -> tuple[float, float, list[dict]]:
    """Seconds, peak MiB and results."""
    environment = os.environ | {"IRM_EDGE_KERNEL": kernel}
    launcher = [sys.executable, "-S", "-c", LAUNCH, *command]
    *rows, figures = subprocess.check_output(launcher, env=environment, text=True).splitlines()
    return *map(float, figures.split()), [json.loads(row) for row in rows]


def serve_latency(paths: list[str], threads: str) -> list[float]:
    command = [*IRM_EDGE, "serve", "--threads", threads]
    seconds = []
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        for request in [{"op": "info"}, *({"path": path} for path in paths)]:
            start = time.perf_counter()
            print(json.dumps(request), file=server.stdin, flush=True)
            assert "error" not in json.loads(server.stdout.readline())
            seconds.append(time.perf_counter() - start)
    return seconds


def plan(args: argparse.Namespace) -> list[tuple[str, list[str], str, tuple[str, ...]]]:
    """Each program's name, command, kernel and sets of texts."""
    store = Store.locate()
    files = map(str, store.paths(store.require("smollm2-135m", "q8_0")).values())
    ours, both = [*CHECK, "--threads", args.threads], ("one", "twelve")
    models = [args.base, args.instruct, args.threads]
    programs = [
        ("irm-edge", ours, "", both),
        ("transformers, float32", [args.peer_python, PEER, "float32", *models], "", both),
        ("irm-edge --threads 1", [*CHECK, "--threads", "1"], "", ("twelve",)),
    ]
    once = [
        ("irm-edge", ours, "", ("tenfold", "long")),
        ("irm-edge --fast", [*ours, "--fast"], "", ("long",)),
        ("irm-edge --low-memory", [*ours, "--low-memory"], "", both),
        # One essay only: this is very slow on a CPU with no bfloat16 instructions.
        ("transformers, bfloat16", [args.peer_python, PEER, "bfloat16", *models], "", ("one",)),
        (
            "Llama(logits_all=True)",
            [sys.executable, PEER, "logits_all", *files, args.threads],
            "",
            both,
        ),
        ("irm-edge, llama.cpp's kernels", ours, "off", both),
    ]
    return programs * args.repeats + once


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="JSON Lines with twelve texts of 500 words")
    parser.add_argument("--peer-python", default=sys.executable)
    parser.add_argument("--base", default="HuggingFaceTB/SmolLM2-135M")
    parser.add_argument("--instruct", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--threads", default="2")
    parser.add_argument("--repeats", type=int, default=3, help="for the main comparisons")
    args = parser.parse_args()

    results: dict[tuple[str, str], list] = {}
    with tempfile.TemporaryDirectory() as folder:
        texts = write_texts(args.corpus, Path(folder))
        for name, command, kernel, sets in plan(args):
            for each in sets:
                results.setdefault((each, name), []).append(measure(command + texts[each], kernel))
        start_up, *latencies = serve_latency(texts["twelve"], args.threads)
    rate = float(subprocess.check_output([args.peer_python, "-c", MULTIPLY, args.threads]))

    backend = engine.backend()
    print(f"{backend.cpu}, {args.threads} threads, {backend.kernel} kernels; {backend.build}\n")
    print("| Texts | Program | Runs | Seconds (median) | Range | Peak MiB | Mean score |")
    print("|---|---|---|---|---|---|---|")
    for key in sorted(results, key=lambda key: list(texts).index(key[0])):
        seconds, peaks, rows = zip(*results[key], strict=True)
        times = f"{statistics.median(seconds):.1f} | {min(seconds):.1f} to {max(seconds):.1f}"
        score = statistics.fmean(row["score"] for row in rows[0])
        print(f"| {' | '.join(key)} | {len(seconds)} | {times} | {max(peaks):.0f} | {score:.3f} |")
    speed = sum(row["tokens"] for row in results["twelve", "irm-edge"][0][2]) / sum(latencies)
    latency, reached = statistics.median(latencies), speed * OPERATIONS_A_TOKEN
    print(f"\nserve: ready in {start_up:.2f} s, then a median of {latency:.2f} s an essay")
    print(f"{speed:.0f} tokens a second, or {reached / 1e9:.0f} billion operations:", end=" ")
    print(f"{reached / rate:.0%} of PyTorch's float32 matrix-multiply rate ({rate / 1e9:.0f})")


if __name__ == "__main__":
    main()
