//! A function as its callers see it, which is all that a summary needs.
//!
//! Callers cannot see the function's own stack, and cannot tell one opaque pointer from another.
//! Most accesses are of those two kinds, and leaving them out makes summarising several times as fast.

use std::cell::OnceCell;

use memssa::{
    Block, Effects, Escape, Facts, Host, Inst, Integer, Pointer, Role, Site, Summariser, Value,
};
use memssa_ir as ir;
use memssa_ir::GlobalFlags;

use crate::digest::{ByBlock, Digest, Leak};
use crate::effects::may_be_errno;
use crate::host::{FunctionHost, block_id, inst_id, ir_inst};
use crate::intrinsic::Intrinsic;
use crate::roots::Roots;
use crate::rules::Rules;
use crate::symbols::is_replaceable;

/// The accesses and escapes that matter to callers.
pub(crate) struct Outline {
    accesses: ByBlock<Inst>,
    leaks: Vec<Leak>,
    pub roots: Vec<Roots>,
    /// One opaque read stands for all that are no larger, and so does one write for its block.
    /// Their blocks stand here, by whether they are small enough to be `errno`.
    has_read: [Option<Block>; 2],
    has_written: [Option<Block>; 2],
    /// Recent reads, by a hash of their pointer. Reading the same again tells nothing new.
    reads: [Option<(ir::Value, ir::Type)>; 32],
}

impl FunctionHost<'_, '_> {
    /// What [`Context::solve`](crate::Context::solve) needs to know about this function.
    pub fn facts(&self, summariser: &mut Summariser) -> Facts {
        let function = self.function();
        if !self.rules.contains(Rules::BASIC | Rules::CAPTURES) || function.is_edited() {
            return summariser.facts(&self.reporting_globals());
        }
        let kept = &self.context.bodies[function.global().index()].digest;
        // Such a body matters only for what it does to the module's own globals.
        if is_replaceable(self.module, function.global()) && !self.names_local_symbol() {
            kept.get_or_init(|| Digest::new(self, None).into());
            return Facts::default();
        }
        let mut outline = Outline {
            accesses: ByBlock::new(function, function.inst_count()),
            leaks: Vec::with_capacity(function.inst_count() / 2),
            roots: Vec::new(),
            has_read: [None; 2],
            has_written: [None; 2],
            reads: [None; 32],
        };
        let digest = Digest::new(self, Some(&mut outline));
        kept.get_or_init(|| digest.into());
        outline.accesses.finish();
        for operand @ (inst, ..) in function.global_operands() {
            let (inst, block) = (inst_id(inst), block_id(function[inst].block()));
            self.report_hidden_globals(operand, &mut |escape| outline.leak((inst, block, escape)));
        }
        summariser.facts(&Outlined { host: self, outline, opaque: OnceCell::new() })
    }

    fn names_local_symbol(&self) -> bool {
        let function = self.function();
        let mut found = false;
        let mut look = |global: ir::Global| {
            let data = &self.module[global];
            found |= data.linkage.is_local() && !data.flags.contains(GlobalFlags::CONSTANT);
        };
        for (.., operand) in function.global_operands() {
            match operand.as_global() {
                Some(global) => look(global),
                None => self.module.for_each_global_in(operand, &mut look),
            }
        }
        found
    }
}

impl Outline {
    #[inline]
    pub fn leak(&mut self, leak: Leak) {
        self.leaks.push(leak);
    }

    /// Adds a plain load or store of `moved`, unless it tells callers nothing new.
    #[inline(always)]
    pub fn add_plain(
        &mut self,
        host: &FunctionHost<'_, '_>,
        (inst, block, role): (Inst, Block, Role),
        (pointer, roots): (ir::Value, Roots),
        moved: ir::Value,
    ) {
        let (seen, here) = match role {
            Role::Use => (&mut self.has_read, Some(block_id(host.function().entry()))),
            Role::Def => (&mut self.has_written, Some(block)),
        };
        if !roots.intersects(Roots::VISIBLE) {
            if seen[1] == here || !roots.contains(Roots::OPAQUE) {
                return;
            }
            let size = host.size_of(host.function().type_of(host.module, moved));
            let seen = &mut seen[usize::from(may_be_errno(size))];
            if *seen == here {
                return;
            }
            *seen = if roots == Roots::OPAQUE { here } else { *seen };
        } else if role == Role::Use {
            let read = Some((pointer, host.function()[ir_inst(inst)].ty()));
            let slot = pointer.to_bits() as usize % self.reads.len();
            if std::mem::replace(&mut self.reads[slot], read) == read {
                return;
            }
        }
        self.accesses.push(block, inst);
    }

    /// Adds any other access, unless it is an intrinsic that stays on the function's own stack.
    #[inline]
    pub fn add(&mut self, host: &FunctionHost<'_, '_>, inst: ir::Inst, known: &[Roots]) {
        let function = host.function();
        let is_own = |pointer| Roots::STACK.contains(host.roots(known, pointer));
        let stays_on_stack = match (host.intrinsic(inst), function.operands(inst)) {
            (Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd), &[.., pointer, _]) => {
                is_own(pointer)
            }
            (Some(Intrinsic::Memcpy | Intrinsic::Memmove), &[to, from, _, volatile, _]) => {
                is_own(to) && is_own(from) && host.module.as_int(volatile) == Some(0)
            }
            _ => false,
        };
        if !stays_on_stack {
            self.accesses.push(block_id(function[inst].block()), inst_id(inst));
        }
    }
}

/// A function of which only the outline shows.
struct Outlined<'h, 'c, 'a> {
    host: &'h FunctionHost<'c, 'a>,
    outline: Outline,
    /// The pointer that stands for all opaque ones.
    opaque: OnceCell<ir::Value>,
}

impl Host for Outlined<'_, '_, '_> {
    fn blocks(&self) -> impl Iterator<Item = Block> {
        self.host.blocks()
    }

    #[inline(always)]
    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.host.successors(block)
    }

    #[inline]
    fn instructions(&self, block: Block) -> impl Iterator<Item = Inst> {
        self.outline.accesses.of(block).iter().copied()
    }

    /// No graph is built, and a summary looks only at effects.
    fn role(&self, _: Inst) -> Option<Role> {
        Some(Role::Def)
    }

    #[inline]
    fn effects(&self, inst: Inst, effects: &mut Effects) {
        let stand_in = |argument| match self.host.roots(&self.outline.roots, argument) {
            kinds if Roots::STACK.contains(kinds) => None,
            Roots::OPAQUE => Some(*self.opaque.get_or_init(|| argument)),
            _ => Some(argument),
        };
        self.host.describe_unlabelled(ir_inst(inst), stand_in, effects);
    }

    #[inline]
    fn each_escape(&self, mut report: impl FnMut(Inst, Block, Escape)) {
        self.outline.leaks.iter().for_each(|&(inst, block, escape)| report(inst, block, escape));
    }

    fn site(&self, value: Value) -> Site {
        self.host.site(value)
    }

    #[inline(always)]
    fn pointer(&self, value: Value) -> Pointer {
        self.host.pointer(value)
    }

    fn incoming(&self, value: Value) -> impl Iterator<Item = (Block, Value)> {
        self.host.incoming(value)
    }

    fn integer(&self, value: Value) -> (Integer, u32) {
        self.host.integer(value)
    }
}
