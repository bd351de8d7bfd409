//! The table for a terminal: it fits the width, and says what it leaves out.

use std::io::Write;
use std::sync::Arc;

use comfy_table::{CellAlignment, Table};
use datafusion::arrow::array::{Array, ArrayRef, RecordBatch, Scalar};
use datafusion::arrow::compute::kernels::cmp::distinct;
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use tracesql_udfs::kernel_label;
use unicode_width::UnicodeWidthStr;

use super::cells::Cells;
use super::fitting::{FRAME, LEAST_TEXT_WIDTH, Need, Worth, share_width};
use super::names::told_apart;
use super::plain::shown;
use super::{Destination, Writer, text};
use crate::error::{Result, write_error};

/// Borders, a rule under the header, and none between rows.
const PRESET: &str = "││──├─┼┤│    ┬┴┌┐└┘";
/// The key in a schema's metadata for the columns that the rows are sorted by, one on each line.
const SORT_COLUMNS: &str = "tracesql.sort_columns";

/// Tells a table that is too wide which columns it must keep.
pub(crate) fn with_sort_columns(schema: SchemaRef, names: &[String]) -> SchemaRef {
    if names.is_empty() {
        return schema;
    }
    let mut metadata = schema.metadata().clone();
    metadata.insert(SORT_COLUMNS.to_owned(), names.join("\n"));
    Arc::new(Schema::clone(&schema).with_metadata(metadata))
}

pub(crate) fn terminal_width() -> usize {
    terminal_size::terminal_size()
        .map(|(width, _)| usize::from(width.0))
        .filter(|&width| width > 0)
        .unwrap_or(80)
}

pub(crate) fn wants_colour() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// Some rows as the shell shows them. `footer` tells of those that are left out.
pub(crate) fn screen_excerpt(
    schema: SchemaRef,
    rows: &RecordBatch,
    footer: Option<&str>,
) -> Result<String> {
    let mut screen = Screen::new(Destination::memory(), schema, rows.num_rows());
    screen.write(rows)?;
    if footer.is_some() {
        // The rows that are left out may have other values.
        screen.only_values.fill(None);
    }
    Ok(screen.render(terminal_width(), footer, "not shown"))
}

pub(super) struct Screen {
    out: Destination,
    schema: SchemaRef,
    /// The values of the rows that are shown, by column.
    columns: Vec<Vec<String>>,
    /// For each column that has had one value in all rows, that value.
    only_values: Vec<Option<ArrayRef>>,
    max_rows: usize,
    row_count: usize,
}

impl Screen {
    pub fn new(out: Destination, schema: SchemaRef, max_rows: usize) -> Self {
        Self {
            out,
            columns: vec![Vec::new(); schema.fields().len()],
            only_values: vec![None; schema.fields().len()],
            schema,
            max_rows,
            row_count: 0,
        }
    }

    /// Puts each column on a line of its own, for a single row that is too wide.
    fn one_row(&self, terminal_width: usize) -> String {
        let width = self
            .columns
            .iter()
            .map(|values| values[0].width())
            .max()
            .unwrap_or(0)
            .min(terminal_width / 2);
        let room = terminal_width.saturating_sub(width + FRAME).max(LEAST_TEXT_WIDTH);
        let line = |values: &Vec<String>| {
            format!("{:>width$} = {}\n", values[0], text::shortened(&values[1], room))
        };
        self.columns.iter().map(line).collect()
    }

    /// `total` replaces the count of the rows, and `if_hidden` starts the list of hidden columns.
    fn render(&mut self, terminal_width: usize, total: Option<&str>, if_hidden: &str) -> String {
        let fields = self.schema.fields();
        for (field, values) in fields.iter().zip(&mut self.columns) {
            if field.data_type().is_floating() {
                round(values);
            }
            values.insert(0, text::printable(field.name()).into_owned());
        }
        let sorted = self.schema.metadata().get(SORT_COLUMNS).map_or("", String::as_str);
        let needs: Vec<_> = (fields.iter().zip(&self.columns).zip(&self.only_values))
            .map(|((field, values), only)| {
                let is_sorted = sorted.lines().any(|name| name == field.name().as_str());
                let worth = Worth::of(field.name(), is_sorted, only.is_some());
                Need::of(values, field.data_type().is_numeric(), worth)
            })
            .collect();
        let widths = share_width(&needs, terminal_width);

        if self.row_count == 1 && self.max_rows > 0 && widths.contains(&None) {
            return self.one_row(terminal_width);
        }

        let (mut shown, mut constants, mut hidden) = (Vec::new(), Vec::new(), Vec::new());
        for (place, (values, width)) in self.columns.iter().zip(widths).enumerate() {
            match (width, values.get(1).filter(|_| self.only_values[place].is_some())) {
                (Some(width), _) => shown.push((&fields[place], fitted(values, width))),
                (None, Some(value)) => {
                    let value = text::shortened(value, terminal_width / 2);
                    constants.push(format!("{}={value}", values[0]));
                }
                (None, None) => hidden.push(values[0].as_str()),
            }
        }
        let mut table = Table::new();
        table.load_preset(PRESET);
        let line = |row: usize| shown.iter().map(move |(_, values)| values[row].as_str());
        table.set_header(line(0));
        table.add_rows((1..=self.row_count.min(self.max_rows)).map(line));
        for (column, (field, _)) in table.column_iter_mut().zip(&shown) {
            if field.data_type().is_numeric() {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        let mut notes = Vec::new();
        if let Some(total) = total {
            notes.push(total.to_owned());
        } else if self.row_count == 0 || self.row_count > 9 {
            notes.push(text::counted(self.row_count, "row"));
        }
        if !constants.is_empty() {
            notes.push(text::wrapped(&format!("in all rows: {}", constants.join(", ")), 0));
        }
        if !hidden.is_empty() {
            let note = format!("{if_hidden}: {}", hidden.join(", "));
            notes.push(text::wrapped(&note, 0));
        }
        notes.iter().fold(format!("{table}\n"), |all, note| all + note + "\n")
    }
}

/// Shortens a header and its values to `width`.
fn fitted(values: &[String], width: usize) -> Vec<String> {
    let shorten = |name: &str, room: f64| match room as usize {
        room if name.width() <= room => name.to_owned(),
        room if is_function(name) => text::shortened(&kernel_label(name), room).into_owned(),
        room => text::shortened(name, room).into_owned(),
    };
    let names: Vec<_> = values[1..].iter().map(String::as_str).collect();
    let names = told_apart(&names, width as f64, shorten, |name| name.width() as f64);
    std::iter::once(text::shortened(&values[0], width).into_owned()).chain(names).collect()
}

fn is_function(name: &str) -> bool {
    ["_Z", "void "].iter().any(|start| name.starts_with(start))
        || [".kd", ".kd]"].iter().any(|end| name.ends_with(end))
        || name.ends_with(')')
            && (name.starts_with("nccl") || name.contains("::") && !name.contains(" > "))
}

/// Rounds a column of floats alike, and drops the decimals that are zero in all.
fn round(values: &mut [String]) {
    for value in values.iter_mut() {
        if let Some(number) = value.parse().ok().filter(|number: &f64| number.is_finite()) {
            *value = text::rounded(number);
        }
    }
    let is_decimal = |value: &&mut String| value.contains('.') && !value.contains('e');
    let mut decimals: Vec<_> = values.iter_mut().filter(is_decimal).collect();
    while !decimals.is_empty()
        && decimals.iter().all(|value| value.contains('.') && value.ends_with(['0', '.']))
    {
        decimals.iter_mut().for_each(|value| value.truncate(value.len() - 1));
    }
    decimals.into_iter().filter(|value| value.ends_with('.')).for_each(|value| value.push('0'));
}

impl Writer for Screen {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let wanted = self.max_rows.saturating_sub(self.row_count).min(batch.num_rows());
        for (only, column) in self.only_values.iter_mut().zip(batch.columns()) {
            if self.row_count == 0 && !column.is_empty() {
                *only = Some(column.slice(0, 1));
            }
            only.take_if(|only| {
                let differs = distinct(column, &Scalar::new(Arc::clone(only)));
                !differs.is_ok_and(|differs| differs.true_count() == 0)
            });
        }
        self.row_count += batch.num_rows();
        for (values, column) in self.columns.iter_mut().zip(Cells::of(batch)?) {
            values.extend((0..wanted).map(|row| shown(&column, row)));
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        let total = (self.row_count > self.max_rows).then(|| {
            let count = text::counted(self.row_count, "row");
            format!("{count}, {} shown (.maxrows N for more)", self.max_rows)
        });
        let if_hidden = "not shown (.mode lines shows all)";
        let table = self.render(terminal_width(), total.as_deref(), if_hidden);
        self.out.write_all(table.as_bytes()).map_err(write_error)
    }
}
