//! Changes that are made once to what the user typed, such as putting the parameters in. A view or a
//! function keeps its tree as it is after them.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, ObjectNamePart, Statement, TableFactor, Value, VisitorMut,
};

use super::walk::visit_mut;
use super::{Parameters, syntax};
use crate::error::{Error, Result};

struct Rewriter<'a> {
    parameters: &'a Parameters,
    /// The arguments of the function that is being created.
    arguments: Vec<String>,
    /// Whether placeholders are the statement's own, as in `PREPARE`.
    keeps_placeholders: bool,
}

pub(super) fn rewrite(statement: &mut Statement, parameters: &Parameters) -> Result<()> {
    syntax::name_columns(statement);
    let mut rewriter = Rewriter { parameters, arguments: Vec::new(), keeps_placeholders: false };
    visit_mut(statement, &mut rewriter).break_value().map_or(Ok(()), Err)
}

impl VisitorMut for Rewriter<'_> {
    type Break = Error;

    fn pre_visit_statement(&mut self, statement: &mut Statement) -> ControlFlow<Error> {
        match statement {
            // Everything lasts for the session, so all is temporary.
            Statement::CreateTable(table) => table.temporary = false,
            Statement::CreateFunction(function) => {
                let arguments = function.args.iter().flatten();
                let names = arguments.clone().filter_map(|argument| argument.name.as_ref());
                self.arguments = names.map(|name| name.value.to_lowercase()).collect();
                self.keeps_placeholders = self.arguments.len() < arguments.count();
            }
            Statement::CreateMacro { args, .. } => {
                let names = args.iter().flatten().map(|argument| &argument.name.value);
                self.arguments = names.map(|name| name.to_lowercase()).collect();
            }
            Statement::Prepare { .. } => self.keeps_placeholders = true,
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Error> {
        // Table functions alone would be case-sensitive.
        if let TableFactor::Table { name, args: Some(_), .. } = factor
            && let [ObjectNamePart::Identifier(name)] = &mut name.0[..]
        {
            name.value.make_ascii_lowercase();
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        if let Some(error) = misleading(expr) {
            return ControlFlow::Break(error);
        }
        let Expr::Value(literal) = expr else { return ControlFlow::Continue(()) };
        match &mut literal.value {
            Value::Number(digits, _) => digits.retain(|character| character != '_'),
            Value::Placeholder(placeholder) => {
                let name = placeholder.trim_start_matches('$');
                if self.arguments.contains(&name.to_lowercase()) {
                    return ControlFlow::Continue(());
                } else if let Some(value) = self.parameters.use_value(name) {
                    let is_negative = matches!(&value, Value::Number(n, _) if n.starts_with('-'));
                    literal.value = value;
                    // DataFusion would join its sign and one before it into `--5`.
                    if is_negative {
                        *expr = Expr::Nested(Box::new(expr.clone()));
                    }
                } else if !self.keeps_placeholders {
                    let error = Error::new(format!("the parameter '{placeholder}' has no value"));
                    return ControlFlow::Break(error.advise(format!(
                        "give it one with -p {name}=VALUE, or .param {name}=VALUE"
                    )));
                }
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }
}

/// What runs without an error here, but does not mean what it does in DuckDB or PostgreSQL.
fn misleading(expr: &Expr) -> Option<Error> {
    matches!(expr, Expr::BinaryOp { op: BinaryOperator::BitwiseXor, .. })
        .then(|| Error::new("^ is not a power here").advise("write pow(a, b), or a ** b"))
}
