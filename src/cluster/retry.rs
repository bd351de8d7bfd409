//! Runs a statement again when a worker is lost. The engine fails a query for any failed task.

use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::Session;
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::datasource::sink::DataSinkExec;
use datafusion::execution::context::QueryPlanner;
use datafusion::execution::{SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::execute_stream;
use datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use datafusion::physical_planner::{DefaultPhysicalPlanner, PhysicalPlanner};
use datafusion_datasource::memory::MemSink;
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::sync::mpsc::Sender;

use super::fault::broken_connection;
use super::roster::Cluster;
use super::running::with_metrics;
use super::summaries::{catch_up, fetch_for_own_scans};
use crate::error::Error;
use crate::notice::Notice;
use crate::plan::{Delivery, Leaf, Plan, RowSource, spills};
use crate::sources::{Demand, Run};

/// A file that kills one worker will kill the next.
const MOST_RETRIES: usize = 2;
/// Of the rows that wait for the end of a result, those past this size go to a temporary file.
const HELD_BYTES: usize = 8 << 20;

#[derive(Debug)]
pub(super) struct RetryingPlanner(pub Arc<Cluster>);

#[async_trait]
impl QueryPlanner for RetryingPlanner {
    async fn create_physical_plan(
        &self,
        query: &LogicalPlan,
        session: &dyn Session,
    ) -> Result<Plan> {
        let state = session.as_any().downcast_ref::<SessionState>();
        let state = state.ok_or_else(|| internal_datafusion_err!("a session of another sort"))?;
        let Some(run) = state.config().get_extension::<Run>() else {
            return DefaultPhysicalPlanner::default().create_physical_plan(query, state).await;
        };
        // The plan does not show what the client reads of a pipe.
        run.set_demand(Demand { keeps_traces: true, needs_args: true });
        let delivery = Delivery::of(state);
        if delivery != Delivery::Inner {
            self.0.look_for_lost().await;
        }
        let (query, state, cluster) = (query.clone(), state.clone(), Arc::clone(&self.0));
        let statement = Arc::new(Statement { query, state, run, delivery, cluster });
        let plan = statement.plan().await?;
        let planned = Mutex::new(Some(Arc::clone(&plan)));
        Leaf::unordered(Retrying { statement, planned, schema: plan.schema() }, &plan, 1)
    }
}

#[derive(Debug)]
struct Statement {
    query: LogicalPlan,
    state: SessionState,
    run: Arc<Run>,
    delivery: Delivery,
    cluster: Arc<Cluster>,
}

/// Where the rows go.
struct Outlet {
    sender: Sender<Result<RecordBatch>>,
    /// Whether running again would give or write a row twice.
    is_used: bool,
}

impl Outlet {
    async fn send(&mut self, batch: RecordBatch) -> Result<()> {
        if batch.num_rows() > 0 {
            self.is_used = true;
            self.sender.send(Ok(batch)).await.map_err(|_| Error::interrupted())?;
        }
        Ok(())
    }
}

impl Statement {
    async fn plan(&self) -> Result<Plan> {
        let planner = DefaultPhysicalPlanner::default();
        let plan = planner.create_physical_plan(&self.query, &self.state).await?;
        if matches!(self.query, LogicalPlan::Analyze(_)) { with_metrics(plan) } else { Ok(plan) }
    }

    async fn answer(&self, mut planned: Option<Plan>, outlet: &mut Outlet) -> Result<()> {
        let mut retries = 0..MOST_RETRIES;
        loop {
            let roster = self.cluster.roster();
            let plan = match planned.take() {
                Some(plan) => plan,
                None => self.plan().await?,
            };
            let Err(error) = self.attempt(plan, outlet).await else { return Ok(()) };
            let is_over = self.delivery == Delivery::Inner || self.run.cancel.is_cancelled();
            if is_over || !self.run.has_used_workers() {
                return Err(error);
            }
            // Not by the error's text: a worker passes on the failure of another.
            let lost = self.cluster.find_lost(&roster).await;
            let mut hints: Vec<_> = (lost.iter())
                .map(|(link, _)| {
                    format!("worker {} is lost; the others read its traces", link.address)
                })
                .collect();
            match broken_connection(&error) {
                _ if !lost.is_empty() => {}
                Some(address) => hints.push(format!(
                    "the connection to worker {address} broke, and the query ran again"
                )),
                None => return Err(error),
            }
            if outlet.is_used || !self.cluster.has_a_worker() || retries.next().is_none() {
                let silence = lost.into_iter().map(|(_, silence)| silence).next();
                let silence = silence.or_else(|| Error::among_causes(&error));
                return Err(
                    silence.map_or(error, |silence| self.with_advice(silence, outlet).into())
                );
            }
            self.run.notices.add(hints.iter().map(Notice::hint));
        }
    }

    fn with_advice(&self, silence: Error, outlet: &Outlet) -> Error {
        match (self.cluster.has_a_worker(), outlet.is_used) {
            (false, _) => silence,
            (true, true) => silence.advise(
                "rows may have gone out, so the query was not run again; with -o, .once or COPY it is",
            ),
            (true, false) => silence.advise(
                "the query has lost a worker three times; look in their logs for a lack of memory",
            ),
        }
    }

    /// Rows that have all gone out stay good, even if a worker is lost before it tells of its files.
    async fn fetch_warnings(&self, context: &Arc<TaskContext>, outlet: &Outlet) -> Result<()> {
        let roster = self.cluster.roster();
        match catch_up(&self.cluster, &self.run, context).await {
            Err(error) if outlet.is_used => {
                let lost = self.cluster.find_lost(&roster).await;
                self.run.notices.add(lost.iter().map(|(link, _)| {
                    Notice::hint(format!(
                        "worker {} is lost; the rows are whole, but warnings about its traces may be missing",
                        link.address
                    ))
                }));
                if lost.is_empty() {
                    Err(error)
                } else {
                    catch_up(&self.cluster, &self.run, context).await
                }
            }
            outcome => outcome,
        }
    }

    async fn attempt(&self, plan: Plan, outlet: &mut Outlet) -> Result<()> {
        let context = self.state.task_ctx();
        fetch_for_own_scans(&plan, &self.cluster, &context).await?;
        // A table in memory takes its rows at the end, and a table of files as they come.
        let sink = plan.downcast_ref::<DataSinkExec>().map(DataSinkExec::sink);
        outlet.is_used |= sink.is_some_and(|sink| !sink.is::<MemSink>());
        let spills = spills(&plan, &context);
        let mut rows = execute_stream(Arc::clone(&plan), Arc::clone(&context))?;
        let (mut held, mut held_bytes, mut file) = (Vec::new(), 0, None);
        while let Some(batch) = rows.try_next().await? {
            held_bytes += batch.get_array_memory_size();
            match (self.delivery, &mut file) {
                (Delivery::Streamed | Delivery::Inner, _) => outlet.send(batch).await?,
                (Delivery::Whole, None) if held_bytes > HELD_BYTES => {
                    file.insert(spills.create_in_progress_file("a result")?)
                        .append_batch(&batch)?;
                }
                (_, Some(file)) => drop(file.append_batch(&batch)?),
                (_, None) => held.push(batch),
            }
        }
        outlet.is_used |= sink.is_some();
        drop(rows);
        self.fetch_warnings(&context, outlet).await?;
        let mut rows = futures::stream::iter(held).map(Ok).boxed();
        if let Some(file) = file.map(|mut file| file.finish()).transpose()?.flatten() {
            rows = rows.chain(spills.read_spill_as_stream(file, None)?).boxed();
        }
        while let Some(batch) = rows.try_next().await? {
            outlet.send(batch).await?;
        }
        Ok(())
    }
}

#[derive(Debug)]
struct Retrying {
    statement: Arc<Statement>,
    /// For the first attempt.
    planned: Mutex<Option<Plan>>,
    schema: SchemaRef,
}

impl RowSource for Retrying {
    const NAME: &str = "RetryExec";

    fn run(&self, _: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (statement, planned) = (Arc::clone(&self.statement), self.planned.lock().take());
        let mut rows = RecordBatchReceiverStreamBuilder::new(Arc::clone(&self.schema), 1);
        let mut outlet = Outlet { sender: rows.tx(), is_used: false };
        rows.spawn(async move {
            // Through the channel, so that an error follows the rows before it.
            if let Err(error) = statement.answer(planned, &mut outlet).await {
                outlet.sender.send(Err(error)).await.unwrap_or_default();
            }
            Ok(())
        });
        Ok(rows.build())
    }
}
