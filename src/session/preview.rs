//! The first rows of a query, for a prompt or a notebook.

use datafusion::arrow::array::RecordBatch;

use super::{Query, plans};
use crate::engine::Sequel;
use crate::error::{Error, Result};
use crate::output::text::{counted, html};
use crate::output::{Output, OutputFormat, html_excerpt, screen_excerpt, with_sort_columns};
use crate::plan::Delivery;

const MOST_SHOWN: usize = 40;
/// Showing a result is no reason to compute all of a long one.
const MOST_COUNTED: usize = 100_000;

/// The same rows in two forms.
#[derive(Debug, Default)]
pub struct Preview {
    /// As the shell shows them.
    pub text: String,
    /// To stand inside a page.
    pub html: String,
}

impl Query {
    /// Runs the query as far as it is shown. A statement without a result shows nothing.
    #[doc(hidden)]
    pub async fn preview(&self) -> Result<Preview, Error> {
        let Some(query) = &self.statement.query else { return Ok(Preview::default()) };
        let mut rows =
            self.statement.start(self.new_run()?, Sequel::Unknown, Delivery::Streamed).await?;
        let batches = rows.at_least(MOST_COUNTED + 1).await?;
        self.add_hint();
        if query.is_explain {
            let mut output = Output::memory(OutputFormat::Table);
            plans::write(&batches, &mut output)?;
            let text = String::from_utf8_lossy(&output.finish()?).into_owned();
            let lines: Vec<_> = text.lines().map(html).collect();
            let html = format!("<pre>{}</pre>\n", lines.join("\n"));
            return Ok(Preview { text, html });
        }
        let count: usize = batches.iter().map(RecordBatch::num_rows).sum();
        let footer = match count {
            ..=MOST_SHOWN => None,
            _ if count <= MOST_COUNTED => Some(counted(count, "row")),
            _ => Some(format!("over {}", counted(MOST_COUNTED, "row"))),
        };
        let footer = footer.map(|total| format!("{total}, {MOST_SHOWN} shown"));
        let schema = with_sort_columns(rows.schema(), &query.sort_columns());
        let shown = super::rows::first(&schema, &batches, MOST_SHOWN)?;
        Ok(Preview {
            text: screen_excerpt(schema, &shown, footer.as_deref())?,
            html: html_excerpt(&shown, footer.as_deref())?,
        })
    }
}
