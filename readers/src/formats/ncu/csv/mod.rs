//! The output of `ncu --csv`: tables amid whatever the program prints. The details page has a row per
//! launch and metric, and the raw page a row per launch.

mod table;

use std::ops::ControlFlow;

use super::collector::{Collector, DISPLAY_NAME, Launch};
use super::metrics::DURATION;
use super::numbers::{Printed, scale_of};
use crate::input::{Input, Row};
use crate::model::Trace;
use crate::options::DecodeOptions;
use crate::problem::{Code, Problems, ReadError, Result};
pub(super) use table::has_header;
use table::{Header, Page, for_each_row};

const SPEED_OF_LIGHT: &str = "GPU Speed Of Light";
const MEMORY: &str = "Memory Workload Analysis";

/// What a section's name starts with, a label that it prints, and the metric behind that label.
const LABELS: [(&str, &str, &str); 10] = [
    (SPEED_OF_LIGHT, "Duration", DURATION),
    (SPEED_OF_LIGHT, "Compute (SM) Throughput", "sm__throughput.avg.pct_of_peak_sustained_elapsed"),
    (
        SPEED_OF_LIGHT,
        "Memory Throughput",
        "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed",
    ),
    (SPEED_OF_LIGHT, "DRAM Throughput", "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed"),
    ("Occupancy", "Achieved Occupancy", "sm__warps_active.avg.pct_of_peak_sustained_active"),
    ("Occupancy", "Theoretical Occupancy", "sm__maximum_warps_per_active_cycle_pct"),
    ("Launch Statistics", "Registers Per Thread", "launch__registers_per_thread"),
    (MEMORY, "L1/TEX Hit Rate", "l1tex__t_sector_hit_rate.pct"),
    (MEMORY, "L2 Hit Rate", "lts__t_sector_hit_rate.pct"),
    (MEMORY, "Memory Throughput", "dram__bytes.sum.per_second"),
];

/// One label can mean two things, so an unknown one keeps its section.
fn metric_name(section: &str, label: &str) -> String {
    let [section, label] = [section, label].map(|text| text.replace('\u{a0}', " "));
    let is_in =
        |known: &str| section.get(..known.len()).is_some_and(|it| it.eq_ignore_ascii_case(known));
    let known = LABELS.iter().find(|(of, known, _)| label.eq_ignore_ascii_case(known) && is_in(of));
    match known {
        Some((.., name)) => (*name).into(),
        None if label.contains("__") || section.is_empty() => label,
        None => format!("{section}: {label}"),
    }
}

pub(super) fn read(input: &Input, options: &DecodeOptions) -> Result<Trace> {
    let mut reader = Reader { mark: decimal_mark(input, options)?, ..Reader::default() };
    let (limits, mut problems) = (options.limits.per_record(), Problems::default());
    for_each_row(input, &options.limits, &mut problems, |header, row| {
        reader.add_row(header, row);
        limits.checkpoint(reader.collector.bytes_held())?;
        Ok(ControlFlow::Continue(()))
    })?;
    let Some((_, last)) = reader.current.take() else {
        let message =
            "no whole row follows the header; check that ncu finished, and profiled a kernel";
        return Err(ReadError {
            warnings: problems.warnings(),
            ..ReadError::new(Code::NoEvents, message)
        });
    };
    reader.collector.add(last);
    reader.collector.builder.draft.problems.append(problems);
    reader.collector.finish(", and print CSV with --page raw", options)
}

/// The first value that tells decides for the file, mostly within a few rows.
fn decimal_mark(input: &Input, options: &DecodeOptions) -> Result<Option<char>> {
    let (limits, mut mark) = (options.limits.per_record(), None);
    for_each_row(input, &options.limits, &mut Problems::default(), |header, row| {
        let tells = |column: usize| Printed::parse(row.get(column)?)?.telling_mark();
        mark = match &header.page {
            Page::Details { value, .. } => tells(*value),
            Page::Raw(metrics) => metrics.iter().find_map(|metric| tells(metric.column)),
        };
        limits.checkpoint(0)?;
        Ok(if mark.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    Ok(mark)
}

#[derive(Default)]
struct Reader {
    collector: Collector,
    mark: Option<char>,
    /// The launch that the rows so far belong to, after the offset of its header.
    current: Option<(u64, Launch)>,
}

fn integer(cell: &str) -> Option<i64> {
    let whole =
        || cell.parse().ok().filter(|number: &f64| number.fract() == 0.0 && number.abs() < 1e15);
    cell.parse().ok().or_else(|| Some(whole()? as i64))
}

/// Reads `(32, 4, 1)`.
fn extent(cell: &str) -> Option<[i64; 3]> {
    let mut sizes = cell.strip_prefix('(')?.strip_suffix(')')?.split(',');
    let mut next = || sizes.next()?.trim().parse().ok();
    Some([next()?, next()?, next()?])
}

impl Reader {
    /// Reports a cell that describes a launch and cannot be read.
    fn parsed<T>(
        &mut self,
        cell: Option<&str>,
        parse: fn(&str) -> Option<T>,
        row: &Row,
    ) -> Option<T> {
        let cell = cell.filter(|cell| !cell.eq_ignore_ascii_case("n/a"))?;
        parse(cell).or_else(|| {
            let message =
                format_args!("line {}: \"{cell}\" is no id or size, and is read as NULL", row.line);
            self.collector.builder.draft.problems.explain(
                Code::BadValue,
                Some(row.offset),
                message,
            );
            None
        })
    }

    fn add_row(&mut self, header: &Header, row: &Row) {
        let cell =
            |column: Option<usize>| Some(row.get(column?)?.trim()).filter(|it| !it.is_empty());
        let (id, pid) = (cell(Some(0)).and_then(integer), cell(Some(1)).and_then(integer));
        let is_same = |(under, launch): &(u64, Launch)| {
            (*under, launch.id, launch.pid) == (header.offset, id, pid)
        };
        if matches!(header.page, Page::Raw(_)) || !self.current.as_ref().is_some_and(is_same) {
            let launch = Launch {
                id,
                pid,
                name: cell(header.kernel).map(String::from),
                context: self.parsed(cell(header.context), integer, row),
                device: self.parsed(cell(header.device), integer, row),
                stream: self.parsed(cell(header.stream), integer, row),
                grid: self.parsed(cell(header.grid), extent, row),
                block: self.parsed(cell(header.block), extent, row),
                offset: row.offset,
                ..Launch::default()
            };
            match self.current.replace((header.offset, launch)) {
                Some((_, earlier)) => self.collector.add(earlier),
                None => {
                    let host = cell(header.host).filter(|&host| host != "127.0.0.1");
                    self.collector.builder.draft.info.host = host.map(String::from);
                }
            }
        }
        match &header.page {
            Page::Raw(metrics) => {
                for metric in metrics {
                    self.add_value(&metric.name, cell(Some(metric.column)), metric.scale, row);
                }
            }
            &Page::Details { section, name, unit, value } => {
                // A row without a name holds the advice of a rule.
                let Some(label) = cell(Some(name)) else { return };
                let name = metric_name(cell(section).unwrap_or_default(), label);
                self.add_value(&name, cell(Some(value)), cell(Some(unit)).map_or(0, scale_of), row);
            }
        }
    }

    fn add_value(&mut self, name: &str, cell: Option<&str>, scale: i32, row: &Row) {
        if let Some((_, launch)) = self.current.as_mut().filter(|_| name == DISPLAY_NAME) {
            launch.device_name = cell.map(String::from);
            return;
        }
        let Some(printed) = cell.and_then(Printed::parse) else { return };
        if let Some(value) = printed.value(self.mark, scale) {
            let counter = self.collector.counter(name);
            self.collector.set(counter, value);
        } else if printed.telling_mark().is_some() {
            let message = format_args!(
                "line {}: {name} is \"{}\", with another decimal mark than earlier values, and is \
                 skipped; keep the output of each locale in a file of its own",
                row.line,
                cell.unwrap_or_default()
            );
            self.collector.builder.draft.problems.explain(
                Code::BadCounter,
                Some(row.offset),
                message,
            );
        }
    }
}
