//! Arguments, scripts, reports, messages and exit statuses.

use crate::support::{BINARY, Outcome, Sandbox, kernel_trace};

const GPU: &str = "fixtures/gpu-training";

#[test]
fn actions_run_in_the_order_given() {
    let sandbox = Sandbox::new();
    sandbox.write("view.sql", "CREATE VIEW v AS SELECT x + 1 AS y FROM t;");
    let arguments = ["-c", "CREATE TABLE t AS SELECT 1 AS x", "-f", "view.sql"];
    assert_eq!(sandbox.csv(&arguments, "FROM v"), "y\n2\n");
}

#[test]
fn a_script_may_have_a_shebang_a_bom_crlf_and_defaults() {
    let sandbox = Sandbox::new();
    let script = "\u{feff}#!/usr/bin/env -S tracesql -f\r\n.default n=2\r\n.default who='x'\r\n.mode csv\r\n-- a; comment\r\nSELECT $n * 2 AS a, $who AS b, '$n' AS c LIMIT $n;\r\n";
    sandbox.write("s.sql", script);
    assert_eq!(sandbox.run(&["-f", "s.sql"]).success(), "a,b,c\n4,x,$n\n");
    let arguments = ["-f", "s.sql", "-p", "n=5", "-p", "who='; DROP TABLE t; --"];
    assert_eq!(sandbox.run(&arguments).success(), "a,b,c\n10,\"'; DROP TABLE t; --\",$n\n");
    sandbox.run(&["-c", "SELECT $missing"]).fails(1, &["$missing", "-p missing="]);
}

#[test]
fn text_that_is_not_utf8_loads_with_a_warning_and_no_guess() {
    let sandbox = Sandbox::new();
    let script = b"SELECT 'caf\xe9 \xc3\xa9' AS a;";
    sandbox.write("s.sql", script);
    sandbox.write("t.csv", b"a\ncaf\xe9 \xc3\xa9\n");
    let run = |arguments: &[&str], input: &[u8]| {
        Outcome::of(sandbox.command(BINARY).args(["--format", "csv"]).args(arguments), input)
    };
    for (name, outcome) in [
        ("s.sql", run(&["-f", "s.sql"], b"")),
        ("stdin", run(&[], script)),
        ("t.csv", run(&["-c", "FROM 't.csv'"], b"")),
    ] {
        outcome.fails(0, &[&format!("warning: {name}: "), "UTF-8"]);
        assert_eq!(outcome.stdout, "a\ncaf\u{fffd} \u{e9}\n");
    }
    let utf16: Vec<_> =
        "\u{feff}SELECT 'é' AS a".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let outcome = run(&[], &utf16);
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("a\né\n", ""));
}

#[test]
fn a_script_stops_at_its_first_error_and_points_at_it() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "s.sql",
        "SELECT 'first' AS a;\n\nSELECT id,\n  durr FROM events;\nSELECT 'third' AS a;",
    );
    let outcome = sandbox.run(&["-f", "s.sql"]);
    let message = "error: s.sql:4: there is no column durr\n    durr FROM events;\n    ^^^^\nhint: did you mean dur?\n";
    assert_eq!((outcome.status, &*outcome.stderr), (Some(1), message));
    assert!(outcome.stdout.contains("first") && !outcome.stdout.contains("third"));
}

#[test]
fn mistakes_get_the_nearest_name() {
    let sandbox = Sandbox::new();
    sandbox.run(&["-c", "FROM kernel_sumary"]).fails(1, &["did you mean kernel_summary?"]);
    sandbox.run(&["-c", "SELECT gemm_flop(1, 2, 3)"]).fails(1, &["did you mean gemm_flops?"]);
    sandbox.run(&["-c", ".tabels"]).fails(1, &["did you mean .tables?"]);
    sandbox.run(&["-r", "gems"]).fails(2, &["did you mean gemms?"]);
    sandbox.run(&["--no-such-flag"]).fails(2, &["--no-such-flag"]);
}

#[test]
fn a_missing_input_fails_before_any_query() {
    let sandbox = Sandbox::new();
    sandbox.write("sources/main.cpp", "int main() {}");
    for (input, cause) in
        [("gone.json", "no such file"), ("sources", "no trace"), ("*.json", "no file")]
    {
        let outcome = sandbox.run(&[input, "-c", "SELECT 1"]);
        outcome.fails(1, &[input, cause]);
        assert_eq!(outcome.stdout, "");
    }
}

#[test]
fn standard_input_gives_a_trace_or_the_script() {
    let sandbox = Sandbox::new();
    let piped = format!(
        "cat {GPU}/rank0.json.gz | tracesql - --format csv -c 'SELECT count(*) AS n FROM gemms'"
    );
    assert_eq!(sandbox.shell(&piped).success(), "n\n87\n");
    let script = b".mode csv\nSELECT count(*) AS n FROM traces;";
    assert_eq!(Outcome::of(sandbox.command(BINARY).arg(GPU), script).success(), "n\n2\n");
}

#[test]
fn damage_is_told_once_and_strict_refuses_it() {
    let (sandbox, trace) = (Sandbox::new(), kernel_trace(10));
    sandbox.write("cut.json", &trace[..trace.len() - 20]);
    let count = "SELECT count(*) AS n FROM kernels";
    let outcome = sandbox.run(&["cut.json", "--format", "csv", "-c", count, "-c", count]);
    assert_eq!(outcome.stderr.matches("warning: cut.json: truncated").count(), 1, "{outcome:?}");
    assert_eq!(outcome.success(), "n\n9\nn\n9\n");
    sandbox.run(&["cut.json", "--strict", "-c", count]).fails(1, &["cut.json", "truncated"]);
}

#[test]
fn a_file_that_no_query_needs_is_not_decoded() {
    let sandbox = Sandbox::new();
    sandbox.write("good.json", kernel_trace(3));
    sandbox.write("torn.json", "{\"traceEvents\":[{\"ph\":");
    let inputs = ["good.json", "torn.json", "--strict"];
    assert_eq!(
        sandbox.csv(&inputs, "SELECT count FROM op_summary WHERE trace_id = 0"),
        "count\n3\n"
    );
}

#[test]
fn an_empty_view_names_the_profiler_option_once() {
    let sandbox = Sandbox::new();
    let outcome =
        sandbox.run(&["fixtures/torch-cpu.json.gz", "-c", "FROM kernels; FROM gpu_timeline"]);
    assert_eq!(outcome.stderr.matches("ProfilerActivity.CUDA").count(), 1, "{outcome:?}");
}

#[test]
fn a_loop_of_links_ends_and_counts_each_trace_once() {
    let sandbox = Sandbox::new();
    sandbox.write("build/sub/a.json", kernel_trace(1));
    std::os::unix::fs::symlink("..", sandbox.path("build/sub/up")).unwrap();
    assert_eq!(sandbox.csv(&["build"], "SELECT name FROM traces"), "name\nsub/a.json\n");
}

#[test]
fn traces_come_and_go_under_a_view() {
    let script = format!(
        "CREATE VIEW n AS SELECT count(*) AS n FROM collectives; FROM n;\n.attach {GPU}\nFROM n;\n.detach 0\nFROM n;"
    );
    assert_eq!(Sandbox::new().csv(&[], &script), "n\n0\nn\n18\nn\n9\n");
}

#[test]
fn every_report_runs_on_every_sort_of_trace() {
    let sandbox = Sandbox::new();
    let listed = sandbox.run(&["-c", ".report"]).success();
    let reports: Vec<_> = listed
        .lines()
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
        .collect();
    assert_eq!(
        reports.join(" "),
        "summary annotations build collectives diagnose diff gemms gpu graphs inference iterations memory roofline stragglers"
    );
    let all: Vec<_> = reports.iter().flat_map(|report| ["-r", report]).collect();
    let builds = ["before=fixtures/clang/before", "after=fixtures/clang/after"];
    for (inputs, word) in [
        (&[GPU][..], "aten::addmm"),
        (&builds, "MakeSequence"),
        (&["fixtures/jax-cpu"], "xla"),
        (&[], ""),
    ] {
        let printed = sandbox.run(&[inputs, &all].concat()).success();
        assert!(printed.contains(word), "{inputs:?}: {printed}");
    }
}

#[test]
fn an_html_report_is_one_document_with_its_plots() {
    let sandbox = Sandbox::new();
    sandbox.run(&[GPU, "-r", "roofline", "-o", "report.html"]).success();
    let page = sandbox.read("report.html");
    assert!(
        page.contains("<svg") && page.contains("<table") && page.trim_end().ends_with("</html>")
    );
    assert!(!page.contains("src=") && !page.contains("href="));
}

#[test]
fn plots_go_to_each_kind_of_file() {
    let sandbox = Sandbox::new();
    for (name, magic) in
        [("r.svg", "<svg"), ("r.png", "PNG"), ("r.pdf", "%PDF"), ("r.html", "<title>")]
    {
        sandbox.run(&[GPU, "--plot", "roofline", "-o", name]).success();
        assert!(sandbox.read(name).contains(magic), "{name}");
    }
    sandbox.run(&["--plot", "timeline", "-c", "SELECT 1 AS x"]).fails(1, &["ts", "dur"]);
}

#[test]
fn every_column_of_every_view_is_explained() {
    let sandbox = Sandbox::new();
    let columns = sandbox.csv(
        &[],
        "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = 'public'",
    );
    let reference = sandbox.run(&["--generate", "reference"]).success();
    assert!(columns.lines().count() > 300);
    for (table, column) in columns.lines().skip(1).filter_map(|line| line.split_once(',')) {
        let section = reference
            .split("\n#")
            .find(|section| section.trim_start_matches('#').starts_with(&format!(" {table}\n")));
        let row = section
            .unwrap_or_default()
            .lines()
            .find(|line| line.starts_with(&format!("| `{column}`")));
        assert!(
            row.is_some_and(|row| !row.trim_end_matches([' ', '|']).ends_with(char::is_uppercase)),
            "{table}.{column}"
        );
    }
}

#[test]
fn completions_and_the_man_page_know_the_flags() {
    for what in ["bash", "zsh", "fish", "man"] {
        assert!(Sandbox::new().run(&["--generate", what]).success().contains("verbatim"), "{what}");
    }
}

#[test]
fn the_example_gates_pass_and_fail() {
    let sandbox = Sandbox::new();
    for (trace, gate, budget, complaint) in [
        ("fixtures/gpu-training", "examples/gpu_budget.sql", "step_ms=8", "ms; the budget is 8"),
        (
            "fixtures/clang/before",
            "examples/build_budget.sql",
            "unit_s=0.2",
            "gemm.cpp takes 0.209 s",
        ),
    ] {
        sandbox.run(&[trace, "-f", gate]).success();
        sandbox.run(&[trace, "-f", gate, "-p", budget]).fails(1, &[complaint]);
        sandbox.run(&["-f", gate]).fails(1, &["assertion"]);
    }
}

#[test]
fn the_benchmark_gate_names_what_is_slower() {
    let sandbox = Sandbox::new();
    for (name, ms) in [("fast.md", "1.000"), ("slow.md", "2.000")] {
        let table = format!("| n | latency_ms |\n|-|-|\n| 8 | {ms} |\n");
        sandbox.write(name, format!("# TileOPs Benchmark Report\n## Add\n### ours\n{table}"));
    }
    let gate =
        |traces: &[&str]| sandbox.run(&[traces, &["-f", "examples/benchmark_gate.sql"]].concat());
    gate(&["slow.md", "fast.md"]).success();
    gate(&["fast.md", "slow.md"]).fails(1, &[r#"1 slower, most of all Add ours {"n":8}"#]);
    gate(&["fast.md"]).fails(1, &["no benchmark is in both runs"]);
}

#[test]
fn a_title_is_the_flags_else_the_comments_else_the_columns() {
    let sandbox = Sandbox::new();
    let (plain, headed) = ("SELECT 'a' AS name, 1 AS dur", "-- Mine\nSELECT 'a' AS name, 1 AS dur");
    for (sql, flags, file, title) in [
        (plain, &["--plot", "bar"][..], "a.svg", "dur by name"),
        (headed, &["--plot", "bar"], "a.svg", "Mine"),
        (headed, &["--plot", "bar", "--title", "<Ours>"], "a.svg", "&lt;Ours&gt;"),
        (plain, &["--plot", "bar"], "a.html", "dur by name – run"),
        (headed, &[], "a.html", "Mine – run"),
        (headed, &["--title", "<Ours>"], "a.html", "&lt;Ours&gt;"),
    ] {
        let trace = "run=fixtures/roofline/h100-mm.json";
        sandbox.run(&[&[trace, "-c", sql, "-o", file], flags].concat()).success();
        let first = sandbox.read(file).split("<title>").nth(1).map(String::from).unwrap();
        assert!(first.starts_with(&format!("{title}</title>")), "{title}: {first}");
    }
}

#[test]
fn a_gate_is_never_skipped_in_silence() {
    let sandbox = Sandbox::new();
    let line = "(tracesql -c \"FROM range(999999); SELECT assert(false, 'over')\"; echo $? >status) | head -1";
    assert!(sandbox.shell(line).stderr.contains("over"));
    assert_eq!(sandbox.read("status"), "1\n");
    sandbox.write("mac.sql", "-- A gate.\rSELECT assert(false, 'over');\r");
    sandbox.run(&["-f", "mac.sql"]).fails(1, &["over"]);
    sandbox
        .run(&["-p", "tpo=3", "-c", "SELECT 1"])
        .fails(0, &["no statement used the parameter $tpo"]);
}

#[test]
fn a_run_without_a_result_keeps_an_earlier_export() {
    let sandbox = Sandbox::new();
    sandbox.write("kept.parquet", "earlier");
    sandbox
        .run(&["-c", "CREATE VIEW v AS SELECT 1", "-o", "kept.parquet"])
        .fails(0, &["not written"]);
    assert_eq!(sandbox.read("kept.parquet"), "earlier");
}

#[test]
fn computed_columns_are_named_by_their_sql() {
    let sql = "SELECT sum(value) / 1e3, 1, 1 FROM range(3)";
    assert_eq!(Sandbox::new().csv(&[], sql), "sum(value) / 1e3,1,1_2\n0.003,1,1\n");
}

#[test]
fn merged_ranks_keep_their_own_launches() {
    let sandbox = Sandbox::new();
    sandbox.run(&["fixtures/gpu-training", "-c", "FROM events", "-o", "all.trace.json"]).success();
    let sql = "SELECT count(gpu_dur), sum(gpu_dur) FROM gemms";
    assert_eq!(sandbox.csv(&["all.trace.json"], sql), sandbox.csv(&["fixtures/gpu-training"], sql));
}

#[test]
fn the_probes_of_cmake_are_no_units() {
    let sandbox = Sandbox::new();
    let unit = sandbox.read("fixtures/clang/after/CMakeFiles/tiles.dir/main.cpp.json");
    sandbox.write("b/CMakeFiles/3.25.1/CompilerIdCXX/a-CMakeCXXCompilerId.json", &unit);
    sandbox.write("b/CMakeFiles/app.dir/main.cpp.json", &unit);
    assert_eq!(sandbox.csv(&["b"], "SELECT unit FROM compile_units"), "unit\nmain.cpp\n");
}

#[test]
fn a_trace_that_is_attached_twice_gets_a_hint() {
    let sandbox = Sandbox::new();
    sandbox.write("a.json", kernel_trace(1));
    let hints =
        |arguments: &[&str]| sandbox.run(arguments).stderr.matches("attached twice").count();
    assert_eq!(hints(&["a.json", "a.json", "-c", "SELECT 1"]), 1);
    assert_eq!(hints(&["x=a.json", "y=a.json", "-c", "SELECT 1"]), 0);
    assert_eq!(hints(&["a.json", "-c", ".attach a.json"]), 1);
    assert_eq!(hints(&["a.json", "-c", ".detach a.json\n.attach a.json"]), 0);
}
