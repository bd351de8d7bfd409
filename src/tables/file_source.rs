//! Runs the scan of a table: a file is the unit of work.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::concat_batches;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{
    FileOpenFuture, FileOpener, FileScanConfig, FileSource,
};
use datafusion::datasource::projection::{ProjectionOpener, SplitProjection};
use datafusion::datasource::table_schema::TableSchema;
use datafusion::object_store::ObjectStore;
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_plan::metrics::ExecutionPlanMetricsSet;
use datafusion::physical_plan::{DisplayFormatType, PhysicalExpr};
use futures::StreamExt;

use super::Scan;
use super::definition::{Needs, TraceRows};
use super::filter::{ColumnSet, Verdicts};
use crate::error::Error;
use crate::sources::{Decoded, TraceFile};

#[derive(Clone)]
pub(super) struct TraceFileSource {
    pub scan: Arc<Scan>,
    schema: TableSchema,
    projection: SplitProjection,
    batch_size: usize,
    metrics: ExecutionPlanMetricsSet,
}

impl TraceFileSource {
    pub fn new(scan: Arc<Scan>) -> Self {
        let schema = TableSchema::builder(scan.table.schema()).build();
        let projection = SplitProjection::unprojected(&schema);
        Self { scan, schema, projection, batch_size: 8192, metrics: ExecutionPlanMetricsSet::new() }
    }
}

impl FileSource for TraceFileSource {
    fn create_file_opener(
        &self,
        _: Arc<dyn ObjectStore>,
        _: &FileScanConfig,
        _: usize,
    ) -> Result<Arc<dyn FileOpener>> {
        let columns = ColumnSet::new(&self.scan.table, self.projection.file_indices.clone())?;
        let opener = Opener {
            scan: Arc::clone(&self.scan),
            columns: Arc::new(columns),
            batch_size: self.batch_size,
        };
        ProjectionOpener::try_new(
            self.projection.clone(),
            Arc::new(opener),
            self.schema.file_schema(),
        )
    }

    fn table_schema(&self) -> &TableSchema {
        &self.schema
    }

    fn with_batch_size(&self, batch_size: usize) -> Arc<dyn FileSource> {
        Arc::new(Self { batch_size, ..self.clone() })
    }

    fn projection(&self) -> Option<&ProjectionExprs> {
        Some(&self.projection.source)
    }

    fn try_pushdown_projection(
        &self,
        projection: &ProjectionExprs,
    ) -> Result<Option<Arc<dyn FileSource>>> {
        let merged = self.projection.source.try_merge(projection)?;
        Ok(Some(Arc::new(Self {
            projection: SplitProjection::new(self.schema.file_schema(), &merged),
            ..self.clone()
        })))
    }

    fn metrics(&self) -> &ExecutionPlanMetricsSet {
        &self.metrics
    }

    fn file_type(&self) -> &str {
        self.scan.table.name
    }

    fn fmt_extra(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.scan
            .filters
            .iter()
            .try_for_each(|filter| write!(f, ", filter={}", filter.expr.human_display()))
    }

    /// The decoder splits a file over the cores itself.
    fn supports_repartitioning(&self) -> bool {
        false
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        for projected in self.projection.source.iter() {
            if visit(&projected.expr)? == TreeNodeRecursion::Stop {
                return Ok(TreeNodeRecursion::Stop);
            }
        }
        Ok(TreeNodeRecursion::Continue)
    }
}

#[derive(Clone)]
struct Opener {
    scan: Arc<Scan>,
    columns: Arc<ColumnSet>,
    batch_size: usize,
}

/// Files that are scanned in turn, and whose small batches are joined. An operator pays for each
/// batch, and a repartition can set a megabyte aside for each.
pub(super) struct Bundle(pub Vec<Arc<TraceFile>>);

impl FileOpener for Opener {
    fn open(&self, file: PartitionedFile) -> Result<FileOpenFuture> {
        let bundle = file.extension::<Bundle>();
        let bundle = bundle
            .ok_or_else(|| internal_datafusion_err!("a scan of a file that is not attached"))?;
        let rows =
            BundleRows { opener: self.clone(), files: bundle.0.clone().into_iter(), current: None };
        let next =
            |mut rows: BundleRows| async { Ok(rows.next().await?.map(|batch| (batch, rows))) };
        Ok(Box::pin(async move { Ok(futures::stream::try_unfold(rows, next).boxed()) }))
    }
}

impl Opener {
    async fn cursor_over(&self, file: Arc<TraceFile>) -> Result<RowCursor> {
        let scan = &self.scan;
        let trace = match scan.needs().max(self.columns.needs) {
            Needs::File => Decoded::empty(),
            Needs::Summary => scan.run.summary(&file).await?,
            Needs::Trace | Needs::Args => scan.run.load(&file).await?,
        };
        let trace_rows = match &scan.changes {
            Some(changes) => {
                TraceRows::of_list(changes.replayed(file.trace_id, &trace), file, trace)
            }
            None => scan.table.rows_in(&scan.run, file, trace),
        };
        let candidates = match scan.relatives {
            Some(relatives) => relatives.rows(&trace_rows.trace),
            None => Candidates::Range(0..trace_rows.row_count as u32),
        };
        let verdicts = vec![Verdicts::new(); scan.filters.len()];
        Ok(RowCursor { opener: self.clone(), trace_rows, candidates, verdicts })
    }
}

struct BundleRows {
    opener: Opener,
    files: std::vec::IntoIter<Arc<TraceFile>>,
    current: Option<RowCursor>,
}

impl BundleRows {
    async fn next(&mut self) -> Result<Option<RecordBatch>> {
        let (mut gathered, mut row_count) = (Vec::new(), 0);
        while row_count < self.opener.batch_size.div_ceil(2) {
            if let Some(batch) = self.current.as_mut().map(RowCursor::next).transpose()?.flatten() {
                row_count += batch.num_rows();
                gathered.push(batch);
                continue;
            }
            // The memory of the last trace must be free before the next file asks for some.
            self.current = None;
            let Some(file) = self.files.next() else { break };
            self.current = Some(self.opener.cursor_over(file).await?);
        }
        if gathered.len() < 2 {
            return Ok(gathered.pop());
        }
        Ok(Some(concat_batches(&self.opener.columns.schema, &gathered)?))
    }
}

/// The rows that are still to be looked at.
pub(super) enum Candidates {
    Range(std::ops::Range<u32>),
    List(std::vec::IntoIter<u32>),
}

struct RowCursor {
    opener: Opener,
    trace_rows: TraceRows,
    candidates: Candidates,
    /// One entry for each filter of the scan.
    verdicts: Vec<Verdicts>,
}

impl RowCursor {
    fn next(&mut self) -> Result<Option<RecordBatch>> {
        let &Opener { ref scan, ref columns, batch_size } = &self.opener;
        let mut rows = Vec::new();
        while rows.len() < batch_size.div_ceil(2) {
            if scan.run.cancel.is_cancelled() {
                return Err(Error::interrupted().into());
            }
            let mut more: Vec<_> = match &mut self.candidates {
                Candidates::Range(range) => {
                    let start = range.start;
                    range.start = range.end.min(start.saturating_add(batch_size as u32));
                    (start..range.start).collect()
                }
                Candidates::List(list) => list.take(batch_size).collect(),
            };
            if more.is_empty() {
                break;
            }
            for (filter, verdicts) in scan.filters.iter().zip(&mut self.verdicts) {
                if !more.is_empty() {
                    filter.keep_rows(&scan.table, &self.trace_rows, &mut more, verdicts)?;
                }
            }
            rows.append(&mut more);
        }
        (!rows.is_empty()).then(|| columns.batch(&scan.table, &self.trace_rows, &rows)).transpose()
    }
}
