//! The shell on a real pseudo-terminal, checked by what its screen shows.

use std::io::Write;
use std::num::NonZero;
use std::time::{Duration, Instant};

use expectrl::session::OsSession;

use crate::support::{BINARY, Sandbox};

const COLUMNS: NonZero<u16> = NonZero::new(80).unwrap();
const ROWS: NonZero<u16> = NonZero::new(200).unwrap();
/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

struct Terminal {
    session: OsSession,
    screen: vt100::Parser,
}

impl Terminal {
    fn open(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        let mut command = sandbox.command(BINARY);
        command.args(arguments).env("TERM", "xterm");
        let mut session = OsSession::spawn(command).unwrap();
        session.get_process_mut().set_window_size(COLUMNS.get(), ROWS.get()).unwrap();
        let mut terminal = Self { session, screen: vt100::Parser::new(ROWS, COLUMNS, 0) };
        terminal.wait_for_prompt();
        terminal
    }

    fn send(&mut self, keys: &str) {
        self.session.write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    fn wait_until(&mut self, is_there: impl Fn(&str) -> bool) -> String {
        let (started, mut buffer) = (Instant::now(), [0; 4096]);
        loop {
            while let Ok(count @ 1..) = self.session.try_read(&mut buffer) {
                self.screen.process(&buffer[..count]);
            }
            let shown = self.screen.screen().contents();
            if is_there(&shown) {
                return shown;
            }
            assert!(started.elapsed() < PATIENCE, "the screen shows:\n{shown}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    #[track_caller]
    fn wait_for(&mut self, text: &str) -> String {
        self.wait_until(|shown| shown.contains(text))
    }

    #[track_caller]
    fn wait_for_prompt(&mut self) -> String {
        self.wait_until(|shown| shown.trim_end().ends_with("tracesql>"))
    }

    /// Enters a line, and returns the screen once it shows `text` and the next prompt.
    #[track_caller]
    fn enter(&mut self, line: &str, text: &str) -> String {
        self.send(&format!("{line}\r"));
        self.wait_for(text);
        self.wait_for_prompt()
    }
}

#[test]
fn it_opens_with_what_is_attached_and_takes_several_lines() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox, &["fixtures/gpu-training"]);
    let banner = terminal.wait_for("Attached 2 traces");
    assert!(banner.contains("FROM kernels"), "{banner}");
    terminal.enter("SELECT count(*) * 1000 + 1\rFROM collectives;", "18001");
    terminal.enter("SELECT nmae FROM kernels;", "did you mean name?");
    terminal.enter(".help gemms.trans_a", "transposed");
}

#[test]
fn tab_completes_tables_columns_functions_commands_and_paths() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox, &[]);
    for (typed, completed) in [
        ("FROM gpu_ti\t", "FROM gpu_timeline"),
        ("FROM gemms SELECT tflo\t", "SELECT tflops_per_s"),
        ("SELECT arithm\t", "SELECT arithmetic_intensity"),
        (".maxr\t", ".maxrows"),
        (".attach fixtures/torch-cp\t", "fixtures/torch-cpu.json.gz"),
    ] {
        terminal.send(typed);
        terminal.wait_for(completed);
        terminal.send("\x15");
        terminal.wait_for_prompt();
    }
}

#[test]
fn ctrl_c_stops_the_query_and_keeps_the_session() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox, &[]);
    terminal.enter("CREATE VIEW kept AS SELECT 6 * 7000 AS x; SELECT 5 * 111;", "555");
    terminal.send("SELECT max(value % 7) FROM range(1000000000000);\r");
    terminal.wait_for("running");
    terminal.send("\x03");
    terminal.wait_for("interrupted");
    terminal.wait_for_prompt();
    terminal.enter("FROM kept;", "42000");
}

#[test]
fn ctrl_c_stops_a_join_that_keeps_every_thread_busy_and_gives_no_row() {
    let sandbox = Sandbox::new();
    sandbox.write("t.json", crate::support::kernel_trace(100_000));
    let mut terminal = Terminal::open(&sandbox, &["t.json", "--threads", "1"]);
    terminal.enter("SELECT count(*) FROM events;", "200000");
    terminal.send(
        "SELECT count(*) FROM events a JOIN events b ON a.dur = b.dur AND a.ts + b.ts = 7;\r",
    );
    terminal.wait_for("running");
    std::thread::sleep(std::time::Duration::from_secs(2));
    terminal.send("\x03");
    terminal.wait_for("interrupted");
    terminal.wait_for_prompt();
    terminal.enter("SELECT 5 * 111;", "555");
}

#[test]
fn tables_fit_the_terminal_and_show_no_control_characters() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox, &[]);
    let shown =
        terminal.enter("SELECT value, repeat('xy', 200) AS long FROM range(1234);", "1,234 rows");
    let rows: Vec<_> = shown.lines().filter(|line| line.contains("xyxy")).collect();
    assert!((20..=40).contains(&rows.len()) && rows.iter().all(|row| row.contains('…')), "{shown}");
    let shown = terminal.enter("SELECT chr(27) || '[2J' || upper('end') AS t;", "[2JEND");
    assert!(shown.contains("xyxy"), "the screen was cleared: {shown}");
}

#[test]
fn history_and_the_start_up_file_last_between_runs() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".config/tracesql/init.sql",
        "CREATE FUNCTION twice(x BIGINT) RETURNS BIGINT RETURN 2 * x;",
    );
    let mut first = Terminal::open(&sandbox, &[]);
    first.enter("SELECT twice(4321);", "8642");
    first.enter("SELECT 3 * 3333;", "9999");
    drop(first);
    let mut second = Terminal::open(&sandbox, &[]);
    second.send("\x12twice");
    second.wait_for("twice(4321)");
    second.enter("", "8642");
}

#[test]
fn a_table_that_is_too_wide_keeps_its_answer() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox, &["fixtures/gpu-training"]);
    terminal.enter("FROM diffs LIMIT 3;", " delta_us │");
    let shown = terminal.enter("FROM gemms WHERE trace_id = 1 LIMIT 9;", " tflops_per_s │");
    assert!(shown.contains("in all rows: trace_id=1"), "{shown}");
    terminal.enter("FROM kernels ORDER BY outer_op_id LIMIT 9;", " outer_op_id │");
}
