//! What a decode may use: threads, memory and the user's dialects.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::Dialect;
use crate::problem::{Code, ReadError, Result};

/// The threads that share the work on one large file.
#[derive(Clone, Debug, Default)]
pub struct Workers(Option<Arc<ThreadPool>>);

impl Workers {
    /// With one thread, or where none can be started, the caller does all the work itself.
    pub fn new(threads: usize) -> Self {
        let builder = ThreadPoolBuilder::new().num_threads(threads);
        Self((threads > 1).then(|| builder.build().ok().map(Arc::new)).flatten())
    }

    /// `None` for so few events that one thread is faster.
    pub(crate) fn pool_for(&self, event_count: usize) -> Option<&Arc<ThreadPool>> {
        self.pool().filter(|_| event_count >= 50_000)
    }

    pub(crate) fn pool(&self) -> Option<&Arc<ThreadPool>> {
        self.0.as_ref()
    }
}

/// The settings of one decode.
#[derive(Clone, Debug)]
pub struct DecodeOptions {
    pub workers: Workers,
    /// The user's dialects, tried before the built-in ones.
    pub dialects: Vec<Arc<Dialect>>,
    /// Without it, a reader may leave out the text of `args`, which is most of a PyTorch trace.
    pub needs_args: bool,
    /// The decode fails rather than grow past this many bytes.
    pub memory_limit: usize,
    /// Set it to stop the decode.
    pub cancel: Arc<AtomicBool>,
    /// Grows by the bytes read from the file.
    pub progress: Arc<AtomicU64>,
    /// How much text is read, and given to a worker, at a time.
    pub block_bytes: usize,
    /// Sends every record down the careful path, for tests and fuzzing.
    pub careful_only: bool,
}

impl Default for DecodeOptions {
    fn default() -> Self {
        Self {
            workers: Workers::default(),
            dialects: Vec::new(),
            needs_args: true,
            memory_limit: usize::MAX,
            cancel: Arc::default(),
            progress: Arc::default(),
            block_bytes: 1 << 20,
            careful_only: false,
        }
    }
}

impl DecodeOptions {
    /// Readers call this between pieces of work, with the memory that they hold.
    pub(crate) fn checkpoint(&self, bytes_held: usize) -> Result<()> {
        if self.cancel.load(Ordering::Relaxed) {
            return Err(Code::Cancelled.into());
        }
        if bytes_held > self.memory_limit {
            let message = format!(
                "the decoded trace needs more than the {} MB that the memory limit leaves for it; \
                 raise --memory-limit, or record fewer steps",
                self.memory_limit / 1_000_000
            );
            return Err(ReadError::new(Code::TooLarge, message));
        }
        Ok(())
    }
}
