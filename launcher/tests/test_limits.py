"""The timeout and signals hold, and the report is written, whatever the streams do."""

import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import LEAVE_A_FILE, WINDOWS, linux_only, python

FLOOD = "import os\nopen('ready', 'w').close()\nwhile True: os.write(2, b'y' * 4096)"
# Refused requests, once another thread has filled stderr.
REFUSED = """
import http.client, os, threading, time
threading.Thread(target=os.write, args=(2, b'y' * 2**22), daemon=True).start()
time.sleep(0.3)
for port in range(1, 6):
    proxy = http.client.HTTPConnection(os.environ['HTTP_PROXY'].split('/')[2])
    proxy.request('GET', f'http://127.0.0.2:{port}/')
    assert proxy.getresponse().status == 403
os._exit(7)
"""


@contextlib.contextmanager
def started(box, *arguments, report=True, **streams):
    """A run whose pipes nobody reads or writes."""
    options = ["--report", box.top / "report.json"] if report else []
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
    command = [box.program, "run", *options, *arguments]
    with subprocess.Popen(command, cwd=box.workspace, env=box.environment, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def outcome(box, process):
    status = process.wait(30)
    found = json.loads((box.top / "report.json").read_bytes())["outcome"]
    assert found["exit_status"] == status
    return found["result"], status


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def catches_signals(process):
    with Path(f"/proc/{process.pid}/status").open() as status:
        caught = next(line for line in status if line.startswith("SigCgt"))
    return int(caught.split()[1], 16) & 1 << signal.SIGTERM - 1


def test_the_timeout_holds_when_nobody_reads_stderr(box):
    with started(box, "--timeout", "3" if WINDOWS else "0.5", *python(FLOOD)) as process:
        assert outcome(box, process) == ("timed-out", 124)


def test_a_refusal_never_waits_for_stderr(box):
    with started(box, *python(REFUSED)) as process:
        assert outcome(box, process) == ("exited", 7)
    assert len(json.loads((box.top / "report.json").read_bytes())["refused_hosts"]) == 5


def test_a_reader_that_has_gone_changes_no_status(box):
    reader, writer = os.pipe()
    os.close(reader)
    sleep = python("import time; time.sleep(60)")
    with started(box, "--timeout", "0.2", *sleep, stderr=writer) as run:
        os.close(writer)
        assert outcome(box, run) == ("timed-out", 124)


@linux_only
def test_a_message_goes_into_no_file_that_takes_the_place_of_stderr(box):
    run = [box.program, "run", "--timeout", "0.2", "--report", "../report.json", "sleep", "60"]
    closing = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", *run]
    with subprocess.Popen(closing, cwd=box.workspace, env=box.environment) as process:
        assert outcome(box, process) == ("timed-out", 124)


def test_the_timeout_holds_while_the_config_is_awaited(box):
    name = "/dev/stdin"
    if WINDOWS:
        import _winapi

        name = rf"\\.\pipe\cordon-test-{os.getpid()}"
        _winapi.CreateNamedPipe(name, _winapi.PIPE_ACCESS_DUPLEX, 0, 1, 1, 1, 0, _winapi.NULL)
    with started(box, "--timeout", "0.2", "--config", name, *LEAVE_A_FILE) as process:
        assert outcome(box, process) == ("timed-out", 124)
    assert not (box.workspace / "ran").exists()


@linux_only
@pytest.mark.parametrize("config_comes", [False, True])
@pytest.mark.parametrize("report", [False, True])
def test_a_signal_before_the_start_means_no_command(box, config_comes, report):
    with started(box, "--config", "/dev/stdin", *LEAVE_A_FILE, report=report) as process:
        wait_until(lambda: catches_signals(process))
        process.terminate()
        if config_comes:
            process.stdin.close()
        assert process.wait(30) == 143
        assert not report or outcome(box, process) == ("signalled", 143)
    assert not (box.workspace / "ran").exists()


@linux_only
@pytest.mark.parametrize("timeout", ["0", "0.5"])
def test_a_report_that_nobody_reads_does_not_hold_up_an_overdue_run(box, timeout):
    options = ["--timeout", timeout, "--report", "/dev/stderr"]
    with started(box, *options, *python(FLOOD), report=False) as process:
        if timeout == "0":
            wait_until((box.workspace / "ready").exists)
            time.sleep(0.2)
            process.terminate()
        assert process.wait(30) == 125


@linux_only
def test_a_report_waits_for_a_slow_reader(box):
    fill = python("import fcntl, os; os.write(1, b' ' * fcntl.fcntl(1, fcntl.F_GETPIPE_SZ))")
    with started(box, "--report", "/dev/stdout", *fill, report=False) as process:
        time.sleep(1.3)
        assert json.loads(process.stdout.read())["outcome"]["result"] == "exited"
