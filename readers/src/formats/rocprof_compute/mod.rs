//! A workload of rocprofiler-compute, once Omniperf: a folder of CSV files that is one trace.
//! Its input is a file of counters, beside which the reader finds the others.

mod collector;
mod files;
mod sysinfo;
#[cfg(test)]
mod tests;
mod timing;

use std::path::PathBuf;

use super::rocm;
use crate::assemble::{Producer, assemble};
use crate::format::TraceFormat;
use crate::input::{CsvReader, Head, Input, Limits};
use crate::model::{
    ArgsRef, Dispatch, Dispatches, EventId, Family, Kind, Link, RawId, Record, Trace, TraceInfo,
    Track,
};
use crate::options::DecodeOptions;
use crate::peaks::{Device, measured};
use crate::problem::{Code, Problem, ReadError, Result};
use collector::DispatchCollector;
use files::WorkloadFiles;
use sysinfo::Machine;

pub(crate) static FORMAT: TraceFormat = TraceFormat {
    // The name of the file decides, so that a damaged file is reported as this format's.
    is_tried_first: true,
    files_around: |input| Some(WorkloadFiles::around(input).ok()?.into_folder(input)),
    marks_folder: Some(WorkloadFiles::holds_counters),
    lack,
    ..TraceFormat::new(
        "rocprof-compute",
        "Workload folders of rocprofiler-compute (Omniperf), with their hardware counters",
        |input, _| Ok(WorkloadFiles::holds_counters(input)),
        read,
    )
};

fn read(input: &Input, options: &DecodeOptions) -> Result<Trace> {
    let files = WorkloadFiles::around(input)?;
    let mut collector = DispatchCollector::default();
    let (draft, limits) = (&mut collector.draft, &options.limits);
    let sysinfo = input.neighbour(files.folder.join(files::SYSINFO));
    if !sysinfo.exists() {
        return Err(Code::NoSysinfo.into());
    }
    let machine = sysinfo::read(&sysinfo, draft, limits)?;
    let roofline = input.neighbour(files.folder.join(files::ROOFLINE));
    if roofline.exists() {
        draft.info.measured_gpus = measured::read(&roofline, limits, &mut draft.problems)?;
    } else {
        draft.problems.add(missing_roofline(&draft.info));
    }
    for path in files.counters {
        collector.read(&input.neighbour(path), limits)?;
    }
    if collector.dispatches.is_empty() {
        let message =
            "no dispatch follows the header of the counters; check that the profiler finished";
        return Err(ReadError::new(Code::BadCsv, message));
    }
    build(collector, machine, options)
}

/// Other damage is left for the reader to report.
fn lack(file: &Input) -> Option<Problem> {
    let files = WorkloadFiles::around(file).ok()?;
    let has_no_row = |path: &PathBuf| {
        let input = file.neighbour(path);
        let csv = CsvReader::open(&input, collector::KERNEL_NAME, &Limits::default());
        matches!(csv.and_then(|mut csv| csv.advance()), Ok(false))
            || Head::read(&input).is_ok_and(|head| head.is_whole() && head.text().is_empty())
    };
    let lack = match file.neighbour(files.folder.join(files::SYSINFO)).exists() {
        false => "sysinfo.csv",
        true => files.counters.iter().all(has_no_row).then_some("dispatch")?,
    };
    let message = format!(
        "the workload has no {lack}, as after an interrupted run, and is passed over; profile it again"
    );
    Some(Problem::saying(Code::BadWorkload, None, message))
}

fn missing_roofline(info: &TraceInfo) -> Problem {
    let message = match Device::of_trace(info) {
        Some((device, _)) => format!(
            "the folder has no roofline.csv, so the ceilings are those of the built-in {}; \
             --device gives others",
            device.name
        )
        .into(),
        None => Code::NoRooflineCsv.cause().into(),
    };
    Problem { message, ..Problem::new(Code::NoRooflineCsv, None) }
}

fn build(collector: DispatchCollector, machine: Machine, options: &DecodeOptions) -> Result<Trace> {
    let DispatchCollector { mut draft, dispatches, counter_names, .. } = collector;
    let Machine { arch, lds_banks, wave_size } = machine;
    let mut workload = Dispatches { counter_names, lds_banks, wave_size, ..Dispatches::default() };
    workload.all.reserve_exact(dispatches.len());
    // An event must have a start. An untimed one gets the earliest, which keeps the trace's span.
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
        workload.all.push(Dispatch {
            event: EventId::new(position),
            dispatch_id: launch.dispatch_id,
            ts,
            grid_size: launch.grid_size,
            workgroup_size: launch.workgroup_size,
            arch,
        });
        for (counter, &value) in
            collected.values.iter().enumerate().filter(|(_, value)| !value.is_nan())
        {
            workload.add_value(position, counter, value);
        }
    }
    let kinds = vec![Kind::Kernel; draft.records.len()];
    let producer = Producer::Native { family: Family::Rocprof, kinds, in_file_order: true };
    let mut trace = assemble(draft, &producer, options)?;
    rocm::attach_counters(workload, &mut trace)?;
    Ok(trace)
}
