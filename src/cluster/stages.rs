//! Has the engine cut a piece of a plan into stages.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::config::ConfigOptions;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::context::QueryPlanner;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::prelude::SessionConfig;
use datafusion_distributed::{
    BroadcastExec, DesiredTaskCountEvent, DesiredTaskCountEventResponse, DistributedExt,
    DistributedLeafExec, NetworkCoalesceExec, RouteTasksEvent, RouteTasksEventResponse,
    ScaleUpLeafNodeEvent, ScaleUpLeafNodeEventResponse, SessionStateBuilderExt, WorkerResolver,
};
use futures::FutureExt;
use url::Url;

use super::link::BUFFER_BYTES;
use super::part::Part;
use super::roster::Roster;
use super::share::{Share, ShareCodec};
use crate::plan::Plan;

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
    pub fn first_part(&self) -> Result<&Part> {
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
