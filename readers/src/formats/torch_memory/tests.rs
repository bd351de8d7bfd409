use proptest::prelude::*;

use super::Snapshot;
use crate::Code;
use crate::testing::{assert_survives, config, corrupted, decode, fixture, problems};

fn text(text: &str) -> Vec<u8> {
    [b"X", &(text.len() as u32).to_le_bytes()[..], text.as_bytes()].concat()
}

fn integer(number: i64) -> Vec<u8> {
    [b"\x8a\x08", &number.to_le_bytes()[..]].concat()
}

fn list(items: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    b"](".iter().copied().chain(items.into_iter().flatten()).chain(*b"e").collect()
}

fn dict<'a>(members: impl IntoIterator<Item = (&'a str, Vec<u8>)>) -> Vec<u8> {
    let members = members.into_iter().flat_map(|(key, value)| [text(key), value].concat());
    b"}(".iter().copied().chain(members).chain(*b"u").collect()
}

fn pickle<'a>(members: impl IntoIterator<Item = (&'a str, Vec<u8>)>) -> Vec<u8> {
    [b"\x80\x02", &dict(members)[..], b"."].concat()
}

fn history(entries: &[(&str, i64, i64)]) -> Vec<u8> {
    let entry = |&(action, address, bytes): &(&str, i64, i64)| {
        dict([
            ("action", text(action)),
            ("addr", integer(address)),
            ("size", integer(bytes)),
            ("time_us", integer(1)),
        ])
    };
    pickle([("device_traces", list([list(entries.iter().map(entry))]))])
}

#[test]
fn an_allocation_at_an_open_address_closes_the_block_there() {
    let entries = [("alloc", 8, 30), ("free", 64, 5), ("alloc", 8, 20), ("alloc", 16, -1)];
    let trace = decode(&history(&entries)).unwrap();
    let Snapshot { blocks, peaks, .. } = &**trace.get::<Snapshot>().unwrap();
    let lives: Vec<_> =
        blocks.iter().map(|it| (it.bytes, it.alloc_seq, it.free_seq, it.at_peak)).collect();
    assert_eq!(
        lives,
        [(30, Some(0), Some(2), true), (5, None, Some(1), true), (20, Some(2), None, false)]
    );
    assert_eq!((peaks[0].bytes, peaks[0].start_bytes, peaks[0].end_bytes), (35, 5, 20));
    assert_eq!(problems(&trace), [(Code::BadRecord, 1)]);
}

#[test]
fn nothing_that_builds_an_object_is_taken() {
    for (opcodes, name) in
        [(&b"cos\nsystem\n"[..], "GLOBAL"), (b"NN\x93", "STACK_GLOBAL"), (b"N)R", "REDUCE")]
    {
        let error = decode(&pickle([("segments", opcodes.to_vec())])).unwrap_err();
        assert_eq!(error.code(), Code::BadPickle);
        assert!(
            error.to_string().contains(name) && error.to_string().contains("nothing was run"),
            "{error}"
        );
    }
}

#[test]
fn false_lengths_and_places_allocate_nothing() {
    let far_memo =
        decode(&pickle([("segments", b"]r\xff\xff\xff\xff0j\xff\xff\xff\xff".to_vec())]));
    assert_eq!(problems(&far_memo.unwrap()), [(Code::NoHistory, 1)]);
    let endless_text = pickle([("segments", b"\x8d\xff\xff\xff\xff\xff\xff\xff\xff".to_vec())]);
    assert_eq!(decode(&endless_text).unwrap_err().code(), Code::BadPickle);
}

#[test]
fn deep_and_circular_values_do_no_harm() {
    let deep = [b"]".repeat(200_000), b"a".repeat(199_999)].concat();
    let circular = b"]q\x00h\x00a".to_vec();
    let trace = decode(&pickle([
        ("segments", list([])),
        ("other", deep),
        ("allocator_settings", circular),
    ]))
    .unwrap();
    assert_eq!(problems(&trace), [(Code::NoHistory, 1), (Code::BadMetadata, 1)]);
}

#[test]
fn lists_that_repeat_each_other_are_refused_before_they_multiply() {
    let again = |first: Vec<u8>, place: u8| {
        list([[first, vec![b'q', place]].concat(), [b'h', place].repeat(5000)])
    };
    let histories = again(again(dict([("action", text("snapshot"))]), 0), 1);
    assert_eq!(decode(&pickle([("device_traces", histories)])).unwrap_err().code(), Code::TooLarge);
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn the_blocks_at_the_peak_add_up_to_it(
        entries in prop::collection::vec((prop::sample::select(&["alloc", "free_completed"]), 0..4i64, 0..9i64), 1..12),
    ) {
        let trace = decode(&history(&entries)).unwrap();
        let Snapshot { blocks, peaks, .. } = &**trace.get::<Snapshot>().unwrap();
        let held: i64 = blocks.iter().filter(|block| block.at_peak).map(|block| block.bytes).sum();
        let totals = trace.events().map(|event| event.integer_arg("Total Allocated").unwrap());
        prop_assert_eq!((held, totals.fold(peaks[0].start_bytes, i64::max)), (peaks[0].bytes, peaks[0].bytes));
    }

    #[test]
    fn damage_is_survived(bytes in corrupted(fixture("memory-snapshot.pickle"))) {
        assert_survives(&bytes);
    }
}
