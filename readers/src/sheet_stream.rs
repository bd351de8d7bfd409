//! A CSV file with known columns, a row at a time. Like [`crate::Sheet`] it takes what a
//! spreadsheet has saved, but it never holds more than one row.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt::Display;
use std::io::{Chain, Cursor, Read};

use csv::{ByteRecord, Reader, ReaderBuilder};

use crate::input::Text;
use crate::problem::{Code, ReadError, Result};
use crate::{DecodeOptions, Input};

/// The header must start within this much text, and this many rows.
const SAMPLE_BYTES: u64 = 1 << 20;
const SAMPLE_ROWS: usize = 50;

pub(crate) struct SheetStream {
    reader: Reader<Chain<Cursor<Vec<u8>>, Text>>,
    file_name: String,
    separator: u8,
    header: ByteRecord,
    row: ByteRecord,
    /// The point or comma of the first number that had one. The other may then mark thousands.
    decimal_mark: Cell<Option<u8>>,
}

fn reader<R: Read>(text: R, separator: u8) -> Reader<R> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text)
}

/// Without the empty cells at its end.
fn width(record: &ByteRecord) -> usize {
    record.len() - record.iter().rev().take_while(|cell| cell.trim_ascii().is_empty()).count()
}

fn position(record: &ByteRecord, name: &str) -> Option<usize> {
    record.iter().position(|cell| cell.trim_ascii().eq_ignore_ascii_case(name.as_bytes()))
}

fn decoded(cell: &[u8]) -> Cow<'_, str> {
    match std::str::from_utf8(cell) {
        Ok(text) => text.into(),
        Err(_) => encoding_rs::WINDOWS_1252.decode_without_bom_handling(cell).0,
    }
}

impl SheetStream {
    /// The header is the first row that has one of `key_columns`, which also tells the separator.
    pub fn open(input: &Input, key_columns: &[&str], options: &DecodeOptions) -> Result<Self> {
        let file_name = input.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
        let mut text = Text::open(input, options)?;
        let mut sample = Vec::new();
        text.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample)?;
        let titles_with = |separator| {
            let is_header =
                |row: ByteRecord| key_columns.iter().any(|key| position(&row, key).is_some());
            let rows = reader(&*sample, separator).into_byte_records().flatten();
            Some((separator, rows.take(SAMPLE_ROWS).position(is_header)?))
        };
        let Some((separator, titles)) = [b',', b';', b'\t', b'|'].into_iter().find_map(titles_with)
        else {
            let message = match sample.trim_ascii() {
                [] => format!("{file_name} is empty; check that the profiler finished"),
                _ => format!("{file_name} has no header with {}", key_columns.join(" or ")),
            };
            return Err(ReadError::new(Code::BadCsv, message));
        };
        let mut sheet = Self {
            reader: reader(Cursor::new(sample).chain(text), separator),
            file_name,
            separator,
            header: ByteRecord::new(),
            row: ByteRecord::new(),
            decimal_mark: Cell::new(None),
        };
        for _ in 0..=titles {
            sheet.read_record()?;
        }
        sheet.header = sheet.row.clone();
        Ok(sheet)
    }

    fn read_record(&mut self) -> Result<bool> {
        self.reader.read_byte_record(&mut self.row).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error.into(),
            _ => Code::BadCsv.into(),
        })
    }

    /// Moves to the next row, past blank ones and repeats of the header. False at the end.
    pub fn advance(&mut self) -> Result<bool> {
        while self.read_record()? {
            let filled = width(&self.row);
            if filled == 0 || self.row == self.header {
                continue;
            }
            let (found, wanted) = (self.row.len(), width(&self.header));
            if found < wanted || filled > self.header.len() {
                return Err(self.error(format!(
                    "{found} cells, but the header has {wanted}; complete or remove that line"
                )));
            }
            return Ok(true);
        }
        if self.reader.get_ref().get_ref().1.flaw() == Some(Code::Truncated) {
            let message = format!("{} ends early; copy it again", self.file_name);
            return Err(ReadError::new(Code::BadGzip, message));
        }
        Ok(false)
    }

    pub fn header(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.header.iter().map(|name| decoded(name.trim_ascii()))
    }

    /// The first of `names` that the header has, in any letter case.
    pub fn column(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| position(&self.header, name))
    }

    /// `None` if it is empty, or if there is no such column.
    pub fn bytes(&self, column: impl Into<Option<usize>>) -> Option<&[u8]> {
        Some(self.row.get(column.into()?)?.trim_ascii()).filter(|cell| !cell.is_empty())
    }

    pub fn text(&self, column: impl Into<Option<usize>>) -> Option<Cow<'_, str>> {
        self.bytes(column).map(decoded)
    }

    /// What `parse` makes of a cell once its decimal mark is a point; `None` if it is empty.
    pub fn number<T>(
        &self,
        column: impl Into<Option<usize>>,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let column = column.into();
        let Some(cell) = self.text(column) else { return Ok(None) };
        let number = self.with_decimal_point(&cell).and_then(|text| parse(&text));
        number.map(Some).ok_or_else(|| {
            let name = column.and_then(|column| self.header().nth(column)).unwrap_or_default();
            self.error(format!(
                "{name} is \"{cell}\"; write it as a plain number, without marks for thousands"
            ))
        })
    }

    pub fn float(&self, column: impl Into<Option<usize>>) -> Result<Option<f64>> {
        self.number(column, |text| text.parse().ok().filter(|value: &f64| value.is_finite()))
    }

    /// It may be written as `8.0`.
    pub fn integer(&self, column: impl Into<Option<usize>>) -> Result<Option<i64>> {
        self.number(column, |text| {
            let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
            whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'))
        })
    }

    /// `None` if its point or comma may separate thousands.
    fn with_decimal_point<'a>(&self, cell: &'a str) -> Option<Cow<'a, str>> {
        let Some(at) = cell.bytes().position(|byte| matches!(byte, b'.' | b',')) else {
            return Some(cell.into());
        };
        let mark = cell.as_bytes()[at];
        let has_three_after = cell.len() - at == 4;
        // Where semicolons part the cells, `6.200` is most likely six thousand two hundred.
        let may_be_grouped =
            (1..=3).contains(&at) && !cell.starts_with('0') && self.decimal_mark.get().is_none();
        let is_ambiguous = has_three_after
            && match self.separator {
                b';' => mark == b'.' && may_be_grouped,
                _ => mark == b',',
            };
        if is_ambiguous || cell[at + 1..].contains(['.', ',']) {
            return None;
        }
        if self.decimal_mark.get().is_some_and(|usual| usual != mark) {
            return None;
        }
        self.decimal_mark.set(Some(mark));
        Some(if mark == b',' { cell.replace(',', ".").into() } else { cell.into() })
    }

    /// Where the row starts in the text.
    pub fn offset(&self) -> u64 {
        self.row.position().map_or(0, csv::Position::byte)
    }

    /// An error that names the file and the line.
    pub fn error(&self, cause: impl Display) -> ReadError {
        let line = self.row.position().map_or(0, csv::Position::line);
        ReadError::new(Code::BadCsv, format!("{}, line {line}: {cause}", self.file_name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Result<Vec<Option<f64>>> {
        let input = Input::spooled("t.csv", text.as_bytes())?;
        let mut sheet = SheetStream::open(&input, &["Value"], &DecodeOptions::default())?;
        let (column, mut values) = (sheet.column(&["Value"]), Vec::new());
        while sheet.advance()? {
            values.push(sheet.float(column)?);
        }
        Ok(values)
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
            ("n,Value\na,\"1,234\"\n", "line 2: Value is \"1,234\""),
            ("n;Value\na;1,5\nb;1.234\n", "line 3: Value is \"1.234\""),
            ("n,Value,m\na,1\n", "line 2: 2 cells"),
            ("n,m\n", "no header with Value"),
        ] {
            let message = values(text).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
