//! The protobuf wire format, read in place: a length only ever cuts a slice.
//!
//! `prost` decodes whole messages, and refuses one that is cut. This is for streams of events,
//! which are too many to allocate, and of which those before a cut or damage are kept.

use std::borrow::Cow;

/// Bytes that are not the message that they should be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Malformed {
    /// A field runs past the end.
    Cut,
    Invalid,
}

impl From<prost::DecodeError> for Malformed {
    fn from(_: prost::DecodeError) -> Self {
        Self::Invalid
    }
}

pub(crate) type Parsed<T> = Result<T, Malformed>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Value<'a> {
    Varint(u64),
    Fixed64(u64),
    Fixed32(u32),
    Bytes(&'a [u8]),
}

impl Value<'_> {
    /// Adds the numbers of a repeated field, packed or not.
    #[inline]
    pub fn varints(self, numbers: &mut Vec<u64>) -> Parsed<()> {
        match self {
            Self::Varint(number) => numbers.push(number),
            Self::Bytes(packed) => {
                let mut packed = Fields(packed);
                while !packed.0.is_empty() {
                    numbers.push(packed.varint()?);
                }
            }
            _ => return Err(Malformed::Invalid),
        }
        Ok(())
    }

    /// As [`Self::varints`], for numbers of 8 bytes.
    pub fn fixed64s(self, numbers: &mut Vec<u64>) -> Parsed<()> {
        match self {
            Self::Fixed64(number) => numbers.push(number),
            Self::Bytes(packed) if packed.len().is_multiple_of(8) => {
                numbers.extend(packed.as_chunks().0.iter().copied().map(u64::from_le_bytes));
            }
            _ => return Err(Malformed::Invalid),
        }
        Ok(())
    }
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
            5 => Value::Fixed32(u32::from_le_bytes(self.fixed()?)),
            _ => return Err(Malformed::Invalid),
        };
        Ok((key >> 3, value))
    }

    /// Fields 1 to `N`, where they are integers.
    pub fn integers<const N: usize>(self) -> Parsed<[Option<u64>; N]> {
        let mut values = [None; N];
        for field in self {
            if let (number, Value::Varint(value)) = field?
                && number <= N as u64
            {
                values[number as usize - 1] = Some(value);
            }
        }
        Ok(values)
    }

    /// The first text or message with that field number.
    pub fn first_bytes(self, wanted: u64) -> Option<&'a [u8]> {
        self.flatten().find_map(|field| match field {
            (number, Value::Bytes(bytes)) if number == wanted => Some(bytes),
            _ => None,
        })
    }

    /// The fields of field 1, as far as these bytes go, if that field comes first and is a message.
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

/// The text of a string field; `None` if the field is empty or absent.
pub(crate) fn text(field: &[u8]) -> Option<Cow<'_, str>> {
    (!field.is_empty()).then(|| String::from_utf8_lossy(field))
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

    pub fn double(mut self, number: u64, value: f64) -> Self {
        prost::encoding::encode_varint(number << 3 | 1, &mut self.0);
        self.0.extend(value.to_le_bytes());
        self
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
    fn a_length_past_the_end_is_a_cut_and_a_group_is_invalid() {
        let huge = [0x0a, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f, 0];
        assert_eq!(Fields(&huge).next(), Some(Err(Malformed::Cut)));
        assert_eq!(Fields(&[0x0b, 0x0c]).next(), Some(Err(Malformed::Invalid)));
    }
}
