//! The program's sink: results on standard output, and all else on standard error.

use std::io::{IsTerminal, Write};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use indicatif::{ProgressBar, ProgressStyle};

use super::signals::Signals;
use crate::{Error, ErrorKind, Notice, Output, OutputFormat, Plot, Progress, Session, Sink, help};

/// Quicker work shows no progress bar.
const PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Terminal {
    stdout: Output,
    signals: Arc<Signals>,
    bar: Option<ProgressBar>,
    /// True while rows go to the terminal as they come, where a bar would get between them.
    is_streaming: bool,
}

impl Terminal {
    pub fn new(format: OutputFormat, verbatim: bool, signals: Arc<Signals>) -> Self {
        let mut stdout = Output::stdout(format);
        stdout.set_verbatim(verbatim);
        Self { stdout, signals, bar: None, is_streaming: false }
    }

    pub fn finish(self) -> Result<(), Error> {
        self.stdout.finish().map(drop)
    }

    fn draw_bar(&mut self, progress: Progress) {
        let Progress { files_read, files_expected, bytes_read, bytes_expected, elapsed, .. } =
            progress;
        let template = if bytes_read < bytes_expected {
            "{wide_bar} {msg} files, {decimal_bytes}/{decimal_total_bytes}, {eta} left"
        } else {
            "{spinner} running"
        };
        let bar =
            self.bar.get_or_insert_with(|| ProgressBar::new(bytes_expected).with_elapsed(elapsed));
        ProgressStyle::with_template(template).into_iter().for_each(|style| bar.set_style(style));
        bar.update(|state| {
            state.set_len(bytes_expected);
            state.set_pos(bytes_read);
        });
        bar.set_message(format!("{}/{files_expected}", files_read.min(files_expected)));
        bar.tick();
    }
}

impl Sink for Terminal {
    fn format(&self) -> OutputFormat {
        self.stdout.format()
    }

    fn begin(&mut self, title: Option<&str>, schema: SchemaRef) -> Result<(), Error> {
        self.idle();
        self.is_streaming = self.format() != OutputFormat::Table && std::io::stdout().is_terminal();
        self.stdout.begin(title, schema)
    }

    fn rows(&mut self, batch: &RecordBatch) -> Result<(), Error> {
        self.stdout.rows(batch)
    }

    fn end(&mut self) -> Result<(), Error> {
        self.stdout.end()
    }

    fn plot(&mut self, title: Option<&str>, plot: &Plot) -> Result<(), Error> {
        self.stdout.plot(title, plot)
    }

    fn text(&mut self, title: Option<&str>, text: &str) -> Result<(), Error> {
        self.idle();
        if title.is_some() { self.stdout.text(title, text) } else { print(text) }
    }

    fn notice(&mut self, notice: Notice) {
        print_notice(&notice);
    }

    fn name_page(&mut self, title: Option<&str>, first_label: Option<&str>) {
        self.stdout.name_page(title, first_label);
    }

    fn set_format(&mut self, format: OutputFormat) {
        self.stdout.set_format(format);
    }

    fn shows_plots(&self) -> bool {
        self.stdout.shows_plots()
    }

    fn progress(&mut self, progress: Progress) -> ControlFlow<()> {
        if self.signals.has_arrived() {
            return ControlFlow::Break(());
        }
        if progress.elapsed > PATIENCE && !self.is_streaming && std::io::stderr().is_terminal() {
            self.draw_bar(progress);
        }
        ControlFlow::Continue(())
    }

    fn idle(&mut self) {
        self.is_streaming = false;
        self.bar.take().inspect(|bar| bar.finish_and_clear());
    }

    fn command(&mut self, session: &Session, name: &str, argument: &str) -> Result<(), Error> {
        if name == ".maxrows" {
            let no_number = |_| {
                Error::with_kind(ErrorKind::Query, format!("{argument} is not a number of rows"))
            };
            self.stdout.set_max_rows(argument.parse().map_err(no_number)?);
        }
        help::answer(session, name, argument)?.map_or(Ok(()), |text| print(&text))
    }
}

/// Unlike `println!`, this does not panic when the reader has gone.
pub(super) fn print(text: &str) -> Result<(), Error> {
    Ok(writeln!(std::io::stdout(), "{}", text.trim_end())?)
}

/// Text from traces and paths is made harmless.
pub(super) fn print_to_stderr(text: &str) {
    for line in text.lines() {
        // There is nowhere left to report a failure to.
        let _ = writeln!(std::io::stderr(), "{}", help::printable(line));
    }
}

pub(super) fn print_notice(notice: &Notice) {
    print_to_stderr(&help::printable(&notice.to_string()));
}

pub(super) fn print_error(error: &Error) {
    match error.kind() {
        _ if error.is_closed_pipe() => {}
        ErrorKind::Interrupted => print_to_stderr("interrupted"),
        _ => print_to_stderr(&format!("error: {error:#}")),
    }
}
