//! `FETCH FIRST n ROWS ONLY`, the standard's spelling of `LIMIT n`.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{Expr, LimitClause, Query, Statement, Value, VisitorMut};

use crate::engine::walk::visit_mut;
use crate::error::Result;

pub(super) fn as_limit(statement: &mut Statement) -> Result<()> {
    let _ = visit_mut(statement, &mut Fetches);
    Ok(())
}

struct Fetches;

impl VisitorMut for Fetches {
    type Break = ();

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<()> {
        if query.fetch.as_ref().is_some_and(|fetch| !fetch.with_ties && !fetch.percent)
            && let LimitClause::LimitOffset { limit: limit @ None, .. } =
                query.limit_clause.get_or_insert(LimitClause::LimitOffset {
                    limit: None,
                    offset: None,
                    limit_by: Vec::new(),
                })
        {
            let one = Expr::value(Value::Number("1".into(), false));
            *limit = query.fetch.take().map(|fetch| fetch.quantity.unwrap_or(one));
        }
        ControlFlow::Continue(())
    }
}
