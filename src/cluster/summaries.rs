//! Fetches the descriptions and problems of the files that workers decode.

use std::sync::Arc;

use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::Int64Type;
use datafusion::common::Result;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::collect;

use super::fault::from_json;
use super::part::Part;
use super::roster::{Cluster, is_for_workers};
use super::stages::Piece;
use crate::plan::{Plan, scans_of};
use crate::sources::{Run, TraceFile};
use crate::tables::{SUMMARIES, Scan};

/// For the files that the run has sent to workers, as far as those have decoded them.
pub(super) async fn catch_up(
    cluster: &Arc<Cluster>,
    run: &Arc<Run>,
    context: &Arc<TaskContext>,
) -> Result<()> {
    let files = run.take_files_on_workers();
    // Asking a lost worker would only make the user wait again.
    if files.is_empty() || !cluster.has_a_worker() {
        return Ok(());
    }
    // The fetch is a query too, so after a failure its files are on the list again.
    fetch("if_decoded", files, cluster, run, context).await?;
    run.take_files_on_workers();
    Ok(())
}

/// For the scans that stay on the client and need no rows, which then decode nothing.
pub(super) async fn fetch_for_own_scans(
    plan: &Plan,
    cluster: &Arc<Cluster>,
    context: &Arc<TaskContext>,
) -> Result<()> {
    for scan in scans_of(plan).into_iter().filter(|it| it.needs_decoding() && !it.needs_rows()) {
        fetch("summary", scan.files.to_vec(), cluster, &scan.run, context).await?;
    }
    Ok(())
}

async fn fetch(
    column: &str,
    mut files: Vec<Arc<TraceFile>>,
    cluster: &Arc<Cluster>,
    run: &Arc<Run>,
    context: &Arc<TaskContext>,
) -> Result<()> {
    files.retain(|file| file.summary().is_none() && is_for_workers(file));
    if files.is_empty() {
        return Ok(());
    }
    let columns = ["trace_id", "path", column].map(|name| SUMMARIES.schema().index_of(name));
    let scan = Scan {
        table: Arc::clone(&SUMMARIES),
        run: Arc::clone(run),
        list: 0,
        files: files.as_slice().into(),
        projection: Some(columns.into_iter().collect::<Result<_, _>>()?),
        filters: Arc::default(),
        limit: None,
        relatives: None,
        changes: None,
        max_partitions: 1,
    };
    let options = Arc::clone(context.session_config().options());
    let part = Part { plan: scan.into_plan()?, run: Arc::clone(run), cluster: Arc::clone(cluster) };
    let piece =
        Piece { plan: part.leaf(&options)?, can_shuffle: false, has_metrics: false, options };
    let batches = collect(piece.into_leaf(), Arc::clone(context)).await?;
    // Each `read_trace` numbers its files afresh, so an id alone does not tell the file.
    let mut summaries = foldhash::HashMap::default();
    for batch in &batches {
        let ids = batch.column(0).as_primitive::<Int64Type>();
        let keys = ids.iter().zip(batch.column(1).as_string_view());
        summaries.extend(keys.zip(batch.column(2).as_string_view()));
    }
    for file in &files {
        if let Some(Some(summary)) = summaries.get(&(file.trace_id, Some(file.path.as_str()))) {
            file.set_summary(from_json(summary.as_bytes())?);
            run.announce_once(file);
        }
    }
    Ok(())
}
