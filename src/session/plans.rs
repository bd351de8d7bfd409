//! Writes the result of an `EXPLAIN`, whose lines a table would run together.

use datafusion::arrow::array::RecordBatch;

use super::Sink;
use crate::error::Result;
use crate::output::Cells;
use crate::output::text::printable;

pub(super) fn write(batches: &[RecordBatch], sink: &mut dyn Sink) -> Result<()> {
    for batch in batches {
        let [titles, plans] = &Cells::of(batch)?[..] else { continue };
        for row in 0..batch.num_rows() {
            let (title, plan) = (titles.text(row), plans.text(row).unwrap_or_default());
            let lines: String = plan.lines().map(|line| format!("{}\n", printable(line))).collect();
            sink.text(Some(&title.unwrap_or_default()), &lines)?;
        }
    }
    Ok(())
}
