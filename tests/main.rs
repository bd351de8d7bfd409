//! The integration tests, in one binary because linking DataFusion is slow.

mod api;
mod buckets;
mod cli;
mod cluster;
mod compat;
mod docs;
mod exports;
mod function_faults;
mod inputs;
mod limits;
mod links;
mod losses;
mod native;
mod one_pass;
mod relay;
mod repl;
mod runs;
mod signals;
mod slt;
mod statement_size;
mod structure;
mod support;
mod upstream;
mod workloads;
