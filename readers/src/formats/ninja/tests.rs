use proptest::prelude::*;

use super::*;
use crate::testing::{config, decode};
use crate::{Code, Trace};

/// Lines of a start, an end, the second at which the run began, and an output. The time in the log
/// is that of the command's end.
fn log(lines: &[(u32, u32, u64, &str)]) -> Trace {
    let line = |&(start, end, began, output): &(u32, u32, u64, &str)| {
        let mtime =
            (began > 0).then(|| (1_700_000_000_000 + began * 1000 + u64::from(end)) * 1_000_000);
        format!("{start}\t{end}\t{}\t{output}\t{output}\n", mtime.unwrap_or(0))
    };
    let text = format!("# ninja log v5\n{}", lines.iter().map(line).collect::<String>());
    decode(text.as_bytes()).unwrap()
}

fn runs(trace: &Trace) -> Vec<Option<u32>> {
    trace.get::<BuildSteps>().unwrap().steps.iter().map(|step| step.run).collect()
}

fn codes(trace: &Trace) -> Vec<Code> {
    trace.problems.iter().map(|problem| problem.code).collect()
}

#[test]
fn a_run_starts_at_a_later_clock_an_earlier_end_or_a_repeat() {
    let trace = log(&[(0, 9, 1, "a.o"), (0, 50, 60, "b.o"), (0, 20, 0, "c"), (0, 30, 0, "c")]);
    assert_eq!((runs(&trace), codes(&trace)), ([1, 2, 3, 4].map(Some).to_vec(), vec![]));
}

#[test]
fn an_old_time_on_a_copy_starts_no_run() {
    let trace = log(&[(0, 9, 1, "data.bin"), (0, 50, 9000, "a.o"), (5, 60, 9000, "b.o")]);
    assert_eq!(runs(&trace), [Some(1); 3]);
}

#[test]
fn a_rewritten_log_is_taken_by_its_clock() {
    let head = [(0, 70, 60, "c.o"), (0, 90, 1, "a.o"), (0, 5, 0, "stamp"), (0, 10, 1, "b.o")];
    let trace = log(&[&head[..], &[(0, 80, 99, "a.o")]].concat());
    assert_eq!(runs(&trace), [Some(2), Some(1), None, Some(1), Some(3)]);
    assert_eq!(codes(&trace), [Code::RewrittenLog]);
    assert_eq!(trace.derive::<Schedule>().shares[2], None);
}

#[test]
fn the_critical_path_goes_back_through_the_last_ends() {
    let trace = log(&[
        (0, 10, 0, "b"),
        (0, 10, 0, "a"),
        (12, 12, 0, "z"),
        (12, 30, 0, "c"),
        (31, 40, 0, "d"),
    ]);
    let waits = trace.derive::<Schedule>().waits.iter();
    let path: Vec<_> = waits.map(|wait| (trace.string(wait.step.output), wait.after)).collect();
    assert_eq!(path, [("a", None), ("c", Some((2, true))), ("d", Some((1, false)))]);
}

fn deps_file(version: u32, records: &[Vec<u8>]) -> Vec<u8> {
    [&b"# ninjadeps\n"[..], &version.to_le_bytes(), &records.concat()].concat()
}

fn path(name: &str, id: u32) -> Vec<u8> {
    let mut padded = name.as_bytes().to_vec();
    padded.resize(name.len().next_multiple_of(4), 0);
    [&(padded.len() as u32 + 4).to_le_bytes()[..], &padded, &(!id).to_le_bytes()].concat()
}

fn list(words: &[u32]) -> Vec<u8> {
    let size = (4 * words.len() as u32) | 1 << 31;
    [size].iter().chain(words).flat_map(|word| word.to_le_bytes()).collect()
}

fn inputs_of_first(trace: &Trace) -> Vec<&str> {
    let deps = trace.get::<BuildDeps>().unwrap();
    deps.inputs[0].iter().map(|&input| trace.string(deps.paths[input as usize])).collect()
}

#[test]
fn the_last_list_wins_in_both_versions() {
    for (version, mtime) in [(3, &[7][..]), (4, &[7, 7])] {
        let of = |input| list(&[&[0], mtime, &[input]].concat());
        let records = [path("a.o", 0), path("a.hh", 1), of(1), path("b.hpp", 2), of(2)];
        let trace = decode(&deps_file(version, &records)).unwrap();
        assert_eq!((inputs_of_first(&trace), codes(&trace)), (vec!["b.hpp"], vec![]));
    }
    assert_eq!(decode(&deps_file(5, &[])).unwrap_err().code(), Code::NotATrace);
}

#[test]
fn damage_keeps_what_came_before() {
    for (damaged, code) in [
        (path("b.h", 1), Code::BadRecord),
        (list(&[0, 0, 0, 2]), Code::BadRecord),
        (list(&[2, 0, 0]), Code::BadRecord),
        (list(&[0, 0]), Code::BadRecord),
        ((512u32 << 10).to_le_bytes().to_vec(), Code::BadRecord),
        (list(&[0, 0, 0, 0])[..9].to_vec(), Code::Truncated),
        (vec![1], Code::Truncated),
    ] {
        let records = [path("a.o", 0), path("a.h", 1), list(&[0, 0, 0, 1]), damaged];
        let trace = decode(&deps_file(4, &records)).unwrap();
        assert_eq!((inputs_of_first(&trace), codes(&trace)), (vec!["a.h"], vec![code]));
        assert_eq!(trace.problems[0].first_offset, Some(60));
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn weights_add_up_to_the_busy_time(spans in prop::collection::vec((0..40u32, 0..20u32), 1..30)) {
        let names: Vec<_> = (0..spans.len()).map(|place| place.to_string()).collect();
        let mut lines: Vec<_> =
            spans.iter().zip(&names).map(|(&(start, ms), name)| (start, start + ms, 0, &**name)).collect();
        lines.sort_by_key(|line| line.1);
        let running = |ms| lines.iter().filter(|line| (line.0..line.1).contains(&ms)).count();
        let trace = log(&lines);
        let schedule = trace.derive::<Schedule>();
        let weight: f64 = schedule.shares.iter().flatten().map(|share| share.1).sum();
        prop_assert!((weight - (0..60).filter(|&ms| running(ms) > 0).count() as f64).abs() < 1e-6);
        prop_assert_eq!(schedule.runs[0].serial_ms as usize, (0..60).filter(|&ms| running(ms) == 1).count());
    }
}
