//! What failed tries have found out about the text ahead.
//!
//! After damage each `{` is tried as the start of a record. A try reads all the objects inside its
//! own, and without this each of those would be read again for every object around it.

use crate::json::repair::{Repaired, Verdict};

/// One for each byte of the text from `start`.
#[derive(Default)]
pub struct Verdicts {
    start: u64,
    by_byte: Vec<Verdict>,
}

impl Verdicts {
    pub fn from(&self, offset: u64) -> &[Verdict] {
        self.by_byte.get((offset - self.start) as usize..).unwrap_or_default()
    }

    /// Takes the findings of a try at `offset`, which is no less than that of any earlier try.
    pub fn note(&mut self, offset: u64, repaired: &mut Repaired) {
        let passed = (offset - self.start) as usize;
        if passed > self.by_byte.len() / 2 {
            self.by_byte.drain(..passed.min(self.by_byte.len()));
            self.start = offset;
        }
        for (at, verdict) in repaired.verdicts.drain(..) {
            let place = (offset - self.start) as usize + at as usize;
            self.by_byte.resize(self.by_byte.len().max(place + 1), Verdict::Unknown);
            self.by_byte[place] = verdict;
        }
    }
}
