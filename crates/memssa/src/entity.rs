//! Small integer handles, and tables keyed by them.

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
        self.entry_or(key, V::default)
    }

    #[inline]
    fn entry_or(&mut self, key: K, filler: impl FnMut() -> V) -> &mut V {
        if key.position() < self.items.len() {
            &mut self.items[key.position()]
        } else {
            self.grow(key, filler)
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
#[derive(Clone, Debug)]
pub(crate) struct Memo<K, V> {
    /// A value counts if it was set in the present epoch, which is never zero.
    slots: Table<K, (u32, V)>,
    epoch: u32,
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self { slots: Table::default(), epoch: 1 }
    }
}

impl<K: Entity, V: Copy> Memo<K, V> {
    #[inline]
    pub fn clear(&mut self) {
        self.epoch = self.epoch.checked_add(1).unwrap_or_else(|| {
            self.slots.clear();
            1
        });
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<V> {
        self.get_ref(key).copied()
    }

    #[inline]
    pub fn get_ref(&self, key: K) -> Option<&V> {
        self.slots.get(key).filter(|slot| slot.0 == self.epoch).map(|slot| &slot.1)
    }

    /// Makes room for the keys below `len` at once, which spares a large table its copies.
    pub fn reserve(&mut self, len: usize) {
        self.slots.reserve((len + SPARE).saturating_sub(self.slots.len()));
    }

    #[inline]
    pub fn set(&mut self, key: K, value: V) {
        *self.slots.entry_or(key, || (0, value)) = (self.epoch, value);
    }

    pub fn remove(&mut self, key: K) {
        if self.get(key).is_some() {
            self.slots[key].0 = 0;
        }
    }
}

impl<K: Entity> Memo<K, ()> {
    /// Marks `key` and tells whether it was unmarked.
    #[inline]
    pub fn mark(&mut self, key: K) -> bool {
        core::mem::replace(&mut self.slots.entry(key).0, self.epoch) != self.epoch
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
