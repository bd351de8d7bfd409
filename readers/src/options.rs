//! What a decode may use: threads, memory and the user's dialects.

use std::sync::Arc;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::dialect::Dialect;
use crate::input::Limits;

/// The threads that share the work on one large file. Rayon's global pool is never used: it
/// belongs to the program that embeds this library.
#[derive(Clone, Debug, Default)]
pub struct DecodePool(Option<Arc<ThreadPool>>);

/// For fewer events than this, one thread is faster. The tests split even their small files.
const LEAST_SHARED_EVENTS: usize = if cfg!(test) { 4 } else { 50_000 };

impl DecodePool {
    /// With one thread, or where none can be started, the caller does all the work itself.
    pub fn new(threads: usize) -> Self {
        let builder = ThreadPoolBuilder::new().num_threads(threads);
        Self((threads > 1).then(|| builder.build().ok().map(Arc::new)).flatten())
    }

    /// Applies `f` to each item, on the pool's threads if it has any. The results keep their order.
    pub fn map<T: Send, U: Send>(&self, items: Vec<T>, f: impl Fn(T) -> U + Send + Sync) -> Vec<U> {
        match self.threads() {
            Some(pool) => pool.install(|| items.into_par_iter().map(f).collect()),
            None => items.into_iter().map(f).collect(),
        }
    }

    /// `None` for so few events that one thread is faster.
    pub(crate) fn threads_for(&self, event_count: usize) -> Option<&Arc<ThreadPool>> {
        self.threads().filter(|_| event_count >= LEAST_SHARED_EVENTS)
    }

    /// As [`Self::map`], for items that are parts of the work on so many events.
    pub(crate) fn map_for<T: Send, U: Send>(
        &self,
        event_count: usize,
        items: Vec<T>,
        f: impl Fn(T) -> U + Send + Sync,
    ) -> Vec<U> {
        Self(self.threads_for(event_count).cloned()).map(items, f)
    }

    /// How many of so many events make one thread's task.
    pub(crate) fn piece_length(&self, event_count: usize) -> usize {
        let pieces = self.threads_for(event_count).map_or(1, |pool| 8 * pool.current_num_threads());
        event_count.div_ceil(pieces).max(1)
    }

    /// `vec![value; count]`, but the threads share the first touch of its memory.
    pub(crate) fn filled<T: Clone + Send>(&self, value: T, count: usize) -> Vec<T> {
        match self.threads_for(count) {
            Some(pool) => pool.install(|| rayon::iter::repeat_n(value, count).collect()),
            None => vec![value; count],
        }
    }

    pub(crate) fn threads(&self) -> Option<&Arc<ThreadPool>> {
        self.0.as_ref()
    }
}

/// The settings of one decode.
#[derive(Clone, Debug)]
pub struct DecodeOptions {
    pub pool: DecodePool,
    /// The user's dialects, tried before the built-in ones.
    pub dialects: Vec<Arc<Dialect>>,
    /// If false, a reader may leave out the text of `args`, which is most of a PyTorch trace.
    pub needs_args: bool,
    pub limits: Limits,
    /// How much text is read, and given to a thread, at a time.
    pub block_bytes: usize,
    /// Sends every JSON record through the repairing parser, for tests and fuzzing.
    pub careful_only: bool,
}

impl DecodeOptions {
    /// Whether neither the query nor a rule of the user's will look at `args`.
    pub(crate) fn may_drop_args(&self) -> bool {
        !self.needs_args && self.dialects.is_empty()
    }
}

impl Default for DecodeOptions {
    fn default() -> Self {
        Self {
            pool: DecodePool::default(),
            dialects: Vec::new(),
            needs_args: true,
            limits: Limits::default(),
            block_bytes: 1 << 20,
            careful_only: false,
        }
    }
}
