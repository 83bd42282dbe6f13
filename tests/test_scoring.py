import random
from itertools import pairwise, product

import fakes
import numpy as np
import pytest

from irm_edge import SetupError
from irm_edge.engine import EngineOptions
from irm_edge.scorer import Pass, Runtime, Scorer
from irm_edge.scoring import calibration as calibration_module
from irm_edge.scoring import fast, passages, rewards, windows
from irm_edge.scoring.calibration import Calibration, Setup
from irm_edge.scoring.judge import Judge

SETUP = Setup("fake", "q8_0", "centred", 1, "")


def human_rewards(chance, length):
    """Writers differ, tokens are noisy, and each window opens high."""
    opening = np.resize(0.6 * np.exp(-np.arange(252) / 12), length)
    return (chance.normal(0.05, 0.03) + chance.normal(0, 0.7, length) + opening).astype(np.float32)


@pytest.fixture(scope="module")
def judge():
    chance = np.random.default_rng(0)
    texts = [human_rewards(chance, length) for length in chance.integers(60, 900, 900)]
    return Judge(Calibration.of(SETUP, ["en"], texts))


def test_rewards_match_a_worked_example():
    def logits():
        return np.log(np.float32([[[0.5, 0.25, 0.25]], [[0.25, 0.5, 0.25]]])) + 7

    assert rewards.irm(np.array([1]), *logits()) == pytest.approx([np.log(2)], abs=1e-5)
    # The base model's own choice earns -ln 2 half the time and +ln 2 a quarter of it.
    assert rewards.centred(np.array([1]), *logits()) == pytest.approx([1.25 * np.log(2)], abs=1e-5)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("runtime", [Runtime(1), Runtime(2), Runtime(2, low_memory=True)])
def test_chunks_and_threads_do_not_change_rewards(store, seed, runtime):
    chance = random.Random(seed)
    tokens = np.int32(chance.choices(range(256), k=chance.choice([1, 63, 64, 65, 256, 257, 700])))
    paths = store.paths(store.require("fake", "q8_0"))
    leads = {"base": (0,), "instruct": tuple(range(chance.choice([1, 13, 70])))}
    already_open = fakes.FakeEngine.opened
    with Scorer([Pass(paths[half], leads[half]) for half in paths], runtime) as scorer:
        found = np.concatenate([scorer.measure(w, rewards.centred) for w in windows.split(tokens)])
        assert fakes.FakeEngine.opened - already_open == (1 if runtime.low_memory else 2)
    assert fakes.FakeEngine.opened == already_open

    expected = []
    for window in windows.split(tokens):
        base, instruct = (
            fakes.FakeEngine(paths[half], EngineOptions(rows=512)).logits(
                [*leads[half], *window[:-1]], 0
            )
            for half in paths
        )
        expected += list(rewards.centred(window, base, instruct[-len(window) :]))
    assert found == pytest.approx(expected, abs=1e-5)


def test_tokens_that_split_a_character_start_in_it(store):
    path = store.paths(store.require("fake", "q8_0"))["base"]
    text = "aé😀 b" * 2000
    with Scorer([Pass(path, (0,))], Runtime()) as scorer:
        tokens = scorer.tokenize(text)
    assert bytes(tokens.ids.tolist()) == text.encode()
    assert tokens.starts.tolist() == [i for i, char in enumerate(text) for _ in char.encode()]


def test_each_windows_opening_is_left_out():
    assert windows.scored_positions(262, "centred").tolist() == [*range(4, 256), 260, 261]
    assert len(windows.scored_positions(262, "irm")) == 262


@pytest.mark.parametrize("length", [70, 300, 3000, 20_000])
def test_the_rate_holds_for_each_document_at_any_length(judge, length):
    chance = np.random.default_rng(length)
    flags = [judge.judge(human_rewards(chance, length), 0.05).p_value <= 0.05 for _ in range(400)]
    assert (0.02 if length < 400 else 0) <= np.mean(flags) <= 0.08


def test_the_rate_holds_for_essays_whose_endings_score_high():
    chance = np.random.default_rng(3)

    def essay(length):
        return human_rewards(chance, length) + np.float32(0.3) * (np.arange(length) >= length - 60)

    judge = Judge(Calibration.of(SETUP, ["en"], list(map(essay, chance.integers(200, 900, 900)))))
    assert np.mean([judge.judge(essay(250), 0.05).p_value <= 0.05 for _ in range(400)]) <= 0.08


def test_the_rate_holds_when_reading_stops_early(judge):
    chance = np.random.default_rng(1)
    texts = (np.split(human_rewards(chance, 6 * 252), 6) for _ in range(400))
    looks = [fast.read_until_safe(iter(text), 6, judge, 0.05) for text in texts]
    assert np.mean([judgement.p_value <= 0.05 for _, judgement in looks]) <= 0.05
    assert np.mean([len(read) for read, _ in looks]) < 3


@pytest.mark.parametrize("fpr", [0.002, 0.01, 0.1])
def test_the_threshold_is_where_a_flag_begins(judge, fpr):
    threshold = judge.judge(np.zeros(100, np.float32), fpr).threshold
    above, below = (
        judge.judge(np.full(100, threshold + d, np.float32), fpr) for d in (1e-4, -1e-4)
    )
    assert above.p_value <= fpr < below.p_value


def test_a_passage_flags_a_text_whose_mean_does_not(judge):
    text = human_rewards(np.random.default_rng(2), 3000)
    text[1000:1300] += 0.5
    judgement = judge.judge(text, 0.01)
    assert text.mean() < judgement.threshold
    assert judgement.p_value <= 0.01
    [(first, last)] = judge.search.mark_out(text, np.arange(0, 3001, 25))
    assert (first, last) == pytest.approx((40, 52), abs=2)


@pytest.mark.parametrize("seed", range(40))
def test_marking_out_matches_brute_force(seed):
    evidence = np.random.default_rng(seed).normal(-2, 15, seed % 8 + 1).tolist()

    def worth(marks):
        changes = sum(a != b for a, b in pairwise(marks))
        return np.dot(marks, evidence) - passages.SWITCH_COST * changes

    best = max(filter(any, product((0, 1), repeat=len(evidence))), key=worth)
    marked = {index for run in passages._best_runs(evidence) for index in range(*run)}
    assert marked == set(np.flatnonzero(best))


def test_a_calibration_survives_its_file(judge):
    loaded = Calibration.from_bytes(judge.calibration.to_bytes(), "mine")
    assert (loaded.setup, loaded.languages) == (SETUP, ("en",))
    assert np.array_equal(loaded.rewards, judge.calibration.rewards)


def test_damaged_and_newer_calibrations_are_refused(judge, monkeypatch):
    with pytest.raises(SetupError, match="damaged"):
        Calibration.from_bytes(judge.calibration.to_bytes()[:-500], "mine")
    with monkeypatch.context() as patch:
        patch.setattr(calibration_module, "FORMAT", 2)
        newer = judge.calibration.to_bytes()
    with pytest.raises(SetupError, match="newer"):
        Calibration.from_bytes(newer, "mine")
