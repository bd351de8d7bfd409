//! All of an input's content at once, for formats that cannot be read from start to end.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::{Input, Text};
use crate::DecodeOptions;
use crate::model::Draft;
use crate::problem::{Code, ReadError, Result};

const STEP_BYTES: u64 = 4 << 20;

/// The content, unpacked.
pub(crate) struct Content {
    pub bytes: Vec<u8>,
    /// As [`Text::flaw`].
    pub flaw: Option<Code>,
}

/// A file that holds the content and has a path.
pub(crate) enum PlainFile {
    Original(PathBuf),
    /// In the system's temporary folder, until this is dropped.
    Copy(TempPath, Option<Code>),
}

impl PlainFile {
    pub fn path(&self) -> &Path {
        match self {
            Self::Original(path) => path,
            Self::Copy(path, _) => path,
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

impl Draft {
    /// Reports a flaw of the compressed stream, unless the reader has already met it.
    pub fn end_of_content(&mut self, content: &Content) -> Result<()> {
        if let Some(code) = content.flaw.filter(|&code| self.problems.find(code).is_none()) {
            self.problems.report(code, content.bytes.len() as u64);
        }
        self.require_events()
    }

    /// Refuses a file of which damage has left nothing.
    pub fn require_events(&self) -> Result<()> {
        let warnings = self.problems.warnings();
        if self.records.is_empty() && !warnings.is_empty() {
            let message =
                "the file is cut or damaged, and no whole event is left; copy or record it again";
            return Err(ReadError { warnings, ..ReadError::new(Code::NoEvents, message) });
        }
        Ok(())
    }
}

impl Input {
    pub(crate) fn content(&self, options: &DecodeOptions) -> Result<Content> {
        let mut text = Text::open(self, options)?;
        let mut bytes = Vec::new();
        if text.plain_file().is_some() {
            let size = usize::try_from(text.file_bytes).unwrap_or(usize::MAX);
            options.checkpoint(size)?;
            bytes.try_reserve_exact(size).map_err(|_| Code::TooLarge)?;
        }
        while text.by_ref().take(STEP_BYTES).read_to_end(&mut bytes)? > 0 {
            options.checkpoint(bytes.len())?;
        }
        Ok(Content { bytes, flaw: text.flaw() })
    }

    pub(crate) fn plain_file(&self, options: &DecodeOptions) -> Result<PlainFile> {
        let mut text = Text::open(self, options)?;
        if self.spool.is_none() && text.plain_file().is_some() {
            return Ok(PlainFile::Original(self.path.clone()));
        }
        let mut copy = tempfile::Builder::new().prefix("tracesql-").tempfile()?;
        while std::io::copy(&mut text.by_ref().take(STEP_BYTES), &mut copy)? > 0 {
            options.checkpoint(0)?;
        }
        copy.flush()?;
        Ok(PlainFile::Copy(copy.into_temp_path(), text.flaw()))
    }
}
