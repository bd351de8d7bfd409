//! Fills the cache while the user thinks.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use datafusion::common::runtime::SpawnedTask;
use futures::StreamExt;

use super::Session;
use crate::sources::{Run, TraceFile};

/// Decoding in the background. Dropping it stops the decodes that no query waits for.
#[derive(Debug)]
#[must_use]
pub struct Preload {
    session: Session,
    /// `None` once the decoding has ended.
    task: Option<SpawnedTask<usize>>,
}

impl Session {
    /// Starts to decode the attached traces, as far as the cache has room. A damaged file is left
    /// for the query that needs it, and warnings go to [`Self::take_notices`].
    pub fn preload(&self) -> Preload {
        let (store, traces) = (Arc::clone(&self.engine.store), self.engine.attached.traces());
        let run = Arc::new(Run::new(&store, Arc::clone(&self.engine.notices)));
        let is_wanted = move |file: &Arc<TraceFile>| {
            !store.has_workers() && store.fits_cache(file.expected_memory as usize)
        };
        let decode = move |file: Arc<TraceFile>| {
            let run = Arc::clone(&run);
            SpawnedTask::spawn(async move { run.load(&file).await.is_ok() })
        };
        let decodes = futures::stream::iter(traces.into_iter().take_while(is_wanted).map(decode));
        let task = self.threads.spawn(decodes.buffer_unordered(self.engine.threads).count());
        Preload { session: self.clone(), task: Some(task) }
    }
}

impl Preload {
    /// Blocks until the decoding has ended or `patience` has passed, and says whether it has ended.
    pub fn wait(&mut self, patience: Duration) -> bool {
        let threads = &self.session.threads;
        self.task.take_if(|task| threads.wait_for(Pin::new(task), patience).is_some());
        self.task.is_none()
    }
}
