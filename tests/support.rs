//! Runs the binary in a folder of its own, in which `fixtures` and `examples` are at hand.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_tracesql");

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The files of a folder with that extension, in order. `ONLY=text` keeps those whose name holds it.
pub fn files_in(folder: &str, extension: &str) -> Vec<PathBuf> {
    let only = std::env::var("ONLY").unwrap_or_default();
    let entries = std::fs::read_dir(in_repository(folder)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|own| own == extension));
    assert!(!paths.is_empty(), "{folder} has no .{extension} file");
    paths.retain(|path| path.file_name().unwrap().to_string_lossy().contains(&only));
    paths.sort();
    paths
}

pub struct Sandbox(TempDir);

#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        for name in ["fixtures", "examples"] {
            std::os::unix::fs::symlink(in_repository(name), folder.path().join(name)).unwrap();
        }
        Self(folder)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    /// Makes `name` a link that holds the text `to`.
    pub fn link(&self, name: &str, to: &str) {
        std::os::unix::fs::symlink(to, self.path(name)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.path(name)).unwrap()).into_owned()
    }

    /// With `tracesql` on its path, and none of the user's history or start-up file.
    pub fn command(&self, program: &str) -> Command {
        let folder = Path::new(BINARY).parent().unwrap().display();
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()))
            .env("HOME", self.0.path())
            .env_remove("XDG_CONFIG_HOME")
            .env_remove("XDG_STATE_HOME")
            .env_remove("TRACESQL_TOKEN")
            .env_remove("NO_COLOR");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(self.command(BINARY).args(arguments), b"")
    }

    pub fn shell(&self, line: &str) -> Outcome {
        Outcome::of(self.command("sh").args(["-c", line]), b"")
    }

    /// Root may read and write everything, so it runs without those rights.
    #[cfg(target_os = "linux")]
    pub fn run_unprivileged(&self, arguments: &[&str]) -> Outcome {
        if self.shell("id -u").success().trim() != "0" {
            return self.run(arguments);
        }
        let rights = "--bounding-set=-dac_override,-dac_read_search";
        Outcome::of(self.command("setpriv").args([rights, BINARY]).args(arguments), b"")
    }

    /// The CSV of a query that must succeed.
    #[track_caller]
    pub fn csv(&self, arguments: &[&str], sql: &str) -> String {
        self.run(&[arguments, &["--format", "csv", "-c", sql]].concat()).success()
    }
}

impl Outcome {
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        // A run that fails early does not read it.
        let _ = child.stdin.take().unwrap().write_all(input);
        Self::of_child(child)
    }

    pub fn of_child(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn fails(&self, status: i32, words: &[&str]) {
        assert_eq!(self.status, Some(status), "{self:?}");
        for word in words {
            assert!(self.stderr.contains(word), "no {word:?} in: {}", self.stderr);
        }
    }
}

/// A trace of `count` kernels, each 2 us long and with a launch, named `k0` to `k6` in turn.
pub fn kernel_trace(count: usize) -> String {
    let pair = |index: usize| {
        let (ts, name) = (10 * index, index % 7);
        format!(
            r#"{{"ph":"X","cat":"cuda_runtime","name":"cudaLaunchKernel","pid":9,"tid":9,"ts":{ts},"dur":1,"args":{{"correlation":{index}}}}},
{{"ph":"X","cat":"kernel","name":"k{name}","pid":0,"tid":7,"ts":{ts}.5,"dur":2,"args":{{"correlation":{index},"device":0,"stream":7}}}}"#
        )
    };
    let events: Vec<_> = (1..=count).map(pair).collect();
    format!("{{\"schemaVersion\":1,\"traceEvents\":[\n{}\n]}}", events.join(",\n"))
}

/// A script that gives all rows of every table and view.
pub fn every_view(sandbox: &Sandbox) -> String {
    let sql = "SELECT table_name FROM information_schema.tables WHERE table_schema = 'public'";
    let names = sandbox.csv(&[], sql);
    assert!(names.lines().count() > 50, "{names}");
    names.lines().skip(1).map(|name| format!("FROM {name};\n")).collect()
}

/// The lines of CSV in one order, with fractions rounded: sums depend on the order of their terms.
pub fn comparable(csv: &str) -> Vec<String> {
    let rounded = |cell: &str| match cell.parse::<f64>() {
        Ok(number) if cell.contains('.') => format!("{:.6e}", (number * 1e9).round()),
        _ => cell.to_owned(),
    };
    let row = |line: &str| line.split(',').map(rounded).collect::<Vec<_>>().join(",");
    let mut rows: Vec<_> = csv.lines().map(row).collect();
    rows.sort();
    rows
}

/// A program that reads its scripts from named pipes, so that a test can act between them.
pub struct Paused {
    child: Child,
    pipes: std::vec::IntoIter<PathBuf>,
    open: Option<std::fs::File>,
}

impl Paused {
    pub fn start(mut command: Command, sandbox: &Sandbox, scripts: usize) -> Self {
        let pipes: Vec<_> = (0..scripts).map(|it| sandbox.path(&format!("script{it}"))).collect();
        for pipe in &pipes {
            sandbox.shell(&format!("mkfifo '{}'", pipe.display())).success();
            command.arg("-f").arg(pipe);
        }
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self { child, pipes: pipes.into_iter(), open: None }
    }

    /// Until the program asks for its next script.
    pub fn wait(&mut self) {
        let pipe = self.pipes.next().unwrap();
        let opening = std::thread::spawn(|| std::fs::File::options().write(true).open(pipe));
        while !opening.is_finished() {
            assert!(self.child.try_wait().unwrap().is_none(), "the program has ended early");
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        self.open = Some(opening.join().unwrap().unwrap());
    }

    pub fn run(&mut self, script: &str) {
        self.open.take().unwrap().write_all(script.as_bytes()).unwrap();
    }

    pub fn end(self) -> Outcome {
        Outcome::of_child(self.child)
    }
}
