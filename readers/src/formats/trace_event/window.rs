//! The part of the text that is in memory.

use std::cell::Cell;

use super::read_ahead::{Block, ReadAhead};
use super::record_span::Separator;
use super::stretch::Stretch;
use crate::input::{Text, read_full};
use crate::json::scan::skip_space;
use crate::options::DecodeOptions;
use crate::problem::{Code, ReadError, Result};

/// The most text that one record, or the header, may take. Real records stay under 1 MB.
pub const MAX_RECORD_BYTES: usize = 128 << 20;

/// Smaller files are not worth splitting; a folder of them is decoded in parallel anyway.
const BLOCKS_BEFORE_SPLITTING: u64 = 4;

thread_local! {
    /// The buffer of the thread's last file, so that the next file need not zero a new buffer.
    static SPARE_BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

pub struct Window<'a> {
    pub text: Text,
    /// Tells the threads that read ahead to leave out the text of `args`, as the collector does.
    pub drops_args: bool,
    options: &'a DecodeOptions,
    /// Valid up to `filled`, and unread from `at`.
    buffer: Vec<u8>,
    filled: usize,
    at: usize,
    /// Where `buffer` starts in the text.
    base: u64,
    /// Text from here on is kept, so that it can be read again.
    pinned: Option<u64>,
    read_ahead: Option<ReadAhead>,
    /// A block, and how much of it is in `buffer` or was taken as a span.
    block: Option<(Block, usize)>,
}

impl Drop for Window<'_> {
    fn drop(&mut self) {
        if self.buffer.capacity() <= 2 * self.options.block_bytes.max(1 << 20) {
            SPARE_BUFFER.set(std::mem::take(&mut self.buffer));
        }
    }
}

impl<'a> Window<'a> {
    pub fn new(text: Text, options: &'a DecodeOptions) -> Self {
        let base = text.start;
        Self {
            text,
            drops_args: false,
            options,
            buffer: SPARE_BUFFER.take(),
            filled: 0,
            at: 0,
            base,
            pinned: None,
            read_ahead: None,
            block: None,
        }
    }

    pub fn unread(&self) -> &[u8] {
        &self.buffer[self.at..self.filled]
    }

    pub fn offset(&self) -> u64 {
        self.base + self.at as u64
    }

    pub fn advance(&mut self, count: usize) {
        self.at += count;
    }

    pub fn skip_space(&mut self) {
        self.at += skip_space(self.unread(), 0);
    }

    pub fn pin(&mut self) {
        self.pinned = Some(self.offset());
    }

    pub fn unpin(&mut self) {
        self.pinned = None;
    }

    pub fn return_to_pin(&mut self) {
        if let Some(pinned) = self.pinned.take() {
            self.at = (pinned - self.base) as usize;
        }
    }

    /// Passes over the span that a worker has read from exactly here, if there is one.
    pub fn take_span(&mut self, separator: Separator) -> Option<&mut Stretch> {
        let (block, used) =
            self.block.as_mut().filter(|_| self.at == self.filled && self.pinned.is_none())?;
        let guess = block
            .guess
            .take_if(|guess| guess.range.start == *used && guess.separator == separator)?;
        *used = guess.range.end;
        self.base += (self.filled + guess.range.len()) as u64;
        (self.at, self.filled) = (0, 0);
        Some(&mut block.stretch)
    }

    /// Adds to the unread text; false at the end. A long record at least doubles, so that trying
    /// it again each time stays linear.
    pub fn more(&mut self) -> Result<bool> {
        let keep_from = self.pinned.map_or(self.at, |pinned| (pinned - self.base) as usize);
        self.buffer.copy_within(keep_from..self.filled, 0);
        self.base += keep_from as u64;
        self.at -= keep_from;
        self.filled -= keep_from;
        let kept = self.filled;
        if kept >= MAX_RECORD_BYTES {
            let message = format!(
                "a record or header is over {} MiB long; the file is probably damaged",
                MAX_RECORD_BYTES >> 20
            );
            return Err(ReadError::new(Code::TooLarge, message).at(self.base));
        }
        let unread = kept - self.at;
        let wanted = if unread < self.options.block_bytes {
            kept + 1
        } else {
            (kept + unread).min(MAX_RECORD_BYTES)
        };
        while self.filled < wanted && self.add_piece()? {
            self.options.limits.checkpoint(self.filled)?;
        }
        Ok(self.filled > kept)
    }

    fn add_piece(&mut self) -> Result<bool> {
        let end = self.base + self.filled as u64;
        let splitting_size = BLOCKS_BEFORE_SPLITTING * self.options.block_bytes as u64;
        let is_large = end > self.text.start && self.text.file_bytes.max(end) > splitting_size;
        if let Some(pool) =
            self.options.pool.threads().filter(|_| is_large && self.read_ahead.is_none())
        {
            self.read_ahead = Some(ReadAhead::new(pool, &self.text, end));
        }
        let Some(read_ahead) = &mut self.read_ahead else {
            return self.read_directly(end);
        };
        let (block, used) = match self.block.take() {
            Some((block, used)) if used < block.text().len() => (block, used),
            spent => {
                spent.into_iter().for_each(|(block, _)| read_ahead.recycle(block));
                let Some(block) = read_ahead.next(&mut self.text, self.options, self.drops_args)?
                else {
                    return Ok(false);
                };
                (block, 0)
            }
        };
        let span_start =
            block.guess.as_ref().map(|guess| guess.range.start).filter(|&start| start > used);
        let piece = &block.text()[used..span_start.unwrap_or(block.text().len())];
        self.buffer.truncate(self.filled);
        self.buffer.extend_from_slice(piece);
        self.filled = self.buffer.len();
        let used = used + piece.len();
        self.block = Some((block, used));
        Ok(true)
    }

    fn read_directly(&mut self, end: u64) -> Result<bool> {
        let mut wanted = self.options.block_bytes;
        if self.text.plain_file().is_some() {
            wanted =
                wanted.min(self.text.file_bytes.saturating_sub(end).try_into().unwrap_or(wanted));
        }
        if self.buffer.len() < self.filled + wanted {
            self.buffer.resize(self.filled + wanted, 0);
        }
        let count = read_full(&mut self.text, &mut self.buffer[self.filled..][..wanted])?;
        self.filled += count;
        Ok(count > 0)
    }
}
