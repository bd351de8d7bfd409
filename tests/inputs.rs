//! How traces are found through links and patterns, and how scripts and logs are read.

use crate::support::{BINARY, Outcome, Sandbox, kernel_trace};

const PATHS: &str = "SELECT path FROM traces ORDER BY trace_id";

#[test]
fn a_file_counts_once_in_an_argument_and_keeps_its_real_path() {
    let sandbox = Sandbox::new();
    sandbox.write("runs/run3/t.json", kernel_trace(1));
    sandbox.link("runs/latest", "run3");
    sandbox.link("runs/run3/alias.json", "t.json");
    sandbox.link("runs/run3/up", "..");
    sandbox.link("runs/run3/broken.json", "nowhere");
    for argument in ["runs", "runs/*", "runs/*/", "runs/*/t.json", "runs/**", "runs/**/*.json"] {
        assert_eq!(sandbox.csv(&[argument], PATHS), "path\nruns/run3/t.json\n", "{argument}");
    }
    assert_eq!(sandbox.csv(&["runs/l*/t.json"], PATHS), "path\nruns/latest/t.json\n");
}

#[test]
fn a_file_under_two_arguments_counts_twice_with_a_hint() {
    let sandbox = Sandbox::new();
    sandbox.write("run3/t.json", kernel_trace(1));
    sandbox.link("latest", "run3");
    let outcome = sandbox.run(&["latest", "run3", "--format", "csv", "-c", PATHS]);
    outcome.fails(0, &["attached twice"]);
    assert_eq!(outcome.stdout, "path\nlatest/t.json\nrun3/t.json\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_folder_that_cannot_be_read_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("runs/rank0/t.json", kernel_trace(1));
    sandbox.write("runs/rank1/t.json", kernel_trace(1));
    sandbox.shell("chmod 0 runs/rank1").success();
    let outcomes = ["runs", "runs/*", "runs/*/*.json", "runs/*/t.json", "runs/**/*.json"]
        .map(|argument| sandbox.run_unprivileged(&[argument, "-c", PATHS]));
    let table = sandbox.run_unprivileged(&["-c", "FROM 'runs/*/t.csv'"]);
    sandbox.shell("chmod 700 runs/rank1").success();
    outcomes.iter().chain([&table]).for_each(|outcome| outcome.fails(1, &["runs/rank1", "denied"]));
}

#[test]
fn lines_of_a_script_may_end_in_any_way() {
    let sandbox = Sandbox::new();
    let script = ".mode csv\r-- a\nSELECT -- b\r1 AS x, -- c\r\nlength('\r\n') AS y;\rSELECT z;";
    let outcome = Outcome::of(&mut sandbox.command(BINARY), script.as_bytes());
    outcome.fails(1, &["stdin:7:", "no column z"]);
    assert_eq!(outcome.stdout, "x,y\n1,2\n");
}

#[test]
fn a_script_from_a_pipe_needs_no_temporary_folder() {
    for flags in ["", "-f /dev/stdin"] {
        let line = format!("echo 'SELECT 1 AS x' | TMPDIR=missing tracesql --format csv {flags}");
        assert_eq!(Sandbox::new().shell(&line).success(), "x\n1\n");
    }
}

#[test]
fn a_coloured_benchmark_log_reads_as_the_plain_one() {
    let sandbox = Sandbox::new();
    let log = "# <TileOPs> Benchmark Report\n<## Add>\n### <base>\n<| n | latency_ms |>\n\
               <| --- | --- |>\n| 8 | <0.5> |\n";
    sandbox.write("bench.log", log.replace('<', "\x1b[1;32m").replace('>', "\x1b[m"));
    let sql = "SELECT name, variant, dur FROM benchmarks";
    assert_eq!(sandbox.csv(&["bench.log", "--strict"], sql), "name,variant,dur\nAdd,base,500000\n");
}

#[test]
fn a_step_with_two_outputs_is_rebuilt_once() {
    let words =
        |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let mut deps = [&b"# ninjadeps\n"[..], &words(&[4])].concat();
    for (id, path) in (0u32..).zip(["in.h", "m1.o", "m2.o", "s1.o", "s2.o"]) {
        deps.extend([words(&[8]), path.into(), words(&[!id])].concat());
        deps.extend(if id > 0 { words(&[(1 << 31) | 16, id, 0, 0, 0]) } else { Vec::new() });
    }
    let sandbox = Sandbox::new();
    sandbox.write("b/.ninja_deps", deps);
    let log = "# ninja log v5\n0\t1\t0\ts1.o\ta\n0\t2\t0\ts2.o\tb\n0\t40\t0\tm1.o\tc\n0\t40\t0\tm2.o\tc\n";
    sandbox.write("b/.ninja_log", log);
    let sql = "SELECT output_count, rebuild_ms, max_ms FROM rebuild_costs";
    let costs = sandbox.run(&["b", "--format", "csv", "-c", sql]).success();
    assert_eq!(costs, "output_count,rebuild_ms,max_ms\n4,43.0,40.0\n");
}

#[test]
fn a_prepared_statement_sees_files_that_are_attached_later() {
    let (sandbox, count) = (Sandbox::new(), "SELECT count(*) AS n FROM hw_counters");
    let script = format!("PREPARE p AS {count};\n.attach fixtures/ncu\nEXECUTE p");
    let expected = sandbox.csv(&["fixtures/ncu"], count);
    assert_eq!(sandbox.csv(&["fixtures/gpu-training"], &script), expected);
    assert_ne!(expected, "n\n0\n");
    let plan = sandbox.csv(&["fixtures/gpu-training"], "EXPLAIN FROM hw_counters");
    assert!(!plan.contains("TableScan"), "{plan}");
}
