//! Decodes each file once, within the memory budget.
//!
//! The cache keeps what fits and evicts nothing for a newcomer. Scans go round the files in order,
//! and any policy that evicts the oldest would then miss every time.

use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tracesql_readers::{Code, DecodeOptions, Problem, ReadError, Severity, SharedStrings, Trace};

use super::ceilings::Ceilings;
use super::{Budget, Content, Inputs, Source};
use crate::error::{Error, Result};

/// A smaller file is decoded by the task that scans it, which saves two changes of thread.
const INLINE_BYTES: u64 = 4 << 20;
/// The unit in which memory in flight is counted.
const PERMIT_BYTES: usize = 64 << 10;

/// A decoded trace, which counts against the budget for as long as it lives.
#[derive(Debug)]
pub(crate) struct Decoded {
    trace: Arc<Trace>,
    _charge: Charge,
}

impl Deref for Decoded {
    type Target = Trace;

    fn deref(&self) -> &Trace {
        &self.trace
    }
}

#[derive(Debug)]
enum Charge {
    None,
    InFlight { _permit: Option<OwnedSemaphorePermit> },
    Cached(usize, Arc<AtomicUsize>),
}

impl Drop for Charge {
    fn drop(&mut self) {
        if let Self::Cached(bytes, cached_bytes) = self {
            cached_bytes.fetch_sub(*bytes, Relaxed);
        }
    }
}

/// A file's place in the store. Its lock makes two scans share one decode.
#[derive(Debug, Default)]
pub(super) struct Slot {
    live: Weak<Decoded>,
    /// Keeps `live` alive. The store can empty it without the lock.
    cached: Arc<Mutex<Option<Arc<Decoded>>>>,
}

/// The reading that the current statement has caused.
#[derive(Debug, Default)]
pub(crate) struct Progress {
    pub files_read: AtomicU64,
    pub bytes_read: Arc<AtomicU64>,
    pub files_expected: AtomicU64,
    pub bytes_expected: AtomicU64,
}

type CacheEntry = Weak<Mutex<Option<Arc<Decoded>>>>;

#[derive(Debug)]
pub(crate) struct Store {
    options: DecodeOptions,
    strict: bool,
    budget: Budget,
    cached_bytes: Arc<AtomicUsize>,
    entries: Mutex<Vec<CacheEntry>>,
    shared_strings: SharedStrings,
    in_flight: Arc<Semaphore>,
    decoding: AtomicUsize,
    /// False when no scan will follow, and keeping traces would only cost time and memory.
    pub keeps_traces: AtomicBool,
    pub progress: Progress,
    pub inputs: Inputs,
    pub ceilings: Ceilings,
    /// Warnings and hints that the user has not seen, with their `trace_id`.
    notices: Mutex<Vec<(Option<i64>, String)>>,
}

impl Store {
    pub fn new(options: DecodeOptions, budget: Budget, strict: bool) -> Self {
        Self {
            progress: Progress { bytes_read: Arc::clone(&options.progress), ..Progress::default() },
            options: DecodeOptions { memory_limit: budget.cache + budget.in_flight, ..options },
            strict,
            budget,
            cached_bytes: Arc::default(),
            entries: Mutex::default(),
            shared_strings: SharedStrings::default(),
            in_flight: Arc::new(Semaphore::new(permits(budget.in_flight) as usize)),
            decoding: AtomicUsize::new(0),
            keeps_traces: AtomicBool::new(true),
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
        self.decoding.load(Relaxed) > 0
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

    pub fn has_room_for(&self, source: &Source) -> bool {
        self.fits_cache(source.expected_memory as usize)
    }

    fn fits_cache(&self, bytes: usize) -> bool {
        self.cached_bytes.load(Relaxed) + self.shared_strings.heap_bytes() + bytes
            <= self.budget.cache
    }

    /// Frees what only detached traces used.
    pub fn sweep(&self) {
        self.entries
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .retain(|entry| entry.strong_count() > 0);
        self.shared_strings.sweep();
    }

    /// A trace with no rows, and nothing known of it.
    pub fn nothing() -> Arc<Decoded> {
        Arc::new(Decoded { trace: Arc::default(), _charge: Charge::None })
    }

    /// A trace of which only `info` and `problems` are sure to be filled.
    pub async fn summary(self: &Arc<Self>, source: &Arc<Source>) -> Result<Arc<Decoded>> {
        match source.summary() {
            Some(summary) => {
                Ok(Arc::new(Decoded { trace: Arc::clone(summary), _charge: Charge::None }))
            }
            None => self.load(source).await,
        }
    }

    pub async fn load(self: &Arc<Self>, source: &Arc<Source>) -> Result<Arc<Decoded>> {
        let mut slot = Arc::clone(&source.slot).lock_owned().await;
        if let Some(decoded) = slot.live.upgrade() {
            return Ok(decoded);
        }
        let permit = self.room_for(source.expected_memory as usize).await;
        let (store, shared_source) = (Arc::clone(self), Arc::clone(source));
        self.decoding.fetch_add(1, Relaxed);
        // It owns the lock, so its result is kept even if the query is dropped meanwhile.
        let work = move || {
            let decoded =
                store.decode(&shared_source).map(|trace| store.admit(trace, permit, &mut slot));
            store.decoding.fetch_sub(1, Relaxed);
            decoded
        };
        if source.expected_memory < INLINE_BYTES {
            return work();
        }
        tokio::task::spawn_blocking(work)
            .await
            .map_err(|error| Error::in_file(source.input.path(), error))?
    }

    async fn room_for(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        if bytes > self.budget.in_flight {
            self.empty_cache();
        }
        let mut acquire = std::pin::pin!(
            Arc::clone(&self.in_flight)
                .acquire_many_owned(permits(bytes.min(self.budget.in_flight)))
        );
        if let Some(permit) = futures::FutureExt::now_or_never(&mut acquire) {
            return permit.ok();
        }
        loop {
            match tokio::time::timeout(Duration::from_millis(500), &mut acquire).await {
                Ok(permit) => return permit.ok(),
                // The scans that hold the memory may be waiting for this one, as in a join.
                Err(_) if !self.is_decoding() => return None,
                Err(_) => {}
            }
        }
    }

    fn empty_cache(&self) {
        let entries =
            std::mem::take(&mut *self.entries.lock().unwrap_or_else(PoisonError::into_inner));
        for entry in entries.iter().filter_map(Weak::upgrade) {
            entry.lock().unwrap_or_else(PoisonError::into_inner).take();
        }
        self.shared_strings.sweep();
    }

    fn decode(&self, source: &Source) -> Result<Trace> {
        let Content::Trace(format) = source.content else { return Ok(Trace::default()) };
        let read = || -> Result<_, ReadError> {
            let stamp = source.input.stamp()?;
            // Rows of two versions of a file must not meet in one result.
            if source.first_decode.get().is_some_and(|(_, first)| *first != stamp) {
                return Err(Code::Changed.into());
            }
            Ok((format.decode(&source.input, &self.options)?, stamp))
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
        if source.first_decode.set((Arc::new(trace.summary()), stamp)).is_ok() {
            self.announce(source, &trace.problems);
        }
        Ok(trace)
    }

    fn announce<'a>(&self, source: &Source, problems: impl IntoIterator<Item = &'a Problem>) {
        for problem in
            problems.into_iter().filter(|problem| problem.code.severity() > Severity::Note)
        {
            let notice = format!("{}: {}: {problem}", problem.code.severity().name(), source.path);
            self.notify(source, notice);
        }
    }

    pub fn notify(&self, source: &Source, notice: String) {
        self.notices.lock().unwrap_or_else(PoisonError::into_inner).push((source.trace_id, notice));
    }

    fn admit(
        &self,
        mut trace: Trace,
        permit: Option<OwnedSemaphorePermit>,
        slot: &mut Slot,
    ) -> Arc<Decoded> {
        let is_kept = self.keeps_traces.load(Relaxed) && self.fits_cache(trace.heap_bytes());
        let charge = if is_kept {
            trace.compact(&self.shared_strings);
            self.cached_bytes.fetch_add(trace.heap_bytes(), Relaxed);
            Charge::Cached(trace.heap_bytes(), Arc::clone(&self.cached_bytes))
        } else {
            Charge::InFlight { _permit: permit }
        };
        let decoded = Arc::new(Decoded { trace: Arc::new(trace), _charge: charge });
        slot.live = Arc::downgrade(&decoded);
        if is_kept {
            slot.cached = Arc::new(Mutex::new(Some(Arc::clone(&decoded))));
            self.entries
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(Arc::downgrade(&slot.cached));
        }
        decoded
    }
}

fn permits(bytes: usize) -> u32 {
    (bytes / PERMIT_BYTES).clamp(1, 1 << 28) as u32
}
