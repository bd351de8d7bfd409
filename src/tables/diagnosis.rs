//! Private tables for the diagnosis: the graph of a trace and its critical path.

use std::collections::BTreeMap;
use std::sync::Arc;

use tracesql_readers::structure::diagnosis::{
    Call, CriticalPath, Graph, HostMemory, OpsAbove, Process, QueueStretch, Reason, Replayed,
    Segment, Span, Surroundings, replay, replay_host,
};
use tracesql_readers::structure::{CallStacks, Work, step_number};
use tracesql_readers::{Event, EventId, Kind, Trace};

use super::definition::{Define, Needs, OfEvents, Row, Table};

pub(crate) const REPLAYS: &str = "_replays";

pub(super) fn tables() -> Vec<Table> {
    let mut tables = vec![spans(), path(), syncs(), queues(), copies()];
    tables.push(replays(REPLAYS, |trace| replay(trace, &[])));
    tables.push(replays("_with_host_twice_as_fast", |trace| replay_host(trace, 0.5)));
    tables.push(replays("_with_kernels_twice_as_fast", |trace| scaled(trace, Kind::Kernel, 0.5)));
    tables.push(replays("_with_free_collectives", |trace| scaled(trace, Kind::Collective, 0.0)));
    // The graph reads the records of waits, and the sort of a copy's memory.
    for table in &mut tables {
        table.needs = Needs::Args;
    }
    tables
}

/// For each trace, the places of some events and the bits of their factors, which travel exactly.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Changes(pub BTreeMap<i64, Vec<(u32, u64)>>);

impl Changes {
    pub fn of_traces(&self, ids: impl Iterator<Item = i64>) -> Self {
        Self(ids.filter_map(|id| Some((id, self.0.get(&id)?.clone()))).collect())
    }

    pub(super) fn replayed(&self, trace_id: Option<i64>, trace: &Trace) -> Vec<Replayed> {
        let own = trace_id.and_then(|id| self.0.get(&id)).into_iter().flatten();
        replay(trace, &own.map(|&(place, bits)| (place, f64::from_bits(bits))).collect::<Vec<_>>())
    }
}

/// As `what_if` on all events of one kind, but without a scan to find them.
fn scaled(trace: &Trace, kind: Kind, factor: f64) -> Vec<Replayed> {
    let chosen = trace.events_of(|other| other == kind);
    replay(trace, &chosen.map(|event| (event.id.index() as u32, factor)).collect::<Vec<_>>())
}

fn number_of(trace: &Trace, step: Option<EventId>) -> Option<i64> {
    step_number(trace, trace.event(step?))
}

/// The items of all processes, each with its `pid`.
fn of_processes<T, I: IntoIterator<Item = T>>(
    trace: &Trace,
    items: impl Fn(&Process) -> I,
) -> Vec<(Option<i64>, T)> {
    let processes = trace.derive::<Graph>().0.iter();
    processes.flat_map(|own| items(own).into_iter().map(|item| (own.pid, item))).collect()
}

fn spans() -> Table {
    type Spans = Vec<(Option<i64>, Span)>;
    fn annotation<'a>(row: &Row<'a, Spans>) -> Option<Event<'a>> {
        Some(row.trace.event(row.item().1.step?))
    }
    Define::<Spans>::list("_spans", "One row per span.", |trace| {
        of_processes(trace, |own| own.spans.clone())
    })
    .with(|table| table.rows_per_megabyte = 1)
    .value("pid", "As in `step_spans`.", |row| row.item().0)
    .value("step", "As in `step_spans`.", |row| number_of(row.trace, row.item().1.step))
    .value("id", "As in `step_spans`.", |row| row.id(row.item().1.step?))
    .value("ts", "As in `step_spans`.", |row| Some(row.item().1.start))
    .value("dur", "As in `step_spans`.", |row| Some(row.item().1.dur()))
    .value("host_ts", "As in `step_spans`.", |row| Some(annotation(&row)?.ts()))
    .value("host_dur", "As in `step_spans`.", |row| annotation(&row)?.dur())
    .done()
}

fn replays(name: &'static str, replayed: fn(&Trace) -> Vec<Replayed>) -> Table {
    Define::list(name, "One row per span, replayed.", replayed)
        .with(|table| table.rows_per_megabyte = 1)
        .value("pid", "As in `step_spans`.", |row| row.item().pid)
        .value("step", "As in `step_spans`.", |row| number_of(row.trace, row.item().span.step))
        .value("dur", "As in `step_spans`.", |row| Some(row.item().span.dur()))
        .value("new_dur", "The span's length after the changes.", |row| Some(row.item().new_dur))
        .value("saved_dur", "`dur` less `new_dur`.", |row| {
            row.item().span.dur().checked_sub(row.item().new_dur)
        })
        .value("speedup", "`dur` over `new_dur`.", |row| {
            let Replayed { span, new_dur, .. } = *row.item();
            (new_dur > 0).then(|| span.dur() as f64 / new_dur as f64)
        })
        .done()
}

type PathRow<'a> = Row<'a, Arc<CriticalPath>>;

impl<'a> PathRow<'a> {
    fn segment(&self) -> &'a Segment {
        &self.state.0[self.index]
    }

    fn subject(&self) -> Option<Event<'a>> {
        Some(self.trace.event(self.segment().event?))
    }

    fn on_host(&self) -> Option<Event<'a>> {
        self.subject().filter(|event| !event.kind().is_device_work())
    }

    fn as_call(&self, id: EventId) -> Option<(&'a Process, &'a Call)> {
        self.trace.derive::<Graph>().call(self.trace.event(id))
    }

    fn op(&self) -> Option<Event<'a>> {
        match self.on_host() {
            Some(event) => op_above(self.trace, event.id),
            None => self.subject()?.op(),
        }
    }

    /// Its event if that is device work, and for a launch the first work that it launches.
    fn work(&self) -> Option<Event<'a>> {
        let Some(event) = self.on_host() else { return self.subject() };
        let (process, call) = self.as_call(event.id)?;
        Some(self.trace.event(process.first_work_of(call)?))
    }

    fn optimizer(&self) -> Option<Event<'a>> {
        let event = self.on_host().or_else(|| self.subject()?.launch())?;
        Some(self.trace.event(self.trace.derive::<Surroundings>().optimizer.innermost(event.id)?))
    }

    fn pieces_of_optimizer(&self) -> Option<[i64; 2]> {
        let counts = self.trace.derive::<Surroundings>().pieces_of_optimizer(self.optimizer()?);
        Some(counts.map(|count| count as i64))
    }
}

fn op_above(trace: &Trace, event: EventId) -> Option<Event<'_>> {
    Some(trace.event(trace.derive::<OpsAbove>().0.innermost(event)?))
}

fn path() -> Table {
    Define::new("_path", "One row per segment of the critical path.", |_, trace| {
        let path = trace.derive::<CriticalPath>();
        (Arc::clone(path), path.0.len())
    })
    .value("pid", "As in `critical_path`.", |row| {
        row.trace.derive::<Graph>().0[row.segment().process as usize].pid
    })
    .value("step", "As in `critical_path`.", |row| number_of(row.trace, row.segment().step))
    .value("step_id", "Its span's annotation.", |row| row.id(row.segment().step?))
    .value("ts", "As in `critical_path`.", |row| Some(row.segment().ts))
    .value("dur", "As in `critical_path`.", |row| Some(row.segment().dur))
    .value("stake_dur", "What is in play.", |row| Some(row.segment().stake))
    .text("bound", "As in `critical_path`.", |row| Some(row.segment().bound.into()))
    .value("id", "As in `critical_path`.", |row| row.id(row.segment().event?))
    .text("name", "As in `critical_path`.", |row| row.subject()?.name())
    .text("kind", "The kind of its event.", |row| Some(row.subject()?.kind().name()))
    .value("event_dur", "The length of its event.", |row| row.subject()?.dur())
    .text("op", "As in `critical_path`.", |row| row.op()?.name())
    .value("op_id", "That op.", |row| row.id(row.op()?.id))
    .value("sync_id", "As in `critical_path`.", |row| row.id(row.segment().sync?))
    .text("sync_reason", "Why that call blocks.", |row| {
        Some(row.as_call(row.segment().sync?)?.1.block.as_ref()?.reason.into())
    })
    .value("sync_wait_dur", "How long that call waited.", |row| {
        wait_dur(row.trace, row.segment().sync?)
    })
    .value("is_blocking", "Whether its event is a blocking call.", |row| {
        Some(row.on_host().and_then(|event| wait_dur(row.trace, event.id)).is_some())
    })
    .value("work_id", "Its device work, or the first that its event launches.", |row| {
        row.id(row.work()?.id)
    })
    .text("host_memory", "Of that work, as in `memcpys`.", |row| {
        Some(HostMemory::of(row.trace, row.work()?)?.into())
    })
    .value("data_loader_id", "The innermost data loader at or above its host event.", |row| {
        row.id(row.trace.derive::<Surroundings>().data_loader.innermost(row.on_host()?.id)?)
    })
    .value("warm_up_id", "The innermost compile or load at or above its host event.", |row| {
        row.id(row.trace.derive::<Surroundings>().warm_up.innermost(row.on_host()?.id)?)
    })
    .value("optimizer_id", "The innermost optimizer step at or above its event or launch.", |row| {
        row.id(row.optimizer()?.id)
    })
    .value("optimizer_work_count", "How much device work that step launches.", |row| {
        Some(row.pieces_of_optimizer()?[0])
    })
    .value("optimizer_fused_count", "How much of that work is fused.", |row| {
        Some(row.pieces_of_optimizer()?[1])
    })
    .done()
}

/// `None` unless the call blocks.
fn wait_dur(trace: &Trace, call: EventId) -> Option<i64> {
    let event = trace.event(call);
    Some(trace.derive::<Graph>().call(event)?.1.block.as_ref()?.release - event.ts())
}

struct BlockingCall {
    id: EventId,
    reason: Reason,
    waited_for: Option<EventId>,
    step: Option<EventId>,
}

impl OfEvents for Vec<(Option<i64>, BlockingCall)> {
    fn event_id(&self, _: &Trace, index: usize) -> EventId {
        self[index].1.id
    }
}

fn syncs() -> Table {
    Define::list("_host_syncs", "One row per blocking call.", |trace| {
        of_processes(trace, |process| {
            let steps = process.steps_by_time(trace);
            let blocking = process.calls.iter().filter_map(|call| {
                let (id, reason) = (call.id, call.block.as_ref()?.reason);
                let step = steps(trace.event(id).ts());
                Some(BlockingCall { id, reason, waited_for: process.waited_for(call), step })
            });
            blocking.collect::<Vec<_>>()
        })
    })
    .with(|table| table.rows_per_megabyte = 10)
    .value("pid", "As in `host_syncs`.", |row| row.item().0)
    .value("tid", "As in `host_syncs`.", |row| row.event().tid())
    .id()
    .name("name")
    .times()
    .value("step", "As in `host_syncs`.", |row| number_of(row.trace, row.item().1.step))
    .text("reason", "As in `host_syncs`.", |row| Some(row.item().1.reason.into()))
    .value("wait_dur", "As in `host_syncs`.", |row| wait_dur(row.trace, row.item().1.id))
    .value("waited_id", "As in `host_syncs`.", |row| row.id(row.item().1.waited_for?))
    .text("op", "As in `host_syncs`.", |row| op_above(row.trace, row.item().1.id)?.name())
    .text("python_line", "As in `host_syncs`.", |row| {
        row.text(row.trace.derive::<CallStacks>().python_line_above(row.event()))
    })
    .done()
}

fn queues() -> Table {
    type Stretches = Vec<(Option<i64>, QueueStretch)>;
    Define::<Stretches>::list("_queue_lengths", "One row per stretch.", |trace| {
        of_processes(trace, Process::queue_stretches)
    })
    .value("pid", "As in `queue_lengths`.", |row| row.item().0)
    .value("device", "As in `queue_lengths`.", |row| row.item().1.device)
    .value("stream", "As in `queue_lengths`.", |row| row.item().1.stream)
    .value("ts", "As in `queue_lengths`.", |row| Some(row.item().1.ts))
    .value("dur", "As in `queue_lengths`.", |row| Some(row.item().1.dur))
    .value("length", "As in `queue_lengths`.", |row| Some(row.item().1.length))
    .done()
}

fn copies() -> Table {
    Define::list("_copies", "One row per copy.", |trace| {
        let is_copy =
            |&id: &EventId| (Kind::MemcpyH2d..=Kind::Memcpy).contains(&trace.event(id).kind());
        trace.derive::<Work>().0.iter().copied().filter(is_copy).collect()
    })
    .with(|table| table.rows_per_megabyte = 10)
    .id()
    .text("host_memory", "As in `memcpys`.", |row| {
        Some(HostMemory::of(row.trace, row.event())?.into())
    })
    .value("blocking", "As in `memcpys`.", |row| {
        let call = row.trace.derive::<Graph>().call(row.event().launch()?);
        Some(
            call.and_then(|(_, call)| call.block.as_ref())
                .is_some_and(|own| own.reason == Reason::Copy),
        )
    })
    .done()
}
