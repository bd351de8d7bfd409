//! The attached files, and their decoded traces.

mod attached;
mod budget;
mod cache;
pub(crate) mod ceilings;
mod decode;
mod directories;
mod discover;
mod donors;
mod file;
mod paths;
mod protected;
pub(crate) mod remote;
mod run;
mod sharing;
mod store;
mod text;
mod user_tables;

pub(crate) use attached::Attached;
pub(crate) use budget::Budget;
pub(crate) use cache::Decoded;
pub(crate) use decode::strict_refusal;
pub(crate) use discover::{Argument, discover};
pub(crate) use file::{Content, Summary, TraceFile};
pub(crate) use paths::{is_glob, matches_of, unpacked};
pub(crate) use protected::ProtectedPaths;
pub use run::Progress;
pub(crate) use run::{Demand, Run};
pub(crate) use sharing::{DecodeSettings, SharedFile};
pub(crate) use store::Store;
pub(crate) use text::{open_whole, read_text, text_of_stream};
