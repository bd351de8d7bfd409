//! `FROM 'peaks.csv'`: CSV, Parquet, Arrow or JSON Lines files as a table.

mod columnar;
mod csv;
mod csv_types;
mod json_lines;
mod paths;
mod text_table;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::datasource::file_format::arrow::ArrowFormat;
use datafusion::datasource::file_format::parquet::ParquetFormat;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use parking_lot::Mutex;

use crate::error::Error;
use crate::sources::{Run, Store};
pub(super) use paths::protect_locations;
use text_table::TextTable;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Format {
    Csv,
    Parquet,
    Arrow,
    JsonLines,
}

/// The functions that read a file in one format, whatever its name ends in.
const READERS: [(&str, Format); 3] =
    [("read_csv", Format::Csv), ("read_csv_auto", Format::Csv), ("read_parquet", Format::Parquet)];

type Provider = Arc<dyn TableProvider>;

/// The statement that is being planned.
struct Planning {
    run: Arc<Run>,
    /// A table is looked up several times, and a text file is read whole to find its types.
    opened: Mutex<HashMap<String, Provider>>,
}

tokio::task_local! {
    /// DataFusion gives a catalog only the name of a table, not the statement that asks for it.
    static PLANNING: Arc<Planning>;
}

/// Plans a statement so that `run` is told of the faults in the files that it names.
pub(super) async fn telling<T>(run: &Arc<Run>, planning: impl Future<Output = T>) -> T {
    let statement = Planning { run: Arc::clone(run), opened: Mutex::default() };
    PLANNING.scope(Arc::new(statement), planning).await
}

pub(super) fn is_reader(function: &str) -> bool {
    READERS.iter().any(|(name, _)| *name == function)
}

/// The name of the table that stands for a reader's call. Table functions cannot wait for a file.
pub(super) fn name_of_call(reader: &str, path: &str) -> String {
    format!("{reader}('{path}')")
}

fn call_in(name: &str) -> Option<(&str, Format)> {
    let (reader, path) = name.strip_suffix("')")?.split_once("('")?;
    READERS.iter().find(|(name, _)| *name == reader).map(|&(_, format)| (path, format))
}

pub(super) fn names_a_file(name: &str) -> bool {
    name.contains(['.', '/', '*']) || call_in(name).is_some()
}

/// `name` is a path or a pattern, whose extension gives the format, or the name of a reader's call.
pub(super) async fn open(name: &str, state: &SessionState, store: &Arc<Store>) -> Result<Provider> {
    let planning = PLANNING.try_with(Arc::clone).unwrap_or_else(|_| {
        Arc::new(Planning { run: Run::of(state, store), opened: Mutex::default() })
    });
    if let Some(table) = planning.opened.lock().get(name) {
        return Ok(Arc::clone(table));
    }
    let (path, format) = call_in(name).unzip();
    let paths = paths::files_of(path.unwrap_or(name))?;
    paths.iter().for_each(|path| store.protected.add(path));
    let run = Arc::clone(&planning.run);
    let table = match format.map_or_else(|| paths::common_format(&paths), Ok)? {
        Format::Csv => TextTable::open(paths, run, csv::survey).await?,
        Format::JsonLines => TextTable::open(paths, run, json_lines::survey).await?,
        Format::Parquet => {
            columnar::open(&paths, Arc::new(ParquetFormat::default()), state, &run).await?
        }
        Format::Arrow => columnar::open(&paths, Arc::new(ArrowFormat), state, &run).await?,
    };
    planning.opened.lock().insert(name.to_owned(), Arc::clone(&table));
    Ok(table)
}

/// For a file of a pattern whose columns are not those of the first file.
fn other_columns(path: &Path, first: &Path, column: &str) -> Error {
    let cause = format!("only one of this file and {} has the column {column}", first.display());
    Error::in_file(path, cause).advise("narrow the pattern, or use UNION ALL BY NAME")
}
