//! The list of attached files. Tables read it at each scan, so that views follow its changes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::RwLock;
use tracesql_readers::Features;

use super::TraceFile;

#[derive(Debug, Default)]
pub(crate) struct Attached(RwLock<FileList>);

#[derive(Debug, Default)]
struct FileList {
    files: Vec<Arc<TraceFile>>,
    /// An index of the traces: a shell's glob can give 50,000 arguments, too many to search for each.
    paths_and_labels: foldhash::HashSet<(PathBuf, Option<String>)>,
    /// Numbers are not used again, so the ids of the other traces outlive a `.detach`.
    next_trace_id: i64,
}

fn path_and_label(file: &TraceFile) -> (PathBuf, Option<String>) {
    (file.real_path.clone(), file.label.clone())
}

/// The forms of one run share this.
fn run_and_label(file: &TraceFile) -> Option<(PathBuf, Option<String>)> {
    Some((format!("{}*", file.run()?.0).into(), file.label.clone()))
}

fn keys_of(file: &TraceFile) -> impl Iterator<Item = (PathBuf, Option<String>)> + use<> {
    [path_and_label(file)].into_iter().chain(run_and_label(file))
}

impl Attached {
    /// Numbers the traces among `files`, and adds all the files.
    pub fn add(&self, files: Vec<TraceFile>) {
        let mut list = self.0.write();
        for mut file in files {
            if file.format().is_some() {
                file.trace_id = Some(list.next_trace_id);
                list.next_trace_id += 1;
                list.paths_and_labels.extend(keys_of(&file));
            }
            list.files.push(Arc::new(file));
        }
    }

    /// Whether that trace is attached under the same label, by any path.
    pub fn contains(&self, file: &TraceFile) -> bool {
        self.0.read().paths_and_labels.contains(&path_and_label(file))
    }

    /// As [`Self::contains`], in this or another form of its run.
    pub fn contains_run_of(&self, file: &TraceFile) -> bool {
        keys_of(file).any(|key| self.0.read().paths_and_labels.contains(&key))
    }

    /// Whether there are files, and `test` holds for each.
    pub fn has_only(&self, test: impl Fn(&TraceFile) -> bool) -> bool {
        let files = &self.0.read().files;
        !files.is_empty() && files.iter().all(|file| test(file))
    }

    pub fn file_count(&self) -> usize {
        self.0.read().files.len()
    }

    /// The traces, and the files that were passed over.
    pub fn all(&self) -> Vec<Arc<TraceFile>> {
        self.0.read().files.clone()
    }

    pub fn traces(&self) -> Vec<Arc<TraceFile>> {
        self.all().into_iter().filter(|file| file.trace_id.is_some()).collect()
    }

    /// As in `traces.label`.
    pub fn first_label(&self) -> Option<String> {
        let list = self.0.read();
        Some(list.files.iter().find(|file| file.trace_id.is_some())?.label_or_name().into())
    }

    /// Removes the files with that `trace_id`, label, name or path, or below that folder, and
    /// returns how many traces were among them.
    pub fn remove(&self, which: &str) -> usize {
        let trace_id = which.parse().ok();
        let is_meant = |file: &mut Arc<TraceFile>| match trace_id {
            Some(_) => file.trace_id == trace_id,
            None => {
                file.label_or_name() == which
                    || file.name == which
                    || Path::new(&file.path).starts_with(which)
            }
        };
        let mut list = self.0.write();
        let removed = list.files.extract_if(.., is_meant);
        let count = removed.filter(|file| file.trace_id.is_some()).count();
        let traces = list.files.iter().filter(|file| file.trace_id.is_some());
        list.paths_and_labels = traces.flat_map(|file| keys_of(file)).collect();
        count
    }

    /// Forgets all that was decoded.
    pub fn renew(&self) {
        let mut listings = foldhash::HashMap::default();
        for file in &mut self.0.write().files {
            let listing = file.listing.as_ref().map(|old| {
                // The old one is kept, or another could take its address.
                let renew = || (Arc::clone(old), old.renewed());
                Arc::clone(&listings.entry(Arc::as_ptr(old)).or_insert_with(renew).1)
            });
            *file = Arc::new(file.renewed(listing));
        }
    }

    /// What the traces that were decoded so far hold between them; `None` if there are none.
    pub fn features(&self) -> Option<Features> {
        let features = |file: &Arc<TraceFile>| Some(file.summary()?.info.features);
        self.0.read().files.iter().filter_map(features).reduce(|all, more| all | more)
    }
}
