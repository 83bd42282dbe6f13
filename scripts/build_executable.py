"""Build a folder that runs irm-edge with no Python. It takes about ten minutes the first time.

python scripts/build_executable.py [--with-models] [--output dist]
"""

import argparse
import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# A stated baseline, never the build machine's own CPU. engine/machine.py checks the same list.
X86_64_V3 = ("SSE42", "AVX", "AVX2", "FMA", "F16C", "BMI2")
CMAKE_OFF = ("GGML_NATIVE", "LLAVA_BUILD", "LLAMA_OPENSSL")
LIST_LICENCES = """import importlib.metadata as m, json, re
wanted = re.compile("LICEN[CS]E|COPYING|NOTICE", re.I)
print(json.dumps({
    f"{d.name}-{d.version}": [
        d.metadata.get("License-Expression") or (d.metadata.get("License") or "")[:200],
        [str(f.locate()) for f in d.files if wanted.search(str(f)) and ".py" not in f.suffix],
    ]
    for d in m.distributions() if d.name not in ("pip", "irm-edge")
}))"""


def run(*command: object, **options) -> None:
    subprocess.run(list(map(str, command)), check=True, **options)


def make_environment(work: Path) -> Path:
    python = work / "venv" / ("Scripts" if os.name == "nt" else "bin") / "python"
    venv.create(work / "venv", with_pip=True, clear=True)
    if not (wheels := list(work.glob("llama_cpp_python-*.whl"))):
        flags = [f"-D{name}=OFF" for name in CMAKE_OFF]
        if platform.machine().lower() in ("x86_64", "amd64"):
            flags += [f"-DGGML_{name}=ON" for name in X86_64_V3]
        project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
        pin = next(line for line in project["dependencies"] if line.startswith("llama-cpp-python"))
        # pip's cache may hold a wheel built for this machine alone.
        fresh = ("--no-cache-dir", "--no-deps", "--no-binary", "llama-cpp-python")
        environment = os.environ | {"CMAKE_ARGS": " ".join(flags)}
        run(python, "-m", "pip", "wheel", *fresh, "-w", work, pin, env=environment)
        wheels = list(work.glob("llama_cpp_python-*.whl"))
    run(python, "-m", "pip", "install", "--quiet", *wheels, ROOT, "pyinstaller")
    return python


def freeze(python: Path, work: Path, output: Path) -> Path:
    entry = shutil.copyfile(ROOT / "irm_edge" / "__main__.py", work / "entry.py")
    options = ["--noconfirm", "--name", "irm-edge", "--distpath", output, "--log-level", "WARN"]
    options += ["--collect-submodules", "irm_edge", "--collect-binaries", "llama_cpp"]
    options += ["--copy-metadata", "odfdo"]  # It looks up its own version when imported.
    for package in ("irm_edge", "py3langid", "odfdo", "docx"):
        options += ["--collect-data", package]
    for unused in ("hf_xet", "setuptools", "tkinter", "readline"):
        options += ["--exclude-module", unused]
    run(python, "-m", "PyInstaller", *options, entry, cwd=work)
    return output / "irm-edge"


def collect_licences(python: Path, work: Path, folder: Path) -> None:
    found = json.loads(subprocess.check_output([python, "-P", "-c", LIST_LICENCES]))
    interpreter = Path(os.__file__).with_name("LICENSE.txt")
    interpreter = interpreter if interpreter.exists() else Path(sys.base_prefix, "LICENSE.txt")
    found[f"Python-{platform.python_version()}"] = ["PSF-2.0", [interpreter]]
    found |= system_licences(work)
    found["llama.cpp"] = ["MIT", [ROOT / "scripts" / "llama.cpp-licence.txt"]]
    with (folder / "THIRD-PARTY-LICENCES.txt").open("w", encoding="utf-8") as out:
        for name, (summary, files) in sorted(found.items()):
            print(f"{'=' * 79}\n{name}\n{summary}\n", file=out)
            for file in files:
                print(Path(file).read_text(encoding="utf-8", errors="replace"), file=out)


def system_licences(work: Path) -> dict[str, list]:
    """For the libraries that PyInstaller took from a Debian-like system."""
    if not shutil.which("dpkg"):
        print("Add the licences of the system libraries in _internal by hand.", file=sys.stderr)
        return {}
    contents = (work / "build" / "irm-edge" / "COLLECT-00.toc").read_text(encoding="utf-8")
    patterns = [f"*/{name}" for name in re.findall(r"'(?:/usr)?/lib/[^']*/([^'/]+)'", contents)]
    owners = subprocess.run(["dpkg", "-S", *patterns], capture_output=True, text=True).stdout
    notices = {
        name: Path("/usr/share/doc", name, "copyright")
        for name in re.findall(r"^([^: ]+):", owners, re.M)
    }
    return {name: ["", [notice]] for name, notice in notices.items() if notice.exists()}


def oldest_glibc(files: list[Path]) -> str:
    """The newest symbol version that any binary names."""
    binaries = (
        data
        for file in files
        if file.suffix != ".gguf" and (data := file.read_bytes())[:4] == b"\x7fELF"
    )
    return f"2.{max(int(n) for data in binaries for n in re.findall(rb'GLIBC_2[.]([0-9]+)', data))}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--with-models", action="store_true", help="include the default pair")
    parser.add_argument("--output", type=Path, default=ROOT / "dist")
    parser.add_argument("--work", type=Path, default=ROOT / "build" / "executable")
    args = parser.parse_args()
    work = args.work.resolve()
    work.mkdir(parents=True, exist_ok=True)

    python = make_environment(work)
    folder = freeze(python, work, args.output.resolve())
    collect_licences(python, work, folder)
    shutil.copytree(ROOT / "docs", folder / "docs")
    if args.with_models:
        store = folder / "store"
        run(folder / "irm-edge", "models", "pull", env=os.environ | {"IRM_EDGE_HOME": str(store)})
        (store / "lock").unlink(missing_ok=True)
        shutil.copy(ROOT / "irm_edge/data/licences/Apache-2.0.txt", store / "SmolLM2-LICENCE.txt")

    files = sorted(path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    with (folder / "SHA256SUMS").open("w", encoding="utf-8", newline="\n") as sums:
        for file in files:
            if file.name == "manifest.json":  # It notes when the weights were last hashed.
                continue
            digest = hashlib.sha256(file.read_bytes()).hexdigest()
            print(f"{digest}  {file.relative_to(folder).as_posix()}", file=sums)
    print(f"{folder}: {sum(file.stat().st_size for file in files) / 1e6:.0f} MB")
    if sys.platform == "linux":
        print(f"It needs glibc {oldest_glibc(files)} or later.")


if __name__ == "__main__":
    main()
