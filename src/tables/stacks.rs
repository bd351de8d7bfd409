//! Paths from the root of a tree, each distinct one kept once, and the table of call stacks.

use std::sync::OnceLock;

use tracesql_readers::{Event, EventId, Kind, StrId, Trace};

use super::definition::{Define, OfEvents, Row, Table};

/// The text of a stack loses outer frames beyond this, or a deep tree would take quadratic room.
const MAX_STACK_BYTES: usize = 32 << 10;
const SEPARATOR: &str = " > ";

/// A stack is a number; `None` is the empty one.
pub(super) struct Stacks<F> {
    /// By stack: the stack below its last frame, and that frame.
    links: Vec<(Option<u32>, F)>,
    numbers: foldhash::HashMap<(Option<u32>, F), u32>,
}

impl<F: Copy + Eq + std::hash::Hash> Stacks<F> {
    pub fn new() -> Self {
        Self { links: Vec::new(), numbers: Default::default() }
    }

    pub fn push(&mut self, stack: Option<u32>, frame: F) -> u32 {
        *self.numbers.entry((stack, frame)).or_insert_with(|| {
            self.links.push((stack, frame));
            self.links.len() as u32 - 1
        })
    }

    /// The frames, outermost first.
    pub fn text<'a>(&self, stack: u32, most_frames: usize, name: impl Fn(F) -> &'a str) -> String {
        let (mut names, mut length) = (Vec::new(), 0);
        for stack in std::iter::successors(Some(stack), |&stack| self.links[stack as usize].0) {
            let name = name(self.links[stack as usize].1);
            length += name.len() + SEPARATOR.len();
            if length > MAX_STACK_BYTES && !names.is_empty() || names.len() == most_frames {
                names.push("…");
                break;
            }
            names.push(name);
        }
        names.reverse();
        names.join(SEPARATOR)
    }
}

/// Made only if a column asks for it.
#[derive(Default)]
struct CallStacks(OnceLock<Walk>);

struct Walk {
    stacks: Stacks<Option<StrId>>,
    /// By event, for those that hold or launch others: the stack that ends with it, and the
    /// innermost line of Python in that.
    through: Vec<(u32, Option<StrId>)>,
}

impl OfEvents for CallStacks {
    fn event_id(&self, _: &Trace, index: usize) -> EventId {
        EventId::new(index)
    }
}

/// In a Clang trace the name only says what sort of work it is.
fn frame(event: Event<'_>) -> Option<StrId> {
    event
        .detail_id()
        .filter(|_| matches!(event.kind(), Kind::Source | Kind::Instantiation))
        .or(event.label().name)
}

impl Walk {
    fn new(trace: &Trace) -> Self {
        // PyTorch names a frame `file(line): function`, and built-ins and modules otherwise.
        let is_line = trace.per_label(|name| name.contains("): ") || name.starts_with('$'));
        let mut walk =
            Self { stacks: Stacks::new(), through: Vec::with_capacity(trace.kinds.len()) };
        for event in trace.events() {
            let above = event.parent().map(|parent| walk.through[parent.id.index()]);
            let is_needed = event.last_descendant() != event.id || event.kind() == Kind::Runtime;
            let stack = if is_needed {
                walk.stacks.push(above.map(|(stack, _)| stack), frame(event))
            } else {
                0
            };
            let line = event
                .label()
                .name
                .filter(|_| event.kind() == Kind::Python && is_line[event.label_index()]);
            walk.through.push((stack, line.or(above.and_then(|(_, line)| line))));
        }
        walk
    }
}

fn walk<'a>(row: &Row<'a, CallStacks>) -> &'a Walk {
    row.state.0.get_or_init(|| Walk::new(row.trace))
}

fn above(row: &Row<'_, CallStacks>) -> Option<(u32, Option<StrId>)> {
    let event = row.event();
    let caller = if event.kind().is_device_work() { event.launch() } else { event.parent() };
    Some(walk(row).through[caller?.id.index()])
}

pub(super) fn table() -> Table {
    Define::new("_call_stacks", "One row per event.", |_, trace| {
        (CallStacks::default(), trace.kinds.len())
    })
    .with(|table| table.rows_per_megabyte = 4000)
    .id()
    .kind()
    .text("name", "Its own frame.", |row| row.text(frame(row.event())))
    .times()
    .value("self_dur", "As in `events`.", |row| row.event().self_dur())
    .keyed_text(
        "stack",
        "The frames above it.",
        |row| Some(above(row)?.0),
        |row, stack| {
            walk(row).stacks.text(stack, usize::MAX, |frame| row.text(frame).unwrap_or_default())
        },
    )
    .text("python_line", "The innermost line of Python among them.", |row| row.text(above(&row)?.1))
    .done()
}
