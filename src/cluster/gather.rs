//! The part of a plan that the workers run, seen from the client: a leaf with a partition for each.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, Statistics};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties, StatisticsArgs,
    displayable,
};

use super::client::Cluster;
use super::request::Job;
use super::scans;
use crate::session::per_trace::{estimate, run_alone, scans_of, with_sources};

#[derive(Debug)]
pub(super) struct OnWorkers {
    plan: Arc<dyn ExecutionPlan>,
    cluster: Arc<Cluster>,
    /// By partition: its worker, or `None` for the client itself, and its number of files.
    shares: Vec<(Option<usize>, usize)>,
    properties: Arc<PlanProperties>,
    statistics: Arc<Statistics>,
}

impl OnWorkers {
    pub fn new(plan: Arc<dyn ExecutionPlan>, cluster: &Arc<Cluster>) -> Result<Self> {
        let mut files = BTreeMap::<_, BTreeSet<_>>::new();
        for source in scans_of(&plan).iter().flat_map(|scan| scan.sources.iter()) {
            files.entry(cluster.worker_of(source)).or_default().insert(Arc::as_ptr(source));
        }
        let shape = EmptyExec::new(plan.schema()).with_partitions(files.len());
        Ok(Self {
            shares: files.into_iter().map(|(worker, files)| (worker, files.len())).collect(),
            properties: Arc::clone(shape.properties()),
            statistics: estimate(&plan)?,
            cluster: Arc::clone(cluster),
            plan,
        })
    }
}

impl DisplayAs for OnWorkers {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shares = self.shares.iter().map(|&(worker, files)| {
            format!(
                "{}: {files}",
                worker.map_or("the client", |worker| self.cluster.address(worker))
            )
        });
        write!(f, "{}: files=[{}]", self.name(), shares.collect::<Vec<_>>().join(", "))?;
        let plan = displayable(&*self.plan).indent(false).to_string();
        plan.lines().try_for_each(|line| write!(f, "\n    worker| {line}"))
    }
}

impl ExecutionPlan for OnWorkers {
    fn name(&self) -> &str {
        "OnWorkers"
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

    fn statistics_from_inputs(
        &self,
        _: &[Arc<Statistics>],
        _: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        Ok(Arc::clone(&self.statistics))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let (worker, _) = self.shares[partition];
        let share = with_sources(&self.plan, |scan| {
            let is_here = |source: &&Arc<_>| self.cluster.worker_of(source) == worker;
            scan.sources.iter().filter(is_here).cloned().collect()
        })?;
        let Some(worker) = worker else { return run_alone(share, context) };
        let (plan, sources) = scans::write(share)?;
        self.cluster.send(worker, Job::Run(plan), &sources, self.schema())
    }
}
