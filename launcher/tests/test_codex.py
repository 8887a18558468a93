"""Each key of a Codex config that narrows access takes effect in a real run."""

import http.server
import json
import threading

import pytest
from harness import LEAVE_A_FILE, WINDOWS, linux_only, python

GIVEN = {"GH_TOKEN": "1", "AWS_REGION": "2", "Api_Key": "3", "EDITOR": "4", "SHELL": "5"}
SHOW = python("import json, os; print(json.dumps(dict(os.environ)))")
POLICY = "[shell_environment_policy]\n"


def seen(box, *options):
    result = box.cordon("run", *options, *SHOW, env=box.environment | GIVEN)
    assert result.returncode == 0, result.stderr
    return {name.upper(): value for name, value in json.loads(result.stdout).items()}


def passed_on(variables):
    return "".join(value for name, value in GIVEN.items() if variables.get(name.upper()) == value)


@pytest.mark.parametrize(
    ("keys", "kept"),
    [
        ("", "12345"),
        ("inherit = 'core'", "5"),
        pytest.param("inherit = 'none'", "", marks=linux_only),
        ("ignore_default_excludes = false", "245"),
        ("exclude = ['aws_*', 'G?_TOKEN']", "345"),
        ("include_only = ['*_*', 'SYSTEMROOT']\nexclude = ['GH_*']", "23"),
        ("inherit = 'core'\ninclude_only = ['EDITOR', 'S*']", "5"),
        ("filters = { '*o*' = 'include', 'aws*' = 'exclude' }", "14"),
    ],
)
def test_the_environment_policy_withholds_variables(box, keys, kept):
    box.config(POLICY + keys)
    variables = seen(box)
    assert passed_on(variables) == kept
    assert variables["CORDON"] == "1"
    assert variables["HTTPS_PROXY"].startswith("http://127.0.0.1:")


def test_set_outranks_exclude_but_not_include_only_or_a_flag(box):
    box.config(
        POLICY + "exclude = ['*TOKEN']\ninclude_only = ['*TOKEN', 'SYSTEMROOT']\n"
        'set = { GH_TOKEN = "a\\n=b", NPM_TOKEN = "c", OTHER = "d" }'
    )
    variables = seen(box, "--hide-env", "npm_*")
    assert variables["GH_TOKEN"] == "a\n=b"
    assert not {"NPM_TOKEN", "OTHER"} & variables.keys()


def test_hide_env_works_as_a_flag_and_a_key_with_exceptions(box):
    box.config("cordon.hide_env = ['*_*']")
    assert passed_on(seen(box, "--hide-env", "editor", "--hide-env", "!AWS_*")) == "25"


@linux_only
def test_a_command_is_found_without_a_path(box):
    assert box.cordon("run", "--hide-env", "*", "--", "true").returncode == 0


@pytest.mark.parametrize("value", ["A=secret", "A,B", "$A", "%A%", "AWS_.*", "[A-Z]*"])
def test_a_pattern_that_is_plainly_no_name_is_refused(box, value):
    assert "--hide-env: expected one variable's name" in box.refusal("--hide-env", value)


def test_explain_lists_the_rules_and_never_a_value(box):
    config = box.config(POLICY + "set.GH_TOKEN = 'sesame'")
    assert box.policy("--hide-env", "A*")["variables"] == [
        {"name": "GH_TOKEN", "state": "set", "origin": f"{config}:2: set"},
        {"name": "A*", "state": "hidden", "origin": "--hide-env"},
    ]
    words = box.cordon("explain", "--hide-env", "A*").stdout
    assert "A*  (--hide-env)" in words
    assert "sesame" not in words


def test_a_misspelt_profile_is_refused(box):
    box.config("profile = 'reveiw'\n[profiles.review]\nsandbox_mode = 'read-only'")
    assert "no [profiles.reveiw]" in box.refusal()


def test_a_missing_root_is_passed_over_with_a_warning(box):
    box.config("sandbox_workspace_write.writable_roots = ['../absent']")
    (warning,) = box.report(*LEAVE_A_FILE)["warnings"]
    assert warning["path"] == str(box.top / "absent")
    assert (box.workspace / "ran").exists()
    assert "cordon: warning: " in box.cordon("run", *LEAVE_A_FILE).stderr


@pytest.fixture
def server():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests += 1
            self.send_error(418)

    with http.server.HTTPServer(("127.0.0.2", 0), Handler) as listening:
        listening.requests = 0
        threading.Thread(target=listening.serve_forever, args=[0.05], daemon=True).start()
        yield listening
        listening.shutdown()


PROXY = "sandbox_workspace_write.network_access = {}\n[features.network_proxy]\nenabled = {}\n"
DOMAINS = "domains = { '**.a.example' = 'allow', 'b.example' = 'allow', '**.B.example' = 'deny' }"


@pytest.mark.parametrize("enabled", ["false", "true"])
def test_the_network_proxy_closes_all_but_its_domains(box, server, enabled):
    box.config(PROXY.format("true", enabled) + DOMAINS)
    fetch = "import sys, urllib.request; urllib.request.urlopen(sys.argv[1])"
    report = box.report(*python(fetch, f"http://127.0.0.2:{server.server_port}/"))
    hosts = [entry["host"] for entry in report["policy"]["allowed_hosts"]]
    expected = (0, ["a.example", "*.a.example"]) if enabled == "true" else (1, [])
    assert (server.requests, hosts) == expected


@pytest.mark.parametrize(("access", "options"), [("false", []), ("true", ["--network", "off"])])
def test_the_network_proxy_grants_nothing_by_itself(box, access, options):
    box.config(PROXY.format(access, "true") + DOMAINS)
    assert box.policy(*options)["allowed_hosts"] == []


def test_the_elevated_sandbox_gets_a_warning_on_windows(box):
    box.config("windows.sandbox = 'elevated'")
    assert ("advisory" in box.cordon("explain").stderr) == WINDOWS
