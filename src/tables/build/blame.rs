//! Tables that add up each unit's events by cause, so that a build's views merge few rows.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;
use tracesql_readers::structure::{Blame, Culprit, add_dur, template_blame};
use tracesql_readers::{EventId, Kind, Trace};

use super::clang::instantiations_of;
use super::names::{includes_of, of_clang, unit, with_path_rules};
use super::units::role;
use crate::sources::TraceFile;
use crate::tables::definition::{Needs, Table};

pub(super) fn tables() -> Vec<Table> {
    let is_evaluation = |name: &str, _| {
        name.starts_with("Evaluate")
            || matches!(name, "isIntegerConstantExpr" | "isPotentialConstantExpr")
    };
    vec![
        blamed_templates(),
        library_includes(),
        costs("_parse_costs", |_, kind| kind == Kind::Parse),
        costs("_constant_evaluations", is_evaluation),
    ]
}

fn blamed_templates() -> Table {
    let blames = |file: &TraceFile, trace: &Trace| -> Vec<Blame> {
        with_path_rules(file, |paths| template_blame(trace, &instantiations_of(trace), paths))
    };
    of_clang("_template_blame", "One row per unit and cause of instantiations.", blames)
        .with(|table| table.needs = Needs::Args)
        .own_text("file", "As in `template_blame`.", |row| match &row.item().culprit {
            Culprit::Template { file, .. } => file.as_deref().map(Cow::from),
            Culprit::Header(path) => Some(Cow::from(&**path)),
            Culprit::Unit => unit(row.file),
        })
        .text("owner", "As in `template_blame`.", |row| match &row.item().culprit {
            Culprit::Template { pattern, .. } => pattern.as_deref(),
            _ => None,
        })
        .value("own_dur", "The time in its own instantiations.", |row| row.item().own_dur)
        .value("library_dur", "The time in those of libraries.", |row| row.item().library_dur)
        .done()
}

fn library_includes() -> Table {
    let outermost = |file: &TraceFile, trace: &Trace| {
        if role(file, trace) != "object" {
            return Vec::new();
        }
        let includes = includes_of(file, trace);
        let mut sums = HashMap::<Option<Arc<str>>, Option<i64>>::from_iter([(None, None)]);
        for (index, nested) in includes.list.iter().enumerate() {
            if includes.is_outermost_library(index) {
                let sum = sums.entry(includes.paths.key(index).cloned()).or_default();
                add_dur(sum, trace.event(nested.id).dur());
            }
        }
        Vec::from_iter(sums)
    };
    let doc = "For each unit of role `object`: a row per library file that it includes outside \
               any other, and one row without a path, by which units are counted.";
    of_clang("_library_includes", doc, outermost)
        .text("path", "The resolved path.", |row| row.item().0.as_deref())
        .value("dur", "The time in the file and all that it includes.", |row| row.item().1)
        .done()
}

/// The events of one name and `detail` in a unit.
struct Cost {
    first: EventId,
    count: i64,
    dur: Option<i64>,
    self_dur: Option<i64>,
    max_dur: Option<i64>,
}

fn costs(name: &'static str, is_wanted: fn(&str, Kind) -> bool) -> Table {
    let sums = move |_: &TraceFile, trace: &Trace| {
        let mut costs = HashMap::default();
        for event in trace.events().filter(|it| is_wanted(it.name().unwrap_or_default(), it.kind()))
        {
            let empty =
                Cost { first: event.id, count: 0, dur: None, self_dur: None, max_dur: None };
            let cost = costs.entry((event.label().name, event.detail_id())).or_insert(empty);
            cost.count += 1;
            add_dur(&mut cost.dur, event.dur());
            add_dur(&mut cost.self_dur, event.self_dur());
            cost.max_dur = cost.max_dur.max(event.dur());
        }
        costs.into_values().collect::<Vec<_>>()
    };
    of_clang(name, "One row per unit, name and `detail`.", sums)
        .text("name", "The name of the events.", |row| row.trace.event(row.item().first).name())
        .text("detail", "Their `detail`.", |row| row.trace.event(row.item().first).detail())
        .value("count", "Their number.", |row| Some(row.item().count))
        .value("dur", "The sum of their `dur`.", |row| row.item().dur)
        .value("self_dur", "The sum of their `self_dur`.", |row| row.item().self_dur)
        .value("max_dur", "The longest `dur`.", |row| row.item().max_dur)
        .done()
}
