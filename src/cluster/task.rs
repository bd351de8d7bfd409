//! A request as the leaf of a plan, which is what datafusion-distributed carries to a worker.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, internal_datafusion_err, internal_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PhysicalExpr, PlanProperties,
};
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};

use super::worker::Service;

#[derive(Debug)]
pub(super) struct Task {
    /// A [`Request`](super::request::Request) as JSON.
    request: Arc<[u8]>,
    /// An empty plan, which carries the schema of the result.
    shape: Arc<dyn ExecutionPlan>,
}

impl Task {
    pub fn new(request: String, schema: SchemaRef) -> Self {
        Self { request: request.as_bytes().into(), shape: Arc::new(EmptyExec::new(schema)) }
    }
}

impl DisplayAs for Task {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for Task {
    fn name(&self) -> &str {
        "Task"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.shape.properties()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.shape]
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

    fn execute(&self, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let service = context.session_config().get_extension::<Service>();
        let service = service.ok_or_else(|| internal_datafusion_err!("a task off a worker"))?;
        Ok(service.start(Arc::clone(&self.request), self.schema()))
    }
}

#[derive(Debug)]
pub(super) struct TaskCodec;

impl PhysicalExtensionCodec for TaskCodec {
    fn try_decode(
        &self,
        request: &[u8],
        inputs: &[Arc<dyn ExecutionPlan>],
        _: &TaskContext,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        match inputs {
            [shape] if shape.is::<EmptyExec>() => {
                Ok(Arc::new(Task { request: request.into(), shape: Arc::clone(shape) }))
            }
            _ => internal_err!("a task without its schema"),
        }
    }

    fn try_encode(
        &self,
        node: Arc<dyn ExecutionPlan>,
        bytes: &mut Vec<u8>,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let Some(task) = node.downcast_ref::<Task>() else { return internal_err!("not a task") };
        bytes.extend_from_slice(&task.request);
        Ok(())
    }
}
