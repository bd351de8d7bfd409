//! Gives the readers a bucket's objects: in ranges to tell their format, and as temporary files to
//! decode them.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::TryStreamExt;
use object_store::{GetOptions, GetResult, ObjectMeta, ObjectStore};
use parking_lot::Mutex;
use tokio_util::bytes::Bytes;
use tokio_util::sync::CancellationToken;
use tracesql_readers::{Input, ReadAt, Stamp, Volume};

use super::failure::{changed, missing, no_room, unwrapped};
use super::listing::Listing;
use crate::error::{Error, Result};

/// Most formats show in the first range. Later ones grow, up to the second size.
const RANGE_BYTES: Range<u64> = 64 << 10..4 << 20;
/// The first ranges are kept, since each format looks at them, and so is the latest.
const KEPT_RANGES: usize = 3;

/// One piece of work on the objects of a listing.
#[derive(Debug)]
pub(crate) struct Reading {
    listing: Arc<Listing>,
    copies: Mutex<HashMap<PathBuf, Arc<File>>>,
    ranges: Mutex<HashMap<PathBuf, Vec<(u64, Bytes)>>>,
    failure: Mutex<Option<Error>>,
}

fn stamp_of(object: &ObjectMeta) -> Stamp {
    // A listing and a lookup differ in the quotes of the tag, and in the precision of the time.
    match &object.e_tag {
        Some(tag) => Stamp::of_version(object.size, tag.trim_matches('"')),
        None => Stamp::of_version(object.size, object.last_modified.timestamp()),
    }
}

impl Reading {
    pub fn new(listing: &Arc<Listing>) -> Arc<Self> {
        let (copies, ranges, failure) = Default::default();
        Arc::new(Self { listing: Arc::clone(listing), copies, ranges, failure })
    }

    pub fn input(self: &Arc<Self>, path: impl Into<PathBuf>) -> Input {
        Input::on(Arc::clone(self) as _, path)
    }

    /// Fails if any request has. The readers take a file that they cannot read for one that is
    /// absent or of another format, so a fault of the network would lose a trace in silence.
    pub fn check(&self) -> Result<()> {
        self.failure.lock().clone().map_or(Ok(()), Err)
    }

    /// Makes later reads of the object local. Its copy has no name, and goes with this reading.
    pub fn download(&self, path: &Path, cancel: &CancellationToken) -> Result<()> {
        let mut copy = tempfile::tempfile().map_err(|error| no_room(path, error))?;
        self.copy(path, &mut copy, cancel)?;
        self.copies.lock().insert(path.to_owned(), Arc::new(copy));
        Ok(())
    }

    pub(super) fn copy(
        &self,
        path: &Path,
        copy: &mut File,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let object = self.listing.object(path)?.ok_or_else(|| missing(path))?;
        let stream = async {
            let mut chunks = self.get(path, &object, None).await?.into_stream();
            while let Some(chunk) = chunks.try_next().await.map_err(unwrapped)? {
                copy.write_all(&chunk).map_err(|error| no_room(path, error))?;
            }
            Ok::<_, Error>(())
        };
        let outcome = self.listing.bucket.network.block_on(cancel.run_until_cancelled(stream));
        outcome.ok_or_else(Error::interrupted)?
    }

    async fn get(
        &self,
        path: &Path,
        object: &ObjectMeta,
        range: Option<Range<u64>>,
    ) -> Result<GetResult> {
        let options = GetOptions::new().with_if_match(object.e_tag.clone()).with_range(range);
        let store = &self.listing.bucket.store;
        let result = store.get_opts(&object.location, options).await.map_err(unwrapped)?;
        // Not every server heeds the condition.
        if stamp_of(&result.meta) == stamp_of(object) { Ok(result) } else { Err(changed(path)) }
    }

    /// The bytes from `offset` on, at least one.
    fn bytes_at(&self, path: &Path, object: &ObjectMeta, offset: u64) -> Result<Bytes> {
        let mut ranges = self.ranges.lock();
        let kept = ranges.entry(path.to_owned()).or_default();
        let holds =
            |(start, bytes): &&(u64, Bytes)| (*start..start + bytes.len() as u64).contains(&offset);
        if let Some((start, bytes)) = kept.iter().find(holds) {
            return Ok(bytes.slice((offset - start) as usize..));
        }
        // Each format tries again, and would wait for a dead server again.
        self.check()?;
        let length = (16 * offset).clamp(RANGE_BYTES.start, RANGE_BYTES.end);
        let range = offset..object.size.min(offset + length);
        let get =
            async { self.get(path, object, Some(range)).await?.bytes().await.map_err(unwrapped) };
        let bytes = self.listing.bucket.network.block_on(get)?;
        kept.truncate(KEPT_RANGES - 1);
        kept.push((offset, bytes.clone()));
        Ok(bytes)
    }

    fn noting<T>(&self, outcome: Result<T>) -> io::Result<T> {
        outcome.map_err(|error| io::Error::other(self.failure.lock().get_or_insert(error).clone()))
    }

    fn object(&self, path: &Path) -> io::Result<ObjectMeta> {
        let object = self.check().and_then(|()| self.listing.object(path));
        self.noting(object)?
            .ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "no such object"))
    }
}

impl Volume for Reading {
    fn open(self: Arc<Self>, path: &Path) -> io::Result<Arc<dyn ReadAt>> {
        if let Some(copy) = self.copies.lock().get(path) {
            return Ok(Arc::clone(copy) as _);
        }
        Ok(Arc::new(Ranged { object: self.object(path)?, path: path.to_owned(), reading: self }))
    }

    fn stamp(&self, path: &Path) -> io::Result<Stamp> {
        Ok(stamp_of(&self.object(path)?))
    }

    fn files_in(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        self.noting(self.check().and_then(|()| self.listing.files_in(folder)))
    }
}

struct Ranged {
    reading: Arc<Reading>,
    path: PathBuf,
    object: ObjectMeta,
}

impl ReadAt for Ranged {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        if offset >= self.object.size {
            return Ok(0);
        }
        let bytes = self.reading.noting(self.reading.bytes_at(&self.path, &self.object, offset))?;
        io::Read::read(&mut &*bytes, buffer)
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.object.size)
    }
}
