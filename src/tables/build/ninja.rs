//! Ninja's steps, runs and dependencies, and the paths by which steps find their traces.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use tracesql_readers::Trace;
use tracesql_readers::formats::ninja::{BuildDeps, BuildStep, BuildSteps, Schedule, StepOutput};
use tracesql_udfs::normalize_path;

use super::links::TRACE_ENDING;
use super::names::{arch, of_builds, resolver, split_device_trace};
use crate::sources::{TraceFile, remote, unpacked};
use crate::tables::definition::{Define, Needs, Row, Table};

/// Clang writes `x.json` beside each `x` with one of these extensions.
const OBJECTS: [&str; 2] = ["o", "obj"];
const PRECOMPILED: [&str; 3] = ["pch", "gch", "pcm"];

pub(super) fn tables() -> Vec<Table> {
    vec![steps(), runs(), waits(), outputs(), trace_paths(), deps(), files()]
}

fn of_logs<T: Send + Sync + 'static>(
    name: &'static str,
    doc: &'static str,
    items: fn(&Trace) -> Vec<T>,
) -> Define<Vec<T>> {
    of_builds(Define::list(name, doc, items))
        .with(|table| table.covers = |format| format == Some(BuildSteps::FORMAT))
}

fn log_of(trace: &Trace) -> Arc<BuildSteps> {
    trace.get().cloned().unwrap_or_default()
}

/// The columns of the step that each row is about.
fn with_step<T: Send + Sync + 'static>(
    table: Define<Vec<T>>,
    step: fn(&T) -> BuildStep,
) -> Define<Vec<T>> {
    table
        .value("run", "The run of Ninja, from 1.", move |row| step(row.item()).run.map(i64::from))
        .text("output", "Its first output.", move |row| row.text(Some(step(row.item()).output)))
        .value("start_ms", "Its start, in ms since the start of its run.", move |row| {
            Some(f64::from(step(row.item()).start_ms))
        })
        .value("end_ms", "Its end, in ms since the start of its run.", move |row| {
            Some(f64::from(step(row.item()).end_ms))
        })
}

fn steps() -> Table {
    type StepRow<'a> = Row<'a, Vec<(usize, BuildStep)>>;
    let share = |row: StepRow<'_>| row.trace.derive::<Schedule>().shares[row.item().0];
    let table = of_logs("_ninja_steps", "One row per command in a Ninja log.", |trace| {
        let mut steps: Vec<_> = log_of(trace).steps.iter().copied().enumerate().collect();
        steps.sort_by_key(|(_, step)| (step.run.is_none(), step.run, step.start_ms, step.end_ms));
        steps
    });
    with_step(table, |item| item.1)
        .value("step", "Its place among the log's steps.", |row| Some(row.item().0 as i64))
        .value("output_count", "The number of its outputs.", |row| {
            Some(i64::from(row.item().1.output_count))
        })
        .value("latest", "Whether it is its output's last step.", |row| {
            Some(row.item().1.is_latest)
        })
        .value("lane", "The lowest lane that was free at its start.", move |row| {
            Some(i64::from(share(row)?.0))
        })
        .value("weighted_ms", "Its share of the wall time.", move |row| Some(share(row)?.1))
        .done()
}

fn runs() -> Table {
    of_logs("_ninja_runs", "One row per run of Ninja.", |trace| {
        trace.derive::<Schedule>().runs.clone()
    })
    .value("run", "As in `build_runs`.", |row| Some(i64::from(row.item().run)))
    .value("step_count", "As in `build_runs`.", |row| Some(row.item().step_count as i64))
    .value("wall_ms", "As in `build_runs`.", |row| Some(f64::from(row.item().wall_ms)))
    .value("total_ms", "As in `build_runs`.", |row| Some(row.item().total_ms as f64))
    .value("max_jobs", "As in `build_runs`.", |row| Some(i64::from(row.item().max_jobs)))
    .value("serial_ms", "As in `build_runs`.", |row| Some(f64::from(row.item().serial_ms)))
    .done()
}

fn waits() -> Table {
    let table = of_logs("_ninja_waits", "One row per step on a run's critical path.", |trace| {
        trace.derive::<Schedule>().waits.clone()
    });
    with_step(table, |wait| wait.step)
        .value("position", "As in `build_critical_path`.", |row| Some(row.item().position as i64))
        .value("gap_ms", "As in `build_critical_path`.", |row| Some(f64::from(row.item().after?.0)))
        .value("all_busy", "As in `build_critical_path`.", |row| Some(row.item().after?.1))
        .done()
}

fn outputs() -> Table {
    of_logs("_ninja_outputs", "One row per output, with the last step that made it.", |trace| {
        let log = log_of(trace);
        let last = log.outputs.iter().filter(|output| output.is_last);
        last.map(|&output| (output, log.steps[output.step as usize])).collect()
    })
    .text("output", "The file.", |row| row.text(Some(row.item().0.path)))
    .value("step", "As in `_ninja_steps`.", |row| Some(i64::from(row.item().0.step)))
    .value("total_ms", "The step's length.", |row| {
        Some(f64::from(row.item().1.end_ms - row.item().1.start_ms))
    })
    .done()
}

/// Where a trace of an output would lie, from the log's folder.
struct TracePath {
    output: StepOutput,
    path: String,
    is_of_device: bool,
    is_of_unit: bool,
}

fn trace_paths_in(trace: &Trace) -> Vec<TracePath> {
    let (log, mut paths) = (log_of(trace), Vec::new());
    for &output in log.outputs.iter().filter(|output| log.steps[output.step as usize].is_latest) {
        let mut add = |path: String, is_of_unit, is_of_device| {
            paths.push(TracePath { output, path, is_of_device, is_of_unit });
        };
        let name = trace.string(output.path);
        let (stem, extension) = name.rsplit_once('.').unwrap_or_default();
        if OBJECTS.contains(&extension) || PRECOMPILED.contains(&extension) {
            add(format!("{stem}.json"), true, false);
        }
        if OBJECTS.contains(&extension) {
            add(stem.to_owned(), false, true);
            add(Path::new(stem).with_extension("").display().to_string(), false, true);
        }
        add(format!("{name}{TRACE_ENDING}"), false, false);
    }
    paths
}

/// One spelling of a path, however it was given.
fn absolute(path: &Path) -> Option<Cow<'static, str>> {
    Some(normalize_path(&remote::absolute(path).ok()?.to_string_lossy()).into())
}

fn trace_paths() -> Table {
    let doc = "One row per latest step and path at which a trace of it may lie.";
    of_logs("_ninja_trace_paths", doc, trace_paths_in)
        .value("step", "As in `_ninja_steps`.", |row| Some(i64::from(row.item().output.step)))
        .text("output", "The step's first output.", |row| {
            let steps = &row.trace.get::<BuildSteps>()?.steps;
            row.text(Some(steps[row.item().output.step as usize].output))
        })
        .value("place", "Rises with the step's outputs.", |row| Some(row.index as i64))
        .own_text("path", "As in `_files`.", |row| {
            absolute(&row.file.input().path().with_file_name(&row.item().path))
        })
        .value("is_of_device", "Whether it is that of device traces.", |row| {
            Some(row.item().is_of_device)
        })
        .value("is_of_unit", "Whether it is the output's own trace from Clang.", |row| {
            Some(row.item().is_of_unit)
        })
        .done()
}

/// The pairs of an output and an input, as places in `paths`.
#[derive(Default)]
struct ResolvedDeps {
    deps: Arc<BuildDeps>,
    /// Indexed by Ninja's number.
    paths: Vec<Arc<str>>,
    pairs: Vec<(u32, u32)>,
}

fn resolved_deps(file: &TraceFile, trace: &Trace) -> (ResolvedDeps, usize) {
    let deps = trace.get::<BuildDeps>().cloned().unwrap_or_default();
    let resolve = resolver(file);
    let paths: Vec<_> = deps.paths.iter().map(|&path| resolve(trace.string(path))).collect();
    let mut firsts = HashMap::default();
    let first_spelling: Vec<u32> =
        (0..).zip(&paths).map(|(number, path)| *firsts.entry(path).or_insert(number)).collect();
    let (mut pairs, mut last_output) = (Vec::new(), vec![None; paths.len()]);
    for (output, inputs) in (0..).zip(&deps.inputs) {
        let merged = inputs.iter().map(|&input| first_spelling[input as usize]);
        let fresh = merged.filter(|&it| last_output[it as usize].replace(output) != Some(output));
        pairs.extend(fresh.map(|input| (output, input)));
    }
    let count = pairs.len();
    (ResolvedDeps { deps, paths, pairs }, count)
}

fn deps() -> Table {
    of_builds(Define::new("_ninja_deps", "One row per output and input.", resolved_deps))
        .with(|table| {
            table.covers = |format| format == Some(BuildDeps::FORMAT);
            table.rows_per_megabyte = 200_000;
        })
        .text("output", "As Ninja spells it.", |row| {
            row.text(Some(row.state.deps.paths[row.state.pairs[row.index].0 as usize]))
        })
        .text("input", "Its resolved path.", |row| {
            Some(&row.state.paths[row.state.pairs[row.index].1 as usize])
        })
        .done()
}

fn files() -> Table {
    let doc = "Its absolute, normalised path, as if unpacked; for a device trace, only up to the \
               name of its source.";
    of_builds(Define::new("_files", "One row per trace; it needs no decode.", |_, _| ((), 1)))
        .with(|table| (table.needs, table.rows_per_megabyte) = (Needs::File, 0))
        .file_text("format", "As in `traces`.", |file| file.format().map(Cow::from))
        .file_text("folder", "Its absolute, normalised folder.", |file| {
            absolute(&file.input().path().with_file_name("."))
        })
        .file_text("path", doc, |file| {
            let path = absolute(file.input().path())?;
            Some(split_device_trace(&path).map_or(unpacked(&path), |it| it.0).to_owned().into())
        })
        .file_text("arch", "The architecture of a device trace.", arch)
        .done()
}
