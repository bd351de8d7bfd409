//! gzip and zstd, telling a stream that was cut from a stream that is damaged.
//!
//! The loop over gzip members is our own: `MultiGzDecoder` fails on trailing data as it does on
//! damage, and the events before trailing data are sound.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::{Arc, OnceLock};

use flate2::bufread::GzDecoder;

use super::FileCursor;
use crate::problem::{Code, ReadError};

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const ZSTD_MAGIC: &[u8] = &[0x28, 0xb5, 0x2f, 0xfd];

/// Text up to this size may have any compression ratio.
const FREE_BYTES: u64 = 1 << 30;
/// Real traces shrink 10 to 40 times.
const MAX_RATIO: u64 = 500;

pub(crate) fn most_unpacked_bytes(file_bytes: u64) -> u64 {
    file_bytes.saturating_mul(MAX_RATIO).max(FREE_BYTES)
}

type Compressed = BufReader<FileCursor>;

enum Codec {
    /// `None` after the last member.
    Gzip(Option<Box<GzDecoder<Compressed>>>),
    Zstd(zstd::Decoder<'static, Compressed>),
}

/// Ends quietly where the stream was cut or is followed by other data, and says so in `flaw`.
pub(super) struct Decompressor {
    codec: Codec,
    bytes_left: u64,
    flaw: Arc<OnceLock<Code>>,
}

impl Decompressor {
    /// `None` if a file that starts with `magic` is not compressed.
    pub fn new(
        magic: &[u8],
        file: &FileCursor,
        file_bytes: u64,
        flaw: &Arc<OnceLock<Code>>,
    ) -> io::Result<Option<Self>> {
        let compressed = || BufReader::with_capacity(64 << 10, file.clone());
        let codec = if magic.starts_with(GZIP_MAGIC) {
            Codec::Gzip(Some(Box::new(GzDecoder::new(compressed()))))
        } else if is_zstd(magic) {
            let mut decoder = zstd::Decoder::with_buffer(compressed())?;
            // Admit `zstd --long=31`.
            decoder.window_log_max(if usize::BITS > 32 { 31 } else { 30 })?;
            Codec::Zstd(decoder)
        } else {
            return Ok(None);
        };
        let bytes_left = most_unpacked_bytes(file_bytes);
        Ok(Some(Self { codec, bytes_left, flaw: Arc::clone(flaw) }))
    }

    fn inflate(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let slot = match &mut self.codec {
            Codec::Zstd(decoder) => return decoder.read(buffer),
            Codec::Gzip(slot) => slot,
        };
        while let Some(mut member) = slot.take() {
            let count = member.read(buffer)?;
            if count > 0 {
                *slot = Some(member);
                return Ok(count);
            }
            let mut rest = member.into_inner();
            if rest.fill_buf()?.first() == GZIP_MAGIC.first() {
                *slot = Some(Box::new(GzDecoder::new(rest)));
            } else if rest.bytes().any(|byte| byte.is_ok_and(|byte| byte != 0)) {
                self.flaw.get_or_init(|| Code::TrailingData);
            }
        }
        Ok(0)
    }
}

pub(super) fn is_compressed(magic: &[u8]) -> bool {
    magic.starts_with(GZIP_MAGIC) || is_zstd(magic)
}

/// A zstd frame, or one of the skippable frames that parallel compressors put first.
fn is_zstd(magic: &[u8]) -> bool {
    magic.starts_with(ZSTD_MAGIC) || matches!(magic, [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..])
}

impl Read for Decompressor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() || self.flaw.get().is_some() {
            return Ok(0);
        }
        let refusal = match self.inflate(buffer) {
            Ok(count) if count as u64 <= self.bytes_left => {
                self.bytes_left -= count as u64;
                return Ok(count);
            }
            Ok(_) => ReadError::new(
                Code::TooLarge,
                format!(
                    "the file unpacks to over {MAX_RATIO} times its size; if it is a real trace, unpack it first"
                ),
            ),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                self.flaw.get_or_init(|| Code::Truncated);
                return Ok(0);
            }
            Err(error) if error.raw_os_error().is_some() => return Err(error),
            Err(error) => {
                ReadError::new(Code::BadGzip, format!("{} ({error})", Code::BadGzip.cause()))
            }
        };
        Err(io::Error::other(refusal))
    }
}
