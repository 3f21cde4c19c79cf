//! An index of names, whether there are a handful of them or millions.

use std::hash::{BuildHasher, Hasher};

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::interner::spread;

/// The positions of names in a list that the caller keeps, and lends as `name_at`. Only hashes and
/// positions are stored, so that the table stays small and grows without reading any name again.
#[derive(Default)]
pub(crate) struct NameIndex {
    hasher: DefaultHashBuilder,
    positions: HashTable<(u32, u32)>,
}

impl NameIndex {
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
    pub fn get<'n>(&self, name: &[u8], name_at: impl Fn(usize) -> &'n [u8]) -> Option<usize> {
        let hash = self.hash(name);
        let is_it = |&(known, at): &(u32, u32)| known == hash && same(name_at(at as usize), name);
        self.positions.find(spread(hash), is_it).map(|&(_, at)| at as usize)
    }

    /// Adds the name at `position`, and tells whether it is new.
    #[inline]
    pub fn insert<'n>(&mut self, position: usize, name_at: impl Fn(usize) -> &'n [u8]) -> bool {
        let name = name_at(position);
        let hash = self.hash(name);
        let is_it = |&(known, at): &(u32, u32)| known == hash && same(name_at(at as usize), name);
        let entry = self.positions.entry(spread(hash), is_it, |&(hash, _)| spread(hash));
        entry.or_insert((hash, position as u32)).get().1 as usize == position
    }

    /// Makes room for `count` names.
    pub fn reserve(&mut self, count: usize) {
        self.positions.reserve(count, |&(hash, _)| spread(hash));
    }

    /// Empties the index for a text of `len` bytes.
    pub fn reset(&mut self, len: usize) {
        // Clearing costs as much as the table is large, which a small function must not pay.
        if self.positions.capacity() > len.max(512) {
            self.positions = HashTable::new();
        }
        self.positions.clear();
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
