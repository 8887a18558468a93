"""A program with a lowered label starts lowered, so it has it only while commands run."""

import shutil
import subprocess

import pytest
from marks import SHELL, write
from scratch_place import eventually, is_lowered


@pytest.fixture
def program(place):
    return shutil.copyfile(SHELL, write(place.work / "venv/tool.exe"))


def starts_normally(place, program):
    """A lowered program cannot write among the user's files."""
    proof = place.top / "outside/proof"
    proof.unlink(missing_ok=True)
    subprocess.run([program, "/c", f"echo x>{proof}"], capture_output=True, check=False)
    return proof.exists()


def test_a_program_is_lowered_only_while_a_command_runs(place, program):
    with place.running():
        place.run("cd .")
        assert not starts_normally(place, program)
    assert starts_normally(place, program)


def test_it_can_be_rebuilt_and_deleted_inside(place, program):
    place.run("cd .")
    assert place.can_write(program)
    place.run(r"del venv\tool.exe")
    assert not program.exists()


def test_it_can_be_deleted_after_the_user_has_moved_it(place, program):
    place.run("cd .")
    moved = program.parent.rename(place.work / "moved") / program.name
    place.run(f"del {moved}")
    assert not moved.exists()


@pytest.mark.parametrize(
    ("script", "made"),
    [
        (r"copy venv\tool.exe deploy\new.exe", "deploy/new.exe"),
        (r"copy venv\tool.exe draft&ren draft new.exe", "new.exe"),
        (r"mkdir %TEMP%\a\b&copy venv\tool.exe %TEMP%\a\b&move %TEMP%\a a", "a/b/tool.exe"),
        (r"ren venv renamed", "renamed/tool.exe"),
    ],
)
def test_a_program_that_a_command_made_starts_normally(place, program, script, made):
    place.run(script)
    assert starts_normally(place, place.work / made)
    assert place.can_write(place.work / made)


def test_a_program_made_from_an_outer_root_can_be_rebuilt_from_an_inner_one(place, program):
    place.run("cd .", root=program.parent)
    place.run(r"copy venv\tool.exe venv\new.exe")
    assert place.can_write(program.with_name("new.exe"), root=program.parent)


def test_programs_come_to_rest_after_a_launcher_is_killed(place, program):
    with place.running(r"copy venv\tool.exe new.exe") as launcher:
        assert is_lowered(place.work / "new.exe")
        launcher.kill()
    assert eventually(lambda: not is_lowered(program) and not is_lowered(place.work / "new.exe"))
    assert eventually(lambda: not (place.work / ".codex").exists())


def test_cordon_itself_is_never_lowered_in_its_workspace(place):
    place.program = shutil.copyfile(place.program, place.work / "cordon.exe")
    with place.running():
        assert not place.can_write(place.program)
