//! The SQL functions of tracesql.
//!
//! `models` holds the logic as plain functions that know nothing of Arrow, `sql` wraps them for
//! DataFusion, and `checked` replaces the BIGINT arithmetic that would wrap around.
//! `aggregates`, `habits` and `json` hold what users of DuckDB expect and DataFusion lacks or gets
//! wrong.

mod aggregates;
mod checked;
mod filter;
mod habits;
mod json;
mod memoized;
mod models;
mod sql;
#[cfg(test)]
mod testing;

pub use aggregates::{duckdb_aggregates, mended_aggregates};
pub use checked::{NEGATE, checked_arithmetic, checked_operators, checked_sum, widened_integers};
pub use habits::{duckdb_functions, duckdb_planner};
pub use json::{json_functions, json_rewrite};
pub use memoized::{memoized_path, memoized_template_name, memoized_template_pattern};
pub use models::arg_leaves::ArgSorts;
pub use models::attention::{Attention, Mask};
pub use models::demangle::demangle;
pub use models::dtype::{dtype_bytes, dtype_name};
pub use models::gemm::Gemm;
pub use models::kernel_label::kernel_label;
pub use models::kernel_name::kernel_name;
pub use models::op_costs::{Call, Cost, CostModel, GemmSizes, cost_models, is_tf32_kernel};
pub use models::path::{is_absolute_path, is_library_path, normalize_path};
pub use models::template::{template_name, template_pattern};
pub use sql::names::kernel_category_function;
pub use sql::{AssertionFailed, aggregate_functions, perfetto_functions, scalar_functions};
