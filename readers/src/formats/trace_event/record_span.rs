//! The hot loop: records that follow one another in the regular way.

use std::cell::RefCell;

use super::collector::Collector;
use super::fields::RecordFields;
use super::layouts::Layouts;
use crate::json::checked::CheckedValues;
use crate::json::repair::{JsonError, Repaired, Verdict};
use crate::json::scan::{byte, skip_space};
use crate::json::simd::{Portable, Simd, SimdJob, dispatch};
use crate::problem::Code;

/// A longer record that needs repair ends its span, or it would be tried again as the next one's
/// first.
const MAX_REPAIRED_BYTES: usize = 64 << 10;

thread_local! {
    /// It outlasts a file, since those of a build are small and alike.
    static LEARNT: RefCell<Learnt> = RefCell::default();
}

#[derive(Default)]
struct Learnt {
    layouts: Layouts,
    checked: CheckedValues,
}

/// What stands between two records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator {
    Comma,
    /// White space alone, as in JSON Lines.
    Space,
}

/// A stretch of text that starts with a record.
pub struct RecordSpan<'a> {
    pub text: &'a [u8],
    /// What is known of the objects that start at the first bytes of `text`.
    pub verdicts: &'a [Verdict],
    /// Where `text` starts in the file's text.
    pub offset: u64,
    pub separator: Separator,
    pub careful_only: bool,
}

impl RecordSpan<'_> {
    /// Reads up to the first thing that is not a separator and a whole record, and returns the end
    /// of the last record. It fails if not even the first one can be read.
    pub fn read_into(
        self,
        collector: &mut Collector,
        repaired: &mut Repaired,
    ) -> Result<usize, JsonError> {
        LEARNT
            .with_borrow_mut(|learnt| dispatch(Reading { span: self, collector, repaired, learnt }))
    }

    /// Where the record after the one that ends at `end` starts.
    #[inline(always)]
    fn next_record(&self, end: usize) -> Option<usize> {
        let mut at = skip_space(self.text, end);
        if self.separator == Separator::Comma {
            at = (byte(self.text, at) == b',').then(|| skip_space(self.text, at + 1))?;
        }
        (byte(self.text, at) == b'{').then_some(at)
    }
}

struct Reading<'a> {
    span: RecordSpan<'a>,
    collector: &'a mut Collector,
    repaired: &'a mut Repaired,
    learnt: &'a mut Learnt,
}

impl Reading<'_> {
    /// For a record of a layout that has not been learnt.
    #[inline(always)]
    fn read_new(&mut self, simd: impl Simd, at: usize) -> Result<usize, JsonError> {
        let RecordSpan { text, verdicts, offset, careful_only, .. } = self.span;
        if let Some(&Verdict::Broken(error)) = verdicts.get(at) {
            return Err(error);
        }
        let mut fields = RecordFields::default();
        let Some(end) = fields.scan(simd, text, at).filter(|_| !careful_only) else {
            return self.read_carefully(at);
        };
        self.collector.add(&fields, offset + at as u64);
        self.learnt.layouts.learn(&text[at..end]);
        Ok(end)
    }

    #[cold]
    fn read_carefully(&mut self, at: usize) -> Result<usize, JsonError> {
        let text = &self.span.text[at..];
        let text = text.get(..MAX_REPAIRED_BYTES).filter(|_| at > 0).unwrap_or(text);
        let length = self.repaired.read(text)?;
        let (offset, problems) = (self.span.offset + at as u64, &mut self.collector.draft.problems);
        let mut fields = RecordFields::default();
        if fields.scan(Portable, &self.repaired.text, 0).is_some() {
            self.repaired.repairs.iter().for_each(|&code| problems.report(code, offset));
            self.collector.add(&fields, offset);
        } else {
            problems.report(Code::BadRecord, offset);
        }
        Ok(at + length)
    }
}

impl SimdJob for Reading<'_> {
    type Output = Result<usize, JsonError>;

    #[inline(always)]
    fn run(mut self, simd: impl Simd) -> Self::Output {
        let RecordSpan { text, verdicts, offset, careful_only, .. } = self.span;
        let (mut at, mut end) = (0, 0);
        loop {
            let (Learnt { layouts, checked }, mut count) = (&mut *self.learnt, 1);
            let mut fields = RecordFields::default();
            while !careful_only
                && !matches!(verdicts.get(at), Some(Verdict::Broken(_)))
                && let Some(after) = simd.apart(
                    #[inline(always)]
                    || layouts.scan(simd, checked, text, at, &mut fields),
                )
            {
                self.collector.add(&fields, offset + at as u64);
                let Some(next) = self.span.next_record(after) else {
                    self.learnt.layouts.earn(count);
                    return Ok(after);
                };
                (at, end, count) = (next, after, count + 1);
            }
            layouts.earn(count);
            end = match simd.apart(
                #[inline(always)]
                || self.read_new(simd, at),
            ) {
                Ok(after) => after,
                Err(error) if at == 0 => return Err(error),
                Err(_) => return Ok(end),
            };
            let Some(next) = self.span.next_record(end) else { return Ok(end) };
            at = next;
        }
    }
}

/// Whether `text` starts with an object that has a string `ph`.
pub fn starts_with_record(text: &[u8], repaired: &mut Repaired) -> Result<bool, JsonError> {
    repaired.read(text).map(|_| repaired.has_phase)
}
