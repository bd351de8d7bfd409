//! Tables with a few rows for each unit: its times, and the precompiled files that it uses.

use std::collections::BTreeMap;

use tracesql_readers::structure::{CompileUnit, InsideNamesake, Tally, add_dur};
use tracesql_readers::{EventId, Trace};
use tracesql_udfs::normalize_path;

use super::names::{arch, of_clang};
use crate::sources::{TraceFile, unpacked};
use crate::tables::definition::{Define, Row, Table};

const HEADERS: [&str; 4] = [".h", ".hh", ".hpp", ".hxx"];

pub(super) fn tables() -> Vec<Table> {
    vec![compile_units(), precompiled_uses()]
}

fn source_of(trace: &Trace) -> Option<&str> {
    trace.event(trace.derive::<CompileUnit>().module?).detail()
}

/// As in `compile_units.role`.
pub(super) fn role(file: &TraceFile, trace: &Trace) -> &'static str {
    let writes = |ending: &str| {
        let mut writes = trace.derive::<CompileUnit>().writes.iter();
        writes.any(|&id| trace.event(id).detail().is_some_and(|path| path.ends_with(ending)))
    };
    // Clang 14 has no event for the writing, but names the trace after the header.
    let is_of_header = || {
        let stem = unpacked(&file.name).trim_end_matches(".json");
        source_of(trace).is_none() && HEADERS.iter().any(|ending| stem.ends_with(ending))
    };
    if arch(file).is_some() {
        "device"
    } else if writes(".pch") || writes(".gch") || is_of_header() {
        "pch"
    } else if writes(".pcm") || source_of(trace).is_some_and(|source| source.ends_with(".pcm")) {
        "module"
    } else {
        "object"
    }
}

fn compile_units() -> Table {
    fn unit<'a>(row: &Row<'a, Vec<()>>) -> &'a CompileUnit {
        row.trace.derive::<CompileUnit>()
    }
    type Part = fn(&CompileUnit) -> Tally;
    let times: [(_, Part); 7] = [
        ("dur", |unit| unit.whole),
        ("frontend_dur", |unit| unit.frontend),
        ("backend_dur", |unit| unit.backend),
        ("instantiation_dur", |unit| unit.instantiations),
        ("include_dur", |unit| unit.includes),
        ("ast_read_dur", |unit| unit.ast_reading),
        ("ast_write_dur", |unit| unit.ast_writing),
    ];
    let table = of_clang("_compile_units", "One row per Clang trace.", |_, _| vec![()])
        .with(|table| table.rows_per_megabyte = 1)
        .file_text("directory", "The compiler's working directory.", |file| {
            Some(file.working_directory()?.to_string().into())
        })
        .text("source", "The source file, as written.", |row| source_of(row.trace))
        .text("role", "As in `compile_units`.", |row| Some(role(row.file, row.trace)))
        .value("start_ns", "The start, in Unix time.", |row| {
            row.trace.info.base_time_ns?.checked_add(unit(&row).start_ts?)
        })
        .value("instantiation_count", "As in `compile_units`.", |row| {
            Some(unit(&row).instantiations.count)
        })
        .value("include_count", "As in `compile_units`.", |row| Some(unit(&row).includes.count));
    let with_time = |table: Define<Vec<()>>, (name, part): (_, Part)| {
        table.value(name, "A time of `compile_units`, in ns.", move |row| part(unit(&row)).dur)
    };
    times.into_iter().fold(table, with_time).done()
}

#[derive(Default)]
struct PrecompiledUse {
    is_written: bool,
    is_read: bool,
    write_dur: Option<i64>,
    read_dur: Option<i64>,
}

/// CMake gives the writer of a precompiled file a relative path, and its users an absolute one.
fn shared_spelling(path: &str) -> String {
    let path = normalize_path(path);
    path[path.rfind("CMakeFiles/").unwrap_or(0)..].to_owned()
}

fn uses_in(trace: &Trace) -> Vec<(String, PrecompiledUse)> {
    let (unit, mut uses) = (trace.derive::<CompileUnit>(), BTreeMap::<_, PrecompiledUse>::new());
    let with_file =
        |&id: &EventId| Some((trace.event(id), shared_spelling(trace.event(id).detail()?)));
    for (event, file) in unit.writes.iter().filter_map(with_file) {
        let entry = uses.entry(file).or_default();
        entry.is_written = true;
        add_dur(&mut entry.write_dur, event.dur());
    }
    // The back end of a module reads back what its front end wrote.
    let own = source_of(trace).map(shared_spelling);
    for (event, file) in unit.reads.iter().filter_map(with_file) {
        if own.as_ref() != Some(&file) && !trace.derive::<InsideNamesake>().0[event.id.index()] {
            let entry = uses.entry(file).or_default();
            entry.is_read = true;
            add_dur(&mut entry.read_dur, event.dur());
        }
    }
    uses.into_iter().collect()
}

fn precompiled_uses() -> Table {
    let doc = "One row per unit and precompiled file that it writes or reads.";
    of_clang("_precompiled_uses", doc, |_, trace| uses_in(trace))
        .with(|table| table.rows_per_megabyte = 1)
        .text("file", "As in `precompiled_files`.", |row| Some(&row.item().0))
        .value("build_dur", "The unit's whole time, if it writes the file.", |row| {
            row.trace.derive::<CompileUnit>().whole.dur.filter(|_| row.item().1.is_written)
        })
        .value("write_dur", "The time to write the file.", |row| row.item().1.write_dur)
        .value("is_read", "Whether the unit reads the file.", |row| Some(row.item().1.is_read))
        .value("read_dur", "The time to read the file.", |row| row.item().1.read_dur)
        .done()
}
