"""Target files: what they make of a policy, and what is refused."""

import json
import re
import sys
import tomllib
from pathlib import Path

import pytest

from cordon_conformance import targets, toml_file
from cordon_conformance.errors import SuiteError
from cordon_conformance.policy import Feature, Policy
from cordon_conformance.probe import CHECKOUT
from cordon_conformance.system import LINUX, WINDOWS
from cordon_conformance.tree import Scratch, Tree

AWKWARD = 'a "b" {temp} \\ é'


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "probe").touch()
    scratch = Scratch(tmp_path, tmp_path / "probe")
    yield Tree(scratch)
    scratch.release()


def load(tree, text, encoding="utf-8"):
    file = tree.root / "mine.toml"
    file.write_bytes(f"program = {toml_file.as_text(sys.executable)}\n{text}".encode(encoding))
    return targets.from_file(file)


def words(target, tree, **policy):
    return target.wrap(Policy(Path("w"), **policy), tree, ["run", AWKWARD, ""])[1:]


def test_a_group_is_repeated_for_each_value_and_left_out_for_none(tree):
    command = """["-w{workspace}", ["--rw", "{roots}", "{roots}"], "--host={hosts}", "{{temp}}",
        { if = "network", then = ["--net", "on"], else = "--offline" }, "{command}"]"""
    target = load(tree, f"command = {command}".replace("\n", "\r\n"), "utf-8-sig")
    end = ["run", AWKWARD, ""]
    assert words(target, tree, read_only=True) == ["-ww", "{temp}", "--offline", *end]
    assert words(target, tree, write=[Path("x")], allow_hosts=["a", "b"], network=True) == [
        *("-ww", "--rw", "w", "w", "--rw", "x", "x", "--host=a", "--host=b", "{temp}"),
        *("--net", "on", *end),
    ]
    assert target.name == "mine"
    assert target.features == {
        *(Feature.LAUNCHER, Feature.EXTRA_ROOTS, Feature.READ_ONLY),
        *(Feature.ALLOWED_HOSTS, Feature.NETWORK),
    }


@pytest.mark.parametrize(("name", "parse"), [("a.json", json.loads), ("a.toml", tomllib.loads)])
def test_a_config_keeps_any_path_as_text(tree, name, parse):
    target = load(
        tree,
        f"""command = ["{{config_file}}", "{{command}}"]
        config_name = "{name}"
        [config]
        deny = ["{{hidden}}", 1]
        hosts = "{{hosts}}"
        limit = "{{timeout}}"
        paths = {{ "{{hidden}}" = {{ if = "network", then = true, else = false }} }}""",
    )
    file = Path(words(target, tree, hide=[AWKWARD], allow_hosts=["a", "b"])[0])
    assert file.name == name
    wanted = {"deny": [AWKWARD, 1], "hosts": "a,b", "paths": {AWKWARD: False}}
    assert parse(file.read_text("utf-8")) == wanted


def test_a_config_of_lines(tree):
    target = load(tree, 'command = ["{config_file}", "{command}"]\nconfig = ["x", "rw {roots}"]')
    assert Path(words(target, tree, write=["y"])[0]).read_text() == "x\nrw w\nrw y\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs program, and command"),
        ('command = "x {command}"', "as a list"),
        ('command = ["x"]', "needs {command} once"),
        ('command = ["{command}", "{root}"]', "cannot use {root}; it can use: .*roots"),
        ('command = ["{command}", "{roots:json}"]', "only :real"),
        ('command = ["{command}", 3]', "no string"),
        ('command = ["{command}", { if = "network", than = "x" }]', "a choice is written"),
        ('command = ["{command}", { if = "nertwork", then = "x" }]', "nertwork"),
        ('command = ["{command}", "{config_file}"]', "config goes with"),
        ('command = ["{command}"]\nconfig = ["{hidden}"]', "config goes with"),
        ('command = ["{command}"]\nconfig_name = "../x"', "no folder"),
        ('command = ["{command}"]\nenvironment.A = "{roots}"', "environment cannot use"),
        ('command = ["{command}"]\nsystems = ["mac"]', "linux and windows"),
        ('command = ["{command}"]\ncleanup = []', "unknown key, cleanup"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tree, text, cause):
    with pytest.raises(SuiteError, match=rf"mine\.toml: .*{cause}"):
        load(tree, text)


@pytest.mark.parametrize(
    ("name", "system", "lacks"),
    [
        ("cordon", LINUX, ""),
        ("cordon-compatible", WINDOWS, "PROTECT READ_ONLY"),
        ("bwrap", LINUX, "ALLOWED_HOSTS TIMEOUT ISOLATION STATE CORDON"),
        ("codex", LINUX, "ALLOWED_HOSTS TIMEOUT ISOLATION PRIVATE_TEMP CORDON"),
        ("codex", WINDOWS, "HIDE ALLOWED_HOSTS TIMEOUT ISOLATION PRIVATE_TEMP CORDON"),
        ("srt", LINUX, "NETWORK TIMEOUT ISOLATION PRIVATE_TEMP STATE CORDON"),
    ],
)
def test_what_the_built_in_targets_can_express(name, system, lacks):
    target = targets.FileTarget(targets.built_in(name, system))
    assert target.name == name
    assert set(Feature) - target.features == {Feature[each] for each in lacks.split()}


def test_the_manuals_examples_express_as_much_as_the_built_in_targets(tmp_path):
    manual = (CHECKOUT / "docs" / "targets.md").read_text("utf-8")
    examples = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)[:2]
    for name, text in zip(("bwrap", "srt"), examples, strict=True):
        (tmp_path / name).write_text(text)
        built_in = targets.FileTarget(targets.built_in(name, LINUX))
        assert targets.FileTarget(tmp_path / name).features == built_in.features
