//! `.ninja_log`: a line per output, with every run appended.

use foldhash::HashMap;

use super::runs::{self, Line};
use crate::input::{Head, Input, LineReader};
use crate::model::{Extension, Feature, Interner, StrId, Trace, vec_bytes};
use crate::options::DecodeOptions;
use crate::problem::{Code, Problem, Problems, Result};

#[derive(Debug, Default)]
pub struct BuildSteps {
    /// In file order.
    pub steps: Vec<BuildStep>,
    /// One for each line, in file order.
    pub outputs: Vec<StepOutput>,
}

impl BuildSteps {
    /// As in `traces.format`.
    pub const FORMAT: &str = "ninja-log";
}

impl Extension for BuildSteps {
    fn heap_bytes(&self) -> usize {
        vec_bytes(&self.steps) + vec_bytes(&self.outputs)
    }
}

/// One command that Ninja ran.
#[derive(Clone, Copy, Debug)]
pub struct BuildStep {
    /// The run of Ninja, counted from 1; `None` if the log no longer tells.
    pub run: Option<u32>,
    /// The first of the command's outputs.
    pub output: StrId,
    pub output_count: u32,
    /// The times count from the start of the run.
    pub start_ms: u32,
    pub end_ms: u32,
    /// Whether no later line names `output`.
    pub is_latest: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct StepOutput {
    /// A place in [`BuildSteps::steps`].
    pub step: u32,
    pub path: StrId,
    /// Whether no later line names it.
    pub is_last: bool,
}

pub(super) fn recognize(_: &Input, head: &Head) -> Result<bool> {
    let version = head.bytes.strip_prefix(b"# ninja log v");
    Ok(matches!(version, Some([b'4'..=b'9', b'\r' | b'\n' | b' ', ..])))
}

pub(super) fn read(input: &Input, options: &DecodeOptions) -> Result<Trace> {
    let limits = options.limits.per_record();
    let mut text = LineReader::within(input, options.limits.clone())?;
    let (mut strings, mut commands) = (Interner::default(), Interner::default());
    let (mut lines, mut problems) = (Vec::new(), Problems::default());
    while let Some((offset, line)) = text.next_log_line()? {
        let text_bytes = strings.strings.heap_bytes() + commands.strings.heap_bytes();
        // The steps and the tables that find them take about three times as much as the lines.
        limits.checkpoint(text_bytes + 4 * vec_bytes(&lines))?;
        match parse(line, &mut strings, &mut commands) {
            Some(line) => lines.push(line),
            None if line.starts_with('#') || line.trim().is_empty() => {}
            None if line.ends_with(['\n', '\r']) => problems.explain(
                Code::BadRecord,
                Some(offset),
                "a line that is not a start, end, time, output and hash between tabs is skipped",
            ),
            None => problems.report(Code::Truncated, offset),
        }
    }
    problems.extend(text.warning());
    let flaw = text.flaw().filter(|&code| problems.find(code).is_none());
    problems.extend(flaw.map(|code| Problem::new(code, None)));
    let (run_of, is_rewritten) = runs::number(&lines);
    problems.extend(is_rewritten.then(|| Problem::new(Code::RewrittenLog, None)));
    let mut trace = Trace {
        strings: strings.strings,
        problems: problems.as_slice().to_vec(),
        ..Trace::default()
    };
    trace.info.features |= Feature::BuildSteps;
    trace.store(steps_of(&lines, &run_of));
    Ok(trace)
}

fn parse(line: &str, outputs: &mut Interner, commands: &mut Interner) -> Option<Line> {
    let [start, end, mtime, output, command] =
        line.trim_end().split('\t').collect::<Vec<_>>().try_into().ok()?;
    let (start_ms, end_ms) = (start.parse().ok()?, end.parse().ok()?);
    (start_ms <= end_ms).then(|| Line {
        start_ms,
        end_ms,
        clock_ns: mtime.parse().ok().and_then(runs::clock_ns),
        output: outputs.intern(output),
        is_object: output.ends_with(".o") || output.ends_with(".obj"),
        command: commands.intern(command),
    })
}

/// A command with several outputs has a line for each.
fn steps_of(lines: &[Line], run_of: &[Option<u32>]) -> BuildSteps {
    let last_lines: HashMap<_, _> =
        lines.iter().enumerate().map(|(place, line)| (line.output, place)).collect();
    let (mut log, mut known) = (BuildSteps::default(), HashMap::default());
    for (place, (line, &run)) in lines.iter().zip(run_of).enumerate() {
        let &Line { start_ms, end_ms, output, command, .. } = line;
        let is_last = last_lines[&output] == place;
        let step = *known.entry((run, start_ms, end_ms, command)).or_insert_with(|| {
            let step =
                BuildStep { run, output, output_count: 0, start_ms, end_ms, is_latest: is_last };
            log.steps.push(step);
            log.steps.len() - 1
        });
        log.steps[step].output_count += 1;
        log.outputs.push(StepOutput { step: step as u32, path: output, is_last });
    }
    log
}
