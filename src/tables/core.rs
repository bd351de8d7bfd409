//! The core tables, which every format fills.

use tracesql_readers::structure::Flows;
use tracesql_readers::{Counter, EventId, Feature, Problem, Severity, Trace};

use super::definition::{Define, Grain, Needs, OfEvents, Row, Table};
use crate::sources::{Content, TraceFile};

pub(super) fn tables() -> Vec<Table> {
    vec![events(), traces(), counters(), flows(), problems(), features()]
}

/// The rows are the events themselves.
struct AllEvents;

impl OfEvents for AllEvents {
    #[inline]
    fn event_id(&self, _: &Trace, index: usize) -> EventId {
        EventId::new(index)
    }
}

fn events() -> Table {
    const LETTERS: &str = "BIRSXbin";
    let doc = "One row per slice, begin/end pair or instant.";
    Define::new("events", doc, |_, trace| (AllEvents, trace.kinds.len()))
        .with(|table| table.rows_per_megabyte = 4000)
        .id()
        .text("ph", "The phase of its first record: `X` for a slice, `B` or `b` for a pair, `i` for an instant.", |row| {
            let ph = row.event().label().ph;
            LETTERS.bytes().position(|letter| letter == ph).map(|at| &LETTERS[at..=at])
        })
        .per(Grain::Label)
        .text("cat", "The category, as in the file; NULL in formats without one.", |row| row.event().cat())
        .per(Grain::Label)
        .name("name")
        .kind()
        .times()
        .value("self_dur", "`dur` less the time that its direct children cover, in ns.", |row| row.event().self_dur())
        .value("pid", "The process. An id that is text in the file gets a negative number.", |row| row.event().pid())
        .value("tid", "The thread. An id that is text in the file gets a negative number, as in `pid`.", |row| row.event().tid())
        .text("process", "The name of the process.", |row| row.event().process_name())
        .text("thread", "The name of the thread.", |row| row.event().thread_name())
        .value("depth", "The number of its ancestors.", |row| Some(i64::from(row.event().depth())))
        .value("parent_id", "The event that it nests in; NULL at a root.", |row| row.id(row.event().parent()?.id))
        .value("last_descendant_id", "Its subtree is the ids from `id` to this; `id` itself for a leaf.", |row| row.id(row.event().last_descendant()))
        .links()
        .placement()
        .value("correlation", "The number that a runtime call shares with its device work.", |row| row.event().correlation())
        .text("detail", "`args.detail`: in Clang traces the template, header or symbol.", |row| row.event().detail())
        .own_text("args", "All arguments as JSON text; NULL if there are none. Read them with `->>` and `json_get_int`.", |row| row.event().args())
        .of_args()
        .done()
}

fn traces() -> Table {
    Define::new(
        "traces",
        "One row per attached trace. `trace_id` counts from 0 in the order attached.",
        |_, _| ((), 1),
    )
    .with(|table| (table.needs, table.rows_per_megabyte) = (Needs::File, 0))
    .file_text("path", "The path as given or found.", |file| Some(file.path.as_str().into()))
    .file_text(
        "name",
        "The path below the directory that it was found in, else the file's name.",
        |file| Some(file.name.as_str().into()),
    )
    .file_text("label", "The `LABEL` of a `LABEL=PATH` argument, else `name`.", |file| {
        Some(file.label_or_name().into())
    })
    .file_value("labelled", "Whether a label was given.", |file| Some(file.label.is_some()))
    .file_text("format", "The file format, such as `trace-event` or `xplane`.", |file| {
        file.format().map(Into::into)
    })
    .text(
        "dialect",
        "The producer, such as `torch` or `clang`; NULL for formats without events.",
        |row| row.trace.info.dialect.as_deref(),
    )
    .value(
        "rank",
        "The process's rank in a distributed job; NULL for a file that merges labelled ranks.",
        |row| row.trace.info.rank,
    )
    .value("world_size", "The number of ranks in the distributed job.", |row| {
        row.trace.info.world_size
    })
    .text("host", "The name of the machine.", |row| row.trace.info.host.as_deref())
    .text("device", "The name of the accelerator.", |row| row.trace.info.device.as_deref())
    .value(
        "base_time_ns",
        "Add it to `ts` for Unix time; NULL where the file does not say.",
        |row| row.trace.info.base_time_ns,
    )
    .file_value("file_bytes", "The size on disk.", |file| Some(file.file_bytes as i64))
    .value("event_count", "The number of the trace's rows in `events`.", |row| {
        Some(row.trace.info.event_count as i64)
    })
    .value("start_ts", "The first start of an event, in ns.", |row| row.trace.info.start_ts)
    .value("end_ts", "The last end of an event, in ns.", |row| row.trace.info.end_ts)
    .text("metadata", "The file's other top-level members, as JSON. It can hold secrets.", |row| {
        row.trace.info.metadata.as_deref()
    })
    .done()
}

/// For reports that say what else suits the traces.
fn features() -> Table {
    let features = [
        ("device_work", Feature::DeviceWork),
        ("launches", Feature::Launches),
        ("collectives", Feature::Collectives),
        ("ranges", Feature::Ranges),
        ("marks", Feature::Marks),
        ("python_frames", Feature::PythonFrames),
        ("graphs", Feature::Graphs),
        ("allocations", Feature::Allocations),
        ("hw_counters", Feature::HardwareCounters),
        ("kernel_metrics", Feature::KernelMetrics),
        ("measured_points", Feature::MeasuredPoints),
        ("compilation", Feature::Compilation),
        ("memory_blocks", Feature::MemoryBlocks),
    ];
    let table = Define::new("_features", "One row per trace: what it holds.", |_, _| ((), 1))
        .with(|table| (table.needs, table.rows_per_megabyte) = (Needs::File, 0))
        .file_text("label", "As in `traces`.", |file| Some(file.label_or_name().into()))
        .file_value("labelled", "As in `traces`.", |file| Some(file.label.is_some()))
        .value("rank", "As in `traces`.", |row| row.trace.info.rank);
    let table = features.into_iter().fold(table, |table, (name, feature)| {
        let doc = "Whether the trace has this feature.";
        table.value(name, doc, move |row| Some(row.trace.info.features.contains(feature)))
    });
    table.done()
}

fn counters() -> Table {
    fn counter<'a>(row: &Row<'a, ()>) -> &'a Counter {
        &row.trace.counters[row.index]
    }
    Define::new("counters", "One row per sample of a counter's series.", |_, trace| {
        ((), trace.counters.len())
    })
    .value("pid", "The process.", |row| row.trace.counter_pid(counter(&row)))
    .text("name", "The counter; `name[id]` if it has an id.", |row| row.text(counter(&row).name))
    .text("series", "The key in the record's `args`.", |row| row.text(Some(counter(&row).series)))
    .value("ts", "The time of the sample, in ns.", |row| Some(counter(&row).ts))
    .value("value", "The sample.", |row| Some(counter(&row).value))
    .done()
}

fn flows() -> Table {
    Define::list("flows", "One row per arrow from one event to another.", |trace| {
        trace.derive::<Flows>().rows.clone()
    })
    .own_text("flow_id", "The flow's id, as text.", |row| row.item().id(row.trace))
    .text("cat", "The flow's category.", |row| row.text(row.item().label.cat))
    .text("name", "The flow's name.", |row| row.text(row.item().label.name))
    .value("from_id", "The event at which the arrow starts.", |row| row.id(row.item().from))
    .value("to_id", "The event at which the arrow ends.", |row| row.id(row.item().to))
    .done()
}

fn problems() -> Table {
    let list = |file: &TraceFile, trace: &Trace| {
        let problems: Vec<Problem> = match &file.content {
            Content::PassedOver(refusal) => vec![refusal.clone()],
            Content::Trace(_) => {
                trace.problems.iter().chain(&trace.derive::<Flows>().dangling).cloned().collect()
            }
        };
        let count = problems.len();
        (problems, count)
    };
    let doc = "All that was repaired, skipped or left unknown: one row per file and code. \
               A file that was passed over in a directory has a row with a NULL `trace_id`.";
    Define::new("problems", doc, list)
        .with(|table| {
            table.covers = |_| true;
            table.rows_per_megabyte = 0;
        })
        .file_text("path", "The file.", |file| Some(file.path.as_str().into()))
        .text("severity", "`note`, `hint` or `warning`.", |row| {
            // What would be an error in a named file only has a search pass over it.
            let severity = Some(row.item().code.severity()).filter(|&it| it != Severity::Error);
            Some(severity.unwrap_or(Severity::Note).name())
        })
        .text("code", "The sort of problem, such as `truncated`.", |row| {
            Some(row.item().code.name())
        })
        .value("count", "The number of records affected.", |row| Some(row.item().count as i64))
        .value(
            "first_offset",
            "The byte of the decompressed text at which the first affected record starts.",
            |row| Some(row.item().first_offset? as i64),
        )
        .text("message", "What was found, and what was done about it.", |row| {
            Some(&row.item().message)
        })
        .done()
}
