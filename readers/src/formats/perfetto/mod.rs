//! Perfetto's protobuf traces. Track events are read, and the data of the operating system is not.
//!
//! A `pass` takes the `packets` in order and assumes the usual: that clocks are described before they
//! are used, and that each track's begins and ends come in an order that pairs them. Where a file
//! proves otherwise, it is read again on a more careful [`Plan`].

mod annotations;
mod clocks;
mod event;
mod lanes;
mod packets;
mod pass;
mod rocprof;
mod sequence;
#[cfg(test)]
mod tests;
mod tracks;

use crate::assemble::{Producer, assemble, family_of};
use crate::format::{RunForm, TraceFormat};
use crate::input::Input;
use crate::model::{Family, Trace};
use crate::options::DecodeOptions;
use crate::problem::Result;
use crate::xla::{Programs, assemble_with_runs};
use clocks::Clocks;
use pass::{Outcome, Pass};

/// As in `traces.format`.
pub const NAME: &str = "perfetto";

pub(crate) static FORMAT: TraceFormat = TraceFormat {
    // A packet starts with a line break, and its length can be `{` or `[`.
    is_tried_first: true,
    recognize_named: Some(|input, head| Ok(packets::opens_a_trace(input, head, true))),
    run_form: Some(RunForm { rank: 3, endings: &["results.pftrace"] }),
    ..TraceFormat::new(
        NAME,
        "Perfetto's protobuf traces (.pftrace), from its SDK, Chrome and rocprofv3",
        |input, head| {
            // A lost rank must not be passed over in silence.
            let name = input.path().file_name().unwrap_or_default().to_string_lossy();
            let is_named_trace = name.contains(".pftrace") || name.contains(".perfetto-trace");
            Ok(packets::opens_a_trace(input, head, is_named_trace))
        },
        read,
    )
};

/// What a pass may not assume. Each part changes at most once, so a file is read at most four times.
#[derive(Clone, Default)]
struct Plan {
    keeps_args: bool,
    /// Whether ends are kept until the file has been read, and only then paired.
    pairs_late: bool,
    /// All snapshots of the file.
    clocks: Option<Clocks>,
}

fn read(input: &Input, options: &DecodeOptions) -> Result<Trace> {
    let mut plan = Plan { keeps_args: !options.may_drop_args(), ..Plan::default() };
    loop {
        let draft = match Pass::new(&mut plan, options).read(input)? {
            Outcome::Again => continue,
            Outcome::Read { mut draft, is_rocprofs: true } => {
                let kinds = rocprof::interpret(&mut draft);
                let producer =
                    Producer::Native { family: Family::Rocprof, kinds, in_file_order: false };
                return assemble(*draft, &producer, options);
            }
            Outcome::Read { draft, .. } => draft,
        };
        let producer = Producer::Unknown { header_keys: Vec::new() };
        // The rules of the other dialects look at `args`.
        if !plan.keeps_args && family_of(&draft) != Family::Generic {
            plan.keeps_args = true;
            continue;
        }
        return assemble_with_runs(*draft, &producer, &Programs::default(), options);
    }
}
