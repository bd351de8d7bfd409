//! The benchmark report of TileOPs: Markdown tables, often at the end of a pytest log.

mod colours;
mod params;
mod table;
#[cfg(test)]
mod tests;

use std::io::Read;

use crate::format::TraceFormat;
use crate::input::{Head, Input, Limits, Text};
use crate::model::{Extension, Feature, Interner, Pipe, StrId, Trace};
use crate::options::DecodeOptions;
use crate::problem::{Code, Problems, Result};
use colours::uncoloured;
pub use params::pairing_key;
use table::Table;

pub(crate) static FORMAT: TraceFormat = TraceFormat {
    recognize_named: Some(|input, head| has_title(input, head, u64::MAX)),
    ..TraceFormat::new(
        Benchmarks::FORMAT,
        "Benchmark reports of TileOPs",
        |input, head| has_title(input, head, SEARCHED_BYTES),
        read,
    )
};

const TITLE: &str = "TileOPs Benchmark Report";
/// How much text may precede the title in a file that the user did not name.
const SEARCHED_BYTES: u64 = 1 << 20;
const LONGEST_TITLE: usize = 1024;

/// The rows of a report, in file order.
#[derive(Debug, Default)]
pub struct Benchmarks(pub Vec<Benchmark>);

impl Benchmarks {
    /// As in `traces.format`.
    pub const FORMAT: &str = "tileops-report";
}

impl Extension for Benchmarks {
    fn heap_bytes(&self) -> usize {
        self.0.iter().map(Benchmark::bytes).sum()
    }
}

/// One row of a report.
#[derive(Debug, PartialEq)]
pub struct Benchmark {
    pub name: Option<StrId>,
    pub variant: Option<StrId>,
    /// A JSON object.
    pub params: String,
    /// As the report spells it.
    pub dtype: Option<String>,
    pub roof: Option<(Pipe, String)>,
    pub dur: Option<i64>,
    pub flops: Option<f64>,
    pub bytes: Option<f64>,
    pub tflops_per_s: Option<f64>,
    pub gb_per_s: Option<f64>,
    /// The cells of the time, the FLOP rate and the bandwidth.
    pub printed: [Option<Printed>; 3],
}

/// A cell that is above 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Printed {
    pub value: f64,
    /// Half a unit of its last printed place, over its value.
    pub error: f64,
}

impl Benchmark {
    fn bytes(&self) -> usize {
        let roof = self.roof.iter().map(|(_, dtype)| dtype);
        size_of::<Self>()
            + roof.chain(&self.dtype).chain([&self.params]).map(String::capacity).sum::<usize>()
    }
}

/// Whether `text`, which starts at the start of a line, has the title as a heading.
fn holds_title(text: &[u8]) -> bool {
    memchr::memmem::find_iter(text, "TileOPs").any(|at| {
        let near = &text[at.saturating_sub(LONGEST_TITLE)..text.len().min(at + LONGEST_TITLE)];
        let (before, after) = near.split_at(at.min(LONGEST_TITLE));
        let start = memchr::memrchr2(b'\n', b'\r', before).map_or(0, |end| end + 1);
        let end = before.len() + memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len());
        is_title(&uncoloured(&String::from_utf8_lossy(&near[start..end])))
    })
}

fn is_title(line: &str) -> bool {
    line.starts_with("# ") && line.contains(TITLE)
}

/// Searches for the title within `preceding_bytes` of the start. A build tree has files by the ten
/// thousand, so binary and short files are judged by their head alone.
fn has_title(input: &Input, head: &Head, preceding_bytes: u64) -> Result<bool> {
    if head.bytes.contains(&0) {
        return Ok(false);
    }
    if head.is_whole() || head.damaged || holds_title(&head.bytes) {
        return Ok(holds_title(&head.bytes));
    }
    let text = Text::open(input, &Limits::default())?;
    let mut text = text.take(preceding_bytes.saturating_add(LONGEST_TITLE as u64));
    let mut block = Vec::with_capacity(64 << 10);
    loop {
        let room = (block.capacity() - block.len()) as u64;
        // Damage is for the reader to report, if the title comes before it.
        let count = text.by_ref().take(room).read_to_end(&mut block).unwrap_or(0);
        if holds_title(&block) || count == 0 {
            return Ok(holds_title(&block));
        }
        let last_line = memchr::memrchr2(b'\n', b'\r', &block).map_or(0, |end| end + 1);
        block.drain(..last_line);
        block.truncate(LONGEST_TITLE);
    }
}

fn trimmed(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim()
}

fn read(input: &Input, options: &DecodeOptions) -> Result<Trace> {
    let limits = options.limits.per_record();
    limits.checkpoint(input.expected_memory()? as usize)?;
    let (text, warning) = input.read_text()?;
    let offset_of = |line: &str| (line.as_ptr().addr() - text.as_ptr().addr()) as u64;
    let report: Vec<_> = (text.split(['\n', '\r']))
        .map(|line| (offset_of(line), uncoloured(line)))
        .filter(|(_, line)| !trimmed(line).is_empty())
        .skip_while(|(_, line)| !is_title(trimmed(line)))
        .collect();
    let mut lines = report.iter().map(|(offset, line)| (*offset, trimmed(line))).peekable();
    let (mut trace, mut strings, mut problems) =
        (Trace::default(), Interner::default(), Problems::default());
    let (mut name, mut variant, mut table) = (None, None, None);
    problems.extend(warning);
    let (mut benchmarks, mut bytes_held) = (Vec::new(), text.len() + size_of_val(&*report));
    while let Some((offset, line)) = lines.next() {
        limits.checkpoint(bytes_held)?;
        if is_title(line) {
            (name, variant, table) = (None, None, None);
        } else if let Some(heading) = line.strip_prefix("## ") {
            (name, variant, table) = (Some(strings.intern(heading.trim())), None, None);
        } else if let Some(heading) = line.strip_prefix("### ") {
            (variant, table) = (Some(strings.intern(heading.trim())), None);
        } else if let Some(model) = line.strip_prefix("- **GPU model**:").map(str::trim) {
            if trace.info.device.as_ref().is_some_and(|first| first != model) {
                problems.report(Code::MixedDevices, offset);
            } else if !matches!(model, "" | "N/A") {
                trace.info.device = Some(model.to_owned());
            }
        } else if !line.starts_with('|') {
            continue;
        } else if lines.next_if(|(_, next)| table::is_rule(next)).is_some() {
            table = Some(Table::new(table::cells(line)));
        } else if let Some(table) = &table {
            if let Some(benchmark) = table.benchmark(line, offset, &mut problems) {
                bytes_held += benchmark.bytes();
                benchmarks.push(Benchmark { name, variant, ..benchmark });
            }
        } else {
            problems.report(Code::BadRow, offset);
        }
    }
    benchmarks.shrink_to_fit();
    trace.store(Benchmarks(benchmarks));
    trace.info.features |= Feature::Benchmarks | Feature::Costs | Feature::MeasuredPoints;
    trace.problems = problems.as_slice().to_vec();
    trace.strings = strings.strings;
    Ok(trace)
}
