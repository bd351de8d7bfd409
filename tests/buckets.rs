//! A real S3 server on loopback, which `tests/s3/serve.py` starts.

use std::io::Write;
use std::process::{Command, Stdio};

use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::{ObjectStoreExt, path::Path as Key};
use tokio::runtime::Runtime;

use crate::cluster::{Worker, client};
use crate::relay::{Relay, Way};
use crate::support::{
    BINARY, Outcome, Paused, Sandbox, comparable, every_view, in_repository, kernel_trace,
};

const KEYS: [(&str, &str); 2] =
    [("AWS_ACCESS_KEY_ID", "test-key"), ("AWS_SECRET_ACCESS_KEY", "test-secret")];

/// Without keys, the program would ask a cloud's metadata service for some.
pub fn with_keys<'a>(command: &'a mut Command, endpoint: &str) -> &'a mut Command {
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy().to_uppercase();
        if text.starts_with("AWS_") || text.starts_with("AZURE_") || text.ends_with("_PROXY") {
            command.env_remove(name);
        }
    }
    command.envs(KEYS).env("AWS_ENDPOINT", endpoint).env("AWS_ALLOW_HTTP", "true")
}

struct Server {
    endpoint: String,
    store: AmazonS3,
    runtime: Runtime,
    sandbox: Sandbox,
}

impl Server {
    fn put(&self, key: &str, bytes: impl Into<Vec<u8>>) {
        self.runtime
            .block_on(self.store.put(&Key::parse(key).unwrap(), bytes.into().into()))
            .unwrap();
    }

    fn has(&self, key: &str) -> bool {
        self.runtime.block_on(self.store.head(&key.into())).is_ok()
    }

    fn program(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.command(BINARY);
        with_keys(&mut command, &self.endpoint).args(arguments);
        command
    }

    fn run(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.program(arguments), b"")
    }
}

#[test]
fn a_bucket_serves_as_a_disk_does() {
    let Ok(endpoint) = std::env::var("TRACESQL_TEST_S3") else {
        // Past the test runner, which would hide `eprintln!`.
        let note = "skipped the test of an S3 server; run it with `tests/s3/serve.py cargo test`";
        return writeln!(std::io::stderr(), "{note}").unwrap();
    };
    let builder = AmazonS3Builder::new().with_bucket_name("test").with_endpoint(&endpoint);
    let builder = builder.with_access_key_id(KEYS[0].1).with_secret_access_key(KEYS[1].1);
    let store = builder.with_allow_http(true).build().unwrap();
    let server =
        Server { endpoint, store, runtime: Runtime::new().unwrap(), sandbox: Sandbox::new() };
    for entry in walkdir::WalkDir::new(in_repository("fixtures")).into_iter().flatten() {
        if entry.file_type().is_file() {
            let key = entry.path().strip_prefix(in_repository("")).unwrap();
            server.put(key.to_str().unwrap(), std::fs::read(entry.path()).unwrap());
        }
    }
    finds_the_same_traces(&server);
    gives_the_same_rows_alone_and_on_workers(&server);
    reads_and_writes_tables(&server);
    names_what_is_missing_refused_or_changed(&server);
    leaves_no_object_of_an_upload_that_does_not_end(&server);
}

fn finds_the_same_traces(server: &Server) {
    let sql =
        "SELECT * REPLACE (replace(path, 's3://test/', '') AS path) FROM traces ORDER BY trace_id";
    for path in [
        "fixtures/rocm",
        "fixtures/rocm/5200_hip_api_trace.csv",
        "fixtures/roofline/mi355x-matrix/pmc_perf.csv",
        "fixtures/messy/folder/",
        "fixtures/ncu",
        "fixtures/clang/*/CMakeFiles",
        "fixtures/work*/**/rank[01].json",
        "fixtures/roofline/**",
    ] {
        let rows = server.run(&[&format!("s3://test/{path}"), "--format", "csv", "-c", sql]);
        assert_eq!(rows.success(), server.sandbox.csv(&[path], sql), "{path}");
    }
}

fn gives_the_same_rows_alone_and_on_workers(server: &Server) {
    let script = every_view(&server.sandbox);
    let paths = ["gpu-training", "clang/shapes", "roofline/mi355x-matrix"];
    let rows = |command: &mut Command, root: &str| {
        command.args(paths.map(|path| format!("{root}fixtures/{path}")));
        let rows = Outcome::of(command.args(["--format", "csv", "-c", &script]), b"").success();
        comparable(&rows.replace(root, ""))
    };
    let on_disk = rows(&mut server.program(&[]), &format!("{}/", env!("CARGO_MANIFEST_DIR")));
    assert!(rows(&mut server.program(&[]), "s3://test/") == on_disk);

    let start =
        || Worker::of(&mut server.program(&["--root", "s3://test/fixtures"]), "127.0.0.1:0");
    let mut workers = [start(), start()];
    let relay = Relay::to(&workers[0].address, Way::Forth, usize::MAX);
    workers[0].address.clone_from(&relay.address);
    let on_workers = |arguments: &[&str]| {
        let mut command = client(&server.sandbox, &workers, arguments);
        with_keys(&mut command, &server.endpoint);
        command
    };
    assert!(rows(&mut on_workers(&[]), "s3://test/") == on_disk);
    let sent = String::from_utf8_lossy(&relay.seen().concat()).into_owned();
    assert!(sent.contains("s3://test/fixtures") && KEYS.iter().all(|(_, it)| !sent.contains(it)));

    server.put("fixtures2/t.json", kernel_trace(1));
    let mut outside = on_workers(&["s3://test/fixtures2", "-c", "FROM events"]);
    Outcome::of(&mut outside, b"").fails(1, &["below the root s3://test/fixtures"]);
}

fn reads_and_writes_tables(server: &Server) {
    server.put("odd/a=b [1]%41?.json", kernel_trace(5));
    for extension in ["csv", "parquet", "arrow", "jsonl"] {
        let script = format!(
            ".attach 's3://test/odd/a=b [1]%41?.json'
             COPY (SELECT ts FROM kernels) TO 's3://test/out/1 #%41.{extension}';
             .once s3://test/out/2.{extension}
             SELECT ts FROM read_trace('s3://test/odd') WHERE kind = 'kernel';
             SELECT count(*) AS n FROM 's3://test/out/*.{extension}'"
        );
        assert_eq!(server.run(&["--format", "csv", "-c", &script]).success(), "n\n10\n");
    }
    let long = "SELECT value, sin(value)::TEXT FROM range(700000)";
    server.run(&["-c", long, "-o", "s3://test/long.csv"]).success();
    let sent = server
        .runtime
        .block_on(async { server.store.get(&"long.csv".into()).await?.bytes().await });
    assert!(
        comparable(&String::from_utf8_lossy(&sent.unwrap()))
            == comparable(&server.sandbox.csv(&[], long))
    );

    let replace = "COPY (FROM 's3://test/out/2.csv') TO 's3://test/out/2.csv'";
    server.run(&["-c", replace]).fails(1, &["it is an input"]);
    let trace = "s3://test/fixtures/messy/cut.json";
    server.run(&[trace, "-c", "SELECT 1", "-o", trace]).fails(1, &["it is an input"]);
}

fn names_what_is_missing_refused_or_changed(server: &Server) {
    let count = "SELECT count(*) AS n FROM kernels";
    server
        .run(&["s3://test/fixtures/gpu", "-c", count])
        .fails(1, &["fixtures/gpu: no such object"]);
    server.run(&["s3://none/t.json", "-c", count]).fails(1, &["there is no bucket none"]);
    let mut wrong = server.program(&["s3://test/fixtures", "-c", count]);
    Outcome::of(wrong.env(KEYS[1].0, "a guess"), b"")
        .fails(1, &["refuses access", "AWS_SKIP_SIGNATURE"]);

    let after_a_change = |script: &str| {
        server.put("live/t.json", kernel_trace(1));
        let pipes = Sandbox::new();
        let mut paused = Paused::start(server.program(&["s3://test/live"]), &pipes, 1);
        paused.wait();
        server.put("live/t.json", kernel_trace(2));
        paused.run(script);
        paused.end()
    };
    after_a_change(count).fails(1, &["s3://test/live/t.json: the file changed"]);
    assert!(after_a_change(&format!(".reload\n{count}")).success().ends_with("2\n"));
}

fn leaves_no_object_of_an_upload_that_does_not_end(server: &Server) {
    let long = "SELECT value, repeat('x', 100) FROM range(300000)";
    let address = server.endpoint.trim_start_matches("http://");
    for signal in [Some("INT"), Some("KILL"), None] {
        let relay = Relay::to(address, Way::Forth, 3 << 20);
        let mut command = server.program(&["-c", long, "-o", "s3://test/cut.csv"]);
        command.env("AWS_ENDPOINT", format!("http://{}", relay.address));
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        if let Some(signal) = signal {
            let kill = format!("kill -{signal} {}; sleep 1", child.id());
            relay.at_limit(move || drop(Command::new("sh").args(["-c", &kill]).status()));
        }
        let outcome = Outcome::of_child(child);
        assert!(outcome.status != Some(0) && !server.has("cut.csv"), "{outcome:?}");
        let is_aborted = String::from_utf8_lossy(&relay.seen().concat())
            .contains("DELETE /test/cut.csv?uploadId");
        assert_eq!(is_aborted, signal != Some("KILL"), "{signal:?}: {outcome:?}");
    }
    let failing = "SELECT assert(value < 200000, 'late') FROM range(300000)";
    server.run(&["-c", failing, "-o", "s3://test/cut.csv"]).fails(1, &["late"]);
    assert!(!server.has("cut.csv"));
}
