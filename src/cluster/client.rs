//! The client: which worker has which file, and the requests sent to each.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::{AsArray, RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::common::collect;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::StreamExt;
use futures::future::{join_all, try_join_all};

use super::access::Token;
use super::connection::WorkerClient;
use super::request::{Job, RemoteError, Request, description_schema, from_json, to_json};
use super::split::Split;
use super::task::Task;
use crate::engine::Engine;
use crate::error::Error;
use crate::plan::rebuilding;
use crate::sources::{Remote, Run, TraceFile};

/// Makes `engine` run its scans on the workers, each of which must answer now.
pub(crate) async fn connect(engine: &Engine, addresses: &[String]) -> Result<()> {
    let token = Token::from_environment()?;
    let workers = addresses.iter().map(|address| WorkerClient::new(address, &token));
    let cluster = Arc::new(Cluster { workers: workers.collect::<Result<_, _>>()? });
    let run = engine.new_run();
    let greet = |worker| cluster.describe(worker, Vec::new(), false, &run);
    try_join_all((0..addresses.len()).map(greet)).await?;

    engine.store.remote.get_or_init(|| Arc::clone(&cluster) as _);
    let state = engine.context.state();
    let mut rules = state.physical_optimizers().to_vec();
    rules.insert(0, Arc::new(Split { cluster, worker_state: state.clone() }));
    *engine.context.state_ref().write() =
        rebuilding(&state).with_physical_optimizer_rules(rules).build();
    Ok(())
}

#[derive(Clone, Debug)]
pub(super) struct Cluster {
    workers: Arc<[WorkerClient]>,
}

impl Cluster {
    /// Deals the traces out in turn, so that equal ranks give equal shares. `None` for a file that
    /// only the client can read.
    pub fn worker_of(&self, file: &TraceFile) -> Option<usize> {
        let trace_id = file.trace_id.filter(|_| file.input().is_file())?;
        Some(trace_id as usize % self.workers.len())
    }

    pub fn address(&self, worker: usize) -> &str {
        &self.workers[worker].address
    }

    pub fn send(
        &self,
        worker: usize,
        job: Job,
        files: &[Arc<TraceFile>],
        schema: SchemaRef,
        run: &Arc<Run>,
    ) -> Result<SendableRecordBatchStream> {
        if !matches!(job, Job::Describe { may_decode: false }) {
            let by_address = files.iter().map(|file| (Arc::as_ptr(file).addr(), Arc::clone(file)));
            run.files_on_workers.lock().extend(by_address);
        }
        let files = files.iter().map(|file| file.shared()).collect::<Result<_, _>>()?;
        let request = to_json(&Request { settings: run.decode_settings(), files, job })?;
        let rows = self.workers[worker].run(Task::new(request, Arc::clone(&schema)))?;
        let (cluster, run, own_schema) = (self.clone(), Arc::clone(run), Arc::clone(&schema));
        let rows = rows.map(move |batch| {
            let batch = batch.map_err(|error| cluster.error_of(worker, &error, &run))?;
            let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
            Ok(RecordBatch::try_new_with_options(
                Arc::clone(&own_schema),
                batch.columns().into(),
                &options,
            )?)
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(schema, rows)))
    }

    fn error_of(&self, worker: usize, error: &DataFusionError, run: &Run) -> Error {
        let root = error.find_root();
        if let DataFusionError::Execution(json) = root
            && let Ok(RemoteError { kind, message, advice, notices }) = from_json(json.as_bytes())
        {
            run.notices.add(notices);
            let message = format!("{message} (worker {})", self.address(worker));
            return Error { advice, ..Error::with_kind(kind, message) };
        }
        // Asking a lost worker for its files' problems would only make the user wait again.
        run.files_on_workers.lock().retain(|_, file| self.worker_of(file) != Some(worker));
        self.workers[worker].network_error(root)
    }

    async fn describe(
        &self,
        worker: usize,
        files: Vec<Arc<TraceFile>>,
        may_decode: bool,
        run: &Arc<Run>,
    ) -> Result<()> {
        let job = Job::Describe { may_decode };
        let batches = collect(self.send(worker, job, &files, description_schema(), run)?).await?;
        let descriptions = batches.iter().flat_map(|batch| batch.column(0).as_string::<i32>());
        for (file, description) in files.iter().zip(descriptions) {
            if let Some(description) = description {
                file.set_summary(from_json(description.as_bytes())?);
                run.announce_once(file);
            }
        }
        Ok(())
    }

    /// The files that have no summary yet, by their worker.
    fn undescribed(
        &self,
        files: impl Iterator<Item = Arc<TraceFile>>,
    ) -> BTreeMap<usize, Vec<Arc<TraceFile>>> {
        let mut shares = BTreeMap::<_, Vec<_>>::new();
        for file in files.filter(|file| file.summary().is_none()) {
            if let Some(worker) = self.worker_of(&file) {
                shares.entry(worker).or_default().push(file);
            }
        }
        shares
    }
}

#[async_trait]
impl Remote for Cluster {
    async fn decode(&self, files: &[Arc<TraceFile>], run: &Arc<Run>) -> Result<()> {
        let shares = self.undescribed(files.iter().cloned()).into_iter();
        try_join_all(shares.map(|(worker, share)| self.describe(worker, share, true, run))).await?;
        Ok(())
    }

    async fn catch_up(&self, run: &Arc<Run>) -> Result<()> {
        let sent = std::mem::take(&mut *run.files_on_workers.lock());
        let shares = self.undescribed(sent.into_values()).into_iter();
        let answers = shares.map(|(worker, share)| self.describe(worker, share, false, run));
        join_all(answers).await.into_iter().collect()
    }
}
