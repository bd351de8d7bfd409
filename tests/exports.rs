//! What the writers put into files and pipes.

use crate::support::{Sandbox, kernel_trace};

const AWKWARD: &str = "SELECT 'a,\"b\"' AS text, '' AS empty, NULL AS nothing, 0.1 + 0.2 AS real, \
                       9007199254740993 AS big, [1, 2] AS list, true AS yes";

#[test]
fn text_formats_keep_null_empty_text_and_all_digits_apart() {
    let written = |format| Sandbox::new().run(&["--format", format, "-c", AWKWARD]).success();
    assert_eq!(
        written("csv"),
        "text,empty,nothing,real,big,list,yes\n\"a,\"\"b\"\"\",\"\",,0.30000000000000004,9007199254740993,\"[1,2]\",true\n"
    );
    let object = serde_json::json!({
        "text": "a,\"b\"", "empty": "", "nothing": null, "real": 0.1 + 0.2,
        "big": 9007199254740993i64, "list": [1, 2], "yes": true,
    });
    assert_eq!(serde_json::from_str::<serde_json::Value>(&written("jsonl")).unwrap(), object);
    assert_eq!(serde_json::from_str::<serde_json::Value>(&written("json")).unwrap()[0], object);
}

#[test]
fn text_stays_text() {
    let sandbox = Sandbox::new();
    let sql = "SELECT '=cmd()' AS a, '-12' AS b, -3 AS c, '<b>|x' AS d";
    assert_eq!(sandbox.csv(&[], sql), "a,b,c,d\n'=cmd(),-12,-3,<b>|x\n");
    assert_eq!(sandbox.csv(&["--verbatim"], sql), "a,b,c,d\n=cmd(),-12,-3,<b>|x\n");
    assert!(sandbox.run(&["--format", "html", "-c", sql]).success().contains("&lt;b&gt;|x"));
    assert!(!sandbox.run(&["--format", "markdown", "-c", sql]).success().contains("<b>|x"));
}

#[test]
fn the_flag_once_and_copy_write_the_same_bytes() {
    let sandbox = Sandbox::new();
    for extension in ["csv", "tsv", "json", "jsonl", "md", "parquet", "arrow"] {
        sandbox.run(&["-c", AWKWARD, "-o", &format!("flag.{extension}")]).success();
        let script =
            format!(".once once.{extension}\n{AWKWARD}; COPY ({AWKWARD}) TO 'copy.{extension}'");
        assert_eq!(sandbox.run(&["-c", &script]).success(), "");
        let [flag, once, copy] =
            ["flag", "once", "copy"].map(|name| sandbox.read(&format!("{name}.{extension}")));
        assert!(!flag.is_empty() && flag == once && flag == copy, "{extension}");
    }
}

#[test]
fn an_export_reads_back_as_a_table() {
    let sandbox = Sandbox::new();
    let totals = |table: &str| {
        sandbox.csv(
            &["fixtures/gpu-training"],
            &format!("SELECT count(*), sum(dur) AS d, max(name) AS n FROM {table}"),
        )
    };
    for name in ["k.csv", "k.tsv", "k.jsonl", "k.parquet", "k.arrow"] {
        sandbox.run(&["fixtures/gpu-training", "-c", "FROM kernels", "-o", name]).success();
        assert_eq!(totals(&format!("'{name}'")), totals("kernels"), "{name}");
    }
}

#[test]
fn awkward_text_reads_back_from_csv_and_tsv() {
    let sandbox = Sandbox::new();
    let texts =
        r#"('a;b;c'), ('d;e;f'), (E'tab\there'), (' both '), ('x,y'), (E'a\r\n"b"'), ('p|q')"#;
    for columns in ["text", "text, 1.250 AS n", r#"NULL::BIGINT AS "a,b;c", text"#] {
        let query = format!("SELECT {columns} FROM (VALUES {texts}) AS t(text)");
        for name in ["t.csv", "t.tsv"] {
            sandbox.run(&["-c", &query, "-o", name]).success();
            assert_eq!(sandbox.csv(&[], &format!("FROM '{name}'")), sandbox.csv(&[], &query));
        }
    }
}

#[test]
fn copy_takes_a_delimiter_and_leaves_out_the_header() {
    let sandbox = Sandbox::new();
    let sql =
        "COPY (SELECT 1 AS a, 'x|y' AS b) TO 'a.txt' (FORMAT csv, HEADER false, DELIMITER '|')";
    sandbox.run(&["-c", sql]).success();
    assert_eq!(sandbox.read("a.txt"), "1|\"x|y\"\n");
}

#[test]
fn what_a_csv_file_leaves_in_doubt_gets_a_hint() {
    let sandbox = Sandbox::new();
    for (text, hint) in [
        ("a,b\n1,2\n,\n3,4\n,\n", "2 empty rows were dropped"),
        ("a\n1\n\n3\n", "1 empty row was dropped"),
        ("a;b\nx;980\ny;1.250\n", "1.250 on line 3"),
        ("a,b\nx,980\ny,\"1,250\"\n", "the column b is text, because line 3"),
    ] {
        sandbox.write("t.csv", text);
        let outcome = sandbox.run(&["--format", "csv", "-c", "SELECT count(*) AS n FROM 't.csv'"]);
        assert!(outcome.stderr.contains("t.csv") && outcome.stderr.contains(hint), "{outcome:?}");
        assert_eq!(outcome.success(), "n\n2\n");
    }
}

#[test]
fn a_key_of_json_lines_with_numbers_and_text_gets_a_hint() {
    let sandbox = Sandbox::new();
    sandbox.write("t.jsonl", "{\"ms\":9}\n{\"ms\":\"n/a\"}\n");
    let outcome = sandbox.run(&["--format", "csv", "-c", "FROM 't.jsonl'"]);
    assert!(outcome.stderr.contains("the column ms is text"), "{outcome:?}");
    assert_eq!(outcome.success(), "ms\n9\nn/a\n");
}

#[test]
fn a_trace_cut_out_of_another_has_the_same_events() {
    let sandbox = Sandbox::new();
    let source = "fixtures/gpu-training/rank0.json.gz";
    sandbox
        .run(&[source, "-c", "FROM events WHERE kind <> 'other'", "-o", "cut.trace.json"])
        .success();
    let sql = "SELECT name, cat, ts, dur, thread, depth, launch_id IS NULL AS unlinked, args->>'Input Dims' AS dims
               FROM events WHERE kind <> 'other' ORDER BY ts, dur, name, thread";
    assert_eq!(sandbox.csv(&["cut.trace.json", "--strict"], sql), sandbox.csv(&[source], sql));
}

#[test]
fn rows_keep_their_kind_and_device_through_a_trace() {
    let sandbox = Sandbox::new();
    for (source, rows) in [
        ("gpu-training", "events"),
        ("gpu-training", "kernels"),
        ("gpu-training", "(FROM events WHERE kind = 'kernel' ORDER BY trace_id, id LIMIT 1)"),
        ("jax-cpu", "events"),
        ("aiu/made-flex-loop.json.gz", "events"),
        ("roofline/mi355x-matrix", "kernels"),
        ("clang/before", "(FROM events WHERE kind = 'instantiation')"),
    ] {
        let totals = |table| {
            format!(
                "SELECT kind, device, stream, count(*) AS n, sum(dur) AS dur FROM {table} GROUP BY ALL ORDER BY 1, 2, 3"
            )
        };
        let script = format!("COPY (FROM {rows}) TO 'cut.trace.json'; {}", totals(rows));
        let before = sandbox.csv(&[&format!("fixtures/{source}")], &script);
        assert!(before.lines().count() > 1, "{source}: {rows}");
        assert_eq!(sandbox.csv(&["cut.trace.json"], &totals("events")), before, "{source}: {rows}");
    }
}

#[test]
fn a_failed_query_leaves_the_old_file() {
    let sandbox = Sandbox::new();
    sandbox.write("out/a.csv", "old");
    let sql = "SELECT assert(value < 50000, 'too far') FROM range(60000)";
    sandbox.run(&["-c", sql, "-o", "out/a.csv"]).fails(1, &["too far"]);
    assert_eq!(sandbox.read("out/a.csv"), "old");
    assert_eq!(std::fs::read_dir(sandbox.path("out")).unwrap().count(), 1);
}

#[test]
fn an_output_never_replaces_an_input() {
    let sandbox = Sandbox::new();
    sandbox.write("t.json", kernel_trace(1));
    sandbox.run(&["t.json", "-c", "FROM events", "-o", "./t.json"]).fails(1, &["t.json", "input"]);
    sandbox.run(&["-c", "COPY (FROM read_trace('t.json')) TO 't.json'"]).fails(1, &["input"]);
    sandbox.shell("tracesql - -c 'FROM events' -o t.json < t.json").fails(1, &["input"]);
    assert_eq!(sandbox.read("t.json"), kernel_trace(1));
    sandbox.write("s.sql", "SELECT 1");
    sandbox.shell("tracesql -o s.sql < s.sql").fails(1, &["input"]);
    assert_eq!(sandbox.read("s.sql"), "SELECT 1");
}

#[test]
fn an_output_never_replaces_a_read_only_file() {
    let sandbox = Sandbox::new();
    sandbox.write("base.csv", "old");
    sandbox.shell("chmod 444 base.csv; tracesql -c 'SELECT 1' -o base.csv").fails(1, &["base.csv"]);
    sandbox.run(&["-c", "COPY (SELECT 1) TO 'base.csv'"]).fails(1, &["cannot be written"]);
    assert_eq!(sandbox.read("base.csv"), "old");
}

#[test]
fn an_output_follows_a_link_even_to_a_missing_file() {
    let sandbox = Sandbox::new();
    sandbox.write("runs/.keep", "");
    sandbox.link("latest.csv", "runs/link.csv");
    sandbox.link("runs/link.csv", "today.csv");
    for number in [1, 2] {
        sandbox.run(&["-c", &format!("SELECT {number} AS x"), "-o", "latest.csv"]).success();
        assert!(sandbox.path("latest.csv").is_symlink());
        assert_eq!(sandbox.read("runs/today.csv"), format!("x\n{number}\n"));
    }
    sandbox.link("loop.csv", "loop.csv");
    sandbox.run(&["-c", "SELECT 1", "-o", "loop.csv"]).fails(1, &["loop.csv", "circle"]);
}

#[test]
fn a_descriptor_is_written_to_where_it_stands() {
    let sandbox = Sandbox::new();
    for (name, number) in [("stdout", 1), ("fd/1", 1), ("stderr", 2), ("fd/7", 7)] {
        let run = format!("tracesql --format csv -c 'SELECT 1 AS x' -o /dev/{name}");
        let line = format!("{{ echo a >&{number}; {run}; echo z >&{number}; }} {number}> job.log");
        sandbox.shell(&line).success();
        assert_eq!(sandbox.read("job.log"), "a\nx\n1\nz\n", "{name}");
    }
}

#[test]
fn an_assert_sees_every_row_although_the_pipe_is_closed() {
    let sandbox = Sandbox::new();
    let rows = "SELECT value, assert(value < $most, 'over') AS ok FROM range(500001)";
    for (script, most, status) in [
        (rows.to_owned(), 500_000, "1\n"),
        (rows.to_owned(), 500_001, "0\n"),
        (format!("CREATE VIEW gate AS {rows}; FROM gate"), 500_000, "1\n"),
        (format!("COPY ({rows}) TO '/dev/stdout'"), 500_000, "1\n"),
    ] {
        sandbox.write("gate.sql", &script);
        let run = format!("tracesql --format csv -f gate.sql -p most={most}");
        sandbox.shell(&format!("({run}; echo $? > status) | head -n 1")).success();
        assert_eq!(sandbox.read("status"), status, "{script}");
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let line =
        "{ tracesql --format csv -c 'FROM range(1000000000)'; echo status $? >&2; } | head -n 2";
    let outcome = Sandbox::new().shell(line);
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("value\n0\n", "status 0\n"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error() {
    Sandbox::new().shell("tracesql -c 'SELECT 1' > /dev/full").fails(1, &["No space left"]);
}

#[test]
fn an_external_table_sees_a_file_that_is_added() {
    let sandbox = Sandbox::new();
    sandbox.shell("mkdir t").success();
    let script = "COPY (SELECT 1 AS a) TO 't/1.parquet';
        CREATE EXTERNAL TABLE t STORED AS PARQUET LOCATION 't/'; SELECT sum(a) AS n FROM t;
        COPY (SELECT 2 AS a) TO 't/2.parquet'; SELECT sum(a) AS n FROM t";
    let rows = sandbox.csv(&[], script);
    assert_eq!(rows.split_whitespace().collect::<Vec<_>>(), ["n", "1", "n", "3"]);
}
