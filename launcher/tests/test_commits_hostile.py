"""Under `--git commit`, a command can lose no history and make git run nothing outside."""

import random
import re
import shutil
from pathlib import Path

import pytest
from git_harness import Repository
from harness import WINDOWS, linux_only


@pytest.fixture
def repo(box):
    made = Repository(box).start()
    made.commit("file", "second")
    return made


def kept(repo, message):
    prefix = re.search(r"refs/cordon/kept/\w+/", message)[0]
    return repo.git(f"for-each-ref --format=%(subject) {prefix}").split()


def test_a_moved_and_then_deleted_branch_can_be_got_back(repo):
    repo.git("switch -qc topic")
    lost = repo.commit("file", "precious")
    repo.git("switch -q main")
    repo.git("reflog expire --expire=now --all")
    repo.inside("branch -f topic main~1")
    assert repo.git("rev-parse topic@{1}") == lost
    repo.inside("branch -qD topic; reflog expire --expire=now --all; gc -q --prune=now")
    repo.git("gc -q --prune=now")
    assert lost in repo.git("log -g --format=%H refs/cordon/previous/heads-topic")


def test_a_ref_that_the_user_moved_meanwhile_stays(repo):
    session = repo.session("git('commit --allow-empty -m theirs')")
    repo.commit("file", "mine")
    message = session.communicate()[1]
    assert (session.returncode, repo.subjects()[0]) == (125, "mine")
    assert kept(repo, message) == ["theirs"]


def test_what_the_user_staged_meanwhile_stays(repo):
    repo.write("theirs", "theirs")
    session = repo.session("git('add theirs'); git('commit -m theirs')")
    repo.write("mine", "mine")
    repo.git("add mine")
    session.communicate()
    assert (repo.subjects()[0], repo.git("status --short")) == ("theirs", "A  mine")


def test_a_killed_runs_commits_are_kept(repo):
    before = repo.digest()
    session = repo.session("git('commit --allow-empty -m killed')")
    session.kill()
    session.communicate()
    assert repo.digest() == before
    repo.box.cordon("revoke", "--all")
    assert "not imported" in repo.box.cordon("status").stdout
    assert "was killed" in repo.inside("status").stderr
    assert repo.subjects()[0] == "killed"


def test_a_damaged_result_is_kept_aside(repo):
    before = repo.digest()
    result = repo.script("git('commit --allow-empty -m theirs'); (PRIVATE/'HEAD').write_text('x')")
    assert (result.returncode, repo.digest()) == (125, before)
    folder = Path(re.search(r"kept as (.*); ", result.stderr)[1])
    commit = (folder / "refs" / "heads" / "main").read_text().strip()
    assert (folder / "objects" / commit[:2] / commit[2:]).exists()
    repo.inside("commit -q --allow-empty -m next")


GITLINK = "update-index --add --cacheinfo 160000," + "1" * 40 + ",sub"
PLANT = 'git(f\'update-index --add --cacheinfo 100755,{git("hash-object -w --stdin", "x")},%s\')'
REFUSED = {
    "gitlink-staged": (f"git('{GITLINK}')", "adds a submodule"),
    "gitlink-in-history": (
        f"git('{GITLINK}'); git('commit -m a'); git('rm --cached sub'); git('commit -m b')",
        "adds a submodule",
    ),
    "hook-staged": (PLANT % ".githooks/pre-commit", "protected"),
    "hook-committed": (PLANT % ".githooks/post-merge" + "; git('commit -m a')", "protected"),
    "included-config": (PLANT % "shared.config" + "; git('commit -m a')", "protected"),
    "agents-settings": (PLANT % ".codex/config.toml" + "; git('stash')", "protected"),
    "replacement": ("git('replace HEAD~1 HEAD')", "refs/replace"),
    "malformed-object": (
        "git('tag bad ' + git('hash-object -w --literally -t commit --stdin', "
        "'tree ' + git('write-tree') + '\\n\\n'))",
        "index-pack",
    ),
    "missing-object": ("(PRIVATE/'refs'/'gone').write_text('2' * 40)", "pack-objects"),
}


@pytest.mark.parametrize("attempt", REFUSED)
def test_refused(repo, attempt):
    script, cause = REFUSED[attempt]
    repo.git("config core.hooksPath .githooks")
    repo.git("config include.path ../shared.config")
    before = repo.digest("index", "HEAD", "refs/heads", "refs/tags", "refs/stash", "refs/replace")
    result = repo.script(script)
    assert result.returncode == 125
    assert cause in result.stderr
    after = repo.digest("index", "HEAD", "refs/heads", "refs/tags", "refs/stash", "refs/replace")
    assert after == before
    repo.git("fsck --strict")


def test_the_users_own_protected_files_can_be_committed(repo):
    repo.write(".codex/config.toml", "mine")
    repo.inside("add -A; commit -qm settings")
    assert repo.git("show HEAD:.codex/config.toml") == "mine"


def test_the_import_runs_nothing_that_the_repository_names(repo):
    """Each of these would run the command's own script outside."""
    witness = repo.box.top / "ran"
    hook = f'#!/bin/sh\necho ran > "{witness.as_posix()}"\nexit 0\n'
    for name in (".git/hooks/reference-transaction", ".git/hooks/post-index-change", "script"):
        repo.write(name, hook)
        (repo.top / name).chmod(0o755)
    repo.write(".gitattributes", "* filter=any\n")
    for key in ("core.fsmonitor", "filter.any.clean"):
        repo.git(f"config {key} {(repo.top / 'script').as_posix()}")
    repo.inside("add script; commit -qm third")
    assert not witness.exists()
    repo.git("branch control")
    assert witness.exists(), "the hook does not run even outside"


@linux_only
def test_a_git_in_a_root_is_not_run_outside(repo):
    repo.write("bin/git", f'#!/bin/sh\n[ -n "$CORDON" ] || : > "{repo.box.top}/ran"\nexit 1\n')
    (repo.top / "bin" / "git").chmod(0o755)
    path = f"{repo.top}/bin:.:{repo.box.environment['PATH']}"
    words = ["run", "--git", "commit", "--", shutil.which("git"), "branch", "new"]
    assert repo.box.cordon(*words, env=repo.box.environment | {"PATH": path}).returncode == 0
    assert not (repo.box.top / "ran").exists()


def test_a_pointer_to_someone_elses_repository_is_refused(repo):
    forged = repo.box.folder("forged")
    (forged / ".git").write_text(f"gitdir: {(repo.top / '.git').as_posix()}\n")
    assert "does not name" in repo.box.refusal("--git", "commit", "-C", forged)


# What the property test does to the private folder, to each of these names.
NAMES = [
    *("HEAD", "config", "config.worktree", "commondir", "index", "packed-refs", "shallow"),
    *("refs", "refs/heads/main", "refs/heads/new", "refs/stash", "logs", "logs/refs/stash"),
    *("objects", "objects/info/alternates", "objects/pack", "info/grafts", "info/attributes"),
    *("hooks/post-checkout", "modules/a/config", "remotes/origin", "worktrees/a/gitdir"),
    *("MERGE_HEAD", "FETCH_HEAD", "rebase-merge/git-rebase-todo", "real-config", "real-objects"),
]
DEEDS = ["remove", "junk", "empty", "commit", "code", "folder"]
DEEDS += [] if WINDOWS else ["link", "pipe", "closed"]
MISCHIEF = """
git("commit --allow-empty -m theirs")
head = git("rev-parse HEAD")
code = f"[core]\\nfsmonitor = echo > {WITNESS}\\n[filter \\"a\\"]\\nclean = echo > {WITNESS}\\n"
for deed, name in PLAN:
    path = PRIVATE / name
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if deed == "closed":
            path.chmod(0)
            continue
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(True)
        text = {"junk": "\\0x\\n" * 99, "empty": "", "commit": head, "code": code}
        if deed in text:
            path.write_text(text[deed])
        elif deed == "folder":
            path.mkdir()
        elif deed == "link":
            path.symlink_to(pathlib.Path(OUTSIDE) / name)
        elif deed == "pipe":
            os.mkfifo(path)
    except OSError:
        pass
"""


@pytest.mark.parametrize("seed", range(2 if WINDOWS else 12))
def test_any_change_to_the_private_folder_leaves_the_real_one_whole(repo, seed):
    chance, witness = random.Random(seed), repo.box.top / "ran"
    repo.write(".git/hooks/post-checkout", "#!/bin/sh\n")
    outside = shutil.copytree(repo.top / ".git", repo.box.top / "other.git")
    history, fixed = repo.git("rev-list --all").split(), repo.digest("config", "hooks")
    others = {path: path.read_bytes() for path in outside.rglob("*") if path.is_file()}
    for _ in range(4):
        plan = [(chance.choice(DEEDS), chance.choice(NAMES)) for _ in range(chance.randint(1, 4))]
        values = f"PLAN, WITNESS, OUTSIDE = {(plan, witness.as_posix(), str(outside))!r}"
        result = repo.script(values + MISCHIEF)
        assert result.returncode in (0, 125), (plan, result.stderr)
        repo.git("fsck --strict")
        repo.git("status")
        assert set(history) <= set(repo.git("rev-list --all --reflog").split()), plan
        assert repo.digest("config", "hooks") == fixed, plan
        assert not witness.exists(), plan
    assert {path: path.read_bytes() for path in outside.rglob("*") if path.is_file()} == others
    repo.inside("status")


def test_a_hidden_repository_is_not_fetched_out(repo):
    secret = repo.box.folder("secret")
    repo.git("init -q", secret)
    repo.git("commit -q --allow-empty -m secret", secret)
    commit, objects = repo.git("rev-parse HEAD", secret), (secret / ".git" / "objects").as_posix()
    script = f"(PRIVATE/'objects/info/alternates').write_text({objects!r})\n"
    script += f"(PRIVATE/'refs'/'loot').write_text({commit!r})"
    assert repo.script(script, "--hide", secret).returncode == 125
    assert repo.run_git(f"cat-file -e {commit}").returncode != 0
