//! The list of formats, and how a file finds its own.

use crate::input::Head;
use crate::problem::{Code, ReadError, Result};
use crate::{
    DecodeOptions, Input, Stamp, Trace, native, ninja, protobuf, rocprof_compute, tileops,
    trace_event, xplane,
};

/// A file format and its reader.
#[derive(Debug)]
pub struct Format {
    /// As in `traces.format`.
    pub name: &'static str,
    /// Reads no more than it takes to tell whether the file is of this format.
    pub(crate) recognize: fn(&Input, &Head) -> Result<bool>,
    pub(crate) read: fn(&Input, &DecodeOptions) -> Result<Trace>,
}

/// In the order in which they are tried.
static FORMATS: &[&Format] = &[
    &rocprof_compute::FORMAT,
    &native::rocprof::FORMAT,
    &trace_event::FORMAT,
    &xplane::FORMAT,
    &native::nsys::FORMAT,
    &ninja::FORMAT,
    &tileops::FORMAT,
];

impl Format {
    pub fn named(name: &str) -> Option<&'static Self> {
        FORMATS.iter().copied().find(|format| format.name == name)
    }

    pub fn decode(&self, input: &Input, options: &DecodeOptions) -> Result<Trace> {
        self.decode_version(input, input.stamp()?, options)
    }

    /// Fails unless the file is still of that version when it has been read.
    pub fn decode_version(
        &self,
        input: &Input,
        version: Stamp,
        options: &DecodeOptions,
    ) -> Result<Trace> {
        let trace = (self.read)(input, options);
        if input.stamp()? != version {
            return Err(Code::Changed.into());
        }
        trace
    }
}

/// Finds a file's format from its content. A file of none is `empty_file` or `not_a_trace`.
pub fn identify(input: &Input) -> Result<&'static Format> {
    let head = Head::read(input)?;
    for format in FORMATS {
        if (format.recognize)(input, &head)? {
            return Ok(format);
        }
    }
    Err(refusal(input, &head))
}

/// As [`identify`], for a file that the user named: it is worth searching to its end for a report.
pub fn identify_named(input: &Input) -> Result<&'static Format> {
    identify(input).or_else(|error| {
        let is_report = error.code() == Code::NotATrace
            && tileops::has_title(input, &Head::read(input)?, u64::MAX)?;
        if is_report { Ok(&tileops::FORMAT) } else { Err(error) }
    })
}

/// Whether a file opens as PyTorch's profiler writes it: a guess for those who cannot wait.
pub fn looks_like_torch(input: &Input) -> bool {
    let has_key = |head: Head| memchr::memmem::find(&head.bytes, b"\"schemaVersion\"").is_some();
    Head::read(input).is_ok_and(has_key)
}

fn refusal(input: &Input, head: &Head) -> ReadError {
    let text = head.text();
    if text.is_empty() && head.is_whole() {
        return Code::EmptyFile.into();
    }
    let extension = input.path().extension().and_then(|extension| extension.to_str());
    let found = if text.starts_with(b"version https://git-lfs") {
        "a Git LFS pointer; fetch the file with `git lfs pull`"
    } else if text.starts_with(b"NVIDIA Tegra Profiler") || extension == Some("nsys-rep") {
        "an Nsight Systems report, a closed format; export it with `nsys export --type sqlite FILE`"
    } else if matches!(extension, Some("pftrace" | "perfetto-trace"))
        || protobuf::opens_like_perfetto(&head.bytes)
    {
        "a Perfetto protobuf; convert it with `traceconv json FILE trace.json`"
    } else if text.starts_with(b"PK\x03\x04") || text.get(257..262) == Some(b"ustar") {
        "an archive; unpack it and attach the folder"
    } else if text.starts_with(b"<") {
        "a web page or XML; download the raw file"
    } else if text.starts_with(b"{") {
        "a JSON object without a \"traceEvents\" array"
    } else if text.starts_with(b"[") {
        "an array in which no item has a \"ph\""
    } else {
        "no format that tracesql reads; `tracesql --help` lists them"
    };
    ReadError::new(Code::NotATrace, format!("found {found}"))
}
