//! A decoded trace, in the compact form in which it stays in memory.

mod advice;
mod args;
mod busy;
mod dispatches;
mod draft;
mod event;
mod extensions;
mod feature;
mod info;
mod kind;
mod peak;
mod strings;
mod trace;

use std::num::NonZeroU32;

pub(crate) use args::{ArgsRef, ArgsStore};
pub(crate) use busy::BusyTime;
pub(crate) use dispatches::CounterIndex;
pub use dispatches::{CounterValue, Dispatch, Dispatches};
pub(crate) use draft::Draft;
pub use event::Event;
pub(crate) use extensions::Extensions;
pub use extensions::{Derive, Extension};
pub use feature::{Feature, Features};
pub use info::{Family, TraceInfo};
pub use kind::Kind;
pub(crate) use peak::MEMORY_LEVELS;
pub use peak::{MeasuredGpu, Peak, Pipe};
pub use strings::SharedStrings;
pub(crate) use strings::{Interner, Strings};
pub(crate) use trace::drop_spare_room;
pub use trace::{Counter, Label, Trace};

/// In a merged file, what is added to the number of a device for each other device that had the
/// number before it.
pub(crate) const DEVICE_STRIDE: i64 = 1000;

/// The memory that a vector has allocated, its spare room included.
pub(crate) fn vec_bytes<T>(items: &Vec<T>) -> usize {
    items.capacity() * size_of::<T>()
}

macro_rules! index_types {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        // Stored plus one, so that an `Option` of the id is 32 bits too.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(NonZeroU32);

        impl $name {
            #[inline(always)]
            pub fn new(index: usize) -> Self {
                Self(NonZeroU32::MIN.saturating_add(index as u32))
            }

            #[inline(always)]
            pub fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }
    )*};
}

index_types! {
    /// A string of one trace. Equal strings have equal ids.
    StrId,
    /// An event's place in a pre-order walk of its trace's trees.
    EventId,
    LabelId,
    TrackId,
    LinkId,
}

/// An optional time or number in 64 bits; `i64::MIN` stands for unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Maybe(i64);

impl Maybe {
    pub const UNKNOWN: Self = Self(i64::MIN);

    #[inline(always)]
    pub fn get(self) -> Option<i64> {
        (self != Self::UNKNOWN).then_some(self.0)
    }
}

impl Default for Maybe {
    fn default() -> Self {
        Self::UNKNOWN
    }
}

impl From<Option<i64>> for Maybe {
    #[inline(always)]
    fn from(value: Option<i64>) -> Self {
        value.map_or(Self::UNKNOWN, Self)
    }
}

/// An event as its file gives it, before kinds and trees.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Record {
    pub ts: i64,
    /// Never negative, and `ts + dur` does not overflow.
    pub dur: Maybe,
    /// Where the record starts in the text, for problems that are found after parsing.
    pub offset: u64,
    pub args: ArgsRef,
    pub label: LabelId,
    pub track: TrackId,
    pub detail: Option<StrId>,
    pub link: Option<LinkId>,
}

impl Record {
    /// An unknown duration counts as 0.
    #[inline(always)]
    pub fn end(&self) -> i64 {
        self.ts + self.dur.0.max(0)
    }
}

/// What ties an event to a device. Few events have a link, so links are kept apart from records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Link {
    pub device: Maybe,
    pub stream: Maybe,
    pub correlation: Maybe,
    /// The process within which `correlation` is unique, in a file of several processes. Where
    /// ranks were merged, it is the place from 1 in [`Trace::merged_ranks`].
    pub correlation_scope: u64,
    pub launch: Option<EventId>,
    pub op: Option<EventId>,
}

/// A process, thread, flow or async id as the file spells it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum RawId {
    #[default]
    Absent,
    Number(i64),
    Text(StrId),
}

/// What async records nest and pair within, in place of their thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AsyncLane {
    pub cat: Option<StrId>,
    pub scope: Option<StrId>,
    pub id: RawId,
    /// Set if the id is unique only within this process.
    pub process: Option<RawId>,
}

/// The process and thread of a record, and for an async record its lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Track {
    pub pid: RawId,
    pub tid: RawId,
    pub async_lane: Option<AsyncLane>,
}

/// A track with its ids and names resolved.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Thread {
    pub pid: Option<i64>,
    pub tid: Option<i64>,
    pub process: Option<StrId>,
    pub name: Option<StrId>,
    /// Events of one lane nest in one another.
    pub lane: u32,
}

/// An event's place in its tree.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Node {
    pub record: u32,
    /// A copy of `Record::label`, so that a filter on name or category reads only `nodes`.
    pub label: LabelId,
    pub depth: u32,
    pub parent: Option<EventId>,
    pub last_descendant: EventId,
}

/// The start, a step or the finish of a flow.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FlowMark {
    pub ts: i64,
    pub offset: u64,
    pub id: RawId,
    pub label: LabelId,
    pub track: TrackId,
    /// Whether the mark binds to the next event rather than to the event around it.
    pub binds_forward: bool,
}

/// A part of a flow whose event the file names itself.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BoundMark {
    pub id: u64,
    pub ts: i64,
    /// The event's place among the records; `None` for an end that closed nothing.
    pub record: Option<u32>,
    pub ends_flow: bool,
}
