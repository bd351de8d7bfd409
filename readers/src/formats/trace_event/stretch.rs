//! The records that a worker has read, and how they join those of the file.

use super::collector::Collector;
use crate::model::{
    AsyncLane, Counter, FlowMark, Kind, LabelId, LinkId, RawId, Record, StrId, Track, TrackId,
};

/// With more strings, labels and tracks than this, a stretch starts afresh.
const MAX_KEPT_BYTES: usize = 1 << 20;

/// It is used for one block after another, and keeps its strings, labels and tracks. Those recur,
/// so most blocks bring few that are new to it, and only these are looked up in the file's.
#[derive(Default)]
pub struct Stretch {
    pub collector: Collector,
    /// The file's ids for those of `collector` that have been added to it.
    strings: Vec<StrId>,
    labels: Vec<LabelId>,
    tracks: Vec<TrackId>,
}

impl Stretch {
    /// Moves the records to the end of `file`, which must be the same each time.
    pub fn add_to(&mut self, file: &mut Collector) {
        let Self { collector: own, strings, labels, tracks } = self;
        let (draft, other) = (&mut file.draft, &mut own.draft);
        let text = |id: StrId| other.strings.strings.get(id);
        let new_strings = (strings.len()..other.strings.strings.len()).map(StrId::new);
        strings.extend(new_strings.map(|id| draft.strings.intern(text(id))));
        let string = |id: StrId| strings[id.index()];
        let raw_id = |id| if let RawId::Text(text) = id { RawId::Text(string(text)) } else { id };
        let bytes = |id: Option<StrId>| id.map(|id| text(id).as_bytes());
        let new_labels = other.labels[labels.len()..].iter();
        labels.extend(new_labels.map(|it| draft.label(it.ph, bytes(it.cat), bytes(it.name))));
        let moved_lane = |lane: AsyncLane| AsyncLane {
            cat: lane.cat.map(string),
            scope: lane.scope.map(string),
            id: raw_id(lane.id),
            process: lane.process.map(raw_id),
        };
        let moved_track = |track: &Track| Track {
            pid: raw_id(track.pid),
            tid: raw_id(track.tid),
            async_lane: track.async_lane.map(moved_lane),
        };
        let new_tracks = other.tracks[tracks.len()..].iter();
        tracks.extend(new_tracks.map(|track| draft.track(moved_track(track))));

        let blocks_before = draft.args.append(std::mem::take(&mut other.args));
        let links_before = draft.links.len();
        draft.links.append(&mut other.links);
        let moved_link = |link: LinkId| LinkId::new(links_before + link.index());
        let claims = other.claimed_ranks.drain(..).map(|(link, rank)| (moved_link(link), rank));
        draft.claimed_ranks.extend(claims);
        let moved_record = |record: Record| Record {
            args: record.args.after(blocks_before),
            label: labels[record.label.index()],
            track: tracks[record.track.index()],
            detail: record.detail.map(string),
            link: record.link.map(moved_link),
            ..record
        };
        if !own.stated_kinds.is_empty() {
            file.stated_kinds.resize(draft.records.len(), Kind::Other);
            file.stated_kinds.append(&mut own.stated_kinds);
        }
        draft.records.extend(other.records.drain(..).map(moved_record));
        file.ends.extend(own.ends.drain(..).map(moved_record));
        draft.flow_marks.extend(other.flow_marks.drain(..).map(|mark| FlowMark {
            id: raw_id(mark.id),
            label: labels[mark.label.index()],
            track: tracks[mark.track.index()],
            ..mark
        }));
        draft.counters.extend(other.counters.drain(..).map(|counter| Counter {
            name: counter.name.map(string),
            series: string(counter.series),
            track: tracks[counter.track.index()],
            ..counter
        }));
        let processes = other.process_names.drain();
        draft.process_names.extend(processes.map(|(pid, name)| (raw_id(pid), string(name))));
        let threads = other.thread_names.drain();
        draft
            .thread_names
            .extend(threads.map(|((pid, tid), name)| ((raw_id(pid), raw_id(tid)), string(name))));
        draft.problems.append(std::mem::take(&mut other.problems));
        file.saw_phase |= own.saw_phase;
        file.saw_time |= own.saw_time;
        file.saw_shapes |= own.saw_shapes;
        if other.peak_bytes() > MAX_KEPT_BYTES {
            *self = Self::default();
        }
    }
}
