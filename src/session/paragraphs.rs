//! Lays out rows of sentences, which a table would cut short, as paragraphs.

use datafusion::arrow::array::RecordBatch;

use crate::error::Result;
use crate::output::Cells;
use crate::output::text::printable;

pub(super) const MOST_WIDTH: usize = 110;

/// A row's further columns are indented below its first.
pub(super) fn of(batches: &[RecordBatch], width: usize) -> Result<String> {
    let mut text = String::new();
    for batch in batches {
        let columns = Cells::of(batch)?;
        for row in 0..batch.num_rows() {
            for (place, cell) in columns.iter().filter_map(|cells| cells.text(row)).enumerate() {
                let indent = if place == 0 { "  " } else { "     " };
                let options = textwrap::Options::new(width)
                    .initial_indent(indent)
                    .subsequent_indent(indent)
                    .word_splitter(textwrap::WordSplitter::NoHyphenation);
                text += &textwrap::fill(&printable(&cell), options);
                text.push('\n');
            }
        }
    }
    Ok(text)
}
