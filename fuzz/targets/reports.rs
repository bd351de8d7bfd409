//! Line-based text: TileOPs reports, Ninja logs, device profiles and dialect files.
#![no_main]

use tracesql_fuzz::{decode, saved};
use tracesql_readers::{Dialect, peaks};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let input = saved("report.log", bytes);
    decode(&input, Default::default());
    let _ = peaks::read_file(&input);
    let _ = Dialect::parse(&String::from_utf8_lossy(bytes));
});
