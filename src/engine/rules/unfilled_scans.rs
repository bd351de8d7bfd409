//! Takes out the scans of tables that no attached file can fill, such as those of counters in a
//! session of PyTorch traces. The branch of a view above such a scan then goes too, before the
//! other rules spend time on it.

use datafusion::common::Result;
use datafusion::common::tree_node::Transformed;
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{EmptyRelation, LogicalPlan};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};

use crate::tables::TraceTable;

#[derive(Debug)]
pub(super) struct UnfilledScans;

impl OptimizerRule for UnfilledScans {
    fn name(&self) -> &str {
        "unfilled_scans"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(
        &self,
        plan: LogicalPlan,
        config: &dyn OptimizerConfig,
    ) -> Result<Transformed<LogicalPlan>> {
        let LogicalPlan::TableScan(scan) = &plan else { return Ok(Transformed::no(plan)) };
        // `PREPARE` keeps its plan for later, when other files may be attached.
        if config.query_execution_start_time().is_none() {
            return Ok(Transformed::no(plan));
        }
        let provider = source_as_provider(&scan.source);
        if !provider.is_ok_and(|it| it.downcast_ref().is_some_and(TraceTable::is_of_other_formats))
        {
            return Ok(Transformed::no(plan));
        }
        let nothing =
            EmptyRelation { produce_one_row: false, schema: scan.projected_schema.clone() };
        Ok(Transformed::yes(LogicalPlan::EmptyRelation(nothing)))
    }
}
