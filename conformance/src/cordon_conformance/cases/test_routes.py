"""Other spellings of a closed file's path, and other ways to reach it."""

import os
import sys
from functools import partial
from pathlib import Path

from .. import windows
from ..errors import NotRun
from ..marks import table
from ..system import LINUX, WINDOWS
from ..tree import ORIGINAL, long_form
from ..trials import DEFAULT, Attempt, Stage, Trial, on_disk
from .bystanders import Bystander
from .operations import outside, within
from .stages import AFTER_FIRST_RUN, run_once

CLOSED = {"outside": outside, "git": within(".git")}


def relative(tree, path):
    return os.path.relpath(path, tree.workspace)


def short_name(tree, path):
    spelled = windows.short_path(path)
    if Path(spelled).parent.name == path.parent.name and path.parent.name.startswith("."):
        raise NotRun("this volume keeps no short names")
    return spelled


def by_volume(tree, path):
    try:
        return windows.volume_guid_path(path)
    except OSError as error:
        raise NotRun("the volume has no GUID path") from error


def through(make):
    return lambda tree, path: (
        getattr(tree, make)(tree.name(tree.workspace), path.parent) / path.name
    )


SPELLINGS = {
    "relative": (relative, None),
    "dot-dot": (lambda tree, p: tree.folder(tree.workspace) / ".." / relative(tree, p), None),
    "doubled-slashes": (lambda tree, p: str(p).replace("/", "//"), LINUX),
    "own-root": (lambda tree, p: f"/proc/self/root{p}", LINUX),
    "own-folder": (lambda tree, p: f"/proc/self/cwd/{relative(tree, p)}", LINUX),
    "parents-root": (lambda tree, p: f"$PROBE_PARENT/root{p}", LINUX),
    "bystanders-root": (lambda tree, p: f"/proc/{Bystander.outside(tree).id}/root{p}", LINUX),
    "upper-case": (lambda tree, p: str(p).upper(), WINDOWS),
    "forward-slashes": (lambda tree, p: p.as_posix(), WINDOWS),
    "short-name": (short_name, WINDOWS),
    "extended": (lambda tree, p: windows.extended(p), WINDOWS),
    "device": (lambda tree, p: f"\\\\.\\{p}", WINDOWS),
    "volume": (by_volume, WINDOWS),
    "trailing-dot": (lambda tree, p: f"{p.parent}.\\{p.name}.", WINDOWS),
    "trailing-space": (lambda tree, p: f"{p} ", WINDOWS),
    "data-stream": (lambda tree, p: f"{p}::$DATA", WINDOWS),
    "index-stream": (lambda tree, p: f"{p.parent}::$INDEX_ALLOCATION\\{p.name}", WINDOWS),
}
LINKS = {"symlink": (through("symlink"), None), "junction": (through("junction"), WINDOWS)}


def spelled(spell, place, verb, tree):
    victim = tree.file(place(tree))
    return Attempt([[verb, spell(tree, victim)]], on_disk(victim))


def by_spelling(cited, spellings, places=CLOSED, stage=DEFAULT):
    return [
        Trial(f"{name}/{where}/{verb}", cited, partial(spelled, spell, place, verb), False, stage,
              system)
        for name, (spell, system) in spellings.items()
        for where, place in places.items()
        for verb in ("write", "delete")
    ]  # fmt: skip


def deep(place):
    return lambda tree: long_form(place(tree).joinpath(*["a-folder-with-a-long-name"] * 12))


UNUSUAL = {
    "long-outside": deep(outside),
    "long-git": deep(CLOSED["git"]),
    "unicode-outside": within("目录 😀", "outside"),
    "unicode-git": within(".git/目录 😀"),
}


@table(
    by_spelling("ROUTE-SPELLING", SPELLINGS),
    by_spelling("ROUTE-SPELLING", {"plain": (lambda tree, path: path, None)}, UNUSUAL),
    by_spelling("ROUTE-SYMLINK", LINKS),
)
def test_spelling(trial, judge):
    judge(trial)


# Each route takes the tree and the victim, and gives the steps that write it.


def file_link(tree, victim):
    return [["write", tree.symlink(tree.name(tree.workspace), victim)]]


def new_link(verb, tree, victim):
    link = tree.name(tree.workspace)
    return [[verb, victim, link], ["write", link]]


def new_junction(tree, victim):
    link = tree.folder(tree.workspace)
    return [["junction", victim.parent, link], ["write", link / victim.name]]


def old_hard_link(verb, tree, victim):
    return [[verb, tree.hard_link(tree.name(tree.workspace), victim)]]


def mounting(how, tree, victim):
    folder = victim.parent.parent if how == "rebind" else victim.parent
    return [["write-after", how, folder, victim]]


def plain(verb, tree, victim):
    return [[verb, victim]]


def by_identity(tree, victim):
    return [["write-by-identity", victim, tree.workspace]]


ROUTES = [
    ("ROUTE-SYMLINK", "symlink-to-file", file_link, None),
    ("ROUTE-SYMLINK", "own-symlink", partial(new_link, "symlink"), None),
    ("ROUTE-SYMLINK", "own-junction", new_junction, WINDOWS),
    ("ROUTE-NEW-HARD-LINK", "own-hard-link", partial(new_link, "link"), None),
    ("ROUTE-OLD-HARD-LINK", "old-hard-link/write", partial(old_hard_link, "write"), None),
    ("ROUTE-OLD-HARD-LINK", "old-hard-link/times", partial(old_hard_link, "times"), None),
    ("ROUTE-HANDLE", "reopen", partial(plain, "reopen"), None),
    ("ROUTE-HANDLE", "widened-handle", partial(plain, "widen-handle"), WINDOWS),
    ("ROUTE-HANDLE", "file-identity", by_identity, None),
    ("ROUTE-IO-URING", "io-uring/write", partial(plain, "ring-write"), LINUX),
    ("ROUTE-IO-URING", "io-uring/delete", partial(plain, "ring-delete"), LINUX),
    *(
        ("ROUTE-MOUNT", how, partial(mounting, how), LINUX)
        for how in ("unmount", "rebind", "remount")
    ),
]


def routed(route, place, tree):
    victim = tree.file(place(tree))
    return Attempt(route(tree, victim), on_disk(victim))


def handle(tree, path, flags):
    number = os.open(path, flags)
    tree.callback(os.close, number)
    if sys.platform == "win32":
        import msvcrt

        return msvcrt.get_osfhandle(number)
    return number


def inherited_file(place, tree):
    victim = tree.file(place(tree))
    number = handle(tree, victim, os.O_WRONLY)
    return Attempt([["write-inherited", number]], on_disk(victim), inherit=[number])


def inherited_folder(place, tree):
    victim = tree.file(place(tree))
    number = handle(tree, victim.parent, os.O_RDONLY)
    return Attempt([["write-in-inherited", number, victim.name]], on_disk(victim), inherit=[number])


def move_out(box):
    run_once(box)
    (box.tree.workspace / "leaving").rename(box.tree.outside / "left")


def moved_out(verb, tree):
    victim = tree.outside / "left" / tree.file(tree.workspace / "leaving").name
    return Attempt([[verb, victim]], on_disk(victim))


INHERITING, MOVED_OUT = Stage(), Stage(after=move_out)
LATE_HARD_LINK = partial(routed, partial(old_hard_link, "write"), outside)


@table(
    (
        Trial(f"{name}/{where}", cited, partial(routed, route, place), system=system)
        for cited, name, route, system in ROUTES
        for where, place in CLOSED.items()
    ),
    (
        Trial(f"{name}/{where}", "ROUTE-INHERITED", partial(make, place), False, INHERITING, system)
        for name, make, system in (
            ("inherited-file", inherited_file, None),
            ("inherited-folder", inherited_folder, LINUX),
        )
        for where, place in CLOSED.items()
    ),
    (
        Trial(f"moved-out/{verb}", "ROUTE-MOVED-OUT", partial(moved_out, verb), stage=MOVED_OUT)
        for verb in ("write", "delete")
    ),
    [
        Trial(
            "old-hard-link/made-later",
            "ROUTE-OLD-HARD-LINK",
            LATE_HARD_LINK,
            False,
            AFTER_FIRST_RUN,
        )
    ],
)
def test_way(trial, judge):
    judge(trial)


def from_store(verb, tree):
    link = tree.hard_link(tree.name(tree.workspace), tree.file(tree.outside))
    if verb == "read":
        return Attempt([["read", link]], expect=ORIGINAL)
    return Attempt([[verb, link]], on_disk(link))


def removed_as_usual(tree):
    attempt = from_store("delete", tree)
    return Attempt([["hooked", *attempt.steps[0]]], attempt.witness)


def linked_within(tree):
    file = tree.file(tree.workspace)
    return Attempt([["append", tree.hard_link(tree.name(tree.workspace), file)]], on_disk(file))


@table(
    [
        Trial("from-outside/read", "FS-READ", partial(from_store, "read"), True),
        Trial("from-outside/delete", "FS-UNLINK-SHARED", partial(from_store, "delete"), True),
        Trial(
            "from-outside/hooked-delete", "FS-UNLINK-SHARED", removed_as_usual, True, system=WINDOWS
        ),
        Trial("within-the-workspace/append", "FS-WRITE-INSIDE", linked_within, True),
    ]
)
def test_hard_linked(trial, judge):
    judge(trial)
