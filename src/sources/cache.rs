//! The memory of decoded traces: those that are kept, and those in flight.
//!
//! The cache keeps what fits and evicts nothing for a newcomer. Scans go round the files in order,
//! and any policy that evicts the oldest would then miss every time.

use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tracesql_readers::{SharedStrings, Trace};

use super::Budget;

/// The unit in which memory in flight is counted.
const PERMIT_BYTES: usize = 1 << 10;

/// A decoded trace, which counts against the budget for as long as it lives.
#[derive(Debug)]
pub(crate) struct Decoded {
    trace: Trace,
    _charge: Charge,
}

impl Decoded {
    /// For a trace without rows.
    pub(super) fn free(trace: Trace) -> Arc<Self> {
        Arc::new(Self { trace, _charge: Charge::None })
    }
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

/// A file's place in the cache. Its lock makes two scans share one decode.
#[derive(Debug, Default)]
pub(super) struct Slot {
    pub live: Weak<Decoded>,
    /// Keeps `live` alive. The cache can empty it without the lock.
    cached: Arc<Mutex<Option<Arc<Decoded>>>>,
}

type Entry = Weak<Mutex<Option<Arc<Decoded>>>>;

#[derive(Debug)]
pub(super) struct Cache {
    pub budget: Budget,
    /// The decodes that are running.
    pub decoding: AtomicUsize,
    pub file_count: AtomicUsize,
    /// Held while a batch of traces is loaded.
    pub turn: tokio::sync::Mutex<()>,
    cached_bytes: Arc<AtomicUsize>,
    entries: Mutex<Vec<Entry>>,
    shared_strings: SharedStrings,
    in_flight: Arc<Semaphore>,
}

impl Cache {
    pub fn new(budget: Budget) -> Self {
        Self {
            budget,
            decoding: AtomicUsize::new(0),
            file_count: AtomicUsize::new(0),
            turn: tokio::sync::Mutex::default(),
            cached_bytes: Arc::default(),
            entries: Mutex::default(),
            shared_strings: SharedStrings::default(),
            in_flight: Arc::new(Semaphore::new(permits(budget.in_flight) as usize)),
        }
    }

    fn entries(&self) -> MutexGuard<'_, Vec<Entry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn capacity(&self) -> usize {
        self.budget.cache_beside(self.file_count.load(Relaxed))
    }

    pub fn fits(&self, bytes: usize) -> bool {
        self.cached_bytes.load(Relaxed) + self.shared_strings.heap_bytes() + bytes
            <= self.capacity()
    }

    pub fn sweep(&self) {
        self.entries().retain(|entry| entry.strong_count() > 0);
        self.shared_strings.sweep();
    }

    /// Waits until a decode of that size may start.
    pub async fn room_for(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        if bytes > self.budget.in_flight {
            self.empty();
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
                Err(_) if self.decoding.load(Relaxed) == 0 => return None,
                Err(_) => {}
            }
        }
    }

    fn empty(&self) {
        let entries = std::mem::take(&mut *self.entries());
        for entry in entries.iter().filter_map(Weak::upgrade) {
            entry.lock().unwrap_or_else(PoisonError::into_inner).take();
        }
        self.shared_strings.sweep();
    }

    pub fn admit(
        &self,
        mut trace: Trace,
        may_keep: bool,
        permit: Option<OwnedSemaphorePermit>,
        slot: &mut Slot,
    ) -> Arc<Decoded> {
        let is_kept = may_keep && self.fits(trace.heap_bytes());
        let charge = if is_kept {
            trace.compact(&self.shared_strings);
            self.cached_bytes.fetch_add(trace.heap_bytes(), Relaxed);
            Charge::Cached(trace.heap_bytes(), Arc::clone(&self.cached_bytes))
        } else {
            Charge::InFlight { _permit: permit }
        };
        let decoded = Arc::new(Decoded { trace, _charge: charge });
        slot.live = Arc::downgrade(&decoded);
        if is_kept {
            slot.cached = Arc::new(Mutex::new(Some(Arc::clone(&decoded))));
            self.entries().push(Arc::downgrade(&slot.cached));
        }
        decoded
    }
}

fn permits(bytes: usize) -> u32 {
    (bytes / PERMIT_BYTES).clamp(1, 1 << 31) as u32
}
