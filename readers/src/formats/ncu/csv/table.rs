//! Picks the headers and rows of `ncu --csv` out of the lines of the program's own output.

use std::ops::ControlFlow;

use crate::formats::ncu::numbers::scale_of;
use crate::input::{Input, Limits, LineReader, Row};
use crate::problem::{Code, Problem, Problems, ReadError, Result};

pub(super) struct Header {
    pub offset: u64,
    pub page: Page,
    pub host: Option<usize>,
    pub kernel: Option<usize>,
    pub context: Option<usize>,
    pub stream: Option<usize>,
    pub device: Option<usize>,
    pub block: Option<usize>,
    pub grid: Option<usize>,
    separator: u8,
    is_quoted: bool,
    has_units: bool,
    /// The cells that a row must have, and those that it may have.
    widths: (usize, usize),
}

pub(super) enum Page {
    Details { section: Option<usize>, name: usize, unit: usize, value: usize },
    Raw(Vec<RawMetric>),
}

pub(super) struct RawMetric {
    pub column: usize,
    pub name: String,
    /// As [`scale_of`] gives it for the line of units.
    pub scale: i32,
}

/// The separator, if `line` starts with the cells `ID` and `Process ID`.
fn header_separator(line: &[u8]) -> Option<u8> {
    fn after<'a>(text: &'a [u8], cell: &str) -> Option<&'a [u8]> {
        let start = text.iter().position(|byte| !b"\" ".contains(byte))?;
        let (word, rest) = text[start..].split_at_checked(cell.len())?;
        word.eq_ignore_ascii_case(cell.as_bytes()).then_some(rest)
    }
    let rest = after(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line), "ID")?;
    let at = rest.iter().position(|byte| !b"\" ".contains(byte))?;
    after(&rest[at + 1..], "Process ID")?;
    Some(rest[at]).filter(|separator| b",;\t|".contains(separator))
}

pub(in crate::formats::ncu) fn has_header(text: &[u8]) -> bool {
    let mut start = 0;
    memchr::memchr2_iter(b'\n', b'\r', text).chain([text.len()]).any(|end| {
        let line = &text[std::mem::replace(&mut start, end + 1)..end];
        // Other tables can start with these two columns, but have no kernels.
        header_separator(line).is_some()
            && memchr::memmem::find(&line.to_ascii_lowercase(), b"kernel name").is_some()
    })
}

impl Header {
    fn new(row: &Row, separator: u8, is_quoted: bool, offset: u64) -> Self {
        let column =
            |name: &str| row.cells().position(|cell| cell.trim().eq_ignore_ascii_case(name));
        let metric = |(column, name): (usize, &str)| {
            // NVIDIA's names are in lower case, but for a few that have the name of a group in front.
            let is_shouted = !name.contains(char::is_lowercase);
            let name = if is_shouted { name.trim().to_lowercase() } else { name.trim().into() };
            name.contains("__").then_some(RawMetric { column, name, scale: 0 })
        };
        let (page, least) = match ["Metric Name", "Metric Unit", "Metric Value"].map(column) {
            [Some(name), Some(unit), Some(value)] => {
                let section = column("Section Name");
                (Page::Details { section, name, unit, value }, 1 + value.max(name).max(unit))
            }
            _ => (Page::Raw(row.cells().enumerate().filter_map(metric).collect()), row.width()),
        };
        Self {
            offset,
            page,
            host: column("Host Name"),
            kernel: column("Kernel Name"),
            context: column("Context"),
            stream: column("Stream"),
            device: column("Device"),
            block: column("Block Size"),
            grid: column("Grid Size"),
            separator,
            is_quoted,
            has_units: false,
            widths: (least, row.len()),
        }
    }

    fn fits(&self, row: &Row) -> bool {
        row.len() >= self.widths.0 && row.width() <= self.widths.1
    }

    /// Whether a line starts with a whole number, and if so whether that is quoted.
    fn numbering_of(&self, line: &str) -> Option<bool> {
        let first = line.split_once(char::from(self.separator))?.0.trim();
        let inside = first.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let digits = inside.unwrap_or(first).trim();
        let digits = digits.strip_suffix(".0").unwrap_or(digits);
        (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
            .then_some(inside.is_some())
    }

    fn set_units(&mut self, units: &Row) {
        if let Page::Raw(metrics) = &mut self.page {
            metrics.iter_mut().for_each(|it| it.scale = units.get(it.column).map_or(0, scale_of));
            self.has_units = true;
        }
    }

    /// Whether no line has given the units of a raw page, some of which vary.
    fn lacks_units(&self) -> bool {
        let varies = |metric: &RawMetric| {
            ["time_duration", "bytes", "per_second"].iter().any(|word| metric.name.contains(word))
        };
        !self.has_units && matches!(&self.page, Page::Raw(metrics) if metrics.iter().any(varies))
    }

    /// Whether a row holds advice, whose text may go on over several lines.
    fn is_advice(&self, row: &Row) -> bool {
        matches!(self.page, Page::Details { name, value, .. } if row.get(name) == Some("") && row.len() > value + 1)
    }
}

/// Gives `visit` each whole row, with its line and offset, until it breaks.
pub(super) fn for_each_row(
    input: &Input,
    limits: &Limits,
    problems: &mut Problems,
    mut visit: impl FnMut(&Header, &Row) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let mut lines = LineReader::within(input, limits.clone())?;
    let (mut header, mut row, mut wants_units) = (None::<Header>, Row::default(), false);
    let (mut number, mut is_after_return) = (0, false);
    while let Some((offset, whole)) = lines.next_log_line()? {
        number += u64::from(!(is_after_return && whole == "\n"));
        is_after_return = whole.ends_with('\r');
        let line = whole.trim_end_matches(['\r', '\n']);
        let has_end = line.len() < whole.len();
        if line.starts_with("==ERROR==") {
            problems.explain(
                Code::ProfilerMessage,
                Some(offset),
                format_args!("ncu says: {line:.300}"),
            );
        }
        if let Some(separator) = header_separator(line.as_bytes()) {
            let line = line.trim_start_matches('\u{feff}');
            row.split(line.as_bytes(), separator);
            let found = header.insert(Header::new(&row, separator, line.starts_with('"'), offset));
            wants_units = matches!(found.page, Page::Raw(_));
            continue;
        }
        let Some(header) = &mut header else { continue };
        let numbering = header.numbering_of(line);
        if numbering.is_none() && !wants_units {
            // The cut may have come within the first cell.
            let is_cut_number = line
                .strip_prefix('"')
                .is_some_and(|rest| rest.trim_end_matches('"').parse::<u64>().is_ok());
            problems.extend(
                (is_cut_number && !has_end).then(|| Problem::new(Code::Truncated, Some(offset))),
            );
            continue;
        }
        let is_whole = row.split(line.as_bytes(), header.separator) && header.fits(&row);
        (row.line, row.offset) = (number, offset);
        match numbering {
            None if is_whole && row.get(0) == Some("") && row.width() > 0 => {
                header.set_units(&row);
            }
            None => {}
            // A program that saves the file again may quote the header, and no number.
            Some(_)
                if is_whole && row.get(1).is_some_and(|pid| pid.trim().parse::<f64>().is_ok()) =>
            {
                if std::mem::take(&mut wants_units) && header.lacks_units() {
                    let message = format!(
                        "line {number}: the line of units is missing below the header, so times \
                         and bytes could be misread; attach the file as ncu printed it"
                    );
                    return Err(ReadError::new(Code::BadCsv, message));
                }
                if visit(header, &row)?.is_break() {
                    return Ok(());
                }
            }
            Some(is_quoted) if is_quoted != header.is_quoted => {}
            _ if has_end
                && row.split(format!("{line}\"").as_bytes(), header.separator)
                && header.is_advice(&row) => {}
            _ if has_end => {
                let message = format_args!("line {number}: {}", Code::BadRow.cause());
                problems.explain(Code::BadRow, Some(offset), message);
            }
            _ => problems.report(Code::Truncated, offset),
        }
    }
    let flaw = lines.flaw().filter(|&code| problems.find(code).is_none());
    problems.extend(flaw.map(|code| Problem::new(code, None)).into_iter().chain(lines.warning()));
    Ok(())
}
