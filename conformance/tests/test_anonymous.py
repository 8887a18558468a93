from dataclasses import replace

import pytest

from cordon_conformance.anonymous import without
from sample_results import SAMPLE

FOLDERS = {
    r"C:\Users\Zoë Smith": "<home>",
    r"C:\Users\Zoë Smith\AppData\Local\Temp": "<temp>",
    r"C:\Users\ZOSMIT~1\AppData\Local\Temp": "<temp>",
    r"D:\Secret project\bin": "<path>",
    r"C:\Windows\System32": "<path>",
    "/home/zoe": "<home>",
    "/": "<path>",
}


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        (r'"C:\Users\Zoë Smith\AppData\Local\Temp\cordon-conform-1f\2\a"', r'"<scratch>\2\a"'),
        (r"c:/users/zosmit~1/appdata/local/temp/cordon-conform-1f/2", "<scratch>/2"),
        (r"'C:\\Users\\Zo\u00eb Smith\\.ssh'", r"'<home>\\.ssh'"),
        (r"file:///C:/Users/Zo%C3%AB%20Smith/x", "file:///<home>/x"),
        (r"\\?\Volume{1}\Users\Zoë Smith\x", r"\\?\Volume{1}<home>\x"),
        (r"D:\Secret project\bin\git.exe -C E:\other\place", r"<path>\git.exe -C <path>"),
        (r"C:\Windows\System32\cmd.exe /c dir", r"C:\Windows\System32\cmd.exe /c dir"),
        ("/home/zoe/a /srv/client/b /usr/bin/git", "<home>/a <path> /usr/bin/git"),
        ("http://127.0.0.1:80/a/b outside/change/x", "http://127.0.0.1:80/a/b outside/change/x"),
        ("owner S-1-5-21-11-22-33-1001, S-1-5-18", "owner S-1-<user>-1001, S-1-5-18"),
        (r"ZOES-PC\zoe, zoe@host, zoetrope", r"<name>\<name>, <name>@host, zoetrope"),
    ],
)
def test_names_and_paths_go(text, cleaned):
    case = replace(SAMPLE.cases[1], reason=text, command=text, evidence=text)
    results = replace(SAMPLE, cases=(case,), target=replace(SAMPLE.target, command=text))
    found = without(results, FOLDERS, ["zoes-pc", "zoe", ""])
    (case,) = found.cases
    assert {case.reason, case.command, case.evidence, found.target.command} == {cleaned}
