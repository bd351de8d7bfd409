//! Nsight Compute, which replays each kernel and records its hardware metrics. `report` and `csv`
//! read its two forms into the `collector`, which has `work` and `ceilings` interpret the `metrics`.

mod ceilings;
mod collector;
mod csv;
mod metrics;
mod numbers;
mod report;
#[cfg(test)]
mod tests;
mod work;

use crate::format::TraceFormat;
use crate::model::{Extension, vec_bytes};
pub use work::{CLASSES, Work};

pub(crate) static REPORT_FORMAT: TraceFormat = TraceFormat::new(
    "ncu-rep",
    "Reports of Nsight Compute (.ncu-rep, .ncu-repz)",
    |_, head| Ok(head.bytes.starts_with(report::MAGIC)),
    report::read,
);

pub(crate) static CSV_FORMAT: TraceFormat = TraceFormat::new(
    "ncu-csv",
    "The details page or the raw page of `ncu --csv`",
    |input, head| Ok(csv::has_header(head.text_sample(input))),
    csv::read,
);

/// An entry for each of the trace's [`Dispatches`](crate::model::Dispatches).
#[derive(Debug, Default)]
pub struct LaunchWork(pub Vec<Work>);

impl Extension for LaunchWork {
    fn heap_bytes(&self) -> usize {
        vec_bytes(&self.0)
    }
}
