//! PyTorch's memory snapshots: a pickle of the caching allocator's segments and of its history.
//!
//! `opcodes` and `pickle` read the file as data, `contents` takes what is needed from its values, and
//! `replay` goes through the history of each device.

mod contents;
mod opcodes;
mod pickle;
mod replay;
mod stacks;
#[cfg(test)]
mod tests;
mod values;

use super::pairs;
use crate::assemble::{Producer, assemble};
use crate::format::TraceFormat;
use crate::input::Input;
use crate::model::{
    ArgsRef, Draft, Extension, Family, Feature, Kind, Maybe, RawId, Record, StrId, Trace, Track,
    drop_spare_room, vec_bytes,
};
use crate::options::DecodeOptions;
use crate::problem::{Code, Problem, Result};
use contents::{Annotation, Contents};
pub use stacks::{Frame, Stacks};

pub(crate) static FORMAT: TraceFormat = TraceFormat::new(
    Snapshot::FORMAT,
    "PyTorch's memory snapshots, from torch.cuda.memory._dump_snapshot()",
    |_, head| Ok(matches!(opcodes::first_key(&head.bytes), Some(b"segments" | b"device_traces"))),
    read,
);

/// What a snapshot has beyond its events.
#[derive(Debug, Default)]
pub struct Snapshot {
    pub blocks: Vec<Block>,
    pub peaks: Vec<Peak>,
    pub segments: Vec<Segment>,
    pub stacks: Stacks,
}

impl Snapshot {
    /// As in `traces.format`.
    pub const FORMAT: &str = "torch-memory";
}

impl Extension for Snapshot {
    fn heap_bytes(&self) -> usize {
        size_of_val(&*self.blocks)
            + vec_bytes(&self.peaks)
            + vec_bytes(&self.segments)
            + self.stacks.heap_bytes()
    }
}

/// One allocation. A `seq` is a place in its device's history.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub address: i64,
    pub bytes: i64,
    pub device: u32,
    /// `None` for a block that is older than the history.
    pub alloc_seq: Option<u32>,
    pub free_seq: Option<u32>,
    /// A number in [`Snapshot::stacks`].
    pub stack: u32,
    pub at_peak: bool,
    stream: Maybe,
    ts: Maybe,
    freed_ts: Maybe,
}

impl Block {
    pub fn stream(&self) -> Option<i64> {
        self.stream.get()
    }

    pub fn ts(&self) -> Option<i64> {
        self.ts.get()
    }

    pub fn dur(&self) -> Option<i64> {
        self.freed_ts.get()?.checked_sub(self.ts.get()?)
    }
}

/// The first moment at which a device had most memory in use.
#[derive(Clone, Copy, Debug)]
pub struct Peak {
    pub device: u32,
    pub bytes: i64,
    /// `None` if it was before the first entry.
    pub seq: Option<u32>,
    pub ts: Option<i64>,
    pub block_count: usize,
    pub start_bytes: i64,
    pub end_bytes: i64,
}

/// A piece of memory that the allocator held at the dump.
#[derive(Clone, Copy, Debug)]
pub struct Segment {
    pub device: u32,
    pub stream: Option<i64>,
    pub address: i64,
    pub sort: Option<StrId>,
    pub bytes: i64,
    pub used_bytes: i64,
    pub free_bytes: i64,
    pub largest_free_bytes: i64,
}

fn read(input: &Input, options: &DecodeOptions) -> Result<Trace> {
    let mut draft = Draft::default();
    draft.args.were_dropped = options.may_drop_args();
    let (values, flaw) = pickle::load(input, &options.limits)?;
    draft.problems.extend(flaw);
    let Contents { devices, segments, stacks, annotations } =
        Contents::of(&values, &mut draft, &options.limits)?;
    drop(values);

    let entries = || devices.values().flat_map(|device| &device.entries);
    let has_times = entries().all(|entry| entry.ts.get().is_some());
    if devices.values().all(|device| !device.has_history) {
        draft.problems.add(Problem::new(Code::NoHistory, None));
    }
    if has_times {
        draft.info.base_time_ns = Some(0);
        add_annotations(&annotations, &mut draft);
    } else {
        draft.problems.add(Problem::new(Code::NoTimestamps, None));
    }
    let mut kinds = vec![Kind::Annotation; draft.records.len()];
    let mut snapshot = Snapshot { segments, stacks, ..Snapshot::default() };
    for (number, device) in devices {
        replay::replay(number, &device, has_times, &mut snapshot, &mut draft, &options.limits)?;
    }
    kinds.resize(draft.records.len(), Kind::Other);
    draft.info.features |= Feature::MemoryBlocks;
    let producer = Producer::Native { family: Family::Torch, kinds, in_file_order: false };
    let mut trace = assemble(draft, &producer, options)?;
    // The values of a pickle have no byte offset to report.
    trace.problems.iter_mut().for_each(|problem| problem.first_offset = None);
    drop_spare_room(&mut snapshot.blocks);
    trace.store(snapshot);
    Ok(trace)
}

fn add_annotations(annotations: &[Annotation], draft: &mut Draft) {
    let track = draft.track(Track { pid: RawId::Absent, tid: RawId::Absent, async_lane: None });
    let mut ends = Vec::new();
    for (offset, &Annotation { name, is_start, ts }) in (0..).zip(annotations) {
        let label = draft.label_of_ids(if is_start { b'B' } else { b'E' }, None, name);
        let (dur, args) = (Maybe::UNKNOWN, ArgsRef::NONE);
        let record = Record { ts, dur, offset, args, label, track, detail: None, link: None };
        if is_start { draft.records.push(record) } else { ends.push(record) }
    }
    pairs::close(draft, &ends);
}
