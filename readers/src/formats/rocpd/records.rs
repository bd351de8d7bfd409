//! The tables of dispatches, copies, calls, markers and counters.
//!
//! From schema 4 on, a record may have the ids of its times in place of the times, and a track in
//! place of its thread, agent, queue and stream. The columns tell, since the versions of 4 differ.

use foldhash::HashMap;

use super::lookups::{Event, Lookups, Track};
use super::{Description, Run, Tables};
use crate::formats::activity::{Activity, Place};
use crate::formats::rocm::{DispatchArgs, Extent, FREE_RANGES, copy_kind, host_kind, host_label};
use crate::model::{
    self, ArgsRef, Counter, Dispatch, Dispatches, EventId, Kind, LabelId, RawId, StrId,
};
use crate::problem::{Code, Problem, ReadError, Result};

/// The first columns of each table of records.
const SPAN: [&str; 6] = ["start", "end", "start_id", "end_id", "event_id", "track_id"];

/// What those columns say.
#[derive(Clone, Copy)]
struct Span {
    start: Option<i64>,
    end: Option<i64>,
    event_id: Option<i64>,
    event: Event,
    track: Track,
}

struct Sample {
    ts: Option<i64>,
    event_id: Option<i64>,
    track_id: Option<i64>,
    name: Option<StrId>,
    has_counters: bool,
}

/// What decides a label: whether it is a kernel's, the category, the text, and whether it has a
/// length.
type LabelKey = (bool, Option<StrId>, Option<StrId>, bool);

pub(super) struct Records<'a> {
    tables: Tables<'a>,
    lookups: Lookups,
    process: u64,
    run: &'a mut Run,
    labels: HashMap<LabelKey, (LabelId, Kind)>,
}

impl<'a> Records<'a> {
    pub fn new(tables: Tables<'a>, lookups: Lookups, process: u64, run: &'a mut Run) -> Self {
        Self { tables, lookups, process, run, labels: HashMap::default() }
    }

    pub fn read(mut self, description: &Description) -> Result<()> {
        for (table, time) in [
            ("kernel_dispatch", "start"),
            ("memory_copy", "start"),
            ("region", "start"),
            ("sample", "timestamp"),
        ] {
            self.require_times(table, time, description)?;
        }
        let mut samples = self.read_samples()?;
        let mut counted = self.read_counters(&mut samples)?;
        self.read_dispatches(&mut counted)?;
        self.give_values_to_dispatches(counted);
        self.read_copies()?;
        self.read_regions()?;
        samples.iter().filter(|sample| !sample.has_counters).try_for_each(|sample| {
            let span =
                self.span([sample.ts, sample.ts, None, None, sample.event_id, sample.track_id]);
            self.add_on_host(span, sample.name.or(span.track.name), true);
            self.tables.limits.checkpoint(self.bytes_held())
        })
    }

    fn require_times(&self, table: &str, time: &str, description: &Description) -> Result<()> {
        let columns = self.tables.database.stored_columns(&self.tables.name(table))?;
        let has = |name: &str| columns.iter().any(|column| column.eq_ignore_ascii_case(name));
        if !self.tables.has(table) || has(time) || has(&format!("{time}_id")) {
            return Ok(());
        }
        let version = description.schema_version.as_deref().unwrap_or("unknown");
        let message = format!(
            "the table rocpd_{table} has neither {time} nor {time}_id (schema_version {version}); \
             attach what `rocpd convert -i FILE --output-format csv` writes"
        );
        Err(ReadError::new(Code::UnsupportedVersion, message))
    }

    fn bytes_held(&self) -> usize {
        self.run.bytes_held() + self.lookups.bytes()
    }

    fn time(&self, time: Option<i64>, id: Option<i64>) -> Option<i64> {
        time.or_else(|| self.lookups.times.get(id)?.get())
    }

    fn span(&self, [start, end, start_id, end_id, event_id, track]: [Option<i64>; 6]) -> Span {
        Span {
            start: self.time(start, start_id),
            end: self.time(end, end_id),
            event_id,
            event: self.lookups.events.get(event_id).copied().unwrap_or(Event::UNKNOWN),
            track: self.lookups.tracks.get(track).copied().unwrap_or_default(),
        }
    }

    /// Gives `visit` each record of a table, with its values in `columns`. `ALL` is `N` plus 6.
    fn each<const N: usize, const ALL: usize>(
        &mut self,
        table: &str,
        columns: [&str; N],
        mut visit: impl FnMut(&mut Self, Span, [Option<i64>; N]),
    ) -> Result<()> {
        let tables = self.tables;
        tables.each(table, &[&SPAN[..], &columns].concat(), |row| {
            let values = row.integers::<ALL>();
            let span = self.span(std::array::from_fn(|at| values[at]));
            visit(self, span, std::array::from_fn(|at| values[SPAN.len() + at]));
            self.bytes_held()
        })
    }

    fn activity(&self, span: Span, (label, kind): (LabelId, Kind), place: Place) -> Activity {
        let (Span { start, end, event, .. }, process) = (span, self.process);
        let correlation = event.correlation.get();
        Activity { label, kind, process, place, start, end, correlation, offset: None }
    }

    fn texts(&self, ids: [Option<StrId>; 2]) -> [Option<String>; 2] {
        ids.map(|id| self.run.builder.draft.text(id).map(String::from))
    }

    fn read_samples(&self) -> Result<Vec<Sample>> {
        let mut samples = Vec::new();
        let columns = ["timestamp", "timestamp_id", "event_id", "track_id", "name_id"];
        self.tables.each("sample", &columns, |row| {
            let [time, time_id, event_id, track_id, name] = row.integers();
            let (ts, name) = (self.time(time, time_id), self.lookups.string(name));
            samples.push(Sample { ts, event_id, track_id, name, has_counters: false });
            self.bytes_held() + size_of_val(&*samples)
        })?;
        samples.sort_by_key(|sample| sample.event_id);
        Ok(samples)
    }

    /// The values of a sample become rows of `counters`. The others are filed under a number for
    /// their event, until the dispatches are known.
    fn read_counters(&mut self, samples: &mut [Sample]) -> Result<Counted> {
        let (tables, mut counted, mut places) =
            (self.tables, Counted::default(), HashMap::default());
        tables.each("pmc_event", &["event_id", "pmc_id", "value"], |row| {
            let [event_id, counter] = row.integers();
            let name = self.lookups.counters.get(counter).copied().flatten();
            let at = samples.partition_point(|sample| sample.event_id < event_id);
            let sample =
                samples.get_mut(at).filter(|it| event_id.is_some() && it.event_id == event_id);
            let Run { builder, dispatches, counter_index } = &mut *self.run;
            match (sample, event_id.zip(name), row.number("value")) {
                (Some(sample), _, value) => self.add_sampled(sample, name, value),
                (None, Some((event_id, name)), Some(value)) => {
                    let counter = *places.entry(name).or_insert_with(|| {
                        counter_index.place(builder.draft.strings.strings.get(name), dispatches)
                    });
                    let number = counted.number(event_id);
                    counted.values.add_value(number, counter, value);
                }
                _ => self.skip_value(),
            }
            self.bytes_held() + counted.values.bytes_held() + 48 * counted.dispatches.len()
        })?;
        Ok(counted)
    }

    fn skip_value(&mut self) {
        let message = "a counter value that is no number, or has no name or event, is skipped";
        self.run.builder.draft.problems.explain(Code::BadCounter, None, message);
    }

    fn add_sampled(&mut self, sample: &mut Sample, name: Option<StrId>, value: Option<f64>) {
        sample.has_counters = true;
        let Some(value) = value else { return self.skip_value() };
        let (own, draft) = (self.lookups.tracks.get(sample.track_id), &mut self.run.builder.draft);
        let Some(ts) = sample.ts else {
            return draft.problems.explain(
                Code::BadTime,
                None,
                "a sample without a time is skipped",
            );
        };
        let pid = own.and_then(|track| *self.lookups.pids.get(track.pid)?);
        let pid = pid.map_or(RawId::Absent, RawId::Number);
        let track = draft.track(model::Track { pid, tid: RawId::Absent, async_lane: None });
        let series = own.and_then(|track| track.name).or(sample.name);
        let series = series.unwrap_or_else(|| draft.strings.intern("value"));
        draft.counters.push(Counter { ts, value, name, series, track });
    }

    fn read_dispatches(&mut self, counted: &mut Counted) -> Result<()> {
        #[rustfmt::skip]
        let columns = [
            "agent_id", "stream_id", "queue_id", "kernel_id", "dispatch_id",
            "grid_size_x", "grid_size_y", "grid_size_z",
            "workgroup_size_x", "workgroup_size_y", "workgroup_size_z",
            "group_segment_size", "private_segment_size",
        ];
        self.each::<13, 19>("kernel_dispatch", columns, |this, span, values| {
            let [agent, stream, queue, kernel_id, dispatch_id, sizes @ .., lds_size, scratch_size] =
                values;
            let [grid, workgroup] =
                [0, 3].map(|at| Extent::new([sizes[at], sizes[at + 1], sizes[at + 2]]));
            let symbol = this.lookups.symbols.get(kernel_id).copied();
            let label = this.kernel_label(span.event.category, symbol.and_then(|it| it.name));
            if !this.run.builder.draft.args.were_dropped {
                let queue_id = queue.or(span.track.queue);
                let registers = symbol.map(|symbol| symbol.registers).unwrap_or_default();
                DispatchArgs {
                    dispatch_id,
                    kernel_id,
                    queue_id,
                    grid,
                    workgroup,
                    lds_size,
                    scratch_size,
                    registers,
                }
                .write(&mut this.run.builder.args);
            }
            let gpu = this.lookups.gpus.get(agent.or(span.track.agent));
            let (device, arch) = gpu.map_or((None, None), |gpu| (gpu.device, gpu.arch));
            let place = Place::Device { device, stream: stream.or(span.track.stream) };
            let Some(record) = this.run.builder.add(this.activity(span, label, place)) else {
                return;
            };
            if let Some(&number) = span.event_id.and_then(|id| counted.numbers.get(&id)) {
                let all = &mut this.run.dispatches.all;
                counted.dispatches[number] = Some(all.len() as u32);
                all.push(Dispatch {
                    event: EventId::new(record),
                    dispatch_id,
                    ts: span.start,
                    grid_size: grid.and_then(Extent::product),
                    workgroup_size: workgroup.and_then(Extent::product),
                    arch,
                });
            }
        })
    }

    fn kernel_label(&mut self, category: Option<StrId>, name: Option<StrId>) -> (LabelId, Kind) {
        let key = (true, category, name, true);
        self.labels.get(&key).copied().unwrap_or_else(|| {
            let [category, name] = self.texts([category, name]);
            let label = self.run.builder.kernel_in(category.as_deref(), name.as_deref());
            *self.labels.entry(key).or_insert(label)
        })
    }

    fn give_values_to_dispatches(&mut self, counted: Counted) {
        let mut values = counted.values.values;
        let without_dispatch = values.extract_if(.., |value| {
            counted.dispatches[value.dispatch as usize].map(|at| value.dispatch = at).is_none()
        });
        if let count @ 1.. = without_dispatch.count() as u64 {
            let message = "counter values that belong to no dispatch or sample are not read";
            let problem = Problem { count, ..Problem::saying(Code::UnreadData, None, message) };
            self.run.builder.draft.problems.add(problem);
        }
        match &mut self.run.dispatches.values {
            earlier if earlier.is_empty() => *earlier = values,
            earlier => earlier.append(&mut values),
        }
    }

    fn read_copies(&mut self) -> Result<()> {
        let columns = ["name_id", "size", "src_agent_id", "dst_agent_id", "stream_id"];
        self.each::<5, 11>("memory_copy", columns, |this, span, [name, size, from, to, stream]| {
            let (name, builder) = (this.lookups.string(name), &mut this.run.builder);
            let label = builder.draft.label_of_ids(b'X', span.event.category, name);
            let kind = copy_kind(builder.draft.text(name));
            builder.args.add("bytes", size);
            let device = this.lookups.gpus.get(to).or(this.lookups.gpus.get(from));
            let device = device.and_then(|gpu| gpu.device);
            let place = Place::Device { device, stream: stream.or(span.track.stream) };
            this.run.builder.add(this.activity(span, (label, kind), place));
        })
    }

    fn read_regions(&mut self) -> Result<()> {
        self.each::<3, 9>(
            "region",
            ["name_id", "pid", "tid"],
            |this, mut span, [name, pid, tid]| {
                (span.track.pid, span.track.tid) = (pid.or(span.track.pid), tid.or(span.track.tid));
                this.add_on_host(span, this.lookups.string(name), false);
            },
        )
    }

    fn add_on_host(&mut self, span: Span, name: Option<StrId>, is_instant: bool) {
        let (Event { category, message, args, .. }, draft) = (span.event, &self.run.builder.draft);
        let function = draft.text(name).unwrap_or_default();
        let is_free = FREE_RANGES.contains(&function);
        let is_stand_in = name.is_none() || name == category || function.starts_with("roctx");
        let is_marker = || host_kind(draft.text(category)) == Kind::Annotation;
        let text = message.filter(|_| is_stand_in && is_marker()).or(name);
        let (mut label, kind) = self.host_label(category, text, span.start != span.end);
        if is_instant && kind != Kind::Annotation && kind != Kind::Op {
            label = self.run.builder.draft.label_of_ids(b'i', category, text);
        }
        let pid = self.lookups.pids.get(span.track.pid).copied().flatten();
        let tid = self.lookups.tids.get(span.track.tid).copied().flatten();
        let activity = self.activity(span, (label, kind), Place::Host { pid, tid });
        let builder = &mut self.run.builder;
        let record =
            if is_free { builder.add_free_range(activity, false) } else { builder.add(activity) };
        if let Some(record) = record.filter(|_| args != ArgsRef::NONE) {
            builder.draft.records[record].args = args;
        }
    }

    fn host_label(
        &mut self,
        category: Option<StrId>,
        text: Option<StrId>,
        has_length: bool,
    ) -> (LabelId, Kind) {
        let key = (false, category, text, has_length);
        self.labels.get(&key).copied().unwrap_or_else(|| {
            let [category, text] = self.texts([category, text]);
            let label =
                host_label(&mut self.run.builder, category.as_deref(), text.as_deref(), has_length);
            // The text of an op is new each time, and has gone to its `args`.
            self.labels.extend((label.1 != Kind::Op).then_some((key, label)));
            label
        })
    }
}

/// The events that have counters and are no samples, numbered as they are met.
#[derive(Default)]
struct Counted {
    numbers: HashMap<i64, usize>,
    /// By number, the place of the event's dispatch.
    dispatches: Vec<Option<u32>>,
    /// Here a value's `dispatch` is the number of its event.
    values: Dispatches,
}

impl Counted {
    fn number(&mut self, event_id: i64) -> usize {
        *self.numbers.entry(event_id).or_insert_with(|| {
            self.dispatches.push(None);
            self.dispatches.len() - 1
        })
    }
}
