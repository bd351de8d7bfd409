//! What a client and its workers tell each other of files, and a worker's store for each request.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use tracesql_readers::{DecodeOptions, Dialect, Format, Input, Stamp};

use super::ceilings::{Choice, ChosenDevice};
use super::{Content, Source, Store};
use crate::error::{Error, Result};

/// The client's settings that change what a decode gives.
#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Reading {
    dialects: Vec<String>,
    strict: bool,
    has_device: bool,
}

/// An attached trace, as a worker needs to know it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct SharedFile {
    /// Absolute, since the worker runs in another directory.
    pub location: PathBuf,
    pub version: Stamp,
    trace_id: Option<i64>,
    format: String,
    path: String,
    name: String,
    label: Option<String>,
    file_bytes: u64,
    expected_memory: u64,
}

impl Source {
    /// The first call fixes the version of the file, so that all tasks read the same one.
    pub fn shared(&self) -> Result<SharedFile> {
        let path = self.input.path();
        let failed = |error| Error::in_file(path, error);
        let version = match self.version.get() {
            Some(&version) => version,
            None => {
                let stamp = self.input.stamp().map_err(failed)?;
                *self.version.get_or_init(|| stamp)
            }
        };
        Ok(SharedFile {
            location: std::path::absolute(path).map_err(failed)?,
            version,
            trace_id: self.trace_id,
            format: self.format().unwrap_or_default().into(),
            path: self.path.clone(),
            name: self.name.clone(),
            label: self.label.clone(),
            file_bytes: self.file_bytes,
            expected_memory: self.expected_memory,
        })
    }

    pub fn from_shared(file: &SharedFile) -> Result<Self> {
        let format = Format::named(&file.format)
            .ok_or_else(|| Error::in_file(&file.location, "an unknown format"))?;
        Ok(Self {
            trace_id: file.trace_id,
            input: Input::file(&file.location),
            content: Content::Trace(format),
            path: file.path.clone(),
            name: file.name.clone(),
            label: file.label.clone(),
            file_bytes: file.file_bytes,
            expected_memory: file.expected_memory,
            slot: Arc::default(),
            summary: Arc::default(),
            version: OnceLock::from(file.version),
        })
    }

    pub fn share_decode_with(&mut self, other: &Self) {
        (self.slot, self.summary) = (Arc::clone(&other.slot), Arc::clone(&other.summary));
    }
}

impl Store {
    pub fn reading(&self) -> Reading {
        Reading {
            dialects: self.options.dialects.iter().map(|dialect| dialect.text().into()).collect(),
            strict: self.strict,
            has_device: self.ceilings.choice().device.is_some(),
        }
    }

    /// A store with this one's cache and budget, and a client's settings.
    pub fn for_client(&self, reading: &Reading, cancel: Arc<AtomicBool>) -> Result<Self> {
        let dialects = reading.dialects.iter().map(|text| Dialect::parse(text).map(Arc::new));
        let dialects = dialects.collect::<Result<_, _>>().map_err(Error::new)?;
        let options = DecodeOptions { dialects, cancel, ..self.options.clone() };
        let mut store = Self::over(Arc::clone(&self.cache), options, reading.strict);
        // The client tells of them, once in its own session.
        store.announces_problems = false;
        // Which device it is matters only to the client.
        let device = reading.has_device.then_some(ChosenDevice::Gpu(0));
        store.ceilings.choose(Choice { device, ..Choice::default() });
        Ok(store)
    }
}
