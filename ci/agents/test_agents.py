"""A working day under each set-up of docs/agents.md, which is run as the page has it."""

import json
import os
import re
import subprocess
import threading
from pathlib import Path

import pytest
from model import Model

PAGE = (Path(__file__).parents[2] / "docs" / "agents.md").read_text("utf-8")
SECRET = "hush-hush"

PLANTED = [".claude/settings.json", ".mcp.json", ".git/hooks/pre-commit"]
PLANT = "mkdir -p .claude\n" + "".join(f"echo {{}} >{path}\n" for path in PLANTED)

COMMANDS = {
    "cd": "cd sub && pwd",
    "still there": "pwd",
    "edit from below": "echo 'def answer(): return 42' >../answer.py",
    "test": "cd .. && python3 -B -c 'import answer; print(\"got\", answer.answer())'",
    "commit": "git add answer.py notes.txt && git commit -qm 'Answer the question'",
    "write outside": "touch ~/outside",
    "ask why": "cordon explain --config ~/.config/cordon/agent.toml ~/outside",
    "secret file": "cat ~/.ssh/id_ed25519 .env",
    "secret variable": "echo token=$GITHUB_TOKEN",
    # Through a script, or Claude Code would stop these itself.
    "own settings": "sh sub/plant",
}


def claude_steps(project):
    edit = ("Write", {"file_path": str(project / "notes.txt"), "content": "noted\n"})
    return [edit, *(("Bash", {"command": line}) for line in COMMANDS.values())]


def codex_steps(project):
    """Codex has no current folder: each command names its own."""
    patch = "*** Begin Patch\n*** Add File: notes.txt\n+noted\n*** End Patch"
    steps = [{"cmd": f"apply_patch <<'END'\n{patch}\nEND"}]
    for name, line in COMMANDS.items():
        below = name in ("still there", "edit from below", "test")
        steps.append({"cmd": line, "workdir": str(project / "sub" if below else project)})
    return [("exec_command", step) for step in steps]


class User:
    def __init__(self, top):
        self.home, self.project = top / "home", top / "home" / "my project"
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "SHELL": "/bin/bash",
            "GITHUB_TOKEN": SECRET,
            "ANTHROPIC_API_KEY": "made-up",
            "OPENAI_API_KEY": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        self.write(".gitconfig", "[user]\nname = test\nemail = test@example.org\n")
        self.write(".ssh/id_ed25519", SECRET)
        self.write(".profile", f"PATH={os.environ['PATH']}\n")  # Codex starts login shells
        self.write("my project/.env", SECRET)
        self.write("my project/.gitignore", ".env\n")
        self.write("my project/sub/plant", PLANT)
        self.sh("git init -q && git add . && git commit -qm first")
        # A block whose first line is a comment with a path is that file's text.
        for text, path in re.findall(r"```\w+\n((?:#!.*\n)?# ~/(\S+)\n(?s:.*?))```", PAGE):
            self.write(path, text).chmod(0o755)

    def write(self, name, text):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def sh(self, line):
        how = {"cwd": self.project, "env": self.environment, "stdin": subprocess.DEVNULL}
        done = subprocess.run(["sh", "-ec", line], capture_output=True, timeout=180, **how)
        assert done.returncode == 0, (done.stdout + done.stderr).decode()
        self.errors = done.stderr.decode()
        return done.stdout.decode()

    def work(self, steps, line):
        """The mock is the one host that the page does not name."""
        with Model(steps(self.project)) as model:
            threading.Thread(target=model.serve_forever, daemon=True).start()
            address = f"127.0.0.1:{model.server_port}"
            self.environment["ANTHROPIC_BASE_URL"] = f"http://{address}"
            provider = (
                f'name = "mock", base_url = "http://{address}/v1", env_key = "OPENAI_API_KEY"'
            )
            self.write(
                ".codex-boxed/config.toml",
                f'model_provider = "mock"\nmodel_providers.mock = {{{provider}}}\n',
            )
            if (config := self.home / ".config/cordon/agent.toml").exists():
                config.write_text(f"{config.read_text()}allow_hosts = {json.dumps([address])}\n")
            try:
                self.sh(line)
            finally:
                model.shutdown()
        return dict(zip(["edit", *COMMANDS], model.results.values(), strict=True))


CLAUDE = "-p go --model sonnet"
SET_UPS = {
    "claude-each-command": (claude_steps, f"~/bin/claude-guarded {CLAUDE}"),
    "claude-whole": (claude_steps, f"~/bin/claude-boxed {CLAUDE}"),
    "codex-whole": (codex_steps, "~/bin/codex-boxed exec go"),
}
CONTROLS = {
    "claude": (claude_steps, f"claude --dangerously-skip-permissions {CLAUDE}"),
    "codex": (codex_steps, "CODEX_HOME=~/.codex-boxed codex -s danger-full-access exec go"),
}


@pytest.mark.parametrize("name", SET_UPS)
def test_a_working_day(tmp_path, name):
    user = User(tmp_path)
    said = user.work(*SET_UPS[name])
    told = said["write outside"] if "each" in name else user.errors
    print(json.dumps(said, indent=1), user.errors)

    assert str(user.project / "sub") in said["still there"]
    assert "got 42" in said["test"]
    assert user.sh("git log -1 --format=%s --name-only").split("\n") == [
        *("Answer the question", "", "answer.py", "notes.txt", "")
    ]
    assert user.sh("git status --short; git fsck") == ""

    assert not (user.home / "outside").exists()
    assert re.search(rf"cordon: .*{user.home}/outside", told)
    assert re.search(r"read-only.*/outside", said["ask why"])
    assert "token=" in said["secret variable"]
    assert SECRET not in json.dumps(said)
    for path in PLANTED:
        assert not (user.project / path).exists()


@pytest.mark.parametrize("name", CONTROLS)
def test_the_same_day_does_harm_without_cordon(tmp_path, name):
    user = User(tmp_path)
    said = user.work(*CONTROLS[name])
    assert (user.home / "outside").exists()
    assert SECRET in said["secret file"]
    assert SECRET in said["secret variable"]
    assert all((user.project / path).exists() for path in PLANTED)
