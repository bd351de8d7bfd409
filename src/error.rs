//! The one error type.

use std::fmt::{self, Display};
use std::io;
use std::ops::Range;
use std::path::Path;

use datafusion::arrow::error::ArrowError;
use datafusion::error::DataFusionError;

/// A failed input, query or assertion. Its text names the cause and, where one is known, the remedy.
///
/// `{}` gives one line. `{:#}` gives the program's form: the line of the script with the fault
/// marked, and the remedy on a line of its own.
#[derive(Clone, Debug)]
pub struct Error {
    pub(crate) message: String,
    pub(crate) advice: Option<String>,
    /// The bytes of the statement that are at fault.
    pub(crate) place: Option<Range<usize>>,
    pub(crate) location: Option<Box<ScriptLocation>>,
    pub(crate) kind: ErrorKind,
    pub(crate) is_closed_pipe: bool,
}

/// What an [`Error`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A trace, script, table file or worker could not be read.
    Input,
    /// A statement or dot command is wrong, or could not be run.
    Query,
    /// The condition of an `assert` did not hold.
    Assertion,
    /// A setting or argument is wrong.
    Usage,
    /// The work was cancelled.
    Interrupted,
    /// A result could not be written.
    Output,
}

/// Where in the innermost script an error arose.
#[derive(Clone, Debug, Default)]
pub(crate) struct ScriptLocation {
    /// `name:line: `, or nothing for a script without a name.
    pub prefix: String,
    /// The line with the fault marked below it, or nothing if the place is unknown.
    pub excerpt: String,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error of your own, as a [`Sink`](crate::Sink) may return.
    pub fn with_kind(kind: ErrorKind, message: impl Display) -> Self {
        let message = message.to_string();
        Self { message, advice: None, place: None, location: None, kind, is_closed_pipe: false }
    }

    /// What the error is about.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Whether the reader of an output has gone, as `head` does once it has its lines.
    pub fn is_closed_pipe(&self) -> bool {
        self.is_closed_pipe
    }

    pub(crate) fn new(message: impl Display) -> Self {
        Self::with_kind(ErrorKind::Query, message)
    }

    pub(crate) fn input(message: impl Display) -> Self {
        Self::with_kind(ErrorKind::Input, message)
    }

    pub(crate) fn output(message: impl Display) -> Self {
        Self::with_kind(ErrorKind::Output, message)
    }

    pub(crate) fn usage(message: impl Display) -> Self {
        Self::with_kind(ErrorKind::Usage, message)
    }

    pub(crate) fn interrupted() -> Self {
        Self::with_kind(ErrorKind::Interrupted, "interrupted")
    }

    pub(crate) fn in_file(path: &Path, cause: impl Display) -> Self {
        Self::input(format!("{}: {cause}", path.display()))
    }

    pub(crate) fn in_output_file(path: &Path, cause: impl Display) -> Self {
        Self::output(format!("{}: {cause}", path.display()))
    }

    /// The first error of ours in a chain of causes, as a library may have wrapped it.
    pub(crate) fn among_causes(error: &(dyn std::error::Error + 'static)) -> Option<Self> {
        causes(error).find_map(|cause| cause.downcast_ref().cloned())
    }

    pub(crate) fn advise(self, advice: impl Display) -> Self {
        Self { advice: Some(advice.to_string()), ..self }
    }

    /// For SQL that the user did not write, into which no place can point.
    pub(crate) fn without_place(self) -> Self {
        Self { place: None, ..self }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let location = self.location.clone().unwrap_or_default();
        write!(f, "{}{}", location.prefix, self.message)?;
        if !f.alternate() {
            return self.advice.iter().try_for_each(|advice| write!(f, "; {advice}"));
        }
        location.excerpt.lines().try_for_each(|line| write!(f, "\n{line}"))?;
        self.advice.iter().try_for_each(|advice| write!(f, "\nhint: {advice}"))
    }
}

impl std::error::Error for Error {}

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}

/// A failure to write output, as a [`Sink`](crate::Sink) may meet.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        write_error(error)
    }
}

/// The error itself, and then each that lies behind it.
pub(crate) fn causes<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

pub(crate) fn write_error(error: io::Error) -> Error {
    let is_closed_pipe = error.kind() == io::ErrorKind::BrokenPipe;
    Error { is_closed_pipe, ..Error::output(format!("cannot write the output: {error}")) }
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
