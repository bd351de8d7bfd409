//! The objects that an argument led to, in the versions in which they were first seen. A key is a
//! file, and a prefix is a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::TryStreamExt;
use glob::{MatchOptions, Pattern};
use object_store::path::Path as Key;
use object_store::{Error as StoreError, ObjectMeta, ObjectStore, ObjectStoreExt};
use parking_lot::Mutex;
use tracesql_readers::is_ignored_folder;

use super::address::Address;
use super::bucket::Bucket;
use super::failure::{missing, unwrapped};
use crate::error::{Error, Result};
use crate::sources::is_glob;

/// What a path in a bucket means.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Entry {
    File(PathBuf),
    Folder(PathBuf),
    /// The files and folders that fit a glob.
    Matches(Vec<PathBuf>),
}

#[derive(Debug)]
pub(crate) struct Listing {
    pub(super) bucket: Arc<Bucket>,
    address: Address,
    known: Mutex<Known>,
}

#[derive(Debug, Default)]
struct Known {
    /// `None` for a key that was looked up in vain.
    objects: BTreeMap<Key, Option<ObjectMeta>>,
    /// The prefixes below which every object is known.
    prefixes: Vec<Key>,
}

impl Known {
    fn is_listed(&self, key: &Key) -> bool {
        self.prefixes.iter().any(|prefix| key.prefix_matches(prefix))
    }

    fn below(&self, prefix: &Key) -> impl Iterator<Item = &Key> {
        let from = self.objects.range(prefix..).filter(|(_, object)| object.is_some());
        let keys =
            from.map(|(key, _)| key).take_while(|key| key.as_ref().starts_with(prefix.as_ref()));
        keys.filter(move |key| *key != prefix && key.prefix_matches(prefix))
    }

    fn add(&mut self, objects: Vec<ObjectMeta>) {
        for object in objects {
            self.objects.entry(object.location.clone()).or_insert(Some(object));
        }
    }
}

impl Listing {
    /// `None` for a path that is not in a bucket. Nothing is asked of the store yet.
    pub fn of(path: &Path) -> Result<Option<Arc<Self>>> {
        let Some(address) = Address::parse(path)? else { return Ok(None) };
        Ok(Some(Arc::new(Self { bucket: Bucket::of(&address)?, address, known: Mutex::default() })))
    }

    /// The same objects as they are now. What cannot be listed is reported when it is read.
    pub fn renewed(&self) -> Arc<Self> {
        let bucket = Bucket::of(&self.address).unwrap_or_else(|_| Arc::clone(&self.bucket));
        let fresh = Self { bucket, address: self.address.clone(), known: Mutex::default() };
        let prefixes = self.known.lock().prefixes.clone();
        prefixes.iter().for_each(|prefix| fresh.list(prefix).unwrap_or_default());
        Arc::new(fresh)
    }

    /// What the path that it was made of means. An object of that very name comes before a glob.
    pub fn entry(&self) -> Result<Entry> {
        let (key, path) = (&self.address.key, self.address.path());
        let object = match self.look_up(key) {
            Ok(object) => object,
            // The refusal of a listing says more, and leave may be given for a prefix alone.
            Err(StoreError::PermissionDenied { .. }) => None,
            Err(error) => return Err(unwrapped(error)),
        };
        // Some stores answer for a folder as for an empty object.
        if object.as_ref().is_some_and(|object| object.size > 0) {
            return Ok(Entry::File(path));
        }
        let fixed = key.parts().take_while(|part| !is_glob(Path::new(part.as_ref())));
        let fixed: Key = fixed.collect();
        self.list(&fixed)?;
        match object {
            _ if self.known.lock().below(key).next().is_some() => Ok(Entry::Folder(path)),
            _ if fixed != *key => self.matches_below(&fixed).map(Entry::Matches),
            Some(_) => Ok(Entry::File(path)),
            None => Err(self.look_up(key).map_or_else(unwrapped, |_| missing(&path))),
        }
    }

    /// The files at or below a path that [`Self::entry`] gave.
    pub fn walk(&self, root: &Path) -> Result<Vec<PathBuf>> {
        let (key, known) = (self.key_of(root)?, self.known.lock());
        let mut files: Vec<_> = known.below(&key).map(|key| self.path_of(key)).collect();
        if known.objects.get(&key).is_some_and(|it| it.as_ref().is_some_and(|it| it.size > 0))
            || files.is_empty()
        {
            files.push(root.to_owned());
        }
        files.retain(|file| {
            let folders = file.ancestors().skip(1);
            !folders.take_while(|it| it.starts_with(root) && *it != root).any(is_ignored_folder)
        });
        Ok(files)
    }

    pub fn is_file(&self, path: &Path) -> bool {
        self.object(path).is_ok_and(|object| object.is_some())
    }

    pub(super) fn object(&self, path: &Path) -> Result<Option<ObjectMeta>> {
        self.look_up(&self.key_of(path)?).map_err(unwrapped)
    }

    pub(super) fn files_in(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let prefix = self.key_of(folder)?;
        if !self.known.lock().is_listed(&prefix) {
            let listing = self.bucket.store.list_with_delimiter(Some(&prefix));
            let objects = self.bucket.network.block_on(listing).map_err(unwrapped)?.objects;
            self.known.lock().add(objects);
        }
        let (known, depth) = (self.known.lock(), prefix.parts().count() + 1);
        let children = known.below(&prefix).filter(|key| key.parts().count() == depth);
        Ok(children.map(|key| self.path_of(key)).collect())
    }

    fn key_of(&self, path: &Path) -> Result<Key> {
        Address::parse(path)?.map(|address| address.key).ok_or_else(|| missing(path))
    }

    fn path_of(&self, key: &Key) -> PathBuf {
        self.address.with_key(key.clone()).path()
    }

    fn look_up(&self, key: &Key) -> object_store::Result<Option<ObjectMeta>> {
        {
            let known = self.known.lock();
            if known.objects.contains_key(key) || known.is_listed(key) || key.as_ref().is_empty() {
                return Ok(known.objects.get(key).cloned().flatten());
            }
        }
        let object = match self.bucket.network.block_on(self.bucket.store.head(key)) {
            Err(StoreError::NotFound { .. }) => None,
            answer => Some(answer?),
        };
        Ok(self.known.lock().objects.entry(key.clone()).or_insert(object).clone())
    }

    fn list(&self, prefix: &Key) -> Result<()> {
        let listing = async { self.bucket.store.list(Some(prefix)).try_collect().await };
        let objects = self.bucket.network.block_on(listing).map_err(unwrapped)?;
        let mut known = self.known.lock();
        known.add(objects);
        known.prefixes.push(prefix.clone());
        // Consoles make a folder by writing an empty object of its name.
        let is_marker = |(key, object): &(&Key, &Option<ObjectMeta>)| {
            object.as_ref().is_some_and(|it| it.size == 0) && known.below(key).next().is_some()
        };
        let markers: Vec<_> =
            known.objects.iter().filter(is_marker).map(|it| it.0.clone()).collect();
        markers.iter().for_each(|marker| drop(known.objects.remove(marker)));
        Ok(())
    }

    /// `fixed` is the part of the glob before its first wildcard.
    fn matches_below(&self, fixed: &Key) -> Result<Vec<PathBuf>> {
        let glob = self.address.key.as_ref();
        // A folder is searched at every depth in any case.
        let folders = glob.strip_suffix("**").filter(|rest| rest.is_empty() || rest.ends_with('/'));
        let pattern = Pattern::new(folders.map_or(glob, |rest| rest.trim_end_matches('/')))
            .map_err(|error| Error::in_file(&self.address.path(), error.msg))?;
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let (known, mut matches) = (self.known.lock(), BTreeSet::new());
        for key in known.below(fixed) {
            let paths = Path::new(key.as_ref()).ancestors().skip(folders.is_some().into());
            matches.extend(paths.filter(|path| pattern.matches_path_with(path, options)));
        }
        let root = self.path_of(&Key::default());
        Ok(matches.into_iter().map(|below| root.join(below)).collect())
    }
}
