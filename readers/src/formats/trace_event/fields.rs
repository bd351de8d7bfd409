//! Checks one record of any layout, and notes where its fields are.

use std::ops::{Index, IndexMut};

use crate::json::Json;
use crate::json::scan::{self, Members};
use crate::json::simd::Simd;

/// A member of a record, or of its `args`, that has a meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumCount)]
pub enum Field {
    Ph,
    Cat,
    Pid,
    Tid,
    Name,
    Ts,
    Dur,
    Id,
    Id2,
    Scope,
    Bp,
    Attr,
    /// What tracesql's own output states of the event.
    Stated,
    Args,
    Detail,
    Correlation,
    Device,
    Stream,
    /// Tools that merge the files of several ranks add it to every record.
    Rank,
    Shapes,
    /// Any member without a meaning. Its value is never read.
    Other,
}

impl Field {
    #[inline(always)]
    pub fn of_record(key: &[u8]) -> Self {
        match key {
            b"ph" => Self::Ph,
            b"cat" => Self::Cat,
            b"name" => Self::Name,
            b"pid" => Self::Pid,
            b"tid" => Self::Tid,
            b"ts" => Self::Ts,
            b"dur" => Self::Dur,
            b"id" => Self::Id,
            b"id2" => Self::Id2,
            b"scope" => Self::Scope,
            b"bp" => Self::Bp,
            b"attr" => Self::Attr,
            b"tracesql" => Self::Stated,
            b"args" => Self::Args,
            _ => Self::Other,
        }
    }

    #[inline(always)]
    pub fn of_args(key: &[u8]) -> Self {
        match key {
            b"detail" => Self::Detail,
            b"correlation" | b"correlation_id" => Self::Correlation,
            b"device" => Self::Device,
            b"stream" => Self::Stream,
            b"rank" => Self::Rank,
            b"Input Dims" | b"Input dims" => Self::Shapes,
            _ => Self::Other,
        }
    }
}

/// The fields of one record. Of two equal keys the last wins.
#[derive(Debug, Default)]
pub struct RecordFields<'a> {
    values: [Json<'a>; <Field as strum::EnumCount>::COUNT],
    pub arg_count: usize,
    /// A bit for each field that the last learnt layout has set.
    filled: u32,
    pub has_members: bool,
    /// Whether any field that is a string may have a backslash.
    pub escaped: bool,
}

impl<'a> Index<Field> for RecordFields<'a> {
    type Output = Json<'a>;

    #[inline(always)]
    fn index(&self, field: Field) -> &Json<'a> {
        &self.values[field as usize]
    }
}

impl IndexMut<Field> for RecordFields<'_> {
    #[inline(always)]
    fn index_mut(&mut self, field: Field) -> &mut Self::Output {
        &mut self.values[field as usize]
    }
}

impl<'a> RecordFields<'a> {
    /// Reads the object at `at`, and returns the place after it.
    #[inline(always)]
    pub fn scan(&mut self, simd: impl Simd, text: &'a [u8], at: usize) -> Option<usize> {
        if scan::byte(text, at) != b'{' {
            return None;
        }
        let mut members = Members::open(text, at);
        self.has_members = members.has_next();
        while members.has_next() {
            let member = members.next(simd, text)?;
            let end = match member.with_key(Field::of_record) {
                Field::Args => simd.apart(
                    #[inline(always)]
                    || self.scan_args(simd, text, member.value_at),
                )?,
                field => {
                    let end = scan::value(simd, text, member.value_at, 1, &mut self.escaped)?;
                    self[field] = Json(&text[member.value_at..end]);
                    end
                }
            };
            members.value_ends(text, end)?;
        }
        Some(members.at)
    }

    #[inline(always)]
    pub fn scan_args(&mut self, simd: impl Simd, text: &'a [u8], at: usize) -> Option<usize> {
        self.values[Field::Args as usize..].fill(Json::default());
        self.arg_count = 0;
        if scan::byte(text, at) != b'{' {
            let end = scan::value(simd, text, at, 1, &mut false)?;
            self[Field::Args] = Json(&text[at..end]);
            return Some(end);
        }
        let mut members = Members::open(text, at);
        while members.has_next() {
            let member = members.next(simd, text)?;
            let end = scan::value(simd, text, member.value_at, 2, &mut self.escaped)?;
            self[member.with_key(Field::of_args)] = Json(&text[member.value_at..end]);
            self.arg_count += 1;
            members.value_ends(text, end)?;
        }
        self[Field::Args] = Json(&text[at..members.at]);
        Some(members.at)
    }

    /// Empties what is left of the record before, which is quicker than to start with nothing.
    #[inline(always)]
    pub fn keep_only(&mut self, filled: u32) {
        let mut stale = std::mem::replace(&mut self.filled, filled) & !filled;
        while stale != 0 {
            self.values[stale.trailing_zeros() as usize] = Json::default();
            stale &= stale - 1;
        }
    }

    /// False for no `args`, `null` and `{}`.
    #[inline(always)]
    pub fn has_args(&self) -> bool {
        self.arg_count > 0 || self[Field::Args].is_known() && !self[Field::Args].is_object()
    }
}
