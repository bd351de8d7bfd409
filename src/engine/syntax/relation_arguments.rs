//! Turns `interval_union(kernels)` into `interval_union((SELECT * FROM kernels))`. DataFusion looks
//! up a statement's tables before it plans, and would take the name for a column's.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, Ident, ObjectName, SetExpr, Statement, TableFactor, Value,
    ValueWithSpan, VisitorMut,
};

use crate::engine::statement;
use crate::engine::walk::visit_mut;
use crate::error::{Error, Result};
use crate::relations::relation_count;

pub(super) fn names_as_queries(statement: &mut Statement) -> Result<()> {
    visit_mut(statement, &mut Calls).break_value().map_or(Ok(()), Err)
}

struct Calls;

impl VisitorMut for Calls {
    type Break = Error;

    fn pre_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<Error> {
        let TableFactor::Table { name, args: Some(call), .. } = table else {
            return ControlFlow::Continue(());
        };
        for argument in call.args.iter_mut().take(relation_count(name)) {
            let FunctionArg::Unnamed(FunctionArgExpr::Expr(argument)) = argument else { continue };
            let parts = match argument {
                Expr::Identifier(name) => vec![name.clone()],
                Expr::CompoundIdentifier(parts) => parts.clone(),
                Expr::Value(ValueWithSpan { value: Value::SingleQuotedString(path), .. }) => {
                    vec![Ident::with_quote('\'', path.clone())]
                }
                _ => continue,
            };
            let mut query = match statement::template("SELECT * FROM t") {
                Ok(query) => query,
                Err(error) => return ControlFlow::Break(Error::new(error)),
            };
            if let SetExpr::Select(select) = &mut *query.body
                && let TableFactor::Table { name, .. } = &mut select.from[0].relation
            {
                *name = ObjectName::from(parts);
            }
            *argument = Expr::Subquery(query);
        }
        ControlFlow::Continue(())
    }
}
