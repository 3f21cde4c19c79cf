//! The alias rules: whether two described accesses can touch the same byte.
//!
//! Everything is decoded once, when it is first needed: an index into a multiple of a variable, a
//! pointer into an address, an instruction into a footprint, and the escapes of all objects in one
//! scan. A test then compares small integers.

pub(crate) mod address;
pub(crate) mod base;
pub(crate) mod captures;
mod choice;
mod conflict;
mod describe;
mod footprint;
mod index;
mod overlap;
pub(crate) mod spread;
pub(crate) mod sums;

use alloc::vec::Vec;

pub(crate) use base::Root;
pub(crate) use choice::Selector;
pub use conflict::Cause;
pub(crate) use conflict::{Crossing, Probe};
pub(crate) use footprint::{Extent, Footprint, Item, Line, Place, Signature};

use self::address::{Addresses, Function};
use self::captures::Captures;
use crate::entity::Memo;
use crate::graph::{Access, Graph};
use crate::host::Host;

/// A function and its graph.
pub(crate) struct Context<'a, H> {
    pub host: &'a H,
    pub graph: &'a Graph,
}

impl<H: Host> Context<'_, H> {
    fn function(&self) -> Function<'_, H> {
        Function { host: self.host, dominators: Some(&self.graph.flow.dominators) }
    }
}

/// What has been decoded of one function.
#[derive(Clone, Debug, Default)]
pub(crate) struct Aliases {
    pub addresses: Addresses,
    pub captures: Captures,
    footprints: Memo<Access, Footprint>,
    items: Vec<Item>,
    /// How many of `items` belong to accesses that have changed or gone.
    garbage: usize,
    /// Some footprint depends on the other accesses, so no edit is local.
    pub is_entangled: bool,
    /// For an access in an invariant group, the highest member that dominates it.
    group_leaders: Option<hashbrown::HashMap<Access, Access>>,
}

impl Aliases {
    pub fn clear(&mut self) {
        self.addresses.clear();
        self.captures.clear();

        self.footprints.clear();
        self.items.clear();
        (self.garbage, self.is_entangled, self.group_leaders) = (0, false, None);
    }
}
