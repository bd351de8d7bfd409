//! A decoded trace, in the compact form in which it stays in memory.

mod args;
mod draft;
mod event;
mod kind;
mod strings;
mod trace;

use std::num::NonZeroU32;

pub(crate) use args::{ArgsRef, ArgsStore};
pub(crate) use draft::Draft;
pub use event::Event;
pub use kind::Kind;
pub use strings::SharedStrings;
pub(crate) use strings::{Interner, Strings};
pub use trace::{Counter, Label, Trace, TraceInfo};

macro_rules! index_types {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        // Stored plus one, so that an `Option` of it is 32 bits too.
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
    /// Where the record starts in the text, for problems that show only later.
    pub offset: u64,
    pub args: ArgsRef,
    pub label: LabelId,
    pub track: TrackId,
    pub detail: Option<StrId>,
    pub link: Option<LinkId>,
}

impl Record {
    /// An unknown duration counts as none.
    #[inline(always)]
    pub fn end(&self) -> i64 {
        self.ts + self.dur.0.max(0)
    }
}

/// What ties an event to a device. Few events have one, so it is kept apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Link {
    pub device: Maybe,
    pub stream: Maybe,
    pub correlation: Maybe,
    /// The process within which `correlation` is unique, in a file of several.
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
    /// The process, for an id that is confined to it.
    pub process: Option<RawId>,
}

/// Where a record lies.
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
    /// The record's, here too since filters on it would else visit every record.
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
    /// Whether it binds to the next event rather than the one around it.
    pub binds_forward: bool,
}
