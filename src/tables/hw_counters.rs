//! Dispatches and their hardware counters, for the views on counters and rooflines.

use std::sync::Arc;

use tracesql_readers::formats::ncu::{CLASSES, LaunchWork, Work};
use tracesql_readers::structure::{FORMULA_COUNTERS, FormulaCounters, formulas_for};
use tracesql_readers::{CounterValue, Dispatch, Dispatches, EventId, Trace};

use super::definition::{Define, Grain, OfEvents, Row, Table};

pub(super) const WORKLOAD: &str = "rocprof-compute";

pub(super) fn tables() -> Vec<Table> {
    vec![amd_dispatches(), nvidia_dispatches(), counter_values()]
}

fn is_amds(format: Option<&str>) -> bool {
    matches!(format, Some(WORKLOAD | "rocpd" | "rocprofv3-csv"))
}

fn is_nvidias(format: Option<&str>) -> bool {
    matches!(format, Some("ncu-rep" | "ncu-csv"))
}

/// Empty for a trace without counters.
fn dispatches_of(trace: &Trace) -> Arc<Dispatches> {
    trace.get().cloned().unwrap_or_default()
}

impl OfEvents for Arc<Dispatches> {
    fn event_id(&self, _: &Trace, index: usize) -> EventId {
        self.all[index].event
    }
}

type DispatchRow<'a> = Row<'a, Arc<Dispatches>>;

fn dispatch<'a>(row: &DispatchRow<'a>) -> &'a Dispatch {
    &row.state.all[row.index]
}

fn dispatches(name: &'static str, doc: &'static str) -> Define<Arc<Dispatches>> {
    Define::new(name, doc, |_, trace| {
        let dispatches = dispatches_of(trace);
        let count = dispatches.all.len();
        (dispatches, count)
    })
    .id()
    .value("dispatch_id", "As in the file.", |row| dispatch(&row).dispatch_id)
    .name("name")
    .value("device", "The GPU's id.", |row| row.event().device())
    .value("ts", "The start, in ns.", |row| dispatch(&row).ts)
    .value("dur", "The length, in ns.", |row| row.event().dur())
    .value("grid_size", "The number of work-items in the grid.", |row| dispatch(&row).grid_size)
    .value("workgroup_size", "The number of work-items in a workgroup.", |row| {
        dispatch(&row).workgroup_size
    })
}

fn amd_dispatches() -> Table {
    let mut table = dispatches("_dispatches", "One row per dispatch with counters on an AMD GPU.")
        .with(|table| table.covers = is_amds)
        .text("formulas", "The family of its architecture; NULL if unknown.", |row| {
            formulas_for(row.text(dispatch(&row).arch)?)
        })
        .value("lds_banks", "The number of LDS banks per compute unit.", |row| {
            Some(row.state.lds_banks)
        })
        .value("wave_size", "The lanes of a wave on RDNA.", |row| row.state.wave_size)
        .value("estimated", "As in `dispatches`.", |row| {
            Some(row.trace.derive::<FormulaCounters>().is_estimated(row.index))
        });
    for (counter, (name, hardware_names)) in FORMULA_COUNTERS.into_iter().enumerate() {
        table = table.value(name, hardware_names[0], move |row| {
            row.trace.derive::<FormulaCounters>().value(row.index, counter)
        });
    }
    table.done()
}

/// Their amounts come from the reader, which needs them for its hint and its ceilings.
fn nvidia_dispatches() -> Table {
    const CLASS_NAMES: [&str; CLASSES.len()] = [
        "vector_fp64",
        "vector_fp32",
        "vector_fp16",
        "matrix_fp64",
        "matrix_tf32",
        "matrix_fp16",
        "matrix_bf16",
        "matrix_fp8",
        "matrix_fp6",
        "matrix_fp4",
        "matrix_int8",
    ];
    fn amount(row: &DispatchRow<'_>, get: impl Fn(&Work) -> Option<i64>) -> Option<f64> {
        Some(get(&row.trace.get::<LaunchWork>()?.0[row.index])? as f64)
    }
    let mut table =
        dispatches("_nvidia_dispatches", "One row per launch that Nsight Compute profiled.")
            .with(|table| table.covers = is_nvidias)
            .value("flops", "As in `dispatches`.", |row| amount(&row, Work::flops));
    for (level, name) in ["l1_bytes", "l2_bytes", "hbm_bytes"].into_iter().enumerate() {
        table = table.value(name, "As in `dispatches`.", move |row| {
            amount(&row, |work| work.bytes()[level])
        });
    }
    for (class, name) in CLASS_NAMES.into_iter().enumerate() {
        let doc = "The operations of this pipe and type.";
        table = table.value(name, doc, move |row| amount(&row, |work| work.operations(class)));
    }
    table.done()
}

fn counter_values() -> Table {
    fn value<'a>(row: &DispatchRow<'a>) -> &'a CounterValue {
        &row.state.values[row.index]
    }
    let doc = "One row per dispatch and counter that was collected for it.";
    Define::new("_counter_values", doc, |_, trace| {
        let dispatches = dispatches_of(trace);
        let count = dispatches.values.len();
        (dispatches, count)
    })
    .value("id", "The dispatch.", |row| row.id(row.state.all[value(&row).dispatch as usize].event))
    .text("counter", "The counter's name.", |row| {
        Some(&row.state.counter_names[value(&row).counter as usize])
    })
    .value("value", "The counter's value.", |row| Some(value(&row).value))
    .with(|table| {
        table.covers = |format| is_amds(format) || is_nvidias(format);
        table.rows_per_megabyte = 100_000;
        // A query wants a few counters of thousands: a filter on the name runs once for each.
        for column in table.columns.iter_mut().filter(|column| column.name == "counter") {
            column.grain = Grain::Label;
        }
        table.keys = |of_trace, rows, grain, keys| match grain {
            Grain::Label => {
                let dispatches = dispatches_of(&of_trace.trace);
                keys.extend(rows.iter().map(|&row| dispatches.values[row as usize].counter))
            }
            _ => keys.extend(rows),
        };
    })
    .done()
}
