//! `Result`.

use std::sync::Arc;

use parking_lot::Mutex;
use pyo3::exceptions::{PyImportError, PyKeyboardInterrupt, PyModuleNotFoundError, PySystemExit};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyCapsule, PyDict, PyList, PyTuple};
use tracesql::datafusion::arrow::array::RecordBatch;
use tracesql::datafusion::arrow::datatypes::{Schema, SchemaRef};
use tracesql::{Error, Preview, Query};

use crate::arguments::{self, Any, choice, text};
use crate::connection::{Connection, Job};
use crate::errors::{QueryError, UsageError};
use crate::frames::to_pandas;
use crate::held::Held;
use crate::plot::Plot;
use crate::stream::{Batches, next_batch, schema_capsule, stream_capsule};
use crate::values::tuples;

/// A planned query. It runs when its rows are asked for, and again each time.
#[pyclass(frozen, name = "Result", module = "tracesql")]
pub struct QueryResult {
    connection: Arc<Connection>,
    /// `None` after a dot command, or a statement whose result went to a file.
    query: Option<Held<Arc<Query>>>,
}

impl QueryResult {
    pub fn new(connection: Arc<Connection>, query: Option<Query>) -> Self {
        Self { connection, query: query.map(|query| Held::new(Arc::new(query))) }
    }

    fn schema(&self) -> SchemaRef {
        self.query.as_ref().map_or_else(|| Arc::new(Schema::empty()), |query| query.schema())
    }

    /// `None` if there is no query.
    fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Query, &Job<'_>) -> Result<T, Error> + Send + 'static,
    ) -> PyResult<Option<T>> {
        let Some(query) = self.query.as_deref().cloned() else { return Ok(None) };
        self.connection.run(py, move |_, job| {
            let outcome = work(&query, job);
            job.connection.queue(query.take_notices());
            outcome.map(Some)
        })
    }

    fn batches(&self, py: Python<'_>) -> PyResult<Vec<RecordBatch>> {
        let collect = |query: &Query, job: &Job<'_>| {
            let mut rows = job.watch.wait(query, query.start_collecting())?;
            std::iter::from_fn(|| next_batch(job, query, &mut rows).transpose()).collect()
        };
        Ok(self.run(py, collect)?.unwrap_or_default())
    }

    /// All the rows first, so that an error is ours and not that of the library that takes them.
    fn finished(&self, py: Python<'_>) -> PyResult<Finished> {
        Ok(Finished { schema: self.schema(), batches: self.batches(py)? })
    }

    fn preview(&self, py: Python<'_>) -> PyResult<Preview> {
        Ok(self.run(py, |query, job| job.watch.wait(query, query.preview()))?.unwrap_or_default())
    }

    fn start(&self, py: Python<'_>) -> PyResult<Option<Batches>> {
        self.query.as_ref().map(|query| Batches::start(py, &self.connection, query)).transpose()
    }
}

#[pymethods]
impl QueryResult {
    /// The names of the columns.
    #[getter]
    fn columns(&self) -> Vec<String> {
        self.schema().fields().iter().map(|field| field.name().clone()).collect()
    }

    /// All the rows, as tuples of Python's values.
    fn fetchall<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyList>> {
        let list = PyList::empty(py);
        for batch in self.batches(py)? {
            // Lets other threads and Ctrl-C in.
            py.detach(|| ());
            py.check_signals()?;
            tuples(py, &batch)?.into_iter().try_for_each(|row| list.append(row))?;
        }
        Ok(list)
    }

    /// The first row, each time; `None` if there is none. The rest is not computed.
    fn fetchone(&self, py: Python<'_>) -> PyResult<Option<Py<PyTuple>>> {
        let Some(mut batches) = self.start(py)? else { return Ok(None) };
        let first = batches.next(py)?.map(|batch| tuples(py, &batch.slice(0, 1))).transpose()?;
        Ok(first.and_then(|mut rows| rows.pop()))
    }

    fn __iter__(&self, py: Python<'_>) -> PyResult<RowIterator> {
        Ok(RowIterator(Mutex::new((self.start(py)?, Vec::new().into_iter()))))
    }

    /// A `pyarrow.Table`.
    fn arrow<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let pyarrow = import(py, "pyarrow", "pyarrow")?;
        pyarrow
            .call_method1("table", (self.finished(py)?,))
            .map_err(|it| refusal(py, "pyarrow", it))
    }

    /// A `polars.DataFrame`.
    fn pl<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let polars = import(py, "polars", "polars")?;
        polars
            .call_method1("DataFrame", (self.finished(py)?,))
            .map_err(|it| refusal(py, "Polars", it))
    }

    /// A `pandas.DataFrame`. A column of integers with NULLs stays one: ids and epoch times would
    /// not survive a float.
    fn df<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let pandas = import(py, "pandas", "pandas pyarrow")?;
        to_pandas(&pandas, &self.arrow(py)?, &self.schema()).map_err(|it| refusal(py, "pandas", it))
    }

    /// Writes the rows to a file, as `-o` does. Without a format, the extension decides, and else it
    /// is CSV.
    #[pyo3(signature = (path, format=None))]
    fn save(&self, path: &Any<'_>, format: Option<&Any<'_>>) -> PyResult<()> {
        let format = format.map(|format| choice("format", format)).transpose()?;
        let file = arguments::path("path", path)?;
        let save =
            move |query: &Query, job: &Job<'_>| job.watch.wait(query, query.save(file, format));
        self.run(path.py(), save)?.ok_or_else(no_result)
    }

    /// Draws the rows as a `roofline`, `bar`, `line`, `timeline` or `flame`.
    #[pyo3(signature = (kind, title=None))]
    fn plot(&self, kind: &Any<'_>, title: Option<&Any<'_>>) -> PyResult<Plot> {
        let title = title.map(|title| text("title", title)).transpose()?;
        let chosen = choice("kind", kind)?;
        let draw = move |query: &Query, job: &Job<'_>| {
            let plot = job.watch.wait(query, query.plot(chosen))?;
            Plot::new(title.into_iter().fold(plot, tracesql::Plot::with_title))
        };
        self.run(kind.py(), draw)?.ok_or_else(no_result)
    }

    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        schema_capsule(py, &self.schema())
    }

    /// The rows as an Arrow stream, in their own types.
    #[pyo3(signature = (requested_schema=None))]
    #[expect(unused_variables, reason = "the protocol leaves a cast to the reader")]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<&Any<'py>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        match self.start(py)? {
            Some(batches) => batches.into_capsule(py),
            None => stream_capsule(py, &self.schema(), std::iter::empty()),
        }
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(self.preview(py)?.text.trim_end().into())
    }

    fn _repr_html_(&self, py: Python<'_>) -> PyResult<String> {
        Ok(self.preview(py)?.html)
    }

    /// Both forms from one run of the query.
    #[pyo3(signature = (**_options))]
    fn _repr_mimebundle_<'py>(
        &self,
        py: Python<'py>,
        _options: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let Preview { text, html } = self.preview(py)?;
        [("text/plain", text.trim_end()), ("text/html", &html)].into_py_dict(py)
    }
}

fn no_result() -> PyErr {
    QueryError::new_err("the statement has no result")
}

fn import<'py>(py: Python<'py>, name: &str, packages: &str) -> PyResult<Bound<'py, PyModule>> {
    py.import(name).map_err(|cause| {
        if !cause.is_instance_of::<PyImportError>(py) {
            return cause;
        }
        let error =
            PyModuleNotFoundError::new_err(format!("this needs {name}: pip install {packages}"));
        error.set_cause(py, Some(cause));
        error
    })
}

/// Polars panics on some types, which is no `Exception`.
fn refusal(py: Python<'_>, library: &str, cause: PyErr) -> PyErr {
    if cause.is_instance_of::<PyKeyboardInterrupt>(py) || cause.is_instance_of::<PySystemExit>(py) {
        return cause;
    }
    let advice = "hint: cast the column in SQL, or use fetchall()";
    let error = QueryError::new_err(format!("{library} cannot take the result: {cause}\n{advice}"));
    error.set_cause(py, Some(cause));
    error
}

/// A whole result, on its way to another library.
#[pyclass(frozen, module = "tracesql")]
struct Finished {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

#[pymethods]
impl Finished {
    #[pyo3(signature = (requested_schema=None))]
    #[expect(unused_variables, reason = "the protocol leaves a cast to the reader")]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<&Any<'py>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        stream_capsule(py, &self.schema, self.batches.clone().into_iter().map(Ok))
    }
}

/// The batches that are still to come, and what is left of the last one.
#[pyclass(frozen, module = "tracesql")]
struct RowIterator(Mutex<(Option<Batches>, std::vec::IntoIter<Py<PyTuple>>)>);

#[pymethods]
impl RowIterator {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(&self, py: Python<'_>) -> PyResult<Option<Py<PyTuple>>> {
        let busy = || UsageError::new_err("another thread is reading these rows");
        let (batches, rows) = &mut *self.0.try_lock().ok_or_else(busy)?;
        if let Some(source) = batches.as_mut().filter(|_| rows.len() == 0) {
            match source.next(py)? {
                Some(batch) => *rows = tuples(py, &batch)?.into_iter(),
                None => *batches = None,
            }
        }
        Ok(rows.next())
    }
}
