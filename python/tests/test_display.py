import doctest
import re
from pathlib import Path

import pytest
import tracesql

SCRIPT = """\
-- Runs so far
CREATE TABLE IF NOT EXISTS runs (x BIGINT);
INSERT INTO runs VALUES (1);
.default most=100

-- Kinds <of> events
-- Plot: bar
SELECT kind, count(*) AS count FROM events GROUP BY ALL ORDER BY 2, 1 LIMIT $most;
.plot bar

-- None
FROM traces WHERE false;
EXPLAIN SELECT 1;
"""


@pytest.mark.parametrize(
    ("name", "traces"),
    [
        ("summary", ["fixtures/gpu-training"]),
        ("diagnose", ["fixtures/diagnosis/faults/blocking-syncs.json.gz"]),
        ("memory", ["fixtures/memory-snapshot.pickle"]),
        ("diff", ["before=fixtures/clang/before", "after=fixtures/clang/after"]),
    ],
)
def test_a_report_is_the_programs(name, traces, program, tmp_path):
    with tracesql.connect(*traces) as db:
        report = db.report(name)
    assert str(report) == program(*traces, "-r", name).stdout != ""
    for file in ["page.html", "page.md"]:
        program(*traces, "-r", name, "-o", tmp_path / f"program-{file}", check=True)
        report.save(tmp_path / file)
        assert (tmp_path / file).read_text() == (tmp_path / f"program-{file}").read_text()
    assert report._repr_html_() == (tmp_path / "page.html").read_text()


def test_a_script_runs_once_and_shows_in_every_form(db, program, tmp_path):
    (tmp_path / "kinds.sql").write_text(SCRIPT)
    report = db.run(tmp_path / "kinds.sql", {"most": 3})
    arguments = ["fixtures/gpu-training", "-f", tmp_path / "kinds.sql", "-p", "most=3"]
    assert str(report) == program(*arguments).stdout
    assert report._repr_html_() == program(*arguments, "--format", "html").stdout
    assert db.sql("SELECT count(*) FROM runs").fetchone() == (1,)
    with pytest.raises(tracesql.OutputError, match="it is an input"):
        report.save(tmp_path / "kinds.sql")


def test_a_gate_raises_where_it_is_run(db, tmp_path):
    gate = tmp_path / "gate.sql"
    gate.write_text(".default most=1000000\nSELECT assert(count(*) < $most, 'over') FROM events;")
    with pytest.raises(tracesql.AssertionFailed, match="gate.sql:2: .*over"):
        db.run(gate, {"most": 1})
    with pytest.warns(tracesql.TraceWarning, match=r"no statement used the parameter \$mots"):
        db.run(gate, {"mots": 1})


def test_an_empty_report_says_why(capsys, tmp_path):
    with pytest.warns(tracesql.TraceWarning):
        report = tracesql.connect("fixtures/messy/clean.json").report("gemms")
    assert (str(report), "nothing to show" in capsys.readouterr().err) == ("", True)
    with pytest.raises(tracesql.OutputError, match="no result"):
        report.save(tmp_path / "empty.html")


def test_a_result_shows_its_first_rows_as_text(db):
    result = db.sql("SELECT value AS \"<i>\", '<b>$x$\x1b' AS name FROM range(1234)")
    lines = repr(result).splitlines()
    assert (lines[1], lines[3]) == ("│ <i> │ name         │", "│   0 │ <b>$x$\\u{1b} │")
    assert (len(lines), lines[-1]) == (45, "1,234 rows, 40 shown")
    page = result._repr_html_()
    assert ("<i>" in page, "<b>" in page, page.count("&lt;b&gt;")) == (False, False, 40)
    assert result._repr_mimebundle_(include=None) == {"text/plain": repr(result), "text/html": page}


def test_a_page_styles_only_itself(db):
    for page in [db.report("summary")._repr_html_(), db.sql("SELECT 1")._repr_html_()]:
        rules = re.search("(?s)<style>\n(.*?)\n</style>", page)[1].splitlines()
        assert all(".tracesql" in rule.split("{")[0] for rule in rules)
        assert page.count("<div") == page.count("</div>")


@pytest.mark.parametrize("file", ["rows.csv", "rows.parquet", "rows.jsonl", "rows.md"])
def test_rows_are_saved_as_by_the_program(db, file, program, tmp_path):
    sql = "SELECT '=1' AS formula, name, dur FROM kernels ORDER BY id LIMIT 5"
    program("fixtures/gpu-training", "-c", sql, "-o", tmp_path / f"program-{file}", check=True)
    db.sql(sql).save(tmp_path / file)
    assert (tmp_path / file).read_bytes() == (tmp_path / f"program-{file}").read_bytes()


def test_plots(db, program, tmp_path):
    plot = db.sql("FROM roofline ORDER BY ALL").plot("roofline", title="A <step>")
    plot.save(tmp_path / "own.svg")
    plot.save(tmp_path / "own.png")
    flags = ["-c", "FROM roofline ORDER BY ALL", "--plot", "roofline", "--title", "A <step>"]
    program("fixtures/gpu-training", *flags, "-o", tmp_path / "program.svg", check=True)
    assert plot._repr_svg_() == (tmp_path / "own.svg").read_text()
    assert plot._repr_svg_() == (tmp_path / "program.svg").read_text()
    assert (tmp_path / "own.png").read_bytes().startswith(b"\x89PNG")
    assert repr(plot).startswith("A <step>")
    with pytest.raises(tracesql.QueryError, match="ts"):
        db.sql("SELECT 1").plot("timeline")


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "python/tracesql/__init__.py"])
def test_examples_in_the_manual(page):
    text = Path(page).read_text().replace("\n```", "\n\n").replace('\n"""', "\n\n")
    examples = doctest.DocTestParser().get_doctest(text, {}, page, page, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert outcome.attempted > 0 and outcome.failed == 0
