//! The opcodes of pickle protocols 2 to 5 that build plain data.
//!
//! The pickle crates copy a value each time the memo refers to it, and a snapshot is mostly such
//! references.

/// An opcode and its argument.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Op {
    /// The protocol and frames, which say nothing about the data.
    Framing,
    Stop,
    Mark,
    Pop,
    PopMark,
    Duplicate,
    None,
    Bool(bool),
    Integer(i64),
    Float(f64),
    /// These three are followed by that many bytes.
    Long(u64),
    Text(u64),
    Bytes(u64),
    EmptyList,
    EmptyDict,
    /// A tuple of that many values, or with `None` a tuple or list of those above the mark.
    Sequence(Option<usize>),
    Dict,
    /// Adds that many values to the list or dict below them, or with `None` those above the mark.
    Append(Option<usize>),
    SetItems(Option<usize>),
    /// To that place in the memo, or with `None` to the next.
    Put(Option<u32>),
    Get(u32),
    /// An opcode that names, calls or builds an object, with its name.
    Refused(&'static str),
    Unknown,
}

/// The most bytes that [`parse`] looks at.
pub(super) const LONGEST: usize = 9;

/// The opcode at the start of `bytes`, and its length. `None` if the bytes end within it.
#[inline(always)]
pub(super) fn parse(bytes: &[u8]) -> Option<(Op, usize)> {
    let (&code, rest) = bytes.split_first()?;
    let byte = || rest.first().copied();
    let word = || rest.first_chunk().map(|bytes| u32::from_le_bytes(*bytes));
    let long = || rest.first_chunk().map(|bytes| u64::from_le_bytes(*bytes));
    Some(match code {
        b'h' => (Op::Get(byte()?.into()), 2),
        b'j' => (Op::Get(word()?), 5),
        b'q' => (Op::Put(Some(byte()?.into())), 2),
        b'r' => (Op::Put(Some(word()?)), 5),
        0x94 => (Op::Put(None), 1),
        0x80 => (byte().map(|_| Op::Framing)?, 2),
        0x95 => (long().map(|_| Op::Framing)?, 9),
        b'K' => (Op::Integer(byte()?.into()), 2),
        b'M' => (Op::Integer(u16::from_le_bytes(*rest.first_chunk()?).into()), 3),
        b'J' => (Op::Integer(word()?.cast_signed().into()), 5),
        b'G' => (Op::Float(f64::from_be_bytes(*rest.first_chunk()?)), 9),
        0x8a => (Op::Long(byte()?.into()), 2),
        0x8b => (Op::Long(word()?.into()), 5),
        0x8c | b'U' => (Op::Text(byte()?.into()), 2),
        b'X' | b'T' => (Op::Text(word()?.into()), 5),
        0x8d => (Op::Text(long()?), 9),
        b'C' => (Op::Bytes(byte()?.into()), 2),
        b'B' => (Op::Bytes(word()?.into()), 5),
        0x8e | 0x96 => (Op::Bytes(long()?), 9),
        _ => (without_argument(code), 1),
    })
}

#[inline(always)]
fn without_argument(code: u8) -> Op {
    match code {
        b'.' => Op::Stop,
        b'(' => Op::Mark,
        b'0' => Op::Pop,
        b'1' => Op::PopMark,
        b'2' => Op::Duplicate,
        b'N' => Op::None,
        0x88 | 0x89 => Op::Bool(code == 0x88),
        b']' => Op::EmptyList,
        b'}' => Op::EmptyDict,
        b')' => Op::Sequence(Some(0)),
        0x85..=0x87 => Op::Sequence(Some(usize::from(code - 0x84))),
        b't' | b'l' => Op::Sequence(None),
        b'd' => Op::Dict,
        b'a' => Op::Append(Some(1)),
        b'e' => Op::Append(None),
        b's' => Op::SetItems(Some(2)),
        b'u' => Op::SetItems(None),
        b'c' => Op::Refused("GLOBAL"),
        0x93 => Op::Refused("STACK_GLOBAL"),
        b'R' => Op::Refused("REDUCE"),
        b'b' => Op::Refused("BUILD"),
        b'i' => Op::Refused("INST"),
        b'o' => Op::Refused("OBJ"),
        0x81 => Op::Refused("NEWOBJ"),
        0x92 => Op::Refused("NEWOBJ_EX"),
        0x82 => Op::Refused("EXT1"),
        0x83 => Op::Refused("EXT2"),
        0x84 => Op::Refused("EXT4"),
        b'P' => Op::Refused("PERSID"),
        b'Q' => Op::Refused("BINPERSID"),
        0x8f => Op::Refused("EMPTY_SET"),
        0x90 => Op::Refused("ADDITEMS"),
        0x91 => Op::Refused("FROZENSET"),
        0x97 => Op::Refused("NEXT_BUFFER"),
        0x98 => Op::Refused("READONLY_BUFFER"),
        _ => Op::Unknown,
    }
}

/// The first key of the dict that a pickle opens with, if that is text.
pub(super) fn first_key(mut head: &[u8]) -> Option<&[u8]> {
    let mut is_in_dict = false;
    matches!(head, [0x80, 2..=5, ..]).then_some(())?;
    loop {
        let (op, length) = parse(head)?;
        head = &head[length..];
        match op {
            Op::EmptyDict if !is_in_dict => is_in_dict = true,
            Op::Framing | Op::Mark | Op::Put(_) => {}
            Op::Text(length) if is_in_dict => return head.get(..usize::try_from(length).ok()?),
            _ => return None,
        }
    }
}
