//! Python's arguments as the library's.

use std::ffi::OsString;
use std::path::PathBuf;
use std::str::FromStr;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyMapping, PyString, PyTuple};
use tracesql::datafusion::scalar::ScalarValue;
use tracesql::{Error, Parameters};

use crate::errors::{UsageError, message, raise};

pub type Any<'py> = Bound<'py, PyAny>;

pub fn wrong_type(what: &str, wanted: &str, given: &Any<'_>) -> PyErr {
    let name = given.get_type().name().map(|name| name.to_string()).unwrap_or_default();
    UsageError::new_err(format!("{what} must be {wanted}, not {name}"))
}

pub fn text(what: &str, value: &Any<'_>) -> PyResult<String> {
    value.extract().map_err(|_| wrong_type(what, "a str of valid Unicode", value))
}

pub fn is_path(value: &Any<'_>) -> bool {
    value.is_instance_of::<PyString>()
        || value.is_instance_of::<PyBytes>()
        || value.hasattr("__fspath__").unwrap_or(false)
}

/// Expands `~`, as a shell would.
pub fn path(what: &str, value: &Any<'_>) -> PyResult<PathBuf> {
    if !is_path(value) {
        return Err(wrong_type(what, "a str or a path", value));
    }
    let os = value.py().import("os")?;
    let path = os.call_method1("fsdecode", (value,))?;
    os.getattr("path")?.call_method1("expanduser", (path,))?.extract()
}

/// The name of a format or of a kind of plot.
pub fn choice<T: FromStr<Err = Error>>(what: &str, value: &Any<'_>) -> PyResult<T> {
    text(what, value)?.parse().map_err(|error| UsageError::new_err(message(&error)))
}

/// The items of a list or tuple, or else the value alone.
pub fn one_or_many<'py>(value: &Any<'py>) -> PyResult<Vec<Any<'py>>> {
    if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        return value.try_iter()?.collect();
    }
    Ok(vec![value.clone()])
}

/// `--name=value` for each of the values.
pub fn flags(name: &str, values: &Any<'_>) -> PyResult<Vec<OsString>> {
    let flag = |value: Any<'_>| {
        let mut flag = OsString::from(format!("--{name}="));
        flag.push(if is_path(&value) {
            path(name, &value)?
        } else {
            value.to_string().trim_end_matches(".0").into()
        });
        Ok(flag)
    };
    one_or_many(values)?.into_iter().map(flag).collect()
}

pub fn parameters(mapping: Option<&Any<'_>>) -> PyResult<Parameters> {
    let mut parameters = Parameters::new();
    let Some(mapping) = mapping else { return Ok(parameters) };
    let wrong = |_| wrong_type("params", "a mapping from names to values", mapping);
    for item in mapping.cast::<PyMapping>().map_err(wrong)?.items()? {
        let (name, value): (Any<'_>, Any<'_>) = item.extract()?;
        let name = text("the name of a parameter", &name)?;
        parameters.set(&name, scalar(&name, &value)?).map_err(raise)?;
    }
    Ok(parameters)
}

/// NumPy's numbers count as Python's. An integer never passes through a float.
fn scalar(name: &str, value: &Any<'_>) -> PyResult<ScalarValue> {
    let what = format!("the parameter ${}", name.trim_start_matches('$'));
    let scalar = if value.is_none() {
        Ok(ScalarValue::Null)
    } else if let Ok(truth) = value.extract::<bool>() {
        Ok(truth.into())
    } else if value.is_instance_of::<PyString>() {
        value.extract::<String>().map(Into::into)
    } else if value.hasattr("__fspath__")? {
        path(&what, value).map(|path| path.to_string_lossy().as_ref().into())
    } else if let Ok(integer) = value.call_method0("__index__").or_else(|_| whole(value)) {
        let unsigned = |_| integer.extract::<u64>().map(Into::into);
        integer.extract::<i64>().map(Into::into).or_else(unsigned)
    } else {
        // NumPy's times convert to floats too, but are no ratios.
        value.getattr("as_integer_ratio").and_then(|_| value.extract::<f64>().map(Into::into))
    };
    scalar.map_err(|_| wrong_type(&what, "text, a number that fits 64 bits, a bool or None", value))
}

/// A `Decimal` without a fraction as an `int`.
fn whole<'py>(value: &Any<'py>) -> PyResult<Any<'py>> {
    let integer = value.call_method0("to_integral_value")?.call_method0("__int__")?;
    if integer.eq(value)? { Ok(integer) } else { Err(UsageError::new_err("a fraction")) }
}
