//! A store that gives up on a silent server, keeps to one version of an object, and fails in our
//! words. All reading goes through it, DataFusion's too.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use object_store::path::Path as Key;
use object_store::{
    CopyOptions, Error as StoreError, GetOptions, GetResult, GetResultPayload, ListResult,
    MultipartUpload, ObjectMeta, ObjectStore, PutMultipartOptions, PutOptions, PutPayload,
    PutResult, Result,
};
use parking_lot::Mutex;
use tokio::time::timeout;

use super::address::Address;
use super::failure::{explain, is_refusal, silent_store};
use super::network::PATIENCE;
use crate::error::Error;

pub(super) struct Guarded {
    /// Its errors must not be shown.
    pub bare: Arc<dyn ObjectStore>,
    root: Address,
    /// The ETag that each object had when it was last looked up. A Parquet file is then read in
    /// many ranges, which must not come from two versions.
    versions: Arc<Mutex<HashMap<Key, Option<String>>>>,
}

impl Guarded {
    pub fn new(bare: Arc<dyn ObjectStore>, address: &Address) -> Self {
        Self { bare, root: address.with_key(Key::default()), versions: Arc::default() }
    }

    fn address_of(&self, key: Option<&Key>) -> Address {
        self.root.with_key(key.cloned().unwrap_or_default())
    }
}

/// Keeps the two sorts of failure that tell of a working store.
fn reworded(address: &Address, error: StoreError) -> StoreError {
    let (path, source) = (address.key.to_string(), explain(address, &error));
    match error {
        StoreError::NotFound { .. } => StoreError::NotFound { path, source: source.into() },
        _ if is_refusal(&error) => StoreError::PermissionDenied { path, source: source.into() },
        _ => wrapped(source),
    }
}

fn wrapped(error: Error) -> StoreError {
    StoreError::Generic { store: "object store", source: error.into() }
}

async fn in_time<T>(address: &Address, request: impl Future<Output = Result<T>>) -> Result<T> {
    let answer = timeout(PATIENCE, request).await.map_err(|_| wrapped(silent_store(address)))?;
    answer.map_err(|error| reworded(address, error))
}

fn each_in_time<T: Send + 'static>(
    address: Address,
    items: BoxStream<'static, Result<T>>,
) -> BoxStream<'static, Result<T>> {
    let next = |(address, mut items): (Address, BoxStream<'static, Result<T>>)| async move {
        let item = in_time(&address, items.try_next()).await?;
        Ok(item.map(|item| (item, (address, items))))
    };
    futures::stream::try_unfold((address, items), next).boxed()
}

fn read_only() -> StoreError {
    wrapped(Error::output("a table in a bucket is only read").advise("write with COPY"))
}

impl fmt::Display for Guarded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.root.path().display().fmt(f)
    }
}

impl fmt::Debug for Guarded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[async_trait]
impl ObjectStore for Guarded {
    async fn get_opts(&self, key: &Key, mut options: GetOptions) -> Result<GetResult> {
        let (address, is_lookup) = (self.address_of(Some(key)), options.head);
        if !is_lookup && options.if_match.is_none() {
            options.if_match = self.versions.lock().get(key).cloned().flatten();
        }
        let mut result = in_time(&address, self.bare.get_opts(key, options)).await?;
        if is_lookup {
            self.versions.lock().insert(key.clone(), result.meta.e_tag.clone());
        }
        if let GetResultPayload::Stream(bytes) = result.payload {
            result.payload = GetResultPayload::Stream(each_in_time(address, bytes));
        }
        Ok(result)
    }

    fn list(&self, prefix: Option<&Key>) -> BoxStream<'static, Result<ObjectMeta>> {
        let versions = Arc::clone(&self.versions);
        let objects = self.bare.list(prefix).inspect_ok(move |object| {
            if let Some(version) = versions.lock().get_mut(&object.location) {
                version.clone_from(&object.e_tag);
            }
        });
        each_in_time(self.address_of(prefix), objects.boxed())
    }

    async fn list_with_delimiter(&self, prefix: Option<&Key>) -> Result<ListResult> {
        in_time(&self.address_of(prefix), self.bare.list_with_delimiter(prefix)).await
    }

    async fn put_opts(&self, _: &Key, _: PutPayload, _: PutOptions) -> Result<PutResult> {
        Err(read_only())
    }

    async fn put_multipart_opts(
        &self,
        _: &Key,
        _: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        Err(read_only())
    }

    fn delete_stream(&self, _: BoxStream<'static, Result<Key>>) -> BoxStream<'static, Result<Key>> {
        futures::stream::iter([Err(read_only())]).boxed()
    }

    async fn copy_opts(&self, _: &Key, _: &Key, _: CopyOptions) -> Result<()> {
        Err(read_only())
    }
}
