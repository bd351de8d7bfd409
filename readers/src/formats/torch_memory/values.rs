//! The values of a pickle. Each is a handle of 32 bits, so one that is used again is never copied,
//! and none is dropped by recursion.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::model::{Interner, StrId};

const PLACE_BITS: u32 = 29;
/// The most values of one sort, and the most items in all lists and dicts.
pub(super) const MOST_VALUES: usize = 1 << PLACE_BITS;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Sort {
    /// `None`, false and true. Bytes, and integers beyond 64 bits, count as `None`.
    Constant,
    SmallInteger,
    Integer,
    Float,
    Text,
    List,
    Dict,
}

/// A sort, and a place among the values of that sort.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Value(u32);

impl Value {
    pub const NONE: Self = Self(0);

    #[inline(always)]
    fn new(sort: Sort, place: usize) -> Self {
        Self((sort as u32) << PLACE_BITS | (place % MOST_VALUES) as u32)
    }

    #[inline(always)]
    fn place(self, sort: Sort) -> Option<usize> {
        (self.0 >> PLACE_BITS == sort as u32).then_some(self.0 as usize % MOST_VALUES)
    }

    pub fn of_bool(truth: bool) -> Self {
        Self::new(Sort::Constant, 1 + usize::from(truth))
    }

    pub fn bool(self) -> Option<bool> {
        [false, true].into_iter().find(|&truth| self == Self::of_bool(truth))
    }

    pub fn is_dict(self) -> bool {
        self.place(Sort::Dict).is_some()
    }

    pub fn is_list(self) -> bool {
        self.place(Sort::List).is_some()
    }
}

/// Where the items of a list or tuple are, or the keys and values of a dict. Lists with the same
/// items have the same `Items`, unless they were filled in several steps.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Items {
    /// A place in `Values::items`, or if the length is `GROWN` in `Values::grown`.
    start: u32,
    length: u32,
}

impl Items {
    const EMPTY: Self = Self { start: 0, length: 0 };
    const GROWN: u32 = u32::MAX;
}

#[derive(Default)]
pub(super) struct Values {
    pub root: Option<Value>,
    /// The length of the pickle.
    pub source_bytes: u64,
    texts: Interner,
    /// Integers, and the bits of floats.
    numbers: Vec<i64>,
    containers: Vec<Items>,
    items: Vec<Value>,
    /// The items of the containers that were added to more than once.
    grown: Vec<Vec<Value>>,
    grown_count: usize,
    /// Most lists are stacks, and most stacks repeat.
    lists: HashTable<Items>,
    hasher: RandomState,
}

impl Values {
    pub fn heap_bytes(&self) -> usize {
        self.texts.strings.heap_bytes()
            + size_of_val(&*self.numbers)
            + size_of_val(&*self.containers)
            + size_of_val(&*self.grown)
            + size_of::<Value>() * (self.items.len() + self.grown_count)
            + self.lists.allocation_size()
    }

    /// Whether a handle could no longer tell the values apart.
    pub fn is_full(&self) -> bool {
        let counts =
            [self.texts.strings.len(), self.numbers.len(), self.containers.len(), self.items.len()];
        counts.into_iter().any(|count| count >= MOST_VALUES)
    }

    #[inline]
    pub fn add_integer(&mut self, number: i64) -> Value {
        match usize::try_from(number) {
            Ok(small @ ..MOST_VALUES) => Value::new(Sort::SmallInteger, small),
            _ => self.add_number(Sort::Integer, number),
        }
    }

    pub fn add_float(&mut self, number: f64) -> Value {
        self.add_number(Sort::Float, number.to_bits().cast_signed())
    }

    fn add_number(&mut self, sort: Sort, bits: i64) -> Value {
        self.numbers.push(bits);
        Value::new(sort, self.numbers.len() - 1)
    }

    /// Equal texts are equal values.
    pub fn add_text(&mut self, text: &[u8]) -> Value {
        Value::new(Sort::Text, self.texts.intern_utf8(text).index())
    }

    pub fn add_container(&mut self, is_dict: bool) -> Value {
        self.containers.push(Items::EMPTY);
        Value::new(if is_dict { Sort::Dict } else { Sort::List }, self.containers.len() - 1)
    }

    /// `None` if `container` is not of that sort, or a key has no value.
    pub fn extend(&mut self, container: Value, is_dict: bool, more: &[Value]) -> Option<()> {
        let place = container.place(if is_dict { Sort::Dict } else { Sort::List })?;
        if is_dict && !more.len().is_multiple_of(2) {
            return None;
        }
        let old = *self.containers.get(place)?;
        if old == Items::EMPTY && more.len() < MOST_VALUES {
            self.containers[place] = if is_dict { self.store(more) } else { self.share(more) };
            return Some(());
        }
        if old.length != Items::GROWN {
            self.grown_count += old.length as usize;
            self.grown.push(self.slice(old).to_vec());
            self.containers[place] =
                Items { start: self.grown.len() as u32 - 1, length: Items::GROWN };
        }
        self.grown_count += more.len();
        self.grown[self.containers[place].start as usize].extend_from_slice(more);
        Some(())
    }

    fn store(&mut self, items: &[Value]) -> Items {
        let start = self.items.len() as u32;
        self.items.extend_from_slice(items);
        Items { start, length: items.len() as u32 }
    }

    fn share(&mut self, items: &[Value]) -> Items {
        let hash = self.hasher.hash_one(items);
        if let Some(&known) = self.lists.find(hash, |&known| self.slice(known) == items) {
            return known;
        }
        let stored = self.store(items);
        let rehash = |known: &Items| {
            self.hasher.hash_one(&self.items[known.start as usize..][..known.length as usize])
        };
        self.lists.insert_unique(hash, stored, rehash);
        stored
    }

    pub fn slice(&self, items: Items) -> &[Value] {
        match items.length {
            Items::GROWN => &self.grown[items.start as usize],
            length => &self.items[items.start as usize..][..length as usize],
        }
    }

    /// Empty unless `value` is a list or a tuple.
    pub fn list(&self, value: Value) -> Items {
        value.place(Sort::List).map_or(Items::EMPTY, |place| self.containers[place])
    }

    /// The keys and values of a dict, in the order in which they were set.
    pub fn members(&self, value: Value) -> Option<&[[Value; 2]]> {
        Some(self.slice(self.containers[value.place(Sort::Dict)?]).as_chunks().0)
    }

    pub fn integer(&self, value: Value) -> Option<i64> {
        let small = value.place(Sort::SmallInteger).map(|small| small as i64);
        small.or_else(|| Some(self.numbers[value.place(Sort::Integer)?]))
    }

    pub fn float(&self, value: Value) -> Option<f64> {
        Some(f64::from_bits(self.numbers[value.place(Sort::Float)?].cast_unsigned()))
    }

    pub fn text(&self, value: Value) -> Option<&str> {
        Some(self.texts.strings.get(StrId::new(value.place(Sort::Text)?)))
    }
}
