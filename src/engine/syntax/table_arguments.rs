//! DataFusion works out the arguments of a table function before arithmetic is checked, so
//! `range(a * b)` would wrap around.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, Statement, TableFactor, UnaryOperator, Value, Visitor,
};

use super::template::plain_arguments;
use crate::engine::walk::visit;
use crate::error::{Error, Result};

pub(super) fn refuse_overflow(statement: &mut Statement) -> Result<()> {
    visit(&*statement, &mut Calls).break_value().map_or(Ok(()), Err)
}

struct Calls;

impl Visitor for Calls {
    type Break = Error;

    fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<Error> {
        if let TableFactor::Table { args: Some(call), .. } = table {
            for argument in plain_arguments(&call.args).into_iter().flatten() {
                integer(argument)?;
            }
        }
        ControlFlow::Continue(())
    }
}

/// The value of arithmetic on integer constants.
fn integer(expr: &Expr) -> ControlFlow<Error, Option<i64>> {
    let value = match expr {
        Expr::Value(literal) => match &literal.value {
            Value::Number(digits, _) => digits.parse().ok(),
            _ => None,
        },
        Expr::Nested(inner) | Expr::Cast { expr: inner, .. } => integer(inner)?,
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => integer(expr)?.map(i64::wrapping_neg),
        Expr::BinaryOp { left, op, right } => {
            let result = match (integer(left)?.zip(integer(right)?), op) {
                (Some((a, b)), BinaryOperator::Plus) => a.checked_add(b),
                (Some((a, b)), BinaryOperator::Minus) => a.checked_sub(b),
                (Some((a, b)), BinaryOperator::Multiply) => a.checked_mul(b),
                _ => return ControlFlow::Continue(None),
            };
            if result.is_none() {
                return ControlFlow::Break(Error::new(format!(
                    "overflow: {expr} is beyond BIGINT"
                )));
            }
            result
        }
        _ => None,
    };
    ControlFlow::Continue(value)
}
