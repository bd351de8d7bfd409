//! A step whose inner workings the optimiser does not see.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::metrics::MetricsSet;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties, StatisticsArgs,
    StatisticsContext, displayable,
};

use super::Plan;

/// Gives a [`Leaf`] its rows.
pub(crate) trait RowSource: fmt::Debug + Send + Sync + 'static {
    const NAME: &str;

    /// Its lines in `EXPLAIN`.
    fn explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAME)
    }

    fn run(&self, partition: usize, context: Arc<TaskContext>)
    -> Result<SendableRecordBatchStream>;

    fn metrics(&self) -> Option<MetricsSet> {
        None
    }

    /// Steps that are only asked for their metrics.
    fn measured_steps(&self) -> &[Plan] {
        &[]
    }
}

#[derive(Debug)]
pub(crate) struct Leaf<S> {
    source: S,
    properties: Arc<PlanProperties>,
    statistics: Arc<Statistics>,
}

impl<S: RowSource> Leaf<S> {
    /// With the columns and about the rows of `like`, in no order.
    pub fn unordered(source: S, like: &Plan, partitions: usize) -> Result<Plan> {
        let shape = EmptyExec::new(like.schema()).with_partitions(partitions);
        let statistics = StatisticsContext::new().compute(&**like, &StatisticsArgs::new())?;
        Ok(Arc::new(Self {
            source,
            properties: Arc::clone(shape.properties()),
            // The planner would answer from exact statistics without running the part.
            statistics: Arc::new(Statistics::clone(&statistics).to_inexact()),
        }))
    }

    /// With the partitions and order of `like` too, for a plan that has been optimised.
    pub fn in_place_of(like: &Plan, source: S) -> Plan {
        let statistics = Arc::new(Statistics::new_unknown(&like.schema()));
        Arc::new(Self { source, properties: Arc::clone(like.properties()), statistics })
    }

    pub fn source_of(plan: &Plan) -> Option<&S> {
        plan.downcast_ref::<Self>().map(|leaf| &leaf.source)
    }
}

/// Shows the plan that a leaf stands for below its line.
pub(crate) fn write_inner_plan(f: &mut fmt::Formatter<'_>, plan: &Plan) -> fmt::Result {
    let plan = displayable(&**plan).indent(false).to_string();
    plan.lines().try_for_each(|line| write!(f, "\n    | {line}"))
}

impl<S: RowSource> DisplayAs for Leaf<S> {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.explain(f)
    }
}

impl<S: RowSource> ExecutionPlan for Leaf<S> {
    fn name(&self) -> &str {
        S::NAME
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        self.source.measured_steps().iter().collect()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Plan>) -> Result<Plan> {
        Ok(self)
    }

    fn statistics_from_inputs(
        &self,
        _: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        Ok(Arc::clone(&self.statistics))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        self.source.metrics()
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        self.source.run(partition, context)
    }
}
