//! Decodes each file once, and tells of what is wrong with it.

use std::fmt::Debug;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use async_trait::async_trait;
use datafusion::common::runtime::SpawnedTask;
use futures::{StreamExt, TryStreamExt};
use tracesql_readers::{Code, DecodeOptions, Problem, ReadError, Severity, Trace};

use super::cache::{Cache, Decoded};
use super::ceilings::Ceilings;
use super::{Budget, Content, Inputs, Source, Summary};
use crate::error::{Error, Result};

/// A smaller file is decoded by the task that scans it, which saves two changes of thread.
const INLINE_BYTES: u64 = 4 << 20;

/// The reading that the current statement has caused.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    pub files_read: AtomicU64,
    pub bytes_read: Arc<AtomicU64>,
    pub files_expected: AtomicU64,
    pub bytes_expected: AtomicU64,
}

/// Other machines that decode in this one's place. What they find goes to [`Store::learn`].
#[async_trait]
pub(crate) trait Remote: Debug + Send + Sync {
    async fn decode(&self, sources: &[Arc<Source>]) -> datafusion::error::Result<()>;

    /// Asks about the files that they have decoded for scans.
    async fn catch_up(&self) -> datafusion::error::Result<()>;
}

#[derive(Debug)]
pub(crate) struct Store {
    pub(super) options: DecodeOptions,
    pub(super) strict: bool,
    pub(super) announces_problems: bool,
    pub(super) cache: Arc<Cache>,
    /// False when no scan will follow, and keeping traces would only cost time and memory.
    pub keeps_traces: AtomicBool,
    /// False when no scan that is to come reads the events' `args`.
    pub needs_args: AtomicBool,
    pub remote: OnceLock<Arc<dyn Remote>>,
    pub progress: Progress,
    pub inputs: Inputs,
    pub ceilings: Ceilings,
    /// Warnings and hints that the user has not seen, with their `trace_id`.
    notices: Mutex<Vec<(Option<i64>, String)>>,
}

impl Store {
    pub fn new(options: DecodeOptions, budget: Budget, strict: bool) -> Self {
        let options = DecodeOptions { memory_limit: budget.cache + budget.in_flight, ..options };
        Self::over(Arc::new(Cache::new(budget)), options, strict)
    }

    pub(super) fn over(cache: Arc<Cache>, options: DecodeOptions, strict: bool) -> Self {
        Self {
            progress: Progress { bytes_read: Arc::clone(&options.progress), ..Progress::default() },
            options,
            strict,
            announces_problems: true,
            cache,
            keeps_traces: AtomicBool::new(true),
            needs_args: AtomicBool::new(true),
            remote: OnceLock::new(),
            notices: Mutex::default(),
            inputs: Inputs::default(),
            ceilings: Ceilings::default(),
        }
    }

    /// Set it to stop all decodes and scans.
    pub fn cancel_flag(&self) -> &Arc<AtomicBool> {
        &self.options.cancel
    }

    pub fn is_decoding(&self) -> bool {
        self.cache.decoding.load(Relaxed) > 0
    }

    pub fn take_notices(&self) -> Vec<String> {
        let mut notices =
            std::mem::take(&mut *self.notices.lock().unwrap_or_else(PoisonError::into_inner));
        notices.sort_by_key(|&(trace_id, _)| trace_id);
        notices.into_iter().map(|(_, notice)| notice).collect()
    }

    pub fn is_cached(&self, source: &Source) -> bool {
        source.slot.try_lock().is_ok_and(|slot| slot.live.strong_count() > 0)
    }

    pub fn budget(&self) -> Budget {
        Budget { cache: self.cache.capacity(), ..self.cache.budget }
    }

    pub fn fits_cache(&self, bytes: usize) -> bool {
        self.cache.fits(bytes)
    }

    /// A long list of files takes memory from the cache.
    pub fn set_file_count(&self, count: usize) {
        self.cache.file_count.store(count, Relaxed);
    }

    /// Frees what only detached traces used.
    pub fn sweep(&self) {
        self.cache.sweep();
    }

    /// A trace with no rows, and nothing known of it.
    pub fn nothing() -> Arc<Decoded> {
        Decoded::free(Trace::default())
    }

    /// A trace of which only `info` and `problems` are sure to be filled. `among` are the files
    /// whose summaries are wanted too, so that other machines can be asked for all at once.
    pub async fn summary(
        self: &Arc<Self>,
        source: &Arc<Source>,
        among: &[Arc<Source>],
    ) -> datafusion::error::Result<Arc<Decoded>> {
        if let Some(remote) = self.remote.get().filter(|_| source.summary().is_none()) {
            remote
                .decode(if among.is_empty() { std::slice::from_ref(source) } else { among })
                .await?;
        }
        match source.summary() {
            Some(Summary { info, problems }) => {
                Ok(Decoded::free(Trace::without_rows(info.clone(), problems.clone())))
            }
            None => Ok(self.load(source).await?),
        }
    }

    pub async fn load(self: &Arc<Self>, source: &Arc<Source>) -> Result<Arc<Decoded>> {
        let mut slot = Arc::clone(&source.slot).lock_owned().await;
        if let Some(decoded) = slot.live.upgrade() {
            return Ok(decoded);
        }
        let permit = self.cache.room_for(source.expected_memory as usize).await;
        let (store, shared_source) = (Arc::clone(self), Arc::clone(source));
        self.cache.decoding.fetch_add(1, Relaxed);
        // It owns the lock, so its result is kept even if the query is dropped meanwhile.
        let work = move || {
            let decoded = store.decode(&shared_source).map(|trace| {
                store.cache.admit(trace, store.keeps_traces.load(Relaxed), permit, &mut slot)
            });
            store.cache.decoding.fetch_sub(1, Relaxed);
            decoded
        };
        if source.expected_memory < INLINE_BYTES {
            return work();
        }
        tokio::task::spawn_blocking(work)
            .await
            .map_err(|error| Error::in_file(source.input.path(), error))?
    }

    /// For files that fit in flight together.
    pub async fn load_all(
        self: &Arc<Self>,
        sources: Vec<Arc<Source>>,
        threads: usize,
    ) -> Result<Vec<Arc<Decoded>>> {
        // Two callers that each got half of their files would wait for each other.
        let _turn = self.cache.turn.lock().await;
        let load = |source: Arc<Source>| {
            let store = Arc::clone(self);
            SpawnedTask::spawn(async move { store.load(&source).await })
        };
        let loads = futures::stream::iter(sources).map(load).buffer_unordered(2 * threads);
        loads.map(|loaded| loaded.map_err(Error::new)?).try_collect().await
    }

    fn decode(&self, source: &Source) -> Result<Trace> {
        let Content::Trace(format) = source.content else { return Ok(Trace::default()) };
        let read = || -> Result<_, ReadError> {
            let stamp = source.input.stamp()?;
            // Rows of two versions of a file must not meet in one result.
            if source.version.get().is_some_and(|first| *first != stamp) {
                return Err(Code::Changed.into());
            }
            let options =
                DecodeOptions { needs_args: self.needs_args.load(Relaxed), ..self.options.clone() };
            Ok((format.decode_version(&source.input, stamp, &options)?, stamp))
        };
        let (mut trace, stamp) = read().map_err(|error| {
            self.announce(source, &error.warnings);
            match error.code() {
                Code::Cancelled => Error::interrupted(),
                _ => Error::in_file(source.input.path(), error),
            }
        })?;
        self.progress.files_read.fetch_add(1, Relaxed);
        if self.ceilings.choice().device.is_some() {
            trace.problems.retain(|problem| problem.code != Code::NoRooflineCsv);
        }
        let is_warning = |problem: &&Problem| problem.code.severity() == Severity::Warning;
        if let Some(first) = trace.problems.iter().find(is_warning).filter(|_| self.strict) {
            self.announce(source, trace.problems.iter().filter(|problem| *problem != first));
            return Err(Error::in_file(source.input.path(), first)
                .advise("without --strict this is only a warning"));
        }
        source.version.get_or_init(|| stamp);
        self.learn(source, Summary { info: trace.info.clone(), problems: trace.problems.clone() });
        Ok(trace)
    }

    /// Keeps the first summary of a file, and tells of its problems.
    pub fn learn(&self, source: &Source, summary: Summary) {
        let is_first = source.summary.set(summary).is_ok();
        if let Some(summary) = source.summary().filter(|_| is_first && self.announces_problems) {
            self.announce(source, &summary.problems);
        }
    }

    fn announce<'a>(&self, source: &Source, problems: impl IntoIterator<Item = &'a Problem>) {
        for problem in
            problems.into_iter().filter(|problem| problem.code.severity() > Severity::Note)
        {
            let notice = format!("{}: {}: {problem}", problem.code.severity().name(), source.path);
            self.notify(source.trace_id, notice);
        }
    }

    pub fn notify(&self, trace_id: Option<i64>, notice: String) {
        self.notices.lock().unwrap_or_else(PoisonError::into_inner).push((trace_id, notice));
    }
}
