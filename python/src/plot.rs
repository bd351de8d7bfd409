//! `Plot`.

use pyo3::prelude::*;
use tracesql::Error;

use crate::arguments::{self, Any};
use crate::held::Held;
use crate::work;

/// The width of a plot in characters.
const COLUMNS: usize = 80;

/// A picture of a result. A notebook shows it as an image, and a prompt in characters.
#[pyclass(frozen, module = "tracesql")]
pub struct Plot {
    plot: Held<tracesql::Plot>,
    characters: String,
}

impl Plot {
    /// Fails if the rows lack a column that this kind of plot needs.
    pub fn new(plot: tracesql::Plot) -> Result<Self, Error> {
        Ok(Self { characters: plot.to_text(COLUMNS, false)?, plot: Held::new(plot) })
    }
}

#[pymethods]
impl Plot {
    /// Writes a `.svg`, `.png`, `.pdf` or `.html` file.
    fn save(&self, path: &Any<'_>) -> PyResult<()> {
        let (plot, file) = (self.plot.clone(), arguments::path("path", path)?);
        work::run(path.py(), move |_| plot.save(file))
    }

    fn __repr__(&self) -> &str {
        self.characters.trim_end()
    }

    fn _repr_svg_(&self, py: Python<'_>) -> PyResult<String> {
        let plot = self.plot.clone();
        work::run(py, move |_| plot.to_svg())
    }
}
