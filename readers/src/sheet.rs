//! CSV as programs write it, and as it comes back from a spreadsheet.

use std::borrow::Cow;
use std::collections::HashSet;

use csv::{ReaderBuilder, StringRecord, Trim};

use crate::Input;
use crate::problem::{Code, ReadError, Result};

/// The rows that are looked at to find the separator and the header.
const SAMPLE_ROWS: usize = 20;

/// A table of text. The separator is found from the content; blank rows and titles are dropped.
pub struct Sheet {
    header: Vec<String>,
    rows: Vec<StringRecord>,
    /// Whether `1,5` is a number, as it is where spreadsheets separate cells by semicolons.
    decimal_comma: bool,
}

#[derive(Clone, Copy)]
pub struct SheetRow<'a>(&'a StringRecord);

impl<'a> SheetRow<'a> {
    /// `None` if it is empty.
    pub fn cell(self, column: usize) -> Option<&'a str> {
        self.0.get(column).filter(|cell| !cell.is_empty())
    }

    pub fn line(self) -> u64 {
        self.0.position().map_or(0, csv::Position::line)
    }
}

fn records(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    let reader = ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .from_reader(text.as_bytes());
    // Flexible reading of valid UTF-8 from memory cannot fail.
    reader.into_records().flatten().filter(|record| filled_cells(record) > 0)
}

fn filled_cells(record: &StringRecord) -> usize {
    record.iter().filter(|cell| !cell.is_empty()).count()
}

/// Without the empty cells at its end.
fn width(record: &StringRecord) -> usize {
    record.len() - record.iter().rev().take_while(|cell| cell.is_empty()).count()
}

/// The place of the first row of several cells, and how many rows from there on are as wide.
/// `None` if the rows above it are too many, or those below too uneven, for them to be titles.
fn find_header(sample: &[StringRecord]) -> Option<(usize, usize)> {
    let titles = sample.iter().position(|record| width(record) > 1)?;
    let rest = &sample[titles..];
    let agreeing = rest.iter().filter(|record| record.len() == rest[0].len()).count();
    (titles == 0 || titles <= agreeing && 4 * agreeing >= 3 * rest.len())
        .then_some((titles, agreeing))
}

impl Sheet {
    pub fn read(input: &Input) -> Result<Self> {
        let text = input.read_text()?;
        // The separator that parts the first row of several cells into the most.
        let header_width = |&separator: &u8| {
            let sample: Vec<_> = records(&text, separator).take(SAMPLE_ROWS).collect();
            let (titles, agreeing) = find_header(&sample)?;
            Some((agreeing, sample[titles].len()))
        };
        let separator = [b'\t', b';', b','].into_iter().max_by_key(header_width).unwrap_or(b',');
        let mut rows: Vec<_> = records(&text, separator).collect();
        let titles =
            find_header(&rows[..rows.len().min(SAMPLE_ROWS)]).map_or(0, |(titles, _)| titles);
        let header = rows.drain(..rows.len().min(titles + 1)).next_back().ok_or(Code::EmptyFile)?;
        if let Some(row) =
            rows.iter().find(|row| width(row) > header.len() || row.len() < width(&header))
        {
            let (line, found, wanted) = (SheetRow(row).line(), row.len(), width(&header));
            let message = format!(
                "line {line} has {found} cells, but the header has {wanted}; complete or remove that line"
            );
            return Err(ReadError::new(Code::BadCsv, message));
        }
        let columns = rows.iter().map(width).fold(width(&header), usize::max);
        let has_comma =
            |cell: &str| cell.contains(',') && cell.replacen(',', ".", 1).parse::<f64>().is_ok();
        let decimal_comma = separator == b';' && rows.iter().flatten().any(has_comma);
        Ok(Self { header: distinct_names(header.iter().take(columns)), rows, decimal_comma })
    }

    pub fn header(&self) -> &[String] {
        &self.header
    }

    pub fn rows(&self) -> impl Iterator<Item = SheetRow<'_>> {
        self.rows.iter().map(SheetRow)
    }

    /// A cell's number with a decimal point; `None` if a point in it may separate thousands.
    pub fn decimal<'a>(&self, cell: &'a str) -> Option<Cow<'a, str>> {
        match self.decimal_comma {
            true => (!cell.contains('.')).then(|| cell.replacen(',', ".", 1).into()),
            false => Some(cell.into()),
        }
    }

    pub fn float(&self, cell: &str) -> Option<f64> {
        self.decimal(cell)?.parse().ok()
    }
}

fn distinct_names<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut taken = HashSet::new();
    let distinct = |(name, place): (&str, usize)| match name {
        "" => format!("column{place}"),
        name if taken.insert(name.to_owned()) => name.to_owned(),
        name => format!("{name}_{place}"),
    };
    names.zip(1..).map(distinct).collect()
}
