//! What needs a whole trace or a walk of its trees, and only some queries need.
//! Each is worked out at first use.

mod busy;
pub(crate) mod features;
mod flows;
mod holding;

use std::sync::OnceLock;

pub(crate) use busy::BusyTime;
pub use features::{Feature, Features};
pub use flows::{Flow, Flows};
pub(crate) use holding::for_each_held;

use crate::Trace;

#[derive(Debug, Default)]
pub(crate) struct Derived {
    flows: OnceLock<Flows>,
}

impl Trace {
    pub fn flows(&self) -> &Flows {
        self.derived.flows.get_or_init(|| flows::resolve(self))
    }
}
