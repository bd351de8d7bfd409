//! Binds flow records to events and joins them into arrows.

use std::borrow::Cow;

use super::holding::Sweep;
use crate::model::{
    BoundMark, Derive, EventId, Extension, FlowMark, Label, RawId, Trace, vec_bytes,
};
use crate::problem::{Code, Problem, Problems};

/// One arrow from event to event.
#[derive(Clone, Copy, Debug)]
pub struct Flow {
    id: FlowId,
    pub label: Label,
    pub from: EventId,
    pub to: EventId,
}

#[derive(Clone, Copy, Debug)]
enum FlowId {
    Raw(RawId),
    Unsigned(u64),
}

impl Flow {
    pub fn id<'a>(&self, trace: &'a Trace) -> Option<Cow<'a, str>> {
        match self.id {
            FlowId::Raw(id) => trace.id_text(id),
            FlowId::Unsigned(id) => Some(id.to_string().into()),
        }
    }
}

#[derive(Debug)]
pub struct Flows {
    pub rows: Vec<Flow>,
    /// Counts the flow records that are part of no arrow.
    pub dangling: Option<Problem>,
}

impl Derive for Flows {
    fn derive(trace: &Trace) -> Self {
        if trace.bound_marks.is_empty() { resolve(trace) } else { chain(trace) }
    }
}

impl Extension for Flows {
    fn heap_bytes(&self) -> usize {
        vec_bytes(&self.rows)
    }
}

fn resolve(trace: &Trace) -> Flows {
    let marks = &trace.flow_marks;
    let bound = bind(trace);
    let label = |index: usize| trace.labels[marks[index].label.index()];
    let group = |index: usize| (label(index).cat, label(index).name, marks[index].id);
    let mut order: Vec<_> = (0..marks.len()).collect();
    order.sort_by_key(|&index| (group(index), marks[index].ts));

    let mut rows = Vec::new();
    let mut is_used = vec![false; marks.len()];
    for members in order.chunk_by_mut(|&a, &b| group(a) == group(b)) {
        // The clocks of host and device differ, so a single start comes first whatever its time.
        let mut starts = (0..members.len()).filter(|&at| label(members[at]).ph == b's');
        if let (Some(only), None) = (starts.next(), starts.next()) {
            members[..=only].rotate_right(1);
        }
        for &[before, this] in members.array_windows() {
            if let (b's' | b't', b't' | b'f', Some(from), Some(to)) =
                (label(before).ph, label(this).ph, bound[before], bound[this])
            {
                rows.push((
                    this,
                    Flow { id: FlowId::Raw(marks[this].id), label: label(this), from, to },
                ));
                (is_used[before], is_used[this]) = (true, true);
            }
        }
    }
    rows.sort_by_key(|&(position, _)| position);
    let mut problems = Problems::default();
    for (mark, _) in marks.iter().zip(is_used).filter(|(_, is_used)| !is_used) {
        problems.report(Code::DanglingFlow, mark.offset);
    }
    Flows {
        rows: rows.into_iter().map(|(_, flow)| flow).collect(),
        dangling: problems.find(Code::DanglingFlow).cloned(),
    }
}

/// Joins marks that know their events: each to the one before it, unless that one ended the flow.
fn chain(trace: &Trace) -> Flows {
    let (ids, mut marks) = (trace.ids_by_position(), trace.bound_marks.clone());
    let event = |mark: &BoundMark| Some(ids[mark.record? as usize]);
    marks.sort_by_key(|mark| (mark.id, mark.ts));
    let (mut rows, mut problems) = (Vec::new(), Problems::default());
    for members in marks.chunk_by(|a, b| a.id == b.id) {
        let (id, earlier_rows) = (FlowId::Unsigned(members[0].id), rows.len());
        let bound = members.iter().filter_map(|mark| Some((event(mark)?, mark.ends_flow)));
        let arrows = bound.clone().zip(bound.skip(1)).filter(|((_, ends_flow), _)| !ends_flow);
        let label = Label { ph: b'f', cat: None, name: None };
        rows.extend(arrows.map(|((from, _), (to, _))| Flow { id, label, from, to }));
        if rows.len() == earlier_rows {
            let offset = members.iter().find_map(event).map(|id| trace.event(id).record().offset);
            problems.add(Problem::new(Code::DanglingFlow, offset));
        }
    }
    Flows { rows, dangling: problems.find(Code::DanglingFlow).cloned() }
}

/// The event that each flow mark binds to.
fn bind(trace: &Trace) -> Vec<Option<EventId>> {
    let marks = &trace.flow_marks;
    // A Clang thread has two lanes, of which the first holds all but the includes.
    let lanes_per_thread = trace.info.family.nesting().lanes_per_thread();
    let lane = |mark: &FlowMark| trace.threads[mark.track.index()].lane as usize * lanes_per_thread;
    let mut order: Vec<_> = (0..marks.len()).collect();
    order.sort_by_key(|&index| (lane(&marks[index]), marks[index].ts));
    let mut bound = vec![None; marks.len()];
    for on_lane in order.chunk_by(|&a, &b| lane(&marks[a]) == lane(&marks[b])) {
        let events = || trace.lane_events(lane(&marks[on_lane[0]]));
        let mut enclosing = Sweep::new(events());
        let mut following = events().peekable();
        for &index in on_lane {
            let ts = marks[index].ts;
            bound[index] = if marks[index].binds_forward {
                while following.next_if(|event| event.ts() < ts).is_some() {}
                following.peek().map(|event| event.id)
            } else {
                enclosing.innermost(ts, ts)
            };
        }
    }
    bound
}
