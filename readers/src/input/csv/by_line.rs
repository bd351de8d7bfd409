//! The rows of a writer that puts each on one line, and does not escape the quotes in its text.

use super::CsvReader;
use crate::problem::{Code, Problem, Result};

pub(crate) enum Line {
    Row,
    /// A line that is no row.
    Skipped(Problem),
    End,
}

impl CsvReader {
    /// Moves to the next line that is not blank. `free_text` is the one column that may hold quotes.
    pub(crate) fn advance_by_line(&mut self, free_text: Option<usize>) -> Result<Line> {
        let separator = self.rows.separator;
        loop {
            let read = self.rows.read_line(&mut self.line_bytes);
            let (line, offset, has_end) = read.map_err(|fault| self.refusal(fault))?;
            if self.line_bytes.is_empty() && !has_end {
                return Ok(Line::End);
            }
            let mut is_row = self.row.split(&self.line_bytes, separator);
            if is_row && (self.row.width() == 0 || self.row.cells().eq(self.header.cells())) {
                continue;
            }
            is_row &= self.fits_header();
            if !is_row && let Some(escaped) = free_text.and_then(|column| self.escaped(column)) {
                is_row = self.row.split(&escaped, separator) && self.fits_header();
            }
            (self.row.line, self.row.offset) = (line, offset);
            if self.row.was_repaired {
                self.first_bad_row.get_or_insert(offset);
            }
            // The last cell of a cut stream may have lost digits.
            if is_row && (has_end || self.flaw() != Some(Code::Truncated)) {
                return Ok(Line::Row);
            }
            let (code, cause) = match has_end {
                true => (Code::BadRow, Code::BadRow.cause()),
                false => (Code::Truncated, Code::Truncated.cause()),
            };
            return Ok(Line::Skipped(self.problem(code, cause)));
        }
    }

    fn fits_header(&self) -> bool {
        !self.row.has_stray_quote
            && self.row.len() >= self.header.width()
            && self.row.width() <= self.header.len()
    }

    /// The line with the quotes inside the cell of `column` doubled. That cell is what is left when
    /// the others are counted off from both ends.
    fn escaped(&self, column: usize) -> Option<Vec<u8>> {
        let line = &self.line_bytes[..];
        let separators = || memchr::memchr_iter(self.rows.separator, line);
        let start = match column.checked_sub(1) {
            Some(before) => separators().nth(before)? + 1,
            None => 0,
        };
        let end = match (self.header.len() - column).checked_sub(2) {
            Some(after) => separators().rev().nth(after)?,
            None => line.len(),
        };
        let text = line.get(start..end)?.trim_ascii().strip_prefix(b"\"")?.strip_suffix(b"\"")?;
        let text = text.split(|&byte| byte == b'"').collect::<Vec<_>>().join(&b"\"\""[..]);
        Some([&line[..start], b"\"", &text, b"\"", &line[end..]].concat())
    }

    /// A problem of the current row, whose message names the file and the line.
    pub(crate) fn problem(&self, code: Code, cause: &str) -> Problem {
        Problem { code, first_offset: Some(self.offset()), ..self.error(cause).problem }
    }

    /// What was wrong with the compressed stream, once the file has been read.
    pub(crate) fn stream_problem(&self) -> Option<Problem> {
        self.flaw().map(|code| self.problem(code, code.cause()))
    }
}
