//! The two files that Ninja keeps in a build folder: the log of its commands, and what they read.

mod deps;
mod log;
mod runs;
mod schedule;
#[cfg(test)]
mod tests;

pub use deps::BuildDeps;
pub use log::{BuildStep, BuildSteps, StepOutput};
pub use schedule::{BuildRun, Schedule, Wait};

use crate::format::TraceFormat;

pub(crate) static LOG_FORMAT: TraceFormat =
    TraceFormat::new(BuildSteps::FORMAT, "Ninja's .ninja_log", log::recognize, log::read);

pub(crate) static DEPS_FORMAT: TraceFormat =
    TraceFormat::new(BuildDeps::FORMAT, "Ninja's .ninja_deps", deps::recognize, deps::read);
