//! A function as its callers see it, which is all that a summary needs.
//!
//! Callers cannot see the function's own stack, and cannot tell one opaque pointer from another.
//! Most accesses are of those two kinds, and leaving them out makes summarising several times as fast.

use std::cell::OnceCell;

use memssa::{
    Block, Effects, Escape, Facts, Host, Inst, Integer, Pointer, Role, Site, Summariser, Value,
};
use memssa_ir as ir;
use memssa_ir::{GlobalFlags, Opcode};

use crate::effects::may_be_errno;
use crate::host::{FunctionHost, inst_id, ir_block, ir_inst};
use crate::intrinsic::Intrinsic;
use crate::pointers::Root;
use crate::rules::Rules;
use crate::symbols::is_replaceable;

struct Outline<'h, 'c, 'a> {
    host: &'h FunctionHost<'c, 'a>,
    /// The instructions that matter, in layout order.
    insts: Vec<Inst>,
    /// For each block, its part of `insts`.
    parts: Vec<(u32, u32)>,
    /// The pointer that stands for all opaque ones.
    opaque: OnceCell<ir::Value>,
}

impl FunctionHost<'_, '_> {
    /// What [`Context::solve`](crate::Context::solve) needs to know about this function.
    pub fn facts(&self, summariser: &mut Summariser) -> Facts {
        if !self.rules.contains(Rules::BASIC | Rules::CAPTURES) {
            return summariser.facts(self);
        }
        // Such a body matters only for what it does to the module's own globals.
        if is_replaceable(self.module, self.function().global()) && !self.names_local_symbol() {
            return Facts::default();
        }
        summariser.facts(&Outline::new(self))
    }

    /// Whether `inst` is an intrinsic that touches nothing but the function's own stack.
    #[inline]
    fn stays_on_stack(&self, inst: ir::Inst) -> bool {
        let is_own = |pointer| self.root(pointer) == Root::Stack;
        let is_plain =
            |length, volatile| !may_name_global(length) && self.module.as_int(volatile) == Some(0);
        match (self.intrinsic(inst), self.function().operands(inst)) {
            (Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd), &[.., pointer, _]) => {
                is_own(pointer)
            }
            (Some(Intrinsic::Memcpy | Intrinsic::Memmove), &[to, from, length, volatile, _]) => {
                is_own(to) && is_own(from) && is_plain(length, volatile)
            }
            (Some(Intrinsic::ScopeDeclaration), _) => true,
            _ => false,
        }
    }

    fn names_local_symbol(&self) -> bool {
        let function = self.function();
        let mut found = false;
        let mut look = |global: ir::Global| {
            let data = &self.module[global];
            found |= data.linkage.is_local() && !data.flags.contains(GlobalFlags::CONSTANT);
        };
        for inst in function.all_insts() {
            for &operand in function.operands(inst).iter().filter(|&&it| may_name_global(it)) {
                match operand.as_global() {
                    Some(global) => look(global),
                    None => self.module.for_each_global_in(operand, &mut look),
                }
            }
        }
        found
    }
}

#[inline]
pub(crate) fn may_name_global(value: ir::Value) -> bool {
    value.as_global().is_some() || value.as_interned().is_some() && value != ir::Value::NULL
}

impl<'h, 'c, 'a> Outline<'h, 'c, 'a> {
    fn new(host: &'h FunctionHost<'c, 'a>) -> Self {
        let function = host.function();
        let mut insts = Vec::with_capacity(function.inst_count() / 2);
        let mut parts = vec![(0, 0); function.block_count()];
        // One opaque read stands for all that are no larger, and so does one write for its block.
        let mut has_read = [false; 2];
        for block in function.blocks() {
            let (start, mut has_written) = (insts.len() as u32, [false; 2]);
            for inst in function.insts(block) {
                let (data, operands) = (&function[inst], function.operands(inst));
                let is_plain = || !data.is_volatile() && data.ordering().is_none();
                let is_news = |pointer, ty, seen: &mut [bool; 2]| match host.root(pointer) {
                    Root::Stack => false,
                    Root::Opaque if seen[1] => false,
                    Root::Opaque => !std::mem::replace(
                        &mut seen[usize::from(may_be_errno(host.size_of(ty)))],
                        true,
                    ),
                    Root::Global | Root::Other => true,
                };
                let matters = match (data.opcode(), operands) {
                    (Opcode::Load, &[pointer]) if is_plain() => {
                        is_news(pointer, data.ty(), &mut has_read)
                    }
                    (Opcode::Store, &[value, pointer]) if is_plain() => {
                        let ty = function.type_of(host.module, value);
                        is_news(pointer, ty, &mut has_written)
                            || may_name_global(value)
                            || host.module.types().is_pointer(ty)
                                && matches!(host.root(value), Root::Global | Root::Other)
                                && !host.is_private_slot(pointer)
                    }
                    (Opcode::Call, _) => !host.stays_on_stack(inst),
                    (Opcode::Br | Opcode::Alloca, _) => {
                        operands.first().is_some_and(|&it| may_name_global(it))
                    }
                    _ => {
                        !host.keeps_pointers_in_sight(data)
                            || operands.iter().any(|&it| may_name_global(it))
                    }
                };
                if matters {
                    insts.push(inst_id(inst));
                }
            }
            parts[block.index()] = (start, insts.len() as u32);
        }
        Self { host, insts, parts, opaque: OnceCell::new() }
    }
}

impl Host for Outline<'_, '_, '_> {
    fn blocks(&self) -> impl Iterator<Item = Block> {
        self.host.blocks()
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.host.successors(block)
    }

    fn instructions(&self, block: Block) -> impl Iterator<Item = Inst> {
        let (start, end) = self.parts[ir_block(block).index()];
        self.insts[start as usize..end as usize].iter().copied()
    }

    /// No graph is built, and a summary looks only at effects.
    fn role(&self, _: Inst) -> Option<Role> {
        Some(Role::Def)
    }

    fn effects(&self, inst: Inst, effects: &mut Effects) {
        let stand_in = |argument| match self.host.root(argument) {
            Root::Stack => None,
            Root::Opaque => Some(*self.opaque.get_or_init(|| argument)),
            Root::Global | Root::Other => Some(argument),
        };
        self.host.describe_unlabelled(ir_inst(inst), stand_in, effects);
    }

    fn escapes(&self, inst: Inst, mut report: impl FnMut(Escape)) {
        let is_wanted = |root| matches!(root, Root::Global | Root::Other);
        self.host.report_hidden_globals(ir_inst(inst), &mut report);
        self.host.report_escapes(ir_inst(inst), is_wanted, &mut report);
    }

    fn site(&self, value: Value) -> Site {
        self.host.site(value)
    }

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
