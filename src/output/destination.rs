//! Where bytes go: standard output, memory, or a file or object that appears whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tracesql_readers::TemporaryFile;

use super::target::{Target, open_descriptor, open_path};
use crate::error::{Error, Result, write_error};
use crate::sources::ProtectedPaths;
use crate::sources::remote::Upload;

/// Clones write to the same place, so that an output can lend itself to the writer of a result.
#[derive(Clone)]
pub(crate) struct Destination(Arc<Mutex<BufWriter<Stream>>>);

enum Stream {
    Stdout(io::Stdout),
    Memory(Vec<u8>),
    File { file: File, path: PathBuf, pending: Option<Pending>, protected: ProtectedPaths },
}

/// What makes a finished file appear.
enum Pending {
    /// The temporary file, which goes away unless it is renamed, and its final name.
    Rename(TemporaryFile, PathBuf),
    Upload(Upload),
}

impl Destination {
    fn new(buffer_bytes: usize, stream: Stream) -> Self {
        Self(Arc::new(Mutex::new(BufWriter::with_capacity(buffer_bytes, stream))))
    }

    pub fn stdout() -> Self {
        Self::new(64 << 10, Stream::Stdout(io::stdout()))
    }

    pub fn memory() -> Self {
        Self::new(0, Stream::Memory(Vec::new()))
    }

    pub fn file(path: &Path, protected: &ProtectedPaths) -> Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::stdout());
        }
        let failed = |error| Error::in_output_file(path, format!("cannot be written: {error}"));
        let (file, pending) = if let Some(upload) = Upload::to(path)? {
            refuse_input(path, protected)?;
            (tempfile::tempfile().map_err(failed)?, Some(Pending::Upload(upload)))
        } else {
            let target = Target::of(path).map_err(failed)?;
            if matches!(target, Target::Descriptor(1)) {
                return Ok(Self::stdout());
            }
            refuse_input(path, protected)?;
            match target {
                Target::Descriptor(number) => {
                    (open_descriptor(number, path).map_err(failed)?, None)
                }
                Target::Path(target) => {
                    let (file, temporary) = open_path(&target).map_err(failed)?;
                    (file, temporary.map(|temporary| Pending::Rename(temporary, target)))
                }
            }
        };
        let (path, protected) = (path.to_owned(), protected.clone());
        Ok(Self::new(256 << 10, Stream::File { file, path, pending, protected }))
    }

    pub fn path(&self) -> Option<PathBuf> {
        match self.0.lock().get_ref() {
            Stream::File { path, .. } => Some(path.clone()),
            _ => None,
        }
    }

    pub fn is_terminal(&self) -> bool {
        matches!(self.0.lock().get_ref(), Stream::Stdout(stdout) if stdout.is_terminal())
    }

    /// Makes a file appear. Returns the bytes that went to memory.
    pub fn finish(mut self) -> Result<Vec<u8>> {
        self.flush().map_err(write_error)?;
        match self.0.lock().get_mut() {
            Stream::Memory(bytes) => return Ok(std::mem::take(bytes)),
            // A query may have read the target since it was opened.
            Stream::File { file, path, pending, protected } => match pending.take() {
                Some(Pending::Rename(temporary, target)) => {
                    refuse_input(&target, protected)?;
                    // A network file system reports a full disk only now.
                    file.sync_data()
                        .and_then(|()| temporary.persist(&target))
                        .map_err(|error| Error::in_output_file(path, error))?;
                }
                Some(Pending::Upload(upload)) => {
                    refuse_input(path, protected)?;
                    upload.send(file)?;
                }
                None => {}
            },
            Stream::Stdout(_) => {}
        }
        Ok(Vec::new())
    }
}

fn refuse_input(path: &Path, protected: &ProtectedPaths) -> Result<()> {
    if protected.contains(path) {
        return Err(Error::in_output_file(path, "it is an input, which no output replaces")
            .advise("choose another name"));
    }
    Ok(())
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Stdout(stdout) => stdout.write(bytes),
            Self::Memory(memory) => memory.write(bytes),
            Self::File { file, path, .. } => file.write(bytes).map_err(|error| {
                io::Error::new(error.kind(), format!("{}: {error}", path.display()))
            }),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Stdout(stdout) => stdout.flush(),
            _ => Ok(()),
        }
    }
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.lock().flush()
    }
}
