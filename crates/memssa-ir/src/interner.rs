//! A table that threads share, in which equal items get the same index.

use std::hash::{BuildHasher, Hash};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::value::MAX_HANDLES;

const RECENT: usize = 4096;

/// Widens a stored hash. A `HashTable` takes the place from its low bits and a tag from its high ones.
#[inline]
pub(crate) fn spread(hash: u32) -> u64 {
    u64::from(hash.wrapping_mul(0x9e37_79b9)) << 32 | u64::from(hash)
}

pub(crate) struct Interner<T> {
    items: boxcar::Vec<T>,
    hasher: DefaultHashBuilder,
    /// A guess at the index for each hash, which spares most lookups the lock.
    recent: Box<[AtomicU32; RECENT]>,
    indices: Mutex<HashTable<(u32, u32)>>,
}

impl<T: Hash + Eq> Interner<T> {
    pub fn new() -> Self {
        Self {
            items: boxcar::Vec::new(),
            hasher: DefaultHashBuilder::default(),
            recent: Box::new([const { AtomicU32::new(0) }; RECENT]),
            indices: Mutex::default(),
        }
    }

    #[inline]
    pub fn get(&self, index: u32) -> &T {
        &self.items[index as usize]
    }

    pub fn items(&self) -> impl Iterator<Item = &T> {
        self.items.iter().map(|(_, item)| item)
    }

    pub fn get_mut(&mut self, index: u32) -> Option<&mut T> {
        self.items.get_mut(index as usize)
    }

    /// Adds an item that is equal to no other.
    pub fn push_distinct(&self, item: T) -> u32 {
        let index = self.items.push(item);
        assert!(index < MAX_HANDLES, "a module has at most 2^28 distinct constants or types");
        index as u32
    }

    pub fn intern(&self, item: T) -> u32 {
        let hash = self.hasher.hash_one(&item) as u32;
        let recent = &self.recent[hash as usize % RECENT];
        let guess = recent.load(Relaxed);
        if self.items.get(guess as usize) == Some(&item) {
            return guess;
        }
        let mut indices = self.indices.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = indices.entry(
            spread(hash),
            |&(_, index)| *self.get(index) == item,
            |&(hash, _)| spread(hash),
        );
        let index = entry.or_insert_with(|| (hash, self.push_distinct(item))).get().1;
        recent.store(index, Relaxed);
        index
    }
}
