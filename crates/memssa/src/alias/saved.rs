//! The addresses that a summary has decoded, kept so that the walker need not decode them again.
//!
//! Summaries change what kind of memory a global is, and all else in an address stays true. They
//! may also make a parameter exclusive, and then the addresses are dropped.

use alloc::vec::Vec;

use super::Aliases;
use super::address::{Address, Addresses};
use super::base::{Base, BaseData, Source};
use super::phis::{Arm, Candidate};
use super::sums::Sums;
use crate::entity::{Table, prefetch};
use crate::handles::Value;
use crate::model::{Host, Object, Origin, Pointer};

/// [`Addresses`] without the tables that are as large as the host's numbers.
#[derive(Clone, Debug)]
pub(crate) struct SavedAddresses {
    bases: Table<Base, BaseData>,
    known: Vec<Address>,
    values: Vec<Value>,
    sums: Sums,
    arms: Vec<Arm>,
    candidates: Vec<Candidate>,
}

impl Addresses {
    pub fn save(&self) -> SavedAddresses {
        SavedAddresses {
            bases: self.bases.clone(),
            known: self.known.clone(),
            values: self.values.clone(),
            sums: self.sums.clone(),
            arms: self.arms.clone(),
            candidates: self.candidates.clone(),
        }
    }
}

impl Aliases {
    /// Fills the tables, which must be empty. What the addresses rest on is no longer known.
    pub fn restore(&mut self, saved: SavedAddresses, host: &impl Host) {
        let has_changed = |base: &BaseData| match (base.source, base.value) {
            (Source::Object(old @ Object { origin: Origin::Parameter(_), .. }), Some(value)) => {
                !matches!(host.pointer(value), Pointer::Object(new) if new == old)
            }
            _ => false,
        };
        if saved.bases.as_slice().iter().any(has_changed) {
            return;
        }
        let addresses = &mut self.addresses;
        debug_assert!(addresses.known.is_empty());
        let SavedAddresses { mut bases, known, values, sums, arms, candidates } = saved;
        prefetch(&known);
        for (&value, position) in values.iter().zip(0..) {
            addresses.by_value.set(value, position);
        }
        for base in bases.keys() {
            let BaseData { value, source, .. } = bases[base];
            match source {
                Source::Object(Object { origin: Origin::Global(symbol), .. }) => {
                    addresses.by_symbol.set(symbol, base);
                }
                Source::Loaded(_) => {}
                _ => continue,
            }
            bases[base] = BaseData::new(host.summaries(), value, source);
        }
        (addresses.bases, addresses.known, addresses.values) = (bases, known, values);
        (addresses.sums, addresses.arms, addresses.candidates) = (sums, arms, candidates);
        self.is_restored = true;
    }
}
