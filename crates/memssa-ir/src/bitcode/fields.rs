//! Takes the fields of a record apart.

use super::numbers::decimal;
use super::{damaged, unknown};
use crate::error::Result;

/// The fields that are still to be read.
#[derive(Clone, Copy)]
pub(super) struct Fields<'r>(pub &'r [u64]);

impl<'r> Fields<'r> {
    #[inline(always)]
    pub fn next(&mut self) -> Result<u64> {
        self.optional().ok_or_else(too_short)
    }

    #[inline(always)]
    pub fn optional(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> Result<[u64; N]> {
        let (first, rest) = self.0.split_first_chunk().ok_or_else(too_short)?;
        self.0 = rest;
        Ok(*first)
    }

    pub fn take(&mut self, count: u64) -> Result<&'r [u64]> {
        let count = usize::try_from(count).unwrap_or(usize::MAX);
        self.0.split_off(..count).ok_or_else(too_short)
    }

    /// A count, and that many fields.
    pub fn counted(&mut self) -> Result<&'r [u64]> {
        let count = self.next()?;
        self.take(count)
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The bounds of a range of integers that have `bits` bits, as `low, high`.
    pub fn range(&mut self, bits: u64) -> Result<String> {
        let counts = if bits <= 64 { 1 | 1 << 32 } else { self.next()? };
        let mut bound = |count| decimal(bits.max(64), self.take(count)?);
        Ok(bound(counts & 0xffff_ffff)? + ", " + &bound(counts >> 32)?)
    }
}

#[cold]
fn too_short() -> crate::Error {
    damaged("a record is too short")
}

/// A number whose sign is its lowest bit. Minus zero stands for the least number.
#[inline(always)]
pub(super) fn signed(field: u64) -> i64 {
    match field {
        1 => i64::MIN,
        _ if field & 1 == 1 => -((field >> 1) as i64),
        _ => (field >> 1) as i64,
    }
}

/// Fields that are characters.
pub(super) fn chars(fields: &[u64]) -> Vec<u8> {
    fields.iter().map(|&field| field as u8).collect()
}

/// The item of `table` that a field names.
#[inline(always)]
pub(super) fn pick<'t, T>(table: &'t [T], index: u64, what: &str) -> Result<&'t T> {
    let item = usize::try_from(index).ok().and_then(|index| table.get(index));
    item.ok_or_else(|| unknown(what, index))
}
