//! A file's bytes, with compression and text encoding undone.

mod compression;
mod csv;
mod decimal;
mod layout;
mod limits;
mod lines;
mod rows;
mod stream;
mod temporary;
mod text;
mod volume;
mod whole;
mod window;

use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

pub use self::csv::CsvReader;
pub(crate) use self::csv::Line;
use crate::problem::{Code, Problem, ReadError};
pub(crate) use compression::most_unpacked_bytes;
pub use decimal::{Decimal, NumberStyle};
pub use limits::Limits;
pub(crate) use limits::RecordLimits;
pub use lines::LineReader;
pub(crate) use rows::Row;
pub use stream::read_stream_text;
pub use temporary::TemporaryFile;
pub(crate) use text::{Head, Text};
pub use volume::{ReadAt, Volume};
pub(crate) use whole::{Content, PlainFile};
pub(crate) use window::Window;

/// A file that can be read any number of times. Only the copy of a pipe is held open.
#[derive(Clone, Debug)]
pub struct Input {
    path: PathBuf,
    source: Source,
}

#[derive(Clone, Debug)]
enum Source {
    Disk,
    /// The copy of a pipe.
    Spool(Arc<File>),
    Volume(Arc<dyn Volume>),
}

/// Tells one version of a file from the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Stamp {
    pub bytes: u64,
    modified: Option<SystemTime>,
    /// A hash of what else tells: an object's tag, or the stamps of all the files of a trace.
    digest: Option<u64>,
}

impl Stamp {
    /// For a file whose `version` changes with its content.
    pub fn of_version(bytes: u64, version: impl Hash) -> Self {
        // Without a random seed, so that a client and its workers agree.
        let digest = BuildHasherDefault::<DefaultHasher>::new().hash_one(version);
        Self { bytes, modified: None, digest: Some(digest) }
    }
}

impl Input {
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), source: Source::Disk }
    }

    pub fn on(volume: Arc<dyn Volume>, path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), source: Source::Volume(volume) }
    }

    /// Another file of the same disk or volume. It need not exist.
    pub fn neighbour(&self, path: impl Into<PathBuf>) -> Self {
        match &self.source {
            Source::Volume(volume) => Self::on(Arc::clone(volume), path),
            Source::Disk | Source::Spool(_) => Self::file(path),
        }
    }

    /// A regular file, or else a pipe, which is read to its end and [spooled](Self::spooled).
    pub fn open_path(path: impl Into<PathBuf>) -> io::Result<Self> {
        let path = path.into();
        if path.metadata()?.is_file() {
            return Ok(Self::file(path));
        }
        let pipe = File::open(&path)?;
        Self::spooled(path, pipe)
    }

    /// Copies a stream that can be read only once into a nameless temporary file.
    pub fn spooled(path: impl Into<PathBuf>, mut stream: impl Read) -> io::Result<Self> {
        let mut spool = tempfile::tempfile()?;
        io::copy(&mut stream, &mut spool)?;
        Ok(Self::of_spool(path, spool))
    }

    /// For a stream that has been copied into `spool`.
    pub fn of_spool(path: impl Into<PathBuf>, spool: File) -> Self {
        Self { path: path.into(), source: Source::Spool(Arc::new(spool)) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// False for a pipe, which no other process can open by its path.
    pub fn is_file(&self) -> bool {
        !matches!(self.source, Source::Spool(_))
    }

    /// Whether a regular file is there.
    pub fn exists(&self) -> bool {
        match &self.source {
            Source::Disk => self.path.is_file(),
            Source::Spool(_) => true,
            Source::Volume(volume) => volume.stamp(&self.path).is_ok(),
        }
    }

    /// What lies directly in a folder of the same disk or volume.
    pub(crate) fn paths_in(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        match &self.source {
            Source::Volume(volume) => volume.files_in(folder),
            _ => folder.read_dir()?.map(|entry| Ok(entry?.path())).collect(),
        }
    }

    /// The path at which the file itself lies, if it is behind a link.
    pub(crate) fn real_path(&self) -> Option<PathBuf> {
        match self.source {
            Source::Disk => self.path.canonicalize().ok(),
            Source::Spool(_) => None,
            Source::Volume(_) => Some(self.path.clone()),
        }
    }

    pub fn stamp(&self) -> io::Result<Stamp> {
        let metadata = match &self.source {
            Source::Disk => self.path.metadata()?,
            Source::Spool(spool) => spool.metadata()?,
            Source::Volume(volume) => return volume.stamp(&self.path),
        };
        Ok(Stamp { bytes: metadata.len(), modified: metadata.modified().ok(), digest: None })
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
        let bytes = file.file.size()?;
        Ok((bytes, bytes * if compression::is_compressed(&magic) { TYPICAL_RATIO } else { 1 }))
    }

    /// The whole content of a text file. Bytes that are not UTF-8 become U+FFFD, with a warning.
    pub fn read_text(&self) -> Result<(String, Option<Problem>), ReadError> {
        let mut text = Text::open(self, &Limits::default())?;
        let mut bytes = Vec::new();
        text.read_to_end(&mut bytes)?;
        if text.flaw() == Some(Code::Truncated) {
            return Err(ReadError::new(
                Code::BadGzip,
                "the compressed data ends early; copy the file again",
            ));
        }
        Ok(match String::from_utf8(bytes) {
            Ok(valid) => (valid, None),
            Err(error) => {
                let offset = text.start + error.utf8_error().valid_up_to() as u64;
                let warning = Problem::new(Code::NotUtf8, Some(offset));
                (String::from_utf8_lossy(error.as_bytes()).into_owned(), Some(warning))
            }
        })
    }

    fn open(&self) -> io::Result<FileCursor> {
        let file: Arc<dyn ReadAt> = match &self.source {
            Source::Disk => Arc::new(File::open(&self.path)?),
            Source::Spool(spool) => Arc::clone(spool) as _,
            Source::Volume(volume) => Arc::clone(volume).open(&self.path)?,
        };
        Ok(FileCursor { file, offset: 0, progress: Arc::default() })
    }
}

/// A read position in a file. Clones read independently, from any thread.
#[derive(Clone)]
pub(crate) struct FileCursor {
    file: Arc<dyn ReadAt>,
    pub offset: u64,
    progress: Arc<std::sync::atomic::AtomicU64>,
}

impl Read for FileCursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(buffer, self.offset)?;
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

#[cfg(test)]
mod tests {
    use super::*;

    fn read_text(bytes: &[u8]) -> (String, Option<Problem>) {
        Input::spooled("text", bytes).unwrap().read_text().unwrap()
    }

    #[test]
    fn a_byte_order_mark_tells_the_encoding_and_is_dropped() {
        for bytes in [&b"\xef\xbb\xbfa\xc3\xa9"[..], b"\xff\xfea\0\xe9\0", b"\xfe\xff\0a\0\xe9"] {
            assert_eq!(read_text(bytes), ("a\u{e9}".into(), None));
        }
    }

    #[test]
    fn a_byte_that_is_not_utf8_costs_only_itself() {
        let warning = Problem::new(Code::NotUtf8, Some(3));
        assert_eq!(read_text(b"\xc3\xa9 \xe9"), ("\u{e9} \u{fffd}".into(), Some(warning)));
    }
}
