//! Bytes in, a decoded trace out. Internal to tracesql: nothing here is a stable API.
//!
//! [`identify`] finds a file's [`TraceFormat`], and [`TraceFormat::decode`] runs its reader. Every
//! reader fills a draft with records in file order; `assemble` then gives them kinds, trees and
//! links.
//!
//! The modules are listed in layers. Each imports only from those above it, and by their own paths.

mod problem;

mod json;
mod protobuf;

mod input;

mod model;

mod dialect;

mod options;

pub mod structure;

mod assemble;

mod format;
pub mod peaks;
pub mod xla;

pub mod formats;

#[cfg(test)]
mod testing;

pub use dialect::{Dialect, DialectError, kernel_category};
pub use format::{TraceFiles, TraceFormat};
pub use formats::{
    format_named, formats, identify, identify_named, is_ignored_folder, looks_like_torch,
    select_files,
};
pub use input::{
    CsvReader, Decimal, Input, Limits, LineReader, NumberStyle, ReadAt, Stamp, TemporaryFile,
    Volume, read_stream_text,
};
pub use model::{
    Counter, CounterValue, Derive, Dispatch, Dispatches, Event, EventId, Extension, Family,
    Feature, Features, Kind, Label, SharedStrings, StrId, Trace, TraceInfo,
};
pub use options::{DecodeOptions, DecodePool};
pub use problem::{Code, Problem, ReadError, Severity};
