//! Which workers are alive, and which of them has each trace.

use std::sync::Arc;
use std::time::Duration;

use futures::future::{join_all, try_join_all};
use parking_lot::Mutex;

use super::link::{Greeting, Link, Links};
use crate::error::{Error, Result};
use crate::sources::TraceFile;

/// How long a statement waits for a lost worker. A later answer counts for the next statement.
const RETURN_PATIENCE: Duration = Duration::from_millis(300);

/// A client's workers.
#[derive(Debug)]
pub(super) struct Cluster {
    pub links: Links,
    /// By worker; `None` while it is lost.
    greetings: Mutex<Vec<Option<Greeting>>>,
}

impl Cluster {
    /// Every worker must answer.
    pub async fn greet(links: Links) -> Result<Arc<Self>> {
        let greetings = try_join_all(links.0.iter().map(Link::greet)).await?;
        let greetings = Mutex::new(greetings.into_iter().map(Some).collect());
        Ok(Arc::new(Self { links, greetings }))
    }

    pub fn most_threads(&self) -> usize {
        self.greetings.lock().iter().flatten().map(|it| it.threads).max().unwrap_or(1)
    }

    /// Whether every worker may connect to every other.
    pub fn can_shuffle(&self) -> bool {
        let lists_all = |greeting: &Greeting| {
            self.links.0.iter().all(|link| greeting.peers.iter().any(|it| it == link.url.as_str()))
        };
        let greetings = self.greetings.lock();
        greetings.iter().any(Option::is_some) && greetings.iter().flatten().all(lists_all)
    }

    pub fn has_a_worker(&self) -> bool {
        self.greetings.lock().iter().any(Option::is_some)
    }

    /// With none alive all are tried, so that the error says what is wrong with them now.
    pub fn roster(&self) -> Roster {
        let greetings = self.greetings.lock();
        let are_all_lost = greetings.iter().all(Option::is_none);
        let alive = (0..greetings.len()).filter(|&it| are_all_lost || greetings[it].is_some());
        Roster { links: self.links.clone(), alive: alive.collect() }
    }

    /// Drops those of `roster` that do not answer, and returns each with its error.
    pub async fn find_lost(&self, roster: &Roster) -> Vec<(Link, Error)> {
        let ping = async |&worker: &usize| {
            Some((self.links.0[worker].clone(), self.ping(worker).await.err()?))
        };
        join_all(roster.alive.iter().map(ping)).await.into_iter().flatten().collect()
    }

    /// Takes back the lost workers that answer.
    pub async fn look_for_lost(self: &Arc<Self>) {
        let is_lost = |&worker: &usize| self.greetings.lock()[worker].is_none();
        let ping = |worker| {
            let cluster = Arc::clone(self);
            tokio::spawn(async move { cluster.ping(worker).await })
        };
        let pings: Vec<_> = (0..self.links.0.len()).filter(is_lost).map(ping).collect();
        drop(tokio::time::timeout(RETURN_PATIENCE, join_all(pings)).await);
    }

    async fn ping(&self, worker: usize) -> Result<()> {
        let answer = self.links.0[worker].greet().await;
        self.greetings.lock()[worker] = answer.as_ref().ok().cloned();
        answer.map(drop)
    }
}

/// The workers that were alive at one moment; at least one.
#[derive(Clone, Debug)]
pub(super) struct Roster {
    pub links: Links,
    alive: Vec<usize>,
}

/// False also for a file that is no trace.
pub(super) fn is_for_workers(file: &TraceFile) -> bool {
    file.trace_id.is_some() && file.has_portable_path()
}

impl Roster {
    /// The engine would fold a stage of one task into the client.
    pub fn tasks(&self) -> usize {
        self.alive.len().max(2)
    }

    pub fn link_of(&self, task: usize) -> &Link {
        &self.links.0[self.alive[task % self.alive.len()]]
    }

    /// `None` for a file that only the client can read.
    pub fn task_of(&self, file: &TraceFile) -> Option<usize> {
        let trace_id = file.trace_id.filter(|_| is_for_workers(file))?;
        Some(deal(trace_id as usize, self.links.0.len(), &self.alive))
    }
}

/// A place in `alive`. Traces are dealt in turn, so that equal ranks give equal shares. So are those
/// of a lost worker, while the others stay where they are decoded.
fn deal(trace: usize, workers: usize, alive: &[usize]) -> usize {
    let home = trace % workers;
    alive.binary_search(&home).unwrap_or((trace / workers + home) % alive.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_traces_of_a_lost_worker_move_and_in_turn() {
        let workers =
            |alive: &[usize]| (0..9).map(|it| alive[deal(it, 3, alive)]).collect::<Vec<_>>();
        assert_eq!(workers(&[0, 1, 2]), [0, 1, 2, 0, 1, 2, 0, 1, 2]);
        assert_eq!(workers(&[0, 2]), [0, 2, 2, 0, 0, 2, 0, 2, 2]);
        assert_eq!(workers(&[1]), [1; 9]);
    }
}
