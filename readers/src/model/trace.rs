//! The finished trace.

use std::borrow::Cow;
use std::ops::Range;

use super::{
    ArgsStore, Event, EventId, FlowMark, Kind, Link, Node, RawId, Record, SharedStrings, StrId,
    Strings, Thread, TrackId,
};
use crate::peaks::MeasuredGpu;
use crate::structure::{Derived, Features};
use crate::{Benchmark, Family, Problem, Workload};

/// What a trace says of itself as a whole.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct TraceInfo {
    pub dialect: Option<String>,
    /// The built-in dialect, on which a user's may lie.
    pub family: Family,
    pub rank: Option<i64>,
    pub world_size: Option<i64>,
    pub host: Option<String>,
    /// The accelerator's name.
    pub device: Option<String>,
    pub compute_units: Option<i64>,
    pub device_memory_bytes: Option<i64>,
    /// Whether the trace had only a slice of the device, to which its data sheet does not apply.
    pub is_device_partitioned: bool,
    /// The rows of a workload's `roofline.csv`; none if it has no such file.
    pub measured_gpus: Vec<MeasuredGpu>,
    pub base_time_ns: Option<i64>,
    pub event_count: usize,
    pub start_ts: Option<i64>,
    pub end_ts: Option<i64>,
    pub features: Features,
    /// A JSON object.
    pub metadata: Option<String>,
}

/// The phase, category and name that many events share.
#[derive(Clone, Copy, Debug)]
pub struct Label {
    pub ph: u8,
    pub cat: Option<StrId>,
    pub name: Option<StrId>,
}

/// One value of one series of a counter.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    pub ts: i64,
    pub value: f64,
    pub name: Option<StrId>,
    pub series: StrId,
    pub(crate) track: TrackId,
}

/// One decoded file.
#[derive(Debug, Default)]
pub struct Trace {
    pub info: TraceInfo,
    pub labels: Vec<Label>,
    /// By event.
    pub kinds: Vec<Kind>,
    pub counters: Vec<Counter>,
    pub build_steps: Vec<crate::BuildStep>,
    /// All but `dangling_flow`, which comes with the flows when they are asked for.
    pub problems: Vec<Problem>,
    pub workload: Workload,
    pub benchmarks: Vec<Benchmark>,
    pub(crate) strings: Strings,
    /// By track.
    pub(crate) threads: Vec<Thread>,
    /// In file order. They are not moved; `nodes` gives their order.
    pub(crate) records: Vec<Record>,
    /// By event.
    pub(crate) nodes: Vec<Node>,
    /// The events of each lane.
    pub(crate) lanes: Vec<Range<u32>>,
    pub(crate) links: Vec<Link>,
    pub(crate) args: ArgsStore,
    pub(crate) flow_marks: Vec<FlowMark>,
    pub(crate) hlo: crate::xla::Hlo,
    pub(crate) derived: Derived,
}

impl Trace {
    /// Panics unless `id` is one of this trace's.
    #[inline(always)]
    pub fn event(&self, id: EventId) -> Event<'_> {
        Event::new(self, id)
    }

    pub fn events(&self) -> impl Iterator<Item = Event<'_>> {
        (0..self.nodes.len()).map(|index| self.event(EventId::new(index)))
    }

    /// For each record of the draft, the event that it became.
    pub(crate) fn ids_by_position(&self) -> Vec<EventId> {
        let mut ids = vec![EventId::new(0); self.nodes.len()];
        self.events().for_each(|event| ids[event.position()] = event.id);
        ids
    }

    /// The events whose kind is `wanted`, in order.
    pub fn events_of(&self, wanted: impl Fn(Kind) -> bool) -> impl Iterator<Item = Event<'_>> {
        let matching = self.kinds.iter().enumerate().filter(move |(_, kind)| wanted(**kind));
        matching.map(|(index, _)| self.event(EventId::new(index)))
    }

    #[inline(always)]
    pub fn string(&self, id: StrId) -> &str {
        self.strings.get(id)
    }

    pub fn string_count(&self) -> usize {
        self.strings.len()
    }

    pub fn counter_pid(&self, counter: &Counter) -> Option<i64> {
        self.threads[counter.track.index()].pid
    }

    /// For each label, what `test` says of its name: so it runs once per name, not per event.
    pub fn per_label<'a, T>(&'a self, test: impl Fn(&'a str) -> T) -> Vec<T> {
        self.labels
            .iter()
            .map(|label| test(label.name.map_or("", |name| self.string(name))))
            .collect()
    }

    pub(crate) fn id_text(&self, id: RawId) -> Option<Cow<'_, str>> {
        match id {
            RawId::Absent => None,
            RawId::Number(number) => Some(number.to_string().into()),
            RawId::Text(text) => Some(self.string(text).into()),
        }
    }

    pub fn without_rows(info: TraceInfo, problems: Vec<Problem>) -> Self {
        Self { info, problems, ..Self::default() }
    }

    /// Prepares the trace for a long stay in memory beside others.
    pub fn compact(&mut self, shared: &SharedStrings) {
        self.strings.share(shared);
        // The spare end of a large allocation was never touched, and a copy would double the peak.
        if size_of_val(&*self.records) < 4 << 20 {
            self.records.shrink_to_fit();
        }
    }

    /// Without the strings that [`Self::compact`] shared.
    pub fn heap_bytes(&self) -> usize {
        size_of::<Self>()
            + self.strings.heap_bytes()
            + self.args.heap_bytes()
            + self.hlo.heap_bytes()
            + self.workload.heap_bytes()
            + self.benchmarks.iter().map(Benchmark::heap_bytes).sum::<usize>()
            + size_of_val(&*self.labels)
            + size_of_val(&*self.kinds)
            + size_of_val(&*self.counters)
            + size_of_val(&*self.build_steps)
            + size_of_val(&*self.threads)
            + size_of_val(&*self.records)
            + size_of_val(&*self.nodes)
            + size_of_val(&*self.lanes)
            + size_of_val(&*self.links)
            + size_of_val(&*self.flow_marks)
    }
}
