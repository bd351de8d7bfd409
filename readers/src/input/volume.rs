//! Files that are not on this machine's disks.

use std::fmt::Debug;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Stamp;

/// A tree of files, such as a bucket. A path that leads to no file gives `NotFound`.
pub trait Volume: Debug + Send + Sync {
    fn open(self: Arc<Self>, path: &Path) -> io::Result<Arc<dyn ReadAt>>;

    fn stamp(&self, path: &Path) -> io::Result<Stamp>;

    /// The files that lie directly in `folder`.
    fn files_in(&self, folder: &Path) -> io::Result<Vec<PathBuf>>;
}

/// An open file, which any number of threads may read at once.
pub trait ReadAt: Send + Sync {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;

    fn size(&self) -> io::Result<u64>;
}

impl ReadAt for File {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::read_at(self, buffer, offset);
        #[cfg(windows)]
        return std::os::windows::fs::FileExt::seek_read(self, buffer, offset);
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }
}
