//! One Markdown table of a report. Each has its own columns.

use super::{Benchmark, Printed, params};
use crate::json::number::scaled;
use crate::model::Pipe;
use crate::problem::{Code, Problem, Problems};

/// The columns of results. The columns before the first of them are parameters.
const RESULTS: [&str; 5] =
    ["device_busy_ms", "latency_ms", "tflops", "bandwidth_tbs", "bandwidth_gbs"];

/// The cells of a line that starts with `|`. Text after the last `|` is no cell: it may be cut.
pub(super) fn cells(line: &str) -> Vec<&str> {
    let is_border = |&(at, _): &(usize, _)| !line[..at].ends_with('\\');
    let borders: Vec<_> = line.match_indices('|').filter(is_border).map(|(at, _)| at).collect();
    borders.windows(2).map(|pair| line[pair[0] + 1..pair[1]].trim()).collect()
}

/// Whether a line is the row of dashes below a header.
pub(super) fn is_rule(line: &str) -> bool {
    line.starts_with('|')
        && line.contains('-')
        && line.bytes().all(|byte| b"|-: \t".contains(&byte))
}

pub(super) struct Table<'a> {
    header: Vec<&'a str>,
    parameter_count: usize,
}

impl<'a> Table<'a> {
    pub fn new(header: Vec<&'a str>) -> Self {
        let is_result = |name: &&str| RESULTS.iter().any(|known| known.eq_ignore_ascii_case(name));
        let parameter_count = header.iter().position(is_result).unwrap_or(header.len());
        Self { header, parameter_count }
    }

    fn column(&self, name: &str) -> Option<usize> {
        self.header.iter().rposition(|known| known.eq_ignore_ascii_case(name))
    }

    /// Reads a row; the caller adds name and variant. `None` if the row is damaged or has no times.
    pub fn benchmark(&self, line: &str, offset: u64, problems: &mut Problems) -> Option<Benchmark> {
        self.column("device_busy_ms").or(self.column("latency_ms"))?;
        let mut row = ReportRow { table: self, cells: cells(line), offset, problems };
        if row.cells.len() != self.header.len() {
            row.problems.report(Code::BadRow, offset);
            return None;
        }
        let dur = row.dur();
        let nanos = dur.map(|dur| dur as f64);
        // The early column `bandwidth_gbs` holds TB/s too, whatever its name.
        let printed_tb = row.number("bandwidth_tbs").or_else(|| row.number("bandwidth_gbs"));
        let printed_tb = printed_tb.filter(|&rate| rate > 0.0);
        let (flops, tflops_per_s) =
            amount_and_rate(row.number("flops"), row.number("tflops"), nanos);
        let (bytes, tb_per_s) = amount_and_rate(row.number("bytes"), printed_tb, nanos);
        let names = self.header[..self.parameter_count].iter().enumerate();
        let roof = row.result("compute_roof").and_then(|roof| {
            let (pipe, dtype) = roof.split_once('.')?;
            Some((Pipe::named(pipe)?, dtype.to_lowercase()))
        });
        Some(Benchmark {
            name: None,
            variant: None,
            params: params::object(names.map(|(column, &name)| (name, row.cell(column)))),
            dtype: self.column("dtype").and_then(|column| row.cell(column)).map(String::from),
            roof,
            dur,
            flops,
            bytes,
            tflops_per_s,
            gb_per_s: tb_per_s.map(|rate| rate * 1e3),
            printed: [&RESULTS[..2], &RESULTS[2..3], &RESULTS[3..]]
                .map(|names| printed(names.iter().find_map(|name| row.result(name))?)),
        })
    }
}

fn printed(cell: &str) -> Option<Printed> {
    let value = cell.parse().ok().filter(|value: &f64| value.is_finite() && *value > 0.0)?;
    let (digits, exponent) = cell.split_once(['e', 'E']).unwrap_or((cell, "0"));
    let decimals = digits.split_once('.').map_or(0, |(_, decimals)| decimals.len());
    let last_place = 10_f64.powf(exponent.parse::<f64>().ok()? - decimals as f64);
    Some(Printed { value, error: 0.5 * last_place / value })
}

/// Completes an amount and its rate, in 10^12 a second, from each other. A printed amount is exact
/// and a printed rate is rounded, so the amount goes first.
fn amount_and_rate(
    amount: Option<f64>,
    rate: Option<f64>,
    nanos: Option<f64>,
) -> (Option<f64>, Option<f64>) {
    match (amount, nanos) {
        (Some(amount), Some(nanos)) => (Some(amount), Some(amount / nanos / 1e3)),
        (None, Some(nanos)) => (rate.map(|rate| rate * 1e3 * nanos), rate),
        (_, None) => (amount, rate),
    }
}

struct ReportRow<'a> {
    table: &'a Table<'a>,
    cells: Vec<&'a str>,
    offset: u64,
    problems: &'a mut Problems,
}

impl<'a> ReportRow<'a> {
    fn cell(&self, column: usize) -> Option<&'a str> {
        Some(self.cells[column])
            .filter(|cell| !cell.is_empty() && !cell.eq_ignore_ascii_case("N/A"))
    }

    fn result(&self, name: &str) -> Option<&'a str> {
        self.cell(self.table.column(name).filter(|&column| column >= self.table.parameter_count)?)
    }

    fn number(&mut self, name: &str) -> Option<f64> {
        let cell = self.result(name)?;
        let number = cell.parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0);
        if number.is_none() {
            let message =
                format!("{name} is \"{cell}\", which is no plain number; it is NULL").into();
            self.problems
                .add(Problem { message, ..Problem::new(Code::BadValue, Some(self.offset)) });
        }
        number
    }

    fn dur(&mut self) -> Option<i64> {
        let name = ["device_busy_ms", "latency_ms"]
            .into_iter()
            .find(|name| self.result(name).is_some())?;
        self.number(name)?;
        let millis = self.result(name)?;
        let digits =
            millis.bytes().take_while(|byte| byte | 0x20 != b'e').filter(u8::is_ascii_digit);
        if digits.skip_while(|&digit| digit == b'0').count() < 2 {
            self.problems.report(Code::CoarseTiming, self.offset);
        }
        scaled(millis.as_bytes(), 6).filter(|&nanos| nanos > 0)
    }
}
