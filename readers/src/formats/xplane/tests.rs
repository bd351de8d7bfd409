use proptest::prelude::*;

use super::made::Stat::{Bytes, Number, Reference, Text};
use super::made::{Plane, space};
use crate::protobuf::Proto;
use crate::testing::{config, decode, decode_with, gzip, named, problems};
use crate::{Code, DecodeOptions, DecodePool, Kind, Limits, Trace};

fn host(names: &[&str]) -> Plane {
    let mut plane = Plane::new("/host:CPU");
    let event = |(ts, name): (i64, &&str)| {
        plane.event(name, 10 * ts, 5, &[("correlation_id", Number(ts as u64))])
    };
    let events: Vec<_> = (0..).zip(names).map(event).collect();
    plane.line(-7, "main", &events)
}

fn kinds(trace: &Trace) -> Vec<Kind> {
    trace.events().filter(|event| event.cat().is_none()).map(|event| event.kind()).collect()
}

#[test]
fn both_ends_of_an_event_are_rounded_down() {
    let mut plane = Plane::new("/host:CPU");
    let events = [("a", [1999, 1001]), ("early", [-1, 1])].map(|(name, times)| {
        let start = plane.event_type(name, &[]);
        plane.event_of(start, times, &[])
    });
    let trace = decode(&space([plane.line_at(-7, "main", 100, &events)]).0).unwrap();
    let (a, early) = (named(&trace, "a"), named(&trace, "early"));
    assert_eq!((a.ts(), a.dur(), early.ts(), early.dur()), (101, Some(2), 99, Some(1)));
    assert_eq!((a.pid(), a.tid(), a.thread_name()), (Some(701), Some(-7), Some("main")));
}

#[test]
fn own_stats_override_those_of_the_metadata_and_bytes_are_left_out() {
    let mut plane = Plane::new("/host:CPU");
    let start = plane.event_type("a", &[("x", Number(1)), ("y", Text("\"")), ("raw", Bytes(b"z"))]);
    let event = plane.event_of(start, [0, 0], &[("x", Reference("shared"))]);
    let trace = decode(&space([plane.line(1, "main", &[event])]).0).unwrap();
    assert_eq!(named(&trace, "a").args().unwrap(), r#"{"x":"shared","y":"\""}"#);
}

#[test]
fn aggregates_and_impossible_times_are_counted() {
    let mut plane = Plane::new("/host:CPU");
    let aggregate = plane.event_type("sum", &[]).integer(5, 3);
    let events = [
        aggregate,
        plane.event("late", 9, 0, &[]),
        plane.event("long", 0, 9, &[]),
        plane.event("back", 1, -1, &[]),
    ];
    let trace = decode(&space([plane.line_at(1, "main", i64::MAX - 5, &events)]).0).unwrap();
    let rows: Vec<_> = trace.events().map(|event| (event.name().unwrap(), event.dur())).collect();
    assert_eq!(rows, [("long", None), ("back", None)]);
    assert_eq!(
        problems(&trace),
        [(Code::UnsupportedPhase, 1), (Code::BadTime, 1), (Code::BadDuration, 2)]
    );
}

#[test]
fn kinds_on_a_gpu() {
    let expected = [
        ("CopyHostToDevice", Kind::MemcpyH2d),
        ("CopyDeviceToHost", Kind::MemcpyD2h),
        ("MemcpyD2D", Kind::MemcpyD2d),
        ("MemcpyP2P", Kind::MemcpyD2d),
        ("MemcpyOther", Kind::Memcpy),
        ("Memset 4", Kind::Memset),
        ("copy_fusion", Kind::Kernel),
    ];
    let mut plane = Plane::new("/device:GPU:3");
    let mut events: Vec<_> =
        (0..).zip(expected).map(|(ts, (name, _))| plane.event(name, ts, 1, &[])).collect();
    events.push(plane.event("custom", 20, 1, &[("hlo_op", Text("all-gather-start.1"))]));
    let derived = plane.event("jit_f", 0, 30, &[]);
    let plane = plane.line(1, "Stream #16(Kernel)", &events).line(2, "XLA Modules", &[derived]);
    let trace = decode(&space([plane]).0).unwrap();
    assert_eq!(
        kinds(&trace),
        [&expected.map(|(_, kind)| kind)[..], &[Kind::Collective, Kind::DeviceAnnotation]].concat()
    );
    let kernel = named(&trace, "copy_fusion");
    assert_eq!((kernel.pid(), kernel.device(), kernel.stream()), (Some(4), Some(3), Some(16)));
}

#[test]
fn a_tpus_control_flow_is_not_work_and_its_own_clock_counts() {
    let mut plane = Plane::new("/device:TPU:0");
    let times = [("device_offset_ps", Number(7000)), ("device_duration_ps", Number(2000))];
    let events = [
        plane.event("while.1", 0, 50, &[("hlo_category", Text("while"))]),
        plane.event("fusion.2", 1, 1, &times),
    ];
    let trace = decode(&space([plane.line(1, "XLA Ops", &events)]).0).unwrap();
    assert_eq!(kinds(&trace), [Kind::DeviceAnnotation, Kind::Kernel]);
    let op = named(&trace, "fusion.2").op().unwrap();
    assert_eq!((op.name(), op.ts(), op.dur()), (Some("fusion.2"), 7, Some(2)));
    assert_eq!(trace.get::<crate::xla::Hlo>().unwrap().runs.len(), 1);
}

#[test]
fn the_description_comes_from_stats_and_messages_are_hints() {
    let mut other = Plane::new("Syscalls");
    let event = other.event("read", 0, 1, &[]);
    let planes = [
        other.line(1, "a", &[event]),
        Plane::new("/device:GPU:0").stats(&[("gpu_device_name", Reference("NVIDIA H100"))]),
        Plane::new("Task Environment").stats(&[("profile_start_time", Number(17))]),
    ];
    let trace =
        decode(&gzip(&space(planes).bytes(2, "full").bytes(3, "x").bytes(4, "a").bytes(4, "b").0))
            .unwrap();
    let info = &trace.info;
    assert_eq!(
        (info.device.as_deref(), info.host.as_deref(), info.base_time_ns),
        (Some("NVIDIA H100"), Some("a"), Some(17))
    );
    assert_eq!(problems(&trace), [(Code::ProfilerMessage, 2)]);
    assert_eq!(trace.problems[0].message, "the profiler said: full");
    let read = named(&trace, "read");
    assert_eq!(
        (read.kind(), read.pid(), read.process_name()),
        (Kind::Other, Some(-2), Some("Syscalls"))
    );
}

#[test]
fn a_damaged_event_costs_only_itself() {
    let mut plane = Plane::new("/host:CPU");
    let events = [Proto(vec![0x22, 0x7f]), plane.event("kept", 0, 1, &[])];
    let trace = decode(&space([plane.line(1, "main", &events)]).0).unwrap();
    assert_eq!((trace.info.event_count, problems(&trace)), (1, vec![(Code::BadRecord, 1)]));
}

#[test]
fn other_protobufs_are_refused() {
    let refusal =
        |proto: Proto| decode(&Proto::default().bytes(1, proto).0).unwrap_err().to_string();
    let hlo_module = Proto::default().bytes(1, "jit_f").bytes(2, "main");
    assert!(refusal(hlo_module).contains("no format"));
    assert!(decode(b"\n\x20@@P1 text").unwrap_err().to_string().contains("no format"));
}

#[test]
fn shared_text_counts_against_the_memory_limit() {
    let (mut plane, text) = (Plane::new("/host:CPU"), "x".repeat(10_000));
    let events = vec![plane.event("a", 0, 1, &[("s", Reference(&text))]); 1000];
    let options = DecodeOptions {
        limits: Limits { memory: 1 << 20, ..Limits::default() },
        ..DecodeOptions::default()
    };
    let refusal = decode_with(&space([plane.line(1, "main", &events)]).0, &options).unwrap_err();
    assert_eq!(refusal.code(), Code::TooLarge);
}

#[test]
fn threads_and_blocks_do_not_change_the_rows() {
    let bytes = space([host(&["a", "b", "c"].repeat(40))]).0;
    let rows = |options: &DecodeOptions| -> Vec<_> {
        let trace = decode_with(&bytes, options).unwrap();
        trace
            .events()
            .map(|event| {
                format!("{:?}", (event.name(), event.ts(), event.correlation(), event.args()))
            })
            .collect()
    };
    let split =
        DecodeOptions { pool: DecodePool::new(3), block_bytes: 50, ..DecodeOptions::default() };
    assert_eq!(rows(&split), rows(&DecodeOptions::default()));
    assert_eq!(rows(&split).len(), 120);
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_cut_file_keeps_its_whole_planes_and_says_so(place: prop::sample::Index) {
        let (first, second) = (space([host(&["a", "b"])]).0, space([host(&["c"])]).0);
        let whole = [&first[..], &second].concat();
        let length = 1 + place.index(whole.len() - 1);
        match decode(&whole[..length]) {
            Ok(trace) => {
                let cut = if length > first.len() { vec![(Code::Truncated, 1)] } else { vec![] };
                prop_assert_eq!((trace.info.event_count, problems(&trace)), (2, cut));
                prop_assert!(length >= first.len());
            }
            Err(_) => prop_assert!(length < first.len()),
        }
    }
}
