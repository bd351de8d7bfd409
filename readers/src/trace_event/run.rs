//! The hot loop: records that follow one another in the regular way.

use super::collector::Collector;
use super::fields::Fields;
use crate::json::repair::{Failure, Repaired};
use crate::json::scan::{byte, skip_space};
use crate::json::simd::{Portable, Simd, SimdJob, dispatch};
use crate::problem::Code;

/// What stands between two records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator {
    Comma,
    /// White space alone, as in JSON Lines.
    Space,
}

/// A stretch of text that starts with a record.
pub struct Run<'a> {
    pub text: &'a [u8],
    /// Where `text` starts in the file's text.
    pub offset: u64,
    pub separator: Separator,
    pub careful_only: bool,
}

impl Run<'_> {
    /// Reads up to the first thing that is not a separator and a whole record, and returns the end
    /// of the last record. It fails if not even the first one can be read.
    pub fn read_into(self, collector: &mut Collector) -> Result<usize, Failure> {
        dispatch((self, collector))
    }

    #[cold]
    fn read_carefully(
        &self,
        at: usize,
        repaired: &mut Repaired,
        collector: &mut Collector,
    ) -> Result<usize, Failure> {
        let length = repaired.read(&self.text[at..])?;
        let offset = self.offset + at as u64;
        let mut fields = Fields::default();
        if fields.scan(Portable, &repaired.text, 0).is_some() {
            repaired.repairs.iter().for_each(|&code| collector.draft.problems.report(code, offset));
            collector.add(&fields, offset);
        } else {
            collector.draft.problems.report(Code::BadRecord, offset);
        }
        Ok(at + length)
    }
}

impl SimdJob for (Run<'_>, &mut Collector) {
    type Output = Result<usize, Failure>;

    #[inline(always)]
    fn run(self, simd: impl Simd) -> Self::Output {
        let (run, collector) = self;
        let mut repaired = Repaired::default();
        let (mut at, mut end) = (0, 0);
        loop {
            let mut fields = Fields::default();
            end = match simd.apart(
                #[inline(always)]
                || fields.scan(simd, run.text, at),
            ) {
                Some(after) if !run.careful_only => {
                    collector.add(&fields, run.offset + at as u64);
                    after
                }
                _ => match run.read_carefully(at, &mut repaired, collector) {
                    Ok(after) => after,
                    Err(failure) if at == 0 => return Err(failure),
                    Err(_) => return Ok(end),
                },
            };
            at = skip_space(run.text, end);
            if run.separator == Separator::Comma {
                if byte(run.text, at) != b',' {
                    return Ok(end);
                }
                at = skip_space(run.text, at + 1);
            }
            if byte(run.text, at) != b'{' {
                return Ok(end);
            }
        }
    }
}

/// Whether `text` starts with an object that has a string `ph`.
pub fn starts_with_record(text: &[u8], repaired: &mut Repaired) -> Result<bool, Failure> {
    repaired.read(text)?;
    let mut fields = Fields::default();
    Ok(fields.scan(Portable, &repaired.text, 0).is_some() && fields.ph.is_string())
}
