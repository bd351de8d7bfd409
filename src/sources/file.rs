//! One attached file, and what stays known of it when its rows are gone.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tracesql_readers::{Input, Problem, Severity, Stamp, TraceFiles, TraceFormat, TraceInfo};

use super::cache::Slot;
use super::directories::WorkingDirectory;
use super::remote::{Listing, Reading};
use crate::error::Result;
use crate::notice::Notice;

/// What a file turned out to be.
#[derive(Clone, Debug)]
pub(crate) enum Content {
    Trace(&'static TraceFormat),
    /// A file in a directory that is no trace. It shows in `problems` only.
    PassedOver(Problem),
}

/// The description of a trace, which outlives its stay in the cache.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Summary {
    pub info: TraceInfo,
    pub problems: Vec<Problem>,
}

/// One file, as it was attached.
#[derive(Clone, Debug)]
pub(crate) struct TraceFile {
    /// `None` for a file that was passed over.
    pub trace_id: Option<i64>,
    pub(super) input: Input,
    /// The directory from which a relative path was meant.
    pub(super) base: Option<Arc<Path>>,
    /// Set for a file in a bucket.
    pub(super) listing: Option<Arc<Listing>>,
    pub content: Content,
    pub path: String,
    /// The same however links and patterns reach the file.
    pub(super) real_path: PathBuf,
    pub name: String,
    /// The `LABEL` of its argument.
    pub label: Option<String>,
    pub file_bytes: u64,
    /// A guess at the size of the decoded trace, from the size of the file.
    pub expected_memory: u64,
    pub(super) directory: WorkingDirectory,
    pub(super) state: Arc<Mutex<FileState>>,
}

/// What reading a file has found out so far.
#[derive(Debug, Default)]
pub(super) struct FileState {
    pub slot: Slot,
    pub summary: Option<Arc<Summary>>,
    /// The version of the file that its rows come from.
    pub version: Option<Stamp>,
    /// Whether a run has been told of the file's problems.
    pub was_announced: bool,
    /// What else was wrong with it, if its latest decode has failed.
    pub problems_of_failure: Vec<Problem>,
}

impl TraceFile {
    /// The file that was attached, even if the process has changed its directory, as notebooks do.
    pub fn input(&self) -> Input {
        if let Some(listing) = &self.listing {
            return Reading::new(listing).input(self.input.path());
        }
        let is_left = |base: &&Path| std::env::current_dir().ok().as_deref() != Some(base);
        match self.base.as_deref().filter(is_left) {
            Some(base) if self.input.is_file() => Input::file(base.join(self.input.path())),
            _ => self.input.clone(),
        }
    }

    /// For a file that `listing` holds. Only the path of its input is kept.
    pub(super) fn listed_in(self, listing: &Arc<Listing>) -> Self {
        Self { input: Input::file(self.input.path()), listing: Some(Arc::clone(listing)), ..self }
    }

    /// As [`Self::input`], after the files of a trace in a bucket have been copied to this machine.
    pub(super) fn fetched(&self, cancel: &CancellationToken) -> Result<Input> {
        let (Some(listing), Content::Trace(format)) = (&self.listing, &self.content) else {
            return Ok(self.input());
        };
        let reading = Reading::new(listing);
        let input = reading.input(self.input.path());
        let paths =
            format.files_of(&input).map_or_else(|| vec![input.path().into()], |it| it.files);
        reading.check()?;
        paths.iter().try_for_each(|path| reading.download(path, cancel))?;
        Ok(input)
    }

    /// Whether another process can be sent its path, and finds the same file there.
    pub fn has_portable_path(&self) -> bool {
        let path = self.input.path();
        let is_own = ["/dev/stdin", "/dev/fd", "/proc"].iter().any(|own| path.starts_with(own));
        let is_text =
            self.base.as_deref().into_iter().chain([path]).all(|it| it.to_str().is_some());
        self.input.is_file() && is_text && !is_own
    }

    pub fn format(&self) -> Option<&'static str> {
        match self.content {
            Content::Trace(format) => Some(format.name),
            Content::PassedOver(_) => None,
        }
    }

    /// Why the file was passed over, if the user should hear of that.
    pub fn warning_at_attach(&self) -> Option<&Problem> {
        let Content::PassedOver(cause) = &self.content else { return None };
        (cause.code.severity() == Severity::Warning).then_some(cause)
    }

    pub fn label_or_name(&self) -> &str {
        self.label.as_deref().unwrap_or(&self.name)
    }

    /// Where the compiler or Ninja ran that wrote the file, if that is known.
    pub fn working_directory(&self) -> Option<Arc<str>> {
        self.directory.of(&self.name)
    }

    /// `None` until the file has been decoded.
    pub fn summary(&self) -> Option<Arc<Summary>> {
        self.state.lock().summary.clone()
    }

    pub fn set_summary(&self, summary: Summary) {
        self.state.lock().summary = Some(Arc::new(summary));
    }

    pub fn is_in_memory(&self) -> bool {
        self.state.lock().slot.decoded().is_some()
    }

    /// Marks a notice as being about this file.
    pub fn claim(&self, notice: Notice) -> Notice {
        Notice { trace_id: self.trace_id, ..notice.in_file(&self.path) }
    }

    pub(super) fn notices_of(&self, problems: &[Problem]) -> Vec<Notice> {
        let notable = problems.iter().filter(|problem| problem.code.severity() > Severity::Note);
        notable.map(|problem| self.claim(Notice::of_problem(problem))).collect()
    }

    /// For every run that a failed decode has failed; only the one that began it is told by itself.
    pub fn notices_of_failure(&self) -> Vec<Notice> {
        self.notices_of(&self.state.lock().problems_of_failure)
    }

    /// For a trace that is made of several files.
    pub fn parts(&self) -> Option<TraceFiles> {
        let Content::Trace(format) = self.content else { return None };
        format.files_of(&self.input())
    }

    /// For a form of a run that a profiler can write in several: what their paths start with, and
    /// this form's rank among them.
    pub(super) fn run(&self) -> Option<(&str, u8)> {
        let Content::Trace(format) = self.content else { return None };
        format.run_of(&self.real_path)
    }

    /// The version that is on disk now.
    pub(super) fn stamp(&self) -> std::io::Result<Stamp> {
        match self.content {
            Content::Trace(format) => format.stamp(&self.input()),
            Content::PassedOver(_) => self.input().stamp(),
        }
    }

    /// Every file that a decode reads.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.parts().map_or_else(|| vec![self.input().path().into()], |parts| parts.files)
    }

    /// The same file, to be read afresh. `listing` takes the place of its own.
    pub(super) fn renewed(&self, listing: Option<Arc<Listing>>) -> Self {
        self.directory.forget();
        let fresh = Self { listing, state: Arc::default(), ..self.clone() };
        let file_bytes = fresh.input().stamp().map_or(self.file_bytes, |stamp| stamp.bytes);
        Self { file_bytes, ..fresh }.widened()
    }

    /// Gives a trace of several files their size, and the path and name of their folder or main file.
    pub(super) fn widened(mut self) -> Self {
        let Some(TraceFiles { folder, main_file, files }) = self.parts() else { return self };
        match folder {
            Some(folder) => self.name_after_folder(&folder),
            None => {
                let name = main_file.file_name().unwrap_or_default();
                self.name = Path::new(&self.name).with_file_name(name).display().to_string();
                self.path = main_file.display().to_string();
                self.real_path = main_file.canonicalize().unwrap_or_else(|_| main_file.clone());
            }
        }
        let input = self.input();
        let sizes = files.iter().filter_map(|path| input.neighbour(path).sizes().ok());
        (self.file_bytes, self.expected_memory) =
            sizes.fold((0, 0), |sum, size| (sum.0 + size.0, sum.1 + size.1));
        self.input = self.input.neighbour(main_file);
        self
    }

    fn name_after_folder(&mut self, folder: &Path) {
        let path = folder.display().to_string();
        // On a reload the trace has the folder's name already.
        if self.path != path {
            let below = Path::new(&self.name).parent().filter(|below| *below != Path::new(""));
            let own_name = || Some(folder.canonicalize().ok()?.file_name()?.into());
            let name = below.map(Path::to_owned).or(folder.file_name().map(PathBuf::from));
            self.name = name.or_else(own_name).unwrap_or_default().display().to_string();
            self.path = path;
            self.real_path = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        }
    }
}

#[cfg(test)]
mod tests {
    use tracesql_readers::DecodePool;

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
            let files =
                discover(&Argument { label: None, path }, &DecodePool::new(1), &Default::default())
                    .unwrap();
            let [file] = &files[..] else { panic!("{argument}: {files:?}") };
            for file in [file, &file.renewed(None)] {
                assert_eq!((&*file.name, file.file_bytes), (name, 36), "{argument}");
                assert_eq!(file.path, folder.display().to_string());
            }
        }
    }
}
