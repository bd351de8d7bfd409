//! What the targets share: a decode, and what must hold of any trace that it gives.

use std::path::PathBuf;
use std::sync::LazyLock;

use tempfile::TempDir;
use tracesql_readers::formats::ninja::Schedule;
use tracesql_readers::structure::{CallStacks, Flows, Iterations, Modules, Ops, StepsOfWork};
use tracesql_readers::{DecodeOptions, Input, Limits, Trace, identify_named};

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

pub fn saved(name: &str, bytes: &[u8]) -> Input {
    let path: PathBuf = FOLDER.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    Input::file(path)
}

/// Leaving `args` out must change nothing else.
pub fn decode_both_ways(input: &Input) -> Option<Trace> {
    let outline = |trace: &Trace| {
        let events = trace
            .events()
            .map(|it| format!("{:?}", (it.name(), it.kind(), it.ts(), it.dur(), it.device())));
        events.collect::<Vec<_>>()
    };
    let whole = read(input, DecodeOptions::default())?;
    rows(&whole);
    let lean = read(input, DecodeOptions { needs_args: false, ..Default::default() })?;
    assert_eq!(outline(&whole), outline(&lean));
    Some(whole)
}

/// The events as text, or `None` if the input is refused.
pub fn decode(input: &Input, options: DecodeOptions) -> Option<Vec<String>> {
    Some(rows(&read(input, options)?))
}

fn read(input: &Input, options: DecodeOptions) -> Option<Trace> {
    let limits = Limits { memory: 256 << 20, ..Limits::default() };
    let options = DecodeOptions { limits, ..options };
    identify_named(input).ok()?.decode(input, &options).ok()
}

fn rows(trace: &Trace) -> Vec<String> {
    trace.derive::<CallStacks>();
    trace.derive::<Flows>();
    trace.derive::<Iterations>();
    trace.derive::<Modules>();
    trace.derive::<Ops>();
    trace.derive::<Schedule>();
    trace.derive::<StepsOfWork>();
    let mut rows = vec![format!("{:?}", trace.problems)];
    for event in trace.events() {
        let (ts, dur, args) = (event.ts(), event.dur(), event.args());
        assert!(dur.is_none_or(|dur| dur >= 0 && ts.checked_add(dur).is_some()));
        assert!(event.self_dur() <= dur);
        if let Some(args) = &args {
            serde_json::from_str::<&serde_json::value::RawValue>(args).unwrap();
        }
        let parent = event.parent().map(|parent| parent.id);
        rows.push(format!("{:?}", (event.name(), event.kind(), ts, dur, args, parent)));
    }
    rows
}
