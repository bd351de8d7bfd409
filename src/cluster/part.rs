//! The one leaf that the engine is given: the largest piece of a plan that works on each trace alone.
//! The engine must never see a scan of ours, which it would cut into byte ranges that each read all.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Result, internal_err};
use datafusion::config::ConfigOptions;
use datafusion::execution::{SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::physical_optimizer::PhysicalOptimizerRule;

use super::roster::{Cluster, is_for_workers};
use super::round_trip::part_travels_whole;
use crate::plan::{Leaf, Plan, RowSource, is_per_trace, scans_of, write_inner_plan};
use crate::sources::{Run, TraceFile};
use crate::tables::{Scan, TABLES};

#[derive(Debug)]
pub(super) struct Part {
    /// Not yet optimised: a worker knows its own cores and memory.
    pub plan: Plan,
    pub run: Arc<Run>,
    pub cluster: Arc<Cluster>,
}

impl Part {
    /// It declares no partitioning. The engine would trust a hash of `trace_id` to be its own hash,
    /// and lose rows.
    pub fn leaf(self, options: &ConfigOptions) -> Result<Plan> {
        let plan = Arc::clone(&self.plan);
        Leaf::unordered(self, &plan, options.execution.target_partitions.max(2))
    }

    pub fn of(plan: &Plan) -> Option<&Self> {
        Leaf::source_of(plan)
    }

    pub fn all_in(plan: &Plan) -> Vec<&Self> {
        Self::of(plan)
            .into_iter()
            .chain(plan.children().into_iter().flat_map(Self::all_in))
            .collect()
    }

    /// Once for each scan that reads it.
    pub fn files(&self) -> impl Iterator<Item = &Arc<TraceFile>> {
        scans_of(&self.plan).into_iter().flat_map(|scan| scan.files.iter())
    }

    pub fn has_files_of_the_client(&self) -> bool {
        !self.files().all(|file| is_for_workers(file))
    }
}

impl RowSource for Part {
    const NAME: &str = "PerTraceExec";

    fn explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (roster, mut files) = (self.cluster.roster(), BTreeMap::<_, BTreeSet<_>>::new());
        for file in self.files() {
            files.entry(roster.task_of(file)).or_default().insert(Arc::as_ptr(file));
        }
        let shares = files.iter().map(|(task, files)| {
            let reader = task.map_or("the client", |task| &roster.link_of(task).address);
            format!("{reader}: {}", files.len())
        });
        write!(f, "OnWorkers: files=[{}]", shares.collect::<Vec<_>>().join(", "))?;
        write_inner_plan(f, &self.plan)
    }

    fn run(&self, _: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        internal_err!("a part was not shared out among the workers")
    }
}

/// Runs before DataFusion's own rules, which then see each part as one leaf.
#[derive(Debug)]
pub(super) struct FindParts {
    pub cluster: Arc<Cluster>,
    /// The session before any statement, which is what a worker has.
    pub worker_state: Arc<SessionState>,
}

impl FindParts {
    fn run_if_for_workers(&self, plan: &Plan, takes_any_scan: bool) -> Option<Arc<Run>> {
        // The tables of peaks depend on the session. They need only the traces' descriptions.
        let is_known = |scan: &&Scan| TABLES.iter().any(|table| Arc::ptr_eq(table, &scan.table));
        let has_work = |scan: &&Scan| {
            (takes_any_scan || scan.needs_decoding())
                && scan.files.iter().any(|it| is_for_workers(it))
        };
        let scans = is_per_trace(plan).then(|| scans_of(plan))?;
        let suits = scans.iter().all(is_known)
            && scans.iter().any(has_work)
            && part_travels_whole(plan, &self.worker_state);
        suits.then(|| Arc::clone(&scans[0].run))
    }
}

impl PhysicalOptimizerRule for FindParts {
    fn optimize(&self, plan: Plan, options: &ConfigOptions) -> Result<Plan> {
        // The client could list the files by itself, but all that joins them would have to come to it.
        let takes_any_scan =
            self.cluster.can_shuffle() && scans_of(&plan).into_iter().any(Scan::needs_decoding);
        let wrap = |plan: Plan| match self.run_if_for_workers(&plan, takes_any_scan) {
            Some(run) => Part { plan, run, cluster: Arc::clone(&self.cluster) }
                .leaf(options)
                .map(Transformed::yes),
            None => Ok(Transformed::no(plan)),
        };
        Ok(plan.transform_down(wrap)?.data)
    }

    fn name(&self) -> &str {
        "find_parts"
    }

    fn schema_check(&self) -> bool {
        true
    }
}
