//! The result of a statement, as it is computed.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::concat_batches;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::error::DataFusionError;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use futures::{Stream, StreamExt, TryStreamExt};
use tokio_util::sync::DropGuard;

use super::query::Prepared;
use crate::error::{Error, arrow_error};
use crate::notice::Notice;
use crate::sources::{Progress, Run};

/// How many batches are computed ahead of the reader.
const BATCHES_AHEAD: usize = 2;

/// A stream of batches, none of them empty. Dropping it stops the query, and the decodes that no
/// other query waits for.
pub struct Rows {
    pub(super) statement: Prepared,
    pub(super) run: Arc<Run>,
    batches: SendableRecordBatchStream,
    has_ended: bool,
    _cancel_on_drop: DropGuard,
}

impl fmt::Debug for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rows").field("sql", &self.statement.sql).finish_non_exhaustive()
    }
}

impl Rows {
    /// DataFusion's stream needs a runtime and a deep stack, so the session's threads poll it.
    pub(super) fn new(
        statement: Prepared,
        mut source: SendableRecordBatchStream,
        run: Arc<Run>,
    ) -> Self {
        let mut channel = RecordBatchReceiverStreamBuilder::new(source.schema(), BATCHES_AHEAD);
        let (sender, own_run) = (channel.tx(), Arc::clone(&run));
        let pump = async move {
            let sender = &sender;
            let forward = async move {
                while let Some(batch) = source.try_next().await? {
                    if batch.num_rows() > 0 {
                        sender.send(Ok(batch)).await.map_err(|_| Error::interrupted())?;
                    }
                }
                Ok::<_, DataFusionError>(())
            };
            let outcome = tokio::select! {
                biased;
                () = own_run.cancel.cancelled() => Err(Error::interrupted().into()),
                outcome = forward => outcome,
            };
            // Through the channel, so that an error follows the rows before it.
            if let Err(error) = outcome {
                sender.send(Err(error)).await.unwrap_or_default();
            }
            Ok(())
        };
        channel.spawn_on(pump, statement.session.threads.handle());
        let _cancel_on_drop = run.cancel.clone().drop_guard();
        Self { statement, run, batches: channel.build(), has_ended: false, _cancel_on_drop }
    }

    /// The error to report when the reader of the rows has gone. An `assert` must still see the
    /// rest of them, or `| head` would let a failed check pass.
    pub(super) async fn after_closed_pipe(&mut self, error: Error) -> Error {
        let Prepared { session, sql, query, .. } = self.statement.clone();
        let Some(query) = query else { return error };
        let check = async {
            if session.on_engine(&sql, |engine| async move { engine.has_assert(&query) }).await? {
                while self.try_next().await?.is_some() {}
            }
            Ok::<_, Error>(())
        };
        check.await.err().unwrap_or(error)
    }

    /// The next batches, until they hold `count` rows or the result ends.
    pub(super) async fn at_least(&mut self, count: usize) -> Result<Vec<RecordBatch>, Error> {
        let (mut batches, mut taken) = (Vec::new(), 0);
        while taken < count
            && let Some(batch) = self.try_next().await?
        {
            taken += batch.num_rows();
            batches.push(batch);
        }
        Ok(batches)
    }

    /// The columns of every batch.
    pub fn schema(&self) -> SchemaRef {
        self.batches.schema()
    }

    /// Stops the query. The stream then ends with an error of the kind `Interrupted`.
    pub fn cancel(&self) {
        self.run.cancel.cancel();
    }

    /// How far the query is with reading its files.
    pub fn progress(&self) -> Progress {
        self.run.progress()
    }

    /// Takes the warnings and hints that the query has caused so far.
    pub fn take_notices(&self) -> Vec<Notice> {
        let mut notices = self.run.notices.take();
        if self.has_ended {
            notices.extend(self.statement.session.hint_for(&self.statement.needs));
        }
        notices
    }
}

/// The first `count` rows, as one batch.
pub(super) fn first(
    schema: &SchemaRef,
    batches: &[RecordBatch],
    mut count: usize,
) -> Result<RecordBatch, Error> {
    let take = |batch: &RecordBatch| {
        let length = count.min(batch.num_rows());
        count -= length;
        (length > 0).then(|| batch.slice(0, length))
    };
    let taken: Vec<_> = batches.iter().map_while(take).collect();
    concat_batches(taken.first().map_or(schema, RecordBatch::schema_ref), &taken)
        .map_err(arrow_error)
}

impl Stream for Rows {
    type Item = Result<RecordBatch, Error>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let next = ready!(self.batches.poll_next_unpin(context));
        self.has_ended = next.is_none();
        let Prepared { session, sql, .. } = &self.statement;
        Poll::Ready(
            next.map(|batch| batch.map_err(|error| session.engine.to_user_error(error, sql))),
        )
    }
}
