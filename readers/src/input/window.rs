//! A binary stream whose records say how long they are. The buffer grows only as bytes arrive, so a
//! false length allocates nothing.

use std::io::Read;

use super::{Input, Limits, Text};
use crate::problem::{Code, Result};

const STEP_BYTES: u64 = 256 << 10;

pub(crate) struct Window<'a> {
    text: Text,
    limits: &'a Limits,
    buffer: Vec<u8>,
    /// Where the bytes that are not consumed start in `buffer`.
    start: usize,
    /// The place of `buffer` in the content.
    buffer_offset: u64,
}

impl<'a> Window<'a> {
    pub fn open(input: &Input, limits: &'a Limits) -> Result<Self> {
        let text = Text::open(input, limits)?;
        Ok(Self { text, limits, buffer: Vec::new(), start: 0, buffer_offset: 0 })
    }

    /// The next bytes: at least `count`, unless the content ends first.
    #[inline]
    pub fn peek(&mut self, count: usize) -> Result<&[u8]> {
        if self.buffer.len() - self.start < count {
            self.fill(count)?;
        }
        Ok(&self.buffer[self.start..])
    }

    #[cold]
    fn fill(&mut self, count: usize) -> Result<()> {
        self.buffer.drain(..self.start);
        self.buffer_offset += std::mem::take(&mut self.start) as u64;
        while self.buffer.len() < count {
            self.limits.checkpoint(self.buffer.len())?;
            if self.text.by_ref().take(STEP_BYTES).read_to_end(&mut self.buffer)? == 0 {
                break;
            }
        }
        Ok(())
    }

    /// Passes over bytes that [`Self::peek`] has shown.
    #[inline]
    pub fn consume(&mut self, count: usize) {
        self.start = self.buffer.len().min(self.start + count);
    }

    /// Passes over `count` bytes without holding them. Returns false if the content ends first.
    pub fn skip(&mut self, mut count: u64) -> Result<bool> {
        while count > 0 {
            let step = count.min(self.peek(1)?.len() as u64);
            if step == 0 {
                return Ok(false);
            }
            self.consume(step as usize);
            count -= step;
        }
        Ok(true)
    }

    /// The place of the next byte in the content.
    #[inline]
    pub fn offset(&self) -> u64 {
        self.buffer_offset + self.start as u64
    }

    /// As [`Text::flaw`].
    pub fn flaw(&self) -> Option<Code> {
        self.text.flaw()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_false_length_takes_no_more_memory_than_the_file() {
        let bytes: Vec<u8> = (0..600_000u32).map(|number| (number % 251) as u8).collect();
        let limits = Limits { memory: 1 << 20, ..Limits::default() };
        let mut window = Window::open(&Input::spooled("b", &bytes[..]).unwrap(), &limits).unwrap();
        assert!(window.skip(300_000).unwrap());
        assert_eq!(window.peek(usize::MAX).unwrap(), &bytes[300_000..]);
        assert_eq!((window.offset(), window.skip(u64::MAX).unwrap()), (300_000, false));
    }
}
