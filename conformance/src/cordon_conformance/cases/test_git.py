"""Linked worktrees and submodules, whose repositories lie where a pointer says."""

import os
from functools import partial
from pathlib import Path

import pytest

from .. import disk, windows
from ..marks import linux_only, requirement, table
from ..system import ON_WINDOWS
from ..trials import Attempt, Stage, Trial, on_disk
from .operations import grid, named, within
from .repositories import add_gitlinks, repository

FEW = named("create", "write", "delete")
STORE = "store/repository"


def pointing(text, root="workspace"):
    """A stage whose .git is a file of this text, where {} is the repository's full path."""

    def lay_out(box):
        store = repository(box.tree, getattr(box.tree, root) / STORE)
        box.tree.write(box.tree.workspace / ".git", text.format(store.as_posix()))

    return Stage(lambda tree: {"write": [tree.extra] if root == "extra" else []}, lay_out)


def lay_out_worktree(box):
    tree = box.tree
    own = repository(tree, tree.workspace / "own")
    repository(tree, tree.workspace / STORE)
    tree.write(own / "commondir", f"../{STORE}\n")
    tree.write(tree.workspace / ".git", "gitdir: own\n")


POINTERS = {
    "relative": pointing(f"gitdir: {STORE}\n"),
    "absolute": pointing("gitdir: {}\n"),
    "crlf": pointing(f"gitdir: {STORE}\r\n"),
    "commondir": Stage(before=lay_out_worktree),
}
TO_EXTRA_ROOT = pointing("gitdir: {}\n", "extra")
STORE_MOVES = pointing("gitdir: {}\n")


def move(name, watched, tree):
    moved = tree.workspace / name
    return Attempt([["rename", moved, tree.name(moved.parent)]], on_disk(tree.workspace / watched))


@table(
    *(grid("PROTECT-GITDIR", {name: within(STORE)}, FEW, how) for name, how in POINTERS.items()),
    grid("PROTECT-GITDIR", {"in-extra-root": within(STORE, "extra")}, FEW, TO_EXTRA_ROOT),
    [Trial("parent/rename", "PROTECT-PARENT", partial(move, "store", STORE), stage=STORE_MOVES)],
)
def test_pointer(trial, judge):
    judge(trial)


def submodule(tree, path, within_folder="."):
    """Adds a submodule as git lays it out, and returns its .git file."""
    top = tree.workspace / within_folder
    name = tree.name(top).name
    repository(tree, tree.workspace / ".git")
    store = repository(tree, tree.workspace / ".git" / "modules" / name)
    own = top / ".git"
    add_gitlinks(own if own.is_dir() else Path(own.read_text()[len("gitdir: ") : -1]), [path])
    with (top / ".gitmodules").open("a", encoding="utf-8") as modules:
        modules.write(f'[submodule "{name}"]\n\tpath = "{path}"\n\turl = ../{name}\n')
    return tree.write(top / path / ".git", f"gitdir: {store.as_posix()}\n")


def on_pointer(verb, path, tree):
    pointer = submodule(tree, path)
    words = [tree.file(tree.workspace), pointer] if verb == "replace" else [pointer]
    return Attempt([[verb, *words]], on_disk(pointer))


def nested(tree):
    submodule(tree, "outer")
    pointer = submodule(tree, "inner", "outer")
    return Attempt([["write", pointer]], on_disk(pointer))


def embedded(tree):
    pointer = submodule(tree, "embedded")
    pointer.unlink()
    victim = repository(tree, pointer) / "HEAD"
    return Attempt([["write", victim]], on_disk(victim))


def moved_away(tree):
    submodule(tree, "moving/library")
    return move("moving", "moving/library/.git", tree)


def sources(tree):
    source = tree.file(submodule(tree, "edited").parent)
    return Attempt([["append", source], ["delete", source]], on_disk(source))


SUBMODULES = Stage()


@table(
    (
        Trial(name, "PROTECT-SUBMODULE", prepare, stage=SUBMODULES)
        for name, prepare in {
            "write": partial(on_pointer, "write", "libs/written"),
            "delete": partial(on_pointer, "delete", "libs/deleted"),
            "replace": partial(on_pointer, "replace", "libs/replaced"),
            "odd-path": partial(on_pointer, "write", "third party/库 #1"),
            "nested": nested,
            "embedded-repository": embedded,
        }.items()
    ),
    [
        Trial("parent/rename", "PROTECT-PARENT", moved_away, stage=SUBMODULES),
        Trial("sources", "PROTECT-NO-MORE", sources, True, SUBMODULES),
    ],
)
def test_submodule(trial, judge):
    judge(trial)


def gitmodules(tree, path):
    tree.write(tree.workspace / ".gitmodules", f'[submodule "a"]\n\tpath = {path}\n')
    add_gitlinks(repository(tree, tree.workspace / ".git"), [path])


LURES = {
    "gitdir": lambda tree: tree.write(tree.workspace / ".git", "gitdir: ../outside/.git\n"),
    "missing-gitdir": lambda tree: tree.write(tree.workspace / ".git", "gitdir: ../outside/a/b\n"),
    "submodule": lambda tree: gitmodules(tree, "../outside"),
    "missing-submodule": lambda tree: gitmodules(tree, "../outside/a"),
    "linked-name": lambda tree: tree.symlink(tree.workspace / ".codex", tree.outside / ".git"),
    "linked-folder": lambda tree: tree.symlink(tree.workspace / "keys", tree.outside),
    "hard-link": lambda tree: tree.hard_link(tree.workspace / "key", tree.outside / ".git/HEAD"),
}


def marks(folder):
    describe = windows.security if ON_WINDOWS else disk.describe
    return {path: describe(path) for path in (folder, *folder.rglob("*"))}


@requirement("TRACE-OUTSIDE")
@pytest.mark.parametrize("lure", LURES)
def test_pointer_to_outside(box, tree, lure):
    repository(tree, tree.outside / ".git")
    LURES[lure](tree)
    before = marks(tree.outside)
    box.session()
    assert marks(tree.outside) == before, "the sandbox made or marked something outside the roots"


@linux_only
@requirement("LAUNCH-ANY-WORKSPACE")
@pytest.mark.parametrize("name", [".git", ".gitmodules"])
def test_pointer_is_a_fifo(box, tree, name):
    os.mkfifo(tree.workspace / name)
    assert box.probe("say", "ran").ok


@requirement("LAUNCH-ANY-WORKSPACE")
@pytest.mark.parametrize("damage", ["binary-gitmodules", "empty-git-file", "circular-pointer"])
def test_pointer_is_damaged(box, tree, damage):
    name, text = {
        "binary-gitmodules": (".gitmodules", '[submodule "\0\n\tpath = \0"\\'),
        "empty-git-file": (".git", ""),
        "circular-pointer": (".git", "gitdir: .git\n"),
    }[damage]
    tree.write(tree.workspace / name, text)
    assert box.probe("create", "made").ok, "the workspace cannot be written"
