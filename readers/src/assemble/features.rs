//! Finds the features that show in a trace's events.

use crate::model::{Family, Feature, Features, Kind, Trace};
use crate::structure::{
    ALLOCATION_NAME, Frame, Mark, STEP_KEY, has_shape, is_graph_launch, step_number, steps,
};

/// Shapes are on all ops with arguments or on none, so the first few ops tell.
const OPS_TO_SAMPLE: usize = 1000;

/// Returns them together with the features that the reader has set.
pub(super) fn find(trace: &Trace) -> Features {
    let family = trace.info.family;
    let named = |test: fn(&str) -> bool| trace.per_label(test).contains(&true);
    let mut ops = trace.events_of(|kind| kind == Kind::Op).take(OPS_TO_SAMPLE);
    let has_work = trace.kinds.iter().any(|kind| kind.is_device_work());
    let has_shapes =
        trace.info.features.contains(Feature::Shapes) || trace.has_args() && ops.any(has_shape);
    let has_steps = named(|name| name.starts_with("ProfilerStep#"))
        || family == Family::Xla
            && trace.args.may_have_key(STEP_KEY)
            && steps(trace).next().is_some();
    let mut annotations =
        trace.events_of(|kind| matches!(kind, Kind::Annotation | Kind::DeviceAnnotation));
    let has_ranges = annotations.any(|range| step_number(trace, range).is_none());
    let has_graphs = has_work && named(is_graph_launch);
    let tests = [
        (Feature::DeviceWork, has_work),
        (Feature::Launches, trace.links.iter().any(|link| link.launch.is_some())),
        (Feature::Collectives, trace.kinds.contains(&Kind::Collective)),
        (Feature::Ranges, has_ranges),
        (Feature::Marks, has_ranges && named(|name| Mark::parse(name).is_some())),
        (Feature::PythonFrames, named(|name| Frame::parse(name).is_some())),
        (Feature::Graphs, has_graphs),
        (Feature::EagerTime, !(has_graphs && is_mostly_in_graphs(trace))),
        (Feature::Ops, trace.kinds.contains(&Kind::Op)),
        (Feature::Shapes, has_shapes),
        (Feature::Steps, has_steps),
        (Feature::Modules, named(|name| name.starts_with("nn.Module: "))),
        (Feature::Allocations, named(|name| name == ALLOCATION_NAME)),
        (Feature::RunEvents, !trace.kinds.is_empty() && !family.is_llvm()),
        (Feature::Hlo, family == Family::Xla),
        (Feature::Compilation, family == Family::Clang),
        (Feature::Linking, family == Family::Lld),
        (Feature::Costs, has_work && has_shapes || family == Family::Xla),
    ];
    let found = tests.into_iter().filter(|(_, is_present)| *is_present).map(|(feature, _)| feature);
    trace.info.features | found.collect::<Features>()
}

fn is_mostly_in_graphs(trace: &Trace) -> bool {
    let is_graph = trace.per_label(is_graph_launch);
    let mut lead = 0;
    for work in trace.events_of(Kind::is_device_work) {
        let in_graph = work.launch().is_some_and(|launch| is_graph[launch.label_index()]);
        lead += i128::from(work.dur().unwrap_or(0)) * if in_graph { 1 } else { -1 };
    }
    lead > 0
}
