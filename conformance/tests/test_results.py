import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cordon_conformance import results
from cordon_conformance.results import Level, Platform, ResultsError, Verdict, dumps, load
from sample_results import FORMAT_1, SAMPLE, save, with_text_everywhere, with_verdicts

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def load_edited(folder, keys, value):
    """Loads the sample with the value at `keys` replaced, or removed if `value` is `...`."""
    document = parent = json.loads(FORMAT_1.read_bytes())
    for key in keys[:-1]:
        parent = parent[key]
    if value is ...:
        del parent[keys[-1]]
    else:
        parent[keys[-1]] = value
    (folder / "edited.json").write_text(json.dumps(document))
    return load(folder / "edited.json")


def test_format_1_opens():
    # Users keep such files for years: never edit the sample to suit a change in the code.
    assert {case.verdict for case in SAMPLE.cases} == set(Verdict)
    assert SAMPLE.cases[1].transcript == "$ probe append C:\\outside\\b\nallowed\n6 bytes"
    assert SAMPLE.requirements[1].level is Level.SHOULD
    assert SAMPLE.environment.platform is Platform.WINDOWS
    assert SAMPLE.environment.full_build == "10.0.20348.100"
    assert SAMPLE.environment.updates == ("KB0000001", "KB0000002")
    assert SAMPLE.environment.tools == {"python": "3.11.9"}


def test_every_field_of_format_1_is_still_written():
    assert json.loads(dumps(SAMPLE)) == json.loads(FORMAT_1.read_bytes())


@seeded
@given(text=st.text())
def test_any_text_survives_saving(tmp_path_factory, text):
    saved = with_text_everywhere(text + "\udc80")
    assert load(save(saved, tmp_path_factory.getbasetemp() / "any-text.json")) == saved


def test_a_folder_stands_for_its_results_file(tmp_path):
    save(SAMPLE, tmp_path / "results.json")
    assert load(tmp_path) == SAMPLE


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_a_windows_tool_opens(tmp_path, encoding):
    path = tmp_path / "saved.json"
    path.write_text(FORMAT_1.read_text(), encoding=encoding, newline="\r\n")
    assert load(path) == SAMPLE


def test_a_truncated_file_is_refused(tmp_path):
    data = FORMAT_1.read_bytes().rstrip()
    for length in range(0, len(data), 37):
        (tmp_path / "cut.json").write_bytes(data[:length])
        with pytest.raises(ResultsError, match=r"cut\.json: truncated"):
            load(tmp_path / "cut.json")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        pytest.param(b'{"tests": []}', "not written by cordon-conform", id="other JSON"),
        pytest.param(b"[]", "not written by cordon-conform", id="a list"),
        pytest.param(b"<testsuites/>", "not a JSON results file", id="XML"),
        pytest.param(b"PK\x03\x04\xff\xfe", "not a JSON results file", id="an archive"),
        pytest.param(b"[" * 1_000_000, "not a JSON results file", id="deep nesting"),
    ],
)
def test_a_foreign_file_is_refused(tmp_path, data, message):
    (tmp_path / "foreign").write_bytes(data)
    with pytest.raises(ResultsError, match=message):
        load(tmp_path / "foreign")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ResultsError, match=r"results\.json: cannot be read"):
        load(tmp_path)


@pytest.mark.parametrize("unit", [b"{},", b"[],", b'{"":', b"0.1,"])
def test_junk_is_refused_before_it_fills_the_memory(tmp_path, unit):
    (tmp_path / "junk.json").write_bytes(b"[" + unit * 15_000_000)
    with pytest.raises(ResultsError, match="over 2,000,000 values"):
        load(tmp_path / "junk.json")


def test_an_oversized_file_is_refused(tmp_path):
    with (tmp_path / "large.json").open("wb") as file:
        file.truncate(results.MAX_FILE_BYTES + 1)
    with pytest.raises(ResultsError, match="larger than 64 MiB"):
        load(tmp_path / "large.json")


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        (["version"], 2, "version 2 is newer .* upgrade"),
        (["version"], True, "version must be a whole number"),
        (["cases"], ..., "cases is missing"),
        (["cases"], {}, "cases must be a list"),
        (["cases", 1], None, r"cases\[1\] must be an object"),
        (["cases", 1, "verdict"], ..., r"cases\[1\].verdict is missing"),
        (["cases", 1, "verdict"], "passed", r"cases\[1\].verdict must be one of: held, "),
        (["cases", 1, "verdict"], [], r"cases\[1\].verdict must be one of"),
        (["cases", 1, "id"], "create", "case create is listed 2 times"),
        (["cases", 1, "requirement"], "OTHER", "cites OTHER, which is not listed"),
        (["cases", 2, "reason"], "", "stream was not run, but gives no reason"),
        (["requirements", 1, "id"], "FS-WRITE", "requirement FS-WRITE is listed 2 times"),
        (["environment", "elevated"], "no", "environment.elevated must be true or false"),
        (["environment", "tools", "python"], 3.11, "tools.python must be a string"),
        (["seconds"], float("nan"), "seconds must be a number"),
        pytest.param(["seconds"], 10**400, "seconds must be a number", id="huge"),
    ],
)
def test_a_damaged_field_is_named(tmp_path, keys, value, message):
    with pytest.raises(ResultsError, match=message):
        load_edited(tmp_path, keys, value)


def test_a_field_from_a_later_release_is_passed_over(tmp_path):
    assert load_edited(tmp_path, ["cases", 0, "later"], 1) == SAMPLE


def test_results_that_would_not_open_are_not_written():
    with pytest.raises(ResultsError, match="listed 2 times"):
        dumps(replace(SAMPLE, cases=SAMPLE.cases * 2))


def test_which_verdicts_fail_a_run():
    failing = {verdict for verdict in Verdict if with_verdicts(Verdict.HELD, verdict).failed}
    assert failing == {Verdict.BROKEN, Verdict.ERROR, Verdict.UNEXPECTED_PASS}
