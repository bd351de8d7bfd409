//! What a session and its results share: the library's session, what it has to tell, and the files
//! that go with it.

use std::collections::{HashSet, VecDeque};
use std::ops::ControlFlow;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;
use tracesql::datafusion::arrow::array::RecordBatch;
use tracesql::datafusion::arrow::datatypes::SchemaRef;
use tracesql::embedding::{answer, printable};
use tracesql::{Error, Notice, OutputFormat, Plot, Progress, Session, Severity, Sink};

use crate::errors::{raise, usage};
use crate::held::{Held, claim_process, is_forked};
use crate::profiles::Export;
use crate::work::{self, Watch};

/// Python need not drop its objects when it ends, and their files would stay.
static ALL: Mutex<Vec<Weak<Connection>>> = Mutex::new(Vec::new());

pub struct Connection {
    /// `None` once it is closed.
    session: Mutex<Option<Held<Session>>>,
    exports: Mutex<Vec<Arc<Export>>>,
    messages: Mutex<Messages>,
}

#[derive(Default)]
struct Messages {
    waiting: VecDeque<Message>,
    /// A result runs each time that it is shown, and would repeat its warnings.
    given: HashSet<String>,
}

enum Message {
    Notice(Notice),
    /// What a dot command prints.
    Answer(String),
}

impl Connection {
    pub fn new(session: Session) -> Arc<Self> {
        let session = Mutex::new(Some(Held::new(session)));
        let connection =
            Arc::new(Self { session, exports: Mutex::default(), messages: Mutex::default() });
        let mut all = ALL.lock();
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&connection));
        connection
    }

    pub fn session(&self) -> Result<Session, Error> {
        claim_process()?;
        self.session.lock().as_deref().cloned().ok_or_else(|| usage("the session is closed"))
    }

    /// As [`work::run`], until the session is closed. Then it gives the warnings, even after a failure.
    pub fn run<T: Send + 'static>(
        self: &Arc<Self>,
        py: Python<'_>,
        work: impl FnOnce(&Session, &mut Job<'_>) -> Result<T, Error> + Send + 'static,
    ) -> PyResult<T> {
        let (session, connection) = (self.session().map_err(raise)?, Arc::clone(self));
        let stays_open = || self.session().map(drop).map_err(raise);
        let outcome = work::run_while(py, stays_open, move |watch| {
            let outcome = work(&session, &mut Job { watch, connection: &connection });
            connection.queue(session.take_notices());
            outcome
        });
        let told = self.tell(py);
        outcome.and_then(|value| told.map(|()| value))
    }

    pub fn queue(&self, notices: Vec<Notice>) {
        let mut messages = self.messages.lock();
        for notice in notices {
            if notice.severity == Severity::Note || messages.given.insert(notice.to_string()) {
                messages.waiting.push_back(Message::Notice(notice));
            }
        }
    }

    /// A warning that a filter turns into an exception leaves the others for the next call.
    pub fn tell(&self, py: Python<'_>) -> PyResult<()> {
        let next = || self.messages.lock().waiting.pop_front();
        std::iter::from_fn(next).try_for_each(|message| match message {
            Message::Notice(note) if note.severity == Severity::Note => {
                print(py, "stderr", &printable(&note.to_string()))
            }
            Message::Notice(notice) => warn(py, &notice),
            Message::Answer(text) => print(py, "stdout", text.trim_end()),
        })
    }

    pub fn hint(&self, py: Python<'_>, text: &str) -> PyResult<()> {
        if !self.messages.lock().given.insert(text.into()) {
            return Ok(());
        }
        let warning = new_warning(py, "hint", &format!("hint: {text}"))?;
        py.import("warnings")?.call_method1("warn", (warning,)).map(drop)
    }

    /// For files that are read anew.
    pub fn forget_warnings(&self) {
        self.messages.lock().given.clear();
    }

    pub fn keep(&self, export: Arc<Export>) {
        self.exports.lock().push(export);
    }

    pub fn close(&self) {
        if is_forked() {
            return;
        }
        // A result may keep the library's session alive, but should not keep its traces.
        self.session.lock().take().inspect(|session| session.reload());
        self.exports.lock().clear();
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if is_forked() {
            std::mem::forget(std::mem::take(self.exports.get_mut()));
        }
    }
}

#[pyfunction]
pub fn close_all() {
    if is_forked() {
        return;
    }
    for connection in ALL.lock().iter().filter_map(Weak::upgrade) {
        connection.session().iter().for_each(Session::remove_temporary_files);
        connection.exports.lock().clear();
    }
}

fn print(py: Python<'_>, stream: &str, text: &str) -> PyResult<()> {
    let options = [("file", py.import("sys")?.getattr(stream)?)].into_py_dict(py)?;
    py.import("builtins")?.call_method("print", (text,), Some(&options)).map(drop)
}

fn warn(py: Python<'_>, notice: &Notice) -> PyResult<()> {
    let severity = if notice.severity == Severity::Hint { "hint" } else { "warning" };
    let warning = new_warning(py, severity, notice.to_string().trim_start_matches("warning: "))?;
    warning.setattr("code", &notice.code)?;
    warning.setattr("path", &notice.path)?;
    py.import("warnings")?.call_method1("warn", (warning,)).map(drop)
}

fn new_warning<'py>(py: Python<'py>, severity: &str, text: &str) -> PyResult<Bound<'py, PyAny>> {
    let warning =
        py.import("tracesql._errors")?.call_method1("TraceWarning", (printable(text),))?;
    warning.setattr("severity", severity).map(|()| warning)
}

/// One call's view of its connection. As a sink it takes no rows: `sql` wants only the last result,
/// and a report is recorded.
pub struct Job<'a> {
    pub watch: &'a Watch,
    pub connection: &'a Connection,
}

impl Job<'_> {
    fn print(&self, text: String) {
        self.connection.messages.lock().waiting.push_back(Message::Answer(text));
    }
}

impl Sink for Job<'_> {
    fn format(&self) -> OutputFormat {
        OutputFormat::Table
    }

    fn begin(&mut self, _: Option<&str>, _: SchemaRef) -> Result<(), Error> {
        Ok(())
    }

    fn rows(&mut self, _: &RecordBatch) -> Result<(), Error> {
        Ok(())
    }

    fn end(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn plot(&mut self, _: Option<&str>, _: &Plot) -> Result<(), Error> {
        Ok(())
    }

    fn text(&mut self, title: Option<&str>, text: &str) -> Result<(), Error> {
        if title.is_none() {
            self.print(text.into());
        }
        Ok(())
    }

    fn notice(&mut self, notice: Notice) {
        self.connection.queue(vec![notice]);
    }

    fn progress(&mut self, progress: Progress) -> ControlFlow<()> {
        self.watch.tell(Some(progress))
    }

    fn command(&mut self, session: &Session, name: &str, argument: &str) -> Result<(), Error> {
        answer(session, name, argument).map(|text| text.into_iter().for_each(|it| self.print(it)))
    }
}
