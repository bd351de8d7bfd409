//! The CSV files of a run of rocprofv3, parted by form feeds.
#![no_main]

use tracesql_fuzz::{decode_both_ways, saved};

const FILES: [&str; 6] = [
    "agent_info.csv",
    "counter_collection.csv",
    "hip_api_trace.csv",
    "kernel_trace.csv",
    "marker_api_trace.csv",
    "memory_copy_trace.csv",
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut parts = bytes.split(|&byte| byte == b'\x0c');
    let [_, _, _, kernels, ..] = FILES.map(|name| saved(name, parts.next().unwrap_or_default()));
    decode_both_ways(&kernels);
});
