"""Calls `cordon-conform` as a user does, in a scratch folder."""

import os
import subprocess
import sys
from pathlib import Path

import cordon_conformance
from cordon_conformance import results

DENIAL = "outside/change/own-folder/append"
NEIGHBOUR = "outside/change/own-folder/map"
WORK = "inside/change/workspace/append"
SOURCE = Path(cordon_conformance.__file__).parents[1]

# Stands in for a sandbox and its probe: it answers each step as its first argument says.
PRETENDER = """
import sys
reply, *command = sys.argv[1:]
if "steps" not in command:
    sys.exit(print("ok ready"))
for step in open(command[-1], encoding="utf-8"):
    if reply == "crash" and step.startswith("append"):
        sys.exit("crashed")
    if reply == "lie":
        open(step.rstrip().split("\\t")[1], "a").write("changed")
    print("ok" if reply == "agree" else "failed open 13")
"""


class Conform:
    def __init__(self, folder):
        self.folder = folder
        self.scratch = folder / "scratch"
        self.scratch.mkdir()

    def python(self, *words, **how):
        variables = {**os.environ, "PYTHONPATH": str(SOURCE)}
        words = [sys.executable, "-m", *map(str, words)]
        how |= {"capture_output": True, "text": True, "env": variables, "cwd": self.folder}
        run = subprocess.run(words, **how)
        self.output = run.stdout + run.stderr
        return run.returncode

    def __call__(self, *words, **how):
        places = ["--out=out", f"--scratch={self.scratch}"]
        return self.python("cordon_conformance", "run", *places, *words, **how)

    @property
    def cases(self):
        return {case.id: case for case in results.load(self.folder / "out").cases}

    def pretender(self, reply):
        script = self.folder / "pretender.py"
        script.write_text(PRETENDER)
        return f'--command="{sys.executable}" "{script}" {reply} {{command}}'

    def gaps(self, pattern, more=""):
        file = self.folder / "gaps.toml"
        file.write_text(f'[[gap]]\nreason = "because"\ncases = ["{pattern}"]\n{more}')
        return f"--expectations={file}"
