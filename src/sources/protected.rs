//! Every file that was read, so that no output replaces an input.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::remote::{Address, absolute};

/// Clones share one list.
#[derive(Clone, Debug, Default)]
pub(crate) struct ProtectedPaths(Arc<Mutex<Vec<PathBuf>>>);

impl ProtectedPaths {
    /// `-` is the file on standard input.
    pub fn add(&self, path: &Path) {
        let path = if path == Path::new("-") { Path::new("/dev/stdin") } else { path };
        // A program that uses the library may change its directory.
        self.0.lock().push(absolute(path).unwrap_or_else(|_| path.to_owned()));
    }

    /// Whether `path` is a protected file, by any name. A device or a pipe has nothing to lose.
    pub fn contains(&self, path: &Path) -> bool {
        if let Ok(Some(address)) = Address::parse(path) {
            let is_same = |input: &PathBuf| {
                Address::parse(input).is_ok_and(|it| it.as_ref() == Some(&address))
            };
            return self.0.lock().iter().any(is_same);
        }
        let Some(real) = path.canonicalize().ok().filter(|real| real.is_file()) else {
            return false;
        };
        self.0.lock().iter().any(|input| input.canonicalize().is_ok_and(|input| input == real))
    }
}
