//! Counts the rows that a window holds, which DataFusion keeps outside its pool and cannot spill:
//! those that have gone in and not yet come out, and those that its frame looks back on.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use parking_lot::Mutex;

use super::Plan;
use super::look_back::LookBack;
use super::tap::TapExec;
use crate::error::Error;

/// Not counted, as the batch that passes through any other step is not.
const PASSING_BYTES: usize = 2 << 20;

/// Leaves any other step than a window as it is.
pub(super) fn count_window_rows(step: Plan) -> Result<Transformed<Plan>> {
    let look_backs = match step.downcast_ref::<BoundedWindowAggExec>() {
        Some(window) => {
            let look_back = |call| LookBack::of(call, &window.input_order_mode);
            window.window_expr().iter().filter_map(look_back).collect()
        }
        None if step.is::<WindowAggExec>() => Vec::new(),
        None => return Ok(Transformed::no(step)),
    };
    counted(step, look_backs).map(Transformed::yes)
}

fn counted(window: Plan, look_backs: Vec<LookBack>) -> Result<Plan> {
    let partitions = 0..window.output_partitioning().partition_count();
    let accounts: Arc<[Arc<Mutex<Option<Held>>>]> = partitions.map(|_| Arc::default()).collect();
    let count_input = |input: Plan| {
        let accounts = Arc::clone(&accounts);
        Ok(Transformed::yes(TapExec::plan("CountWindowInput", input, move |partition, _| {
            let account = Arc::clone(&accounts[partition]);
            Box::new(move |batch| account.lock().as_mut().map_or(Ok(()), |held| held.add(batch)))
        })))
    };
    let window = window.map_children(count_input)?.data;
    Ok(TapExec::plan("CountWindowOutput", window, move |partition, context| {
        let reservation = MemoryConsumer::new("Window").register(context.memory_pool());
        let look_backs = look_backs.clone();
        let held =
            Held { reservation, look_backs, rows_behind: 0, bytes_in: 0, rows_in: 0, rows_out: 0 };
        *accounts[partition].lock() = Some(held);
        let account = OpenAccount(Arc::clone(&accounts[partition]));
        Box::new(move |batch| account.release(batch))
    }))
}

/// The rows of one partition of the plan.
struct Held {
    reservation: MemoryReservation,
    look_backs: Vec<LookBack>,
    rows_behind: usize,
    bytes_in: usize,
    rows_in: usize,
    rows_out: usize,
}

impl Held {
    fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        self.rows_behind = 0;
        for look_back in &mut self.look_backs {
            self.rows_behind = self.rows_behind.max(look_back.rows_after(batch)?);
        }
        self.rows_in += batch.num_rows();
        self.bytes_in += batch.columns().iter().map(bytes_of).sum::<Result<usize>>()?;
        self.reserve()
    }

    fn reserve(&mut self) -> Result<()> {
        let rows = self.rows_in.saturating_sub(self.rows_out.saturating_sub(self.rows_behind));
        let bytes = rows * self.bytes_in.div_ceil(self.rows_in.max(1));
        self.reservation.try_resize(bytes.saturating_sub(PASSING_BYTES)).map_err(|_| {
            Error::new("the rows of a window need more memory than the limit leaves for them")
                .advise(
                    "raise --memory-limit, select fewer columns, put trace_id in PARTITION BY, \
                     or join the result of a GROUP BY instead",
                )
                .into()
        })
    }
}

/// Gives the memory back when the window's stream is dropped; the plan may live much longer.
struct OpenAccount(Arc<Mutex<Option<Held>>>);

impl OpenAccount {
    fn release(&self, batch: &RecordBatch) -> Result<()> {
        self.0.lock().as_mut().map_or(Ok(()), |held| {
            held.rows_out += batch.num_rows();
            held.reserve()
        })
    }
}

impl Drop for OpenAccount {
    fn drop(&mut self) {
        self.0.lock().take();
    }
}

/// A batch may be a slice of a larger one, and its rows may share their text.
fn bytes_of(column: &ArrayRef) -> Result<usize> {
    let Some(text) = column.as_string_view_opt() else {
        return Ok(column.to_data().get_slice_memory_size()?);
    };
    let pooled: usize = text.data_buffers().iter().map(|buffer| buffer.len()).sum();
    Ok(size_of::<u128>() * text.len() + text.total_buffer_bytes_used().min(pooled))
}
