//! The files that a worker may read, and those that it has decoded.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tracesql_readers::Stamp;

use crate::error::{Error, Result};
use crate::sources::remote::{Address, is_link, without_secrets};
use crate::sources::{DecodeSettings, SharedFile, Store, TraceFile};

/// A trace that was asked for within this time does not make way for another trace.
const RECENT: Duration = Duration::from_secs(60);

/// All that a decoded trace depends on.
type Key = (PathBuf, Stamp, Arc<DecodeSettings>);

#[derive(Debug)]
pub(super) struct Files {
    /// Without links.
    folders: Vec<PathBuf>,
    prefixes: Vec<Address>,
    known: Mutex<foldhash::HashMap<Key, (Arc<TraceFile>, Instant)>>,
}

impl Files {
    pub fn below(roots: &[PathBuf]) -> Result<Self> {
        let (mut folders, mut prefixes) = (Vec::new(), Vec::new());
        for root in roots {
            if let Some(prefix) = Address::parse(root)? {
                prefixes.push(prefix);
                continue;
            }
            let no_root = || {
                Error::in_file(
                    &without_secrets(root),
                    "--root must be a directory or lie in a bucket",
                )
            };
            if is_link(root) {
                return Err(no_root());
            }
            let real = root.canonicalize().map_err(|error| Error::in_file(root, error))?;
            folders.push(Some(real).filter(|real| real.is_dir()).ok_or_else(no_root)?);
        }
        Ok(Self { folders, prefixes, known: Mutex::default() })
    }

    /// One answer for what is missing and what is outside, so that it tells nothing of the latter.
    fn refusal(&self, path: &Path) -> Error {
        let roots = self.folders.iter().cloned().chain(self.prefixes.iter().map(Address::path));
        let roots: Vec<_> = roots.map(|root| root.display().to_string()).collect();
        Error::in_file(path, format!("no such file below the root {}", roots.join(" or ")))
            .advise("traces must lie below --root, at the same path on all machines")
    }

    fn real_path(&self, path: &Path) -> Result<PathBuf> {
        let is_inside = |real: &PathBuf| self.folders.iter().any(|root| real.starts_with(root));
        let real = path.canonicalize().ok().filter(|_| path.is_absolute());
        real.filter(is_inside).ok_or_else(|| self.refusal(path))
    }

    fn checked(&self, file: &SharedFile) -> Result<TraceFile> {
        // A bucket has no links, and the other files of a trace lie beside this one.
        if let Some(object) = Address::parse(&file.location)? {
            return match self.prefixes.iter().any(|root| root.holds(&object)) {
                true => TraceFile::from_shared(file),
                false => Err(self.refusal(&file.location)),
            };
        }
        if !self.real_path(&file.location)?.is_file() {
            return Err(Error::in_file(&file.location, "not a regular file"));
        }
        // A workload is read by the names in its folder, so the file keeps its own name.
        let trace = TraceFile::from_shared(file)?;
        if trace.parts().is_some() {
            self.real_path(file.location.parent().unwrap_or(&file.location))?;
            trace.paths().iter().try_for_each(|path| self.real_path(path).map(drop))?;
        }
        Ok(trace)
    }

    /// Checks the files of a request, and lets them share their decode with those of earlier requests.
    pub fn open(
        &self,
        files: &[SharedFile],
        settings: &Arc<DecodeSettings>,
        store: &Store,
    ) -> Result<Vec<Arc<TraceFile>>> {
        let checked = files.iter().map(|file| self.checked(file)).collect::<Result<Vec<_>>>()?;
        let mut known = self.known.lock();
        let (now, mut new_bytes) = (Instant::now(), 0);
        let mut share = |(mut trace, file): (TraceFile, &SharedFile)| {
            let key = (file.location.clone(), file.version, Arc::clone(settings));
            match known.get(&key) {
                Some((earlier, _)) => trace.share_decode_with(earlier),
                None => new_bytes += trace.expected_memory,
            }
            let trace = Arc::new(trace);
            known.insert(key, (Arc::clone(&trace), now));
            trace
        };
        let traces = checked.into_iter().zip(files).map(&mut share).collect();
        if new_bytes > 0 && !store.fits_cache(new_bytes as usize) {
            known.retain(|_, (_, used)| now.saturating_duration_since(*used) < RECENT);
            store.sweep();
        }
        Ok(traces)
    }
}
