//! Builds the trees. Sorted by start, a lane's events are already in pre-order, so that one pass
//! with a stack gives every parent.
//!
//! Pieces of that order are nested in parallel, each as if nothing were open at its start. What is
//! open there matters only to the roots of the piece's first lane, which then get their parents.

use std::ops::Range;

use crate::dialect::Nesting;
use crate::model::{Draft, EventId, Kind, LabelId, Node};
use crate::options::DecodePool;

/// The trees of a trace. `nodes` and `kinds` are indexed by event.
pub(super) struct Forest {
    pub nodes: Vec<Node>,
    pub kinds: Vec<Kind>,
    /// The first start and the last end.
    pub span: Option<(i64, i64)>,
    /// The events that start inside another and end after it.
    pub overlapping: Vec<EventId>,
}

/// The events that may still get children, with their ends.
type Open = Vec<(EventId, i64)>;

/// An event that looks for its parent.
struct Orphan {
    id: EventId,
    ts: i64,
    end: i64,
    is_summary: bool,
}

/// An event that nothing in its own piece holds, and its place once that is known.
struct Root {
    id: EventId,
    parent: Option<EventId>,
    depth: u32,
}

struct Piece {
    /// Of its first lane, if an earlier piece has begun that.
    roots: Vec<Root>,
    /// Where that lane ends, or else the piece.
    roots_end: usize,
    /// What is open at its end.
    open: Open,
    span: (i64, i64),
    overlapping: Vec<EventId>,
}

/// `kinds` is indexed by record, and `order` has the record of each event.
pub(super) fn nest(
    draft: &Draft,
    kinds: &[Kind],
    order: &[u32],
    lanes: &[Range<u32>],
    pool: &DecodePool,
) -> Forest {
    let (count, length) = (order.len(), pool.piece_length(order.len()));
    let (label, last_descendant) = (LabelId::new(0), EventId::new(0));
    let blank = Node { record: 0, label, depth: 0, parent: None, last_descendant };
    let (mut nodes, mut event_kinds) = (pool.filled(blank, count), vec![Kind::Other; count]);
    let source = Source { draft, kinds, order, lanes, nesting: draft.info.family.nesting() };
    let outputs = nodes.chunks_mut(length).zip(event_kinds.chunks_mut(length)).enumerate();
    let mut pieces = pool.map_for(count, outputs.collect(), |(number, (nodes, kinds))| {
        source.nest_piece(number * length, nodes, kinds)
    });

    let (mut open, mut overlapping) = (Open::new(), Vec::new());
    for (number, piece) in pieces.iter_mut().enumerate() {
        for root in &mut piece.roots {
            if open.is_empty() {
                break;
            }
            if source.close_around(&source.orphan(root.id), &mut open, &mut nodes, 0) {
                piece.overlapping.push(root.id);
            }
            (root.parent, root.depth) = (open.last().map(|&(id, _)| id), open.len() as u32);
        }
        let end = count.min((number + 1) * length);
        if piece.roots.is_empty() || piece.roots_end < end {
            close_all(&mut open, &mut nodes, 0, piece.roots_end);
        }
        open.append(&mut piece.open);
        overlapping.append(&mut piece.overlapping);
    }
    close_all(&mut open, &mut nodes, 0, count);
    let outputs = nodes.chunks_mut(length).zip(&pieces).enumerate();
    pool.map_for(count, outputs.collect(), |(number, (nodes, piece))| {
        let (start, mut end) = (number * length, piece.roots_end);
        for root in piece.roots.iter().rev() {
            let tree = &mut nodes[root.id.index() - start..end - start];
            tree[0].parent = root.parent;
            tree.iter_mut().for_each(|node| node.depth += root.depth);
            end = root.id.index();
        }
    });
    overlapping.sort_unstable();
    overlapping.dedup();
    let span = pieces.iter().map(|piece| piece.span).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    Forest { nodes, kinds: event_kinds, span, overlapping }
}

/// `nodes` are those from `start` on, and the trees end before `end`.
fn close_all(open: &mut Open, nodes: &mut [Node], start: usize, end: usize) {
    for (holder, _) in open.drain(..) {
        nodes[holder.index() - start].last_descendant = EventId::new(end - 1);
    }
}

struct Source<'a> {
    draft: &'a Draft,
    kinds: &'a [Kind],
    order: &'a [u32],
    lanes: &'a [Range<u32>],
    nesting: Nesting,
}

impl Source<'_> {
    /// Fills `nodes` and `kinds`, which are those from `start` on.
    fn nest_piece(&self, start: usize, nodes: &mut [Node], kinds: &mut [Kind]) -> Piece {
        let end = start + nodes.len();
        let (mut open, mut roots, mut overlapping) = (Open::new(), Vec::new(), Vec::new());
        let (mut span, mut roots_end) = ((i64::MAX, i64::MIN), start);
        let lanes = &self.lanes[self.lanes.partition_point(|lane| lane.end as usize <= start)..];
        for lane in lanes.iter().take_while(|lane| (lane.start as usize) < end) {
            let places = start.max(lane.start as usize)..end.min(lane.end as usize);
            let is_continued = (lane.start as usize) < start;
            close_all(&mut open, nodes, start, places.start);
            if is_continued {
                roots_end = places.end;
            }
            for place in places {
                let (id, position) = (EventId::new(place), self.order[place]);
                let (record, kind) =
                    (&self.draft.records[position as usize], self.kinds[position as usize]);
                let event = self.orphan(id);
                span = (span.0.min(event.ts), span.1.max(event.end));
                if self.close_around(&event, &mut open, nodes, start) {
                    overlapping.push(id);
                }
                let (parent, depth) = (open.last().map(|&(id, _)| id), open.len() as u32);
                nodes[place - start] = Node {
                    record: position,
                    label: record.label,
                    depth,
                    parent,
                    last_descendant: id,
                };
                kinds[place - start] = kind;
                if !kind.is_device_work() && !event.is_summary {
                    open.push((id, event.end));
                }
                if is_continued && parent.is_none() {
                    roots.push(Root { id, parent, depth });
                }
            }
        }
        Piece { roots, roots_end, open, span, overlapping }
    }

    #[inline(always)]
    fn orphan(&self, id: EventId) -> Orphan {
        let position = self.order[id.index()] as usize;
        let record = &self.draft.records[position];
        let is_summary = self.nesting.summary_kind == Some(self.kinds[position]);
        Orphan { id, ts: record.ts, end: record.end(), is_summary }
    }

    /// Closes the open events that do not hold `event`. Returns whether it overlaps one of them, if
    /// that is worth a warning. `nodes` are those from `start` on.
    #[inline(always)]
    fn close_around(
        &self,
        event: &Orphan,
        open: &mut Open,
        nodes: &mut [Node],
        start: usize,
    ) -> bool {
        let holds = |end: i64| {
            event.ts < end
                && event.end <= end.saturating_add(self.nesting.slack_ns)
                && !event.is_summary
        };
        let mut overlaps = false;
        while let Some((holder, end)) = open.pop_if(|&mut (_, end)| !holds(end)) {
            overlaps |= event.ts < end;
            nodes[holder.index() - start].last_descendant = EventId::new(event.id.index() - 1);
        }
        overlaps && self.nesting.reports_overlaps
    }
}
