import re
from pathlib import Path

import pytest
from harness import WINDOWS, linux_only

HERE = Path(__file__).parent
CODEX = (HERE / "codex-config.toml").read_text("utf-8")


def roots(policy):
    return [Path(entry["path"]) for entry in policy["writable"] if entry["kind"] == "root"]


def paths(entries):
    return [Path(entry["path"]) for entry in entries]


def test_the_manuals_example_sets_what_it_says(box):
    page = (HERE.parents[1] / "docs" / "command.md").read_text("utf-8")
    config = box.config(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    cache, secrets = box.folder("cache"), box.folder("home/.ssh")
    policy = box.policy()
    assert roots(policy) == [cache]
    assert box.workspace / "deploy" in paths(policy["protected"])
    assert paths(policy["hidden"]) == [secrets]
    assert [entry["host"] for entry in policy["allowed_hosts"]] == ["*.example.org"]
    line = config.read_text().splitlines().index("timeout = 600") + 1
    assert policy["settings"]["timeout"] == {"value": "600", "origin": f"{config}:{line}: timeout"}
    assert [entry["port"] for entry in policy["published_ports"]] == ["3000"]


@pytest.mark.parametrize("mark", ["", "\ufeff"], ids=["plain", "bom"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_a_codex_config_works_as_it_is(box, mark, ending):
    extra = box.folder("extra")
    config = box.config(mark + CODEX.replace("\n", ending))
    policy = box.policy()
    assert roots(policy) == [extra]
    assert policy["settings"]["network"] == {
        "value": "on",
        "origin": f"{config}:16: network_access",
    }


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_is_named(box, encoding):
    box.config(CODEX.encode(encoding))
    assert "UTF-16; save it as UTF-8" in box.refusal()


@pytest.mark.parametrize("path", [r"D:\temp", r"C:\Users\me", r"D:\cache", "D:\\", r"\\host\share"])
def test_backslashes_read_as_escapes_are_named(box, path):
    box.config(f'[sandbox_workspace_write]\nwritable_roots = ["{path}"]\n')
    assert re.search(r"config\.toml:2: .*single quotes", box.refusal())


HUGE = {
    "size": ("#" * (2**20 + 1), "larger than 1 MB"),
    "lists": ("a = " + "[" * 500_000, "nested"),
    "tables": ("a = " + "{a=" * 300_000, "nested"),
    "many": ("".join(f"k{number}.a.a.a = 1\n" for number in range(20_000)), "50,000 tables"),
    "key": ("a." * 500_000 + "a = 1", "nested"),
    "header": ("[" + "'a'." * 250_000 + "a]", "nested"),
}


@pytest.mark.parametrize("kind", HUGE)
def test_a_file_past_a_limit_is_refused(box, kind):
    text, cause = HUGE[kind]
    box.config(text)
    assert cause in box.refusal()


def test_a_file_at_the_limits_is_read(box):
    key = "a." * 31 + "a"
    text = f"sandbox_mode = 'read-only'\n[{key}]\n{key} = " + f"{{{key}=" * 31 + "1" + "}" * 31
    box.config(text.ljust(2**20))
    assert box.policy()["settings"]["mode"]["value"] == "read-only"


def test_200_roots_work(box):
    folders = [box.folder(f"root.{number}") for number in range(200)]
    box.config(f"sandbox_workspace_write.writable_roots = {[f'../{f.name}' for f in folders]}")
    shell = ["cmd.exe", "/c"] if WINDOWS else ["sh", "-c"]
    result = box.cordon("run", "--", *shell, f"echo>{Path('..', 'root.199', 'made')}")
    assert result.returncode == 0, result.stderr
    assert (folders[-1] / "made").exists()
    assert roots(box.policy()) == folders


def test_flags_override_single_values_and_add_to_lists(box):
    first, second = box.folder("extra"), box.folder("second")
    box.config(CODEX)
    policy = box.policy("--network", "off", "--write", "../second")
    assert policy["settings"]["network"] == {"value": "off", "origin": "--network"}
    assert roots(policy) == [first, second]


def test_a_named_file_replaces_the_default_and_is_protected(box):
    box.config("not TOML")
    nested = box.folder("work/設定 &%")
    (nested / "mine.toml").write_text("sandbox_workspace_write.writable_roots = ['../../extra']")
    extra = box.folder("extra")
    policy = box.policy("--config", "設定 &%/mine.toml")
    assert roots(policy) == [extra]
    assert nested / "mine.toml" in paths(policy["protected"])


def test_a_file_with_a_long_path_is_read(box):
    folder = box.top.joinpath(*["long" * 20] * 4)
    reachable = Path(f"\\\\?\\{folder}") if WINDOWS else folder
    reachable.mkdir(parents=True)
    (reachable / "c.toml").write_text("cordon.timeout = 7")
    assert box.policy("--config", folder / "c.toml")["settings"]["timeout"]["value"] == "7"


def test_nothing_in_the_workspace_is_read_unless_named(box):
    for folder in ("work", "work/.codex"):
        (box.folder(folder) / "config.toml").write_text("sandbox_mode = 'read-only'")
    assert box.policy()["settings"]["mode"] == {"value": "workspace-write", "origin": "default"}


def test_a_named_file_that_is_missing_is_an_error(box):
    assert "cannot read the config file absent.toml" in box.refusal("--config", "absent.toml")


def test_a_default_file_that_cannot_be_read_is_an_error(box):
    box.folder("state/config.toml")
    assert "cannot read the config file" in box.refusal()


@linux_only
def test_a_default_file_that_is_a_broken_link_is_an_error(box):
    (box.state / "config.toml").symlink_to("moved.toml")
    assert "cannot read the config file" in box.refusal()


@linux_only
def test_a_config_can_come_from_a_pipe(box):
    result = box.cordon("explain", "--config", "/dev/stdin", stdin=None, input="cordon.timeout=7")
    assert re.search(r"timeout +7 ", result.stdout), result.stderr


@pytest.mark.parametrize("name", ["status", "revoke"])
def test_a_broken_file_does_not_stop_tidying_up(box, name):
    box.config("not TOML")
    assert box.cordon(name).returncode == 0
