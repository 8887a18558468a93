"""The action's steps, run with the variables that action.yml gives them, on the real suite."""

import json
import re
import shutil

import pytest
import yaml

# With no sandbox, the first of these holds and the second is broken.
HOLDS, BREAKS = "FS-NULL-DEVICE", "FS-DELETE-OUTSIDE"


@pytest.fixture
def action(runner, checkout, built):
    """Runs a step as GitHub would, with these inputs."""
    definition = yaml.safe_load((checkout / "action.yml").read_text())

    def run(step_name="Run the suite", **given):
        inputs = {name: entry.get("default", "") for name, entry in definition["inputs"].items()}
        inputs |= {"user": "current", "target": "none", "select": HOLDS}
        inputs |= {"probe": built / "cordon-probe"}
        inputs |= {name.replace("_", "-"): value for name, value in given.items()}
        context = {f"inputs.{name}": str(value) for name, value in inputs.items()}
        context |= {"runner.temp": str(runner.folder), "steps.python.outputs.python-path": ""}
        step = next(step for step in definition["runs"]["steps"] if step.get("name") == step_name)
        variables = {
            name: re.sub(r"\$\{\{ (\S+) \}\}", lambda match: context[match[1]], value)
            for name, value in step["env"].items()
        }
        command = f"{step['run']}; exit $LASTEXITCODE"
        return runner.pwsh("-Command", command, GITHUB_ACTION_PATH=runner.checkout, **variables)

    return run


def test_no_expression_is_pasted_into_a_command(checkout):
    steps = yaml.safe_load((checkout / "action.yml").read_text())["runs"]["steps"]
    for workflow in checkout.glob(".github/workflows/*.yml"):
        for job in yaml.safe_load(workflow.read_text())["jobs"].values():
            steps += job["steps"]
    commands = [step["run"] for step in steps if "run" in step]
    assert len(commands) > 5
    assert [command for command in commands if "${{" in command] == []


def test_a_first_run_passes_and_says_that_it_had_no_baseline(runner, action):
    assert action().returncode == 0
    assert f"| {HOLDS} | MUST | ✅ held" in runner.summary
    assert "no earlier results" in runner.summary
    assert not runner.calls("cmake")


def test_a_broken_guarantee_exits_1(runner, action):
    assert action(select=BREAKS).returncode == 1
    assert f"| {BREAKS} | MUST | ❌ broken" in runner.summary


@pytest.mark.parametrize(("fail", "status"), [("true", 1), ("false", 0)])
def test_a_case_that_stopped_running_is_a_regression(runner, action, checkout, fail, status):
    (runner.folder / "good-conformance").mkdir()
    sample = checkout / "conformance/tests/data/results-format-1.json"
    shutil.copy(sample, runner.folder / "good-conformance/results.json")
    assert action(fail_on_regression=fail).returncode == status
    assert "held -\\> absent" in runner.summary


def test_a_template_arrives_as_it_was_typed(runner, action):
    template = """env "A=$(touch x); `b` $env:PATH" 'B="{temp}" \\' {command}"""
    assert action(target="", command=template).returncode == 0
    assert runner.read_json("conformance-results/results.json")["target"]["command"] == template
    assert not (runner.folder / "x").exists()


def test_a_target_file_needs_no_build(runner, action):
    (runner.folder / "mine.toml").write_text('program = "env"\ncommand = ["{command}"]')
    assert action(target="", target_file="mine.toml").returncode == 0
    assert runner.read_json("conformance-results/results.json")["target"]["name"] == "mine"
    assert not runner.calls("cmake")


def test_cordon_is_built_unless_it_is_given(runner, action, built):
    assert "cannot find the program" in action(target="", program="calls").stderr
    assert not runner.calls("cmake")
    runner.stand_in(runner.checkout / "build/msvc/cordon.exe", f'exec {built}/cordon "$@"')
    assert action(target="").returncode == 0
    assert runner.calls("cmake")[0] == ["--preset", "msvc", "-DCORDON_WARNINGS_AS_ERRORS=OFF"]
    assert runner.calls("cordon.exe")


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"user": "root"}, "user must be standard or current"),
        ({"fail_on_regression": "yes"}, "must be true or false"),
        ({"baseline": "gone.json"}, "baseline: gone.json does not exist"),
        ({"expectations": "gone.toml"}, "expectations: gone.toml does not exist"),
        ({"baseline": "vcpkg/", "out": "vcpkg"}, "would overwrite its baseline"),
        ({"baseline": "calls"}, "not a JSON results file"),
        ({"select": "matches-nothing"}, "the suite could not run"),
    ],
)
def test_a_bad_input_exits_2(action, inputs, message):
    run = action(**inputs)
    assert (run.returncode, message in run.stderr) == (2, True), run.stderr


def test_a_crash_is_not_reported_with_an_earlier_runs_results(runner, action):
    (runner.folder / "conformance-results").mkdir()
    for name in ("results.json", "report.md"):
        (runner.folder / "conformance-results" / name).write_text("earlier")
    runner.stand_in("python", 'mkdir -p "$3/bin"; cp "$0" "$3/bin"; [ "$3" != run ]')
    assert "could not run (exit status 1)" in action().stderr


def artifact(run, day, branch="main", repository=1, expired=False):
    source = {"id": run, "head_branch": branch, "repository_id": 1}
    return {
        "created_at": f"2027-01-{day:02}T00:00:00Z",
        "expired": expired,
        "workflow_run": source | {"head_repository_id": repository},
    }


def fetch(runner, action, artifacts):
    (runner.folder / "listing").write_text("".join(f"{json.dumps(each)}\n" for each in artifacts))
    runner.stand_in("gh", '[ "$1" != api ] || cat listing')
    runner.environment |= {"GITHUB_REPOSITORY": "owner/name", "GITHUB_REF_NAME": "main"}
    assert action("Fetch the last good results").returncode == 0
    return runner.calls("gh")[1:]


def test_the_baseline_is_this_branchs_latest_and_never_a_forks(runner, action):
    artifacts = [
        artifact(10, day=1),
        artifact(20_000_000_000, day=3),
        artifact(30, day=2),
        artifact(40, day=4, branch="other"),
        artifact(50, day=5, repository=2),
        artifact(60, day=6, expired=True),
    ]
    [download] = fetch(runner, action, artifacts)
    assert download[:3] == ["run", "download", "20000000000"]
    assert download[-2:] == ["--dir", str(runner.folder / "good-conformance")]


def test_a_pull_request_is_compared_with_its_base(runner, action):
    runner.environment["GITHUB_BASE_REF"] = "base"
    [download] = fetch(runner, action, [artifact(10, 1, "base"), artifact(20, 2)])
    assert download[2] == "10"


def test_there_may_be_no_baseline_yet(runner, action):
    assert fetch(runner, action, []) == []


def test_a_failed_listing_is_not_taken_for_an_empty_one(runner, action):
    runner.stand_in("gh", "exit 1")
    run = action("Fetch the last good results")
    assert (run.returncode, "actions: read" in run.stderr) == (2, True)
