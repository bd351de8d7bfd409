//! Walks folders and expands globs.
//!
//! The `glob` crate matches single names only. Its own search passes over a folder that it may not
//! enter, which would lose a rank in silence, and goes round a loop of links.

use std::collections::VecDeque;
use std::fs::Metadata;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use glob::Pattern;
use tracesql_readers::is_ignored_folder;
use walkdir::WalkDir;

use crate::error::{Error, Result};

const ANY_DEPTH: &str = "**";

/// Tells `visit` of each file and folder at or below `root`, and whether it is a file. It follows
/// links, but enters each folder once, real ones first: a loop ends, and a trace keeps its real name.
pub(super) fn walk(root: &Path, mut visit: impl FnMut(PathBuf, bool)) -> Result<()> {
    let mut entered = foldhash::HashSet::default();
    let mut starts = VecDeque::from([root.to_owned()]);
    while let Some(start) = starts.pop_front() {
        let mut is_new = |entry: &walkdir::DirEntry| {
            !entry.path().is_dir()
                || entry.path_is_symlink() && entry.depth() > 0
                || entered.insert(entry.path().canonicalize().ok())
        };
        let entries = WalkDir::new(&start).sort_by_file_name().into_iter();
        for entry in entries.filter_entry(|entry| {
            entry.file_type().is_file()
                || !(entry.depth() > 0 && is_ignored_folder(entry.path())) && is_new(entry)
        }) {
            let entry = entry.map_err(|error| match (error.path(), error.io_error()) {
                (Some(path), Some(cause)) => Error::in_file(path, cause),
                _ => Error::input(&error),
            })?;
            let is_link = entry.path_is_symlink();
            let file_type = match is_link {
                true => metadata_of(entry.path())?.map(|target| target.file_type()),
                false => Some(entry.file_type()),
            };
            match file_type {
                Some(sort) if sort.is_dir() && is_link && entry.depth() > 0 => {
                    starts.push_back(entry.into_path());
                }
                Some(sort) if sort.is_dir() || sort.is_file() => {
                    visit(entry.into_path(), sort.is_file());
                }
                _ => {}
            }
        }
    }
    Ok(())
}

/// `None` if nothing is there, and an error if a closed folder hides the answer.
fn metadata_of(path: &Path) -> Result<Option<Metadata>> {
    match path.metadata() {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            let closed = path.parent().filter(|_| !path.is_symlink());
            Err(Error::in_file(closed.map_or(path, or_current), error))
        }
        outcome => Ok(outcome.ok()),
    }
}

fn or_current(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

pub(crate) fn is_glob(path: &Path) -> bool {
    path.to_str().is_some_and(|text| text.contains(['*', '?', '[']))
}

/// The files and folders that fit a glob.
pub(crate) fn matches_of(glob: &Path) -> Result<Vec<PathBuf>> {
    let mut parts: Vec<_> = glob.components().filter(|part| *part != Component::CurDir).collect();
    // A folder is searched at every depth in any case.
    let ends_in_any_depth = parts.pop_if(|last| last.as_os_str() == ANY_DEPTH).is_some();
    let mut paths = vec![PathBuf::new()];
    for part in parts {
        let mut below = Vec::new();
        for folder in paths.iter().filter(|path| or_current(path).is_dir()) {
            below.extend(matches_in(folder, part.as_ref())?);
        }
        below.sort();
        below.dedup();
        paths = below;
    }
    let wants_folders = ends_in_any_depth || glob.to_string_lossy().ends_with('/');
    let paths = paths.iter().map(|path| or_current(path).to_owned());
    Ok(paths.filter(|path| !wants_folders || path.is_dir()).collect())
}

/// `part` is one component of a glob.
fn matches_in(folder: &Path, part: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    if part == Path::new(ANY_DEPTH) {
        walk(or_current(folder), |path, is_file| {
            if !is_file {
                paths.push(path.strip_prefix(".").unwrap_or(&path).to_owned());
            }
        })?;
        return Ok(paths);
    }
    match Pattern::new(&part.to_string_lossy()).ok().filter(|_| is_glob(part)) {
        None => paths.push(folder.join(part)),
        Some(pattern) => {
            let failed = |error| Error::in_file(or_current(folder), error);
            for entry in or_current(folder).read_dir().map_err(failed)? {
                let name = entry.map_err(failed)?.file_name();
                if name == part.as_os_str() || pattern.matches(&name.to_string_lossy()) {
                    paths.push(folder.join(name));
                }
            }
        }
    }
    let if_there = |path: PathBuf| Ok(metadata_of(&path)?.map(|_| path));
    paths.into_iter().map(if_there).filter_map(Result::transpose).collect()
}

/// Resolves links once for each folder, since a build has files by the ten thousand.
#[derive(Default)]
pub(super) struct RealPaths(foldhash::HashMap<PathBuf, PathBuf>);

impl RealPaths {
    /// A path that cannot be resolved, as that of a pipe, stays as it is.
    pub fn of(&mut self, path: &Path) -> PathBuf {
        let resolved = |path: &Path| or_current(path).canonicalize().unwrap_or(path.to_owned());
        match path.parent().zip(path.file_name()).filter(|_| !path.is_symlink()) {
            Some((folder, name)) => {
                self.0.entry(folder.to_owned()).or_insert_with(|| resolved(folder)).join(name)
            }
            None => resolved(path),
        }
    }
}

/// A name without the ending of gzip or zstd.
pub(crate) fn unpacked(name: &str) -> &str {
    name.trim_end_matches(".gz").trim_end_matches(".zst")
}
