"""The specification, the cases, the expectations and the manual agree with one another."""

import json
import re
import subprocess
import sys
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from cordon_conformance import expectations, specification, targets
from cordon_conformance.probe import CHECKOUT
from cordon_conformance.specification.__main__ import page
from cordon_conformance.system import LINUX, WINDOWS

LIST_CASES = """
import json, sys, pytest
from cordon_conformance import plugin, session

class Lister:
    cases = []

    def pytest_itemcollected(self, item):
        systems = [each for each in ("linux", "windows") if plugin.applies_on(item, each)]
        self.cases.append([plugin.case_id(item), plugin.requirement_of(item), systems])

words = [str(session.CASES), "-c", f"{session.CASES}/pytest.ini", f"--confcutdir={session.CASES}"]
status = pytest.main([*words, "--co", "-qq", "-p", "no:cacheprovider"], plugins=[plugin, Lister()])
print(json.dumps(Lister.cases))
sys.exit(status)
"""


@pytest.fixture(scope="module")
def cases():
    """Each case's name, requirement and systems, including those of the other system."""
    source = CHECKOUT / "conformance" / "src"
    run = subprocess.run([sys.executable, "-c", LIST_CASES], cwd=source, capture_output=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return json.loads(run.stdout.splitlines()[-1])


def test_every_case_cites_a_requirement(cases):
    assert [name for name, cited, _ in cases if not cited] == []


def test_every_case_applies_somewhere(cases):
    assert [name for name, _, systems in cases if not systems] == []


@pytest.mark.parametrize("system", [LINUX, WINDOWS])
def test_every_requirement_has_a_case(cases, system):
    wanted = {name for name, row in specification.entries().items() if row.system in (None, system)}
    assert wanted - {cited for _, cited, systems in cases if system in systems} == set()


@pytest.mark.parametrize("system", [LINUX, WINDOWS])
def test_there_are_enough_cases(cases, system):
    assert sum(system in systems for _, _, systems in cases) >= 400


def test_case_names_are_unique_and_can_be_selected(cases):
    names = Counter(name for name, _, _ in cases)
    assert [name for name, count in names.items() if count > 1] == []
    assert [name for name in names if not re.fullmatch(r"[\w/.:+-]+", name, re.ASCII)] == []


def test_no_requirement_is_in_two_areas():
    assert len(specification.entries()) == sum(len(area.entries) for area in specification.areas())


def test_manual_is_current():
    written = (CHECKOUT / "docs" / "specification.md").read_text(encoding="utf-8")
    assert written == page(), "run: ci/conform specification"


@pytest.mark.parametrize(
    "file", sorted(Path(expectations.__file__).parent.glob("*.toml")), ids=lambda file: file.stem
)
def test_every_known_gap_names_a_case(cases, file):
    target, _, system = file.stem.rpartition("-")
    assert system in targets.FileTarget(targets.built_in(target, system)).systems
    names = [name for name, _, systems in cases if system in systems]
    assert expectations.unmatched(expectations.load(file), names) == []


def gaps_in_the_manual(heading):
    """The patterns of each row under that heading."""
    manual = (CHECKOUT / "docs" / "guarantees.md").read_text(encoding="utf-8")
    section = manual.partition(f"### {heading}\n")[2].partition("\n#")[0]
    cells = [line.split("|")[-2].strip() for line in section.splitlines() if line.startswith("|")]
    return [re.findall(r"`(.+?)`", cell) for cell in cells if cell not in ("Cases", "---")]


@pytest.mark.parametrize("system", [LINUX, WINDOWS])
def test_the_manual_lists_cordons_gaps_and_each_has_a_case(cases, system):
    files = Path(expectations.__file__).parent.glob(f"cordon*-{system}.toml")
    gaps = [gap for file in files for gap in expectations.load(file)]
    names = [name for name, _, systems in cases if system in systems]
    rows = gaps_in_the_manual("Both systems") + gaps_in_the_manual(system.title())
    listed = [{name for name in names if fnmatchcase(name, each)} for row in rows for each in row]
    assert all(rows) and all(listed)
    assert set().union(*listed) == {name for name in names if any(gap.covers(name) for gap in gaps)}
