//! The ranges that a program starts and ends by a handle, in NVTX and ROCTx. Unlike those that it
//! pushes and pops, they need not nest.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::model::{AsyncLane, Draft, Kind, Label, RawId, Track};

#[derive(Clone, Copy)]
pub(super) struct FreeRange {
    /// Its place among the draft's records.
    pub record: usize,
    pub ends_on_another_thread: bool,
}

/// Makes an async span of each range that does not fit into its thread's tree, where it would take
/// calls away from the ranges that do. `kinds` is indexed by record.
pub(super) fn set_apart(draft: &mut Draft, kinds: &[Kind], free: &[FreeRange]) {
    if free.is_empty() {
        return;
    }
    let mut threads = HashMap::<_, Vec<Span>>::default();
    for (index, (record, kind)) in draft.records.iter().zip(kinds).enumerate() {
        if matches!(kind, Kind::Annotation | Kind::Op) {
            let span = (record.ts.into(), record.end().into(), index);
            threads.entry(record.track).or_default().push(span);
        }
    }
    let mut crosses = vec![false; kinds.len()];
    threads.into_values().flat_map(crossing).for_each(|index| crosses[index] = true);
    for range in free.iter().filter(|range| range.ends_on_another_thread || crosses[range.record]) {
        let record = draft.records[range.record];
        let id = RawId::Number(range.record as i64);
        let async_lane = Some(AsyncLane { cat: None, scope: None, id, process: None });
        let track = draft.track(Track { async_lane, ..draft.tracks[record.track.index()] });
        let Label { cat, name, .. } = draft.labels[record.label.index()];
        let label = draft.label_of_ids(b'b', cat, name);
        let record = &mut draft.records[range.record];
        (record.track, record.label) = (track, label);
    }
}

/// The start, end and record of a range. The times are wide so that any can be negated.
type Span = (i128, i128, usize);

/// The records of the spans that overlap another in part; some are listed twice.
fn crossing(spans: Vec<Span>) -> Vec<usize> {
    let mirrored = spans.iter().map(|&(start, end, record)| (-end, -start, record)).collect();
    [outlasting(spans), outlasting(mirrored)].concat()
}

/// The records of the spans that start inside another and end after it.
fn outlasting(mut spans: Vec<Span>) -> Vec<usize> {
    // Of spans that start together the longest comes first, so that none outlasts an earlier one.
    spans.sort_unstable_by_key(|&(start, end, _)| (start, -end));
    let (mut open_ends, mut found) = (BTreeSet::new(), Vec::new());
    for (start, end, record) in spans {
        while open_ends.first().is_some_and(|&first| first <= start) {
            open_ends.pop_first();
        }
        if open_ends.first().is_some_and(|&first| first < end) {
            found.push(record);
        }
        open_ends.insert(end);
    }
    found
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::config())]

        #[test]
        fn the_sweep_finds_what_comparing_all_pairs_finds(
            ranges in prop::collection::vec((0..12i128, 0..8i128), 0..8),
        ) {
            let span = |(record, (start, dur))| (start, start + dur, record);
            let spans: Vec<Span> = ranges.into_iter().enumerate().map(span).collect();
            let leads = |a: &Span, b: &Span| a.0 < b.0 && b.0 < a.1 && a.1 < b.1;
            let crosses = |a: &&Span| spans.iter().any(|b| leads(a, b) || leads(b, a));
            let expected: BTreeSet<_> = spans.iter().filter(crosses).map(|span| span.2).collect();
            prop_assert_eq!(BTreeSet::from_iter(crossing(spans)), expected);
        }
    }
}
