//! The library's errors, and its panics, as Python's exceptions.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pyo3::exceptions::{PyException, PyKeyboardInterrupt};
use pyo3::{PyErr, Python, import_exception};
use tracesql::embedding::printable;
use tracesql::{Error, ErrorKind};

import_exception!(tracesql._errors, InputError);
import_exception!(tracesql._errors, QueryError);
import_exception!(tracesql._errors, AssertionFailed);
import_exception!(tracesql._errors, OutputError);
import_exception!(tracesql._errors, UsageError);

/// As the command line prints it, with text from traces and paths made harmless.
pub fn message(error: &Error) -> String {
    printable_lines(&format!("{error:#}"))
}

pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

pub fn raise(error: Error) -> PyErr {
    let message = message(&error);
    match error.kind() {
        ErrorKind::Input => InputError::new_err(message),
        ErrorKind::Assertion => AssertionFailed::new_err(message),
        ErrorKind::Output => OutputError::new_err(message),
        ErrorKind::Usage => UsageError::new_err(message),
        ErrorKind::Interrupted => PyKeyboardInterrupt::new_err(()),
        _ => QueryError::new_err(message),
    }
}

pub fn usage(message: impl std::fmt::Display) -> Error {
    Error::with_kind(ErrorKind::Usage, message)
}

/// PyO3's own exception for a panic would pass every `except Exception`.
pub fn catching_panics<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str);
        let cause = cause.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Err(Error::with_kind(ErrorKind::Query, format!("a fault in tracesql itself: {cause}")))
    })
}

/// Another library's exception as ours. Ctrl-C stays what it is.
pub fn unreadable(py: Python<'_>, what: &str, cause: PyErr, advice: &str) -> PyErr {
    if !cause.is_instance_of::<PyException>(py) {
        return cause;
    }
    let error = InputError::new_err(format!("{what} cannot be read: {cause}{advice}"));
    error.set_cause(py, Some(cause));
    error
}
