//! Writes a plan with scans of traces as bytes, and reads it back over the worker's own files.

use std::sync::Arc;

use datafusion::common::{Result, internal_datafusion_err, internal_err};
use datafusion::execution::{SessionState, TaskContext};
use datafusion::logical_expr::Expr;
use datafusion::physical_plan::ExecutionPlan;
use datafusion_proto::bytes::{
    Serializeable, physical_plan_from_bytes_with_extension_codec,
    physical_plan_to_bytes_with_extension_codec,
};
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tracesql_readers::structure::Donor;

use super::fault::{from_json, to_json};
use crate::sources::{Run, TraceFile};
use crate::tables::{Changes, Filter, Relatives, Scan, TABLES};

/// Columns go by name, so that two builds that differ fail rather than misread.
#[derive(Serialize, Deserialize)]
struct WrittenScan {
    table: String,
    columns: Vec<String>,
    filters: Vec<Vec<u8>>,
    limit: Option<usize>,
    relatives: Option<Relatives>,
    changes: Option<Changes>,
    /// Places in the request's list.
    files: Vec<usize>,
    donors: Option<Vec<Donor>>,
}

/// The plan, and the files that its scans refer to.
pub(super) fn write(plan: Arc<dyn ExecutionPlan>) -> Result<(Vec<u8>, Vec<Arc<TraceFile>>)> {
    let writer = ScanWriter::default();
    let bytes = physical_plan_to_bytes_with_extension_codec(plan, &writer)?;
    Ok((bytes.into(), writer.0.into_inner().files))
}

pub(super) fn read(
    bytes: &[u8],
    files: Vec<Arc<TraceFile>>,
    run: &Arc<Run>,
    state: SessionState,
) -> Result<Arc<dyn ExecutionPlan>> {
    let context = state.task_ctx();
    let reader = ScanReader { files, run: Arc::clone(run), state };
    physical_plan_from_bytes_with_extension_codec(bytes, &context, &reader)
}

#[derive(Debug, Default)]
struct ScanWriter(Mutex<ListedFiles>);

#[derive(Debug, Default)]
struct ListedFiles {
    files: Vec<Arc<TraceFile>>,
    /// The place in `files` of each file, by its address in memory.
    places: foldhash::HashMap<usize, usize>,
}

impl ListedFiles {
    fn place_of(&mut self, file: &Arc<TraceFile>) -> usize {
        *self.places.entry(Arc::as_ptr(file).addr()).or_insert_with(|| {
            self.files.push(Arc::clone(file));
            self.files.len() - 1
        })
    }
}

impl PhysicalExtensionCodec for ScanWriter {
    fn try_encode(
        &self,
        node: Arc<dyn ExecutionPlan>,
        bytes: &mut Vec<u8>,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let Some(scan) = Scan::of(&node) else { return internal_err!("not a scan of traces") };
        let mut listed = self.0.lock();
        let filters = scan.filters.iter().map(|filter| Ok(filter.expr.to_bytes()?.into()));
        let written = WrittenScan {
            table: scan.table.name.into(),
            columns: node.schema().fields().iter().map(|field| field.name().clone()).collect(),
            filters: filters.collect::<Result<_>>()?,
            limit: scan.limit,
            relatives: scan.relatives,
            changes: scan
                .changes
                .as_ref()
                .map(|all| all.of_traces(scan.files.iter().filter_map(|file| file.trace_id))),
            files: scan.files.iter().map(|file| listed.place_of(file)).collect(),
            donors: scan.run.donors.get().filter(|_| scan.table.borrows).cloned(),
        };
        bytes.extend(to_json(&written)?.into_bytes());
        Ok(())
    }

    fn try_decode(
        &self,
        _: &[u8],
        _: &[Arc<dyn ExecutionPlan>],
        _: &TaskContext,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        internal_err!("a writer cannot read")
    }
}

#[derive(Debug)]
struct ScanReader {
    files: Vec<Arc<TraceFile>>,
    run: Arc<Run>,
    state: SessionState,
}

impl PhysicalExtensionCodec for ScanReader {
    fn try_decode(
        &self,
        bytes: &[u8],
        _: &[Arc<dyn ExecutionPlan>],
        context: &TaskContext,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let written: WrittenScan = from_json(bytes)?;
        let unknown = || internal_datafusion_err!("a scan of an unknown table or file");
        let table = TABLES.iter().find(|table| table.name == written.table).ok_or_else(unknown)?;
        if let Some(donors) = written.donors {
            self.run.donors.get_or_init(|| donors);
        }
        let schema = table.schema();
        let columns = written.columns.iter().map(|name| Ok(schema.index_of(name)?));
        let filters = (written.filters.iter()).map(|bytes| {
            Filter::new(table, &Expr::from_bytes_with_ctx(bytes, context)?, &self.state)
        });
        let files = written.files.iter().map(|&place| self.files.get(place).cloned());
        let scan = Scan {
            table: Arc::clone(table),
            run: Arc::clone(&self.run),
            list: 0,
            files: files.collect::<Option<_>>().ok_or_else(unknown)?,
            projection: Some(columns.collect::<Result<_>>()?),
            filters: filters.collect::<Result<_>>()?,
            limit: written.limit,
            relatives: written.relatives,
            changes: written.changes.map(Arc::new),
            max_partitions: self.state.config().target_partitions(),
        };
        scan.into_plan()
    }

    fn try_encode(
        &self,
        _: Arc<dyn ExecutionPlan>,
        _: &mut Vec<u8>,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        internal_err!("a reader cannot write")
    }
}
