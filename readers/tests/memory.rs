//! The cache trusts `Trace::heap_bytes`, so it is checked against the allocator. This is a test
//! binary of its own because the counting allocator is global.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tracesql_readers::structure::{CallStacks, Flows, Iterations, Modules, Ops, StepsOfWork};
use tracesql_readers::{DecodeOptions, Input, SharedStrings, Trace, identify};

fn decode(fixture: &str) -> Trace {
    let input =
        Input::file(Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures").join(fixture));
    identify(&input).unwrap().decode(&input, &DecodeOptions::default()).unwrap()
}

fn derive_everything(trace: &Trace) {
    trace.derive::<CallStacks>();
    trace.derive::<Flows>();
    trace.derive::<Iterations>();
    trace.derive::<Modules>();
    trace.derive::<Ops>();
    trace.derive::<StepsOfWork>();
}

#[test]
fn the_counted_bytes_are_within_a_tenth_of_the_allocated() {
    for fixture in [
        "gpu-training/rank0.json.gz",
        "torch-cpu.json.gz",
        "aiu/made-flex-loop.json.gz",
        "jax-cpu/host.xplane.pb",
        "roofline/mi355x-matrix/pmc_perf.csv",
        "rocm/5200_kernel_trace.csv",
        "ncu/run.ncu-rep",
        "memory-snapshot.pickle",
        "clang/before/CMakeFiles/tiles.dir/gemm.cpp.json",
    ] {
        let (mut trace, shared) = (Box::new(decode(fixture)), Box::<SharedStrings>::default());
        trace.compact(&shared);
        derive_everything(&trace);
        let counted = trace.heap_bytes() + shared.heap_bytes() + size_of::<SharedStrings>();
        // Counting what is freed leaves out the buffers and dialects that outlive a decode.
        let freed = allocation_counter::measure(|| drop((trace, shared))).bytes_current;
        let allocated = freed.unsigned_abs() as usize;
        assert!(
            counted.abs_diff(allocated) <= allocated / 10,
            "{fixture}: {counted} of {allocated}"
        );
    }
}

#[test]
fn an_account_follows_the_trace_until_it_is_dropped() {
    let account = Arc::new(AtomicUsize::new(7));
    let mut trace = decode("gpu-training/rank0.json.gz");
    trace.charge_to(Arc::clone(&account));
    let decoded = trace.heap_bytes();
    assert_eq!(account.load(Relaxed), 7 + decoded);
    derive_everything(&trace);
    assert!(trace.heap_bytes() > decoded);
    assert_eq!(account.load(Relaxed), 7 + trace.heap_bytes());
    drop(trace);
    assert_eq!(account.load(Relaxed), 7);
}
