//! The same SQL on several machines, over datafusion-distributed.
//!
//! `split` finds the parts of a plan that work on each trace alone, `gather` shares them out,
//! and `client` sends each to the workers as a `task`. There `worker` runs it on its share of the
//! `files`.

mod access;
mod client;
mod files;
mod gather;
mod request;
mod scans;
mod split;
mod task;
mod worker;

pub(crate) use client::connect;
pub(crate) use worker::serve;
