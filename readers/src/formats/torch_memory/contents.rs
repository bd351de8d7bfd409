//! Takes a snapshot's parts from the values of its pickle. Only known keys are looked into, so a
//! circular or endless value elsewhere does no harm.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::Segment;
use super::stacks::{Frame, Stacks};
use super::values::{Items, Value, Values};
use crate::input::{Limits, RecordLimits};
use crate::model::{Draft, Maybe, StrId};
use crate::problem::{Code, ReadError, Result};

/// The looks at a value that each byte of the pickle pays for. Real files take under 1; only lists
/// that hold the same lists again and again come near it.
const STEPS_PER_BYTE: u64 = 16;
const FREE_STEPS: u64 = 1 << 20;
/// No device has a petabyte, and sums of greater sizes could overflow.
const MOST_BYTES: i64 = 1 << 50;
/// The most nesting and the most text of `allocator_settings`.
const SETTINGS_DEPTH: u32 = 16;
const SETTINGS_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Alloc,
    Free,
    OutOfMemory,
    Reserve,
    Release,
}

/// An entry of a history that changes something.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub action: Action,
    pub seq: u32,
    pub stack: u32,
    /// For `OutOfMemory`, the bytes that the device had free.
    pub address: Maybe,
    pub bytes: i64,
    pub stream: Maybe,
    pub ts: Maybe,
}

/// A block that was in use at the dump.
#[derive(Clone, Copy)]
pub(super) struct HeldBlock {
    pub address: i64,
    pub bytes: i64,
    pub stream: Maybe,
    pub stack: u32,
}

#[derive(Default)]
pub(super) struct Device {
    pub has_history: bool,
    pub entries: Vec<Entry>,
    pub held: Vec<HeldBlock>,
    /// At the dump.
    pub reserved_bytes: i64,
}

#[derive(Clone, Copy)]
pub(super) struct Annotation {
    pub name: Option<StrId>,
    pub is_start: bool,
    pub ts: i64,
}

#[derive(Default)]
pub(super) struct Contents {
    pub devices: BTreeMap<u32, Device>,
    pub segments: Vec<Segment>,
    pub stacks: Stacks,
    pub annotations: Vec<Annotation>,
}

struct Walker<'a> {
    values: &'a Values,
    draft: &'a mut Draft,
    limits: RecordLimits<'a>,
    contents: Contents,
    steps: u64,
    item_count: usize,
    texts: HashMap<Value, Option<StrId>>,
    frames_of_values: HashMap<Value, u32>,
    frames: HashMap<Frame, u32>,
    stacks: HashMap<Items, u32>,
}

impl Contents {
    pub fn of(values: &Values, draft: &mut Draft, limits: &Limits) -> Result<Self> {
        let mut walker = Walker {
            values,
            draft,
            limits: limits.per_record(),
            contents: Self::default(),
            steps: 0,
            item_count: 0,
            texts: HashMap::default(),
            frames_of_values: HashMap::default(),
            frames: HashMap::default(),
            stacks: HashMap::default(),
        };
        let keys = ["segments", "device_traces", "external_annotations", "allocator_settings"];
        let [segments, histories, annotations, settings] =
            walker.get(values.root.unwrap_or(Value::NONE), keys);
        walker.each(segments, |walker, _, segment| walker.add_segment(segment))?;
        walker.each(histories, |walker, device, history| {
            if !history.is_list() {
                return Ok(None);
            }
            let mut entries = Vec::new();
            let count = walker.each(history, |walker, seq, entry| {
                Ok(walker.entry(seq, entry).map(|entry| entries.extend(entry)))
            })?;
            if count > 0 {
                let device = walker.contents.devices.entry(device).or_default();
                (device.entries, device.has_history) = (entries, true);
            }
            Ok(Some(()))
        })?;
        walker.each(annotations, |walker, _, annotation| Ok(walker.add_annotation(annotation)))?;
        walker.describe(settings);
        Ok(walker.contents)
    }
}

impl<'a> Walker<'a> {
    /// The values of `keys`; `None` for each that is absent, or if `dict` is no dict.
    fn get<const N: usize>(&mut self, dict: Value, keys: [&str; N]) -> [Value; N] {
        let (mut found, members) =
            ([Value::NONE; N], self.values.members(dict).unwrap_or_default());
        self.steps += members.len() as u64;
        for &[key, value] in members {
            let key = self.values.text(key);
            if let Some(place) = keys.iter().position(|&wanted| Some(wanted) == key) {
                found[place] = value;
            }
        }
        found
    }

    /// Gives `visit` each item of a list with its place, and reports those for which it returns
    /// `None`. Returns their number.
    fn each(
        &mut self,
        list: Value,
        mut visit: impl FnMut(&mut Self, u32, Value) -> Result<Option<()>>,
    ) -> Result<usize> {
        if !list.is_list() && list != Value::NONE {
            self.report();
        }
        let items = self.values.slice(self.values.list(list));
        for (place, &item) in (0..=u32::MAX).zip(items) {
            visit(self, place, item)?.unwrap_or_else(|| self.report());
            (self.steps, self.item_count) = (self.steps + 1, self.item_count + 1);
            self.checkpoint()?;
        }
        Ok(items.len())
    }

    fn report(&mut self) {
        let message = "an entry, segment or block that is no dict, or lacks a number, is skipped";
        self.draft.problems.explain(Code::BadRecord, None, message);
    }

    fn checkpoint(&self) -> Result<()> {
        if self.steps > FREE_STEPS + STEPS_PER_BYTE * self.values.source_bytes {
            let message = "the pickle repeats its own lists far more often than any snapshot does";
            return Err(ReadError::new(Code::TooLarge, message));
        }
        let own = self.item_count * size_of::<Entry>() + self.contents.stacks.heap_bytes();
        self.limits.checkpoint(own + self.values.heap_bytes() + self.draft.peak_bytes())
    }

    fn size(&self, value: Value) -> Option<i64> {
        self.values.integer(value).filter(|bytes| (0..MOST_BYTES).contains(bytes))
    }

    fn time(&self, microseconds: Value) -> Option<i64> {
        self.values.integer(microseconds)?.checked_mul(1000)
    }

    fn text(&mut self, value: Value) -> Option<StrId> {
        let intern = || Some(self.draft.strings.intern(self.values.text(value)?));
        *self.texts.entry(value).or_insert_with(intern)
    }

    fn frame(&mut self, value: Value) -> u32 {
        if let Some(&known) = self.frames_of_values.get(&value) {
            return known;
        }
        let [file, line, name] = self.get(value, ["filename", "line", "name"]);
        let frame =
            Frame { file: self.text(file), line: self.values.integer(line), name: self.text(name) };
        let all = &mut self.contents.stacks.frames;
        let place = *self.frames.entry(frame).or_insert_with(|| {
            all.push(frame);
            all.len() as u32 - 1
        });
        self.frames_of_values.insert(value, place);
        place
    }

    fn stack(&mut self, frames: Value) -> u32 {
        let items = self.values.list(frames);
        let frames = self.values.slice(items);
        if let Some(known) =
            frames.is_empty().then_some(0).or_else(|| self.stacks.get(&items).copied())
        {
            return known;
        }
        for &frame in frames {
            let place = self.frame(frame);
            self.contents.stacks.members.push(place);
        }
        let stacks = &mut self.contents.stacks;
        stacks.ends.push(stacks.members.len());
        *self.stacks.entry(items).or_insert(stacks.ends.len() as u32)
    }

    /// `None` for a faulty entry, and `Some(None)` for one that changes nothing.
    fn entry(&mut self, seq: u32, entry: Value) -> Option<Option<Entry>> {
        let keys = ["action", "addr", "size", "stream", "time_us", "frames", "device_free"];
        let [action, address, bytes, stream, time, frames, free] = self.get(entry, keys);
        let action = match self.values.text(action)? {
            "alloc" => Action::Alloc,
            // At `free_requested`, the memory is still held until other streams are done with it.
            "free_completed" | "free" => Action::Free,
            "oom" => Action::OutOfMemory,
            "segment_alloc" | "segment_map" => Action::Reserve,
            "segment_free" | "segment_unmap" => Action::Release,
            _ => return Some(None),
        };
        let address = match action {
            Action::Alloc | Action::Free => Some(self.values.integer(address)?),
            _ => self.values.integer(free),
        };
        Some(Some(Entry {
            action,
            seq,
            address: address.into(),
            bytes: self.size(bytes)?,
            stream: self.values.integer(stream).into(),
            ts: self.time(time).into(),
            stack: if action == Action::Alloc { self.stack(frames) } else { 0 },
        }))
    }

    fn add_segment(&mut self, segment: Value) -> Result<Option<()>> {
        let keys = ["device", "address", "total_size", "stream", "segment_type", "blocks"];
        let [device, address, bytes, stream, sort, blocks] = self.get(segment, keys);
        let device = self.values.integer(device).and_then(|device| u32::try_from(device).ok());
        let (Some(device), Some(address), Some(bytes)) =
            (device, self.values.integer(address), self.size(bytes))
        else {
            return Ok(None);
        };
        let (stream, sort) = (self.values.integer(stream), self.text(sort));
        let (used_bytes, free_bytes, largest_free_bytes) = (0, 0, 0);
        let mut segment = Segment {
            device,
            stream,
            address,
            sort,
            bytes,
            used_bytes,
            free_bytes,
            largest_free_bytes,
        };
        let mut next_address = address;
        self.each(blocks, |walker, _, block| {
            Ok(walker.add_block(block, &mut segment, &mut next_address))
        })?;
        let device = self.contents.devices.entry(device).or_default();
        device.reserved_bytes = device.reserved_bytes.saturating_add(bytes);
        self.contents.segments.push(segment);
        Ok(Some(()))
    }

    /// Blocks without an address lie end to end.
    fn add_block(
        &mut self,
        block: Value,
        segment: &mut Segment,
        next_address: &mut i64,
    ) -> Option<()> {
        let keys = ["size", "requested_size", "state", "address", "frames"];
        let [size, requested, state, address, frames] = self.get(block, keys);
        let (size, address) =
            (self.size(size)?, self.values.integer(address).unwrap_or(*next_address));
        *next_address = address.saturating_add(size);
        if self.values.text(state)? == "inactive" {
            segment.free_bytes = segment.free_bytes.saturating_add(size);
            segment.largest_free_bytes = segment.largest_free_bytes.max(size);
            return Some(());
        }
        let (bytes, stack) = (self.size(requested)?, self.stack(frames));
        segment.used_bytes = segment.used_bytes.saturating_add(size);
        let held = HeldBlock { address, bytes, stream: segment.stream.into(), stack };
        self.contents.devices.entry(segment.device).or_default().held.push(held);
        Some(())
    }

    fn add_annotation(&mut self, annotation: Value) -> Option<()> {
        let [name, stage, time] = self.get(annotation, ["name", "stage", "time_us"]);
        let is_start = match self.values.text(stage)? {
            "START" => true,
            "END" => false,
            _ => return None,
        };
        let annotation = Annotation { name: self.text(name), is_start, ts: self.time(time)? };
        self.contents.annotations.push(annotation);
        Some(())
    }

    fn describe(&mut self, settings: Value) {
        let mut room = SETTINGS_BYTES;
        match self.json(settings, SETTINGS_DEPTH, &mut room) {
            Some(serde_json::Value::Null) => {}
            Some(json) => {
                self.draft.info.metadata =
                    Some(serde_json::json!({ "allocator_settings": json }).to_string());
            }
            None => {
                let message =
                    "allocator_settings is too large or too deep, and is left out of the metadata";
                self.draft.problems.explain(Code::BadMetadata, None, message);
            }
        }
    }

    /// `None` if the value is deeper than `depth`, or its text would take more than `room`.
    fn json(&self, value: Value, depth: u32, room: &mut usize) -> Option<serde_json::Value> {
        let values = self.values;
        *room = room.checked_sub(8 + values.text(value).map_or(0, str::len))?;
        let mut inner = |value| self.json(value, depth.checked_sub(1)?, room);
        if let Some(members) = values.members(value) {
            let member = |&[key, value]: &[Value; 2]| {
                let key = inner(key)
                    .map(|key| key.as_str().map_or_else(|| key.to_string(), String::from));
                key.zip(inner(value))
            };
            return members
                .iter()
                .map(member)
                .collect::<Option<_>>()
                .map(serde_json::Value::Object);
        }
        if value.is_list() {
            return values.slice(values.list(value)).iter().copied().map(inner).collect();
        }
        let number = values.integer(value).map(Into::into).or(values.float(value).map(Into::into));
        Some(number.or(values.text(value).map(Into::into)).unwrap_or(value.bool().into()))
    }
}
