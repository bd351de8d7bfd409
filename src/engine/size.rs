//! The limits on the size of a statement. Planning is recursive, and in places quadratic.

use std::collections::HashMap;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Expr, ObjectName, Query, Select, SetExpr, Statement, Visitor,
};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::walk::visit;
use crate::error::{Error, Result};

/// Bounds the depth of any tree that the parser builds, so that it can at least be dropped.
const MAX_WORDS: usize = 250_000;
const MAX_PARENTHESES: usize = 150;
/// The parser's own count, of which a level of parentheses takes a few.
pub(super) const MAX_PARSER_DEPTH: usize = 4 * MAX_PARENTHESES;
const MAX_CHAIN: usize = 1_500;
const MAX_BRANCHES: usize = 1_000;
const MAX_JOINED: usize = 200;
const MAX_STACKED_CTES: usize = 200;
/// Each mention of a CTE is a copy of its plan.
const MAX_READS: usize = 5_000;

fn within(count: usize, limit: usize, fault: &str, unit: &str, advice: &str) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    Err(Error::new(format!("the statement is too {fault}: the limit is {limit} {unit}"))
        .advise(advice))
}

const KEEP_A_PART: &str = "keep a part in CREATE TABLE AS";

pub(super) fn check_tokens(tokens: &[TokenWithSpan]) -> Result<()> {
    let (mut words, mut depth) = (0, 0usize);
    for token in tokens {
        match token.token {
            Token::LParen => depth += 1,
            Token::RParen => depth = depth.saturating_sub(1),
            Token::Whitespace(_)
            | Token::Comma
            | Token::Number(..)
            | Token::SingleQuotedString(_) => {}
            _ => words += 1,
        }
        within(depth, MAX_PARENTHESES, "deep", "levels of parentheses", "name parts with WITH")?;
    }
    within(words, MAX_WORDS, "long", "names and operators", "put its data into a CSV file")
}

pub(super) fn check_tree(statement: &Statement) -> Result<()> {
    let mut measure = Measure { queries: vec![Extent::default()], ..Measure::default() };
    visit(statement, &mut measure).break_value().map_or(Ok(()), Err)
}

/// Of a query with its CTEs written out.
#[derive(Clone, Copy, Default)]
struct Extent {
    reads: usize,
    stacked_ctes: usize,
}

#[derive(Default)]
struct Measure {
    chain: usize,
    selects: usize,
    /// The queries that are being visited, the innermost last.
    queries: Vec<Extent>,
    /// The names of the CTEs, by the address of their query.
    names: HashMap<*const Query, String>,
    ctes: HashMap<String, Extent>,
}

impl Measure {
    fn add(&mut self, part: Extent) -> ControlFlow<Error> {
        let Some(whole) = self.queries.last_mut() else { return ControlFlow::Continue(()) };
        whole.reads += part.reads;
        whole.stacked_ctes = whole.stacked_ctes.max(part.stacked_ctes);
        flow(within(
            whole.stacked_ctes,
            MAX_STACKED_CTES,
            "deep",
            "CTEs that each read the last",
            KEEP_A_PART,
        ))?;
        flow(within(
            whole.reads,
            MAX_READS,
            "long",
            "reads of a table, with its CTEs written out",
            KEEP_A_PART,
        ))
    }
}

fn flow(outcome: Result<()>) -> ControlFlow<Error> {
    outcome.err().map_or(ControlFlow::Continue(()), ControlFlow::Break)
}

impl Visitor for Measure {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Error> {
        self.queries.push(Extent::default());
        for cte in query.with.iter().flat_map(|with| &with.cte_tables) {
            self.names.insert(&raw const *cte.query, cte.alias.name.value.to_lowercase());
        }
        let branches = std::iter::successors(Some(&*query.body), |body| match body {
            SetExpr::SetOperation { left, .. } => Some(&**left),
            _ => None,
        });
        flow(within(
            branches.count(),
            MAX_BRANCHES,
            "long",
            "branches of a UNION",
            "write VALUES, or INSERT them into a table",
        ))
    }

    fn post_visit_query(&mut self, query: &Query) -> ControlFlow<Error> {
        let Extent { reads, stacked_ctes } = self.queries.pop().unwrap_or_default();
        let Some(name) = self.names.remove(&(&raw const *query)) else {
            return self.add(Extent { reads, stacked_ctes });
        };
        self.ctes.insert(name, Extent { reads: reads.max(1), stacked_ctes: stacked_ctes + 1 });
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<Error> {
        self.selects += 1;
        flow(within(self.selects, MAX_READS, "long", "SELECTs", KEEP_A_PART))?;
        let joined = select.from.iter().map(|table| 1 + table.joins.len()).sum();
        flow(within(joined, MAX_JOINED, "long", "tables in one FROM", KEEP_A_PART))
    }

    fn pre_visit_relation(&mut self, name: &ObjectName) -> ControlFlow<Error> {
        let name = name.0.last().and_then(|part| part.as_ident());
        let cte = name.and_then(|name| self.ctes.get(&name.value.to_lowercase()));
        self.add(cte.copied().unwrap_or(Extent { reads: 1, stacked_ctes: 0 }))
    }

    fn pre_visit_expr(&mut self, _: &Expr) -> ControlFlow<Error> {
        self.chain += 1;
        flow(within(
            self.chain,
            MAX_CHAIN,
            "long",
            "operators in a chain",
            "write IN (...), or join a table",
        ))
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<Error> {
        self.chain -= 1;
        ControlFlow::Continue(())
    }
}
