//! What workloads and benchmark reports hold, for the views on counters and rooflines.

use tracesql_readers::{Benchmark, Dispatch, EventId, Trace, Workload};

use super::definition::{Define, Grain, OfEvents, Row, Table};

pub(super) fn tables() -> Vec<Table> {
    vec![dispatches(), counter_values(), benchmarks()]
}

struct Dispatches;

impl OfEvents for Dispatches {
    fn event_id(&self, trace: &Trace, index: usize) -> EventId {
        trace.workload.dispatches[index].event
    }
}

fn dispatches() -> Table {
    fn dispatch<'a>(row: &Row<'a, Dispatches>) -> &'a Dispatch {
        &row.trace.workload.dispatches[row.index]
    }
    Define::new("_dispatches", "One row per dispatch of a workload.", |_, trace| {
        (Dispatches, trace.workload.dispatches.len())
    })
    .with(|table| table.covers = |format| format == Some(Workload::FORMAT))
    .id()
    .value("dispatch_id", "As in the file.", |row| dispatch(&row).dispatch_id)
    .name("name")
    .value("device", "The GPU's id.", |row| row.event().device())
    .value("ts", "The start, in ns.", |row| dispatch(&row).ts)
    .value("dur", "The length, in ns.", |row| row.event().dur())
    .value("grid_size", "Work-items in all.", |row| dispatch(&row).grid_size)
    .value("workgroup_size", "Work-items per group.", |row| dispatch(&row).workgroup_size)
    .text("arch", "Such as `gfx942`.", |row| row.trace.workload.arch.as_deref())
    .value("lds_banks", "Per compute unit.", |row| Some(row.trace.workload.lds_banks))
    .done()
}

fn counter_values() -> Table {
    /// The rows run through all counters of one dispatch, then those of the next.
    fn cell(trace: &Trace, index: usize) -> (&Dispatch, usize) {
        let count = trace.workload.counter_names.len();
        (&trace.workload.dispatches[index / count], index % count)
    }
    let doc = "One row per dispatch and counter of its workload, collected for it or not.";
    Define::new("_counter_values", doc, |_, trace| {
        ((), trace.workload.dispatches.len() * trace.workload.counter_names.len())
    })
    .value("id", "The dispatch.", |row| row.id(cell(row.trace, row.index).0.event))
    .text("counter", "Its name.", |row| {
        Some(&row.trace.workload.counter_names[cell(row.trace, row.index).1])
    })
    .value("value", "NULL if it was not collected.", |row| {
        let (dispatch, counter) = cell(row.trace, row.index);
        dispatch.value(counter)
    })
    .with(|table| {
        table.covers = |format| format == Some(Workload::FORMAT);
        table.rows_per_megabyte = 100_000;
        // The formulas want forty counters of thousands: a filter on the name runs once for each.
        for column in table.columns.iter_mut().filter(|column| column.name == "counter") {
            column.grain = Grain::Label;
        }
        table.keys = |part, rows, grain, keys| match grain {
            Grain::Label => {
                keys.extend(rows.iter().map(|&row| cell(&part.trace, row as usize).1 as u32))
            }
            _ => keys.extend(rows),
        };
    })
    .done()
}

fn benchmarks() -> Table {
    fn benchmark<'a>(row: &Row<'a, ()>) -> &'a Benchmark {
        &row.trace.benchmarks[row.index]
    }
    Define::new("_benchmarks", "One row per row of a report.", |_, trace| {
        ((), trace.benchmarks.len())
    })
    .with(|table| table.covers = |format| format == Some(Benchmark::FORMAT))
    .value("id", "It rises in file order.", |row| row.id(EventId::new(row.index)))
    .text("name", "The op.", |row| row.text(benchmark(&row).name))
    .text("variant", "The implementation.", |row| row.text(benchmark(&row).variant))
    .own_text("params", "A JSON object.", |row| Some(benchmark(&row).params.as_str().into()))
    .text("dtype", "As the report spells it.", |row| benchmark(&row).dtype.as_deref())
    .text("roof_pipe", "Of `compute_roof`.", |row| Some(benchmark(&row).roof.as_ref()?.0.name()))
    .text("roof_dtype", "Of `compute_roof`.", |row| Some(&benchmark(&row).roof.as_ref()?.1))
    .value("dur", "In ns.", |row| benchmark(&row).dur)
    .value("flops", "Of one call.", |row| benchmark(&row).flops)
    .value("bytes", "Of one call.", |row| benchmark(&row).bytes)
    .value("tflops_per_s", "The FLOP rate.", |row| benchmark(&row).tflops_per_s)
    .value("gb_per_s", "The byte rate.", |row| benchmark(&row).gb_per_s)
    .done()
}
