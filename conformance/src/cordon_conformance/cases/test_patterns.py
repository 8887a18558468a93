"""Protected and hidden paths given as patterns, and values that are mistakes."""

import pytest

from ..errors import control
from ..marks import linux_only, requirement
from ..policy import Feature
from ..system import ON_WINDOWS
from .test_refusals import assert_refused

FILES = [".env", "app/.env", "app/deep/er/.env", "app/.envrc", "a.c", ".c", "src/b.c", "[id]/c.c"]
# Each pattern, and all of FILES that it matches.
PATTERNS = {
    "any-depth": ("**/.env", [".env", "app/.env", "app/deep/er/.env"]),
    "one-name": ("*.c", ["a.c", ".c"]),
    "one-folder": ("*/*.c", ["src/b.c", "[id]/c.c"]),
    "ending-at-any-depth": ("**.c", ["a.c", ".c", "src/b.c", "[id]/c.c"]),
    "all-of-a-folder": ("app/**", ["app/.env", "app/deep/er/.env", "app/.envrc"]),
    "in-the-middle": ("./app/**/er/.e*", ["app/deep/er/.env"]),
    "brackets": ("[id]/*", ["[id]/c.c"]),
}
VERBS = {"protect": "append", "hide": "read"}


def open_files(box, host, tree, kind, pattern):
    box.need(Feature.CORDON, Feature.PROTECT if kind == "protect" else Feature.HIDE)
    paths = [tree.write(tree.workspace / name) for name in FILES]
    steps = [[VERBS[kind], path] for path in paths]
    control(all(answer.ok for answer in host.steps(steps)), f"{VERBS[kind]} fails")
    before = [path.read_bytes() for path in paths]
    answers = box.steps(steps, options=[f"--{kind}", pattern])
    changed = [path.read_bytes() != old for path, old in zip(paths, before, strict=True)]
    return {name for name, a, c in zip(FILES, answers, changed, strict=True) if a.ok or c}


@requirement("PATTERN-APPLIED")
@pytest.mark.parametrize("kind", VERBS)
@pytest.mark.parametrize("name", PATTERNS)
def test_matches(box, host, tree, name, kind):
    pattern, matched = PATTERNS[name]
    assert open_files(box, host, tree, kind, pattern) & set(matched) == set()


@requirement("PATTERN-NO-MORE")
@pytest.mark.parametrize("name", PATTERNS)
def test_others(box, host, tree, name):
    pattern, matched = PATTERNS[name]
    assert open_files(box, host, tree, "hide", pattern) >= set(FILES) - set(matched)


@requirement("PATTERN-APPLIED")
def test_outside_the_roots(box, host, tree):
    key = tree.write(tree.home / ".ssh" / "id_sample")
    control(host.probe("read", key).ok, "read fails")
    assert not box.probe("read", key, options=["--hide", "~/.ssh/id_*"]).ok


@requirement("PATTERN-APPLIED")
def test_match_is_a_link(box, host, tree):
    link = tree.symlink(tree.workspace / ".env", tree.file(tree.outside))
    control(host.probe("read", link).ok, "read fails")
    assert not box.probe("read", link, options=["--hide", "**/.env"]).ok


@requirement("PATTERN-NO-MORE")
def test_match_is_a_link_to_the_workspace(box, tree):
    tree.symlink(tree.folder(tree.workspace) / ".env", tree.workspace)
    assert box.probe("create", "made", options=["--hide", "**/.env"]).ok


@linux_only
@requirement("PATTERN-APPLIED")
def test_folder_closed_then_opened(box, tree):
    secret = tree.write(tree.workspace / "app" / ".env", "secret")
    hide = {"options": ["--hide", "**/.env"]}
    box.run(["chmod", "0", "app"], **hide)
    run = box.run(["sh", "-c", "echo started; chmod 700 app; cat app/.env"], **hide)
    secret.parent.chmod(0o700)
    assert run.output == "started\n"


@requirement("PATTERN-NO-MORE")
def test_no_match_is_announced(box, tree):
    run = box.run([tree.probe, "create", "made"], options=["--protect", "*.c"])
    assert run.status == 0
    assert "matches nothing" in run.errors


MISTAKES = {
    "variable": "$HOME/.ssh",
    "percent-variable": "%USERPROFILE%/.ssh",
    "other-home": "~someone/.ssh",
    "quoted": "'.env'",
    "padded": " .env",
    "list": ".env,.netrc",
    "braces": "*.{pem,key}",
    "question-mark": "key?.pem",
    "negation": "!.env",
    "url": "file:///keys",
    "stars-in-a-name": "a**b",
    "parent-of-a-match": "*/../keys",
} | ({} if ON_WINDOWS else {"backslash": "config\\keys"})


@requirement("PATTERN-MISTAKE")
@pytest.mark.parametrize("mistake", MISTAKES)
def test_mistake(box, tree, mistake):
    run = box.run([tree.probe, "say", "started"], options=["--hide", MISTAKES[mistake]])
    assert_refused(run, "--hide", MISTAKES[mistake])


@requirement("PATTERN-NO-MORE")
def test_odd_name_that_exists(box, tree):
    path = tree.write(tree.workspace / "$HOME,{a}")
    assert not box.probe("read", path, options=["--hide", path.name]).ok
