//! The fast path: reads a record that is laid out like an earlier one.
//!
//! A file has a few dozen layouts. The text between one value and the next is kept in a trie, and
//! text that equals checked text needs no check, so only the values are scanned.

use std::ops::Range;

use super::fields::{Field, RecordFields};
use crate::json::checked::CheckedValues;
use crate::json::simd::{CHUNK, Simd};
use crate::json::{Json, scan};

/// With more steps the trie starts afresh.
const MAX_STEPS: usize = 2048;
const MAX_VALUES: usize = 100;
/// The most steps that can follow one step.
const MAX_BRANCHES: usize = 24;
/// These fields have few values, which are matched as text until a step has too many branches.
const CONSTANTS: [Field; 4] = [Field::Ph, Field::Cat, Field::Pid, Field::Tid];
const MAX_BRANCHES_BY_CONSTANT: usize = 16;
/// One record in this many can be learnt, so a file with a new layout in each stays quick.
const RECORDS_PER_LESSON: u32 = 64;
const MAX_CREDIT: u32 = 64 * RECORDS_PER_LESSON;

const NO_STEP: u16 = u16::MAX;

/// Some text to expect, and what follows it.
#[derive(Clone, Copy)]
struct Step {
    text: [u8; CHUNK],
    /// A bit for each byte of `text` that counts.
    mask: u32,
    length: u8,
    then: Then,
    field: Field,
    /// Which brace of `args` is in `text`, and where.
    brace: (Brace, u8),
    /// The first of the steps that can follow; after the end of a record, its [`Ending`].
    next: u16,
    /// The step to try if `text` is not there.
    other: u16,
}

/// For a value, the sort that it was in the record that was learnt.
#[derive(Clone, Copy, PartialEq)]
enum Then {
    Text,
    Number,
    String,
    Value,
    ValueInArgs,
    End,
}

#[derive(Clone, Copy)]
enum Brace {
    Opening,
    Closing,
    None,
}

/// What all records that end with one step have in common.
struct Ending {
    /// By the place in [`CONSTANTS`]; empty for one that is scanned, or absent.
    constants: [Box<[u8]>; 4],
    /// A bit for each field that they have.
    filled: u32,
    arg_count: usize,
    has_members: bool,
    escaped: bool,
}

pub struct Layouts {
    /// The first is also the first to be tried.
    steps: Vec<Step>,
    endings: Vec<Ending>,
    credit: u32,
}

impl Default for Layouts {
    fn default() -> Self {
        Self { steps: Vec::new(), endings: Vec::new(), credit: MAX_CREDIT }
    }
}

impl Layouts {
    /// As [`RecordFields::scan`], but `None` also for a valid record of another layout. `fields` may
    /// hold the last record that this has read, but not what a failure has left.
    #[inline(always)]
    pub fn scan<'a>(
        &'a self,
        simd: impl Simd,
        checked: &mut CheckedValues,
        text: &'a [u8],
        mut at: usize,
        fields: &mut RecordFields<'a>,
    ) -> Option<usize> {
        let (steps, mut index, mut braces, mut escaped) = (&self.steps[..], 0, [0; 3], false);
        loop {
            let chunk = text.get(at..)?.first_chunk()?;
            let mut step = steps.get(index)?;
            while !simd.equal(chunk, &step.text) & step.mask != 0 {
                step = steps.get(usize::from(step.other))?;
            }
            braces[step.brace.0 as usize] = at + usize::from(step.brace.1);
            let start = at + usize::from(step.length);
            index = usize::from(step.next);
            at = match step.then {
                Then::Number if let Some(end) = scan::short_number(simd, text, start) => end,
                Then::String if scan::byte(text, start) == b'"' => {
                    scan::string(simd, text, start, &mut escaped)?
                }
                Then::Text => {
                    at = start;
                    continue;
                }
                Then::End => {
                    self.endings[index].fill(fields, escaped);
                    if let [opening @ (1..), closing, _] = braces {
                        fields[Field::Args] = Json(&text[opening..=closing]);
                    }
                    return Some(start);
                }
                Then::ValueInArgs if scan::byte(text, start) == b'[' => simd.apart(
                    #[inline(always)]
                    || checked.array(simd, text, start),
                )?,
                // At the depth of `args`, whatever the field: to refuse is always safe.
                _ => simd.apart(
                    #[inline(always)]
                    || scan::value(simd, text, start, 2, &mut escaped),
                )?,
            };
            fields[step.field] = Json(&text[start..at]);
        }
    }

    /// Counts records that were read, by whichever path.
    pub fn earn(&mut self, records: u32) {
        self.credit = self.credit.saturating_add(records).min(MAX_CREDIT);
    }

    /// `record` is the whole text of a valid object. A layout that is rare or long is left out.
    #[cold]
    pub fn learn(&mut self, record: &[u8]) {
        let Some(credit) = self.credit.checked_sub(RECORDS_PER_LESSON) else { return };
        self.credit = credit;
        if self.steps.len() >= MAX_STEPS {
            self.steps.clear();
            self.endings.clear();
        }
        Lesson::of(record).and_then(|lesson| self.add(lesson));
    }

    /// Follows the record through the trie as [`Self::scan`] would, and adds the steps that it lacks.
    fn add(&mut self, mut lesson: Lesson<'_>) -> Option<()> {
        let (mut at, mut previous) = (0, None);
        loop {
            let first = previous.map_or(0, |previous: usize| self.steps[previous].next.into());
            let exists = |index: &usize| *index < self.steps.len();
            let after = |&index: &usize| Some(self.steps[index].other.into()).filter(exists);
            let branches: Vec<_> =
                std::iter::successors(Some(first).filter(exists), after).collect();
            let fits = |&index: &usize| {
                let step = &self.steps[index];
                lesson.record[at..].starts_with(&step.text[..step.length.into()])
            };
            let known = branches.iter().copied().find(fits);
            let mut index = known.unwrap_or(self.steps.len());
            if known.is_none() {
                if branches.len() >= MAX_BRANCHES || index >= MAX_STEPS {
                    return None;
                }
                let is_crowded = branches.len() >= MAX_BRANCHES_BY_CONSTANT;
                lesson.keeps_constants &= !is_crowded;
                self.steps.push(lesson.step_at(at));
                if let Some(&last) = branches.last() {
                    self.steps[last].other = index as u16;
                } else if let Some(previous) = previous {
                    self.steps[previous].next = index as u16;
                }
                if is_crowded {
                    index = self.put_first(branches[0], branches[branches.len() - 1]);
                }
            }
            at += usize::from(self.steps[index].length);
            previous = Some(index);
            match self.steps[index].then {
                Then::Text => {}
                Then::End if known.is_some() => return None,
                Then::End => {
                    self.steps[index].next = self.endings.len() as u16;
                    self.endings.push(lesson.ending());
                    return Some(());
                }
                _ => {
                    let place = lesson.values.iter().position(|value| value.place.start == at)?;
                    at = lesson.values.remove(place).place.end;
                }
            }
        }
    }

    /// Has the newest step, which follows `last`, tried before `first`. It scans what the steps
    /// before it expect, so they are seldom needed again. Returns its place.
    fn put_first(&mut self, first: usize, last: usize) -> usize {
        let newest = self.steps.len() - 1;
        self.steps[last].other = NO_STEP;
        self.steps.swap(first, newest);
        self.steps[first].other = newest as u16;
        first
    }
}

impl Ending {
    #[inline(always)]
    fn fill<'a>(&'a self, fields: &mut RecordFields<'a>, escaped: bool) {
        for (field, constant) in CONSTANTS.into_iter().zip(&self.constants) {
            if !constant.is_empty() {
                fields[field] = Json(constant);
            }
        }
        fields.keep_only(self.filled);
        fields.arg_count = self.arg_count;
        fields.has_members = self.has_members;
        fields.escaped = escaped | self.escaped;
    }
}

/// A record that is being learnt.
struct Lesson<'a> {
    record: &'a [u8],
    /// In order, less those that a step scans.
    values: Vec<Value>,
    args: Option<Range<usize>>,
    filled: u32,
    arg_count: usize,
    keeps_constants: bool,
}

struct Value {
    place: Range<usize>,
    field: Field,
    then: Then,
}

impl<'a> Lesson<'a> {
    fn of(record: &'a [u8]) -> Option<Self> {
        let mut lesson = Self {
            record,
            values: Vec::new(),
            args: None,
            filled: 0,
            arg_count: 0,
            keeps_constants: true,
        };
        for (key, value) in Json(record).members() {
            match Field::of_record(&key.bytes()) {
                Field::Args if lesson.args.is_some() || !value.is_object() => return None,
                Field::Args => {
                    lesson.filled |= 1 << Field::Args as u32;
                    lesson.args = Some(lesson.place_of(value));
                    for (key, value) in value.members() {
                        lesson.note(Field::of_args(&key.bytes()), value, Then::ValueInArgs)?;
                        lesson.arg_count += 1;
                    }
                }
                field => lesson.note(field, value, Then::Value)?,
            }
        }
        Some(lesson)
    }

    fn place_of(&self, part: Json<'_>) -> Range<usize> {
        let start = part.0.as_ptr().addr() - self.record.as_ptr().addr();
        start..start + part.0.len()
    }

    fn note(&mut self, field: Field, value: Json<'_>, other: Then) -> Option<()> {
        let is_repeated = field != Field::Other && self.filled & 1 << field as u32 != 0;
        self.filled |= 1 << field as u32;
        let then = match value.0[0] {
            b'"' => Then::String,
            b'0'..=b'9' => Then::Number,
            _ => other,
        };
        self.values.push(Value { place: self.place_of(value), field, then });
        (!is_repeated && self.values.len() <= MAX_VALUES).then_some(())
    }

    fn step_at(&self, at: usize) -> Step {
        let is_constant = |value: &Value| {
            let is_short = value.then != Then::Value && value.place.len() <= CHUNK;
            self.keeps_constants && is_short && CONSTANTS.contains(&value.field)
        };
        let mut ahead = self.values.iter().filter(|value| value.place.start >= at);
        // A constant stays in one step, so that a branch can scan the value instead.
        let stop = ahead.find(|value| !is_constant(value) || value.place.end > at + CHUNK);
        let mut end = stop.map_or(self.record.len(), |value| value.place.start).min(at + CHUNK);
        let mut brace = (Brace::None, 0);
        if let Some(args) = &self.args {
            if (at..end).contains(&args.start) {
                brace = (Brace::Opening, (args.start - at) as u8);
                end = end.min(args.end - 1);
            } else if (at..end).contains(&(args.end - 1)) {
                brace = (Brace::Closing, (args.end - 1 - at) as u8);
            }
        }
        let (then, field) = match stop {
            Some(value) if value.place.start == end && !is_constant(value) => {
                (value.then, value.field)
            }
            _ if end == self.record.len() => (Then::End, Field::Other),
            _ => (Then::Text, Field::Other),
        };
        let (mut text, length) = ([0; CHUNK], end - at);
        text[..length].copy_from_slice(&self.record[at..end]);
        let mask = ((1u64 << length) - 1) as u32;
        Step { text, mask, length: length as u8, then, field, brace, next: NO_STEP, other: NO_STEP }
    }

    fn ending(&self) -> Ending {
        let constants: [Box<[u8]>; 4] = CONSTANTS.map(|field| {
            let value = self.values.iter().find(|value| value.field == field);
            Box::from(value.map_or(&[][..], |value| &self.record[value.place.clone()]))
        });
        Ending {
            escaped: constants.iter().any(|constant| constant.contains(&b'\\')),
            constants,
            filled: self.filled,
            arg_count: self.arg_count,
            has_members: Json(self.record).members().next().is_some(),
        }
    }
}
