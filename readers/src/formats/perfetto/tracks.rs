//! Tracks, and the samples of those that are counters. A track may be described anywhere in the file,
//! so its ids and names are worked out at the end.

use foldhash::{HashMap, HashSet};

use super::sequence::Texts;
use crate::model::{self, Counter, Draft, RawId, StrId};
use crate::protobuf::{Fields, Parsed, Value};

/// A place in [`Tracks`].
pub(super) type Place = u32;

/// For each field, the last description wins.
#[derive(Clone, Copy, Default)]
struct Description {
    parent: Option<u64>,
    name: Option<StrId>,
    pid: Option<i64>,
    tid: Option<i64>,
    thread_name: Option<StrId>,
    counter_sort: u64,
    multiplier: Option<i64>,
    is_incremental: bool,
}

/// The nearest process and the nearest thread among a track and its ancestors.
#[derive(Clone, Copy, Default)]
struct Owner {
    pid: Option<i64>,
    tid: Option<i64>,
}

struct Sample {
    ts: i64,
    value: f64,
    /// The value, in case the track turns out to be incremental.
    sum: f64,
    track: Place,
}

#[derive(Default)]
pub(super) struct Tracks {
    places: HashMap<u64, Place>,
    all: Vec<Description>,
    process_names: HashMap<i64, StrId>,
    samples: Vec<Sample>,
}

impl Tracks {
    #[inline]
    pub fn place(&mut self, uuid: u64) -> Place {
        *self.places.entry(uuid).or_insert_with(|| {
            self.all.push(Description::default());
            self.all.len() as Place - 1
        })
    }

    pub fn bytes_held(&self) -> usize {
        2 * size_of_val(&*self.all) + size_of_val(&*self.samples)
    }

    pub fn add_sample(&mut self, uuid: u64, ts: i64, value: f64, sum: f64) {
        let track = self.place(uuid);
        self.samples.push(Sample { ts, value, sum, track });
    }

    pub fn describe(&mut self, bytes: &[u8], texts: &mut Texts<'_>) -> Parsed<()> {
        let place = self.place(Fields(bytes).integers::<1>()?[0].unwrap_or(0)) as usize;
        let mut track = self.all[place];
        let signed = |number: Option<u64>| number.map(u64::cast_signed);
        for field in Fields(bytes) {
            match field? {
                (5, Value::Varint(parent)) => track.parent = Some(parent),
                (2 | 10 | 13, Value::Bytes(name)) => track.name = Some(texts.intern(name)),
                (3, Value::Bytes(process)) => {
                    track.pid = signed(Fields(process).integers::<1>()?[0]).or(track.pid);
                    let name = Fields(process).first_bytes(6).or(Fields(process).first_bytes(2));
                    self.process_names.extend(track.pid.zip(name.map(|name| texts.intern(name))));
                }
                (4, Value::Bytes(thread)) => {
                    let [pid, tid] = Fields(thread).integers()?.map(signed);
                    (track.pid, track.tid) = (pid.or(track.pid), tid.or(track.tid));
                    let name = Fields(thread).first_bytes(5).map(|name| texts.intern(name));
                    track.thread_name = name.or(track.thread_name);
                }
                (8, Value::Bytes(counter)) => {
                    let [sort, _, _, multiplier, is_incremental] = Fields(counter).integers()?;
                    track.counter_sort = sort.unwrap_or(track.counter_sort);
                    track.multiplier = signed(multiplier).or(track.multiplier);
                    track.is_incremental =
                        is_incremental.map_or(track.is_incremental, |truth| truth != 0);
                }
                _ => {}
            }
        }
        self.all[place] = track;
        Ok(())
    }

    /// Indexed by track. Each is walked once, however long its line of ancestors.
    fn owners(&self) -> Vec<Owner> {
        let mut owners: Vec<Option<Owner>> = vec![None; self.all.len()];
        let mut is_seen = vec![false; self.all.len()];
        let below = |above: Owner, &place: &usize| {
            let track: &Description = &self.all[place];
            Owner { pid: track.pid.or(above.pid), tid: track.tid.or(above.tid) }
        };
        for first in 0..self.all.len() {
            let (mut line, mut next) = (Vec::new(), Some(first));
            while let Some(place) =
                next.filter(|&place| !std::mem::replace(&mut is_seen[place], true))
            {
                line.push(place);
                next =
                    self.all[place].parent.and_then(|uuid| Some(*self.places.get(&uuid)? as usize));
            }
            // A track that was seen and has no owner yet starts a circle.
            let of_circle = |start| {
                let circle: Vec<_> =
                    line.iter().copied().skip_while(|&place| place != start).collect();
                circle.iter().rev().fold(Owner::default(), below)
            };
            let mut owner =
                next.map(|top| owners[top].unwrap_or_else(|| of_circle(top))).unwrap_or_default();
            for place in line.iter().rev() {
                owner = below(owner, place);
                owners[*place] = Some(owner);
            }
        }
        owners.into_iter().flatten().collect()
    }

    /// Gives `draft` the names and the counters. Returns the `pid` and `tid` of each track.
    pub fn resolve(self, draft: &mut Draft) -> Vec<(RawId, RawId)> {
        let (owners, id) =
            (self.owners(), |number: Option<i64>| number.map_or(RawId::Absent, RawId::Number));
        let taken: HashSet<_> = self.all.iter().filter_map(|track| track.tid).collect();
        // -1 is left alone, as for the ids of Trace Event JSON that are text.
        let mut free = (2..).map(|number: i64| -number).filter(|number| !taken.contains(number));
        let thread = |(track, owner): (&Description, &Owner)| {
            let ids = (id(owner.pid), id(track.tid.or_else(|| free.next())));
            draft.thread_names.extend(track.thread_name.or(track.name).map(|name| (ids, name)));
            ids
        };
        let threads: Vec<_> = self.all.iter().zip(&owners).map(thread).collect();
        draft
            .process_names
            .extend(self.process_names.iter().map(|(&pid, &name)| (RawId::Number(pid), name)));

        let mut patterns = vec![None; self.all.len()];
        let counter = |Sample { ts, value, sum, track }| {
            let (track, owner, pattern) =
                (&self.all[track as usize], owners[track as usize], &mut patterns[track as usize]);
            let pattern = *pattern.get_or_insert_with(|| track.counter(owner, draft));
            let multiplier = track.multiplier.filter(|&factor| factor != 0).unwrap_or(1) as f64;
            Counter {
                ts,
                value: multiplier * if track.is_incremental { sum } else { value },
                ..pattern
            }
        };
        let counters = self.samples.into_iter().map(counter).collect();
        draft.counters = counters;
        threads
    }
}

impl Description {
    /// A row of this counter, without its time and value.
    fn counter(&self, owner: Owner, draft: &mut Draft) -> Counter {
        let built_in = match self.counter_sort {
            1 => Some("thread_time"),
            2 => Some("thread_instruction_count"),
            _ => None,
        };
        let pid = owner.pid.map_or(RawId::Absent, RawId::Number);
        Counter {
            ts: 0,
            value: 0.0,
            name: self.name.or_else(|| built_in.map(|name| draft.strings.intern(name))),
            series: draft.strings.intern(&owner.tid.map_or("value".into(), |tid| tid.to_string())),
            track: draft.track(model::Track { pid, tid: RawId::Absent, async_lane: None }),
        }
    }
}
