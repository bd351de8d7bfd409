//! A DataFusion session with our tables, functions, views and SQL dialect.

mod advice;
mod bind;
mod catalog;
mod coercion;
mod config;
mod copy;
mod errors;
mod execute;
mod file_tables;
mod ignored;
pub(crate) mod library;
mod parameters;
mod pool;
mod rewrite;
mod rules;
mod size;
mod statement;
mod syntax;
mod user;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::prelude::SessionContext;
use tokio_util::sync::CancellationToken;
use tracesql_readers::Dialect;

use crate::error::{Error, Result};
use crate::notice::{Notice, Notices};
use crate::sources::ceilings::{CeilingSettings, ChosenDevice, Roofs};
use crate::sources::remote::without_secrets;
use crate::sources::{
    Argument, Attached, Budget, Run, Store, TraceFile, discover, read_text, strict_refusal,
};
pub(crate) use catalog::BuiltIn;
use catalog::Public;
pub(crate) use config::register_functions;
pub(crate) use copy::{CopyTarget, FileOptions};
pub(crate) use execute::{PlannedQuery, Sequel};
pub use parameters::Parameters;
pub(crate) use syntax::spellings;
use user::UserFunctions;

/// Each thread has buffers and a heap that no budget counts, so a small limit allows only a few.
const BYTES_PER_THREAD: usize = 100_000_000;

/// What a session is opened with.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub threads: Option<usize>,
    pub memory_limit: Option<usize>,
    pub strict: bool,
    pub dialect_files: Vec<PathBuf>,
    pub device: Option<PathBuf>,
    pub roof: Option<Roofs>,
    pub compute_fraction: Option<f64>,
}

pub(crate) struct Engine {
    pub context: SessionContext,
    pub attached: Arc<Attached>,
    pub store: Arc<Store>,
    pub built_in: Arc<BuiltIn>,
    pub threads: usize,
    /// The notices that belong to no statement: of opening, attaching and decoding ahead.
    pub notices: Arc<Notices>,
    public: Arc<Public>,
    functions: Arc<UserFunctions>,
    /// Held from reading a table to writing it, so that no thread undoes the change of another.
    changing_rows: tokio::sync::Mutex<()>,
}

impl Engine {
    pub fn new(settings: &Settings) -> Result<Self> {
        let budget = Budget::new(settings.memory_limit);
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let affordable = (budget.limit / BYTES_PER_THREAD).max(2);
        let threads = settings.threads.unwrap_or_else(cores).clamp(1, affordable);

        let notices = Arc::<Notices>::default();
        let dialects = settings.dialect_files.iter().map(|path| read_dialect(path, &notices));
        let dialects = dialects.collect::<Result<_>>()?;
        let store = Arc::new(Store::new(threads, budget, dialects, settings.strict));
        settings.dialect_files.iter().for_each(|path| store.protected.add(path));
        let find_device = |choice| ChosenDevice::find(choice, &store.protected, &notices);
        *store.ceilings.write() = CeilingSettings {
            device: settings.device.as_deref().map(find_device).transpose()?,
            roof: settings.roof.clone(),
            compute_fraction: settings.compute_fraction,
        };

        let attached = Arc::default();
        let context = config::context(threads, budget.operators).map_err(Error::new)?;
        register_functions(&context, &attached, &store).map_err(Error::new)?;
        let (built_in, public) =
            catalog::install(&context, &attached, &store).map_err(Error::new)?;
        let functions = Arc::<UserFunctions>::default();
        context.state_ref().write().config_mut().set_extension(Arc::clone(&functions));
        let changing_rows = tokio::sync::Mutex::default();
        Ok(Self {
            context,
            attached,
            store,
            built_in,
            threads,
            notices,
            public,
            functions,
            changing_rows,
        })
    }

    /// A run whose notices are its own.
    pub fn new_run(&self) -> Arc<Run> {
        Arc::new(Run::new(&self.store, Arc::default()))
    }

    pub fn attach(&self, argument: &Argument) -> Result<()> {
        self.attach_found(discover(argument, &self.store.pool, &CancellationToken::new())?)
    }

    /// `files` are those of one argument.
    pub fn attach_found(&self, mut files: Vec<TraceFile>) -> Result<()> {
        // Each file of a run means all of them, and a shell's glob names each.
        let is_run = |file: &TraceFile| file.parts().is_some_and(|parts| parts.folder.is_none());
        files.retain(|file| !(self.attached.contains(file) && is_run(file)));
        if let Some(file) = files.iter().find(|file| self.attached.contains_run_of(file)) {
            let hint = format!("{} is attached twice, and counts twice in sums", file.path);
            self.notices.add([Notice::hint(hint)]);
        }
        for file in &files {
            match file.warning_at_attach() {
                Some(warning) if self.store.strict => {
                    return Err(strict_refusal(Path::new(&file.path), warning));
                }
                warning => self.notices.add(warning.map(|it| file.claim(Notice::of_problem(it)))),
            }
        }
        for file in files.iter().filter(|file| file.format().is_some()) {
            file.paths().iter().for_each(|path| self.store.protected.add(path));
        }
        self.attached.add(files);
        self.store.set_file_count(self.attached.file_count());
        Ok(())
    }

    /// Returns how many traces `which` meant.
    pub fn detach(&self, which: &str) -> usize {
        let count = self.attached.remove(which);
        self.store.set_file_count(self.attached.file_count());
        self.store.sweep();
        count
    }

    /// The tables and views that the user has created.
    pub fn user_tables(&self) -> Vec<String> {
        self.public.user_tables()
    }
}

fn read_dialect(path: &Path, notices: &Notices) -> Result<Arc<Dialect>> {
    let text = read_text(path, notices)?;
    Dialect::parse(&text)
        .map(Arc::new)
        .map_err(|error| Error::in_file(&without_secrets(path), error))
}
