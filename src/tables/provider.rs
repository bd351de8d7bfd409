//! Plans the scan of a table: which files, and which filters.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Constraint, Constraints, Result};
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;

use super::definition::{Grain, Needs, Table};
use super::filter::Filter;
use super::functions::Relatives;
use super::{Changes, Scan};
use crate::sources::{Attached, Run, Store};

/// A table over a list of files.
#[derive(Debug)]
pub(crate) struct TraceTable {
    table: Arc<Table>,
    schema: SchemaRef,
    attached: Arc<Attached>,
    store: Arc<Store>,
    constraints: Option<Constraints>,
    relatives: Option<Relatives>,
    changes: Option<Arc<Changes>>,
}

impl TraceTable {
    pub fn new(table: &Arc<Table>, attached: &Arc<Attached>, store: &Arc<Store>) -> Self {
        let schema = table.schema();
        let key = schema.index_of("id").ok().filter(|_| table.name == "events");
        let constraints =
            key.map(|key| Constraints::new_unverified(vec![Constraint::PrimaryKey(vec![key])]));
        Self {
            table: Arc::clone(table),
            schema,
            attached: Arc::clone(attached),
            store: Arc::clone(store),
            constraints,
            relatives: None,
            changes: None,
        }
    }

    /// Whether files are attached, but none of a format that has rows here.
    pub fn is_of_other_formats(&self) -> bool {
        self.attached.has_only(|file| !(self.table.covers)(file.format()))
    }

    /// Gives the table of replays the changes to make.
    pub fn with_changes(self, changes: Changes) -> Self {
        Self { changes: Some(Arc::new(changes)), ..self }
    }

    /// Narrows `events` to the ancestors or descendants of one event.
    pub(super) fn narrowed_to(self, relatives: Relatives) -> Self {
        Self { relatives: Some(relatives), ..self }
    }
}

#[async_trait]
impl TableProvider for TraceTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn constraints(&self) -> Option<&Constraints> {
        self.constraints.as_ref()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>> {
        use TableProviderFilterPushDown::{Exact, Unsupported};
        Ok(filters
            .iter()
            .map(|filter| if Filter::can_run_in_scan(filter) { Exact } else { Unsupported })
            .collect())
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let run = Run::of(session, &self.store);
        let mut files = self.attached.all();
        files.retain(|file| {
            (self.table.covers)(file.format())
                && self.relatives.is_none_or(|relatives| relatives.lie_in(file))
        });
        if self.table.borrows {
            run.find_donors(&self.attached).await?;
        }
        let mut row_filters = Vec::new();
        for filter in filters {
            let filter = Filter::new(&self.table, filter, session)?;
            match filter.columns.needs {
                Needs::File => filter.keep_files(&self.table, &run, &mut files)?,
                _ => row_filters.push(filter),
            }
        }
        row_filters.sort_by_key(|filter| filter.grain == Grain::Row);
        let scan = Scan {
            table: Arc::clone(&self.table),
            run,
            list: Arc::as_ptr(&self.attached).addr(),
            files: files.into(),
            projection: projection.cloned(),
            filters: row_filters.into(),
            limit,
            relatives: self.relatives,
            changes: self.changes.clone(),
            max_partitions: session.config().target_partitions(),
        };
        if scan.needs_decoding() && !self.store.has_workers() {
            scan.run.expect_reading(&scan.files);
        }
        scan.into_plan()
    }
}
