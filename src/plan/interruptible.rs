//! Lets Ctrl-C stop a join. DataFusion stops a query only where it scans or repartitions, and a join
//! can make billions of rows from one batch of its input.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{FieldRef, Schema};
use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::joins::utils::JoinFilter;
use datafusion::physical_plan::joins::{
    CrossJoinExec, HashJoinExec, NestedLoopJoinExec, NestedLoopJoinExecBuilder, SortMergeJoinExec,
};
use datafusion::physical_plan::{ColumnarValue, PhysicalExpr};
use tokio_util::sync::CancellationToken;

use super::Plan;
use crate::error::Error;

#[derive(Debug)]
pub(super) struct InterruptibleJoins;

impl PhysicalOptimizerRule for InterruptibleJoins {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        let wrap = |plan: Plan| {
            let is_join = plan.is::<HashJoinExec>()
                || plan.is::<NestedLoopJoinExec>()
                || plan.is::<CrossJoinExec>()
                || plan.is::<SortMergeJoinExec>();
            Ok(match is_join {
                true => Transformed::yes(Arc::new(CooperativeExec::new(plan)) as Plan),
                false => Transformed::no(plan),
            })
        };
        Ok(plan.transform_up(wrap)?.data)
    }

    fn name(&self) -> &str {
        "interruptible_joins"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

/// A join whose filter drops every pair gives no batch at which it could be stopped, so the filter
/// itself fails once `cancel` is cancelled. Leaves any other step as it is.
pub(super) fn stop_join_filter(
    step: Plan,
    cancel: &CancellationToken,
) -> Result<Transformed<Plan>> {
    let stoppable = |filter: &JoinFilter| {
        let test = Stoppable { test: Arc::clone(filter.expression()), cancel: cancel.clone() };
        Some(JoinFilter::new(
            Arc::new(test),
            filter.column_indices().into(),
            Arc::clone(filter.schema()),
        ))
    };
    if let Some(join) = step.downcast_ref::<HashJoinExec>()
        && let Some(filter) = join.filter()
    {
        return join.builder().with_filter(stoppable(filter)).build_exec().map(Transformed::yes);
    }
    if let Some(join) = step.downcast_ref::<NestedLoopJoinExec>()
        && let Some(filter) = join.filter()
    {
        let join = NestedLoopJoinExecBuilder::from(join).with_filter(stoppable(filter)).build()?;
        return Ok(Transformed::yes(Arc::new(join)));
    }
    Ok(Transformed::no(step))
}

#[derive(Debug)]
struct Stoppable {
    test: Arc<dyn PhysicalExpr>,
    cancel: CancellationToken,
}

impl PartialEq for Stoppable {
    fn eq(&self, other: &Self) -> bool {
        self.test.eq(&other.test)
    }
}

impl Eq for Stoppable {}

impl Hash for Stoppable {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.test.hash(state);
    }
}

impl fmt::Display for Stoppable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.test.fmt(f)
    }
}

impl PhysicalExpr for Stoppable {
    fn return_field(&self, schema: &Schema) -> Result<FieldRef> {
        self.test.return_field(schema)
    }

    fn evaluate(&self, pairs: &RecordBatch) -> Result<ColumnarValue> {
        if self.cancel.is_cancelled() {
            return Err(Error::interrupted().into());
        }
        self.test.evaluate(pairs)
    }

    fn children(&self) -> Vec<&Arc<dyn PhysicalExpr>> {
        vec![&self.test]
    }

    fn with_new_children(
        self: Arc<Self>,
        mut children: Vec<Arc<dyn PhysicalExpr>>,
    ) -> Result<Arc<dyn PhysicalExpr>> {
        Ok(Arc::new(Self { test: children.swap_remove(0), cancel: self.cancel.clone() }))
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.test.fmt_sql(f)
    }
}
