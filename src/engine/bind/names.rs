//! What a name in an expression means: a column of its select, else an alias there, else the same of
//! the selects around it.

use std::ops::ControlFlow;

use datafusion::error::{DataFusionError, Result};
use datafusion::sql::sqlparser::ast::{AccessExpr, Expr, Ident, Query, VisitMut, VisitorMut};
use datafusion::sql::sqlparser::tokenizer::{Location, Span};

use super::outputs::{Output, Role};
use super::scope::{Scope, is_same_name};
use super::tree::{self, function_name, has_part, is_call_of, is_window};
use super::{Binder, refuse};
use crate::engine::walk::{visit_expressions, visit_mut};

/// An alias is replaced by its expression, so aliases that each use the last twice would explode.
const MAX_ALIAS_PARTS: usize = 2_500;

/// What the names in one select can mean.
#[derive(Default)]
pub(super) struct Frame {
    pub scope: Scope,
    /// As much of the select list as has been bound.
    pub outputs: Vec<Output>,
}

impl Frame {
    pub fn alias(&self, name: &Ident) -> Option<usize> {
        self.outputs
            .iter()
            .rposition(|output| output.is_alias && is_same_name(&output.name, &name.value))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Clause {
    /// `ON`, `WHERE`, `GROUP BY`, `HAVING` and the others that come before windows.
    Rows,
    /// The select list, `QUALIFY` and `DISTINCT ON`.
    Outputs,
    Order,
}

/// What a name was found to be.
pub(super) struct Found {
    pub name: String,
    pub value: Expr,
    is_alias: bool,
    /// Counted from the innermost.
    frame: usize,
}

impl Binder<'_> {
    /// Binds the expressions and subqueries in `node`.
    pub(super) fn names(&mut self, node: &mut impl VisitMut, clause: Clause) -> Result<()> {
        let mut visitor = Names {
            binder: self,
            clause,
            bound: None,
            parameters: Vec::new(),
            depth: 0,
            windows: 0,
        };
        visit_mut(node, &mut visitor).break_value().map_or(Ok(()), Err)
    }

    /// The same, where the columns of `scope` are in sight.
    pub(super) fn names_in(&mut self, scope: &mut Scope, node: &mut impl VisitMut) -> Result<()> {
        self.within(scope, |binder| binder.names(node, Clause::Rows))
    }

    pub(super) fn within<T>(
        &mut self,
        scope: &mut Scope,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.frames.push(Frame { scope: std::mem::take(scope), outputs: Vec::new() });
        let result = work(self)?;
        *scope = self.frames.pop().expect("pushed above").scope;
        Ok(result)
    }

    pub(super) fn frame(&self) -> &Frame {
        self.frames.last().expect("a select is being bound")
    }

    pub(super) fn is_aggregate(&self, expr: &Expr) -> bool {
        matches!(expr, Expr::Function(function) if function.over.is_none()
            && self.state.aggregate_functions().contains_key(&function_name(function)))
    }

    pub(super) fn find(&self, expr: &Expr) -> Result<Option<Found>> {
        let parts = match expr {
            Expr::Identifier(name) => std::slice::from_ref(name),
            Expr::CompoundIdentifier(parts) => parts,
            _ => return Ok(None),
        };
        for (depth, frame) in self.frames.iter().rev().enumerate() {
            let found = |name: &str, value: &Expr, is_alias, fields: &[Ident]| Found {
                name: fields.last().map_or_else(|| name.to_owned(), tree::normalized),
                value: with_fields(value.clone(), fields),
                is_alias,
                frame: depth,
            };
            // `table.column`, `column.field`, `schema.table.column`, and a catalog before that.
            for place in [1, 0, 2, 3].into_iter().filter(|&place| place < parts.len()) {
                let table = place.checked_sub(1).map(|place| &parts[place]);
                if let Some(column) = frame.scope.find(table, &parts[place])? {
                    let column = &frame.scope.columns[column];
                    let mut found = found(&column.name, &column.value, false, &parts[place + 1..]);
                    if table.is_some() {
                        settle(&mut found.value);
                    }
                    return Ok(Some(found));
                }
            }
            if let Some(alias) = frame.alias(&parts[0]).map(|place| &frame.outputs[place]) {
                let mut found = found(&alias.name, &alias.value, true, &parts[1..]);
                settle(&mut found.value);
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}

/// Marks the columns in `value` as meant for certain. Spans play no part in comparing trees.
fn settle(value: &mut Expr) {
    tree::change_parts(value, |part| {
        if let Expr::CompoundIdentifier(parts) = part {
            parts[0].span = Location::new(1, 1).span_to(Location::new(1, 1));
        }
        false
    });
}

/// Whether a bound expression has a column that the user named without its table, just there.
pub(super) fn was_bare(value: &Expr) -> bool {
    has_part(
        value,
        |part| matches!(part, Expr::CompoundIdentifier(parts) if parts[0].span == Span::empty()),
    )
}

fn with_fields(value: Expr, fields: &[Ident]) -> Expr {
    if fields.is_empty() {
        return value;
    }
    let access = |field| AccessExpr::Dot(tree::text(tree::normalized(field)));
    Expr::CompoundFieldAccess {
        root: value.into(),
        access_chain: fields.iter().map(access).collect(),
    }
}

/// `t.list[1].a` is parsed as `t` and three steps, of which two look like names of columns.
fn gather_name(root: &mut Expr, steps: &mut Vec<AccessExpr>) {
    if let Expr::Identifier(first) = root {
        let mut parts = vec![first.clone()];
        while let Some(AccessExpr::Dot(Expr::Identifier(part))) = steps.first() {
            parts.push(part.clone());
            steps.remove(0);
        }
        if parts.len() > 1 {
            *root = Expr::CompoundIdentifier(parts);
        }
    }
    for step in steps {
        if let AccessExpr::Dot(Expr::Identifier(field)) = step {
            *step = AccessExpr::Dot(tree::text(tree::normalized(field)));
        }
    }
}

fn is_random(expr: &Expr) -> bool {
    is_call_of(expr, &["random", "rand", "uuid"])
}

struct Names<'b, 'a> {
    binder: &'b mut Binder<'a>,
    clause: Clause,
    /// A subquery waits here while the visitor passes its place.
    bound: Option<Query>,
    /// Of the lambdas around the place.
    parameters: Vec<Ident>,
    /// How many expressions are around the place, and how many of them are window functions.
    depth: usize,
    windows: usize,
}

impl Names<'_, '_> {
    fn replace(&mut self, expr: &mut Expr) -> Result<()> {
        let first = match &*expr {
            Expr::Identifier(name) => name,
            Expr::CompoundIdentifier(parts) => &parts[0],
            _ => return Ok(()),
        };
        if self.parameters.iter().any(|parameter| is_same_name(&parameter.value, &first.value)) {
            return Ok(());
        }
        if let Some(found) = self.binder.find(expr)? {
            self.check(&found)?;
            let needs_brackets = found.is_alias && matches!(found.value, Expr::BinaryOp { .. });
            *expr = if needs_brackets { Expr::Nested(found.value.into()) } else { found.value };
        }
        Ok(())
    }

    /// Refuses where the expression would mean something else than its name does.
    fn check(&self, Found { name, value, is_alias, frame }: &Found) -> Result<()> {
        let mut inner =
            self.binder.frames.iter().rev().take(*frame).flat_map(|frame| &frame.scope.columns);
        if inner.any(|column| has_part(value, |part| *part == column.value)) {
            return refuse(
                format!("{name} is from a table whose name the subquery uses too"),
                "give one of the two another name with AS",
            );
        }
        if !is_alias {
            return Ok(());
        }
        let is_late = self.clause != Clause::Rows && *frame == 0;
        let has = |is_wanted: &dyn Fn(&Expr) -> bool| has_part(value, is_wanted);
        let mut parts = 0;
        let count = visit_expressions(value, |part| {
            parts += usize::from(!matches!(part, Expr::Value(_)));
            if parts > MAX_ALIAS_PARTS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        let reason = if count.is_break() {
            format!("is too long, with more than {MAX_ALIAS_PARTS} names and operators")
        } else if has(&is_random) && self.clause != Clause::Order {
            "is random, and would have another value here".into()
        } else if has(&is_window) && (!is_late || self.windows > 0) {
            "is of a window function, which comes later".into()
        } else if has(&tree::is_unnest) && !is_late {
            "is of unnest, which comes later".into()
        } else if *frame > 0 && has(&|part| self.binder.is_aggregate(part)) {
            "is of an aggregate, which a subquery cannot use".into()
        } else {
            return Ok(());
        };
        refuse(format!("the alias {name} {reason}"), "work it out in a subquery: FROM (SELECT ...)")
    }
}

fn flow(result: Result<()>) -> ControlFlow<DataFusionError> {
    result.map_or_else(ControlFlow::Break, ControlFlow::Continue)
}

impl VisitorMut for Names<'_, '_> {
    type Break = DataFusionError;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<DataFusionError> {
        let role = if self.depth > 0 { Role::Value } else { Role::Table };
        flow(self.binder.query(query, role).map(drop))?;
        self.bound = Some(tree::take_query(query));
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<DataFusionError> {
        *query = self.bound.take().expect("taken before the visit");
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<DataFusionError> {
        self.depth += 1;
        self.windows += usize::from(is_window(expr));
        self.binder.random_reads += usize::from(is_random(expr));
        match expr {
            Expr::Lambda(lambda) => {
                self.parameters
                    .extend(lambda.params.iter().map(|parameter| parameter.name.clone()));
            }
            Expr::CompoundFieldAccess { root, access_chain } => gather_name(root, access_chain),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    /// Not before, or what is put in would be bound again.
    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<DataFusionError> {
        self.depth -= 1;
        self.windows -= usize::from(is_window(expr));
        if let Expr::Lambda(lambda) = expr {
            self.parameters.truncate(self.parameters.len() - lambda.params.len());
        }
        flow(self.replace(expr))
    }
}
