//! Makes a trace of launches and their metrics.

use super::LaunchWork;
use super::ceilings::Ceilings;
use super::metrics::{Metrics, is_wanted};
use super::work::Work;
use crate::formats::activity::{Activity, ActivityBuilder, Place};
use crate::model::{
    CounterIndex, Dispatch, Dispatches, EventId, Family, Feature, MeasuredGpu, Trace,
};
use crate::options::DecodeOptions;
use crate::problem::{Code, Problem, Result};

pub(super) const DISPLAY_NAME: &str = "device__attribute_display_name";
const HOW_TO_RECORD: &str =
    "check the filters of ncu, and give it --target-processes all if the program forks";

/// One kernel that was profiled.
#[derive(Default)]
pub(super) struct Launch {
    pub id: Option<i64>,
    pub name: Option<String>,
    pub pid: Option<i64>,
    pub context: Option<i64>,
    pub device: Option<i64>,
    pub stream: Option<i64>,
    /// In blocks.
    pub grid: Option<[i64; 3]>,
    /// In threads.
    pub block: Option<[i64; 3]>,
    /// The open NVTX ranges, outermost first.
    pub ranges: Vec<String>,
    pub device_name: Option<String>,
    pub offset: u64,
}

#[derive(Default)]
pub(super) struct Collector {
    pub builder: ActivityBuilder,
    dispatches: Dispatches,
    counter_index: CounterIndex,
    /// By counter, whether a formula may want it.
    is_wanted: Vec<bool>,
    /// The counters and values of the launch that is added next.
    pending: Vec<(usize, f64)>,
    work: Vec<Work>,
    ceilings: Ceilings,
    /// No start times are recorded, so launches lie end to end.
    next_ts: i64,
}

impl Collector {
    pub fn counter(&mut self, name: &str) -> usize {
        let counter = self.counter_index.place(name, &mut self.dispatches);
        if counter == self.is_wanted.len() {
            self.is_wanted.push(is_wanted(name));
        }
        counter
    }

    /// Gives the next launch a metric, in base units. Of two values the last is kept.
    pub fn set(&mut self, counter: usize, value: f64) {
        self.pending.extend(value.is_finite().then_some((counter, value)));
    }

    pub fn bytes_held(&self) -> usize {
        self.builder.draft.peak_bytes()
            + self.dispatches.bytes_held()
            + size_of_val(&*self.pending)
            + size_of_val(&*self.work)
    }

    /// The first of these metrics that the next launch has, once its metrics are in order.
    fn integer(&self, names: &[&str]) -> Option<i64> {
        let place = |name| {
            self.pending.binary_search_by_key(&self.counter_index.get(name)?, |it| it.0).ok()
        };
        Some(self.pending[names.iter().copied().find_map(place)?].1 as i64)
    }

    pub fn add(&mut self, launch: Launch) {
        self.pending.reverse();
        self.pending.sort_by_key(|&(counter, _)| counter);
        self.pending.dedup_by_key(|&mut (counter, _)| counter);
        let wanted = self.pending.iter().filter(|&&(counter, _)| self.is_wanted[counter]);
        let names = &self.dispatches.counter_names;
        let metrics = Metrics::new(wanted.map(|&(counter, value)| (&*names[counter], value)));
        self.work.push(Work::of(&metrics));
        self.ceilings.add(&metrics);
        let ts = self.next_ts;
        let dur = metrics.dur.filter(|&dur| ts.checked_add(dur).is_some());
        self.next_ts += dur.unwrap_or(0);

        let product = |[x, y, z]: [i64; 3]| x.checked_mul(y)?.checked_mul(z);
        let size = |extent: Option<_>, names| extent.map_or_else(|| self.integer(names), product);
        let blocks = size(launch.grid, &["launch__grid_size", "Launch Statistics: Grid Size"]);
        let threads = size(launch.block, &["launch__block_size", "Launch Statistics: Block Size"]);
        let place = self.dispatches.all.len();
        let event = EventId::new(self.add_event(&launch, ts, dur));
        self.dispatches.all.push(Dispatch {
            event,
            dispatch_id: launch.id,
            ts: Some(ts),
            grid_size: blocks
                .zip(threads)
                .and_then(|(blocks, threads)| blocks.checked_mul(threads)),
            workgroup_size: threads,
            arch: None,
        });
        for (counter, value) in self.pending.drain(..) {
            self.dispatches.add_value(place, counter, value);
        }
        if place == 0 {
            self.builder.draft.info.device = launch.device_name;
        }
    }

    fn add_event(&mut self, launch: &Launch, ts: i64, dur: Option<i64>) -> usize {
        let device = launch.device.or_else(|| self.integer(&["device__attribute_device_index"]));
        let args = &mut self.builder.args;
        args.add("grid", launch.grid);
        args.add("block", launch.block);
        args.add("context", launch.context);
        args.add("pid", launch.pid);
        args.add("nvtx", Some(&launch.ranges).filter(|ranges| !ranges.is_empty()));
        let (label, kind) = self.builder.kernel(launch.name.as_deref());
        let activity = Activity {
            label,
            kind,
            process: launch.pid.unwrap_or(0).cast_unsigned(),
            place: Place::Device { device, stream: launch.stream },
            start: None,
            end: None,
            correlation: None,
            offset: Some(launch.offset),
        };
        self.builder.add_with_times(activity, ts, dur)
    }

    /// `remedy` says how this form gets the metrics of the roofline.
    pub fn finish(self, remedy: &str, options: &DecodeOptions) -> Result<Trace> {
        let Self { mut builder, dispatches, work, ceilings, .. } = self;
        let draft = &mut builder.draft;
        draft.require_events()?;
        for (record, work) in draft.records.iter().zip(&work) {
            if record.dur.get().and(work.flops()).and(work.bytes()[2]).is_none() {
                let message = format_args!("{}{remedy}", Code::MissingMetrics.cause());
                draft.problems.explain(Code::MissingMetrics, Some(record.offset), message);
            }
        }
        let peaks = ceilings.into_peaks();
        if !peaks.is_empty() {
            draft.info.measured_gpus.push(MeasuredGpu { number: None, peaks });
        }
        if !work.is_empty() {
            draft.info.features |= Feature::KernelMetrics;
        }
        builder.keep_file_order();
        let mut trace = builder.finish(Family::Ncu, HOW_TO_RECORD, options)?;
        dispatches.attach(&mut trace)?;
        trace.store(LaunchWork(work));
        Ok(trace)
    }

    pub fn report(&mut self, code: Code, offset: u64, message: &'static str) {
        self.builder.draft.problems.add(Problem::saying(code, Some(offset), message));
    }
}
