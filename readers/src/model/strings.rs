//! Each distinct string once.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::StrId;

/// Strings of this length are allocated singly, so that traces can share them.
const LONG: usize = 192;

#[derive(Clone, Copy, Debug)]
enum Place {
    Short { start: usize, length: u8 },
    Long(u32),
}

/// The strings of one trace.
#[derive(Debug, Default)]
pub(crate) struct Strings {
    places: Vec<Place>,
    short: String,
    long: Vec<Arc<str>>,
    /// The length of the long strings that no [`SharedStrings`] accounts for.
    own_long_bytes: usize,
}

impl Strings {
    #[inline(always)]
    pub fn get(&self, id: StrId) -> &str {
        match self.places[id.index()] {
            Place::Short { start, length } => &self.short[start..start + usize::from(length)],
            Place::Long(index) => &self.long[index as usize],
        }
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn heap_bytes(&self) -> usize {
        size_of_val(&*self.places)
            + self.short.len()
            + size_of_val(&*self.long)
            + self.own_long_bytes
    }

    pub fn shrink(&mut self) {
        self.places.shrink_to_fit();
        self.short.shrink_to_fit();
    }

    pub fn share(&mut self, shared: &SharedStrings) {
        for string in &mut self.long {
            shared.share(string);
        }
        self.own_long_bytes = 0;
    }

    fn push(&mut self, string: &str) -> StrId {
        let place = if string.len() < LONG {
            let start = self.short.len();
            self.short.push_str(string);
            Place::Short { start, length: string.len() as u8 }
        } else {
            self.long.push(string.into());
            self.own_long_bytes += string.len();
            Place::Long(self.long.len() as u32 - 1)
        };
        self.places.push(place);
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
    pub fn intern(&mut self, string: &str) -> StrId {
        self.intern_utf8(string.as_bytes())
    }

    /// For text that a scanner has checked: only a new string is checked again.
    pub fn intern_utf8(&mut self, bytes: &[u8]) -> StrId {
        let spread = |half: u32| u64::from(half) << 32 | u64::from(half);
        let half = self.hasher.hash_one(bytes) as u32;
        let is_same =
            |&(known, id): &(u32, StrId)| known == half && self.strings.get(id).as_bytes() == bytes;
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
    fn share(&self, string: &mut Arc<str>) {
        let hash = self.hasher.hash_one(&**string);
        let shard = &self.shards[(hash >> 32) as usize % self.shards.len()];
        let mut shard = shard.lock().unwrap_or_else(PoisonError::into_inner);
        match shard.strings.find(hash, |(_, known)| known == string) {
            Some((_, known)) => *string = Arc::clone(known),
            None => {
                shard.bytes += string.len();
                shard.strings.insert_unique(hash, (hash, Arc::clone(string)), |(hash, _)| *hash);
            }
        }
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
