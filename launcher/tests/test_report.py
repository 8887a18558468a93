import json
import os

import pytest
from harness import LEAVE_A_FILE, WINDOWS, linux_only, python


def test_a_report_holds_policy_enforcement_and_outcome(box):
    command = python("raise SystemExit(125)")
    report = box.report("--protect", "deploy", *command)
    assert (report["version"], report["command"]) == (1, command[1:])
    assert report["outcome"] == {"result": "exited", "exit_status": 125}
    assert report["enforcement"]["files"]["state"] == "enforced"
    assert report["enforcement"]["network"]["state"] == ("advisory" if WINDOWS else "enforced")
    assert report["refused_hosts"] == []
    origins = {entry["path"]: entry["origin"] for entry in report["policy"]["protected"]}
    assert origins[str(box.workspace / "deploy")] == "--protect"


@pytest.mark.parametrize(
    ("arguments", "result", "status"),
    [
        (["--timeout", "0.2", *python("import time; time.sleep(60)")], "timed-out", 124),
        (["--timeout", "soon", *LEAVE_A_FILE], "invalid", 125),
        (["--config", "absent.toml", *LEAVE_A_FILE], "invalid", 125),
        (["-C", "~", *LEAVE_A_FILE], "refused", 125),
        (["--", "./data.exe"], "cannot-run", 126),
        (["--", "no-such-program"], "not-found", 127),
    ],
)
def test_a_report_is_written_whatever_the_result(box, arguments, result, status):
    (box.workspace / "data.exe").write_text("no program")
    outcome = box.report(*arguments)["outcome"]
    assert (outcome["result"], outcome["exit_status"]) == (result, status)
    assert ("error" in outcome) == (status != 124)


@linux_only
def test_a_signal_is_reported(box):
    outcome = box.report(*python("import os; os.kill(os.getpid(), 15)"))["outcome"]
    assert outcome == {"result": "signalled", "exit_status": 143, "signal": 15}


def test_a_longer_old_report_is_replaced_whole(box):
    (box.top / "report.json").write_text("x" * 100_000)
    assert box.report(*LEAVE_A_FILE)["outcome"]["result"] == "exited"


@pytest.mark.parametrize("path", ["no-such-folder/report.json", "."])
def test_a_bad_report_path_means_no_command(box, path):
    assert f"cannot write the report {path}" in box.refusal("--report", path)


@linux_only
def test_a_report_that_cannot_be_stored_is_a_failure(box):
    result = box.cordon("run", "--report", "/dev/full", *LEAVE_A_FILE)
    assert result.returncode == 125
    assert "cannot write the report: No space" in result.stderr


@linux_only
def test_a_report_can_go_to_a_pipe(box):
    result = box.cordon("run", "--report", "/dev/stdout", *LEAVE_A_FILE)
    assert json.loads(result.stdout)["outcome"]["result"] == "exited"


REPLACE_THE_REPORT = """
import os
for attempt in (
    lambda: os.remove('out/report.json'),
    lambda: os.rename('out', 'moved'),
    lambda: os.mkdir('out'),
    lambda: open('out/report.json', 'w').write('forged' * 10000),
):
    try:
        attempt()
    except OSError:
        pass
raise SystemExit(3)
"""


def test_the_command_cannot_replace_its_report(box):
    report = box.folder("work/out") / "report.json"
    box.cordon("run", "--report", "out/report.json", *python(REPLACE_THE_REPORT))
    assert json.loads(report.read_bytes())["outcome"]["exit_status"] == 3


@linux_only
@pytest.mark.parametrize("mode", [[], ["--read-only"]])
@pytest.mark.parametrize(("target", "path"), [("notes/keep", "link"), ("notes", "link/keep")])
def test_a_link_left_by_an_earlier_command_is_not_followed(box, mode, target, path):
    kept = box.folder("notes") / "keep"
    kept.write_text("precious")
    assert box.cordon("run", "--", "ln", "-s", box.top / target, "link").returncode == 0
    assert "link is a link" in box.refusal(*mode, "--report", path)
    assert kept.read_text() == "precious"


@linux_only
@pytest.mark.parametrize(("target", "path"), [("notes/new", "link"), ("notes", "link//new")])
def test_the_users_own_link_is_followed(box, target, path):
    report = box.folder("notes") / "new"
    (box.top / "link").symlink_to(target)
    assert box.cordon("run", "--report", f"../{path}", *LEAVE_A_FILE).returncode == 0
    assert json.loads(report.read_bytes())["outcome"]["result"] == "exited"


@linux_only
def test_a_commands_link_behind_the_users_own_is_not_followed(box):
    kept = box.folder("notes") / "keep"
    kept.write_text("precious")
    (box.top / "link").symlink_to(box.workspace / "report.json")
    assert box.cordon("run", "--", "ln", "-s", kept, "report.json").returncode == 0
    assert "report.json is a link" in box.refusal("--report", "../link")
    assert kept.read_text() == "precious"


@linux_only
def test_a_report_to_a_standard_stream_keeps_what_its_file_held(box):
    log = box.workspace / "log"
    log.write_text("earlier\n")
    with log.open("a") as stream:
        box.cordon("run", "--report", "/dev/stdout", *python("print('now')"), stdout=stream)
    assert log.read_text().startswith("earlier\nnow\n{")


@linux_only
def test_a_pipe_left_under_the_reports_name_does_not_hang_the_run(box):
    os.mkfifo(box.workspace / "report.json")
    assert "cannot write the report" in box.refusal("--report", "report.json")


ASK_THE_PROXY = """
import http.client, os
for _ in range(2):
    proxy = http.client.HTTPConnection(os.environ['HTTP_PROXY'].split('/')[2])
    proxy.request('GET', 'http://127.0.0.2:9/')
    proxy.getresponse()
"""


def test_a_refused_host_is_named_once_on_stderr_and_in_the_report(box):
    result = box.cordon("run", "--report", "report.json", *python(ASK_THE_PROXY))
    assert result.stderr.count("cordon: refused 127.0.0.2:9") == 1, result.stderr
    refused = json.loads((box.workspace / "report.json").read_bytes())["refused_hosts"]
    assert [entry["host"] for entry in refused] == ["127.0.0.2:9"]
    assert "--allow-host" in refused[0]["remedy"]
