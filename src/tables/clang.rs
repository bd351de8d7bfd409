//! Private tables for the build views: how instantiations and includes nest, and Ninja's steps.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hash};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use tracesql_readers::structure::{Member, Nested, group_members, nest_kind};
use tracesql_readers::{EventId, Family, Kind, StrId, Trace};
use tracesql_udfs::{
    memoized_path, memoized_template_name, memoized_template_pattern, normalize_path,
};

use super::definition::{Define, Needs, OfEvents, Row, Table};
use super::stacks::Stacks;
use crate::sources::Source;

pub(super) fn tables() -> Vec<Table> {
    vec![events(), instantiations(), includes(), ninja_steps(), files()]
}

/// The parts of a name around CMake's `CMakeFiles/<target>.dir/`, and the target.
fn split_at_target(name: &str) -> Option<[&str; 3]> {
    let (before, rest) = name.rsplit_once("CMakeFiles/")?;
    let (target, after) = rest.split_once(".dir/")?;
    (!target.contains('/')).then_some([before, target, after])
}

fn unit(source: &Source) -> Option<Cow<'_, str>> {
    let name = source.name.replace('\\', "/");
    let unpacked = name.trim_end_matches(".gz").trim_end_matches(".zst");
    let name = unpacked.strip_suffix(".json").unwrap_or(&name);
    Some(
        split_at_target(name)
            .map_or(name.to_owned(), |[before, _, after]| format!("{before}{after}"))
            .into(),
    )
}

fn build(source: &Source) -> Option<Cow<'_, str>> {
    source.label.as_deref().map(Cow::from)
}

fn of_units<S: Send + Sync + 'static>(define: Define<S>) -> Define<S> {
    define
        .with(|table| table.covers = |format| format == Some("trace-event"))
        .source_text("build", "The label of its argument.", build)
        .source_text("unit", "The trace's name without `.json` and CMake's folders.", unit)
}

/// Numbers distinct values from 0, as they come.
struct Numbering<T> {
    values: Vec<T>,
    numbers: HashMap<T, u32>,
}

impl<T: Clone + Eq + Hash> Numbering<T> {
    fn new() -> Self {
        Self { values: Vec::new(), numbers: HashMap::default() }
    }

    fn number(&mut self, value: T) -> u32 {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        })
    }
}

/// Events grouped by something that follows from their `detail`.
struct Groups<T> {
    members: Vec<Member>,
    /// By group.
    keys: Vec<Option<T>>,
}

impl<T: Clone + Eq + Hash> Groups<T> {
    /// `key` runs once per distinct `detail`.
    fn new(trace: &Trace, list: &[Nested], key: impl Fn(&str) -> T) -> Self {
        let mut keys = Numbering::new();
        let mut by_detail = vec![None; trace.string_count() + 1];
        let members = group_members(list, |nested| {
            let event = trace.event(nested.id);
            let known = &mut by_detail[event.detail_id().map_or(0, |detail| detail.index() + 1)];
            *known.get_or_insert_with(|| keys.number(event.detail().map(&key)))
        });
        Self { members, keys: keys.values }
    }

    fn key(&self, index: usize) -> Option<&T> {
        self.keys[self.members[index].group as usize].as_ref()
    }
}

struct ClangEvents;

impl OfEvents for ClangEvents {
    fn event_id(&self, _: &Trace, index: usize) -> EventId {
        EventId::new(index)
    }
}

fn events() -> Table {
    let rows = |_: &Source, trace: &Trace| {
        (ClangEvents, if trace.info.family == Family::Clang { trace.kinds.len() } else { 0 })
    };
    of_units(Define::new("_clang_events", "One row per event of a Clang trace.", rows))
        .source_text("target", "The CMake target.", |source| {
            Some(split_at_target(&source.path.replace('\\', "/"))?[1].to_owned().into())
        })
        .name("name")
        .kind()
        .times()
        .text("subject", "The `detail` of the optimiser's events.", |row| {
            row.event().detail().filter(|_| row.event().kind() == Kind::Optimize)
        })
        .value("count", "`args.count`.", |row| row.event().integer_arg("count"))
        .of_args()
        .value("base_time_ns", "As in `traces`.", |row| row.trace.info.base_time_ns)
        .value("is_outermost", "Whether no ancestor is of its kind.", |row| {
            Some(!row.event().ancestors().any(|ancestor| ancestor.kind() == row.event().kind()))
        })
        .value("is_repeat", "Whether an ancestor has its name and `detail`.", |row| {
            let event = row.event();
            Some(event.ancestors().any(|ancestor| {
                ancestor.label_index() == event.label_index()
                    && ancestor.detail_id() == event.detail_id()
            }))
        })
        .done()
}

/// Each grouping is made only if a column asks for it.
struct Instantiations {
    list: Vec<Nested>,
    by_pattern: OnceLock<Groups<Arc<str>>>,
    /// By string: the length of the template's name in it, once it is known.
    name_lengths: OnceLock<Vec<OnceLock<u32>>>,
    /// By `detail` and entity, with each group's time outside itself.
    by_detail: OnceLock<(Vec<Member>, Vec<i64>)>,
}

impl OfEvents for Instantiations {
    fn event_id(&self, _: &Trace, index: usize) -> EventId {
        self.list[index].id
    }
}

impl<'a> Row<'a, Instantiations> {
    fn patterns(&self) -> &'a Groups<Arc<str>> {
        self.state
            .by_pattern
            .get_or_init(|| Groups::new(self.trace, &self.state.list, memoized_template_pattern))
    }

    fn template(&self) -> Option<&'a str> {
        let lengths = self
            .state
            .name_lengths
            .get_or_init(|| vec![OnceLock::new(); self.trace.string_count()]);
        let (detail, id) = (self.event().detail()?, self.event().detail_id()?);
        let length =
            lengths[id.index()].get_or_init(|| memoized_template_name(detail).len() as u32);
        Some(&detail[..*length as usize])
    }

    fn details(&self) -> &'a (Vec<Member>, Vec<i64>) {
        self.state.by_detail.get_or_init(|| {
            let event = |nested: &Nested| self.trace.event(nested.id);
            let mut groups = Numbering::<(Option<StrId>, Option<StrId>)>::new();
            let members = group_members(&self.state.list, |nested| {
                groups.number((event(nested).detail_id(), event(nested).label().name))
            });
            let mut totals = vec![0i64; groups.values.len()];
            for (member, nested) in
                members.iter().zip(&self.state.list).filter(|(member, _)| member.recursion == 0)
            {
                let total = &mut totals[member.group as usize];
                *total = total.saturating_add(event(nested).dur().unwrap_or(0));
            }
            (members, totals)
        })
    }
}

fn instantiations() -> Table {
    let rows = |_: &Source, trace: &Trace| {
        let list = nest_kind(trace, Kind::Instantiation);
        let count = list.len();
        (
            Instantiations {
                list,
                by_pattern: OnceLock::new(),
                name_lengths: OnceLock::new(),
                by_detail: OnceLock::new(),
            },
            count,
        )
    };
    of_units(Define::new("_instantiations", "One row per instantiation.", rows))
        .id()
        .name("name")
        .text("detail", "What was instantiated.", |row| row.event().detail())
        .value("detail_hash", "Stands for `detail` in a count of distinct ones, in 8 bytes.", |row| {
            Some(foldhash::quality::FixedState::default().hash_one(row.event().detail()?) as i64)
        })
        .text("pattern", "`template_pattern(detail)`.", |row| Some(row.patterns().key(row.index)?))
        .text("template", "`template_name(detail)`.", |row| row.template())
        .text("first_template", "`template` on its unit's first of that pattern, else NULL.", |row| row.patterns().members[row.index].is_first.then(|| row.template())?)
        .times()
        .value("own_dur", "`dur` less the nearest instantiations inside.", |row| row.state.list[row.index].own_dur)
        .value("caller_id", "The nearest instantiation above.", |row| row.id(row.state.list[row.state.list[row.index].caller? as usize].id))
        .value("nesting", "The number of instantiations above.", |row| Some(i64::from(row.state.list[row.index].nesting)))
        .value("recursion", "How many of those have its pattern.", |row| Some(i64::from(row.patterns().members[row.index].recursion)))
        .value("is_first_of_pattern", "Whether it is its unit's first of that pattern.", |row| Some(row.patterns().members[row.index].is_first))
        .value("is_outermost_of_detail", "Whether none above has its `detail` and name.", |row| Some(row.details().0[row.index].recursion == 0))
        .value("is_first_of_detail", "Whether it is its unit's first with those.", |row| Some(row.details().0[row.index].is_first))
        .value("unit_dur", "The time of its unit's outermost ones with those.", |row| Some(row.details().1[row.details().0[row.index].group as usize]))
        .own_text("file", "`args.file`.", |row| row.event().text_arg("file"))
        .of_args()
        .value("line", "`args.line`.", |row| row.event().integer_arg("line"))
        .of_args()
        .done()
}

/// Clang itself goes no deeper.
const MAX_INCLUDE_DEPTH: usize = 200;

struct Includes {
    list: Vec<Nested>,
    headers: Groups<Arc<str>>,
    /// Of the headers' groups.
    chains: Stacks<u32>,
    /// By include: the chain above it.
    chain_of: Vec<Option<u32>>,
}

impl OfEvents for Includes {
    fn event_id(&self, _: &Trace, index: usize) -> EventId {
        self.list[index].id
    }
}

fn includes() -> Table {
    let rows = |_: &Source, trace: &Trace| {
        let list = nest_kind(trace, Kind::Source);
        let headers = Groups::new(trace, &list, memoized_path);
        let (mut chains, mut chain_of) = (Stacks::new(), Vec::with_capacity(list.len()));
        for nested in &list {
            chain_of.push(nested.caller.map(|caller| {
                chains.push(chain_of[caller as usize], headers.members[caller as usize].group)
            }));
        }
        let count = list.len();
        (Includes { list, headers, chains, chain_of }, count)
    };
    of_units(Define::new("_includes", "One row per included file.", rows))
        .id()
        .text("header", "Its normalised path.", |row| Some(row.state.headers.key(row.index)?))
        .text("included_by", "That of its parent.", |row| {
            Some(row.state.headers.key(row.state.list[row.index].caller? as usize)?)
        })
        .keyed_text(
            "chain",
            "The file names of its ancestors.",
            |row| row.state.chain_of[row.index],
            |row, chain| {
                let file_name = |group: u32| {
                    row.state.headers.keys[group as usize].as_ref()?.rsplit('/').next()
                };
                row.state
                    .chains
                    .text(chain, MAX_INCLUDE_DEPTH, |group| file_name(group).unwrap_or_default())
            },
        )
        .value("depth", "The number of its ancestors.", |row| {
            Some(i64::from(row.state.list[row.index].nesting))
        })
        .times()
        .value("self_dur", "`dur` less that of the files that it includes.", |row| {
            row.state.list[row.index].own_dur
        })
        .value("is_outermost", "Whether it is not inside itself.", |row| {
            Some(row.state.headers.members[row.index].recursion == 0)
        })
        .value("is_first", "Whether it is its unit's first of that header.", |row| {
            Some(row.state.headers.members[row.index].is_first)
        })
        .done()
}

/// One spelling of a path, however it was given.
fn absolute(path: &Path) -> Option<Cow<'static, str>> {
    Some(normalize_path(&std::path::absolute(path).ok()?.to_string_lossy()).into())
}

fn ninja_steps() -> Table {
    Define::list("_ninja_steps", "One row per command in a Ninja log.", |trace| {
        trace.build_steps.clone()
    })
    .with(|table| table.covers = |format| format == Some("ninja-log"))
    .source_text("build", "The label of its argument.", build)
    .value("run", "The run of Ninja, from 1.", |row| Some(i64::from(row.item().run)))
    .text("output", "Its first output.", |row| row.text(Some(row.item().output)))
    .value("output_count", "The number of its outputs.", |row| {
        Some(i64::from(row.item().output_count))
    })
    .value("start_ms", "Since the start of its run.", |row| Some(f64::from(row.item().start_ms)))
    .value("end_ms", "Likewise.", |row| Some(f64::from(row.item().end_ms)))
    .value("lane", "The lowest that was free at its start.", |row| Some(i64::from(row.item().lane)))
    .value("latest", "Whether it is its output's last step.", |row| Some(row.item().is_latest))
    .own_text("trace_path", "Where the trace of a latest step would be, as in `_files`.", |row| {
        let output = row.trace.string(row.item().output);
        let stem = output
            .strip_suffix(".o")
            .or(output.strip_suffix(".obj"))
            .filter(|_| row.item().is_latest)?;
        absolute(&row.source.input.path().with_file_name(format!("{stem}.json")))
    })
    .done()
}

fn files() -> Table {
    Define::new("_files", "One row per trace; it needs no decode.", |_, _| ((), 1))
        .with(|table| (table.needs, table.rows_per_megabyte) = (Needs::Source, 0))
        .source_text("path", "Its absolute, normalised path.", |source| {
            absolute(source.input.path())
        })
        .done()
}
