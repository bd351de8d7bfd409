//! Words for what went wrong with a store. `object_store`'s own quote the request and the answer,
//! and either may hold a key, a token or a signature.

use std::error::Error as StdError;
use std::path::Path;

use object_store::client::HttpError;
use tracesql_readers::Code;

use super::address::{Address, Cloud};
use super::network::PATIENCE;
use crate::error::{Error, causes};

/// The paths at which the three clouds tell a machine of its role.
const ROLE_PATHS: [&str; 4] =
    ["/latest/api/token", "/latest/meta-data/", "/computeMetadata/", "/metadata/identity/"];

impl Cloud {
    fn credentials_advice(self) -> &'static str {
        match self {
            Self::S3 => {
                "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (for a profile: eval \"$(aws \
                 configure export-credentials --format env)\"), or AWS_SKIP_SIGNATURE=true for a \
                 public bucket"
            }
            Self::Gs => {
                "set GOOGLE_APPLICATION_CREDENTIALS, run `gcloud auth application-default login`, \
                 or set GOOGLE_SKIP_SIGNATURE=true for a public bucket"
            }
            Self::Az => {
                "set AZURE_STORAGE_ACCOUNT_NAME, and AZURE_STORAGE_ACCOUNT_KEY, \
                 AZURE_STORAGE_SAS_TOKEN or AZURE_USE_AZURE_CLI=true"
            }
        }
    }

    fn endpoint_advice(self) -> &'static str {
        match self {
            Self::S3 => "check the network, AWS_ENDPOINT and AWS_REGION",
            Self::Gs => "check the network",
            Self::Az => "check the network, AZURE_STORAGE_ACCOUNT_NAME and AZURE_STORAGE_ENDPOINT",
        }
    }
}

/// The innermost cause, such as "Connection refused", which names no URL.
pub(super) fn root_cause(error: &(dyn StdError + 'static)) -> String {
    causes(error).last().map(ToString::to_string).unwrap_or_default()
}

/// The status of the answer, and the store's name for the fault. Their types are private, and a
/// failed listing is always `Generic`, so both come from the text.
fn answer_in(text: &str) -> Option<(u16, Option<&str>)> {
    let (_, rest) = text.split_once("status code: ")?;
    let code = rest.split_once("<Code>").and_then(|(_, rest)| rest.split_once("</Code>"));
    let is_name = |code: &&str| code.chars().all(|sign| sign.is_ascii_alphanumeric());
    Some((rest.get(..3)?.parse().ok()?, code.map(|(code, _)| code).filter(is_name)))
}

/// A lookup has no body to say why it is refused, and an expired token or a wrong region is a 400.
pub(super) fn is_refusal(error: &object_store::Error) -> bool {
    matches!(answer_in(&error.to_string()), Some((400 | 401 | 403, _)))
}

pub(super) fn explain(address: &Address, error: &object_store::Error) -> Error {
    use object_store::Error::{NotFound, Precondition};
    let (text, cloud) = (error.to_string(), address.cloud);
    let failed = |cause: &str| Error::in_file(&address.path(), cause);
    let answered = |status, code: Option<&str>| match code {
        Some(code) => format!("HTTP {status}, {code}"),
        None => format!("HTTP {status}"),
    };
    match (error, answer_in(&text)) {
        _ if ROLE_PATHS.iter().any(|path| text.contains(path)) => {
            failed("there are no credentials, and this machine has no role")
                .advise(cloud.credentials_advice())
        }
        (_, Some((404, Some("NoSuchBucket" | "ContainerNotFound")))) => {
            failed(&format!("there is no bucket {}", address.bucket))
        }
        (NotFound { .. }, _) | (_, Some((404, _))) => missing(&address.path()),
        (Precondition { .. }, _) => changed(&address.path()),
        (_, Some((_, Some("RequestTimeTooSkewed")))) => {
            failed("the store refuses access, as this machine's clock is wrong")
        }
        (_, answer)
            if matches!(answer, Some((_, Some("AuthorizationHeaderMalformed"))))
                || text.contains("Received redirect without LOCATION") =>
        {
            failed("the bucket lies in another region").advise("set AWS_REGION")
        }
        (_, Some((status @ (401 | 403), code)))
        | (_, Some((status, code @ Some("ExpiredToken" | "InvalidToken")))) => {
            failed(&format!("the store refuses access ({})", answered(status, code)))
                .advise(cloud.credentials_advice())
        }
        (_, Some((status, code))) => {
            failed(&format!("the store answers with an error ({})", answered(status, code)))
                .advise(cloud.endpoint_advice())
        }
        _ if root_cause(error).contains("scheme is not allowed") => {
            let variable = if cloud == Cloud::Az { "AZURE" } else { "AWS" };
            failed("the endpoint is http://, which is not encrypted")
                .advise(format!("to use it all the same, set {variable}_ALLOW_HTTP=true"))
        }
        _ if causes(error).any(|cause| cause.is::<HttpError>()) => {
            failed(&format!("the connection to the store failed: {}", root_cause(error)))
                .advise(cloud.endpoint_advice())
        }
        _ if text.contains("Error performing") => {
            failed("the store answers with an error").advise(cloud.endpoint_advice())
        }
        // No request is quoted: a setting is wrong, or an answer could not be understood.
        _ => failed(text.lines().next().unwrap_or_default())
            .advise(format!("check the variables that start with {}", cloud.variables_prefix())),
    }
}

pub(super) fn missing(path: &Path) -> Error {
    Error::in_file(path, "no such object or prefix")
}

pub(super) fn changed(path: &Path) -> Error {
    Error::in_file(path, Code::Changed.cause())
}

pub(super) fn silent(path: &Path) -> Error {
    Error::in_file(path, format!("the server has not answered for {} s", PATIENCE.as_secs()))
}

pub(super) fn silent_store(address: &Address) -> Error {
    silent(&address.path()).advise(address.cloud.endpoint_advice())
}

/// The error that a guarded store has wrapped.
pub(super) fn unwrapped(error: object_store::Error) -> Error {
    Error::among_causes(&error).unwrap_or_else(|| Error::input(error))
}

/// For a failure to write a download.
pub(super) fn no_room(path: &Path, error: std::io::Error) -> Error {
    Error::in_file(path, format!("cannot be copied to a temporary file: {error}"))
        .advise("set TMPDIR to a folder with room for it")
}
