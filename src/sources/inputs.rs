//! Every file that was read, so that no output replaces one.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

#[derive(Debug, Default)]
pub(crate) struct Inputs(Mutex<Vec<PathBuf>>);

impl Inputs {
    pub fn add(&self, path: &Path) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(path.to_owned());
    }

    /// Whether `path` is one of them, by any name.
    pub fn contains(&self, path: &Path) -> bool {
        let Ok(real) = path.canonicalize() else { return false };
        let inputs = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == real))
    }
}
