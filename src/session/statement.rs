//! Runs one SQL statement of a script and delivers its result.

use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::array::RecordBatch;
use futures::TryStreamExt;
use tracesql_readers::Feature;

use super::ahead::Ahead;
use super::query::CopyOptions;
use super::{Interpreter, Plot, Rows, Sink, paragraphs, plans};
use crate::cluster;
use crate::engine::Sequel;
use crate::error::{Error, Result};
use crate::notice::Notice;
use crate::output::{OutputFormat, terminal_width, with_sort_columns};
use crate::plan::Delivery;
use crate::plot::PlotKind;
use crate::script::Piece;
use crate::sources::Run;

/// How often a sink hears of progress, and so how soon it can cancel.
const TICK: Duration = Duration::from_millis(50);
const PLOT_SETTING: &str = "Plot:";

#[derive(Clone, Copy, Default)]
pub(super) struct StatementOptions<'a> {
    /// The heading of the result.
    pub title: Option<&'a str>,
    /// The first line of the comment, which a plot shows even where results have no headings.
    pub comment: Option<&'a str>,
    /// The plot that the statement's comment asks for.
    pub plot: Option<PlotKind>,
    /// No statement follows.
    pub is_last: bool,
    /// A section of a report is left out if it has no rows, and gives no hints.
    pub is_section: bool,
    /// Where the result would be a table of characters, each row is a paragraph.
    pub is_prose: bool,
    pub only: Only,
}

/// Where a section of a report is shown.
#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Only {
    #[default]
    Anywhere,
    InHtml,
    Drawn,
}

impl Only {
    pub fn suits(self, sink: &dyn Sink) -> bool {
        match self {
            Self::Anywhere => true,
            Self::InHtml => sink.format() == OutputFormat::Html,
            Self::Drawn => sink.shows_plots(),
        }
    }
}

impl<'a> StatementOptions<'a> {
    /// What the comment above a statement says. More than one word after `Plot:` is a mere remark.
    pub fn of(piece: &Piece<'a>) -> Result<Self> {
        let lines = || piece.comment.iter().map(|line| line.trim());
        let settings = lines().filter_map(|line| line.strip_prefix(PLOT_SETTING));
        let plot = settings.map(str::trim).find(|kind| !kind.contains(' '));
        let title = lines().next().filter(|line| !line.starts_with(PLOT_SETTING));
        Ok(Self {
            title,
            comment: title,
            plot: plot.map(str::parse).transpose()?,
            ..Self::default()
        })
    }
}

impl Interpreter<'_> {
    /// Returns whether it wrote a result.
    pub(super) fn run_statement(
        &mut self,
        sql: &str,
        options: StatementOptions<'_>,
    ) -> Result<bool> {
        self.run_planned(sql, options, None)
    }

    /// As [`Self::run_statement`], for one that may have been planned ahead.
    pub(super) fn run_planned(
        &mut self,
        sql: &str,
        options: StatementOptions<'_>,
        ahead: Option<Ahead>,
    ) -> Result<bool> {
        let run = ahead.as_ref().map_or_else(|| self.session.engine.new_run(), |it| it.run.clone());
        let outcome = self.deliver(sql, options, &run, ahead);
        let (has_written, needs) =
            self.conclude(&run, outcome).inspect_err(|_| self.outputs.abandon_once())?;
        if !options.is_section {
            self.outputs.tell(self.session.hint_for(&needs));
            if has_written {
                self.outputs.end_once()?;
            }
        }
        if self.is_timed {
            let seconds = run.progress().elapsed.as_secs_f64();
            self.outputs.tell([Notice::note(format!("{seconds:.3} s"))]);
        }
        Ok(has_written)
    }

    /// Blocks until `work` ends, and meanwhile lets the sink show progress or cancel.
    pub(super) fn wait<T>(
        &mut self,
        run: &Run,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let mut work = std::pin::pin!(work);
        while self.outputs.sink.progress(run.progress()).is_continue() {
            if let Some(outcome) = self.session.threads.wait_for(work.as_mut(), TICK) {
                return outcome;
            }
        }
        run.cancel.cancel();
        Err(Error::interrupted())
    }

    /// Tells the sink of all that a run has found, even if it failed or its reader left early.
    pub(super) fn conclude<T>(&mut self, run: &Arc<Run>, outcome: Result<T>) -> Result<T> {
        let (session, own_run) = (self.session, Arc::clone(run));
        let catch_up = session.on_engine("", |engine| async move {
            cluster::catch_up(&engine, &own_run).await;
            Ok(())
        });
        let caught_up = self.wait(run, catch_up);
        self.outputs.sink.idle();
        self.outputs.tell(session.take_notices().into_iter().chain(run.notices.take()));
        outcome.and_then(|value| caught_up.map(|()| value))
    }

    /// Returns whether it wrote a result, and what the statement's views need of the traces.
    fn deliver(
        &mut self,
        sql: &str,
        options: StatementOptions<'_>,
        run: &Arc<Run>,
        ahead: Option<Ahead>,
    ) -> Result<(bool, Vec<Feature>)> {
        let kind = self.outputs.kind_to_draw(options.plot);
        // A roofline goes on to ask for its ceilings.
        let is_last = options.is_last && kind != Some(PlotKind::Roofline);
        let sequel = if is_last { Sequel::None } else { Sequel::Statements };
        let copy_options = CopyOptions { sequel, verbatim: self.outputs.verbatim };
        let (session, parameters) = (self.session, self.parameters.clone());
        let (statement, plan) = match ahead {
            Some(Ahead { statement, plan, .. }) => (statement, Some(plan)),
            None => (self.wait(run, session.prepare(sql, &parameters, run, copy_options))?, None),
        };
        let Some(query) = &statement.query else { return Ok((false, statement.needs)) };
        let is_kept = kind.is_some() || self.outputs.has_file() || self.outputs.records();
        let delivery = if is_kept { Delivery::Whole } else { Delivery::Streamed };
        let mut rows = match plan {
            Some(plan) => self.wait(run, statement.execute(plan, Arc::clone(run)))?,
            None => self.wait(run, statement.start(Arc::clone(run), sequel, delivery))?,
        };
        let schema = rows.schema();
        let first_label = session.engine.attached.first_label();
        self.outputs.current().name_page(self.title.as_deref(), first_label.as_deref());
        let has_written = match kind {
            _ if self.outputs.records() => {
                let drawn = self.outputs.kind_to_draw(None);
                self.record_result(rows, run, options, drawn)?
            }
            Some(kind) => {
                let plot = self.wait(run, Plot::read(kind, rows))?;
                let plot = self.titled(plot, options);
                let is_left_out = plot.is_empty() && options.is_section;
                if !is_left_out {
                    self.outputs.sink.idle();
                    self.outputs.draw(options.title, &plot)?;
                }
                !is_left_out
            }
            None if query.is_explain && self.outputs.current().format() == OutputFormat::Table => {
                let batches = self.all_batches(&mut rows, run)?;
                return plans::write(&batches, self.outputs.current()).map(|()| (true, Vec::new()));
            }
            None if options.is_prose && self.outputs.current().format() == OutputFormat::Table => {
                self.write_paragraphs(rows, run, options.title)?
            }
            None => self.write_rows(rows, run, options, &query.sort_columns())?,
        };
        self.last_query = Some((sql.to_owned(), schema));
        Ok((has_written, statement.needs))
    }

    /// Returns whether anything was written. A query that fails before its first row writes nothing.
    fn write_rows(
        &mut self,
        mut rows: Rows,
        run: &Run,
        options: StatementOptions<'_>,
        sort_columns: &[String],
    ) -> Result<bool> {
        let mut batch = self.wait(run, rows.try_next())?;
        if batch.is_none() && options.is_section {
            return Ok(false);
        }
        let schema = match self.outputs.current().format() {
            OutputFormat::Table => with_sort_columns(rows.schema(), sort_columns),
            _ => rows.schema(),
        };
        let write = || {
            self.outputs.current().begin(options.title, schema)?;
            while let Some(filled) = batch {
                self.outputs.current().rows(&filled)?;
                batch = self.wait(run, rows.try_next())?;
            }
            self.outputs.sink.idle();
            self.outputs.current().end()
        };
        match write() {
            Err(error) if error.is_closed_pipe() => {
                self.wait(run, async { Err(rows.after_closed_pipe(error).await) })
            }
            outcome => outcome.map(|()| true),
        }
    }

    /// Returns whether there was a row.
    fn write_paragraphs(&mut self, mut rows: Rows, run: &Run, title: Option<&str>) -> Result<bool> {
        let is_on_terminal = self.outputs.current().shows_plots();
        let room = if is_on_terminal { terminal_width() } else { usize::MAX };
        let batches = self.all_batches(&mut rows, run)?;
        let text = paragraphs::of(&batches, room.min(paragraphs::MOST_WIDTH))?;
        if !text.is_empty() {
            self.outputs.sink.idle();
            self.outputs.current().text(title, &text)?;
        }
        Ok(!text.is_empty())
    }

    pub(super) fn all_batches(&mut self, rows: &mut Rows, run: &Run) -> Result<Vec<RecordBatch>> {
        let mut batches = Vec::new();
        while let Some(batch) = self.wait(run, rows.try_next())? {
            batches.push(batch);
        }
        Ok(batches)
    }

    pub(super) fn titled(&self, plot: Plot, options: StatementOptions<'_>) -> Plot {
        self.title.iter().fold(plot.headed(options.comment), Plot::with_title)
    }
}
