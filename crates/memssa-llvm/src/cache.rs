//! A table that threads fill on demand and read without locking.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use hashbrown::HashMap;

const RECENT_BITS: u32 = 12;

/// What has been worked out for each key.
pub(crate) struct Cache<T> {
    /// A key above its position plus one, at the key's hash.
    recent: OnceLock<Box<[AtomicU64]>>,
    positions: Mutex<HashMap<u32, u32>>,
    items: boxcar::Vec<T>,
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self { recent: OnceLock::new(), positions: Mutex::default(), items: boxcar::Vec::new() }
    }
}

impl<T> Cache<T> {
    /// The item of `key`. `make` runs under this cache's lock, so it must not ask this cache.
    #[inline]
    pub fn get(&self, key: u32, make: impl FnOnce() -> T) -> &T {
        let recent =
            self.recent.get_or_init(|| (0..1 << RECENT_BITS).map(|_| AtomicU64::new(0)).collect());
        let slot = &recent[(key.wrapping_mul(0x9e37_79b1) >> (32 - RECENT_BITS)) as usize];
        let entry = slot.load(Ordering::Acquire);
        match (entry as u32).checked_sub(1) {
            Some(position) if (entry >> 32) as u32 == key => &self.items[position as usize],
            _ => self.recall(key, slot, make),
        }
    }

    #[cold]
    fn recall(&self, key: u32, slot: &AtomicU64, make: impl FnOnce() -> T) -> &T {
        let mut positions = self.positions.lock().unwrap_or_else(PoisonError::into_inner);
        let position = *positions.entry(key).or_insert_with(|| self.items.push(make()) as u32);
        slot.store(u64::from(key) << 32 | u64::from(position + 1), Ordering::Release);
        &self.items[position as usize]
    }
}
