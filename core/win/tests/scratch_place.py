import contextlib
import ctypes
import json
import time
from pathlib import Path

from marks import SHELL, Place, label

from cordon_conformance import windows

FLOOR = 6144


def dacl(path):
    """In SDDL."""
    text = ctypes.c_wchar_p()
    convert = "ConvertSecurityDescriptorToStringSecurityDescriptorW"
    found = windows.security(path)
    windows.call("advapi32", convert, found, 1, windows.DACL, ctypes.byref(text), None)
    return text.value


def is_marked(path):
    return "S-1-4-" in dacl(path) or is_lowered(path)


def is_lowered(path):
    found = label(path)
    return found is not None and found[2] == FLOOR


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
    return condition()


class Scratch(Place):
    def run(self, script, *options, root=None, status=0):
        words = ("-C", root or self.work, *options, "--", SHELL, "/c", f"{script}&exit 0")
        return self.cordon("run", *words, status=status)

    def can_write(self, path, *options, root=None):
        size = path.stat().st_size if path.exists() else 0
        self.run(f"echo x>>{path}", *options, root=root)
        return path.exists() and path.stat().st_size > size

    @contextlib.contextmanager
    def running(self, script="cd .", *options, root=None):
        """A run that has done `script`, and waits."""
        words = ("--", SHELL, "/c", f"{script}&echo ready&set /p line=")
        process = self.start("run", "-C", root or self.work, *options, *words)
        while "ready" not in (line := process.stdout.readline()):
            assert line, "the run ended early"
        try:
            yield process
        finally:
            process.communicate("\n" if process.poll() is None else None)

    def keep(self, minutes):
        self.state.mkdir(exist_ok=True)
        (self.state / "config.toml").write_text(f"[cordon]\nkeep_minutes = {minutes}\n")

    def marked_paths(self):
        traces = json.loads(self.cordon("status", "--json"))["traces"]
        return {Path(trace["path"]) for trace in traces if trace["kind"] in ("root", "hidden")}
