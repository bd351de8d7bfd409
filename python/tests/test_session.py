import gzip
import shutil
import warnings
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import numpy
import pytest
import tracesql

TRAINING = "fixtures/gpu-training"
CLEAN = "fixtures/messy/clean.json"


class Profile:
    """Exports once, as PyTorch's does."""

    path = None

    def export_chrome_trace(self, path):
        if self.path:
            raise RuntimeError("Trace is already saved.")
        self.path = Path(path)
        self.path.write_bytes(gzip.decompress(Path("fixtures/torch-cpu.json.gz").read_bytes()))


def labels(db):
    return [label for (label,) in db.sql("SELECT label FROM traces ORDER BY trace_id")]


@pytest.mark.parametrize(
    ("traces", "expected"),
    [
        ([], []),
        ([CLEAN, Path(CLEAN).with_name("lines.jsonl")], ["clean.json", "lines.jsonl"]),
        ([[CLEAN]], ["clean.json"]),
        ([f"old={CLEAN}", "new=fixtures/messy/clean.js*"], ["old", "new"]),
        ([{"a=b": CLEAN, "ranks": [TRAINING]}], ["a=b", "ranks", "ranks"]),
    ],
)
def test_forms_of_a_trace(traces, expected):
    assert labels(tracesql.connect(*traces)) == expected


def test_attach_detach_and_reload(tmp_path):
    trace = tmp_path / "t.json"
    trace.write_text('[{"ph":"X","name":"old","ts":1,"dur":1,"pid":1,"tid":1}]')
    db = tracesql.connect(CLEAN, TRAINING)
    db.attach(trace, label="mine")
    names = db.sql("SELECT name FROM events")
    assert (db.detach(0), db.detach(Path(TRAINING))) == (1, 2)
    assert (labels(db), names.fetchall()) == (["mine"], [("old",)])
    trace.write_text(trace.read_text().replace("old", "newer"))
    db.reload()
    assert names.fetchall() == [("newer",)]
    with pytest.raises(tracesql.QueryError, match="no attached trace is 0"):
        db.detach(0)


@pytest.mark.parametrize(
    ("trace", "sql"),
    [
        ("messy/clean.json", "SELECT count(*) FROM events"),
        ("roofline/mi355x-matrix", "SELECT count(*) FROM dispatches"),
        ("clang/shapes", "FROM rebuild_costs ORDER BY ALL"),
    ],
)
@pytest.mark.filterwarnings("ignore::tracesql.TraceWarning")
def test_a_change_of_directory_does_not_change_the_traces(trace, sql, tmp_path, monkeypatch):
    expected = tracesql.connect(f"fixtures/{trace}").sql(sql).fetchall()
    db = tracesql.connect(f"fixtures/{trace}")
    (tmp_path / "fixtures/messy").mkdir(parents=True)
    (tmp_path / CLEAN).write_text("[]")
    monkeypatch.chdir(tmp_path)
    assert db.sql(sql).fetchall() == expected != [(0,)]
    db.reload()
    assert db.sql(sql).fetchall() == expected != []


def test_args_are_read_when_a_query_first_needs_them(db):
    gemms = "SELECT sum(flops) FROM gemms"
    assert db.sql("SELECT count(*) FROM events WHERE kind = 'collective'").fetchone() == (18,)
    assert str(db.report("gemms")) == str(tracesql.connect(TRAINING).report("gemms"))
    assert db.sql(gemms).fetchone() == tracesql.connect(TRAINING).sql(gemms).fetchone() != (None,)


def test_home_is_expanded(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    shutil.copy(CLEAN, tmp_path)
    tracesql.connect("~/clean.json").sql("SELECT name FROM traces").save("~/names.csv")
    assert (tmp_path / "names.csv").read_text() == "name\nclean.json\n"


def test_a_profile_is_a_trace_that_goes_with_the_session():
    profile = Profile()
    with tracesql.connect(profile) as db:
        assert db.sql("SELECT count(*) FROM gemms").fetchone() == (10,)
        with pytest.raises(tracesql.InputError, match="(?s)already saved.*only once"):
            db.attach(profile)
    assert not profile.path.parent.exists()


def test_sessions_share_the_export_of_one_recording():
    class Results:
        pass

    profile = Profile()
    profile.profiler = SimpleNamespace(kineto_results=Results())
    first, second = tracesql.connect(profile), tracesql.connect(profile)
    first.close()
    assert second.sql("SELECT count(*) FROM gemms").fetchone() == (10,)
    profile.profiler.kineto_results = Results()
    with pytest.raises(tracesql.InputError, match="already saved"):
        tracesql.connect(profile)
    second.close()
    assert not profile.path.exists()


def test_a_result_keeps_its_profile():
    profile = Profile()
    result = tracesql.connect(profile).sql("SELECT count(*) FROM gemms")
    assert result.fetchone() == (10,)
    del result
    assert not profile.path.exists()


def test_settings_are_the_flags(program):
    flags = ["--device", "mi300x", "--roof", "bf16", "--compute-frac", "0.5", "--threads", "1"]
    sql = "SELECT round(sum(sol_pct), 3) AS total FROM roofline"
    printed = program(TRAINING, *flags, "--format", "csv", "-c", sql).stdout
    db = tracesql.connect(
        TRAINING, device="mi300x", roof="bf16", compute_frac=0.5, threads=1, memory_limit=1e9
    )
    (total,) = db.sql(sql).fetchone()
    assert printed == f"total\n{total}\n"
    assert tracesql.connect(TRAINING).sql(sql).fetchone() != (total,)


def test_dialects(tmp_path):
    rules = Path("fixtures/workloads/categories.toml")
    sql = "SELECT list(DISTINCT category ORDER BY category) FROM kernels"
    plain = tracesql.connect("fixtures/workloads/serve.json").sql(sql).fetchone()
    own = tracesql.connect("fixtures/workloads/serve.json", dialects=[rules]).sql(sql).fetchone()
    assert own != plain


def test_parameters_are_values(db):
    values = {
        "text": "'; DROP VIEW gemms; --",
        "large": 2**63 - 1,
        "half": numpy.float32(0.5),
        "count": numpy.int64(-3),
        "truth": numpy.True_,
        "nothing": None,
        "digits": "12",
        "id": Decimal(2**62 + 1),
    }
    row = db.sql(f"SELECT {', '.join('$' + name for name in values)}", values).fetchone()
    assert row == tuple(values.values())
    assert [type(value) for value in row[:5]] == [str, int, float, int, bool]


def test_a_script_gives_its_last_result_and_runs_the_rest_once(db):
    result = db.sql("CREATE TABLE t AS SELECT 1 AS x; SELECT 5; INSERT INTO t VALUES (2); FROM t;")
    assert sorted(result) == sorted(result) == [(1,), (2,)]
    with pytest.raises(tracesql.AssertionFailed, match="too slow"):
        db.sql("SELECT assert(false, 'too slow'); SELECT 1")


@pytest.mark.parametrize("sql", ["", "-- nothing", "CREATE VIEW v AS SELECT 1", ".reload"])
def test_statements_without_a_result(db, sql, tmp_path):
    result = db.sql(sql)
    assert (result.columns, result.fetchall(), list(result), repr(result)) == ([], [], [], "")
    with pytest.raises(tracesql.QueryError, match="no result"):
        result.save(tmp_path / "out.csv")


def test_dot_commands(db, capsys, tmp_path):
    db.sql(".schema gemms")
    assert "tflops_per_s" in capsys.readouterr().out
    db.sql(f".once {tmp_path}/one.csv\nSELECT 1 AS x")
    assert (tmp_path / "one.csv").read_text() == "x\n1\n"
    db.sql(".report gemms")
    assert capsys.readouterr().out == str(db.report("gemms"))


@pytest.mark.parametrize(
    ("error", "trace", "sql"),
    [
        (tracesql.InputError, "missing.json", "SELECT 1"),
        (tracesql.InputError, "README.md", "SELECT 1"),
        (tracesql.QueryError, CLEAN, "SELECT 1;\nSELECT nme FROM events"),
        (tracesql.QueryError, CLEAN, "SELEC 1"),
        (tracesql.QueryError, CLEAN, "SELECT 1 / (dur - dur) FROM events"),
        (tracesql.AssertionFailed, CLEAN, "SELECT assert(count(*) = 0, 'some') FROM events"),
        (tracesql.OutputError, CLEAN, f"COPY (SELECT 1) TO '{CLEAN}'"),
    ],
)
def test_errors_have_the_programs_message(error, trace, sql, program):
    with pytest.raises(error) as raised:
        tracesql.connect(trace).sql(sql).fetchall()
    assert program(trace, "-c", sql).stderr == f"error: {raised.value}\n"


def test_a_wrong_name_fails_before_any_row_is_asked_for(db):
    with pytest.raises(tracesql.QueryError, match="did you mean gemms"):
        db.sql("FROM gemm")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda db: tracesql.connect(7), "a trace must be"),
        (lambda db: tracesql.connect(threads=0), "0 is not in 1..=1024"),
        (lambda db: tracesql.connect(threads="many"), "--threads"),
        (lambda db: tracesql.connect(memory_limit=8), "16MB or more"),
        (lambda db: tracesql.connect(memory_limit="lots"), "such as 400MB"),
        (lambda db: tracesql.connect(compute_frac=2), "at most 1"),
        (lambda db: db.sql(Path("a.sql")), "the SQL must be a str"),
        (lambda db: db.sql("SELECT '\ud800'"), "valid Unicode"),
        (lambda db: db.sql("SELECT $1", [1]), "a mapping"),
        (lambda db: db.sql("SELECT $x", {"x": [1]}), r"\$x must be"),
        (lambda db: db.sql("SELECT $x", {"x": 2**70}), "64 bits"),
        (lambda db: db.sql("SELECT $x", {"x": float("nan")}), "finite"),
        (lambda db: db.sql("SELECT $x", {"x": numpy.datetime64(1, "ns")}), r"\$x must be"),
        (lambda db: db.report("sumary"), "did you mean summary"),
        (lambda db: db.register("t", {"x": [1]}), "__arrow_c_stream__"),
        (lambda db: db.sql("SELECT 1").plot("pie"), "roofline"),
        (lambda db: db.sql("SELECT 1").save("x", "excel"), "the formats are"),
    ],
)
def test_wrong_arguments(db, call, message):
    with pytest.raises(tracesql.UsageError, match=message):
        call(db)


def test_a_closed_session_says_so(db):
    result = db.sql("SELECT 1")
    db.close()
    db.close()
    for call in [result.fetchall, result.arrow, db.reload, lambda: db.sql("SELECT 1")]:
        with pytest.raises(tracesql.UsageError, match="closed"):
            call()


def test_a_warning_comes_once_at_the_callers_line(tmp_path):
    cut = tmp_path / "cut.json"
    cut.write_bytes(Path(CLEAN).read_bytes()[:-30])
    result = tracesql.connect(cut).sql("FROM events")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert result.fetchall() == result.fetchall() != []
    [warning] = caught
    assert (warning.category, warning.filename) == (tracesql.TraceWarning, __file__)
    assert (warning.message.code, warning.message.path) == ("truncated", str(cut))
    with pytest.raises(tracesql.InputError, match="truncated"):
        tracesql.connect(cut, strict=True).sql("FROM events").fetchall()


def test_hints_are_warnings():
    with pytest.warns(tracesql.TraceWarning, match="hint: ") as caught:
        assert tracesql.connect(CLEAN).sql("FROM gemms").fetchall() == []
    assert [warning.message.severity for warning in caught] == ["hint"]
