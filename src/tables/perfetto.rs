//! The private tables behind Perfetto's views. They give ids to what the core tables only name.

use tracesql_readers::formats::perfetto;
use tracesql_readers::structure::{Flow, Flows, Track, Tracks};
use tracesql_readers::{EventId, StrId, Trace};

use super::definition::{Define, Grain, OfEvents, Row, Table};

pub(super) fn tables() -> Vec<Table> {
    vec![slices(), tracks(), samples(), flows()]
}

/// An id that no other trace has, made as those of events are.
fn id_at<S>(row: &Row<'_, S>, index: usize) -> Option<i64> {
    row.id(EventId::new(index))
}

fn id_of<S>(row: &Row<'_, S>, track: Track) -> Option<i64> {
    id_at(row, row.trace.derive::<Tracks>().number(track)?)
}

/// The rows are the events themselves.
struct Slices;

impl OfEvents for Slices {
    fn event_id(&self, _: &Trace, index: usize) -> EventId {
        EventId::new(index)
    }
}

fn slices() -> Table {
    let track = |row: &Row<'_, Slices>| Track::of_event(row.event());
    Define::new("_slices", "One row per event.", |_, trace| (Slices, trace.kinds.len()))
        .with(|table| table.rows_per_megabyte = 4000)
        .id()
        .name("name")
        .text("cat", "As in `events`.", |row| row.event().cat())
        .per(Grain::Label)
        .times()
        .value("depth", "As in `events`.", |row| Some(i64::from(row.event().depth())))
        .value("parent_id", "As in `events`.", |row| row.id(row.event().parent()?.id))
        .value("last_descendant_id", "As in `events`.", |row| row.id(row.event().last_descendant()))
        .value("is_async", "Whether it is on a track of its process.", move |row| {
            Some(matches!(track(&row), Track::Async { .. }))
        })
        .per(Grain::Label)
        .value("track_id", "Its track.", move |row| id_of(&row, track(&row)))
        .value("upid", "Its process.", move |row| id_of(&row, track(&row).process()))
        .value("pid", "As in `events`.", |row| row.event().pid())
        .value("tid", "As in `events`.", |row| row.event().tid())
        .text("process", "As in `events`.", |row| row.event().process_name())
        .text("thread", "As in `events`.", |row| row.event().thread_name())
        .own_text(
            "arg_set_id",
            "`trace_id`, a colon, `debug` in a Perfetto trace, and `args`.",
            |row| {
                let root = if row.file.format() == Some(perfetto::NAME) { "debug" } else { "" };
                Some(format!("{}:{root}{}", row.file.trace_id?, row.event().args()?).into())
            },
        )
        .of_args()
        .done()
}

fn tracks() -> Table {
    fn all(trace: &Trace) -> Vec<(Track, Option<StrId>)> {
        trace.derive::<Tracks>().all.clone()
    }
    Define::list("_tracks", "One row per track, and one per process.", all)
        .with(|table| table.rows_per_megabyte = 1)
        .value("id", "Its id.", |row| id_at(&row, row.index))
        .text("sort", "What it holds.", |row| {
            Some(match row.item().0 {
                Track::Process { .. } => "process",
                Track::Thread { .. } => "thread",
                Track::Async { .. } => "async",
                Track::Counter { .. } => "counter",
            })
        })
        .own_text("name", "The name of the process, thread, spans or series.", |row| {
            match *row.item() {
                (Track::Async { name, .. }, _) => row.text(name).map(Into::into),
                (Track::Counter { name, series, .. }, _) => {
                    let words = row.text(name).into_iter().chain(row.text(Some(series)));
                    Some(words.collect::<Vec<_>>().join(" ").into())
                }
                (_, name) => row.text(name).map(Into::into),
            }
        })
        .value("upid", "Its process.", |row| id_of(&row, row.item().0.process()))
        .value("pid", "As in `events`.", |row| row.item().0.pid())
        .value("tid", "As in `events`, for a thread.", |row| match row.item().0 {
            Track::Thread { tid, .. } => tid,
            _ => None,
        })
        .done()
}

fn samples() -> Table {
    Define::new("_counter_samples", "One row per row of `counters`.", |_, trace| {
        ((), trace.counters.len())
    })
    .value("id", "Its id.", |row| id_at(&row, row.index))
    .value("ts", "As in `counters`.", |row| Some(row.trace.counters[row.index].ts))
    .value("track_id", "Its track.", |row| {
        id_of(&row, Track::of_counter(row.trace, &row.trace.counters[row.index]))
    })
    .value("value", "As in `counters`.", |row| Some(row.trace.counters[row.index].value))
    .done()
}

fn flows() -> Table {
    let all: fn(&Trace) -> Vec<Flow> = |trace| trace.derive::<Flows>().rows.clone();
    Define::list("_numbered_flows", "One row per row of `flows`.", all)
        .value("id", "Its id.", |row| id_at(&row, row.index))
        .value("from_id", "As in `flows`.", |row| row.id(row.item().from))
        .value("to_id", "As in `flows`.", |row| row.id(row.item().to))
        .done()
}
