"""Cordon finds the same submodules as git in every form of index, and survives a damaged one."""

import random
import subprocess

import pytest
from harness import linux_only

pytestmark = linux_only
OBJECT = "1" * 40


def git(box, *words, stdin=""):
    words = ["git", "-c", "splitIndex.maxPercentChange=100", *words]
    how = {"cwd": box.workspace, "env": box.environment, "text": True, "capture_output": True}
    return subprocess.run(words, input=stdin, check=True, **how).stdout


def change_entries(box, names, chance):
    modes = chance.choices(["100644", "160000", "0"], [8, 2, 1], k=len(names))
    lines = (f"{mode} {OBJECT}\t{name}\n" for mode, name in zip(modes, names, strict=True))
    git(box, "update-index", "--index-info", stdin="".join(lines))


def make_index(box, seed, version, split):
    chance = random.Random(seed)
    names = [f"d{chance.randrange(9)}/{'n' * chance.randrange(200)}{n}" for n in range(400)]
    git(box, "init", "--template=")
    change_entries(box, names[:300], chance)
    git(box, "update-index", f"--index-version={version}", *(["--split-index"] if split else []))
    change_entries(box, chance.sample(names, 150), chance)
    listed = [line.split("\t") for line in git(box, "ls-files", "--stage").splitlines()]
    git(box, "update-index", "--skip-worktree", listed[0][1])
    return {str(box.workspace / name) for about, name in listed if about.startswith("160000")}


def submodules(box):
    return {row["path"] for row in box.policy()["protected"] if "submodule" in row["rule"]}


@pytest.mark.parametrize("split", [False, True], ids=["whole", "split"])
@pytest.mark.parametrize("version", [2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_the_gitlinks_are_gits_own(box, seed, version, split):
    expected = make_index(box, seed, version, split)
    assert submodules(box) == expected
    assert box.cordon("run", "--", "true").returncode == 0
    assert submodules(box) == expected, "what the run remembered of the index is wrong"


def test_a_damaged_summary_is_not_believed(box):
    expected = make_index(box, 0, 2, split=False)
    box.cordon("run", "--", "true")
    (summary,) = (box.state / "git").glob("index-*")
    summary.write_bytes(summary.read_bytes()[:-300])
    assert submodules(box) == expected


@pytest.mark.parametrize("version", [2, 4])
def test_a_damaged_index_is_read_safely(box, version):
    make_index(box, 0, version, split=True)
    index, chance = box.workspace / ".git" / "index", random.Random(version)
    whole = index.read_bytes()
    for _ in range(60):
        damaged = bytearray(whole[: chance.choice([None, chance.randrange(1, len(whole))])])
        for _ in range(chance.randrange(30)):
            damaged[-1 - chance.randrange(min(len(damaged), chance.choice([300, 30000])))] ^= 0xFF
        index.write_bytes(damaged)
        result = box.cordon("explain")
        assert result.returncode == 0 or "cannot tell what git" in result.stderr, result.stderr
