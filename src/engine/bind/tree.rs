//! Builds and searches pieces of syntax tree.

use std::ops::ControlFlow;

use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{
    self, BinaryOperator, Expr, Function, Ident, OrderBy, OrderByExpr, OrderByKind, OrderByOptions,
    Query, Select, SelectItem, SetExpr, TableAlias, TableFactor, TableWithJoins, Value, Values,
    Visitor, VisitorMut,
};
use datafusion::sql::sqlparser::parser::Parser;

use crate::engine::syntax::template;
use crate::engine::walk::{visit, visit_mut};

/// An expression of ours, with `parts` in the places of `$1`, `$2` and so on.
pub(super) fn filled(sql: &'static str, parts: &[&Expr]) -> Expr {
    template::expr(sql, parts).expect("our own SQL")
}

pub(super) fn quoted(name: &str) -> Ident {
    Ident::with_quote('"', name)
}

pub(super) fn bare(name: &str) -> Expr {
    Expr::Identifier(quoted(name))
}

pub(super) fn qualified(table: &str, name: &str) -> Expr {
    Expr::CompoundIdentifier(vec![quoted(table), quoted(name)])
}

pub(super) fn text(text: impl Into<String>) -> Expr {
    Expr::value(Value::SingleQuotedString(text.into()))
}

pub(super) fn number(number: usize) -> Expr {
    Expr::value(Value::Number(number.to_string(), false))
}

pub(super) fn null() -> Expr {
    Expr::value(Value::Null)
}

pub(super) fn list(items: impl IntoIterator<Item = Expr>) -> Expr {
    Expr::Array(ast::Array { elem: items.into_iter().collect(), named: false })
}

pub(super) fn binary(left: Expr, op: BinaryOperator, right: Expr) -> Expr {
    Expr::BinaryOp { left: left.into(), op, right: right.into() }
}

pub(super) fn all(conditions: impl IntoIterator<Item = Expr>) -> Option<Expr> {
    conditions.into_iter().reduce(|left, right| binary(left, BinaryOperator::And, right))
}

pub(super) fn item(expr: Expr, name: &str) -> SelectItem {
    SelectItem::ExprWithAlias { expr, alias: quoted(name) }
}

pub(super) fn star() -> SelectItem {
    SelectItem::Wildcard(Default::default())
}

pub(super) fn select(projection: Vec<SelectItem>, from: Vec<TableWithJoins>) -> Select {
    let empty = template::filled(Parser::parse_select, "SELECT 1", &[]).expect("our own SQL");
    Select { projection, from, ..empty }
}

pub(super) fn query(select: Select) -> Query {
    query_of(SetExpr::Select(select.into()))
}

pub(super) fn query_of(body: SetExpr) -> Query {
    Query {
        with: None,
        body: body.into(),
        order_by: None,
        limit_clause: None,
        fetch: None,
        locks: Vec::new(),
        for_clause: None,
        settings: None,
        format_clause: None,
        pipe_operators: Vec::new(),
    }
}

/// Leaves a query of no rows behind.
pub(super) fn take_query(query: &mut Query) -> Query {
    let nothing = Values { explicit_row: false, value_keyword: false, rows: Vec::new() };
    std::mem::replace(query, query_of(SetExpr::Values(nothing)))
}

pub(super) fn sort_key(expr: Expr, asc: bool, nulls_first: bool) -> OrderByExpr {
    let options = OrderByOptions { asc: Some(asc), nulls_first: Some(nulls_first) };
    OrderByExpr { expr, options, with_fill: None }
}

/// `select ORDER BY key LIMIT count`
pub(super) fn first_rows(select: Select, key: Expr, count: Expr) -> Query {
    let kind = OrderByKind::Expressions(vec![sort_key(key, true, false)]);
    let limit =
        ast::LimitClause::LimitOffset { limit: Some(count), offset: None, limit_by: Vec::new() };
    Query {
        order_by: Some(OrderBy { kind, interpolate: None }),
        limit_clause: Some(limit),
        ..query(select)
    }
}

pub(super) fn statement(query: Query) -> Statement {
    Statement::Statement(ast::Statement::Query(query.into()).into())
}

pub(super) fn alias(name: &str) -> TableAlias {
    TableAlias { explicit: true, name: quoted(name), columns: Vec::new(), at: None }
}

pub(super) fn derived(query: Query, name: &str) -> TableFactor {
    TableFactor::Derived {
        lateral: false,
        subquery: query.into(),
        alias: Some(alias(name)),
        sample: None,
    }
}

pub(super) fn alone(relation: TableFactor) -> TableWithJoins {
    TableWithJoins { relation, joins: Vec::new() }
}

/// A `FROM` of one subquery.
pub(super) fn from(select: Select, name: &str) -> Vec<TableWithJoins> {
    vec![alone(derived(query(select), name))]
}

/// `SELECT old AS new, ... FROM (query) AS table`
pub(super) fn renaming(query: Query, table: &str, old: &[String], new: &[String]) -> Select {
    let items = old.iter().zip(new).map(|(old, new)| item(qualified(table, old), new));
    select(items.collect(), vec![alone(derived(query, table))])
}

/// A name as the planner reads it.
pub(super) fn normalized(name: &Ident) -> String {
    if name.quote_style.is_some() { name.value.clone() } else { name.value.to_ascii_lowercase() }
}

pub(super) fn without_brackets(mut expr: &Expr) -> &Expr {
    while let Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}

pub(super) fn function_name(function: &Function) -> String {
    function.name.0.last().and_then(|part| part.as_ident()).map(normalized).unwrap_or_default()
}

pub(super) fn is_table_call(table: &TableFactor, function: &str) -> bool {
    matches!(table, TableFactor::Table { name, args: Some(_), .. }
        if name.0[0].as_ident().is_some_and(|name| name.value == function))
}

/// The arguments of a table that is a call of `function`.
pub(super) fn arguments_of(table: &TableFactor, function: &str) -> Option<Vec<Expr>> {
    let TableFactor::Table { args: Some(args), .. } = table else { return None };
    let arguments =
        template::plain_arguments(&args.args).filter(|_| is_table_call(table, function))?;
    Some(arguments.into_iter().cloned().collect())
}

/// Whether a part of `expr` outside its subqueries is wanted.
pub(super) fn has_part(expr: &Expr, is_wanted: impl FnMut(&Expr) -> bool) -> bool {
    struct Search<F>(F, usize);
    impl<F: FnMut(&Expr) -> bool> Visitor for Search<F> {
        type Break = ();

        fn pre_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
            self.1 += 1;
            ControlFlow::Continue(())
        }

        fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
            self.1 -= 1;
            ControlFlow::Continue(())
        }

        fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
            if self.1 == 0 && (self.0)(expr) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        }
    }
    visit(expr, &mut Search(is_wanted, 0)).is_break()
}

pub(super) fn is_name(expr: &Expr) -> bool {
    matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_))
}

pub(super) fn is_call_of(expr: &Expr, names: &[&str]) -> bool {
    matches!(expr, Expr::Function(function) if names.contains(&function_name(function).as_str()))
}

pub(super) fn is_unnest(expr: &Expr) -> bool {
    is_call_of(expr, &["unnest"])
}

pub(super) fn is_window(expr: &Expr) -> bool {
    matches!(expr, Expr::Function(Function { over: Some(_), .. }))
}

/// Offers the parts of `expr` outside its subqueries to `settle`, from the top. It says of each
/// whether that part is done with, or its own parts are to follow.
pub(super) fn change_parts(expr: &mut Expr, settle: impl FnMut(&mut Expr) -> bool) {
    struct Change<F> {
        settle: F,
        depth_in_settled: usize,
    }
    impl<F: FnMut(&mut Expr) -> bool> VisitorMut for Change<F> {
        type Break = ();

        fn pre_visit_query(&mut self, _: &mut Query) -> ControlFlow<()> {
            self.depth_in_settled += 1;
            ControlFlow::Continue(())
        }

        fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<()> {
            self.depth_in_settled -= 1;
            ControlFlow::Continue(())
        }

        fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<()> {
            if self.depth_in_settled > 0 || (self.settle)(expr) {
                self.depth_in_settled += 1;
            }
            ControlFlow::Continue(())
        }

        fn post_visit_expr(&mut self, _: &mut Expr) -> ControlFlow<()> {
            self.depth_in_settled = self.depth_in_settled.saturating_sub(1);
            ControlFlow::Continue(())
        }
    }
    let _ = visit_mut(expr, &mut Change { settle, depth_in_settled: 0 });
}

/// The names of the columns of a select that we have built.
pub(super) fn names_of(select: &Select) -> Vec<String> {
    let name = |item: &SelectItem| match item {
        SelectItem::ExprWithAlias { alias, .. } => alias.value.clone(),
        other => other.to_string(),
    };
    select.projection.iter().map(name).collect()
}
