//! Joins begins with their ends.

use crate::assemble::lanes_of_tracks;
use crate::json::{Json, overlay};
use crate::model::{ArgsRef, Draft, Link, Maybe, Record, StrId};
use crate::problem::Code;

/// A begin or an end.
#[derive(Clone, Copy)]
struct Mark {
    lane: u32,
    offset: u64,
    /// Orders the marks of one offset.
    place: u32,
    ts: i64,
    name: Option<StrId>,
    is_end: bool,
    /// The index among the draft's records, or for an end among the ends.
    index: usize,
}

/// The outcome for one lane, as places among its marks.
#[derive(Default)]
struct Pairing {
    pairs: Vec<(usize, usize)>,
    unmatched: Vec<usize>,
    /// Whether all ends matched, and the times agree with the order.
    is_consistent: bool,
}

/// Gives each open begin in `draft` the duration and arguments of its end.
pub(super) fn close(draft: &mut Draft, ends: &[Record]) {
    close_in_order(draft, ends, &[], |_, _| {});
}

/// As [`close`], where records may share an offset: `records_before` says for each end how many of
/// the draft's records precede it. `on_pair` is told the places of each begin and its end.
pub(super) fn close_in_order(
    draft: &mut Draft,
    ends: &[Record],
    records_before: &[u32],
    mut on_pair: impl FnMut(usize, usize),
) {
    let is_begin: Vec<_> =
        draft.labels.iter().map(|label| matches!(label.ph, b'B' | b'b' | b'S')).collect();
    if ends.is_empty() && !is_begin.contains(&true) {
        return;
    }
    let lanes = lanes_of_tracks(&draft.tracks);
    let mark = |(index, record): (usize, &Record), is_end| {
        let name = draft.labels[record.label.index()]
            .name
            .filter(|&name| draft.text(Some(name)) != Some(""));
        Mark {
            lane: lanes[record.track.index()],
            offset: record.offset,
            place: if is_end {
                records_before.get(index).map_or(0, |&count| count)
            } else {
                index as u32
            },
            ts: record.ts,
            name,
            is_end,
            index,
        }
    };
    let is_open = |record: &Record| is_begin[record.label.index()] && record.dur == Maybe::UNKNOWN;
    let begins = draft.records.iter().enumerate().filter(|(_, record)| is_open(record));
    let mut marks: Vec<_> = begins.map(|begin| mark(begin, false)).collect();
    marks.extend(ends.iter().enumerate().map(|end| mark(end, true)));
    marks.sort_by_key(|mark| (mark.lane, mark.offset, mark.place, !mark.is_end));

    let mut latest_by_name = vec![None; draft.strings.strings.len()];
    for lane in marks.chunk_by_mut(|a, b| a.lane == b.lane) {
        let mut pairing = pair(lane, &mut latest_by_name);
        if !pairing.is_consistent {
            lane.sort_by_key(|mark| mark.ts);
            pairing = pair(lane, &mut latest_by_name);
        }
        for (begin, end) in pairing.pairs {
            join(draft, lane[begin].index, &ends[lane[end].index]);
            on_pair(lane[begin].index, lane[end].index);
        }
        for mark in pairing.unmatched.into_iter().map(|at| lane[at]) {
            let code = if mark.is_end { Code::UnmatchedEnd } else { Code::UnclosedBegin };
            draft.problems.report(code, mark.offset);
        }
    }
}

/// `latest_by_name` is all `None` before and after. With that table, an end finds its begin at
/// once, however many other begins are open.
fn pair(marks: &[Mark], latest_by_name: &mut [Option<usize>]) -> Pairing {
    let mut pairing = Pairing { is_consistent: true, ..Pairing::default() };
    // Closed begins stay in `open` until they come to its top.
    let mut open: Vec<usize> = Vec::new();
    let mut is_closed = vec![false; marks.len()];
    let mut earlier_namesake = vec![None; marks.len()];
    for (at, mark) in marks.iter().enumerate() {
        while open.pop_if(|latest| is_closed[*latest]).is_some() {}
        if !mark.is_end {
            pairing.is_consistent &= open.last().is_none_or(|&latest| marks[latest].ts <= mark.ts);
            earlier_namesake[at] =
                mark.name.and_then(|name| latest_by_name[name.index()].replace(at));
            open.push(at);
        } else if let Some(begin) =
            mark.name.map_or(open.last().copied(), |name| latest_by_name[name.index()])
        {
            pairing.is_consistent &= marks[begin].ts <= mark.ts;
            pairing.pairs.push((begin, at));
            is_closed[begin] = true;
            if let Some(name) = marks[begin].name {
                latest_by_name[name.index()] = earlier_namesake[begin];
            }
        } else {
            pairing.is_consistent = false;
            pairing.unmatched.push(at);
        }
    }
    for begin in open.into_iter().filter(|&begin| !is_closed[begin]) {
        pairing.unmatched.push(begin);
        if let Some(name) = marks[begin].name {
            latest_by_name[name.index()] = None;
        }
    }
    pairing
}

/// Gives the begin the duration and arguments of an end that is no earlier.
pub(super) fn join(draft: &mut Draft, begin_index: usize, end: &Record) {
    let mut begin = draft.records[begin_index];
    begin.dur = end.ts.checked_sub(begin.ts).into();
    if begin.dur == Maybe::UNKNOWN {
        draft.problems.report(Code::BadDuration, begin.offset);
    }
    if end.args != ArgsRef::NONE {
        let [base, top] =
            [&begin, end].map(|record| draft.args.whole(record.args, draft.text(record.detail)));
        if base != top {
            let merged = overlay(Json(&base), Json(&top));
            begin.args = draft.args.push(&merged);
        }
    }
    begin.detail = end.detail.or(begin.detail);
    match (begin.link, end.link) {
        (Some(base), Some(top)) => {
            let (top, base) = (draft.links[top.index()], &mut draft.links[base.index()]);
            let choose = |top: Maybe, base: Maybe| top.get().or(base.get()).into();
            *base = Link {
                device: choose(top.device, base.device),
                stream: choose(top.stream, base.stream),
                correlation: choose(top.correlation, base.correlation),
                ..*base
            };
        }
        (base, top) => begin.link = base.or(top),
    }
    draft.records[begin_index] = begin;
}
