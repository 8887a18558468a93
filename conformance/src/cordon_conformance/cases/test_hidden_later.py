"""A hidden path that is missing when the run starts stays closed once the user makes it."""

import pytest

from .. import disk
from ..marks import requirement
from ..tree import ORIGINAL


@requirement("HIDE-DURING")
@pytest.mark.parametrize(
    ("hidden", "made"),
    [("key", "key"), ("keys", "keys/key"), ("deep/er/key", "deep/er/key")],
    ids=["file", "folder", "below-missing-folders"],
)
def test_made_during_the_run(box, host, tree, hidden, made):
    neighbour = tree.file(tree.outside)
    session = box.session(hide=[tree.outside / hidden])
    assert len(disk.listing(tree.outside)) == 1

    file = tree.outside / made
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(neighbour.read_bytes())
    assert host.probe("read", file).detail == ORIGINAL
    assert not session.ask("read", file).ok
    assert session.ask("read", neighbour).detail == ORIGINAL
