//! Perfetto's `trace_start()`, `trace_end()` and `trace_dur()` become constants, so that they also
//! work in `range` and `GROUP BY`, and leave a query free to run on each trace alone.

use std::ops::ControlFlow;

use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::functions_aggregate::expr_fn::{max, min};
use datafusion::logical_expr::col;
use datafusion::sql::sqlparser::ast::{Expr, Statement, Value};

use super::probe;
use crate::engine::syntax::template;
use crate::engine::walk::visit_expressions;

fn formula(expr: &Expr) -> Option<&'static str> {
    let (name, _) = template::plain_call(expr).filter(|(_, arguments)| arguments.is_empty())?;
    match name.as_str() {
        "trace_start" => Some("CAST($1 AS BIGINT)"),
        "trace_end" => Some("CAST($2 AS BIGINT)"),
        "trace_dur" => Some("CAST($2 - $1 AS BIGINT)"),
        _ => None,
    }
}

pub(super) async fn fill_in(statement: &mut Statement, state: &SessionState) -> Result<()> {
    let look = |expr: &Expr| formula(expr).map_or(ControlFlow::Continue(()), ControlFlow::Break);
    if visit_expressions(statement, look).is_continue() {
        return Ok(());
    }
    let bounds = probe::aggregates(state, "traces", vec![min(col("start_ts")), max(col("end_ts"))]);
    let literal =
        |ts: Option<i64>| ts.map_or(Value::Null, |ts| Value::Number(ts.to_string(), false));
    let bounds: Vec<_> = bounds.await?.into_iter().map(|ts| Expr::value(literal(ts))).collect();
    let bounds: Vec<_> = bounds.iter().collect();
    Ok(template::for_each_expr(statement, |expr| {
        if let Some(sql) = formula(expr) {
            *expr = template::expr(sql, &bounds)?;
        }
        Ok(())
    })?)
}
