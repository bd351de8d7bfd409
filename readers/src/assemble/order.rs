//! Puts the records in the order of the events: by lane, and within a lane by start.

use std::ops::Range;

use rayon::prelude::*;

use crate::model::{Draft, Kind, Record, Thread};
use crate::options::DecodePool;

#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
struct Key {
    ts: i64,
    record: u32,
}

/// Returns the record of each event, and the events of each lane. `kinds` is indexed by record.
/// `in_file_order` skips the sort, and so suits only a file of device work, which has no children.
pub(super) fn of_events(
    draft: &Draft,
    threads: &[Thread],
    kinds: &[Kind],
    in_file_order: bool,
    pool: &DecodePool,
) -> (Vec<u32>, Vec<Range<u32>>) {
    let (records, nesting) = (&draft.records[..], draft.info.family.nesting());
    // Before the keys, so that they and the sort's scratch leave one gap, which the trees can fill.
    let mut in_order = Vec::with_capacity(records.len());
    let (mut keys, lanes) = if let Some(kind_apart) = nesting.kind_apart {
        let own_threads = own_threads(threads);
        by_lane(records, 2 * threads.len(), pool, |index, record| {
            2 * own_threads[record.track.index()] + usize::from(kinds[index] == kind_apart)
        })
    } else {
        by_lane(records, threads.len(), pool, |_, record| {
            threads[record.track.index()].lane as usize
        })
    };
    let order = |a: &Key, b: &Key| {
        ({ a.ts }).cmp(&{ b.ts }).then_with(|| {
            let end = |key: &Key| records[key.record as usize].end();
            let in_file = a.record.cmp(&b.record);
            end(b).cmp(&end(a)).then(if nesting.is_parent_last {
                in_file.reverse()
            } else {
                in_file
            })
        })
    };
    let mut rest = &mut keys[..];
    let unsorted = lanes.iter().filter_map(|lane| rest.split_off_mut(..lane.len()));
    let unsorted = unsorted.filter(|lane| lane.len() > 1 && !in_file_order);
    // Writers give a few sorted stretches, which a stable sort only has to merge.
    pool.map_for(records.len(), unsorted.collect(), |lane: &mut [Key]| {
        if nesting.is_parent_last {
            put_parents_first(lane);
        }
        match pool.threads_for(lane.len()) {
            Some(_) => lane.par_sort_by(order),
            None => lane.sort_by(order),
        }
    });
    match pool.threads_for(keys.len()) {
        Some(pool) => pool.install(|| in_order.par_extend(keys.par_iter().map(|key| key.record))),
        None => in_order.extend(keys.iter().map(|key| key.record)),
    }
    (in_order, lanes)
}

/// For each track, the first track of the same thread: Clang's async includes lie on their thread.
fn own_threads(threads: &[Thread]) -> Vec<usize> {
    let mut first = foldhash::HashMap::default();
    threads
        .iter()
        .enumerate()
        .map(|(index, thread)| *first.entry((thread.pid, thread.tid)).or_insert(index))
        .collect()
}

/// A counting sort, which keeps file order within each lane.
fn by_lane(
    records: &[Record],
    lane_count: usize,
    pool: &DecodePool,
    lane_of: impl Fn(usize, &Record) -> usize + Sync,
) -> (Vec<Key>, Vec<Range<u32>>) {
    // Each piece has a count for every lane, so there are few pieces where there are many lanes.
    let length = pool.piece_length(records.len()).max(16 * lane_count);
    let pieces = || records.chunks(length).zip((0..).step_by(length));
    let counts = pool.map_for(records.len(), pieces().collect(), |(piece, start)| {
        let mut counts = vec![0u32; lane_count];
        piece.iter().zip(start..).for_each(|(record, index)| counts[lane_of(index, record)] += 1);
        counts
    });
    let mut keys = pool.filled(Key::default(), records.len());
    let mut rooms: Vec<_> = counts.iter().map(|_| Vec::with_capacity(lane_count)).collect();
    let (mut rest, mut lanes, mut end) = (&mut keys[..], Vec::with_capacity(lane_count), 0);
    for lane in 0..lane_count {
        let start = end;
        for (rooms, counts) in rooms.iter_mut().zip(&counts) {
            rooms.push(rest.split_off_mut(..counts[lane] as usize).unwrap_or_default().iter_mut());
            end += counts[lane];
        }
        lanes.push(start..end);
    }
    pool.map_for(records.len(), pieces().zip(rooms).collect(), |((piece, start), mut rooms)| {
        for (record, index) in piece.iter().zip(start..) {
            if let Some(key) = rooms[lane_of(index, record)].next() {
                *key = Key { ts: record.ts, record: index as u32 };
            }
        }
    });
    (keys, lanes)
}

/// Sorts a lane in one pass if each event follows all that lie within it, as Clang's do.
fn put_parents_first(lane: &mut [Key]) {
    // For each tree so far its start, and its first and last place; and for each place the next.
    let (mut trees, mut next) = (Vec::<(i64, usize, usize)>::new(), vec![0; lane.len()]);
    for (place, key) in lane.iter().enumerate() {
        let (mut first_child, mut last) = (None, None);
        while let Some((_, first, end)) = trees.pop_if(|tree| tree.0 >= key.ts) {
            next[end] = first_child.replace(first).unwrap_or(0);
            last.get_or_insert(end);
        }
        next[place] = first_child.unwrap_or(0);
        trees.push((key.ts, place, last.unwrap_or(place)));
    }
    trees.array_windows().for_each(|[before, tree]| next[before.2] = tree.1);
    let places =
        std::iter::successors(trees.first().map(|tree| tree.1), |&place| Some(next[place]));
    let sorted: Vec<_> = places.take(lane.len()).map(|place| lane[place]).collect();
    lane.copy_from_slice(&sorted);
}
