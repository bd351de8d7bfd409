//! Each distinct string once.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::StrId;

/// Traces that are kept share their strings of this length.
const LONG: usize = 192;

#[derive(Clone, Copy, Debug)]
enum Place {
    Own { start: usize, length: u32 },
    Shared(u32),
}

/// The strings of one trace.
#[derive(Debug, Default)]
pub(crate) struct Strings {
    places: Vec<Place>,
    own: String,
    shared: Vec<Arc<str>>,
}

impl Strings {
    #[inline(always)]
    pub fn get(&self, id: StrId) -> &str {
        match self.places[id.index()] {
            Place::Own { start, length } => &self.own[start..start + length as usize],
            Place::Shared(index) => &self.shared[index as usize],
        }
    }

    #[inline(always)]
    pub fn bytes(&self, id: StrId) -> &[u8] {
        match self.places[id.index()] {
            Place::Own { start, length } => &self.own.as_bytes()[start..start + length as usize],
            Place::Shared(index) => self.shared[index as usize].as_bytes(),
        }
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// Without the text that a [`SharedStrings`] accounts for.
    pub fn heap_bytes(&self) -> usize {
        size_of_val(&*self.places) + self.own.len() + size_of_val(&*self.shared)
    }

    /// Gives up the long strings to `shared`, and all spare room.
    pub fn share(&mut self, shared: &SharedStrings) {
        let own = std::mem::take(&mut self.own);
        for place in &mut self.places {
            let Place::Own { start, length } = *place else { continue };
            let string = &own[start..start + length as usize];
            if string.len() < LONG {
                *place = Place::Own { start: self.own.len(), length };
                self.own.push_str(string);
            } else {
                *place = Place::Shared(self.shared.len() as u32);
                self.shared.push(shared.share(string));
            }
        }
        self.places.shrink_to_fit();
        self.own.shrink_to_fit();
        self.shared.shrink_to_fit();
    }

    fn push(&mut self, string: &str) -> StrId {
        // No reader passes on a string anywhere near 4 GB.
        self.places.push(Place::Own { start: self.own.len(), length: string.len() as u32 });
        self.own.push_str(string);
        StrId::new(self.places.len() - 1)
    }
}

/// [`Strings`] while they are being collected.
#[derive(Default)]
pub(crate) struct Interner {
    pub strings: Strings,
    /// With half of each hash, so that growing does not read the strings again.
    index: HashTable<(u32, StrId)>,
    hasher: RandomState,
}

impl Interner {
    pub fn reserve(&mut self, count: usize, bytes: usize) {
        self.index.reserve(count, |&(half, _)| spread(half));
        self.strings.places.reserve(count);
        self.strings.own.reserve(bytes);
    }

    pub fn intern(&mut self, string: &str) -> StrId {
        self.intern_utf8(string.as_bytes())
    }

    /// For text that a scanner has checked: only a new string is checked again.
    pub fn intern_utf8(&mut self, bytes: &[u8]) -> StrId {
        let half = self.hasher.hash_one(bytes) as u32;
        let is_same =
            |&(known, id): &(u32, StrId)| known == half && self.strings.bytes(id) == bytes;
        if let Some(&(_, id)) = self.index.find(spread(half), is_same) {
            return id;
        }
        let id = match simdutf8::basic::from_utf8(bytes) {
            Ok(string) => self.strings.push(string),
            Err(_) => return self.intern(&String::from_utf8_lossy(bytes)),
        };
        self.index.insert_unique(spread(half), (half, id), |&(half, _)| spread(half));
        id
    }
}

fn spread(half: u32) -> u64 {
    u64::from(half) << 32 | u64::from(half)
}

/// The long strings of many traces. The units of a build repeat one another's names, so with this
/// memory follows the number of distinct names.
#[derive(Debug, Default)]
pub struct SharedStrings {
    shards: [Mutex<Shard>; 16],
    hasher: RandomState,
}

#[derive(Debug, Default)]
struct Shard {
    strings: HashTable<(u64, Arc<str>)>,
    bytes: usize,
}

impl SharedStrings {
    fn share(&self, string: &str) -> Arc<str> {
        let hash = self.hasher.hash_one(string);
        let shard = &self.shards[(hash >> 32) as usize % self.shards.len()];
        let mut shard = shard.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, known)) = shard.strings.find(hash, |(_, known)| **known == *string) {
            return Arc::clone(known);
        }
        let new = Arc::from(string);
        shard.bytes += string.len();
        shard.strings.insert_unique(hash, (hash, Arc::clone(&new)), |(hash, _)| *hash);
        new
    }

    pub fn heap_bytes(&self) -> usize {
        self.shards
            .iter()
            .map(|shard| shard.lock().unwrap_or_else(PoisonError::into_inner).bytes)
            .sum()
    }

    /// Frees the strings that no trace holds any more.
    pub fn sweep(&self) {
        for shard in &self.shards {
            let mut shard = shard.lock().unwrap_or_else(PoisonError::into_inner);
            shard.strings.retain(|(_, string)| Arc::strong_count(string) > 1);
            shard.bytes = shard.strings.iter().map(|(_, string)| string.len()).sum();
        }
    }
}
