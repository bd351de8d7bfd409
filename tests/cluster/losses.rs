//! Workers that die, and clients that stop.

use std::io::Read;
use std::process::Stdio;

use super::{Worker, client, free_addresses, run};
use crate::relay::{Relay, Way};
use crate::support::{Outcome, Paused, Sandbox, comparable, kernel_trace};

/// It runs on the workers for much longer than any test.
const ENDLESS: &str =
    "SELECT sum(a.dur % (b.dur + 1)) FROM events a JOIN events b USING (trace_id)";
/// Over 8 MB, of which each worker sends hundreds of kB.
const ALL_ROWS: &str = "SELECT id, sin(id)::TEXT AS a, repeat(name, 20) AS b FROM events";

fn six_ranks() -> Sandbox {
    let sandbox = Sandbox::new();
    (0..5).for_each(|rank| sandbox.write(&format!("t/{rank}.json"), kernel_trace(8000)));
    sandbox.write("t/5.json", &kernel_trace(8000)[..1_500_000]);
    sandbox
}

/// Runs a client on `N` workers. The first are killed when they have sent the bytes in `dying`.
fn losing<const N: usize>(
    sandbox: &Sandbox,
    has_peers: bool,
    dying: &[usize],
    arguments: &[&str],
) -> (Outcome, [String; N]) {
    let bound = free_addresses::<N>();
    let relays: [_; N] = std::array::from_fn(|index| {
        Relay::to(&bound[index], Way::Back, dying.get(index).copied().unwrap_or(usize::MAX))
    });
    let addresses = relays.each_ref().map(|relay| relay.address.clone());
    let peers = if has_peers { &addresses[..] } else { &[] };
    let mut workers = bound.map(|address| Worker::at(&address, &sandbox.path("t"), peers));
    workers.iter_mut().zip(&addresses).for_each(|(it, address)| it.address.clone_from(address));
    let mut command = client(sandbox, &workers, arguments);
    for (mut worker, relay) in workers.into_iter().zip(&relays) {
        relay.at_limit(move || worker.kill());
    }
    (Outcome::of(&mut command, b""), addresses)
}

#[test]
fn a_worker_that_is_killed_in_mid_query_costs_one_hint() {
    let sandbox = six_ranks();
    let grouped = "SELECT sin(id)::TEXT, count(*) FROM events GROUP BY 1";
    let kept = format!("CREATE TABLE t AS {ALL_ROWS}; FROM t");
    let added = "CREATE TABLE t (a TEXT); INSERT INTO t SELECT sin(id)::TEXT FROM events; FROM t";
    for (has_peers, sql) in [(false, ALL_ROWS), (true, grouped), (false, &kept), (true, added)] {
        let alone = sandbox.run(&["t", "-c", sql, "-o", "alone.csv"]);
        let (outcome, addresses) =
            losing::<3>(&sandbox, has_peers, &[200_000], &["t", "-c", sql, "-o", "out.csv"]);
        let hint = format!("hint: worker {} is lost; the others read its traces\n", addresses[0]);
        assert!(alone.stderr.contains("truncated"), "{alone:?}");
        assert_eq!((outcome.status, outcome.stderr), (Some(0), hint + &alone.stderr), "{sql}");
        assert!(
            comparable(&sandbox.read("out.csv")) == comparable(&sandbox.read("alone.csv")),
            "{sql}"
        );
    }
}

#[test]
fn standard_output_has_a_second_try_only_until_its_first_row() {
    let sandbox = six_ranks();
    let sql = "SELECT count(DISTINCT sin(id)::TEXT) AS n FROM events";
    let (outcome, _) =
        losing::<2>(&sandbox, false, &[200_000], &["t", "--format", "csv", "-c", sql]);
    assert!(outcome.stderr.contains("is lost"), "{outcome:?}");
    assert_eq!(outcome.success(), sandbox.csv(&["t"], sql));

    let arguments = ["t", "--format", "csv", "-c", ALL_ROWS];
    let (outcome, addresses) = losing::<2>(&sandbox, false, &[1_000_000], &arguments);
    outcome.fails(1, &[&format!("worker {}: no answer", addresses[0]), "may have gone out"]);
    let mut rows = comparable(&outcome.stdout);
    let count = rows.len();
    rows.dedup();
    assert!(count > 1 && rows.len() == count, "no row may come twice");
}

/// The relay cuts every connection, and the worker answers each ping.
#[test]
fn a_connection_that_breaks_is_tried_again_too() {
    let sandbox = six_ranks();
    let mut workers = [Worker::start(&sandbox.path("t"))];
    let relay = Relay::to(&workers[0].address, Way::Back, 100_000);
    workers[0].address.clone_from(&relay.address);
    let outcome = run(&sandbox, &workers, &["t/0.json", "-c", ALL_ROWS, "-o", "out.csv"]);
    outcome.fails(1, &["no answer", "three times"]);
    assert_eq!(outcome.stderr.matches("broke, and the query ran again").count(), 2, "{outcome:?}");
}

#[test]
fn rows_that_have_all_gone_out_stay_good_when_an_idle_worker_is_lost() {
    let sandbox = Sandbox::new();
    sandbox.write("t/0.json", kernel_trace(50_000));
    let mut workers = Worker::several::<2>(&sandbox.path("t"), false);
    let mut command = client(&sandbox, &workers, &["t", "--format", "csv", "-c", ALL_ROWS]);
    let mut query = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // The pipe is full, so the client waits within its rows.
    query.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    workers[1].kill();
    let outcome = Outcome::of_child(query);
    assert!(outcome.stderr.contains("the rows are whole"), "{}", outcome.stderr);
    assert_eq!(outcome.success().lines().count(), 100_001);
}

#[test]
fn a_query_is_run_again_only_twice() {
    let sandbox = six_ranks();
    let arguments = ["t/0.json", "-c", ALL_ROWS, "-o", "out.csv"];
    let (outcome, _) = losing::<4>(&sandbox, false, &[100_000; 4], &arguments);
    outcome.fails(1, &["three times"]);
    assert_eq!(outcome.stderr.matches("is lost").count(), 2, "{outcome:?}");
    assert!(!sandbox.path("out.csv").exists());
}

#[test]
fn a_worker_that_comes_back_gets_its_traces_back() {
    let sandbox = Sandbox::new();
    (0..4).for_each(|rank| sandbox.write(&format!("t/{rank}.json"), kernel_trace(3)));
    let mut workers = Worker::several::<2>(&sandbox.path("t"), true);
    let addresses = workers.each_ref().map(|worker| worker.address.clone());
    let mut script =
        Paused::start(client(&sandbox, &workers, &["t", "--format", "csv"]), &sandbox, 2);
    let sql = "SELECT count(*) AS n FROM events; EXPLAIN FROM events";
    script.wait();
    workers[1].kill();
    script.run(sql);
    script.wait();
    workers[1] = Worker::at(&addresses[1], &sandbox.path("t"), &addresses);
    script.run(sql);
    let outcome = script.end();
    assert_eq!(outcome.stderr.matches("is lost").count(), 1, "{outcome:?}");
    let [first, second] = &addresses;
    let output = outcome.success();
    let places = [format!("[{first}: 4]"), format!("[{first}: 2, {second}: 2]")];
    assert!(places.map(|shares| output.find(&shares).expect(&output)).is_sorted());
    assert_eq!(output.matches("n\n24\n").count(), 2, "{output}");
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

#[cfg(target_os = "linux")]
#[test]
fn a_worker_whose_threads_are_all_busy_is_not_taken_for_lost() {
    let sandbox = Sandbox::new();
    (0..4).for_each(|rank| sandbox.write(&format!("t/{rank}.json"), kernel_trace(30_000)));
    let workers = Worker::several::<1>(&sandbox.path("t"), true);
    let grouped = ENDLESS.replace("SELECT", "SELECT a.name,") + " GROUP BY 1";
    let mut query = client(&sandbox, &workers, &["t", "-c", &grouped]).spawn().unwrap();
    // Each takes a second, and a worker is lost after five.
    (0..7).for_each(|_| workers[0].wait_until_busy(true));
    run(&sandbox, &workers, &["-c", "SELECT 1"]).success();
    assert!(query.try_wait().unwrap().is_none());
    query.kill().unwrap();
    query.wait().unwrap();
    workers[0].wait_until_busy(false);
}

#[cfg(target_os = "linux")]
#[test]
fn a_join_that_gives_no_row_stops_with_its_client() {
    let sandbox = Sandbox::new();
    sandbox.write("t.json", kernel_trace(50_000));
    // Each of its two threads gets a file.
    sandbox.link("u.json", "t.json");
    let workers = Worker::several::<1>(&sandbox.path(""), true);
    for keys in ["a.trace_id = b.trace_id AND", "a.dur = b.dur AND", ""] {
        let sql = format!("SELECT count(*) FROM events a JOIN events b ON {keys} a.ts + b.ts = 7");
        run(&sandbox, &workers, &["t.json", "u.json", "-c", "FROM traces"]).success();
        let mut query =
            client(&sandbox, &workers, &["t.json", "u.json", "-c", &sql]).spawn().unwrap();
        workers[0].wait_until_busy(true);
        query.kill().unwrap();
        query.wait().unwrap();
        workers[0].wait_until_busy(false);
    }
}
