//! A file's bytes, with compression and text encoding undone.

mod compression;
mod text;
mod whole;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::{Code, DecodeOptions, ReadError};
pub(crate) use text::{Head, Text};
pub(crate) use whole::PlainFile;

/// Something to read, any number of times. It holds no file open, unless it came from a pipe.
#[derive(Clone, Debug)]
pub struct Input {
    path: PathBuf,
    spool: Option<Arc<File>>,
}

/// Tells one version of a file from the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Stamp {
    pub bytes: u64,
    modified: Option<SystemTime>,
}

impl Input {
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), spool: None }
    }

    /// Copies a stream that can be read only once into a nameless temporary file.
    pub fn spooled(path: impl Into<PathBuf>, mut stream: impl Read) -> io::Result<Self> {
        let mut spool = tempfile::tempfile()?;
        io::copy(&mut stream, &mut spool)?;
        Ok(Self { path: path.into(), spool: Some(Arc::new(spool)) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// False for a pipe, which no other process can open by its path.
    pub fn is_file(&self) -> bool {
        self.spool.is_none()
    }

    pub fn stamp(&self) -> io::Result<Stamp> {
        let metadata = match &self.spool {
            Some(spool) => spool.metadata()?,
            None => self.path.metadata()?,
        };
        Ok(Stamp { bytes: metadata.len(), modified: metadata.modified().ok() })
    }

    /// A guess at the memory that decoding takes, from the size alone.
    pub fn expected_memory(&self) -> io::Result<u64> {
        Ok(self.sizes()?.1)
    }

    /// The bytes on disk, and [`Self::expected_memory`].
    pub fn sizes(&self) -> io::Result<(u64, u64)> {
        // Traces shrink about this much, and their decoded form is about as large as their text.
        const TYPICAL_RATIO: u64 = 16;
        let (mut file, mut magic) = (self.open()?, [0; 4]);
        read_full(&mut file, &mut magic)?;
        let bytes = file.file.metadata()?.len();
        Ok((bytes, bytes * if compression::is_compressed(&magic) { TYPICAL_RATIO } else { 1 }))
    }

    /// The whole content of a text file. What is not UTF-8 or UTF-16 is taken for Windows-1252,
    /// in which older spreadsheets and editors save.
    pub fn read_text(&self) -> Result<String, ReadError> {
        let mut text = Text::open(self, &DecodeOptions::default())?;
        let mut bytes = Vec::new();
        text.read_to_end(&mut bytes)?;
        if text.flaw() == Some(Code::Truncated) {
            return Err(ReadError::new(
                Code::BadGzip,
                "the compressed data ends early; copy the file again",
            ));
        }
        Ok(String::from_utf8(bytes).unwrap_or_else(|error| {
            encoding_rs::WINDOWS_1252.decode(error.as_bytes()).0.into_owned()
        }))
    }

    fn open(&self) -> io::Result<FileCursor> {
        let file = match &self.spool {
            Some(spool) => Arc::clone(spool),
            None => Arc::new(File::open(&self.path)?),
        };
        Ok(FileCursor { file, offset: 0, progress: Arc::default() })
    }
}

/// A place in a file. Clones read independently, from any thread.
#[derive(Clone)]
pub(crate) struct FileCursor {
    file: Arc<File>,
    pub offset: u64,
    progress: Arc<std::sync::atomic::AtomicU64>,
}

impl Read for FileCursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::read_at(&*self.file, buffer, self.offset)?;
        #[cfg(windows)]
        let count = std::os::windows::fs::FileExt::seek_read(&*self.file, buffer, self.offset)?;
        self.offset += count as u64;
        self.progress.fetch_add(count as u64, std::sync::atomic::Ordering::Relaxed);
        Ok(count)
    }
}

/// Fills `buffer`, and returns less than its length only at the end of the stream.
pub(crate) fn read_full(stream: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match stream.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}
