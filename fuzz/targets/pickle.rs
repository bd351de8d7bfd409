//! A memory snapshot, whose blocks at the peak must add up to it.
#![no_main]

use tracesql_fuzz::{decode_both_ways, saved};
use tracesql_readers::formats::torch_memory::Snapshot;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(trace) = decode_both_ways(&saved("snapshot.pickle", bytes)) else { return };
    let Some(snapshot) = trace.get::<Snapshot>() else { return };
    for peak in &snapshot.peaks {
        let held = snapshot.blocks.iter().filter(|it| it.at_peak && it.device == peak.device);
        assert_eq!(held.map(|block| i128::from(block.bytes)).sum::<i128>(), peak.bytes.into());
    }
    for block in &snapshot.blocks {
        snapshot.stacks.owner(block.stack, &trace);
        snapshot.stacks.text(block.stack, &trace);
    }
});
