//! Results to a terminal, pipe or file: one set of streaming writers for `-o`, `.once` and `COPY`.

mod cells;
mod columnar;
mod delimited;
mod destination;
mod json;
mod markup;
mod plain;
mod screen;
pub(crate) mod text;
mod trace;

use std::io::{IsTerminal, Write};
use std::path::Path;

use clap::ValueEnum;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;

use crate::error::{Error, Result, write_error};
use crate::sources::Inputs;
pub(crate) use cells::Cells;
pub(crate) use destination::Destination;
pub(crate) use screen::terminal_width;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Table,
    Lines,
    Csv,
    Tsv,
    Json,
    Jsonl,
    Markdown,
    Html,
    Parquet,
    Arrow,
    Trace,
}

impl Format {
    pub fn named(name: &str) -> Result<Self> {
        Self::from_str(name, true).map_err(|_| {
            let names: Vec<_> = Self::value_variants().iter().map(|format| format.name()).collect();
            Error::new(format!("there is no format {name}"))
                .advise(format!("the formats are {}", names.join(", ")))
        })
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn of_file(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        Some(match name.rsplit_once('.')?.1 {
            "json" if name.ends_with(".trace.json") => Self::Trace,
            "ndjson" => Self::Jsonl,
            "md" => Self::Markdown,
            "htm" => Self::Html,
            "feather" => Self::Arrow,
            extension => Self::from_str(extension, false).ok()?,
        })
    }

    /// The format that a `COPY` names, else that of its file, else CSV.
    pub fn of_copy(path: &Path, name: Option<&str>) -> Result<Self> {
        name.map_or(Ok(Self::of_file(path).unwrap_or(Self::Csv)), Self::named)
    }

    fn holds_one_result(self) -> bool {
        matches!(self, Self::Json | Self::Parquet | Self::Arrow | Self::Trace)
    }
}

/// Takes the batches of one result.
pub(crate) trait Writer: Send {
    fn write(&mut self, batch: &RecordBatch) -> Result<()>;
    fn finish(self: Box<Self>) -> Result<()>;
}

type Sink<'a> = &'a mut (dyn Write + Send);

/// How values are shown, whatever the destination.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Style {
    /// Leaves text that a spreadsheet would run as it is.
    pub verbatim: bool,
    /// The most rows of a table on a terminal.
    pub max_rows: usize,
}

impl Default for Style {
    fn default() -> Self {
        Self { verbatim: false, max_rows: 40 }
    }
}

/// A destination, and the format of the results that go there.
pub(crate) struct Output {
    pub format: Format,
    destination: Destination,
    is_empty: bool,
}

impl Output {
    pub fn stdout(format: Format) -> Self {
        Self { format, destination: Destination::stdout(), is_empty: true }
    }

    /// The file appears when the output is finished.
    pub fn file(path: &Path, format: Format, inputs: &Inputs) -> Result<Self> {
        if path.extension().is_some_and(|extension| extension == "gz" || extension == "zst") {
            return Err(Error::in_file(path, "output is not compressed")
                .advise("pipe it through gzip or zstd, or write .parquet"));
        }
        let is_unwritable = |extension: &std::ffi::OsStr| {
            ["xlsx", "xls", "ods", "sqlite", "db", "duckdb"]
                .iter()
                .any(|other| extension.eq_ignore_ascii_case(other))
        };
        if path.extension().is_some_and(is_unwritable) {
            return Err(Error::in_file(path, "tracesql does not write this format")
                .advise("write .csv or .parquet"));
        }
        Ok(Self { format, destination: Destination::file(path, inputs)?, is_empty: true })
    }

    pub fn path(&self) -> Option<&Path> {
        self.destination.path()
    }

    /// The file, if no result went to it. An empty one would replace an earlier export.
    pub fn unused_file(&self) -> Option<&Path> {
        self.path().filter(|_| self.is_empty)
    }

    pub fn is_terminal(&self) -> bool {
        self.destination.is_stdout() && std::io::stdout().is_terminal()
    }

    /// Starts a result. Formats that are for reading show its title.
    pub fn begin(
        &mut self,
        schema: SchemaRef,
        title: Option<&str>,
        style: Style,
    ) -> Result<Box<dyn Writer + '_>> {
        let (format, is_terminal) = (self.format, self.is_terminal());
        if !self.is_empty && format.holds_one_result() && !is_terminal {
            let error = Error::new(format!(
                "{} output holds one result, and this is the second",
                format.name()
            ));
            return Err(error.advise("give each its own file with COPY (...) TO 'file'"));
        }
        if is_terminal && matches!(format, Format::Parquet | Format::Arrow) {
            return Err(Error::new(format!("{} is not for a terminal", format.name()))
                .advise("name a file with -o or .once"));
        }
        self.heading(title)?;
        let out = &mut self.destination;
        Ok(match format {
            Format::Table if is_terminal => {
                Box::new(screen::Screen::new(out, schema, style.max_rows))
            }
            Format::Table => Box::new(plain::Aligned::new(out, schema)),
            Format::Lines => Box::new(plain::Lines::new(out, schema)),
            Format::Csv => Box::new(delimited::Delimited::new(
                out,
                &schema,
                b',',
                style.verbatim,
                is_terminal,
            )?),
            Format::Tsv => Box::new(delimited::Delimited::new(
                out,
                &schema,
                b'\t',
                style.verbatim,
                is_terminal,
            )?),
            Format::Json | Format::Jsonl => {
                Box::new(json::Objects::new(out, &schema, format == Format::Json))
            }
            Format::Markdown => Box::new(markup::Markdown::new(out, &schema)?),
            Format::Html => Box::new(markup::Html::new(out, &schema)?),
            Format::Parquet => columnar::parquet(out, &schema)?,
            Format::Arrow => columnar::arrow(out, &schema)?,
            Format::Trace => Box::new(trace::TraceEvents::new(out, &schema)?),
        })
    }

    /// A finished plot in place of a result: SVG for HTML, else characters.
    pub fn figure(&mut self, title: Option<&str>, figure: &str) -> Result<()> {
        self.heading(title)?;
        self.destination.write_all(figure.as_bytes()).map_err(write_error)?;
        self.flush()
    }

    fn heading(&mut self, title: Option<&str>) -> Result<()> {
        let gap = if self.is_empty { "" } else { "\n" };
        let heading = match (self.format, title) {
            (Format::Table | Format::Lines, Some(title)) => format!("{gap}{title}\n"),
            (Format::Markdown, Some(title)) => format!("{gap}## {}\n\n", text::markdown(title)),
            (Format::Table | Format::Lines | Format::Markdown, None) if !self.is_terminal() => {
                gap.to_owned()
            }
            (Format::Html, _) => {
                let start = if self.is_empty { markup::HTML_START } else { "" };
                title.map_or(start.to_owned(), |title| {
                    format!("{start}<h2>{}</h2>\n", text::html(title))
                })
            }
            _ => String::new(),
        };
        self.is_empty = false;
        self.destination.write_all(heading.as_bytes()).map_err(write_error)
    }

    /// Makes what was written so far visible.
    pub fn flush(&mut self) -> Result<()> {
        self.destination.flush().map_err(write_error)
    }

    pub fn finish(mut self, inputs: &Inputs) -> Result<()> {
        if self.format == Format::Html && !self.is_empty {
            self.destination.write_all(markup::HTML_END.as_bytes()).map_err(write_error)?;
        }
        self.destination.finish(inputs)
    }
}

/// A join can give two columns one name, and in an object or a Parquet file one would be lost.
fn distinct_names(schema: &SchemaRef) -> Vec<String> {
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
