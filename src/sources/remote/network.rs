//! The threads that talk to object stores and workers. They are apart from a session's, so that a busy or
//! waiting query holds up no connection.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use object_store::ClientOptions;
use parking_lot::Mutex;
use tokio::runtime::{Builder, Handle, Runtime};

use super::bucket::{Bucket, BucketSettings};
use crate::error::{Error, Result};

/// How long a server may be silent.
pub(super) const PATIENCE: Duration = Duration::from_secs(12);

pub(crate) struct Network {
    runtime: Runtime,
    pub(super) buckets: Mutex<HashMap<BucketSettings, Arc<Bucket>>>,
}

static NETWORK: LazyLock<std::io::Result<Network>> = LazyLock::new(|| {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(4).thread_name("network").enable_all();
    Ok(Network { runtime: builder.build()?, buckets: Mutex::default() })
});

impl Network {
    pub fn get() -> Result<&'static Self> {
        NETWORK.as_ref().map_err(Error::input)
    }

    pub fn handle(&self) -> &Handle {
        self.runtime.handle()
    }

    /// Blocks the caller's thread, which may be that of any executor.
    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        let _context = self.runtime.enter();
        pollster::block_on(tokio::task::coop::unconstrained(work))
    }
}

/// No limit on a whole request, as a large object takes long: [`PATIENCE`] limits silence instead.
pub(super) fn client_options() -> ClientOptions {
    ClientOptions::new().with_timeout_disabled().with_connect_timeout(PATIENCE / 3)
}
