//! A running query, for Python's iteration and for Arrow's C stream.

use std::sync::Arc;
use std::thread::ThreadId;

use arrow_array::ffi::FFI_ArrowSchema;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use futures::TryStreamExt;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use tracesql::datafusion::arrow::array::{RecordBatch, RecordBatchIterator};
use tracesql::datafusion::arrow::datatypes::{Schema, SchemaRef};
use tracesql::datafusion::arrow::error::ArrowError;
use tracesql::embedding::distinct_names;
use tracesql::{Error, Query, Rows};

use crate::connection::{Connection, Job};
use crate::errors::{QueryError, catching_panics, message, printable_lines, usage};
use crate::held::Held;

/// One run of a query.
pub struct Batches {
    connection: Arc<Connection>,
    query: Held<Arc<Query>>,
    /// `None` after a failure.
    rows: Option<Held<Rows>>,
    /// The first batch. It is computed at the start, so that most errors are raised there.
    ahead: Option<Option<RecordBatch>>,
}

const FAILED_BEFORE: &str = "these rows ended in an error; ask the result for them again";

impl Batches {
    pub fn start(
        py: Python<'_>,
        connection: &Arc<Connection>,
        query: &Arc<Query>,
    ) -> PyResult<Self> {
        let own_query = Arc::clone(query);
        let (first, rows) = connection.run(py, move |_, job| {
            let mut rows = job.watch.wait(&own_query, own_query.start())?;
            Ok((next_batch(job, &own_query, &mut rows)?, Held::new(rows)))
        })?;
        let (connection, query) = (Arc::clone(connection), Held::new(Arc::clone(query)));
        Ok(Self { connection, query, rows: Some(rows), ahead: Some(first) })
    }

    pub fn next(&mut self, py: Python<'_>) -> PyResult<Option<RecordBatch>> {
        if let Some(first) = self.ahead.take() {
            return Ok(first);
        }
        // Batches that come at once leave no wait in which to see Ctrl-C.
        py.check_signals()?;
        let (rows, query) = (self.rows.take(), Arc::clone(&self.query));
        let (batch, rows) = self.connection.run(py, move |_, job| {
            let mut rows = rows.ok_or_else(|| usage(FAILED_BEFORE))?.into_inner();
            Ok((next_batch(job, &query, &mut rows)?, Held::new(rows)))
        })?;
        self.rows = Some(rows);
        Ok(batch)
    }

    /// For a thread of another library, which may wait for us while it holds the GIL. The warnings
    /// stay for the session's next call.
    fn next_without_python(&mut self) -> Result<Option<RecordBatch>, Error> {
        if let Some(first) = self.ahead.take() {
            return Ok(first);
        }
        self.connection.session()?;
        let mut rows = self.rows.take().ok_or_else(|| usage(FAILED_BEFORE))?;
        let batch = catching_panics(|| futures::executor::block_on(rows.try_next()));
        self.connection.queue(rows.take_notices());
        batch.inspect(|_| self.rows = Some(rows))
    }

    /// An Arrow stream. Its reader gets the text of a later error, and raises what it likes.
    pub fn into_capsule(mut self, py: Python<'_>) -> PyResult<Bound<'_, PyCapsule>> {
        let schema = self.query.schema();
        let python_thread: ThreadId = std::thread::current().id();
        let next = move || {
            let batch = match std::thread::current().id() == python_thread {
                true => Python::attach(|py| self.next(py).map_err(|error| as_text(py, error))),
                false => self.next_without_python().map_err(|error| message(&error)),
            };
            batch.map_err(|text| ArrowError::ExternalError(text.into())).transpose()
        };
        stream_capsule(py, &schema, std::iter::from_fn(next))
    }
}

/// Its warnings are queued, whether or not it fails.
pub fn next_batch(
    job: &Job<'_>,
    query: &Query,
    rows: &mut Rows,
) -> Result<Option<RecordBatch>, Error> {
    let batch = job.watch.wait(query, rows.try_next());
    job.connection.queue(rows.take_notices());
    batch
}

/// The stream carries only text. Ctrl-C is sent again, to be raised when its reader returns.
fn as_text(py: Python<'_>, error: PyErr) -> String {
    if error.is_instance_of::<PyKeyboardInterrupt>(py) {
        py.import("_thread").and_then(|thread| thread.call_method0("interrupt_main")).ok();
        return "interrupted".into();
    }
    printable_lines(&error.value(py).to_string())
}

/// A frame cannot have two columns of one name, and a name in C ends at a NUL.
fn exported(schema: &SchemaRef) -> PyResult<(Schema, FFI_ArrowSchema)> {
    let names = distinct_names(schema).into_iter().map(|name| name.replace('\0', "\\0"));
    let fields = schema.fields().iter().zip(names);
    let schema = Schema::new(Vec::from_iter(
        fields.map(|(field, name)| field.as_ref().clone().with_name(name).with_nullable(true)),
    ));
    let foreign = catching_panics(|| FFI_ArrowSchema::try_from(&schema).map_err(usage));
    Ok((schema, foreign.map_err(|error| QueryError::new_err(message(&error)))?))
}

pub fn schema_capsule<'py>(py: Python<'py>, schema: &SchemaRef) -> PyResult<Bound<'py, PyCapsule>> {
    PyCapsule::new_with_value(py, exported(schema)?.1, c"arrow_schema")
}

pub fn stream_capsule<'py>(
    py: Python<'py>,
    schema: &SchemaRef,
    batches: impl Iterator<Item = Result<RecordBatch, ArrowError>> + Send + 'static,
) -> PyResult<Bound<'py, PyCapsule>> {
    let reader = RecordBatchIterator::new(batches, Arc::new(exported(schema)?.0));
    PyCapsule::new_with_value(
        py,
        FFI_ArrowArrayStream::new(Box::new(reader)),
        c"arrow_array_stream",
    )
}
