//! What a file format declares: how its files are found, recognised and read.

use std::io;
use std::path::{Path, PathBuf};

use crate::input::{Head, Input, Stamp};
use crate::model::Trace;
use crate::options::DecodeOptions;
use crate::problem::{Code, Problem, Result};

type RecognizeFn = fn(&Input, &Head) -> Result<bool>;
type ReadFn = fn(&Input, &DecodeOptions) -> Result<Trace>;

/// A file format and its reader.
#[derive(Debug)]
pub struct TraceFormat {
    /// As in `traces.format`.
    pub name: &'static str,
    /// The format's line in `--help` and the manual.
    pub description: &'static str,
    /// Reads no more than it takes to tell whether the file is of this format.
    pub(crate) recognize: RecognizeFn,
    pub(crate) read: ReadFn,
    /// Set for a format whose files another format would claim, or search at length.
    pub(crate) is_tried_first: bool,
    /// A costlier test, for a file that the user named and that no format has recognised.
    pub(crate) recognize_named: Option<RecognizeFn>,
    /// Lists the trace that a file belongs to, if that is made of several.
    pub(crate) files_around: fn(&Input) -> Option<TraceFiles>,
    /// Whether a file makes the whole folder that it lies in a trace.
    pub(crate) marks_folder: Option<fn(&Input) -> bool>,
    /// What an interrupted profiler has left out of such a folder.
    pub(crate) lack: fn(&Input) -> Option<Problem>,
    pub(crate) run_form: Option<RunForm>,
    pub(crate) copies: Option<Copies>,
    /// Whether a folder holds files of this format that are not the user's traces.
    pub(crate) ignores_folder: fn(&Path) -> bool,
}

/// One of the forms in which a profiler writes the same run, under names that differ only in their
/// endings.
#[derive(Debug)]
pub(crate) struct RunForm {
    /// A search keeps the form of the lowest rank.
    pub rank: u8,
    pub endings: &'static [&'static str],
}

impl RunForm {
    /// `path` without its ending, and without `.gz` or `.zst` after that.
    pub fn prefix_of<'a>(&self, path: &'a Path) -> Option<&'a str> {
        let path = path.to_str()?;
        let plain = path.strip_suffix(".gz").or(path.strip_suffix(".zst")).unwrap_or(path);
        self.endings.iter().find_map(|ending| plain.strip_suffix(ending))
    }
}

/// The files that repeat a trace of this format, and that a search therefore leaves out.
#[derive(Debug)]
pub(crate) struct Copies {
    /// The ending of the trace's own file name.
    pub of_ending: &'static str,
    /// The endings of copies whose name is otherwise the trace's.
    pub same_stem: &'static [&'static str],
    /// The endings of copies of any name in the trace's folder.
    pub same_folder: &'static [&'static str],
}

/// A trace that is made of several files.
#[derive(Debug)]
pub struct TraceFiles {
    /// Set if the trace is the whole folder, and goes by its name.
    pub folder: Option<PathBuf>,
    /// The file to decode; the reader finds the others beside it.
    pub main_file: PathBuf,
    /// Every file that a decode reads, `main_file` included.
    pub files: Vec<PathBuf>,
}

impl TraceFormat {
    /// A format whose traces are single files.
    pub(crate) const fn new(
        name: &'static str,
        description: &'static str,
        recognize: RecognizeFn,
        read: ReadFn,
    ) -> Self {
        Self {
            name,
            description,
            recognize,
            read,
            is_tried_first: false,
            recognize_named: None,
            files_around: |_| None,
            marks_folder: None,
            lack: |_| None,
            run_form: None,
            copies: None,
            ignores_folder: |_| false,
        }
    }

    /// The trace that a file is part of; `None` if the file is a trace by itself, or if its folder
    /// cannot be listed.
    pub fn files_of(&self, input: &Input) -> Option<TraceFiles> {
        input.is_file().then(|| (self.files_around)(input))?
    }

    /// Why a search should pass over the trace that this file belongs to.
    pub fn lack_of(&self, input: &Input) -> Option<Problem> {
        (self.lack)(input)
    }

    /// What the paths of all forms of this file's run start with, and the rank of this form.
    pub fn run_of<'a>(&self, path: &'a Path) -> Option<(&'a str, u8)> {
        let form = self.run_form.as_ref()?;
        Some((form.prefix_of(path)?, form.rank))
    }

    /// Changes when any file of the trace changes, comes or goes.
    pub fn stamp(&self, input: &Input) -> io::Result<Stamp> {
        let stamp = input.stamp()?;
        let Some(TraceFiles { files, .. }) = self.files_of(input) else { return Ok(stamp) };
        let stamps =
            files.iter().map(|path| Ok((path.file_name(), input.neighbour(path).stamp()?)));
        Ok(Stamp::of_version(stamp.bytes, stamps.collect::<io::Result<Vec<_>>>()?))
    }

    pub fn decode(&self, input: &Input, options: &DecodeOptions) -> Result<Trace> {
        self.decode_version(input, self.stamp(input)?, options)
    }

    /// Fails with `changed` unless the file still has the stamp `version` when it has been read.
    pub fn decode_version(
        &self,
        input: &Input,
        version: Stamp,
        options: &DecodeOptions,
    ) -> Result<Trace> {
        let trace = (self.read)(input, options);
        if self.stamp(input)? != version {
            return Err(Code::Changed.into());
        }
        trace
    }
}
