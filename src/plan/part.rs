//! Stands in for a part that runs on this machine, but not on all of its files at once.

use std::fmt;
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};

use super::{Leaf, Plan, RowSource, write_inner_plan};

/// On which files at a time a part runs. `Display` gives its line in `EXPLAIN`.
pub(super) trait PartRunner: fmt::Debug + fmt::Display + Send + Sync {
    fn run(&self, plan: &Plan, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream>;
}

#[derive(Debug)]
pub(super) struct PerTrace {
    pub plan: Plan,
    runner: Box<dyn PartRunner>,
}

impl PerTrace {
    pub fn leaf(plan: Plan, runner: impl PartRunner + 'static) -> Result<Plan> {
        Leaf::unordered(Self { plan: Arc::clone(&plan), runner: Box::new(runner) }, &plan, 1)
    }
}

impl RowSource for PerTrace {
    const NAME: &str = "PerTraceExec";

    fn explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.runner)?;
        write_inner_plan(f, &self.plan)
    }

    fn run(&self, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        self.runner.run(&self.plan, context)
    }
}
