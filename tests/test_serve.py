import io
import json
import subprocess

import fakes
import pytest
from conftest import FAKE_CLI, rows_of

from irm_edge import stdio


def replies(detector, *requests):
    lines = (each if isinstance(each, bytes) else json.dumps(each).encode() for each in requests)
    out = io.StringIO()
    stdio.serve(detector, io.BytesIO(b"\n".join(lines)), out)
    return rows_of(out.getvalue())


def test_it_answers_as_check_does(detector, cli, write):
    path = str(write("a.txt", fakes.llm(1)))
    by_text, by_path = replies(
        detector, {"id": path, "text": fakes.llm(1)}, {"id": path, "path": path}
    )
    assert [by_text] == [by_path] == rows_of(cli("check", "--json", path).out)


def test_info_and_a_rate_for_one_request(detector):
    info, result = replies(detector, {"op": "info"}, b" ", {"id": 0, "text": "Hi.", "fpr": 0.05})
    assert (info["model"], info["fpr"], result["id"], result["fpr"]) == ("fake", 0.01, 0, 0.05)


@pytest.mark.parametrize(
    ("request_", "id", "code"),
    [
        (b"not json", None, "bad_request"),
        (b"\xff\xfe\x00", None, "bad_request"),
        (b"[1]", None, "bad_request"),
        (b"[" * 100_000, None, "bad_request"),
        (b'{"id": NaN, "text": "a"}', None, "bad_request"),
        (b'{"id": ' + b"9" * 5000 + b"}", None, "bad_request"),
        (b"x" * (2 * stdio.LINE_BYTES), None, "too_large"),
        ({"id": 1}, 1, "bad_request"),
        ({"id": 1, "text": 5}, 1, "bad_request"),
        ({"id": 1, "text": "a", "path": "a"}, 1, "bad_request"),
        ({"id": 1, "op": ["x"]}, 1, "bad_request"),
        ({"id": 1, "text": "a", "fpr": "low"}, 1, "bad_request"),
        ({"id": 1, "text": "a", "fpr": 5e-324}, 1, "bad_option"),
        ({"id": 1, "text": "a", "fpr": 10**400}, 1, "bad_option"),
        ({"id": 1, "path": "a\0\ud800"}, 1, "not_found"),
        ({"id": 1, "path": "a" * 9000}, 1, "unreadable"),
        ({"id": 1, "path": "-"}, 1, "not_found"),
        ({"id": 1, "path": "."}, 1, "unsupported_format"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_no_line_ends_it(detector, request_, id, code):
    failure, after = replies(detector, request_, {"id": "\ud800", "text": "\ud800\0 Fine."})
    assert (failure["id"], failure["error"]["code"]) == (id, code)
    assert (after["id"], after["words"]) == ("\ud800", 1)


def test_each_reply_is_flushed_and_the_end_of_input_exits_0(store):
    with subprocess.Popen(
        [*FAKE_CLI, "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as server:
        for id in range(2):
            server.stdin.write(b'{"id": %d, "text": "Hi."}\n' % id)
            server.stdin.flush()
            assert json.loads(server.stdout.readline())["id"] == id
    assert server.returncode == 0


@pytest.mark.parametrize(("options", "code"), [([], "model_missing"), (["--nope"], "bad_option")])
def test_a_failure_to_start_is_one_line_and_no_download(cli, options, code):
    done = cli("serve", *options)
    [row] = rows_of(done.out)
    assert (done.code, row["id"], row["error"]["code"]) == (2, None, code)
