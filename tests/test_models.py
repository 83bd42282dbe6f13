import errno
import hashlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import fakes
import pytest
from conftest import rows_of

from irm_edge import Detector, SetupError
from irm_edge.models import registry
from irm_edge.models.registry import HALVES, Source
from irm_edge.models.store import Store

GOOD = {"base": b"fake 1 0", "instruct": b"fake 2 2"}


class Hub(ThreadingHTTPServer):
    """The part of the hub's protocol that a download uses, on loopback."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), HubHandler)
        self.files, self.downloads = {}, []

    def offer(self, repo, data, *, pinned=True):
        self.files[f"/{repo}/resolve/{'a' * 40}/weights"] = data
        return Source(repo, {"weights": hashlib.sha256(data).hexdigest() * pinned}, "a" * 40)

    def serve_instead(self, repo, data):
        self.offer(repo, data or b"")
        if data is None:
            self.files = {path: kept for path, kept in self.files.items() if repo not in path}


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        data = self.server.files.get(self.path)
        self.send_response(403 if data is None else 200)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", hashlib.sha256(data or b"").hexdigest())
        self.send_header("Content-Length", str(len(data or b"")))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        if self.path in self.server.files:
            self.server.downloads.append(self.path.split("/")[2])
            self.wfile.write(self.server.files[self.path])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch):
    with Hub() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


@pytest.fixture
def publish(hub, monkeypatch, _fake_home):
    """Describe the fake pair as ready-made files and a checkpoint on the hub."""

    def convert(folder, target, quant):
        target.write_bytes((folder / "weights").read_bytes())

    def to_hub(ready=GOOD, **changes):
        pair = replace(
            fakes.FAKE,
            self_test={"q8_0": Store(_fake_home).require("fake", "q8_0").self_test},
            gguf={"q8_0": {half: hub.offer(f"hub/{half}-gguf", ready[half]) for half in HALVES}},
            checkpoint={half: hub.offer(f"hub/{half}", GOOD[half]) for half in HALVES},
        )
        fakes.install(monkeypatch.setattr, replace(pair, **changes))

    monkeypatch.setattr("irm_edge.models.convert.convert", convert)
    to_hub()
    return to_hub


def origin():
    return Store.locate().require("fake", "q8_0").origin


def test_the_first_check_pulls_and_later_ones_do_not(hub, publish, cli, write):
    write("a.txt", "Text.")
    offline = cli("check", "a.txt", "--offline")
    assert (offline.code, hub.downloads) == (2, [])
    assert "models pull" in offline.err
    with pytest.raises(SetupError, match="models pull"):
        Detector()
    assert cli("check", "a.txt").code == cli("check", "a.txt").code == 0
    assert (hub.downloads, origin()) == (["base-gguf", "instruct-gguf"], "downloaded")
    assert {path.name for path in Store.locate().home.iterdir()} <= {"models", "lock"}


@pytest.mark.parametrize(
    ("ready", "served", "message"),
    [
        (GOOD["instruct"], None, "403"),
        (GOOD["instruct"], b"fake 2 3", "wrong hash"),
        (b"fake 2 2 other", b"fake 2 2 other", "vocabulary"),
        (b"fake 2 -90", b"fake 2 -90", "self-test"),
        (b"junk", b"junk", "can't be loaded"),
    ],
)
def test_a_bad_ready_made_file_falls_back_to_conversion(hub, publish, cli, ready, served, message):
    publish(GOOD | {"instruct": ready})
    hub.serve_instead("hub/instruct-gguf", served)
    done = cli("models", "pull")
    assert (done.code, origin()) == (0, "converted")
    assert message in done.err


def test_an_unpinned_pair_records_its_hashes(hub, publish, cli):
    sources = {half: hub.offer(f"hub/{half}", GOOD[half], pinned=False) for half in HALVES}
    publish(gguf={"q8_0": sources}, checkpoint={}, self_test={})
    assert cli("models", "pull").code == 0
    recorded = Store.locate().require("fake", "q8_0").files["base"].sha256
    assert recorded == hashlib.sha256(GOOD["base"]).hexdigest()


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_broken_off_pull_leaves_a_usable_store(hub, publish, cli, monkeypatch, failure):
    def fail(*_):
        raise failure

    with monkeypatch.context() as patch:
        patch.setattr(Store, "_write", fail)
        with pytest.raises((KeyboardInterrupt, SetupError)):
            Detector(pull=True)
    assert Store.locate().contents() == []
    assert cli("models", "pull").code == cli("models", "verify").code == 0


def test_two_pulls_at_once_download_once(hub, publish):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: Detector(pull=True).close(), range(2)))
    assert hub.downloads == ["base-gguf", "instruct-gguf"]


def test_a_damaged_model_is_named_and_mended(store, publish, cli, write):
    publish(self_test={})
    store.paths(store.require("fake", "q8_0"))["base"].write_bytes(b"fake 9 0")
    for command in (["check", write("a.txt", "Text.")], ["models", "verify"]):
        done = cli(*command)
        assert (done.code, done.err.count("\n")) == (2, 1)
        assert "damaged" in done.err
    assert "PROBLEM" in cli("doctor").out
    assert cli("models", "pull").code == cli("check", "a.txt").code == cli("doctor").code == 0


def test_add_list_and_remove(store, cli, write):
    files = [write(half, data) for half, data in GOOD.items()]
    assert cli("models", "add", "mine", *files, "--prefix", "0").code == 0
    assert "mine" in cli("models", "list").out
    [row] = rows_of(cli("check", "--json", "--model=mine", write("a.txt", fakes.llm(1))).out)
    assert (row["method"], row["reason"]) == ("irm", "uncalibrated")
    assert "no frame" in cli("check", "--model=mine", "--method=centred", "a.txt").err
    assert cli("models", "remove", "mine").code == 0
    assert store.contents() == [("fake", "q8_0")]
    assert all(file.exists() for file in files)


@pytest.mark.parametrize(
    ("name", "instruct"),
    [
        ("mine", b"fake 2 2 other"),
        ("mine", GOOD["base"]),
        ("fake", b"fake 2 2"),
        ("../x", b"fake 2 2"),
    ],
)
def test_add_refuses_bad_pairs_and_names(store, cli, write, name, instruct):
    assert cli("models", "add", name, write("b", GOOD["base"]), write("i", instruct)).code == 2
    assert store.contents() == [("fake", "q8_0")]


def test_a_newer_store_is_refused_and_not_replaced(store, publish, cli):
    path = store.folder("fake", "q8_0") / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 2}))
    assert "newer" in cli("models", "pull").err
    assert json.loads(path.read_text())["format"] == 2


def test_the_registry_pins_what_it_calibrates():
    pairs = registry.load().pairs
    for path in Path(registry.DATA, "calibrations").iterdir():
        [pair] = [pair for name, pair in pairs.items() if name in path.name]
        sources = [*pair.gguf["q8_0"].values(), *pair.checkpoint.values()]
        assert all(len(digest) == 64 for source in sources for digest in source.files.values())
        assert set(pair.self_test) == set(registry.QUANTS)
