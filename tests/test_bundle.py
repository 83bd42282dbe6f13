import hashlib
import json
import shutil
import zipfile
from pathlib import Path

import fakes
import pytest

from irm_edge.models import calibrations


@pytest.fixture
def bundle(store, cli):
    default = calibrations.path_in(store, "default-fake-q8_0-centred")
    shutil.copy(default, calibrations.path_in(store, "mine"))
    assert cli("models", "export", "--output", "all.bundle").code == 0
    return Path("all.bundle")


def snapshot(store):
    return {p: p.read_bytes() for p in store.home.rglob("*") if p.is_file() and p.name != "lock"}


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    index = json.loads(members.pop("bundle.json"))
    change(index, members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in {"bundle.json": json.dumps(index), **members}.items():
            archive.writestr(name, data)


def put(name, data=b"x"):
    def change(index, members):
        members[name] = data
        index["files"][name] = hashlib.sha256(data).hexdigest()

    return change


def test_an_empty_store_and_a_bundle_give_the_same_result(store, bundle, cli, write):
    check = ["check", "--json", "--offline", "--calibration=mine", write("a.txt", fakes.llm(1))]
    before = cli(*check)
    shutil.rmtree(store.home)
    assert cli("models", "import", bundle).code == cli("models", "verify").code == 0
    assert (before.code, cli(*check).out) == (0, before.out)


@pytest.mark.parametrize(
    "change",
    [
        put("../outside"),
        put("/outside"),
        put("licences/../../outside"),
        put("calibrations/mine.npz"),
        lambda index, members: index.update(format=2),
        lambda index, members: index["models"][0].update(name="../outside"),
        lambda index, members: index["models"][0].update(prefix=None),
        lambda index, members: members.update({next(iter(members)): b"fake 9 9"}),
        lambda index, members: index["models"][0].update(self_test=9),
        lambda index, members: members.popitem(),
        lambda index, members: members.update(extra=b""),
        None,
    ],
)
def test_a_bad_bundle_changes_nothing(store, bundle, cli, change):
    if change:
        rewrite(bundle, change)
    else:
        bundle.write_bytes(bundle.read_bytes()[:-200])
    cli("models", "remove", "fake")
    before = snapshot(store)
    done = cli("models", "import", bundle)
    assert (done.code, done.err.count("\n"), snapshot(store)) == (2, 1, before)
    assert not list(store.home.parent.rglob("outside"))


def test_a_replaced_calibration_is_kept(store, bundle, cli):
    calibrations.path_in(store, "mine").write_bytes(b"the user's own")
    assert "is now called mine-" in cli("models", "import", bundle).err
    assert b"the user's own" in snapshot(store).values()
