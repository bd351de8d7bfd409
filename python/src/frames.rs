//! What pandas and Polars need besides Arrow's C stream.

use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};
use tracesql::datafusion::arrow::datatypes::{DataType, Schema};

use crate::arguments::Any;

/// `data` in the form whose stream has the columns that its user sees.
pub fn for_import<'py>(data: &Any<'py>) -> PyResult<Any<'py>> {
    let py = data.py();
    let is = |library: &str, class: &str| match py
        .import("sys")?
        .getattr("modules")?
        .get_item(library)
    {
        Ok(module) if !module.is_none() => data.is_instance(&module.getattr(class)?),
        _ => Ok(false),
    };
    if is("pandas", "Series")? || is("polars", "Series")? {
        return for_import(&data.call_method0("to_frame")?);
    }
    if is("pandas", "DataFrame")? {
        // Its stream has the index or lacks it, by whether the values happen to form a range.
        let names: Vec<Any<'_>> = data.getattr("index")?.getattr("names")?.extract()?;
        let options = [("drop", names.iter().all(|name| name.is_none()))].into_py_dict(py)?;
        return data.call_method("reset_index", (), Some(&options));
    }
    if is("polars", "DataFrame")? {
        // Polars gives the type Null a buffer, which Arrow's reader refuses.
        let polars = py.import("polars")?;
        let (null, integer) = (polars.getattr("Null")?, polars.getattr("Int64")?);
        let casts = PyDict::new(py);
        casts.set_item(
            polars.call_method1("List", (&null,))?,
            polars.call_method1("List", (&integer,))?,
        )?;
        casts.set_item(null, integer)?;
        return data.call_method1("cast", (casts,));
    }
    Ok(data.clone())
}

/// `table` is pyarrow's, which alone would make floats of integers with NULLs.
pub fn to_pandas<'py>(pandas: &Any<'py>, table: &Any<'py>, schema: &Schema) -> PyResult<Any<'py>> {
    let options = [("integer_object_nulls", true)].into_py_dict(table.py())?;
    let frame = table.call_method("to_pandas", (), Some(&options))?;
    for (place, field) in schema.fields().iter().enumerate() {
        let (data_type, column) = (field.data_type(), table.call_method1("column", (place,))?);
        let is_exact = data_type.is_integer() || *data_type == DataType::Boolean;
        if is_exact && column.getattr("null_count")?.is_truthy()? {
            let nullable = pandas.call_method0(format!("{data_type}Dtype"))?;
            frame.call_method1(
                "isetitem",
                (place, nullable.call_method1("__from_arrow__", (column,))?),
            )?;
        }
    }
    Ok(frame)
}
