//! Small accesses that lie in different parts of an aligned word, wherever their pointers lead.
//!
//! ```text
//! %first = load i32, ptr %p, align 8        ; so %p is a multiple of 8
//! store i32 0, ptr %q, align 8              ; bytes 0 to 3 of some word
//! %second = load i32, ptr %p_plus_4         ; bytes 4 to 7 of some word
//! ```
//!
//! An access that claims more alignment than its address has is undefined.

use memssa::flow::Dominators;
use memssa_ir as ir;
use memssa_ir::Opcode;

use super::Access;
use crate::host::{FunctionHost, block_id, ir_block};

/// The bytes in the word.
const WORD: u64 = 8;
/// How many of the instructions that dominate the load are searched for aligned accesses.
const MAX_DISTANCE: usize = 128;

/// An address is `remainder` past a multiple of `modulus`.
#[derive(Clone, Copy)]
struct Residue {
    modulus: u64,
    remainder: u64,
}

impl Residue {
    /// The bytes of a word that `size` bytes at the address may cover, one bit each.
    fn bytes(self, size: u64) -> u8 {
        let bytes = (1u8 << size) - 1;
        let starts = (self.remainder..WORD).step_by(self.modulus as usize);
        starts.fold(0, |all, start| all | bytes.rotate_left(start as u32))
    }
}

impl FunctionHost<'_, '_> {
    pub(super) fn differ_in_alignment(
        &self,
        store: &Access,
        load: &Access,
        dominators: &Dominators,
    ) -> bool {
        let function = self.function();
        // One byte may have unrelated addresses in two address spaces.
        let is_small = |it: &Access| {
            it.size <= WORD / 2
                && !it.is_scalable
                && function.type_of(self.module, it.base) == ir::Type::PTR
        };
        if !is_small(store) || !is_small(load) || store.base == load.base {
            return false;
        }
        let alignment = |inst: ir::Inst| function[inst].align().clamp(1, WORD);
        let mut sides =
            [store, load].map(|it| (it, Residue { modulus: alignment(it.inst), remainder: 0 }));
        let previous = |&inst: &ir::Inst| {
            let above = || dominators.parent(block_id(function[inst].block()));
            function.prev_inst(inst).or_else(|| function.last_inst(ir_block(above()?)))
        };
        for inst in std::iter::successors(Some(load.inst), previous).take(MAX_DISTANCE) {
            let least = sides[0].1.modulus.min(sides[1].1.modulus);
            if least == WORD {
                break;
            }
            if matches!(function[inst].opcode(), Opcode::Load | Opcode::Store)
                && let modulus = alignment(inst)
                && modulus > least
                && let Some((base, offset)) = function.address(inst).map(|it| self.split(it))
                && let Some((access, known)) = sides.iter_mut().find(|it| it.0.base == base)
                && modulus > known.modulus
            {
                let remainder = access.offset.wrapping_sub(offset) as u64 % modulus;
                *known = Residue { modulus, remainder };
            }
        }
        let [written, read] = sides.map(|(access, residue)| residue.bytes(access.size));
        written & read == 0
    }
}
