//! The tables that records point into. An id that points at no row gives `None`.

use foldhash::HashMap;
use serde::Deserialize;

use super::by_id::ById;
use super::{Description, Tables};
use crate::formats::rocm::{Gpu, REGISTER_COUNTS, correlation, without_descriptor_suffix};
use crate::formats::sqlite::Row;
use crate::json::{Json, ObjectWriter, overlay};
use crate::model::{ArgsRef, Draft, Maybe, RawId, StrId};
use crate::problem::Result;

#[derive(Clone, Copy)]
pub(super) struct Symbol {
    pub name: Option<StrId>,
    pub registers: [Option<i64>; 3],
}

/// Where a record ran. `pid`, `tid` and `agent` are ids of rows.
#[derive(Clone, Copy, Default)]
pub(super) struct Track {
    pub pid: Option<i64>,
    pub tid: Option<i64>,
    pub agent: Option<i64>,
    pub queue: Option<i64>,
    pub stream: Option<i64>,
    pub name: Option<StrId>,
}

#[derive(Clone, Copy)]
pub(super) struct Event {
    pub category: Option<StrId>,
    pub message: Option<StrId>,
    pub correlation: Maybe,
    pub args: ArgsRef,
}

impl Event {
    pub const UNKNOWN: Self =
        Self { category: None, message: None, correlation: Maybe::UNKNOWN, args: ArgsRef::NONE };
}

#[derive(Default)]
pub(super) struct Lookups {
    pub strings: ById<Option<StrId>>,
    pub times: ById<Maybe>,
    pub pids: ById<Option<i64>>,
    pub tids: ById<Option<i64>>,
    pub gpus: ById<Gpu>,
    pub symbols: ById<Symbol>,
    pub counters: ById<Option<StrId>>,
    pub tracks: ById<Track>,
    pub events: ById<Event>,
}

/// The members of an `extdata` that are read.
#[derive(Default, Deserialize)]
struct ExtraData {
    message: Option<String>,
    cu_count: Option<i64>,
}

impl ExtraData {
    fn of(row: &Row<'_>) -> Self {
        let text = row.shown("extdata").filter(|text| text.len() > "{}".len());
        text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }
}

fn filled(row: &Row<'_>, column: &str) -> Option<String> {
    row.text(column).filter(|text| !text.is_empty()).map(String::from)
}

/// Reads a table whose first column in `columns` is the id. `make` leaves a row out with `None`.
fn load<T>(
    tables: Tables<'_>,
    table: &str,
    columns: &[&str],
    draft: &mut Draft,
    mut make: impl FnMut(&Row<'_>, &mut Draft) -> Option<T>,
) -> Result<ById<T>> {
    let mut rows = ById::default();
    tables.each(table, columns, |row| {
        let [id] = row.integers();
        make(row, draft).into_iter().for_each(|made| rows.push(id, made));
        draft.peak_bytes() + rows.bytes()
    })?;
    rows.sort();
    Ok(rows)
}

fn texts(
    tables: Tables<'_>,
    table: &str,
    column: &str,
    draft: &mut Draft,
) -> Result<ById<Option<StrId>>> {
    load(tables, table, &["id", column], draft, |row, draft| {
        Some(row.shown(column).map(|text| draft.strings.intern(&text)))
    })
}

impl Lookups {
    pub fn read(tables: Tables<'_>, draft: &mut Draft) -> Result<(Self, Description)> {
        let mut lookups = Self {
            strings: texts(tables, "string", "string", draft)?,
            counters: texts(tables, "info_pmc", "name", draft)?,
            times: load(tables, "timestamp", &["id", "value"], draft, |row, _| {
                Some(row.integers::<2>()[1].into())
            })?,
            gpus: read_gpus(tables, draft)?,
            symbols: read_symbols(tables, draft)?,
            ..Self::default()
        };
        let mut description = describe(tables)?;
        description.gpus = lookups.gpus.rows().cloned().collect();
        lookups.read_threads(tables, &mut description, draft)?;
        lookups.read_events(tables, draft)?;
        if !draft.args.were_dropped {
            lookups.read_arguments(tables, draft)?;
        }
        Ok((lookups, description))
    }

    pub fn string(&self, id: Option<i64>) -> Option<StrId> {
        *self.strings.get(id)?
    }

    /// Of the tables that grow with the run.
    pub fn bytes(&self) -> usize {
        self.strings.bytes() + self.times.bytes() + self.tracks.bytes() + self.events.bytes()
    }

    /// `info_process` also has the environment, which may hold secrets and is never selected.
    fn read_threads(
        &mut self,
        tables: Tables<'_>,
        description: &mut Description,
        draft: &mut Draft,
    ) -> Result<()> {
        self.pids =
            load(tables, "info_process", &["id", "pid", "command"], draft, |row, draft| {
                let ([_, pid], command) = (row.integers(), filled(row, "command"));
                let program =
                    command.as_ref().and_then(|command| command.split_whitespace().next());
                if let Some((pid, name)) = pid.zip(program.and_then(|path| path.rsplit('/').next()))
                {
                    draft.process_names.insert(RawId::Number(pid), draft.strings.intern(name));
                }
                if description.pid.is_none() {
                    (description.pid, description.command) = (pid, command);
                }
                Some(pid)
            })?;
        let columns = ["id", "pid", "tid", "name"];
        self.tids = load(tables, "info_thread", &columns, draft, |row, draft| {
            let [_, process, tid] = row.integers();
            let pid = self.pids.get(process).copied().flatten();
            if let (Some(pid), Some(tid), Some(name)) = (pid, tid, filled(row, "name")) {
                let thread = (RawId::Number(pid), RawId::Number(tid));
                draft.thread_names.insert(thread, draft.strings.intern(&name));
            }
            Some(tid)
        })?;
        let columns = ["id", "pid", "tid", "agent_id", "queue_id", "stream_id", "name_id"];
        self.tracks = load(tables, "track", &columns, draft, |row, _| {
            let [_, pid, tid, agent, queue, stream, name] = row.integers();
            Some(Track { pid, tid, agent, queue, stream, name: self.string(name) })
        })?;
        Ok(())
    }

    fn read_events(&mut self, tables: Tables<'_>, draft: &mut Draft) -> Result<()> {
        let own_table = texts(tables, "info_category", "name", draft)?;
        let categories = if tables.has("info_category") { &own_table } else { &self.strings };
        // The column `correlation_id` is the user's own number, not the profiler's.
        let columns = ["id", "category_id", "stack_id", "extdata"];
        self.events = load(tables, "event", &columns, draft, |row, draft| {
            let [_, category, stack] = row.integers();
            let message = ExtraData::of(row).message.filter(|message| !message.is_empty());
            Some(Event {
                category: categories.get(category).copied().flatten(),
                message: message.map(|message| draft.strings.intern(&message)),
                correlation: correlation(stack).into(),
                args: ArgsRef::NONE,
            })
        })?;
        Ok(())
    }

    /// The arguments of a call mostly follow one another. Those that come later are joined last.
    fn read_arguments(&mut self, tables: Tables<'_>, draft: &mut Draft) -> Result<()> {
        let (mut current, mut members) = (None, ObjectWriter::default());
        let (mut late, mut late_bytes) = (HashMap::<_, ObjectWriter>::default(), 0);
        let mut store = |id, members: &mut ObjectWriter, events: &mut ById<Event>| {
            if let Some((event, json)) = events.get_mut(id).zip(members.finish()) {
                let earlier = draft.args.get(event.args);
                event.args = draft.args.push(&overlay(earlier, Json(json)));
            }
            members.clear();
            draft.peak_bytes()
        };
        let mut bytes = 0;
        tables.each("arg", &["event_id", "name", "value"], |row| {
            let [id] = row.integers();
            if id != current {
                bytes = store(std::mem::replace(&mut current, id), &mut members, &mut self.events);
            }
            if let Some((event, name)) = self.events.get(id).zip(row.text("name")) {
                let is_late = event.args != ArgsRef::NONE;
                let writer = if is_late { late.entry(id).or_default() } else { &mut members };
                let before = writer.size();
                writer.add(&name, row.shown("value"));
                late_bytes += usize::from(is_late) * (writer.size() - before);
            }
            bytes + late_bytes + members.size()
        })?;
        store(current, &mut members, &mut self.events);
        for (id, mut members) in late {
            store(id, &mut members, &mut self.events);
        }
        Ok(())
    }
}

fn describe(tables: Tables<'_>) -> Result<Description> {
    let mut description = Description::default();
    tables.each("info_node", &["hostname"], |row| {
        description.host = description.host.take().or(filled(row, "hostname"));
        0
    })?;
    tables.each("metadata", &["tag", "value"], |row| {
        if row.text("tag").is_some_and(|tag| tag == "schema_version") {
            description.schema_version = row.shown("value").map(String::from);
        }
        0
    })?;
    Ok(description)
}

fn read_gpus(tables: Tables<'_>, draft: &mut Draft) -> Result<ById<Gpu>> {
    let columns = ["id", "type", "type_index", "name", "product_name", "extdata"];
    load(tables, "info_agent", &columns, draft, |row, draft| {
        row.text("type").filter(|sort| sort.eq_ignore_ascii_case("GPU"))?;
        Some(Gpu {
            device: row.integer("type_index"),
            arch: filled(row, "name").map(|name| draft.strings.intern(&name.to_lowercase())),
            product_name: filled(row, "product_name"),
            compute_units: ExtraData::of(row).cu_count,
        })
    })
}

fn read_symbols(tables: Tables<'_>, draft: &mut Draft) -> Result<ById<Symbol>> {
    let columns = [&["id", "display_name", "kernel_name"][..], &REGISTER_COUNTS].concat();
    load(tables, "info_kernel_symbol", &columns, draft, |row, draft| {
        let name = filled(row, "display_name").or_else(|| filled(row, "kernel_name"));
        Some(Symbol {
            name: name.map(|name| draft.strings.intern(without_descriptor_suffix(&name))),
            registers: REGISTER_COUNTS.map(|column| row.integer(column)),
        })
    })
}
