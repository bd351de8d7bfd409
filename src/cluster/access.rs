//! The secret and the version, which go with every request.

use subtle::ConstantTimeEq;
use tonic::metadata::{MetadataMap, MetadataValue};
use tonic::service::Interceptor;
use tonic::{Request, Status};

use crate::error::{Error, Result};

const VARIABLE: &str = "TRACESQL_TOKEN";
const TOKEN_HEADER: &str = "tracesql-token-bin";
const VERSION_HEADER: &str = "tracesql-version";
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone)]
pub(super) struct Token(Vec<u8>);

impl Token {
    pub fn from_environment() -> Result<Self> {
        let secret = std::env::var_os(VARIABLE).unwrap_or_default();
        match secret.as_encoded_bytes().trim_ascii() {
            [] => Err(Error::usage(format!("{VARIABLE} is not set"))
                .advise("give the workers and their clients the same secret in it")),
            secret => Ok(Self(secret.to_vec())),
        }
    }

    pub fn headers(&self) -> MetadataMap {
        let mut headers = MetadataMap::new();
        headers.insert_bin(TOKEN_HEADER, MetadataValue::from_bytes(&self.0));
        headers.insert(VERSION_HEADER, MetadataValue::from_static(VERSION));
        headers
    }
}

impl Interceptor for Token {
    fn call(&mut self, request: Request<()>) -> Result<Request<()>, Status> {
        let headers = request.metadata();
        let offered = headers.get_bin(TOKEN_HEADER).and_then(|token| token.to_bytes().ok());
        if !offered.is_some_and(|offered| offered.ct_eq(&self.0).into()) {
            return Err(Status::unauthenticated(format!("it has another secret in {VARIABLE}")));
        }
        match headers.get(VERSION_HEADER).and_then(|version| version.to_str().ok()) {
            Some(VERSION) => Ok(request),
            other => Err(Status::failed_precondition(format!(
                "it runs tracesql {VERSION} and this is {}; install one version on all machines",
                other.unwrap_or("another")
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer_to(headers: MetadataMap) -> Result<(), tonic::Code> {
        let request = Request::from_parts(headers, Default::default(), ());
        Token(b"secret".into()).call(request).map(drop).map_err(|status| status.code())
    }

    #[test]
    fn a_request_needs_the_whole_secret() {
        assert_eq!(answer_to(Token(b"secret".into()).headers()), Ok(()));
        for wrong in [&b"secre"[..], b"secrets", b"Secret", b""] {
            assert_eq!(answer_to(Token(wrong.into()).headers()), Err(tonic::Code::Unauthenticated));
        }
        assert_eq!(answer_to(MetadataMap::new()), Err(tonic::Code::Unauthenticated));
    }

    #[test]
    fn another_version_is_refused() {
        let mut headers = Token(b"secret".into()).headers();
        headers.insert(VERSION_HEADER, MetadataValue::from_static("0.0.0"));
        assert_eq!(answer_to(headers), Err(tonic::Code::FailedPrecondition));
    }
}
