//! The events of lld's traces.

use tracesql_readers::{Family, Trace};

use super::clang::AllEvents;
use super::names::of_builds;
use crate::sources::{TraceFile, unpacked};
use crate::tables::definition::{Define, Table};

pub(super) const TRACE_ENDING: &str = ".time-trace";

pub(super) fn table() -> Table {
    let rows = |_: &TraceFile, trace: &Trace| AllEvents::if_of(Family::Lld, trace);
    of_builds(Define::new("_link_events", "One row per event of a trace of lld.", rows))
        .with(|table| table.covers = |format| format == Some("trace-event"))
        .file_text("output", "The file that was linked.", |file| {
            Some(unpacked(&file.name).strip_suffix(TRACE_ENDING).unwrap_or(&file.name).into())
        })
        .name("name")
        .kind()
        .times()
        .text("detail", "As in `events`.", |row| row.event().detail())
        .value("count", "The number of events that a `Total` row sums, from `args.count`.", |row| {
            row.event().integer_arg("count")
        })
        .of_args()
        .done()
}
