//! From the name of a table to its files and their format.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use datafusion::datasource::listing::ListingTableUrl;
use datafusion::execution::SessionState;
use futures::StreamExt;

use super::Format;
use crate::error::{Error, Result};
use crate::sources::remote::{Entry, Listing, is_link, without_secrets};
use crate::sources::{self, Store};

/// A path that exists is that file, whatever characters it holds. Else it is a pattern. At least one
/// file is returned.
pub(super) fn files_of(name: &str) -> Result<Vec<PathBuf>> {
    let path = Path::new(name);
    if let Some(listing) = Listing::of(path)? {
        return match listing.entry()? {
            Entry::File(path) => Ok(vec![path]),
            Entry::Folder(path) => Err(no_table(&path)),
            Entry::Matches(mut paths) => {
                paths.retain(|path| listing.is_file(path) && !is_hidden_from(name, path));
                at_least_one(paths, name)
            }
        };
    }
    match path.metadata() {
        _ if is_link(path) => Ok(vec![path.to_owned()]),
        Ok(metadata) if metadata.is_dir() => Err(no_table(path)),
        Ok(_) => Ok(vec![path.to_owned()]),
        Err(_) if sources::is_glob(path) => matches_of(name),
        Err(error) => Err(Error::in_file(path, error)),
    }
}

fn no_table(folder: &Path) -> Error {
    Error::in_file(folder, "a folder is no table")
        .advise(format!("write a pattern, such as '{}'", folder.join("*.csv").display()))
}

fn matches_of(pattern: &str) -> Result<Vec<PathBuf>> {
    let (mut paths, mut seen) = (Vec::new(), HashSet::new());
    let found = sources::matches_of(Path::new(pattern))?;
    for path in found.into_iter().filter(|path| !is_hidden_from(pattern, path)) {
        let real_path = path.canonicalize().map_err(|error| Error::in_file(&path, error))?;
        if real_path.is_file() && seen.insert(real_path) {
            paths.push(path);
        }
    }
    at_least_one(paths, pattern)
}

fn at_least_one(paths: Vec<PathBuf>, pattern: &str) -> Result<Vec<PathBuf>> {
    if paths.is_empty() {
        return Err(Error::in_file(Path::new(pattern), "no file has this name or matches it"));
    }
    Ok(paths)
}

/// As in a shell, a name that starts with a dot is matched only by a part that starts with one.
fn is_hidden_from(pattern: &str, path: &Path) -> bool {
    let is_asked_for = |name: &str| {
        let mut parts = pattern.split('/').filter(|part| part.starts_with('.'));
        parts.any(|part| glob::Pattern::new(part).is_ok_and(|part| part.matches(name)))
    };
    let mut names = path.iter().map(|name| name.to_string_lossy());
    names.any(|name| name.starts_with('.') && !is_asked_for(&name))
}

pub(super) fn common_format(paths: &[PathBuf]) -> Result<Format> {
    let format = format_of(&paths[0])?;
    for path in paths {
        if format_of(path)? != format {
            let cause = format!("its format is not that of {}", paths[0].display());
            return Err(Error::in_file(path, cause).advise("narrow the pattern"));
        }
    }
    Ok(format)
}

fn format_of(path: &Path) -> Result<Format> {
    let path = &without_secrets(path);
    let name = path.to_string_lossy().to_lowercase();
    let unpacked = name.strip_suffix(".gz").or(name.strip_suffix(".zst"));
    match (unpacked.unwrap_or(&name).rsplit('.').next(), unpacked) {
        (Some("csv" | "tsv"), _) => Ok(Format::Csv),
        (Some("jsonl" | "ndjson"), _) => Ok(Format::JsonLines),
        (Some("parquet"), None) => Ok(Format::Parquet),
        (Some("arrow" | "feather"), None) => Ok(Format::Arrow),
        _ => {
            let cause = "only .csv, .tsv, .parquet, .arrow and .jsonl files are tables";
            Err(Error::in_file(path, cause).advise(format!(
                "for a trace, use read_trace('{}'); read_csv and read_parquet take any name",
                path.display()
            )))
        }
    }
}

/// Keeps outputs from replacing the files of a `CREATE EXTERNAL TABLE`. A location that cannot be
/// listed is left for that statement to report.
pub(in crate::engine) async fn protect_locations(
    locations: &[String],
    state: &SessionState,
    store: &Store,
) {
    for location in locations {
        let Ok(url) = ListingTableUrl::parse(location) else { continue };
        let Ok(objects) = state.runtime_env().object_store(&url) else { continue };
        let root = if url.scheme() == "file" { "/".into() } else { url.object_store().to_string() };
        if let Ok(mut files) = url.list_all_files(state, &*objects, "").await {
            while let Some(Ok(file)) = files.next().await {
                store.protected.add(&Path::new(&root).join(file.location.as_ref()));
            }
        }
    }
}
