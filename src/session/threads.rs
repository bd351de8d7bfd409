//! The threads on which a session plans and runs its queries.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::Thread;
use std::time::{Duration, Instant};

use datafusion::common::runtime::SpawnedTask;
use tokio::runtime::{Builder, Handle, Runtime};

use crate::error::{Error, Result};

/// Planning a long statement recurses far. Only the pages that it touches take memory.
const STACK_BYTES: usize = 256 << 20;

pub(crate) struct Threads {
    handle: Handle,
    /// `None` only while it is dropped.
    runtime: Option<Runtime>,
}

impl Threads {
    pub fn new(count: usize) -> Result<Self> {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(count).thread_stack_size(STACK_BYTES).enable_all();
        let runtime = builder.build().map_err(Error::new)?;
        Ok(Self { handle: runtime.handle().clone(), runtime: Some(runtime) })
    }

    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// Dropping the task stops the work.
    pub fn spawn<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> SpawnedTask<T> {
        let _context = self.handle.enter();
        SpawnedTask::spawn(work)
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<T> {
        self.spawn(work).join_unwind().await.map_err(|_| Error::interrupted())
    }

    /// Blocks the caller's thread. Unlike Tokio's own `block_on`, it may be called from async code.
    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        let _context = self.handle.enter();
        futures::executor::block_on(tokio::task::coop::unconstrained(work))
    }

    /// As [`wait_for`], for work that needs these threads.
    pub fn wait_for<T>(
        &self,
        work: Pin<&mut impl Future<Output = T>>,
        patience: Duration,
    ) -> Option<T> {
        let _context = self.handle.enter();
        wait_for(work, patience)
    }
}

/// Blocks the caller's thread until `work` ends, or gives `None` after `patience`. Tokio's timers
/// stand still while a join keeps all its threads busy, and Ctrl-C would go unseen.
pub fn wait_for<T>(work: Pin<&mut impl Future<Output = T>>, patience: Duration) -> Option<T> {
    let (waker, start) = (Waker::from(Arc::new(Unpark(std::thread::current()))), Instant::now());
    let mut work = std::pin::pin!(tokio::task::coop::unconstrained(work));
    loop {
        if let Poll::Ready(outcome) = work.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Some(outcome);
        }
        std::thread::park_timeout(patience.checked_sub(start.elapsed())?);
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

impl Drop for Threads {
    /// A runtime that waits for its threads panics when it is dropped in async code.
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
