//! The Python module: it converts arguments, values and errors, and leaves all else to the library.

mod arguments;
mod connection;
mod errors;
mod frames;
mod held;
mod plot;
mod profiles;
mod progress;
mod report;
mod result;
mod session;
mod stream;
mod values;
mod work;

use std::ffi::OsString;

use pyo3::prelude::*;

// mimalloc asks for huge pages, and first touches of memory are much of a decode's time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The `tracesql` command, with the arguments in `sys.argv`. Returns its exit status.
#[pyfunction]
fn main(py: Python<'_>) -> PyResult<u8> {
    // The program answers Ctrl-C itself, and Python's handler would add a traceback.
    let signal = py.import("signal")?;
    signal.call_method1("signal", (signal.getattr("SIGINT")?, signal.getattr("SIG_DFL")?))?;
    let given: Vec<OsString> = py.import("sys")?.getattr("argv")?.extract()?;
    let arguments = ["tracesql".into()].into_iter().chain(given.into_iter().skip(1));
    Ok(py.detach(|| tracesql::run_with(arguments)))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    module.add_function(wrap_pyfunction!(session::connect, module)?)?;
    module.add_class::<session::Session>()?;
    module.add_class::<result::QueryResult>()?;
    module.add_class::<report::Report>()?;
    module.add_class::<plot::Plot>()?;
    let close_all = wrap_pyfunction!(connection::close_all, module)?;
    module.py().import("atexit")?.call_method1("register", (close_all,)).map(drop)
}
