//! A cache from text to what was worked out from it, shared by threads and bounded in bytes.

use std::hash::BuildHasher;
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use foldhash::quality::RandomState;

const SHARDS: usize = 16;

/// An allowance for an entry's slot in the table and the headers of its allocations.
const ENTRY_OVERHEAD: usize = 160;

pub struct Cache<V> {
    shards: [Mutex<Shard<V>>; SHARDS],
    hasher: RandomState,
    shard_budget: usize,
    heap_bytes: fn(&V) -> usize,
}

struct Shard<V> {
    /// Keyed by hash, so that a long text is hashed once and outside the lock.
    entries: HashMap<u64, (Box<str>, V)>,
    bytes: usize,
}

impl<V> Default for Shard<V> {
    fn default() -> Self {
        Self { entries: HashMap::default(), bytes: 0 }
    }
}

impl<V: Clone> Cache<V> {
    pub fn new(budget: usize, heap_bytes: fn(&V) -> usize) -> Self {
        Self {
            shards: Default::default(),
            hasher: RandomState::default(),
            shard_budget: budget / SHARDS,
            heap_bytes,
        }
    }

    /// `compute` runs without a lock, so two threads may both run it for one new text.
    pub fn get_or_compute(&self, text: &str, compute: impl FnOnce() -> V) -> V {
        let hash = self.hasher.hash_one(text);
        if let Some((key, value)) = self.shard(hash).entries.get(&hash)
            && **key == *text
        {
            return value.clone();
        }
        let value = compute();
        let bytes = text.len() + (self.heap_bytes)(&value) + ENTRY_OVERHEAD;
        if bytes <= self.shard_budget {
            let entry = (text.into(), value.clone());
            let mut shard = self.shard(hash);
            // Starting over costs no bookkeeping on a hit, and frequent texts soon return.
            if shard.bytes + bytes > self.shard_budget {
                *shard = Shard::default();
            }
            shard.bytes += bytes;
            shard.entries.insert(hash, entry);
        }
        value
    }

    fn shard(&self, hash: u64) -> MutexGuard<'_, Shard<V>> {
        let shard = &self.shards[hash as usize % SHARDS];
        shard.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_computed_once() {
        let cache = Cache::new(1 << 20, |_| 0);
        assert_eq!(cache.get_or_compute("a", || 1), 1);
        assert_eq!(cache.get_or_compute("b", || 2), 2);
        assert_eq!(cache.get_or_compute("a", || 3), 1);
    }

    #[test]
    fn the_budget_holds() {
        let budget = 1 << 16;
        let cache = Cache::new(budget, |_| 0);
        for n in 0..2000 {
            assert_eq!(cache.get_or_compute(&"x".repeat(n * 5), || n), n);
        }
        let held =
            |shard| cache.shard(shard).entries.values().map(|(key, _)| key.len()).sum::<usize>();
        assert!((0..SHARDS as u64).map(held).sum::<usize>() <= budget);
    }
}
