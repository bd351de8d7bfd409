//! `CREATE FUNCTION` and `CREATE MACRO`. Both keep an expression, which `calls` puts in place of each
//! call before the statement is planned. So whatever holds for a statement holds inside them.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SessionState;
use datafusion::sql::sqlparser::ast::{
    self, CreateFunction, CreateFunctionBody, DataType, DropFunction, Expr, FunctionReturnType,
    MacroArg, MacroDefinition, ObjectName, Query, SelectItem, SetExpr, Statement, TableFactor,
    Value, VisitorMut,
};
use parking_lot::RwLock;

use super::calls::{Definitions, expand};
use crate::engine::execute::plan_tree;
use crate::engine::walk::{visit_expressions, visit_mut};
use crate::engine::{Engine, size, statement};
use crate::error::Error;

#[derive(Debug, Default)]
pub(in crate::engine) struct UserFunctions(RwLock<Definitions>);

#[derive(Debug)]
pub(super) struct UserFunction {
    pub name: String,
    pub arguments: Vec<Argument>,
    pub returns: Option<DataType>,
    /// It names its arguments `$1`, `$2` and so on.
    pub body: Expr,
    /// The names that the body's own tables and lambdas take, and that a call's value must avoid.
    pub inner_names: Vec<String>,
}

#[derive(Debug, Default)]
pub(super) struct Argument {
    pub name: String,
    pub data_type: Option<DataType>,
    pub default: Option<Expr>,
    pub is_in_subquery: bool,
}

impl UserFunctions {
    pub fn names(&self) -> Vec<String> {
        self.0.read().keys().cloned().collect()
    }

    pub fn expand(&self, statement: &mut Statement) -> Result<()> {
        let definitions = self.0.read();
        if !definitions.is_empty() {
            expand(statement, &definitions)?;
            size::check_tree(statement)?;
        }
        Ok(())
    }
}

impl Engine {
    pub(in crate::engine) async fn create_function(
        &self,
        create: CreateFunction,
        state: &SessionState,
    ) -> Result<()> {
        let needs_body = || Error::new(format!("the function {} needs a body", create.name));
        let body = match create.function_body {
            Some(
                CreateFunctionBody::Return(body)
                | CreateFunctionBody::AsReturnExpr(body)
                | CreateFunctionBody::AsBeforeOptions { body, .. },
            ) => body,
            _ => return Err(needs_body().advise("write RETURN and an expression").into()),
        };
        let returns = match create.return_type {
            Some(FunctionReturnType::SetOf(_)) => return Err(gives_no_table().into()),
            Some(FunctionReturnType::DataType(data_type)) => Some(data_type),
            None => None,
        };
        let arguments = create.args.into_iter().flatten().map(|argument| Argument {
            name: argument.name.map(|name| name.value.to_lowercase()).unwrap_or_default(),
            data_type: Some(argument.data_type),
            default: argument.default_expr,
            ..Argument::default()
        });
        let function = UserFunction::new(&create.name, arguments.collect(), returns, body)?;
        self.define(function, state).await
    }

    pub(in crate::engine) async fn create_macro(
        &self,
        name: &ObjectName,
        arguments: Vec<MacroArg>,
        definition: MacroDefinition,
        state: &SessionState,
    ) -> Result<()> {
        let MacroDefinition::Expr(body) = definition else { return Err(gives_no_table().into()) };
        let arguments = arguments.into_iter().map(|argument| Argument {
            name: argument.name.value.to_lowercase(),
            default: argument.default_expr,
            ..Argument::default()
        });
        self.define(UserFunction::new(name, arguments.collect(), None, body)?, state).await
    }

    pub(in crate::engine) fn drop_function(&self, drop: &DropFunction) -> Result<()> {
        let mut definitions = self.functions.0.write();
        let names: Vec<_> = drop.func_desc.iter().map(|named| key(&named.name)).collect();
        if let Some(name) = names.iter().find(|name| !definitions.contains_key(*name))
            && !drop.if_exists
        {
            return Err(Error::new(format!("there is no function {name} of yours")).into());
        }
        definitions.retain(|name, _| !names.contains(name));
        self.built_in.forget_hooked_plans();
        Ok(())
    }

    async fn define(&self, mut function: UserFunction, state: &SessionState) -> Result<()> {
        let name = function.name.clone();
        let replaced = self.functions.0.read().get(&name).cloned();
        // Its own name means what it replaces. If that is a built-in function, the call stays.
        if let Some(replaced) = replaced {
            expand(&mut function.body, &BTreeMap::from([(name.clone(), replaced)]))?;
        }
        let function = Arc::new(function);
        let mut definitions = self.functions.0.read().clone();
        definitions.insert(name, Arc::clone(&function));
        function.try_out(definitions, state).await?;
        self.functions.0.write().insert(function.name.clone(), function);
        self.built_in.forget_hooked_plans();
        Ok(())
    }
}

impl UserFunction {
    fn new(
        name: &ObjectName,
        mut arguments: Vec<Argument>,
        returns: Option<DataType>,
        mut body: Expr,
    ) -> Result<Self, Error> {
        let mut with_dollar = Vec::new();
        let _ = visit_expressions(&body, |expr| {
            with_dollar.extend(placeholder(expr).map(str::to_lowercase));
            ControlFlow::<()>::Continue(())
        });
        let mut numbering = Numbering {
            arguments: &mut arguments,
            with_dollar,
            inner_names: Vec::new(),
            subquery_depth: 0,
        };
        visit_mut(&mut body, &mut numbering).break_value().map_or(Ok(()), Err)?;
        let inner_names = numbering.inner_names;
        Ok(Self { name: key(name), arguments, returns, body, inner_names })
    }

    /// Plans a call on NULLs, so that a wrong name fails at once.
    async fn try_out(&self, definitions: Definitions, state: &SessionState) -> Result<()> {
        let mut query = statement::template("SELECT f()")?;
        if let SetExpr::Select(select) = &mut *query.body
            && let [SelectItem::UnnamedExpr(call)] = &mut select.projection[..]
        {
            let nulls = self.arguments.iter().map(|_| Expr::value(Value::Null));
            *call = super::calls::call(&self.name, nulls);
        }
        let mut state = state.clone();
        state.config_mut().set_extension(Arc::new(UserFunctions(RwLock::new(definitions))));
        let is_typed = self.arguments.iter().all(|argument| argument.data_type.is_some());
        let Err(error) = plan_tree(Statement::Query(query), &state).await else { return Ok(()) };
        let is_about_a_name = match error.find_root() {
            DataFusionError::SchemaError(..) => true,
            other => ["Invalid function", "call each other"]
                .iter()
                .any(|words| other.message().contains(words)),
        };
        // Without types, any other complaint may be about the NULLs alone.
        if is_typed || is_about_a_name { Err(error) } else { Ok(()) }
    }
}

pub(super) fn key(name: &ObjectName) -> String {
    let parts = name.0.iter().filter_map(|part| part.as_ident());
    parts.map(|part| part.value.to_lowercase()).collect::<Vec<_>>().join(".")
}

/// What follows the `$`.
pub(super) fn placeholder(expr: &Expr) -> Option<&str> {
    match expr {
        Expr::Value(ast::ValueWithSpan { value: Value::Placeholder(name), .. }) => name.get(1..),
        _ => None,
    }
}

fn gives_no_table() -> Error {
    Error::new("a function or macro gives one value, not a table")
        .advise("write CREATE VIEW, and filter it where it is used")
}

/// Turns `x` and `$x` into `$1`.
struct Numbering<'a> {
    arguments: &'a mut [Argument],
    /// For these the bare name is a column inside a subquery, as in Perfetto's `WHERE id = $id`.
    with_dollar: Vec<String>,
    inner_names: Vec<String>,
    subquery_depth: usize,
}

impl VisitorMut for Numbering<'_> {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        self.subquery_depth += usize::from(reads_a_table(query));
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        self.subquery_depth -= usize::from(reads_a_table(query));
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<Error> {
        match table {
            TableFactor::Table { alias: Some(alias), .. }
            | TableFactor::Derived { alias: Some(alias), .. } => {
                self.inner_names.push(alias.name.value.to_lowercase());
            }
            TableFactor::Table { name, .. } => self.inner_names.push(key(name)),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        let place_of = |name: &str| self.arguments.iter().position(|own| own.name == name);
        let place = match (&*expr, placeholder(expr)) {
            (Expr::Lambda(lambda), _) => {
                for name in lambda.params.iter().map(|own| own.name.value.to_lowercase()) {
                    if place_of(&name).is_some() {
                        let error = Error::new(format!("{name} names an argument and a lambda's"));
                        return ControlFlow::Break(error.advise("give one of them another name"));
                    }
                    self.inner_names.push(name);
                }
                None
            }
            (Expr::Identifier(name), _) => {
                let name = name.value.to_lowercase();
                place_of(&name)
                    .filter(|_| self.subquery_depth == 0 || !self.with_dollar.contains(&name))
            }
            (_, Some(name)) => {
                let numbered = name.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
                let numbered = numbered.filter(|place| *place < self.arguments.len());
                let Some(place) = place_of(&name.to_lowercase()).or(numbered) else {
                    return ControlFlow::Break(Error::new(format!("there is no argument ${name}")));
                };
                Some(place)
            }
            _ => None,
        };
        if let Some(place) = place {
            self.arguments[place].is_in_subquery |= self.subquery_depth > 0;
            *expr = Expr::value(Value::Placeholder(format!("${}", place + 1)));
        }
        ControlFlow::Continue(())
    }
}

fn reads_a_table(query: &Query) -> bool {
    query.body.as_select().is_none_or(|select| !select.from.is_empty())
}
