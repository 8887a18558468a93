"""Runs in the sandbox: starts the commands in a JSON file at once, and prints how each ended."""

import functools
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE, STDOUT

GRACE = 3


def run(words: list[str], patience: float) -> tuple[int | None, str]:
    """The status is None if the command did not start or did not end."""
    try:
        process = subprocess.Popen(words, stdin=PIPE, stdout=PIPE, bufsize=0, stderr=STDOUT)
    except OSError as error:
        return None, str(error)
    assert process.stdin and process.stdout
    process.stdin.close()
    # Not communicate(), which would wait for any orphan that holds the pipe.
    chunks: list[bytes] = []
    arriving = iter(functools.partial(process.stdout.read, 1 << 16), b"")
    reader = threading.Thread(target=chunks.extend, args=[arriving], daemon=True)
    reader.start()
    try:
        status = process.wait(patience)
    except subprocess.TimeoutExpired:
        process.kill()
        status = None
    reader.join(GRACE)
    return status, b"".join(chunks).decode(errors="replace").replace("\r\n", "\n")


if __name__ == "__main__":
    commands = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    with ThreadPoolExecutor(len(commands)) as pool:
        print(json.dumps(list(pool.map(run, commands, [float(sys.argv[2])] * len(commands)))))
