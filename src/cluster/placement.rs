//! Hands the engine the largest pieces of an optimised plan that workers can run. The rest, such as
//! a join with a table that only the client has, stays on the client.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::datasource::source::DataSourceExec;
use datafusion::execution::SessionState;
use datafusion::physical_expr::AcrossPartitions;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::placeholder_row::PlaceholderRowExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::{ExecutionPlanProperties, Partitioning};
use datafusion_distributed::NetworkBoundaryExt;

use super::part::Part;
use super::roster::Cluster;
use super::round_trip::stages_travel_whole;
use super::stages::{Leaves, Piece};
use crate::plan::{Plan, has_subquery};

/// A table in memory of up to this size goes to the workers with the plan, as `VALUES` do.
const SMALL_TABLE_BYTES: usize = 64 << 10;

#[derive(Debug)]
pub(super) struct Place {
    pub cluster: Arc<Cluster>,
    pub worker_state: Arc<SessionState>,
}

impl PhysicalOptimizerRule for Place {
    fn optimize(&self, plan: Plan, options: &ConfigOptions) -> Result<Plan> {
        let placing = Placing {
            worker_state: &self.worker_state,
            can_shuffle: self.cluster.can_shuffle(),
            options: Arc::new(options.clone()),
        };
        placing.place(plan, true)
    }

    fn name(&self) -> &str {
        "place_on_workers"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

struct Placing<'a> {
    worker_state: &'a SessionState,
    can_shuffle: bool,
    options: Arc<ConfigOptions>,
}

impl Placing<'_> {
    /// `is_mixed_next` if the step above puts the partitions of `plan` together in any order.
    fn place(&self, plan: Plan, is_mixed_next: bool) -> Result<Plan> {
        if Part::all_in(&plan).is_empty() {
            return Ok(plan);
        }
        let Some(piece) = self.piece_of(&plan, is_mixed_next) else {
            let mixes = plan.is::<CoalescePartitionsExec>()
                || plan.is::<RepartitionExec>() && plan.output_ordering().is_none();
            let place = |input| self.place(input, mixes).map(Transformed::yes);
            return Ok(plan.map_children(place)?.data);
        };
        let partitions = plan.output_partitioning().partition_count();
        if is_mixed_next || partitions == 1 {
            return Ok(piece.into_leaf());
        }
        let in_turn = Partitioning::RoundRobinBatch(partitions);
        Ok(Arc::new(RepartitionExec::try_new(piece.into_leaf(), in_turn)?))
    }

    fn piece_of(&self, plan: &Plan, is_mixed_next: bool) -> Option<Piece> {
        let piece = Piece {
            plan: Arc::clone(plan),
            can_shuffle: self.can_shuffle,
            has_metrics: false,
            options: Arc::clone(&self.options),
        };
        if Part::of(plan).is_some() {
            return Some(piece);
        }
        // A piece comes to the client as one partition. What follows a merge would run there anyway.
        let may_end = is_merge(plan)
            || plan.output_partitioning().partition_count() > 1
                && !plan.is::<RepartitionExec>()
                && (is_mixed_next || promises_nothing(plan));
        let suits = may_end
            && !has_subquery(plan)
            && plan.children().into_iter().all(|input| self.suits_workers(input))
            && piece.staged(Leaves::Empty).is_ok_and(|(staged, _)| {
                // The engine adds shuffles of its own to some joins.
                (self.can_shuffle || !joins_workers(&staged))
                    && stages_travel_whole(&staged, self.worker_state)
            });
        suits.then_some(piece)
    }

    fn suits_workers(&self, plan: &Plan) -> bool {
        if let Some(part) = Part::of(plan) {
            return !part.has_files_of_the_client();
        }
        let is_shuffle = plan.is::<RepartitionExec>()
            && matches!(plan.output_partitioning(), Partitioning::Hash(..));
        let suits = match plan.children().is_empty() {
            true if plan.is::<EmptyExec>() => true,
            true => self.can_shuffle && (plan.is::<PlaceholderRowExec>() || is_small_table(plan)),
            // The engine's shuffle claims the order of its input, but does not keep it.
            false if is_shuffle => self.can_shuffle && plan.output_ordering().is_none(),
            false => self.can_shuffle || !is_merge(plan),
        };
        suits && !has_subquery(plan) && plan.children().into_iter().all(|it| self.suits_workers(it))
    }
}

/// Whether a stage reads from another.
fn joins_workers(staged: &Plan) -> bool {
    fn depth(step: &Plan) -> usize {
        usize::from(step.is_network_boundary())
            + step.children().into_iter().map(depth).max().unwrap_or(0)
    }
    depth(staged) > 1
}

fn is_merge(plan: &Plan) -> bool {
    plan.is::<CoalescePartitionsExec>() || plan.is::<SortPreservingMergeExec>()
}

/// Whether no step above can rely on which rows lie in which partition, or on their order.
fn promises_nothing(plan: &Plan) -> bool {
    let known = plan.equivalence_properties();
    let constants = known.constants();
    known.oeq_class().is_empty()
        && constants.iter().all(|it| it.across_partitions != AcrossPartitions::Heterogeneous)
        && matches!(
            plan.output_partitioning(),
            Partitioning::UnknownPartitioning(_) | Partitioning::RoundRobinBatch(_)
        )
}

fn is_small_table(plan: &Plan) -> bool {
    let source = plan.downcast_ref::<DataSourceExec>().map(DataSourceExec::data_source);
    source.and_then(|source| source.downcast_ref::<MemorySourceConfig>()).is_some_and(|table| {
        let batches = table.partitions().iter().flatten();
        batches.map(|batch| batch.get_array_memory_size()).sum::<usize>() <= SMALL_TABLE_BYTES
    })
}
