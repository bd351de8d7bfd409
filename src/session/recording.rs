//! The results of a script, kept so that it runs once and can be written in any format.

use std::path::Path;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;

use super::plot::refuse_image;
use super::statement::{Only, StatementOptions};
use super::{Interpreter, Plot, Rows, Script, Sink, paragraphs, plans};
use crate::error::{Error, Result};
use crate::output::{Output, OutputFormat};
use crate::plot::PlotKind;
use crate::sources::{ProtectedPaths, Run};

/// It needs neither the session nor its traces.
#[derive(Debug)]
pub struct Recording {
    parts: Vec<Part>,
    title: Option<String>,
    protected: ProtectedPaths,
}

/// One result, and all that decides how each format shows it.
#[derive(Debug)]
pub(super) struct Part {
    heading: Option<String>,
    is_section: bool,
    only: Only,
    layout: Layout,
    first_label: Option<String>,
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
    plot: Option<Plot>,
}

/// How a result looks as plain text.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Layout {
    Table,
    Paragraphs,
    Plans,
    /// `.plot` asked for it.
    Drawn,
}

impl Interpreter<'_> {
    /// Runs a script, and keeps the results that would have gone to the sink.
    #[doc(hidden)]
    pub fn record(mut self, script: Script<'_>) -> Result<Recording, Error> {
        let recording = self.recording(|this| this.run(script))?;
        self.finish().map(|()| recording)
    }

    pub(super) fn recording(
        &mut self,
        run: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Recording> {
        self.outputs.recorded = Some(Vec::new());
        let outcome = run(self);
        let parts = self.outputs.recorded.take().unwrap_or_default();
        let (title, protected) = (self.title.clone(), self.session.engine.store.protected.clone());
        outcome.map(|()| Recording { parts, title, protected })
    }

    /// Returns whether the result was kept: a section without rows is not.
    pub(super) fn record_result(
        &mut self,
        mut rows: Rows,
        run: &Run,
        options: StatementOptions<'_>,
        drawn: Option<PlotKind>,
    ) -> Result<bool> {
        let batches = self.all_batches(&mut rows, run)?;
        if batches.is_empty() && options.is_section {
            return Ok(false);
        }
        let plot =
            drawn.or(options.plot).map(|kind| self.wait(run, Plot::of(kind, &mut rows, &batches)));
        let plot = plot.transpose()?.map(|plot| self.titled(plot, options));
        let is_explain = rows.statement.query.as_ref().is_some_and(|query| query.is_explain);
        let layout = match drawn {
            Some(_) => Layout::Drawn,
            None if is_explain => Layout::Plans,
            None if options.is_prose => Layout::Paragraphs,
            None => Layout::Table,
        };
        self.outputs.recorded.get_or_insert_default().push(Part {
            heading: options.comment.map(String::from),
            is_section: options.is_section,
            only: options.only,
            layout,
            first_label: self.session.engine.attached.first_label(),
            schema: rows.schema(),
            batches,
            plot,
        });
        Ok(true)
    }
}

impl Recording {
    /// What the program would write to a file of that format.
    pub fn to_text(&self, format: OutputFormat) -> Result<String, Error> {
        let bytes = self.write(Output::memory(format))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Without a format, the file's extension decides, and else it is plain text.
    pub fn save(&self, path: &Path, format: Option<OutputFormat>) -> Result<(), Error> {
        refuse_image(path)?;
        if self.parts.is_empty() {
            return Err(Error::in_output_file(path, "was not written: there was no result"));
        }
        let format = format.or(OutputFormat::of_file(path)).unwrap_or(OutputFormat::Table);
        self.write(Output::file(path, format, &self.protected)?).map(drop)
    }

    fn write(&self, mut output: Output) -> Result<Vec<u8>> {
        for part in &self.parts {
            if part.only.suits(&output) {
                output.name_page(self.title.as_deref(), part.first_label.as_deref());
                part.write(&mut output)?;
            }
        }
        output.finish()
    }
}

impl Part {
    fn write(&self, output: &mut Output) -> Result<()> {
        let heading = self.heading.as_deref();
        let title = heading.filter(|_| self.is_section || output.format.is_document());
        match (&self.plot, self.layout, output.format) {
            (Some(plot), _, OutputFormat::Html)
            | (Some(plot), Layout::Drawn, OutputFormat::Table) => output.plot(title, plot),
            (_, Layout::Paragraphs, OutputFormat::Table) => {
                output.text(title, &paragraphs::of(&self.batches, paragraphs::MOST_WIDTH)?)
            }
            (_, Layout::Plans, OutputFormat::Table) => plans::write(&self.batches, output),
            _ => {
                output.begin(title, self.schema.clone())?;
                self.batches.iter().try_for_each(|batch| output.rows(batch))?;
                output.end()
            }
        }
    }
}
