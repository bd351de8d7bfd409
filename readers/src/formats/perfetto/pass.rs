//! One walk through the packets of a file.

use std::ops::ControlFlow;

use foldhash::HashMap;

use super::annotations::{Annotations, Key};
use super::clocks::{Clocks, Snapshot};
use super::event::{Event, sort};
use super::lanes::Lanes;
use super::packets::{self, Packet, Visitor};
use super::sequence::{Sequence, State, Texts};
use super::tracks::Tracks;
use super::{Plan, rocprof};
use crate::input::{Input, Limits, RecordLimits};
use crate::model::{ArgsRef, Draft, Kind, LabelId, Link, LinkId, Maybe, Record, StrId};
use crate::options::DecodeOptions;
use crate::problem::{Code, Result};
use crate::protobuf::{Fields, Parsed, Value};

const UNREAD: &str = "packets other than track events, such as ftrace, samples and logs, are not read; \
                      query them with Perfetto's trace_processor";
const UNKNOWN_ID: &str = "an interned id is not known, or JSON text does not parse; \
                          that name or text is NULL, and such JSON is kept as text";
const NO_TIME: &str =
    "an event without a timestamp, or on a clock that no snapshot ties to the trace's, is skipped";

/// The memory is counted once in so many packets. Those that add much are counted at once.
const PACKETS_PER_CHECK: u64 = 256;

/// A phase, a category and a name.
type LabelKey = (u8, Option<StrId>, Option<StrId>);

pub(super) enum Outcome {
    Read {
        draft: Box<Draft>,
        is_rocprofs: bool,
    },
    /// The plan has been changed.
    Again,
}

pub(super) struct Pass<'a> {
    plan: &'a mut Plan,
    limits: (&'a Limits, RecordLimits<'a>),
    draft: Draft,
    clocks: Clocks,
    tracks: Tracks,
    lanes: Lanes,
    event: Event,
    sequences: Vec<Sequence>,
    sequence_places: HashMap<u64, usize>,
    /// The id and the place of the sequence of the packet before.
    last_sequence: Option<(u64, usize)>,
    sequence_bytes: usize,
    /// Each label, and its kind if the trace is rocprofv3's.
    labels: HashMap<LabelKey, (LabelId, Option<Kind>)>,
    joined_categories: HashMap<Vec<StrId>, StrId>,
    packet_count: u64,
    has_discarded_chunks: bool,
    is_rocprofs: bool,
}

impl<'a> Pass<'a> {
    pub fn new(plan: &'a mut Plan, options: &'a DecodeOptions) -> Self {
        let mut draft = Draft::default();
        draft.args.were_dropped = !plan.keeps_args;
        Self {
            limits: (&options.limits, options.limits.per_record()),
            clocks: plan.clocks.clone().unwrap_or_default(),
            tracks: Tracks::default(),
            lanes: Lanes::new(plan.pairs_late),
            event: Event::new(Annotations::new(plan.keeps_args, &mut draft.strings)),
            sequences: Vec::new(),
            sequence_places: HashMap::default(),
            last_sequence: None,
            sequence_bytes: 0,
            labels: HashMap::default(),
            joined_categories: HashMap::default(),
            packet_count: 0,
            has_discarded_chunks: false,
            is_rocprofs: false,
            draft,
            plan,
        }
    }

    pub fn read(mut self, input: &Input) -> Result<Outcome> {
        packets::read(input, self.limits.0, &mut self)?;
        if self.lacks_args() {
            self.plan.keeps_args = true;
            return Ok(Outcome::Again);
        }
        let Self { plan, mut draft, clocks, tracks, lanes, is_rocprofs, .. } = self;
        if clocks.is_stale && !lanes.has_failed {
            plan.clocks = Some(clocks.completed());
            return Ok(Outcome::Again);
        }
        if lanes.has_failed || !lanes.resolve(&tracks.resolve(&mut draft), &mut draft) {
            plan.pairs_late = true;
            return Ok(Outcome::Again);
        }
        draft.info.base_time_ns = clocks.base_time_ns();
        draft.require_events()?;
        Ok(Outcome::Read { draft: Box::new(draft), is_rocprofs })
    }

    fn lacks_args(&self) -> bool {
        self.event.annotations.has_telling_key && !self.plan.keeps_args
    }

    fn bytes_held(&self) -> usize {
        self.draft.peak_bytes()
            + self.clocks.bytes_held()
            + self.tracks.bytes_held()
            + self.lanes.bytes_held()
            + size_of_val(&*self.sequences)
            + self.sequence_bytes
    }

    /// The place of a packet's sequence, once its flags have been applied.
    #[inline(always)]
    fn sequence_of(&mut self, packet: &Packet<'_>, offset: u64) -> usize {
        let next = self.sequences.len();
        let place = match self.last_sequence {
            Some((id, place)) if id == packet.sequence => place,
            _ => *self.sequence_places.entry(packet.sequence).or_insert(next),
        };
        self.last_sequence = Some((packet.sequence, place));
        if place == next {
            self.sequences.push(Sequence::default());
        }
        let sequence = &mut self.sequences[place];
        if packet.follows_loss {
            sequence.is_sound = false;
            // Every sequence starts so.
            if place != next && !packet.starts_sequence {
                self.draft.problems.report(Code::LostPackets, offset);
            }
        }
        if packet.clears_state {
            self.sequence_bytes -= sequence.state.bytes;
            (sequence.state, sequence.is_sound) = (State::default(), true);
        }
        place
    }

    #[inline(always)]
    fn add(&mut self, packet: &Packet<'_>, offset: u64) -> Parsed<()> {
        let place = self.sequence_of(packet, offset);
        if packet.has_unread_data {
            self.draft.problems.explain(Code::UnreadData, Some(offset), UNREAD);
        }
        let described = match packet.interned.or(packet.defaults).or(packet.track) {
            Some(_) => self.describe(packet, place, offset),
            None => Ok(()),
        };
        let Sequence { state, clocks, is_sound } = &mut self.sequences[place];
        let clock = packet.clock.or(state.defaults.clock);
        let time = packet.timestamp.and_then(|timestamp| clocks.advance(clock, timestamp));
        described?;
        // Once the clocks are stale, only the rest of the snapshots is of use.
        if let Some(event) = packet.event.filter(|_| !self.clocks.is_stale) {
            if packet.needs_state && !*is_sound {
                self.draft.problems.report(Code::LostPackets, offset);
                return Ok(());
            }
            let ts = time.and_then(|time| clocks.resolve(time, &mut self.clocks));
            self.add_event(event, place, ts, offset)?;
        }
        if let Some(snapshot) = packet.snapshot {
            let snapshot = Snapshot::parse(snapshot)?;
            self.sequence_bytes += self.sequences[place].clocks.add(&snapshot);
            self.clocks.add(&snapshot);
        }
        packet.statistics.map_or(Ok(()), |statistics| self.note_full_buffers(statistics, offset))
    }

    fn describe(&mut self, packet: &Packet<'_>, place: usize, offset: u64) -> Parsed<()> {
        let (state, mut texts) =
            (&mut self.sequences[place].state, Texts::new(&mut self.draft.strings));
        let bytes_before = state.bytes;
        let outcome = (packet.interned.map_or(Ok(()), |data| state.intern(data, &mut texts)))
            .and(packet.defaults.map_or(Ok(()), |defaults| state.set_defaults(defaults)))
            .and(packet.track.map_or(Ok(()), |track| self.tracks.describe(track, &mut texts)));
        self.sequence_bytes += state.bytes - bytes_before;
        if texts.was_repaired {
            self.draft.problems.report(Code::BadString, offset);
        }
        outcome
    }

    /// Statistics are written again and again, so a full buffer counts once.
    fn note_full_buffers(&mut self, statistics: &[u8], offset: u64) -> Parsed<()> {
        for field in Fields(statistics) {
            if let (1, Value::Bytes(buffer)) = field?
                && Fields(buffer).integers::<18>()?[17] > Some(0)
                && !std::mem::replace(&mut self.has_discarded_chunks, true)
            {
                self.draft.problems.report(Code::LostPackets, offset);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn add_event(
        &mut self,
        bytes: &[u8],
        place: usize,
        ts: Option<i64>,
        offset: u64,
    ) -> Parsed<()> {
        let (state, mut texts) =
            (&self.sequences[place].state, Texts::new(&mut self.draft.strings));
        self.event.parse(bytes, state, &mut texts)?;
        let (problems, event) = (&mut self.draft.problems, &self.event);
        if texts.was_repaired {
            problems.report(Code::BadString, offset);
        }
        if event.annotations.has_bad_value {
            problems.explain(Code::BadValue, Some(offset), UNKNOWN_ID);
        }
        let (phase, is_counter) = (event.phase(), event.sort == sort::COUNTER);
        let is_known = phase.is_some() || is_counter;
        if !is_known {
            problems.report(Code::UnsupportedPhase, offset);
        }
        let Some(ts) = ts else {
            if is_known {
                problems.explain(Code::BadTime, Some(offset), NO_TIME);
            }
            return Ok(());
        };
        let track = event.track.or(state.defaults.track).unwrap_or(0);
        if is_counter || event.counter_values.iter().any(|values| !values.is_empty()) {
            self.add_samples(place, is_counter.then_some(track), ts, offset);
        }
        if let Some(ph) = phase {
            self.add_record(ph, track, ts, offset);
        }
        Ok(())
    }

    /// `own_track` is set for a counter event. Any event may have extra values.
    fn add_samples(&mut self, place: usize, own_track: Option<u64>, ts: i64, offset: u64) {
        let (State { defaults, sums, .. }, event) = (&mut self.sequences[place].state, &self.event);
        let mut add = |track: Option<u64>, value: Option<f64>| match track
            .zip(value.filter(|it| it.is_finite()))
        {
            Some((track, value)) => {
                let sum = sums.entry(track).and_modify(|sum| *sum += value).or_insert(value);
                self.tracks.add_sample(track, ts, value, *sum);
            }
            None => {
                let message =
                    "a counter value that is absent, not finite or without a track is skipped";
                self.draft.problems.explain(Code::BadCounter, Some(offset), message);
            }
        };
        if own_track.is_some() {
            add(own_track, event.value);
        }
        let readers: [fn(u64) -> f64; 2] = [|bits| bits.cast_signed() as f64, f64::from_bits];
        for (sort, read) in readers.into_iter().enumerate() {
            let listed = &event.counter_tracks[sort];
            let tracks = if listed.is_empty() { &defaults.counter_tracks[sort] } else { listed };
            for (at, &bits) in event.counter_values[sort].iter().enumerate() {
                add(tracks.get(at).copied(), Some(read(bits)));
            }
        }
    }

    #[inline(always)]
    fn category(&mut self) -> Option<StrId> {
        let (categories, strings) = (&self.event.categories, &mut self.draft.strings);
        if categories.len() < 2 {
            return categories.first().copied();
        }
        self.joined_categories.get(categories).copied().or_else(|| {
            let texts: Vec<_> = categories.iter().map(|&id| strings.strings.get(id)).collect();
            let joined = strings.intern(&texts.join(","));
            self.sequence_bytes += 64 + size_of_val(&**categories);
            Some(*self.joined_categories.entry(categories.clone()).or_insert(joined))
        })
    }

    #[inline(always)]
    fn add_record(&mut self, ph: u8, track: u64, ts: i64, offset: u64) {
        // An end closes the latest begin whatever its name, unless it is a legacy event.
        let key = match self.event.sort {
            sort::END => (ph, None, None),
            _ => (ph, self.category(), self.event.name),
        };
        let (label, rocprof_kind) = *self.labels.entry(key).or_insert_with(|| {
            let label = self.draft.label_of_ids(key.0, key.1, key.2);
            (label, rocprof::kind_of(&self.draft, label))
        });
        let link = self.event.annotations.has_numbers.then(|| self.link(rocprof_kind)).flatten();
        let Event { annotations, legacy, flows, .. } = &mut self.event;
        let dur = match ph {
            b'i' | b'I' | b'R' | b'n' => Some(0).into(),
            b'X' => {
                let dur = legacy.and_then(|legacy| legacy.dur_us?.checked_mul(1000));
                let dur = dur.filter(|&dur| dur >= 0 && ts.checked_add(dur).is_some());
                if dur.is_none() {
                    self.draft.problems.report(Code::BadDuration, offset);
                }
                dur.into()
            }
            _ => Maybe::UNKNOWN,
        };
        let args = annotations.finish().map_or(ArgsRef::NONE, |json| self.draft.args.push(json));
        let track = self.lanes.lane(self.tracks.place(track), ph, key.1, legacy.as_ref());
        let record =
            Record { ts, dur, offset, args, label, track, detail: annotations.detail, link };
        self.lanes.add(ph, record, flows, &mut self.draft);
    }

    fn link(&mut self, rocprof_kind: Option<Kind>) -> Option<LinkId> {
        let annotations = &mut self.event.annotations;
        let has_rocprofs_id = annotations.number(Key::RocprofCorrelation).is_some();
        self.is_rocprofs |= has_rocprofs_id && rocprof_kind.is_some();
        let of_rocprof = rocprof_kind.map(|kind| rocprof::link(kind, annotations));
        let link = of_rocprof.filter(|link| *link != Link::default()).unwrap_or_else(|| {
            let keys = [Key::Device, Key::Stream, Key::Correlation];
            let [device, stream, correlation] = keys.map(|key| annotations.number(key).into());
            Link { device, stream, correlation, ..Link::default() }
        });
        (link != Link::default()).then(|| self.draft.link(link))
    }
}

impl Visitor for Pass<'_> {
    #[inline(always)]
    fn visit(&mut self, packet: Parsed<&Packet<'_>>, offset: u64) -> Result<ControlFlow<()>> {
        let bytes_before = self.draft.args.heap_bytes() + self.draft.strings.strings.heap_bytes();
        if packet.and_then(|packet| self.add(packet, offset)).is_err() {
            let message =
                "a packet that does not parse or unpack, or is nested too deeply, is skipped";
            self.draft.problems.explain(Code::BadRecord, Some(offset), message);
        }
        let bytes = self.draft.args.heap_bytes() + self.draft.strings.strings.heap_bytes();
        if self.packet_count.is_multiple_of(PACKETS_PER_CHECK) || bytes != bytes_before {
            self.limits.1.checkpoint(self.bytes_held())?;
        }
        self.packet_count += 1;
        let is_in_vain = self.lanes.has_failed || self.lacks_args();
        Ok(if is_in_vain { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    fn end_early(&mut self, code: Code, offset: u64) {
        self.draft.problems.report(code, offset);
    }
}
