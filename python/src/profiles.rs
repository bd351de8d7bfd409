//! Makes a file of a profiler's object.

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use pyo3::prelude::*;
use pyo3::types::PyWeakrefReference;
use tempfile::TempDir;

use crate::arguments::Any;
use crate::errors::unreadable;

const ADVICE: &str = "\nhint: pass it after its `with` block has ended. \
                      PyTorch exports a profile only once: if it has, pass that file";

/// Each with the recording that it holds. PyTorch exports a recording only once, but a
/// notebook's cell runs often.
static EXPORTS: Mutex<Vec<(Py<PyWeakrefReference>, Weak<Export>)>> = Mutex::new(Vec::new());

/// Its file goes with the last session that reads it.
pub struct Export(TempDir);

impl Export {
    pub fn of(profile: &Any<'_>) -> PyResult<Arc<Self>> {
        let py = profile.py();
        // A profile that is started again gets other results.
        let results = profile.getattr("profiler").and_then(|it| it.getattr("kineto_results"));
        let recording = results.and_then(|results| PyWeakrefReference::new(&results)).ok();
        if let Some(earlier) = recording.as_ref().and_then(Self::earlier) {
            return Ok(earlier);
        }
        let failed = |error, advice| unreadable(py, "the profile", error, advice);
        let folder = TempDir::with_prefix("tracesql-").map_err(|it| failed(it.into(), ""))?;
        let export = Arc::new(Self(folder));
        let exported = profile.call_method1("export_chrome_trace", (export.path().as_os_str(),));
        exported.map_err(|error| failed(error, ADVICE))?;
        EXPORTS.lock().extend(recording.map(|it| (it.unbind(), Arc::downgrade(&export))));
        Ok(export)
    }

    /// Python gives one object for all plain weak references to a value.
    fn earlier(recording: &Bound<'_, PyWeakrefReference>) -> Option<Arc<Self>> {
        let mut exports = EXPORTS.lock();
        exports.retain(|(_, export)| export.strong_count() > 0);
        exports.iter().find(|(known, _)| recording.is(known))?.1.upgrade()
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().join("profile.json")
    }
}
