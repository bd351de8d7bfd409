//! What the tests of several readers share.

use std::io::Write;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

use crate::problem::Result;
use crate::{Code, DecodeOptions, Event, Input, Trace, identify};

pub fn config() -> Config {
    Config {
        cases: 256,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}

pub fn decode_with(bytes: &[u8], options: &DecodeOptions) -> Result<Trace> {
    let input = Input::spooled("test", bytes)?;
    identify(&input)?.decode(&input, options)
}

pub fn decode(bytes: &[u8]) -> Result<Trace> {
    decode_with(bytes, &DecodeOptions::default())
}

/// The bytes of the SQLite file that `sql` makes.
pub fn database(sql: &str) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let connection = rusqlite::Connection::open(file.path()).unwrap();
    connection
        .execute_batch(&format!("PRAGMA page_size = 512; PRAGMA synchronous = OFF; {sql}"))
        .unwrap();
    connection.close().unwrap();
    std::fs::read(file.path()).unwrap()
}

pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../fixtures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The first event of that name.
pub fn named<'a>(trace: &'a Trace, name: &str) -> Event<'a> {
    trace.events().find(|event| event.name() == Some(name)).unwrap_or_else(|| panic!("no {name}"))
}

pub fn problems(trace: &Trace) -> Vec<(Code, u64)> {
    trace.problems.iter().map(|problem| (problem.code, problem.count)).collect()
}

/// Copies of `bytes` with a few of them overwritten.
pub fn corrupted(bytes: Vec<u8>) -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(any::<(Index, u8)>(), 1..5).prop_map(move |changes| {
        let mut bytes = bytes.clone();
        changes.into_iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = byte);
        bytes
    })
}

/// Damaged input is refused for a cause that lies in the file, or gives a sound trace.
pub fn assert_survives(bytes: &[u8]) {
    let trace = match decode(bytes) {
        Ok(trace) => trace,
        Err(error) => {
            let causes = [
                Code::NotATrace,
                Code::NoEvents,
                Code::BadDatabase,
                Code::BadCsv,
                Code::BadPickle,
                Code::UnsupportedVersion,
                Code::TooLarge,
            ];
            return assert!(causes.contains(&error.code()), "{error}");
        }
    };
    for event in trace.events() {
        assert!(event.dur().is_none_or(|dur| dur >= 0 && event.ts().checked_add(dur).is_some()));
        assert!(event.self_dur() <= event.dur());
        assert!(
            event
                .args()
                .is_none_or(|args| serde_json::from_str::<serde_json::Value>(&args).is_ok())
        );
        assert!(event.op().is_none_or(|op| op.kind() == crate::Kind::Op));
    }
}
