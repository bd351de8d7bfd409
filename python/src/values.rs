//! Arrow's values as Python's.

use chrono::TimeDelta;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyTuple};
use tracesql::datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch, timezone::Tz};
use tracesql::datafusion::arrow::compute::{CastOptions, cast_with_options};
use tracesql::datafusion::arrow::datatypes::{
    DataType, Date32Type, DurationMicrosecondType, Float64Type, Int64Type,
    IntervalMonthDayNanoType, IntervalUnit, Time64NanosecondType, TimeUnit,
    TimestampMicrosecondType, UInt64Type,
};
use tracesql::datafusion::arrow::error::ArrowError;
use tracesql::datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};

use crate::arguments::Any;
use crate::errors::QueryError;

pub fn tuples(py: Python<'_>, batch: &RecordBatch) -> PyResult<Vec<Py<PyTuple>>> {
    let columns = batch.columns().iter().map(|column| values(py, column));
    let columns: Vec<Vec<Any<'_>>> = columns.collect::<PyResult<_>>()?;
    let tuple =
        |row: usize| Ok(PyTuple::new(py, columns.iter().map(|column| &column[row]))?.unbind());
    (0..batch.num_rows()).map(tuple).collect()
}

fn failed(error: ArrowError) -> PyErr {
    QueryError::new_err(error.to_string())
}

fn values<'py>(py: Python<'py>, array: &ArrayRef) -> PyResult<Vec<Any<'py>>> {
    use DataType::*;
    let options = CastOptions { safe: false, ..CastOptions::default() };
    let cast = |data_type| cast_with_options(array, &data_type, &options).map_err(failed);
    let text = |row| {
        let formatter = ArrayFormatter::try_new(array, &FormatOptions::new());
        formatter
            .and_then(|it| it.value(row).try_to_string())
            .map_err(failed)?
            .into_bound_py_any(py)
    };
    let nulls = array.logical_nulls();
    let each = |value: &dyn Fn(usize) -> PyResult<Any<'py>>| {
        let is_null = |row| nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
        let value = |row| if is_null(row) { Ok(py.None().into_bound(py)) } else { value(row) };
        (0..array.len()).map(value).collect()
    };
    // Python has no value for a year over 9999, or for an interval of months.
    let or_text = |row, value: Option<PyResult<Any<'py>>>| {
        value.and_then(Result::ok).map_or_else(|| text(row), Ok)
    };
    match array.data_type() {
        Boolean => each(&|row| array.as_boolean().value(row).into_bound_py_any(py)),
        Int64 => each(&|row| array.as_primitive::<Int64Type>().value(row).into_bound_py_any(py)),
        UInt64 => each(&|row| array.as_primitive::<UInt64Type>().value(row).into_bound_py_any(py)),
        Float64 => {
            each(&|row| array.as_primitive::<Float64Type>().value(row).into_bound_py_any(py))
        }
        Utf8View => each(&|row| array.as_string_view().value(row).into_bound_py_any(py)),
        BinaryView => {
            each(&|row| Ok(PyBytes::new(py, array.as_binary_view().value(row)).into_any()))
        }
        Date32 => each(&|row| {
            let date = array.as_primitive::<Date32Type>().value_as_date(row);
            or_text(row, date.map(|date| date.into_bound_py_any(py)))
        }),
        Time64(TimeUnit::Nanosecond) => each(&|row| {
            let time = array.as_primitive::<Time64NanosecondType>().value_as_time(row);
            or_text(row, time.map(|time| time.into_bound_py_any(py)))
        }),
        Timestamp(TimeUnit::Microsecond, zone) => {
            let zone: Option<Tz> = zone.as_deref().map(str::parse).transpose().map_err(failed)?;
            let times = array.as_primitive::<TimestampMicrosecondType>();
            each(&|row| {
                let time = match zone {
                    Some(zone) => (times.value_as_datetime_with_tz(row, zone))
                        .map(|time| time.fixed_offset().into_bound_py_any(py)),
                    None => times.value_as_datetime(row).map(|time| time.into_bound_py_any(py)),
                };
                or_text(row, time)
            })
        }
        Duration(TimeUnit::Microsecond) => each(&|row| {
            let length = array.as_primitive::<DurationMicrosecondType>().value(row);
            TimeDelta::microseconds(length).into_bound_py_any(py)
        }),
        Interval(IntervalUnit::MonthDayNano) => each(&|row| {
            let parts = array.as_primitive::<IntervalMonthDayNanoType>().value(row);
            let length =
                TimeDelta::days(parts.days.into()) + TimeDelta::nanoseconds(parts.nanoseconds);
            or_text(row, (parts.months == 0).then(|| length.into_bound_py_any(py)))
        }),
        LargeList(_) => {
            let lists = array.as_list::<i64>();
            each(&|row| Ok(PyList::new(py, values(py, &lists.value(row))?)?.into_any()))
        }
        Struct(fields) => {
            let members = array.as_struct().columns().iter().map(|member| values(py, member));
            let members: Vec<Vec<Any<'_>>> = members.collect::<PyResult<_>>()?;
            each(&|row| {
                let names = fields.iter().map(|field| field.name());
                dict(py, names.zip(members.iter().map(|member| &member[row])))
            })
        }
        Map(..) => each(&|row| {
            let entries = array.as_map().value(row);
            let (keys, items) = (values(py, entries.column(0))?, values(py, entries.column(1))?);
            // A list or a struct can be no key of a dict.
            dict(py, keys.iter().zip(&items))
                .or_else(|_| Vec::from_iter(keys.iter().zip(&items)).into_bound_py_any(py))
        }),
        Union(..) => each(&|row| Ok(values(py, &array.as_union().value(row))?.remove(0))),
        Decimal32(..) | Decimal64(..) | Decimal128(..) | Decimal256(..) => {
            let decimal = py.import("decimal")?.getattr("Decimal")?;
            each(&|row| decimal.call1((text(row)?,)))
        }
        other => match wider(other) {
            Some(data_type) => values(py, &cast(data_type)?),
            None => each(&text),
        },
    }
}

/// The type among those of [`values`] that holds all that Python can keep of this one.
fn wider(data_type: &DataType) -> Option<DataType> {
    use DataType::*;
    Some(match data_type {
        integer if integer.is_integer() => Int64,
        Float16 | Float32 => Float64,
        Utf8 | LargeUtf8 => Utf8View,
        Binary | LargeBinary => BinaryView,
        FixedSizeBinary(_) => Binary,
        Date64 => Date32,
        Time32(_) | Time64(_) => Time64(TimeUnit::Nanosecond),
        Timestamp(_, zone) => Timestamp(TimeUnit::Microsecond, zone.clone()),
        Duration(_) => Duration(TimeUnit::Microsecond),
        Interval(_) => Interval(IntervalUnit::MonthDayNano),
        List(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _) => {
            LargeList(item.clone())
        }
        Dictionary(_, values) => values.as_ref().clone(),
        RunEndEncoded(_, values) => values.data_type().clone(),
        _ => return None,
    })
}

fn dict<'py, K: IntoPyObject<'py>, V: IntoPyObject<'py>>(
    py: Python<'py>,
    entries: impl Iterator<Item = (K, V)>,
) -> PyResult<Any<'py>> {
    let dict = PyDict::new(py);
    for (key, value) in entries {
        dict.set_item(key, value)?;
    }
    Ok(dict.into_any())
}
