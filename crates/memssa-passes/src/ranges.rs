//! Ranges of bytes, and their alignment.

use core::ops::Range;

/// The alignment of an address that lies `offset` bytes past one with the alignment `align`.
#[must_use]
pub fn common_alignment(align: u64, offset: u64) -> u64 {
    1 << (align | offset).trailing_zeros()
}

/// Whether two ranges that are not empty have a member in common.
#[inline]
pub(crate) fn overlap<T: Ord>(first: &Range<T>, second: &Range<T>) -> bool {
    first.start < second.end && second.start < first.end
}

/// Whether `whole` holds all of `part`.
#[inline]
pub(crate) fn covers<T: Ord>(whole: &Range<T>, part: &Range<T>) -> bool {
    whole.start <= part.start && part.end <= whole.end
}
