//! What needs a whole trace or a walk of its trees, and only some queries need.
//! Each is worked out at first use.

mod attribution;
mod busy;
pub(crate) mod features;
mod flows;
mod holding;
mod iterations;
mod launched;
mod recursion;

use std::sync::OnceLock;

pub use attribution::{Cause, Modules, module_class, step_number};
pub(crate) use busy::BusyTime;
pub use features::{Feature, Features};
pub use flows::{Flow, Flows};
pub(crate) use holding::for_each_held_in;
pub use iterations::{IterationKernel, iteration_kernels};
pub use recursion::{Member, Nested, group_members, nest_kind};

use crate::{Event, EventId, Kind, Trace};

#[derive(Debug, Default)]
pub(crate) struct Derived {
    flows: OnceLock<Flows>,
    work: OnceLock<Vec<EventId>>,
    ops: OnceLock<Vec<Cause>>,
    modules: OnceLock<Modules>,
    steps_of_work: OnceLock<Vec<Option<EventId>>>,
}

impl Trace {
    pub fn flows(&self) -> &Flows {
        self.derived.flows.get_or_init(|| flows::resolve(self))
    }

    /// All device work, in order.
    pub fn work(&self) -> &[EventId] {
        self.derived
            .work
            .get_or_init(|| self.events_of(Kind::is_device_work).map(|work| work.id).collect())
    }

    /// All ops, in order.
    pub fn ops(&self) -> &[Cause] {
        self.derived.ops.get_or_init(|| attribution::ops(self))
    }

    pub fn modules(&self) -> &Modules {
        self.derived.modules.get_or_init(|| attribution::modules(self))
    }

    /// The host's annotations of profiler steps.
    pub fn steps(&self) -> impl Iterator<Item = Event<'_>> {
        self.events_of(|kind| kind == Kind::Annotation)
            .filter(|event| event.name().and_then(step_number).is_some())
    }

    /// By piece of [`Self::work`].
    pub fn steps_of_work(&self) -> &[Option<EventId>] {
        self.derived.steps_of_work.get_or_init(|| attribution::steps_of_work(self))
    }
}
