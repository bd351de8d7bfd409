//! One stage of one query, on a worker.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::metrics::{
    BaselineMetrics, ExecutionPlanMetricsSet, MetricsSet, RecordOutput,
};
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{EmptyRecordBatchStream, ExecutionPlanProperties, Partitioning};
use datafusion_distributed::BroadcastExec;
use futures::{FutureExt, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::fault::{Fault, from_json};
use super::scans;
use super::share::WrittenShare;
use super::worker::Service;
use crate::error::Error;
use crate::notice::Notice;
use crate::plan::{Leaf, Plan, RowSource, optimized, steps_before_watching, watch_step};
use crate::sources::{Run, TraceFile};

#[derive(Clone)]
pub(super) struct Task {
    pub service: Arc<Service>,
    /// Cancelled when the client has its answer, or has gone.
    pub ended: CancellationToken,
}

impl fmt::Debug for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Task")
    }
}

impl Task {
    /// Checks the files of a share against `--root`, and plans it for this worker's cores.
    pub fn open(&self, share: &WrittenShare) -> Result<Plan> {
        self.try_open(share).map_err(|error| self.fault(error, Vec::new()))
    }

    fn try_open(&self, share: &WrittenShare) -> Result<Plan> {
        let Service { engine, files, state, .. } = &*self.service;
        let settings = Arc::new(from_json(share.settings.as_bytes())?);
        let mut run = Run::new(&engine.store, Arc::default()).with_decode_settings(&settings)?;
        run.cancel = self.ended.child_token();
        let run = Arc::new(run);
        let shared = share.files.iter().map(|file| from_json(file.as_bytes()));
        let files = files.open(&shared.collect::<Result<Vec<_>>>()?, &settings, &engine.store)?;
        let plan = scans::read(&share.plan, files.clone(), &run, state.clone())?;
        let (mut plan, shape) = (optimized(plan, state.config_options())?, share.shape()?);
        let partitions = shape.output_partitioning().partition_count();
        if plan.output_partitioning().partition_count() > partitions {
            plan = Arc::new(RepartitionExec::try_new(
                plan,
                Partitioning::RoundRobinBatch(partitions),
            )?);
        }
        let (task, metrics) = (self.clone(), ExecutionPlanMetricsSet::new());
        Ok(Leaf::in_place_of(&shape, OpenShare { task, plan, files: files.into(), metrics }))
    }

    /// Makes a stage fail in our words, count the rows of its windows, and stop with its query.
    pub fn watched(&self, stage: Plan, has_metrics: bool) -> Result<Plan> {
        // The engine takes such a step off, and puts on one that suits the next stage.
        if stage.is::<RepartitionExec>() || stage.is::<BroadcastExec>() {
            return Ok(stage
                .map_children(|input| self.watch(input, has_metrics).map(Transformed::yes))?
                .data);
        }
        self.watch(stage, has_metrics)
    }

    fn watch(&self, plan: Plan, has_metrics: bool) -> Result<Plan> {
        let plan = plan.transform_up(|step| watch_step(step, &self.ended))?.data;
        // The engine matches metrics to the client's plan by their place in pre-order.
        let steps = if has_metrics { steps_before_watching(&plan) } else { Vec::new() };
        let measured = |step| Leaf::in_place_of(step, Measured(Arc::clone(step)));
        let steps = steps.into_iter().map(measured).collect();
        let slot = Arc::new(Mutex::new(Some(Arc::clone(&plan))));
        // The engine keeps a plan until a later query comes, and with it the tables of its joins.
        let (ended, own_slot) = (self.ended.clone(), Arc::clone(&slot));
        tokio::spawn(ended.cancelled_owned().map(move |()| drop(own_slot.lock().take())));
        Ok(Leaf::in_place_of(&plan, Watched { task: self.clone(), plan: slot, steps }))
    }

    fn fault(&self, error: DataFusionError, notices: Vec<Notice>) -> DataFusionError {
        if Fault::within(&error).is_some() {
            return error;
        }
        Fault::new(self.service.engine.to_user_error(error, ""), notices).into()
    }
}

#[derive(Debug)]
struct OpenShare {
    task: Task,
    plan: Plan,
    files: Arc<[Arc<TraceFile>]>,
    metrics: ExecutionPlanMetricsSet,
}

impl RowSource for OpenShare {
    const NAME: &str = "ShareExec";

    fn run(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        if partition >= self.plan.output_partitioning().partition_count() {
            return Ok(Box::pin(EmptyRecordBatchStream::new(self.plan.schema())));
        }
        let (task, files) = (self.task.clone(), Arc::clone(&self.files));
        let metrics = BaselineMetrics::new(&self.metrics, partition);
        let rows = self.plan.execute(partition, context)?.map(move |batch| {
            // The client learns the problems of the other files from their summaries.
            batch.record_output(&metrics).map_err(|error| {
                let failed = files.iter().filter(|file| file.summary().is_none());
                let notices = failed.flat_map(|file| file.notices_of_failure()).collect();
                task.fault(error, notices)
            })
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.plan.schema(), rows)))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }
}

#[derive(Debug)]
struct Watched {
    task: Task,
    plan: Arc<Mutex<Option<Plan>>>,
    /// It stands for the first.
    steps: Vec<Plan>,
}

impl RowSource for Watched {
    const NAME: &str = "WatchedExec";

    fn metrics(&self) -> Option<MetricsSet> {
        self.steps.first()?.metrics()
    }

    fn measured_steps(&self) -> &[Plan] {
        self.steps.get(1..).unwrap_or_default()
    }

    fn run(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let plan = self.plan.lock().clone().ok_or_else(Error::interrupted)?;
        let (schema, task, ended) = (plan.schema(), self.task.clone(), self.task.ended.clone());
        let rows = futures::stream::once(async move { plan.execute(partition, context) });
        // The engine would pass a panic on as the end of the rows. So too the end of the query.
        let rows = AssertUnwindSafe(rows.try_flatten()).catch_unwind().map(|batch| {
            batch.unwrap_or_else(|_| {
                Err(Error::new("the task failed; the worker's log says why").into())
            })
        });
        let cut = ended.clone();
        let end = async move {
            futures::stream::iter(cut.is_cancelled().then(|| Err(Error::interrupted().into())))
        };
        let rows = rows.take_until(ended.cancelled_owned()).chain(end.flatten_stream());
        let rows = rows.map_err(move |error| task.fault(error, Vec::new()));
        Ok(Box::pin(RecordBatchStreamAdapter::new(schema, rows)))
    }
}

/// A step without its inputs.
#[derive(Debug)]
struct Measured(Plan);

impl RowSource for Measured {
    const NAME: &str = "MeasuredExec";

    fn run(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        self.0.execute(partition, context)
    }

    fn metrics(&self) -> Option<MetricsSet> {
        self.0.metrics()
    }
}
