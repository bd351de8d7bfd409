//! Private tables for the GPU views: device work and its causes, with the links resolved.

use std::borrow::Cow;

use tracesql_readers::structure::{IterationKernel, iteration_kernels, module_class, step_number};
use tracesql_readers::{Event, EventId, Kind, Trace};

use super::definition::{Define, OfEvents, Row, Table};

pub(super) fn tables() -> Vec<Table> {
    vec![work(), ops(), module_calls(), steps(), iterations()]
}

/// The op that describes a collective is a few levels above its launch.
const NEAR_ANCESTORS: usize = 64;

struct Work;

impl OfEvents for Work {
    fn event_id(&self, trace: &Trace, index: usize) -> EventId {
        trace.work()[index]
    }
}

fn work() -> Table {
    fn step<'a>(row: &Row<'a, Work>) -> Option<Event<'a>> {
        Some(row.trace.event(row.trace.steps_of_work()[row.index]?))
    }
    Define::new("_work", "One row per piece of device work.", |_, trace| (Work, trace.work().len()))
        .id()
        .kind()
        .name("name")
        .times()
        .placement()
        .links()
        .text("op", "The name of its op.", |row| row.event().op()?.name())
        .text("launch", "The name of its launch.", |row| row.event().launch()?.name())
        .value("launch_ts", "The start of its launch.", |row| Some(row.event().launch()?.ts()))
        .value("launch_dur", "The length of its launch.", |row| row.event().launch()?.dur())
        .text("module", "The class of the innermost module call around its launch.", |row| {
            module_class(row.trace.event(row.trace.modules().of_work[row.index]?).name()?)
        })
        .value("step_id", "The step in which its launch starts.", |row| row.id(step(&row)?.id))
        .value("step", "That step's number.", |row| step_number(step(&row)?.name()?))
        .value("bytes", "`args.bytes`.", |row| row.event().integer_arg("bytes"))
        .of_args()
        .own_text("collective_args", "The `args` that describe its collective: its own, or those of an op around its launch.", |row| {
            let ops = row.event().op().into_iter().flat_map(|op| std::iter::once(op).chain(op.ancestors().take(NEAR_ANCESTORS)));
            let mut candidates = std::iter::once(row.event()).chain(ops.filter(|op| op.kind() == Kind::Op));
            candidates.find(|event| ["Collective name", "In msg nelems"].iter().any(|key| event.text_arg(key).is_some()))?.args()
        })
        .of_args()
        .value("rank", "As in `traces`.", |row| row.trace.info.rank)
        .value("base_time_ns", "As in `traces`.", |row| row.trace.info.base_time_ns)
        .done()
}

struct Ops;

impl OfEvents for Ops {
    fn event_id(&self, trace: &Trace, index: usize) -> EventId {
        trace.ops()[index].id
    }
}

fn ops() -> Table {
    fn list(key: &'static str) -> impl for<'a> Fn(Row<'a, Ops>) -> Option<Cow<'a, str>> {
        move |row| row.event().compact_arg(key).map(Cow::from)
    }
    Define::new("_ops", "One row per op.", |_, trace| (Ops, trace.ops().len()))
        .id()
        .name("op")
        .times()
        .value("pid", "Its process.", |row| row.event().pid())
        .value("tid", "Its thread.", |row| row.event().tid())
        .own_text("input_dims", "`Input Dims`.", list("Input Dims"))
        .of_args()
        .own_text("input_types", "`Input type`.", list("Input type"))
        .of_args()
        .own_text("input_strides", "`Input Strides`.", list("Input Strides"))
        .of_args()
        .own_text("concrete_inputs", "`Concrete Inputs`.", list("Concrete Inputs"))
        .of_args()
        .value("kernel_count", "The work whose op it is.", |row| {
            Some(i64::from(row.trace.ops()[row.index].own_count))
        })
        .value("self_gpu_dur", "The busy time of that work.", |row| {
            row.trace.ops()[row.index].own_busy
        })
        .value("gpu_dur", "The busy time of all work whose launch it holds.", |row| {
            row.trace.ops()[row.index].busy
        })
        .done()
}

fn module_calls() -> Table {
    Define::new("_module_calls", "One row per call of an nn.Module.", |_, trace| {
        ((), trace.modules().calls.len())
    })
    .text("module", "Its class.", |row| {
        module_class(row.trace.event(row.trace.modules().calls[row.index].id).name()?)
    })
    .value("is_outermost", "Whether it is inside no other call of its class.", |row| {
        Some(row.trace.modules().is_outermost[row.index])
    })
    .value("self_gpu_dur", "The busy time of the work whose innermost module it is.", |row| {
        row.trace.modules().calls[row.index].own_busy
    })
    .value("gpu_dur", "The busy time of all work whose launch it holds.", |row| {
        row.trace.modules().calls[row.index].busy
    })
    .done()
}

impl OfEvents for Vec<EventId> {
    fn event_id(&self, _: &Trace, index: usize) -> EventId {
        self[index]
    }
}

fn steps() -> Table {
    Define::list("_steps", "One row per profiler step on the host.", |trace| {
        trace.steps().map(|step| step.id).collect()
    })
    .with(|table| table.rows_per_megabyte = 1)
    .id()
    .value("step", "Its number.", |row| step_number(row.event().name()?))
    .times()
    .done()
}

impl OfEvents for Vec<IterationKernel> {
    fn event_id(&self, _: &Trace, index: usize) -> EventId {
        self[index].id
    }
}

fn iterations() -> Table {
    Define::list(
        "_iteration_kernels",
        "One row per kernel of a whole iteration.",
        iteration_kernels,
    )
    .id()
    .times()
    .placement()
    .value("iteration", "From 1 on each device.", |row| Some(i64::from(row.item().iteration)))
    .value("differing_count", "Its iteration's distance from the typical one.", |row| {
        Some(i64::from(row.item().differing_count))
    })
    .value("is_followed", "Whether the next iteration follows with no kernel left out.", |row| {
        Some(row.item().is_followed)
    })
    .done()
}
