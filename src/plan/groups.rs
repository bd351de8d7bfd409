//! Where the traces do not all fit in memory, runs a part on as many at a time as do. Its joins,
//! windows and aggregates then hold no more than those traces' rows, and its scans share their decodes.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DataFusionError, Result};
use datafusion::config::ConfigOptions;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use futures::{StreamExt, TryStreamExt};

use super::{PartRunner, PerTrace, Plan, is_per_trace, restrict_to_files, run_alone, scans_of};
use crate::sources::{Run, TraceFile};
use crate::tables::Scan;

#[derive(Debug)]
pub(super) struct InBatches;

impl PhysicalOptimizerRule for InBatches {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        let split = |plan: Plan| match TraceGroups::of(&plan) {
            Some(groups) => PerTrace::leaf(plan, groups).map(Transformed::yes),
            None => Ok(Transformed::no(plan)),
        };
        Ok(plan.transform_down(split)?.data)
    }

    fn name(&self) -> &str {
        "traces_in_batches"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// Whether this step holds rows until its input ends, or reads several tables.
fn gains_by_groups(plan: &Plan) -> bool {
    let is_final = |aggregate: &AggregateExec| *aggregate.mode() != AggregateMode::Partial;
    plan.children().len() > 1
        || plan.downcast_ref().is_some_and(is_final)
        || plan.is::<WindowAggExec>()
        || plan.is::<BoundedWindowAggExec>()
}

#[derive(Debug)]
struct TraceGroups {
    run: Arc<Run>,
    groups: Vec<TraceGroup>,
    /// Whether several scans read rows, and should share their decodes.
    holds_files: bool,
}

/// Traces that are in flight together.
#[derive(Clone, Debug, Default)]
pub(super) struct TraceGroup {
    trace_ids: foldhash::HashSet<Option<i64>>,
    /// The files whose rows are read.
    pub files: Vec<Arc<TraceFile>>,
    bytes: usize,
}

impl TraceGroup {
    pub fn has(&self, file: &TraceFile) -> bool {
        self.trace_ids.contains(&file.trace_id)
    }
}

/// A group is expected to take at most `room` bytes, unless it has only one trace.
pub(super) fn groups_of(scans: &[&Scan], room: usize) -> Vec<TraceGroup> {
    let mut traces = BTreeMap::<_, Vec<&Arc<TraceFile>>>::new();
    for scan in scans {
        let needs_rows = scan.needs_rows();
        for file in scan.files.iter() {
            let files = traces.entry(file.trace_id).or_default();
            if needs_rows && !files.iter().any(|known| Arc::ptr_eq(known, file)) {
                files.push(file);
            }
        }
    }
    let (mut groups, mut group) = (Vec::new(), TraceGroup::default());
    for (trace_id, files) in traces {
        let needed: usize = files.iter().map(|file| file.expected_memory as usize).sum();
        if group.bytes > 0 && group.bytes + needed > room {
            groups.push(std::mem::take(&mut group));
        }
        group.trace_ids.insert(trace_id);
        group.files.extend(files.into_iter().cloned());
        group.bytes += needed;
    }
    groups.push(group);
    groups
}

impl TraceGroups {
    fn of(plan: &Plan) -> Option<Self> {
        // What merely streams stays above the part.
        if !gains_by_groups(plan) || !is_per_trace(plan) {
            return None;
        }
        let scans = scans_of(plan);
        let run = Arc::clone(&scans.first()?.run);
        let groups = groups_of(&scans, run.store.budget().in_flight);
        let fits =
            groups.iter().map(|group| group.bytes).sum::<usize>() <= run.store.budget().cache;
        let holds_files = scans.iter().filter(|scan| scan.needs_rows()).count() > 1;
        (groups.len() > 1 && !fits).then_some(Self { run, groups, holds_files })
    }
}

impl fmt::Display for TraceGroups {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "InBatches: count={}", self.groups.len())
    }
}

impl PartRunner for TraceGroups {
    fn run(&self, plan: &Plan, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (schema, plan, run) = (plan.schema(), Arc::clone(plan), Arc::clone(&self.run));
        let holds_files = self.holds_files;
        let run_group = move |group: TraceGroup| {
            let (plan, run, context) = (Arc::clone(&plan), Arc::clone(&run), Arc::clone(&context));
            async move {
                let files = if holds_files { group.files.clone() } else { Vec::new() };
                let held =
                    run.load_all(files, context.session_config().target_partitions()).await?;
                let share = restrict_to_files(&plan, |file| group.has(file))?;
                Ok::<_, DataFusionError>(run_alone(share, context)?.inspect(move |_| {
                    let _until_the_rows_end = &held;
                }))
            }
        };
        let rows = futures::stream::iter(self.groups.clone()).then(run_group).try_flatten();
        Ok(Box::pin(RecordBatchStreamAdapter::new(schema, rows)))
    }
}
