//! The private tables of peaks. They depend on the ceilings that the user chose, which workers lack.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::{ArrayRef, Float64Array, RecordBatch, StringViewArray};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::ScalarValue;
use datafusion::datasource::{MemTable, provider_as_source};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, TableType, col, lit};
use datafusion::physical_plan::{ExecutionPlan, collect};
use tracesql_readers::peaks::{Device, Peak};
use tracesql_readers::{Feature, TraceInfo};

use super::definition::{Define, Needs, Table};
use super::{SUMMARIES, TraceTable};
use crate::error::Error;
use crate::notice::Notice;
use crate::sources::ceilings::{CeilingSettings, ChosenDevice, Roof};
use crate::sources::{Attached, Decoded, Run, Store, TraceFile};

/// `None` for a name that is not one of these tables'.
pub(crate) fn table(
    name: &str,
    attached: &Arc<Attached>,
    store: &Arc<Store>,
) -> Result<Option<Arc<dyn TableProvider>>> {
    let rows: RowsFn = match name {
        "_trace_ceilings" => {
            let table = Arc::new(trace_ceilings());
            return Ok(Some(Arc::new(TraceTable::new(&table, attached, store))));
        }
        "_devices" => return Ok(Some(Arc::new(in_memory(devices()?)?))),
        "_ceilings_without_trace" => ceilings_without_trace,
        "_roof" => roof,
        _ => return Ok(None),
    };
    let schema = rows(&CeilingSettings::default(), false)?.schema();
    let (attached, store) = (Arc::clone(attached), Arc::clone(store));
    Ok(Some(Arc::new(ChoiceTable { schema, rows, attached, store })))
}

/// A peak as a row, in which the columns of the other sort of peak are NULL.
#[derive(Default)]
struct PeakRow {
    /// The device, or the origin of the ceiling.
    owner: &'static str,
    level: Option<&'static str>,
    gb_per_s: Option<f64>,
    pipe: Option<&'static str>,
    dtype: Option<String>,
    tflops_per_s: Option<f64>,
}

impl PeakRow {
    fn new(owner: &'static str, peak: Peak) -> Self {
        match peak {
            Peak::Bandwidth { level, gb_per_s } => {
                Self { owner, level: Some(level), gb_per_s: Some(gb_per_s), ..Self::default() }
            }
            Peak::Compute { pipe, dtype, tflops_per_s } => Self {
                owner,
                pipe: Some(pipe.name()),
                dtype: Some(dtype.into()),
                tflops_per_s: Some(tflops_per_s),
                ..Self::default()
            },
        }
    }
}

fn ceiling_rows(choice: &CeilingSettings, info: &TraceInfo) -> Vec<PeakRow> {
    let ceilings = choice.ceilings(info).into_iter();
    ceilings.map(|(origin, peak)| PeakRow::new(origin.name(), peak)).collect()
}

fn trace_ceilings() -> Table {
    Define::with_settings(
        "_trace_ceilings",
        "One row per trace and peak in use.",
        |run, file, trace| {
            let rows = ceiling_rows(&run.ceilings, &trace.info);
            if rows.is_empty() {
                hint_at_device(run, file, &trace.info);
            }
            let count = rows.len();
            (rows, count)
        },
    )
    .with(|table| (table.needs, table.rows_per_megabyte) = (Needs::Summary, 0))
    .text("source", "Where the peak comes from.", |row| Some(row.item().owner))
    .text("level", "The memory level of a bandwidth.", |row| row.item().level)
    .value("gb_per_s", "The bandwidth.", |row| row.item().gb_per_s)
    .text("pipe", "The units of a compute peak.", |row| row.item().pipe)
    .text("dtype", "The element type of a compute peak.", |row| row.item().dtype.as_deref())
    .value("tflops_per_s", "The compute peak.", |row| row.item().tflops_per_s)
    .done()
}

fn is_workload(file: &TraceFile) -> bool {
    file.format() == Some(super::hw_counters::WORKLOAD)
}

/// Gives its hint once in a session. A workload has had its own hint, `no_roofline_csv`.
fn hint_at_device(run: &Run, file: &TraceFile, info: &TraceInfo) {
    let has = |feature| info.features.contains(feature);
    let needs_peaks = has(Feature::Costs) || has(Feature::DeviceWork);
    if !needs_peaks || is_workload(file) || !run.store.is_new_hint("unknown device") {
        return;
    }
    let cause = match &info.device {
        Some(device) => format!("no peaks are built in for {device}"),
        None => "the trace does not name its device".to_owned(),
    };
    let remedy = "give --device (.device in the shell) a YAML profile or a name from `devices`";
    run.notices.add([file.claim(Notice::hint(format!("{cause}; {remedy}")))]);
}

fn texts<'a>(values: impl IntoIterator<Item = Option<&'a str>>) -> ArrayRef {
    Arc::new(StringViewArray::from_iter(values))
}

fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> Result<RecordBatch> {
    Ok(RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true)))?)
}

fn in_memory(batch: RecordBatch) -> Result<MemTable> {
    MemTable::try_new(batch.schema(), vec![vec![batch]])
}

fn peak_batch(owner_column: &str, rows: &[PeakRow]) -> Result<RecordBatch> {
    let rates = |get: fn(&PeakRow) -> Option<f64>| Float64Array::from_iter(rows.iter().map(get));
    batch([
        (owner_column, texts(rows.iter().map(|row| Some(row.owner)))),
        ("level", texts(rows.iter().map(|row| row.level))),
        ("gb_per_s", Arc::new(rates(|row| row.gb_per_s))),
        ("pipe", texts(rows.iter().map(|row| row.pipe))),
        ("dtype", texts(rows.iter().map(|row| row.dtype.as_deref()))),
        ("tflops_per_s", Arc::new(rates(|row| row.tflops_per_s))),
    ])
}

fn devices() -> Result<RecordBatch> {
    let rows_of = |device: &'static Device| {
        device.peaks(1.0).into_iter().map(|peak| PeakRow::new(&device.name, peak))
    };
    peak_batch("device", &Device::all().iter().flat_map(rows_of).collect::<Vec<_>>())
}

fn ceilings_without_trace(choice: &CeilingSettings, has_traces: bool) -> Result<RecordBatch> {
    let rows = if has_traces { Vec::new() } else { ceiling_rows(choice, &TraceInfo::default()) };
    peak_batch("source", &rows)
}

/// Always one row: the first roof, and all of them with a comma before and after each.
fn roof(choice: &CeilingSettings, _: bool) -> Result<RecordBatch> {
    let first = choice.roof.as_ref().map(|roofs| roofs.0[0]);
    let listed = choice.roof.as_ref().map(|roofs| format!(",{roofs},"));
    batch([
        ("pipe", texts([first.and_then(|roof| Some(roof.pipe?.name()))])),
        ("dtype", texts([first.map(|roof| roof.dtype)])),
        ("listed", texts([listed.as_deref()])),
    ])
}

/// The second argument says whether any trace is attached.
type RowsFn = fn(&CeilingSettings, bool) -> Result<RecordBatch>;

/// Rows that follow from the user's choice. Scanning them fails if the traces cannot meet it.
#[derive(Debug)]
struct ChoiceTable {
    schema: SchemaRef,
    rows: RowsFn,
    attached: Arc<Attached>,
    store: Arc<Store>,
}

impl ChoiceTable {
    /// On a cluster, a query has a worker decode the file.
    async fn summary(
        &self,
        session: &dyn Session,
        run: &Arc<Run>,
        file: &Arc<TraceFile>,
    ) -> Result<Arc<Decoded>> {
        if self.store.has_workers() && file.summary().is_none() {
            let table = Arc::new(TraceTable::new(&SUMMARIES, &self.attached, &self.store));
            let query = LogicalPlanBuilder::scan(SUMMARIES.name, provider_as_source(table), None)?
                .filter(col("trace_id").eq(lit(ScalarValue::Int64(file.trace_id))))?;
            collect(session.create_physical_plan(&query.build()?).await?, session.task_ctx())
                .await?;
        }
        Ok(run.summary(file).await?)
    }

    async fn check_gpu(&self, session: &dyn Session, run: &Arc<Run>, number: i64) -> Result<()> {
        let mut workloads = self.attached.traces();
        workloads.retain(|file| is_workload(file));
        let advice = "a built-in name or a YAML profile needs no such file";
        let cause = format!("--device {number} means a row of a workload's roofline.csv");
        if workloads.is_empty() {
            return Err(Error::new(format!("{cause}, and no workload is attached"))
                .advise(advice)
                .into());
        }
        for workload in workloads {
            let gpus = &self.summary(session, run, &workload).await?.info.measured_gpus;
            let file = std::path::Path::new(&workload.path).join("roofline.csv");
            if gpus.is_empty() {
                return Err(Error::in_file(&file, format!("no such file; {cause}"))
                    .advise(advice)
                    .into());
            }
            if gpus.iter().all(|gpu| gpu.number != Some(number)) {
                let known = listed(gpus.iter().filter_map(|gpu| gpu.number));
                return Err(Error::in_file(&file, format!("no row has device {number}"))
                    .advise(format!("its devices are: {known}"))
                    .into());
            }
        }
        Ok(())
    }

    /// Decodes no more traces than it takes to find the roof.
    async fn check_roof(&self, session: &dyn Session, run: &Arc<Run>, roof: Roof) -> Result<()> {
        let mut present = BTreeSet::new();
        let mut has_roof = |info: &TraceInfo| {
            run.ceilings.ceilings(info).into_iter().any(|(_, peak)| {
                let Peak::Compute { pipe, dtype, .. } = peak else { return false };
                present.insert(format!("{}:{dtype}", pipe.name()));
                dtype == roof.dtype && roof.pipe.is_none_or(|wanted| wanted == pipe)
            })
        };
        // A chosen device is the same for all traces, and needs none.
        if has_roof(&TraceInfo::default()) {
            return Ok(());
        }
        for file in self.attached.traces() {
            if has_roof(&self.summary(session, run, &file).await?.info) {
                return Ok(());
            }
        }
        let advice = match present.is_empty() {
            true => "no device is known; name one with --device".to_owned(),
            false => format!("the roofs are {}", listed(present)),
        };
        Err(Error::new(format!("no device in use has the roof {roof}")).advise(advice).into())
    }
}

fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

#[async_trait]
impl TableProvider for ChoiceTable {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let run = Run::of(session, &self.store);
        let choice = &run.ceilings;
        if let Some(ChosenDevice::Gpu(number)) = choice.device {
            self.check_gpu(session, &run, number).await?;
        }
        for &roof in choice.roof.iter().flat_map(|roofs| &roofs.0) {
            self.check_roof(session, &run, roof).await?;
        }
        let rows = (self.rows)(choice, !self.attached.traces().is_empty())?;
        in_memory(rows)?.scan(session, projection, filters, limit).await
    }
}
