//! What PyTorch's memory snapshots hold beyond their events.

use std::sync::Arc;

use tracesql_readers::Trace;
use tracesql_readers::formats::torch_memory::{Block, Frame, Snapshot};

use super::definition::{Define, Row, Table};

const SAME: &str = "As in the view.";

pub(super) fn tables() -> Vec<Table> {
    vec![blocks(), frames(), peaks(), segments()]
}

fn snapshot(trace: &Trace) -> Arc<Snapshot> {
    trace.get().cloned().unwrap_or_default()
}

fn of_snapshots(table: &mut Table) {
    table.covers = |format| format == Some(Snapshot::FORMAT);
}

fn blocks() -> Table {
    type BlockRow<'a> = Row<'a, Arc<Snapshot>>;
    fn block<'a>(row: &BlockRow<'a>) -> &'a Block {
        &row.state.blocks[row.index]
    }
    Define::new("_memory_blocks", "One row per block of a snapshot.", |_, trace| {
        let snapshot = snapshot(trace);
        let count = snapshot.blocks.len();
        (snapshot, count)
    })
    .with(of_snapshots)
    .with(|table| table.rows_per_megabyte = 2000)
    .value("block_id", SAME, |row| Some(row.index as i64))
    .value("device", SAME, |row| Some(i64::from(block(&row).device)))
    .value("stream", SAME, |row| block(&row).stream())
    .value("address", SAME, |row| Some(block(&row).address))
    .value("bytes", SAME, |row| Some(block(&row).bytes))
    .value("alloc_seq", SAME, |row| block(&row).alloc_seq.map(i64::from))
    .value("free_seq", SAME, |row| block(&row).free_seq.map(i64::from))
    .value("ts", SAME, |row| block(&row).ts())
    .value("dur", SAME, |row| block(&row).dur())
    .value("at_peak", SAME, |row| Some(block(&row).at_peak))
    .keyed_text(
        "owner",
        SAME,
        |row| Some(block(row).stack),
        |row, stack| row.state.stacks.owner(stack, row.trace),
    )
    .keyed_text(
        "stack",
        SAME,
        |row| Some(block(row).stack),
        |row, stack| row.state.stacks.text(stack, row.trace),
    )
    .done()
}

/// The rows run through the frames of one block, then those of the next.
struct FrameRows {
    snapshot: Arc<Snapshot>,
    /// For each block, the number of rows up to its last.
    ends: Vec<usize>,
}

impl<'a> Row<'a, FrameRows> {
    fn block_and_depth(&self) -> (usize, usize) {
        let ends = &self.state.ends;
        let block = ends.partition_point(|&end| end <= self.index);
        (block, self.index - block.checked_sub(1).map_or(0, |before| ends[before]))
    }

    fn frame(&self) -> &'a Frame {
        let (snapshot, (block, depth)) = (&self.state.snapshot, self.block_and_depth());
        snapshot.stacks.frame(snapshot.blocks[block].stack, depth)
    }
}

fn frames() -> Table {
    Define::new("_memory_frames", "One row per block and frame of its stack.", |_, trace| {
        let (snapshot, mut count) = (snapshot(trace), 0);
        let end = |block: &Block| {
            count += snapshot.stacks.depth(block.stack);
            count
        };
        let ends = snapshot.blocks.iter().map(end).collect();
        (FrameRows { snapshot, ends }, count)
    })
    .with(of_snapshots)
    .with(|table| table.rows_per_megabyte = 100_000)
    .value("block_id", SAME, |row| Some(row.block_and_depth().0 as i64))
    .value("depth", SAME, |row| Some(row.block_and_depth().1 as i64))
    .text("file", SAME, |row| row.text(row.frame().file))
    .value("line", SAME, |row| row.frame().line)
    .text("name", SAME, |row| row.text(row.frame().name))
    .value("is_python", SAME, |row| Some(row.frame().is_python(row.trace)))
    .done()
}

fn peaks() -> Table {
    Define::list("_memory_peaks", "One row per device of a snapshot.", |trace| {
        snapshot(trace).peaks.clone()
    })
    .with(of_snapshots)
    .with(|table| table.rows_per_megabyte = 0)
    .value("device", SAME, |row| Some(i64::from(row.item().device)))
    .value("peak_bytes", SAME, |row| Some(row.item().bytes))
    .value("seq", SAME, |row| row.item().seq.map(i64::from))
    .value("ts", SAME, |row| row.item().ts)
    .value("block_count", SAME, |row| Some(row.item().block_count as i64))
    .value("start_bytes", SAME, |row| Some(row.item().start_bytes))
    .value("end_bytes", SAME, |row| Some(row.item().end_bytes))
    .done()
}

fn segments() -> Table {
    Define::list("_memory_segments", "One row per segment of a snapshot.", |trace| {
        snapshot(trace).segments.clone()
    })
    .with(of_snapshots)
    .value("device", SAME, |row| Some(i64::from(row.item().device)))
    .value("stream", SAME, |row| row.item().stream)
    .value("address", SAME, |row| Some(row.item().address))
    .text("type", SAME, |row| row.text(row.item().sort))
    .value("bytes", SAME, |row| Some(row.item().bytes))
    .value("used_bytes", SAME, |row| Some(row.item().used_bytes))
    .value("free_bytes", SAME, |row| Some(row.item().free_bytes))
    .value("largest_free_bytes", SAME, |row| Some(row.item().largest_free_bytes))
    .done()
}
