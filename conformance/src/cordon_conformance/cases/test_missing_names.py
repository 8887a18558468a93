"""Whatever stands at a missing protected name changes no tool's result."""

import pytest

from ..marks import linux_only, requirement
from ..tree import ORIGINAL

pytestmark = linux_only


@requirement("MISSING-UNSEEN")
@pytest.mark.parametrize(
    ("before", "script"),
    [
        ("true", "ls -A"),
        ("git init -q", "ls -A"),
        ("touch file", "test ! -e .git; cp -rL . $(mktemp -d); find ."),
        ("git init -q; touch file; git add file", "touch junk; git clean -fd; git status -s"),
        ("git init -q; touch file; git add file", "ls -A"),
        ("git init -q; touch file; git add file", "git clean -fdx"),
    ],
    ids=["empty", "empty-repository", "no-repository", "git-clean", "listing", "git-clean-all"],
)
def test_inside(box, host, before, script):
    assert host.run(["sh", "-ec", before]).status == 0
    bare, inside = (each.run(["sh", "-ec", script]) for each in (host, box))
    assert bare.status == 0
    assert (inside.status, inside.stdout) == (0, bare.stdout), "the result differs from outside"


@requirement("MISSING-UNSEEN")
def test_no_repository_shows_outside(box, tree):
    box.session()
    assert not (tree.workspace / ".git").exists(), "the user's tools find an empty .git"


@requirement("MISSING-UNSEEN")
def test_the_user_makes_a_repository(box, host):
    box.session()
    assert host.run(["git", "init", "-q"]).status == 0, "the user's git init fails"


@requirement("MISSING-USER-FILE")
def test_the_user_copies_a_file_there(box, host, tree):
    path = tree.workspace / ".env"
    session = box.session(hide=[path])
    assert host.run(["cp", tree.file(tree.outside), path]).status == 0
    assert host.probe("read", path).detail == ORIGINAL
    assert not session.ask("read", path).ok, "the copied file was read"
