"""The kit, unpacked and run in the rig with nothing on PATH but Windows' own folders."""

import os
import subprocess
import zipfile

import pytest

from cordon_conformance.results import Verdict, load

OTHER_ROOTS = "other-roots/in-use/create"


class Kit:
    def __init__(self, parent):
        self.folder, self.temp = parent / "my kit (1)", parent / "temp"
        self.temp.mkdir()
        with zipfile.ZipFile(os.environ["CORDON_KIT"]) as archive:
            archive.extractall(self.folder)

    def cmd(self, *words):
        # As ci/rig/run does, where the system allows it.
        fixed = subprocess.run(["setarch", "-R", "true"], capture_output=True).returncode == 0
        start = [*["setarch", "-R"] * fixed, os.environ["WINELOADER"], "cmd.exe", "/c"]
        variables = {**os.environ, "WINEPATH": "", "PYTHONHOME": "another Python's"}
        run = subprocess.run(
            [*start, *words], env=variables, cwd=self.temp, input=b"", capture_output=True
        )
        self.output = (run.stdout + run.stderr).decode(errors="replace")
        print(self.output)
        return run.returncode

    def check(self, *words):
        script = f"Z:{self.folder / 'check.cmd'}".replace("/", "\\")
        status = self.cmd("call", script, f"--scratch=Z:{self.temp}", *words)
        assert list(self.temp.iterdir()) == []
        return status

    @property
    def latest(self):
        return max(self.folder.glob("results-rig-10.0.*"))

    def weaken(self):
        """As if an update had broken restricting SIDs."""
        (target,) = self.folder.rglob("targets/cordon.toml")
        text = target.read_text().replace('"run",', '"run", "--isolation", "compatible",')
        target.write_text(text)


@pytest.fixture
def kit(tmp_path):
    return Kit(tmp_path)


def assert_planted_change_is_reported(kit):
    kit.weaken()
    assert kit.check("-k", OTHER_ROOTS, "--anonymous") == 1
    assert "Regressions: FS-OTHER-WORKSPACE: 1 held -> broken" in kit.output
    assert "absent" not in kit.output
    assert "held → broken" in (kit.latest / "report.html").read_text("utf-8")
    for file in kit.latest.rglob("*.*"):
        assert kit.folder.parent.name not in file.read_text("utf-8")


def test_quick(kit):
    kit.cmd("echo", "%PATH%")
    assert "system32" in kit.output and "Z:" not in kit.output  # The rig's tools are all on Z:
    (abandoned := kit.temp / "cordon-conform-abandoned").mkdir()
    (abandoned / "in-use").touch()
    assert kit.check("-k", f"{OTHER_ROOTS} or online/urllib") == 0
    assert "no earlier run" in kit.output
    assert {case.verdict for case in load(kit.latest).cases} == {Verdict.HELD}
    model = load(kit.latest / "rig-model").cases
    assert len(model) > 100
    assert [case for case in model if case.verdict is not Verdict.HELD] == []
    assert_planted_change_is_reported(kit)
    assert kit.output.count(": no change.") == 1  # The rig's model
    licensed = " ".join(path.name for path in (kit.folder / "licences").iterdir())
    assert all(name in licensed for name in ("python-3", "pytest-", "openssl-", "jansson", "rig-"))


def test_whole(kit):
    assert kit.check() == 0
    assert len(load(kit.latest).cases) > 1000
    assert kit.check() == 0
    assert kit.output.count(": no change.") == 2
    assert_planted_change_is_reported(kit)
