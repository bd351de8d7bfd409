//! A Perfetto trace.
#![no_main]

use tracesql_fuzz::{decode_both_ways, saved};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    decode_both_ways(&saved("trace.pftrace", bytes));
});
