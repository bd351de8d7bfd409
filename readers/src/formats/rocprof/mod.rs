//! The JSON that `rocprofv3 --output-format json` writes.

mod outline;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use foldhash::HashMap;
use serde::Deserialize;
use serde::de::IgnoredAny;

use self::outline::{Outline, Process, RecordArray, TOP_KEY};
use super::activity::{Activity, ActivityBuilder, Place};
use super::rocm::{FREE_RANGES, HOW_TO_RECORD, REGISTER_COUNTS, copy_kind};
use crate::format::{RunForm, TraceFormat};
use crate::input::{Head, Input};
use crate::json::Json;
use crate::model::{Family, Kind, Trace};
use crate::options::DecodeOptions;
use crate::problem::{Code, Problem, Result};

pub(crate) static FORMAT: TraceFormat = TraceFormat {
    // The reader of Trace Event JSON would search the whole file for its events.
    is_tried_first: true,
    run_form: Some(RunForm { rank: 0, endings: &["results.json"] }),
    ..TraceFormat::new("rocprofv3-json", "The JSON output of rocprofv3", recognize, read)
};

const GPU_AGENT: i64 = 2;

fn recognize(_: &Input, head: &Head) -> Result<bool> {
    let members = head.text().strip_prefix(b"{");
    Ok(members.is_some_and(|members| members.trim_ascii_start().starts_with(TOP_KEY)))
}

fn read(input: &Input, options: &DecodeOptions) -> Result<Trace> {
    let content = input.content(&options.limits)?;
    let limits = options.limits.per_record();
    let text = &content.bytes[..];
    let outline = Outline::new(text);
    let mut builder = ActivityBuilder::default();
    for (number, process) in outline.processes.iter().enumerate() {
        let tables = Tables::new(process, number as u64);
        for (array, place) in &process.records {
            limits.checkpoint(text.len() + builder.draft.peak_bytes())?;
            let offset = Some(place.start as u64);
            match serde_json::from_slice(&text[place.clone()]) {
                Ok(record) => tables.add(*array, &record, offset, &mut builder),
                Err(_) => {
                    let message = "a record with a member of the wrong type is skipped";
                    builder.draft.problems.add(Problem::saying(Code::BadRecord, offset, message));
                }
            }
        }
    }
    if let Some(problem) = ending(text, outline.end) {
        builder.draft.problems.add(problem);
    }
    builder.draft.end_of_content(&content)?;
    describe(&outline.processes, &mut builder);
    builder.finish(Family::Rocprof, HOW_TO_RECORD, options)
}

fn ending(text: &[u8], end: Result<usize, usize>) -> Option<Problem> {
    let is_cut = || serde_json::from_slice::<IgnoredAny>(text).is_err_and(|error| error.is_eof());
    match end {
        Ok(end) if text[end..].trim_ascii().is_empty() => None,
        Ok(end) => Some(Problem::new(Code::TrailingData, Some(end as u64))),
        Err(at) if is_cut() => Some(Problem::new(Code::Truncated, Some(at as u64))),
        Err(at) => {
            let message = "the JSON is damaged; the records from here on are not read";
            Some(Problem::saying(Code::BadRecord, Some(at as u64), message))
        }
    }
}

fn describe(processes: &[Process<'_>], builder: &mut ActivityBuilder) {
    let first = builder.first_device(|kind| kind == Kind::Kernel);
    let first = first.or_else(|| builder.first_device(Kind::is_device_work));
    let Some(process) = processes.get(first.map_or(0, |(number, _)| number as usize)) else {
        return;
    };
    let is_first = |&(index, _): &(i64, Json<'_>)| first.is_some_and(|(_, device)| device == index);
    let agent = gpus(process).find(is_first).map(|(_, agent)| agent).unwrap_or_default();
    let text = |value: Json<'_>| value.text().filter(|text| !text.is_empty()).map(String::from);
    let info = &mut builder.draft.info;
    info.host = text(process.metadata.get("node").get("hostname"));
    info.device = text(agent.get("product_name"));
    info.compute_units = agent.get("cu_count").integer();
    for key in ["pid", "init_time", "fini_time", "command"] {
        let value = serde_json::from_slice::<serde_json::Value>(process.metadata.get(key).0);
        builder.args.add(key, value.ok());
    }
    info.metadata = builder.args.finish().map(|json| String::from_utf8_lossy(json).into());
}

/// The agents that are GPUs, each with its index among them. ROCm 6.2 does not write that index.
fn gpus<'a>(process: &Process<'a>) -> impl Iterator<Item = (i64, Json<'a>)> + use<'a> {
    let is_gpu = |agent: &Json<'a>| agent.get("type").integer() == Some(GPU_AGENT);
    let mut agents: Vec<_> = process.agents.items().filter(is_gpu).collect();
    agents.sort_by_cached_key(|agent| agent.get("node_id").integer());
    (0..)
        .zip(agents)
        .map(|(place, agent)| (agent.get("logical_node_type_id").integer().unwrap_or(place), agent))
}

fn unsigned(value: Json<'_>) -> Option<u64> {
    value.text()?.parse().ok()
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct BufferRecord {
    kind: Option<usize>,
    operation: Option<i64>,
    thread_id: Option<i64>,
    start_timestamp: Option<u64>,
    end_timestamp: Option<u64>,
    correlation_id: Correlation,
    stream_id: Handle,
    dispatch_info: DispatchInfo,
    bytes: Option<u64>,
    src_agent_id: Handle,
    dst_agent_id: Handle,
}

#[derive(Default, Deserialize)]
struct Correlation {
    internal: Option<u64>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Handle {
    handle: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DispatchInfo {
    agent_id: Handle,
    queue_id: Handle,
    kernel_id: Option<u64>,
    dispatch_id: Option<u64>,
    grid_size: Option<Extent>,
    workgroup_size: Option<Extent>,
}

#[derive(Clone, Copy, Deserialize, serde::Serialize)]
struct Extent {
    x: u64,
    y: u64,
    z: u64,
}

struct Symbol<'a> {
    name: Option<Cow<'a, str>>,
    truncated_name: Option<Cow<'a, str>>,
    registers: [Option<i64>; 3],
}

/// What the records of one process refer to.
struct Tables<'a> {
    process: u64,
    pid: Option<i64>,
    /// The index of each GPU, by agent handle.
    gpus: HashMap<u64, i64>,
    /// The symbol of each kernel, by its id.
    symbols: HashMap<u64, Symbol<'a>>,
    /// The names of calls and copies, indexed by kind and then by operation.
    operations: Vec<Vec<Option<Cow<'a, str>>>>,
    /// The text of each marker, by correlation id.
    marker_texts: HashMap<u64, Cow<'a, str>>,
}

impl<'a> Tables<'a> {
    fn new(process: &Process<'a>, number: u64) -> Self {
        let gpu = |(index, agent): (i64, Json<'a>)| {
            Some((unsigned(agent.get("id").get("handle"))?, index))
        };
        let symbol = |symbol: Json<'a>| {
            let text = |key| symbol.get(key).text().filter(|name| !name.is_empty());
            let described = Symbol {
                name: text("formatted_kernel_name").or_else(|| text("kernel_name")),
                truncated_name: text("truncated_kernel_name"),
                registers: REGISTER_COUNTS.map(|key| symbol.get(key).integer()),
            };
            Some((unsigned(symbol.get("kernel_id"))?, described))
        };
        let operations = |kind: Json<'a>| kind.get("operations").items().map(Json::text).collect();
        let marker =
            |entry: Json<'a>| Some((unsigned(entry.get("key"))?, entry.get("value").text()?));
        Self {
            process: number,
            pid: process.metadata.get("pid").integer(),
            gpus: gpus(process).filter_map(gpu).collect(),
            symbols: process.kernel_symbols.items().filter_map(symbol).collect(),
            operations: process.strings.get("buffer_records").items().map(operations).collect(),
            marker_texts: process.strings.get("marker_api").items().filter_map(marker).collect(),
        }
    }

    fn operation(&self, record: &BufferRecord) -> Option<&str> {
        self.operations.get(record.kind?)?.get(usize::try_from(record.operation?).ok()?)?.as_deref()
    }

    fn add(
        &self,
        array: RecordArray,
        record: &BufferRecord,
        offset: Option<u64>,
        builder: &mut ActivityBuilder,
    ) {
        let signed = |number: Option<u64>| i64::try_from(number?).ok();
        let gpu = |agent: Handle| self.gpus.get(&agent.handle?).copied();
        // ROCm 6.2 records no streams. A copy has no queue either.
        let stream = signed(record.stream_id.handle.or(record.dispatch_info.queue_id.handle));
        let on_device = |device| Place::Device { device, stream };
        let on_host = Place::Host { pid: self.pid, tid: record.thread_id };
        let (operation, correlation) = (self.operation(record), record.correlation_id.internal);
        let ((label, kind), place) = match array {
            RecordArray::Dispatch => {
                let name = self.describe_dispatch(&record.dispatch_info, builder);
                (builder.kernel(name), on_device(gpu(record.dispatch_info.agent_id)))
            }
            RecordArray::Copy => {
                builder.args.add("bytes", record.bytes);
                let device = gpu(record.dst_agent_id).or(gpu(record.src_agent_id));
                ((builder.label(b'X', operation), copy_kind(operation)), on_device(device))
            }
            RecordArray::Call => ((builder.label(b'X', operation), Kind::Runtime), on_host),
            RecordArray::Marker => {
                let text =
                    correlation.and_then(|id| self.marker_texts.get(&id)).map(|text| &**text);
                let ph = if record.start_timestamp == record.end_timestamp { b'i' } else { b'X' };
                ((builder.label(ph, text.or(operation)), Kind::Annotation), on_host)
            }
        };
        let activity = Activity {
            label,
            kind,
            process: self.process,
            place,
            start: signed(record.start_timestamp),
            end: signed(record.end_timestamp),
            correlation: signed(correlation),
            offset,
        };
        if array == RecordArray::Marker && operation.is_some_and(|name| FREE_RANGES.contains(&name))
        {
            builder.add_free_range(activity, false);
        } else {
            builder.add(activity);
        }
    }

    /// Writes a dispatch's `args`, and returns the kernel's name.
    fn describe_dispatch(
        &self,
        dispatch: &DispatchInfo,
        builder: &mut ActivityBuilder,
    ) -> Option<&str> {
        let args = &mut builder.args;
        args.add("dispatch_id", dispatch.dispatch_id);
        args.add("kernel_id", dispatch.kernel_id);
        args.add("queue_id", dispatch.queue_id.handle);
        args.add("grid_size", dispatch.grid_size);
        args.add("workgroup_size", dispatch.workgroup_size);
        let symbol = self.symbols.get(&dispatch.kernel_id?)?;
        args.add("truncated_kernel_name", symbol.truncated_name.as_ref());
        for (key, count) in REGISTER_COUNTS.into_iter().zip(symbol.registers) {
            args.add(key, count);
        }
        symbol.name.as_deref()
    }
}
