//! How the steps of each run lay beside one another, and which of them the run waited for.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{BuildStep, BuildSteps};
use crate::model::{Derive, Extension, Trace, vec_bytes};

#[derive(Debug, Default)]
pub struct Schedule {
    /// Indexed by step: its lane and its share of the wall time in ms; `None` without a run.
    pub shares: Vec<Option<(u32, f64)>>,
    pub runs: Vec<BuildRun>,
    /// The critical path of each run, in order of time.
    pub waits: Vec<Wait>,
}

#[derive(Clone, Copy, Debug)]
pub struct BuildRun {
    pub run: u32,
    pub step_count: usize,
    pub wall_ms: u32,
    pub total_ms: u64,
    pub max_jobs: u32,
    /// The time in which exactly one step ran.
    pub serial_ms: u32,
}

/// A step on the critical path.
#[derive(Clone, Copy, Debug)]
pub struct Wait {
    pub step: BuildStep,
    /// From 1.
    pub position: usize,
    /// The time since the end of the step before it, and whether every lane was busy until that end.
    pub after: Option<(u32, bool)>,
}

impl Extension for Schedule {
    fn heap_bytes(&self) -> usize {
        vec_bytes(&self.shares) + vec_bytes(&self.runs) + vec_bytes(&self.waits)
    }
}

impl Derive for Schedule {
    fn derive(trace: &Trace) -> Self {
        let steps = trace.get::<BuildSteps>().map_or(&[][..], |log| &log.steps);
        let mut order: Vec<_> = steps.iter().copied().enumerate().collect();
        order.sort_by_key(|(_, step)| (step.run, step.start_ms, step.end_ms));
        let mut schedule = Self { shares: vec![None; steps.len()], ..Self::default() };
        for of_run in order.chunk_by(|a, b| a.1.run == b.1.run) {
            let Some(run) = of_run[0].1.run else { continue };
            let steps: Vec<_> = of_run.iter().map(|&(_, step)| step).collect();
            let (lanes, load) = (lanes_of(&steps), Load::of(&steps));
            for (&(place, step), &lane) in of_run.iter().zip(&lanes) {
                schedule.shares[place] = Some((lane, load.share_ms(&step)));
            }
            let max_jobs = lanes.iter().max().map_or(0, |last| last + 1);
            schedule.runs.push(BuildRun {
                run,
                step_count: steps.len(),
                wall_ms: load.0[load.0.len() - 1].time_ms - load.0[0].time_ms,
                total_ms: steps.iter().map(|step| u64::from(step.end_ms - step.start_ms)).sum(),
                max_jobs,
                serial_ms: load.serial_ms(),
            });
            let path = critical_path(trace, steps);
            schedule.waits.extend(path.iter().enumerate().map(|(place, &step)| {
                let end_ms = place.checked_sub(1).map(|before| path[before].end_ms);
                let after = end_ms.map(|end_ms| {
                    (step.start_ms - end_ms, load.running_until(end_ms) == i64::from(max_jobs))
                });
                Wait { step, position: place + 1, after }
            }));
        }
        schedule
    }
}

/// Each step, in order of start, takes the lowest lane that is free.
fn lanes_of(steps: &[BuildStep]) -> Vec<u32> {
    let (mut busy, mut free) = (BinaryHeap::new(), BinaryHeap::new());
    let lane_of = |step: &BuildStep| {
        while let Some(&Reverse((_, lane))) =
            busy.peek().filter(|Reverse((end, _))| *end <= step.start_ms)
        {
            busy.pop();
            free.push(Reverse(lane));
        }
        let lane = free.pop().map_or(busy.len() as u32, |Reverse(lane)| lane);
        busy.push(Reverse((step.end_ms, lane)));
        lane
    };
    steps.iter().map(lane_of).collect()
}

/// The log has no edges, so each step is taken to have waited for the last that ended before it.
fn critical_path(trace: &Trace, mut steps: Vec<BuildStep>) -> Vec<BuildStep> {
    steps.sort_by_key(|step| (Reverse(step.end_ms), step.start_ms, trace.string(step.output)));
    steps.dedup_by(|earlier, kept| {
        earlier.end_ms > kept.start_ms || earlier.start_ms >= kept.start_ms
    });
    steps.reverse();
    steps
}

/// A time at which a step starts or ends.
struct Moment {
    time_ms: u32,
    /// The steps that run from here to the next moment.
    running: i64,
    /// What a step that ran from the run's start until here would weigh.
    share_ms: f64,
}

struct Load(Vec<Moment>);

impl Load {
    fn of(steps: &[BuildStep]) -> Self {
        let mut changes: Vec<_> =
            steps.iter().flat_map(|step| [(step.start_ms, 1), (step.end_ms, -1)]).collect();
        changes.sort_unstable();
        let mut moments: Vec<Moment> = Vec::new();
        for at_once in changes.chunk_by(|a, b| a.0 == b.0) {
            let time_ms = at_once[0].0;
            let (running, share_ms) = moments.last().map_or((0, 0.0), |last| {
                let share = f64::from(time_ms - last.time_ms) / last.running.max(1) as f64;
                (last.running, last.share_ms + share)
            });
            let running = running + at_once.iter().map(|change| change.1).sum::<i64>();
            moments.push(Moment { time_ms, running, share_ms });
        }
        Self(moments)
    }

    fn place(&self, time_ms: u32) -> usize {
        self.0.partition_point(|moment| moment.time_ms < time_ms)
    }

    /// To a picosecond, which takes off the rounding of the running sum.
    fn share_ms(&self, step: &BuildStep) -> f64 {
        let [from, to] = [step.start_ms, step.end_ms].map(|at| self.0[self.place(at)].share_ms);
        ((to - from) * 1e9).round() / 1e9
    }

    fn running_until(&self, time_ms: u32) -> i64 {
        self.place(time_ms).checked_sub(1).map_or(0, |before| self.0[before].running)
    }

    fn serial_ms(&self) -> u32 {
        let alone = self.0.windows(2).filter(|pair| pair[0].running == 1);
        alone.map(|pair| pair[1].time_ms - pair[0].time_ms).sum()
    }
}
