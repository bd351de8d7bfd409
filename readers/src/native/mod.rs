//! The formats of the GPU vendors' own profilers, whose records say what they are and where they ran.

pub(crate) mod nsys;
pub(crate) mod rocprof;

mod database;
mod rocprof_outline;

#[cfg(test)]
mod nsys_tests;
#[cfg(test)]
mod rocprof_tests;

use foldhash::HashMap;

use crate::assemble::{Source, assemble};
use crate::dialect::kernel_kind;
use crate::json::ObjectWriter;
use crate::model::{ArgsRef, Draft, Kind, LabelId, Link, RawId, Record, Track, TrackId};
use crate::problem::{Code, Problem, Result};
use crate::{DecodeOptions, Family, Trace};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Host { pid: Option<i64>, tid: Option<i64> },
    Device { device: Option<i64>, stream: Option<i64> },
}

/// One record of a profiler.
struct Activity {
    label: LabelId,
    kind: Kind,
    /// Tells the file's processes apart.
    process: u64,
    place: Place,
    start: Option<i64>,
    end: Option<i64>,
    correlation: Option<i64>,
    /// In the text, if the file is text.
    offset: Option<u64>,
}

/// Makes a trace of activities.
#[derive(Default)]
struct Builder {
    draft: Draft,
    /// Those of the activity that is added next.
    args: ObjectWriter,
    kinds: Vec<Kind>,
    kernel_kinds: HashMap<LabelId, Kind>,
    tracks: HashMap<(u64, Place), TrackId>,
    /// The start, process and device of the earliest device work.
    first_work: Option<(i64, u64, Option<i64>)>,
}

impl Builder {
    fn label(&mut self, ph: u8, name: Option<&str>) -> LabelId {
        self.draft.label(ph, None, name.map(str::as_bytes))
    }

    /// The label of a kernel, and the kind that its name shows.
    fn kernel(&mut self, name: Option<&str>) -> (LabelId, Kind) {
        let label = self.label(b'X', name);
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
                let name = device.map_or("GPU".into(), |device| format!("GPU {device}"));
                // An id that is text is given a negative number.
                let pid = RawId::Text(draft.strings.intern(&format!("{name} of {process}")));
                draft.process_names.insert(pid, draft.strings.intern(&name));
                draft.track(Track { pid, tid: id(stream), async_lane: None })
            }
        })
    }

    fn add(&mut self, activity: Activity) {
        let Activity { label, kind, process, place, start, end, correlation, offset } = activity;
        let args = self.args.finish().map_or(ArgsRef::NONE, |args| self.draft.args.push(args));
        self.args.clear();
        let Some(ts) = start else {
            let message = "a record whose start is absent or out of range is skipped";
            return self.draft.problems.add(Problem::saying(Code::BadTime, offset, message));
        };
        if kind.is_device_work() && (ts, end) == (0, Some(0)) {
            return self.draft.problems.add(Problem::new(Code::ZeroTimestamp, offset));
        }
        let dur = end.and_then(|end| end.checked_sub(ts)).filter(|&dur| dur >= 0);
        if dur.is_none() {
            self.draft.problems.add(Problem::new(Code::BadDuration, offset));
        }
        let (device, stream) = match place {
            Place::Host { .. } => (None, None),
            Place::Device { device, stream } => (device, stream),
        };
        if kind.is_device_work() && self.first_work.is_none_or(|(first, ..)| ts < first) {
            self.first_work = Some((ts, process, device));
        }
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
    }

    fn finish(self, family: Family, options: &DecodeOptions) -> Result<Trace> {
        assemble(
            self.draft,
            &Source::Native { family, kinds: self.kinds, in_file_order: false },
            options,
        )
    }
}
