//! `Report`.

use std::sync::Arc;

use pyo3::prelude::*;
use tracesql::{OutputFormat, Recording};

use crate::arguments::{self, Any, choice};
use crate::held::Held;
use crate::work;

/// The results of a report or script. `str` gives them as text, and a notebook shows the page.
#[pyclass(frozen, module = "tracesql")]
pub struct Report(Held<Arc<Recording>>);

impl Report {
    pub fn new(recording: Recording) -> Self {
        Self(Held::new(Arc::new(recording)))
    }

    fn to_text(&self, py: Python<'_>, format: OutputFormat) -> PyResult<String> {
        let recording = Arc::clone(&self.0);
        work::run(py, move |_| recording.to_text(format))
    }
}

#[pymethods]
impl Report {
    /// Writes a file, whole or not at all: `.html`, `.md`, or another format of `-o`. With any other
    /// extension it is text.
    #[pyo3(signature = (path, format=None))]
    fn save(&self, path: &Any<'_>, format: Option<&Any<'_>>) -> PyResult<()> {
        let format = format.map(|format| choice("format", format)).transpose()?;
        let (recording, file) = (Arc::clone(&self.0), arguments::path("path", path)?);
        work::run(path.py(), move |_| recording.save(&file, format))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        self.to_text(py, OutputFormat::Table)
    }

    fn _repr_html_(&self, py: Python<'_>) -> PyResult<String> {
        self.to_text(py, OutputFormat::Html)
    }
}
