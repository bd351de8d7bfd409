//! The protobuf wire format, read in place: a length only ever cuts a slice.

use std::borrow::Cow;

/// Bytes that are not the message that they should be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Malformed {
    /// A field runs past the end.
    Cut,
    Invalid,
}

pub(crate) type Parsed<T> = Result<T, Malformed>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Value<'a> {
    Varint(u64),
    Fixed64(u64),
    Fixed32,
    Bytes(&'a [u8]),
}

/// The fields that are yet to be read, with their numbers. An error is the last item.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    #[inline(always)]
    pub fn varint(&mut self) -> Parsed<u64> {
        if let [byte @ ..0x80, rest @ ..] = self.0 {
            self.0 = rest;
            return Ok(u64::from(*byte));
        }
        const LONGEST: usize = 10;
        let cause = if self.0.len() < LONGEST { Malformed::Cut } else { Malformed::Invalid };
        prost::encoding::decode_varint(&mut self.0).map_err(|_| cause)
    }

    #[inline(always)]
    fn fixed<const N: usize>(&mut self) -> Parsed<[u8; N]> {
        let (bytes, rest) = self.0.split_first_chunk().ok_or(Malformed::Cut)?;
        self.0 = rest;
        Ok(*bytes)
    }

    #[inline(always)]
    fn field(&mut self) -> Parsed<(u64, Value<'a>)> {
        let key = self.varint()?;
        let value = match key & 7 {
            _ if key >> 3 == 0 => return Err(Malformed::Invalid),
            0 => Value::Varint(self.varint()?),
            1 => Value::Fixed64(u64::from_le_bytes(self.fixed()?)),
            2 => {
                let length = usize::try_from(self.varint()?).unwrap_or(usize::MAX);
                Value::Bytes(self.0.split_off(..length).ok_or(Malformed::Cut)?)
            }
            5 => self.fixed::<4>().map(|_| Value::Fixed32)?,
            _ => return Err(Malformed::Invalid),
        };
        Ok((key >> 3, value))
    }

    /// What there is of the first field, if it is a message with the number 1.
    pub fn start_of_first_message(mut self) -> Option<Self> {
        self.varint().ok().filter(|&key| key == 1 << 3 | 2)?;
        let length = usize::try_from(self.varint().ok()?).ok()?;
        Some(Self(self.0.get(..length).unwrap_or(self.0)))
    }
}

impl<'a> Iterator for Fields<'a> {
    type Item = Parsed<(u64, Value<'a>)>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        (!self.0.is_empty()).then(|| self.field().inspect_err(|_| self.0 = &[]))
    }
}

/// A message whose own fields are known to be whole. Each look-up reads them all again, so this is
/// for what is small or rare. An absent field is 0 or empty.
#[derive(Clone, Copy, Default)]
pub(crate) struct Message<'a>(&'a [u8]);

impl<'a> Message<'a> {
    pub fn parse(bytes: &'a [u8]) -> Parsed<Self> {
        Fields(bytes).try_for_each(|field| field.map(drop))?;
        Ok(Self(bytes))
    }

    fn values(self, number: u64) -> impl Iterator<Item = Value<'a>> {
        Fields(self.0).flatten().filter(move |field| field.0 == number).map(|field| field.1)
    }

    pub fn optional_integer(self, number: u64) -> Option<u64> {
        match self.values(number).last()? {
            Value::Varint(value) => Some(value),
            _ => None,
        }
    }

    pub fn integer(self, number: u64) -> u64 {
        self.optional_integer(number).unwrap_or(0)
    }

    /// Packed or not.
    pub fn integers(self, number: u64) -> Parsed<Vec<u64>> {
        let mut integers = Vec::new();
        for value in self.values(number) {
            match value {
                Value::Varint(integer) => integers.push(integer),
                Value::Bytes(packed) => {
                    let mut packed = Fields(packed);
                    while !packed.0.is_empty() {
                        integers.push(packed.varint()?);
                    }
                }
                _ => return Err(Malformed::Invalid),
            }
        }
        Ok(integers)
    }

    pub fn repeated(self, number: u64) -> impl Iterator<Item = &'a [u8]> {
        self.values(number).filter_map(|value| match value {
            Value::Bytes(bytes) => Some(bytes),
            _ => None,
        })
    }

    pub fn bytes(self, number: u64) -> &'a [u8] {
        self.repeated(number).last().unwrap_or_default()
    }

    /// `None` if it is empty.
    pub fn text(self, number: u64) -> Option<Cow<'a, str>> {
        Some(String::from_utf8_lossy(self.bytes(number))).filter(|text| !text.is_empty())
    }

    pub fn message(self, number: u64) -> Parsed<Self> {
        Self::parse(self.bytes(number))
    }

    pub fn messages(self, number: u64) -> impl Iterator<Item = Parsed<Self>> {
        self.repeated(number).map(Self::parse)
    }

    /// The entries of a map from integers to messages.
    pub fn map(self, number: u64) -> impl Iterator<Item = Parsed<(u64, Self)>> {
        self.messages(number).map(|entry| Ok((entry?.integer(1), entry?.message(2)?)))
    }
}

/// Whether a file opens with a packet of a Perfetto trace: one with a time or a sequence number.
pub(crate) fn opens_like_perfetto(head: &[u8]) -> bool {
    let is_packet = |packet: Fields<'_>| {
        packet.clone().all(|field| field != Err(Malformed::Invalid))
            && packet.flatten().any(|field| matches!(field, (8 | 10, Value::Varint(_))))
    };
    // Text can start with a line break too, and its letters can pass for fields.
    let is_binary = head.iter().any(|byte| *byte < b'\t');
    is_binary && Fields(head).start_of_first_message().is_some_and(is_packet)
}

/// Writes a message for a test.
#[cfg(test)]
#[derive(Clone, Default)]
pub(crate) struct Proto(pub Vec<u8>);

#[cfg(test)]
impl Proto {
    pub fn integer(mut self, number: u64, value: u64) -> Self {
        prost::encoding::encode_varint(number << 3, &mut self.0);
        prost::encoding::encode_varint(value, &mut self.0);
        self
    }

    pub fn integers(self, number: u64, values: &[u64]) -> Self {
        values.iter().fold(self, |proto, &value| proto.integer(number, value))
    }

    pub fn bytes(mut self, number: u64, bytes: impl AsRef<[u8]>) -> Self {
        prost::encoding::encode_varint(number << 3 | 2, &mut self.0);
        prost::encoding::encode_varint(bytes.as_ref().len() as u64, &mut self.0);
        self.0.extend(bytes.as_ref());
        self
    }

    pub fn repeated(self, number: u64, items: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        items.into_iter().fold(self, |proto, item| proto.bytes(number, item))
    }
}

#[cfg(test)]
impl AsRef<[u8]> for Proto {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_integers_may_be_packed_or_not() {
        let proto = Proto::default().integer(3, 7).bytes(3, [0xac, 0x02, 1]).integer(4, 9);
        assert_eq!(Message::parse(&proto.0).unwrap().integers(3), Ok(vec![7, 300, 1]));
    }

    #[test]
    fn a_length_past_the_end_is_a_cut_and_a_group_is_invalid() {
        let huge = [0x0a, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f, 0];
        assert_eq!(Message::parse(&huge).err(), Some(Malformed::Cut));
        assert_eq!(Message::parse(&[0x0b, 0x0c]).err(), Some(Malformed::Invalid));
    }
}
