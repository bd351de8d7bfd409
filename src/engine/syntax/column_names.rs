//! Names each computed column by its SQL as it was typed, such as `sum(dur) / 1e6`.

use std::collections::HashMap;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, Ident, Query, SelectItem, SetExpr, Statement, TableFactor,
    VisitorMut,
};

use crate::engine::walk::visit_mut;

/// For the result, and for each query that is a table.
pub(in crate::engine) fn name_columns(statement: &mut Statement) {
    let _ = visit_mut(statement, &mut Namer);
}

struct Namer;

impl VisitorMut for Namer {
    type Break = ();

    fn pre_visit_statement(&mut self, statement: &mut Statement) -> ControlFlow<()> {
        match statement {
            Statement::Query(query) => name(query),
            Statement::CreateView(view) => name(&mut view.query),
            Statement::CreateTable(table) => table.query.iter_mut().for_each(|query| name(query)),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<()> {
        let ctes = query.with.iter_mut().flat_map(|with| &mut with.cte_tables);
        ctes.for_each(|cte| name(&mut cte.query));
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<()> {
        match table {
            TableFactor::Derived { subquery, .. } => name(subquery),
            // The query of a `SUMMARIZE`.
            TableFactor::Table { args: Some(call), .. } => {
                if let [FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Subquery(query)))] =
                    &mut call.args[..]
                {
                    name(query);
                }
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }
}

pub(super) fn name(query: &mut Query) {
    let mut body = &mut *query.body;
    let select = loop {
        body = match body {
            SetExpr::Query(query) => &mut query.body,
            SetExpr::SetOperation { left, .. } => left,
            SetExpr::Select(select) => break select,
            _ => return,
        };
    };
    let mut counts = HashMap::new();
    for item in &mut select.projection {
        let SelectItem::UnnamedExpr(expr) = item else { continue };
        if is_column(expr) {
            continue;
        }
        let text = expr.to_string();
        let count = counts.entry(text.clone()).and_modify(|count| *count += 1).or_insert(1);
        let name = if *count == 1 { text } else { format!("{text}_{count}") };
        *item =
            SelectItem::ExprWithAlias { expr: expr.clone(), alias: Ident::with_quote('"', name) };
    }
}

fn is_column(expr: &Expr) -> bool {
    match expr {
        Expr::Nested(inner) => is_column(inner),
        other => matches!(other, Expr::Identifier(_) | Expr::CompoundIdentifier(_)),
    }
}
