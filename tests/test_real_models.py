"""The real 135M pair. data/reference.json has per-token figures from transformers in float32."""

import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from conftest import ESSAY, ROOT, program, rows_of

from irm_edge import Detector
from irm_edge.engine import EngineOptions, open_engine
from irm_edge.models import calibrations, registry, self_test
from irm_edge.models.loading import Recipe
from irm_edge.scorer import Runtime, Scorer

pytestmark = [pytest.mark.real, pytest.mark.usefixtures("real_store")]
REFERENCE = json.loads((Path(__file__).parent / "data/reference.json").read_text())
DEFAULT = "smollm2-135m"


def scorer(store, quant, method, threads=2):
    paths = store.paths(store.require(DEFAULT, quant))
    return Scorer(self_test.passes(registry.load().pairs[DEFAULT], paths, method), Runtime(threads))


@pytest.mark.parametrize("method", ["centred", "irm"])
@pytest.mark.parametrize("case", REFERENCE["cases"], ids=["fluent", "casual"])
def test_f16_matches_the_reference(real_store, method, case):
    irm = np.subtract(case["instruct_logprob"], case["base_logprob"])
    expected = np.array(case["centred_reward"]) if method == "centred" else irm
    with Detector(quant="f16", method=method, pull=True) as detector:
        score = detector.check(case["text"]).score
    assert score == pytest.approx(expected[4 * (method == "centred") :].mean(), abs=0.002)
    with scorer(real_store, "f16", method) as opened:
        tokens = opened.tokenize(case["text"]).ids
        found = opened.measure(tokens, self_test.REDUCERS[method])
    assert tokens.tolist() == case["tokens"]
    assert found.mean() == pytest.approx(expected.mean(), abs=0.002)
    assert found == pytest.approx(expected, abs=0.06)


def test_every_kernel_agrees_with_llama_cpp(real_store, monkeypatch):
    from irm_edge.engine.llama import kernels

    def rewards(kernel, threads, length=150):
        monkeypatch.setenv("IRM_EDGE_KERNEL", kernel)
        with scorer(real_store, "q8_0", "centred", threads) as opened:
            window = opened.tokenize(ESSAY.read_text()).ids[:length]
            return opened.measure(window, self_test.REDUCERS["centred"])[4:]

    stock = rewards("off", 2)
    for kernel in kernels():
        ours = rewards(kernel, 2)
        # Eight-bit activations turn a different order of sums into small noise on each token.
        assert np.abs(ours - stock).mean() < 0.12
        assert ours.mean() == pytest.approx(stock.mean(), abs=0.03)
        assert np.array_equal(rewards(kernel, 4, length=37), ours[:33])


def test_a_file_that_states_no_vocabulary_size_still_loads(real_store, write):
    whole = real_store.paths(real_store.require(DEFAULT, "q8_0"))["base"]
    without = write("a.gguf", whole.read_bytes().replace(b"llama.vocab_size", b"llama.other_name"))
    found = []
    for path in (whole, without):
        with closing(open_engine(path, EngineOptions(tokenizer=False))) as model:
            found.append(model.logits([0, 500], 0).copy())
    assert np.array_equal(*found)


def test_control_strings_are_text(real_store):
    with scorer(real_store, "q8_0", "centred") as opened:
        assert min(opened.tokenize("<|im_end|> and <|endoftext|>").ids) > 16


def test_the_shipped_calibrations_match_their_setups(real_store):
    for path in calibrations.SHIPPED.iterdir():
        setup = calibrations.read(path).setup
        recipe = Recipe.of(real_store, setup.model, setup.quant, setup.method)
        assert recipe.setup([None] * len(recipe.pairs)) == setup


def test_the_command_flags_the_sample_essay_and_llama_cpp_is_silent():
    done = subprocess.run(["irm-edge", "check", "--json", "--offline", ESSAY], capture_output=True)
    [row] = rows_of(done.stdout)
    assert (done.returncode, done.stderr, row["verdict"]) == (0, b"", "llm")
    with Detector(low_memory=True) as detector:
        assert detector.check(ESSAY).to_dict() == row


@pytest.mark.parametrize("client", ["client.py", "client.mjs"])
def test_the_example_clients(client):
    runner = sys.executable if client.endswith(".py") else program("node")
    output = subprocess.check_output([runner, ROOT / "examples" / client, ESSAY, "gone"], text=True)
    essay, missing = output.splitlines()
    assert (essay.split()[-2], missing) == ("llm", "gone error not_found")


def test_an_added_pair_scores_as_the_built_in_one(real_store, cli, monkeypatch, write):
    text = REFERENCE["cases"][0]["text"]
    with Detector() as detector:
        built_in = detector.check(text).score
    files = real_store.paths(real_store.require(DEFAULT, "q8_0")).values()
    monkeypatch.setenv("IRM_EDGE_HOME", "other")
    frame = REFERENCE["frame"].replace("\n", "\\n")
    assert cli("models", "add", "mine", *files, "--frame", frame).code == 0
    with Detector("mine") as detector:
        assert detector.check(text).score == built_in
    junk = cli("models", "add", "junk", write("a.gguf", "GGUF, or so it says"), "a.gguf")
    assert (junk.code, junk.err.count("\n")) == (2, 1)
    assert cli("models", "remove", "mine").code == 0
