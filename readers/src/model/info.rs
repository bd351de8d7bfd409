//! What a trace says of itself as a whole.

use serde::{Deserialize, Serialize};

use super::{Features, MeasuredGpu};

/// A built-in dialect. Besides kinds, it decides how events nest and find their device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Family {
    Torch,
    Clang,
    Lld,
    Xla,
    Flex,
    Rocprof,
    #[default]
    Generic,
    Nsys,
    Ncu,
}

impl Family {
    /// Whether LLVM's time profiler wrote it.
    pub(crate) fn is_llvm(self) -> bool {
        matches!(self, Self::Clang | Self::Lld)
    }
}

/// The description of a trace, which is small enough to keep when its events are dropped.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TraceInfo {
    pub dialect: Option<String>,
    /// The built-in dialect, which applies wherever the rules of a user's dialect do not.
    pub family: Family,
    pub rank: Option<i64>,
    pub world_size: Option<i64>,
    pub host: Option<String>,
    /// The accelerator's name.
    pub device: Option<String>,
    pub compute_units: Option<i64>,
    pub device_memory_bytes: Option<i64>,
    /// Whether the program had only a slice of the device, so that the data sheet does not apply.
    pub is_device_partitioned: bool,
    /// The rows of a workload's `roofline.csv`; empty if there is no such file.
    pub measured_gpus: Vec<MeasuredGpu>,
    pub base_time_ns: Option<i64>,
    pub event_count: usize,
    pub start_ts: Option<i64>,
    pub end_ts: Option<i64>,
    pub features: Features,
    /// A JSON object.
    pub metadata: Option<String>,
}

impl TraceInfo {
    pub(super) fn heap_bytes(&self) -> usize {
        let texts = [&self.dialect, &self.host, &self.device, &self.metadata];
        let peaks = self.measured_gpus.iter().map(|gpu| super::vec_bytes(&gpu.peaks));
        texts.into_iter().flatten().map(String::capacity).chain(peaks).sum::<usize>()
            + super::vec_bytes(&self.measured_gpus)
    }
}
