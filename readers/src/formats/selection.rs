//! Applies what formats declare about their folders and copies to the files that a search found.

use std::path::Path;

use foldhash::{HashMap, HashSet};

use crate::format::Copies;
use crate::input::Input;

/// Leaves one file for each trace that is a folder, and nothing else from that folder or below.
pub(super) fn keep_one_file_per_folder<T>(
    marks_folder: fn(&Input) -> bool,
    found: &mut Vec<T>,
    input_of: impl Fn(&T) -> &Input,
) {
    let mut leaders = HashMap::default();
    for path in found.iter().map(&input_of).filter(|input| marks_folder(input)).map(Input::path) {
        let folder = path.parent().unwrap_or(path).to_owned();
        leaders.entry(folder).or_insert_with(|| path.to_owned());
    }
    if !leaders.is_empty() {
        found.retain(|item| {
            let path = input_of(item).path();
            let outermost = path.ancestors().filter_map(|folder| leaders.get(folder)).last();
            outermost.is_none_or(|leader| leader == path)
        });
    }
}

pub(super) fn leave_out_copies<T>(
    copies: &Copies,
    found: &mut Vec<T>,
    path_of: impl Fn(&T) -> &Path,
) {
    fn stem<'a>(path: &'a Path, ending: &str) -> Option<&'a str> {
        path.to_str()?.strip_suffix(ending)
    }
    let stems: HashSet<_> = found
        .iter()
        .filter_map(|item| stem(path_of(item), copies.of_ending))
        .map(String::from)
        .collect();
    if stems.is_empty() {
        return;
    }
    let folders: HashSet<_> = stems.iter().filter_map(|stem| Path::new(stem).parent()).collect();
    found.retain(|item| {
        let path = path_of(item);
        let is_twin = |ending: &&str| stem(path, ending).is_some_and(|stem| stems.contains(stem));
        let is_derived = |ending: &&str| {
            stem(path, ending).is_some()
                && path.parent().is_some_and(|folder| folders.contains(folder))
        };
        !copies.same_stem.iter().any(is_twin) && !copies.same_folder.iter().any(is_derived)
    });
}
