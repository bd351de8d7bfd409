//! One statement, planned and ready to give its rows.

use std::path::Path;
use std::sync::{Arc, Weak};

use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::physical_plan::{EmptyRecordBatchStream, execute_stream};
use futures::TryStreamExt;
use parking_lot::Mutex;
use tracesql_readers::Feature;

use super::{Plot, Rows, Session};
use crate::engine::{FileOptions, Parameters, PlannedQuery, Sequel};
use crate::error::{Error, Result};
use crate::notice::{Notice, Notices};
use crate::output::OutputFormat;
use crate::plan::{Delivery, Plan};
use crate::plot::PlotKind;
use crate::script::with_line_feeds;
use crate::sources::{Progress, Run};

/// A planned statement. It runs when its rows are asked for, and again each time.
#[derive(Debug)]
pub struct Query {
    pub(super) statement: Prepared,
    schema: SchemaRef,
    notices: Arc<Notices>,
    latest_run: Mutex<Weak<Run>>,
}

/// How a `COPY` is to be run.
#[derive(Clone, Copy, Default)]
pub(super) struct CopyOptions {
    pub sequel: Sequel,
    pub verbatim: bool,
}

/// A statement that has been planned, and run if it gives no rows.
#[derive(Clone, Debug)]
pub(super) struct Prepared {
    pub session: Session,
    pub sql: Arc<str>,
    /// `None` for a statement without a result.
    pub query: Option<Arc<PlannedQuery>>,
    pub needs: Vec<Feature>,
}

impl Session {
    /// Plans one statement, so that a wrong name or type fails here. A statement without a result,
    /// such as `CREATE VIEW` or `COPY`, is run at once and gives a query without columns.
    pub async fn query(&self, sql: &str, parameters: &Parameters) -> Result<Query, Error> {
        self.query_in(&self.engine.new_run(), sql, parameters).await
    }

    pub(super) async fn query_in(
        &self,
        run: &Arc<Run>,
        sql: &str,
        parameters: &Parameters,
    ) -> Result<Query> {
        let statement = self.prepare(sql, parameters, run, CopyOptions::default()).await?;
        let schema = match statement.query.clone() {
            Some(query) => {
                self.on_engine(sql, |engine| async move { engine.schema_of(&query) }).await?
            }
            None => Arc::new(Schema::empty()),
        };
        if statement.query.is_none() {
            run.notices.add(self.hint_for(&statement.needs));
        }
        let notices = Arc::clone(&run.notices);
        Ok(Query { statement, schema, notices, latest_run: Mutex::default() })
    }

    pub(super) async fn prepare(
        &self,
        sql: &str,
        parameters: &Parameters,
        run: &Arc<Run>,
        options: CopyOptions,
    ) -> Result<Prepared> {
        let sql: Arc<str> = with_line_feeds(sql).into();
        let (text, parameters, own_run) = (Arc::clone(&sql), parameters.clone(), Arc::clone(run));
        let query = self.on_engine(&sql, |engine| async move {
            Ok(engine.plan(&text, &parameters, &own_run).await?.map(Arc::new))
        });
        let query = query.await?;
        let needs = query.iter().flat_map(|query| query.needs.clone()).collect();
        let prepared = Prepared { session: self.clone(), sql, query, needs };
        let Some(target) = prepared.query.as_ref().and_then(|query| query.copy_to.as_ref()) else {
            return Ok(prepared);
        };
        let format = target.format.as_deref().map(str::parse).transpose()?;
        prepared.save(&target.path, format, target.options, Arc::clone(run), options).await?;
        Ok(Prepared { query: None, ..prepared })
    }
}

impl Prepared {
    pub async fn start(&self, run: Arc<Run>, sequel: Sequel, delivery: Delivery) -> Result<Rows> {
        let Some(query) = self.query.clone() else {
            let nothing = EmptyRecordBatchStream::new(Arc::new(Schema::empty()));
            return Ok(Rows::new(self.clone(), Box::pin(nothing), run));
        };
        let own_run = Arc::clone(&run);
        let batches = self.session.on_engine(&self.sql, |engine| async move {
            engine.start(&query, &own_run, sequel, delivery).await
        });
        Ok(Rows::new(self.clone(), batches.await?, run))
    }

    /// As [`Self::start`], with a physical plan that was made for `run`.
    pub async fn execute(&self, plan: Plan, run: Arc<Run>) -> Result<Rows> {
        let own_run = Arc::clone(&run);
        let batches = self.session.on_engine(&self.sql, |engine| async move {
            execute_stream(plan, engine.task_context(&own_run))
        });
        Ok(Rows::new(self.clone(), batches.await?, run))
    }

    /// Without a format, the file's extension decides, and else it is CSV.
    async fn save(
        &self,
        path: &Path,
        format: Option<OutputFormat>,
        file_options: FileOptions,
        run: Arc<Run>,
        options: CopyOptions,
    ) -> Result<()> {
        let format = format.or(OutputFormat::of_file(path)).unwrap_or(OutputFormat::Csv);
        let mut output = self.session.create_output(path, format)?;
        output.set_verbatim(options.verbatim);
        output.options = file_options;
        let mut rows = self.start(run, options.sequel, Delivery::Whole).await?;
        let mut batch = rows.try_next().await?;
        let write = async {
            output.begin_result(None, rows.schema())?;
            while let Some(filled) = batch {
                output.write_rows(&filled)?;
                // If rows come faster than they are written, the caller could never cancel.
                tokio::task::yield_now().await;
                batch = rows.try_next().await?;
            }
            output.end_result()
        };
        match write.await {
            Ok(()) => output.finish().map(drop),
            Err(error) if error.is_closed_pipe() => Err(rows.after_closed_pipe(error).await),
            Err(error) => Err(error),
        }
    }
}

impl Query {
    /// The columns of the result.
    pub fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    /// Runs the query over the traces that are attached now.
    pub async fn start(&self) -> Result<Rows, Error> {
        self.start_for(Delivery::Streamed).await
    }

    /// As [`Self::start`], for a caller that holds all rows before it uses any. On a cluster, a
    /// worker that is lost at any time then costs only a second try.
    #[doc(hidden)]
    pub async fn start_collecting(&self) -> Result<Rows, Error> {
        self.start_for(Delivery::Collected).await
    }

    async fn start_for(&self, delivery: Delivery) -> Result<Rows> {
        let run = self.watched(self.statement.session.engine.new_run());
        self.statement.start(run, Sequel::Unknown, delivery).await
    }

    /// Runs the query into a file, as `COPY` does. Without a format, the file's extension decides,
    /// and else it is CSV.
    pub async fn save(
        &self,
        path: impl AsRef<Path>,
        format: Option<OutputFormat>,
    ) -> Result<(), Error> {
        let (path, run) = (path.as_ref(), self.new_run()?);
        self.statement
            .save(
                path,
                format,
                FileOptions::default(),
                run,
                CopyOptions { sequel: Sequel::Unknown, verbatim: false },
            )
            .await?;
        self.add_hint();
        Ok(())
    }

    /// Runs the query and draws its rows.
    pub async fn plot(&self, kind: PlotKind) -> Result<Plot, Error> {
        let rows = self.statement.start(self.new_run()?, Sequel::Unknown, Delivery::Whole).await?;
        Plot::read(kind, rows).await.inspect(|_| self.add_hint())
    }

    /// How far the run that was started last is with reading its files, while it lasts.
    pub fn progress(&self) -> Option<Progress> {
        self.latest_run.lock().upgrade().map(|run| run.progress())
    }

    /// Takes the warnings and hints of planning, [`Self::save`] and [`Self::plot`].
    pub fn take_notices(&self) -> Vec<Notice> {
        self.notices.take()
    }

    fn watched(&self, run: Arc<Run>) -> Arc<Run> {
        *self.latest_run.lock() = Arc::downgrade(&run);
        run
    }

    pub(super) fn add_hint(&self) {
        self.notices.add(self.statement.session.hint_for(&self.statement.needs));
    }

    /// A run whose notices go to this query.
    pub(super) fn new_run(&self) -> Result<Arc<Run>> {
        if self.statement.query.is_none() {
            return Err(Error::new("the statement has no result"));
        }
        let run = Run::new(&self.statement.session.engine.store, Arc::clone(&self.notices));
        Ok(self.watched(Arc::new(run)))
    }
}
