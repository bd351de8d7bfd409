//! BIGINT arithmetic that fails where DataFusion's wraps around. Timestamps are near 2^60, so
//! wrapping is a short step away, and it gives a wrong answer that looks right.

mod operators;
mod rule;
mod sum;
mod totals;
mod widen;

use datafusion::error::DataFusionError;

pub use operators::checked_operators;
pub use rule::checked_arithmetic;
pub use sum::checked_sum;
pub use widen::widened_integers;

fn overflow(operation: &str) -> DataFusionError {
    DataFusionError::Execution(format!(
        "BIGINT overflow in {operation}; cast to DOUBLE, as in x::DOUBLE, \
         or subtract the origin from timestamps first"
    ))
}
