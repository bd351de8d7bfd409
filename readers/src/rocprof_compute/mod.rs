//! A workload of rocprofiler-compute, once Omniperf: a folder of CSV files that is one trace.
//! Its input is a file of counters, beside which the reader finds the others.

mod collector;
mod files;
mod sysinfo;
#[cfg(test)]
mod tests;
mod timing;

pub use files::WorkloadFiles;

use crate::assemble::{Source, assemble};
use crate::model::{ArgsRef, Link, RawId, Record, Track};
use crate::peaks::{Device, measured};
use crate::problem::{Code, Problem, ReadError, Result};
use crate::structure::Feature;
use crate::{DecodeOptions, EventId, Family, Format, Input, Kind, Trace, TraceInfo};
use collector::Collector;

pub(crate) static FORMAT: Format = Format {
    name: Workload::FORMAT,
    recognize: |input, _| Ok(WorkloadFiles::holds_counters(input.path())),
    read,
};

/// What a workload has beyond its events. It is empty in traces of other formats.
#[derive(Debug, Default)]
pub struct Workload {
    /// Such as `gfx942`.
    pub arch: Option<String>,
    pub lds_banks: i64,
    pub counter_names: Vec<String>,
    /// In file order.
    pub dispatches: Vec<Dispatch>,
}

#[derive(Debug)]
pub struct Dispatch {
    pub event: EventId,
    pub dispatch_id: Option<i64>,
    /// Unlike its event's, this can be unknown.
    pub ts: Option<i64>,
    pub grid_size: Option<i64>,
    pub workgroup_size: Option<i64>,
    values: Box<[f64]>,
}

impl Dispatch {
    /// `counter` is a place in [`Workload::counter_names`]. `None` if it was not collected.
    pub fn value(&self, counter: usize) -> Option<f64> {
        self.values.get(counter).copied().filter(|value| !value.is_nan())
    }
}

impl Workload {
    /// As in `traces.format`.
    pub const FORMAT: &str = "rocprof-compute";

    pub(crate) fn heap_bytes(&self) -> usize {
        let values = self.dispatches.iter().map(|dispatch| size_of_val(&*dispatch.values));
        let names = self.counter_names.iter().map(|name| size_of::<String>() + name.len());
        size_of_val(&*self.dispatches) + values.chain(names).sum::<usize>()
    }

    /// The dispatches for which the formulas must guess the size of reads from HBM.
    fn estimated_read_count(&self) -> usize {
        let place = |name| self.counter_names.iter().position(|known| known == name);
        let (all, large) = (place("TCC_EA0_RDREQ_sum"), place("TCC_EA0_RDREQ_128B_sum"));
        let is_estimated = |dispatch: &&Dispatch| {
            let has = |counter: Option<usize>| counter.and_then(|at| dispatch.value(at)).is_some();
            self.arch.as_deref() == Some("gfx950") && has(all) && !has(large)
        };
        self.dispatches.iter().filter(is_estimated).count()
    }
}

fn read(input: &Input, options: &DecodeOptions) -> Result<Trace> {
    let files = WorkloadFiles::around(input.path())?;
    let (mut collector, mut workload) = (Collector::default(), Workload::default());
    let info = &mut collector.draft.info;
    let sysinfo = files.folder.join(files::SYSINFO);
    if !sysinfo.exists() {
        return Err(Code::NoSysinfo.into());
    }
    sysinfo::read(&Input::file(sysinfo), info, &mut workload, options)?;
    let roofline = files.folder.join(files::ROOFLINE);
    if roofline.exists() {
        info.measured_gpus = measured::read(&Input::file(roofline), options)?;
    } else {
        collector.draft.problems.add(missing_roofline(&collector.draft.info));
    }
    for path in files.counters {
        collector.read(&Input::file(path), options)?;
    }
    if collector.dispatches.is_empty() {
        let message =
            "no dispatch follows the header of the counters; check that the profiler finished";
        return Err(ReadError::new(Code::BadCsv, message));
    }
    build(collector, workload, options)
}

fn missing_roofline(info: &TraceInfo) -> Problem {
    let message = match Device::of_trace(info) {
        Some(device) => format!(
            "the folder has no roofline.csv, so the ceilings are those of the built-in {}; \
             --device gives others",
            device.name
        )
        .into(),
        None => Code::NoRooflineCsv.cause().into(),
    };
    Problem { message, ..Problem::new(Code::NoRooflineCsv, None) }
}

fn build(collector: Collector, mut workload: Workload, options: &DecodeOptions) -> Result<Trace> {
    let Collector { mut draft, dispatches, counter_names, .. } = collector;
    if dispatches.len().saturating_mul(counter_names.len()) > u32::MAX as usize {
        let message = "the workload has over 4 billion counter values; profile fewer dispatches";
        return Err(ReadError::new(Code::TooLarge, message));
    }
    workload.counter_names = counter_names;
    // An event must have a start, and this one leaves the span of the trace as it is.
    let first_ts = dispatches.iter().filter_map(|dispatch| dispatch.timing.ts()).min();
    for (position, collected) in dispatches.into_iter().enumerate() {
        let (launch, ts) = (collected.launch, collected.timing.ts());
        let dur = collected.timing.dur();
        if dur.is_none() {
            draft.problems.report(Code::BadTimestamps, collected.offset);
        }
        let pid = collected.device.map_or(RawId::Absent, RawId::Number);
        let record = Record {
            ts: ts.or(first_ts).unwrap_or(0),
            dur: dur.into(),
            offset: collected.offset,
            args: ArgsRef::NONE,
            label: launch.label,
            track: draft.track(Track { pid, tid: RawId::Number(0), async_lane: None }),
            detail: None,
            link: Some(draft.link(Link { device: collected.device.into(), ..Link::default() })),
        };
        draft.records.push(record);
        workload.dispatches.push(Dispatch {
            event: EventId::new(position),
            dispatch_id: launch.dispatch_id,
            ts,
            grid_size: launch.grid_size,
            workgroup_size: launch.workgroup_size,
            values: collected.values.into(),
        });
    }
    if let count @ 1.. = workload.estimated_read_count() as u64 {
        draft.problems.add(Problem { count, ..Problem::new(Code::EstimatedHbmReads, None) });
    }
    draft.info.features =
        draft.info.features.with(Feature::HardwareCounters, true).with(Feature::Costs, true);
    let kinds = vec![Kind::Kernel; draft.records.len()];
    let source = Source::Native { family: Family::Rocprof, kinds, in_file_order: true };
    let mut trace = assemble(draft, &source, options)?;
    for (dispatch, event) in workload.dispatches.iter_mut().zip(trace.ids_by_position()) {
        dispatch.event = event;
    }
    trace.workload = workload;
    Ok(trace)
}
