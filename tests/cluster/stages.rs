//! What the engine makes of our plans, and the plans on which it would go wrong by itself.

use super::{Worker, free_addresses, run};
use crate::relay::{Relay, Way};
use crate::support::{Sandbox, comparable, in_repository, kernel_trace};

const TRACES: [&str; 2] = ["fixtures/gpu-training", "fixtures/clang/before"];

#[test]
fn only_what_crosses_traces_is_shuffled_and_only_among_peers() {
    let (sandbox, root) = (Sandbox::new(), in_repository("fixtures"));
    let shuffles = |workers: &[Worker], view: &str| {
        let sql = format!("EXPLAIN FROM {view}");
        let plan = run(&sandbox, workers, &[&TRACES[..], &["--threads", "1", "-c", &sql]].concat());
        let plan = plan.success();
        assert!(plan.contains("NetworkCoalesceExec"), "{plan}");
        plan.contains("NetworkShuffleExec")
    };
    let [first, second] = Worker::several(&root, true);
    let workers = [first, second, Worker::start(&root)];
    let views = ["instantiation_summary", "collective_skew", "kernel_summary"];
    assert_eq!(views.map(|view| shuffles(&workers[..2], view)), [true, true, false]);
    assert!(!shuffles(&workers, views[0]), "the third worker is nobody's peer");

    let sql = "EXPLAIN ANALYZE SELECT name, count(*) FROM kernels GROUP BY 1";
    let plan = run(&sandbox, &workers[..2], &[TRACES[0], "-c", sql]).success();
    for step in ["NetworkShuffleExec", "mode=FinalPartitioned", "DistributedLeafExec"] {
        assert!(plan.lines().any(|it| it.contains(step) && it.contains("output_rows")), "{plan}");
    }
}

#[test]
fn with_peers_the_client_receives_little_more_than_the_result() {
    let sandbox = Sandbox::new();
    (0..2).for_each(|rank| sandbox.write(&format!("t/{rank}.json"), kernel_trace(10_000)));
    let sql = "SELECT sin(id)::TEXT AS k, count(*) FROM events GROUP BY 1 ORDER BY 1 LIMIT 3";
    let received = |has_peers: bool| {
        let bound = free_addresses::<2>();
        let relays = bound.each_ref().map(|address| Relay::to(address, Way::Back, usize::MAX));
        let addresses = relays.each_ref().map(|relay| relay.address.clone());
        let peers = if has_peers { &addresses[..] } else { &[] };
        let mut workers = bound.map(|address| Worker::at(&address, &sandbox.path("t"), peers));
        workers.iter_mut().zip(addresses).for_each(|(worker, address)| worker.address = address);
        let rows = run(&sandbox, &workers, &["t", "--format", "csv", "-c", sql]).success();
        assert_eq!(rows, sandbox.csv(&["t"], sql));
        // The client connects first.
        relays.iter().map(|relay| relay.seen()[0].len()).sum::<usize>()
    };
    let (shuffled, gathered) = (received(true), received(false));
    assert!(shuffled < 20_000 && gathered > 500_000, "{shuffled} and {gathered} bytes");
}

#[test]
fn no_shape_of_plan_loses_or_doubles_a_row() {
    let sandbox = Sandbox::new();
    // The engine would cut a scan of the first into two ranges of bytes.
    sandbox.write("t/0.json", kernel_trace(20_000) + &" ".repeat(34 << 20));
    (1..4).for_each(|rank| sandbox.write(&format!("t/{rank}.json"), kernel_trace(100 * rank)));
    sandbox.run(&["-c", "COPY (SELECT 'k1' AS name, 2 AS w) TO 'w.parquet'"]).success();
    let script = "
        SELECT count(*) FROM events;
        SELECT count(*) FROM events a JOIN (FROM events ORDER BY id LIMIT 100000) b USING (trace_id, id);
        SELECT a.trace_id, count(*), count(b.id) FROM kernels a LEFT JOIN kernels b
          ON a.trace_id = b.trace_id + 1 AND a.ts = b.ts GROUP BY 1;
        SELECT count(*) FROM events WHERE id NOT IN (SELECT launch_id FROM kernels);
        SELECT name, count(*) FROM events WHERE id NOT IN (SELECT launch_id FROM kernels) GROUP BY 1;
        SELECT count(*), count(a.event_count) FROM traces a FULL JOIN traces b ON a.event_count < b.event_count;
        SELECT name, count(*) FROM (SELECT name FROM kernels UNION ALL SELECT DISTINCT name FROM events
          UNION ALL SELECT 'one' UNION ALL SELECT count(*)::TEXT FROM kernels WHERE trace_id = 9) GROUP BY 1;
        SELECT count(DISTINCT b.ts) FROM kernels a JOIN (SELECT DISTINCT ts FROM kernels WHERE ts < 900000 LIMIT 5) b USING (ts);
        SELECT name, sum(w) FROM kernels JOIN (VALUES ('k1', 2), ('k2', 3)) v(name, w) USING (name) GROUP BY 1;
        SELECT name, sum(n * w) FROM (SELECT name, count(*) AS n FROM kernels GROUP BY 1) JOIN 'w.parquet' USING (name) GROUP BY 1;
        SELECT name, count(*) FROM kernels WHERE ts > (SELECT avg(ts) FROM events) GROUP BY 1;
        SELECT name, max(r) FROM (SELECT name, row_number() OVER (ORDER BY id) AS r FROM kernels) GROUP BY 1;
        SELECT name, sum(id - p) FROM (SELECT name, id, lag(id) OVER (PARTITION BY name ORDER BY id) AS p FROM kernels) GROUP BY 1;
        WITH RECURSIVE next AS (SELECT 10500 AS ts UNION ALL SELECT DISTINCT k.ts FROM next n
          JOIN kernels k ON k.ts = n.ts + 10000 AND k.ts < 60000) SELECT count(*), max(ts) FROM next;
        SELECT count(*) FROM (SELECT ts FROM kernels WHERE trace_id = 9) a SEMI JOIN kernels b ON a.ts = b.ts;
        SELECT sum(n) FROM (SELECT row_number() OVER (PARTITION BY name, one ORDER BY c) AS n
          FROM (SELECT name, count(*) AS c, 1 AS one FROM kernels GROUP BY 1, ts));
        SET datafusion.optimizer.hash_join_single_partition_threshold = 0;
        SET datafusion.optimizer.hash_join_single_partition_threshold_rows = 0;
        SELECT count(*) FROM (SELECT DISTINCT ts FROM kernels WHERE ts = 10500) JOIN events USING (ts);
        SET datafusion.optimizer.prefer_hash_join = false;
        SELECT a.name, count(*) FROM kernels a JOIN kernels b USING (ts) GROUP BY 1;
        SET datafusion.optimizer.prefer_existing_sort = true;
        SELECT sum(n) FROM (SELECT rank() OVER (PARTITION BY ts ORDER BY name) AS n FROM kernels a JOIN kernels b USING (ts, name));
        SET datafusion.execution.target_partitions = 1;
        SELECT name, count(*) FROM events GROUP BY 1";
    let arguments = ["t", "--format", "csv", "-c", script];
    let alone = comparable(&sandbox.run(&arguments).success());
    // Each partition is far larger than what may be on its way, and the merge needs all at once.
    let sorted = "SELECT id, sin(id)::TEXT, cos(id)::TEXT FROM events ORDER BY 2";
    let sorted_alone = sandbox.csv(&["t"], sorted);
    for has_peers in [false, true] {
        let workers = Worker::several::<3>(&sandbox.path("t"), has_peers);
        for workers in [&workers[..1], &workers[..]] {
            assert_eq!(comparable(&run(&sandbox, workers, &arguments).success()), alone);
        }
        assert!(
            run(&sandbox, &workers, &["t", "--format", "csv", "-c", sorted]).success()
                == sorted_alone
        );
    }
}

#[test]
fn an_error_above_a_shuffle_keeps_its_words_and_names_one_worker() {
    let sandbox = Sandbox::new();
    let workers = Worker::several::<2>(&in_repository("fixtures"), true);
    let counts = "(SELECT name, count(*) AS n FROM kernels GROUP BY 1)";
    for (sql, words) in [
        (
            format!("SELECT 1 % (n - n) AS x, count(*) FROM {counts} GROUP BY 1"),
            "hint: divide by nullif",
        ),
        (format!("SELECT assert(n < 0, 'too many') FROM {counts}"), "too many"),
    ] {
        let outcome = run(&sandbox, &workers, &[TRACES[0], "-c", &sql]);
        outcome.fails(1, &[words]);
        assert_eq!(outcome.stderr.matches("(worker 127.0.0.1:").count(), 1, "{outcome:?}");
    }
    let twice = "SELECT count(*) FROM kernels WHERE name = (SELECT name FROM kernels GROUP BY 1)";
    run(&sandbox, &workers, &[TRACES[0], "-c", twice]).fails(1, &["more than one row"]);
}

#[test]
fn a_window_above_a_shuffle_keeps_to_the_memory_limit_also_when_it_is_analyzed() {
    let sandbox = Sandbox::new();
    sandbox.write("t.json", kernel_trace(10_000));
    let [address] = free_addresses();
    let mut command = sandbox.command("tracesql");
    command.args(["--root", ".", "--memory-limit", "60MB", "--peers", &address]);
    let workers = [Worker::of(&mut command, &address)];
    let window = |copies: usize| {
        format!(
            "SELECT max(n) FROM (SELECT count(x) OVER (PARTITION BY one) AS n
            FROM (SELECT repeat(args, {copies}) AS x, tid % 1 AS one FROM events))"
        )
    };
    for start in ["", "EXPLAIN ANALYZE "] {
        run(&sandbox, &workers, &["t.json", "-c", &(start.to_owned() + &window(100))])
            .fails(1, &["memory", &address]);
    }
    let plan =
        run(&sandbox, &workers, &["t.json", "-c", &format!("EXPLAIN ANALYZE {}", window(1))])
            .success();
    let has_rows =
        |step: &str| plan.lines().any(|it| it.contains(step) && it.contains("output_rows=20"));
    assert!(has_rows("WindowAggExec") && has_rows("NetworkShuffleExec"), "{plan}");
}
