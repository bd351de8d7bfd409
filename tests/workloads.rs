//! The reports, hints and plots for ranges, serving, comparisons and memory.

use crate::support::Sandbox;

const SERVE: &str = "fixtures/workloads/serve.json";
const DECODE: &str = "fixtures/workloads/decode.json";
const CAPTURES: &str = "capture=fixtures/workloads/captures.json";
const BEFORE: &str = "before=fixtures/workloads/before";
const AFTER: &str = "after=fixtures/workloads/after";

/// The output, with one space for each run of them.
fn shown(arguments: &[&str]) -> String {
    let printed = Sandbox::new().run(arguments).success();
    printed.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

fn svg(traces: &[&str], kind: &str, sql: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.run(&[traces, &["--plot", kind, "-o", "plot.svg", "-c", sql]].concat()).success();
    sandbox.read("plot.svg")
}

#[test]
fn each_report_gives_its_answer_in_round_figures() {
    for (traces, report, answer) in [
        (&["fixtures/workloads/ranges.json"][..], "annotations", "backward 0.11 0.06 24.9"),
        (&[SERVE], "inference", "decode 3 3.0 0.25 0.299 12000.0"),
        (&[SERVE], "summary", "The report inference"),
        (&[DECODE], "graphs", "capture=PATH"),
        (&[DECODE, CAPTURES], "graphs", "aten::mm Up 4 0.04"),
        (&["fixtures/workloads/ranks"], "stragglers", "1 0.27 host"),
        (&["fixtures/workloads/memory.json"], "memory", "(before the recording) 0 0.001 40.0"),
        (&[AFTER, BEFORE], "diff", "step 970.0 760.0 -210.0 -21.6 27.1 true"),
        (&[SERVE, "fixtures/workloads/loop.json"], "diff", "different sources"),
    ] {
        let shown = shown(&[traces, &["-r", report]].concat());
        assert!(shown.contains(answer), "{report}: {shown}");
        let decimals = |rest: &str| rest.bytes().take_while(u8::is_ascii_digit).count();
        assert!(shown.split('.').all(|rest| decimals(rest) <= 3), "{report}: {shown}");
    }
}

#[test]
fn hints_and_the_list_of_tables_point_to_what_has_rows() {
    let hint = |trace, sql| Sandbox::new().run(&[trace, "-c", sql]).stderr;
    assert!(hint(SERVE, "FROM steps").contains("inference_steps"));
    assert!(hint(DECODE, "FROM op_summary").contains("-r graphs"));
    assert!(!hint(SERVE, "FROM op_summary").contains("-r graphs"));
    let tables = shown(&["fixtures/workloads/graphs.json", "-c", ".tables"]);
    assert!(tables.contains("graph_nodes One row") && tables.contains("op_summary Device time"));
    assert!(tables.contains("(not in these traces) inference_steps"), "{tables}");
}

#[test]
fn lanes_are_named_by_label_and_rank_and_a_category_keeps_its_colour() {
    let colour_of_gemms = |sql| {
        let svg = svg(&[BEFORE, AFTER], "timeline", sql);
        assert!(svg.contains(">before, rank 1, stream 7<"), "{svg}");
        let slice = svg.lines().find(|line| line.contains("<title>nvjet")).unwrap();
        slice.split("fill=").nth(1).unwrap()[..9].to_owned()
    };
    let all = colour_of_gemms("FROM kernels");
    assert_eq!(all, colour_of_gemms("FROM kernels WHERE category <> 'gemm' OR dur < 100000"));
}

#[test]
fn parts_are_stacked_and_a_change_has_its_noise() {
    let runs = shown(&[BEFORE, AFTER, "--plot", "bar", "-c", "FROM runs ORDER BY run_id"]);
    let bar = runs.lines().nth(1).unwrap();
    assert!(bar.starts_with("before █") && bar.ends_with("░ 970"), "{runs}");
    let sql = "SELECT name, delta_us, noise_us FROM step_diffs WHERE scope = 'step'";
    let change = shown(&[BEFORE, AFTER, "--plot", "bar", "-c", sql]);
    assert!(change.contains('├') && change.contains("-210 ± 27.1"), "{change}");
}

#[test]
fn allocated_bytes_hold_until_the_next_point() {
    let corners = |column: &str| {
        let svg = svg(&[], "line", &format!("FROM (VALUES (0, 1), (10, 5)) t(ts, {column})"));
        let line = svg.lines().find(|line| line.contains("stroke-linejoin")).unwrap();
        line.split("d=\"M").nth(1).unwrap().split('"').next().unwrap().split(' ').count() / 2
    };
    assert_eq!([corners("bytes"), corners("allocated_bytes")], [2, 3]);
}

#[test]
fn shortened_names_keep_what_tells_them_apart() {
    let sql = "SELECT repeat('x', 90) || '_' || tile || '_' || repeat('y', 90) AS name, 1 AS dur
        FROM (VALUES ('tile64'), ('tile128')) t(tile)";
    let bars = shown(&["--plot", "bar", "-c", sql]);
    assert!(bars.contains("…tile64") && bars.contains("…tile128"), "{bars}");
    let sql =
        "FROM (VALUES ('some/long/path/model.py(120): attend', 1), ('b', 6)) t(short_stack, dur)";
    assert!(shown(&["--plot", "flame", "-c", sql]).contains("▏attend"));
}
