import datetime as dt
import sys
from decimal import Decimal

import duckdb
import numpy
import pandas
import polars
import pyarrow
import pytest
import tracesql

EPOCH_NS = 1_700_000_000_123_456_789
TAKERS = {
    "arrow": lambda result: [tuple(row.values()) for row in result.arrow().to_pylist()],
    "pyarrow": lambda result: [tuple(row.values()) for row in pyarrow.table(result).to_pylist()],
    "pl": lambda result: result.pl().rows(),
    "polars": lambda result: polars.DataFrame(result).rows(),
    "duckdb": lambda result: duckdb.sql("FROM result").fetchall(),
    "iteration": list,
}


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("NULL", None),
        ("true", True),
        ("(-3)::TINYINT", -3),
        (f"{EPOCH_NS}", EPOCH_NS),
        ("18446744073709551615", 2**64 - 1),
        ("0.5::FLOAT", 0.5),
        ("'1.250'::DECIMAL(9, 3)", Decimal("1.250")),
        ("'é\0€'", "é\0€"),
        ("X'00ff'", b"\0\xff"),
        ("DATE '2024-02-29'", dt.date(2024, 2, 29)),
        ("arrow_cast(3000000, 'Date32')", "+10183-09-21"),
        ("TIME '01:02:03.5'", dt.time(1, 2, 3, 500000)),
        ("TIMESTAMP '2024-01-02 03:04:05.000006'", dt.datetime(2024, 1, 2, 3, 4, 5, 6)),
        (
            "arrow_cast(0, 'Timestamp(Second, Some(\"Asia/Tokyo\"))')",
            dt.datetime(1970, 1, 1, 9, tzinfo=dt.timezone(dt.timedelta(hours=9))),
        ),
        ("INTERVAL '1 day 2 seconds'", dt.timedelta(1, 2)),
        ("INTERVAL '2 months'", "2 mons"),
        ("[[1, NULL], NULL, []]", [[1, None], None, []]),
        ("{'a': [1], 'b': {'c': 'x'}}", {"a": [1], "b": {"c": "x"}}),
        ("map(['k'], [1])", {"k": 1}),
        ("arrow_cast('x', 'Dictionary(Int32, Utf8)')", "x"),
        ("'{\"a\": [1]}' -> 'a'", "[1]"),
    ],
)
def test_values(sql, value):
    [(given,)] = tracesql.connect().sql(f"SELECT {sql} AS x").fetchall()
    assert (given, type(given)) == (value, type(value))


@pytest.mark.parametrize("taker", TAKERS)
@pytest.mark.parametrize(
    "sql",
    [
        "FROM events ORDER BY id",
        "FROM gemms ORDER BY ALL",
        "FROM events WHERE false",
        "SELECT value, value % 3 = 0 AS third FROM range(30000) ORDER BY 1 LIMIT 20000 OFFSET 3",
        "FROM (SELECT 1 AS x) a, (SELECT 2 AS x) b",
        'SELECT 1 AS "a\0b"',
    ],
)
def test_each_library_gets_the_same_rows(db, taker, sql):
    result = db.sql(sql)
    assert TAKERS[taker](result) == result.fetchall()


@pytest.mark.filterwarnings("ignore::tracesql.TraceWarning")
def test_every_view_has_the_types_that_it_announces(db):
    names = [name for _, schema, name, _ in db.sql("SHOW TABLES") if schema == "public"]
    assert len(names) > 50
    for name in names:
        db.sql(f"FROM {name} LIMIT 50").arrow().validate(full=True)


def test_pandas_keeps_integers_exact():
    sql = f"SELECT *, 1 AS one, [ts] AS list FROM (VALUES ({EPOCH_NS}, true, 'a'), (NULL, NULL, NULL)) t(ts, flag, name)"
    frame = tracesql.connect().sql(sql).df()
    assert [str(frame[name].dtype) for name in ["ts", "flag", "one"]] == [
        "Int64",
        "boolean",
        "int64",
    ]
    assert (frame.ts[0], frame.name[0], frame["list"][0][0]) == (EPOCH_NS, "a", EPOCH_NS)
    assert frame.iloc[1, :3].isna().all()


def addresses(table):
    chunks = [chunk for column in table.columns for chunk in column.chunks]
    return {buffer.address for chunk in chunks for buffer in chunk.buffers()[1:]}


@pytest.mark.parametrize("take", [tracesql.Result.pl, polars.DataFrame, pyarrow.table])
def test_a_million_rows_are_not_copied(take):
    db = tracesql.connect()
    db.sql(
        "CREATE TABLE t AS SELECT value, 'a rather long name ' || value AS name FROM range(1000000)"
    )
    db.register("t", db.sql("FROM t"))
    held, taken = db.sql("FROM t").arrow(), take(db.sql("FROM t"))
    if isinstance(taken, polars.DataFrame):
        chunks = [chunk for column in taken for chunk in column.get_chunks()]
        tables = [
            chunk.to_frame().to_arrow(compat_level=polars.CompatLevel.newest()) for chunk in chunks
        ]
    else:
        tables = [taken]
    assert len(taken) == 1_000_000
    assert set().union(*map(addresses, tables)) == addresses(held)


def test_a_stream_gives_rows_before_the_query_ends():
    endless = tracesql.connect().sql("FROM range(1000000000000000)")
    assert pyarrow.RecordBatchReader.from_stream(endless).read_next_batch().num_rows > 0
    assert next(iter(endless)) == endless.fetchone() == (0,)
    assert repr(endless).endswith("over 100,000 rows, 40 shown")


@pytest.mark.parametrize("taker", TAKERS)
def test_a_late_error_is_never_a_short_result(taker):
    sql = "SELECT assert(value < 100000, 'too\0late') AS ok FROM range(200000)"
    is_ours = taker in ["arrow", "pl", "iteration"]
    with pytest.raises(tracesql.AssertionFailed if is_ours else Exception, match="too.*late"):
        TAKERS[taker](tracesql.connect(threads=1).sql(sql))


@pytest.mark.parametrize(
    ("method", "module"), [("df", "pandas"), ("pl", "polars"), ("arrow", "pyarrow")]
)
def test_a_missing_library_is_named(db, method, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=f"pip install {module}"):
        getattr(db.sql("SELECT 1"), method)()


BUDGETS = {"Kind": ["collective", "none", None], "most": [18, 1, 2]}


@pytest.mark.parametrize(
    "make",
    [
        pandas.DataFrame,
        lambda columns: pandas.DataFrame(columns).astype({"Kind": "category", "most": "uint8"}),
        polars.DataFrame,
        lambda columns: polars.DataFrame(columns).cast({"Kind": polars.Categorical}),
        pyarrow.table,
        lambda columns: duckdb.from_arrow(pyarrow.table(columns)),
    ],
)
def test_tables_come_in(db, make):
    db.register("Budgets", make({"Kind": ["old"], "most": [0]}))
    db.register("Budgets", make(BUDGETS))
    sql = "SELECT kind, most, count(*) FROM Budgets JOIN events USING (kind) GROUP BY ALL"
    assert db.sql(sql).fetchall() == [("collective", 18, 18)]
    assert db.sql('SELECT count(*) FROM "Budgets"').fetchone() == (3,)


@pytest.mark.parametrize(
    ("data", "columns"),
    [
        (pandas.DataFrame({"step": [1, 2], "a": [5, 6]}).set_index("step"), ["step", "a"]),
        (pandas.DataFrame({"a": [4, 5, 6, 7]}).iloc[[0, 1, 3]], ["a"]),
        (pandas.Series([1], name="a"), ["a"]),
        (polars.DataFrame({"a": [1, 2], "b": [None, None], "c": [[], []]}), ["a", "b", "c"]),
    ],
)
def test_a_table_has_the_columns_that_its_frame_shows(db, data, columns):
    db.register("t", data)
    assert (db.sql("FROM t").columns, len(db.sql("FROM t").fetchall())) == (columns, len(data))


@pytest.mark.parametrize(
    ("method", "sql"),
    [
        ("pl", "1::DECIMAL(50, 2)"),
        ("df", "TIME '10:00:00.123456789'"),
        ("fetchall", "arrow_cast(9223372036854775807, 'Timestamp(Microsecond, None)')"),
    ],
)
def test_a_value_that_cannot_be_passed_on_is_our_error(db, method, sql):
    result = db.sql(f"SELECT {sql} AS x")
    with pytest.raises(tracesql.QueryError):
        getattr(result, method)()


def test_a_table_is_a_copy(db):
    numbers = numpy.arange(20000)
    db.register("t", pyarrow.table({"x": numbers, "y": [[str(x)] for x in numbers]}).slice(5))
    numbers[:] = 0
    sql = "SELECT min(x), count(*) FILTER (WHERE y[1] = x::TEXT) FROM t"
    assert db.sql(sql).fetchone() == (5, 19995)


def test_tables_that_cannot_come_in():
    db, column = tracesql.connect(memory_limit="50MB"), pyarrow.array(numpy.arange(10000))
    batch = pyarrow.record_batch({"x": column})

    def failing():
        yield batch
        raise OSError("the disk is gone")

    def stream(batches):
        return pyarrow.RecordBatchReader.from_batches(batch.schema, batches)

    with pytest.raises(tracesql.InputError, match="the disk is gone"):
        db.register("t", stream(failing()))
    with pytest.raises(tracesql.InputError, match="two columns are named x"):
        db.register("t", pyarrow.table([column, column], ["x", "x"]))
    with pytest.raises(tracesql.InputError, match="UTF-?8"):
        db.register("t", pyarrow.table({"x": pyarrow.array([b"\xff"]).view(pyarrow.string())}))
    with pytest.raises(tracesql.InputError, match="the table t cannot be read"):
        db.register("t", pandas.DataFrame({"x": [1, "a"]}))
    with pytest.raises(tracesql.InputError, match="pandas.period"):
        db.register(
            "t", pandas.DataFrame({"x": pandas.period_range("2024-01", periods=2, freq="M")})
        )
    with pytest.raises(tracesql.QueryError, match="memory limit"):
        db.register("t", stream(iter(lambda: batch, None)))
    db.register("t", batch)
    assert db.sql("SELECT count(*) FROM t").fetchone() == (10000,)
