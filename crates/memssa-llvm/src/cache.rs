//! Tables that threads fill on demand and read without locking.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use hashbrown::HashMap;

const RECENT_BITS: u32 = 11;

/// The number that has been worked out for each key below `u32::MAX`.
pub(crate) struct Numbers {
    /// A key above its number, at the key's hash.
    recent: Box<[AtomicU64; 1 << RECENT_BITS]>,
    all: Mutex<HashMap<u32, u32>>,
}

impl Default for Numbers {
    fn default() -> Self {
        Self {
            recent: Box::new([const { AtomicU64::new(u64::MAX) }; 1 << RECENT_BITS]),
            all: Mutex::default(),
        }
    }
}

impl Numbers {
    /// The number of `key`. `make` runs under this table's lock, so it must not ask this table.
    #[inline]
    pub fn get(&self, key: u32, make: impl FnOnce() -> u32) -> u32 {
        let slot = &self.recent[(key.wrapping_mul(0x9e37_79b1) >> (32 - RECENT_BITS)) as usize];
        let entry = slot.load(Ordering::Acquire);
        if (entry >> 32) as u32 == key { entry as u32 } else { self.recall(key, slot, make) }
    }

    #[cold]
    fn recall(&self, key: u32, slot: &AtomicU64, make: impl FnOnce() -> u32) -> u32 {
        let mut all = self.all.lock().unwrap_or_else(PoisonError::into_inner);
        let number = *all.entry(key).or_insert_with(make);
        slot.store(u64::from(key) << 32 | u64::from(number), Ordering::Release);
        number
    }
}

/// The same for items of any size.
pub(crate) struct Cache<T> {
    positions: Numbers,
    items: boxcar::Vec<T>,
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self { positions: Numbers::default(), items: boxcar::Vec::new() }
    }
}

impl<T> Cache<T> {
    #[inline]
    pub fn get(&self, key: u32, make: impl FnOnce() -> T) -> &T {
        &self.items[self.positions.get(key, || self.items.push(make()) as u32) as usize]
    }
}
