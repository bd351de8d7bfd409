//! One event of a finished trace, as the columns of `events` show it.

use std::borrow::Cow;

use super::{ArgsStore, BusyTime, EventId, Kind, Label, Link, Node, Record, StrId, Thread, Trace};
use crate::json::Json;

/// A view of one event.
#[derive(Clone, Copy)]
pub struct Event<'a> {
    trace: &'a Trace,
    pub id: EventId,
}

impl<'a> Event<'a> {
    #[inline(always)]
    pub(super) fn new(trace: &'a Trace, id: EventId) -> Self {
        Self { trace, id }
    }

    #[inline(always)]
    fn node(self) -> &'a Node {
        &self.trace.nodes[self.id.index()]
    }

    #[inline(always)]
    pub(crate) fn record(self) -> &'a Record {
        &self.trace.records[self.position()]
    }

    #[inline(always)]
    pub(crate) fn thread(self) -> &'a Thread {
        &self.trace.threads[self.record().track.index()]
    }

    #[inline(always)]
    pub(crate) fn link(self) -> Option<&'a Link> {
        self.record().link.map(|link| &self.trace.links[link.index()])
    }

    #[inline(always)]
    fn text(self, id: Option<StrId>) -> Option<&'a str> {
        id.map(|id| self.trace.string(id))
    }

    /// The event's place in the file, counted in events.
    #[inline(always)]
    pub fn position(self) -> usize {
        self.node().record as usize
    }

    /// The index of the event's label in [`Trace::labels`].
    #[inline(always)]
    pub fn label_index(self) -> usize {
        self.node().label.index()
    }

    #[inline(always)]
    pub fn label(self) -> &'a Label {
        &self.trace.labels[self.label_index()]
    }

    #[inline]
    pub fn cat(self) -> Option<&'a str> {
        self.text(self.label().cat)
    }

    #[inline]
    pub fn name(self) -> Option<&'a str> {
        self.text(self.label().name)
    }

    #[inline]
    pub fn kind(self) -> Kind {
        self.trace.kinds[self.id.index()]
    }

    #[inline]
    pub fn ts(self) -> i64 {
        self.record().ts
    }

    #[inline]
    pub fn dur(self) -> Option<i64> {
        self.record().dur.get()
    }

    /// An unknown duration counts as 0.
    #[inline]
    pub fn end(self) -> i64 {
        self.record().end()
    }

    /// `dur` less the time that the children cover. It is not stored: asking for it of every event
    /// visits each event only once, as a child.
    pub fn self_dur(self) -> Option<i64> {
        let covered = if self.trace.info.family.is_llvm() {
            self.children().filter_map(Self::dur).fold(0, i64::saturating_add)
        } else {
            self.children().map(|child| (child.ts(), child.end())).collect::<BusyTime>().total()
        };
        Some((self.dur()? - covered).max(0))
    }

    #[inline]
    pub fn pid(self) -> Option<i64> {
        self.thread().pid
    }

    #[inline]
    pub fn tid(self) -> Option<i64> {
        self.thread().tid
    }

    pub fn process_name(self) -> Option<&'a str> {
        self.text(self.thread().process)
    }

    pub fn thread_name(self) -> Option<&'a str> {
        self.text(self.thread().name)
    }

    #[inline]
    pub fn depth(self) -> u32 {
        self.node().depth
    }

    #[inline]
    pub fn parent(self) -> Option<Self> {
        self.node().parent.map(|id| self.trace.event(id))
    }

    /// Innermost first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |event| event.parent())
    }

    #[inline]
    pub fn last_descendant(self) -> EventId {
        self.node().last_descendant
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let after = move |id: EventId| {
            (id < self.last_descendant()).then(|| self.trace.event(EventId::new(id.index() + 1)))
        };
        std::iter::successors(after(self.id), move |child| after(child.last_descendant()))
    }

    #[inline]
    pub fn launch(self) -> Option<Self> {
        Some(self.trace.event(self.link()?.launch?))
    }

    #[inline]
    pub fn op(self) -> Option<Self> {
        Some(self.trace.event(self.link()?.op?))
    }

    #[inline]
    pub fn device(self) -> Option<i64> {
        self.link()?.device.get()
    }

    #[inline]
    pub fn stream(self) -> Option<i64> {
        self.link()?.stream.get()
    }

    #[inline]
    pub fn correlation(self) -> Option<i64> {
        self.link()?.correlation.get()
    }

    /// For device work: the rank that ran it.
    pub fn rank(self) -> Option<i64> {
        if self.trace.merged_ranks.is_empty() {
            return self.trace.info.rank;
        }
        let place = self.link()?.correlation_scope.checked_sub(1)?;
        self.trace.merged_ranks.get(place as usize).copied()
    }

    #[inline]
    pub fn detail_id(self) -> Option<StrId> {
        self.record().detail
    }

    #[inline]
    pub fn detail(self) -> Option<&'a str> {
        self.text(self.detail_id())
    }

    fn all_args(self) -> &'a ArgsStore {
        debug_assert!(!self.trace.args.were_dropped, "a column reads args without saying so");
        &self.trace.args
    }

    /// All of `args` as JSON text, on one line.
    pub fn args(self) -> Option<Cow<'a, str>> {
        let whole = self.all_args().whole(self.record().args, self.detail());
        match whole {
            Cow::Borrowed([]) => None,
            Cow::Borrowed(text) if memchr::memchr(b'\n', text).is_none() => {
                Some(simdutf8::basic::from_utf8(text).ok()?.into())
            }
            // A line break in valid JSON is never inside a string.
            _ => Some(
                simdutf8::basic::from_utf8(&whole)
                    .ok()?
                    .lines()
                    .map(str::trim_ascii)
                    .collect::<String>()
                    .into(),
            ),
        }
    }

    /// The keys and values of `args`, for one walk that finds several.
    pub(crate) fn arg_members(self) -> impl Iterator<Item = (Json<'a>, Json<'a>)> {
        self.all_args().get(self.record().args).members()
    }

    /// One member of `args` other than `detail`.
    pub(crate) fn arg(self, key: &str) -> Json<'a> {
        self.all_args().get(self.record().args).get(key)
    }

    /// A member of `args` that is a whole number, quoted or not.
    pub fn integer_arg(self, key: &str) -> Option<i64> {
        self.arg(key).integer()
    }

    /// A member of `args`: the content of a string, or the JSON text of any other value.
    pub fn text_arg(self, key: &str) -> Option<Cow<'a, str>> {
        self.arg(key).text()
    }
}
