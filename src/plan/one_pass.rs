//! Runs the per-trace parts of several queries over one decode of each trace.
//!
//! A report has dozens of such parts. Where the traces do not all fit in memory, each part would
//! decode them again. Here all the parts run on one group of traces before the next is decoded,
//! and their rows wait in temporary files.

use std::fmt;
use std::sync::{Arc, OnceLock};

use datafusion::common::Result;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::execution::{SendableRecordBatchStream, SessionState, SpillFile, TaskContext};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, SpillMetrics};
use datafusion::physical_plan::{EmptyRecordBatchStream, SpillManager};
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;

use super::groups::{InBatches, groups_of};
use super::{
    PartRunner, PerTrace, Plan, is_per_trace, rebuilding, restrict_to_files, run_alone, scans_of,
};
use crate::error::Error;
use crate::sources::{Demand, Run};
use crate::tables::Scan;

/// Gathers the parts of the queries that are planned with it.
#[derive(Debug, Default)]
pub(crate) struct OnePass(Mutex<Vec<Arc<Part>>>);

#[derive(Debug)]
struct Part {
    plan: Plan,
    /// Set once the pass has ended well: the file of its rows, if it has any.
    rows: OnceLock<Option<Spilled>>,
}

struct Spilled(Arc<dyn SpillFile>);

impl fmt::Debug for Spilled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Spilled")
    }
}

impl OnePass {
    /// A state whose plans leave their parts to this pass.
    pub fn planner(self: &Arc<Self>, state: &SessionState) -> SessionState {
        let mut rules = state.physical_optimizers().to_vec();
        let place = rules.iter().position(|rule| rule.name() == InBatches.name());
        rules.insert(place.unwrap_or(0), Arc::clone(self) as _);
        rebuilding(state).with_physical_optimizer_rules(rules).build()
    }

    /// Runs the parts that have been gathered.
    pub async fn run(&self, run: &Arc<Run>, context: Arc<TaskContext>) -> Result<()> {
        let parts = std::mem::take(&mut *self.0.lock());
        let scans: Vec<_> = parts.iter().flat_map(|part| scans_of(&part.plan)).collect();
        let needs_args = scans.iter().any(|scan| scan.needs_args());
        for run in scans.iter().map(|scan| &scan.run).chain([run]) {
            run.set_demand(Demand { keeps_traces: false, needs_args });
        }
        // With its spare room and all that the parts derive from it, a trace takes twice its guess.
        let groups = groups_of(&scans, run.store.budget().in_flight / 2);
        run.expect_reading(
            &groups.iter().flat_map(|group| group.files.clone()).collect::<Vec<_>>(),
        );
        let new_file = |part: &Arc<Part>| {
            let file = spills(&part.plan, &context).create_in_progress_file("a report's rows")?;
            Ok(Arc::new(Mutex::new(file)))
        };
        let files: Vec<_> = parts.iter().map(new_file).collect::<Result<_>>()?;
        let threads = context.session_config().target_partitions();
        for group in groups.into_iter().map(Arc::new) {
            let _held = run.load_all(group.files.clone(), threads).await?;
            let start = |place: usize| {
                let (part, file) = (Arc::clone(&parts[place]), Arc::clone(&files[place]));
                let (group, context) = (Arc::clone(&group), Arc::clone(&context));
                SpawnedTask::spawn(async move {
                    let share = restrict_to_files(&part.plan, |file| group.has(file))?;
                    let mut rows = run_alone(share, context)?;
                    while let Some(batch) = rows.try_next().await? {
                        file.lock().append_batch(&batch)?;
                    }
                    Result::<_>::Ok(())
                })
            };
            // A part has few files here, and so cannot keep all threads busy.
            let mut outcomes =
                futures::stream::iter(0..parts.len()).map(start).buffer_unordered(threads);
            while let Some(outcome) = outcomes.next().await {
                outcome.map_err(Error::new)??;
            }
        }
        for (part, file) in parts.iter().zip(files) {
            let rows = file.lock().finish()?;
            part.rows.get_or_init(|| rows.map(Spilled));
        }
        Ok(())
    }
}

/// For rows of `plan` that wait in temporary files.
pub(crate) fn spills(plan: &Plan, context: &TaskContext) -> SpillManager {
    let metrics = SpillMetrics::new(&ExecutionPlanMetricsSet::new(), 0);
    SpillManager::new(context.runtime_env(), metrics, plan.schema())
}

impl PhysicalOptimizerRule for OnePass {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        let gather = |plan: Plan| {
            if !is_per_trace(&plan) || !scans_of(&plan).into_iter().any(Scan::needs_rows) {
                return Ok(Transformed::no(plan));
            }
            let part = Arc::new(Part { plan: Arc::clone(&plan), rows: OnceLock::new() });
            self.0.lock().push(Arc::clone(&part));
            PerTrace::leaf(plan, Gathered(part)).map(Transformed::yes)
        };
        Ok(plan.transform_down(gather)?.data)
    }

    fn name(&self) -> &str {
        "one_pass"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

#[derive(Debug)]
struct Gathered(Arc<Part>);

impl fmt::Display for Gathered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("OnePass")
    }
}

impl PartRunner for Gathered {
    fn run(&self, plan: &Plan, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        match self.0.rows.get() {
            Some(Some(Spilled(file))) => {
                spills(plan, &context).read_spill_as_stream(Arc::clone(file), None)
            }
            Some(None) => Ok(Box::pin(EmptyRecordBatchStream::new(plan.schema()))),
            // It was gathered after the pass, as the argument of a table function is.
            None => run_alone(restrict_to_files(plan, |_| true)?, context),
        }
    }
}
