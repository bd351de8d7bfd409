//! `PIVOT` becomes a `GROUP BY` with an `aggregate FILTER (WHERE column = value)` for each value.

use std::collections::HashSet;
use std::ops::ControlFlow;

use datafusion::arrow::array::AsArray;
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::internal_err;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::physical_plan::collect;
use datafusion::sql::sqlparser::ast::{
    Distinct, Expr, ExprWithAlias, GroupByExpr, PivotValueSource, Query, Select, SelectItem,
    Statement, TableFactor, Value, Visitor,
};

use super::outputs::Role;
use super::scope::{Scope, made_distinct};
use super::tree::{self, filled, has_part};
use super::{Binder, refuse};
use crate::engine::walk::visit;

const MAX_COLUMNS: usize = 1_000;

/// What both spellings say.
struct Pivot {
    table: TableFactor,
    on: Vec<(Expr, PivotValueSource)>,
    aggregates: Vec<ExprWithAlias>,
    groups: Option<Vec<ExprWithAlias>>,
}

/// The name of a column of the result, and which rows it takes.
type Heading = (String, Expr);

pub(super) fn is_in(statement: &Statement) -> bool {
    struct Search;
    impl Visitor for Search {
        type Break = ();

        fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<()> {
            let is_pivot =
                matches!(table, TableFactor::Pivot { .. }) || tree::is_table_call(table, "_pivot");
            if is_pivot { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        }
    }
    visit(statement, &mut Search).is_break()
}

/// Runs the query for a pivot's values.
pub(super) async fn answer(question: Query, state: &SessionState) -> Result<Vec<String>> {
    let plan = state.statement_to_plan(tree::statement(question)).await?;
    let (mut values, mut seen) = (Vec::new(), HashSet::new());
    for batch in collect(state.create_physical_plan(&plan).await?, state.task_ctx()).await? {
        let column = cast(batch.column(0), &DataType::Utf8)?;
        let texts = column.as_string::<i32>().iter().flatten().map(String::from);
        values.extend(texts.filter(|text| seen.insert(text.clone())));
    }
    Ok(values)
}

fn malformed<T>() -> Result<T> {
    refuse("PIVOT is not understood", "write PIVOT t ON column USING sum(x) GROUP BY other")
}

/// The items of a select that has nothing else.
fn items_of(query: &Query) -> Option<Vec<ExprWithAlias>> {
    let item = |item: &SelectItem| match item.clone() {
        SelectItem::UnnamedExpr(expr) => Some(ExprWithAlias { expr, alias: None }),
        SelectItem::ExprWithAlias { expr, alias } => {
            Some(ExprWithAlias { expr, alias: Some(alias) })
        }
        _ => None,
    };
    let select = query.body.as_select().filter(|select| select.from.is_empty())?;
    select.projection.iter().map(item).collect()
}

impl Binder<'_> {
    /// `arguments` are those that `syntax::reshaping` gives `_pivot`.
    pub(super) fn pivot_statement(&mut self, arguments: Vec<Expr>) -> Result<Select> {
        let Ok([Expr::Subquery(table), on, aggregates, groups]) = <[Expr; 4]>::try_from(arguments)
        else {
            return malformed();
        };
        let items = |clause: Expr| match clause {
            Expr::Subquery(list) => items_of(&list).map_or_else(malformed, |items| Ok(Some(items))),
            _ => Ok(None),
        };
        let with_values = |on: ExprWithAlias| match on.expr {
            Expr::InSubquery { expr, subquery, negated: false } => match items_of(&subquery) {
                Some(values) => (*expr, PivotValueSource::List(values)),
                None => (*expr, PivotValueSource::Subquery(subquery)),
            },
            column => (column, PivotValueSource::Any(Vec::new())),
        };
        let table = match table.body.as_select().map(|select| &select.from[..]) {
            Some([only]) if only.joins.is_empty() => only.relation.clone(),
            _ => tree::derived(*table, &self.new_table_name()),
        };
        let count = ExprWithAlias { expr: filled("count(*)", &[]), alias: None };
        self.pivot(Pivot {
            table,
            on: items(on)?.into_iter().flatten().map(with_values).collect(),
            aggregates: items(aggregates)?.unwrap_or_else(|| vec![count]),
            groups: items(groups)?,
        })
    }

    pub(super) fn pivot_table(&mut self, pivot: TableFactor) -> Result<Select> {
        let TableFactor::Pivot {
            table,
            aggregate_functions,
            mut value_column,
            value_source,
            default_on_null: None,
            ..
        } = pivot
        else {
            return refuse("PIVOT takes no DEFAULT ON NULL", "use coalesce on its columns");
        };
        let (Some(column), true) = (value_column.pop(), value_column.is_empty()) else {
            return refuse(
                "PIVOT takes one column after FOR",
                "for more, write PIVOT t ON a, b USING sum(x)",
            );
        };
        let on = vec![(column, value_source)];
        self.pivot(Pivot { table: *table, on, aggregates: aggregate_functions, groups: None })
    }

    fn pivot(&mut self, Pivot { mut table, on, mut aggregates, groups }: Pivot) -> Result<Select> {
        let random_reads = self.random_reads;
        let mut scope = self.table(&mut table, &[])?;
        let is_random = self.random_reads > random_reads;
        let is_labelled = aggregates.len() > 1 || aggregates[0].alias.is_some() || on.is_empty();
        let labels: Vec<_> = aggregates.iter().map(label_of).collect();
        self.names_in(&mut scope, &mut aggregates)?;
        let mut used: Vec<_> = aggregates.iter().map(|aggregate| aggregate.expr.clone()).collect();
        if !used.iter().all(|expr| has_part(expr, |part| self.is_aggregate(part))) {
            return refuse("PIVOT needs an aggregate after USING", "write USING sum(x), or max(x)");
        }

        let mut cells: Vec<(Vec<String>, Vec<Expr>)> = vec![Default::default()];
        for (mut column, values) in on {
            self.names_in(&mut scope, &mut column)?;
            let headings = self.headings(&table, &column, values, is_random)?;
            if cells.len() * headings.len() * aggregates.len() > MAX_COLUMNS {
                return refuse(
                    format!("PIVOT would give more than {MAX_COLUMNS} columns"),
                    "name the values that you want: ON column IN (...)",
                );
            }
            let split = |(names, conditions): &(Vec<String>, Vec<Expr>),
                         (name, condition): &Heading| {
                (
                    names.iter().chain([name]).cloned().collect(),
                    conditions.iter().chain([condition]).cloned().collect(),
                )
            };
            cells = cells
                .iter()
                .flat_map(|cell| headings.iter().map(move |heading| split(cell, heading)))
                .collect();
            used.push(column);
        }

        let mut outputs = self.pivot_groups(groups, &mut scope, &used)?;
        let keys = outputs.iter().map(|(_, key)| key.clone()).collect();
        for (names, conditions) in cells {
            for (aggregate, label) in aggregates.iter().zip(&labels) {
                let name =
                    names.iter().chain(is_labelled.then_some(label)).cloned().collect::<Vec<_>>();
                outputs.push((name.join("_"), self.filtered(aggregate.expr.clone(), &conditions)));
            }
        }
        if outputs.is_empty() {
            return refuse(
                "PIVOT found no values to make columns of",
                "name them: ON column IN (...)",
            );
        }
        let (names, values): (Vec<_>, Vec<_>) = outputs.into_iter().unzip();
        let items = values
            .into_iter()
            .zip(made_distinct(names))
            .map(|(value, name)| tree::item(value, &name));
        let mut select = tree::select(items.collect(), vec![tree::alone(table)]);
        select.group_by = GroupByExpr::Expressions(keys, Vec::new());
        Ok(select)
    }

    /// Without `GROUP BY`, they are the columns that the pivot has no other use for.
    fn pivot_groups(
        &mut self,
        groups: Option<Vec<ExprWithAlias>>,
        scope: &mut Scope,
        used: &[Expr],
    ) -> Result<Vec<(String, Expr)>> {
        let Some(groups) = groups else {
            let others = (scope.shown()).filter(|column| {
                !used.iter().any(|expr| has_part(expr, |part| *part == column.value))
            });
            return Ok(others.map(|column| (column.name.clone(), column.value.clone())).collect());
        };
        let group =
            |ExprWithAlias { expr, .. }| match self.within(scope, |binder| binder.find(&expr))? {
                Some(column) => Ok((column.name, column.value)),
                None => refuse(
                    format!("PIVOT groups by {expr}, which is no column"),
                    "name columns of its table",
                ),
            };
        groups.into_iter().map(group).collect()
    }

    fn headings(
        &mut self,
        table: &TableFactor,
        column: &Expr,
        values: PivotValueSource,
        is_random: bool,
    ) -> Result<Vec<Heading>> {
        // Text is the one form in which a value of any type can be put back into a query.
        let as_text = |value: &Expr| filled("CAST($1 AS VARCHAR)", &[value]);
        let (value, source, is_sorted) = match values {
            PivotValueSource::List(values) => {
                return Ok(values.into_iter().map(|value| listed(column, value)).collect());
            }
            PivotValueSource::Any(order) if !order.is_empty() => return malformed(),
            PivotValueSource::Any(_) if is_random => {
                return refuse(
                    "PIVOT cannot find its columns in random rows",
                    "name them: ON column IN (...)",
                );
            }
            PivotValueSource::Any(_) => (column.clone(), table.clone(), false),
            PivotValueSource::Subquery(mut query) => {
                let is_sorted = query.order_by.is_some();
                let names = self.query(&mut query, Role::Table)?;
                let [name] = &names[..] else { return malformed() };
                (tree::bare(name), tree::derived(*query, "source"), is_sorted)
            }
        };
        let Some(values) = self.answers.next() else {
            let mut texts =
                tree::select(vec![tree::item(as_text(&value), "#text")], vec![tree::alone(source)]);
            let first = if is_sorted {
                tree::query(texts)
            } else {
                // By their text, as in DuckDB, so 10 comes before 9.
                texts.distinct = Some(Distinct::Distinct);
                tree::first_rows(texts, tree::number(1), tree::number(MAX_COLUMNS + 1))
            };
            self.question = Some(self.with_ctes(first));
            return internal_err!("the values of a PIVOT were not looked up");
        };
        let heading = |value: &String| {
            (value.clone(), filled("$1 = $2", &[&as_text(column), &tree::text(value)]))
        };
        Ok(values.iter().map(heading).collect())
    }

    fn filtered(&self, mut cell: Expr, conditions: &[Expr]) -> Expr {
        tree::change_parts(&mut cell, |part| {
            let is_aggregate = self.is_aggregate(part);
            if let (Expr::Function(call), true) = (part, is_aggregate) {
                let own = call.filter.take().map(|own| *own);
                call.filter = tree::all(conditions.iter().cloned().chain(own)).map(Box::new);
            }
            is_aggregate
        });
        cell
    }
}

fn label_of(aggregate: &ExprWithAlias) -> String {
    aggregate.alias.as_ref().map_or_else(|| aggregate.expr.to_string(), tree::normalized)
}

/// In a list of values, a bare word is text.
fn listed(column: &Expr, ExprWithAlias { expr, alias }: ExprWithAlias) -> Heading {
    let value = if let Expr::Identifier(word) = expr { tree::text(word.value) } else { expr };
    let name = match (&alias, &value) {
        (Some(alias), _) => tree::normalized(alias),
        (None, Expr::Value(literal)) if matches!(literal.value, Value::SingleQuotedString(_)) => {
            literal.value.clone().into_string().unwrap_or_default()
        }
        (None, other) => other.to_string(),
    };
    (name, Expr::IsNotDistinctFrom(column.clone().into(), value.into()))
}
