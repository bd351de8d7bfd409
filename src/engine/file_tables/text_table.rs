//! Text files as a table. They are read once to find the types, and again by each scan, so that no
//! more than a few batches are in memory.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties, StatisticsArgs,
};
use tracesql_readers::{Input, Stamp};

use super::Provider;
use crate::error::Error;
use crate::sources::{Run, open_whole};

const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 2 << 20;

pub(super) fn is_batch_full(rows: usize, bytes: usize) -> bool {
    rows >= BATCH_ROWS || bytes >= BATCH_BYTES
}

pub(super) fn changed(input: &Input) -> Error {
    Error::in_file(input.path(), "the file has changed since the query was planned")
        .advise("run the statement again")
}

pub(super) fn check_cancelled(run: &Run) -> Result<(), Error> {
    if run.cancel.is_cancelled() { Err(Error::interrupted()) } else { Ok(()) }
}

/// What the first reading of the files has found.
pub(super) struct Survey {
    pub schema: SchemaRef,
    pub row_count: usize,
    /// One for each file.
    pub readers: Vec<Box<dyn FileReader>>,
}

pub(super) trait FileReader: Send + Sync {
    /// Gives `emit` the rows in batches. `schema` is that of `columns`, which are places in the table.
    fn read(
        &self,
        input: &Input,
        columns: &[usize],
        schema: &SchemaRef,
        emit: &mut dyn FnMut(RecordBatch) -> Result<(), Error>,
    ) -> Result<(), Error>;
}

/// Clones share the survey.
#[derive(Clone)]
pub(super) struct TextTable {
    /// Each file, and its version at the time of the survey.
    files: Arc<[(Input, Option<Stamp>)]>,
    survey: Arc<Survey>,
}

impl fmt::Debug for TextTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.files.iter().map(|(input, _)| input.path())).finish()
    }
}

impl TextTable {
    pub async fn open(
        paths: Vec<PathBuf>,
        run: Arc<Run>,
        survey: fn(&[Input], &Run) -> Result<Survey, Error>,
    ) -> Result<Provider> {
        let work = tokio::task::spawn_blocking(move || {
            let open = |path: &PathBuf| open_whole(path, &run.cancel);
            let inputs = paths.iter().map(open).collect::<Result<Vec<_>, _>>()?;
            let files = inputs.iter().map(|input| (input.clone(), input.stamp().ok())).collect();
            survey(&inputs, &run).map(|survey| Self { files, survey: Arc::new(survey) })
        });
        Ok(Arc::new(work.await.map_err(Error::new)??))
    }
}

#[async_trait]
impl TableProvider for TextTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.survey.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        if let Some((input, _)) = self.files.iter().find(|(file, old)| file.stamp().ok() != *old) {
            return Err(changed(input).into());
        }
        let all = || (0..self.schema().fields().len()).collect();
        let columns = projection.cloned().unwrap_or_else(all);
        let shape = EmptyExec::new(Arc::new(self.schema().project(&columns)?));
        let properties = Arc::clone(shape.properties());
        Ok(Arc::new(TextScan { table: self.clone(), columns, properties }))
    }
}

/// One partition, so that rows come in the order of the files.
#[derive(Debug)]
struct TextScan {
    table: TextTable,
    columns: Vec<usize>,
    properties: Arc<PlanProperties>,
}

impl DisplayAs for TextScan {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TextScan: files={:?}", self.table)
    }
}

impl ExecutionPlan for TextScan {
    fn name(&self) -> &str {
        "TextScan"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        _: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    /// The number of rows tells a join which side to hold in memory.
    fn statistics_from_inputs(
        &self,
        _: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        let rows = Precision::Exact(self.table.survey.row_count);
        Ok(Arc::new(Statistics::new_unknown(&self.schema()).with_num_rows(rows)))
    }

    fn execute(&self, _: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (table, columns, schema) = (self.table.clone(), self.columns.clone(), self.schema());
        let mut stream = RecordBatchReceiverStreamBuilder::new(self.schema(), 2);
        let sender = stream.tx();
        stream.spawn_blocking(move || {
            let mut emit = |batch| sender.blocking_send(Ok(batch)).or(Err(Error::interrupted()));
            for ((input, _), reader) in table.files.iter().zip(&table.survey.readers) {
                reader.read(input, &columns, &schema, &mut emit)?;
            }
            Ok(())
        });
        Ok(stream.build())
    }
}
