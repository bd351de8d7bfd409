//! What a trace holds, so that a user can be told why a view is empty and what suits the trace.

use crate::{Family, Kind, Trace};

/// Something that a profiler records only when asked to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    DeviceWork,
    Ops,
    Shapes,
    Steps,
    Modules,
    Allocations,
    Hlo,
    Compilation,
    BuildSteps,
    HardwareCounters,
    Benchmarks,
    /// FLOPs and bytes, measured or modelled, with the time that they took.
    Costs,
    /// Events that are no compiler's.
    RunEvents,
}

/// A set of features.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Features(u32);

impl Features {
    pub fn has(self, feature: Feature) -> bool {
        self.0 & 1 << feature as u32 != 0
    }

    pub fn with(self, feature: Feature, present: bool) -> Self {
        Self(self.0 | u32::from(present) << feature as u32)
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Shapes are on all ops with arguments or on none, so the first few tell.
const OPS_TO_SAMPLE: usize = 1000;

pub(crate) fn find(trace: &Trace) -> Features {
    let named = |test: fn(&str) -> bool| trace.per_label(test).contains(&true);
    let mut ops = trace.events_of(|kind| kind == Kind::Op).take(OPS_TO_SAMPLE);
    let features = (trace.info.features)
        .with(Feature::DeviceWork, trace.kinds.iter().any(|kind| kind.is_device_work()))
        .with(Feature::Ops, trace.kinds.contains(&Kind::Op))
        .with(
            Feature::Shapes,
            !trace.args.were_dropped && ops.any(|op| op.arg("Input Dims").is_known()),
        )
        .with(Feature::Steps, named(|name| name.starts_with("ProfilerStep#")))
        .with(Feature::Modules, named(|name| name.starts_with("nn.Module: ")))
        .with(Feature::Allocations, named(|name| name == "[memory]"))
        .with(Feature::RunEvents, !trace.kinds.is_empty() && trace.info.family != Family::Clang)
        .with(Feature::Hlo, trace.info.family == Family::Xla)
        .with(Feature::Compilation, trace.info.family == Family::Clang);
    let has_modelled_work = features.has(Feature::DeviceWork) && features.has(Feature::Shapes);
    features.with(Feature::Costs, has_modelled_work || trace.info.family == Family::Xla)
}
