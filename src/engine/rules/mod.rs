//! Mends the plans that DataFusion gets wrong. Each workaround is a file, with a row in
//! `tests/upstream.rs` that fails once DataFusion no longer needs it. Only `unfilled_scans` is for
//! speed.

mod build;
mod duplicates;
mod empty_sorts;
mod given_ids;
mod guards;
mod keys;
mod lists;
mod markers;
mod null_keys;
mod running;
mod signed_zeros;
mod simplify;
mod subqueries;
mod totals;
mod unfilled_scans;

use std::sync::Arc;

use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::ScalarUDF;
use datafusion::optimizer::propagate_empty_relation::PropagateEmptyRelation;
use datafusion::optimizer::{Optimizer, OptimizerRule};

pub(super) use duplicates::KEEPS_DUPLICATES;
pub(super) use markers::NAMED_APART;

type Rule = Arc<dyn OptimizerRule + Send + Sync>;

pub(super) fn install(builder: SessionStateBuilder) -> SessionStateBuilder {
    let first: [Rule; 2] =
        [Arc::new(unfilled_scans::UnfilledScans), Arc::new(PropagateEmptyRelation::new())];
    builder
        .with_relation_planners(vec![Arc::new(keys::TrueKeys)])
        .with_analyzer_rule(Arc::new(duplicates::CountDuplicates))
        .with_analyzer_rule(Arc::new(subqueries::SubqueriesAsJoins))
        .with_analyzer_rule(Arc::new(lists::VaryingItems))
        .with_analyzer_rule(Arc::new(running::SortsOfRunningValues))
        .with_analyzer_rule(Arc::new(signed_zeros::SignedZeros))
        .with_optimizer_rules(
            first.into_iter().chain(Optimizer::new().rules.into_iter().flat_map(mended)).collect(),
        )
        .with_optimizer_rule(Arc::new(empty_sorts::SortsOfNoColumn))
        .with_optimizer_rule(Arc::new(given_ids::OnlyGivenIds))
}

/// The functions that the rules put into plans, which workers must know too.
pub(super) fn functions() -> [Arc<ScalarUDF>; 3] {
    [markers::named_apart(), markers::shield(), subqueries::is_one_row()]
}

/// What runs in the place of one of DataFusion's rules.
fn mended(rule: Rule) -> Vec<Rule> {
    match rule.name() {
        "simplify_expressions" => vec![Arc::new(simplify::WithCare(rule))],
        "replace_distinct_aggregate" | "eliminate_duplicated_expr" | "optimize_projections" => {
            vec![Arc::new(keys::TrueKeys), rule]
        }
        "extract_equijoin_predicate" => vec![Arc::new(null_keys::NullsInKeys(rule))],
        "push_down_filter" => vec![Arc::new(totals::AboveTotals(rule)), Arc::new(guards::Guards)],
        _ => vec![rule],
    }
}
