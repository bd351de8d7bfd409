//! From an argument to the files that it means.

use std::cmp::Ordering;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tracesql_readers::{Code, DecodePool, Input, Problem, identify, identify_named, select_files};

use super::directories::WorkingDirectory;
use super::paths::{RealPaths, is_glob, matches_of, walk};
use super::{Content, TraceFile};
use crate::error::{Error, Result};

/// A file, directory, glob or `-`, and the label of its traces.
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
            Some((label, path)) if !label.is_empty() && !argument.exists() && has_no_match() => {
                Self { label: Some(label.to_owned()), path: path.into() }
            }
            _ => Self { label: None, path: argument.to_owned() },
        }
    }
}

/// A file that a search came upon, and its `traces.name`.
struct Found {
    path: PathBuf,
    name: String,
    real_path: PathBuf,
    directory: WorkingDirectory,
}

/// The files of one argument in the order of their paths, not yet numbered. At least one is a trace.
pub(crate) fn discover(argument: &Argument, pool: &DecodePool) -> Result<Vec<TraceFile>> {
    let base = std::env::current_dir().ok().filter(|_| argument.path.is_relative()).map(Arc::from);
    let files = files_of(argument, pool)?.into_iter();
    Ok(files.map(|file| TraceFile { base: base.clone(), ..file }).collect())
}

fn files_of(argument: &Argument, pool: &DecodePool) -> Result<Vec<TraceFile>> {
    let path = argument.path.as_path();
    let roots = match path.metadata() {
        _ if path == Path::new("-") => {
            return named_directly(Input::spooled("-", io::stdin().lock()), argument);
        }
        Ok(metadata) if metadata.is_dir() => vec![path.to_owned()],
        // A file, or a pipe as `<(ssh host cat trace.json)` gives.
        Ok(_) => return named_directly(Input::open_path(path), argument),
        Err(_) if is_glob(path) => matches_of(path)?,
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let error = Error::in_file(path, "no such file or directory");
            let text = path.to_string_lossy().to_lowercase();
            let is_sql = ["select ", "from ", "with "].iter().any(|start| text.starts_with(start));
            return Err(if is_sql { error.advise("SQL goes after -c") } else { error });
        }
        Err(error) => return Err(Error::in_file(path, error)),
    };
    let mut found = Vec::new();
    for root in &roots {
        search(root, &mut found)?;
    }
    found.sort_by(|a, b| natural_order(&a.path, &b.path));
    keep_each_file_once(&mut found);
    select_files(&mut found, |found| &found.path);
    let examine = |found: Found| {
        let file = examine(Input::file(found.path), found.name, found.real_path, argument, true)?;
        Ok(TraceFile { directory: found.directory, ..unless_interrupted(file, path) })
    };
    let mut files: Vec<_> = if found.len() < 256 {
        found.into_iter().map(examine).collect::<Result<_>>()?
    } else {
        pool.map(found, examine).into_iter().collect::<Result<_>>()?
    };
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

fn named_directly(input: io::Result<Input>, argument: &Argument) -> Result<Vec<TraceFile>> {
    let input = input.map_err(|error| Error::in_file(&argument.path, error))?;
    let name = file_name(input.path());
    let real_path = RealPaths::default().of(input.path());
    Ok(vec![examine(input, name, real_path, argument, false)?])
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

/// Adds the files at or below `root`.
fn search(root: &Path, found: &mut Vec<Found>) -> Result<()> {
    let directory = WorkingDirectory::below(root);
    walk(root, |path, is_file| {
        if is_file {
            let below = path.strip_prefix(root).ok().filter(|below| !below.as_os_str().is_empty());
            let name = below.map_or_else(|| file_name(&path), |below| below.display().to_string());
            found.push(Found {
                path,
                name,
                real_path: PathBuf::new(),
                directory: directory.clone(),
            });
        }
    })
}

/// Of the paths that lead to one file, keeps the first of those with the fewest links.
fn keep_each_file_once(found: &mut Vec<Found>) {
    let link_count = |path: &Path| path.ancestors().filter(|path| path.is_symlink()).count();
    let mut real_paths = RealPaths::default();
    found.iter_mut().for_each(|found| found.real_path = real_paths.of(&found.path));
    let mut best = foldhash::HashMap::<&Path, usize>::default();
    for (index, file) in found.iter().enumerate() {
        let earlier = best.entry(&file.real_path).or_insert(index);
        if *earlier != index && link_count(&file.path) < link_count(&found[*earlier].path) {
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
