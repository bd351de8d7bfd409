//! A report of Nsight Compute, or its CSV.
#![no_main]

use tracesql_fuzz::{decode_both_ways, saved};
use tracesql_readers::Dispatches;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let trace = decode_both_ways(&saved("run", bytes));
    if let Some(dispatches) = trace.as_ref().and_then(|trace| trace.get::<Dispatches>()) {
        assert!(dispatches.all.is_sorted_by_key(|dispatch| dispatch.event));
        assert!(dispatches.values.iter().all(|value| value.value.is_finite()));
    }
});
