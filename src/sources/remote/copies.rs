//! Named copies of links and objects, for a library that has to open a file by its path.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tracesql_readers::TemporaryFile;

use super::failure::no_room;
use super::{Listing, Reading, download_link, without_secrets};
use crate::error::Result;

/// The latest copy of each URL. They go with the session.
#[derive(Debug, Default)]
pub(crate) struct Copies(Mutex<HashMap<PathBuf, TemporaryFile>>);

impl Copies {
    /// Downloads it afresh, in place of the copy before.
    pub fn of(&self, url: &Path, cancel: &CancellationToken) -> Result<PathBuf> {
        let failed = |error| no_room(&without_secrets(url), error);
        let create = || tempfile::Builder::new().prefix("tracesql-").tempfile();
        let (mut file, fresh) = TemporaryFile::new(create).map_err(failed)?;
        match Listing::of(url)? {
            Some(listing) => Reading::new(&listing).copy(url, &mut file, cancel)?,
            None => download_link(url, &mut file, cancel)?,
        }
        match self.0.lock().entry(url.to_owned()) {
            Entry::Vacant(place) => Ok(place.insert(fresh).path().to_owned()),
            Entry::Occupied(old) => {
                fresh.persist(old.get().path()).map(|()| old.get().path().into()).map_err(failed)
            }
        }
    }
}
