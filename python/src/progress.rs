//! Shows how far long work is: as a line in a terminal, or as a bar in a notebook.

use std::time::Duration;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};
use tracesql::Progress;

/// Quicker work shows nothing.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Meter {
    /// What is on display.
    line: String,
    /// IPython's handle for the bar.
    bar: Option<Py<PyAny>>,
}

impl Meter {
    pub fn show(&mut self, py: Python<'_>, progress: Option<Progress>) -> PyResult<()> {
        let Some(progress) = progress.filter(|progress| progress.elapsed > PATIENCE) else {
            return Ok(());
        };
        let Progress { files_read, files_expected, bytes_read, bytes_expected, .. } = progress;
        let seconds = progress.elapsed.as_secs();
        if bytes_read >= bytes_expected {
            return self.draw(py, format!("running, {seconds} s"), None);
        }
        let (files, percent) = (files_read.min(files_expected), 100 * bytes_read / bytes_expected);
        self.draw(
            py,
            format!("{files}/{files_expected} files, {percent}%, {seconds} s"),
            Some(percent),
        )
    }

    pub fn clear(&mut self, py: Python<'_>) -> PyResult<()> {
        self.draw(py, String::new(), None)
    }

    /// A display that fails is no reason to stop the work, but Ctrl-C inside it is.
    fn draw(&mut self, py: Python<'_>, line: String, percent: Option<u64>) -> PyResult<()> {
        if line == self.line {
            return Ok(());
        }
        let old = std::mem::replace(&mut self.line, line);
        let outcome = is_notebook(py).and_then(|is_notebook| match is_notebook {
            true => self.draw_bar(py, percent),
            false => self.draw_line(py, old.len()),
        });
        outcome.or_else(
            |error| if error.is_instance_of::<PyException>(py) { Ok(()) } else { Err(error) },
        )
    }

    fn draw_line(&self, py: Python<'_>, old_width: usize) -> PyResult<()> {
        let stderr = py.import("sys")?.getattr("stderr")?;
        if stderr.call_method0("isatty")?.is_truthy()? {
            stderr.call_method1("write", (format!("\r{:old_width$}\r", self.line),))?;
            stderr.call_method0("flush")?;
        }
        Ok(())
    }

    fn draw_bar(&mut self, py: Python<'_>, percent: Option<u64>) -> PyResult<()> {
        let forms = PyDict::new(py);
        forms.set_item("text/plain", &self.line)?;
        let value = percent.map(|percent| format!(" value=\"{percent}\"")).unwrap_or_default();
        let bar = format!("<progress max=\"100\"{value}></progress> {}", self.line);
        forms.set_item("text/html", if self.line.is_empty() { "" } else { &bar })?;
        let options = [("raw", true)].into_py_dict(py)?;
        if let Some(bar) = &self.bar {
            return bar.call_method(py, "update", (forms,), Some(&options)).map(drop);
        }
        options.set_item("display_id", true)?;
        let bar = py.import("IPython.display")?.call_method("display", (forms,), Some(&options))?;
        self.bar = Some(bar.unbind());
        Ok(())
    }
}

fn is_notebook(py: Python<'_>) -> PyResult<bool> {
    if !py.import("sys")?.getattr("modules")?.contains("IPython")? {
        return Ok(false);
    }
    py.import("IPython")?.call_method0("get_ipython")?.hasattr("kernel")
}
