//! Makes a finished file an object, which appears whole or not at all.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use object_store::{Error as StoreError, ObjectStoreExt, PutPayload};
use parking_lot::RwLock;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::address::{Address, is_link, without_secrets};
use super::bucket::Bucket;
use super::failure::{explain, unwrapped};
use crate::error::{Error, ErrorKind, Result};

const PART_BYTES: u64 = 10 << 20;
/// S3 takes no more.
const MOST_PARTS: u64 = 10_000;
const PARTS_AT_ONCE: usize = 4;
/// How long an abort may take, and how often the store is asked whether it is still there.
const MOMENT: Duration = Duration::from_secs(2);

static ENDING: LazyLock<CancellationToken> = LazyLock::new(CancellationToken::new);
/// Each upload holds it for reading.
static UNDER_WAY: RwLock<()> = RwLock::new(());

/// For a process that is about to exit: a store keeps the parts of an upload, and bills for them,
/// until it is told to let go.
pub(crate) fn abort_uploads() {
    if UNDER_WAY.is_locked() {
        ENDING.cancel();
        drop(UNDER_WAY.try_write_for(MOMENT));
    }
}

pub(crate) struct Upload {
    address: Address,
    bucket: Arc<Bucket>,
}

fn as_output(error: Error) -> Error {
    let kind = if error.kind == ErrorKind::Input { ErrorKind::Output } else { error.kind };
    Error { kind, ..error }
}

impl Upload {
    /// `None` for a path of this machine. It fails now, not after the query, if no store answers.
    pub fn to(path: &Path) -> Result<Option<Self>> {
        if is_link(path) {
            return Err(Error::in_output_file(&without_secrets(path), "a link cannot be written")
                .advise("write to a file, or below s3://, gs:// or az://"));
        }
        let Some(address) = Address::parse(path).map_err(as_output)? else { return Ok(None) };
        if address.key.as_ref().is_empty() || path.to_string_lossy().ends_with('/') {
            return Err(Error::in_output_file(path, "this is a folder").advise("add a file name"));
        }
        let upload = Self { bucket: Bucket::of(&address).map_err(as_output)?, address };
        upload.bucket.network.block_on(upload.reach()).map_err(as_output)?;
        Ok(Some(upload))
    }

    /// A refusal is an answer too: one may have leave to write what one may not read.
    async fn reach(&self) -> Result<()> {
        match self.bucket.store.head(&self.address.key).await {
            Ok(_) | Err(StoreError::NotFound { .. } | StoreError::PermissionDenied { .. }) => {
                Ok(())
            }
            Err(error) => Err(unwrapped(error)),
        }
    }

    /// A part may take any time on a slow line, so a dead store shows by not answering a lookup.
    async fn unless_stopped<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let watch = async {
            loop {
                sleep(MOMENT).await;
                self.reach().await?;
            }
        };
        tokio::select! {
            biased;
            () = ENDING.cancelled() => Err(Error::interrupted()),
            outcome = work => outcome,
            outcome = watch => outcome,
        }
    }

    pub fn send(&self, file: &File) -> Result<()> {
        let _under_way = UNDER_WAY.read();
        self.bucket.network.block_on(self.send_parts(file)).map_err(as_output)
    }

    /// Not through `BufWriter`, which cannot abort once its last part has been given.
    async fn send_parts(&self, mut file: &File) -> Result<()> {
        let (store, key) = (&self.bucket.store.bare, &self.address.key);
        let refused = |error| explain(&self.address, &error);
        let unreadable = |error: io::Error| Error::in_file(&self.address.path(), error);
        let size = file.rewind().and_then(|()| file.metadata()).map_err(unreadable)?.len();
        let part_bytes = PART_BYTES.max(size.div_ceil(MOST_PARTS));
        let next_part = || {
            let mut part = Vec::new();
            file.take(part_bytes).read_to_end(&mut part).map_err(unreadable)?;
            Ok::<_, Error>(PutPayload::from(part))
        };
        if size <= part_bytes {
            let put = async { store.put(key, next_part()?).await.map_err(refused) };
            return self.unless_stopped(put).await.map(drop);
        }
        let begin = async { store.put_multipart(key).await.map_err(refused) };
        let mut upload = self.unless_stopped(begin).await?;
        let whole = async {
            let parts = futures::stream::iter(0..size.div_ceil(part_bytes)).map(|_| {
                let request = next_part().map(|part| upload.put_part(part));
                async move { request?.await.map_err(refused) }
            });
            parts.buffer_unordered(PARTS_AT_ONCE).try_collect::<()>().await?;
            upload.complete().await.map_err(refused)
        };
        let outcome = self.unless_stopped(whole).await;
        if outcome.is_err() {
            // If this fails too, there is still no object.
            drop(timeout(MOMENT, upload.abort()).await);
        }
        outcome.map(drop)
    }
}
