//! `ancestor_slice(id)` and `descendant_slice(id)`, and `ancestors` and `descendants` of a column.
//!
//! DataFusion's table functions take only constants. So a call becomes a subquery over all pairs of
//! an event and a relative, correlated by an equality, which DataFusion turns into a hash join.
//! The rule `given_ids` then spares it the pairs that the join would drop.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Expr, Ident, JoinConstraint, JoinOperator, Select, Statement, TableAlias, TableAliasColumnDef,
    TableFactor, TableWithJoins, Value, VisitorMut,
};
use datafusion::sql::sqlparser::parser::Parser;

use super::template::{self, bare_name, plain_arguments};
use crate::engine::library;
use crate::engine::walk::{visit_expressions, visit_mut};
use crate::error::{Error, Result};
use crate::tables::TABLES;

/// The alias of the events whose relatives are worked out.
pub(in crate::engine) const GIVEN_IDS: &str = "_given_ids";

pub(super) fn as_subqueries(statement: &mut Statement) -> Result<()> {
    visit_mut(statement, &mut Calls).break_value().map_or(Ok(()), Err)
}

struct Calls;

impl VisitorMut for Calls {
    type Break = Error;

    fn post_visit_select(&mut self, select: &mut Select) -> ControlFlow<Error> {
        let mut lists = select.from.iter_mut().enumerate();
        let outcome = lists.try_for_each(|(place, tables)| replace_in(tables, place > 0));
        outcome.map_or_else(ControlFlow::Break, ControlFlow::Continue)
    }
}

fn replace_in(tables: &mut TableWithJoins, follows_a_table: bool) -> Result<()> {
    replace(&mut tables.relation, follows_a_table)?;
    for join in &mut tables.joins {
        // SQLite's left join needs no condition.
        if replace(&mut join.relation, true)?
            && let JoinOperator::Left(on) | JoinOperator::LeftOuter(on) = &mut join.join_operator
            && matches!(on, JoinConstraint::None)
        {
            *on = JoinConstraint::On(Expr::value(Value::Boolean(true)));
        }
    }
    Ok(())
}

/// Returns whether the table was such a call.
fn replace(factor: &mut TableFactor, follows_a_table: bool) -> Result<bool> {
    let (name, arguments, alias, sample) = match factor {
        TableFactor::Table {
            name,
            args: Some(call),
            alias,
            sample,
            with_ordinality: false,
            ..
        } => (&*name, &call.args, &*alias, sample.clone()),
        TableFactor::Function { name, args, alias, with_ordinality: false, .. } => {
            (&*name, &*args, &*alias, None)
        }
        TableFactor::NestedJoin { table_with_joins, .. } => {
            return replace_in(table_with_joins, false).map(|()| false);
        }
        _ => return Ok(false),
    };
    let name = bare_name(name).unwrap_or_default();
    let table = match name.as_str() {
        "ancestor_slice" | "descendant_slice" => "slice",
        "ancestors" | "descendants" => "events",
        _ => return Ok(false),
    };
    let Some(&[id]) = plain_arguments(arguments).as_deref() else {
        return Err(Error::new(format!("{name} takes one id")));
    };
    let is_constant = is_constant(id);
    if is_constant && table == "events" {
        return Ok(false);
    }
    let columns = columns_of(table);
    let sql = query(table, columns.len(), name.starts_with("ancestor"));
    let subquery = template::filled(Parser::parse_query, &sql, &[id])?;
    let unnamed = TableAlias { explicit: true, name: Ident::new(name), columns: vec![], at: None };
    let mut alias = alias.clone().unwrap_or(unnamed);
    let unnamed_columns = columns.into_iter().skip(alias.columns.len());
    alias.columns.extend(unnamed_columns.map(TableAliasColumnDef::from_name));
    let lateral = follows_a_table && !is_constant;
    *factor = TableFactor::Derived { lateral, subquery, alias: Some(alias), sample };
    Ok(true)
}

fn is_constant(expr: &Expr) -> bool {
    let look = |expr: &Expr| match expr {
        Expr::Identifier(_) | Expr::CompoundIdentifier(_) | Expr::Subquery(_) => {
            ControlFlow::Break(())
        }
        _ => ControlFlow::Continue(()),
    };
    visit_expressions(expr, look).is_continue()
}

fn columns_of(table: &str) -> Vec<&'static str> {
    match library::view(table) {
        Some(view) => view.columns().into_iter().map(|(name, _)| name).collect(),
        None => TABLES[0].columns.iter().map(|column| column.name).collect(),
    }
}

/// The columns go by their places, so that a bare `id` in the argument is that of the outer table.
fn query(table: &str, column_count: usize, is_above: bool) -> String {
    let given = format!("builtin._slices AS {GIVEN_IDS}");
    let pairs = match is_above {
        true => format!(
            "SELECT below.id AS given, above.id AS relative
             FROM (SELECT id, unnest(_blocks_below(id, last_descendant_id)) AS block
                   FROM builtin._slices WHERE last_descendant_id > id) AS above
             JOIN (SELECT id, unnest(_blocks_around(id)) AS block FROM {given}) AS below
               ON below.block = above.block"
        ),
        false => format!(
            "SELECT id AS given, unnest(range(id + 1, last_descendant_id + 1)) AS relative FROM {given}"
        ),
    };
    let columns =
        (1..=column_count).map(|place| format!("_{place}")).collect::<Vec<_>>().join(", ");
    format!(
        "SELECT {columns}
         FROM (SELECT pairs.given, found.*
               FROM ({pairs}) AS pairs JOIN builtin.{table} AS found ON found.id = pairs.relative
              ) AS _relatives(_given_id, {columns})
         WHERE _given_id = ($1)"
    )
}
