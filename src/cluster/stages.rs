//! Has the engine cut a piece of a plan into stages, and runs those.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::catalog::Session;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::config::ConfigOptions;
use datafusion::execution::context::QueryPlanner;
use datafusion::execution::{SendableRecordBatchStream, SessionStateBuilder, TaskContext};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::prelude::SessionConfig;
use datafusion_distributed::{
    BroadcastExec, DesiredTaskCountEvent, DesiredTaskCountEventResponse, DistributedExt,
    DistributedLeafExec, DistributedMetricsFormat, NetworkBoundaryExt, NetworkCoalesceExec,
    RouteTasksEvent, RouteTasksEventResponse, ScaleUpLeafNodeEvent, ScaleUpLeafNodeEventResponse,
    SessionStateBuilderExt, WorkerResolver, display_plan_ascii, explain_analyze,
};
use futures::{FutureExt, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use url::Url;

use super::fault::Fault;
use super::link::BUFFER_BYTES;
use super::part::Part;
use super::roster::{Roster, is_for_workers};
use super::share::{Share, ShareCodec};
use crate::plan::{Leaf, Plan, RowSource, restrict_to_files, run_alone, watch_step};
use crate::sources::Run;

/// A task that was never asked for its rows sends no metrics.
const METRICS_PATIENCE: Duration = Duration::from_secs(3);

/// A piece of an optimised plan, all of which workers can run. It has at least one [`Part`].
#[derive(Clone, Debug)]
pub(super) struct Piece {
    pub plan: Plan,
    pub can_shuffle: bool,
    pub has_metrics: bool,
    pub options: Arc<ConfigOptions>,
}

/// What the leaves of the stages are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Leaves {
    Shares,
    /// Of the same shape, for a look at the stages. A share lists thousands of files.
    Empty,
}

impl Piece {
    fn first_part(&self) -> Result<&Part> {
        Part::all_in(&self.plan).first().copied().ok_or_else(|| internal_datafusion_err!("no part"))
    }

    /// The engine's plan for the workers that are alive now, and the settings that it runs with.
    pub fn staged(&self, leaves: Leaves) -> Result<(Plan, SessionConfig)> {
        let roster = self.first_part()?.cluster.roster();
        let (tasks, routed) = (roster.tasks(), roster.clone());
        let route = move |event: RouteTasksEvent<'_>| {
            let urls = (0..event.task_count).map(|task| routed.link_of(task).url.clone());
            Some(Ok(RouteTasksEventResponse::new(urls.collect())))
        };
        let (whole, dealt) = (Arc::clone(&self.plan), roster.clone());
        let scale_up = move |event: ScaleUpLeafNodeEvent<'_>| {
            let leaf = shared_out(Part::of(event.plan)?, &event, &whole, &dealt, leaves);
            Some(leaf.map(ScaleUpLeafNodeEventResponse::new))
        };
        let config = SessionConfig::from(ConfigOptions::clone(&self.options))
            .with_distributed_channel_resolver(roster.links.clone())
            .with_distributed_worker_resolver(roster)
            .with_distributed_user_codec(ShareCodec(None))
            .with_distributed_route_tasks_handler(route)
            .with_distributed_scale_up_leaf_node_handler(scale_up)
            .with_distributed_desired_task_count_handler(move |event: DesiredTaskCountEvent<'_>| {
                task_count(event.plan, tasks).map(Ok)
            })
            .with_distributed_max_tasks_per_stage(tasks)?
            .with_distributed_cardinality_effect_task_scale_factor(1.0)?
            // A branch of a union would get only some of the workers.
            .with_distributed_children_isolator_unions(false)?
            .with_distributed_broadcast_joins(self.can_shuffle)?
            .with_distributed_metrics_collection(self.has_metrics)?
            .with_distributed_worker_connection_buffer_budget_bytes(BUFFER_BYTES as usize / 2)?;
        // A recursive query runs the piece again and again, and its joins keep what they have read.
        let fresh =
            Arc::clone(&self.plan).transform_up(|it| it.reset_state().map(Transformed::yes));
        let state = SessionStateBuilder::new()
            .with_config(config)
            .with_query_planner(Arc::new(Planned(fresh?.data)))
            .with_distributed_planner()
            .build();
        let nothing = LogicalPlan::default();
        let staged = state.query_planner().create_physical_plan(&nothing, &state).now_or_never();
        let staged =
            staged.ok_or_else(|| internal_datafusion_err!("the engine's planner waits"))?;
        Ok((staged?, state.config().clone()))
    }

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

fn task_count(step: &Plan, tasks: usize) -> Option<DesiredTaskCountEventResponse> {
    // With a limit, each task could pick other rows.
    let is_broadcast = step.is::<CoalescePartitionsExec>()
        && step.fetch().is_none()
        && step.children()[0].is::<BroadcastExec>();
    if Part::of(step).is_some() {
        Some(DesiredTaskCountEventResponse::desired(tasks))
    } else if step.is::<EmptyExec>() {
        Some(DesiredTaskCountEventResponse::desired(1))
    } else {
        // DataFusion takes one partition to hold all rows: a count of nothing is one row, not one a task.
        let is_whole = step.output_partitioning().partition_count() == 1 && !is_broadcast;
        is_whole.then(|| DesiredTaskCountEventResponse::maximum(1))
    }
}

fn shared_out(
    part: &Part,
    event: &ScaleUpLeafNodeEvent<'_>,
    whole: &Plan,
    roster: &Roster,
    leaves: Leaves,
) -> Result<Plan> {
    let (leaf, tasks) = (event.plan, roster.tasks());
    let number = 1 + Part::all_in(whole).iter().take_while(|it| !std::ptr::eq(**it, part)).count();
    let share = |task| match leaves {
        Leaves::Shares => Share::leaf(part, leaf, number, roster, task),
        Leaves::Empty => Ok(Arc::clone(leaf)),
    };
    let shares = (0..tasks).map(share).collect::<Result<Vec<_>>>()?;
    let shared = Arc::new(DistributedLeafExec::try_new(Arc::clone(leaf), shares)?);
    if event.task_count == tasks {
        return Ok(shared);
    }
    // The stage is held to one task, as by `NOT IN`, but each worker has only its own files.
    Ok(Arc::new(NetworkCoalesceExec::try_new(shared, tasks, event.task_count)?))
}

impl WorkerResolver for Roster {
    fn get_urls(&self) -> Result<Vec<Url>> {
        Ok((0..self.tasks()).map(|task| self.link_of(task).url.clone()).collect())
    }
}

/// The engine's planner takes its plan from the planner before it.
#[derive(Debug)]
struct Planned(Plan);

#[async_trait]
impl QueryPlanner for Planned {
    async fn create_physical_plan(&self, _: &LogicalPlan, _: &dyn Session) -> Result<Plan> {
        Ok(Arc::clone(&self.0))
    }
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
    let rows = rows.map(move |batch| {
        let batch = batch?;
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        Ok(RecordBatch::try_new_with_options(
            Arc::clone(&schema),
            batch.columns().into(),
            &options,
        )?)
    });
    Box::pin(RecordBatchStreamAdapter::new(plan.schema(), rows))
}
