//! The first lines of the REPL: what is attached, and what to try.

use std::collections::BTreeSet;

use bytesize::ByteSize;
use tracesql_readers::{Feature, Features, looks_like_torch};

use crate::output::text::counted;
use crate::session::Session;

/// The banner shows the first three queries whose feature the traces have.
const SUGGESTIONS: &[(Option<Feature>, &str)] = &[
    (None, ".report summary"),
    (Some(Feature::Launches), ".report diagnose"),
    (Some(Feature::Marks), ".report inference"),
    (Some(Feature::KernelMetrics), ".report roofline"),
    (Some(Feature::KernelMetrics), "FROM kernel_metrics ORDER BY dur DESC LIMIT 10;"),
    (Some(Feature::MemoryBlocks), ".report memory"),
    (
        Some(Feature::MemoryBlocks),
        "SELECT owner, sum(bytes) / 1e6 AS mb FROM memory_blocks WHERE at_peak GROUP BY 1 ORDER BY mb DESC LIMIT 10;",
    ),
    (
        Some(Feature::DeviceWork),
        "SELECT kernel_label(name), sum(dur) / 1e6 AS ms FROM kernels GROUP BY 1 ORDER BY ms DESC LIMIT 10;",
    ),
    (
        Some(Feature::Shapes),
        "SELECT m, n, k, dtype, count(*), avg(tflops_per_s) FROM gemms GROUP BY ALL ORDER BY 5 DESC;",
    ),
    (Some(Feature::DeviceWork), "FROM gpu_timeline;"),
    (
        Some(Feature::Compilation),
        "SELECT pattern, outermost_ms, own_ms FROM template_groups ORDER BY 2 DESC LIMIT 10;",
    ),
    (
        Some(Feature::Compilation),
        "SELECT header, unit_count, outermost_ms FROM headers ORDER BY 3 DESC LIMIT 10;",
    ),
    (
        None,
        "SELECT name, count(*), sum(self_dur) / 1e6 AS ms FROM events GROUP BY 1 ORDER BY ms DESC;",
    ),
    (None, "FROM traces;"),
];

pub(crate) fn banner(session: &Session) -> String {
    let traces = session.engine.attached.traces();
    let title = format!(
        "tracesql {}. Enter .help for the commands, .tables for the tables.",
        env!("CARGO_PKG_VERSION")
    );
    let Some(first) = traces.first() else {
        return format!("{title}\nNothing is attached; .attach PATH adds a trace or a folder.");
    };
    let summaries: Vec<_> = traces.iter().filter_map(|file| file.summary()).collect();
    let infos = || summaries.iter().map(|summary| &summary.info);
    let size = ByteSize(traces.iter().map(|file| file.file_bytes).sum()).display().si();
    let mut facts = vec![format!(
        "{} ({size})",
        if traces.len() == 1 { first.name.clone() } else { counted(traces.len(), "trace") }
    )];
    let names: BTreeSet<_> =
        infos().flat_map(|info| [&info.dialect, &info.device]).flatten().collect();
    facts.extend(names.into_iter().rev().take(4).cloned());
    if infos().count() == traces.len() {
        facts.push(counted(infos().map(|info| info.event_count).sum(), "event"));
        let longest = infos()
            .filter_map(|info| Some(info.end_ts? as f64 - info.start_ts? as f64))
            .reduce(f64::max);
        facts.extend(longest.map(|nanos| {
            format!("{}{:.1} ms long", if traces.len() > 1 { "up to " } else { "" }, nanos / 1e6)
        }));
    } else if session.engine.store.has_workers() {
        facts.push("to be decoded by the workers".into());
    } else {
        facts.push("decoding in the background".into());
    }
    let guess = || {
        if looks_like_torch(&first.input()) {
            Feature::DeviceWork | Feature::Launches
        } else {
            Features::empty()
        }
    };
    let features =
        infos().map(|info| info.features).reduce(|all, more| all | more).unwrap_or_else(guess);
    let suitable = SUGGESTIONS
        .iter()
        .filter(|(feature, _)| feature.is_none_or(|feature| features.contains(feature)));
    let suggestions: String = suitable.take(3).map(|(_, line)| format!("\n  {line}")).collect();
    format!("{title}\nAttached {}. Try:{suggestions}", facts.join(", "))
}
