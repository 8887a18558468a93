"""`list` and `--cases`, on the examples in the manual."""

import re

import pytest

from cordon_conformance.probe import CHECKOUT
from cordon_conformance.results import Verdict

SLOW = """
from cordon_conformance.marks import slow

@slow
@requirement("TEAM-DOTFILES")
def test_slow_one():
    raise SystemExit
"""


@pytest.fixture
def folder(conform):
    guide = (CHECKOUT / "docs" / "cases.md").read_text("utf-8")
    folder = conform.folder / "my cases"
    folder.mkdir()
    for name, language in (("test_team.py", "python"), ("requirements.toml", "toml")):
        (folder / name).write_text(re.search(rf"```{language}\n(.*?)```", guide, re.DOTALL)[1])
    return folder


def test_the_guides_case_is_broken_with_no_sandbox(conform, folder):
    with (folder / "test_team.py").open("a") as file:
        file.write(SLOW)
    assert conform("--target=none", f"--cases={folder}", "--skip-slow", "-k", "TEAM-") == 1
    assert {name: case.verdict for name, case in conform.cases.items()} == {
        "team/profile-cannot-be-changed": Verdict.BROKEN,
        "team/slow-one": Verdict.NOT_RUN,
    }
    assert "TEAM-DOTFILES" in (conform.folder / "out/report.html").read_text("utf-8")


def test_list(conform, folder):
    words = ["list", f"--cases={folder}", "--system=windows", "-k", "TEAM- or started-by-wmi"]
    assert conform.python("cordon_conformance", *words) == 0
    rows = [line.split() for line in conform.output.splitlines()]
    assert [row[2] for row in rows] == [
        "processes/started-by-wmi",
        "team/profile-cannot-be-changed",
    ]
    assert rows[1][:2] == ["MUST", "TEAM-DOTFILES"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("test_team.py", "def test_it(): pass", "test_it needs @requirement"),
        ("test_team.py", "def test_it(:", "SyntaxError"),
        ("test_team.py", "", "has no test_"),
        ("requirements.toml", '[FS-READ]\nlevel = "MUST"\ntext = "x"', "FS-READ is taken"),
        ("requirements.toml", '[A]\nlevel = "MAY"\ntext = "x"', "level as MUST or SHOULD"),
    ],
)
def test_a_mistake_is_named(conform, folder, name, text, cause):
    (folder / name).write_text(text)
    assert conform.python("cordon_conformance", "list", f"--cases={folder}") == 2
    assert cause in conform.output
