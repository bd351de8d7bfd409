//! The private table through which a client learns what its workers have found in its files.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use super::Table;
use super::definition::{Define, Needs};
use crate::sources::TraceFile;

pub(crate) static SUMMARIES: LazyLock<Arc<Table>> = LazyLock::new(|| Arc::new(table()));

fn as_json(file: &TraceFile) -> Option<Cow<'static, str>> {
    serde_json::to_string(&*file.summary()?).ok().map(Cow::from)
}

fn table() -> Table {
    Define::new("_summaries", "One row per trace.", |_, _| ((), 1))
        .with(|table| (table.needs, table.rows_per_megabyte) = (Needs::File, 0))
        .file_text("path", "As in `traces`.", |file| Some(file.path.as_str().into()))
        .file_text("if_decoded", "As `summary`, but NULL instead of a decode.", |file| {
            as_json(file)
        })
        .own_text("summary", "Its description and problems, as JSON.", |row| as_json(row.file))
        .done()
}
