//! Gives each call of Perfetto's `extract_arg` a type.
//!
//! In SQLite each value has a type of its own; here a column has one. So the attached traces are asked
//! what they hold under the key, and the call is cast to that type, in which it then sorts and sums
//! rightly wherever its column goes. Beside a number or text, it is cast once more.

use std::collections::{BTreeMap, HashSet};
use std::ops::ControlFlow;

use datafusion::execution::{FunctionRegistry, SessionState};
use datafusion::functions_aggregate::expr_fn::bit_or;
use datafusion::logical_expr::{col, lit};
use datafusion::sql::sqlparser::ast::{
    Expr, OrderByKind, Query, Select, SelectItem, Statement, Value, Visitor, WindowType,
};
use tracesql_udfs::ArgSorts;

use super::arg_context::{Wanted, arguments_of, operands};
use super::probe;
use super::tree::without_brackets;
use crate::engine::syntax::template::{self, bare_name};
use crate::engine::walk::{visit, visit_expressions};
use crate::error::{Error, Result};

/// What the traces hold under each constant key of the statement.
struct Keys(BTreeMap<String, ArgSorts>);

pub(super) async fn give_types(
    statement: &mut Statement,
    state: &SessionState,
) -> datafusion::error::Result<()> {
    let (mut keys, mut has_call) = (BTreeMap::new(), false);
    let _ = visit_expressions(statement, |expr| {
        if let Some(key) = key_of(expr) {
            has_call = true;
            keys.extend(text_of(key).map(|key| (key, ArgSorts::default())));
        }
        ControlFlow::<()>::Continue(())
    });
    if !has_call {
        return Ok(());
    }
    if !keys.is_empty() {
        let function = state.udf("_arg_sorts")?;
        let sorts = |key: &String| bit_or(function.call(vec![col("args"), lit(key.as_str())]));
        let questions = keys.keys().map(sorts).collect();
        let answers = probe::aggregates(state, "events", questions).await?;
        for (sorts, answer) in keys.values_mut().zip(answers) {
            *sorts = ArgSorts(answer.unwrap_or_default());
        }
    }
    let keys = Keys(keys);
    template::for_each_expr(statement, |expr| keys.fit_operands(expr))?;
    keys.check_ordering(statement)?;
    Ok(template::for_each_expr(statement, |expr| keys.give_own_type(expr))?)
}

fn key_of(expr: &Expr) -> Option<&Expr> {
    let (name, arguments) = template::plain_call(expr)?;
    (name == "extract_arg" && arguments.len() == 2).then(|| arguments[1])
}

/// A user's function puts its argument in brackets and a cast.
fn text_of(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Value(literal) => literal.value.clone().into_string(),
        Expr::Nested(expr) | Expr::Cast { expr, .. } => text_of(expr),
        _ => None,
    }
}

impl Keys {
    /// `None` unless `expr` is a call. A key that is no constant may hold anything.
    fn sorts_of(&self, expr: &Expr) -> Option<ArgSorts> {
        let known = text_of(key_of(expr)?).and_then(|key| self.0.get(&key).copied());
        Some(known.unwrap_or(ArgSorts::ALL))
    }

    fn fit_operands(&self, expr: &mut Expr) -> Result<()> {
        let Some((wanted, operands)) = operands(expr) else { return Ok(()) };
        for operand in operands {
            let Some(sorts) = self.sorts_of(without_brackets(operand)) else { continue };
            let sql = match wanted {
                Wanted::Number if sorts.has_fraction() => "TRY_CAST($1 AS DOUBLE)",
                Wanted::Number => "TRY_CAST($1 AS BIGINT)",
                Wanted::Text => "CAST($1 AS VARCHAR)",
                Wanted::Truth => "TRY_CAST($1 AS BOOLEAN)",
            };
            *operand = template::expr(sql, &[operand])?;
        }
        Ok(())
    }

    fn give_own_type(&self, expr: &mut Expr) -> Result<()> {
        let sql = match self.sorts_of(expr).filter(|sorts| !sorts.has_text()) {
            None => return Ok(()),
            Some(sorts) if sorts.has_fraction() => "CAST($1 AS DOUBLE)",
            Some(sorts) if sorts.has_number() => "CAST($1 AS BIGINT)",
            Some(_) => "_absent_arg($1)",
        };
        *expr = template::expr(sql, &[expr])?;
        Ok(())
    }

    /// A key with numbers and text is text, in which its numbers would sort wrongly.
    fn check_ordering(&self, statement: &Statement) -> Result<()> {
        let mut ordering =
            Ordering { keys: self, aliases: HashSet::new(), has_mixed_column: false };
        if visit(statement, &mut ordering).is_continue() {
            return Ok(());
        }
        let error =
            Error::new("extract_arg may give both numbers and text here, which have no order");
        Err(error.advise("write CAST(extract_arg(...) AS DOUBLE), or AS TEXT"))
    }
}

/// Stops where the statement orders by a call that mixes numbers and text.
struct Ordering<'a> {
    keys: &'a Keys,
    /// The names that such calls have been given so far.
    aliases: HashSet<String>,
    has_mixed_column: bool,
}

impl Ordering<'_> {
    fn is_mixed(&self, expr: &Expr) -> bool {
        let name = match without_brackets(expr) {
            Expr::Identifier(name) => Some(name),
            Expr::CompoundIdentifier(parts) => parts.last(),
            call => {
                let sorts = self.keys.sorts_of(call).unwrap_or_default();
                return sorts.has_number() && sorts.has_text();
            }
        };
        name.is_some_and(|name| self.aliases.contains(&name.value.to_lowercase()))
    }
}

fn stop_if(is_faulty: bool) -> ControlFlow<()> {
    if is_faulty { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

impl Visitor for Ordering<'_> {
    type Break = ();

    /// A select list comes before the tables that name its columns, so it is looked at afterwards.
    fn post_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        for item in &select.projection {
            if let SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } = item
                && self.is_mixed(expr)
            {
                self.has_mixed_column = true;
                if let SelectItem::ExprWithAlias { alias, .. } = item {
                    self.aliases.insert(alias.value.to_lowercase());
                }
            }
        }
        visit_expressions(select, |expr| {
            let Expr::Function(call) = expr else { return ControlFlow::Continue(()) };
            let takes_extreme = matches!(bare_name(&call.name).as_deref(), Some("min" | "max"));
            let window_order = match &call.over {
                Some(WindowType::WindowSpec(window)) => &window.order_by[..],
                _ => &[],
            };
            let mut call = call.clone();
            stop_if(
                takes_extreme && arguments_of(&mut call).iter().any(|value| self.is_mixed(value))
                    || window_order.iter().any(|key| self.is_mixed(&key.expr)),
            )
        })
    }

    fn post_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        let is_mixed_at = |place: &str| {
            let item = place.parse::<usize>().ok().zip(query.body.as_select());
            match item.and_then(|(place, select)| select.projection.get(place.checked_sub(1)?)) {
                Some(SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. }) => {
                    self.is_mixed(expr)
                }
                _ => self.has_mixed_column,
            }
        };
        stop_if(match query.order_by.as_ref().map(|order| &order.kind) {
            Some(OrderByKind::Expressions(keys)) => keys.iter().any(|key| match &key.expr {
                Expr::Value(place) => matches!(&place.value, Value::Number(n, _) if is_mixed_at(n)),
                expr => self.is_mixed(expr),
            }),
            Some(OrderByKind::All(_)) => self.has_mixed_column,
            None => false,
        })
    }
}
