//! Puts records on their lanes, and joins begins with their ends.
//!
//! An end is mostly joined as it comes, and never stored. That gives what [`pairs`] would, unless a
//! lane's records neither pair in file order nor are sorted by time.

use foldhash::HashMap;

use super::event::Legacy;
use super::tracks::Place;
use crate::formats::pairs;
use crate::model::{AsyncLane, BoundMark, Draft, RawId, Record, StrId, Track, TrackId};
use crate::problem::Code;

/// A track, and what a legacy event puts in place of its ids.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    track: Place,
    pid: Option<i64>,
    tid: Option<i64>,
    /// Here `process` only says whether the id is local.
    async_lane: Option<AsyncLane>,
}

struct Lane {
    key: Key,
    /// The records of its open begins.
    open: Vec<u32>,
    /// The time of its latest begin or end.
    last_ts: Option<i64>,
    is_sorted: bool,
    is_consistent: bool,
}

/// Until [`Self::resolve`], the `track` of a record is a place in here.
#[derive(Default)]
pub(super) struct Lanes {
    pairs_late: bool,
    /// Set when records must be paired late, and were not.
    pub has_failed: bool,
    all: Vec<Lane>,
    /// Indexed by track.
    plain: Vec<Option<TrackId>>,
    others: HashMap<Key, TrackId>,
    ends: Vec<Record>,
    /// For each of `ends`, the number of records before it.
    records_before: Vec<u32>,
    /// The places of flow marks, each with that of its end.
    marks_of_ends: Vec<(usize, usize)>,
}

impl Lanes {
    pub fn new(pairs_late: bool) -> Self {
        Self { pairs_late, ..Self::default() }
    }

    pub fn bytes_held(&self) -> usize {
        // Pairing late takes twice an end's size again.
        2 * size_of_val(&*self.all) + 3 * size_of_val(&*self.ends)
    }

    fn add_lane(all: &mut Vec<Lane>, key: Key) -> TrackId {
        all.push(Lane {
            key,
            open: Vec::new(),
            last_ts: None,
            is_sorted: true,
            is_consistent: true,
        });
        TrackId::new(all.len() - 1)
    }

    #[inline]
    pub fn lane(
        &mut self,
        track: Place,
        ph: u8,
        cat: Option<StrId>,
        legacy: Option<&Legacy>,
    ) -> TrackId {
        let plain = Key { track, pid: None, tid: None, async_lane: None };
        if let Some(legacy) = legacy {
            let async_lane = matches!(ph, b'b' | b'e' | b'n' | b'S' | b'F').then(|| AsyncLane {
                cat,
                scope: legacy.scope,
                id: legacy.id.map_or(RawId::Absent, |id| RawId::Number(id.cast_signed())),
                process: legacy.is_id_local.then_some(RawId::Absent),
            });
            let key = Key { track, pid: legacy.pid, tid: legacy.tid, async_lane };
            if key != plain {
                return *self
                    .others
                    .entry(key)
                    .or_insert_with(|| Self::add_lane(&mut self.all, key));
            }
        }
        if self.plain.len() <= track as usize {
            self.plain.resize(track as usize + 1, None);
        }
        *self.plain[track as usize].get_or_insert_with(|| Self::add_lane(&mut self.all, plain))
    }

    /// `flows` are the ids of the flows that go on, and of those that end here.
    #[inline]
    pub fn add(&mut self, ph: u8, record: Record, flows: &[Vec<u64>; 2], draft: &mut Draft) {
        let is_late = matches!(ph, b'e' | b'F') || ph == b'E' && self.pairs_late;
        let place = if is_late {
            self.ends.push(record);
            self.records_before.push(draft.records.len() as u32);
            None
        } else if ph == b'E' {
            self.close(&record, draft)
        } else {
            if ph == b'B' && !self.pairs_late {
                self.open(&record, draft);
            }
            draft.records.push(record);
            Some(draft.records.len() as u32 - 1)
        };
        for (ids, ends_flow) in flows.iter().zip([false, true]) {
            for &id in ids {
                self.marks_of_ends
                    .extend(is_late.then(|| (draft.bound_marks.len(), self.ends.len() - 1)));
                draft.bound_marks.push(BoundMark { id, ts: record.ts, record: place, ends_flow });
            }
        }
    }

    /// Notes a begin or an end, and whether it agrees with the lane's open begins.
    #[inline(always)]
    fn note(&mut self, record: &Record, fits: bool) {
        let lane = &mut self.all[record.track.index()];
        lane.is_sorted &= lane.last_ts.replace(record.ts) <= Some(record.ts);
        lane.is_consistent &= fits;
        self.has_failed |= !lane.is_sorted && !lane.is_consistent;
    }

    #[inline(always)]
    fn open(&mut self, begin: &Record, draft: &Draft) {
        let open = &mut self.all[begin.track.index()].open;
        let fits = open.last().is_none_or(|&outer| draft.records[outer as usize].ts <= begin.ts);
        open.push(draft.records.len() as u32);
        self.note(begin, fits);
    }

    #[inline(always)]
    fn close(&mut self, end: &Record, draft: &mut Draft) -> Option<u32> {
        let place = self.all[end.track.index()].open.pop();
        let begin = place.map(|place| &draft.records[place as usize]);
        let fits = begin.is_some_and(|begin| begin.ts <= end.ts);
        self.note(end, fits);
        // Only a legacy end has a name, and it may be that of an earlier begin.
        let name = |record: &Record| draft.labels[record.label.index()].name;
        self.has_failed |=
            name(end).is_some() && begin.is_some_and(|begin| name(begin) != name(end));
        match place {
            Some(place) if fits => pairs::join(draft, place as usize, end),
            _ => draft.problems.report(Code::UnmatchedEnd, end.offset),
        }
        place
    }

    /// `threads` has the `pid` and `tid` of each track. Returns false if two lanes that were paired
    /// apart turn out to be one.
    pub fn resolve(mut self, threads: &[(RawId, RawId)], draft: &mut Draft) -> bool {
        let track = |lane: &Lane| {
            let (Key { track, pid, tid, async_lane }, number) = (lane.key, RawId::Number);
            let (own_pid, own_tid) = threads[track as usize];
            let (pid, tid) = (pid.map_or(own_pid, number), tid.map_or(own_tid, number));
            let async_lane =
                async_lane.map(|lane| AsyncLane { process: lane.process.map(|_| pid), ..lane });
            draft.track(Track { pid, tid, async_lane })
        };
        let tracks: Vec<_> = self.all.iter().map(track).collect();
        let mut is_paired = vec![false; draft.tracks.len()];
        let mut paired = self.all.iter().zip(&tracks).filter(|(lane, _)| lane.last_ts.is_some());
        if paired.any(|(_, track)| std::mem::replace(&mut is_paired[track.index()], true)) {
            return false;
        }
        for record in draft.records.iter_mut().chain(&mut self.ends) {
            record.track = tracks[record.track.index()];
        }
        let mut begins = vec![None; self.ends.len()];
        pairs::close_in_order(draft, &self.ends, &self.records_before, |begin, end| {
            begins[end] = Some(begin as u32);
        });
        for (mark, end) in self.marks_of_ends {
            draft.bound_marks[mark].record = begins[end];
        }
        true
    }
}
