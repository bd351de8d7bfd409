//! Arrays that were found valid before. The shapes of ops recur, and to compare is quicker than to
//! scan.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use super::scan;
use super::simd::{CHUNK, Simd};

const SLOTS: usize = 4096;
const MAX_ARRAY_BYTES: usize = 1024;
const MAX_BYTES: usize = 256 << 10;

#[derive(Default)]
pub struct CheckedValues {
    /// The start and the end in `arrays` of the last array with each hash.
    slots: Vec<(u32, u32)>,
    arrays: Vec<u8>,
    hasher: RandomState,
}

impl CheckedValues {
    /// As [`scan::value`], for an array that is a member of a record's `args`.
    #[inline(always)]
    pub fn array(&mut self, simd: impl Simd, text: &[u8], at: usize) -> Option<usize> {
        // Its end is not known yet, but the text up to the next key's colon tells it from others.
        let (rest, mut length) = (&text[at..], 0);
        while let Some(chunk) = rest[length..].first_chunk().filter(|_| length < MAX_ARRAY_BYTES) {
            let colons = simd.equal(chunk, &[b':'; CHUNK]);
            length += colons.trailing_zeros() as usize;
            if colons != 0 {
                break;
            }
        }
        let slot = self.hasher.hash_one(&rest[..length]) as usize % SLOTS;
        if let Some(&(start, end @ 1..)) = self.slots.get(slot)
            && rest.starts_with(&self.arrays[start as usize..end as usize])
        {
            return Some(at + (end - start) as usize);
        }
        let end = scan::value(simd, text, at, 2, &mut false)?;
        self.add(slot, &text[at..end]);
        Some(end)
    }

    #[inline(never)]
    fn add(&mut self, slot: usize, array: &[u8]) {
        if self.slots.is_empty() || self.arrays.len() > MAX_BYTES {
            self.slots = vec![(0, 0); SLOTS];
            self.arrays.clear();
        }
        if array.len() <= MAX_ARRAY_BYTES {
            let start = self.arrays.len();
            self.arrays.extend_from_slice(array);
            self.slots[slot] = (start as u32, self.arrays.len() as u32);
        }
    }
}
