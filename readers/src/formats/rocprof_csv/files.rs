//! Which files make one run.

use std::path::PathBuf;

use crate::format::{RunForm, TraceFiles};
use crate::input::Input;

/// The first that a run has gives it its name. `rocpd convert` writes the two `_trace` endings that
/// rocprofv3 itself does not.
pub(super) const FORM: RunForm = RunForm {
    rank: 2,
    endings: &[
        "kernel_trace.csv",
        "counter_collection.csv",
        "counter_collection_trace.csv",
        "memory_copy_trace.csv",
        "hip_api_trace.csv",
        "hsa_api_trace.csv",
        "regions_trace.csv",
        "rccl_api_trace.csv",
        "marker_api_trace.csv",
        "agent_info.csv",
    ],
};

/// Asks for each name in turn: a folder can hold the runs of a thousand ranks.
pub(super) fn around(input: &Input) -> Option<TraceFiles> {
    let prefix = FORM.prefix_of(input.path())?;
    let find = |ending: &&str| {
        let names =
            ["", ".gz", ".zst"].map(|packed| PathBuf::from([prefix, ending, packed].concat()));
        names.into_iter().find(|path| input.neighbour(path).exists())
    };
    let files: Vec<_> = FORM.endings.iter().filter_map(find).collect();
    Some(TraceFiles { folder: None, main_file: files.first()?.clone(), files })
}
