//! Marks `EXCEPT ALL` and `INTERSECT ALL` for the rule that counts their duplicates.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Query, SetExpr, SetOperator, SetQuantifier, Statement, TableFactor, VisitorMut,
};
use datafusion::sql::sqlparser::parser::Parser;

use super::template;
use crate::engine::rules::KEEPS_DUPLICATES;
use crate::engine::walk::visit_mut;
use crate::error::{Error, Result};

pub(super) fn mark_those_with_all(statement: &mut Statement) -> Result<()> {
    visit_mut(statement, &mut Marker).break_value().map_or(Ok(()), Err)
}

struct Marker;

impl VisitorMut for Marker {
    type Break = Error;

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        let mut bodies = vec![&mut *query.body];
        while let Some(body) = bodies.pop() {
            let SetExpr::SetOperation { op, set_quantifier, left, right } = body else { continue };
            if *op != SetOperator::Union && *set_quantifier == SetQuantifier::All {
                if let Err(error) = mark(right) {
                    return ControlFlow::Break(error);
                }
            } else {
                bodies.push(right);
            }
            bodies.push(left);
        }
        ControlFlow::Continue(())
    }
}

fn mark(side: &mut SetExpr) -> Result<()> {
    let sql = format!("SELECT * FROM (SELECT 1) AS {KEEPS_DUPLICATES}");
    let mut marked = template::filled(Parser::parse_select, &sql, &[])?;
    if let TableFactor::Derived { subquery, .. } = &mut marked.from[0].relation {
        std::mem::swap(&mut *subquery.body, side);
        // A subquery cannot have two columns of one name, as `SELECT 0, 0` would.
        super::column_names::name(subquery);
        Marker.post_visit_query(subquery).break_value().map_or(Ok(()), Err)?;
    }
    *side = SetExpr::Select(Box::new(marked));
    Ok(())
}
