//! The last changes to a plan, which hold only on the machine that makes them: they count memory,
//! and stop with the statement.

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use tokio_util::sync::CancellationToken;

use super::interruptible::stop_join_filter;
use super::tap::TapExec;
use super::window_memory::count_window_rows;
use super::{Plan, scans_of};

#[derive(Debug)]
pub(super) struct Watch;

impl PhysicalOptimizerRule for Watch {
    fn optimize(&self, plan: Plan, _: &ConfigOptions) -> Result<Plan> {
        let cancel =
            scans_of(&plan).first().map(|scan| scan.run.cancel.clone()).unwrap_or_default();
        Ok(plan.transform_up(|step| watch_step(step, &cancel))?.data)
    }

    fn name(&self) -> &str {
        "watch"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

pub(crate) fn watch_step(step: Plan, cancel: &CancellationToken) -> Result<Transformed<Plan>> {
    stop_join_filter(step, cancel)?.transform_data(count_window_rows)
}

/// In pre-order, without those that [`watch_step`] has added.
pub(crate) fn steps_before_watching(plan: &Plan) -> Vec<&Plan> {
    let below = plan.children().into_iter().flat_map(steps_before_watching);
    Some(plan).filter(|plan| !plan.is::<TapExec>()).into_iter().chain(below).collect()
}
