import dataclasses
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fakes
import pytest

from irm_edge import Detector, InputError, SetupError
from irm_edge.engine.machine import cgroup_quotas, require_supported_cpu
from irm_edge.evaluation.metrics import overlap
from irm_edge.readers import limits


def test_verdicts_and_passages(detector, capfd):
    before, spliced = f"😀 **{fakes.human(1, 200)}**\r\n\r\n", fakes.llm(2, 80)
    text = f"{before}{spliced}\r\n\r\n{fakes.human(3, 200)}"
    human, llm, mixed = map(detector.check, (fakes.human(1), fakes.llm(1), text))
    assert (human.verdict, human.passages, human.coverage) == ("human", (), 0)
    assert (llm.verdict, llm.coverage) == ("llm", 1)
    assert mixed.verdict == "mixed"
    [passage] = mixed.passages
    assert text[passage.start : passage.end] == passage.text
    assert overlap([(passage.start, passage.end)], [(len(before), len(before + spliced))]) > 0.85
    assert capfd.readouterr() == ("", "")


def test_results_are_frozen(detector):
    with pytest.raises(dataclasses.FrozenInstanceError):
        detector.check("Short.").verdict = "llm"


def test_check_many_is_lazy_and_reports_bad_inputs(detector, write):
    def inputs():
        yield fakes.llm(1)
        yield Path("missing.txt")
        yield write("class/a.txt", fakes.human(1)).parent
        pytest.fail("read too far")

    outcomes = detector.check_many(inputs())
    first, second, third = next(outcomes), next(outcomes), next(outcomes)
    assert (first.id, first.verdict) == (0, "llm")
    assert (second.id, second.code) == ("missing.txt", "not_found")
    assert (Path(third.id), third.verdict) == (Path("class/a.txt"), "human")


def test_threads_get_their_own_results(detector, write):
    texts = [fakes.human(n) if n % 2 else write(f"{n}.md", fakes.llm(n)) for n in range(16)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(detector.check, texts)) == list(map(detector.check, texts))


def test_a_closed_detector_refuses_work(detector):
    detector.close()
    with pytest.raises(ValueError, match="closed"):
        detector.check("Text.")


def test_an_overlong_text_is_refused(detector):
    with pytest.raises(InputError, match="words"):
        detector.check("a " * (limits.WORDS + 1))


def test_fast_stops_early_and_says_so(store):
    with Detector(fast=True) as detector:
        result = detector.check(fakes.llm(1, 600))
        short = detector.check(fakes.llm(1, 60))
    assert (result.verdict, result.tokens_read) == ("mixed", 256)
    assert "stopped_early" in [warning.code for warning in result.warnings]
    assert result.passages[-1].end <= 256
    assert short.tokens_read == short.tokens


@pytest.mark.parametrize(
    "options",
    [
        {"fpr": 0},
        {"fpr": float("nan")},
        {"fpr": 0.001},
        {"fpr": 0.003, "fast": True},
        {"threads": 0},
        {"method": "other"},
        {"device": "cpu", "gpu_layers": 3},
    ],
    ids=str,
)
def test_bad_options_are_refused(store, options):
    with pytest.raises(SetupError) as raised:
        Detector(**options)
    assert raised.value.code == "bad_option"


def test_without_a_gpu_auto_falls_back_and_gpu_fails(detector):
    assert detector.info()["device"] == "cpu"
    assert "no GPU" in detector.info()["device_reason"]
    with pytest.raises(SetupError, match="No GPU"):
        Detector(device="gpu")


def test_a_gpu_is_trusted_only_after_its_self_test(store, monkeypatch, cli, write):
    fakes.install(monkeypatch.setattr, gpus=["Fake GPU"])
    with Detector() as detector:
        assert detector.info()["device"] == "gpu"
    monkeypatch.setattr(fakes.FakeEngine, "gpu_error", 2.0)
    done = cli("check", write("a.txt", fakes.human(1)))
    assert done.code == 0
    assert "Using the CPU. The self-test scored" in done.err
    assert cli("check", "a.txt", "--device", "gpu").code == 2


def test_threads_respect_cgroup_quotas(write):
    write("proc/self/cgroup", "0::/jobs/mine\n")
    write("sys/fs/cgroup/jobs/mine/cpu.max", "max 100000\n")
    write("sys/fs/cgroup/jobs/cpu.max", "250000 100000\n")
    write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n")
    write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n")
    assert list(cgroup_quotas(Path())) == [2]


def test_the_standalone_build_refuses_an_old_cpu(monkeypatch):
    monkeypatch.setattr("sys.frozen", True, raising=False)
    monkeypatch.setattr("irm_edge.engine.machine.cpu_features", lambda: {"SSE2", "AVX"})
    with pytest.raises(SetupError, match="AVX2"):
        require_supported_cpu()
