//! Workers give the rows and warnings of one machine.

use std::time::Duration;

use super::{Worker, client, run};
use crate::support::{Outcome, Sandbox, comparable, every_view, in_repository, kernel_trace};

#[test]
fn two_workers_give_the_results_and_warnings_of_one_machine() {
    [false, true].into_iter().for_each(compare_with_one_machine);
}

fn compare_with_one_machine(has_peers: bool) {
    let sandbox = Sandbox::new();
    let workers = Worker::several::<2>(&in_repository("fixtures"), has_peers);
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
    let workers = Worker::several::<2>(&in_repository("fixtures"), true);
    let long_sum = vec!["dur"; 200].join(" + ");
    let columns = [
        "sum(dur) FILTER (WHERE kind = 'kernel') OVER w",
        "lag(launch_id) IGNORE NULLS OVER w",
        "last_value(launch_id) IGNORE NULLS OVER w",
        "count(DISTINCT name) OVER w",
        "sum(dur) OVER (PARTITION BY trace_id ORDER BY ts RANGE 100000 PRECEDING)",
        "sum(dur) FILTER (WHERE kind = 'kernel') OVER (PARTITION BY name ORDER BY id)",
        "lag(launch_id) IGNORE NULLS OVER (PARTITION BY name ORDER BY id)",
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

/// Damages the second half of a file, but leaves its size and time.
fn spoil(path: &std::path::Path) {
    let (mut bytes, time) = (std::fs::read(path).unwrap(), path.metadata().unwrap().modified());
    let half = bytes.len() / 2;
    bytes[half..].fill(b'}');
    std::fs::write(path, bytes).unwrap();
    std::fs::File::options().write(true).open(path).unwrap().set_modified(time.unwrap()).unwrap();
}

#[test]
fn every_view_and_report_is_the_same_on_any_workers_and_the_client_decodes_nothing() {
    let sandbox = Sandbox::new();
    let copy = "mkdir t && cd fixtures && cp -R gpu-training clang/before roofline/mi355x-matrix \
                ncu/run.ncu-rep memory-snapshot.pickle \"$HOME/t\"";
    sandbox.shell(copy).success();
    let reports = ["summary", "gpu", "build", "diagnose"].map(|name| format!(".report {name}\n"));
    let script = every_view(&sandbox) + &reports.concat();
    // A debug build takes minutes for all of it on each size of cluster, so each gets a third.
    let step = if std::env::var_os("EVERY_CLUSTER").is_some() { 1 } else { 3 };
    let scripts = [0, 1, 2].map(|size| {
        script.split_inclusive('\n').skip(size % step).step_by(step).collect::<String>()
    });
    let arguments = scripts.each_ref().map(|script| {
        ["t", "--device", "mi300x", "--roof", "bf16", "--format", "csv", "-c", script]
    });
    let alone = arguments.map(|arguments| comparable(&sandbox.run(&arguments).success()));

    let sets = [false, true].map(|has_peers| Worker::several::<3>(&sandbox.path("t"), has_peers));
    let clusters = || sets.iter().flat_map(|set| [&set[..1], &set[..2], &set[..]]);
    for workers in clusters() {
        run(
            &sandbox,
            workers,
            &["t", "--device", "mi300x", "-c", "SELECT count(args) FROM events"],
        )
        .success();
    }
    // Only the workers' memory holds these traces now.
    for file in [
        "gpu-training/rank0.json.gz",
        "mi355x-matrix/pmc_perf.csv",
        "before/CMakeFiles/tiles.dir/gemm.cpp.json",
    ] {
        spoil(&sandbox.path(&format!("t/{file}")));
    }
    sandbox.run(&["t", "-c", "SELECT count(*) FROM events"]).fails(1, &["rank0.json.gz"]);
    for (index, workers) in clusters().enumerate() {
        let (arguments, alone) = (&arguments[workers.len() - 1], &alone[workers.len() - 1]);
        let together = comparable(&run(&sandbox, workers, arguments).success());
        let differences: Vec<_> =
            alone.iter().zip(&together).filter(|(a, b)| a != b).take(3).collect();
        assert_eq!((differences, together.len()), (Vec::new(), alone.len()), "cluster {index}");
    }
}

#[test]
fn a_trace_from_a_pipe_stays_on_the_client() {
    let sandbox = Sandbox::new();
    let workers = Worker::several::<2>(&in_repository("fixtures"), true);
    let sql = "SELECT kind, count(*), sum((args->>'correlation')::BIGINT) FROM events GROUP BY 1 ORDER BY 1";
    let arguments = ["fixtures/gpu-training", "-", "--format", "csv", "-c", sql];
    let answer = |command: &mut _| Outcome::of(command, kernel_trace(50).as_bytes()).success();
    let alone = answer(sandbox.command("tracesql").args(arguments));
    assert_eq!(answer(&mut client(&sandbox, &workers, &arguments)), alone);

    sandbox.write("t.json", kernel_trace(50));
    let arguments = arguments.map(|argument| if argument == "-" { "/dev/stdin" } else { argument });
    let file = std::fs::File::open(sandbox.path("t.json")).unwrap();
    let output = client(&sandbox, &workers, &arguments).stdin(file).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), alone, "{output:?}");
}
