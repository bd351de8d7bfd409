//! Gives each record its meaning, by its phase.

use super::fields::Field::*;
use super::fields::RecordFields;
use crate::json::number::micros_to_nanos;
use crate::json::simd::Portable;
use crate::json::{Json, overlay, scan};
use crate::model::{
    ArgsRef, AsyncLane, Counter, Draft, FlowMark, Kind, LabelId, Link, Maybe, RawId, Record, StrId,
    Track, TrackId,
};
use crate::problem::Code;

/// The records of a stretch of a file.
#[derive(Default)]
pub struct Collector {
    pub draft: Draft,
    /// The records that end a pair. The records that begin one are in the draft.
    pub ends: Vec<Record>,
    /// Indexed by record, up to the last one that states its kind.
    pub stated_kinds: Vec<Kind>,
    pub saw_shapes: bool,
    pub saw_phase: bool,
    pub saw_time: bool,
    /// Most records lie on the track of the record before. It is known by the text of its ids.
    last_track: Option<([ShortText; 2], TrackId)>,
    last_async_track: Option<TrackId>,
}

impl Collector {
    pub fn add(&mut self, fields: &RecordFields<'_>, offset: u64) {
        let ph = match fields[Ph].0 {
            [b'"', ph, b'"'] => *ph,
            _ if fields[Ph].is_string() => {
                <[u8; 1]>::try_from(&*fields[Ph].bytes()).map_or(0, |[ph]| ph)
            }
            _ if fields.has_members => return self.draft.problems.report(Code::BadRecord, offset),
            _ => return,
        };
        self.saw_phase = true;
        match ph {
            b'X' | b'B' | b'E' | b'i' | b'I' | b'R' | b'b' | b'e' | b'n' | b'S' | b'F' => {}
            b's' | b't' | b'f' | b'C' => {}
            b'M' => return self.add_name(fields),
            _ => return self.draft.problems.report(Code::UnsupportedPhase, offset),
        }
        let Some(ts) = micros_to_nanos(fields[Ts].unquoted()) else {
            return self.draft.problems.report(Code::BadTime, offset);
        };
        self.saw_time = true;
        if ph == b'C' {
            return self.add_counter(fields, ts, offset);
        }
        let label = self.label(ph, fields);
        let track = match ph {
            b'b' | b'e' | b'n' | b'S' | b'F' => self.async_track(fields, label),
            _ => self.thread_track(fields),
        };
        let dur = match ph {
            b'X' => self.duration(fields, ts, offset),
            b's' | b't' | b'f' => {
                let id = self.any_id(fields).0;
                let binds_forward = ph == b'f' && fields[Bp].unquoted() != b"e";
                return self.draft.flow_marks.push(FlowMark {
                    ts,
                    offset,
                    id,
                    label,
                    track,
                    binds_forward,
                });
            }
            b'i' | b'I' | b'R' | b'n' => Some(0).into(),
            _ => Maybe::UNKNOWN,
        };
        let mut record =
            Record { ts, dur, offset, args: ArgsRef::NONE, label, track, detail: None, link: None };
        if fields[Attr].is_known() {
            self.add_attributes(fields, &mut record);
        } else {
            self.add_args(fields, &mut record);
        }
        match ph {
            b'E' | b'e' | b'F' => self.ends.push(record),
            _ if fields[Stated].is_known() => self.add_stated(fields[Stated], record),
            _ => self.draft.records.push(record),
        }
    }

    /// No dialect could tell the kind and the device of a row that came from another format.
    #[inline(never)]
    fn add_stated(&mut self, stated: Json<'_>, mut record: Record) {
        let kind = stated.get("kind").text().and_then(|kind| kind.parse().ok());
        let kind: Kind = kind.unwrap_or(Kind::Other);
        self.stated_kinds.resize(self.draft.records.len(), Kind::Other);
        self.stated_kinds.push(kind);
        let [device, stream] = ["device", "stream"].map(|key| stated.get(key).integer());
        if kind.is_on_device() || device.or(stream).is_some() {
            record.link.get_or_insert_with(|| self.draft.link(Link::default()));
        }
        if let Some(link) = record.link {
            let link = &mut self.draft.links[link.index()];
            // A host event's `args` may name a device too, but the event is not on it.
            let of_args = |value: Maybe| value.get().filter(|_| kind.is_on_device());
            link.device = device.or(of_args(link.device)).into();
            link.stream = stream.or(of_args(link.stream)).into();
        }
        self.draft.records.push(record);
    }

    #[inline(always)]
    fn label(&mut self, ph: u8, fields: &RecordFields<'_>) -> LabelId {
        let [cat, name] =
            [fields[Cat], fields[Name]].map(|field| field.is_known().then_some(field));
        if fields.escaped {
            self.draft.label(ph, cat.map(Json::bytes).as_deref(), name.map(Json::bytes).as_deref())
        } else {
            self.draft.label(ph, cat.map(Json::unquoted), name.map(Json::unquoted))
        }
    }

    #[inline(always)]
    fn duration(&mut self, fields: &RecordFields<'_>, ts: i64, offset: u64) -> Maybe {
        let dur = micros_to_nanos(fields[Dur].unquoted())
            .filter(|&dur| dur >= 0 && ts.checked_add(dur).is_some());
        if dur.is_none() {
            self.draft.problems.report(Code::BadDuration, offset);
        }
        dur.into()
    }

    fn string(&mut self, value: Json<'_>) -> Option<StrId> {
        value.is_known().then(|| self.draft.strings.intern_utf8(&value.bytes()))
    }

    #[inline(always)]
    fn raw_id(&mut self, value: Json<'_>) -> RawId {
        match value.integer() {
            Some(number) => RawId::Number(number),
            None => self.string(value).map_or(RawId::Absent, RawId::Text),
        }
    }

    /// The record's `id` or `id2`, and whether that is confined to its process.
    #[inline(always)]
    fn any_id(&mut self, fields: &RecordFields<'_>) -> (RawId, bool) {
        if fields[Id].is_known() || !fields[Id2].is_known() {
            return (self.raw_id(fields[Id]), false);
        }
        match fields[Id2].get("global") {
            global if global.is_known() => (self.raw_id(global), false),
            _ => (self.raw_id(fields[Id2].get("local")), true),
        }
    }

    #[inline(always)]
    fn thread_track(&mut self, fields: &RecordFields<'_>) -> TrackId {
        let ids = short_text(fields[Pid].0).zip(short_text(fields[Tid].0)).map(<[_; 2]>::from);
        match self.last_track {
            Some((last_ids, track)) if Some(last_ids) == ids => track,
            _ => self.other_track(fields, ids),
        }
    }

    #[inline(never)]
    fn other_track(&mut self, fields: &RecordFields<'_>, ids: Option<[ShortText; 2]>) -> TrackId {
        let (pid, tid) = (self.raw_id(fields[Pid]), self.raw_id(fields[Tid]));
        let track = self.draft.track(Track { pid, tid, async_lane: None });
        self.last_track = ids.map(|ids| (ids, track));
        track
    }

    fn async_track(&mut self, fields: &RecordFields<'_>, label: LabelId) -> TrackId {
        let (pid, tid) = (self.raw_id(fields[Pid]), self.raw_id(fields[Tid]));
        let (id, is_local) = self.any_id(fields);
        let cat = self.draft.labels[label.index()].cat;
        let lane = AsyncLane {
            cat,
            scope: self.string(fields[Scope]),
            id,
            process: is_local.then_some(pid),
        };
        let track = Track { pid, tid, async_lane: Some(lane) };
        match self.last_async_track {
            Some(last) if self.draft.tracks[last.index()] == track => last,
            _ => *self.last_async_track.insert(self.draft.track(track)),
        }
    }

    #[inline(always)]
    fn add_args(&mut self, fields: &RecordFields<'_>, record: &mut Record) {
        if !fields.has_args() {
            return;
        }
        if fields[Detail].is_known() && fields[Detail].0 != b"\"\"" {
            record.detail = match fields.escaped {
                true => self.string(fields[Detail]),
                false => Some(self.draft.strings.intern_utf8(fields[Detail].unquoted())),
            };
        }
        record.args =
            if record.detail.is_some() && fields.arg_count == 1 && fields[Detail].is_string() {
                ArgsRef::ONLY_DETAIL
            } else if self.draft.args.were_dropped {
                ArgsRef::NONE
            } else {
                self.draft.args.push(fields[Args].0)
            };
        self.saw_shapes |= fields[Shapes].is_known();
        if fields[Correlation].is_known()
            || fields[Device].is_known()
            || fields[Stream].is_known()
            || fields[Rank].is_known()
        {
            let link = self.draft.link(Link {
                device: fields[Device].integer().into(),
                stream: fields[Stream].integer().into(),
                correlation: fields[Correlation].integer().into(),
                ..Link::default()
            });
            record.link = Some(link);
            if fields[Rank].is_known() {
                self.draft.claimed_ranks.extend(fields[Rank].integer().map(|rank| (link, rank)));
            }
        }
    }

    /// IBM's runtime writes its arguments under `attr`.
    #[cold]
    fn add_attributes(&mut self, fields: &RecordFields<'_>, record: &mut Record) {
        let top = if fields.has_args() { fields[Args] } else { fields[Attr] };
        let text = overlay(fields[Attr], top);
        let mut args = RecordFields::default();
        args.scan_args(Portable, &text, 0);
        self.add_args(&args, record);
    }

    #[cold]
    fn add_name(&mut self, fields: &RecordFields<'_>) {
        let holder = if fields.has_args() { fields[Args] } else { fields[Attr] };
        let (pid, tid) = (self.raw_id(fields[Pid]), self.raw_id(fields[Tid]));
        // The track keeps its ids from being given to a text id.
        self.thread_track(fields);
        let Some(name) = self.string(holder.get("name")) else { return };
        match &*fields[Name].bytes() {
            b"process_name" => self.draft.process_names.insert(pid, name),
            b"thread_name" => self.draft.thread_names.insert((pid, tid), name),
            _ => None,
        };
    }

    #[inline(never)]
    fn add_counter(&mut self, fields: &RecordFields<'_>, ts: i64, offset: u64) {
        let name = match (fields[Name].text(), fields[Id].text()) {
            (name, Some(id)) => {
                Some(self.draft.strings.intern(&format!("{}[{id}]", name.unwrap_or_default())))
            }
            (_, None) => self.string(fields[Name]),
        };
        let track = self.thread_track(fields);
        let mut merged = Vec::new();
        if fields[Attr].is_known() {
            merged =
                overlay(fields[Attr], if fields.has_args() { fields[Args] } else { fields[Attr] });
        }
        let args = if merged.is_empty() { fields[Args] } else { Json(&merged) };
        let mut all_numbers = args.is_object() || !args.is_known();
        for (key, value) in args.members() {
            match (self.string(key), value.float()) {
                (Some(series), Some(value)) => {
                    self.draft.counters.push(Counter { ts, value, name, series, track })
                }
                _ => all_numbers = false,
            }
        }
        if !all_numbers {
            self.draft.problems.report(Code::BadCounter, offset);
        }
    }
}

/// A text's length, and words that hold all of its bytes between them.
type ShortText = (usize, u64, u64);

/// `None` for over 16 bytes. To compare these takes no call and no loop.
#[inline(always)]
fn short_text(text: &[u8]) -> Option<ShortText> {
    let (first, last) = if let Some((first, last)) = text.first_chunk().zip(text.last_chunk()) {
        (u64::from_le_bytes(*first), u64::from_le_bytes(*last))
    } else if let Some((first, last)) = text.first_chunk().zip(text.last_chunk()) {
        (u32::from_le_bytes(*first).into(), u32::from_le_bytes(*last).into())
    } else {
        let byte = |at| u64::from(scan::byte(text, at));
        (byte(0) << 8 | byte(1), byte(2))
    };
    (text.len() <= 16).then_some((text.len(), first, last))
}
