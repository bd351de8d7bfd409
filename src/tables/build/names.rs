//! What the name and place of a file in a build tree say of it.

use std::borrow::Cow;
use std::sync::Arc;

use tracesql_readers::structure::{Includes, PathRules};
use tracesql_readers::{Family, Trace};
use tracesql_udfs::{is_library_path, memoized_path};

use crate::sources::{TraceFile, unpacked};
use crate::tables::definition::Define;

/// Clang names the trace of a device pass `SOURCE-LANGUAGE-TRIPLE-ARCH.json`.
const OFFLOAD_LANGUAGES: [&str; 3] = ["-hip", "-cuda", "-openmp"];
const OFFLOAD_TRIPLES: [&str; 2] = ["-amdgcn-amd-amdhsa-", "-nvptx64-nvidia-cuda-"];

/// Splits the path of a device trace into that of its source, less the extension, and the
/// architecture.
pub(super) fn split_device_trace(path: &str) -> Option<(&str, &str)> {
    let stem = unpacked(path).strip_suffix(".json")?;
    let (before, arch) = OFFLOAD_TRIPLES.iter().find_map(|triple| stem.rsplit_once(triple))?;
    let source = OFFLOAD_LANGUAGES.iter().find_map(|language| before.strip_suffix(language))?;
    (!arch.is_empty() && !arch.contains(['/', '\\'])).then_some((source, arch))
}

pub(super) fn arch(file: &TraceFile) -> Option<Cow<'_, str>> {
    Some(split_device_trace(&file.name)?.1.into())
}

/// Splits a path at CMake's `CMakeFiles/<target>.dir/` into what precedes, the target and the rest.
fn split_at_target(name: &str) -> Option<[&str; 3]> {
    let (before, rest) = name.rsplit_once("CMakeFiles/")?;
    let (target, after) = rest.split_once(".dir/")?;
    (!target.contains('/')).then_some([before, target, after])
}

pub(super) fn unit(file: &TraceFile) -> Option<Cow<'_, str>> {
    let name = file.name.replace('\\', "/");
    let name = unpacked(&name).strip_suffix(".json").unwrap_or(&name);
    let parts = split_at_target(name);
    Some(parts.map_or(name.to_owned(), |[before, _, after]| format!("{before}{after}")).into())
}

fn target(file: &TraceFile) -> Option<Cow<'_, str>> {
    Some(split_at_target(&file.path.replace('\\', "/"))?[1].to_owned().into())
}

pub(super) fn of_builds<S: Send + Sync + 'static>(define: Define<S>) -> Define<S> {
    define.file_text("build", "The label of its argument.", |file| {
        file.label.as_deref().map(Cow::from)
    })
}

pub(super) fn of_units<S: Send + Sync + 'static>(define: Define<S>) -> Define<S> {
    of_builds(define)
        .with(|table| table.covers = |format| format == Some("trace-event"))
        .file_text("unit", "The trace's name without `.json` and CMake's folders.", unit)
        .file_text("target", "The CMake target.", target)
        .file_text("arch", "The architecture of a device trace.", arch)
}

/// A table with a row for each item that `items` finds in a Clang trace.
pub(super) fn of_clang<T: Send + Sync + 'static>(
    name: &'static str,
    doc: &'static str,
    items: impl Fn(&TraceFile, &Trace) -> Vec<T> + Send + Sync + 'static,
) -> Define<Vec<T>> {
    of_units(Define::new(name, doc, move |file, trace| {
        let is_clangs = trace.info.family == Family::Clang;
        let items = if is_clangs { items(file, trace) } else { Vec::new() };
        let count = items.len();
        (items, count)
    }))
}

/// Normalises a path that a tool wrote, after joining a relative one to the tool's working
/// directory if that is known.
pub(super) fn resolver(file: &TraceFile) -> impl Fn(&str) -> Arc<str> + use<> {
    let directory = file.working_directory();
    move |path| match &directory {
        Some(directory) if !tracesql_udfs::is_absolute_path(path) => {
            memoized_path(&format!("{directory}/{path}"))
        }
        _ => memoized_path(path),
    }
}

pub(super) fn with_path_rules<T>(file: &TraceFile, work: impl FnOnce(PathRules<'_>) -> T) -> T {
    work(PathRules { resolve: &resolver(file), is_library: is_library_path })
}

pub(super) fn includes_of(file: &TraceFile, trace: &Trace) -> Includes {
    with_path_rules(file, |paths| Includes::new(trace, paths))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_trace_names_its_source_and_architecture() {
        for (name, expected) in [
            ("k/a-hip-amdgcn-amd-amdhsa-gfx90a:xnack-.json", Some(("k/a", "gfx90a:xnack-"))),
            ("a-b-cuda-nvptx64-nvidia-cuda-sm_80.json.gz", Some(("a-b", "sm_80"))),
            ("a-host-amdgcn-amd-amdhsa-gfx942.json", None),
            ("a-hip-amdgcn-amd-amdhsa-gfx942/b.json", None),
        ] {
            assert_eq!(split_device_trace(name), expected, "{name}");
        }
    }
}
