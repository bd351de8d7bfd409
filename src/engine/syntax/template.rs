//! Builds parts of a syntax tree from SQL of our own, with a part of the user's tree in place of `$1`.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, FunctionArguments, ObjectName, Value, VisitMut,
};
use datafusion::sql::sqlparser::parser::{Parser, ParserError};

use super::SqlDialect;
use crate::engine::walk::visit_expressions_mut;
use crate::error::{Error, Result};

/// `values` go in as they are, in place of `$1`, `$2` and so on.
pub(in crate::engine) fn filled<T: VisitMut>(
    parse: fn(&mut Parser<'static>) -> Result<T, ParserError>,
    sql: &str,
    values: &[&Expr],
) -> Result<T> {
    let parser = Parser::new(&SqlDialect).try_with_sql(sql);
    let mut tree = parser.and_then(|mut parser| parse(&mut parser)).map_err(Error::new)?;
    for_each_expr(&mut tree, |expr| {
        if let Expr::Value(literal) = expr
            && let Value::Placeholder(name) = &literal.value
            && let Some((value, _)) = values.iter().zip(1..).find(|(_, n)| *name == format!("${n}"))
        {
            *expr = Expr::clone(value);
        }
        Ok(())
    })?;
    Ok(tree)
}

pub(in crate::engine) fn expr(sql: &str, values: &[&Expr]) -> Result<Expr> {
    filled(Parser::parse_expr, sql, values)
}

/// Operands come before the expression that holds them, and what `change` puts in is not visited.
pub(in crate::engine) fn for_each_expr(
    tree: &mut impl VisitMut,
    mut change: impl FnMut(&mut Expr) -> Result<()>,
) -> Result<()> {
    let visit =
        |expr: &mut Expr| change(expr).map_or_else(ControlFlow::Break, ControlFlow::Continue);
    visit_expressions_mut(tree, visit).break_value().map_or(Ok(()), Err)
}

/// A name without a schema, in lower case.
pub(in crate::engine) fn bare_name(name: &ObjectName) -> Option<String> {
    let [part] = &name.0[..] else { return None };
    Some(part.as_ident()?.value.to_lowercase())
}

/// `None` if any argument has a name or is `*`.
pub(in crate::engine) fn plain_arguments(arguments: &[FunctionArg]) -> Option<Vec<&Expr>> {
    let plain = arguments.iter().map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(expr),
        _ => None,
    });
    plain.collect()
}

/// The name and the arguments of a call that has nothing else, such as `DISTINCT` or `OVER`.
pub(in crate::engine) fn plain_call(expr: &Expr) -> Option<(String, Vec<&Expr>)> {
    let Expr::Function(call) = expr else { return None };
    let FunctionArguments::List(list) = &call.args else { return None };
    let is_plain = list.duplicate_treatment.is_none()
        && list.clauses.is_empty()
        && call.over.is_none()
        && call.filter.is_none()
        && call.null_treatment.is_none()
        && call.within_group.is_empty();
    Some((bare_name(&call.name).filter(|_| is_plain)?, plain_arguments(&list.args)?))
}
