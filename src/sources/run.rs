//! The state of one statement: its settings, cancellation, progress and notices.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use datafusion::catalog::Session;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tracesql_readers::Dialect;
use tracesql_readers::structure::Donor;

use super::ceilings::CeilingSettings;
use super::{Store, TraceFile};
use crate::notice::Notices;

/// How far a statement is with reading its files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The files that have been decoded.
    pub files_read: u64,
    /// The files that must be decoded; 0 until the statement is planned.
    pub files_expected: u64,
    /// The bytes that have been read from disk.
    pub bytes_read: u64,
    /// The size on disk of the files that must be decoded.
    pub bytes_expected: u64,
    /// The time since the statement started.
    pub elapsed: Duration,
}

/// What a statement, and the statements after it, want of a decode.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Demand {
    /// False when no scan will follow, so that keeping a trace would only cost time and memory.
    pub keeps_traces: bool,
    /// False when no scan that is to come reads the events' `args`.
    pub needs_args: bool,
}

/// A statement's scans find their run in its `SessionConfig`.
#[derive(Debug)]
pub(crate) struct Run {
    pub store: Arc<Store>,
    pub cancel: CancellationToken,
    pub notices: Arc<Notices>,
    pub ceilings: CeilingSettings,
    /// What replays may borrow from. It is set before a table that borrows is scanned.
    pub donors: OnceLock<Vec<Donor>>,
    pub(super) dialects: Vec<Arc<Dialect>>,
    pub(super) strict: bool,
    /// By their address in memory; `None` until a worker is asked. Their problems are fetched at the end.
    files_on_workers: Mutex<Option<foldhash::HashMap<usize, Arc<TraceFile>>>>,
    demand: OnceLock<Demand>,
    started: Instant,
    meter: Mutex<Meter>,
}

#[derive(Debug, Default)]
struct Meter {
    /// Without the bytes of `decodes`.
    progress: Progress,
    /// The byte counts of the decodes that the run waits for, once for each waiting scan.
    decodes: Vec<Arc<AtomicU64>>,
}

impl Run {
    /// A run with a copy of the session's settings.
    pub fn new(store: &Arc<Store>, notices: Arc<Notices>) -> Self {
        // The statement before may have dropped a table.
        store.cache.user_tables.sweep();
        Self {
            store: Arc::clone(store),
            cancel: CancellationToken::new(),
            notices,
            ceilings: store.ceilings.read().clone(),
            files_on_workers: Mutex::default(),
            donors: OnceLock::new(),
            dialects: store.dialects.clone(),
            strict: store.strict,
            demand: OnceLock::new(),
            started: Instant::now(),
            meter: Mutex::default(),
        }
    }

    /// The statement's run. In a `SessionContext` of the user's there is none, so each scan gets its own.
    pub fn of(session: &dyn Session, store: &Arc<Store>) -> Arc<Self> {
        let own = session.config().get_extension::<Self>();
        own.unwrap_or_else(|| Arc::new(Self::new(store, Arc::default())))
    }

    /// Until the plan is known, a run wants everything.
    pub(super) fn demand(&self) -> Demand {
        self.demand.get().copied().unwrap_or(Demand { keeps_traces: true, needs_args: true })
    }

    pub fn set_demand(&self, demand: Demand) {
        self.demand.get_or_init(|| demand);
    }

    pub fn note_on_workers<'a>(&self, files: impl Iterator<Item = &'a Arc<TraceFile>>) {
        let by_address = files.map(|file| (Arc::as_ptr(file).addr(), Arc::clone(file)));
        self.files_on_workers.lock().get_or_insert_default().extend(by_address);
    }

    pub fn has_used_workers(&self) -> bool {
        self.files_on_workers.lock().is_some()
    }

    pub fn take_files_on_workers(&self) -> Vec<Arc<TraceFile>> {
        let mut files = self.files_on_workers.lock();
        files.iter_mut().flat_map(|files| files.drain()).map(|(_, file)| file).collect()
    }

    pub fn progress(&self) -> Progress {
        let meter = self.meter.lock();
        let mut decodes: Vec<_> = meter.decodes.iter().collect();
        decodes.sort_by_key(|bytes| Arc::as_ptr(bytes));
        decodes.dedup_by_key(|bytes| Arc::as_ptr(bytes));
        let in_flight: u64 = decodes.iter().map(|bytes| bytes.load(Relaxed)).sum();
        let bytes_read = meter.progress.bytes_read + in_flight;
        Progress { bytes_read, elapsed: self.started.elapsed(), ..meter.progress }
    }

    /// Scans of one statement mostly read the same files, so the largest scan counts.
    pub fn expect_reading(&self, files: &[Arc<TraceFile>]) {
        let unread = files.iter().filter(|file| !file.is_in_memory());
        let (count, bytes) = unread.fold((0, 0), |sum, file| (sum.0 + 1, sum.1 + file.file_bytes));
        let progress = &mut self.meter.lock().progress;
        progress.files_expected = progress.files_expected.max(count);
        progress.bytes_expected = progress.bytes_expected.max(bytes);
    }

    /// Counts a decode as this run's progress until the guard is dropped.
    pub(super) fn watch(&self, bytes_read: Arc<AtomicU64>) -> WatchedDecode<'_> {
        self.meter.lock().decodes.push(Arc::clone(&bytes_read));
        WatchedDecode { run: self, bytes_read }
    }
}

pub(super) struct WatchedDecode<'a> {
    run: &'a Run,
    bytes_read: Arc<AtomicU64>,
}

impl Drop for WatchedDecode<'_> {
    fn drop(&mut self) {
        let mut meter = self.run.meter.lock();
        let is_this = |bytes: &Arc<AtomicU64>| Arc::ptr_eq(bytes, &self.bytes_read);
        if let Some(place) = meter.decodes.iter().position(is_this) {
            meter.decodes.swap_remove(place);
        }
        if !meter.decodes.iter().any(is_this) {
            meter.progress.files_read += 1;
            meter.progress.bytes_read += self.bytes_read.load(Relaxed);
        }
    }
}
