//! Elements of one array whose indices differ by a number that is not zero, or by multiples of
//! `vscale`.

use memssa::{Integer, Term};
use memssa_ir as ir;
use memssa_ir::{Flags, Opcode, Operation};

use super::Access;
use crate::host::FunctionHost;

/// No target's `vscale` comes near 2^40, so a smaller multiple of it than this cannot wrap.
const MAX_MULTIPLE: u64 = 1 << 20;

/// An address as `base + offset + term`.
struct Element {
    base: ir::Value,
    offset: i64,
    term: Option<Term>,
    bits: u32,
    flags: Flags,
}

impl FunctionHost<'_, '_> {
    pub(super) fn differ_in_index(&self, store: &Access, load: &Access) -> bool {
        let (ours, theirs) = (self.element(store), self.element(load));
        if (ours.base, ours.offset) != (theirs.base, theirs.offset) {
            return false;
        }
        if store.is_scalable || load.is_scalable {
            // An access of a fixed size is no larger than that many times `vscale`.
            let starts = self.vscale_multiple(&ours).zip(self.vscale_multiple(&theirs));
            return store.size.max(load.size) < MAX_MULTIPLE
                && starts.is_some_and(|(written, read)| {
                    written + store.size as i64 <= read || read + load.size as i64 <= written
                });
        }
        let gap = self.least_gap(&ours, &theirs).or_else(|| self.least_gap(&theirs, &ours));
        gap.is_some_and(|gap| store.size.max(load.size) <= gap)
    }

    fn element(&self, access: &Access) -> Element {
        let Access { base, offset, .. } = *access;
        match self.gep(base).filter(|(step, _)| step.terms.len() == 1) {
            Some((step, flags)) => {
                let (base, more) = self.split(self.ir_value(step.base));
                let offset = offset.wrapping_add(step.bytes).wrapping_add(more);
                Element { base, offset, term: Some(step.terms[0]), bits: step.bits, flags }
            }
            None => Element { base, offset, term: None, bits: 64, flags: Flags::all() },
        }
    }

    /// A power of two that the two addresses are at least apart, if the index of `far` is that of
    /// `near` plus something other than zero.
    fn least_gap(&self, far: &Element, near: &Element) -> Option<u64> {
        let Term { index, scale, .. } = far.term?;
        let index = self.ir_value(index);
        let difference = match near.term {
            None => index,
            Some(other) if other.scale != scale => return None,
            Some(other) => match self.function().operation(self.module, index)? {
                Operation { opcode: Opcode::Add, operands: &[left, right], .. } => {
                    let other = self.ir_value(other.index);
                    (left == other).then_some(right).or((right == other).then_some(left))?
                }
                _ => return None,
            },
        };
        // Different indices give different products unless one is truncated or wraps.
        let is_exact =
            scale % 2 != 0 || (far.flags & near.flags).intersects(Flags::NUSW | Flags::NUW);
        let differs = is_exact && self.width(index)? <= far.bits && self.is_nonzero(difference);
        differs.then(|| {
            1 << (scale.trailing_zeros() + self.trailing_zeros(difference)).min(far.bits - 1)
        })
    }

    /// The variable part of an address, if it is a multiple of `vscale`.
    fn vscale_multiple(&self, element: &Element) -> Option<i64> {
        let Some(Term { index, scale, .. }) = element.term else { return Some(0) };
        let (vscale, factor) = match self.describe_integer(self.ir_value(index)) {
            _ if element.bits != 64 || self.width(self.ir_value(index)) != Some(64) => return None,
            (Integer::Multiply(operand, factor, _), _) => (operand, factor),
            _ => (index, 1),
        };
        let call = self.function().call(self.ir_value(vscale).as_inst()?)?;
        let is_vscale = self.context.declaration(call.callee()).builtin == Some("vscale");
        scale.checked_mul(factor).filter(|it| is_vscale && it.unsigned_abs() < MAX_MULTIPLE)
    }
}
