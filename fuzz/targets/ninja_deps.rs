//! Ninja's dependency file.
#![no_main]

use tracesql_fuzz::saved;
use tracesql_readers::formats::ninja::BuildDeps;
use tracesql_readers::identify;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = saved(".ninja_deps", bytes);
    let Ok(trace) = identify(&input).and_then(|it| it.decode(&input, &Default::default())) else {
        return;
    };
    if let Some(deps) = trace.get::<BuildDeps>() {
        assert_eq!(deps.paths.len(), deps.inputs.len());
        for &input in deps.inputs.iter().flatten() {
            assert!(!trace.string(deps.paths[input as usize]).is_empty());
        }
    }
});
