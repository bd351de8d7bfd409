//! The parts of a query that work on each trace alone. They can run on a few traces at a time, to
//! save memory, or on other machines. They are found before DataFusion has optimised the plan.

mod asserts;
mod delivery;
mod filters_below_joins;
mod groups;
mod interruptible;
mod leaf;
mod look_back;
mod misleading_inputs;
mod one_pass;
mod part;
mod per_trace;
#[cfg(test)]
mod per_trace_tests;
mod state;
mod table_memory;
mod tap;
mod watch;
mod window_memory;

use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::physical_plan::recursive_query::RecursiveQueryExec;
use datafusion::physical_plan::{ExecutionPlan, execute_stream};

use crate::sources::{Demand, TraceFile};
use crate::tables::Scan;
pub(crate) use asserts::has_assert;
pub(crate) use delivery::Delivery;
pub(crate) use leaf::{Leaf, RowSource, write_inner_plan};
pub(crate) use one_pass::{OnePass, spills};
use part::{PartRunner, PerTrace};
pub(crate) use per_trace::{has_subquery, is_per_trace};
pub(crate) use state::rebuilding;
pub(crate) use table_memory::filling_a_table;
pub(crate) use watch::{steps_before_watching, watch_step};

pub(crate) type Plan = Arc<dyn ExecutionPlan>;

/// DataFusion's rules, with ours before and after them.
pub(crate) fn optimizer_rules() -> Vec<Arc<dyn PhysicalOptimizerRule + Send + Sync>> {
    let mut rules = PhysicalOptimizer::new().rules;
    for rule in rules.iter_mut().filter(|rule| rule.name().starts_with("FilterPushdown")) {
        *rule = Arc::new(filters_below_joins::BelowJoins(Arc::clone(rule)));
    }
    rules.insert(0, Arc::new(groups::InBatches));
    rules.insert(0, Arc::new(misleading_inputs::MisleadingInputs));
    rules.push(Arc::new(interruptible::InterruptibleJoins));
    rules.push(Arc::new(watch::Watch));
    rules
}

/// Optimises a part as a plan of its own.
pub(crate) fn optimized(plan: Plan, options: &ConfigOptions) -> Result<Plan> {
    optimizer_rules().iter().try_fold(plan, |plan, rule| rule.optimize(plan, options))
}

pub(crate) fn run_alone(
    plan: Plan,
    context: Arc<TaskContext>,
) -> Result<SendableRecordBatchStream> {
    execute_stream(optimized(plan, context.session_config().options())?, context)
}

/// The same rows under other names or rules for NULL; there may be no column.
pub(crate) fn relabelled(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(Arc::clone(schema), batch.columns().to_vec(), &options)?)
}

pub(crate) fn scans_of(plan: &Plan) -> Vec<&Scan> {
    let inner = Leaf::<PerTrace>::source_of(plan).map(|part| &part.plan);
    let below = plan.children().into_iter().chain(inner).flat_map(scans_of);
    Scan::of(plan).into_iter().chain(below).collect()
}

/// What the plan wants of its decodes if no statement follows it.
pub(crate) fn demand_of(plan: &Plan) -> Demand {
    let needs_args = scans_of(plan).into_iter().any(Scan::needs_args);
    Demand { keeps_traces: reads_twice(plan), needs_args }
}

/// Whether keeping decoded traces can spare the plan a second decode.
fn reads_twice(plan: &Plan) -> bool {
    fn readers(plan: &Plan) -> usize {
        let reads = plan.is::<Leaf<PerTrace>>() || Scan::of(plan).is_some_and(Scan::needs_decoding);
        let below: usize = plan.children().into_iter().map(readers).sum();
        usize::from(reads) + if plan.is::<RecursiveQueryExec>() { 2 * below } else { below }
    }
    readers(plan) > 1
}

/// The same plan over those of its files that are wanted.
pub(crate) fn restrict_to_files(
    plan: &Plan,
    is_wanted: impl Fn(&TraceFile) -> bool,
) -> Result<Plan> {
    let replace = |plan: Plan| match Scan::of(&plan) {
        Some(scan) => {
            let files = scan.files.iter().filter(|file| is_wanted(file)).cloned().collect();
            Scan { files, ..scan.clone() }.into_plan().map(Transformed::yes)
        }
        None => plan.reset_state().map(Transformed::yes),
    };
    Ok(Arc::clone(plan).transform_up(replace)?.data)
}
