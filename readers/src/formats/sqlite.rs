//! An SQLite file, read without writing anything beside it and without running anything that it
//! defines.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt::{Display, Write};
use std::io::Read;
use std::path::Path;

use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};

use crate::input::{Head, Input, Limits, PlainFile, Text};
use crate::problem::{Code, Problem, ReadError, Result};

const MAGIC: &[u8] = b"SQLite format 3\0";
/// How far into a file its first tables are looked for.
const SCHEMA_BYTES: u64 = 256 << 10;

/// A profiler that writes databases.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writer {
    Nsys,
    Rocprof,
}

impl Writer {
    const ALL: [Self; 2] = [Self::Nsys, Self::Rocprof];

    /// What the name of a table that each of its databases has starts with.
    pub fn own_table(self) -> &'static str {
        match self {
            Self::Nsys => "StringIds",
            Self::Rocprof => "rocpd_info_process",
        }
    }

    fn has_written(self, database: &Database) -> bool {
        match self {
            Self::Nsys => database.has_table(self.own_table()),
            Self::Rocprof => database.tables.iter().any(|name| name.starts_with(self.own_table())),
        }
    }

    /// `None` for a file that is no database. A database of another program is `not_a_trace`.
    pub fn of(input: &Input, head: &Head) -> Result<Option<Self>> {
        if !head.bytes.starts_with(MAGIC) {
            return Ok(None);
        }
        // The schema's rows spare unpacking a file, and still show in one that is damaged.
        let (limits, mut start) = (Limits::default(), Vec::new());
        let read = Text::open(input, &limits)?.take(SCHEMA_BYTES).read_to_end(&mut start);
        let shows = |writer: &Self| {
            memchr::memmem::find(&start, format!("table{}", writer.own_table()).as_bytes())
                .is_some()
        };
        if let Some(writer) = Self::ALL.into_iter().find(shows) {
            return Ok(Some(writer));
        }
        let name = input.path().file_name().unwrap_or_default().to_string_lossy();
        let by_name = [(".sqlite", Self::Nsys), ("_results.db", Self::Rocprof)];
        let by_name = by_name.into_iter().find(|(part, _)| name.contains(part)).map(|(_, it)| it);
        match read.map_err(ReadError::from).and_then(|_| Database::open(input, &limits)) {
            // A lost rank must not be passed over in silence, nor any database fail a folder.
            Err(error) if matches!(error.code(), Code::BadDatabase | Code::BadGzip) => {
                let refusal = ReadError::new(Code::NotATrace, "found a damaged SQLite database");
                by_name.map(Some).ok_or(refusal)
            }
            Err(error) => Err(error),
            Ok(database) => {
                let by_tables = Self::ALL.into_iter().find(|writer| writer.has_written(&database));
                let in_log = by_name.or(database.tables.is_empty().then_some(Self::Nsys));
                let writer = by_tables.or(in_log.filter(|_| unmerged_log(input).is_some()));
                writer.map(Some).ok_or_else(|| foreign(&database))
            }
        }
    }

    /// Opens a database of this writer, and gives the warning about its log.
    pub fn open(self, input: &Input, limits: &Limits) -> Result<(Database, Option<Problem>)> {
        let (database, log) = (Database::open(input, limits)?, unmerged_log(input));
        if !self.has_written(&database) {
            let in_log = |log: Problem| ReadError::new(Code::BadDatabase, log.message);
            return Err(log.map_or_else(|| foreign(&database), in_log));
        }
        Ok((database, log))
    }
}

fn foreign(database: &Database) -> ReadError {
    let found = if database.has_table("rocpd_api") && database.has_table("rocpd_op") {
        "found a database of the older RPD tracer; convert it with its rpd2tracing.py, or record with rocprofv3"
    } else {
        "found an SQLite database that is neither rocprofv3's nor from `nsys export --type sqlite`"
    };
    ReadError::new(Code::NotATrace, found)
}

/// The names of tables come from the file, and must not be read as SQL.
fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub struct Database {
    connection: Connection,
    /// The names of the real tables, without views and virtual tables.
    pub tables: BTreeSet<String>,
    /// Declared after the connection, so that the connection closes before a copy is removed.
    pub file: PlainFile,
}

/// The selected columns of one row. A value of another type is as unknown as NULL.
pub struct Row<'a> {
    row: &'a rusqlite::Row<'a>,
    /// Each column that was asked for, with its place in the row unless the table lacks it.
    columns: &'a [(&'a str, Option<usize>)],
}

impl<'a> Row<'a> {
    fn value(&self, column: &str) -> Option<ValueRef<'a>> {
        self.row.get_ref(self.columns.iter().find(|(known, _)| *known == column)?.1?).ok()
    }

    /// The first `N` columns that were asked for, without a search for their names.
    #[inline]
    pub fn integers<const N: usize>(&self) -> [Option<i64>; N] {
        std::array::from_fn(|at| self.row.get_ref(self.columns[at].1?).ok()?.as_i64().ok())
    }

    pub fn number(&self, column: &str) -> Option<f64> {
        match self.value(column)? {
            ValueRef::Integer(number) => Some(number as f64),
            ValueRef::Real(number) => Some(number).filter(|number| number.is_finite()),
            _ => None,
        }
    }

    /// As [`Self::text`], and a number as its digits.
    pub fn shown(&self, column: &str) -> Option<Cow<'a, str>> {
        match self.value(column)? {
            ValueRef::Integer(number) => Some(number.to_string().into()),
            ValueRef::Real(number) => Some(number.to_string().into()),
            ValueRef::Text(text) | ValueRef::Blob(text) => Some(String::from_utf8_lossy(text)),
            ValueRef::Null => None,
        }
    }

    pub fn integer(&self, column: &str) -> Option<i64> {
        self.value(column)?.as_i64().ok()
    }

    pub fn text(&self, column: &str) -> Option<Cow<'a, str>> {
        match self.value(column)? {
            ValueRef::Text(text) => Some(String::from_utf8_lossy(text)),
            _ => None,
        }
    }
}

fn damaged(cause: impl Display) -> ReadError {
    ReadError::new(Code::BadDatabase, format!("{} ({cause})", Code::BadDatabase.cause()))
}

/// A warning if rows may be in the write-ahead log, which an immutable reader does not see.
fn unmerged_log(input: &Input) -> Option<Problem> {
    // SQLite keeps the log beside the file itself, not beside a link to it.
    let mut log = input.real_path()?.into_os_string();
    log.push("-wal");
    let log = Path::new(&log);
    Some(input.neighbour(log)).filter(Input::exists)?.stamp().ok().filter(|log| log.bytes > 0)?;
    let message = format!(
        "rows that are still in the write-ahead log {} are not read; close the program that has \
         the database open, or run `PRAGMA wal_checkpoint(TRUNCATE)` on it",
        log.file_name()?.display()
    );
    Some(Problem::saying(Code::UnmergedLog, None, message))
}

impl Database {
    fn open(input: &Input, limits: &Limits) -> Result<Self> {
        let file = input.plain_file(limits)?;
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
            | OpenFlags::SQLITE_OPEN_URI
            | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection =
            Connection::open_with_flags(immutable_uri(file.path())?, flags).map_err(damaged)?;
        let (tables, page_bytes) = Self::inspect(&connection).map_err(damaged)?;
        // SQLite would fill the last page up with zeros.
        if file.path().metadata()?.len().checked_rem(page_bytes.into()) != Some(0) {
            return Err(damaged("it ends within a page"));
        }
        Ok(Self { connection, tables, file })
    }

    fn inspect(connection: &Connection) -> rusqlite::Result<(BTreeSet<String>, u32)> {
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
        connection.execute_batch("PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON")?;
        let mut query = connection
            .prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0")?;
        let tables = query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        Ok((tables, connection.query_row("PRAGMA page_size", [], |row| row.get(0))?))
    }

    pub fn has_table(&self, name: &str) -> bool {
        self.tables.contains(name)
    }

    /// A missing table has no rows, and a missing column is NULL.
    pub fn for_each_row(
        &self,
        table: &str,
        columns: &[&str],
        mut visit: impl FnMut(&Row<'_>) -> Result<()>,
    ) -> Result<()> {
        if !self.has_table(table) {
            return Ok(());
        }
        let (stored, mut list) = (self.stored_columns(table)?, Vec::new());
        let mut select = |column: &str| {
            stored.iter().find(|known| known.eq_ignore_ascii_case(column))?;
            list.push(quoted(column));
            Some(list.len() - 1)
        };
        let columns = &columns.iter().map(|&name| (name, select(name))).collect::<Vec<_>>();
        let list = if list.is_empty() { "NULL".into() } else { list.join(", ") };
        let sql = format!("SELECT {list} FROM {}", quoted(table));
        let mut query = self.connection.prepare(&sql).map_err(damaged)?;
        let mut rows = query.query([]).map_err(damaged)?;
        while let Some(row) = rows.next().map_err(damaged)? {
            visit(&Row { row, columns })?;
        }
        Ok(())
    }

    /// The names of a table's columns, without generated columns, which would run the file's SQL.
    pub fn stored_columns(&self, table: &str) -> Result<Vec<String>> {
        let sql = format!("PRAGMA table_info({})", quoted(table));
        let mut query = self.connection.prepare(&sql).map_err(damaged)?;
        query.query_map([], |row| row.get("name")).and_then(Iterator::collect).map_err(damaged)
    }
}

/// With `immutable`, SQLite takes no lock and makes no journal or index file.
fn immutable_uri(path: &Path) -> Result<String> {
    let mut uri = String::from("file:");
    for &byte in std::path::absolute(path)?.as_os_str().as_encoded_bytes() {
        let _ = write!(uri, "%{byte:02x}");
    }
    Ok(uri + "?immutable=1")
}
