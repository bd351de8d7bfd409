//! Where names are looked up. The schema `builtin` has our tables and views. `public`, the default,
//! has the user's, and falls back on `builtin` and then on files.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::{SchemaProvider, TableProvider};
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::datasource::ViewTable;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{SubqueryAlias, TableType};
use datafusion::prelude::SessionContext;
use datafusion::sql::parser::Statement;
use parking_lot::Mutex;

use super::coercion::coerced;
use super::library::{self, VIEWS, View};
use super::user::{UserSchema, is_planning};
use super::{file_tables, rewrite, statement, syntax};
use crate::sources::{Attached, Store};
use crate::tables::{TABLES, TraceTable, ceilings};

type Provider = Arc<dyn TableProvider>;

/// The library sees the user's version of such a built-in view.
fn is_hook(name: &str) -> bool {
    name.starts_with("user_")
}

pub(super) fn install(
    context: &SessionContext,
    attached: &Arc<Attached>,
    store: &Arc<Store>,
) -> Result<(Arc<BuiltIn>, Arc<Public>)> {
    let built_in = Arc::new(BuiltIn {
        attached: Arc::clone(attached),
        store: Arc::clone(store),
        planned: Mutex::default(),
        user: UserSchema::new(context),
    });
    let public = Arc::new(Public(Arc::clone(&built_in)));
    let catalog = context
        .catalog("datafusion")
        .ok_or_else(|| internal_datafusion_err!("no default catalog"))?;
    catalog.register_schema("builtin", Arc::clone(&built_in) as _)?;
    catalog.register_schema("public", Arc::clone(&public) as _)?;
    Ok((built_in, public))
}

pub(crate) struct BuiltIn {
    attached: Arc<Attached>,
    store: Arc<Store>,
    /// Views are planned at first use, so start-up does not grow with the library.
    planned: Mutex<HashMap<&'static str, Provider>>,
    user: UserSchema,
}

impl fmt::Debug for BuiltIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("BuiltIn")
    }
}

impl BuiltIn {
    /// The names of the public tables and views.
    pub fn names() -> impl Iterator<Item = &'static str> {
        let names = TABLES.iter().map(|table| table.name).chain(VIEWS.iter().map(|view| view.name));
        names.filter(|name| !name.starts_with('_'))
    }

    fn state(&self) -> Result<SessionState> {
        self.user.state()
    }

    /// A hook may read any table, view or function of the user's, so any change may outdate a plan.
    pub(super) fn forget_hooked_plans(&self) {
        if self.user.table_names().iter().any(|name| is_hook(name)) {
            self.planned.lock().clear();
        }
    }

    async fn planned(&self, view: &'static View) -> Result<Provider> {
        // Inside a hook, the library does without that hook.
        let is_shared = !is_planning(is_hook);
        if let Some(planned) = self.planned.lock().get(view.name).filter(|_| is_shared) {
            return Ok(Arc::clone(planned));
        }
        let mut state = self.state()?;
        state.config_mut().options_mut().catalog.default_schema = "builtin".into();
        let (mut query, _) = statement::parse(view.query)?;
        if let Statement::Statement(tree) = &mut query {
            rewrite::rewrite(tree, &Default::default())?;
            syntax::rewrite_tree(tree)?;
        }
        let is_done = |inner: &SubqueryAlias| {
            let planned = self.planned.lock().get(inner.alias.table()).cloned();
            planned
                .is_some_and(|view| view.get_logical_plan().is_some_and(|it| *it == *inner.input))
        };
        let plan = coerced(state.statement_to_plan(query).await?, is_done, state.config_options())?;
        let planned: Provider = Arc::new(ViewTable::new(plan, Some(view.definition.to_owned())));
        if is_shared {
            self.planned.lock().insert(view.name, Arc::clone(&planned));
        }
        Ok(planned)
    }
}

#[async_trait]
impl SchemaProvider for BuiltIn {
    /// Empty, or `SHOW TABLES` would list each table twice.
    fn table_names(&self) -> Vec<String> {
        Vec::new()
    }

    async fn table(&self, name: &str) -> Result<Option<Provider>> {
        if is_hook(name) {
            let own = match is_planning(|open| open == name) {
                true => self.user.hidden(name).await?,
                false => self.user.table(name).await?,
            };
            if own.is_some() {
                return Ok(own);
            }
        }
        if let Some(table) = TABLES.iter().find(|table| table.name == name) {
            return Ok(Some(Arc::new(TraceTable::new(table, &self.attached, &self.store))));
        }
        match library::view(name) {
            Some(view) => self.planned(view).await.map(Some),
            None => ceilings::table(name, &self.attached, &self.store),
        }
    }

    fn table_exist(&self, name: &str) -> bool {
        library::view(name).is_some() || TABLES.iter().any(|table| table.name == name)
    }
}

#[derive(Debug)]
pub(super) struct Public(Arc<BuiltIn>);

impl Public {
    pub fn is_only_built_in(&self, name: &str) -> bool {
        self.0.table_exist(name) && !self.0.user.table_exist(name)
    }

    pub fn user_tables(&self) -> Vec<String> {
        let mut names = self.0.user.table_names();
        names.sort();
        names
    }
}

#[async_trait]
impl SchemaProvider for Public {
    fn table_names(&self) -> Vec<String> {
        BuiltIn::names()
            .filter(|name| self.is_only_built_in(name))
            .map(String::from)
            .chain(self.user_tables())
            .collect()
    }

    async fn table(&self, name: &str) -> Result<Option<Provider>> {
        if let Some(own) = self.0.user.table(name).await? {
            Ok(Some(own))
        } else if self.0.table_exist(name) {
            self.0.table(name).await
        } else if file_tables::names_a_file(name) {
            file_tables::open(name, &self.0.state()?, &self.0.store).await.map(Some)
        } else {
            // A table that was named without quotes is also found with them.
            self.0.user.table(&name.to_ascii_lowercase()).await
        }
    }

    /// Answers without planning a view, or `SHOW TABLES` would plan them all.
    async fn table_type(&self, name: &str) -> Result<Option<TableType>> {
        if self.is_only_built_in(name) && library::view(name).is_some() {
            return Ok(Some(TableType::View));
        }
        if self.table_exist(name) {
            return self.0.user.table_type(name).await;
        }
        Ok(self.table(name).await?.map(|table| table.table_type()))
    }

    fn register_table(&self, name: String, table: Provider) -> Result<Option<Provider>> {
        self.0.user.register_table(name, table).inspect(|_| self.0.forget_hooked_plans())
    }

    fn deregister_table(&self, name: &str) -> Result<Option<Provider>> {
        self.0.forget_hooked_plans();
        self.0.user.deregister_table(name)
    }

    fn table_exist(&self, name: &str) -> bool {
        self.0.user.table_exist(name)
    }
}
