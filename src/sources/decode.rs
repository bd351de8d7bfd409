//! Gets a run its traces. Runs that want the same file share one decode, which stops when the last
//! of them stops waiting.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use datafusion::common::runtime::SpawnedTask;
use futures::future::{BoxFuture, Shared, WeakShared};
use futures::{FutureExt, StreamExt, TryStreamExt};
use tokio_util::sync::CancellationToken;
use tracesql_readers::peaks::Device;
use tracesql_readers::{Code, DecodeOptions, Limits, Problem, ReadError, Severity, Trace};

use super::{Content, Decoded, Demand, Run, Summary, TraceFile};
use crate::error::{Error, Result};

/// A smaller file is decoded by the task that scans it, which saves two changes of thread.
const INLINE_BYTES: u64 = 4 << 20;

type Decode = BoxFuture<'static, Result<Arc<Decoded>>>;

/// A decode that has begun. Only the scans that wait for it keep it alive.
#[derive(Debug)]
pub(super) struct PendingDecode {
    future: WeakShared<Decode>,
    keeps_args: bool,
    bytes_read: Arc<AtomicU64>,
}

/// The error that `--strict` makes of a warning.
pub(crate) fn strict_refusal(path: &Path, warning: &Problem) -> Error {
    Error::in_file(path, warning).advise("without --strict this is only a warning")
}

impl Run {
    /// A trace of which only `info` and `problems` are sure to be filled.
    pub async fn summary(self: &Arc<Self>, file: &Arc<TraceFile>) -> Result<Arc<Decoded>> {
        let Some(summary) = file.summary() else { return self.load(file).await };
        self.announce_once(file);
        Ok(Decoded::uncharged(Trace::without_rows(summary.info.clone(), summary.problems.clone())))
    }

    pub async fn load(self: &Arc<Self>, file: &Arc<TraceFile>) -> Result<Arc<Decoded>> {
        let decoded = match self.find_or_begin(file) {
            Ok(decoded) => decoded,
            Err((decode, bytes_read)) => {
                let _progress = self.watch(bytes_read);
                let outcome = self.cancel.run_until_cancelled(decode).await;
                outcome.ok_or_else(Error::interrupted)??
            }
        };
        self.announce_once(file);
        Ok(decoded)
    }

    /// For files that fit in flight together.
    pub async fn load_all(
        self: &Arc<Self>,
        files: Vec<Arc<TraceFile>>,
        threads: usize,
    ) -> Result<Vec<Arc<Decoded>>> {
        // Two callers that each got half of their files would wait for each other.
        let _turn = self.store.cache.turn.lock().await;
        let load = |file: Arc<TraceFile>| {
            let run = Arc::clone(self);
            SpawnedTask::spawn(async move { run.load(&file).await })
        };
        let loads = futures::stream::iter(files).map(load).buffer_unordered(2 * threads);
        loads.map(|loaded| loaded.map_err(Error::new)?).try_collect().await
    }

    /// Tells this run of the file's problems, unless another run has been told.
    pub fn announce_once(&self, file: &TraceFile) {
        let mut state = file.state.lock();
        if let Some(summary) = state.summary.clone().filter(|_| !state.was_announced) {
            state.was_announced = true;
            self.notices.add(file.notices_of(&summary.problems));
        }
    }

    fn announce_failure(&self, file: &TraceFile, problems: Vec<Problem>) {
        self.notices.add(file.notices_of(&problems));
        file.state.lock().problems_of_failure = problems;
    }

    /// The trace if it is in memory with all that this run needs, else the decode to wait for.
    fn find_or_begin(
        self: &Arc<Self>,
        file: &Arc<TraceFile>,
    ) -> Result<Arc<Decoded>, (Shared<Decode>, Arc<AtomicU64>)> {
        let demand = self.demand();
        let slot = &mut file.state.lock().slot;
        if let Some(decoded) = slot.decoded().filter(|trace| trace.has_args() || !demand.needs_args)
        {
            return Ok(decoded);
        }
        if let Some(pending) = &slot.pending
            && (pending.keeps_args || !demand.needs_args)
            && let Some(decode) = pending.future.upgrade()
        {
            return Err((decode, Arc::clone(&pending.bytes_read)));
        }
        let bytes_read = Arc::<AtomicU64>::default();
        let decode = Arc::clone(self).decode(Arc::clone(file), demand, Arc::clone(&bytes_read));
        let decode = decode.boxed().shared();
        slot.pending = decode.downgrade().map(|future| PendingDecode {
            future,
            keeps_args: demand.needs_args,
            bytes_read: Arc::clone(&bytes_read),
        });
        Err((decode, bytes_read))
    }

    async fn decode(
        self: Arc<Self>,
        file: Arc<TraceFile>,
        demand: Demand,
        progress: Arc<AtomicU64>,
    ) -> Result<Arc<Decoded>> {
        // The token is the decode's own, as it may outlast the run that began it.
        let cancel = CancellationToken::new();
        let _cancel_on_drop = cancel.clone().drop_guard();
        let budget = self.store.cache.budget;
        let options = DecodeOptions {
            pool: self.store.pool.clone(),
            dialects: self.dialects.clone(),
            needs_args: demand.needs_args,
            limits: Limits { cancel, progress, memory: budget.cache + budget.in_flight },
            ..DecodeOptions::default()
        };
        let room = self.store.cache.room_for(file.expected_memory as usize).await;
        let decoded_file = Arc::clone(&file);
        let work = move || {
            let trace = self.read(&decoded_file, &options)?;
            Ok(self.store.cache.admit(trace, demand.keeps_traces, room, &decoded_file))
        };
        if file.expected_memory < INLINE_BYTES && file.listing.is_none() {
            return work();
        }
        let finished = tokio::task::spawn_blocking(work).await;
        finished.map_err(|panic| Error::in_file(file.input().path(), panic))?
    }

    fn read(&self, file: &TraceFile, options: &DecodeOptions) -> Result<Trace> {
        let Content::Trace(format) = file.content else { return Ok(Trace::default()) };
        let input = file.fetched(&options.limits.cancel)?;
        let read = || -> Result<_, ReadError> {
            let stamp = format.stamp(&input)?;
            // Rows of two versions of a file must not meet in one result.
            if file.state.lock().version.is_some_and(|first| first != stamp) {
                return Err(Code::Changed.into());
            }
            Ok((format.decode_version(&input, stamp, options)?, stamp))
        };
        let (mut trace, stamp) = read().map_err(|error| {
            self.announce_failure(file, error.warnings.to_vec());
            match error.code() {
                Code::Cancelled => Error::interrupted(),
                _ => Error::in_file(input.path(), error),
            }
        })?;
        if self.ceilings.device.is_some() {
            trace.problems.retain(|problem| problem.code != Code::NoRooflineCsv);
        } else if trace.info.measured_gpus.is_empty()
            && let Some(hint) = Device::partition_hint(&trace.info)
        {
            trace.add_problem(hint);
        }
        let is_warning = |problem: &&Problem| problem.code.severity() == Severity::Warning;
        if let Some(first) = trace.problems.iter().find(is_warning).filter(|_| self.strict) {
            let others = trace.problems.iter().filter(|problem| *problem != first);
            self.announce_failure(file, others.cloned().collect());
            return Err(strict_refusal(input.path(), first));
        }
        file.state.lock().version.get_or_insert(stamp);
        // A decode without `args` cannot tell all that a trace holds.
        if trace.has_args() || file.summary().is_none() {
            file.set_summary(Summary {
                info: trace.info.clone(),
                problems: trace.problems.clone(),
            });
        }
        Ok(trace)
    }
}
