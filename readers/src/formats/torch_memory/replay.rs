//! Goes through the history of one device, for its blocks, its peak and the allocator's events.
//!
//! The history starts late, or keeps only its last entries. So the total at its start is known only
//! at its end: it is that of the blocks that were freed, or still held, without having been seen.

use foldhash::HashMap;

use super::contents::{Action, Device, Entry};
use super::{Block, Peak, Snapshot};
use crate::input::Limits;
use crate::json::ObjectWriter;
use crate::model::{ArgsRef, Draft, Maybe, RawId, Record, Track};
use crate::problem::Result;
use crate::structure::ALLOCATION_NAME;

/// The `Device Type` that PyTorch's profiler gives a GPU.
const CUDA: i64 = 1;

pub(super) fn replay(
    number: u32,
    device: &Device,
    has_times: bool,
    snapshot: &mut Snapshot,
    draft: &mut Draft,
    limits: &Limits,
) -> Result<()> {
    let (first, blocks) = (snapshot.blocks.len(), &mut snapshot.blocks);
    limits.checkpoint(draft.peak_bytes() + (first + device.entries.len()) * size_of::<Block>())?;
    let time = |entry: &Entry| if has_times { entry.ts } else { Maybe::UNKNOWN };
    let closed_bytes = add_blocks(number, device, time, blocks);
    let blocks = &mut blocks[first..];
    let older = blocks.iter().filter(|block| block.alloc_seq.is_none());
    let start_bytes = older.fold(0, |sum: i64, block| sum.saturating_add(block.bytes));
    let mut peak = Peak {
        device: number,
        bytes: start_bytes,
        seq: None,
        ts: None,
        block_count: 0,
        start_bytes,
        end_bytes: 0,
    };

    let mut events = Events::new(number, device, draft);
    let (mut total, limits) = (start_bytes, limits.per_record());
    for (entry, closed) in device.entries.iter().zip(closed_bytes) {
        let opened = if entry.action == Action::Alloc { entry.bytes } else { 0 };
        total = total.saturating_sub(closed).saturating_add(opened);
        if total > peak.bytes {
            (peak.bytes, peak.seq, peak.ts) = (total, Some(entry.seq), time(entry).get());
        }
        events.add(entry, time(entry), closed, total, draft);
        limits.checkpoint(draft.peak_bytes() + size_of_val(blocks))?;
    }
    for block in blocks.iter_mut() {
        block.at_peak =
            block.alloc_seq <= peak.seq && block.free_seq.is_none_or(|seq| Some(seq) > peak.seq);
        peak.block_count += usize::from(block.at_peak);
    }
    snapshot.peaks.extend((!blocks.is_empty()).then_some(Peak { end_bytes: total, ..peak }));
    Ok(())
}

/// Returns for each entry the bytes of the block that it closes.
fn add_blocks(
    number: u32,
    device: &Device,
    time: impl Fn(&Entry) -> Maybe,
    blocks: &mut Vec<Block>,
) -> Vec<i64> {
    let older = |address, bytes, stream, stack| Block {
        address,
        bytes,
        device: number,
        alloc_seq: None,
        free_seq: None,
        stack,
        at_peak: false,
        stream,
        ts: Maybe::UNKNOWN,
        freed_ts: Maybe::UNKNOWN,
    };
    let mut open = HashMap::default();
    let close = |entry: &Entry| {
        let (Action::Alloc | Action::Free, Some(address)) = (entry.action, entry.address.get())
        else {
            return 0;
        };
        let (block, new_place) =
            (older(address, entry.bytes, entry.stream, entry.stack), blocks.len());
        let closed = if entry.action == Action::Alloc {
            blocks.push(Block { alloc_seq: Some(entry.seq), ts: time(entry), ..block });
            open.insert(address, new_place)
        } else {
            open.remove(&address).or_else(|| {
                blocks.push(block);
                Some(new_place)
            })
        };
        closed.map_or(0, |place| {
            let block: &mut Block = &mut blocks[place];
            (block.free_seq, block.freed_ts) = (Some(entry.seq), time(entry));
            block.bytes
        })
    };
    let closed_bytes = device.entries.iter().map(close).collect();
    let unseen = device.held.iter().filter(|held| !open.contains_key(&held.address));
    blocks.extend(unseen.map(|held| older(held.address, held.bytes, held.stream, held.stack)));
    closed_bytes
}

/// Writes entries as the instants of PyTorch's profiler, so that `allocations` shows them.
struct Events {
    device: u32,
    reserved_bytes: i64,
    /// An allocation or release, and a request that failed.
    patterns: [Record; 2],
    args: ObjectWriter,
}

impl Events {
    fn new(number: u32, device: &Device, draft: &mut Draft) -> Self {
        let tid = RawId::Number(number.into());
        let track = draft.track(Track { pid: RawId::Absent, tid, async_lane: None });
        let mut pattern = |action, name: &str| {
            // A name without an event would pass for a feature of the trace.
            let is_used = device.entries.iter().any(action);
            let label = draft.label(b'i', None, is_used.then_some(name.as_bytes()));
            let (dur, args) = (Some(0).into(), ArgsRef::NONE);
            Record { ts: 0, dur, offset: 0, args, label, track, detail: None, link: None }
        };
        let is_change: fn(&Entry) -> bool =
            |entry| matches!(entry.action, Action::Alloc | Action::Free);
        let patterns = [
            pattern(is_change, ALLOCATION_NAME),
            pattern(|entry| entry.action == Action::OutOfMemory, "[OutOfMemory]"),
        ];
        // The history must end at what the segments hold.
        let undo = |bytes: i64, entry| bytes.saturating_sub(reserved_change(entry));
        let reserved_bytes = device.entries.iter().fold(device.reserved_bytes, undo);
        Self { device: number, reserved_bytes, patterns, args: ObjectWriter::default() }
    }

    fn add(&mut self, entry: &Entry, ts: Maybe, closed_bytes: i64, total: i64, draft: &mut Draft) {
        self.reserved_bytes = self.reserved_bytes.saturating_add(reserved_change(entry));
        let (has_failed, bytes) = match entry.action {
            Action::Alloc => (false, entry.bytes),
            Action::Free => (false, -closed_bytes),
            Action::OutOfMemory => (true, entry.bytes),
            Action::Reserve | Action::Release => return,
        };
        let ts = ts.get().unwrap_or(entry.seq.into());
        let mut record = Record { ts, ..self.patterns[usize::from(has_failed)] };
        if !draft.args.were_dropped {
            self.args.clear();
            for (key, value) in [
                ("Device Type", Some(CUDA)),
                ("Device Id", Some(self.device.into())),
                (if has_failed { "Device Free" } else { "Addr" }, entry.address.get()),
                ("Bytes", Some(bytes)),
                ("Total Allocated", Some(total)),
                ("Total Reserved", Some(self.reserved_bytes)),
            ] {
                self.args.add(key, value);
            }
            record.args = self.args.finish().map_or(ArgsRef::NONE, |args| draft.args.push(args));
        }
        draft.records.push(record);
    }
}

fn reserved_change(entry: &Entry) -> i64 {
    match entry.action {
        Action::Reserve => entry.bytes,
        Action::Release => -entry.bytes,
        _ => 0,
    }
}
