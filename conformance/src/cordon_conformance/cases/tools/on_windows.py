"""Jobs for the real tools that a restricted token breaks. Each fills a folder for its command."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path

from ...running import Step, Word
from ..network.clients import program
from .jobs import DONE

# No tool may call home, leave a server behind, or read the user's own settings.
VARIABLES = {
    "NPM_CONFIG_OFFLINE": "true",
    "NPM_CONFIG_UPDATE_NOTIFIER": "false",
    "NPM_CONFIG_AUDIT": "false",
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "1",
    "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false",
    "DOTNET_ADD_GLOBAL_TOOLS_TO_PATH": "false",
    "DOTNET_NOLOGO": "1",
    "MSBUILDDISABLENODEREUSE": "1",
    "MSBUILDNOINPROCNODE": "1",  # Or a small job may end before any worker has started.
    "GIT_AUTHOR_NAME": "a",
    "GIT_COMMITTER_NAME": "a",
    "EMAIL": "a@localhost",
    # The suite moves the profile, where rustup's stand-ins for cargo and rustc look for them.
    "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
}


def _write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def _batch(folder: Path, *lines: str) -> list[Word]:
    """Runs the lines in the folder, and stops at the first that fails."""
    check = "@if %errorlevel% neq 0 exit /b 1"
    text = "".join(f"@{line}\r\n{check}\r\n" for line in (f'cd /d "{folder}"', *lines))
    return [os.environ["COMSPEC"], "/d", "/c", _write(folder / "job.cmd", text)]


def _node(folder: Path, script: str) -> Step:
    return [program("node"), _write(folder / "job.js", script)]


def node_test(folder: Path) -> Step:
    test = _write(folder / "a.test.js", f"require('node:test')('{DONE}', () => {{}})")
    return [program("node"), "--test", test]


def node_exec_sync(folder: Path) -> Step:
    return _node(folder, f"console.log(String(require('child_process').execSync('echo {DONE}')))")


def npm_postinstall(folder: Path) -> Step:
    scripts = {"postinstall": "node install.js"}
    package = {"name": "sample", "version": "1.0.0", "scripts": scripts}
    _write(folder / "sample/package.json", json.dumps(package))
    _write(folder / "sample/install.js", f"require('fs').writeFileSync('built', '{DONE}')")
    _write(folder / "package.json", "{}")
    install = f'call "{program("npm")}" install --install-links ./sample'
    return _batch(folder, install, r"type node_modules\sample\built")


def esbuild_api(folder: Path) -> Step:
    """The package lies where `npm install --global` leaves it."""
    package = json.dumps(str(Path(program("esbuild")).parent / "node_modules" / "esbuild"))
    script = f"""
        require({package}).transform('console.log("{DONE}" as string)', {{loader: 'ts'}})
            .then(result => eval(result.code));
    """
    return _node(folder, script)


def git_bash() -> Path:
    """Found through sh, because System32 may hold WSL's bash.exe."""
    installed = Path(program("git")).parents[1] / "usr" / "bin" / "bash.exe"
    return installed if installed.exists() else Path(program("sh")).with_name("bash.exe")


def _bash(folder: Path, script: str) -> Step:
    text = f'PATH=/usr/bin:$PATH; cd "{folder.as_posix()}" || exit\n{script}\n'
    return [git_bash(), _write(folder / "job.sh", text).as_posix()]


def bash_exit_status(folder: Path) -> Step:
    run = f'"{git_bash()}" -c "echo hi; exit 3" >said'
    text = f'@cd /d "{folder}"\r\n@{run}\r\n@set /p said=<said\r\n'
    text += f'@if "%said% %errorlevel%"=="hi 3" echo {DONE}\r\n@exit /b 0\r\n'
    return [os.environ["COMSPEC"], "/d", "/c", _write(folder / "job.cmd", text)]


def bash_subshell(folder: Path) -> Step:
    """A fork that goes wrong can run the subshell twice, or the rest not at all."""
    script = f'(echo once >>log; exit 4); [[ "$? $(<log)" = "4 once" ]] && echo {DONE}'
    return _bash(folder, script)


def bash_pipeline(folder: Path) -> Step:
    """Through a builtin, another MSYS program and a native one."""
    copy = 'read -r line; echo "$line"'
    native = f'"{Path(sys.executable).as_posix()}" -c "print(input())"'
    return _bash(folder, f"echo {DONE} | {{ {copy}; }} | sh -c '{copy}' | {native}")


def bash_substitution(folder: Path) -> Step:
    nested = f"""$(echo "$(sh -c 'echo {DONE}')")"""
    return _bash(folder, f'read -r line < <(echo "{nested}"); echo $line')


def bash_signal(folder: Path) -> Step:
    script = f"(while :; do :; done) & kill $!; wait $!; [ $? = 143 ] && echo {DONE}"
    return _bash(folder, script)


def _in_scratch_repository(folder: Path, *lines: str) -> Step:
    """In the temp folder, since a .git in the workspace is protected."""
    _write(folder / "file", "old\n")
    git = f'"{program("git")}"'
    start = ['cd /d "%TEMP%"', f"git init -q {folder.name}", f"cd {folder.name}"]
    start += [f'copy "{folder}\\file" . >nul', "git add file"]
    return _batch(folder, *(line.replace("git ", f"{git} ") for line in (*start, *lines)))


def git_hook(folder: Path) -> Step:
    hook = f'#!/bin/sh\n[ "$(git diff --cached --name-only)" = file ] && echo {DONE} >hooked\n'
    _write(folder / "hooks/pre-commit", hook)
    commit = f'git -c "core.hooksPath={folder}\\hooks" commit -q -m first'
    return _in_scratch_repository(folder, commit, "type hooked")


def git_local_clone(folder: Path) -> Step:
    commit = f'git commit -q -m "{DONE}"'
    return _in_scratch_repository(folder, commit, "git clone -q . copy", "git -C copy log")


def git_pager(folder: Path) -> Step:
    """git starts its pager only if its output is the console."""
    pager = _write(folder / "pager", '#!/bin/sh\nwhile read -r x; do echo "$x"; done >paged\n')
    script = "import os, subprocess, sys\n"
    script += "subprocess.check_call(sys.argv[1:], stdout=os.open('CONOUT$', os.O_RDWR))\n"
    on_console = f'"{sys.executable}" "{_write(folder / "on_console.py", script)}"'
    diff = f"""{on_console} git -c "core.pager='{pager.as_posix()}'" diff"""
    return _in_scratch_repository(folder, f"echo {DONE}>file", diff, "type paged")


def python_isolated(folder: Path) -> Step:
    script = f"""import pathlib, tempfile
with tempfile.TemporaryDirectory() as name:
    (file := pathlib.Path(name, "file")).write_text("{DONE}")
    print(file.read_text())
"""
    return [sys.executable, "-I", _write(folder / "job.py", script)]


def _powershell(folder: Path, script: str) -> Step:
    text = f"$ErrorActionPreference = 'Stop'\n{script}"
    words = ["-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File"]
    return [program("pwsh"), *words, _write(folder / "job.ps1", text)]


def dotnet_file_replace(folder: Path) -> Step:
    script = f"""
        $old, $new = "$PSScriptRoot/old", "$PSScriptRoot/new"
        [IO.File]::WriteAllText($old, 'old'); [IO.File]::WriteAllText($new, '{DONE}')
        [IO.File]::Replace($new, $old, "$PSScriptRoot/backup"); [IO.File]::ReadAllText($old)
    """
    return _powershell(folder, script)


def dotnet_named_pipe(folder: Path) -> Step:
    script = f"""
        $name = [Guid]::NewGuid().ToString()
        $server = [IO.Pipes.NamedPipeServerStream]::new($name, 'InOut', 1, 'Byte', 'None', 99, 99)
        $client = [IO.Pipes.NamedPipeClientStream]::new($name); $client.Connect(10000)
        $server.WaitForConnection()
        $writer = [IO.StreamWriter]::new($client); $writer.WriteLine('{DONE}'); $writer.Flush()
        [IO.StreamReader]::new($server).ReadLine()
    """
    return _powershell(folder, script)


def msbuild_two_workers(folder: Path) -> Step:
    target = '<Project><Target Name="Build">{}</Target></Project>'.format
    for part in "ab":
        _write(folder / f"{part}.proj", target(f'<Exec Command="echo {DONE}&gt;{part}.out"/>'))
    both = '<MSBuild Projects="a.proj;b.proj" BuildInParallel="true"/>'
    _write(folder / "all.proj", target(both))
    build = f'"{program("dotnet")}" msbuild all.proj -maxCpuCount:2 -verbosity:quiet'
    return _batch(folder, build, "type a.out", "type b.out")


def cargo_build(folder: Path) -> Step:
    """The build script is linked and run too."""
    _write(folder / "Cargo.toml", '[package]\nname = "sample"\nedition = "2021"\n[workspace]\n')
    _write(folder / "build.rs", f'fn main() {{ println!("cargo:rustc-env=WORDS={DONE}"); }}')
    _write(folder / "src/main.rs", 'fn main() { println!(env!("WORDS")); }')
    return _batch(folder, f'"{program("cargo")}" build --offline', r"target\debug\sample.exe")


def _java(folder: Path, body: str) -> Step:
    text = "import java.nio.file.*; class Job { public static void main(String[] words) "
    text += f"throws Exception {{ Path file = Path.of(words[0]); {body} }} }}"
    return [program("java"), _write(folder / "Job.java", text), folder / "made.zip"]


def java_is_writable(folder: Path) -> Step:
    body = f'if (Files.isWritable(Files.writeString(file, ""))) System.out.println("{DONE}");'
    return _java(folder, body)


def java_zip_file_system(folder: Path) -> Step:
    body = f"""
        FileSystems.newFileSystem(file, java.util.Map.of("create", "true")).close();
        try (var zip = FileSystems.newFileSystem(file)) {{
            Files.writeString(zip.getPath("entry"), "{DONE}");
        }}
        try (var zip = FileSystems.newFileSystem(file)) {{
            System.out.println(Files.readString(zip.getPath("entry")));
        }}
    """
    return _java(folder, body)


def java_child(folder: Path) -> Step:
    """Java asks for a hidden console for a child whose streams are pipes."""
    body = f"""
        new ProcessBuilder("cmd.exe", "/d", "/c", "echo {DONE}").start().getInputStream()
            .transferTo(System.out);
    """
    return _java(folder, body)
