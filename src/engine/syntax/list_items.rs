//! DataFusion plans the items of `[...]` without the query around them, so they could use no outer
//! column, CTE or lambda's parameter. The arguments of a function can.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{Expr, Statement};

use super::template;
use crate::engine::walk::visit_expressions;
use crate::error::Result;

pub(super) fn as_arguments(statement: &mut Statement) -> Result<()> {
    template::for_each_expr(statement, |expr| {
        if let Expr::Array(list) = expr
            && visit_expressions(&list.elem, stop_at_a_name).is_break()
        {
            let places: Vec<_> = (1..=list.elem.len()).map(|place| format!("${place}")).collect();
            let items: Vec<_> = list.elem.iter().collect();
            *expr = template::expr(&format!("make_array({})", places.join(", ")), &items)?;
        }
        Ok(())
    })
}

fn stop_at_a_name(expr: &Expr) -> ControlFlow<()> {
    match expr {
        Expr::Identifier(_) | Expr::CompoundIdentifier(_) | Expr::Subquery(_) => {
            ControlFlow::Break(())
        }
        _ => ControlFlow::Continue(()),
    }
}
