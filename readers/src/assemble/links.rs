//! Ties device work to the call that launched it, and to the op around that call.

use foldhash::HashMap;

use crate::model::{Event, EventId, Kind, Trace};
use crate::structure::for_each_held;

pub(super) fn link_device_work(trace: &mut Trace) {
    let key = |event: Event<'_>| {
        let link = event.link()?;
        Some((link.correlation_scope, link.correlation.get()?))
    };
    if trace.links.is_empty() {
        return;
    }
    let mut launches: HashMap<_, (EventId, Option<EventId>)> = HashMap::default();
    for_each_held(
        trace,
        |event| event.kind() == Kind::Op,
        |kind| kind == Kind::Runtime,
        |call, op| {
            if let Some(key) = key(call) {
                launches.entry(key).or_insert((call.id, op));
            }
        },
    );
    let found = |work: Event<'_>| Some((work.record().link?, *launches.get(&key(work)?)?));
    let linked: Vec<_> = trace.events_of(Kind::is_device_work).filter_map(found).collect();
    for (link, (launch, op)) in linked {
        let link = &mut trace.links[link.index()];
        link.launch = Some(launch);
        link.op = link.op.or(op);
    }
}
