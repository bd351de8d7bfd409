//! From an argument to the files that it means.

use std::cmp::Ordering;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use tokio_util::sync::CancellationToken;
use tracesql_readers::{Code, DecodePool, Input, Problem, identify, identify_named, select_files};

use super::directories::WorkingDirectory;
use super::paths::{RealPaths, is_glob, matches_of, walk};
use super::remote::{Entry, Listing, Reading, is_link};
use super::{Content, TraceFile, open_whole};
use crate::error::{Error, Result};

/// How many objects are asked for their first bytes at a time.
const REQUESTS_AT_ONCE: usize = 64;

/// A file, directory, glob, URL or `-`, and the label of its traces.
#[derive(Clone, Debug)]
pub(crate) struct Argument {
    pub label: Option<String>,
    pub path: PathBuf,
}

impl Argument {
    /// Splits `LABEL=PATH`, unless the whole argument is a path or a glob that matches.
    pub fn parse(argument: &Path) -> Self {
        let split = argument.to_str().and_then(|text| text.split_once('='));
        let has_no_match =
            || !is_glob(argument) || matches_of(argument).is_ok_and(|paths| paths.is_empty());
        match split {
            Some((label, path))
                if !label.is_empty()
                    && !looks_like_url(label)
                    && !argument.exists()
                    && has_no_match() =>
            {
                Self { label: Some(label.to_owned()), path: path.into() }
            }
            _ => Self { label: None, path: argument.to_owned() },
        }
    }
}

/// A file that a search came upon, and its `traces.name`.
#[derive(Clone)]
struct Found {
    input: Input,
    name: String,
    real_path: PathBuf,
    directory: WorkingDirectory,
}

impl Found {
    fn below(root: &Path, input: Input, directory: &WorkingDirectory) -> Self {
        let below = input.path().strip_prefix(root).ok().filter(|it| !it.as_os_str().is_empty());
        let name = below.map_or_else(|| file_name(input.path()), |it| it.display().to_string());
        Self { input, name, real_path: PathBuf::new(), directory: directory.clone() }
    }

    fn examine(self, argument: &Argument) -> Result<TraceFile> {
        let file = examine(self.input, self.name, self.real_path, argument, true)?;
        Ok(TraceFile { directory: self.directory, ..unless_interrupted(file, &argument.path) })
    }
}

/// The files of one argument in the order of their paths, not yet numbered. At least one is a trace.
pub(crate) fn discover(
    argument: &Argument,
    pool: &DecodePool,
    cancel: &CancellationToken,
) -> Result<Vec<TraceFile>> {
    let path = argument.path.as_path();
    if let Some(listing) = Listing::of(path)? {
        return in_bucket(argument, &listing);
    }
    if is_link(path) {
        // Two links may differ only in their queries.
        let file = examine_named(open_whole(path, cancel)?, argument)?;
        return Ok(vec![TraceFile { real_path: path.into(), ..file }]);
    }
    let base = std::env::current_dir().ok().filter(|_| path.is_relative()).map(Arc::from);
    let files = on_disk(argument, pool)?.into_iter();
    Ok(files.map(|file| TraceFile { base: base.clone(), ..file }).collect())
}

fn on_disk(argument: &Argument, pool: &DecodePool) -> Result<Vec<TraceFile>> {
    let path = argument.path.as_path();
    let failed = |error| Error::in_file(path, error);
    let roots = match path.metadata() {
        _ if path == Path::new("-") => {
            return named_directly(
                Input::spooled("-", io::stdin().lock()).map_err(failed)?,
                argument,
            );
        }
        Ok(metadata) if metadata.is_dir() => vec![path.to_owned()],
        // A file, or a pipe as `<(ssh host cat trace.json)` gives.
        Ok(_) => return named_directly(Input::open_path(path).map_err(failed)?, argument),
        Err(_) if is_glob(path) && !looks_like_url(&path.to_string_lossy()) => matches_of(path)?,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Err(not_found(path)),
        Err(error) => return Err(failed(error)),
    };
    let mut found = Vec::new();
    for root in &roots {
        let directory = WorkingDirectory::below(root, Path::is_file);
        walk(root, |path, is_file| {
            found.extend(is_file.then(|| Found::below(root, Input::file(path), &directory)));
        })?;
    }
    let found = selected(found);
    let examine = |found: Found| found.examine(argument);
    let files = if found.len() < 256 {
        found.into_iter().map(examine).collect::<Result<_>>()?
    } else {
        pool.map(found, examine).into_iter().collect::<Result<_>>()?
    };
    with_a_trace(files, path)
}

fn not_found(path: &Path) -> Error {
    let error = Error::in_file(path, "no such file or directory");
    let text = path.to_string_lossy().to_lowercase();
    if ["select ", "from ", "with "].iter().any(|start| text.starts_with(start)) {
        return error.advise("SQL goes after -c");
    }
    if !looks_like_url(&text) {
        return error;
    }
    // What follows may be a signature.
    let shown = path.to_string_lossy();
    Error::in_file(
        Path::new(shown.split('?').next().unwrap_or_default()),
        "no such file or directory",
    )
    .advise("a URL starts with s3://, gs://, az://, http:// or https://")
}

/// Also if its scheme is misspelt, or `pathlib` has dropped a slash.
fn looks_like_url(text: &str) -> bool {
    text.split_once(":/").is_some_and(|(scheme, _)| scheme.len() > 1 && !scheme.contains('/'))
}

fn in_bucket(argument: &Argument, listing: &Arc<Listing>) -> Result<Vec<TraceFile>> {
    // The bytes that told a file's format are let go, and a failed request is never passed over.
    let reading_once = |path: &Path, work: &dyn Fn(Input) -> Result<TraceFile>| {
        let reading = Reading::new(listing);
        let file = work(reading.input(path));
        reading.check().and(file).map(|file| file.listed_in(listing))
    };
    let roots = match listing.entry()? {
        Entry::File(path) => {
            return Ok(vec![reading_once(&path, &|input| examine_named(input, argument))?]);
        }
        Entry::Folder(path) => vec![path],
        Entry::Matches(paths) => paths,
    };
    let (reading, mut found) = (Reading::new(listing), Vec::new());
    for root in &roots {
        let directory = WorkingDirectory::below(root, |path| listing.is_file(path));
        let inputs = listing.walk(root)?.into_iter().map(|path| reading.input(path));
        found.extend(inputs.map(|input| Found::below(root, input, &directory)));
    }
    let found = selected(found);
    reading.check()?;
    let failure = OnceLock::<Error>::new();
    let files = DecodePool::new(found.len().min(REQUESTS_AT_ONCE)).map(found, |found| {
        // Or each of a thousand files would wait for a store that has died.
        failure.get().cloned().map_or(Ok(()), Err)?;
        let examine = |input| Found { input, ..found.clone() }.examine(argument);
        reading_once(found.input.path(), &examine).map_err(|it| failure.get_or_init(|| it).clone())
    });
    with_a_trace(files.into_iter().collect::<Result<_>>()?, &argument.path)
}

/// In order, and without the files that only repeat others or belong to them.
fn selected(mut found: Vec<Found>) -> Vec<Found> {
    found.sort_by(|a, b| natural_order(a.input.path(), b.input.path()));
    keep_each_file_once(&mut found);
    select_files(&mut found, |found| &found.input);
    found
}

/// `path` is what was searched.
fn with_a_trace(mut files: Vec<TraceFile>, path: &Path) -> Result<Vec<TraceFile>> {
    keep_each_run_once(&mut files);
    if files.iter().all(|file| file.format().is_none()) {
        if let Some((file, lack)) = files.iter().find_map(|it| Some((it, it.warning_at_attach()?)))
        {
            return Err(Error::in_file(Path::new(&file.path), lack));
        }
        let cause = match files.len() {
            0 => "no file is there".to_owned(),
            1 => "its one file is no trace".to_owned(),
            count => format!("none of its {count} files is a trace"),
        };
        return Err(Error::in_file(path, cause).advise("`tracesql --help` lists the formats"));
    }
    Ok(files)
}

fn named_directly(input: Input, argument: &Argument) -> Result<Vec<TraceFile>> {
    Ok(vec![examine_named(input, argument)?])
}

fn examine_named(input: Input, argument: &Argument) -> Result<TraceFile> {
    let name = file_name(input.path());
    let real_path = RealPaths::default().of(input.path());
    examine(input, name, real_path, argument, false)
}

fn examine(
    input: Input,
    name: String,
    real_path: PathBuf,
    argument: &Argument,
    may_pass_over: bool,
) -> Result<TraceFile> {
    let content = match if may_pass_over { identify(&input) } else { identify_named(&input) } {
        Ok(format) => Content::Trace(format),
        Err(error)
            if may_pass_over && matches!(error.code(), Code::EmptyFile | Code::NotATrace) =>
        {
            Content::PassedOver(error.problem)
        }
        Err(error) if input.path().extension().is_some_and(|ending| ending == "sql") => {
            return Err(Error::in_file(input.path(), error).advise("a script goes after -f"));
        }
        Err(error) => return Err(Error::in_file(input.path(), error)),
    };
    let sizes = match content {
        Content::Trace(_) => input.sizes(),
        Content::PassedOver(_) => Ok((0, 0)),
    };
    let (file_bytes, expected_memory) =
        sizes.map_err(|error| Error::in_file(input.path(), error))?;
    Ok(TraceFile {
        trace_id: None,
        path: input.path().display().to_string(),
        real_path,
        input,
        base: None,
        listing: None,
        content,
        name,
        label: argument.label.clone(),
        file_bytes,
        expected_memory,
        directory: WorkingDirectory::UNKNOWN,
        state: Arc::default(),
    }
    .widened())
}

/// Passes over a folder that an interrupted profiler left, unless the user named that very folder.
fn unless_interrupted(mut file: TraceFile, named: &Path) -> TraceFile {
    if let Content::Trace(format) = file.content
        && Path::new(&file.path) != named
        && let Some(lack) = format.lack_of(&file.input)
    {
        file.content = Content::PassedOver(lack);
    }
    file
}

/// Of the paths that lead to one file, keeps the first of those with the fewest links.
fn keep_each_file_once(found: &mut Vec<Found>) {
    let link_count = |path: &Path| path.ancestors().filter(|path| path.is_symlink()).count();
    let mut real_paths = RealPaths::default();
    found.iter_mut().for_each(|found| found.real_path = real_paths.of(found.input.path()));
    let mut best = foldhash::HashMap::<&Path, usize>::default();
    for (index, file) in found.iter().enumerate() {
        let earlier = best.entry(&file.real_path).or_insert(index);
        if *earlier != index
            && link_count(file.input.path()) < link_count(found[*earlier].input.path())
        {
            *earlier = index;
        }
    }
    let kept: foldhash::HashSet<usize> = best.into_values().collect();
    let mut places = 0..;
    found.retain(|_| places.next().is_some_and(|place| kept.contains(&place)));
}

/// Several files may have led to one trace. And of the forms in which a profiler wrote one run, all
/// but the best are passed over.
fn keep_each_run_once(files: &mut Vec<TraceFile>) {
    let (mut seen, mut best) = (foldhash::HashSet::default(), foldhash::HashMap::default());
    files.retain(|file| file.run().is_none() || seen.insert(file.real_path.clone()));
    for file in files.iter() {
        if let Some((run, rank)) = file.run() {
            let known = best.entry(run.to_owned()).or_insert((rank, file.name.clone()));
            *known = (rank, file.name.clone()).min(known.clone());
        }
    }
    for file in files {
        if let Some((_, name)) =
            file.run().map(|(run, _)| &best[run]).filter(|it| it.1 != file.name)
        {
            let message = format!("the same run is attached from {name}").into();
            file.content =
                Content::PassedOver(Problem { message, ..Problem::new(Code::SameRun, None) });
        }
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

/// Runs of digits compare as numbers, so `rank2` comes before `rank10`. This order fixes each
/// `trace_id`, so it is ours rather than a crate's that could change.
fn natural_order(a: &Path, b: &Path) -> Ordering {
    fn parts(path: &Path) -> impl Iterator<Item = (u8, usize, &[u8])> {
        let bytes = path.as_os_str().as_encoded_bytes();
        bytes.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()).map(|part| {
            let digits = &part[part.iter().take_while(|&&byte| byte == b'0').count()..];
            (if part[0].is_ascii_digit() { b'0' } else { part[0] }, digits.len(), digits)
        })
    }
    parts(a).cmp(parts(b)).then_with(|| a.cmp(b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digit_runs_compare_as_numbers() {
        let sorted =
            ["a.json", "a/rank2", "a/rank02x", "a/rank10", "a/rank99999999999999999999999", "a1"];
        let mut paths = sorted.map(Path::new);
        paths.reverse();
        paths.sort_by(|a, b| natural_order(a, b));
        assert_eq!(paths, sorted.map(Path::new));
    }
}
