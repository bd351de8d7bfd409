//! A workload of rocprofiler-compute is a folder, and counts as one trace.

use std::path::{Path, PathBuf};

use tracesql_readers::{Input, Workload, WorkloadFiles};

use super::Source;

/// Leaves one file of counters for each workload, and nothing else from its folder or below.
pub(super) fn keep_one_file_each<T>(found: &mut Vec<T>, path_of: impl Fn(&T) -> &Path) {
    let mut leaders = foldhash::HashMap::default();
    for path in found.iter().map(&path_of).filter(|path| WorkloadFiles::holds_counters(path)) {
        let folder = path.parent().unwrap_or(path).to_owned();
        leaders.entry(folder).or_insert_with(|| path.to_owned());
    }
    if !leaders.is_empty() {
        found.retain(|item| {
            let path = path_of(item);
            let outermost = path.ancestors().filter_map(|folder| leaders.get(folder)).last();
            outermost.is_none_or(|leader| leader == path)
        });
    }
}

impl Source {
    pub fn is_workload(&self) -> bool {
        self.format() == Some(Workload::FORMAT)
    }

    fn workload(&self) -> Option<WorkloadFiles> {
        self.is_workload().then(|| WorkloadFiles::around(self.input.path()).ok())?
    }

    /// All that decoding it reads.
    pub fn files(&self) -> Vec<PathBuf> {
        self.workload()
            .map_or_else(|| vec![self.input.path().into()], |files| files.all().collect())
    }

    /// Gives a workload the path, name and size of its folder. Other sources stay as they are.
    pub(super) fn widened_to_folder(mut self) -> Self {
        let Some(files) = self.workload() else { return self };
        let path = files.folder.display().to_string();
        // On a reload it has the folder's name already.
        if self.path != path {
            let below = Path::new(&self.name).parent().filter(|below| *below != Path::new(""));
            let own_name = || Some(files.folder.canonicalize().ok()?.file_name()?.into());
            let name = below.map(Path::to_owned).or(files.folder.file_name().map(PathBuf::from));
            self.name = name.or_else(own_name).unwrap_or_default().display().to_string();
            self.path = path;
        }
        let inputs = || files.all().map(Input::file);
        self.file_bytes = inputs().filter_map(|input| Some(input.stamp().ok()?.bytes)).sum();
        self.expected_memory = inputs().filter_map(|input| input.expected_memory().ok()).sum();
        self.input = Input::file(&files.counters[0]);
        self
    }
}

#[cfg(test)]
mod tests {
    use crate::sources::{Argument, discover};

    #[test]
    fn a_folder_is_one_trace_however_it_is_named() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("runs/gemm");
        std::fs::create_dir_all(folder.join("raw")).unwrap();
        for name in ["pmc_perf.csv", "sysinfo.csv", "raw/pmc_perf.csv", "raw/trace.json"] {
            std::fs::write(folder.join(name), "{\"traceEvents\":[]}").unwrap();
        }
        for (argument, name) in [
            ("", "runs/gemm"),
            ("runs/gemm", "gemm"),
            ("runs/gemm/pmc_perf.csv", "gemm"),
            ("runs/*", "gemm"),
            ("runs/*/*.csv", "gemm"),
        ] {
            let path = root.path().join(argument);
            let sources = discover(&Argument { label: None, path }).unwrap();
            let [source] = &sources[..] else { panic!("{argument}: {sources:?}") };
            for source in [source, &source.renewed()] {
                assert_eq!((&*source.name, source.file_bytes), (name, 36), "{argument}");
                assert_eq!(source.path, folder.display().to_string());
            }
        }
    }
}
