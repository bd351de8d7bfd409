//! The content of an input as one stream: decompressed, and turned into UTF-8 if a byte order
//! mark says that it is UTF-16.

use std::cell::OnceCell;
use std::io::{self, Cursor, Read};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::compression::Decompressor;
use super::{FileCursor, Input, Limits, read_full};
use crate::problem::{Code, ReadError, Result};

enum Stream {
    Plain(FileCursor),
    Decoded(Box<dyn Read + Send>),
}

/// Reads an input's content from its start.
pub(crate) struct Text {
    stream: Stream,
    /// The size on disk, which is that of the text only for a plain file.
    pub file_bytes: u64,
    /// Where the stream starts in the content: past a UTF-8 byte order mark.
    pub start: u64,
    flaw: Arc<OnceLock<Code>>,
    bytes_read: u64,
    /// Counts the bytes that come from the disk.
    progress: Arc<AtomicU64>,
    progress_at_start: u64,
}

impl Text {
    pub fn open(input: &Input, limits: &Limits) -> Result<Self> {
        let mut file = input.open()?;
        let file_bytes = file.file.size()?;
        let mut magic = peek(&mut file.clone(), 4)?;
        file.progress = Arc::clone(&limits.progress);
        let (flaw, progress) = (Arc::default(), Arc::clone(&limits.progress));
        let progress_at_start = progress.load(Relaxed);
        let mut stream = match Decompressor::new(&magic, &file, file_bytes, &flaw)? {
            Some(mut decompressor) => {
                magic = peek(&mut decompressor, 4)?;
                Stream::Decoded(Box::new(Cursor::new(magic.clone()).chain(decompressor)))
            }
            None => Stream::Plain(file),
        };
        let mut start = 0;
        match Encoding::for_bom(&magic) {
            None => {}
            // UTF-8 needs no decoder, so a plain file can still be split over threads.
            Some((encoding, length)) if encoding == UTF_8 => {
                start = peek(&mut stream, length)?.len() as u64;
            }
            Some(_) => {
                let decoder = DecodeReaderBytesBuilder::new().strip_bom(true).build(stream);
                stream = Stream::Decoded(Box::new(decoder));
            }
        }
        Ok(Self { stream, file_bytes, start, flaw, bytes_read: 0, progress, progress_at_start })
    }

    /// The file itself, if other threads can read any part of the text from it.
    pub fn plain_file(&self) -> Option<&FileCursor> {
        match &self.stream {
            Stream::Plain(file) => Some(file),
            Stream::Decoded(_) => None,
        }
    }

    /// About what share of the text lies before `offset`.
    pub fn share_before(&self, offset: u64) -> f64 {
        let packed = self.progress.load(Relaxed) - self.progress_at_start;
        let bytes = match self.stream {
            Stream::Plain(_) => offset as f64,
            Stream::Decoded(_) => packed as f64 * offset as f64 / self.bytes_read as f64,
        };
        bytes / self.file_bytes as f64
    }

    /// `truncated` or `trailing_data`, if the compressed stream has either. Known only at the end.
    pub fn flaw(&self) -> Option<Code> {
        self.flaw.get().copied()
    }
}

fn peek(stream: &mut impl Read, count: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; count];
    let count = read_full(stream, &mut bytes)?;
    bytes.truncate(count);
    Ok(bytes)
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(file) => file.read(buffer),
            Self::Decoded(stream) => stream.read(buffer),
        }
    }
}

impl Read for Text {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.read(buffer).inspect(|&count| self.bytes_read += count as u64)
    }
}

/// The first bytes of an input's content, which most formats are known by.
pub(crate) struct Head {
    pub bytes: Vec<u8>,
    /// Whether the compressed stream was cut or damaged within these bytes.
    pub damaged: bool,
    sample: OnceCell<Vec<u8>>,
}

impl Head {
    const BYTES: usize = 1024;
    const SAMPLE_BYTES: u64 = 1 << 20;

    pub fn read(input: &Input) -> Result<Self> {
        let mut bytes = Vec::with_capacity(Self::BYTES);
        let read = Text::open(input, &Limits::default()).and_then(|mut text| {
            text.by_ref()
                .take(Self::BYTES as u64)
                .read_to_end(&mut bytes)
                .map_err(ReadError::from)?;
            Ok(text.flaw())
        });
        let damaged = match read {
            Ok(flaw) => flaw == Some(Code::Truncated),
            // Damage is reported when the file is decoded.
            Err(error) if error.code() == Code::BadGzip => true,
            Err(error) => return Err(error),
        };
        Ok(Self { bytes, damaged, sample: OnceCell::new() })
    }

    /// The first MiB of the content, as far as it can be read. It is read once for all formats.
    pub fn sample(&self, input: &Input) -> &[u8] {
        if self.is_whole() {
            return &self.bytes;
        }
        self.sample.get_or_init(|| {
            let mut sample = Vec::new();
            if let Ok(text) = Text::open(input, &Limits::default()) {
                // Damage is reported when the file is decoded.
                let _ = text.take(Self::SAMPLE_BYTES).read_to_end(&mut sample);
            }
            sample
        })
    }

    /// As [`Self::sample`], but empty for a binary file: a build tree has those by the ten thousand.
    pub fn text_sample(&self, input: &Input) -> &[u8] {
        if self.bytes.contains(&0) { &[] } else { self.sample(input) }
    }

    /// Without leading white space.
    pub fn text(&self) -> &[u8] {
        self.bytes.trim_ascii_start()
    }

    /// Whether the content has no more bytes than these.
    pub fn is_whole(&self) -> bool {
        self.bytes.len() < Self::BYTES && !self.damaged
    }
}
