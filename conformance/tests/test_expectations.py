import pytest

from cordon_conformance import expectations
from cordon_conformance.errors import NoAnswer, SuiteError
from cordon_conformance.expectations import Gap, Machine
from cordon_conformance.expectations.update import updated
from cordon_conformance.failure import Failure, Kind
from cordon_conformance.results import Case, Verdict

GAP = '[[gap]]\nreason = "why"\ncases = ["a/*", "b/c"]\n'


def load(tmp_path, content):
    file = tmp_path / "gaps.toml"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return expectations.load(file)


def test_patterns_match_whole_names(tmp_path):
    (gap,) = load(tmp_path, GAP)
    names = ["a/b/c", "b/c", "b/cd", "x/a/b"]
    assert [gap.covers(name) for name in names] == [True, True, False, False]


@pytest.mark.parametrize(("when", "elevated"), [("elevated", True), ("standard", False)])
def test_gap_for_one_kind_of_user(tmp_path, when, elevated):
    (gap,) = load(tmp_path, f'{GAP}when = "{when}"')
    assert gap.applies_on(Machine(elevated, "6.1"))
    assert not gap.applies_on(Machine(not elevated, "6.1"))


@pytest.mark.parametrize(
    ("condition", "build", "applies"),
    [
        ('build = "< 6.2"', "6.1.0-18-amd64", True),
        ('build = "< 6.2"', "6.12.1", False),
        ('build = "== 6.1"', "6.1.90", True),
        ('build = "> 6.1"', "6.1.90", False),
        ('build = ">= 10.0.22000, < 10.0.26100.900"', "10.0.26100.1000", False),
        ('build = ">= 10.0.22000, < 10.0.26100.900"', "10.0.26100", True),
        ('landlock = "< 9"', "6.8", True),
        ('landlock = "<= 3"', "6.8", False),
    ],
)
def test_gap_for_some_kernels_or_builds(tmp_path, condition, build, applies):
    (gap,) = load(tmp_path, GAP + condition)
    assert gap.applies_on(Machine(False, build, landlock=4)) is applies


WRONG = Failure.of(
    AssertionError("should work, but exit status 1\ndetail"), [-4048 % 2**32, -9, None]
)
CRASHES = [
    Failure.of(AssertionError("should work, but exit status 3221225477"), []),
    Failure.of(AssertionError("the file is there"), [0, 139]),
    Failure.of(NoAnswer("the probe did not answer; exit status -11"), []),
]
HANGS = [
    Failure.of(AssertionError("should work, but exit status None"), []),
    Failure.of(NoAnswer("the command was still running after 60 s"), [-9]),
]
REFUSAL = Failure.of(NoAnswer("the probe answered 0 of 1 steps; exit status 125: no"), [125])


@pytest.mark.parametrize(
    ("more", "excused"),
    [
        ("", [WRONG]),
        ('failure = "*"', [WRONG]),
        ('failure = "should be denied*"', []),
        ('failure = ["other", "should work, but *"]', [WRONG]),
        ('failure = "crash: *"', CRASHES),
        ('failure = "no answer: * still running *"', HANGS[1:]),
        ("refuses = true", [REFUSAL]),
    ],
)
def test_gap_excuses_only_the_failure_that_it_describes(tmp_path, more, excused):
    (gap,) = load(tmp_path, GAP + more)
    assert list(filter(gap.describes, [WRONG, *CRASHES, *HANGS, REFUSAL])) == excused


def test_written_gaps_keep_any_text_and_describe_their_failures(tmp_path):
    reasons = [
        'a "quoted" [x]? *\x7f\udc80 é',
        "cannot write /var/tmp/1/item7: denied",
        "crash: 139",
    ]
    cases = [Case(f"a[{n}]", "FS", Verdict.BROKEN, text) for n, text in enumerate(reasons)]
    fault = Case("b", "FS", Verdict.ERROR, "KeyError('x')")
    elsewhere = Gap("why", ["c"], build="< 2")
    text = updated([elsewhere], Machine(False, "6.1"), [*cases, fault], ["c"])
    kept, new = load(tmp_path, text)
    assert kept == elsewhere
    assert [new.covers(case.id) for case in (*cases, fault)] == [True, True, True, False]
    reasons[1] = "cannot write /var/tmp/2/item9: denied"
    assert all(new.describes(Failure(Kind.of(text), text)) for text in reasons)


def test_file_as_notepad_saves_it(tmp_path):
    assert load(tmp_path, GAP.replace("\n", "\r\n").encode("utf-8-sig")) == load(tmp_path, GAP)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (GAP.encode("utf-16"), "not UTF-8"),
        (GAP[:-5], "gaps.toml: "),
        (GAP.replace("[[gap]]", "[[gaps]]"), "nothing but"),
        (GAP.replace('"why"', '" "'), "gap 1 needs a reason"),
        (GAP + '[[gap]]\nreason = "why"\ncases = "a"', "gap 2: cases must be a list"),
        (GAP.replace('"b/c"', "3"), "list of strings"),
        (GAP + "case = 1", "unknown key, case"),
        (GAP + 'when = "often"', "elevated, standard"),
        (GAP + 'refuses = "yes"', "true or false"),
        (GAP + 'build = "6.2"', "no range of versions"),
        (GAP + "failure = 1", "failure must be"),
        ("#" * (2 << 20), "1 MiB"),
        ("a = " + "[" * 50_000, "gaps.toml: "),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "bytes",
)
def test_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(SuiteError, match=cause):
        load(tmp_path, content)
