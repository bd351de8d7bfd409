//! Runs the library on a thread of its own, while the Python thread waits without the GIL, shows
//! progress and answers Ctrl-C.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use parking_lot::Mutex;
use pyo3::prelude::*;
use tracesql::{Error, ErrorKind, Progress, Query};

use crate::errors::{catching_panics, raise};
use crate::held::{claim_process, own_thread};
use crate::progress::Meter;

const TICK: Duration = Duration::from_millis(50);
/// How long cancelled work has to remove its unfinished files before Python goes on.
const GRACE: Duration = Duration::from_millis(300);

/// What the waiting thread and the working one tell each other.
#[derive(Default)]
pub struct Watch {
    is_cancelled: AtomicBool,
    progress: Mutex<Option<Progress>>,
}

impl Watch {
    /// `Break` asks the work to stop.
    pub fn tell(&self, progress: Option<Progress>) -> ControlFlow<()> {
        *self.progress.lock() = progress;
        if self.is_cancelled.load(Relaxed) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    /// Blocks the working thread until `work` on `query` ends, or is cancelled.
    pub fn wait<T>(
        &self,
        query: &Query,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        let mut work = std::pin::pin!(work);
        while self.tell(query.progress()).is_continue() {
            if let Some(outcome) = tracesql::wait_for(work.as_mut(), TICK) {
                return outcome;
            }
        }
        Err(Error::with_kind(ErrorKind::Interrupted, "interrupted"))
    }
}

/// If a signal's handler raises, as Python's does for Ctrl-C, the work is cancelled.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(&Watch) -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    run_while(py, || Ok(()), work)
}

/// As [`run`], and the work is also cancelled once `check` fails.
pub fn run_while<T: Send + 'static>(
    py: Python<'_>,
    check: impl Fn() -> PyResult<()>,
    work: impl FnOnce(&Watch) -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    claim_process().map_err(raise)?;
    let (watch, (sender, mut receiver)) = (Arc::<Watch>::default(), channel());
    let own_watch = Arc::clone(&watch);
    own_thread().spawn(move || sender.send(catching_panics(|| work(&own_watch))).is_ok())?;
    let mut meter = Meter::default();
    loop {
        if let Some(outcome) = receive(py, &mut receiver, TICK) {
            return meter.clear(py).and_then(|()| outcome.map_err(raise));
        }
        let progress = *watch.progress.lock();
        if let Err(raised) = py.check_signals().and(check()).and_then(|()| meter.show(py, progress))
        {
            watch.is_cancelled.store(true, Relaxed);
            receive(py, &mut receiver, GRACE);
            return meter.clear(py).and(Err(raised));
        }
    }
}

fn receive<T: Send>(py: Python<'_>, receiver: &mut Receiver<T>, patience: Duration) -> Option<T> {
    py.detach(move || receiver.recv_timeout(patience).ok())
}
