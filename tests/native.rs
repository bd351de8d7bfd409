//! What the program tells the users of Nsight, rocprofv3, JAX and memory snapshots, and how it names kernels.

use rusqlite::Connection;

use crate::support::Sandbox;

const TABLES: &str = "
    CREATE TABLE StringIds (id, value);
    CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, demangledName);";
const KERNEL: &str = "INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (1, 2, 0, 1);";
const START_LOG: &str = "PRAGMA journal_mode = WAL;";

/// Rows stay in a write-ahead log for as long as the connection is kept.
fn database(sandbox: &Sandbox, name: &str, statements: &[&str]) -> Connection {
    let path = sandbox.path(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let connection = Connection::open(path).unwrap();
    connection.execute_batch(&statements.concat()).unwrap();
    connection
}

#[test]
fn rows_in_the_log_are_a_warning_until_its_remedy_is_applied() {
    let sandbox = Sandbox::new();
    let open = database(&sandbox, "run.sqlite", &[TABLES, KERNEL, START_LOG, KERNEL]);
    let strict = ["run.sqlite", "--strict"];
    let count = "SELECT count(*) AS n FROM kernels";
    let outcome = sandbox.run(&[&strict[..], &["-c", count]].concat());
    outcome.fails(1, &["unmerged_log", "run.sqlite-wal", "PRAGMA wal_checkpoint(TRUNCATE)"]);
    open.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    assert_eq!(sandbox.csv(&strict, count), "n\n2\n");
}

#[test]
fn a_rank_that_is_all_in_its_log_fails_its_folder_but_another_database_does_not() {
    let sandbox = Sandbox::new();
    database(&sandbox, "run/rank0.sqlite", &[TABLES, KERNEL]);
    let notes = ["CREATE TABLE notes (id);", START_LOG, "INSERT INTO notes VALUES (1);"];
    let _notes = database(&sandbox, "run/notes.db", &notes);
    assert_eq!(sandbox.csv(&["run"], "SELECT name FROM traces"), "name\nrank0.sqlite\n");
    let _open = database(&sandbox, "run/rank1.db", &[START_LOG, TABLES, KERNEL]);
    let outcome = sandbox.run(&["run", "-c", "FROM kernels"]);
    outcome.fails(1, &["bad_database", "rank1.db-wal", "wal_checkpoint"]);
}

#[test]
fn a_hint_has_the_remedy_of_the_profiler_that_wrote_the_trace() {
    let sandbox = Sandbox::new();
    database(&sandbox, "host.sqlite", &[TABLES]);
    sandbox.write("host.json", r#"{"rocprofiler-sdk-tool":[{}]}"#);
    let queries = "FROM kernels; FROM gemms; FROM module_summary; FROM allocations; FROM roofline";
    for (trace, words) in [
        ("host.sqlite", ["no_device_work", "--trace-fork-before-exec"]),
        ("host.json", ["no_device_work", "--kernel-trace"]),
        ("fixtures/jax-cpu", ["CPU backend", "hlo_ops.scope"]),
    ] {
        let said = sandbox.run(&[trace, "-c", queries, "-r", "gpu"]).stderr;
        assert!(words.iter().all(|word| said.contains(word)), "{said}");
        assert!(!said.contains("ProfilerActivity") && !said.contains("=True"), "{said}");
    }
}

#[test]
fn reports_and_plots_tell_apart_the_kernels_of_one_launcher() {
    let sandbox = Sandbox::new();
    let name =
        |pass| format!("void cutlass::device_kernel<attn::{pass}<{}1> >(P)", "64, ".repeat(60));
    let rows = format!(
        "INSERT INTO StringIds VALUES (1, '{}'), (2, '{}');
         INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (3, 5, 0, 2);",
        name("Forward"),
        name("Backward")
    );
    database(&sandbox, "run.sqlite", &[TABLES, KERNEL, &rows]);
    database(&sandbox, "base.sqlite", &[TABLES, KERNEL]);
    let shown = |arguments: &[&str]| sandbox.run(arguments).success();
    let bars = |sql: &str| shown(&["run.sqlite", "--plot", "bar", "-c", sql]);
    for shown in [
        shown(&["run.sqlite", "-r", "summary"]),
        shown(&["run.sqlite", "-r", "gpu"]),
        shown(&["base.sqlite", "run.sqlite", "-r", "diff"]),
        bars("SELECT name, dur FROM kernels"),
    ] {
        let words: Vec<_> = shown.split([' ', ',', '\n']).collect();
        assert!(words.contains(&"attn::Forward") && words.contains(&"attn::Backward"), "{shown}");
    }
    let instances = "INSERT INTO StringIds VALUES (1, 'void scan<1>(P)'), (2, 'void scan<2>(P)');
        INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (3, 5, 0, 2);";
    database(&sandbox, "scans.sqlite", &[TABLES, KERNEL, instances]);
    for report in ["summary", "gpu", "diff"] {
        let shown = shown(&["base.sqlite", "scans.sqlite", "-r", report]);
        assert_eq!(shown.matches("  scan\n").count(), 1, "{shown}");
    }
    let runs = "FROM kernels, (VALUES ('old'), ('new')) t(run)";
    let run_first = format!("SELECT run, name, dur {runs}");
    assert!(bars(&run_first).contains("old, attn::Forward"));
    let run_last = format!("SELECT name, run, dur {runs}");
    assert!(bars(&run_last).contains("attn::Forward, old"));
}

#[test]
fn a_shortened_python_frame_keeps_its_line() {
    let sql = format!("SELECT '{}/train.py(12): step' AS name, 1 AS dur", ["folder"; 30].join("/"));
    let shown = Sandbox::new().run(&["--plot", "bar", "-c", &sql]).success();
    assert!(shown.contains("train.py(12): step"), "{shown}");
}

#[test]
fn two_forms_of_one_run_count_twice_only_with_a_hint() {
    let forms = ["fixtures/rocm/5200_results.db.gz", "fixtures/rocm/5200_kernel_trace.csv"];
    let outcome = Sandbox::new().run(&[&forms[..], &["-c", "FROM traces"]].concat());
    assert!(outcome.stderr.contains("5200_kernel_trace.csv is attached twice"), "{outcome:?}");
}

#[test]
fn reports_show_the_metrics_of_nsight_compute_in_place_of_its_made_up_timeline() {
    let reports = ["fixtures/ncu/run.ncu-rep", "-r", "summary", "-r", "gpu"];
    let shown = Sandbox::new().run(&reports).success();
    assert_eq!(shown.matches("max_occupancy_pct").count(), 2, "{shown}");
    assert!(!shown.contains("idle_") && !shown.contains("gap_count"), "{shown}");
}

#[test]
fn the_memory_report_of_a_snapshot_names_lines_and_no_ops() {
    let shown = Sandbox::new().run(&["fixtures/memory-snapshot.pickle", "-r", "memory"]).success();
    assert!(
        shown.contains("33.3  model.py(31): attend") && shown.contains("request_mb"),
        "{shown}"
    );
    assert!(!shown.contains("module"), "{shown}");
}
