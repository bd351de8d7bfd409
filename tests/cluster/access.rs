//! Whom a worker serves, what it reads, and where it connects.

use super::{TOKEN, Worker, client, run};
use crate::support::{Outcome, Paused, Sandbox, in_repository, kernel_trace};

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

#[test]
fn a_worker_reads_below_each_of_its_roots_and_takes_no_link_for_one() {
    let sandbox = Sandbox::new();
    for name in ["a/t.json", "b/t.json", "ab/t.json"] {
        sandbox.write(name, kernel_trace(1));
    }
    let mut command = sandbox.command("tracesql");
    let workers = [Worker::of(command.args(["--root", "a", "--root", "b"]), "127.0.0.1:0")];
    let count = "SELECT count(*) FROM events";
    assert!(run(&sandbox, &workers, &["a", "b", "-c", count]).success().ends_with("4\n"));
    run(&sandbox, &workers, &["ab", "-c", count]).fails(1, &["below the root"]);

    let mut command = sandbox.command("tracesql");
    command.envs([TOKEN]).args(["--worker", "127.0.0.1:0", "--root", "http://127.0.0.1:1/a"]);
    Outcome::of(&mut command, b"").fails(1, &["--root must be a directory or lie in a bucket"]);
}

/// The client still goes by the greeting of the worker before.
#[test]
fn a_worker_refuses_a_plan_that_names_a_host_outside_its_peers() {
    let (sandbox, root) = (Sandbox::new(), in_repository("fixtures"));
    let mut workers = Worker::several::<2>(&root, true);
    let mut script =
        Paused::start(client(&sandbox, &workers, &["fixtures/gpu-training"]), &sandbox, 1);
    script.wait();
    let address = workers[1].address.clone();
    workers[1].kill();
    workers[1] = Worker::at(&address, &root, std::slice::from_ref(&address));
    script.run("SELECT name, count(*) FROM events GROUP BY 1");
    let refusal = format!("{} is not among the --peers (worker {address})", workers[0].address);
    script.end().fails(1, &[&refusal]);
}
