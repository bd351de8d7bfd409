use proptest::prelude::*;

use crate::protobuf::Proto;
use crate::structure::Flows;
use crate::testing::{
    assert_survives, config, corrupted, decode, decode_with, fixture, named, problems,
};
use crate::{Code, DecodeOptions, Kind, Trace};

const BEGIN: u64 = 1;
const END: u64 = 2;
const INSTANT: u64 = 3;

fn proto() -> Proto {
    Proto::default()
}

fn event(sort: u64, track: u64, name: &str) -> Proto {
    proto().integer(9, sort).integer(11, track).bytes(23, name)
}

fn at(ts: u64, event: Proto) -> Proto {
    proto().integer(8, ts).integer(10, 1).bytes(11, event)
}

fn snapshot(clocks: &[(u64, u64)]) -> Proto {
    let clock = |&(id, time): &(u64, u64)| proto().integer(1, id).integer(2, time);
    proto().integer(10, 1).bytes(6, proto().repeated(1, clocks.iter().map(clock)))
}

fn thread(uuid: u64, pid: u64, tid: u64) -> Proto {
    let ids = proto().integer(1, pid).integer(2, tid);
    proto().bytes(60, proto().integer(1, uuid).bytes(4, ids))
}

fn file(packets: impl IntoIterator<Item = Proto>) -> Vec<u8> {
    proto().repeated(1, packets).0
}

fn compressed(packets: &[u8]) -> Proto {
    proto().bytes(133, zstd::encode_all(packets, 1).unwrap())
}

fn spans(trace: &Trace) -> Vec<(&str, i64, Option<i64>)> {
    trace.events().map(|event| (event.name().unwrap_or("?"), event.ts(), event.dur())).collect()
}

#[test]
fn snapshots_count_wherever_they_stand() {
    let on = |clock, ts, name| at(ts, event(INSTANT, 1, name)).integer(58, clock);
    let trace = decode(&file([
        on(3, 5, "before both"),
        on(3, 15, "between"),
        snapshot(&[(3, 10), (6, 1000)]),
        on(3, 25, "after both"),
        on(200, 7, "two steps"),
        on(4, 1, "untied"),
        snapshot(&[(3, 20), (6, 2000)]),
        snapshot(&[(200, 0), (3, 30)]),
    ]))
    .unwrap();
    let times: Vec<_> = trace.events().map(|event| event.ts()).collect();
    assert_eq!(times, [995, 1005, 2005, 2017]);
    assert_eq!(problems(&trace), [(Code::BadTime, 1)]);
}

#[test]
fn a_later_primary_clock_moves_earlier_events() {
    let boot = at(100, event(INSTANT, 1, "boot")).integer(58, 6);
    let clocks = [(3, 10), (6, 50)].map(|(id, time)| proto().integer(1, id).integer(2, time));
    let primary = proto().bytes(6, proto().repeated(1, clocks).integer(2, 3));
    assert_eq!(spans(&decode(&file([boot, primary])).unwrap()), [("boot", 60, Some(0))]);
}

#[test]
fn pairs_out_of_order_are_sorted_within_a_compressed_packet_too() {
    let packets = file([
        at(50, event(END, 1, "").integer(42, 9)),
        at(10, event(BEGIN, 1, "first").integer(36, 8)),
        at(50, event(BEGIN, 1, "second").integer(36, 9).integer(42, 8)),
        at(70, event(END, 1, "")),
    ]);
    for bytes in [file([compressed(&packets)]), packets] {
        let trace = decode(&bytes).unwrap();
        assert_eq!(spans(&trace), [("first", 10, Some(40)), ("second", 50, Some(20))]);
        assert_eq!(problems(&trace), []);
        // Flow 9 ends at the end of `first` before it goes on, and so joins nothing.
        let flows = trace.derive::<Flows>();
        assert_eq!(
            flows.rows.iter().map(|flow| flow.id(&trace).unwrap()).collect::<Vec<_>>(),
            ["8"]
        );
        assert_eq!(flows.dangling.as_ref().unwrap().count, 1);
    }
}

#[test]
fn two_tracks_of_one_thread_are_one_lane() {
    let marks = [at(1, event(BEGIN, 1, "work")), at(4, event(END, 2, ""))];
    let trace = decode(&file(marks.into_iter().chain([thread(1, 7, 8), thread(2, 7, 8)]))).unwrap();
    assert_eq!((spans(&trace), problems(&trace)), (vec![("work", 1, Some(3))], vec![]));
}

#[test]
fn a_circle_of_parents_still_finds_its_process() {
    let track = |uuid, parent| proto().integer(1, uuid).integer(5, parent);
    let trace = decode(&file([
        proto().bytes(60, track(1, 2).bytes(3, proto().integer(1, 40).bytes(2, "a.out"))),
        proto().bytes(60, track(2, 1)),
        proto().bytes(60, track(3, 3)),
        at(1, event(INSTANT, 2, "in the circle")),
        at(1, event(INSTANT, 3, "its own parent")),
    ]))
    .unwrap();
    let owner = |name| (named(&trace, name).pid(), named(&trace, name).process_name());
    assert_eq!(
        (owner("in the circle"), owner("its own parent")),
        ((Some(40), Some("a.out")), (None, None))
    );
    assert!(trace.events().all(|event| event.tid() < Some(0) && event.thread_name().is_none()));
}

#[test]
fn a_legacy_event_may_name_its_thread_and_the_begin_that_it_ends() {
    let legacy = |ts, phase: u8, name| {
        let legacy = proto().integer(2, phase.into()).integer(18, 5).integer(19, 6);
        at(ts, proto().bytes(23, name).bytes(6, legacy))
    };
    let marks = [(1, b'B', "a"), (2, b'B', "b"), (3, b'E', "a"), (9, b'E', "b"), (9, b'P', "c")];
    let trace = decode(&file(marks.map(|(ts, phase, name)| legacy(ts, phase, name)))).unwrap();
    assert_eq!(spans(&trace), [("a", 1, Some(2)), ("b", 2, Some(7))]);
    assert_eq!((named(&trace, "a").pid(), named(&trace, "a").tid()), (Some(5), Some(6)));
    assert_eq!(problems(&trace), [(Code::Overlap, 1), (Code::UnsupportedPhase, 1)]);
}

#[test]
fn annotations_are_always_valid_json() {
    let key = |name: &str| proto().bytes(10, name);
    let nested =
        |depth| (1..depth).fold(proto().integer(3, 1), |inner, _| proto().bytes(12, inner));
    let annotations = [
        key("q\"").bytes(6, b"\xff\n"),
        key("json").bytes(9, "{broken"),
        key("empty").bytes(11, proto().integer(3, 1)),
        key("nan").double(5, f64::NAN),
    ];
    let trace = decode(&file([
        at(1, event(INSTANT, 1, "odd").repeated(4, annotations)),
        at(2, event(INSTANT, 1, "deep").bytes(4, nested(128).bytes(10, "k"))),
        at(3, event(INSTANT, 1, "too deep").bytes(4, nested(129).bytes(10, "k"))),
    ]))
    .unwrap();
    let expected = "{\"q\\\"\":\"\u{fffd}\\n\",\"json\":\"{broken\",\"empty\":{},\"nan\":null}";
    assert_eq!((named(&trace, "odd").args().unwrap(), trace.kinds.len()), (expected.into(), 2));
    assert_eq!(problems(&trace), [(Code::BadString, 1), (Code::BadValue, 1), (Code::BadRecord, 1)]);
}

#[test]
fn a_dialect_is_recognised_though_no_query_wants_args() {
    let numbers = [("correlation", 4), ("stream", 7), ("device", 1)];
    let annotations = numbers.map(|(key, number)| proto().bytes(10, key).integer(4, number));
    let kernel = event(BEGIN, 1, "gemm").bytes(22, "kernel").repeated(4, annotations);
    let bytes = file([at(1, kernel), at(2, event(END, 1, ""))]);
    let trace =
        decode_with(&bytes, &DecodeOptions { needs_args: false, ..Default::default() }).unwrap();
    let gemm = named(&trace, "gemm");
    assert_eq!((gemm.kind(), gemm.device(), gemm.stream()), (Kind::Kernel, Some(1), Some(7)));
}

#[test]
fn damage_costs_only_what_it_touches() {
    let sound = file([at(1, event(INSTANT, 1, &"a".repeat(1100)))]);
    let with = |tail: &[u8]| decode(&[&sound, tail].concat()).map(|trace| problems(&trace));
    let twice_packed = file([compressed(&file([compressed(&sound)]))]);
    assert_eq!(with(&twice_packed).unwrap(), [(Code::BadRecord, 1)]);
    assert_eq!(with(b"more").unwrap(), [(Code::TrailingData, 1)]);
    assert_eq!(with(b"\x0a\xff\xff\x01").unwrap(), [(Code::Truncated, 1)]);
    assert_eq!(with(b"\x0a\xff\xff\xff\xff\x01").unwrap_err().code(), Code::TooLarge);
}

#[test]
fn a_first_packet_may_be_longer_than_the_head() {
    let ftrace = proto().bytes(1, vec![0; 5000]).integer(10, 2);
    let trace = decode(&file([ftrace, at(1, event(INSTANT, 1, "a"))])).unwrap();
    assert_eq!((trace.kinds.len(), problems(&trace)), (1, vec![(Code::UnreadData, 1)]));
}

proptest! {
    #![proptest_config(config())]

    /// Most ends are joined as they come, which must give what the reader of JSON does.
    #[test]
    fn pairs_are_those_of_json(marks in prop::collection::vec((any::<bool>(), 0..6u64, 1..3u64), 1..12)) {
        let marks = || marks.iter().copied().enumerate();
        let packet = |(place, (begins, ts, track)): (usize, (bool, u64, u64))| {
            at(1000 * ts, event(if begins { BEGIN } else { END }, track, &place.to_string()))
        };
        let record = |(at, (begins, ts, tid))| match begins {
            true => format!(r#"{{"ph":"B","name":"{at}","ts":{ts},"tid":{tid}}}"#),
            false => format!(r#"{{"ph":"E","ts":{ts},"tid":{tid}}}"#),
        };
        let json = format!("[{}]", marks().map(record).collect::<Vec<_>>().join(","));
        if let Ok(trace) = decode(&file(marks().map(packet))) {
            let expected = decode(json.as_bytes()).unwrap();
            prop_assert_eq!((spans(&trace), problems(&trace)), (spans(&expected), problems(&expected)));
        } else {
            prop_assert!(marks().all(|(_, (begins, ..))| !begins));
        }
    }

    #[test]
    fn damage_is_survived(bytes in corrupted(fixture("perfetto/viewer.pftrace"))) {
        assert_survives(&bytes);
    }
}
