//! Trace Event and rocprofv3 JSON. The fast path, and the careful one in a tiny window, must agree.
#![no_main]

use tracesql_fuzz::{decode, saved};
use tracesql_readers::DecodeOptions;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = saved("trace.json", bytes);
    let careful = DecodeOptions { careful_only: true, block_bytes: 61, ..DecodeOptions::default() };
    assert_eq!(decode(&input, DecodeOptions::default()), decode(&input, careful));
});
