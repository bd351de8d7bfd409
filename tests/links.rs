//! Links, and stores that fail, against small servers on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;

use crate::buckets::with_keys;
use crate::cluster::free_addresses;
use crate::support::{BINARY, Outcome, Sandbox, kernel_trace};

const COUNT: &str = "SELECT count(*) FROM events";

/// `answer` is given the head of each request. Without an answer, the connection stays silent.
fn serve(answer: impl Fn(&str) -> Option<Vec<u8>> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut silent = Vec::new();
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            match answer(&head.join("\n")) {
                Some(bytes) => drop(stream.write_all(&bytes)),
                None => silent.push(stream),
            }
        }
    });
    url
}

/// It does not state its length.
fn answer(status: &str, body: &[u8]) -> Option<Vec<u8>> {
    Some([format!("HTTP/1.1 {status}\r\nConnection: close\r\n\r\n").as_bytes(), body].concat())
}

fn program(sandbox: &Sandbox, endpoint: &str, arguments: &[&str]) -> Command {
    let mut command = sandbox.command(BINARY);
    with_keys(&mut command, endpoint).args(arguments);
    command
}

#[test]
fn a_link_is_a_trace_a_table_or_a_script_and_its_signature_is_never_shown() {
    let sandbox = Sandbox::new();
    sandbox.write("t.json", kernel_trace(3));
    sandbox.write("s.sql", "SELECT 7 AS seven");
    sandbox
        .run(&["-c", "COPY (SELECT 1 AS a) TO 'a.csv'; COPY (SELECT 2 AS a) TO 'a.parquet'"])
        .success();
    let root = sandbox.path("");
    let url = serve(move |head| {
        let Some((name, _)) = head["GET /".len()..].split_once("?sig=hush%2F ") else {
            return answer("403 Forbidden", head.as_bytes());
        };
        std::fs::read(root.join(name))
            .map_or(answer("404 Not Found", b""), |it| answer("200 OK", &it))
    });
    let link = |name: &str| format!("{url}/{name}?sig=hush%2F");
    let run = |arguments: &[&str]| Outcome::of(&mut program(&sandbox, &url, arguments), b"");
    let (csv, parquet) = (link("a.csv"), link("a.parquet"));
    let sql = format!(
        "SELECT label, path, event_count, c.a + p.a FROM traces, '{csv}' c, '{parquet}' p ORDER BY 1"
    );
    let (trace, script) = (link("t.json"), link("s.sql"));
    let rows = run(&[&trace, &format!("x={trace}"), "--format", "csv", "-c", &sql, "-f", &script]);
    let rows = rows.success();
    assert!(rows.contains(&format!("\nt.json,{url}/t.json,6,3\nx,{url}/t.json,6,3\n")), "{rows}");
    assert!(rows.ends_with("seven\n7\n"), "{rows}");

    let [closed] = free_addresses();
    sandbox.write("bad.sql", "SELECT nothing");
    sandbox.write("bad.parquet", "no table");
    for (arguments, words) in [
        (&[&link("none.json"), "-c", COUNT][..], "none.json: the server answers 404"),
        (&[&format!("{url}/t.json?sig=hush"), "-c", COUNT], "t.json: the server answers 403"),
        (&[&format!("http://me:hush@{closed}/t?hush"), "-c", COUNT], "/t: the connection failed"),
        (&[&link("s.sql"), "-c", COUNT], "s.sql"),
        (&[&link("t.json").replace("http://", "htp://"), "-c", COUNT], "a URL starts with"),
        (&["-c", &format!(".detach {trace}")], "no attached trace"),
        (&["-f", &link("bad.sql")], "bad.sql"),
        (&["-c", &format!("FROM '{}'", link("t.json"))], "t.json: only .csv"),
        (&["-c", &format!("FROM '{}'", link("bad.parquet"))], "bad.parquet"),
        (&["-c", "SELECT 1", "-o", &csv], "a.csv: a link cannot be written"),
    ] {
        let outcome = run(arguments);
        outcome.fails(1, &[words]);
        assert!(!outcome.stderr.contains("hush"), "{outcome:?}");
    }
}

#[test]
fn a_link_that_breaks_off_is_an_error() {
    let url = serve(|_| Some(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\na\n1\n".into()));
    let sql = format!("FROM '{url}/t.csv'");
    Outcome::of(&mut program(&Sandbox::new(), &url, &["-c", &sql]), b"")
        .fails(1, &["t.csv: the connection failed"]);
}

/// What reads a trace, reads a table, and writes.
const USES: [&[&str]; 3] = [
    &["s3://b/t.json", "-c", COUNT],
    &["-c", "FROM 's3://b/t.parquet'"],
    &["-c", "SELECT 1", "-o", "s3://b/t.csv"],
];

/// A real store quotes the request that it refuses, token and all.
#[test]
fn a_refusal_names_the_remedy_and_no_credential() {
    let sandbox = Sandbox::new();
    let url = serve(|head| {
        let body = format!("<Error><Code>SignatureDoesNotMatch</Code>{head}</Error>");
        answer("403 Forbidden", body.as_bytes())
    });
    for arguments in USES {
        let outcome = Outcome::of(
            program(&sandbox, &url, arguments).env("AWS_SESSION_TOKEN", "test-token"),
            b"",
        );
        outcome.fails(1, &["s3://b/t.", "HTTP 403", "export-credentials", "AWS_SKIP_SIGNATURE"]);
        assert!(!outcome.stderr.contains("test-"), "{outcome:?}");
    }
    let mut command = program(&sandbox, &url, &["az://b/t.json", "-c", COUNT]);
    command.env("AZURE_STORAGE_ENDPOINT", &url).env("AZURE_ALLOW_HTTP", "true");
    command.env("AZURE_STORAGE_ACCOUNT_NAME", "a").env("AZURE_STORAGE_SAS_TOKEN", "sig=test-token");
    let outcome = Outcome::of(&mut command, b"");
    outcome.fails(1, &["az://b/t.json: the store refuses access"]);
    assert!(!outcome.stderr.contains("test-"), "{outcome:?}");
}

#[test]
fn a_store_that_is_dead_or_silent_is_given_up() {
    let (sandbox, [closed]) = (Sandbox::new(), free_addresses());
    let silent = serve(|_| None);
    let link: &[&str] = &[&format!("{silent}/t.json"), "-c", COUNT];
    let dead = USES.map(|arguments| (format!("http://{closed}"), arguments, "Connection refused"));
    let mute =
        USES.into_iter().chain([link]).map(|it| (silent.clone(), it, "has not answered for 12 s"));
    std::thread::scope(|threads| {
        for (endpoint, arguments, words) in dead.into_iter().chain(mute) {
            let mut command = program(&sandbox, &endpoint, arguments);
            threads.spawn(move || Outcome::of(&mut command, b"").fails(1, &["/t.", words]));
        }
    });
}

/// The search must not take a file that it could not read for one of no known format.
#[test]
fn a_failed_request_never_leaves_a_trace_out() {
    let trace = kernel_trace(1);
    let (size, time) = (trace.len(), "<LastModified>2026-01-01T00:00:00Z</LastModified>");
    let url = serve(move |head| match head.split_whitespace().take(2).collect::<Vec<_>>()[..] {
        ["HEAD", _] => answer("404 Not Found", b""),
        [_, "/b/run/0.json"] => {
            let range = format!("Content-Range: bytes 0-{}/{size}", size - 1);
            answer(
                &format!("206 Partial\r\nETag: a\r\nContent-Length: {size}\r\n{range}"),
                trace.as_bytes(),
            )
        }
        [_, "/b/run/1.json" | "/b/run/results_1.csv"] => answer("500 Oops", b""),
        [_, query] => {
            let second =
                if query.contains("prefix=run") { "run/1.json" } else { "run/results_1.csv" };
            let entry = |key| {
                format!(
                    "<Contents><Key>{key}</Key><Size>{size}</Size>{time}<ETag>a</ETag></Contents>"
                )
            };
            answer(
                "200 OK",
                format!(
                    "<ListBucketResult>{}{}</ListBucketResult>",
                    entry("run/0.json"),
                    entry(second)
                )
                .as_bytes(),
            )
        }
        _ => None,
    });
    for (argument, file) in [("s3://b/run", "1.json"), ("s3://b", "results_1.csv")] {
        let outcome =
            Outcome::of(&mut program(&Sandbox::new(), &url, &[argument, "-c", COUNT]), b"");
        outcome.fails(
            1,
            &[&format!("error: s3://b/run/{file}: the store answers with an error (HTTP 500)")],
        );
    }
}

#[test]
fn a_wrong_setting_is_named() {
    let sandbox = Sandbox::new();
    let url = serve(|head| {
        let code =
            if head.contains("/mars/") { "AuthorizationHeaderMalformed" } else { "ExpiredToken" };
        answer("400 Bad Request", format!("<Error><Code>{code}</Code></Error>").as_bytes())
    });
    for (name, value, words) in [
        ("AWS_ENDPOINT", "127.0.0.1:1", "AWS_ENDPOINT is no URL"),
        ("AWS_REGION", "a b", "AWS_REGION has a character"),
        ("AWS_SESSION_TOKEN", "a\nb", "AWS_SESSION_TOKEN has a character"),
        ("AWS_ACCESS_KEY_ID", "key\r", "refuses access (HTTP 400, ExpiredToken)"),
        ("AWS_REGION", "mars", "another region"),
    ] {
        for arguments in USES {
            Outcome::of(program(&sandbox, &url, arguments).env(name, value), b"")
                .fails(1, &[words]);
        }
    }
}
