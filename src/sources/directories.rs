//! The directories in which compilers ran. Their traces do not say, but `compile_commands.json` does.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;
use tracesql_udfs::{is_absolute_path, normalize_path};

use super::remote::absolute;
use super::{open_whole, unpacked};

/// Where the working directory of a trace comes from.
#[derive(Clone, Debug)]
pub(super) enum WorkingDirectory {
    Known(Option<Arc<str>>),
    Listed(Arc<CompileCommands>),
}

/// A `compile_commands.json`, which is read when a query first needs it.
#[derive(Debug)]
pub(super) struct CompileCommands {
    path: PathBuf,
    directories: Mutex<Option<Directories>>,
}

impl WorkingDirectory {
    pub const UNKNOWN: Self = Self::Known(None);

    /// For the files found below `root`.
    pub fn below(root: &Path, is_file: impl Fn(&Path) -> bool) -> Self {
        let Some(path) =
            absolute(&root.join("compile_commands.json")).ok().filter(|path| is_file(path))
        else {
            return Self::UNKNOWN;
        };
        Self::Listed(Arc::new(CompileCommands { path, directories: Mutex::default() }))
    }

    /// `name` is the trace's path below that root.
    pub fn of(&self, name: &str) -> Option<Arc<str>> {
        match self {
            Self::Known(directory) => directory.clone(),
            Self::Listed(commands) => {
                let read = || Directories::read(&commands.path).unwrap_or_default();
                commands.directories.lock().get_or_insert_with(read).of(name)
            }
        }
    }

    pub fn forget(&self) {
        if let Self::Listed(commands) = self {
            *commands.directories.lock() = None;
        }
    }
}

#[derive(Deserialize)]
struct Command {
    directory: Option<String>,
    output: Option<String>,
    #[serde(default)]
    arguments: Vec<String>,
    #[serde(default)]
    command: String,
}

/// What is kept of a command.
#[derive(Debug, Deserialize)]
#[serde(from = "Command")]
struct Entry {
    /// `None` unless it is absolute.
    directory: Option<Arc<str>>,
    /// The path of its trace, backwards, so that paths with one ending sort together.
    reversed_trace: Option<String>,
}

fn reversed(text: &str) -> String {
    text.chars().rev().collect()
}

impl From<Command> for Entry {
    fn from(command: Command) -> Self {
        let words = command.arguments.iter().map(String::as_str);
        let mut words =
            words.chain(command.command.split(' ').map(|it| it.trim_matches(['"', '\''])));
        let named = words.find(|&word| word == "-o").and_then(|_| words.find(|it| !it.is_empty()));
        let directory = command.directory.as_deref().filter(|path| is_absolute_path(path));
        let trace =
            directory.zip(command.output.as_deref().or(named)).map(|(directory, object)| {
                let joined = format!("{directory}/{object}");
                let object =
                    normalize_path(if is_absolute_path(object) { object } else { &joined });
                reversed(&Path::new(&object).with_extension("json").to_string_lossy())
            });
        Self { directory: directory.map(|path| normalize_path(path).into()), reversed_trace: trace }
    }
}

#[derive(Debug, Default)]
struct Directories {
    /// Sorted by `reversed_trace`.
    entries: Vec<Entry>,
    are_all_one: bool,
}

impl Directories {
    fn read(path: &Path) -> Option<Self> {
        Self::parse(&open_whole(path, &CancellationToken::new()).ok()?.read_text().ok()?.0)
    }

    fn parse(text: &str) -> Option<Self> {
        let mut entries: Vec<Entry> = serde_json::from_str(text).ok()?;
        entries.retain(|entry| entry.directory.is_some());
        let are_all_one = entries.windows(2).all(|pair| pair[0].directory == pair[1].directory);
        entries.truncate(if are_all_one { 1 } else { usize::MAX });
        entries.sort_by(|a, b| a.reversed_trace.cmp(&b.reversed_trace));
        Some(Self { entries, are_all_one })
    }

    /// Only the end of a path counts, so that a tree may have been moved.
    fn of(&self, name: &str) -> Option<Arc<str>> {
        if self.are_all_one {
            return self.entries.first()?.directory.clone();
        }
        let ending = reversed(&normalize_path(unpacked(name))) + "/";
        fn trace(entry: &Entry) -> &str {
            entry.reversed_trace.as_deref().unwrap_or_default()
        }
        let first = self.entries.partition_point(|entry| trace(entry) < ending.as_str());
        let matches = self.entries[first..].iter().take_while(|it| trace(it).starts_with(&ending));
        matches.min_by_key(|entry| trace(entry).len())?.directory.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trace_takes_the_shortest_object_that_ends_in_its_name() {
        let directories = Directories::parse(
            r#"[{"directory": "/s/deep/a", "command": "cc -c u.c -o  \"u.o\""},
                {"directory": "/s/a", "arguments": ["cc", "-o", "u.o"]},
                {"directory": "C:\\s\\b", "output": "..\\obj\\v.c.obj"},
                {"directory": "relative", "output": "w.o"}, {"file": "x.c"}]"#,
        )
        .unwrap();
        for (name, expected) in [
            ("a/u.json", Some("/s/a")),
            ("deep/a/u.json.gz", Some("/s/deep/a")),
            ("obj/v.c.json", Some("C:/s/b")),
            ("bj/v.c.json", None),
            ("w.json", None),
        ] {
            assert_eq!(directories.of(name).as_deref(), expected, "{name}");
        }
    }

    #[test]
    fn one_directory_is_that_of_every_file() {
        let one =
            r#"[{"directory": "/b", "output": "a.o"}, {"directory": "/b/"}, {"directory": "."}]"#;
        assert_eq!(Directories::parse(one).unwrap().of("other").as_deref(), Some("/b"));
        assert_eq!(Directories::parse("[]").unwrap().of("other"), None);
        assert!(Directories::parse("[{").is_none());
    }
}
