//! How a table is declared: its rows in one trace, and a documented function for each column.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::arrow::error::ArrowError;
use tracesql_readers::{Event, EventId, Trace};

use super::arrays::{self, Built, Plain};
use crate::sources::{Decoded, Run, TraceFile};

/// How much of a file a column needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Needs {
    /// What attaching found out. A filter on such columns spares files their decode.
    File,
    /// The trace's description, which outlives its stay in the cache.
    Summary,
    Trace,
    /// The text of the events' `args` too.
    Args,
}

/// The rows that share a column's value. A filter on the column runs once for each such set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Grain {
    Kind,
    Label,
    Row,
}

/// One file's rows of a table.
pub(super) struct TraceRows {
    pub file: Arc<TraceFile>,
    pub trace: Arc<Decoded>,
    pub row_count: usize,
    /// Whatever the table works out before its rows are read.
    state: Box<dyn Any + Send + Sync>,
}

impl TraceRows {
    /// For a table that [`Define::list`] declared, in place of the items that it would find.
    pub fn of_list<T: Send + Sync + 'static>(
        items: Vec<T>,
        file: Arc<TraceFile>,
        trace: Arc<Decoded>,
    ) -> Self {
        Self { file, trace, row_count: items.len(), state: Box::new(items) }
    }

    fn rows<'a, S: 'static>(
        &'a self,
        indices: &'a [u32],
    ) -> Result<impl ExactSizeIterator<Item = Row<'a, S>>, ArrowError> {
        let state = self
            .state
            .downcast_ref()
            .ok_or_else(|| ArrowError::CastError("rows of another table".into()))?;
        let (file, trace) = (&*self.file, &**self.trace);
        Ok(indices.iter().map(move |&index| Row { file, trace, state, index: index as usize }))
    }
}

/// What a column's function is given.
pub(super) struct Row<'a, S> {
    pub file: &'a TraceFile,
    pub trace: &'a Trace,
    pub state: &'a S,
    pub index: usize,
}

impl<'a, S> Row<'a, S> {
    /// As in `events.id`.
    #[inline]
    pub fn id(&self, id: EventId) -> Option<i64> {
        Some(self.file.trace_id? << 32 | id.index() as i64)
    }

    #[inline]
    pub fn text(&self, id: Option<tracesql_readers::StrId>) -> Option<&'a str> {
        id.map(|id| self.trace.string(id))
    }
}

impl<'a, T> Row<'a, Vec<T>> {
    #[inline]
    pub fn item(&self) -> &'a T {
        &self.state[self.index]
    }
}

/// The state of a table each of whose rows is about one event.
pub(super) trait OfEvents {
    fn event_id(&self, trace: &Trace, index: usize) -> EventId;
}

impl<'a, S: OfEvents> Row<'a, S> {
    #[inline]
    pub fn event(&self) -> Event<'a> {
        self.trace.event(self.state.event_id(self.trace, self.index))
    }
}

type BuildFn = Box<dyn Fn(&TraceRows, &[u32]) -> Built + Send + Sync>;
type KeysFn = fn(&TraceRows, &[u32], Grain, &mut Vec<u32>);
type PrepareFn =
    Box<dyn Fn(&Run, &TraceFile, &Trace) -> (Box<dyn Any + Send + Sync>, usize) + Send + Sync>;

pub(crate) struct Column {
    pub name: &'static str,
    pub doc: &'static str,
    pub data_type: DataType,
    pub(super) needs: Needs,
    pub(super) grain: Grain,
    pub(super) build: BuildFn,
}

pub(crate) struct Table {
    pub name: &'static str,
    pub doc: &'static str,
    pub columns: Vec<Column>,
    /// What it takes to know the number of rows.
    pub(super) needs: Needs,
    /// Files of other formats have no rows here, and are not decoded for it.
    pub(super) covers: fn(Option<&str>) -> bool,
    /// Whether its rows depend on the run's donors.
    pub borrows: bool,
    /// A guess for the planner.
    pub(super) rows_per_megabyte: u64,
    /// Numbers rows so that those of one grain have the same number.
    pub(super) keys: KeysFn,
    prepare: PrepareFn,
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl Table {
    pub fn schema(&self) -> SchemaRef {
        let fields = self
            .columns
            .iter()
            .map(|column| Field::new(column.name, column.data_type.clone(), true));
        Arc::new(Schema::new(fields.collect::<Vec<_>>()))
    }

    pub(super) fn rows_in(
        &self,
        run: &Run,
        file: Arc<TraceFile>,
        trace: Arc<Decoded>,
    ) -> TraceRows {
        let (state, row_count) = (self.prepare)(run, &file, &trace);
        TraceRows { file, trace, row_count, state }
    }
}

/// Declares a table whose state is `S`. Every table starts with `trace_id`.
pub(super) struct Define<S>(Table, PhantomData<S>);

impl<T: Send + Sync + 'static> Define<Vec<T>> {
    /// A table with a row for each item that `items` finds in a trace.
    pub fn list(name: &'static str, doc: &'static str, items: fn(&Trace) -> Vec<T>) -> Self {
        Self::new(name, doc, move |_, trace| {
            let items = items(trace);
            let count = items.len();
            (items, count)
        })
    }
}

impl<S: Send + Sync + 'static> Define<S> {
    /// `prepare` gives a file's state and its number of rows.
    pub fn new(
        name: &'static str,
        doc: &'static str,
        prepare: impl Fn(&TraceFile, &Trace) -> (S, usize) + Send + Sync + 'static,
    ) -> Self {
        Self::with_settings(name, doc, move |_, file, trace| prepare(file, trace))
    }

    /// As [`Self::new`], for rows that depend on the settings of the statement.
    pub fn with_settings(
        name: &'static str,
        doc: &'static str,
        prepare: impl Fn(&Run, &TraceFile, &Trace) -> (S, usize) + Send + Sync + 'static,
    ) -> Self {
        let prepare: PrepareFn = Box::new(move |run, file, trace| {
            let (state, count) = prepare(run, file, trace);
            (Box::new(state), count)
        });
        let (covers, keys): (fn(Option<&str>) -> bool, KeysFn) =
            (|format| format.is_some(), |_, rows, _, keys| keys.extend(rows));
        let table = Table {
            name,
            doc,
            columns: Vec::new(),
            needs: Needs::Trace,
            covers,
            borrows: false,
            rows_per_megabyte: 300,
            keys,
            prepare,
        };
        Self(table, PhantomData)
            .file_value("trace_id", "The trace, as in `traces`.", |file| file.trace_id)
    }

    pub fn with(mut self, change: impl FnOnce(&mut Table)) -> Self {
        change(&mut self.0);
        self
    }

    pub fn done(self) -> Table {
        self.0
    }

    fn column(
        mut self,
        name: &'static str,
        doc: &'static str,
        data_type: DataType,
        build: BuildFn,
    ) -> Self {
        let needs = self.0.needs.max(Needs::Summary);
        self.0.columns.push(Column { name, doc, data_type, needs, grain: Grain::Row, build });
        self
    }

    /// Changes the column that was added last.
    fn last(mut self, change: impl FnOnce(&mut Column)) -> Self {
        if let Some(column) = self.0.columns.last_mut() {
            change(column);
        }
        self
    }

    /// Declares that the last column is read from `args`.
    pub fn of_args(self) -> Self {
        self.last(|column| column.needs = Needs::Args)
    }

    pub fn value<T: Plain>(
        self,
        name: &'static str,
        doc: &'static str,
        get: impl Fn(Row<'_, S>) -> Option<T> + Send + Sync + 'static,
    ) -> Self {
        self.column(
            name,
            doc,
            T::DATA_TYPE,
            Box::new(move |trace_rows, rows| Ok(T::array(trace_rows.rows(rows)?.map(&get)))),
        )
    }

    pub fn text(
        self,
        name: &'static str,
        doc: &'static str,
        get: impl for<'a> Fn(Row<'a, S>) -> Option<&'a str> + Send + Sync + 'static,
    ) -> Self {
        self.column(
            name,
            doc,
            DataType::Utf8View,
            Box::new(move |trace_rows, rows| arrays::shared_text(trace_rows.rows(rows)?.map(&get))),
        )
    }

    /// For text that is made for the row.
    pub fn own_text(
        self,
        name: &'static str,
        doc: &'static str,
        get: impl for<'a> Fn(Row<'a, S>) -> Option<Cow<'a, str>> + Send + Sync + 'static,
    ) -> Self {
        self.column(
            name,
            doc,
            DataType::Utf8View,
            Box::new(move |trace_rows, rows| arrays::own_text(trace_rows.rows(rows)?.map(&get))),
        )
    }

    /// For text that is costly to make, and the same for rows of one key.
    pub fn keyed_text<T: Into<Option<String>> + 'static>(
        self,
        name: &'static str,
        doc: &'static str,
        key: fn(&Row<'_, S>) -> Option<u32>,
        make: fn(&Row<'_, S>, u32) -> T,
    ) -> Self {
        let build: BuildFn = Box::new(move |trace_rows, rows| {
            let mut texts = foldhash::HashMap::<_, Option<String>>::default();
            for row in trace_rows.rows(rows)? {
                key(&row).map(|key| texts.entry(key).or_insert_with(|| make(&row, key).into()));
            }
            arrays::shared_text(trace_rows.rows(rows)?.map(|row| texts[&key(&row)?].as_deref()))
        });
        self.column(name, doc, DataType::Utf8View, build)
    }

    pub fn file_value<T: Plain + Copy>(
        self,
        name: &'static str,
        doc: &'static str,
        get: fn(&TraceFile) -> Option<T>,
    ) -> Self {
        let build: BuildFn = Box::new(move |trace_rows, rows| {
            Ok(T::array(std::iter::repeat_n(get(&trace_rows.file), rows.len())))
        });
        self.column(name, doc, T::DATA_TYPE, build).last(|column| column.needs = Needs::File)
    }

    pub fn file_text(
        self,
        name: &'static str,
        doc: &'static str,
        get: fn(&TraceFile) -> Option<Cow<'_, str>>,
    ) -> Self {
        let build: BuildFn = Box::new(move |trace_rows, rows| {
            arrays::shared_text(std::iter::repeat_n(get(&trace_rows.file).as_deref(), rows.len()))
        });
        self.column(name, doc, DataType::Utf8View, build).last(|column| column.needs = Needs::File)
    }
}

impl<S: OfEvents + Send + Sync + 'static> Define<S> {
    /// Declares that the last column is the same for all events of one kind, or of one label.
    pub fn per(self, grain: Grain) -> Self {
        self.last(|column| column.grain = grain).with(|table| {
            table.keys = |trace_rows, rows, grain, keys| {
                let Ok(rows) = trace_rows.rows::<S>(rows) else { return };
                match grain {
                    Grain::Kind => keys.extend(rows.map(|row| row.event().kind() as u32)),
                    Grain::Label => keys.extend(rows.map(|row| row.event().label_index() as u32)),
                    Grain::Row => keys.extend(rows.map(|row| row.index as u32)),
                }
            };
        })
    }

    pub fn id(self) -> Self {
        let doc = "Unique over all traces: `trace_id << 32` plus the event's place in a pre-order walk of the trace's trees.";
        self.value("id", doc, |row| row.id(row.event().id))
    }

    pub fn kind(self) -> Self {
        let doc = "The category that means the same in every dialect, such as `kernel`, `op` or `instantiation`.";
        self.text("kind", doc, |row| Some(row.event().kind().name())).per(Grain::Kind)
    }

    pub fn name(self, name: &'static str) -> Self {
        self.text(name, "The name, as in the file.", |row| row.event().name()).per(Grain::Label)
    }

    pub fn times(self) -> Self {
        self.value("ts", "The start, in ns on the file's own clock.", |row| Some(row.event().ts()))
            .value("dur", "The length in ns: 0 for an instant, NULL if unknown.", |row| {
                row.event().dur()
            })
    }

    pub fn placement(self) -> Self {
        self.value(
            "device",
            "The index of the device that the event is on; NULL on the host.",
            |row| row.event().device(),
        )
        .value(
            "stream",
            "The stream of that device that the event is on; NULL on the host.",
            |row| row.event().stream(),
        )
    }

    pub fn links(self) -> Self {
        self.value("launch_id", "For device work: the runtime call that launched it; on Ascend, the op.", |row| row.id(row.event().launch()?.id))
            .value("op_id", "For device work: the innermost op around its launch; in XLA, the run of its instruction.", |row| row.id(row.event().op()?.id))
    }
}
