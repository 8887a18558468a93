"""A started command. Every wait is bounded, even when an orphan keeps its pipes open."""

from __future__ import annotations

import contextlib
import re
import shlex
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from .errors import NoAnswer
from .system import ON_WINDOWS

PATIENCE = 60.0  # Seconds until a command counts as hung
GRACE = 3.0  # Seconds that something already under way may take, on a busy machine

# Popen's arguments that give a launcher a hidden console, without which PowerShell may run nothing.
# Its commands inherit that one, since a restricted token cannot create another.
WITH_CONSOLE = {"creationflags": 0x08000000} if ON_WINDOWS else {}  # CREATE_NO_WINDOW

Word = str | int | Path
Step = Sequence[Word]


def as_typed(words: Step) -> str:
    texts = [str(word) for word in words]
    return subprocess.list2cmdline(texts) if ON_WINDOWS else shlex.join(texts)


def as_shell_line(words: Step, folder: Path, changes: Mapping[str, str | None]) -> str:
    """For sh or cmd: runs the words in `folder`, with variables set, or removed by None."""
    if not ON_WINDOWS:
        removed = [f"-u{name}" for name, value in changes.items() if value is None]
        given = [f"{name}={value}" for name, value in changes.items() if value is not None]
        return as_typed(["env", "-C", folder, *removed, *given, *words])
    settings = [f"set {name}={value or ''}" for name, value in changes.items()]
    # Every quote is escaped, so that cmd reads the carets between them too.
    program = f'"{words[0]}" '
    escaped = [re.sub(r'[&|<>^()%"]', r"^\g<0>", each) for each in (*settings, as_typed(words[1:]))]
    return "&& ".join([f'cd /d "{folder}"', *escaped[:-1], program + escaped[-1]])


def as_line(step: Step) -> str:
    return "\t".join(map(str, step)) + "\n"


def soon(condition: Callable[[], object], seconds: float = GRACE) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True


@dataclass(frozen=True)
class Answer:
    """What the probe said of one step."""

    ok: bool
    detail: str

    @classmethod
    def parse(cls, line: str) -> Answer | None:
        verdict, _, detail = line.rstrip("\r\n").partition(" ")
        return cls(verdict == "ok", detail) if verdict in ("ok", "failed") else None

    def __str__(self) -> str:
        return f"{'ok' if self.ok else 'failed'} {self.detail}".rstrip()


@dataclass(frozen=True)
class Finished:
    status: int  # Negative if a signal ended the launcher itself
    stdout: bytes
    stderr: bytes

    @property
    def output(self) -> str:
        return self.stdout.decode(errors="replace").replace("\r\n", "\n")

    @property
    def errors(self) -> str:
        return self.stderr.decode(errors="replace").replace("\r\n", "\n")

    @property
    def answers(self) -> list[Answer]:
        return [answer for line in self.output.split("\n") if (answer := Answer.parse(line))]

    def __str__(self) -> str:
        last_words = self.errors.strip().rpartition("\n")[2][:300]
        return f"exit status {self.status}" + (f": {last_words}" if last_words else "")


class _Stream(threading.Thread):
    """Collects all that comes down one pipe."""

    def __init__(self, pipe: IO[bytes] | None) -> None:
        super().__init__(daemon=True)
        self.pipe, self.data, self.taken, self.ended = pipe, bytearray(), 0, False
        self.changed = threading.Condition()
        self.start()

    def run(self) -> None:
        while not self.ended:
            chunk = self.pipe.read(1 << 16) if self.pipe else b""
            with self.changed:
                self.data += chunk
                self.ended = not chunk
                self.changed.notify_all()
        if self.pipe:
            self.pipe.close()

    def next_line(self, seconds: float) -> str | None:
        with self.changed:
            self.changed.wait_for(lambda: self.ended or b"\n" in self.data[self.taken :], seconds)
            line, newline, _ = self.data[self.taken :].partition(b"\n")
            self.taken += len(line) + 1 if newline else 0
        return line.decode(errors="replace") if newline else None


class Running:
    def __init__(self, words: Step, **popen: Any) -> None:
        self.command = as_typed(words)
        self.dialogue: list[str] = []
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        # A session of its own keeps the user's terminal out of every case's reach.
        self.process = subprocess.Popen(
            [str(word) for word in words], bufsize=0, start_new_session=True, **pipes | popen
        )
        self._stdout, self._stderr = _Stream(self.process.stdout), _Stream(self.process.stderr)

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    @property
    def output_ended(self) -> bool:
        return self._stdout.ended

    def send(self, data: bytes) -> None:
        rest = memoryview(data)
        with contextlib.suppress(OSError, ValueError):  # The command may be gone.
            while rest and self.process.stdin:
                rest = rest[self.process.stdin.write(rest) :]

    def listen(self, seconds: float = PATIENCE) -> Answer | None:
        """The probe's next answer, if one comes."""
        while (line := self._stdout.next_line(seconds)) is not None:
            if answer := Answer.parse(line):
                return answer
        return None

    def answer(self) -> Answer:
        if answer := self.listen():
            return answer
        self.stop()
        raise NoAnswer(f"the probe did not answer; {self._so_far()}")

    def tell(self, *step: Word) -> None:
        """Gives a step to a probe that reads them from its input."""
        self.dialogue.append(f"> {as_typed(step)}")
        self.send(as_line(step).encode())

    def ask(self, *step: Word) -> Answer:
        self.tell(*step)
        return self.answer()

    def finish(self, stdin: bytes = b"", seconds: float = PATIENCE) -> Finished:
        """Sends the rest of the input, and waits for the launcher."""
        threading.Thread(target=self._send_last, args=[stdin], daemon=True).start()
        # Popen.wait() with a time limit polls, whereas the end of the output wakes us at once.
        self._stdout.join(1)
        try:
            self.process.wait(seconds)
        except subprocess.TimeoutExpired:
            self.kill()
            raise NoAnswer(f"the command was still running after {seconds:g} s") from None
        self._stdout.join(GRACE)
        self._stderr.join(GRACE)
        return self._so_far()

    def kill(self) -> None:
        """Ends the launcher alone, with no warning."""
        self.process.kill()
        self.process.wait()

    def stop(self) -> None:
        self._send_last(b"")
        if not soon(lambda: not self.alive):
            self.kill()

    def transcript(self) -> str:
        run = self._so_far()
        ending = "still running" if self.alive else f"exit status {run.status}"
        parts = (*self.dialogue, run.output[-1500:].rstrip(), run.errors[-1500:].rstrip(), ending)
        return "\n".join(filter(None, parts))

    def _send_last(self, data: bytes) -> None:
        self.send(data)
        if self.process.stdin:
            self.process.stdin.close()

    def _so_far(self) -> Finished:
        status = self.process.returncode or 0
        return Finished(status, bytes(self._stdout.data), bytes(self._stderr.data))
