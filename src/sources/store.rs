//! What all the statements of a session share. Nothing here describes one statement: see `run`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use datafusion::arrow::array::RecordBatch;
use parking_lot::{Mutex, RwLock};
use tracesql_readers::{DecodePool, Dialect};

use super::cache::Cache;
use super::ceilings::CeilingSettings;
use super::remote::Copies;
use super::{Budget, ProtectedPaths};
use crate::error::{Error, Result};

#[derive(Debug)]
pub(crate) struct Store {
    pub pool: DecodePool,
    pub protected: ProtectedPaths,
    pub copies: Copies,
    /// What a run copies when it starts.
    pub ceilings: RwLock<CeilingSettings>,
    pub(super) dialects: Vec<Arc<Dialect>>,
    pub strict: bool,
    pub(super) cache: Cache,
    has_workers: AtomicBool,
    hints_given: Mutex<foldhash::HashSet<&'static str>>,
}

impl Store {
    pub fn new(threads: usize, budget: Budget, dialects: Vec<Arc<Dialect>>, strict: bool) -> Self {
        Self {
            pool: DecodePool::new(threads),
            has_workers: AtomicBool::default(),
            protected: ProtectedPaths::default(),
            copies: Copies::default(),
            ceilings: RwLock::default(),
            dialects,
            strict,
            cache: Cache::new(budget),
            hints_given: Mutex::default(),
        }
    }

    pub fn leave_decoding_to_workers(&self) {
        self.has_workers.store(true, Relaxed);
    }

    pub fn has_workers(&self) -> bool {
        self.has_workers.load(Relaxed)
    }

    pub fn budget(&self) -> Budget {
        Budget { cache: self.cache.capacity(), ..self.cache.budget }
    }

    pub fn fits_cache(&self, bytes: usize) -> bool {
        self.cache.fits(bytes)
    }

    /// Counts rows that go into a table of the user's, for as long as anything holds them.
    pub fn hold_in_table(&self, batch: &RecordBatch) -> Result<()> {
        self.cache.user_tables.add(batch);
        if self.cache.make_room_for_tables() {
            return Ok(());
        }
        let megabytes = self.cache.share() / 1_000_000;
        Err(Error::new(format!(
            "your tables need more than the {megabytes} MB that the memory limit leaves for them"
        ))
        .advise("create a view, COPY the rows to a .parquet file and query that, or raise --memory-limit"))
    }

    /// A long list of files takes memory from the cache.
    pub fn set_file_count(&self, count: usize) {
        self.cache.set_file_count(count);
    }

    /// Frees what only detached traces used.
    pub fn sweep(&self) {
        self.cache.sweep();
    }

    /// True only the first time for each `hint`, so that a session gives it once.
    pub fn is_new_hint(&self, hint: &'static str) -> bool {
        self.hints_given.lock().insert(hint)
    }
}
