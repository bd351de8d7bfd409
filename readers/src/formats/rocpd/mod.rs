//! The rocpd database, which rocprofv3 writes by default. A merged one has a set of tables for each
//! process, told apart by the ending of their names.

mod by_id;
mod lookups;
mod records;
#[cfg(test)]
mod tests;

use super::activity::ActivityBuilder;
use super::rocm::{self, Gpu};
use super::sqlite::{Database, Row, Writer};
use crate::format::{RunForm, TraceFormat};
use crate::input::{Input, RecordLimits};
use crate::model::{CounterIndex, Dispatches, Kind, Trace};
use crate::options::DecodeOptions;
use crate::problem::{Problem, Result};
use lookups::Lookups;
use records::Records;

pub(crate) static FORMAT: TraceFormat = TraceFormat {
    run_form: Some(RunForm { rank: 1, endings: &["results.db"] }),
    ..TraceFormat::new(
        "rocpd",
        "The SQLite database that rocprofv3 writes by default",
        |input, head| Ok(Writer::of(input, head)? == Some(Writer::Rocprof)),
        read,
    )
};

/// The tables of one process.
#[derive(Clone, Copy)]
struct Tables<'a> {
    database: &'a Database,
    suffix: &'a str,
    limits: &'a RecordLimits<'a>,
}

impl Tables<'_> {
    fn name(&self, table: &str) -> String {
        format!("rocpd_{table}{}", self.suffix)
    }

    fn has(&self, table: &str) -> bool {
        self.database.has_table(&self.name(table))
    }

    /// `visit` returns the memory that the decode holds.
    fn each(
        &self,
        table: &str,
        columns: &[&str],
        mut visit: impl FnMut(&Row<'_>) -> usize,
    ) -> Result<()> {
        self.database
            .for_each_row(&self.name(table), columns, |row| self.limits.checkpoint(visit(row)))
    }
}

/// What the records of all processes become.
#[derive(Default)]
struct Run {
    builder: ActivityBuilder,
    dispatches: Dispatches,
    counter_index: CounterIndex,
}

impl Run {
    fn bytes_held(&self) -> usize {
        self.builder.draft.peak_bytes() + self.dispatches.bytes_held()
    }
}

/// What a process says of itself.
#[derive(Default)]
struct Description {
    host: Option<String>,
    pid: Option<i64>,
    command: Option<String>,
    schema_version: Option<String>,
    gpus: Vec<Gpu>,
}

fn read(input: &Input, options: &DecodeOptions) -> Result<Trace> {
    let (database, log) = Writer::Rocprof.open(input, &options.limits)?;
    let (mut run, limits) = (Run::default(), &options.limits.per_record());
    run.builder.draft.args.were_dropped = options.may_drop_args();
    let own_table = Writer::Rocprof.own_table();
    let suffixes = database.tables.iter().filter_map(|table| table.strip_prefix(own_table));
    let mut processes = Vec::new();
    for (process, suffix) in (0..).zip(suffixes) {
        let tables = Tables { database: &database, suffix, limits };
        let (lookups, description) = Lookups::read(tables, &mut run.builder.draft)?;
        Records::new(tables, lookups, process, &mut run).read(&description)?;
        processes.push(description);
    }
    let Run { mut builder, dispatches, .. } = run;
    let first = builder.first_device(Kind::is_device_work);
    let process = &processes[first.map_or(0, |(process, _)| process as usize)];
    let gpu = first.and_then(|(_, at)| process.gpus.iter().find(|gpu| gpu.device == Some(at)));
    describe(process, &mut builder);
    builder.draft.problems.extend(database.file.flaw().map(|code| Problem::new(code, None)));
    let mut trace = rocm::finish(builder, dispatches, gpu, options)?;
    log.into_iter().for_each(|log| trace.add_problem(log));
    // The rows of a database have no byte offset to report.
    trace.problems.iter_mut().for_each(|problem| problem.first_offset = None);
    Ok(trace)
}

fn describe(process: &Description, builder: &mut ActivityBuilder) {
    let (metadata, info) = (&mut builder.args, &mut builder.draft.info);
    metadata.add("pid", process.pid);
    metadata.add("command", process.command.as_ref());
    metadata.add("schema_version", process.schema_version.as_ref());
    info.metadata = metadata.finish().map(|json| String::from_utf8_lossy(json).into());
    info.host = process.host.clone();
}
