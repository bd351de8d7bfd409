//! Property tests: how a file is cut up, and by which path it is read, never changes its rows.

use std::io::Write;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::fields::{Field, RecordFields};
use super::layouts::Layouts;
use super::record_span::starts_with_record;
use crate::json::checked::CheckedValues;
use crate::json::repair::{Repaired, Verdict};
use crate::json::simd::Portable;
use crate::model::{Trace, TraceInfo};
use crate::structure::Flows;
use crate::{DecodeOptions, DecodePool, Input};

fn config() -> Config {
    Config {
        cases: 96,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}

fn decode(bytes: &[u8], options: &DecodeOptions) -> Result<Trace, String> {
    let input = Input::spooled("test.json", bytes).unwrap();
    super::FORMAT.decode(&input, options).map_err(|error| format!("{error:?}"))
}

/// All that the tables show of a trace.
fn rows(trace: Trace) -> Vec<String> {
    let TraceInfo { dialect, metadata, start_ts, end_ts, .. } = &trace.info;
    let mut rows = vec![format!(
        "{:?}",
        (dialect, metadata, start_ts, end_ts, &trace.problems, &trace.derive::<Flows>().dangling)
    )];
    rows.extend(trace.events().map(|event| {
        let place = (
            event.pid(),
            event.tid(),
            event.process_name(),
            event.thread_name(),
            (event.parent().map(|parent| parent.id), event.depth(), event.last_descendant()),
        );
        let times = (
            event.ts(),
            event.dur(),
            event.self_dur(),
            event.launch().map(|launch| launch.id),
            event.device(),
        );
        format!(
            "{:?}",
            (
                event.label().ph,
                event.cat(),
                event.name(),
                event.kind(),
                event.detail(),
                event.args(),
                place,
                times
            )
        )
    }));
    rows.extend(
        trace
            .derive::<Flows>()
            .rows
            .iter()
            .map(|flow| format!("{:?}", (flow.id(&trace), flow.from, flow.to))),
    );
    rows.extend(
        trace.counters.iter().map(|counter| {
            format!("{:?}", (trace.string(counter.series), counter.ts, counter.value))
        }),
    );
    rows
}

fn text() -> impl Strategy<Value = String> {
    prop_oneof![
        "[a-c]",
        "[ -~]{0,40}",
        "\\PC{0,6}",
        "[\\x00-\\x1f\"\\\\]{1,3}",
        Just(r#"},{"ph":"X","ts":1}"#.to_owned())
    ]
}

fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        text().prop_map(Value::from),
        Just(json!(-1.5e-7))
    ];
    // Objects that look like records lead the workers into wrong guesses.
    let decoy = Just(
        json!([{"ph": "X", "ts": 1, "dur": 1}, {"ph": "X", "ts": 2, "dur": 1}, {"ph": "i", "ts": 3}]),
    );
    prop_oneof![4 => leaf, 1 => decoy].prop_recursive(3, 12, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

fn record(phases: &'static str) -> impl Strategy<Value = Value> {
    let cat = prop::sample::select(vec!["kernel", "cuda_runtime", "cpu_op", "é"]);
    let tid = prop_oneof![(0..3).prop_map(Value::from), "[ab]".prop_map(Value::from)];
    (phases, cat, text(), tid, 1..400_000, 0..90_000, 0..4, text(), value()).prop_map(|(ph, cat, name, tid, ts, dur, id, detail, extra)| {
        let args = if id == 0 { json!({"detail": detail}) } else { json!({"correlation": id, "name": detail, "extra": extra}) };
        let name = if ph == "M" { "thread_name".to_owned() } else { name };
        json!({"ph": ph, "cat": cat, "name": name, "pid": 1, "tid": tid, "ts": f64::from(ts) / 1e3, "dur": f64::from(dur) / 1e3, "id": id, "args": args})
    })
}

fn document(records: &[Value], layout: u8) -> Vec<u8> {
    match layout {
        0 => json!({"before": 1, "traceEvents": records, "after": [2]}).to_string(),
        1 => serde_json::to_string_pretty(&json!({"traceEvents": records})).unwrap(),
        2 => json!(records).to_string(),
        _ => records.iter().map(|record| format!("{record}\n")).collect(),
    }
    .into_bytes()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Records with any keys, in any order, some of them twice, and with any white space.
fn odd_record() -> impl Strategy<Value = String> {
    let members = |keys: &[&'static str], value: BoxedStrategy<String>| {
        let member = (prop::sample::select(keys.to_vec()), " {0,1}", value, "( {40})?");
        let member = member
            .prop_map(|(key, before, value, after)| format!("\"{key}\":{before}{value}{after}"));
        prop::collection::vec(member, 0..6).prop_map(|members| format!("{{{}}}", members.join(",")))
    };
    let scalar = prop_oneof![
        3 => "[0-2]|1[0-9]{0,35}(\\.[0-9]{1,3})?(e1)?|\"[ab]{0,2}\"|\"(a{28,34}|\\\\n)\"",
        1 => value().prop_map(|value| value.to_string()),
    ];
    let args = members(&["detail", "device", "Input Dims", "x", "y"], scalar.clone().boxed());
    let keys = ["ph", "cat", "pid", "tid", "name", "ts", "args", "\\u0070h", "x"];
    members(&keys, prop_oneof![3 => scalar, 1 => args].boxed())
}

/// All that the collector reads.
fn meaning(fields: &RecordFields<'_>) -> String {
    use Field::*;
    let values = [Ph, Cat, Pid, Tid, Name, Ts, Dur, Id, Args, Detail, Correlation, Device, Shapes];
    let is_escaped =
        |field: &Field| fields[*field].is_string() && fields[*field].0.contains(&b'\\');
    assert!(fields.escaped || !values.iter().any(is_escaped));
    format!("{:?}", (values.map(|field| fields[field]), fields.arg_count, fields.has_members))
}

#[test]
fn a_layout_serves_other_values_and_many_threads() {
    let record = |number: usize| {
        let args = format!(r#"{{"Input Dims": [[{number}]], "id": {number}}}"#);
        format!(r#"{{"ph": "X", "name": "n{number}", "pid": 1, "tid": {number}, "args": {args}}}"#)
    };
    let (mut layouts, mut checked, mut misses) = (Layouts::default(), CheckedValues::default(), 0);
    for number in 0..1000 {
        let text = format!("{:200}", record(number));
        let mut fields = RecordFields::default();
        if layouts.scan(Portable, &mut checked, text.as_bytes(), 0, &mut fields).is_some() {
            assert_eq!(fields[Field::Tid].integer(), Some(number as i64));
        } else {
            layouts.learn(record(number).as_bytes());
            misses += 1;
        }
    }
    assert!(misses < 30, "{misses}");
}

#[test]
fn the_warning_names_the_limit_on_nesting_and_the_records_after_it_are_kept() {
    let record = r#"{"ph":"X","ts":1,"dur":1,"args":{"a":[[1]]}},"#;
    for opening in [r#"{"a":"#.repeat(100_000), format!(r#"{{"a":[{record}"#).repeat(2000)] {
        let text = format!("[{opening}{record}{}]", record.trim_end_matches(','));
        let trace = decode(text.as_bytes(), &DecodeOptions::default()).unwrap();
        assert_eq!(trace.info.event_count, text.matches("\"ph\"").count());
        let limit = format!("deeper than {} levels", crate::json::MAX_DEPTH);
        assert!(trace.problems.iter().any(|problem| problem.message.contains(&limit)));
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn path_window_threads_and_compression_change_no_row(
        records in prop::collection::vec(record("[XXXXBEbeisftCMP]"), 1..40),
        layout in 0..4u8,
        damage in prop::collection::vec((any::<prop::sample::Index>(), prop::sample::select(b"\"\\,{}[]:N\n\xff".to_vec())), 0..4),
        cut in prop::option::weighted(0.3, any::<prop::sample::Index>()),
        block_bytes in prop_oneof![1..40usize, 200..900usize],
        threads in 2..5usize,
    ) {
        let mut bytes = document(&records, layout);
        for (place, byte) in damage {
            bytes.insert(place.index(bytes.len()), byte);
        }
        bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(bytes.len())));
        let plain = DecodeOptions::default();
        let expected = decode(&bytes, &plain).map(rows);
        let windowed = DecodeOptions { block_bytes, ..plain.clone() };
        let split = DecodeOptions { pool: DecodePool::new(threads), ..windowed.clone() };
        let careful = DecodeOptions { careful_only: true, ..plain };
        for options in [&careful, &windowed, &split] {
            prop_assert_eq!(&decode(&bytes, options).map(rows), &expected);
        }
        prop_assert_eq!(&decode(&gzip(&bytes), &split).map(rows), &expected);
        prop_assert_eq!(&decode(&zstd::encode_all(&bytes[..], 1).unwrap(), &split).map(rows), &expected);
    }

    #[test]
    fn a_learnt_layout_reads_as_the_general_scan_does_whichever_byte_is_damaged(
        odd in prop::collection::vec(odd_record(), 1..6),
        usual in record("[Xi]"),
        byte in prop::sample::select(b"\"\\,{}[]:0.e \n\xff".to_vec()),
    ) {
        let (mut layouts, mut checked) = (Layouts::default(), CheckedValues::default());
        let records: Vec<_> = [serde_json::to_string_pretty(&usual).unwrap()].into_iter().chain(odd).collect();
        records.iter().for_each(|record| layouts.learn(record.as_bytes()));
        let mut hits = 0;
        for record in &records {
            for place in (0..=record.len()).rev() {
                let mut text = format!("{record}{:40}", "").into_bytes();
                text[place] = byte;
                let (mut learnt, mut general) = (RecordFields::default(), RecordFields::default());
                if let Some(end) = layouts.scan(Portable, &mut checked, &text, 0, &mut learnt) {
                    prop_assert_eq!(general.scan(Portable, &text, 0), Some(end));
                    prop_assert_eq!(meaning(&learnt), meaning(&general));
                    hits += 1;
                }
            }
        }
        prop_assert!(hits > 0);
    }

    #[test]
    fn a_verdict_is_what_a_read_from_there_would_find(
        pieces in prop::collection::vec((prop::sample::select(vec![r#"{"a":"#, r#"{"ph":"X","b":"#, "[", "1}", "}", "]", r#""{","#, "1,"]), 1..70usize), 1..12),
    ) {
        let text: String = pieces.iter().map(|(piece, count)| piece.repeat(*count)).collect();
        let (mut outer, mut inner) = (Repaired::default(), Repaired::default());
        outer.read(text.as_bytes()).ok();
        for (at, verdict) in outer.verdicts {
            let expected = if let Verdict::Broken(error) = verdict { Err(error) } else { Ok(false) };
            prop_assert_eq!(starts_with_record(&text.as_bytes()[at as usize..], &mut inner), expected);
        }
    }

    #[test]
    fn valid_input_agrees_with_serde_json(records in prop::collection::vec(record("X"), 1..20), layout in 0..4u8) {
        let trace = decode(&document(&records, layout), &DecodeOptions::default()).unwrap();
        prop_assert_eq!(trace.info.event_count, records.len());
        for event in trace.events() {
            let record = &records[event.position()];
            let nanos = |key: &str| (record[key].as_f64().unwrap() * 1e3).round() as i64;
            prop_assert_eq!((event.name(), event.cat()), (record["name"].as_str(), record["cat"].as_str()));
            prop_assert_eq!((event.ts(), event.dur()), (nanos("ts"), Some(nanos("dur"))));
            prop_assert_eq!(&serde_json::from_str::<Value>(&event.args().unwrap()).unwrap(), &record["args"]);
            prop_assert_eq!(event.detail(), record["args"]["detail"].as_str().filter(|detail| !detail.is_empty()));
        }
    }

    #[test]
    fn the_scanner_accepts_what_serde_json_does(value in value(), place in any::<prop::sample::Index>(), byte in any::<u8>()) {
        let mut bytes = json!([value]).to_string().into_bytes();
        let place = 1 + place.index(bytes.len() - 1);
        bytes[place] = byte;
        let end = crate::json::scan::value(crate::json::simd::Portable, &bytes, 0, 0, &mut false);
        let accepted = end == Some(bytes.trim_ascii_end().len());
        // serde_json refuses numbers beyond a double, which are valid all the same.
        let verdict = serde_json::from_slice::<Value>(&bytes).map_err(|error| error.to_string());
        prop_assert_eq!(accepted, verdict.as_ref().err().is_none_or(|error| error.contains("out of range")));
    }
}
