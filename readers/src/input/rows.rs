//! Cuts CSV text into rows and cells.
//!
//! The `csv` crate does not say whether a cell was quoted, skips empty lines unseen, and lets a quote
//! that never closes take the rest of the file.

use std::io::{self, BufRead};

/// A longer row is refused, so that an open quote cannot fill the memory.
const MAX_ROW_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, Default)]
pub(crate) struct Row {
    /// The cells without their quotes, each followed by one byte that belongs to none.
    text: String,
    cells: Vec<Cell>,
    /// The line on which the row starts, from 1.
    pub line: u64,
    /// The byte of the text at which the row starts.
    pub offset: u64,
    /// Whether a quote stands inside a cell, as happens when a row is cut at the wrong separator.
    pub has_stray_quote: bool,
    /// Whether a byte that is not UTF-8 was replaced.
    pub was_repaired: bool,
}

#[derive(Clone, Copy, Debug)]
struct Cell {
    end: usize,
    is_quoted: bool,
}

impl Row {
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// Spaces around a cell are kept only inside quotes.
    pub fn get(&self, index: usize) -> Option<&str> {
        let cell = self.cells.get(index)?;
        let start = index.checked_sub(1).map_or(0, |previous| self.cells[previous].end + 1);
        let text = &self.text[start..cell.end];
        Some(if cell.is_quoted { text } else { text.trim() })
    }

    pub fn cells(&self) -> impl DoubleEndedIterator<Item = &str> {
        (0..self.len()).filter_map(|index| self.get(index))
    }

    /// The number of cells up to the last that is not empty.
    pub fn width(&self) -> usize {
        self.len() - self.cells().rev().take_while(|cell| cell.is_empty()).count()
    }

    /// Cuts one line into this row. Returns false if a quote opens and does not close.
    pub fn split(&mut self, line: &[u8], separator: u8) -> bool {
        Rows::new(line, separator).read(self).is_ok()
    }

    fn set_text(&mut self, bytes: Vec<u8>) {
        self.text = String::from_utf8(bytes).unwrap_or_else(|error| {
            self.was_repaired = true;
            let (mut text, mut start) = (String::new(), 0);
            for cell in &mut self.cells {
                text += &String::from_utf8_lossy(&error.as_bytes()[start..cell.end]);
                (start, cell.end) = (cell.end + 1, text.len());
                text.push(',');
            }
            text
        });
    }
}

pub(super) enum Fault {
    Io(io::Error),
    /// With the line on which the quote opens.
    OpenQuote(u64),
    LongRow,
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

pub(super) struct Rows<R> {
    pub text: R,
    pub separator: u8,
    line: u64,
    offset: u64,
}

impl<R: BufRead> Rows<R> {
    pub fn new(text: R, separator: u8) -> Self {
        Self { text, separator, line: 1, offset: 0 }
    }

    /// Returns false at the end of the text. An empty line is a row of one empty cell.
    pub fn read(&mut self, row: &mut Row) -> Result<bool, Fault> {
        let (mut bytes, mut cells) =
            (std::mem::take(&mut row.text).into_bytes(), std::mem::take(&mut row.cells));
        *row = Row { line: self.line, offset: self.offset, ..Row::default() };
        if self.peek()?.is_none() {
            return Ok(false);
        }
        bytes.clear();
        cells.clear();
        loop {
            let is_quoted = self.read_cell(&mut bytes, &mut row.has_stray_quote)?;
            cells.push(Cell { end: bytes.len(), is_quoted });
            bytes.push(b',');
            if !self.take(self.separator)? {
                break;
            }
        }
        self.take(b'\r')?;
        self.take(b'\n')?;
        self.line += 1;
        row.cells = cells;
        row.set_text(bytes);
        Ok(true)
    }

    /// Reads a line as it is, without its end. Returns its number and offset, and whether it has an
    /// end.
    pub fn read_line(&mut self, bytes: &mut Vec<u8>) -> Result<(u64, u64, bool), Fault> {
        let (line, offset) = (self.line, self.offset);
        bytes.clear();
        self.copy_until(bytes, |text| memchr::memchr2(b'\n', b'\r', text))?;
        self.line += 1;
        Ok((line, offset, self.take(b'\r')? | self.take(b'\n')?))
    }

    /// Reads up to a separator or the end of a line. Returns whether the cell is quoted.
    fn read_cell(
        &mut self,
        bytes: &mut Vec<u8>,
        has_stray_quote: &mut bool,
    ) -> Result<bool, Fault> {
        while self.take(b' ')? {}
        let (is_quoted, first_line) = (self.take(b'"')?, self.line);
        if is_quoted {
            self.read_quoted(bytes)?;
        }
        let (start, separator) = (bytes.len(), self.separator);
        self.copy_until(bytes, |text| memchr::memchr3(separator, b'\n', b'\r', text))?;
        if !is_quoted {
            *has_stray_quote |= bytes[start..].contains(&b'"');
        } else if bytes[start..].trim_ascii().is_empty() {
            bytes.truncate(start);
        } else if self.line > first_line {
            // What seemed to close it is the quote that opens a cell of a later line.
            return Err(Fault::OpenQuote(first_line));
        } else {
            *has_stray_quote = true;
        }
        Ok(is_quoted)
    }

    fn read_quoted(&mut self, bytes: &mut Vec<u8>) -> Result<(), Fault> {
        let start = bytes.len();
        loop {
            match self.copy_until(bytes, |text| memchr::memchr(b'"', text)) {
                Ok(()) if self.take(b'"')? => {}
                Ok(()) | Err(Fault::LongRow) => return Err(Fault::OpenQuote(self.line)),
                Err(other) => return Err(other),
            }
            if !self.take(b'"')? {
                break;
            }
            bytes.push(b'"');
        }
        let ends_line = |&at: &usize| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n');
        let breaks = memchr::memchr2_iter(b'\n', b'\r', &bytes[start..]).map(|at| start + at);
        self.line += breaks.filter(ends_line).count() as u64;
        Ok(())
    }

    /// Copies text up to the byte that `find` finds, or to the end.
    fn copy_until(
        &mut self,
        bytes: &mut Vec<u8>,
        find: impl Fn(&[u8]) -> Option<usize>,
    ) -> Result<(), Fault> {
        while bytes.len() <= MAX_ROW_BYTES {
            let text = self.text.fill_buf()?;
            let found = find(text);
            let count = found.unwrap_or(text.len());
            bytes.extend_from_slice(&text[..count]);
            self.consume(count);
            if found.is_some() || count == 0 {
                return Ok(());
            }
        }
        Err(Fault::LongRow)
    }

    fn peek(&mut self) -> io::Result<Option<u8>> {
        Ok(self.text.fill_buf()?.first().copied())
    }

    /// Passes over the next byte if it is `wanted`.
    fn take(&mut self, wanted: u8) -> io::Result<bool> {
        let is_next = self.peek()? == Some(wanted);
        self.consume(is_next.into());
        Ok(is_next)
    }

    fn consume(&mut self, count: usize) {
        self.text.consume(count);
        self.offset += count as u64;
    }
}
