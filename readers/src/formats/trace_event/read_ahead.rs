//! Splits one large file over all cores.
//!
//! A worker takes a block of text, guesses where a record starts in it, and reads a span from
//! there. The guess is only trusted if the walk through the document arrives at that very byte
//! between two records; otherwise the span is dropped and the block is read as plain text.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};

use rayon::ThreadPool;

use super::record_span::{RecordSpan, Separator, starts_with_record};
use super::stretch::Stretch;
use crate::input::{FileCursor, Text, read_full};
use crate::json::repair::Repaired;
use crate::json::scan::{byte, skip_space};
use crate::options::DecodeOptions;
use crate::problem::{Code, Result};

/// The most starts that are tried in one block, which keeps the search linear.
const MAX_GUESSES: usize = 16;
/// A longer record is not tried as a block's start.
const MAX_GUESSED_BYTES: usize = 16 << 10;

pub struct Block {
    /// The text is the first `length` bytes, which is all of them except in the file's last block.
    buffer: Vec<u8>,
    length: usize,
    /// While this is `Some`, `stretch` holds its records.
    pub guess: Option<Guess>,
    pub stretch: Box<Stretch>,
}

/// A span that was read from a guessed start.
pub struct Guess {
    pub range: Range<usize>,
    pub separator: Separator,
}

impl Block {
    pub fn text(&self) -> &[u8] {
        &self.buffer[..self.length]
    }
}

/// The blocks of a file, in order, some way ahead of their use.
pub struct ReadAhead {
    pool: Arc<ThreadPool>,
    pending: VecDeque<Receiver<io::Result<Block>>>,
    spare: Vec<(Vec<u8>, Box<Stretch>)>,
    /// For a plain file the workers do the reading too.
    file: Option<FileCursor>,
    /// Where the next block to be started lies in the text.
    offset: u64,
    ended: bool,
}

impl ReadAhead {
    pub fn new(pool: &Arc<ThreadPool>, text: &Text, offset: u64) -> Self {
        Self {
            pool: Arc::clone(pool),
            pending: VecDeque::new(),
            spare: Vec::new(),
            file: text.plain_file().cloned(),
            offset,
            ended: false,
        }
    }

    pub fn next(
        &mut self,
        text: &mut Text,
        options: &DecodeOptions,
        drops_args: bool,
    ) -> Result<Option<Block>> {
        while !self.ended && self.pending.len() <= 2 * self.pool.current_num_threads() {
            self.start_block(text, options, drops_args)?;
        }
        match self.pending.pop_front() {
            Some(block) => Ok(Some(block.recv().map_err(|_| Code::Cancelled)??)),
            None => Ok(None),
        }
    }

    pub fn recycle(&mut self, block: Block) {
        // Nothing of a wrong guess may reach the file.
        let stretch = if block.guess.is_none() { block.stretch } else { Box::default() };
        self.spare.push((block.buffer, stretch));
    }

    fn start_block(
        &mut self,
        text: &mut Text,
        options: &DecodeOptions,
        drops_args: bool,
    ) -> Result<()> {
        let new = || (vec![0; options.block_bytes], Box::default());
        let (mut buffer, mut stretch) = self.spare.pop().unwrap_or_else(new);
        stretch.collector.draft.args.were_dropped = drops_args;
        let (offset, careful_only) = (self.offset, options.careful_only);
        self.offset += buffer.len() as u64;
        let mut file = self.file.clone();
        let mut length = 0;
        if let Some(file) = &mut file {
            file.offset = offset;
            self.ended = self.offset >= text.file_bytes;
        } else {
            length = read_full(text, &mut buffer)?;
            self.ended = length < buffer.len();
        }
        let (sender, receiver) = sync_channel(1);
        self.pending.push_back(receiver);
        self.pool.spawn_fifo(move || {
            let length = file.map_or(Ok(length), |mut file| read_full(&mut file, &mut buffer));
            let block = length.map(|length| {
                let guess = guess(&buffer[..length], offset, careful_only, &mut stretch);
                Block { buffer, length, guess, stretch }
            });
            // Nobody listens once the decode has failed.
            let _ = sender.send(block);
        });
        Ok(())
    }
}

fn guess(text: &[u8], offset: u64, careful_only: bool, stretch: &mut Stretch) -> Option<Guess> {
    let mut repaired = Repaired::default();
    let (start, separator) = memchr::memchr_iter(b'}', text)
        .filter_map(|close| next_object(text, close + 1))
        .take(MAX_GUESSES)
        .find(|&(start, _)| {
            let end = text.len().min(start + MAX_GUESSED_BYTES);
            starts_with_record(&text[start..end], &mut repaired) == Ok(true)
        })?;
    let span = RecordSpan {
        text: &text[start..],
        verdicts: &[],
        offset: offset + start as u64,
        separator,
        careful_only,
    };
    let length = span.read_into(&mut stretch.collector, &mut repaired).ok()?;
    Some(Guess { range: start..start + length, separator })
}

fn next_object(text: &[u8], at: usize) -> Option<(usize, Separator)> {
    let at = skip_space(text, at);
    let (at, separator) = match byte(text, at) {
        b',' => (skip_space(text, at + 1), Separator::Comma),
        _ => (at, Separator::Space),
    };
    (byte(text, at) == b'{').then_some((at, separator))
}
