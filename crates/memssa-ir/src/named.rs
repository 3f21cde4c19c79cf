//! A map from names, whether there are a handful of them or millions.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hasher};

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};

use crate::interner::spread;

/// The hash table holds only hashes and indices, so that it stays small and grows without reading
/// any name again. The entries lie in the order of the text, where uses follow definitions closely.
pub(crate) struct Named<'a, T> {
    hasher: DefaultHashBuilder,
    indices: HashTable<(u32, u32)>,
    entries: Vec<(Cow<'a, [u8]>, T)>,
}

impl<T> Default for Named<'_, T> {
    fn default() -> Self {
        Self {
            hasher: DefaultHashBuilder::default(),
            indices: HashTable::new(),
            entries: Vec::new(),
        }
    }
}

impl<'a, T: Copy> Named<'a, T> {
    /// Compilers make names unique with a counter. Names that differ only in its last two digits get
    /// neighbouring places, so that a table too large for the processor's cache is read in order.
    #[inline]
    fn hash(&self, name: &[u8]) -> u32 {
        let (stem, count) = match name {
            [stem @ .., tens @ b'0'..=b'9', ones @ b'0'..=b'9'] => {
                (stem, 1 + 10 * (tens - b'0') + (ones - b'0'))
            }
            _ => (name, 0),
        };
        let mut hasher = self.hasher.build_hasher();
        hasher.write(stem);
        (hasher.finish() as u32).wrapping_add(count.into())
    }

    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<T> {
        let hash = self.hash(name);
        let is_it = |&(known, index): &(u32, u32)| {
            known == hash && same(&self.entries[index as usize].0, name)
        };
        self.indices.find(spread(hash), is_it).map(|&(_, index)| self.entries[index as usize].1)
    }

    /// Adds `name`, or gives it back if it is there already.
    #[inline]
    pub fn insert(&mut self, name: Cow<'a, [u8]>, item: T) -> Result<(), Cow<'a, [u8]>> {
        let hash = self.hash(&name);
        let is_it = |&(known, index): &(u32, u32)| {
            known == hash && same(&self.entries[index as usize].0, &name)
        };
        let Entry::Vacant(place) =
            self.indices.entry(spread(hash), is_it, |&(hash, _)| spread(hash))
        else {
            return Err(name);
        };
        place.insert((hash, self.entries.len() as u32));
        self.entries.push((name, item));
        Ok(())
    }

    /// Makes room for `count` names.
    pub fn reserve(&mut self, count: usize) {
        self.indices.reserve(count, |&(hash, _)| spread(hash));
        self.entries.reserve(count);
    }

    /// Empties the map for a text of `len` bytes.
    pub fn reset(&mut self, len: usize) {
        // Clearing costs as much as the table is large, which a small function must not pay.
        if self.indices.capacity() > len.max(512) {
            self.indices = HashTable::new();
        }
        self.indices.clear();
        self.entries.clear();
    }
}

/// Equality, without a call to `memcmp` for names of the usual length.
#[inline(always)]
fn same(one: &[u8], other: &[u8]) -> bool {
    fn ends_agree<const N: usize>(one: &[u8], other: &[u8]) -> bool {
        one.first_chunk::<N>() == other.first_chunk() && one.last_chunk::<N>() == other.last_chunk()
    }
    one.len() == other.len()
        && match one.len() {
            1 => ends_agree::<1>(one, other),
            2..4 => ends_agree::<2>(one, other),
            4..8 => ends_agree::<4>(one, other),
            8..=16 => ends_agree::<8>(one, other),
            _ => one == other,
        }
}
