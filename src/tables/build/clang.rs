//! The events of Clang's traces, and how instantiations and includes nest.

use std::hash::BuildHasher;
use std::sync::Arc;

use tracesql_readers::structure::{Groups, Includes, InsideNamesake, Instantiations, Repeats};
use tracesql_readers::{EventId, Family, Kind, Trace};
use tracesql_udfs::{memoized_path, memoized_template_name, memoized_template_pattern};

use super::names::{includes_of, of_units};
use crate::sources::TraceFile;
use crate::tables::definition::{Define, OfEvents, Row, Table};

pub(super) fn tables() -> Vec<Table> {
    vec![events(), instantiations(), includes()]
}

pub(super) struct AllEvents;

impl AllEvents {
    /// The state and row count of a table for the traces of one family.
    pub fn if_of(family: Family, trace: &Trace) -> (Self, usize) {
        (Self, if trace.info.family == family { trace.kinds.len() } else { 0 })
    }
}

impl OfEvents for AllEvents {
    fn event_id(&self, _: &Trace, index: usize) -> EventId {
        EventId::new(index)
    }
}

fn events() -> Table {
    let rows = |_: &TraceFile, trace: &Trace| AllEvents::if_of(Family::Clang, trace);
    of_units(Define::new("_clang_events", "One row per event of a Clang trace.", rows))
        .name("name")
        .kind()
        .times()
        .text("subject", "The `detail` of the optimiser's events.", |row| {
            row.event().detail().filter(|_| row.event().kind() == Kind::Optimize)
        })
        .value("count", "The number of events that a `Total` row sums, from `args.count`.", |row| {
            row.event().integer_arg("count")
        })
        .of_args()
        .value("is_repeat", "Whether an ancestor has its name and `detail`.", |row| {
            Some(row.trace.derive::<InsideNamesake>().0[row.index])
        })
        .done()
}

impl OfEvents for Instantiations {
    fn event_id(&self, _: &Trace, index: usize) -> EventId {
        self.list[index].id
    }
}

impl<'a> Row<'a, Instantiations> {
    fn patterns(&self) -> &'a Groups<Arc<str>> {
        self.state.by_pattern(self.trace)
    }

    fn template(&self) -> Option<&'a str> {
        self.state.template(self.trace, self.event())
    }

    fn repeats(&self) -> &'a Repeats {
        self.state.repeats(self.trace)
    }
}

pub(super) fn instantiations_of(trace: &Trace) -> Instantiations {
    Instantiations::new(trace, memoized_template_pattern, memoized_template_name)
}

fn instantiations() -> Table {
    let rows = |_: &TraceFile, trace: &Trace| {
        let state = instantiations_of(trace);
        let count = state.list.len();
        (state, count)
    };
    of_units(Define::new("_instantiations", "One row per instantiation.", rows))
        .id()
        .name("name")
        .text("detail", "What was instantiated.", |row| row.event().detail())
        .value("detail_hash", "Stands for `detail` in a count of distinct ones, in 8 bytes.", |row| {
            Some(foldhash::quality::FixedState::default().hash_one(row.event().detail()?) as i64)
        })
        .text("pattern", "The `template_pattern` of `detail`.", |row| Some(row.patterns().key(row.index)?))
        .text("template", "The `template_name` of `detail`.", |row| row.template())
        .text("first_template", "`template` if this is the unit's first instantiation of its pattern, else NULL.", |row| row.patterns().members[row.index].is_first.then(|| row.template())?)
        .times()
        .value("own_dur", "`dur` less the nearest instantiations inside.", |row| row.state.list[row.index].own_dur)
        .value("caller_id", "The nearest instantiation above.", |row| row.id(row.state.list[row.state.list[row.index].caller? as usize].id))
        .value("nesting", "The number of instantiations above.", |row| Some(i64::from(row.state.list[row.index].nesting)))
        .value("recursion", "The number of instantiations above that have its pattern.", |row| Some(i64::from(row.patterns().members[row.index].recursion)))
        .value("is_first_of_pattern", "Whether it is the unit's first instantiation of its pattern.", |row| Some(row.patterns().members[row.index].is_first))
        .value("is_outermost_of_detail", "Whether no instantiation above has its `detail` and name.", |row| Some(row.repeats().members[row.index].recursion == 0))
        .value("is_first_of_detail", "Whether it is the unit's first instantiation with its `detail` and name.", |row| Some(row.repeats().members[row.index].is_first))
        .value("unit_dur", "The time of the unit's outermost instantiations with its `detail` and name.", |row| Some(row.repeats().total(row.index)))
        .value("unit_extern_dur", "For a function that `extern template` can name: the time of all with its `detail` in the unit, less the nearest such functions inside.", |row| row.state.extern_dur(row.trace, row.index))
        .own_text("file", "The source file, from `args.file`.", |row| row.event().text_arg("file"))
        .of_args()
        .value("line", "The line in that file, from `args.line`.", |row| row.event().integer_arg("line"))
        .of_args()
        .done()
}

impl OfEvents for Includes {
    fn event_id(&self, _: &Trace, index: usize) -> EventId {
        self.list[index].id
    }
}

fn includes() -> Table {
    fn spelling(row: &Row<'_, Includes>, index: u32) -> Option<String> {
        let event = row.trace.event(row.state.list[index as usize].id);
        Some(memoized_path(event.detail()?).to_string())
    }
    let rows = |file: &TraceFile, trace: &Trace| {
        let state = includes_of(file, trace);
        let count = state.list.len();
        (state, count)
    };
    of_units(Define::new("_includes", "One row per included file.", rows))
        .id()
        .own_text("header", "Its normalised path.", |row| {
            Some(spelling(&row, row.index as u32)?.into())
        })
        .keyed_text(
            "included_by",
            "The normalised path of the file that includes it.",
            |row| row.state.list[row.index].caller,
            spelling,
        )
        .text("path", "Its resolved path.", |row| Some(row.state.paths.key(row.index)?))
        .value("is_library", "Whether `path` is a library's.", |row| {
            row.state.paths.key(row.index).map(|_| row.state.is_library(row.index))
        })
        .value("is_direct_library", "Whether it is a library's, and an own file names it.", |row| {
            Some(row.state.is_direct_library(row.index))
        })
        .text("own_file", "The `path` of the nearest own header at or above it.", |row| {
            Some(row.state.own_file(row.index)?)
        })
        .keyed_text(
            "chain",
            "The file names of its ancestors.",
            |row| row.state.chain_of[row.index],
            |row, chain| row.state.chain_text(chain),
        )
        .value("depth", "The number of its ancestors.", |row| {
            Some(i64::from(row.state.list[row.index].nesting))
        })
        .times()
        .value("self_dur", "`dur` less that of the files that it includes.", |row| {
            row.state.list[row.index].own_dur
        })
        .value("is_outermost", "Whether it is not inside itself.", |row| {
            Some(row.state.paths.members[row.index].recursion == 0)
        })
        .value("is_first", "Whether it is the unit's first include of that header.", |row| {
            Some(row.state.paths.members[row.index].is_first)
        })
        .done()
}
