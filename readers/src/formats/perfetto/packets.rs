//! The file is a sequence of packets, each a field 1. There is no magic number.

use std::io::Read;
use std::ops::ControlFlow;

use crate::input::{Head, Input, Limits, Window, most_unpacked_bytes};
use crate::problem::{Code, ReadError, Result};
use crate::protobuf::{Fields, Malformed, Parsed, Value};

const PACKET_KEY: u8 = 0x0a;
/// A key and a length.
const LONGEST_PREFIX: usize = 11;
const MAX_PACKET_BYTES: usize = 128 << 20;

/// The fields of a packet that say nothing that a table could hold.
const IGNORED: [u64; 19] =
    [2, 3, 33, 34, 36, 43, 44, 45, 46, 51, 69, 72, 79, 87, 89, 90, 98, 124, 126];

#[derive(Clone, Copy)]
enum Codec {
    Zlib,
    Zstd,
}

#[derive(Default)]
pub(super) struct Packet<'a> {
    pub timestamp: Option<u64>,
    pub clock: Option<u32>,
    pub sequence: u64,
    pub clears_state: bool,
    pub needs_state: bool,
    pub follows_loss: bool,
    pub starts_sequence: bool,
    pub has_unread_data: bool,
    pub event: Option<&'a [u8]>,
    pub track: Option<&'a [u8]>,
    pub interned: Option<&'a [u8]>,
    pub defaults: Option<&'a [u8]>,
    pub snapshot: Option<&'a [u8]>,
    pub statistics: Option<&'a [u8]>,
    compressed: Option<(Codec, &'a [u8])>,
}

impl<'a> Packet<'a> {
    #[inline(always)]
    fn parse(bytes: &'a [u8]) -> Parsed<Self> {
        let mut packet = Self::default();
        for field in Fields(bytes) {
            match field? {
                (8, Value::Varint(time)) => packet.timestamp = Some(time),
                (10, Value::Varint(sequence)) => packet.sequence = sequence,
                (11, Value::Bytes(event)) => packet.event = Some(event),
                (13, Value::Varint(flags)) => {
                    packet.clears_state |= flags & 1 != 0;
                    packet.needs_state = flags & 2 != 0;
                }
                (58, Value::Varint(clock)) => {
                    packet.clock = Some(clock as u32).filter(|&id| id != 0)
                }
                (41, Value::Varint(truth)) => packet.clears_state |= truth != 0,
                (42, Value::Varint(truth)) => packet.follows_loss = truth != 0,
                (87, Value::Varint(truth)) => packet.starts_sequence = truth != 0,
                (60, Value::Bytes(track)) => packet.track = Some(track),
                (12, Value::Bytes(interned)) => packet.interned = Some(interned),
                (59, Value::Bytes(defaults)) => packet.defaults = Some(defaults),
                (6, Value::Bytes(snapshot)) => packet.snapshot = Some(snapshot),
                (35, Value::Bytes(statistics)) => packet.statistics = Some(statistics),
                (50, Value::Bytes(data)) => packet.compressed = Some((Codec::Zlib, data)),
                (133, Value::Bytes(data)) => packet.compressed = Some((Codec::Zstd, data)),
                (number, _) => packet.has_unread_data |= !IGNORED.contains(&number),
            }
        }
        Ok(packet)
    }
}

/// Where the bytes of the packet at the start of `bytes` begin, and how many they are.
#[inline(always)]
fn frame(bytes: &[u8]) -> Parsed<(usize, usize)> {
    let mut rest = Fields(bytes.strip_prefix(&[PACKET_KEY]).ok_or(Malformed::Invalid)?);
    let length = usize::try_from(rest.varint()?).unwrap_or(usize::MAX);
    Ok((bytes.len() - rest.0.len(), length))
}

/// Whether the packets at the start of a file all parse, and one has a field that no other format
/// is likely to. `may_be_damaged` asks for less: only that such a packet is reached.
pub(super) fn opens_a_trace(input: &Input, head: &Head, may_be_damaged: bool) -> bool {
    // Text can start with a line break too, and its letters can pass for fields.
    if head.bytes.first() != Some(&PACKET_KEY) || head.bytes.iter().all(|&byte| byte >= b'\t') {
        return false;
    }
    let (is_sound, is_marked) = survey(&head.bytes);
    (is_sound || may_be_damaged) && (is_marked || survey(head.sample(input)).1)
}

/// Whether all packets parse, as far as `bytes` go, and whether one has a telling field.
fn survey(mut bytes: &[u8]) -> (bool, bool) {
    let (mut is_sound, mut is_marked) = (true, false);
    while !bytes.is_empty() {
        let (start, length) = match frame(bytes) {
            Ok(frame) => frame,
            Err(fault) => return (is_sound && fault == Malformed::Cut, is_marked),
        };
        let is_cut = bytes.len() - start < length;
        let (packet, rest) = bytes[start..].split_at(length.min(bytes.len() - start));
        let mut fields = Fields(packet);
        // The key is read apart, since the value of a telling field may be cut.
        while let Some((key, field)) = fields.clone().varint().ok().zip(fields.next()) {
            let is_sound_field = field.is_ok() || is_cut && field == Err(Malformed::Cut);
            is_marked |= is_sound_field
                && matches!((key >> 3, key & 7), (8 | 10, 0) | (11 | 50 | 60 | 133, 2));
            is_sound &= is_sound_field;
        }
        bytes = rest;
    }
    (is_sound, is_marked)
}

/// What is told of each packet.
pub(super) trait Visitor {
    /// `offset` is that of the packet, or of the compressed one around it.
    fn visit(&mut self, packet: Parsed<&Packet<'_>>, offset: u64) -> Result<ControlFlow<()>>;

    /// Is told of a cut, or of other data after the packets.
    fn end_early(&mut self, code: Code, offset: u64);
}

pub(super) fn read(input: &Input, limits: &Limits, visitor: &mut impl Visitor) -> Result<()> {
    let mut window = Window::open(input, limits)?;
    let mut unpacker =
        Unpacker { bytes: Vec::new(), bytes_left: most_unpacked_bytes(input.stamp()?.bytes) };
    loop {
        let offset = window.offset();
        let (start, length) = match window.peek(LONGEST_PREFIX)? {
            [] => break window.flaw().into_iter().for_each(|code| visitor.end_early(code, offset)),
            bytes => match frame(bytes) {
                Ok(frame) => frame,
                Err(Malformed::Cut) => break visitor.end_early(Code::Truncated, offset),
                Err(Malformed::Invalid) => break visitor.end_early(Code::TrailingData, offset),
            },
        };
        if length > MAX_PACKET_BYTES {
            let message = "a packet claims over 128 MiB, so the file is damaged there; copy or record it again";
            return Err(ReadError::new(Code::TooLarge, message).at(offset));
        }
        let Some(bytes) = window.peek(start + length)?.get(start..start + length) else {
            break visitor.end_early(Code::Truncated, offset);
        };
        let flow = match &Packet::parse(bytes) {
            &Ok(Packet { compressed: Some((codec, data)), .. }) => {
                unpacker.visit(codec, data, offset, visitor)?
            }
            packet => visitor.visit(packet.as_ref().map_err(|&fault| fault), offset)?,
        };
        if flow.is_break() {
            break;
        }
        window.consume(start + length);
    }
    Ok(())
}

struct Unpacker {
    bytes: Vec<u8>,
    /// What all compressed packets together may still unpack to.
    bytes_left: u64,
}

impl Unpacker {
    fn visit(
        &mut self,
        codec: Codec,
        data: &[u8],
        offset: u64,
        visitor: &mut impl Visitor,
    ) -> Result<ControlFlow<()>> {
        let most = self.bytes_left.min(MAX_PACKET_BYTES as u64);
        self.bytes.clear();
        let outcome = match codec {
            Codec::Zlib => {
                flate2::bufread::ZlibDecoder::new(data).take(most + 1).read_to_end(&mut self.bytes)
            }
            Codec::Zstd => zstd::Decoder::with_buffer(data)
                .and_then(|it| it.take(most + 1).read_to_end(&mut self.bytes)),
        };
        if self.bytes.len() as u64 > most {
            let message =
                "compressed packets unpack to more than any trace does; record without compression";
            return Err(ReadError::new(Code::TooLarge, message).at(offset));
        }
        self.bytes_left -= self.bytes.len() as u64;
        if outcome.is_err() {
            return visitor.visit(Err(Malformed::Invalid), offset);
        }
        for field in Fields(&self.bytes) {
            let packet = match field {
                Ok((1, Value::Bytes(bytes))) => Packet::parse(bytes),
                _ => Err(Malformed::Invalid),
            };
            let packet = packet.as_ref().ok().filter(|packet| packet.compressed.is_none());
            if visitor.visit(packet.ok_or(Malformed::Invalid), offset)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}
