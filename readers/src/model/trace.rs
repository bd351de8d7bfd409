//! The finished trace.

use std::borrow::Cow;
use std::ops::Range;

use super::{
    ArgsStore, BoundMark, Event, EventId, Extensions, FlowMark, Kind, Link, Node, RawId, Record,
    SharedStrings, StrId, Strings, Thread, TraceInfo, TrackId,
};
use crate::problem::Problem;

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
    /// Indexed by event.
    pub kinds: Vec<Kind>,
    pub counters: Vec<Counter>,
    /// Every problem but `dangling_flow`, which is found only when the flows are derived.
    pub problems: Vec<Problem>,
    pub(crate) strings: Strings,
    /// Indexed by track.
    pub(crate) threads: Vec<Thread>,
    /// In file order; `nodes` gives the order of the events.
    pub(crate) records: Vec<Record>,
    /// Indexed by event.
    pub(crate) nodes: Vec<Node>,
    /// The events of each lane.
    pub(crate) lanes: Vec<Range<u32>>,
    pub(crate) links: Vec<Link>,
    /// The ranks of a file that a tool joined from several, if its events say whose they are.
    pub(crate) merged_ranks: Vec<i64>,
    pub(crate) args: ArgsStore,
    pub(crate) flow_marks: Vec<FlowMark>,
    pub(crate) bound_marks: Vec<BoundMark>,
    pub(crate) extensions: Extensions,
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

    /// Applies `test` to the name of each label, which spares running it for each event.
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

    /// False if the reader left out the text of `args`, because no query was going to read it.
    pub fn has_args(&self) -> bool {
        !self.args.were_dropped
    }

    /// For a code that the trace does not have yet.
    pub fn add_problem(&mut self, problem: Problem) {
        let at = self.problems.partition_point(|known| known.code < problem.code);
        self.problems.insert(at, problem);
    }

    pub fn without_rows(info: TraceInfo, problems: Vec<Problem>) -> Self {
        Self { info, problems, ..Self::default() }
    }

    /// Shares long strings with other traces and frees spare room, before the trace is cached.
    pub fn compact(&mut self, shared: &SharedStrings) {
        self.strings.share(shared);
        drop_spare_room(&mut self.records);
        drop_spare_room(&mut self.links);
        drop_spare_room(&mut self.flow_marks);
        drop_spare_room(&mut self.bound_marks);
        drop_spare_room(&mut self.counters);
        drop_spare_room(&mut self.labels);
    }

    /// The memory that the trace takes, with the values derived so far, and without the strings
    /// that [`Self::compact`] shared.
    pub fn heap_bytes(&self) -> usize {
        size_of::<Self>()
            + self.strings.heap_bytes()
            + self.args.heap_bytes()
            + self.extensions.heap_bytes()
            + self.info.heap_bytes()
            + size_of_val(&*self.labels)
            + size_of_val(&*self.kinds)
            + size_of_val(&*self.counters)
            + size_of_val(&*self.threads)
            + size_of_val(&*self.records)
            + size_of_val(&*self.nodes)
            + size_of_val(&*self.lanes)
            + size_of_val(&*self.links)
            + size_of_val(&*self.flow_marks)
            + size_of_val(&*self.bound_marks)
    }
}

/// The spare end of a large allocation was never touched, and a copy would double the peak.
pub(crate) fn drop_spare_room<T>(items: &mut Vec<T>) {
    if size_of_val(&**items) < 4 << 20 {
        items.shrink_to_fit();
    }
}
