//! Plans the scan of a table: which files, which filters, and how large it may be.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::{Constraint, Constraints, Result, Statistics};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfigBuilder};
use datafusion::datasource::source::DataSourceExec;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::empty::EmptyExec;

use super::definition::{Grain, Needs, Table};
use super::filter::Filter;
use super::functions::Relatives;
use super::scan::TraceSource;
use crate::sources::{Attached, Source, Store};

/// A table over a list of files.
#[derive(Debug)]
pub(crate) struct TraceTable {
    table: Arc<Table>,
    schema: SchemaRef,
    attached: Arc<Attached>,
    store: Arc<Store>,
    constraints: Option<Constraints>,
    relatives: Option<Relatives>,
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
        }
    }

    /// Narrows `events` to the ancestors or descendants of one.
    pub(super) fn only(self, relatives: Relatives) -> Self {
        Self { relatives: Some(relatives), ..self }
    }

    /// Never exact: the planner would answer `count(*)` from it, and leave damage unreported.
    fn estimate(&self, sources: &[Arc<Source>], filter_count: usize) -> Statistics {
        let rows_of = |source: &Arc<Source>| {
            1 + source.expected_memory() * self.table.rows_per_megabyte / 1_000_000
        };
        let all_rows = if self.relatives.is_some() {
            100
        } else {
            sources.iter().map(rows_of).sum::<u64>() as usize
        };
        let rows = all_rows.div_ceil(1 + 4 * filter_count);
        Statistics::new_unknown(&self.schema)
            .with_num_rows(Precision::Inexact(rows))
            .with_total_byte_size(Precision::Inexact(rows * 16 * self.table.columns.len()))
    }

    fn expect_reading(&self, sources: &[Arc<Source>]) {
        let unread = sources.iter().filter(|source| !self.store.is_cached(source));
        let (files, bytes) =
            unread.fold((0, 0), |(files, bytes), source| (files + 1, bytes + source.file_bytes));
        self.store.progress.files_expected.fetch_max(files, Relaxed);
        self.store.progress.bytes_expected.fetch_max(bytes, Relaxed);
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
        let mut sources = self.attached.all();
        sources.retain(|source| {
            (self.table.covers)(source.format())
                && self.relatives.is_none_or(|relatives| relatives.lie_in(source))
        });
        let mut row_filters = Vec::new();
        for filter in filters {
            let filter = Filter::new(&self.table, filter, session)?;
            match filter.columns.needs {
                Needs::Source => filter.keep_sources(&self.table, &mut sources)?,
                _ => row_filters.push(filter),
            }
        }
        if sources.is_empty() {
            return Ok(Arc::new(EmptyExec::new(datafusion::common::project_schema(
                &self.schema,
                projection,
            )?)));
        }
        row_filters.sort_by_key(|filter| filter.grain == Grain::Row);
        self.expect_reading(&sources);
        let statistics = self.estimate(&sources, row_filters.len());

        // Partitions take files from one queue, so how they are dealt out here matters little.
        let partitions = if limit.is_some() && row_filters.is_empty() {
            1
        } else {
            session.config().target_partitions().min(sources.len())
        };
        let mut groups = vec![Vec::new(); partitions];
        for (index, source) in sources.into_iter().enumerate() {
            groups[index % partitions].push(
                PartitionedFile::new(source.name.clone(), source.file_bytes).with_extension(source),
            );
        }
        let source = TraceSource::new(
            Arc::clone(&self.table),
            Arc::clone(&self.store),
            row_filters,
            self.relatives,
        );
        let config =
            FileScanConfigBuilder::new(ObjectStoreUrl::local_filesystem(), Arc::new(source))
                .with_file_groups(groups.into_iter().map(FileGroup::new).collect())
                .with_statistics(statistics)
                .with_projection_indices(projection.cloned())?
                .with_limit(limit)
                .build();
        Ok(DataSourceExec::from_data_source(config))
    }
}
