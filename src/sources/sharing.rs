//! What a client tells its workers of its files and settings.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tracesql_readers::{Dialect, Input, Stamp, format_named};

use super::ceilings::{CeilingSettings, ChosenDevice};
use super::directories::WorkingDirectory;
use super::file::FileState;
use super::remote::{Listing, absolute};
use super::{Content, Run, TraceFile};
use crate::error::{Error, Result};

/// The client's settings that change what a decode gives.
#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct DecodeSettings {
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
    /// The client finds it, since `compile_commands.json` may lie above what a worker may read.
    working_directory: Option<String>,
    file_bytes: u64,
    expected_memory: u64,
}

impl TraceFile {
    /// The first call fixes the version of the file, so that all tasks read the same version.
    pub fn shared(&self) -> Result<SharedFile> {
        let input = self.input();
        let path = input.path();
        let failed = |error| Error::in_file(path, error);
        let mut state = self.state.lock();
        let version = state.version.map_or_else(|| self.stamp(), Ok).map_err(failed)?;
        state.version = Some(version);
        Ok(SharedFile {
            location: absolute(path).map_err(failed)?,
            version,
            trace_id: self.trace_id,
            format: self.format().unwrap_or_default().into(),
            path: self.path.clone(),
            name: self.name.clone(),
            label: self.label.clone(),
            working_directory: self.working_directory().as_deref().map(String::from),
            file_bytes: self.file_bytes,
            expected_memory: self.expected_memory,
        })
    }

    pub fn from_shared(file: &SharedFile) -> Result<Self> {
        let format = format_named(&file.format)
            .ok_or_else(|| Error::in_file(&file.location, "an unknown format"))?;
        let state = FileState { version: Some(file.version), ..FileState::default() };
        Ok(Self {
            trace_id: file.trace_id,
            input: Input::file(&file.location),
            base: None,
            listing: Listing::of(&file.location)?,
            real_path: file.location.clone(),
            content: Content::Trace(format),
            path: file.path.clone(),
            name: file.name.clone(),
            label: file.label.clone(),
            directory: WorkingDirectory::Known(file.working_directory.as_deref().map(Arc::from)),
            file_bytes: file.file_bytes,
            expected_memory: file.expected_memory,
            state: Arc::new(Mutex::new(state)),
        })
    }

    pub fn share_decode_with(&mut self, other: &Self) {
        self.state = Arc::clone(&other.state);
    }
}

impl Run {
    pub fn decode_settings(&self) -> DecodeSettings {
        DecodeSettings {
            dialects: self.dialects.iter().map(|dialect| dialect.text().into()).collect(),
            strict: self.strict,
            has_device: self.ceilings.device.is_some(),
        }
    }

    /// Makes a worker's run decode as its client would.
    pub fn with_decode_settings(mut self, settings: &DecodeSettings) -> Result<Self> {
        let dialects = settings.dialects.iter().map(|text| Dialect::parse(text).map(Arc::new));
        self.dialects = dialects.collect::<Result<_, _>>().map_err(Error::input)?;
        self.strict = settings.strict;
        // Which device was chosen matters only to the client.
        let device = settings.has_device.then_some(ChosenDevice::Gpu(0));
        self.ceilings = CeilingSettings { device, ..CeilingSettings::default() };
        Ok(self)
    }
}
