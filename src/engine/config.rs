//! The one place in which DataFusion's defaults are set right.

use std::sync::Arc;

use datafusion::error::Result;
use datafusion::execution::FunctionRegistry;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::prelude::{SessionConfig, SessionContext};

use super::pool::EarlySpillPool;
use crate::relations::RelationFunctions;
use crate::sources::remote::Stores;
use crate::sources::{Attached, Store};
use crate::tables::TableFunction;

pub(super) fn context(threads: usize, operator_bytes: usize) -> Result<SessionContext> {
    let mut config =
        SessionConfig::new().with_target_partitions(threads).with_information_schema(true);
    let options = config.options_mut();
    // A view's ORDER BY would be dropped, and `LIMIT 1` on it would give any row.
    options.sql_parser.enable_subquery_sort_elimination = false;
    // Unknown values would top every ranking.
    options.sql_parser.default_null_ordering = "nulls_last".into();
    // It fails on a JSON function over a view that gives a column a new value under its old name.
    options.optimizer.enable_leaf_expression_pushdown = false;
    // The logical plan knows that `x IS TRUE` is never NULL, and the physical one does not.
    options.execution.skip_physical_aggregate_schema_check = true;
    // Each sort would set 10 MB aside in each partition, which a small limit does not have.
    let execution = &mut options.execution;
    execution.sort_spill_reservation_bytes =
        execution.sort_spill_reservation_bytes.min(operator_bytes / 32 / threads);

    let runtime = RuntimeEnvBuilder::new()
        .with_memory_pool(Arc::new(EarlySpillPool::new(operator_bytes, threads)))
        .with_object_store_registry(Arc::new(Stores::default()))
        // An external table would never see a file that was added or replaced.
        .with_object_list_cache_limit(0)
        .build_arc()?;
    let mut state = SessionStateBuilder::new()
        .with_config(config)
        .with_runtime_env(runtime)
        .with_default_features()
        .with_physical_optimizer_rules(crate::plan::optimizer_rules());
    // The first planner that takes an expression has it.
    state.expr_planners().get_or_insert_default().insert(0, tracesql_udfs::duckdb_planner());
    let state = super::rules::install(state).build();
    let context = SessionContext::new_with_state(state);
    // BIGINT arithmetic would wrap in silence: the sum of a few thousand timestamps does.
    context.add_analyzer_rule(tracesql_udfs::checked_arithmetic());
    context.state_ref().write().register_udf(super::user::not_a_fraction())?;
    follow_duckdb(&mut *context.state_ref().write())?;
    Ok(context)
}

/// Apart from `register_functions`, since these replace functions of DataFusion, which a context
/// of the user's must keep.
fn follow_duckdb(registry: &mut dyn FunctionRegistry) -> Result<()> {
    use tracesql_udfs::{
        checked_operators, checked_sum, duckdb_aggregates, duckdb_functions, mended_aggregates,
        widened_integers,
    };
    for function in checked_operators().into_iter().chain(duckdb_functions()) {
        registry.register_udf(function)?;
    }
    for function in mended_aggregates().chain(duckdb_aggregates()).chain([checked_sum()]) {
        registry.register_udaf(function)?;
    }
    registry.register_expr_planner(widened_integers())
}

pub(crate) fn register_functions(
    context: &SessionContext,
    attached: &Arc<Attached>,
    store: &Arc<Store>,
) -> Result<()> {
    for (name, function) in TableFunction::all(attached, store) {
        context.register_udtf(name, function);
    }
    let (attached, store) = (Arc::clone(attached), Arc::clone(store));
    context.register_relation_planner(Arc::new(RelationFunctions { attached, store }))?;
    let state = context.state_ref();
    let mut state = state.write();
    // Ours must come before the rewrite that comes with the JSON functions.
    state.register_function_rewrite(tracesql_udfs::json_rewrite())?;
    datafusion_functions_json::register_all(&mut *state)?;
    state
        .register_udf(tracesql_udfs::kernel_category_function(tracesql_readers::kernel_category))?;
    for function in
        tracesql_udfs::scalar_functions().into_iter().chain(tracesql_udfs::json_functions())
    {
        state.register_udf(function)?;
    }
    for function in tracesql_udfs::perfetto_functions() {
        state.register_udf(function)?;
    }
    for function in super::rules::functions() {
        state.register_udf(function)?;
    }
    for function in tracesql_udfs::aggregate_functions() {
        state.register_udaf(function)?;
    }
    Ok(())
}
