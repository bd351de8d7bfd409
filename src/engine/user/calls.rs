//! Puts the body of a user's function in place of each call of it.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use datafusion::arrow::datatypes::DataType as ArrowType;
use datafusion::common::{ScalarValue, exec_datafusion_err};
use datafusion::logical_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion::logical_expr::{
    self, ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use datafusion::sql::sqlparser::ast::{
    CastKind, DataType, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgumentList,
    FunctionArguments, Ident, ObjectName, Select, SelectItem, Visit, VisitMut, VisitorMut,
};

use super::functions::{Argument, UserFunction, key, placeholder};
use crate::engine::walk::{visit_expressions, visit_expressions_mut, visit_mut};
use crate::error::{Error, Result};

/// Functions that each call the last one twice would else grow without bound.
const MAX_TERMS: usize = 100_000;
const MAX_DEPTH: usize = 200;
const NOT_A_FRACTION: &str = "_not_a_fraction";

pub(super) type Definitions = BTreeMap<String, Arc<UserFunction>>;

pub(super) fn expand(tree: &mut impl VisitMut, definitions: &Definitions) -> Result<()> {
    let mut expander = Expander { definitions, callers: Vec::new(), terms: 0 };
    visit_mut(tree, &mut expander).break_value().map_or(Ok(()), Err)
}

struct Expander<'a> {
    definitions: &'a Definitions,
    /// The functions whose bodies are being expanded, the innermost last.
    callers: Vec<&'a str>,
    terms: usize,
}

impl<'a> Expander<'a> {
    fn called(&self, expr: &Expr) -> Option<&'a UserFunction> {
        let Expr::Function(call) = expr else { return None };
        let function = self.definitions.get(&key(&call.name))?;
        (self.callers.last() != Some(&&*function.name)).then_some(&**function)
    }

    fn expanded(&mut self, function: &'a UserFunction, call: &Function) -> Result<Expr> {
        let name = &*function.name;
        if let (true, Some(caller)) = (self.callers.contains(&name), self.callers.last()) {
            return Err(Error::new(format!("the functions {name} and {caller} call each other")));
        }
        if self.callers.len() == MAX_DEPTH {
            return Err(Error::new(format!("functions nest too deep: the limit is {MAX_DEPTH}")));
        }
        let values = values_of(function, call)?;
        let mut body = function.body.clone();
        self.callers.push(name);
        visit_mut(&mut body, self).break_value().map_or(Ok(()), Err)?;
        self.callers.pop();

        let sizes: Vec<_> = values.iter().map(term_count).collect();
        let outcome = visit_expressions_mut(&mut body, |expr| {
            let place = placeholder(expr).and_then(|number| number.parse::<usize>().ok());
            let place = place.and_then(|number| number.checked_sub(1));
            let place = place.filter(|place| *place < values.len());
            self.terms += place.map_or(1, |place| sizes[place]);
            if self.terms > MAX_TERMS {
                return ControlFlow::Break(());
            }
            if let Some(place) = place {
                *expr = values[place].clone();
            }
            ControlFlow::Continue(())
        });
        if outcome.is_break() {
            return Err(Error::new(format!(
                "the statement is too long with {name} written out: the limit is {MAX_TERMS} terms"
            )));
        }
        Ok(cast(body, function.returns.as_ref()))
    }
}

impl VisitorMut for Expander<'_> {
    type Break = Error;

    /// A column is named by the call, not by what it stands for.
    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<Error> {
        for item in &mut select.projection {
            if let SelectItem::UnnamedExpr(expr) = item
                && self.called(expr).is_some()
            {
                let alias = Ident::with_quote('"', expr.to_string());
                *item = SelectItem::ExprWithAlias { expr: expr.clone(), alias };
            }
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        if let (Some(function), Expr::Function(call)) = (self.called(expr), &*expr) {
            match self.expanded(function, call) {
                Ok(body) => *expr = body,
                Err(error) => return ControlFlow::Break(error),
            }
        }
        ControlFlow::Continue(())
    }
}

/// The value of each argument, in the order of the definition.
fn values_of(function: &UserFunction, call: &Function) -> Result<Vec<Expr>> {
    let (name, arguments) = (&function.name, &function.arguments);
    let given = match &call.args {
        FunctionArguments::List(FunctionArgumentList {
            duplicate_treatment: None,
            args,
            clauses,
        }) if clauses.is_empty()
            && call.within_group.is_empty()
            && (&call.filter, &call.over, call.null_treatment) == (&None, &None, None) =>
        {
            args
        }
        _ => {
            let error = format!("{name} takes no DISTINCT, ORDER BY, FILTER or OVER");
            return Err(Error::new(error).advise("put the clause into its definition"));
        }
    };
    let miscounted = || {
        let plural = if arguments.len() == 1 { "" } else { "s" };
        Error::new(format!(
            "{name} takes {} argument{plural}, not {}",
            arguments.len(),
            given.len()
        ))
    };
    let mut values: Vec<Option<&Expr>> = vec![None; arguments.len()];
    for (index, given) in given.iter().enumerate() {
        let (place, value) = match given {
            FunctionArg::Unnamed(value) => (index, value),
            FunctionArg::Named { name: label, arg, .. }
            | FunctionArg::ExprNamed { name: Expr::Identifier(label), arg, .. } => {
                let place = arguments.iter().position(|own| own.name == label.value.to_lowercase());
                (place.ok_or_else(|| Error::new(format!("{name} has no argument {label}")))?, arg)
            }
            FunctionArg::ExprNamed { .. } => return Err(miscounted()),
        };
        let FunctionArgExpr::Expr(value) = value else {
            return Err(Error::new(format!("{name} cannot take *")));
        };
        if values.get_mut(place).ok_or_else(miscounted)?.replace(value).is_some() {
            return Err(Error::new(format!("{name} is given {} twice", arguments[place].name)));
        }
    }
    let checked = arguments.iter().zip(values).map(|(argument, value)| {
        let value = value.or(argument.default.as_ref()).ok_or_else(miscounted)?;
        refuse_capture(function, argument, value)?;
        Ok(typed(value.clone(), argument.data_type.as_ref()))
    });
    checked.collect()
}

/// Inside a subquery or a lambda of the body, a name could come to mean another thing.
fn refuse_capture(function: &UserFunction, argument: &Argument, value: &Expr) -> Result<()> {
    let is_inner = |name: &Ident| function.inner_names.contains(&name.value.to_lowercase());
    let captured = visit_expressions(value, |expr| match expr {
        Expr::Identifier(name) if argument.is_in_subquery || is_inner(name) => {
            ControlFlow::Break(expr.to_string())
        }
        Expr::CompoundIdentifier(parts) if parts.first().is_some_and(is_inner) => {
            ControlFlow::Break(expr.to_string())
        }
        _ => ControlFlow::Continue(()),
    });
    let Some(column) = captured.break_value() else { return Ok(()) };
    Err(Error::new(format!("{column} may mean something else inside {}", function.name))
        .advise("give its table an alias of its own, and write ALIAS.COLUMN"))
}

fn typed(value: Expr, data_type: Option<&DataType>) -> Expr {
    let is_integer = |name: String| name.contains("INT") && !name.contains("INTERVAL");
    match data_type.map(|data_type| data_type.to_string().to_uppercase()).is_some_and(is_integer) {
        true => cast(call(NOT_A_FRACTION, [value]), data_type),
        false => cast(value, data_type),
    }
}

fn cast(value: Expr, data_type: Option<&DataType>) -> Expr {
    let expr = Box::new(value);
    match data_type.cloned() {
        Some(data_type) => {
            Expr::Cast { kind: CastKind::Cast, expr, data_type, array: false, format: None }
        }
        None => Expr::Nested(expr),
    }
}

pub(super) fn call(name: &str, values: impl IntoIterator<Item = Expr>) -> Expr {
    let args = values.into_iter().map(|value| FunctionArg::Unnamed(value.into())).collect();
    Expr::Function(Function {
        name: ObjectName::from(vec![Ident::new(name)]),
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args: FunctionArguments::List(FunctionArgumentList {
            duplicate_treatment: None,
            args,
            clauses: Vec::new(),
        }),
        filter: None,
        null_treatment: None,
        over: None,
        within_group: Vec::new(),
    })
}

fn term_count(tree: &impl Visit) -> usize {
    let mut count = 0;
    let _ = visit_expressions(tree, |_| {
        count += 1;
        ControlFlow::<()>::Continue(())
    });
    count
}

/// Gives its argument back. It keeps the cast to an integer argument from cutting a fraction off.
pub(in crate::engine) fn not_a_fraction() -> Arc<ScalarUDF> {
    Arc::new(ScalarUDF::from(NotAFraction(Signature::any(1, Volatility::Immutable))))
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct NotAFraction(Signature);

impl ScalarUDFImpl for NotAFraction {
    fn name(&self) -> &str {
        NOT_A_FRACTION
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, given: &[ArrowType]) -> datafusion::error::Result<ArrowType> {
        if given.iter().any(ArrowType::is_floating) {
            let error =
                Error::new("a function of yours takes an integer where a fraction is given");
            return Err(error.advise("declare the argument DOUBLE").into());
        }
        given.first().cloned().ok_or_else(|| exec_datafusion_err!("an argument is missing"))
    }

    fn invoke_with_args(
        &self,
        mut call: ScalarFunctionArgs,
    ) -> datafusion::error::Result<ColumnarValue> {
        Ok(call.args.pop().unwrap_or(ColumnarValue::Scalar(ScalarValue::Null)))
    }

    fn simplify(
        &self,
        mut arguments: Vec<logical_expr::Expr>,
        _: &SimplifyContext,
    ) -> datafusion::error::Result<ExprSimplifyResult> {
        Ok(ExprSimplifyResult::Simplified(arguments.pop().unwrap_or_default()))
    }
}
