//! Results to a terminal, pipe or file: one set of streaming writers for `-o`, `.once` and `COPY`.

mod cells;
mod columnar;
mod delimited;
mod destination;
mod fitting;
mod format;
mod json;
mod markup;
pub(crate) mod names;
mod plain;
mod screen;
mod target;
pub(crate) mod text;
mod trace;

use std::fmt;
use std::io::Write;
use std::path::{Path, PathBuf};

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;

use crate::engine::FileOptions;
use crate::error::{Error, Result, write_error};
use crate::notice::Notice;
use crate::sources::ProtectedPaths;
pub(crate) use cells::Cells;
pub(crate) use destination::Destination;
pub use format::OutputFormat;
pub(crate) use markup::{PageTitle, html_excerpt};
pub(crate) use screen::{screen_excerpt, terminal_width, wants_colour, with_sort_columns};

/// Takes the batches of one result.
trait Writer: Send {
    fn write(&mut self, batch: &RecordBatch) -> Result<()>;
    fn finish(self: Box<Self>) -> Result<()>;
}

/// Writes results in one format: to standard output, to memory, or to a file from
/// [`Session::create_output`](crate::Session::create_output). It is a [`Sink`](crate::Sink).
pub struct Output {
    pub(crate) format: OutputFormat,
    verbatim: bool,
    pub(crate) options: FileOptions,
    pub(crate) notices: Vec<Notice>,
    pub(crate) page_title: PageTitle,
    max_rows: usize,
    destination: Destination,
    /// The writer of the result that has begun.
    writer: Option<Box<dyn Writer>>,
    is_empty: bool,
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Output").field("format", &self.format).finish_non_exhaustive()
    }
}

impl Output {
    fn new(destination: Destination, format: OutputFormat) -> Self {
        let (notices, writer, options) = (Vec::new(), None, FileOptions::default());
        Self {
            format,
            verbatim: false,
            options,
            notices,
            page_title: PageTitle::default(),
            max_rows: 40,
            destination,
            writer,
            is_empty: true,
        }
    }

    /// On a terminal, a table is fitted to the screen.
    pub fn stdout(format: OutputFormat) -> Self {
        Self::new(Destination::stdout(), format)
    }

    /// [`Self::finish`] returns what was written.
    pub fn memory(format: OutputFormat) -> Self {
        Self::new(Destination::memory(), format)
    }

    /// The file appears when the output is finished.
    pub(crate) fn file(
        path: &Path,
        format: OutputFormat,
        protected: &ProtectedPaths,
    ) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let refuse = |cause, advice| Err(Error::in_output_file(path, cause).advise(advice));
        match extension.as_str() {
            "gz" | "zst" => refuse(
                "output is not compressed",
                "pipe it through gzip or zstd, or write .parquet",
            ),
            "xlsx" | "xls" | "ods" | "sqlite" | "db" | "duckdb" => {
                refuse("tracesql does not write this format", "write .csv or .parquet")
            }
            _ => Ok(Self::new(Destination::file(path, protected)?, format)),
        }
    }

    /// As `--verbatim`: CSV and TSV leave text that a spreadsheet would run as it is.
    pub fn set_verbatim(&mut self, verbatim: bool) {
        self.verbatim = verbatim;
    }

    /// As `.maxrows`: the most rows that a table shows on a terminal.
    pub fn set_max_rows(&mut self, max_rows: usize) {
        self.max_rows = max_rows;
    }

    /// The warnings and hints of the scripts that wrote here.
    pub fn notices(&self) -> &[Notice] {
        &self.notices
    }

    /// Ends the document, and makes a file appear; without this call the file vanishes. Returns the
    /// bytes of an output in memory, and else none.
    pub fn finish(mut self) -> Result<Vec<u8>, Error> {
        if self.format == OutputFormat::Html && !self.is_empty {
            self.write_text(markup::HTML_END)?;
        }
        self.destination.finish()
    }

    pub(crate) fn path(&self) -> Option<PathBuf> {
        self.destination.path()
    }

    /// The file, if no result went to it. An empty file would replace an earlier export.
    pub(crate) fn unused_file(&self) -> Option<PathBuf> {
        self.path().filter(|_| self.is_empty)
    }

    pub(crate) fn is_terminal(&self) -> bool {
        self.destination.is_terminal()
    }

    /// Formats that are for reading show the title.
    pub(crate) fn begin_result(&mut self, title: Option<&str>, schema: SchemaRef) -> Result<()> {
        use OutputFormat::*;
        let (format, is_terminal, verbatim) = (self.format, self.is_terminal(), self.verbatim);
        if !self.is_empty && format.holds_one_result() && !is_terminal {
            return Err(Error::output(format!(
                "{format} output holds one result, and this is the second"
            ))
            .advise("give each its own file with COPY (...) TO 'file'"));
        }
        if is_terminal && matches!(format, Parquet | Arrow) {
            return Err(Error::output(format!("{format} is not for a terminal"))
                .advise("name a file with -o or .once"));
        }
        format.check(self.options)?;
        self.heading(title)?;
        let out = self.destination.clone();
        self.writer = Some(match format {
            Table if is_terminal => Box::new(screen::Screen::new(out, schema, self.max_rows)),
            Table => Box::new(plain::Aligned::new(out, schema)),
            Lines => Box::new(plain::Lines::new(out, schema)),
            Csv | Tsv => {
                let separator = if format == Csv { b',' } else { b'\t' };
                Box::new(delimited::Delimited::new(
                    out,
                    &schema,
                    separator,
                    self.options,
                    verbatim,
                )?)
            }
            Json | Jsonl => Box::new(json::Objects::new(out, &schema, format == Json)),
            Markdown => Box::new(markup::Markdown::new(out, &schema)?),
            Html => Box::new(markup::Html::new(out, &schema)?),
            Parquet => columnar::parquet(out, &schema, self.options.compression)?,
            Arrow => columnar::arrow(out, &schema)?,
            Trace => Box::new(trace::TraceEvents::new(out, &schema)?),
        });
        Ok(())
    }

    pub(crate) fn write_rows(&mut self, batch: &RecordBatch) -> Result<()> {
        let writer = self.writer.as_mut();
        writer.ok_or_else(|| Error::usage("rows came before their result began"))?.write(batch)
    }

    pub(crate) fn end_result(&mut self) -> Result<()> {
        self.writer.take().map_or(Ok(()), Writer::finish)?;
        self.flush()
    }

    /// Writes a finished plot or plan in place of a result: SVG for HTML, else characters.
    pub(crate) fn write_figure(&mut self, title: Option<&str>, figure: &str) -> Result<()> {
        self.heading(title)?;
        self.write_text(figure)?;
        self.flush()
    }

    fn heading(&mut self, title: Option<&str>) -> Result<()> {
        use OutputFormat::{Html, Lines, Markdown, Table};
        let gap = if self.is_empty { "" } else { "\n" };
        let heading = match (self.format, title) {
            (Table | Lines, Some(title)) => format!("{gap}{title}\n"),
            (Markdown, Some(title)) => format!("{gap}## {}\n\n", text::markdown(title)),
            (Table | Lines | Markdown, None) if !self.is_terminal() => gap.to_owned(),
            (Html, _) => {
                let start = self.is_empty.then(|| self.page_title.html_start(title));
                let heading = title.map(|title| format!("<h2>{}</h2>\n", text::html(title)));
                start.into_iter().chain(heading).collect()
            }
            _ => String::new(),
        };
        self.is_empty = false;
        self.write_text(&heading)
    }

    fn write_text(&mut self, text: &str) -> Result<()> {
        self.destination.write_all(text.as_bytes()).map_err(write_error)
    }

    fn flush(&mut self) -> Result<()> {
        self.destination.flush().map_err(write_error)
    }
}

/// A join can give two columns one name, and an object or a Parquet file would lose one of them.
pub fn distinct_names(schema: &SchemaRef) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for field in schema.fields() {
        let is_free = |name: &String| {
            !names.contains(name) && (name == field.name() || schema.index_of(name).is_err())
        };
        let numbered = (2..).map(|number| format!("{}_{number}", field.name()));
        names.extend(std::iter::once(field.name().clone()).chain(numbered).find(is_free));
    }
    names
}
