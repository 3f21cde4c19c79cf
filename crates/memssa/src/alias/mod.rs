//! The alias rules: whether two described accesses can touch the same byte.
//!
//! Everything is decoded once, when it is first needed: an index into a multiple of a variable, a
//! pointer into an address, an instruction into a footprint, and the escapes of all objects in one
//! scan. A test then compares small integers. Each rule answers "no" only with a proof, and
//! whatever none proves may alias.

pub(crate) mod address;
mod analysis;
pub(crate) mod base;
mod callees;
pub(crate) mod captures;
mod classes;
mod conflict;
mod decomposed;
mod dependencies;
mod describe;
pub(crate) mod escapes;
mod footprint;
mod index;
mod objects;
mod overlap;
mod phis;
mod saved;
pub(crate) mod sums;

use alloc::vec::Vec;

pub use analysis::{AliasAnalysis, AliasQueries, AliasResult};
pub(crate) use base::Root;
pub(crate) use classes::Classes;
pub use conflict::Cause;
pub(crate) use conflict::{Crossing, Probe};
pub use decomposed::{DecomposedLocation, SymbolicAddress};
pub(crate) use footprint::{Extent, Footprint, Item, Place, Signature, SymbolicPart, Visibility};
pub(crate) use phis::{Candidate, Selector};
pub(crate) use saved::SavedAddresses;

use self::address::Addresses;
use self::captures::Captures;
use self::dependencies::Dependencies;
use crate::entity::Memo;
use crate::model::{Host, Model, Record, Summaries};

/// A function, its description, and what is known about the rest of its module.
pub(crate) struct Context<'a, H> {
    pub host: &'a H,
    pub model: &'a Model,
    pub summaries: Option<&'a Summaries>,
}

impl<'a, H: Host> Context<'a, H> {
    #[inline]
    pub fn new(host: &'a H, model: &'a Model) -> Self {
        Self { host, model, summaries: host.summaries() }
    }
}

impl<H> Clone for Context<'_, H> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H> Copy for Context<'_, H> {}

/// What has been decoded of one function.
#[derive(Clone, Debug, Default)]
pub(crate) struct Aliases {
    pub addresses: Addresses,
    pub captures: Captures,
    pub dependencies: Dependencies,
    footprints: Memo<Record, Footprint>,
    items: Vec<Item>,
    /// How many of `items` belong to accesses that have changed or gone.
    garbage: usize,
    /// Some answer depends on all the other accesses, so no edit is local.
    pub depends_on_all_defs: bool,
    /// The addresses come from a summary, and cannot tell which edits they survive.
    pub is_restored: bool,
    /// Counts the times that the tables have been emptied.
    generation: u32,
}

impl Aliases {
    pub fn clear(&mut self) {
        self.addresses.clear();
        self.is_restored = false;
        self.captures.clear();
        self.dependencies.clear();
        self.footprints.clear();
        self.items.clear();
        (self.garbage, self.depends_on_all_defs) = (0, false);
        self.generation = self.generation.wrapping_add(1);
    }
}
