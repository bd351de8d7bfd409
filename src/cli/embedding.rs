//! What the Python module shares with the program, beyond the library. None of it is stable.

use std::ffi::OsString;

use clap::FromArgMatches;

use super::arguments::{Arguments, command};
pub use crate::help::{answer, distinct_names, printable};
use crate::{Error, ErrorKind, Session};

const TIGHT_MEMORY_LIMIT: usize = 2_000_000_000;
const TIGHT_PURGE_DELAY_MS: std::ffi::c_long = 25;

/// A session with the settings of the program's flags, such as `--threads=2`.
pub fn open_with(flags: Vec<OsString>) -> Result<Session, Error> {
    let matches = command().no_binary_name(true).try_get_matches_from(flags);
    let arguments = matches.and_then(|matches| Arguments::from_arg_matches(&matches));
    open(&arguments.map_err(|error| {
        let text = error.to_string();
        let cause = text.trim_start_matches("error: ").split("\n\n").next();
        Error::with_kind(ErrorKind::Usage, cause.unwrap_or_default())
    })?)
}

pub(super) fn open(arguments: &Arguments) -> Result<Session, Error> {
    let session = arguments.session_builder().build()?;
    // The allocator keeps what is freed for a second, which is fast but can be hundreds of MB.
    if session.memory_limit() < TIGHT_MEMORY_LIMIT {
        mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, TIGHT_PURGE_DELAY_MS);
    }
    Ok(session)
}
