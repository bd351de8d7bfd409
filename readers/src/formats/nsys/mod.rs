//! The database that `nsys export --type sqlite` writes.

mod ids;
#[cfg(test)]
mod tests;

use foldhash::{HashMap, HashSet};

use self::ids::{GlobalId, Gpus};
use super::activity::{Activity, ActivityBuilder, Place, op_name};
use super::sqlite::{Database, Row, Writer};
use crate::format::TraceFormat;
use crate::input::{Head, Input, RecordLimits};
use crate::model::{Family, Kind, LabelId, RawId, Trace};
use crate::options::DecodeOptions;
use crate::problem::{Code, Problem, Result};

pub(crate) static FORMAT: TraceFormat =
    TraceFormat::new("nsys-sqlite", "SQLite exports of Nsight Systems", recognize, read);

const GRAPHS: &str = "CUPTI_ACTIVITY_KIND_GRAPH_TRACE";
const HOW_TO_RECORD: &str =
    "record with --trace=cuda,nvtx, and with --trace-fork-before-exec=true if the program forks";
/// CUPTI's value for a device or stream that does not apply.
const NOT_APPLICABLE: i64 = u32::MAX as i64;

const DEVICE_COLUMNS: &[&str] =
    &["start", "end", "deviceId", "streamId", "correlationId", "globalPid"];
const KERNEL_ARGS: &[&str] =
    &["gridX", "gridY", "gridZ", "blockX", "blockY", "blockZ", "registersPerThread", "graphId"];

mod nvtx {
    pub const MARK: i64 = 34;
    pub const PUSH_POP_RANGE: i64 = 59;
    pub const START_END_RANGE: i64 = 60;
}

fn recognize(input: &Input, head: &Head) -> Result<bool> {
    Ok(Writer::of(input, head)? == Some(Writer::Nsys))
}

fn read(input: &Input, options: &DecodeOptions) -> Result<Trace> {
    let (database, log) = Writer::Nsys.open(input, &options.limits)?;
    let limits = options.limits.per_record();
    let mut export =
        Export { database: &database, limits, strings: HashMap::default(), string_bytes: 0 };
    export.read_strings()?;
    let mut builder = ActivityBuilder::default();
    export.read_kernels(&mut builder)?;
    export.read_graphs(&mut builder)?;
    export.read_transfers(&mut builder)?;
    let gpus = Gpus::read(&database)?;
    // Before the synchronisations, which name device 0 whichever they wait for.
    let share_a_number = gpus.share_a_number(builder.devices());
    export.read_synchronizations(&mut builder)?;
    // Before the calls, so that a range holds a call with the very same times.
    export.read_nvtx(&mut builder)?;
    export.read_calls(&mut builder)?;
    export.read_names(&mut builder)?;
    export.describe(&gpus, &mut builder)?;
    if share_a_number {
        builder.renumber_devices(|device| gpus.of(device));
    }
    if let Some(code) = database.file.flaw() {
        builder.draft.problems.add(Problem::new(code, None));
    }
    builder.draft.require_events()?;
    builder.draft.problems.extend(log);
    let mut trace = builder.finish(Family::Nsys, HOW_TO_RECORD, options)?;
    // The rows of a database have no byte offset to report.
    trace.problems.iter_mut().for_each(|problem| problem.first_offset = None);
    Ok(trace)
}

fn on_host(row: &Row<'_>, label: LabelId, kind: Kind) -> Activity {
    let id = GlobalId(row.integer("globalTid"));
    Activity {
        label,
        kind,
        process: id.process(),
        place: Place::Host { pid: id.pid(), tid: id.tid() },
        start: row.integer("start"),
        end: row.integer("end"),
        correlation: row.integer("correlationId"),
        offset: None,
    }
}

fn on_device(row: &Row<'_>, label: LabelId, kind: Kind) -> Activity {
    let index = |column| row.integer(column).filter(|&index| index != NOT_APPLICABLE);
    Activity {
        process: GlobalId(row.integer("globalPid")).process(),
        place: Place::Device { device: index("deviceId"), stream: index("streamId") },
        ..on_host(row, label, kind)
    }
}

struct Export<'a> {
    database: &'a Database,
    limits: RecordLimits<'a>,
    strings: HashMap<i64, Box<str>>,
    string_bytes: usize,
}

impl Export<'_> {
    fn read_strings(&mut self) -> Result<()> {
        self.database.for_each_row(Writer::Nsys.own_table(), &["id", "value"], |row| {
            if let Some((id, value)) = row.integer("id").zip(row.text("value")) {
                self.string_bytes += value.len() + 2 * size_of::<(i64, Box<str>)>();
                self.strings.insert(id, value.into());
            }
            self.limits.checkpoint(self.string_bytes)
        })
    }

    fn string(&self, row: &Row<'_>, column: &str) -> Option<&str> {
        self.strings.get(&row.integer(column)?).map(|text| &**text)
    }

    fn each(
        &self,
        builder: &mut ActivityBuilder,
        table: &str,
        columns: &[&[&str]],
        mut visit: impl FnMut(&Row<'_>, &mut ActivityBuilder),
    ) -> Result<()> {
        self.database.for_each_row(table, &columns.concat(), |row| {
            visit(row, builder);
            self.limits.checkpoint(self.string_bytes + builder.draft.peak_bytes())
        })
    }

    fn read_kernels(&self, builder: &mut ActivityBuilder) -> Result<()> {
        let columns = [DEVICE_COLUMNS, &["demangledName", "shortName"], KERNEL_ARGS];
        self.each(builder, "CUPTI_ACTIVITY_KIND_KERNEL", &columns, |row, builder| {
            let short_name = self.string(row, "shortName");
            let (label, kind) = builder.kernel(self.string(row, "demangledName").or(short_name));
            builder.args.add("shortName", short_name);
            KERNEL_ARGS.iter().for_each(|column| builder.args.add(column, row.integer(column)));
            builder.add(on_device(row, label, kind));
        })
    }

    fn read_transfers(&self, builder: &mut ActivityBuilder) -> Result<()> {
        const ARGS: &[&str] = &["bytes", "srcKind", "dstKind"];
        let transfer = |row: &Row<'_>, builder: &mut ActivityBuilder, (name, kind)| {
            let label = builder.label(b'X', Some(name));
            ARGS.iter().for_each(|column| builder.args.add(column, row.integer(column)));
            builder.add(on_device(row, label, kind));
        };
        let columns = [DEVICE_COLUMNS, ARGS, &["copyKind"]];
        self.each(builder, "CUPTI_ACTIVITY_KIND_MEMCPY", &columns, |row, builder| {
            transfer(row, builder, copy(row.integer("copyKind")));
        })?;
        self.each(builder, "CUPTI_ACTIVITY_KIND_MEMSET", &columns, |row, builder| {
            transfer(row, builder, ("Memset", Kind::Memset));
        })
    }

    /// By default a replay of a graph is one row, and its kernels have none.
    fn read_graphs(&self, builder: &mut ActivityBuilder) -> Result<()> {
        const ARGS: &[&str] = &["graphId", "graphExecId"];
        if !self.database.has_table(GRAPHS) {
            return Ok(());
        }
        // Only kernels have been read as yet, and a kernel's name may give it any kind of work.
        let with_kernels: HashSet<_> = builder.correlations(Kind::is_device_work).collect();
        self.each(builder, GRAPHS, &[DEVICE_COLUMNS, ARGS], |row, builder| {
            let name =
                row.integer("graphId").map_or("CUDA graph".into(), |id| format!("CUDA graph {id}"));
            let mut graph = on_device(row, builder.label(b'X', Some(&name)), Kind::Kernel);
            if graph.correlation.is_some_and(|id| with_kernels.contains(&(graph.process, id))) {
                graph.kind = Kind::DeviceAnnotation;
            } else {
                builder.draft.problems.add(Problem::new(Code::WholeGraphs, None));
            }
            ARGS.iter().for_each(|column| builder.args.add(column, row.integer(column)));
            builder.add(graph);
        })
    }

    fn read_synchronizations(&self, builder: &mut ActivityBuilder) -> Result<()> {
        let mut labels = HashMap::default();
        self.each(builder, "ENUM_CUPTI_SYNC_TYPE", &[&["id", "label"]], |row, builder| {
            labels.insert(row.integer("id"), builder.label(b'X', row.text("label").as_deref()));
        })?;
        let columns = [DEVICE_COLUMNS, &["syncType"]];
        self.each(builder, "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", &columns, |row, builder| {
            let label = labels.get(&row.integer("syncType")).copied();
            let label = label.unwrap_or_else(|| builder.label(b'X', None));
            builder.add(on_device(row, label, Kind::DeviceSync));
        })
    }

    fn read_calls(&self, builder: &mut ActivityBuilder) -> Result<()> {
        let columns = ["start", "end", "globalTid", "correlationId", "nameId"];
        self.each(builder, "CUPTI_ACTIVITY_KIND_RUNTIME", &[&columns], |row, builder| {
            let label = builder.label(b'X', self.string(row, "nameId").map(without_version));
            builder.add(on_host(row, label, Kind::Runtime));
        })
    }

    fn read_nvtx(&self, builder: &mut ActivityBuilder) -> Result<()> {
        let columns = ["start", "end", "globalTid", "endGlobalTid", "eventType", "text", "textId"];
        self.each(builder, "NVTX_EVENTS", &[&columns], |row, builder| {
            let (ph, end) = match row.integer("eventType") {
                Some(nvtx::MARK) => (b'i', row.integer("start")),
                Some(nvtx::PUSH_POP_RANGE | nvtx::START_END_RANGE) => (b'X', row.integer("end")),
                _ => return,
            };
            let own_text = row.text("text");
            let text = own_text.as_deref().or(self.string(row, "textId"));
            let op = text.and_then(op_name);
            builder.args.add("text", op.and(text));
            let label = builder.label(ph, op.or(text));
            let kind = if op.is_some() { Kind::Op } else { Kind::Annotation };
            let activity = Activity { end, ..on_host(row, label, kind) };
            if row.integer("eventType") == Some(nvtx::START_END_RANGE) {
                let is_other = |thread| Some(thread) != row.integer("globalTid");
                builder.add_free_range(activity, row.integer("endGlobalTid").is_some_and(is_other));
            } else {
                builder.add(activity);
            }
        })
    }

    fn read_names(&self, builder: &mut ActivityBuilder) -> Result<()> {
        self.each(
            builder,
            "ThreadNames",
            &[&["globalTid", "nameId"]],
            |row, ActivityBuilder { draft, .. }| {
                let id = GlobalId(row.integer("globalTid"));
                if let (Some(pid), Some(tid), Some(name)) =
                    (id.pid(), id.tid(), self.string(row, "nameId"))
                {
                    let thread = (RawId::Number(pid), RawId::Number(tid));
                    draft.thread_names.insert(thread, draft.strings.intern(name));
                }
            },
        )?;
        self.each(
            builder,
            "PROCESSES",
            &[&["globalPid", "name"]],
            |row, ActivityBuilder { draft, .. }| {
                if let Some((pid, name)) =
                    GlobalId(row.integer("globalPid")).pid().zip(row.text("name"))
                {
                    draft.process_names.insert(RawId::Number(pid), draft.strings.intern(&name));
                }
            },
        )
    }

    fn describe(&self, gpus: &Gpus, builder: &mut ActivityBuilder) -> Result<()> {
        self.each(
            builder,
            "TARGET_INFO_SESSION_START_TIME",
            &[&["utcEpochNs"]],
            |row, builder| {
                builder.draft.info.base_time_ns = row.integer("utcEpochNs");
            },
        )?;
        self.each(builder, "TARGET_INFO_SYSTEM_ENV", &[&["name", "value"]], |row, builder| {
            if row.text("name").is_some_and(|name| name == "Hostname") {
                builder.draft.info.host = row.text("value").map(String::from);
            }
        })?;
        let Some(device) = builder.first_device(Kind::is_device_work) else { return Ok(()) };
        let columns = ["id", "name", "smCount", "totalMemory"];
        self.each(builder, "TARGET_INFO_GPU", &[&columns], |row, builder| {
            if row.integer("id") == Some(gpus.of(device)) {
                let info = &mut builder.draft.info;
                info.device = row.text("name").map(String::from);
                info.compute_units = row.integer("smCount");
                info.device_memory_bytes = row.integer("totalMemory");
            }
        })
    }
}

/// CUDA arrays and unified memory count as the device's.
fn copy(copy_kind: Option<i64>) -> (&'static str, Kind) {
    match copy_kind {
        Some(1 | 3 | 11) => ("Memcpy HtoD", Kind::MemcpyH2d),
        Some(2 | 4 | 12) => ("Memcpy DtoH", Kind::MemcpyD2h),
        Some(5..=8 | 10 | 13) => ("Memcpy DtoD", Kind::MemcpyD2d),
        _ => ("Memcpy", Kind::Memcpy),
    }
}

/// CUPTI appends the CUDA version that added a call. A short suffix, as `_v2`, is part of its name.
fn without_version(call: &str) -> &str {
    let is_version = |text: &str| text.len() >= 4 && text.bytes().all(|byte| byte.is_ascii_digit());
    call.rsplit_once("_v").filter(|(_, version)| is_version(version)).map_or(call, |(name, _)| name)
}
