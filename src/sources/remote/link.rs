//! A file behind `http://` or `https://`, which is read once, as from a pipe.

use std::io::Write;
use std::path::Path;

use futures::TryStreamExt;
use object_store::client::{
    HttpConnector, HttpError, HttpRequest, HttpRequestBody, ReqwestConnector,
};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::address::without_secrets;
use super::failure::{no_room, root_cause, silent};
use super::network::{Network, PATIENCE, client_options};
use crate::error::{Error, Result};

/// Not through `HttpStore`, which fails on an answer that does not state its length.
pub(crate) fn download_link(
    link: &Path,
    copy: &mut impl Write,
    cancel: &CancellationToken,
) -> Result<()> {
    let path = &without_secrets(link);
    let failed = |cause: String| Error::in_file(path, cause);
    let url = Url::parse(&link.to_string_lossy()).map_err(|error| failed(error.to_string()))?;
    let mut request = HttpRequest::new(HttpRequestBody::empty());
    *request.uri_mut() = url.as_str().parse().map_err(|_| failed("this is no URL".into()))?;
    let client = ReqwestConnector::default().connect(&client_options().with_allow_http(true));
    let client = client.map_err(|error| failed(root_cause(&error)))?;
    let broken =
        |error: HttpError| failed(format!("the connection failed: {}", root_cause(&error)));
    let download = async {
        let answer = timeout(PATIENCE, client.execute(request)).await;
        let answer = answer.map_err(|_| silent(path))?.map_err(broken)?;
        let status = answer.status();
        if !status.is_success() {
            let error = failed(format!("the server answers {status}"));
            return Err(match status.as_u16() {
                401 | 403 => error.advise("a link must be public or signed; has it expired?"),
                _ => error,
            });
        }
        let mut chunks = answer.into_body().bytes_stream();
        while let Some(chunk) =
            timeout(PATIENCE, chunks.try_next()).await.map_err(|_| silent(path))?.map_err(broken)?
        {
            copy.write_all(&chunk).map_err(|error| no_room(path, error))?;
        }
        Ok(())
    };
    Network::get()?.block_on(cancel.run_until_cancelled(download)).ok_or_else(Error::interrupted)?
}
