//! Runs the stages of a piece from the client, and shows them in `EXPLAIN`.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::array::RecordBatch;
use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_distributed::{
    DistributedMetricsFormat, NetworkBoundaryExt, display_plan_ascii, explain_analyze,
};
use futures::{FutureExt, StreamExt, TryStreamExt};
use parking_lot::Mutex;

use super::fault::Fault;
use super::part::Part;
use super::roster::is_for_workers;
use super::stages::{Leaves, Piece};
use crate::plan::{Leaf, Plan, RowSource, relabelled, restrict_to_files, run_alone, watch_step};
use crate::sources::Run;

/// A task that was never asked for its rows sends no metrics.
const METRICS_PATIENCE: Duration = Duration::from_secs(3);

impl Piece {
    pub fn into_leaf(self) -> Plan {
        let like: Plan = match self.plan.output_partitioning().partition_count() {
            1 => Arc::clone(&self.plan),
            _ => Arc::new(CoalescePartitionsExec::new(Arc::clone(&self.plan))),
        };
        Leaf::in_place_of(&like, Running { piece: self, analysis: Arc::default() })
    }
}

/// The same plan, for `EXPLAIN ANALYZE`.
pub(super) fn with_metrics(plan: Plan) -> Result<Plan> {
    let measure = |step: Plan| match Leaf::<Running>::source_of(&step) {
        Some(Running { piece, .. }) => {
            Ok(Transformed::yes(Piece { has_metrics: true, ..piece.clone() }.into_leaf()))
        }
        None => Ok(Transformed::no(step)),
    };
    Ok(plan.transform_up(measure)?.data)
}

/// A piece as the client's plan holds it. A stage runs once, so each run plans its own.
#[derive(Debug)]
struct Running {
    piece: Piece,
    /// The stages with their metrics, once they have run.
    analysis: Arc<Mutex<Option<String>>>,
}

impl RowSource for Running {
    const NAME: &str = "StagesExec";

    fn explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stages = self.analysis.lock().clone().unwrap_or_else(|| {
            let staged = self.piece.staged(Leaves::Shares);
            staged.map_or_else(|it| it.message().into(), |it| display_plan_ascii(&*it.0, false))
        });
        f.write_str(if self.piece.can_shuffle { "Stages" } else { "Stages: no --peers" })?;
        stages.lines().try_for_each(|line| write!(f, "\n    {line}"))?;
        let mut parts = Part::all_in(&self.piece.plan).into_iter().zip(1..);
        parts.try_for_each(|(part, number)| {
            write!(f, "\n    Part {number} ").and_then(|()| part.explain(f))
        })
    }

    fn run(&self, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let piece = &self.piece;
        for part in Part::all_in(&piece.plan) {
            part.run.note_on_workers(part.files().filter(|file| is_for_workers(file)));
        }
        let run = Arc::clone(&piece.first_part()?.run);
        let (staged, config) = piece.staged(Leaves::Shares)?;
        let staged = watch_own_steps(staged, &run)?;
        let own_context = TaskContext::default().with_session_config(config);
        let rows = staged.execute(0, Arc::new(own_context.with_runtime(context.runtime_env())))?;
        let (analysis, has_metrics) = (Arc::clone(&self.analysis), piece.has_metrics);
        let analyze = async move {
            let text = explain_analyze(staged, DistributedMetricsFormat::Aggregated);
            if has_metrics && let Ok(text) = tokio::time::timeout(METRICS_PATIENCE, text).await {
                *analysis.lock() = text.ok();
            }
            futures::stream::empty()
        };
        let mut rows = rows.chain(analyze.flatten_stream()).boxed();
        if let Some(part) = Part::of(&piece.plan).filter(|part| part.has_files_of_the_client()) {
            let own = restrict_to_files(&part.plan, |file| !is_for_workers(file))?;
            rows = futures::stream::select(rows, run_alone(own, context)?).boxed();
        }
        Ok(received(rows, &piece.plan, run))
    }
}

/// Those that the engine has left to the client.
fn watch_own_steps(staged: Plan, run: &Run) -> Result<Plan> {
    let stop_at_stages = |step: Plan| match step.is_network_boundary() {
        true => Ok(Transformed::new(step, false, TreeNodeRecursion::Jump)),
        false => Ok(Transformed::no(step)),
    };
    Ok(staged.transform_down_up(stop_at_stages, |step| watch_step(step, &run.cancel))?.data)
}

/// With the columns that `plan` has on the client, and with errors as the user should see them.
fn received(
    rows: futures::stream::BoxStream<'static, Result<RecordBatch>>,
    plan: &Plan,
    run: Arc<Run>,
) -> SendableRecordBatchStream {
    let schema = plan.schema();
    let rows = rows.map_err(move |error| match Fault::within(&error) {
        Some(mut fault) => {
            run.notices.add(std::mem::take(&mut fault.notices));
            fault.arrived()
        }
        None => error,
    });
    let rows = rows.map(move |batch| relabelled(&batch?, &schema));
    Box::pin(RecordBatchStreamAdapter::new(plan.schema(), rows))
}
