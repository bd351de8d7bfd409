//! An event's debug annotations: as the JSON of its `args`, and the few that the reader needs itself.

use std::borrow::Cow;

use serde::Serialize;

use super::sequence::{Location, State, Texts};
use crate::json::{MAX_DEPTH, is_valid_at_depth};
use crate::model::{Family, Interner, StrId};
use crate::protobuf::{Fields, Malformed, Parsed, Value};

/// Interned texts can make a short event very long.
const MAX_ARGS_BYTES: usize = 64 << 20;

/// The annotations that link an event or put it on a device.
#[derive(Clone, Copy)]
pub(super) enum Key {
    Correlation,
    Device,
    Stream,
    RocprofCorrelation,
    StreamId,
    StreamIdInCapitals,
    Agent,
    SourceAgent,
    DestinationAgent,
    CopyBytes,
}

const KEYS: [&str; 10] = [
    "correlation",
    "device",
    "stream",
    "corr_id",
    "stream_id",
    "stream_ID",
    "agent",
    "src_agent",
    "dst_agent",
    "copy_bytes",
];

enum Content<'a> {
    Nothing,
    Bool(bool),
    Unsigned(u64),
    Signed(i64),
    Double(f64),
    Text(&'a [u8]),
    Interned(u64),
    Pointer(u64),
    Json(&'a [u8]),
    Members,
    Items,
}

/// Is used for one event after another.
pub(super) struct Annotations {
    /// Without it, annotations are checked and picked from, but not written.
    keeps_text: bool,
    json: Vec<u8>,
    numbers: [Option<i64>; KEYS.len()],
    detail_key: StrId,
    /// The keys by which a dialect is recognised.
    telling_keys: Vec<StrId>,
    /// No string after this one is among those keys, or among [`KEYS`].
    last_special: StrId,
    pub detail: Option<StrId>,
    pub has_numbers: bool,
    pub has_telling_key: bool,
    /// Whether an interned id was not known, or JSON text was none.
    pub has_bad_value: bool,
}

impl Annotations {
    /// `strings` is empty, so that the place of a key in [`KEYS`] becomes its id.
    pub fn new(keeps_text: bool, strings: &mut Interner) -> Self {
        for key in KEYS {
            strings.intern(key);
        }
        Self {
            keeps_text,
            json: Vec::new(),
            numbers: Default::default(),
            detail_key: strings.intern("detail"),
            telling_keys: Family::telling_keys().map(|key| strings.intern(key)).collect(),
            last_special: StrId::new(strings.strings.len() - 1),
            detail: None,
            has_numbers: false,
            has_telling_key: false,
            has_bad_value: false,
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.json.clear();
        if self.has_numbers {
            self.numbers = Default::default();
        }
        (self.detail, self.has_numbers, self.has_bad_value) = (None, false, false);
    }

    pub fn number(&self, key: Key) -> Option<i64> {
        self.numbers[key as usize]
    }

    /// The event's `args`; `None` if it has none, or they are not kept.
    pub fn finish(&mut self) -> Option<&[u8]> {
        self.json.first()?;
        self.json.push(b'}');
        Some(&self.json)
    }

    #[inline]
    fn raw(&mut self, text: &[u8]) {
        if self.keeps_text {
            self.json.extend_from_slice(text);
        }
    }

    #[inline]
    fn write(&mut self, value: impl Serialize) {
        if self.keeps_text {
            // Neither a vector nor a number or text can fail, and a double that is not finite is null.
            let _ = serde_json::to_writer(&mut self.json, &value);
        }
    }

    #[inline]
    fn begin_member(&mut self, key: &str) {
        match self.json.last() {
            None => self.raw(b"{"),
            Some(b'{') => {}
            Some(_) => self.raw(b","),
        }
        self.write(key);
        self.raw(b":");
    }

    pub fn add_number(&mut self, key: &str, number: i64) {
        self.begin_member(key);
        self.write(number);
    }

    pub fn add_location(&mut self, location: Location, strings: &Interner) {
        self.begin_member("source_location");
        self.raw(b"{");
        for (key, text) in [("file_name", location.file), ("function_name", location.function)] {
            if let Some(text) = text {
                self.begin_member(key);
                self.write(strings.strings.get(text));
            }
        }
        location
            .line
            .into_iter()
            .for_each(|line| self.add_number("line_number", line.cast_signed()));
        self.raw(b"}");
    }

    #[inline]
    pub fn add(&mut self, annotation: &[u8], state: &State, texts: &mut Texts<'_>) -> Parsed<()> {
        self.add_at(annotation, 1, true, state, texts)
    }

    /// An item of an array is no member, and needs no name.
    fn add_at(
        &mut self,
        annotation: &[u8],
        depth: u32,
        is_member: bool,
        state: &State,
        texts: &mut Texts<'_>,
    ) -> Parsed<()> {
        if depth > MAX_DEPTH || self.json.len() > MAX_ARGS_BYTES {
            return Err(Malformed::Invalid);
        }
        let (mut name, mut content) = (None, Content::Nothing);
        for field in Fields(annotation) {
            content = match field? {
                (1, Value::Varint(id)) => {
                    name = state.keys.get(id);
                    self.has_bad_value |= name.is_none();
                    continue;
                }
                (10, Value::Bytes(text)) => {
                    name = Some(texts.intern(text));
                    continue;
                }
                (2, Value::Varint(truth)) => Content::Bool(truth != 0),
                (3, Value::Varint(number)) => Content::Unsigned(number),
                (4, Value::Varint(number)) => Content::Signed(number.cast_signed()),
                (5, Value::Fixed64(bits)) => Content::Double(f64::from_bits(bits)),
                (6, Value::Bytes(text)) => Content::Text(text),
                (17, Value::Varint(id)) => Content::Interned(id),
                (7, Value::Varint(address)) => Content::Pointer(address),
                (9, Value::Bytes(json)) => Content::Json(json),
                (11, Value::Bytes(_)) => Content::Members,
                (12, Value::Bytes(_)) => Content::Items,
                _ => continue,
            };
        }
        match name.filter(|_| is_member) {
            Some(name) if self.keeps_text => self.begin_member(texts.strings.strings.get(name)),
            Some(_) => {}
            None if is_member => return Ok(()),
            None if self.json.last() == Some(&b'[') => {}
            None => self.raw(b","),
        }
        if let Some(key) = name.filter(|&key| depth == 1 && key <= self.last_special) {
            self.pick(key, &content, state, texts);
        }
        let (number, brackets) = match content {
            Content::Members => (11, b"{}"),
            Content::Items => (12, b"[]"),
            scalar => {
                self.add_scalar(scalar, depth, state, texts);
                return Ok(());
            }
        };
        self.raw(&brackets[..1]);
        for field in Fields(annotation) {
            if let (at, Value::Bytes(inner)) = field?
                && at == number
            {
                self.add_at(inner, depth + 1, number == 11, state, texts)?;
            }
        }
        self.raw(&brackets[1..]);
        Ok(())
    }

    #[inline]
    fn add_scalar(
        &mut self,
        content: Content<'_>,
        depth: u32,
        state: &State,
        texts: &mut Texts<'_>,
    ) {
        match content {
            Content::Bool(truth) => self.write(truth),
            Content::Unsigned(number) => self.write(number),
            Content::Signed(number) => self.write(number),
            Content::Double(number) => self.write(number),
            Content::Pointer(address) => self.write(format_args!("{address:#x}")),
            Content::Interned(id) => {
                let text = state.values.get(id);
                self.has_bad_value |= text.is_none();
                self.write(text.map(|text| texts.strings.strings.get(text)));
            }
            Content::Json(json) if is_valid_at_depth(json, depth) => self.raw(json.trim_ascii()),
            Content::Text(bytes) | Content::Json(bytes) => {
                self.has_bad_value |= matches!(content, Content::Json(_));
                if self.keeps_text || !bytes.is_ascii() {
                    let text = String::from_utf8_lossy(bytes);
                    texts.was_repaired |= matches!(text, Cow::Owned(_));
                    self.write(text);
                }
            }
            Content::Nothing | Content::Members | Content::Items => self.raw(b"null"),
        }
    }

    fn pick(&mut self, key: StrId, content: &Content<'_>, state: &State, texts: &mut Texts<'_>) {
        self.has_telling_key |= self.telling_keys.contains(&key);
        if key == self.detail_key {
            let detail = match *content {
                Content::Text(text) => Some(texts.intern(text)),
                Content::Interned(id) => state.values.get(id),
                _ => None,
            };
            self.detail = detail.filter(|&detail| !texts.strings.strings.get(detail).is_empty());
        }
        let Some(slot) = self.numbers.get_mut(key.index()) else { return };
        // An agent is written `Agent-2`.
        let in_text = |text: &[u8]| {
            let is_agent = KEYS[key.index()].ends_with("agent");
            let start = text.iter().rposition(|byte| !byte.is_ascii_digit()).filter(|_| is_agent);
            str::from_utf8(&text[start.map_or(0, |at| at + 1)..]).ok()?.parse().ok()
        };
        *slot = match *content {
            Content::Unsigned(number) => number.try_into().ok(),
            Content::Signed(number) => Some(number),
            Content::Text(text) => in_text(text),
            Content::Interned(id) => {
                state.values.get(id).and_then(|text| in_text(texts.strings.strings.bytes(text)))
            }
            _ => None,
        };
        self.has_numbers = true;
    }
}
