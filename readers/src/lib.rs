//! Bytes in, a decoded trace out. Internal to tracesql: nothing here is a stable API.
//!
//! [`identify`] finds a file's [`Format`], and [`Format::decode`] runs its reader. Every reader
//! fills a draft with records in file order; `assemble` then gives them kinds, trees and links.

mod assemble;
mod dialect;
mod format;
mod input;
mod json;
mod model;
mod native;
mod ninja;
mod options;
pub mod peaks;
mod problem;
mod protobuf;
mod rocprof_compute;
mod sheet;
mod sheet_stream;
pub mod structure;
#[cfg(test)]
mod testing;
mod tileops;
mod trace_event;
pub mod xla;
mod xplane;

pub use dialect::{Dialect, DialectError, Family};
pub use format::{Format, identify, identify_named, looks_like_torch};
pub use input::{Input, Stamp};
pub use model::{Counter, Event, EventId, Kind, Label, SharedStrings, StrId, Trace, TraceInfo};
pub use ninja::BuildStep;
pub use options::{DecodeOptions, Workers};
pub use problem::{Code, Problem, ReadError, Severity};
pub use rocprof_compute::{Dispatch, Workload, WorkloadFiles};
pub use sheet::{Sheet, SheetRow};
pub use tileops::Benchmark;
