//! The columns of a result, as numbers and as groups of rows.

use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Float64Type, Int64Type};
use foldhash::HashMap;

use crate::error::{Error, Result, arrow_error};
use crate::output::Cells;

/// By `trace_id`, as text: the label and rank of each trace that has either.
pub(crate) type TraceNames = HashMap<String, String>;

pub(super) struct PlotTable<'a> {
    pub columns: Vec<PlotColumn<'a>>,
    pub row_count: usize,
}

pub(super) struct PlotColumn<'a> {
    pub name: &'a str,
    array: &'a ArrayRef,
    cells: Cells<'a>,
}

impl<'a> PlotTable<'a> {
    pub fn new(batch: &'a RecordBatch) -> Result<Self> {
        let parts = batch.schema_ref().fields().iter().zip(batch.columns()).zip(Cells::of(batch)?);
        let columns =
            parts.map(|((field, array), cells)| PlotColumn { name: field.name(), array, cells });
        Ok(Self { columns: columns.collect(), row_count: batch.num_rows() })
    }

    pub fn get(&self, name: &str) -> Option<&PlotColumn<'a>> {
        self.columns.iter().find(|column| column.name.eq_ignore_ascii_case(name))
    }

    /// The columns called `names` that the result has, in the order of `names`.
    pub fn all_of(&self, names: &[&str]) -> Vec<&PlotColumn<'a>> {
        names.iter().filter_map(|name| self.get(name)).collect()
    }

    pub fn first_of(&self, names: &[&str]) -> Option<&PlotColumn<'a>> {
        names.iter().find_map(|name| self.get(name))
    }

    pub fn texts(&self) -> impl Iterator<Item = &PlotColumn<'a>> {
        self.columns.iter().filter(|column| !column.cells.is_number())
    }

    pub fn numbers(&self) -> impl Iterator<Item = &PlotColumn<'a>> {
        self.columns.iter().filter(|column| column.cells.is_number())
    }

    /// The numeric columns other than ids.
    pub fn amounts(&self) -> impl Iterator<Item = &PlotColumn<'a>> {
        self.numbers().filter(|column| !column.is_id())
    }

    pub fn lacks(&self, plot: &str, needs: &str) -> Error {
        let names: Vec<_> = self.columns.iter().map(|column| column.name).collect();
        Error::new(format!("a {plot} plot needs {needs}"))
            .advise(format!("this result has {}", names.join(", ")))
    }
}

impl PlotColumn<'_> {
    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }

    /// Whether the column's numbers name things, as `pid` does, rather than measure them.
    pub fn is_id(&self) -> bool {
        const IDS: &[&str] =
            &["id", "pid", "tid", "rank", "device", "stream", "lane", "correlation"];
        self.cells.is_number() && (self.name.ends_with("_id") || IDS.contains(&self.name))
    }

    pub fn text(&self, row: usize) -> Option<String> {
        self.cells.text(row)
    }

    /// A cell as a label. A number comes after the column's name, as in `rank 3`.
    pub fn caption(&self, row: usize) -> Option<String> {
        let text = self.text(row)?;
        Some(match self.cells.is_number() {
            true => format!("{} {text}", self.name.trim_end_matches("_id")),
            false => text,
        })
    }

    pub fn varies(&self) -> bool {
        let first = (!self.array.is_empty()).then(|| self.text(0)).flatten();
        (1..self.array.len()).any(|row| self.text(row) != first)
    }

    /// The values as floats, with `None` for NULL, NaN and infinity.
    pub fn numbers(&self) -> Result<Vec<Option<f64>>> {
        let array = self.cast(&DataType::Float64)?;
        let values = array.as_primitive::<Float64Type>().iter();
        Ok(values.map(|value| value.filter(|value| value.is_finite())).collect())
    }

    /// The values times `factor`, as integers. An integer column never passes through a float,
    /// which could not hold a Unix time in ns.
    pub fn integers(&self, factor: i64) -> Result<Vec<Option<i64>>> {
        if !self.array.data_type().is_integer() {
            let whole = |value: f64| {
                let value = (value * factor as f64).round();
                (value.abs() < i64::MAX as f64).then_some(value as i64)
            };
            return Ok(self.numbers()?.into_iter().map(|value| whole(value?)).collect());
        }
        let array = self.cast(&DataType::Int64)?;
        let values = array.as_primitive::<Int64Type>().iter();
        Ok(values.map(|value| value?.checked_mul(factor)).collect())
    }

    fn cast(&self, to: &DataType) -> Result<ArrayRef> {
        if !self.cells.is_number() && !self.array.data_type().is_null() {
            return Err(Error::new(format!("the plot needs numbers in {}", self.name))
                .advise(format!("write CAST({0} AS DOUBLE) AS {0}", self.name)));
        }
        cast(self.array, to).map_err(arrow_error)
    }
}

/// Rows grouped by a name. The groups are numbered in the order in which they first appear.
#[derive(Clone, Default)]
pub(super) struct NamedGroups {
    pub of_row: Vec<usize>,
    pub names: Vec<String>,
}

impl NamedGroups {
    pub fn new(names: impl Iterator<Item = String>) -> Self {
        let (mut groups, mut numbers) = (Self::default(), HashMap::default());
        for name in names {
            let number = *numbers.entry(name).or_insert_with_key(|name| {
                groups.names.push(name.clone());
                groups.names.len() - 1
            });
            groups.of_row.push(number);
        }
        groups
    }

    pub fn by(columns: &[&PlotColumn<'_>], rows: impl Iterator<Item = usize>) -> Self {
        Self::new(rows.map(|row| caption(columns, row)))
    }

    pub fn name_of(&self, row: usize) -> &str {
        &self.names[self.of_row[row]]
    }
}

/// The values of `columns` in one row, as one name.
pub(super) fn caption(columns: &[&PlotColumn<'_>], row: usize) -> String {
    let mut parts: Vec<_> = columns.iter().filter_map(|column| column.caption(row)).collect();
    parts.dedup();
    if parts.is_empty() && !columns.is_empty() { "NULL".into() } else { parts.join(", ") }
}
