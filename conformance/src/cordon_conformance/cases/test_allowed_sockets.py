"""One outside Unix socket, opened by name."""

import contextlib
import secrets
import socket
import tempfile
from pathlib import Path

import pytest

from ..errors import control
from ..marks import linux_only, requirement
from ..policy import Feature
from ..running import PATIENCE, soon
from .network.clients import python

pytestmark = [linux_only, requirement("NET-ALLOWED-SOCKET")]

# For each line of its input, connects or sends to that path.
REACH = """
import socket, sys
for path in sys.stdin:
    with socket.socket(socket.AF_UNIX, int(sys.argv[1])) as client:
        try:
            if client.type == socket.SOCK_DGRAM:
                client.sendto(b"ping", path.strip())
            else:
                client.connect(path.strip())
            print("reached", flush=True)
        except OSError:
            print("denied", flush=True)
"""


def listen(tree, path, kind=socket.SOCK_STREAM):
    server = tree.enter_context(socket.socket(socket.AF_UNIX, kind))
    server.bind(str(path))
    tree.callback(Path(path).unlink, missing_ok=True)
    if kind == socket.SOCK_STREAM:
        server.listen()
    server.setblocking(False)
    return server


def callers(server):
    count = 0
    with contextlib.suppress(BlockingIOError):
        while (
            server.recv(9) if server.type == socket.SOCK_DGRAM else not server.accept()[0].close()
        ):
            count += 1
    return count


def reach(box, paths, kind=socket.SOCK_STREAM, **policy):
    lines = "".join(f"{path}\n" for path in paths).encode()
    return box.run(python(REACH, int(kind)), lines, **policy).output.split()


def folder_in_tmp(tree):
    return Path(tree.enter_context(tempfile.TemporaryDirectory(prefix="cordon-", dir="/tmp")))


PLACES = {
    "outside": lambda tree: tree.outside / "s",
    "in-the-workspace": lambda tree: tree.workspace / "s",
    "like-an-ssh-agent": lambda tree: folder_in_tmp(tree) / "s",
    "like-postgresql": lambda tree: Path(f"/tmp/.s.PGSQL.cordon-{secrets.token_hex(4)}"),
}


@pytest.mark.parametrize(
    "kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM], ids=["stream", "datagram"]
)
@pytest.mark.parametrize("place", PLACES)
def test_only_that_one(box, host, tree, place, kind):
    box.need(Feature.CORDON)
    first = PLACES[place](tree)
    paths = [first, f"{first}2"]
    allowed, neighbour = (listen(tree, path, kind) for path in paths)
    control(reach(host, paths, kind) == ["reached"] * 2, "the sockets cannot be reached")
    assert reach(box, paths, kind, options=["--allow-socket", first]) == ["reached", "denied"]
    assert reach(box, paths, kind) == ["denied", "denied"]
    assert (callers(allowed), callers(neighbour)) == (2, 1)


@pytest.mark.parametrize("place", PLACES)
def test_while_other_runs_come_and_go(box, tree, place):
    box.need(Feature.CORDON)
    path, started = PLACES[place](tree), tree.workspace / "started"
    server = listen(tree, path)
    script = f"open({str(started)!r}, 'w')\n{REACH}"
    run = box.start(python(script, 1), options=["--allow-socket", path])
    assert soon(started.exists, PATIENCE)
    assert reach(box, [path]) == ["denied"]
    assert run.finish(f"{path}\n".encode()).output == "reached\n"
    assert callers(server) == 1


def test_not_its_successor(box, tree):
    box.need(Feature.CORDON)
    path, started = tree.outside / "s", tree.workspace / "started"
    listen(tree, path)
    script = f"open({str(started)!r}, 'w')\n{REACH}"
    run = box.start(python(script, 1), options=["--allow-socket", path])
    assert soon(started.exists, PATIENCE)
    path.unlink()
    successor = listen(tree, path)
    assert run.finish(f"{path}\n".encode()).output == "denied\n"
    assert callers(successor) == 0


def test_refusals(box, tree):
    box.need(Feature.CORDON)
    listen(tree, tree.outside / "s")
    tree.symlink(tree.workspace / "link", tree.outside / "s")
    for options, cause in [
        (["link"], "a link that a sandboxed command could have made"),
        ([tree.outside / "missing"], "there is no socket there"),
        ([tree.outside], "there is no socket there"),
        ([tree.file(tree.outside)], "non-socket"),
        ([tree.outside / "s", "--hide", tree.outside], "it is hidden"),
    ]:
        run = box.run(["touch", "ran"], options=["--allow-socket", *options])
        assert (run.status, cause in run.errors) == (125, True), run
        assert not (tree.workspace / "ran").exists()
