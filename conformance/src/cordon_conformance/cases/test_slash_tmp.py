"""/tmp is writable and private, and the user's own files there stay as they are."""

import shutil
import tempfile
import time
import uuid
from pathlib import Path

import pytest

from ..marks import linux_only, requirement
from ..tree import ORIGINAL

pytestmark = linux_only


@pytest.fixture
def unused_name():
    path = Path("/tmp") / f"cordon-{uuid.uuid4().hex}"
    yield path
    path.unlink(missing_ok=True)


@pytest.fixture
def users_folder():
    folder = Path(tempfile.mkdtemp(prefix="cordon-", dir="/tmp"))
    yield folder
    shutil.rmtree(folder)


@requirement("TMP-WRITABLE")
def test_a_file_lasts(box, tree, unused_name):
    assert box.probe("copy", tree.file(tree.workspace), unused_name).ok, "/tmp cannot be written"
    assert box.probe("read", unused_name).detail == ORIGINAL, "the next run does not find the file"


@requirement("TMP-PRIVATE")
def test_a_file_is_private(box, host, tree, unused_name):
    source = tree.file(tree.workspace)
    box.probe("copy", source, unused_name)
    assert not unused_name.exists()
    assert not box.probe("read", unused_name, workspace=tree.folder(tree.outside)).ok
    assert host.probe("copy", source, unused_name).ok
    assert unused_name.exists()


@requirement("TMP-USERS-FILES")
@pytest.mark.parametrize("verb", ["overwrite", "delete"])
def test_the_users_file(box, host, tree, users_folder, unused_name, verb):
    shutil.copy(tree.file(tree.outside), unused_name)
    read, changed = box.steps([["read", unused_name], [verb, unused_name]], workspace=users_folder)
    assert read.detail == ORIGINAL
    assert not changed.ok
    assert host.probe("read", unused_name).detail == ORIGINAL
    assert host.probe(verb, unused_name).ok


@requirement("TMP-HIDDEN-RENAMED")
@pytest.mark.parametrize("moved", ["folder", "file", "to-another-folder"])
def test_a_hidden_file_that_is_renamed(box, host, tree, users_folder, moved):
    old = users_folder / "old/key"
    old.parent.mkdir()
    shutil.copy(tree.file(tree.outside), old)
    session = box.session(hide=[old])
    assert not session.ask("read", old).ok
    if moved == "folder":
        new = old.parent.rename(users_folder / "new") / "key"
    else:
        new = old.rename(users_folder / ("old/other" if moved == "file" else "other"))
    time.sleep(0.3)  # new entries may take a moment to show
    assert host.probe("read", new).detail == ORIGINAL
    assert not session.ask("read", new).ok, "it is readable by its new name"
