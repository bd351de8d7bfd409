//! `read_csv('a.txt')` and `read_parquet('a.bin')` become the names of files as tables.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Expr, Ident, Statement, TableAlias, TableFactor, VisitorMut,
};

use super::template::{bare_name, plain_arguments};
use crate::engine::file_tables::{is_reader, name_of_call};
use crate::engine::walk::visit_mut;
use crate::error::{Error, Result};

pub(super) fn as_tables(statement: &mut Statement) -> Result<()> {
    visit_mut(statement, &mut Readers).break_value().map_or(Ok(()), Err)
}

struct Readers;

impl VisitorMut for Readers {
    type Break = Error;

    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Error> {
        if let TableFactor::Table { name, alias, args, .. } = factor
            && let Some(call) = args
            && let Some(reader) = bare_name(name).filter(|name| is_reader(name))
        {
            let path = match plain_arguments(&call.args).as_deref() {
                Some([Expr::Value(path)]) => path.value.clone().into_string(),
                _ => None,
            };
            let Some(path) = path else {
                let error =
                    Error::new(format!("{reader} takes one path or pattern, and no options"));
                return ControlFlow::Break(
                    error.advise("the separator, the header and the types are found from the file"),
                );
            };
            *name = vec![Ident::with_quote('"', name_of_call(&reader, &path))].into();
            *args = None;
            let name = Ident::new(reader);
            alias.get_or_insert(TableAlias { explicit: true, name, columns: Vec::new(), at: None });
        }
        ControlFlow::Continue(())
    }
}
