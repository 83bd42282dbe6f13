import json
import os
import shutil
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import fakes
import jsonschema
import platformdirs
import pytest

from irm_edge import Detector, Listener
from irm_edge.cli.app import run
from irm_edge.evaluation import calibrate
from irm_edge.models import calibrations, install
from irm_edge.models.loading import ModelOptions, Recipe, RewardModel
from irm_edge.models.store import Store
from irm_edge.scorer import Runtime
from irm_edge.scoring.calibration import Calibration

ROOT = Path(__file__).parent.parent
ESSAY = ROOT / "examples" / "essay.txt"
FAKE_CLI = [sys.executable, str(Path(fakes.__file__))]
SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "docs/output.schema.json").read_text()))


def rows_of(output):
    """Parse JSON Lines, and hold each line to the published schema."""
    rows = [json.loads(line, parse_constant=pytest.fail) for line in output.splitlines()]
    for row in rows:
        SCHEMA.validate(row)
    return rows


def program(name):
    """A program that CI installs. Elsewhere, a test that needs it is skipped."""
    found = shutil.which(name)
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} isn't installed")
    return found


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("IRM_EDGE_HOME", str(tmp_path / "home"))
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


@pytest.fixture(scope="session")
def _fake_home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fake")
    store = Store(folder / "home")
    files = {"base": folder / "base", "instruct": folder / "instruct"}
    files["base"].write_text("fake 1 0")
    files["instruct"].write_text("fake 2 2")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("irm_edge.engine.open_engine", fakes.FakeEngine)
        install.add(store, "fake", files, (0,), fakes.FAKE.frame, Runtime(), Listener())
        fakes.install(patch.setattr)
        recipe = Recipe.of(store, None, None, None)
        samples = [calibrate.Sample(n, fakes.human(n, 120), "en") for n in range(1000, 1420)]
        with closing(RewardModel(store, recipe, ModelOptions(threads=1), Listener())) as model:
            calibration = Calibration.of(model.setup, ["en"], calibrate.score(model, samples, 512))
    calibrations.save(calibration, calibrations.path_in(store, "default-fake-q8_0-centred"))
    return store.home


@pytest.fixture
def store(_fake_home, monkeypatch):
    """A store with the fake pair and a calibration for it."""
    fakes.install(monkeypatch.setattr)
    shutil.copytree(_fake_home, Store.locate().home)
    return Store.locate()


@pytest.fixture
def detector(store):
    with Detector() as opened:
        yield opened


@pytest.fixture
def cli(capsys):
    def call(*arguments):
        code = run(list(map(str, arguments)))
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return call


@pytest.fixture
def real_store(monkeypatch):
    """The real default pair, kept between runs."""
    home = os.environ.get("IRM_EDGE_TEST_HOME") or platformdirs.user_cache_dir("irm-edge-tests")
    monkeypatch.setenv("IRM_EDGE_HOME", home)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    if not Store.locate().manifest("smollm2-135m", "q8_0"):
        Detector(pull=True).close()
    return Store.locate()


@pytest.fixture
def write():
    def to_file(name, content):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return to_file
