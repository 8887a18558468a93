import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from cordon_conformance import diff, escaping, junit, markdown, matrix, report
from cordon_conformance.matrix import Coverage
from cordon_conformance.results import Platform, ResultsError, Verdict, load
from sample_results import FORMAT_1, SAMPLE, command, save, with_text_everywhere, with_verdicts

MARKUP = "\"'><script>alert(1)</script>]]>{{ 7 * 7 }}&amp;\x00\x1b\udc80\uffff"
MARKUP_AS_SHOWN = "\"'><script>alert(1)</script>]]>{{ 7 * 7 }}&amp;\\x00\\x1b\\udc80\\uffff"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attrs[attribute] for _, attrs in self.elements if attribute in attrs]


def matrix_of(*runs):
    return matrix.arrange([matrix.Column(run.target.name, run) for run in runs])


def page_of(*runs):
    return Page(report.render("report.html", matrix_of(*runs)))


@pytest.mark.parametrize(
    ("verdicts", "shown"),
    [
        ([Verdict.HELD, Verdict.HELD], (Verdict.HELD, "2/2")),
        ([Verdict.HELD, Verdict.NOT_RUN], (Coverage.PARTLY_RUN, "1/2")),
        ([Verdict.HELD, Verdict.KNOWN_GAP], (Verdict.KNOWN_GAP, "1/2")),
        ([Verdict.KNOWN_GAP, Verdict.ERROR], (Verdict.ERROR, "1/2")),
        (list(Verdict), (Verdict.BROKEN, "1/6")),
        ([Verdict.NOT_RUN], (Verdict.NOT_RUN, "")),
    ],
)
def test_a_cell_shows_its_worst_verdict(verdicts, shown):
    cell = matrix_of(with_verdicts(*verdicts)).rows[0].cells[0]
    assert (cell.shown, cell.share) == shown


def test_a_requirement_that_a_run_lacks_has_no_cases_there():
    older = replace(with_verdicts(Verdict.HELD), requirements=SAMPLE.requirements[:1])
    cells = matrix_of(older, SAMPLE).rows[1].cells
    assert [cell.shown for cell in cells] == [Coverage.NO_CASES, Verdict.UNEXPECTED_PASS]


def test_a_cell_with_cases_not_run_does_not_look_like_a_pass():
    runs = matrix_of(with_verdicts(Verdict.HELD, Verdict.NOT_RUN))
    assert "| FS-WRITE | MUST | 🔘 partly run 1/2 |" in markdown.report(runs)
    cells = [
        attrs["class"] for tag, attrs in page_of(runs.columns[0].results).elements if tag == "a"
    ]
    assert cells == ["verdict partly-run"]


def test_a_report_of_several_runs_opens_with_what_changed():
    old = with_verdicts(Verdict.HELD, Verdict.HELD, Verdict.BROKEN, Verdict.HELD)
    new = with_verdicts(Verdict.BROKEN, Verdict.BROKEN, Verdict.HELD, Verdict.HELD)
    other = replace(old, target=replace(old.target, name="other"))
    assert [
        (each.old.title, each.new.title)
        for each in diff.comparisons(matrix_of(old, other, new).columns)
    ] == [("example", "other"), ("example", "example")]
    opening = " ".join(page_of(old, new).text.partition("Requirements")[0].split())
    assert "Regressions FS-WRITEMUST 2 held → broken" in opening
    assert "Improvements FS-WRITEMUST 1 broken → held" in opening
    assert "case-3" not in opening
    summary = markdown.report(matrix_of(old, new)).partition("### Each run")[0]
    assert "| Regressions | FS-WRITE | 2 held -\\> broken |" in summary
    assert "What changed" not in page_of(new).text


def test_what_was_not_selected_is_left_out():
    part = replace(SAMPLE, cases=SAMPLE.cases[:1], selection="create")
    assert "NET-OFF" not in page_of(part, part).text + markdown.report(matrix_of(part))
    for runs in ((SAMPLE, part), (part, SAMPLE)):
        assert "No verdict changed" in page_of(*runs).text
    gone = replace(part, cases=SAMPLE.cases[1:2])
    assert "held → absent" in page_of(part, gone).text


def test_the_rig_is_never_headed_as_windows():
    run = replace(SAMPLE, environment=replace(SAMPLE.environment, platform=Platform.RIG))
    assert matrix_of(run).columns[0].place == "Wine rig"
    assert "not a run on Windows" in page_of(run).text
    assert "not a run on Windows" not in page_of(SAMPLE).text


def test_like_runs_are_told_apart_by_their_files(tmp_path):
    other = replace(SAMPLE, target=replace(SAMPLE.target, name="other"))
    save(SAMPLE, tmp_path / "mingw/results.json")
    paths = [
        save(SAMPLE, tmp_path / "msvc/results.json"),
        tmp_path / "mingw",
        save(other, tmp_path / "other.json"),
    ]
    titles = [column.title for column in matrix.from_files(paths).columns]
    assert titles == ["example (msvc)", "example (mingw)", "other"]


def test_the_page_has_each_failure_and_each_reason():
    text = page_of(SAMPLE).text
    for case in SAMPLE.cases[1:]:
        assert case.reason in text
        assert case.transcript in text
    assert "KB0000001, KB0000002" in text


def test_the_page_refers_only_to_itself():
    page = page_of(SAMPLE, with_verdicts(Verdict.HELD), SAMPLE)
    assert len(page.values("href")) == 4
    assert set(page.values("href")) <= {f"#{name}" for name in page.values("id")}
    assert not page.values("src")
    assert not re.search(r"url\(|@import", page.text)


def test_text_stays_text_in_html():
    plain, marked = (page_of(SAMPLE, with_text_everywhere(text)) for text in ("text", MARKUP))
    assert marked.elements == plain.elements
    assert f"$ {MARKUP_AS_SHOWN}\n{MARKUP_AS_SHOWN}" in marked.text


def test_text_stays_text_in_the_picture():
    picture = report.render("matrix.svg", matrix_of(with_text_everywhere(MARKUP)))
    assert MARKUP_AS_SHOWN in ElementTree.fromstring(picture).itertext()


def test_text_stays_text_in_junit():
    case = ElementTree.fromstring(junit.render(with_text_everywhere(MARKUP))).find(".//testcase")
    assert case.get("classname") == MARKUP_AS_SHOWN
    assert case.find("failure").text == f"$ {MARKUP_AS_SHOWN}\n{MARKUP_AS_SHOWN}"


def test_text_stays_text_in_markdown():
    text = "a|b <img> [c](http://d) *e* `f`\n````\n# g"
    summary = markdown.report(matrix_of(with_text_everywhere(text)))
    before, block, after = re.split("^`````(?:text)?$", summary, flags=re.MULTILINE)
    assert block == f"\n$ {text}\n{text}\n"
    assert r"a\|b \<img\> \[c\](http\://d) \*e\* \`f\`\\n\`\`\`\`\\n\# g" in before
    assert not re.search(r"(?<!\\)[<\[`]", before + after)


def test_windows_line_ends_in_evidence_are_line_ends():
    assert escaping.lines("one\r\ntwo\rthree") == "one\ntwo\\rthree"


def test_junit_passes_only_what_held():
    suite = ElementTree.fromstring(junit.render(SAMPLE)).find("testsuite")
    outcomes = {case.get("name"): [part.tag for part in case] for case in suite.iter("testcase")}
    assert outcomes == {
        "create": [],
        "append": ["failure"],
        "stream": ["skipped"],
        "map": ["error"],
        "tcp": ["skipped"],
        "udp": ["failure"],
    }
    totals = [suite.get(name) for name in ("tests", "failures", "errors", "skipped")]
    assert totals == ["6", "2", "1", "2"]


def test_a_summary_of_many_long_failures_fits_a_job_summary():
    run = with_verdicts(*[Verdict.BROKEN] * 500)
    run = replace(run, cases=tuple(replace(case, evidence="x" * 50_000) for case in run.cases))
    summary = markdown.report(matrix_of(run))
    assert len(summary.encode()) < 1024 * 1024
    assert "The HTML report has 470 more." in summary


def test_a_run_leaves_four_files(tmp_path):
    report.write_all(SAMPLE, tmp_path / "new/folder")
    names = {path.name for path in (tmp_path / "new/folder").iterdir()}
    assert names == {"results.json", "junit.xml", "report.html", "report.md"}
    assert load(tmp_path / "new/folder") == SAMPLE


def test_the_command_writes_both_forms(tmp_path):
    assert command("report", FORMAT_1, "--out", tmp_path) == 0
    assert "the file grew" in (tmp_path / "report.html").read_text("utf-8")
    assert "| FS-WRITE | MUST | ❌ broken 1/4 |" in (tmp_path / "report.md").read_text("utf-8")


def test_a_bad_input_leaves_the_earlier_report(tmp_path):
    (tmp_path / "report.html").write_text("earlier")
    with pytest.raises(ResultsError, match="missing"):
        command("report", FORMAT_1, tmp_path / "missing", "--out", tmp_path)
    assert (tmp_path / "report.html").read_text() == "earlier"


def test_an_output_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "report.html").mkdir()
    with pytest.raises(ResultsError, match=r"report\.html: cannot be written"):
        command("report", FORMAT_1, "--out", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]
