//! Where a script's results go.

use std::ops::ControlFlow;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;

use super::{Plot, Session};
use crate::error::Error;
use crate::notice::Notice;
use crate::output::{Output, OutputFormat, terminal_width, wants_colour};
use crate::plot::Medium;
use crate::sources::Progress;

/// Takes what a script or report gives: rows, plots, text and notices. [`Output`] is the sink for
/// files and memory. All calls come on the thread that runs the script.
pub trait Sink {
    /// How the sink shows results. For Markdown and HTML, the comment above a query is its title.
    fn format(&self) -> OutputFormat;

    /// A result starts. If its query then fails, no [`Self::end`] follows.
    fn begin(&mut self, title: Option<&str>, schema: SchemaRef) -> Result<(), Error>;

    /// The next rows of the result.
    fn rows(&mut self, batch: &RecordBatch) -> Result<(), Error>;

    /// The result is whole.
    fn end(&mut self) -> Result<(), Error>;

    /// A plot, in place of a result.
    fn plot(&mut self, title: Option<&str>, plot: &Plot) -> Result<(), Error>;

    /// Lines to show as they are. With a title they are a plan of `EXPLAIN`, which comes only if the
    /// format is `Table`; without, the answer of a dot command such as `.param`.
    fn text(&mut self, title: Option<&str>, text: &str) -> Result<(), Error>;

    /// A warning, hint or note.
    fn notice(&mut self, notice: Notice);

    /// Comes before each result, with what a page may be named after: `--title`, and the label of
    /// the first trace.
    fn name_page(&mut self, _title: Option<&str>, _first_label: Option<&str>) {}

    /// `.mode` chose another format.
    fn set_format(&mut self, _format: OutputFormat) {}

    /// Whether a query with a `-- Plot:` comment is drawn. If not, the sink gets its rows.
    fn shows_plots(&self) -> bool {
        self.format() == OutputFormat::Html
    }

    /// Comes many times a second while a statement runs. `Break` cancels the statement.
    fn progress(&mut self, _progress: Progress) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// The statement that [`Self::progress`] told of has ended, well or not.
    fn idle(&mut self) {}

    /// A dot command that concerns only the display: `.help`, `.tables`, `.schema`, `.functions` or
    /// `.maxrows`.
    fn command(&mut self, _session: &Session, _name: &str, _argument: &str) -> Result<(), Error> {
        Ok(())
    }
}

impl Sink for Output {
    fn format(&self) -> OutputFormat {
        self.format
    }

    fn begin(&mut self, title: Option<&str>, schema: SchemaRef) -> Result<(), Error> {
        self.begin_result(title, schema)
    }

    fn rows(&mut self, batch: &RecordBatch) -> Result<(), Error> {
        self.write_rows(batch)
    }

    fn end(&mut self) -> Result<(), Error> {
        self.end_result()
    }

    fn plot(&mut self, title: Option<&str>, plot: &Plot) -> Result<(), Error> {
        let has_colour = self.is_terminal() && wants_colour();
        let medium = match self.format {
            OutputFormat::Html => Medium::Page,
            _ => Medium::Terminal { columns: terminal_width(), has_colour },
        };
        plot.write(self, title, medium)
    }

    fn name_page(&mut self, title: Option<&str>, first_label: Option<&str>) {
        self.page_title.chosen = title.map(String::from);
        self.page_title.first_label = first_label.map(String::from);
    }

    fn text(&mut self, title: Option<&str>, text: &str) -> Result<(), Error> {
        if title.is_some() {
            return self.write_figure(title, text);
        }
        // An answer is no result, and would spoil a file.
        self.notice(Notice::note(text.trim_end()));
        Ok(())
    }

    fn notice(&mut self, notice: Notice) {
        self.notices.push(notice);
    }

    /// A file keeps the format that it was created with.
    fn set_format(&mut self, format: OutputFormat) {
        if self.path().is_none() {
            self.format = format;
        }
    }

    fn shows_plots(&self) -> bool {
        self.format == OutputFormat::Html
            || self.format == OutputFormat::Table && self.is_terminal()
    }
}
