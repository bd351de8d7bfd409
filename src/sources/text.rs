//! Scripts, tables and other files that are read whole.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use tokio_util::sync::CancellationToken;
use tracesql_readers::{Input, Problem, read_stream_text};

use super::remote::{Listing, Reading, download_link, is_link, is_url, without_secrets};
use crate::error::{Error, Result};
use crate::notice::{Notice, Notices};

/// A byte that is not UTF-8 becomes U+FFFD, with a warning in `notices`.
pub(crate) fn read_text(path: &Path, notices: &Notices) -> Result<String> {
    if !path.is_file() && !is_url(path) {
        let pipe = File::open(path).map_err(|error| Error::in_file(path, error))?;
        return text_of_stream(pipe, path, notices);
    }
    let input = open_whole(path, &CancellationToken::new())?;
    let read = input.read_text().map_err(|error| Error::in_file(input.path(), error))?;
    Ok(with_warning(read, input.path(), notices))
}

/// A file, pipe, link or object, all of whose bytes are then on this machine.
pub(crate) fn open_whole(path: &Path, cancel: &CancellationToken) -> Result<Input> {
    if let Some(listing) = Listing::of(path)? {
        let reading = Reading::new(&listing);
        return reading.download(path, cancel).map(|()| reading.input(path));
    }
    if !is_link(path) {
        return Input::open_path(path).map_err(|error| Error::in_file(path, error));
    }
    let shown = without_secrets(path);
    let mut spool = tempfile::tempfile().map_err(|error| Error::in_file(&shown, error))?;
    download_link(path, &mut spool, cancel)?;
    Ok(Input::of_spool(shown, spool))
}

/// As [`read_text`], for a stream that `path` only names.
pub(crate) fn text_of_stream(stream: impl Read, path: &Path, notices: &Notices) -> Result<String> {
    let read = read_stream_text(stream).map_err(|error| Error::in_file(path, error))?;
    Ok(with_warning(read, path, notices))
}

fn with_warning((text, flaw): (String, Option<Problem>), path: &Path, notices: &Notices) -> String {
    notices.add(flaw.map(|flaw| Notice::of_problem(&flaw).in_file(path.display())));
    text
}
