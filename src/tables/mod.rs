//! The tables that Rust provides. Each is a list of columns over one decoded trace; `provider`,
//! `scan` and `file_source` serve any of them to DataFusion, a file at a time.

mod annotations;
mod arrays;
mod benchmarks;
mod build;
pub(crate) mod ceilings;
mod core;
mod costs;
mod definition;
mod diagnosis;
mod file_source;
mod filter;
mod functions;
mod gpu;
mod graphs;
mod hw_counters;
mod memory;
mod perfetto;
mod provider;
mod scan;
mod stacks;
mod summaries;
mod windows;
mod xla;

use std::sync::{Arc, LazyLock};

pub(crate) use definition::Table;
pub(crate) use diagnosis::{Changes, REPLAYS};
pub(crate) use filter::Filter;
pub(crate) use functions::{Relatives, TABLE_FUNCTIONS, TableFunction};
pub(crate) use provider::TraceTable;
pub(crate) use scan::Scan;
pub(crate) use summaries::SUMMARIES;

/// Every table, `events` first. A name that starts with `_` is private to the library of views.
pub(crate) static TABLES: LazyLock<Vec<Arc<Table>>> = LazyLock::new(|| {
    let topics = [
        core::tables(),
        gpu::tables(),
        annotations::tables(),
        graphs::tables(),
        windows::tables(),
        costs::tables(),
        diagnosis::tables(),
        build::tables(),
        hw_counters::tables(),
        memory::tables(),
        perfetto::tables(),
        vec![benchmarks::table(), stacks::table(), xla::table()],
    ];
    topics.into_iter().flatten().map(Arc::new).chain([Arc::clone(&SUMMARIES)]).collect()
});
