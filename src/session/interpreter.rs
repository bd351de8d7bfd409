//! Runs scripts: statements and dot commands, in turn.

use std::fmt;
use std::io::Read;
use std::path::Path;

use datafusion::arrow::datatypes::SchemaRef;

use super::location::located;
use super::outputs::{Outputs, Plotting};
use super::statement::StatementOptions;
use super::{Query, Session, Sink};
use crate::engine::Parameters;
use crate::error::{Error, Result};
use crate::notice::{Notice, Notices};
use crate::output::OutputFormat;
use crate::plot::PlotKind;
use crate::script::{self, Piece};
use crate::sources::remote::without_secrets;
use crate::sources::{read_text, text_of_stream};

/// Scripts that read scripts may go this deep, which ends a script that reads itself.
const MAX_SCRIPT_DEPTH: usize = 32;

/// Statements and dot commands to run.
#[non_exhaustive]
pub enum Script<'a> {
    /// The script itself.
    Text(&'a str),
    /// A saved script.
    File(&'a Path),
    /// The name that errors give a script, and its bytes.
    Stream(&'a str, &'a mut dyn Read),
    /// The name of a built-in report.
    Report(&'a str),
}

impl<'a> From<&'a str> for Script<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl<'a> From<&'a Path> for Script<'a> {
    fn from(path: &'a Path) -> Self {
        Self::File(path)
    }
}

/// Runs one script after another, as a shell does: what `.param`, `.output` and `.once` set carries
/// over. Its methods block. Files appear only with [`Self::finish`].
pub struct Interpreter<'a> {
    pub(super) session: &'a Session,
    pub(super) parameters: Parameters,
    pub(super) outputs: Outputs<'a>,
    /// The last query that gave rows, and their columns.
    pub(super) last_query: Option<(String, SchemaRef)>,
    pub(super) title: Option<String>,
    pub(super) is_timed: bool,
    pub(super) has_quit: bool,
    script_depth: usize,
}

impl fmt::Debug for Interpreter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Interpreter").finish_non_exhaustive()
    }
}

impl<'a> Interpreter<'a> {
    /// Results go to `sink` unless a script names a file.
    pub fn new(session: &'a Session, parameters: &Parameters, sink: &'a mut dyn Sink) -> Self {
        Self {
            session,
            parameters: parameters.clone(),
            outputs: Outputs::new(sink),
            last_query: None,
            title: None,
            is_timed: false,
            has_quit: false,
            script_depth: 0,
        }
    }

    /// As `--verbatim`, for the files that scripts write.
    pub fn set_verbatim(&mut self, verbatim: bool) {
        self.outputs.verbatim = verbatim;
    }

    /// As `--title`: the title of every plot, and of an HTML page.
    pub fn set_title(&mut self, title: impl Into<String>) {
        self.title = Some(title.into());
    }

    /// As `-o`: results go to a file. Without a format, its extension decides.
    pub fn write_to(&mut self, path: &Path, format: Option<OutputFormat>) -> Result<(), Error> {
        self.outputs.switch_file(self.session, Some(path), format)
    }

    /// As `--plot`: every result is drawn, for the sink or into a file.
    pub fn plot_all(&mut self, kind: PlotKind, path: Option<&Path>) -> Result<(), Error> {
        self.outputs.plotting = Some(Plotting::new(self.session, kind, path)?);
        Ok(())
    }

    /// Stops at the script's first error.
    pub fn run(&mut self, script: Script<'_>) -> Result<(), Error> {
        self.run_any(script, false)
    }

    /// As [`Self::run`], for a script after which the session is not expected to be queried. Its last
    /// statement then decodes only what it reads and keeps nothing, which is faster.
    pub fn run_last(&mut self, script: Script<'_>) -> Result<(), Error> {
        self.run_any(script, true)
    }

    /// Runs a script up to its last statement, and plans that one as [`Session::query`] does.
    /// `None` if the script ends otherwise, or sends that statement's result to a file. The results
    /// of dot commands come to the sink as text.
    #[doc(hidden)]
    pub fn run_to_query(&mut self, text: &str) -> Result<Option<Query>, Error> {
        let text = &script::with_line_feeds(text);
        let mut pieces = script::split(text);
        let last = pieces.pop_if(|piece| !piece.is_command());
        for piece in &pieces {
            if self.has_quit {
                break;
            } else if piece.is_command() {
                let results = self.recording(|this| this.run_piece(piece, text, None, false))?;
                let results = results.to_text(OutputFormat::Table)?;
                if !results.is_empty() {
                    self.answer(&results)?;
                }
            } else {
                self.run_piece(piece, text, None, false)?;
            }
        }
        let Some(last) = last.filter(|_| !self.has_quit) else { return Ok(None) };
        if self.outputs.has_file() {
            return self.run_piece(&last, text, None, false).map(|()| None);
        }
        let (session, parameters) = (self.session, self.parameters.clone());
        let run = session.engine.new_run();
        let query = self.wait(&run, session.query_in(&run, last.text, &parameters));
        self.conclude(&run, query).map(Some).map_err(|error| located(error, text, None, &last))
    }

    /// Whether a script has said `.quit`. Later scripts then do nothing.
    pub fn has_quit(&self) -> bool {
        self.has_quit
    }

    /// Makes the output files appear.
    pub fn finish(mut self) -> Result<(), Error> {
        self.outputs.tell(self.session.take_notices());
        self.outputs.finish()
    }

    fn run_any(&mut self, script: Script<'_>, is_last: bool) -> Result<()> {
        match script {
            _ if self.has_quit => Ok(()),
            Script::Text(text) => self.run_text(text, None, is_last),
            Script::File(path) => self.run_file(path, is_last),
            Script::Stream(name, bytes) => {
                let text = self.read(|notices| text_of_stream(bytes, name.as_ref(), notices))?;
                self.run_text(&text, Some(name), is_last)
            }
            Script::Report(name) => self.run_report(name).or_else(unless_closed_pipe),
        }
    }

    pub(super) fn run_file(&mut self, path: &Path, is_last: bool) -> Result<()> {
        if self.script_depth >= MAX_SCRIPT_DEPTH {
            return Err(Error::in_file(
                &without_secrets(path),
                "scripts read one another in a circle",
            ));
        }
        let text = self.read(|notices| read_text(path, notices))?;
        let path = &without_secrets(path);
        if script::split(&text).is_empty() && is_last {
            self.outputs
                .tell([Notice::hint("the script has no statement").in_file(path.display())]);
        }
        self.session.protect(path);
        self.script_depth += 1;
        let outcome = self.run_text(&text, Some(&path.display().to_string()), is_last);
        self.script_depth -= 1;
        outcome
    }

    fn read(&mut self, read: impl FnOnce(&Notices) -> Result<String>) -> Result<String> {
        let notices = Notices::default();
        let text = read(&notices)?;
        self.outputs.tell(notices.take());
        Ok(text)
    }

    /// `origin` names the script in errors.
    fn run_text(&mut self, text: &str, origin: Option<&str>, is_last: bool) -> Result<()> {
        let text = &script::with_line_feeds(text);
        let pieces = script::split(text);
        for (index, piece) in pieces.iter().enumerate() {
            self.run_piece(piece, text, origin, is_last && index + 1 == pieces.len())?;
            if self.has_quit {
                break;
            }
        }
        Ok(())
    }

    fn run_piece(
        &mut self,
        piece: &Piece<'_>,
        text: &str,
        origin: Option<&str>,
        is_last: bool,
    ) -> Result<()> {
        let outcome = if piece.is_command() {
            self.run_command(piece.text)
        } else {
            let is_document = self.outputs.current().format().is_document();
            StatementOptions::of(piece).and_then(|options| {
                let title = options.title.filter(|_| is_document);
                let options = StatementOptions { title, is_last, ..options };
                self.run_statement(piece.text, options).map(drop)
            })
        };
        outcome.or_else(unless_closed_pipe).map_err(|error| located(error, text, origin, piece))
    }
}

/// When the reader of the results has gone, a script's checks and files still matter.
fn unless_closed_pipe(error: Error) -> Result<()> {
    if error.is_closed_pipe() { Ok(()) } else { Err(error) }
}
