//! The fields of one track event.

use super::annotations::Annotations;
use super::sequence::{Location, State, Texts};
use crate::model::StrId;
use crate::protobuf::{Fields, Malformed, Parsed, Value};

const MOST_CATEGORIES: usize = 64;

pub(super) mod sort {
    pub const BEGIN: u64 = 1;
    pub const END: u64 = 2;
    pub const INSTANT: u64 = 3;
    pub const COUNTER: u64 = 4;
}

/// What Chrome adds to write a record of the Trace Event format.
#[derive(Clone, Copy, Default)]
pub(super) struct Legacy {
    pub phase: u64,
    pub dur_us: Option<i64>,
    pub id: Option<u64>,
    pub is_id_local: bool,
    pub scope: Option<StrId>,
    pub pid: Option<i64>,
    pub tid: Option<i64>,
}

impl Legacy {
    fn parse(bytes: &[u8], texts: &mut Texts<'_>) -> Parsed<Self> {
        let mut legacy = Self::default();
        for field in Fields(bytes) {
            match field? {
                (2, Value::Varint(phase)) => legacy.phase = phase,
                (3, Value::Varint(dur)) => legacy.dur_us = Some(dur.cast_signed()),
                (number @ (6 | 10 | 11), Value::Varint(id)) => {
                    (legacy.id, legacy.is_id_local) = (Some(id), number == 10);
                }
                (7, Value::Bytes(scope)) => legacy.scope = Some(texts.intern(scope)),
                (18, Value::Varint(pid)) => legacy.pid = Some(pid.cast_signed()),
                (19, Value::Varint(tid)) => legacy.tid = Some(tid.cast_signed()),
                _ => {}
            }
        }
        Ok(legacy)
    }
}

/// Is filled for one event after another.
pub(super) struct Event {
    pub sort: u64,
    pub track: Option<u64>,
    pub name: Option<StrId>,
    pub categories: Vec<StrId>,
    pub annotations: Annotations,
    pub value: Option<f64>,
    /// Of whole numbers, and of doubles.
    pub counter_tracks: [Vec<u64>; 2],
    pub counter_values: [Vec<u64>; 2],
    /// The ids of the flows that go on, and of those that end here.
    pub flows: [Vec<u64>; 2],
    pub legacy: Option<Legacy>,
    category_ids: Vec<u64>,
}

impl Event {
    pub fn new(annotations: Annotations) -> Self {
        Self {
            sort: 0,
            track: None,
            name: None,
            categories: Vec::new(),
            annotations,
            value: None,
            counter_tracks: Default::default(),
            counter_values: Default::default(),
            flows: Default::default(),
            legacy: None,
            category_ids: Vec::new(),
        }
    }

    #[inline(always)]
    fn clear(&mut self) {
        (self.sort, self.track, self.name, self.value, self.legacy) = (0, None, None, None, None);
        self.categories.clear();
        self.annotations.clear();
        for lists in [&mut self.counter_tracks, &mut self.counter_values, &mut self.flows] {
            lists.iter_mut().for_each(Vec::clear);
        }
    }

    #[inline(always)]
    pub fn parse(&mut self, bytes: &[u8], state: &State, texts: &mut Texts<'_>) -> Parsed<()> {
        self.clear();
        let mut location = None;
        for field in Fields(bytes) {
            match field? {
                (9, Value::Varint(sort)) => self.sort = sort,
                (11, Value::Varint(track)) => self.track = Some(track),
                (10, Value::Varint(id)) => {
                    self.name = state.names.get(id);
                    self.annotations.has_bad_value |= self.name.is_none();
                }
                (23, Value::Bytes(name)) => self.name = Some(texts.intern(name)),
                (22, Value::Bytes(category)) => self.categories.push(texts.intern(category)),
                (3, ids) => {
                    self.category_ids.clear();
                    ids.varints(&mut self.category_ids)?;
                    for category in self.category_ids.iter().map(|&id| state.categories.get(id)) {
                        self.annotations.has_bad_value |= category.is_none();
                        self.categories.extend(category);
                    }
                }
                (4, Value::Bytes(annotation)) => self.annotations.add(annotation, state, texts)?,
                (33, Value::Bytes(bytes)) => location = Some(Location::parse(bytes, texts)?.1),
                (34, Value::Varint(id)) => {
                    location = state.locations.get(&id).copied();
                    self.annotations.has_bad_value |= location.is_none();
                }
                (30, Value::Varint(value)) => self.value = Some(value.cast_signed() as f64),
                (44, Value::Fixed64(bits)) => self.value = Some(f64::from_bits(bits)),
                (31, tracks) => tracks.varints(&mut self.counter_tracks[0])?,
                (45, tracks) => tracks.varints(&mut self.counter_tracks[1])?,
                (12, values) => values.varints(&mut self.counter_values[0])?,
                (46, values) => values.fixed64s(&mut self.counter_values[1])?,
                (36, ids) => ids.varints(&mut self.flows[0])?,
                (47, ids) => ids.fixed64s(&mut self.flows[0])?,
                (42, ids) => ids.varints(&mut self.flows[1])?,
                (48, ids) => ids.fixed64s(&mut self.flows[1])?,
                (6, Value::Bytes(legacy)) => self.legacy = Some(Legacy::parse(legacy, texts)?),
                _ => {}
            }
        }
        if let Some(location) = location {
            self.annotations.add_location(location, texts.strings);
        }
        if self.categories.len() > MOST_CATEGORIES { Err(Malformed::Invalid) } else { Ok(()) }
    }

    /// The letter of the Trace Event record that it stands for; `None` if that has no table.
    #[inline(always)]
    pub fn phase(&self) -> Option<u8> {
        match self.sort {
            sort::BEGIN => Some(b'B'),
            sort::END => Some(b'E'),
            sort::INSTANT => Some(b'i'),
            0 => u8::try_from(self.legacy?.phase)
                .ok()
                .filter(|letter| b"XBEiIRbenSF".contains(letter)),
            _ => None,
        }
    }
}
