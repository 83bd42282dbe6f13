import csv
import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import fakes
import pytest
from conftest import FAKE_CLI, rows_of

pytestmark = pytest.mark.usefixtures("store")


@pytest.fixture
def essays(write):
    for n in range(30):
        name = f"class/é{n}." + ("docx" if n % 7 == 3 else "md" if n % 5 == 0 else "txt")
        write(name, fakes.llm(n) if n % 3 == 0 else fakes.human(n))
    return "class"


def test_the_terminal_explains_a_verdict(cli, write):
    done = cli("check", write("a.txt", fakes.llm(1)))
    assert (done.code, done.err) == (0, "")
    for words in ("Likely written by an LLM", "150 words", "score", "threshold", "1 in 100"):
        assert words in done.out


def test_bad_inputs_get_rows_in_order_and_exit_2(cli, write):
    done = cli("check", "--json", "--fail-on=llm", "gone.txt", write("a.txt", fakes.llm(1)))
    missing, result = rows_of(done.out)
    assert (done.code, missing["error"]["code"], result["verdict"]) == (2, "not_found", "llm")


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        (fakes.human(1), [0, 0, 0]),
        ("Short.", [0, 0, 1]),
        (f"{fakes.human(1, 300)} {fakes.llm(1)}", [0, 1, 1]),
        (fakes.llm(1), [1, 1, 1]),
    ],
    ids=["human", "inconclusive", "mixed", "llm"],
)
def test_fail_on(cli, write, text, codes):
    write("a.txt", text)
    levels = ("llm", "mixed", "inconclusive")
    assert [cli("check", "a.txt", "--fail-on", level).code for level in levels] == codes


@pytest.mark.parametrize(
    "options",
    [
        "--nope",
        "--fpr=x",
        "--fpr=2",
        "--model=nope",
        "--calibration=nope",
        "--json --format=csv",
        "--resume",
        "--ignore=gone.txt",
        "--output=gone/out.csv",
        "--output=a.txt",
        "--report=a.txt",
        "--output=results.xlsx",
        "--report=report.pdf",
    ],
)
def test_a_bad_option_gets_one_line_and_loses_nothing(cli, write, options):
    done = cli("check", write("a.txt", "Mine."), *options.split())
    assert (done.code, done.out, done.err.count("\n")) == (2, "", 1)
    assert Path("a.txt").read_text() == "Mine."


@pytest.mark.parametrize("name", ["a.txt", "marks.csv"])
def test_a_file_that_is_not_an_input_is_not_overwritten_either(cli, write, name):
    assert cli("check", "--output", write(name, "Mine."), write("b.txt", "Yours.")).code == 2
    assert Path(name).read_text() == "Mine."


def test_a_mistyped_name_keeps_earlier_results(cli, essays):
    done = cli("check", essays, "--output=out.csv")
    assert "class/é0.md: likely LLM." in done.err
    before = Path("out.csv").read_bytes()
    assert cli("check", "clas", "--output=out.csv").code == 2
    assert Path("out.csv").read_bytes() == before


def test_an_interrupted_run_says_how_to_carry_on(cli, essays, monkeypatch, capsys):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("irm_edge.cli.console.Progress.update", interrupt)
    with pytest.raises(KeyboardInterrupt):
        cli("check", essays, "--output=out.csv")
    assert "with 1 done. Add --resume" in capsys.readouterr().err


def test_users_text_cannot_drive_the_terminal(cli, write):
    text = "[bold]\x1b]0;title\x07 \u202e" + fakes.llm(1)
    done = cli("check", "--explain", write("[red]\x1b[2J.txt", text))
    assert not {"\x1b", "\x07", "\u202e"} & set(done.out)
    assert "[red]" in done.out
    assert ">>>[bold]" in done.out


def test_csv_cells_are_never_formulas(cli, write):
    names = ["=1+1.txt", "@a.txt", "+a,b.txt", "a;=b.txt"]
    done = cli("check", "--format=csv", *(write(name, fakes.human(1)) for name in names))
    ids = [row["id"] for row in csv.DictReader(io.StringIO(done.out))]
    assert ids == ["'=1+1.txt", "'@a.txt", "'+a,b.txt", "a;=b.txt"]
    assert '"a;=b.txt"' in done.out


def test_its_own_output_and_the_assignment_are_not_input(cli, write):
    write("a.txt", "Write about your town's library today. " + fakes.human(1))
    write("task.txt", "Write about your town's library today.")
    for name in ("one.csv", "two.jsonl", "three.txt", "two.jsonl"):
        done = cli("check", ".", "--output", name, "--report", f"{name}.html", "--ignore=task.txt")
        assert done.code == 0
    [row] = rows_of(Path("two.jsonl").read_text())
    assert (row["id"], row["words_excluded"]) == ("a.txt", 6)


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 1])
def test_a_resumed_run_equals_an_unbroken_one(cli, essays, suffix, kept):
    output = Path(f"out.{suffix}")
    unbroken = cli("check", essays, "--output", output)
    whole = output.read_bytes()
    os.truncate(output, int(len(whole) * kept))
    resumed = cli("check", essays, "--output", output, "--resume")
    assert output.read_bytes() == whole
    assert resumed.code == unbroken.code == 2
    assert resumed.err.splitlines()[-6:] == unbroken.err.splitlines()[-6:]


@pytest.mark.parametrize(
    "change", ["--fpr=0.05", "--fast", "--method=irm", "--text-field=x", "--format=csv"]
)
def test_resume_refuses_changed_options(cli, write, change):
    cli("check", write("a.txt", fakes.human(1)), "--output=out.jsonl")
    before = Path("out.jsonl").read_bytes()
    done = cli("check", "a.txt", "--output=out.jsonl", "--resume", change)
    assert (done.code, Path("out.jsonl").read_bytes()) == (2, before)
    assert "was made with another" in done.err


def test_resume_leaves_other_files_alone(cli, write):
    write("marks.csv", "name,mark")
    assert cli("check", write("a.txt", "Text."), "--output=marks.csv", "--resume").code == 2
    assert Path("marks.csv").read_text() == "name,mark"


def test_standard_input_is_utf8_in_any_locale():
    text = "Zoë 😀 " + fakes.llm(1)
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    output = subprocess.check_output(
        [*FAKE_CLI, "check", "--explain"], input=text.encode(), env=environment
    )
    assert text in output.decode()


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
@pytest.mark.parametrize("format", ["text", "jsonl"])
@pytest.mark.parametrize("ending", ["interrupt", "closed pipe"])
def test_it_ends_quietly(write, format, ending):
    paths = [write("a.txt", fakes.llm(1, 2000))] * 500
    command = [*FAKE_CLI, "check", "--format", format, *paths]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        if ending == "interrupt":
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == (130 if ending == "interrupt" else 141)


@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["check", "--help"]])
def test_help_loads_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "irm_edge", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "irm-edge" in done.stdout
    assert not [name for name in ("llama_cpp", "huggingface_hub", "numpy") if name in done.stderr]
