//! What the packets of one writer leave for its later packets: interned texts, defaults and sums.

use foldhash::HashMap;

use super::clocks::OwnClocks;
use crate::model::{Interner, StrId};
use crate::protobuf::{Fields, Parsed, Value};

/// The texts of a trace. It notes any that is not UTF-8, and repairs it.
pub(super) struct Texts<'a> {
    pub strings: &'a mut Interner,
    pub was_repaired: bool,
}

impl<'a> Texts<'a> {
    pub fn new(strings: &'a mut Interner) -> Self {
        Self { strings, was_repaired: false }
    }

    #[inline]
    pub fn intern(&mut self, bytes: &[u8]) -> StrId {
        let id = self.strings.intern_utf8(bytes);
        self.was_repaired |= !bytes.is_ascii() && self.strings.strings.bytes(id) != bytes;
        id
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Location {
    pub file: Option<StrId>,
    pub function: Option<StrId>,
    pub line: Option<u64>,
}

impl Location {
    /// Also gives its id.
    pub fn parse(bytes: &[u8], texts: &mut Texts<'_>) -> Parsed<(u64, Self)> {
        let (mut id, mut location) = (0, Self::default());
        for field in Fields(bytes) {
            match field? {
                (1, Value::Varint(number)) => id = number,
                (2, Value::Bytes(file)) => location.file = Some(texts.intern(file)),
                (3, Value::Bytes(function)) => location.function = Some(texts.intern(function)),
                (4, Value::Varint(line)) => location.line = Some(line),
                _ => {}
            }
        }
        Ok((id, location))
    }
}

/// Writers count ids up from 1, and then a text is found without hashing.
#[derive(Default)]
pub(super) struct InternedTexts {
    counted: Vec<StrId>,
    others: HashMap<u64, StrId>,
}

impl InternedTexts {
    #[inline(always)]
    pub fn get(&self, id: u64) -> Option<StrId> {
        self.counted.get(id.wrapping_sub(1) as usize).or_else(|| self.others.get(&id)).copied()
    }

    fn add(&mut self, entry: &[u8], texts: &mut Texts<'_>) -> Parsed<()> {
        let (mut id, mut text) = (0, &[][..]);
        for field in Fields(entry) {
            match field? {
                (1, Value::Varint(number)) => id = number,
                (2, Value::Bytes(bytes)) => text = bytes,
                _ => {}
            }
        }
        let (text, is_next) = (texts.intern(text), id == self.counted.len() as u64 + 1);
        match self.counted.get_mut(id.wrapping_sub(1) as usize) {
            Some(slot) => *slot = text,
            None if is_next => self.counted.push(text),
            None => drop(self.others.insert(id, text)),
        }
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct Defaults {
    pub clock: Option<u32>,
    pub track: Option<u64>,
    /// The tracks of extra counters: whole numbers, and doubles.
    pub counter_tracks: [Vec<u64>; 2],
}

/// All that a packet can clear.
#[derive(Default)]
pub(super) struct State {
    pub categories: InternedTexts,
    pub names: InternedTexts,
    pub keys: InternedTexts,
    pub values: InternedTexts,
    pub locations: HashMap<u64, Location>,
    pub defaults: Defaults,
    /// By counter track.
    pub sums: HashMap<u64, f64>,
    /// A guess at the memory of the interned entries.
    pub bytes: usize,
}

#[derive(Default)]
pub(super) struct Sequence {
    pub state: State,
    pub clocks: OwnClocks,
    /// Whether no packet is known to be lost since the state was cleared.
    pub is_sound: bool,
}

impl State {
    pub fn intern(&mut self, data: &[u8], texts: &mut Texts<'_>) -> Parsed<()> {
        for field in Fields(data) {
            match field? {
                (1, Value::Bytes(entry)) => self.categories.add(entry, texts)?,
                (2, Value::Bytes(entry)) => self.names.add(entry, texts)?,
                (3, Value::Bytes(entry)) => self.keys.add(entry, texts)?,
                (29, Value::Bytes(entry)) => self.values.add(entry, texts)?,
                (4, Value::Bytes(entry)) => self.locations.extend([Location::parse(entry, texts)?]),
                _ => continue,
            }
            self.bytes += 32;
        }
        Ok(())
    }

    pub fn set_defaults(&mut self, bytes: &[u8]) -> Parsed<()> {
        let mut defaults = Defaults::default();
        for field in Fields(bytes) {
            match field? {
                (58, Value::Varint(clock @ 1..)) => defaults.clock = Some(clock as u32),
                (11, Value::Bytes(of_events)) => {
                    for field in Fields(of_events) {
                        match field? {
                            (11, Value::Varint(track)) => defaults.track = Some(track),
                            (31, tracks) => tracks.varints(&mut defaults.counter_tracks[0])?,
                            (45, tracks) => tracks.varints(&mut defaults.counter_tracks[1])?,
                            _ => {}
                        }
                    }
                }
                _ => {}
            }
        }
        self.bytes += 8 * bytes.len();
        self.defaults = defaults;
        Ok(())
    }
}
