//! Refuses the clauses that DataFusion would parse and then ignore. It sees the tree last, when all
//! that we do understand has been turned into something else.

use std::ops::ControlFlow;

use datafusion::execution::SessionState;
use datafusion::sql::sqlparser::ast::{
    ColumnOption, Expr, Function, FunctionArguments, Query, Select, Statement, TableFactor, Visitor,
};

use super::walk::visit;
use crate::error::{Error, Result};

const LEAVE_IT_OUT: &str = "leave it out";

/// A construct, whether it is there, and what to write instead.
type Clause<'a> = (&'a str, bool, &'a str);

pub(super) fn refuse_ignored(statement: &Statement, state: &SessionState) -> Result<()> {
    visit(statement, &mut Finder { state }).break_value().map_or(Ok(()), Err)
}

fn refuse(clauses: &[Clause<'_>]) -> ControlFlow<Error> {
    match clauses.iter().find(|(_, is_there, _)| *is_there) {
        Some((construct, _, advice)) => {
            ControlFlow::Break(Error::new(format!("{construct} is not supported")).advise(advice))
        }
        None => ControlFlow::Continue(()),
    }
}

struct Finder<'a> {
    state: &'a SessionState,
}

impl Visitor for Finder<'_> {
    type Break = Error;

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<Error> {
        let rebuild = "write CREATE OR REPLACE TABLE t AS SELECT ... FROM t";
        let keep_a_copy = "every statement takes effect at once; keep a copy with CREATE TABLE AS";
        match statement {
            Statement::Rollback { .. } => refuse(&[("ROLLBACK", true, keep_a_copy)]),
            Statement::Savepoint { .. } => refuse(&[("SAVEPOINT", true, keep_a_copy)]),
            Statement::AlterTable(_) => refuse(&[("ALTER TABLE", true, rebuild)]),
            Statement::Merge(_) => refuse(&[("MERGE", true, rebuild)]),
            Statement::Prepare { statement, .. } => refuse(&[(
                "PREPARE of DELETE or UPDATE",
                matches!(**statement, Statement::Delete(_) | Statement::Update(_)),
                "write $name, and set it with .param",
            )]),
            Statement::Insert(insert) => refuse(&[(
                "INSERT OR REPLACE",
                insert.or.is_some() || insert.replace_into,
                "keys are not enforced; DELETE the old rows first",
            )]),
            Statement::CreateTable(table) => {
                let mut options = table.columns.iter().flat_map(|column| &column.options);
                options.try_for_each(|option| {
                    use ColumnOption::{Comment, Default, NotNull, Null, PrimaryKey, Unique};
                    let is_kept = matches!(
                        option.option,
                        Null | NotNull | Default(_) | PrimaryKey(_) | Unique(_) | Comment(_)
                    );
                    refuse(&[(&option.option.to_string(), !is_kept, LEAVE_IT_OUT)])
                })
            }
            _ => ControlFlow::Continue(()),
        }
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Error> {
        refuse(&[
            (
                "FETCH with TIES, PERCENT or LIMIT",
                query.fetch.is_some(),
                "write LIMIT, or QUALIFY rank() OVER (ORDER BY x) <= n",
            ),
            ("FOR UPDATE", !query.locks.is_empty(), LEAVE_IT_OUT),
            ("FOR XML or JSON", query.for_clause.is_some(), "use --format"),
        ])
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<Error> {
        refuse(&[("CONNECT BY", !select.connect_by.is_empty(), "write WITH RECURSIVE")])
    }

    fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<Error> {
        let sampled = |is_there| {
            ("TABLESAMPLE", is_there, "write USING SAMPLE n ROWS, or WHERE random() < 0.1")
        };
        let numbered = |is_there| ("WITH ORDINALITY", is_there, "select row_number() OVER ()");
        match table {
            TableFactor::Table { with_hints, with_ordinality, partitions, sample, .. } => {
                refuse(&[
                    sampled(sample.is_some()),
                    numbered(*with_ordinality),
                    ("WITH after a table", !with_hints.is_empty(), LEAVE_IT_OUT),
                    ("PARTITION after a table", !partitions.is_empty(), "write WHERE"),
                ])
            }
            TableFactor::Derived { sample, .. } => refuse(&[sampled(sample.is_some())]),
            TableFactor::Function { with_ordinality, .. }
            | TableFactor::UNNEST { with_ordinality, .. } => refuse(&[numbered(*with_ordinality)]),
            _ => ControlFlow::Continue(()),
        }
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<Error> {
        match expr {
            Expr::Collate { .. } => {
                refuse(&[("COLLATE", true, "compare lower(x), or write ILIKE")])
            }
            Expr::Cast { format: Some(_), .. } => {
                refuse(&[("FORMAT in a cast", true, "use printf")])
            }
            Expr::Function(call) => self.check_call(call),
            _ => ControlFlow::Continue(()),
        }
    }
}

impl Finder<'_> {
    fn check_call(&self, call: &Function) -> ControlFlow<Error> {
        let name = call.name.to_string().to_lowercase();
        let (is_distinct, has_clauses) = match &call.args {
            FunctionArguments::List(list) => {
                (list.duplicate_treatment.is_some(), !list.clauses.is_empty())
            }
            _ => (false, false),
        };
        let is_scalar = self.state.scalar_functions().contains_key(&name);
        let is_aggregate = self.state.aggregate_functions().contains_key(&name);
        let has_clause = is_distinct
            || has_clauses
            || call.filter.is_some()
            || call.over.is_some()
            || call.null_treatment.is_some()
            || !call.within_group.is_empty();
        let has_parameters = !matches!(call.parameters, FunctionArguments::None);
        refuse(&[
            (
                &format!("DISTINCT, ORDER BY, FILTER or OVER on {name}"),
                is_scalar && !is_aggregate && has_clause,
                "put the clause on the aggregate itself",
            ),
            (&format!("{name}(...)(...)"), has_parameters, "put all arguments into one list"),
        ])
    }
}
