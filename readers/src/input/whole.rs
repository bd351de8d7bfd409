//! All of an input's content at once, for formats that cannot be read from start to end.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use prost::bytes::Bytes;

use super::{Input, Limits, Source, TemporaryFile, Text};
use crate::problem::{Code, Result};

const STEP_BYTES: u64 = 4 << 20;

/// An input's whole content, decompressed.
pub(crate) struct Content {
    pub bytes: Bytes,
    /// As [`Text::flaw`].
    pub flaw: Option<Code>,
}

/// The decompressed content as a file with a path, for libraries that open files themselves.
pub(crate) enum PlainFile {
    Original(PathBuf),
    /// A file in the system's temporary folder, which is removed on drop.
    Copy(TemporaryFile, Option<Code>),
}

impl PlainFile {
    pub fn path(&self) -> &Path {
        match self {
            Self::Original(path) => path,
            Self::Copy(file, _) => file.path(),
        }
    }

    /// As [`Text::flaw`].
    pub fn flaw(&self) -> Option<Code> {
        match self {
            Self::Original(_) => None,
            Self::Copy(_, flaw) => *flaw,
        }
    }
}

impl Input {
    pub(crate) fn content(&self, limits: &Limits) -> Result<Content> {
        let mut text = Text::open(self, limits)?;
        let mut bytes = Vec::new();
        if text.plain_file().is_some() {
            let size = usize::try_from(text.file_bytes).unwrap_or(usize::MAX);
            limits.checkpoint(size)?;
            bytes.try_reserve_exact(size).map_err(|_| Code::TooLarge)?;
        }
        while text.by_ref().take(STEP_BYTES).read_to_end(&mut bytes)? > 0 {
            limits.checkpoint(bytes.len())?;
        }
        Ok(Content { bytes: bytes.into(), flaw: text.flaw() })
    }

    pub(crate) fn plain_file(&self, limits: &Limits) -> Result<PlainFile> {
        let mut text = Text::open(self, limits)?;
        if matches!(self.source, Source::Disk) && text.plain_file().is_some() {
            return Ok(PlainFile::Original(self.path.clone()));
        }
        let (mut copy, temporary) =
            TemporaryFile::new(|| tempfile::Builder::new().prefix("tracesql-").tempfile())?;
        while std::io::copy(&mut text.by_ref().take(STEP_BYTES), &mut copy)? > 0 {
            limits.checkpoint(0)?;
        }
        copy.flush()?;
        Ok(PlainFile::Copy(temporary, text.flaw()))
    }
}
