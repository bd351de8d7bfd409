//! The table functions.

use std::sync::Arc;

use datafusion::catalog::{TableFunctionArgs, TableFunctionImpl, TableProvider};
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::Expr;
use tracesql_readers::{EventId, Trace};

use super::file_source::Candidates;
use super::{TABLES, TraceTable};
use crate::sources::{Argument, Attached, Run, Store, TraceFile, discover};

/// The call of each function, and what it gives.
pub(crate) const TABLE_FUNCTIONS: [(&str, &str); 3] = [
    (
        "read_trace('path')",
        "The events of a file, directory or glob that is not attached, with `trace_id` counted from 0.",
    ),
    (
        "ancestors(id)",
        "The rows of `events` above an event, outermost first for a constant id; none for an unknown id. The id may be a column of an earlier table.",
    ),
    (
        "descendants(id)",
        "The rows of `events` below an event; none for an unknown id. The id may be a column of an earlier table.",
    ),
];

/// The events above or below one event.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Relatives {
    id: Option<i64>,
    above: bool,
}

impl Relatives {
    pub fn lie_in(self, file: &TraceFile) -> bool {
        self.id.is_some_and(|id| file.trace_id == Some(id >> 32))
    }

    pub(super) fn rows(self, trace: &Trace) -> Candidates {
        let index =
            self.id.map(|id| id as u32).filter(|&index| (index as usize) < trace.kinds.len());
        let Some(index) = index else { return Candidates::Range(0..0) };
        let event = trace.event(EventId::new(index as usize));
        if !self.above {
            return Candidates::Range(index + 1..event.last_descendant().index() as u32 + 1);
        }
        let mut rows: Vec<_> =
            event.ancestors().map(|ancestor| ancestor.id.index() as u32).collect();
        rows.reverse();
        Candidates::List(rows.into_iter())
    }
}

#[derive(Debug)]
pub(crate) struct TableFunction {
    call: &'static str,
    attached: Arc<Attached>,
    store: Arc<Store>,
}

impl TableFunction {
    /// Each function with its name.
    pub fn all(attached: &Arc<Attached>, store: &Arc<Store>) -> [(&'static str, Arc<Self>); 3] {
        TABLE_FUNCTIONS.map(|(call, _)| {
            let function = Self { call, attached: Arc::clone(attached), store: Arc::clone(store) };
            (function.name(), Arc::new(function))
        })
    }

    fn name(&self) -> &'static str {
        self.call.split('(').next().unwrap_or_default()
    }
}

impl TableFunctionImpl for TableFunction {
    fn call_with_args(&self, call: TableFunctionArgs<'_, '_>) -> Result<Arc<dyn TableProvider>> {
        let constant = match call.exprs() {
            [Expr::Literal(value, _)] => Some(value),
            _ => None,
        };
        let events = |attached| TraceTable::new(&TABLES[0], attached, &self.store);
        let relatives = |id| {
            Ok(Arc::new(
                events(&self.attached)
                    .narrowed_to(Relatives { id, above: self.name() == "ancestors" }),
            ) as _)
        };
        match (self.name(), constant, constant.and_then(|value| value.try_as_str().flatten())) {
            ("read_trace", _, Some(path)) => {
                let attached = Arc::new(Attached::default());
                let files = discover(
                    &Argument { label: None, path: path.into() },
                    &self.store.pool,
                    &Run::of(call.session(), &self.store).cancel,
                )?;
                files.iter().for_each(|file| self.store.protected.add(file.input().path()));
                attached.add(files);
                Ok(Arc::new(events(&attached)))
            }
            ("read_trace", ..) => plan_err!("{} takes one string", self.call),
            (_, Some(ScalarValue::Int64(id)), _) => relatives(*id),
            (_, Some(ScalarValue::Null | ScalarValue::UInt64(_)), _) => relatives(None),
            _ => plan_err!(
                "{} takes one constant integer, or a column of an earlier table",
                self.call
            ),
        }
    }
}
