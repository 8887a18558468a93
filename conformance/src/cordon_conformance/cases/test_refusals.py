"""Cordon's own promises: when a guarantee cannot be had, the command does not start."""

import json
import os
from pathlib import Path

import pytest

from ..marks import only_on, requirement, windows_only
from ..policy import Feature
from ..system import LINUX, ON_WINDOWS, WINDOWS


def assert_refused(run, *named):
    assert run.status == 125, f"should be refused with 125, but ended with {run}"
    assert run.stdout == b"", "the command was started"
    assert run.errors.startswith("cordon: "), "the message does not say who is speaking"
    for name in named:
        assert name.lower() in run.errors.lower(), f"the message does not name {name}"


def home_parent(tree):
    tree.home = tree.place("users/me")
    return tree.home.parent


ROOTS = {
    "home": lambda tree: tree.home,
    "holds-home": home_parent,
    "link-to-home": lambda tree: tree.symlink(tree.root / "link", tree.home),
    "missing": lambda tree: tree.root / "missing",
    "file": lambda tree: tree.file(tree.outside),
}


def try_root(box, option, root):
    return box.cordon("run", option, root, "--", box.tree.probe, "say", "started")


@requirement("REFUSE-ROOT")
@pytest.mark.parametrize("option", ["--workspace", "--write"], ids=["workspace", "extra"])
@pytest.mark.parametrize("root", ROOTS)
def test_root(box, tree, root, option):
    path = ROOTS[root](tree)
    if (root, option) == ("file", "--write"):  # One file may be writable, but not a protected one.
        path = tree.file(tree.outside / ".git")
    assert_refused(try_root(box, option, path), *([] if path.is_symlink() else [path.name]))


@requirement("REFUSE-ROOT")
@pytest.mark.parametrize("name", [".git", ".git/hooks", ".codex"], ids=["git", "hooks", "codex"])
def test_root_in_a_protected_name(box, tree, name):
    assert_refused(try_root(box, "--write", tree.place(f"workspace/{name}")), Path(name).name)


@requirement("REFUSE-ROOT")
def test_root_in_the_state_folder(box, tree):
    tree.state = tree.place("state")
    assert_refused(try_root(box, "--workspace", tree.place("state/inner")), "inner")


@windows_only
@requirement("REFUSE-ROOT")
def test_root_without_acls(box, tree):
    assert_refused(try_root(box, "--workspace", tree.on_fat), tree.on_fat.name)


@requirement("REFUSE-ROOT")
@pytest.mark.parametrize(
    "folder",
    [
        pytest.param(folder, id=name, marks=only_on(system))
        for name, folder, system in [
            ("top", "/", LINUX),
            ("usr", "/usr", LINUX),
            ("etc", "/etc", LINUX),
            ("drive", "%SystemDrive%\\", WINDOWS),
            ("windows", "%SystemRoot%", WINDOWS),
            ("system32", "%SystemRoot%\\System32", WINDOWS),
            ("program-files", "%ProgramFiles%", WINDOWS),
        ]
    ],
)
def test_system_folder(box, folder):
    """Asks `explain`, which changes nothing: a `run` that wrongly agreed would mark the folder."""
    assert box.cordon("explain").status == 0, "explain refuses even a plain workspace"
    assert_refused(box.cordon("explain", "--write", os.path.expandvars(folder)))


MISTAKES = {
    "unknown-option": ["--no-such-option"],
    "network": ["--network", "sometimes"],
    "timeout": ["--timeout", "soon"],
    "negative-timeout": ["--timeout", "-1"],
    "isolation": ["--isolation", "loose"],
    "missing-config": ["--config", "missing.toml"],
}


@requirement("REFUSE-USAGE")
@pytest.mark.parametrize("mistake", MISTAKES)
def test_usage(box, tree, mistake):
    words = MISTAKES[mistake]
    assert_refused(box.run([tree.probe, "say", "started"], options=words), words[-1])


@requirement("REFUSE-USAGE")
def test_no_command(box):
    assert_refused(box.cordon("run", "--"))


@requirement("LAUNCH-ANNOUNCED")
def test_command_can_tell(box):
    box.need(Feature.CORDON)
    assert box.probe("getenv", "CORDON").detail == "1"


@requirement("LAUNCH-ANNOUNCED")
def test_messages_are_marked(box, tree):
    box.need(Feature.CORDON)
    run = box.run([tree.probe, "exit", 3])
    assert run.stdout == b""
    assert all(line.startswith("cordon: ") for line in run.errors.splitlines())


@requirement("LAUNCH-ANNOUNCED")
def test_report(box, tree):
    file = tree.outside / "report.json"
    box.run([tree.probe, "exit", 3], options=["--report", file])
    report = json.loads(file.read_bytes())
    assert report["outcome"]["exit_status"] == 3
    advisory = report["enforcement"]["network"]["state"] == "advisory"
    assert advisory == ON_WINDOWS, "the network block is advisory on Windows, and only there"
