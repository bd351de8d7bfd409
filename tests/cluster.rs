//! Real worker processes on loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{BINARY, Outcome, Sandbox, in_repository, kernel_trace};

const TOKEN: (&str, &str) = ("TRACESQL_TOKEN", "a secret");
/// It runs on the workers for much longer than any test.
const ENDLESS: &str =
    "SELECT sum(a.dur % (b.dur + 1)) FROM events a JOIN events b USING (trace_id)";

struct Worker {
    process: Child,
    address: String,
}

impl Worker {
    fn start(root: &std::path::Path) -> Self {
        let mut command = Command::new(BINARY);
        command.args(["--worker", "127.0.0.1:0", "--threads", "2", "--root"]).arg(root);
        let mut process = command.envs([TOKEN]).stderr(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stderr.take().unwrap()).read_line(&mut line).unwrap();
        Self { process, address: line.split_whitespace().next_back().unwrap().to_owned() }
    }

    /// Waits until it does, or does not, use a processor.
    fn wait_until_busy(&self, wanted: bool) {
        let ticks = || {
            let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.process.id()));
            stat.unwrap().split(' ').nth(13).unwrap().parse::<u64>().unwrap()
        };
        let deadline = Instant::now() + Duration::from_secs(120);
        let mut streak = 0;
        while streak < 5 {
            assert!(Instant::now() < deadline, "the worker never became busy = {wanted}");
            let before = ticks();
            std::thread::sleep(Duration::from_millis(200));
            streak = if (ticks() > before) == wanted { streak + 1 } else { 0 };
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn client(sandbox: &Sandbox, workers: &[Worker], arguments: &[&str]) -> Command {
    let addresses: Vec<_> = workers.iter().map(|worker| worker.address.as_str()).collect();
    let mut command = sandbox.command(BINARY);
    command.envs([TOKEN]).args(["--workers", &addresses.join(",")]).args(arguments);
    command
}

fn run(sandbox: &Sandbox, workers: &[Worker], arguments: &[&str]) -> Outcome {
    Outcome::of(&mut client(sandbox, workers, arguments), b"")
}

#[test]
fn two_workers_give_the_results_and_warnings_of_one_machine() {
    let sandbox = Sandbox::new();
    let workers = [(); 2].map(|()| Worker::start(&in_repository("fixtures")));
    sandbox.write("own.toml", "name = 'own'\n[[rule]]\nname = 'aten::add*'\nkind = 'annotation'\n");
    sandbox.write("weights.csv", "kind,weight\nkernel,2\nop,3\n");
    let script = "
        CREATE FUNCTION ms(ns BIGINT) RETURNS DOUBLE RETURN ns / 1e6;
        CREATE VIEW slow AS FROM events WHERE dur > $least;
        SELECT label, dialect, kind, count(*), ms(sum(dur)) FROM slow JOIN traces USING (trace_id) GROUP BY ALL ORDER BY 1, 3;
        SELECT kind, sum(dur * weight) FROM events JOIN 'weights.csv' USING (kind) GROUP BY 1 ORDER BY 1;
        SELECT id, args->'stream' FROM events WHERE dur > (SELECT avg(dur) FROM kernels) ORDER BY dur DESC, id LIMIT 5 OFFSET 2;
        SELECT count(*), count(b.id) FROM events a LEFT JOIN read_trace('fixtures/gpu-training/rank1.json.gz') b USING (trace_id, id);
        SELECT b.trace_id, count(*) FROM traces a LEFT JOIN steps b ON a.trace_id = b.trace_id GROUP BY 1 ORDER BY 1;
        SELECT kind, trace_id, count(*) FROM kernels GROUP BY ROLLUP (kind, trace_id) ORDER BY 1, 2;
        WITH RECURSIVE up AS (SELECT max(op_id) AS id FROM kernels
          UNION ALL SELECT parent_id FROM up JOIN events USING (id)) SELECT count(*) FROM up;
        SELECT thread_name, count(*), max(extract_arg(arg_set_id, 'args.correlation')) FROM thread_slice
          WHERE name GLOB 'cuda*' GROUP BY 1 ORDER BY 1;
        SELECT value_type, count(*) FROM args GROUP BY 1 ORDER BY 1;
        SELECT count(*) FROM steps s JOIN descendant_slice(s.id) d JOIN ancestors(d.id) a;
        SELECT kind, median(dur), percentile_disc(0.1) WITHIN GROUP (ORDER BY dur DESC), quantile_cont(dur, [0.5, 0.9]), mode(name),
          mad(DISTINCT dur), arg_max(name, id * 1000 + trace_id), round(corr(id, dur), 6), max(-dur / 1e3), count_if(name[-2:] = 'mm'),
          sum((args->'$.stream')::BIGINT << 1) FROM events GROUP BY 1 ORDER BY 1;
        FROM problems ORDER BY path, code; FROM kernel_summary ORDER BY ALL;
        FROM gpu_timeline ORDER BY ALL; FROM collective_skew ORDER BY ALL;
        FROM template_groups ORDER BY pattern; FROM headers ORDER BY header; FROM roofline ORDER BY id, level;
        FROM kernel_metrics ORDER BY id; FROM memory_frames ORDER BY block_id, depth";
    let traces = [
        "gpu-training",
        "clang/before",
        "messy/cut.json",
        "messy/folder",
        "roofline/mi355x-matrix",
        "rocm/5200_hip_api_trace.csv",
        "ncu/run.ncu-rep",
        "perfetto/viewer.pftrace",
        "memory-snapshot.pickle",
    ];
    let traces = traces.map(|trace| format!("fixtures/{trace}"));
    let mut arguments: Vec<_> = traces.iter().map(String::as_str).collect();
    arguments.extend(["--dialect", "own.toml", "-p", "least=5000", "--compute-frac", "0.5"]);
    arguments.extend(["--format", "csv", "-c", script, "-r", "summary"]);
    let (alone, together) = (sandbox.run(&arguments), run(&sandbox, &workers, &arguments));
    assert!(alone.stderr.contains("cut.json: truncated"), "{alone:?}");
    let notes = ["diagnose says", "roofline says", "build says"];
    assert!(notes.map(|note| alone.stdout.find(note).expect(note)).is_sorted(), "{alone:?}");
    assert_eq!(together.stderr, alone.stderr);
    assert_eq!(together.success(), alone.success());

    let plan =
        run(&sandbox, &workers, &["fixtures/gpu-training", "-c", "EXPLAIN FROM kernel_summary"])
            .success();
    assert!(
        plan.contains(&format!("{}: 1, {}: 1", workers[0].address, workers[1].address)),
        "{plan}"
    );
    assert!(plan.lines().any(|line| line.starts_with("    |") && line.contains("DataSourceExec")));
    let strict = ["fixtures/messy/cut.json", "--strict", "-c", "FROM events"];
    run(&sandbox, &workers, &strict).fails(1, &["cut.json", "truncated"]);
}

#[test]
fn workers_borrow_from_a_donor_that_they_do_not_read() {
    let sandbox = Sandbox::new();
    let workers = [(); 2].map(|()| Worker::start(&in_repository("fixtures")));
    let traces = ["fixtures/workloads/decode.json", "capture=fixtures/workloads/captures.json"];
    let sql = "SELECT count(borrowed_dims) AS n FROM graph_kernels WHERE trace_id = 0";
    let arguments = [&traces[..], &["--format", "csv", "-c", sql]].concat();
    assert_eq!(run(&sandbox, &workers, &arguments).success(), "n\n9\n");
}

#[test]
fn a_later_client_finds_a_file_decoded_until_it_changes() {
    let sandbox = Sandbox::new();
    let workers = [Worker::start(&sandbox.path(""))];
    let names = || {
        let arguments = ["t.json", "--format", "csv", "-c", "SELECT name FROM kernels"];
        run(&sandbox, &workers, &arguments).success()
    };
    sandbox.write("t.json", kernel_trace(1));
    assert_eq!(names(), "name\nk1\n");
    let modified = sandbox.path("t.json").metadata().unwrap().modified().unwrap();
    let file = std::fs::File::options().write(true).open(sandbox.path("t.json")).unwrap();
    sandbox.write("t.json", kernel_trace(1).replace("k1", "k9"));
    file.set_modified(modified).unwrap();
    assert_eq!(names(), "name\nk1\n", "neither side may read it again");
    file.set_modified(modified + Duration::from_secs(1)).unwrap();
    assert_eq!(names(), "name\nk9\n");
}

#[test]
fn what_cannot_travel_whole_runs_on_the_client() {
    let sandbox = Sandbox::new();
    let workers = [Worker::start(&in_repository("fixtures"))];
    let long_sum = vec!["dur"; 200].join(" + ");
    let columns = [
        "sum(dur) FILTER (WHERE kind = 'kernel') OVER w",
        "lag(launch_id) IGNORE NULLS OVER w",
        "last_value(launch_id) IGNORE NULLS OVER w",
        "count(DISTINCT name) OVER w",
        "sum(dur) OVER (PARTITION BY trace_id ORDER BY ts RANGE 100000 PRECEDING)",
        &long_sum,
    ];
    let window = "WINDOW w AS (PARTITION BY trace_id ORDER BY ts, id)";
    let queries = columns.map(|sql| format!("SELECT {sql} AS x FROM events {window} ORDER BY id"));
    let arguments = ["fixtures/gpu-training", "--format", "csv", "-c", &queries.join(";")];
    assert!(run(&sandbox, &workers, &arguments).success() == sandbox.run(&arguments).success());
}

#[test]
fn joins_windows_and_groups_of_one_trace_run_on_the_workers() {
    let sandbox = Sandbox::new();
    let workers = [Worker::start(&in_repository("fixtures"))];
    let union = "(SELECT trace_id, x, count(*) FROM (SELECT trace_id, 'a' AS x FROM events
        UNION ALL SELECT trace_id, name FROM kernels) GROUP BY ALL)";
    for view in ["kernel_summary", "gpu_timeline", "idle_gaps", "compile_units", "gemms", union] {
        let sql = format!("EXPLAIN FROM {view}");
        let arguments = ["fixtures/gpu-training", "fixtures/clang/before", "-c", &sql];
        let plan = run(&sandbox, &workers, &arguments).success();
        let (on_client, _) = plan.split_once("OnWorkers").unwrap();
        let stays =
            ["JoinExec", "WindowAggExec", "AggregateExec"].map(|step| on_client.contains(step));
        assert_eq!(stays, [false; 3], "{plan}");
    }
}

#[test]
fn a_later_client_sees_a_change_to_any_file_of_a_workload() {
    let sandbox = Sandbox::new();
    sandbox.shell("cp -R fixtures/roofline/mi355x-matrix workload").success();
    let workers = [Worker::start(&sandbox.path(""))];
    let arguments =
        ["workload", "--format", "csv", "-c", "FROM ceilings ORDER BY 1, 2, 3, 4, 5, 6"];
    let before = run(&sandbox, &workers, &arguments).success();
    let peaks = sandbox.read("workload/roofline.csv");
    let (header, row) = peaks.split_once('\n').unwrap();
    sandbox.write("workload/roofline.csv", format!("{header}\n{}", row.replace(',', ",1")));
    let after = sandbox.run(&arguments).success();
    assert_ne!(after, before);
    assert_eq!(run(&sandbox, &workers, &arguments).success(), after);
}

#[test]
fn a_worker_needs_a_secret_and_so_do_its_clients() {
    let sandbox = Sandbox::new();
    sandbox.run(&["--worker", "127.0.0.1:0", "--root", "."]).fails(2, &["TRACESQL_TOKEN"]);
    let workers = [Worker::start(&sandbox.path(""))];
    let mut command = client(&sandbox, &workers, &["-c", "SELECT 1"]);
    Outcome::of(command.env(TOKEN.0, "a guess"), b"")
        .fails(1, &[&workers[0].address, "another secret"]);
}

#[test]
fn a_worker_reads_only_below_its_root() {
    let sandbox = Sandbox::new();
    sandbox.write("outside.json", kernel_trace(1));
    sandbox.write("root/inside.json", kernel_trace(1));
    let link =
        |to: std::path::PathBuf, name| std::os::unix::fs::symlink(to, sandbox.path(name)).unwrap();
    link(sandbox.path("outside.json"), "root/link.json");
    let workload = in_repository("fixtures/roofline/mi355x-matrix");
    sandbox.write("root/run/pmc_perf.csv", std::fs::read(workload.join("pmc_perf.csv")).unwrap());
    link(workload.join("sysinfo.csv"), "root/run/sysinfo.csv");
    let workers = [Worker::start(&sandbox.path("root"))];
    let count = |trace| run(&sandbox, &workers, &[trace, "-c", "SELECT count(*) FROM events"]);
    assert!(count("root/inside.json").success().ends_with("2\n"));
    for trace in ["outside.json", "root/../outside.json", "root/link.json", "root/run"] {
        count(trace).fails(1, &["below the root", &workers[0].address]);
    }
    run(&sandbox, &workers, &["-c", "FROM read_trace('outside.json')"])
        .fails(1, &["below the root"]);
}

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_stops_the_workers_and_a_lost_worker_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("t.json", kernel_trace(30_000));
    let mut workers = [Worker::start(&sandbox.path(""))];
    let start = |workers: &[Worker]| {
        let mut command = client(&sandbox, workers, &["t.json", "-c", ENDLESS, "-o", "out.csv"]);
        let query = command.stdin(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        workers[0].wait_until_busy(true);
        query
    };
    let mut query = start(&workers);
    sandbox.shell(&format!("kill -INT {}", query.id())).success();
    assert_eq!(query.wait().unwrap().code(), Some(130));
    workers[0].wait_until_busy(false);

    let query = start(&workers);
    workers[0].process.kill().unwrap();
    let output = query.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains(&workers[0].address), "{output:?}");
    assert!(!sandbox.path("out.csv").exists());
    run(&sandbox, &workers, &["-c", "SELECT 1"]).fails(1, &[&workers[0].address]);
}
