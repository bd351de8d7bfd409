//! An error on its way to the client. The engine would turn ours into text, so it travels as JSON.

use datafusion::error::{DataFusionError, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind, causes};
use crate::notice::Notice;

const BROKEN: &str = "the connection broke to ";

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Fault {
    kind: ErrorKind,
    message: String,
    advice: Option<String>,
    /// What else was wrong with the file that the query failed on.
    pub notices: Vec<Notice>,
    /// Set by the first machine that receives it, so that those who pass it on are not blamed.
    names_its_worker: bool,
    /// The worker whose connection broke, if that is the fault.
    broken: Option<String>,
}

impl Fault {
    pub fn new(error: Error, notices: Vec<Notice>) -> Self {
        let Error { kind, message, advice, .. } = error;
        Self { kind, message, advice, notices, names_its_worker: false, broken: None }
    }

    pub fn within(error: &DataFusionError) -> Option<Self> {
        let DataFusionError::Execution(json) = error.find_root() else { return None };
        serde_json::from_str(json).ok()
    }

    /// For any error that a call to the worker at `address` ended in.
    pub fn of_call(address: &str, error: &DataFusionError) -> Self {
        use tonic::Code::{FailedPrecondition, Unauthenticated};
        let root = error.find_root();
        let status = causes(error).find_map(|cause| cause.downcast_ref::<tonic::Status>());
        let mut fault = match (Self::within(error), status) {
            (Some(fault), _) if fault.names_its_worker => return fault,
            (None, Some(status))
                if matches!(status.code(), Unauthenticated | FailedPrecondition) =>
            {
                Self::new(
                    Error::input(format!("worker {address}: {}", status.message())),
                    Vec::new(),
                )
            }
            (None, Some(status)) => Self {
                broken: Some(address.into()),
                ..Self::new(no_answer(address, status.message()), Vec::new())
            },
            (fault, _) => {
                let fault =
                    fault.unwrap_or_else(|| Self::new(Error::new(root.message()), Vec::new()));
                Self { message: format!("{} (worker {address})", fault.message), ..fault }
            }
        };
        fault.names_its_worker = true;
        fault
    }

    /// As the client's plan passes it on.
    pub fn arrived(&self) -> DataFusionError {
        let error = DataFusionError::from(self.to_error());
        self.broken.iter().fold(error, |error, address| error.context(format!("{BROKEN}{address}")))
    }

    pub fn to_error(&self) -> Error {
        Error { advice: self.advice.clone(), ..Error::with_kind(self.kind, &self.message) }
    }
}

impl From<Fault> for DataFusionError {
    fn from(fault: Fault) -> Self {
        to_json(&fault).map_or_else(|error| error, Self::Execution)
    }
}

/// The address of the worker, if an error that has arrived is that of a connection.
pub(super) fn broken_connection(error: &DataFusionError) -> Option<&str> {
    match error {
        DataFusionError::Context(words, inner) => {
            words.strip_prefix(BROKEN).or(broken_connection(inner))
        }
        DataFusionError::Shared(inner) => broken_connection(inner),
        _ => None,
    }
}

pub(super) fn no_answer(address: &str, cause: &str) -> Error {
    Error::input(format!(
        "worker {address}: no answer ({cause}); check that it runs and can be reached"
    ))
}

pub(super) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| DataFusionError::External(error.into()))
}

pub(super) fn from_json<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(|error| DataFusionError::External(error.into()))
}
