//! The library: sessions, queries, scripts, reports and plots. The program is one of its users.

mod ahead;
mod builder;
mod ceilings;
pub(crate) mod commands;
mod interpreter;
mod location;
mod outputs;
mod own_rows;
mod paragraphs;
mod plans;
mod plot;
mod preload;
mod preview;
mod query;
mod recording;
pub(crate) mod reports;
mod rows;
mod sink;
mod statement;
mod threads;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::arrow::array::RecordBatch;
use datafusion::catalog::{SchemaProvider, TableProvider};
use datafusion::common::TableReference;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::prelude::SessionContext;
use futures::TryStreamExt;
use tracesql_readers::{Feature, TemporaryFile};

use crate::cluster;
use crate::engine::{BuiltIn, Engine, Parameters, Sequel, register_functions};
use crate::error::{Error, Result};
use crate::notice::Notice;
use crate::output::{Output, OutputFormat};
use crate::plan::Delivery;
use crate::sources::{Argument, remote};
pub use builder::SessionBuilder;
pub use interpreter::{Interpreter, Script};
pub use plot::Plot;
pub use preload::Preload;
pub use preview::Preview;
pub use query::Query;
pub use recording::Recording;
pub use rows::Rows;
pub use sink::Sink;
use threads::Threads;
pub use threads::wait_for;

/// Attached traces, and SQL over them.
///
/// All work runs on the session's own threads, so its futures need no particular runtime. Several
/// threads may query one session, and cancelling one query leaves the others alone. Nothing is
/// printed: warnings come as [`Notice`]s, and those about traces are also in the table `problems`.
#[derive(Clone)]
pub struct Session {
    pub(crate) engine: Arc<Engine>,
    pub(crate) threads: Arc<Threads>,
}

impl std::fmt::Debug for Session {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Session").finish_non_exhaustive()
    }
}

impl Session {
    /// A session with the default settings.
    pub fn new() -> Result<Self, Error> {
        Self::builder().build()
    }

    /// For other settings.
    pub fn builder() -> SessionBuilder {
        SessionBuilder::default()
    }

    /// The bytes that traces and queries may take.
    pub fn memory_limit(&self) -> usize {
        self.engine.store.budget().limit
    }

    /// Attaches a file, directory, glob or URL; `-` is standard input. Its traces are decoded when a
    /// query first needs them.
    pub fn attach(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        self.engine.attach(&Argument { label: None, path: path.as_ref().to_owned() })
    }

    /// As [`Self::attach`], with a `traces.label`.
    pub fn attach_as(&self, label: &str, path: impl AsRef<Path>) -> Result<(), Error> {
        let label = Some(label.to_owned());
        self.engine.attach(&Argument { label, path: path.as_ref().to_owned() })
    }

    /// Attaches a `TRACE` of the command line: a path, or `LABEL=PATH`.
    pub fn attach_argument(&self, argument: impl AsRef<Path>) -> Result<(), Error> {
        self.engine.attach(&Argument::parse(argument.as_ref()))
    }

    /// Detaches the traces with that `trace_id`, label, name or path, or below that folder, and
    /// returns their number. It fails if there are none.
    pub fn detach(&self, which: &str) -> Result<usize, Error> {
        let which = remote::without_secrets(Path::new(which)).display().to_string();
        match self.engine.detach(&which) {
            0 => Err(Error::new(format!("no attached trace is {which}"))
                .advise("SELECT trace_id, label, path FROM traces lists them")),
            count => Ok(count),
        }
    }

    /// Makes later queries read the attached files again, after they have changed.
    pub fn reload(&self) {
        self.engine.attached.renew();
        self.engine.store.sweep();
    }

    /// Takes the notices that belong to no statement: those of opening, attaching and
    /// [`Self::preload`]. A script passes them on to its sink.
    pub fn take_notices(&self) -> Vec<Notice> {
        self.engine.notices.take()
    }

    /// Runs one statement and collects its result.
    pub async fn sql(&self, sql: &str) -> Result<Vec<RecordBatch>, Error> {
        self.start(sql, Delivery::Collected).await?.try_collect().await
    }

    /// Runs one statement and yields its result as it is computed; dropping the stream cancels it.
    /// A statement without a result gives a stream without columns.
    pub async fn sql_stream(&self, sql: &str) -> Result<SendableRecordBatchStream, Error> {
        let rows = self.start(sql, Delivery::Streamed).await?;
        Ok(Box::pin(RecordBatchStreamAdapter::new(rows.schema(), rows.err_into())))
    }

    async fn start(&self, sql: &str, delivery: Delivery) -> Result<Rows> {
        let run = self.engine.new_run();
        let statement = self.prepare(sql, &Parameters::new(), &run, Default::default()).await?;
        // A `COPY` has ended its run with its rows.
        let run = if statement.query.is_some() { run } else { self.engine.new_run() };
        statement.start(run, Sequel::Statements, delivery).await
    }

    /// Runs statements and dot commands, given as text or by the [`Path`] of a file, and blocks
    /// until they end. An [`Interpreter`] runs several scripts as one.
    pub fn run_script<'a>(
        &self,
        script: impl Into<Script<'a>>,
        parameters: &Parameters,
        sink: &mut dyn Sink,
    ) -> Result<(), Error> {
        let mut interpreter = Interpreter::new(self, parameters, sink);
        interpreter.run(script.into())?;
        interpreter.finish()
    }

    /// Runs a built-in report, and blocks until it ends.
    pub fn run_report(
        &self,
        name: &str,
        parameters: &Parameters,
        sink: &mut dyn Sink,
    ) -> Result<(), Error> {
        self.run_script(Script::Report(name), parameters, sink)
    }

    /// A file that appears whole when the output is finished. It never replaces an input.
    pub fn create_output(
        &self,
        path: impl AsRef<Path>,
        format: OutputFormat,
    ) -> Result<Output, Error> {
        plot::refuse_image(path.as_ref())?;
        Output::file(path.as_ref(), format, &self.engine.store.protected)
    }

    /// Counts a file as an input, which no output may replace, before anything has read it. `-` is
    /// the file on standard input.
    pub fn protect(&self, path: impl AsRef<Path>) {
        self.engine.store.protected.add(path.as_ref());
    }

    /// For a process that is about to exit without dropping the session, as after a signal: removes
    /// the session's spilled rows, and the unfinished outputs and unpacked traces of all sessions.
    pub fn remove_temporary_files(&self) {
        for folder in self.engine.context.runtime_env().disk_manager.temp_dir_paths() {
            // A query that still runs may add a file while the others are removed.
            let _ = (0..10).any(|_| std::fs::remove_dir_all(&folder).is_ok());
        }
        TemporaryFile::remove_all();
        remote::abort_uploads();
    }

    /// Adds a table of your own, in place of any that you gave this name before.
    pub fn register_table(&self, name: &str, table: Arc<dyn TableProvider>) -> Result<(), Error> {
        let (context, name) = (&self.engine.context, TableReference::bare(name));
        let replaced = context.deregister_table(name.clone());
        let registered = replaced.and_then(|_| context.register_table(name, table));
        registered.map(drop).map_err(|error| self.engine.to_user_error(error, ""))
    }

    /// Adds the tables, views and functions to a context of your own, whose settings and SQL dialect
    /// stay as they are. They follow this session's traces, also those that are attached later.
    /// Its queries need a Tokio runtime with the timer enabled.
    pub async fn register(&self, context: &SessionContext) -> Result<(), Error> {
        let context = context.clone();
        self.on_engine("", |engine| async move {
            register_functions(&context, &engine.attached, &engine.store)?;
            for name in BuiltIn::names().collect::<Vec<_>>() {
                if let Some(table) = engine.built_in.table(name).await? {
                    context.register_table(name, table)?;
                }
            }
            Ok(())
        })
        .await
    }

    /// Serves clients as `--worker` does, until the process ends. The secret is the environment's
    /// `TRACESQL_TOKEN`. `announce` is told the address once it is bound.
    pub fn serve(
        self,
        address: &str,
        root: &Path,
        announce: impl FnOnce(&str),
    ) -> Result<(), Error> {
        self.serve_among(address, &[root.to_owned()], &[], announce)
    }

    /// As [`Self::serve`], with every `--root` and the `HOST:PORT`s of `--peers`.
    pub fn serve_among(
        self,
        address: &str,
        roots: &[PathBuf],
        peers: &[String],
        announce: impl FnOnce(&str),
    ) -> Result<(), Error> {
        cluster::serve(address, roots, peers, self.engine, self.threads.handle().clone(), announce)
    }

    /// Runs `work` on the session's threads. Its errors are about the statement `sql`.
    pub(crate) async fn on_engine<T, F>(
        &self,
        sql: &str,
        work: impl FnOnce(Arc<Engine>) -> F,
    ) -> Result<T>
    where
        F: Future<Output = datafusion::error::Result<T>> + Send + 'static,
        T: Send + 'static,
    {
        let outcome = self.threads.run(work(Arc::clone(&self.engine))).await?;
        outcome.map_err(|error| self.engine.to_user_error(error, sql))
    }

    /// Names the profiler option for the first of `needs` that no trace meets, once in a session.
    fn hint_for(&self, needs: &[Feature]) -> Option<Notice> {
        let features = needs.first().and_then(|_| self.engine.attached.features())?;
        let need = needs.iter().find(|&&need| !features.contains(need))?;
        let traces = self.engine.attached.traces();
        let families: Vec<_> =
            traces.iter().filter_map(|file| Some(file.summary()?.info.family)).collect();
        let hint = need.substitute(features).unwrap_or(need.hint_among(&families));
        self.engine.store.is_new_hint(hint).then(|| Notice::hint(hint))
    }
}
