import json
import math
from pathlib import Path
from statistics import stdev

import fakes
import numpy as np
import pytest
from conftest import ROOT, rows_of
from test_abstain import FRENCH

from irm_edge.evaluation import baselines, detectrl, metrics

HUMAN, LLM = np.array([0.0, 1, 2, 5]), np.array([2.0, 3, 4, 6])
LN2 = math.log(2)


def test_metrics_on_a_worked_example():
    assert metrics.auroc(HUMAN, LLM) == (2.5 + 3 + 3 + 4) / 16
    assert metrics.best_threshold(HUMAN, LLM) == 3
    assert metrics.f1(HUMAN, LLM, 3) == 0.75
    assert [metrics.caught_at(HUMAN, LLM, rate) for rate in (0.01, 0.25, 0.5)] == [0.25, 0.75, 1]
    assert metrics.overlap([(0, 4), (8, 10)], [(2, 10)]) == 0.4
    low, high = metrics.auroc_interval(HUMAN, LLM)
    assert low < metrics.auroc(HUMAN, LLM) < high


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        # Under the instruct model the tokens cost 1 and 3 bits, at ranks 1 and 3.
        ("Log-Likelihood", -2 * LN2),
        ("Rank", -2),
        ("Log-Rank", -math.log(3) / 2),
        ("LRR", 4 * LN2 / math.log(3)),
        # Its own choice costs 1.75 bits, with a variance of 0.6875.
        ("Fast-DetectGPT", (3.5 - 4) / math.sqrt(2 * 0.6875)),
        # The base model's choice, which is uniform, costs it 2.25 bits.
        ("Binoculars", -2 / 2.25),
        ("IRM, summed", (1 - 1) * LN2),
        ("irm", 0),
    ],
)
def test_baselines_on_a_worked_example(method, expected):
    instruct = np.log(np.float32([[0.5, 0.25, 0.125, 0.125]] * 2)) + 3
    rows = baselines.features(np.array([0, 2]), np.zeros((2, 4), np.float32), instruct)
    assert baselines.METHODS[method](baselines.Features(*rows.T)) == pytest.approx(
        expected, abs=1e-5
    )


def test_lastde_on_a_worked_example():
    # Odd scales leave five or three equal cosines, and even ones a flat series, until the last
    # value: it gives each scale one cosine in a bin of its own.
    series = np.float32([-1, -3] * 4 + [-40])

    def entropy(cosines):
        shares = [1 / cosines, 1 - 1 / cosines]
        return -sum(share * math.log(share) for share in shares) / math.log(90)

    expected = series.mean() / stdev(map(entropy, (6, 5, 4, 3, 2)))
    assert baselines.lastde(series) == pytest.approx(expected)
    assert baselines.lastde(series[:7]) is None


def test_detectrl_columns_on_a_worked_example():
    low, high = (np.array([0.0, 1]), np.array([2.0, 3])), (np.array([4.0, 5]), np.array([6.0, 7]))
    tasks = {"Multi_Domain/a": low, "Multi_Domain/b": high}
    tasks |= {"Varying_Length/cross_length_180": low, "Varying_Length/cross_length_200": high}
    columns = detectrl.columns(tasks)
    # The low threshold flags all of the high file, and the high one none of the low file.
    assert (columns["Domain AUROC"], columns["Domain F1"]) == (100, 100)
    assert columns["Gen. domain"] == pytest.approx(100 / 3)
    assert (columns["Length train"], columns["Length test"]) == pytest.approx((200 / 3, 0))
    assert columns["Average"] is None


def test_quoted_rows_add_up():
    for *columns, average in detectrl.QUOTED.values():
        assert (len(columns), np.mean(columns)) == (13, pytest.approx(average, abs=0.011))


def labelled(count, start=0):
    return [
        {"text": make(n, 60), "label": make.__name__, "domain": f"<d{n % 2}>", "generator": "g"}
        for n in range(start, start + count)
        for make in (fakes.human, fakes.llm)
    ]


def test_eval_reports_caches_and_rebuilds(store, cli, write, monkeypatch):
    write("a.jsonl", "\n".join(map(json.dumps, labelled(6))))
    command = ["eval", "a.jsonl", "--baselines", "--json"]
    first = cli(*command, "--save-scores=scores.jsonl", "--report=a.html")
    summary = json.loads(first.out)
    assert (summary["overall"]["auroc"], summary["overall"]["llm_flagged"]) == (1, 6)
    assert summary["by"]["domain"]["<d0>"]["human"] == 3
    assert set(baselines.METHODS) < set(summary["methods"])
    assert "&lt;d0&gt;" in Path("a.html").read_text()
    assert fakes.llm(0, 60)[:30] not in Path("scores.jsonl").read_text()
    own, *_, centred = json.loads(Path("scores.jsonl").read_text().splitlines()[2])[-1]
    assert own == pytest.approx(centred, abs=1e-4)

    monkeypatch.setattr("irm_edge.scorer.Scorer.measure", lambda *_: pytest.fail("scored again"))
    assert cli(*command).out == cli("eval", "--from-scores=scores.jsonl", "--json").out == first.out


def test_eval_reads_a_detectrl_folder(store, cli, write):
    for name in ("multi_domains_news", "multi_domains_story"):
        write(f"rl/Multi_Domain/{name}_test.json", json.dumps(labelled(4)))
    summary = json.loads(cli("eval", "rl", "--limit=3", "--json").out)
    assert summary["by"]["domain"]["news"]["llm"] == 3
    assert summary["detectrl"]["fake as shipped"]["columns"]["Domain AUROC"] == 100
    assert "ReMoDetect (quoted)" in cli("eval", "rl").out


def test_eval_names_a_bad_label(store, cli, write):
    done = cli("eval", write("a.csv", "text,label\nWords,maybe"))
    assert (done.code, done.out) == (2, "")
    assert "a.csv:2" in done.err


def test_the_committed_scores_give_the_documented_table(cli):
    output = cli("eval", "--from-scores", ROOT / "docs/scores/detectrl-135m.jsonl").out
    documented = " ".join((ROOT / "docs/accuracy.md").read_text().split())
    rows = [line for line in output.partition("\nDetectRL\n")[2].splitlines() if "." in line[:60]]
    assert len(rows) >= 15
    assert all(" ".join(row.split()) in documented for row in rows if row.startswith("|"))


def test_calibrate_from_a_folder(store, cli, write):
    for n in range(25):
        write(f"known/{n}.txt", fakes.human(n))
    write("known/draft.txt", fakes.human(3).upper() + " One more sentence.")
    write("known/short.txt", "Short.")
    write("known/french.txt", FRENCH)
    write("known/odd.txt", fakes.llm(1))
    done = cli("calibrate", "known", "--name=mine")
    assert done.code == 0
    for words in ("duplicates known", "too short", "in fr"):
        assert words in done.err
    for words in ("26 texts", "odd.txt", "0.01   not supported", "--fpr 0.05"):
        assert words in done.out

    check = ["check", "--json", "known/1.txt", "--calibration=mine"]
    assert rows_of(cli(*check, "--fpr=0.05").out)[0]["calibration"] == "mine"
    assert "needs 99" in cli(*check).err
    assert "was made for" in cli(*check, "--method=irm").err
    assert "--force" in cli("calibrate", "known", "--name=mine").err


def test_a_calibration_covers_its_own_language(store, cli, write):
    words = FRENCH.split()
    for n in range(20):
        write(f"known/{n}.txt", " ".join(np.random.default_rng(n).permutation(words)))
    cli("calibrate", "known", "--name=french")
    files = write("fr.txt", FRENCH), write("en.txt", fakes.human(1))
    rows = rows_of(cli("check", "--json", "--calibration=french", "--fpr=0.05", *files).out)
    assert [row["reason"] for row in rows] == [None, "language"]


def test_a_calibration_for_other_weights_is_refused(store, cli, write):
    cli("models", "remove", "fake")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("irm_edge.models.registry.load", lambda: fakes.registry.Registry("", {}))
        cli(
            "models",
            "add",
            "fake",
            write("b", "fake 1 0"),
            write("i", "fake 3 2"),
            "--frame=<frame>",
        )
    assert "other weights" in cli("check", write("a.txt", "Text.")).err
