//! Opens a session.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Session, Threads};
use crate::cluster;
use crate::engine::{Engine, Settings};
use crate::error::{Error, ErrorKind, Result};
use crate::sources::ceilings::compute_fraction;

/// The settings of a [`Session`]; each is that of the program's flag of the same name.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SessionBuilder {
    settings: Settings,
    roof: Option<String>,
    workers: Vec<String>,
}

impl SessionBuilder {
    /// How many threads decode a file, and how many partitions a query has. Default: all cores.
    pub fn threads(mut self, threads: usize) -> Self {
        self.settings.threads = Some(threads);
        self
    }

    /// The bytes that traces and queries may take. Default: three quarters of the usable memory.
    pub fn memory_limit(mut self, bytes: usize) -> Self {
        self.settings.memory_limit = Some(bytes);
        self
    }

    /// Whether a file with a warning fails the queries that need it.
    pub fn strict(mut self, strict: bool) -> Self {
        self.settings.strict = strict;
        self
    }

    /// Adds a file of recognition and kind rules.
    pub fn dialect(mut self, path: impl Into<PathBuf>) -> Self {
        self.settings.dialect_files.push(path.into());
        self
    }

    /// The roofline's ceilings: a name from `devices`, a YAML profile or a `roofline.csv`.
    pub fn device(mut self, device: impl Into<PathBuf>) -> Self {
        self.settings.device = Some(device.into());
        self
    }

    /// Holds every point of the roofline to one compute peak, such as `bf16` or `vector:fp32`.
    /// Of a list with commas, each point takes its own, else the first.
    pub fn roof(self, roof: impl Into<String>) -> Self {
        Self { roof: Some(roof.into()), ..self }
    }

    /// Multiplies every compute peak by a fraction above 0 and at most 1, for a slice of a GPU.
    pub fn compute_frac(mut self, fraction: f64) -> Self {
        self.settings.compute_fraction = Some(fraction);
        self
    }

    /// Runs queries on the workers at these `HOST:PORT`s, with the secret in `TRACESQL_TOKEN`.
    pub fn workers(self, addresses: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { workers: addresses.into_iter().map(Into::into).collect(), ..self }
    }

    /// Checks the roof and the fraction, without reading a file or starting a thread.
    pub fn check(&self) -> Result<(), Error> {
        self.checked_settings().map(drop)
    }

    /// Fails if a setting is wrong, a dialect file or the device cannot be read, or a worker does
    /// not answer.
    pub fn build(self) -> Result<Session, Error> {
        let engine = Arc::new(Engine::new(&self.checked_settings()?)?);
        let session = Session { threads: Arc::new(Threads::new(engine.threads)?), engine };
        if !self.workers.is_empty() {
            let connect =
                |engine: Arc<Engine>| async move { cluster::connect(&engine, &self.workers).await };
            session.threads.block_on(session.on_engine("", connect))?;
        }
        Ok(session)
    }

    fn checked_settings(&self) -> Result<Settings> {
        let as_usage = |error| Error { kind: ErrorKind::Usage, ..error };
        if let Some(fraction) = self.settings.compute_fraction {
            compute_fraction(&fraction.to_string()).map_err(as_usage)?;
        }
        let roof = self.roof.as_deref().map(str::parse).transpose().map_err(as_usage)?;
        Ok(Settings { roof, ..self.settings.clone() })
    }
}
