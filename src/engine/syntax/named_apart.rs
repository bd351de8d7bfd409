//! DataFusion tells aggregates, windows and keys apart by their names, and leaves casts, parentheses
//! and the text of subqueries out of those. So `max(dur::TEXT)` would be taken for `max(dur)`. Here
//! such parts are wrapped in a function whose name shows them.

use std::collections::HashMap;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Expr, Function, FunctionArg, FunctionArgumentList, FunctionArguments, Ident, Query, SelectItem,
    SetExpr, Statement, Value, VisitorMut,
};

use super::template::plain_call;
use crate::engine::rules::NAMED_APART;
use crate::engine::walk::{visit_expressions, visit_mut};
use crate::error::Result;

pub(super) fn wrap(statement: &mut Statement) -> Result<()> {
    // A function's body is put into a plan whose names are settled.
    if !matches!(statement, Statement::CreateFunction(_)) {
        let _ = visit_mut(statement, &mut Wrapper { scopes: Vec::new() });
    }
    Ok(())
}

struct Wrapper {
    /// One for each query around the place that is visited.
    scopes: Vec<Scope>,
}

struct Scope {
    open_calls: usize,
    wraps_parentheses: bool,
}

impl VisitorMut for Wrapper {
    type Break = ();

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<()> {
        self.scopes.push(Scope { open_calls: 0, wraps_parentheses: has_twins(query) });
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<()> {
        self.scopes.pop();
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
        if let (Expr::Function(_), Some(scope)) = (expr, self.scopes.last_mut()) {
            scope.open_calls += 1;
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
        let Some(scope) = self.scopes.last_mut() else { return ControlFlow::Continue(()) };
        let is_unnamed = match &*expr {
            Expr::Function(_) => {
                scope.open_calls -= 1;
                false
            }
            Expr::Cast { expr, .. } => has(expr, is_column),
            Expr::Nested(inner) => {
                scope.wraps_parentheses && matches!(**inner, Expr::BinaryOp { .. })
            }
            Expr::Exists { .. } | Expr::InSubquery { .. } | Expr::Subquery(_) => {
                scope.open_calls > 0
            }
            _ => false,
        };
        // The planner looks for the subquery right under these.
        let is_quantified = match expr {
            Expr::AnyOp { right, .. } | Expr::AllOp { right, .. } => unwrap_subquery(right),
            _ => false,
        };
        if is_unnamed || is_quantified {
            *expr = named_apart(std::mem::replace(expr, Expr::value(Value::Null)));
        }
        ControlFlow::Continue(())
    }
}

fn unwrap_subquery(expr: &mut Expr) -> bool {
    let wrapped = plain_call(expr).filter(|(name, _)| name == NAMED_APART);
    let Some((_, arguments)) = wrapped else { return false };
    let [subquery @ Expr::Subquery(_)] = arguments[..] else { return false };
    *expr = subquery.clone();
    true
}

fn is_column(expr: &Expr) -> bool {
    matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_))
}

fn has(expr: &Expr, wanted: fn(&Expr) -> bool) -> bool {
    let look = |part: &Expr| match wanted(part) {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    };
    visit_expressions(expr, look).is_break()
}

/// Whether two selected expressions, or calls in them, differ only in their parentheses.
fn has_twins(query: &Query) -> bool {
    let SetExpr::Select(select) = &*query.body else { return false };
    let selected = select.projection.iter().filter_map(|item| match item {
        SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => Some(expr),
        _ => None,
    });
    let selected: Vec<_> = selected.chain(&select.having).collect();
    if !selected.iter().any(|expr| has(expr, |part| matches!(part, Expr::Nested(_)))) {
        return false;
    }
    let mut seen = HashMap::new();
    let mut has_twin = |expr: &Expr| {
        let text = expr.to_string();
        *seen.entry(text.replace(['(', ')'], "")).or_insert_with(|| text.clone()) != text
    };
    selected.into_iter().any(|item| {
        let search = visit_expressions(item, |part| {
            let is_named = std::ptr::eq(part, item) || matches!(part, Expr::Function(_));
            if is_named && has_twin(part) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        });
        search.is_break()
    })
}

fn named_apart(expr: Expr) -> Expr {
    Expr::Function(Function {
        name: vec![Ident::new(NAMED_APART)].into(),
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args: FunctionArguments::List(FunctionArgumentList {
            duplicate_treatment: None,
            args: vec![FunctionArg::Unnamed(expr.into())],
            clauses: Vec::new(),
        }),
        filter: None,
        null_treatment: None,
        over: None,
        within_group: Vec::new(),
    })
}
