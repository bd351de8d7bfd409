//! Chooses where each result of a script goes.

use std::path::Path;

use super::plot::PlotFile;
use super::recording::Part;
use super::{Plot, Session, Sink};
use crate::error::Result;
use crate::notice::Notice;
use crate::output::{Output, OutputFormat};
use crate::plot::PlotKind;

/// Set by `--plot` and `.plot`: results are drawn instead of written.
pub(super) struct Plotting {
    kind: PlotKind,
    file: Option<PlotFile>,
}

impl Plotting {
    pub fn new(session: &Session, kind: PlotKind, path: Option<&Path>) -> Result<Self> {
        let create = |path| PlotFile::create(path, &session.engine.store.protected);
        Ok(Self { kind, file: path.map(create).transpose()? })
    }

    pub fn finish(self) -> Result<()> {
        self.file.map_or(Ok(()), PlotFile::finish)
    }
}

pub(super) struct Outputs<'a> {
    /// Gets the results that go to no file, and all notices.
    pub sink: &'a mut dyn Sink,
    pub plotting: Option<Plotting>,
    pub verbatim: bool,
    /// If set, it gets the results in place of the sink.
    pub recorded: Option<Vec<Part>>,
    /// The file of `-o` or `.output`.
    file: Option<Output>,
    /// The file of `.once`.
    once: Option<Output>,
}

impl<'a> Outputs<'a> {
    pub fn new(sink: &'a mut dyn Sink) -> Self {
        Self { sink, plotting: None, verbatim: false, recorded: None, file: None, once: None }
    }

    /// Where the next result goes.
    pub fn current(&mut self) -> &mut dyn Sink {
        match self.once.as_mut().or(self.file.as_mut()) {
            Some(file) => {
                file.set_verbatim(self.verbatim);
                file
            }
            None => self.sink,
        }
    }

    pub fn has_file(&self) -> bool {
        self.once.is_some() || self.file.is_some()
    }

    /// Whether the next result is recorded, as it goes to no file.
    pub fn records(&self) -> bool {
        let is_drawn_to_file = self.plotting.as_ref().is_some_and(|it| it.file.is_some());
        self.recorded.is_some() && !self.has_file() && !is_drawn_to_file
    }

    /// `asked` is the plot that a comment asks for. That is for readers: programs get the rows.
    pub fn kind_to_draw(&mut self, asked: Option<PlotKind>) -> Option<PlotKind> {
        let asked = asked.filter(|_| self.current().shows_plots());
        self.plotting.as_ref().map(|plotting| plotting.kind).or(asked)
    }

    pub fn draw(&mut self, title: Option<&str>, plot: &Plot) -> Result<()> {
        if let Some(file) = self.plotting.as_mut().and_then(|plotting| plotting.file.as_mut()) {
            return file.add(title, plot);
        }
        match self.current().format() {
            OutputFormat::Html | OutputFormat::Table => self.current().plot(title, plot),
            _ => self.sink.plot(title, plot),
        }
    }

    pub fn tell(&mut self, notices: impl IntoIterator<Item = Notice>) {
        notices.into_iter().for_each(|notice| self.sink.notice(notice));
    }

    /// Ends the present file, and sends later results to `path` or, without one, to the sink.
    pub fn switch_file(
        &mut self,
        session: &Session,
        path: Option<&Path>,
        format: Option<OutputFormat>,
    ) -> Result<()> {
        let previous = self.file.take();
        self.close(previous)?;
        self.file = path.map(|path| self.create(session, path, format)).transpose()?;
        Ok(())
    }

    pub fn begin_once(&mut self, session: &Session, path: &Path) -> Result<()> {
        self.once = Some(self.create(session, path, None)?);
        Ok(())
    }

    pub fn end_once(&mut self) -> Result<()> {
        let once = self.once.take();
        self.close(once)
    }

    pub fn abandon_once(&mut self) {
        let path = self.once.take().and_then(|once| once.path());
        self.tell(path.map(|path| Notice::note(format!("{} was not written", path.display()))));
    }

    /// Makes the files appear. Without this call they vanish.
    pub fn finish(mut self) -> Result<()> {
        self.plotting.take().map_or(Ok(()), Plotting::finish)?;
        [self.once.take(), self.file.take()].into_iter().try_for_each(|file| self.close(file))
    }

    /// Without a format, the file's extension decides, and else the sink's format holds.
    fn create(
        &self,
        session: &Session,
        path: &Path,
        format: Option<OutputFormat>,
    ) -> Result<Output> {
        let format = format.or(OutputFormat::of_file(path)).unwrap_or(self.sink.format());
        session.create_output(path, format)
    }

    fn close(&mut self, file: Option<Output>) -> Result<()> {
        let Some(file) = file else { return Ok(()) };
        let Some(path) = file.unused_file() else { return file.finish().map(drop) };
        self.tell([Notice::note(format!(
            "{} was not written: there was no result",
            path.display()
        ))]);
        Ok(())
    }
}
