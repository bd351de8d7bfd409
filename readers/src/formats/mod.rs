//! The list of formats, and how a file finds its own.
//!
//! Each format has a folder. Formats share code only through the files beside those folders.

pub mod ncu;
pub mod ninja;
mod nsys;
pub mod perfetto;
mod rocpd;
mod rocprof;
mod rocprof_compute;
mod rocprof_csv;
pub mod tileops;
pub mod torch_memory;
mod trace_event;
pub(crate) mod xplane;

mod activity;
mod pairs;
mod ranges;
mod refusal;
mod rocm;
mod selection;
mod sqlite;

use std::path::Path;

pub use trace_event::looks_like_torch;

use crate::format::TraceFormat;
use crate::input::{Head, Input};
use crate::problem::{Code, Result};

/// In the order in which they are listed for the user, and tried.
static FORMATS: &[&TraceFormat] = &[
    &trace_event::FORMAT,
    &xplane::FORMAT,
    &perfetto::FORMAT,
    &rocpd::FORMAT,
    &rocprof::FORMAT,
    &rocprof_csv::FORMAT,
    &nsys::FORMAT,
    &ncu::REPORT_FORMAT,
    &ncu::CSV_FORMAT,
    &torch_memory::FORMAT,
    &ninja::LOG_FORMAT,
    &ninja::DEPS_FORMAT,
    &rocprof_compute::FORMAT,
    &tileops::FORMAT,
];

pub fn formats() -> impl Iterator<Item = &'static TraceFormat> {
    FORMATS.iter().copied()
}

pub fn format_named(name: &str) -> Option<&'static TraceFormat> {
    formats().find(|format| format.name == name)
}

/// Finds a file's format from its content. A file of no format is `empty_file` or `not_a_trace`.
pub fn identify(input: &Input) -> Result<&'static TraceFormat> {
    let head = Head::read(input)?;
    let tier = |is_first| formats().filter(move |format| format.is_tried_first == is_first);
    for format in tier(true).chain(tier(false)) {
        if (format.recognize)(input, &head)? {
            return Ok(format);
        }
    }
    Err(refusal::explain(input, &head))
}

/// As [`identify`], for a file that the user named, which is worth searching to its end.
pub fn identify_named(input: &Input) -> Result<&'static TraceFormat> {
    let refusal = match identify(input) {
        Err(error) if error.code() == Code::NotATrace => error,
        outcome => return outcome,
    };
    let head = Head::read(input)?;
    for format in formats() {
        if format.recognize_named.map_or(Ok(false), |recognize| recognize(input, &head))? {
            return Ok(format);
        }
    }
    Err(refusal)
}

/// Thins out the files that a search found, so that each trace counts once: a trace that is a
/// folder keeps one file, and the copies that a profiler writes beside a trace go.
pub fn select_files<T>(found: &mut Vec<T>, input_of: impl Fn(&T) -> &Input) {
    for marks_folder in formats().filter_map(|format| format.marks_folder) {
        selection::keep_one_file_per_folder(marks_folder, found, &input_of);
    }
    for copies in formats().filter_map(|format| format.copies.as_ref()) {
        selection::leave_out_copies(copies, found, |item| input_of(item).path());
    }
}

/// Whether a search should not enter this folder.
pub fn is_ignored_folder(folder: &Path) -> bool {
    formats().any(|format| (format.ignores_folder)(folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_keeps_each_trace_once() {
        let kept = ["w/pmc_perf.csv", "jax/a.xplane.pb", "jax/b.trace.json", "c.op_stats.pb"];
        let dropped =
            ["w/sysinfo.csv", "w/raw/pmc_perf.csv", "jax/a.trace.json.gz", "jax/x.SSTABLE"];
        let mut found = [kept, dropped].concat().into_iter().map(Input::file).collect();
        select_files(&mut found, |input| input);
        assert_eq!(found.iter().map(Input::path).collect::<Vec<_>>(), kept.map(Path::new));
    }

    #[test]
    fn only_cmakes_own_probes_are_ignored() {
        assert!(is_ignored_folder(Path::new("b/CMakeFiles/3.28/CompilerIdCXX")));
        assert!(!is_ignored_folder(Path::new("b/CompilerIdCXX")));
        assert!(!is_ignored_folder(Path::new("b/CMakeFiles/app.dir")));
    }
}
