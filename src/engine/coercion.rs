//! Gives a built-in view's plan its final types, so that the queries over it are planned with them.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::{EmptyRelation, LogicalPlan, SubqueryAlias};
use datafusion::optimizer::AnalyzerRule;
use datafusion::optimizer::analyzer::type_coercion::TypeCoercion;

/// The views inside it for which `is_done` holds are set aside meanwhile. Views are stacked up to
/// ten deep, and each level would otherwise go through all those below it again.
pub(super) fn coerced(
    plan: LogicalPlan,
    is_done: impl Fn(&SubqueryAlias) -> bool,
    options: &ConfigOptions,
) -> Result<LogicalPlan> {
    let mut aside = Vec::new();
    let set_aside = |node: LogicalPlan| {
        let stands_aside = match &node {
            LogicalPlan::SubqueryAlias(view) => is_done(view),
            // It could not be told from a stand-in.
            LogicalPlan::EmptyRelation(empty) => !empty.produce_one_row,
            _ => false,
        };
        if !stands_aside {
            return Ok(Transformed::no(node));
        }
        let stand_in = EmptyRelation { produce_one_row: false, schema: Arc::clone(node.schema()) };
        aside.push(node);
        Ok(Transformed::yes(LogicalPlan::EmptyRelation(stand_in)))
    };
    let plan = TypeCoercion::new().analyze(plan.transform_down(set_aside)?.data, options)?;
    let mut aside = aside.into_iter();
    let put_back = |node: LogicalPlan| match node {
        LogicalPlan::EmptyRelation(EmptyRelation { produce_one_row: false, .. }) => {
            let view = aside.next().ok_or_else(|| internal_datafusion_err!("a view was lost"))?;
            Ok(Transformed::yes(view))
        }
        other => Ok(Transformed::no(other)),
    };
    Ok(plan.transform_up(put_back)?.data)
}
