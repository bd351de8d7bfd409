//! `connect` and `Session`.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::ffi_stream::ArrowArrayStreamReader;
use arrow_pyarrow::FromPyArrow;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyMapping, PyTuple};
use tracesql::datafusion::arrow::array::{RecordBatchIterator, RecordBatchReader};
use tracesql::datafusion::arrow::error::ArrowError;
use tracesql::{Interpreter, Script};

use crate::arguments::{self, Any, flags, is_path, one_or_many, parameters, text, wrong_type};
use crate::connection::{Connection, Job};
use crate::errors::{catching_panics, raise, unreadable};
use crate::frames::for_import;
use crate::profiles::Export;
use crate::report::Report;
use crate::result::QueryResult;

use crate::work;

/// Opens a session on some traces, or on none.
///
/// A trace is a file, folder, glob or `LABEL=PATH`; a finished `torch.profiler.profile`; a list of
/// traces; or a dict from labels to traces. The keywords are the program's flags.
#[pyfunction]
#[pyo3(signature = (
    *traces, threads=None, memory_limit=None, strict=false, device=None, roof=None,
    compute_frac=None, dialects=None, workers=None,
))]
#[expect(clippy::too_many_arguments)]
pub fn connect(
    traces: &Bound<'_, PyTuple>,
    threads: Option<&Any<'_>>,
    memory_limit: Option<&Any<'_>>,
    strict: bool,
    device: Option<&Any<'_>>,
    roof: Option<&Any<'_>>,
    compute_frac: Option<&Any<'_>>,
    dialects: Option<&Any<'_>>,
    workers: Option<&Any<'_>>,
) -> PyResult<Session> {
    let settings = [
        ("threads", threads),
        ("memory-limit", memory_limit),
        ("device", device),
        ("roof", roof),
        ("compute-frac", compute_frac),
        ("dialect", dialects),
        ("workers", workers),
    ];
    let mut all_flags = Vec::from_iter(strict.then(|| "--strict".into()));
    for (name, value) in settings {
        all_flags.extend(value.map(|value| flags(name, value)).transpose()?.unwrap_or_default());
    }
    let opened = work::run(traces.py(), |_| tracesql::embedding::open_with(all_flags))?;
    let session = Session(Connection::new(opened));
    session.attach(traces, None).map(|()| session)
}

/// Attached traces, and SQL over them. Several threads may use one session.
#[pyclass(frozen, weakref, module = "tracesql")]
pub struct Session(Arc<Connection>);

#[pymethods]
impl Session {
    /// Attaches a trace, in any form that `connect` takes. It is read when a query needs it.
    #[pyo3(signature = (trace, label=None))]
    fn attach(&self, trace: &Any<'_>, label: Option<&Any<'_>>) -> PyResult<()> {
        let label = label.map(|label| text("a label", label)).transpose()?;
        let mut paths = Vec::new();
        for item in one_or_many(trace)? {
            self.add_paths(&item, label.as_deref(), &mut paths)?;
        }
        self.0.run(trace.py(), move |session, _| {
            paths.iter().try_for_each(|(label, path)| match label {
                Some(label) => session.attach_as(label, path),
                None => session.attach_argument(path),
            })
        })
    }

    /// Detaches the traces with that `trace_id`, label, name or path, or below that folder.
    /// Returns their number.
    fn detach(&self, which: &Any<'_>) -> PyResult<usize> {
        let name = match which.call_method0("__index__") {
            Ok(number) => number.cast_into::<PyInt>()?.to_string(),
            Err(_) => arguments::path("which", which)?.to_string_lossy().into_owned(),
        };
        self.0.run(which.py(), move |session, job| {
            session.detach(&name).inspect(|_| job.connection.forget_warnings())
        })
    }

    /// Makes later queries read the attached files again, after they have changed.
    fn reload(&self, py: Python<'_>) -> PyResult<()> {
        self.0.run(py, |session, job| {
            session.reload();
            job.connection.forget_warnings();
            Ok(())
        })
    }

    /// Frees the traces and removes the temporary files. Its reports and plots can still be used.
    fn close(&self, py: Python<'_>) {
        py.detach(|| self.0.close());
    }

    /// Runs statements and dot commands, and gives the result of the last.
    ///
    /// `params` has the values of `$name`; they are never read as SQL. A query is planned at once.
    /// It runs when its rows are asked for, and again each time.
    #[pyo3(signature = (text, params=None))]
    fn sql(&self, text: &Any<'_>, params: Option<&Any<'_>>) -> PyResult<QueryResult> {
        let (script, parameters) = (arguments::text("the SQL", text)?, parameters(params)?);
        let query = self.0.run(text.py(), move |session, job| {
            let mut interpreter = Interpreter::new(session, &parameters, job);
            let query = interpreter.run_to_query(&script)?;
            interpreter.finish().map(|()| query)
        })?;
        Ok(QueryResult::new(Arc::clone(&self.0), query))
    }

    /// Makes a table of a copy of `data`: a frame of pandas or Polars, a table of pyarrow or DuckDB,
    /// or anything else with `__arrow_c_stream__`. It replaces a table of yours with that name, and
    /// hides a built-in one.
    fn register(&self, name: &Any<'_>, data: &Any<'_>) -> PyResult<()> {
        let (py, name) = (name.py(), text("the name of a table", name)?);
        let session = self.0.session().map_err(raise)?;
        if !data.hasattr("__arrow_c_stream__")? {
            return Err(wrong_type("data", "a table with __arrow_c_stream__", data));
        }
        let stream =
            for_import(data).and_then(|data| ArrowArrayStreamReader::from_pyarrow_bound(&data));
        let stream =
            stream.map_err(|error| unreadable(py, &format!("the table {name}"), error, ""))?;
        // On this thread, since the rows may come from Python code that belongs to it.
        let mut raised = None;
        let outcome = py.detach(|| {
            let schema = stream.schema();
            let batches = stream.map(|batch| {
                raised = Python::attach(|py| py.check_signals()).err();
                if raised.is_some() {
                    Err(ArrowError::IpcError("interrupted".into()))
                } else {
                    batch
                }
            });
            catching_panics(|| {
                session.register_rows(&name, RecordBatchIterator::new(batches, schema))
            })
        });
        raised.map_or(outcome.map_err(raise), Err)
    }

    /// Runs a built-in report, such as `summary` or `diagnose`.
    #[pyo3(signature = (name, params=None))]
    fn report(&self, name: &Any<'_>, params: Option<&Any<'_>>) -> PyResult<Report> {
        let report = text("the name of a report", name)?;
        self.record(name.py(), params, move |it| it.record(Script::Report(&report)))
    }

    /// Runs a saved script, once, and keeps its results.
    #[pyo3(signature = (script_path, params=None))]
    fn run(&self, script_path: &Any<'_>, params: Option<&Any<'_>>) -> PyResult<Report> {
        let path = arguments::path("script_path", script_path)?;
        self.record(script_path.py(), params, move |it| it.record(Script::File(&path)))
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, _exception: &Bound<'_, PyTuple>) {
        self.close(_exception.py());
    }
}

impl Session {
    /// Adds the label and the path of a trace, or of each in a list or dict.
    fn add_paths(
        &self,
        trace: &Any<'_>,
        label: Option<&str>,
        paths: &mut Vec<(Option<String>, PathBuf)>,
    ) -> PyResult<()> {
        let groups: Vec<(Option<String>, Any<'_>)> = match trace.cast::<PyMapping>() {
            Ok(labelled) => (labelled.items()?.iter())
                .map(|item| Ok((Some(text("a label", &item.get_item(0)?)?), item.get_item(1)?)))
                .collect::<PyResult<_>>()?,
            Err(_) => vec![(label.map(String::from), trace.clone())],
        };
        for (label, group) in groups {
            for trace in one_or_many(&group)? {
                paths.push((label.clone(), self.path_of(&trace)?));
            }
        }
        Ok(())
    }

    fn path_of(&self, trace: &Any<'_>) -> PyResult<PathBuf> {
        if is_path(trace) {
            return arguments::path("a trace", trace);
        }
        if !trace.hasattr("export_chrome_trace")? {
            return Err(wrong_type("a trace", "a path, or have export_chrome_trace", trace));
        }
        self.0.session().map_err(raise)?;
        let export = Export::of(trace)?;
        let path = export.path();
        self.0.keep(export);
        Ok(path)
    }

    fn record(
        &self,
        py: Python<'_>,
        params: Option<&Any<'_>>,
        record: impl FnOnce(Interpreter<'_>) -> Result<tracesql::Recording, tracesql::Error>
        + Send
        + 'static,
    ) -> PyResult<Report> {
        let parameters = parameters(params)?;
        let own_parameters = parameters.clone();
        let recording = self.0.run(py, move |session, job: &mut Job<'_>| {
            record(Interpreter::new(session, &own_parameters, job))
        })?;
        // A misspelt budget would leave a gate's default in force.
        for name in parameters.unused() {
            self.0.hint(py, &format!("no statement used the parameter ${name}"))?;
        }
        Ok(Report::new(recording))
    }
}
