//! A stack machine for pickles of plain data. It has no way to import or call anything.

use foldhash::HashMap;

use super::opcodes::{self, Op};
use super::values::{MOST_VALUES, Value, Values};
use crate::input::{Input, Limits, Window};
use crate::problem::{Code, Problem, ReadError, Result};

#[derive(Default)]
struct Machine {
    values: Values,
    stack: Vec<Value>,
    /// The heights of the stack at its marks.
    marks: Vec<usize>,
    /// Writers number the memo from 0. Any other place goes to `far_memo`, and so allocates nothing.
    memo: Vec<Value>,
    far_memo: HashMap<u32, Value>,
}

/// Why a run of opcodes has ended.
enum Pause {
    /// The next opcode takes this many bytes.
    Needs(usize),
    Done,
    Refused(&'static str),
    Damaged,
}

/// Also returns what was wrong after the pickle's end.
pub(super) fn load(input: &Input, limits: &Limits) -> Result<(Values, Option<Problem>)> {
    let (mut window, mut machine) = (Window::open(input, limits)?, Machine::default());
    let mut wanted = 1;
    loop {
        let bytes = window.peek(wanted)?;
        let is_cut = bytes.len() < wanted;
        let (used, pause) = machine.run(bytes);
        window.consume(used);
        limits.checkpoint(machine.bytes_held())?;
        if machine.values.is_full() {
            let message = format!(
                "the snapshot has over {MOST_VALUES} values; record with a lower max_entries"
            );
            return Err(ReadError::new(Code::TooLarge, message));
        }
        let error = match pause {
            Pause::Done => break,
            Pause::Needs(count) if !is_cut => {
                wanted = count;
                continue;
            }
            Pause::Needs(_) | Pause::Damaged => Code::BadPickle.into(),
            Pause::Refused(name) => {
                let message = format!(
                    "the opcode {name} would build a Python object, which no snapshot holds; nothing \
                     was run. Dump the result of torch.cuda.memory._snapshot() with nothing added"
                );
                ReadError::new(Code::BadPickle, message)
            }
        };
        return Err(error.at(window.offset()));
    }
    machine.values.source_bytes = window.offset();
    let has_more = window.peek(1)?.iter().any(|&byte| byte != 0);
    let flaw = has_more.then_some(Code::TrailingData).or(window.flaw());
    Ok((machine.values, flaw.map(|code| Problem::new(code, None))))
}

/// `None` beyond 64 bits. The bytes are a little-endian two's complement.
fn long(bytes: &[u8]) -> Option<i64> {
    let mut wide = [if bytes.last().is_some_and(|&top| top >= 0x80) { 0xff } else { 0 }; 16];
    wide.get_mut(..bytes.len())?.copy_from_slice(bytes);
    i128::from_le_bytes(wide).try_into().ok()
}

impl Machine {
    fn bytes_held(&self) -> usize {
        self.values.heap_bytes()
            + size_of_val(&*self.stack)
            + size_of_val(&*self.marks)
            + size_of_val(&*self.memo)
            + 16 * self.far_memo.len()
    }

    /// Runs the opcodes that are whole in `bytes`, and returns how many bytes those are.
    fn run(&mut self, bytes: &[u8]) -> (usize, Pause) {
        let mut at = 0;
        loop {
            let rest = &bytes[at..];
            let Some((op, mut length)) = opcodes::parse(rest) else {
                return (at, Pause::Needs(opcodes::LONGEST.min(rest.len() + 1)));
            };
            let mut payload = &rest[..0];
            match op {
                Op::Long(count) | Op::Text(count) | Op::Bytes(count) => {
                    let end = length.saturating_add(usize::try_from(count).unwrap_or(usize::MAX));
                    let Some(whole) = rest.get(length..end) else { return (at, Pause::Needs(end)) };
                    (payload, length) = (whole, end);
                }
                Op::Stop => {
                    self.values.root =
                        self.stack.pop().filter(|root| root.is_dict() && self.marks.is_empty());
                    return (at + length, self.values.root.map_or(Pause::Damaged, |_| Pause::Done));
                }
                Op::Refused(name) => return (at, Pause::Refused(name)),
                _ => {}
            }
            if self.apply(op, payload).is_none() {
                return (at, Pause::Damaged);
            }
            at += length;
        }
    }

    /// `None` if the opcode makes no sense here.
    #[inline(always)]
    fn apply(&mut self, op: Op, payload: &[u8]) -> Option<()> {
        let value = match op {
            Op::Get(place) => {
                *self.memo.get(place as usize).or_else(|| self.far_memo.get(&place))?
            }
            Op::None | Op::Bytes(_) => Value::NONE,
            Op::Bool(truth) => Value::of_bool(truth),
            Op::Integer(number) => self.values.add_integer(number),
            Op::Long(_) => {
                long(payload).map_or(Value::NONE, |number| self.values.add_integer(number))
            }
            Op::Float(number) => self.values.add_float(number),
            Op::Text(_) => self.values.add_text(payload),
            Op::EmptyList | Op::EmptyDict => self.values.add_container(op == Op::EmptyDict),
            Op::Duplicate => *self.stack.last()?,
            Op::Sequence(count) => self.collect(count, false)?,
            Op::Dict => self.collect(None, true)?,
            Op::Append(count) => return self.add_to_container(count, false),
            Op::SetItems(count) => return self.add_to_container(count, true),
            Op::Put(place) => return self.remember(place),
            Op::Pop | Op::PopMark => {
                let start = self.start_of((op == Op::Pop).then_some(1))?;
                self.stack.truncate(start);
                return Some(());
            }
            Op::Mark => {
                self.marks.push(self.stack.len());
                return Some(());
            }
            Op::Framing => return Some(()),
            Op::Stop | Op::Refused(_) | Op::Unknown => return None,
        };
        self.stack.push(value);
        Some(())
    }

    /// Where the top `count` values start, or with `None` those above the mark, which goes.
    fn start_of(&mut self, count: Option<usize>) -> Option<usize> {
        let start = match count {
            Some(count) => self.stack.len().checked_sub(count)?,
            None => self.marks.pop()?,
        };
        // No opcode reaches below a mark.
        self.marks.last().is_none_or(|&mark| mark <= start).then_some(start)
    }

    fn collect(&mut self, count: Option<usize>, is_dict: bool) -> Option<Value> {
        let (start, container) = (self.start_of(count)?, self.values.add_container(is_dict));
        self.values.extend(container, is_dict, &self.stack[start..])?;
        self.stack.truncate(start);
        Some(container)
    }

    fn add_to_container(&mut self, count: Option<usize>, is_dict: bool) -> Option<()> {
        let start = self.start_of(count)?;
        self.values.extend(self.stack[start.checked_sub(1)?], is_dict, &self.stack[start..])?;
        self.stack.truncate(start);
        Some(())
    }

    fn remember(&mut self, place: Option<u32>) -> Option<()> {
        let value = *self.stack.last()?;
        let place = place.map_or(self.memo.len() + self.far_memo.len(), |place| place as usize);
        let is_next = place == self.memo.len();
        match self.memo.get_mut(place) {
            Some(slot) => *slot = value,
            None if is_next => self.memo.push(value),
            None => drop(self.far_memo.insert(place as u32, value)),
        }
        Some(())
    }
}
