//! Small integer handles, and tables keyed by them.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::marker::PhantomData;
use core::ops::{Index, IndexMut};

/// A handle that is a position in some table.
pub(crate) trait Entity: Copy {
    fn at(index: usize) -> Self;
    fn position(self) -> usize;
}

/// Declares a handle of four bytes, `Option` included.
macro_rules! entity {
    ($(#[$doc:meta])* $visibility:vis $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(core::num::NonZeroU32);

        impl $name {
            /// The handle with this number.
            ///
            /// # Panics
            /// If `index` is `u32::MAX` or more.
            #[inline]
            #[must_use]
            $visibility const fn new(index: usize) -> Self {
                assert!(index < u32::MAX as usize, "handles are limited to 32 bits");
                Self(core::num::NonZeroU32::MIN.saturating_add(index as u32))
            }

            /// The number of this handle.
            #[inline]
            #[must_use]
            $visibility const fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl $crate::entity::Entity for $name {
            #[inline]
            fn at(index: usize) -> Self {
                Self::new(index)
            }

            #[inline]
            fn position(self) -> usize {
                self.index()
            }
        }

        impl core::fmt::Debug for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                write!(f, concat!($prefix, "{}"), self.index())
            }
        }
    };
}
pub(crate) use entity;

/// A table that must grow takes this many entries beyond the key at hand.
const SPARE: usize = 64;
/// Filling this many slots of a [`Memo`] costs about as much as keeping one key in a search tree.
const SLOTS_PER_MISS: usize = 256;

/// A capacity for `len` items that spares the first edits a copy of them all. The rest stays untouched.
pub(crate) fn with_headroom(len: usize) -> usize {
    len + len / 2
}

/// Brings `items` into the processor's cache. Reading them in order is quicker than missing their
/// lines one by one.
pub(crate) fn prefetch<T: Copy>(items: &[T]) {
    for &item in items.iter().step_by((64 / size_of::<T>()).max(1)) {
        core::hint::black_box(item);
    }
}

/// A vector indexed by handles.
#[derive(Clone, Debug)]
pub(crate) struct Table<K, V> {
    items: Vec<V>,
    key: PhantomData<K>,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { items: Vec::new(), key: PhantomData }
    }
}

impl<K: Entity, V> Table<K, V> {
    pub fn filled(len: usize, value: V) -> Self
    where
        V: Clone,
    {
        Self { items: alloc::vec![value; len], key: PhantomData }
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn clear(&mut self) {
        self.items.clear();
    }

    pub fn reserve(&mut self, more: usize) {
        self.items.reserve(more);
    }

    /// Refills the table, keeping its buffer.
    pub fn reset(&mut self, len: usize, value: V)
    where
        V: Clone,
    {
        self.items.clear();
        self.items.resize(len, value);
    }

    /// Lengthens the table to at least `len`.
    pub fn grow_to(&mut self, len: usize, value: V)
    where
        V: Clone,
    {
        self.items.resize(len.max(self.items.len()), value);
    }

    pub fn extend(&mut self, values: impl IntoIterator<Item = V>) {
        self.items.extend(values);
    }

    pub fn as_slice(&self) -> &[V] {
        &self.items
    }

    pub fn as_mut_slice(&mut self) -> &mut [V] {
        &mut self.items
    }

    #[inline]
    pub fn push(&mut self, value: V) -> K {
        let key = K::at(self.items.len());
        self.items.push(value);
        key
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        self.items.get(key.position())
    }

    /// The entry of `key`, growing the table with defaults if it is too short.
    #[inline]
    pub fn entry(&mut self, key: K) -> &mut V
    where
        V: Default,
    {
        if key.position() < self.items.len() {
            &mut self.items[key.position()]
        } else {
            self.grow(key, V::default)
        }
    }

    #[cold]
    fn grow(&mut self, key: K, filler: impl FnMut() -> V) -> &mut V {
        // Only the capacity doubles, so that memory which no key reaches stays untouched.
        self.items.resize_with(key.position() + SPARE, filler);
        &mut self[key]
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = K> + use<K, V> {
        (0..self.items.len()).map(K::at)
    }
}

impl<K: Entity, V> Index<K> for Table<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        &self.items[key.position()]
    }
}

impl<K: Entity, V> IndexMut<K> for Table<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.items[key.position()]
    }
}

/// A partial map with dense keys that is emptied in constant time.
///
/// A small function may use a few high numbers, such as those of a large module's globals. Its keys
/// stay in a search tree until there have been enough of them to pay for a table that long.
#[derive(Clone, Debug)]
pub(crate) struct Memo<K, V> {
    /// A value counts if it was set in the present epoch, which is never zero.
    slots: Table<K, (u32, V)>,
    /// The slots beyond the end of `slots`.
    distant: BTreeMap<usize, (u32, V)>,
    /// How far `slots` may grow.
    allowance: usize,
    epoch: u32,
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self { slots: Table::default(), distant: BTreeMap::new(), allowance: 0, epoch: 1 }
    }
}

impl<K: Entity, V: Copy> Memo<K, V> {
    #[inline]
    pub fn clear(&mut self) {
        self.epoch = self.epoch.checked_add(1).unwrap_or_else(|| {
            self.slots.clear();
            self.distant.clear();
            1
        });
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<V> {
        self.get_ref(key).copied()
    }

    #[inline]
    pub fn get_ref(&self, key: K) -> Option<&V> {
        let slot = match self.slots.get(key) {
            None if self.distant.is_empty() => return None,
            None => self.distant_slot(key)?,
            Some(slot) => slot,
        };
        (slot.0 == self.epoch).then_some(&slot.1)
    }

    #[cold]
    fn distant_slot(&self, key: K) -> Option<&(u32, V)> {
        self.distant.get(&key.position())
    }

    /// Makes room for the keys below `len` at once, which spares a large table its copies.
    pub fn reserve(&mut self, len: usize) {
        self.allowance = self.allowance.max(len);
        self.slots.reserve((len + SPARE).saturating_sub(self.slots.len()));
    }

    #[inline]
    pub fn set(&mut self, key: K, value: V) {
        *self.slot(key, value) = (self.epoch, value);
    }

    pub fn remove(&mut self, key: K) {
        if let Some(value) = self.get(key) {
            self.slot(key, value).0 = 0;
        }
    }

    /// New slots hold `filler`, and count as unset.
    #[inline]
    fn slot(&mut self, key: K, filler: V) -> &mut (u32, V) {
        if key.position() < self.slots.len() {
            &mut self.slots[key]
        } else {
            self.slot_beyond_end(key, filler)
        }
    }

    #[cold]
    fn slot_beyond_end(&mut self, key: K, filler: V) -> &mut (u32, V) {
        self.allowance = self.allowance.saturating_add(SLOTS_PER_MISS);
        if key.position() > self.allowance {
            return self.distant.entry(key.position()).or_insert((0, filler));
        }
        self.slots.grow(key, || (0, filler));
        while let Some(first) = self.distant.first_entry().filter(|it| *it.key() < self.slots.len())
        {
            let (position, slot) = first.remove_entry();
            self.slots[K::at(position)] = slot;
        }
        &mut self.slots[key]
    }
}

impl<K: Entity> Memo<K, ()> {
    /// Marks `key` and tells whether it was unmarked.
    #[inline]
    pub fn mark(&mut self, key: K) -> bool {
        let epoch = self.epoch;
        core::mem::replace(&mut self.slot(key, ()).0, epoch) != epoch
    }
}

/// A run of items in a shared vector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Run {
    pub start: u32,
    pub end: u32,
}

impl Run {
    #[inline]
    pub fn new(start: usize, end: usize) -> Self {
        assert!(end < u32::MAX as usize, "tables are limited to 32 bits");
        Self { start: start as u32, end: end as u32 }
    }

    /// Appends `items` to `pool` and tells where they went.
    #[inline]
    pub fn append<T>(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = pool.len();
        pool.extend(items);
        Self::new(start, pool.len())
    }

    #[inline]
    pub fn range(self) -> core::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::handles::Value;
    use crate::testing::Random;

    #[test]
    fn a_memo_is_a_map_whose_table_grows_only_with_its_use() {
        let random = &mut Random::new(0);
        let (mut memo, mut plain) = (Memo::default(), BTreeMap::new());
        for step in 0..20_000 {
            let key = Value::new(random.below(300).pow(2));
            match random.below(100) {
                0 => (memo.clear(), plain.clear()).0,
                1..30 => (memo.remove(key), plain.remove(&key)).0,
                _ => (memo.set(key, step), plain.insert(key, step)).0,
            }
            assert!(plain.iter().all(|(&key, &value)| memo.get(key) == Some(value)));
            assert_eq!(memo.get(key), plain.get(&key).copied());
            assert!(memo.slots.len() <= (step + 1) * SLOTS_PER_MISS + SPARE);
        }
        assert!(memo.distant.is_empty());
    }
}
