//! Dense numbers for a compiler whose handles are pointers, names or sparse keys.

use alloc::vec::Vec;
use core::hash::Hash;
use core::ops::Index;

use hashbrown::HashMap;

use crate::handles::{Block, Inst, Symbol, Tag, Value};

/// Gives each handle of type `H` a [`Block`], [`Inst`], [`Value`], [`Symbol`] or [`Tag`], and back.
///
/// ```
/// use memssa::{Numbering, Value};
///
/// let mut values = Numbering::<&str, Value>::default();
/// let first = values.number("%p");
/// assert_ne!(values.number("%q"), first);
/// assert_eq!(values.get("%p"), Some(first));
/// assert_eq!(values[first], "%p");
/// ```
#[derive(Clone, Debug)]
pub struct Numbering<H, N> {
    handles: Vec<H>,
    numbers: HashMap<H, N>,
}

impl<H, N> Default for Numbering<H, N> {
    fn default() -> Self {
        Self { handles: Vec::new(), numbers: HashMap::new() }
    }
}

macro_rules! numberings {
    ($($number:ident),*) => {$(
        impl<H: Copy + Eq + Hash> Numbering<H, $number> {
            /// The number of `handle`: the next one, if it has none yet.
            pub fn number(&mut self, handle: H) -> $number {
                *self.numbers.entry(handle).or_insert_with(|| {
                    self.handles.push(handle);
                    $number::new(self.handles.len() - 1)
                })
            }

            /// The number that `handle` has been given.
            #[must_use]
            pub fn get(&self, handle: H) -> Option<$number> {
                self.numbers.get(&handle).copied()
            }
        }

        impl<H> Index<$number> for Numbering<H, $number> {
            type Output = H;

            fn index(&self, number: $number) -> &H {
                &self.handles[number.index()]
            }
        }
    )*};
}

numberings!(Block, Inst, Value, Symbol, Tag);
