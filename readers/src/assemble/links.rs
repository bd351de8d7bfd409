//! Ties device work to the call that launched it, and to the op around that call.

use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;

use crate::model::{Event, EventId, Kind, Trace};
use crate::options::DecodePool;
use crate::problem::{Code, Problem, Problems};
use crate::structure::for_each_held_in;

/// A launch, and the op around it.
type Call = (EventId, Option<EventId>);

/// Returns the hint `ambiguous_launch`, if some work could be that of several processes.
pub(super) fn link_device_work(trace: &mut Trace, pool: &DecodePool) -> Option<Problem> {
    let key = |event: Event<'_>| {
        let link = event.link()?;
        Some((link.correlation_scope, link.correlation.get()?))
    };
    if trace.links.is_empty() {
        return None;
    }
    let of_lane = |lane: usize| {
        let mut calls = Vec::new();
        for_each_held_in(
            trace,
            lane,
            |event| event.kind() == Kind::Op,
            |kind| kind == Kind::Runtime,
            |call, op| calls.extend(key(call).map(|key| (key, call.id, op))),
        );
        let work = trace.lane_events(lane).filter(|event| event.kind().is_device_work());
        let work: Vec<_> =
            work.filter_map(|work| Some((key(work)?, work.id, work.record().link?))).collect();
        (calls, work)
    };
    let lanes: Vec<_> = match pool.threads_for(trace.kinds.len()) {
        Some(pool) => {
            pool.install(|| (0..trace.lanes.len()).into_par_iter().map(of_lane).collect())
        }
        None => (0..trace.lanes.len()).map(of_lane).collect(),
    };
    let call_count = lanes.iter().map(|(calls, _)| calls.len()).sum();
    let mut launches: HashMap<_, Call> = HashMap::with_capacity(call_count);
    // For the keys that several processes use, the first call of each.
    let mut shared: HashMap<_, HashMap<Option<i64>, Call>> = HashMap::new();
    for &(key, call, op) in lanes.iter().flat_map(|(calls, _)| calls) {
        let first = *launches.entry(key).or_insert((call, op));
        let pid = |call| trace.event(call).pid();
        if first.0 != call && pid(first.0) != pid(call) {
            let by_pid =
                shared.entry(key).or_insert_with(|| HashMap::from_iter([(pid(first.0), first)]));
            by_pid.entry(pid(call)).or_insert((call, op));
        }
    }
    let mut problems = Problems::default();
    for &(key, work, link) in lanes.iter().flat_map(|(_, work)| work) {
        let call = match shared.get(&key) {
            None => launches.get(&key),
            Some(by_pid) => by_pid.get(&trace.event(work).pid()).or_else(|| {
                problems.report(Code::AmbiguousLaunch, trace.event(work).record().offset);
                None
            }),
        };
        if let Some(&(launch, op)) = call {
            let link = &mut trace.links[link.index()];
            link.launch = Some(launch);
            link.op = link.op.or(op);
        }
    }
    problems.find(Code::AmbiguousLaunch).cloned()
}
