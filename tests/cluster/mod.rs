//! Real worker processes on loopback.

mod access;
mod answers;
mod losses;
mod stages;

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{BINARY, Outcome, Sandbox};

const TOKEN: (&str, &str) = ("TRACESQL_TOKEN", "a secret");

pub struct Worker {
    process: Child,
    /// As clients spell it.
    pub address: String,
}

/// Addresses on which nothing listens just now.
pub fn free_addresses<const N: usize>() -> [String; N] {
    let listeners = [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.map(|listener| listener.local_addr().unwrap().to_string())
}

impl Worker {
    fn start(root: &Path) -> Self {
        Self::at("127.0.0.1:0", root, &[])
    }

    fn at(address: &str, root: &Path, peers: &[String]) -> Self {
        let mut command = Command::new(BINARY);
        command.args(peers.iter().flat_map(|peer| ["--peers", peer]));
        Self::of(command.arg("--root").arg(root), address)
    }

    pub fn of(command: &mut Command, address: &str) -> Self {
        command.args(["--worker", address, "--threads", "2"]);
        let mut process = command.envs([TOKEN]).stderr(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stderr.take().unwrap()).read_line(&mut line).unwrap();
        assert!(line.contains("listens"), "{line}");
        Self { process, address: line.split_whitespace().next_back().unwrap().to_owned() }
    }

    /// With `has_peers`, each lists all.
    fn several<const N: usize>(root: &Path, has_peers: bool) -> [Self; N] {
        if !has_peers {
            return [(); N].map(|()| Self::start(root));
        }
        let addresses = free_addresses::<N>();
        addresses.each_ref().map(|address| Self::at(address, root, &addresses))
    }

    fn kill(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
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
        self.kill();
    }
}

pub fn client(sandbox: &Sandbox, workers: &[Worker], arguments: &[&str]) -> Command {
    let addresses: Vec<_> = workers.iter().map(|worker| worker.address.as_str()).collect();
    let mut command = sandbox.command(BINARY);
    command.envs([TOKEN]).args(["--workers", &addresses.join(",")]).args(arguments);
    command
}

fn run(sandbox: &Sandbox, workers: &[Worker], arguments: &[&str]) -> Outcome {
    Outcome::of(&mut client(sandbox, workers, arguments), b"")
}
