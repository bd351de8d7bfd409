//! The same SQL on several machines, over datafusion-distributed: "the engine".
//!
//! On the client, `part` makes a leaf of each piece of a plan that works on each trace alone.
//! `placement` finds the largest pieces above those that workers can run, and `stages` has the
//! engine cut them into stages, with a `share` of each leaf for each worker of the `roster`.
//! `running` starts them, and `retry` runs a statement again when a worker is lost.
//! A `worker` runs its `task`s on its `files`.

mod access;
mod client;
mod fault;
mod files;
mod link;
mod part;
mod placement;
mod retry;
mod roster;
mod round_trip;
mod running;
mod scans;
mod share;
mod stages;
mod summaries;
mod task;
mod worker;

pub(crate) use client::{catch_up, connect};
pub(crate) use worker::serve;
