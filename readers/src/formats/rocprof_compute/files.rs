//! Which files make a folder a workload.

use std::io;
use std::path::{Path, PathBuf};

use crate::format::TraceFiles;
use crate::input::{Head, Input};

pub(super) const SYSINFO: &str = "sysinfo.csv";
pub(super) const ROOFLINE: &str = "roofline.csv";
/// All runs in one table. Where it exists, the files of the single runs are not read.
const JOINED: [&str; 2] = ["pmc_perf.csv", "pmc_perf.csv.gz"];

/// The files of one workload.
#[derive(Debug)]
pub(super) struct WorkloadFiles {
    pub folder: PathBuf,
    /// The files of counters; never empty.
    pub counters: Vec<PathBuf>,
}

impl WorkloadFiles {
    /// Whether a file makes its folder a workload. Most files are ruled out by name.
    pub fn holds_counters(input: &Input) -> bool {
        let Some(name) = input.path().file_name().and_then(|name| name.to_str()) else {
            return false;
        };
        JOINED.contains(&name) || is_named_as_run(name) && has_long_header(input)
    }

    /// Lists the workload of a file that [`Self::holds_counters`].
    pub fn around(input: &Input) -> io::Result<Self> {
        let exists = |path: &Path| input.neighbour(path).exists();
        let parent = input.path().parent().filter(|parent| !parent.as_os_str().is_empty());
        let folder = parent.unwrap_or(Path::new(".")).to_owned();
        if let Some(joined) = JOINED.iter().map(|name| folder.join(name)).find(|path| exists(path))
        {
            return Ok(Self { folder, counters: vec![joined] });
        }
        let mut counters = Vec::new();
        for path in input.paths_in(&folder)? {
            // By name alone, so that a damaged run is reported rather than left out.
            let is_run =
                path.file_name().and_then(|name| name.to_str()).is_some_and(is_named_as_run);
            let is_packed_copy = || {
                path.extension().is_some_and(|end| end == "gz") && exists(&path.with_extension(""))
            };
            if is_run && !is_packed_copy() && exists(&path) {
                counters.push(path);
            }
        }
        if counters.is_empty() {
            return Err(io::ErrorKind::NotFound.into());
        }
        counters.sort();
        Ok(Self { folder, counters })
    }

    pub fn into_folder(self, input: &Input) -> TraceFiles {
        let (main_file, mut files) = (self.counters[0].clone(), self.counters);
        let others = [SYSINFO, ROOFLINE].map(|name| self.folder.join(name));
        files.extend(others.into_iter().filter(|path| input.neighbour(path).exists()));
        TraceFiles { folder: Some(self.folder), main_file, files }
    }
}

fn is_named_as_run(name: &str) -> bool {
    let name = name.strip_suffix(".gz").unwrap_or(name);
    // `rocprofv3 -o results` writes `_counter_collection.csv`, with much the same columns.
    name.starts_with("results_")
        && name.ends_with(".csv")
        && !name.ends_with("_counter_collection.csv")
}

fn has_long_header(input: &Input) -> bool {
    Head::read(input).is_ok_and(|head| {
        memchr::memmem::find(&head.bytes.to_ascii_lowercase(), b"counter_value").is_some()
    })
}
