//! A CSV file, a row at a time, as programs write it and as it comes back from a spreadsheet.

mod by_line;

use std::cell::Cell;
use std::fmt::Display;
use std::io::{BufReader, Chain, Cursor, Read};

pub(crate) use by_line::Line;

use super::layout::{self, Layout, position};
use super::rows::{Fault, Row, Rows};
use super::{Decimal, Input, Limits, NumberStyle, Text};
use crate::problem::{Code, Problem, ReadError, Result};

/// The header must start within this much text.
const SAMPLE_BYTES: u64 = 1 << 20;

/// Finds the separator from the content, and drops blank rows and the titles above the header.
pub struct CsvReader {
    rows: Rows<BufReader<Chain<Cursor<Vec<u8>>, Text>>>,
    /// Set for a profiler's file. It is one of several in a folder, so messages must name it.
    file_name: Option<String>,
    header: Row,
    row: Row,
    /// Learns its decimal mark from the first number that has one.
    style: Cell<NumberStyle>,
    /// Where the first row with a byte that is not UTF-8 starts.
    first_bad_row: Option<u64>,
    null_rows: u64,
    /// The text of the current row, where rows are read by line.
    line_bytes: Vec<u8>,
}

impl CsvReader {
    /// Opens a table of the user's, whose columns are not known.
    pub fn open_table(input: &Input) -> Result<Self> {
        Self::open(input, &[], &Limits::default())
    }

    /// Opens a profiler's file, whose header has one of `key_columns`.
    pub(crate) fn open(input: &Input, key_columns: &[&str], limits: &Limits) -> Result<Self> {
        let name = input.path().file_name().unwrap_or_default().to_string_lossy();
        let mut text = Text::open(input, limits)?;
        let mut sample = Vec::new();
        text.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample)?;
        let Layout { separator, titles } = match layout::find(&sample, key_columns) {
            Some(layout) => layout,
            None if key_columns.is_empty() => Layout { separator: b',', titles: 0 },
            None => {
                let message = match sample.trim_ascii() {
                    [] => format!("{name} is empty; check that the profiler finished"),
                    _ => format!("{name} has no header with {}", key_columns.join(" or ")),
                };
                return Err(ReadError::new(Code::BadCsv, message));
            }
        };
        let text = BufReader::with_capacity(64 << 10, Cursor::new(sample).chain(text));
        let mut csv = Self {
            rows: Rows::new(text, separator),
            file_name: (!key_columns.is_empty()).then(|| name.into_owned()),
            header: Row::default(),
            row: Row::default(),
            style: Cell::new(NumberStyle { has_semicolons: separator == b';', mark: None }),
            first_bad_row: None,
            null_rows: 0,
            line_bytes: Vec::new(),
        };
        for _ in 0..=titles {
            if !csv.read_filled_row()? {
                return Err(Code::EmptyFile.into());
            }
        }
        (csv.header, csv.null_rows) = (csv.row.clone(), 0);
        Ok(csv)
    }

    /// Reads the next row that is not blank. Returns false at the end of the file.
    fn read_filled_row(&mut self) -> Result<bool> {
        let mut empty_lines = 0;
        while self.read_row()? {
            if self.row.was_repaired {
                self.first_bad_row.get_or_insert(self.row.offset);
            }
            match (self.row.width(), self.row.len()) {
                (0, 1) => empty_lines += 1,
                (0, _) => self.null_rows += 1,
                _ => {
                    self.null_rows += if self.header.len() == 1 { empty_lines } else { 0 };
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn read_row(&mut self) -> Result<bool> {
        let outcome = self.rows.read(&mut self.row);
        match outcome {
            Ok(false) | Err(Fault::OpenQuote(_)) if self.flaw() == Some(Code::Truncated) => {
                let name = self.file_name.as_deref().unwrap_or("the file");
                Err(ReadError::new(Code::BadGzip, format!("{name} ends early; copy it again")))
            }
            outcome => outcome.map_err(|fault| self.refusal(fault)),
        }
    }

    fn refusal(&self, fault: Fault) -> ReadError {
        match fault {
            Fault::Io(error) => error.into(),
            Fault::OpenQuote(line) => self.error_on(
                line,
                "a quote opens and never closes; close it, and double each quote inside the cell",
            ),
            Fault::LongRow => self.error("the row is longer than 64 MiB; is this CSV?"),
        }
    }

    /// As [`Text::flaw`].
    fn flaw(&self) -> Option<Code> {
        self.rows.text.get_ref().get_ref().1.flaw()
    }

    /// Moves to the next row. Returns false at the end of the file.
    pub fn advance(&mut self) -> Result<bool> {
        while self.read_filled_row()? {
            // Profilers' files get joined with `cat`. In a user's table such a row may be data.
            if self.file_name.is_some() && self.row.cells().eq(self.header.cells()) {
                continue;
            }
            let (found, wanted) = (self.row.len(), self.header.width());
            if found < wanted || self.row.width() > self.header.len() {
                return Err(self.error(format!(
                    "{found} cells, but the header has {wanted}; complete or remove that line"
                )));
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// The names of the columns, some of which may be empty.
    pub fn header(&self) -> impl Iterator<Item = &str> {
        self.header.cells().map(|name| if self.file_name.is_some() { name.trim() } else { name })
    }

    /// The first of `names` that the header has, in any letter case.
    pub(crate) fn column(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| position(&self.header, name))
    }

    /// A cell of the current row; `None` if the cell is empty, or if there is no such column.
    pub fn text(&self, column: impl Into<Option<usize>>) -> Option<&str> {
        Some(self.row.get(column.into()?)?.trim()).filter(|cell| !cell.is_empty())
    }

    /// As [`Self::text`], with the spaces that stand inside quotes.
    pub fn cell(&self, column: usize) -> Option<&str> {
        self.row.get(column).filter(|cell| !cell.is_empty())
    }

    /// How many of the blank rows that were dropped so far may have stood for a row of NULLs.
    pub fn null_rows(&self) -> u64 {
        self.null_rows
    }

    pub fn number_style(&self) -> NumberStyle {
        self.style.get()
    }

    /// Parses a cell once its decimal mark is a point. An empty cell is `None`, and a cell that
    /// could be misread is an error.
    pub(crate) fn number<T>(
        &self,
        column: impl Into<Option<usize>>,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let column = column.into();
        let Some(cell) = self.text(column) else { return Ok(None) };
        let style = self.style.get();
        if style.mark.is_none() {
            self.style.set(NumberStyle { mark: style.mark_shown_by(cell), ..style });
        }
        let number = match style.read(cell) {
            Decimal::Clear(text) => parse(&text),
            Decimal::Doubtful | Decimal::Refused => None,
        };
        number.map(Some).ok_or_else(|| {
            let name = column.and_then(|column| self.header().nth(column)).unwrap_or_default();
            self.error(format!(
                "{name} is \"{cell}\"; write it as a plain number, without marks for thousands"
            ))
        })
    }

    pub(crate) fn float(&self, column: impl Into<Option<usize>>) -> Result<Option<f64>> {
        self.number(column, |text| text.parse().ok().filter(|value: &f64| value.is_finite()))
    }

    /// Also takes a whole number that is written as `8.0`.
    pub(crate) fn integer(&self, column: impl Into<Option<usize>>) -> Result<Option<i64>> {
        self.number(column, |text| {
            let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
            whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'))
        })
    }

    /// The line on which the current row starts, from 1.
    pub fn line(&self) -> u64 {
        self.row.line
    }

    /// The byte of the text at which the current row starts.
    pub(crate) fn offset(&self) -> u64 {
        self.row.offset
    }

    /// The `not_utf8` warning, if a row that was read so far calls for it.
    pub fn warning(&self) -> Option<Problem> {
        let mut problem = Problem::new(Code::NotUtf8, Some(self.first_bad_row?));
        if let Some(name) = &self.file_name {
            problem.message = format!("{name}: {}", problem.message).into();
        }
        Some(problem)
    }

    /// An error that names the current line.
    pub(crate) fn error(&self, cause: impl Display) -> ReadError {
        self.error_on(self.line(), cause)
    }

    fn error_on(&self, line: u64, cause: impl Display) -> ReadError {
        let file = self.file_name.as_ref().map(|name| format!("{name}, ")).unwrap_or_default();
        ReadError::new(Code::BadCsv, format!("{file}line {line}: {cause}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Result<Vec<Option<f64>>> {
        let input = Input::spooled("t.csv", text.as_bytes())?;
        let mut csv = CsvReader::open(&input, &["Value"], &Limits::default())?;
        let (column, mut values) = (csv.column(&["Value"]), Vec::new());
        while csv.advance()? {
            values.push(csv.float(column)?);
        }
        Ok(values)
    }

    /// The first column with its name, and the warning.
    fn first_column(bytes: &[u8]) -> (Vec<String>, Option<Problem>) {
        let mut csv = CsvReader::open_table(&Input::spooled("t.csv", bytes).unwrap()).unwrap();
        let mut cells: Vec<_> = csv.header().take(1).map(String::from).collect();
        while csv.advance().unwrap() {
            cells.extend(csv.text(0).map(String::from));
        }
        (cells, csv.warning())
    }

    #[test]
    fn a_spreadsheets_file_reads_as_the_clean_one() {
        for text in [
            "name,Value\n\"a, b\",1.5\nc,\n",
            "\u{feff}Run 3, Monday;\r\n\r\nNAME;VALUE\r\na, b;1,5\r\n;\r\nc;\r\n",
            "name\t value \na\t1.5\nname\t value \nc\t\n",
        ] {
            assert_eq!(values(text).unwrap(), [Some(1.5), None], "{text}");
        }
    }

    #[test]
    fn what_could_be_misread_is_refused_with_its_line() {
        for (text, cause) in [
            ("n,Value\na,\"1,234\"\n", "t.csv, line 2: Value is \"1,234\""),
            ("n;Value\na;1,5\nb;1.234\n", "line 3: Value is \"1.234\""),
            ("n;Value\na;6.200\n", "line 2: Value is \"6.200\""),
            ("n,Value,m\na,1\n", "line 2: 2 cells"),
            ("n,m\n", "no header with Value"),
        ] {
            let message = values(text).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }

    #[test]
    fn a_table_loses_its_titles_and_none_of_its_rows() {
        assert_eq!(first_column(b"Monday\n\nname;ms\na;1\nb;2\n").0, ["name", "a", "b"]);
        assert_eq!(
            first_column(b"name\nname\nx\na;b\nc|d\n").0,
            ["name", "name", "x", "a;b", "c|d"]
        );
    }

    #[test]
    fn a_byte_that_is_not_utf8_costs_only_itself() {
        let (cells, warning) = first_column(b"name,ms\ncaf\xc3\xa9,1\nr\xe9,2\n");
        assert_eq!(cells, ["name", "caf\u{e9}", "r\u{fffd}"]);
        assert_eq!(warning, Some(Problem::new(Code::NotUtf8, Some(16))));
    }
}
