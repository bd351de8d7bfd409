//! How the events of one kind nest among themselves, whatever lies between them.

use crate::model::{EventId, Kind, Trace};

/// An event among the others of its kind.
#[derive(Clone, Copy, Debug)]
pub struct Nested {
    pub id: EventId,
    /// The place in the list of the nearest one above.
    pub caller: Option<u32>,
    /// How many are above.
    pub nesting: u32,
    /// Its `dur` less that of the nearest ones inside, and not below 0.
    pub own_dur: Option<i64>,
}

/// The events of `kind`, in order.
pub fn nest_kind(trace: &Trace, kind: Kind) -> Vec<Nested> {
    let mut list: Vec<Nested> = Vec::new();
    let mut open: Vec<(u32, EventId)> = Vec::new();
    for event in trace.events_of(|other| other == kind) {
        while open.pop_if(|(_, last)| *last < event.id).is_some() {}
        let caller = open.last().map(|&(caller, _)| caller);
        if let Some(own_dur) = caller.and_then(|caller| list[caller as usize].own_dur.as_mut()) {
            *own_dur = (*own_dur - event.dur().unwrap_or(0)).max(0);
        }
        list.push(Nested {
            id: event.id,
            caller,
            nesting: open.len() as u32,
            own_dur: event.dur(),
        });
        open.push((list.len() as u32 - 1, event.last_descendant()));
    }
    list
}

/// An event among the others of its group.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub group: u32,
    /// How many of its group are above it.
    pub recursion: u32,
    /// Whether it is its group's first in the trace.
    pub is_first: bool,
}

/// `group_of` numbers the groups densely, from 0.
pub fn group_members(list: &[Nested], mut group_of: impl FnMut(&Nested) -> u32) -> Vec<Member> {
    let mut open: Vec<usize> = Vec::new();
    // By group: how many are open, once there has been one.
    let mut open_counts: Vec<Option<u32>> = Vec::new();
    let member = |nested: &Nested| {
        for closed in open.drain(nested.nesting as usize..) {
            open_counts[closed] = open_counts[closed].map(|count| count - 1);
        }
        let group = group_of(nested) as usize;
        open_counts.resize(open_counts.len().max(group + 1), None);
        let before = open_counts[group];
        open_counts[group] = Some(before.unwrap_or(0) + 1);
        open.push(group);
        Member { group: group as u32, recursion: before.unwrap_or(0), is_first: before.is_none() }
    };
    list.iter().map(member).collect()
}
