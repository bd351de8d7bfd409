//! A part over one worker's files, as it travels.

use std::fmt;
use std::sync::Arc;

use datafusion::arrow::datatypes::Schema;
use datafusion::common::{DataFusionError, Result, internal_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::empty::EmptyExec;
use datafusion_proto::physical_plan::{PhysicalExtensionCodec, PhysicalProtoConverterExtension};
use prost::Message;

use super::fault::to_json;
use super::part::Part;
use super::roster::Roster;
use super::scans;
use super::task::Task;
use crate::plan::{Leaf, Plan, RowSource, restrict_to_files, scans_of};

#[derive(Message)]
pub(super) struct WrittenShare {
    /// `DecodeSettings` as JSON.
    #[prost(string, tag = "1")]
    pub settings: String,
    /// Each `SharedFile` as JSON.
    #[prost(string, repeated, tag = "2")]
    pub files: Vec<String>,
    #[prost(bytes, tag = "3")]
    pub plan: Vec<u8>,
    /// The client's, since the stage above was planned for it.
    #[prost(message, required, tag = "4")]
    pub schema: datafusion_proto::protobuf::Schema,
    #[prost(uint32, tag = "5")]
    pub partitions: u32,
}

impl WrittenShare {
    pub fn shape(&self) -> Result<Plan> {
        let schema = Arc::new(Schema::try_from(&self.schema)?);
        Ok(Arc::new(EmptyExec::new(schema).with_partitions(self.partitions as usize)))
    }
}

pub(super) struct Share {
    /// Its line in `EXPLAIN`.
    line: String,
    bytes: Vec<u8>,
}

impl Share {
    /// `leaf` is that of `part`, and its `number`th in `EXPLAIN`. The bytes are written here, because
    /// a worker whose plan fails to be written is not told, and waits ten seconds for it.
    pub fn leaf(
        part: &Part,
        leaf: &Plan,
        number: usize,
        roster: &Roster,
        task: usize,
    ) -> Result<Plan> {
        let mut plan = restrict_to_files(&part.plan, |file| roster.task_of(file) == Some(task))?;
        if scans_of(&plan).is_empty() {
            plan = Arc::new(EmptyExec::new(plan.schema()));
        }
        let (plan, files) = scans::write(plan)?;
        let written = WrittenShare {
            settings: to_json(&part.run.decode_settings())?,
            files: files.iter().map(|file| to_json(&file.shared()?)).collect::<Result<_>>()?,
            plan,
            schema: leaf.schema().as_ref().try_into()?,
            partitions: leaf.properties().partitioning.partition_count() as u32,
        };
        let line =
            format!("Part {number} on {}, files={}", roster.link_of(task).address, files.len());
        Ok(Leaf::in_place_of(leaf, Self { line, bytes: written.encode_to_vec() }))
    }
}

impl fmt::Debug for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.line)
    }
}

impl RowSource for Share {
    const NAME: &str = "ShareExec";

    fn explain(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.line)
    }

    fn run(&self, _: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        internal_err!("a worker's share was run on the client")
    }
}

/// Writes shares on the client, and reads them for a worker's task.
#[derive(Debug)]
pub(super) struct ShareCodec(pub Option<Task>);

impl PhysicalExtensionCodec for ShareCodec {
    fn try_encode(
        &self,
        node: Plan,
        bytes: &mut Vec<u8>,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<()> {
        let Some(share) = Leaf::<Share>::source_of(&node) else { return internal_err!("no share") };
        bytes.extend_from_slice(&share.bytes);
        Ok(())
    }

    fn try_decode(
        &self,
        bytes: &[u8],
        _: &[Plan],
        _: &TaskContext,
        _: &dyn PhysicalProtoConverterExtension,
    ) -> Result<Plan> {
        let Some(task) = &self.0 else { return internal_err!("a share is read only by a worker") };
        let share =
            WrittenShare::decode(bytes).map_err(|it| DataFusionError::External(it.into()))?;
        task.open(&share)
    }
}
