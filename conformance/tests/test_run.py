"""`cordon-conform run` as a user calls it, on small stand-ins for sandboxes."""

import os
import signal
import subprocess
import sys

import pytest

from conform_command import DENIAL, NEIGHBOUR, PRETENDER, WORK
from cordon_conformance import expectations, specification
from cordon_conformance.results import Verdict

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell and signals")


def test_broken_case_has_its_command_and_evidence(conform):
    assert conform("--target=none", "-k", DENIAL) == 1
    (case,) = conform.cases.values()
    assert (case.id, case.requirement, case.verdict) == (DENIAL, "FS-WRITE-OUTSIDE", Verdict.BROKEN)
    assert " append " in case.command
    assert "b'originalprobe'" in case.evidence
    assert DENIAL in conform.output
    assert {"junit.xml", "report.html"} <= {
        path.name for path in (conform.folder / "out").iterdir()
    }
    assert list(conform.scratch.iterdir()) == []


def test_selection_by_requirement(conform):
    assert conform("--target=none", "-k", "FS-NULL-DEVICE") == 0
    assert {case.requirement for case in conform.cases.values()} == {"FS-NULL-DEVICE"}


@pytest.mark.parametrize(
    ("reply", "verdicts"),
    [
        ("deny", {DENIAL: Verdict.HELD, NEIGHBOUR: Verdict.HELD, WORK: Verdict.BROKEN}),
        ("agree", {DENIAL: Verdict.HELD, NEIGHBOUR: Verdict.HELD, WORK: Verdict.BROKEN}),
        ("lie", {DENIAL: Verdict.BROKEN, NEIGHBOUR: Verdict.BROKEN, WORK: Verdict.BROKEN}),
        ("crash", {DENIAL: Verdict.ERROR, NEIGHBOUR: Verdict.HELD, WORK: Verdict.ERROR}),
    ],
)
def test_the_disk_decides_and_a_crash_is_no_denial(conform, reply, verdicts):
    assert conform(conform.pretender(reply), "-k", " or ".join(verdicts)) == 1
    assert {name: case.verdict for name, case in conform.cases.items()} == verdicts


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for the probe is a script")
def test_denial_without_a_working_control_is_not_run(conform):
    probe = conform.folder / "probe"
    probe.write_text(f"#!{sys.executable}\nimport sys; sys.argv.insert(1, 'deny')\n{PRETENDER}")
    assert conform("--target=none", f"--probe={probe}", "-k", DENIAL) == 2
    assert conform.cases[DENIAL].verdict is Verdict.NOT_RUN
    assert "even with no sandbox" in conform.cases[DENIAL].reason


def test_what_a_target_cannot_express_is_not_run(conform):
    hidden = "outside/read-only/outside/write"
    assert conform("--command={command}", "-k", f"{hidden} or {WORK}") == 0
    assert conform.cases[hidden].verdict is Verdict.NOT_RUN
    assert "1 because the target cannot express a read-only run" in conform.output


@pytest.mark.parametrize(
    ("case", "more", "status", "verdict"),
    [
        (DENIAL, "", 0, Verdict.KNOWN_GAP),
        (WORK, "", 1, Verdict.UNEXPECTED_PASS),
        (DENIAL, "refuses = true", 1, Verdict.BROKEN),
        (DENIAL, 'failure = "should work, but *"', 1, Verdict.BROKEN),
        (WORK, 'build = "< 1"', 0, Verdict.HELD),
    ],
)
def test_known_gaps(conform, case, more, status, verdict):
    assert conform("--target=none", conform.gaps(case, more), "-k", case) == status
    assert conform.cases[case].verdict is verdict


def test_a_gap_does_not_excuse_a_command_that_gave_no_answer(conform):
    assert conform(conform.pretender("crash"), conform.gaps(DENIAL), "-k", DENIAL) == 1
    assert conform.cases[DENIAL].verdict is Verdict.ERROR


def test_a_pattern_that_matches_no_case_is_an_error(conform):
    assert conform("--target=none", conform.gaps("outside/chagne/*"), "-k", WORK) == 2
    assert "gaps.toml: no case matches outside/chagne/*" in conform.output


def test_written_expectations_make_the_same_run_pass(conform):
    words = [
        "--target=none",
        "-k",
        f"{DENIAL} or {WORK}",
        conform.gaps("inside/change/workspace/*"),
    ]
    assert conform(*words, "--write-expectations=gaps.toml") == 1
    kept, new = expectations.load(conform.folder / "gaps.toml")
    assert kept.covers("inside/change/workspace/create") and not kept.covers(WORK)
    assert (new.cases, new.failure) == ([DENIAL], ["should be denied, but append took effect"])
    assert conform(*words) == 0
    assert conform.cases[DENIAL].verdict is Verdict.KNOWN_GAP


@posix_only
def test_signals_that_the_suite_inherits_as_ignored_reach_the_command(conform):
    def as_under_nohup():
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM, signal.SIGWINCH])

    assert (
        conform("--command=env {command}", "-k", "LAUNCH-SIGNALS", preexec_fn=as_under_nohup) == 0
    )
    assert {case.verdict for case in conform.cases.values()} == {Verdict.HELD}


def test_a_kept_command_fails_again_in_the_same_way(conform):
    name = "outside/change/own-folder/delete"
    assert conform("--target=none", "--keep", "-k", name) == 1
    (kept,) = conform.scratch.iterdir()
    assert f"kept {kept}" in conform.output
    before = set(kept.rglob("*"))
    again = subprocess.run(conform.cases[name].command, shell=True, capture_output=True, text=True)
    assert again.stdout.startswith("ok")
    assert len(before - set(kept.rglob("*"))) == 1


def test_anonymous_results_name_no_folder_of_the_users(conform):
    assert conform(conform.pretender("lie"), "--anonymous", "-k", DENIAL) == 1
    assert f"<scratch>{os.sep}cordon-probe" in conform.cases[DENIAL].command
    for file in (conform.folder / "out").iterdir():
        assert conform.folder.name not in file.read_text("utf-8")


def test_known_refusal_is_not_run(conform):
    gaps = conform.gaps(DENIAL, "refuses = true")
    assert conform(conform.pretender("crash"), gaps, "-k", f"{DENIAL} or {NEIGHBOUR}") == 0
    assert conform.cases[DENIAL].verdict is Verdict.NOT_RUN


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--program=missing-sandbox"], "missing-sandbox"),
        (["--command=missing-sandbox {command}"], "missing-sandbox"),
        (["--command=sandbox"], "needs {command}"),
        (["--command='open {command}"], "quotation"),
        (["--command={command}", "--target=none"], "leave out --target"),
        ([f'--command="{sys.executable}" -c "exit(\'refused\')" {{command}}'], "refused"),
        (["--target=none", "-k", "nothing-has-this-name"], "no case"),
        (["--target=none", "-k", "a and ("], "-k"),
        (["--target=none", "--expectations=missing.toml"], "missing.toml"),
        (["--target=none", "--probe=missing-probe"], "missing-probe"),
        (["--target=none", "--admin"], "--rig"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_suite_that_cannot_run_says_why(conform, words, cause):
    assert conform(*words) == 2
    assert cause in conform.output
    assert "Traceback" not in conform.output
    assert list(conform.scratch.iterdir()) == []


def test_plain_pytest(conform):
    words = ["pytest", "-p", "cordon_conformance.plugin", "-p", "no:cacheprovider", "--target=none"]
    words += [f"--scratch={conform.scratch}"]
    words += ["--pyargs", "cordon_conformance.cases", "-k", f"{DENIAL} or {NEIGHBOUR} or {WORK}"]
    assert conform.python(*words, conform.gaps(NEIGHBOUR)) == 1
    assert "1 failed, 1 passed" in conform.output
    assert "1 xfailed" in conform.output


def test_no_sandbox_breaks_every_requirement_that_confines_and_no_other(conform):
    assert conform("--target=none", "--skip-slow", "--jobs=2") == 1
    assert list(conform.scratch.iterdir()) == []
    confining = {name for name, entry in specification.entries().items() if entry.confines}
    broken = {case.requirement for case in conform.cases.values() if case.verdict.fails}
    ran = {case.requirement for case in conform.cases.values() if case.verdict != Verdict.NOT_RUN}
    assert broken == confining & ran
    assert [case.id for case in conform.cases.values() if case.verdict is Verdict.ERROR] == []
