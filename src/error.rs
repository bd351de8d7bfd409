//! The one error type.

use std::fmt::{self, Display};
use std::io;
use std::ops::Range;
use std::path::Path;

use datafusion::arrow::error::ArrowError;
use datafusion::error::DataFusionError;

/// A failed input, query or assertion. Its text names the cause and, where one is known, the remedy.
#[derive(Clone, Debug)]
pub struct Error {
    pub(crate) message: String,
    pub(crate) advice: Option<String>,
    /// The bytes of the statement that are at fault.
    pub(crate) place: Option<Range<usize>>,
    pub(crate) sort: Sort,
}

/// What decides the exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sort {
    Failure,
    Usage,
    Interrupted,
    /// Whoever read our output has gone, which is no fault.
    ClosedPipe,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), advice: None, place: None, sort: Sort::Failure }
    }

    pub(crate) fn usage(message: impl Display) -> Self {
        Self { sort: Sort::Usage, ..Self::new(message) }
    }

    pub(crate) fn interrupted() -> Self {
        Self { sort: Sort::Interrupted, ..Self::new("interrupted") }
    }

    pub(crate) fn in_file(path: &Path, cause: impl Display) -> Self {
        Self::new(format!("{}: {cause}", path.display()))
    }

    pub(crate) fn advise(self, advice: impl Display) -> Self {
        Self { advice: Some(advice.to_string()), ..self }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.advice.iter().try_for_each(|advice| write!(f, "; {advice}"))
    }
}

impl std::error::Error for Error {}

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}

/// For errors of writing output.
pub(crate) fn write_error(error: io::Error) -> Error {
    let sort =
        if error.kind() == io::ErrorKind::BrokenPipe { Sort::ClosedPipe } else { Sort::Failure };
    Error { sort, ..Error::new(format!("cannot write the output: {error}")) }
}

pub(crate) fn arrow_error(error: ArrowError) -> Error {
    match error {
        ArrowError::IoError(_, error) => write_error(error),
        other => Error::new(other),
    }
}

/// The candidate that `name` is most likely a misspelling of.
pub(crate) fn nearest<S: AsRef<str>>(
    name: &str,
    candidates: impl IntoIterator<Item = S>,
) -> Option<S> {
    let name = name.to_lowercase();
    let likeness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        strsim::jaro_winkler(&name, &candidate)
            + strsim::normalized_damerau_levenshtein(&name, &candidate)
    };
    let scored = candidates.into_iter().map(|candidate| (likeness(candidate.as_ref()), candidate));
    scored
        .filter(|(score, _)| *score > 1.25)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}
