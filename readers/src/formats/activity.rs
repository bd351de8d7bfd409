//! Builds a trace for the formats of the GPU vendors' own profilers, whose records say what they
//! are and where they ran.

use foldhash::HashMap;

use super::ranges::{self, FreeRange};
use crate::assemble::{Producer, assemble};
use crate::dialect::kernel_kind;
use crate::json::ObjectWriter;
use crate::model::{
    ArgsRef, AsyncLane, Draft, Family, Kind, LabelId, Link, RawId, Record, Trace, Track, TrackId,
};
use crate::options::DecodeOptions;
use crate::problem::{Code, Problem, Result};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Host { pid: Option<i64>, tid: Option<i64> },
    Device { device: Option<i64>, stream: Option<i64> },
}

/// A process, and a number by which it knows a device.
pub(super) type ProcessDevice = (u64, i64);

/// One record of a profiler.
pub(super) struct Activity {
    pub label: LabelId,
    pub kind: Kind,
    /// Tells the file's processes apart.
    pub process: u64,
    pub place: Place,
    pub start: Option<i64>,
    pub end: Option<i64>,
    pub correlation: Option<i64>,
    /// Where the record starts, if the file is text.
    pub offset: Option<u64>,
}

/// Makes a trace of activities.
#[derive(Default)]
pub(super) struct ActivityBuilder {
    pub draft: Draft,
    /// The `args` of the activity that is added next.
    pub args: ObjectWriter,
    kinds: Vec<Kind>,
    kernel_kinds: HashMap<LabelId, Kind>,
    tracks: HashMap<(u64, Place), TrackId>,
    free_ranges: Vec<FreeRange>,
    in_file_order: bool,
}

fn device_name(device: Option<i64>) -> String {
    device.map_or("GPU".into(), |device| format!("GPU {device}"))
}

/// The op of a range that PyTorch's `emit_nvtx` wrote.
pub(super) fn op_name(text: &str) -> Option<&str> {
    Some(&text[..[", seq = ", ", op_id = "].iter().filter_map(|mark| text.find(mark)).min()?])
}

impl ActivityBuilder {
    pub fn label(&mut self, ph: u8, name: Option<&str>) -> LabelId {
        self.label_in(ph, None, name)
    }

    pub fn label_in(&mut self, ph: u8, cat: Option<&str>, name: Option<&str>) -> LabelId {
        self.draft.label(ph, cat.map(str::as_bytes), name.map(str::as_bytes))
    }

    /// The label of a kernel, and the kind that its name shows.
    pub fn kernel(&mut self, name: Option<&str>) -> (LabelId, Kind) {
        self.kernel_in(None, name)
    }

    pub fn kernel_in(&mut self, cat: Option<&str>, name: Option<&str>) -> (LabelId, Kind) {
        let label = self.label_in(b'X', cat, name);
        (
            label,
            *self
                .kernel_kinds
                .entry(label)
                .or_insert_with(|| name.map_or(Kind::Kernel, kernel_kind)),
        )
    }

    fn track(&mut self, process: u64, place: Place) -> TrackId {
        let draft = &mut self.draft;
        let id = |number: Option<i64>| number.map_or(RawId::Absent, RawId::Number);
        *self.tracks.entry((process, place)).or_insert_with(|| match place {
            Place::Host { pid, tid } => {
                draft.track(Track { pid: id(pid), tid: id(tid), async_lane: None })
            }
            Place::Device { device, stream } => {
                let name = device_name(device);
                // An id that is text is given a negative number.
                let pid = RawId::Text(draft.strings.intern(&format!("{name} of {process}")));
                draft.process_names.insert(pid, draft.strings.intern(&name));
                draft.track(Track { pid, tid: id(stream), async_lane: None })
            }
        })
    }

    /// Returns the place of its record, unless it is skipped for its times.
    pub fn add(&mut self, activity: Activity) -> Option<usize> {
        let Activity { kind, start, end, offset, .. } = activity;
        let problems = &mut self.draft.problems;
        let Some(ts) = start.filter(|&ts| !(kind.is_device_work() && (ts, end) == (0, Some(0))))
        else {
            let message =
                "a record whose start is absent, no whole number or out of range is skipped";
            problems.add(match start {
                None => Problem::saying(Code::BadTime, offset, message),
                Some(_) => Problem::new(Code::ZeroTimestamp, offset),
            });
            self.args.clear();
            return None;
        };
        let dur = end.and_then(|end| end.checked_sub(ts)).filter(|&dur| dur >= 0);
        if dur.is_none() {
            problems.add(Problem::new(Code::BadDuration, offset));
        }
        Some(self.add_with_times(activity, ts, dur))
    }

    /// For times that the reader has worked out; those of `activity` are not looked at. `dur` is not
    /// negative, and does not take the end out of range.
    pub fn add_with_times(&mut self, activity: Activity, ts: i64, dur: Option<i64>) -> usize {
        let Activity { label, kind, process, place, correlation, offset, .. } = activity;
        let args = self.args.finish().map_or(ArgsRef::NONE, |args| self.draft.args.push(args));
        self.args.clear();
        let (device, stream) = match place {
            Place::Host { .. } => (None, None),
            Place::Device { device, stream } => (device, stream),
        };
        let link = Link {
            device: device.into(),
            stream: stream.into(),
            correlation: correlation.into(),
            correlation_scope: process,
            ..Link::default()
        };
        let link = (kind.is_on_device() || correlation.is_some()).then(|| self.draft.link(link));
        let (track, offset) = (self.track(process, place), offset.unwrap_or(0));
        self.draft.records.push(Record {
            ts,
            dur: dur.into(),
            offset,
            args,
            label,
            track,
            detail: None,
            link,
        });
        self.kinds.push(kind);
        self.kinds.len() - 1
    }

    /// Adds a range that the program started and ended by a handle, and that need not nest.
    pub fn add_free_range(
        &mut self,
        activity: Activity,
        ends_on_another_thread: bool,
    ) -> Option<usize> {
        let record = self.add(activity)?;
        self.free_ranges.push(FreeRange { record, ends_on_another_thread });
        Some(record)
    }

    /// Puts all activities so far into one lane, so that their ids keep the order of the file.
    pub fn keep_file_order(&mut self) {
        let lane = AsyncLane { cat: None, scope: None, id: RawId::Absent, process: None };
        self.draft.tracks.iter_mut().for_each(|track| track.async_lane = Some(lane));
        self.in_file_order = true;
    }

    /// The start and the link of each activity of a `wanted` kind that has a link.
    fn links_of(&self, wanted: fn(Kind) -> bool) -> impl Iterator<Item = (i64, &Link)> {
        let records = self.draft.records.iter().zip(&self.kinds);
        records
            .filter(move |(_, kind)| wanted(**kind))
            .filter_map(|(record, _)| Some((record.ts, &self.draft.links[record.link?.index()])))
    }

    /// Where the earliest activity of a `wanted` kind ran, of those whose device is known.
    pub fn first_device(&self, wanted: fn(Kind) -> bool) -> Option<ProcessDevice> {
        let placed =
            |(ts, link): (i64, &Link)| Some((ts, (link.correlation_scope, link.device.get()?)));
        Some(self.links_of(wanted).filter_map(placed).min_by_key(|&(ts, _)| ts)?.1)
    }

    /// The process and correlation id of each activity of a `wanted` kind.
    pub fn correlations(&self, wanted: fn(Kind) -> bool) -> impl Iterator<Item = (u64, i64)> {
        self.links_of(wanted)
            .filter_map(|(_, link)| Some((link.correlation_scope, link.correlation.get()?)))
    }

    /// The devices of the activities so far, in no order and some repeatedly.
    pub fn devices(&self) -> impl Iterator<Item = ProcessDevice> {
        self.tracks.keys().filter_map(|&(process, place)| match place {
            Place::Device { device, .. } => Some((process, device?)),
            Place::Host { .. } => None,
        })
    }

    /// Gives the devices other numbers, once all activities have been added.
    pub fn renumber_devices(&mut self, number: impl Fn(ProcessDevice) -> i64) {
        let draft = &mut self.draft;
        for link in &mut draft.links {
            link.device = link.device.get().map(|own| number((link.correlation_scope, own))).into();
        }
        for (&(process, place), track) in &self.tracks {
            if let Place::Device { device: Some(own), .. } = place {
                let name = draft.strings.intern(&device_name(Some(number((process, own)))));
                draft.process_names.insert(draft.tracks[track.index()].pid, name);
            }
        }
    }

    /// `how_to_record` tells the user of a file without device work how this profiler gets some.
    pub fn finish(
        mut self,
        family: Family,
        how_to_record: &str,
        options: &DecodeOptions,
    ) -> Result<Trace> {
        ranges::set_apart(&mut self.draft, &self.kinds, &self.free_ranges);
        if !self.kinds.iter().any(|kind| kind.is_device_work()) {
            let message = format!("{}; {how_to_record}", Code::NoDeviceWork.cause());
            self.draft.problems.add(Problem::saying(Code::NoDeviceWork, None, message));
        }
        let has_free_op = self.free_ranges.iter().any(|range| self.kinds[range.record] == Kind::Op);
        let producer =
            Producer::Native { family, kinds: self.kinds, in_file_order: self.in_file_order };
        let mut trace = assemble(self.draft, &producer, options)?;
        if has_free_op {
            trace.link_async_ops();
        }
        Ok(trace)
    }
}
