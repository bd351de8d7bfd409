//! The attached files, and their decoded traces.

mod budget;
mod cache;
pub(crate) mod ceilings;
mod discover;
mod inputs;
#[cfg(feature = "cluster")]
mod sharing;
mod store;
mod workloads;

use std::path::Path;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use tracesql_readers::structure::Features;
use tracesql_readers::{Format, Input, Problem, Stamp, Trace};

pub(crate) use budget::Budget;
pub(crate) use cache::Decoded;
pub(crate) use discover::{Argument, discover};
pub(crate) use inputs::Inputs;
pub(crate) use store::Store;
#[cfg(feature = "cluster")]
pub(crate) use {
    sharing::{Reading, SharedFile},
    store::Remote,
};

/// What a file turned out to be.
#[derive(Clone, Debug)]
pub(crate) enum Content {
    Trace(&'static Format),
    /// It lay in a directory and is no trace. It shows in `problems` only.
    PassedOver(Problem),
}

/// One file, as it was attached.
#[derive(Debug)]
pub(crate) struct Source {
    /// `None` for a file that was passed over.
    pub trace_id: Option<i64>,
    pub input: Input,
    pub content: Content,
    pub path: String,
    pub name: String,
    /// The `LABEL` of its argument.
    pub label: Option<String>,
    pub file_bytes: u64,
    expected_memory: u64,
    slot: Arc<tokio::sync::Mutex<cache::Slot>>,
    /// From the first decode: the trace without its rows.
    summary: Arc<OnceLock<Arc<Trace>>>,
    /// The version of the file that its rows come from.
    version: OnceLock<Stamp>,
}

impl Source {
    pub fn format(&self) -> Option<&'static str> {
        match self.content {
            Content::Trace(format) => Some(format.name),
            Content::PassedOver(_) => None,
        }
    }

    /// A guess from its size.
    pub fn expected_memory(&self) -> u64 {
        self.expected_memory
    }

    pub fn label_or_name(&self) -> &str {
        self.label.as_deref().unwrap_or(&self.name)
    }

    /// `None` until it has been decoded.
    pub fn summary(&self) -> Option<&Arc<Trace>> {
        self.summary.get()
    }

    /// The same file, to be read afresh.
    fn renewed(&self) -> Self {
        Self {
            input: self.input.clone(),
            content: self.content.clone(),
            path: self.path.clone(),
            name: self.name.clone(),
            label: self.label.clone(),
            file_bytes: self.input.stamp().map_or(self.file_bytes, |stamp| stamp.bytes),
            slot: Arc::default(),
            summary: Arc::default(),
            version: OnceLock::new(),
            ..*self
        }
        .widened_to_folder()
    }
}

/// A list of files that tables read at the time of each scan, so that views follow its changes.
#[derive(Debug, Default)]
pub(crate) struct Attached(RwLock<List>);

#[derive(Debug, Default)]
struct List {
    sources: Vec<Arc<Source>>,
    /// Numbers are not used again, so the ids of the other traces outlive a `.detach`.
    next_trace_id: i64,
}

impl Attached {
    /// Numbers the traces among `sources` and adds all of them.
    pub fn add(&self, sources: Vec<Source>) {
        let mut list = self.0.write().unwrap_or_else(PoisonError::into_inner);
        for mut source in sources {
            if source.format().is_some() {
                source.trace_id = Some(list.next_trace_id);
                list.next_trace_id += 1;
            }
            list.sources.push(Arc::new(source));
        }
    }

    /// With the files that were passed over.
    pub fn all(&self) -> Vec<Arc<Source>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).sources.clone()
    }

    pub fn traces(&self) -> Vec<Arc<Source>> {
        self.all().into_iter().filter(|source| source.trace_id.is_some()).collect()
    }

    /// Removes the files with that `trace_id`, label, name or path, or below that folder, and
    /// returns how many traces were among them.
    pub fn remove(&self, which: &str) -> usize {
        let before = self.traces().len();
        let trace_id = which.parse().ok();
        let is_meant = |source: &Source| match trace_id {
            Some(_) => source.trace_id == trace_id,
            None => {
                source.label_or_name() == which
                    || source.name == which
                    || Path::new(&source.path).starts_with(which)
            }
        };
        self.0
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .sources
            .retain(|source| !is_meant(source));
        before - self.traces().len()
    }

    /// Forgets all that was decoded.
    pub fn renew(&self) {
        for source in &mut self.0.write().unwrap_or_else(PoisonError::into_inner).sources {
            *source = Arc::new(source.renewed());
        }
    }

    /// What the traces that were decoded so far hold between them; `None` if there are none.
    pub fn features(&self) -> Option<Features> {
        self.all()
            .iter()
            .filter_map(|source| Some(source.summary()?.info.features))
            .reduce(Features::union)
    }
}
