//! The tables of a `FROM`, and their columns.

use std::ops::ControlFlow;

use datafusion::common::{TableReference, plan_err};
use datafusion::error::Result;
use datafusion::sql::planner::object_name_to_table_reference;
use datafusion::sql::sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, Select, TableAlias, TableAliasColumnDef, TableFactor,
    TableWithJoins,
};

use super::outputs::Role;
use super::scope::{Scope, made_distinct};
use super::tree::{self, arguments_of, normalized};
use super::{Binder, refuse, unnest};
use crate::engine::walk::visit_expressions_mut;
use crate::relations::relation_count;

/// The names after `AS t(a, b)`, which may leave out the last ones.
pub(super) fn renamed(mut names: Vec<String>, alias: &mut TableAlias) -> Vec<String> {
    if !alias.columns.is_empty() {
        let given = alias.columns.iter().map(|column| normalized(&column.name));
        names = made_distinct(given.chain(names.into_iter().skip(alias.columns.len())).collect());
        let column =
            |name: &String| TableAliasColumnDef { name: tree::quoted(name), data_type: None };
        alias.columns = names.iter().map(column).collect();
    }
    names
}

fn scope_of(names: Vec<String>, alias: &mut TableAlias) -> Scope {
    Scope::of_table(&normalized(&alias.name), renamed(names, alias))
}

impl Binder<'_> {
    pub(super) fn from(&mut self, from: &mut Vec<TableWithJoins>) -> Result<Scope> {
        let sample = from.first().and_then(|first| arguments_of(&first.relation, "_sample")?.pop());
        let mut scope = Scope::default();
        for mut tables in std::mem::take(from).into_iter().skip(usize::from(sample.is_some())) {
            unnest::drop_lateral(&mut tables.relation);
            let own = if !from.is_empty() && unnest::reads_columns(&tables.relation) {
                let mut own = std::mem::take(&mut scope);
                tables.relation =
                    self.unnest(std::mem::take(from), &mut own, tables.relation, None)?;
                own
            } else {
                self.table(&mut tables.relation, &[&scope])?
            };
            let (tables, own) = self.joins(tables, own, &scope)?;
            scope.columns.extend(own.columns);
            from.push(tables);
        }
        if let Some(count) = sample {
            *from = self.sample(std::mem::take(from), &mut scope, count);
        }
        Ok(scope)
    }

    /// The draw is a column, as DataFusion's sort fails on rows that have none.
    fn sample(
        &mut self,
        from: Vec<TableWithJoins>,
        scope: &mut Scope,
        count: Expr,
    ) -> Vec<TableWithJoins> {
        self.random_reads += 1;
        let table = self.new_table_name();
        let mut rows = tree::select(scope.move_into(&table), from);
        let names = tree::names_of(&rows);
        rows.projection.push(tree::item(tree::filled("random()", &[]), "#draw"));
        let drawn = tree::first_rows(rows, tree::bare("#draw"), count);
        tree::from(tree::renaming(drawn, &table, &names, &names), &table)
    }

    /// `before` are the columns to its left, which a function's arguments and `LATERAL` may use.
    pub(super) fn table(&mut self, table: &mut TableFactor, before: &[&Scope]) -> Result<Scope> {
        let to_the_left = || before.iter().fold(Scope::default(), |all, scope| all.and(scope));
        if let Some((select, mut alias)) = self.reshaped(table)? {
            let scope = scope_of(tree::names_of(&select), self.alias_of(&mut alias));
            *table = subquery(select, alias);
            return Ok(scope);
        }
        match table {
            TableFactor::Table { name, alias, args: None, .. } => {
                let reference = object_name_to_table_reference(name.clone(), true)?;
                let names = self.columns_of(&reference)?;
                Ok(match alias {
                    Some(alias) => scope_of(names, alias),
                    None => Scope::of_table(reference.table(), names),
                })
            }
            TableFactor::Derived { lateral, subquery, alias, .. } => {
                let mut in_sight = if *lateral { to_the_left() } else { Scope::default() };
                let names =
                    self.within(&mut in_sight, |binder| binder.query(subquery, Role::Table))?;
                Ok(scope_of(names, self.alias_of(alias)))
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                let mut from = vec![(**table_with_joins).clone()];
                let mut scope = self.from(&mut from)?;
                let Some(alias) = alias else {
                    **table_with_joins = from.remove(0);
                    return Ok(scope);
                };
                scope.columns.retain(|column| !column.is_hidden);
                let select = tree::select(scope.move_into(""), from);
                let scope = scope_of(tree::names_of(&select), alias);
                *table = subquery(select, Some(alias.clone()));
                Ok(scope)
            }
            // The other arguments are keys, which name columns of these queries.
            TableFactor::Table { name, args: Some(call), .. } if relation_count(name) > 0 => {
                for argument in &mut call.args {
                    if let FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Subquery(query))) =
                        argument
                    {
                        self.query(query, Role::Table)?;
                    }
                }
                self.function(table)
            }
            TableFactor::Table { .. }
            | TableFactor::Function { .. }
            | TableFactor::UNNEST { .. } => {
                self.names_in(&mut to_the_left(), table)?;
                self.function(table)
            }
            other => {
                refuse(format!("{other} is not supported in FROM"), "use a table or a subquery")
            }
        }
    }

    /// The bound select that a `PIVOT`, `UNPIVOT` or `SUMMARIZE` stands for.
    fn reshaped(&mut self, table: &TableFactor) -> Result<Option<(Select, Option<TableAlias>)>> {
        Ok(Some(if let Some(arguments) = arguments_of(table, "_summarize") {
            (self.summarize(arguments)?, None)
        } else if let Some(arguments) = arguments_of(table, "_pivot") {
            (self.pivot_statement(arguments)?, None)
        } else if let TableFactor::Pivot { alias, .. } = table {
            (self.pivot_table(table.clone())?, alias.clone())
        } else if let TableFactor::Unpivot { alias, .. } = table {
            (self.unpivot(table.clone())?, alias.clone())
        } else {
            return Ok(None);
        }))
    }

    fn alias_of<'t>(&mut self, alias: &'t mut Option<TableAlias>) -> &'t mut TableAlias {
        alias.get_or_insert_with(|| tree::alias(&self.new_table_name()))
    }

    fn columns_of(&mut self, table: &TableReference) -> Result<Vec<String>> {
        if table.schema().is_none()
            && let Some(names) = self.read_cte(table.table())?
        {
            return Ok(names);
        }
        match self.tables.get(table) {
            Some(schema) => Ok(schema.fields().iter().map(|field| field.name().clone()).collect()),
            None => plan_err!("table '{table}' not found"),
        }
    }

    /// Only the planner knows the columns of a function.
    fn function(&mut self, table: &mut TableFactor) -> Result<Scope> {
        let is_column = |part: &Expr| matches!(part, Expr::CompoundIdentifier(_));
        let mut call = table.clone();
        *alias_place(&mut call).1 = None;
        let all = |call| tree::query(tree::select(vec![tree::star()], vec![tree::alone(call)]));
        let query = if let TableFactor::UNNEST { array_exprs, with_ordinality, .. } = &call {
            if *with_ordinality {
                let advice =
                    "write unnest(list, range(1, array_length(list)::BIGINT + 1)) AS u(x, n)";
                return refuse("WITH ORDINALITY is not supported", advice);
            }
            if array_exprs.iter().any(|list| tree::has_part(list, is_column)) {
                return refuse(
                    "unnest in FROM takes only columns of the tables before it there",
                    "write FROM t, unnest(t.list) AS u(x), or use array_has(list, x)",
                );
            }
            self.with_ctes(all(call))
        } else if matches!(&call, TableFactor::Table { name, .. } if relation_count(name) > 0) {
            self.with_ctes(all(call))
        } else {
            // A column among the arguments has no value yet, and any number gives the same columns.
            let _ = visit_expressions_mut(&mut call, |expr| {
                if is_column(expr) {
                    *expr = tree::number(0);
                }
                ControlFlow::<()>::Continue(())
            });
            all(call)
        };
        let names = self.column_names_of(query)?;
        let is_one_list = matches!(table, TableFactor::UNNEST { .. }) && names.len() == 1;
        let (function, alias) = alias_place(table);
        let alias = alias.get_or_insert_with(|| tree::alias(&function));
        if is_one_list && alias.columns.is_empty() {
            alias.columns.push(TableAliasColumnDef { name: alias.name.clone(), data_type: None });
        }
        Ok(scope_of(names, alias))
    }
}

fn subquery(select: Select, alias: Option<TableAlias>) -> TableFactor {
    TableFactor::Derived {
        lateral: false,
        subquery: tree::query(select).into(),
        alias,
        sample: None,
    }
}

/// The name of a function in `FROM`, and the place of its alias.
fn alias_place(call: &mut TableFactor) -> (String, &mut Option<TableAlias>) {
    match call {
        TableFactor::Table { name, alias, .. } | TableFactor::Function { name, alias, .. } => {
            (name.to_string(), alias)
        }
        TableFactor::UNNEST { alias, .. } => ("unnest".into(), alias),
        _ => unreachable!("not a function"),
    }
}
