//! Runs `tests/sql/*.slt` through the public API. `ONLY=gpu cargo test slt` runs some of them.
//!
//! Besides SQL, a `statement` can be:
//! - `.open [--strict] [--threads N] [--dialect FILE] [--device DEVICE] [--roof ROOF] [[LABEL=]PATH]...`: a new session.
//! - `.file NAME`, with the text on the lines below: a made file, which `.open` then knows by that name.
//! - `.sqlite NAME`, with SQL on the lines below: a made database.
//!
//! In SQL, `$FILES` is the folder of the made files. Types are `I`, `R` (shown to six decimals), `B` and `T`. An empty string shows as `(empty)`.

use std::path::PathBuf;

use futures::TryStreamExt;
use sqllogictest::{AsyncDB, ColumnType, DBOutput, Runner, strict_column_validator};
use tracesql::datafusion::arrow::array::{Array, AsArray, RecordBatch};
use tracesql::datafusion::arrow::datatypes::{DataType, Float64Type};
use tracesql::datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use tracesql::{Error, Session};

use crate::support::{Sandbox, files_in};

#[derive(Clone, Debug, PartialEq, Eq)]
struct Letter(char);

impl ColumnType for Letter {
    fn from_char(letter: char) -> Option<Self> {
        Some(Self(letter))
    }

    fn to_char(&self) -> char {
        self.0
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Failure(String);

struct Database {
    session: Session,
    sandbox: Sandbox,
}

impl Database {
    fn open(&self, arguments: &str) -> Result<Session, Error> {
        let (mut builder, mut traces) = (Session::builder().threads(3), Vec::new());
        let mut words = arguments.split_whitespace();
        let file_or_name = |word: &str| {
            Some(self.sandbox.path(word))
                .filter(|path| path.exists())
                .unwrap_or(PathBuf::from(word))
        };
        while let Some(word) = words.next() {
            match word {
                "--strict" => builder = builder.strict(true),
                "--threads" => builder = builder.threads(words.next().unwrap().parse().unwrap()),
                "--dialect" => builder = builder.dialect(file_or_name(words.next().unwrap())),
                "--device" => builder = builder.device(file_or_name(words.next().unwrap())),
                "--roof" => builder = builder.roof(words.next().unwrap()),
                trace => traces.push(trace),
            }
        }
        let session = builder.build()?;
        for trace in traces {
            match trace.split_once('=') {
                Some((label, path)) => session.attach_as(label, self.sandbox.path(path))?,
                None => session.attach(self.sandbox.path(trace))?,
            }
        }
        Ok(session)
    }

    async fn query(&self, sql: &str) -> Result<DBOutput<Letter>, Box<dyn std::error::Error>> {
        let stream = self.session.sql_stream(sql).await?;
        let letter = |data_type: &DataType| match data_type {
            DataType::Boolean => 'B',
            _ if data_type.is_integer() => 'I',
            _ if data_type.is_numeric() => 'R',
            _ => 'T',
        };
        let types: Vec<_> = stream
            .schema()
            .fields()
            .iter()
            .map(|field| Letter(letter(field.data_type())))
            .collect();
        let batches: Vec<_> = stream.try_collect().await?;
        Ok(match types.is_empty() {
            true => DBOutput::StatementComplete(0),
            false => DBOutput::Rows { types, rows: batches.iter().flat_map(rows).collect() },
        })
    }
}

fn rows(batch: &RecordBatch) -> Vec<Vec<String>> {
    let options = FormatOptions::default().with_null("NULL");
    let cell = |column: &dyn Array, row| match column.as_primitive_opt::<Float64Type>() {
        Some(numbers) if numbers.is_valid(row) => format!("{:.6}", numbers.value(row))
            .trim_end_matches('0')
            .trim_end_matches('.')
            .to_owned(),
        _ => match ArrayFormatter::try_new(column, &options).unwrap().value(row).to_string() {
            text if text.is_empty() => "(empty)".into(),
            text => text,
        },
    };
    (0..batch.num_rows())
        .map(|row| batch.columns().iter().map(|column| cell(column, row)).collect())
        .collect()
}

#[async_trait::async_trait]
impl AsyncDB for Database {
    type Error = Failure;
    type ColumnType = Letter;

    async fn run(&mut self, sql: &str) -> Result<DBOutput<Letter>, Failure> {
        if let Some(arguments) = sql.strip_prefix(".open") {
            self.session = self.open(arguments).map_err(|error| Failure(error.to_string()))?;
        } else if let Some(file) = sql.strip_prefix(".file ") {
            let (name, text) = file.split_once('\n').unwrap_or((file, ""));
            self.sandbox.write(name, format!("{text}\n"));
        } else if let Some((name, script)) =
            sql.strip_prefix(".sqlite ").and_then(|rest| rest.split_once('\n'))
        {
            rusqlite::Connection::open(self.sandbox.path(name))
                .unwrap()
                .execute_batch(script)
                .unwrap();
        } else {
            let sql = sql.replace("$FILES/", &self.sandbox.path("").to_string_lossy());
            return self.query(&sql).await.map_err(|error| Failure(error.to_string()));
        }
        Ok(DBOutput::StatementComplete(0))
    }

    async fn shutdown(&mut self) {}
}

async fn failure_of(path: &std::path::Path) -> Option<String> {
    let connect =
        || async { Ok(Database { session: Session::new().unwrap(), sandbox: Sandbox::new() }) };
    let mut runner = Runner::new(connect);
    runner.with_column_validator(strict_column_validator);
    runner.run_file_async(path).await.err().map(|error| error.display(false).to_string())
}

#[test]
fn every_file_gives_its_results() {
    let paths = files_in("tests/sql", "slt");
    let failures: Vec<_> =
        paths.iter().filter_map(|path| futures::executor::block_on(failure_of(path))).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
