//! Standard output, or a file that appears whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::error::{Error, Result, write_error};
use crate::sources::Inputs;

pub(crate) struct Destination {
    out: BufWriter<Stream>,
    /// The temporary file, which goes away unless it is renamed, and its final name.
    pending: Option<(TempPath, PathBuf)>,
}

enum Stream {
    Stdout(io::Stdout),
    File(File, PathBuf),
}

impl Destination {
    pub fn stdout() -> Self {
        Self {
            out: BufWriter::with_capacity(64 << 10, Stream::Stdout(io::stdout())),
            pending: None,
        }
    }

    pub fn file(path: &Path, inputs: &Inputs) -> Result<Self> {
        if path == Path::new("-") || path == Path::new("/dev/stdout") {
            return Ok(Self::stdout());
        }
        refuse_input(path, inputs)?;
        let (file, pending) = open(path)
            .map_err(|error| Error::in_file(path, format!("cannot be written: {error}")))?;
        Ok(Self {
            out: BufWriter::with_capacity(256 << 10, Stream::File(file, path.to_owned())),
            pending,
        })
    }

    pub fn path(&self) -> Option<&Path> {
        match self.out.get_ref() {
            Stream::Stdout(_) => None,
            Stream::File(_, path) => Some(path),
        }
    }

    pub fn is_stdout(&self) -> bool {
        matches!(self.out.get_ref(), Stream::Stdout(_))
    }

    pub fn finish(mut self, inputs: &Inputs) -> Result<()> {
        self.flush().map_err(write_error)?;
        let (Some((temporary, target)), Stream::File(file, path)) =
            (self.pending.take(), self.out.get_ref())
        else {
            return Ok(());
        };
        // A query may have read the file since it was opened.
        refuse_input(path, inputs)?;
        // A network file system reports a full disk only now.
        file.sync_data()
            .and_then(|()| Ok(temporary.persist(target)?))
            .map_err(|error| Error::in_file(path, error))
    }
}

fn refuse_input(path: &Path, inputs: &Inputs) -> Result<()> {
    if inputs.contains(path) {
        return Err(Error::in_file(path, "it is an input, which no output replaces")
            .advise("choose another name"));
    }
    Ok(())
}

fn open(path: &Path) -> io::Result<(File, Option<(TempPath, PathBuf)>)> {
    let existing = path.metadata().ok();
    // A device or a named pipe is written to, never replaced.
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return Ok((File::options().write(true).open(path)?, None));
    }
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder =
        target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    folder.metadata()?;
    let create = |temporary: &Path| File::options().write(true).create_new(true).open(temporary);
    let (file, temporary) =
        tempfile::Builder::new().prefix(".tracesql-").make_in(folder, create)?.into_parts();
    if let Some(metadata) = existing {
        file.set_permissions(metadata.permissions())?;
    }
    Ok((file, Some((temporary, target))))
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Stdout(stdout) => stdout.write(bytes),
            Self::File(file, path) => file.write(bytes).map_err(|error| {
                io::Error::new(error.kind(), format!("{}: {error}", path.display()))
            }),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Stdout(stdout) => stdout.flush(),
            Self::File(..) => Ok(()),
        }
    }
}

impl Write for Destination {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
