//! `CREATE TABLE` and `DROP`. A statement that fails leaves what was there.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::catalog::{MemTable, SchemaProvider, TableProvider};
use datafusion::common::{DFSchema, Result, TableReference};
use datafusion::execution::SessionState;
use datafusion::logical_expr::{CreateMemoryTable, LogicalPlan, TableType};
use datafusion::physical_plan::collect;

use crate::engine::Engine;
use crate::error::Error;
use crate::plan::{filling_a_table, relabelled};

type Provider = Arc<dyn TableProvider>;

impl Engine {
    /// Keys are not enforced, so the table declares none and no plan relies on one.
    pub(in crate::engine) async fn create_table(
        &self,
        create: CreateMemoryTable,
        has_declared_columns: bool,
        state: SessionState,
    ) -> Result<()> {
        let (schema, name) = (state.schema_for_ref(create.name.clone())?, create.name.table());
        if is_taken(&*schema, name, create.or_replace, create.if_not_exists)? {
            return Ok(());
        }
        refuse_repeated_columns(create.input.schema())?;
        let (mut columns, rows) = self.rows_to_keep(&create.input, state).await?;
        if !has_declared_columns {
            let fields = columns.fields().iter().map(|field| (**field).clone().with_nullable(true));
            columns = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        }
        let table = MemTable::try_new(Arc::clone(&columns), vec![with_schema(rows, &columns)?])?;
        let table = table.with_column_defaults(create.column_defaults.into_iter().collect());
        replace(&*schema, name, |_| Arc::new(table))
    }

    pub(super) async fn rows_to_keep(
        &self,
        plan: &LogicalPlan,
        state: SessionState,
    ) -> Result<(SchemaRef, Vec<RecordBatch>)> {
        let state = filling_a_table(state, &self.store);
        let plan = state.create_physical_plan(plan).await?;
        Ok((plan.schema(), collect(plan, state.task_ctx()).await?))
    }

    /// Does not plan a view, so that one whose table has gone can be dropped.
    pub(in crate::engine) async fn drop_table(
        &self,
        name: &TableReference,
        is_view: bool,
        if_exists: bool,
        state: &SessionState,
    ) -> Result<()> {
        let sort_of = |is_view| if is_view { "view" } else { "table" };
        let schema = state.schema_for_ref(name.clone()).ok();
        let Some(schema) = schema.filter(|schema| schema.table_exist(name.table())) else {
            return match (if_exists, self.public.is_only_built_in(name.table())) {
                (true, _) => Ok(()),
                (_, true) => {
                    Err(Error::new(format!("{name} is built in and cannot be dropped")).into())
                }
                _ => Err(Error::new(format!("there is no {} {name}", sort_of(is_view))).into()),
            };
        };
        if (schema.table_type(name.table()).await? == Some(TableType::View)) == is_view {
            return schema.deregister_table(name.table()).map(drop);
        }
        let other = sort_of(!is_view);
        let error = Error::new(format!("{name} is a {other}"));
        if if_exists {
            Ok(())
        } else {
            Err(error.advise(format!("write DROP {}", other.to_uppercase())).into())
        }
    }
}

/// Whether `IF NOT EXISTS` leaves nothing to do. A built-in table takes no name: it is hidden.
pub(super) fn is_taken(
    schema: &dyn SchemaProvider,
    name: &str,
    or_replace: bool,
    if_not_exists: bool,
) -> Result<bool> {
    let is_taken = schema.table_exist(name) && !or_replace;
    if is_taken && !if_not_exists {
        let error = Error::new(format!("{name} already exists"));
        return Err(error.advise("write CREATE OR REPLACE, or drop it first").into());
    }
    Ok(is_taken)
}

/// `new` is given what had the name.
pub(super) fn replace(
    schema: &dyn SchemaProvider,
    name: &str,
    new: impl FnOnce(Option<Provider>) -> Provider,
) -> Result<()> {
    schema.register_table(name.to_owned(), new(schema.deregister_table(name)?)).map(drop)
}

pub(super) fn refuse_repeated_columns(schema: &DFSchema) -> Result<()> {
    let mut seen = HashSet::new();
    let Some(field) = schema.fields().iter().find(|field| !seen.insert(field.name())) else {
        return Ok(());
    };
    let error = Error::new(format!("two columns are named {}", field.name()));
    Err(error.advise("give one another name with AS, or write * EXCLUDE (name)").into())
}

/// Fails on a NULL in a column that is declared `NOT NULL`.
pub(super) fn with_schema(rows: Vec<RecordBatch>, schema: &SchemaRef) -> Result<Vec<RecordBatch>> {
    rows.iter().map(|batch| relabelled(batch, schema)).collect()
}
