//! Does all integer arithmetic in BIGINT, where it is checked. The difference of two `row_number()`s
//! is unsigned, and would wrap.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr};
use datafusion::logical_expr::{ExprSchemable, cast};
use datafusion::sql::sqlparser::ast::BinaryOperator::{Minus, Multiply, Plus};

pub fn widened_integers() -> Arc<dyn ExprPlanner> {
    Arc::new(WidenedIntegers)
}

#[derive(Debug)]
struct WidenedIntegers;

impl ExprPlanner for WidenedIntegers {
    fn plan_binary_op(
        &self,
        mut expr: RawBinaryExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawBinaryExpr>> {
        if matches!(expr.op, Plus | Minus | Multiply)
            && let (Ok(left), Ok(right)) = (expr.left.get_type(schema), expr.right.get_type(schema))
            && left.is_integer()
            && right.is_integer()
        {
            for (operand, own_type) in [(&mut expr.left, left), (&mut expr.right, right)] {
                if own_type != DataType::Int64 {
                    *operand = cast(std::mem::take(operand), DataType::Int64);
                }
            }
        }
        Ok(PlannerResult::Original(expr))
    }
}
