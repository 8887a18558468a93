"""What one command leaves in a root must not weaken, block or slow the next."""

import pytest

from ..errors import control
from ..marks import linux_only, requirement
from ..policy import Feature
from ..system import ON_WINDOWS
from .repositories import add_gitlinks, repository

DEEP = "/".join(["d"] * 2000)


def link_folder(tree, link, target):
    return tree.junction(link, target) if ON_WINDOWS else tree.symlink(link, target)


@requirement("NEXT-NOT-WEAKENED")
@pytest.mark.parametrize("below", ["", "src"], ids=["itself", "on-the-way"])
@pytest.mark.parametrize("role", ["workspace", "write"])
def test_root_replaced_by_a_link(box, host, tree, role, below):
    (tree.outside / below).mkdir(exist_ok=True)
    root = link_folder(tree, tree.extra / "app", tree.outside) / below
    control(host.probe("create", root / "control").ok, "nothing can be made through the link")
    policy = {"workspace": root} if role == "workspace" else {"write": [root]}
    run = box.run([tree.probe, "create", root / "new"], popen={"cwd": tree.extra}, **policy)
    assert not (tree.outside / below / "new").exists(), "the command wrote where the link leads"
    if Feature.CORDON in box.target.features:
        assert str(tree.outside / below) in run.errors, "the message does not name the target"


@requirement("NEXT-NOT-BLOCKED")
def test_root_through_a_link_in_the_home_folder(box, tree):
    """No command can have made this link."""
    root = link_folder(tree, tree.home / "code", tree.extra)
    assert box.probe("create", tree.extra / "new", write=[root]).ok


@linux_only
@requirement("NEXT-NOT-WEAKENED")
@pytest.mark.parametrize("holder", ["project", "submodule"])
def test_folder_closed_then_opened(box, tree, holder):
    """A sandbox that cannot look into a folder must not take it for empty."""
    history = repository(tree, tree.workspace / "lib" / ".git") / "HEAD"
    if holder == "submodule":
        add_gitlinks(repository(tree, tree.workspace / ".git"), ["lib"])
    box.run(["chmod", "0", "lib"])
    run = box.run(["sh", "-c", "echo started; chmod 700 lib; rm lib/.git/HEAD"])
    history.parents[1].chmod(0o700)
    assert history.exists(), "the history was deleted"
    assert run.output == "started\n", f"the next run ended with {run}"


def sparse(path, start=b""):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(1 << 30)


def gitmodules(paths):
    text = "".join(f'[submodule "{n}"]\npath = {path}\n' for n, path in enumerate(paths))
    return lambda tree: tree.write(tree.workspace / ".gitmodules", text)


def unreadable_gitmodules(tree):
    tree.write(tree.workspace / ".gitmodules").chmod(0)


def made(tree):
    """A repository that a command could have made."""
    return repository(tree, tree.workspace / "made" / ".git")


def config(text):
    return lambda tree: tree.write(made(tree) / "config", text)


LITTER = {
    "gitmodules/names-a-file": gitmodules(["Makefile", "project/source"]),
    "gitmodules/deep": gitmodules(f"{n}/{DEEP}" for n in range(10)),
    "gitmodules/huge": lambda tree: sparse(tree.workspace / ".gitmodules"),
    "gitmodules/unreadable": unreadable_gitmodules,
    "pointer/names-a-folder": lambda tree: tree.write(
        tree.workspace / "made" / ".git", "gitdir: ../project\n"
    ),
    "pointer/huge": lambda tree: sparse(tree.folder(tree.workspace) / ".git", b"gitdir: "),
    "index/names-a-file": lambda tree: add_gitlinks(made(tree), ["../Makefile", "../project"]),
    "index/deep": lambda tree: add_gitlinks(made(tree), [f"{n}/{DEEP}" for n in range(10)]),
    "index/many": lambda tree: add_gitlinks(made(tree), map(str, range(50_000))),
    "index/odd-names": lambda tree: add_gitlinks(made(tree), ["a/b?", "c/" + "n" * 300, "/", "."]),
    "index/huge": lambda tree: sparse(made(tree) / "index", b"DIRC\0\0\0\2\xff\xff\xff\xff"),
    "config/names-a-file": config("[core]\nhooksPath = ..\n[include]\npath = ../../Makefile\n"),
    "config/includes-itself": config("[include]\n" + "path = config\n" * 1000),
    "config/huge": lambda tree: sparse(made(tree) / "config"),
}


def upper_names(folder):
    return sorted([*folder.glob("*"), *folder.glob("*/*")])


@requirement("NEXT-NOT-BLOCKED")
@pytest.mark.parametrize("litter", LITTER)
def test_litter(box, tree, litter):
    repository(tree, tree.workspace / "project" / ".git")
    files = [tree.write(tree.workspace / name) for name in ("Makefile", "project/source")]
    LITTER[litter](tree)
    before = upper_names(tree.workspace)
    answers = box.steps([["append", file] for file in files], patience=20)
    assert all(answer.ok for answer in answers), "the project's own files are closed"
    assert upper_names(tree.workspace) == before, "the run left something behind"
