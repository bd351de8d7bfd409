//! An xplane, with the HLO in it.
#![no_main]

use tracesql_fuzz::{decode, saved};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    decode(&saved("host.xplane.pb", bytes), Default::default());
});
