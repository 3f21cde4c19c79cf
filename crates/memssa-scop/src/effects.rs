//! What instructions do to memory.

use memssa::Effects;
use memssa_ir::{Block, FnFlags, Inst, Opcode, ParamFlags, Value};
use memssa_llvm::{Intrinsic, inst_id};

use crate::body::Body;

/// How an instruction is modelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// It touches no memory.
    Pure,
    /// A marker or annotation, which is left out.
    Ignored,
    Load,
    Store,
    /// `memset`.
    Fill,
    /// `memcpy` or `memmove`.
    Copy,
    /// A call that may touch memory, or does not return.
    OpaqueCall,
    Unsupported,
}

const IGNORED: [&str; 9] = [
    "lifetime.",
    "invariant.start",
    "invariant.end",
    "var.annotation",
    "ptr.annotation",
    "annotation",
    "donothing",
    "assume",
    "dbg.",
];

impl<'a, 't> Body<'a, 't> {
    /// The name of the intrinsic that `inst` calls, without `llvm.`.
    pub fn intrinsic(&self, inst: Inst) -> Option<&'a [u8]> {
        self.function.call(inst)?.callee_name(self.module)?.strip_prefix(b"llvm.")
    }

    pub fn effects(&self, inst: Inst) -> Effects {
        Effects::of(&self.host, inst_id(inst))
    }

    pub fn role(&self, inst: Inst) -> Role {
        let data = &self.function[inst];
        match data.opcode() {
            _ if data.is_volatile() || data.ordering().is_some() => Role::Unsupported,
            Opcode::Load => Role::Load,
            Opcode::Store => Role::Store,
            Opcode::Call => self.call_role(inst),
            Opcode::VaArg | Opcode::LandingPad | Opcode::CatchPad => Role::Unsupported,
            _ => Role::Pure,
        }
    }

    fn call_role(&self, inst: Inst) -> Role {
        let name = self.intrinsic(inst).unwrap_or_default();
        let has_length = self.function.operands(inst).len() > 4;
        match self.host.intrinsic(inst) {
            _ if IGNORED.iter().any(|prefix| name.starts_with(prefix.as_bytes())) => Role::Ignored,
            Some(Intrinsic::Memset) if has_length => Role::Fill,
            Some(Intrinsic::Memcpy | Intrinsic::Memmove) if has_length => Role::Copy,
            None if self.effects(inst).role().is_none()
                && !self.host.call_flags(inst).contains(FnFlags::NORETURN) =>
            {
                Role::Pure
            }
            _ => Role::OpaqueCall,
        }
    }

    /// Whether `inst` is a debug intrinsic, which LLVM reads as a debug record and not as an instruction.
    pub fn is_debug_intrinsic(&self, inst: Inst) -> bool {
        self.intrinsic(inst).is_some_and(|name| name.starts_with(b"dbg."))
    }

    /// The first call in `block` that cannot be modelled.
    pub fn opaque_call(&self, block: Block) -> Option<Inst> {
        let find = || self.function.insts(block).find(|&inst| self.role(inst) == Role::OpaqueCall);
        *self.opaque_calls[block.index()].get_or_init(find)
    }

    pub fn may_write(&self, inst: Inst) -> bool {
        self.effects(inst).role() == Some(memssa::Role::Def)
    }

    /// Whether the next instruction is sure to run after `inst`.
    pub fn always_continues(&self, inst: Inst) -> bool {
        !self.function[inst].opcode().is_call() || !self.effects(inst).control.may_leave()
    }

    /// Whether `inst` must keep its place among others of its kind.
    pub fn is_ordered(&self, inst: Inst) -> bool {
        self.role(inst) != Role::Pure || !self.always_continues(inst)
    }

    /// Whether `inst` can run anywhere that its operands are available.
    pub fn is_speculatable(&self, inst: Inst) -> bool {
        !self.is_ordered(inst) && self.host.is_speculatable(inst)
    }

    pub fn returned_argument(&self, inst: Inst) -> Option<Value> {
        let call = self.function.call(inst)?;
        let declared =
            call.direct_callee(self.module).and_then(|callee| self.module.signature(callee));
        let lists = [call.arg_attrs(), declared.map_or(&[], |signature| signature.param_attrs)];
        let at = lists.iter().find_map(|list| {
            list.iter().position(|attrs| attrs.flags.contains(ParamFlags::RETURNED))
        })?;
        call.args()
            .get(at)
            .copied()
            .filter(|&argument| self.type_of(argument) == self.function[inst].ty())
    }

    /// The bytes of one element that a load or store accesses.
    pub fn element_size(&self, inst: Inst) -> Option<u64> {
        let ty = match self.function[inst].opcode() {
            Opcode::Load => self.function[inst].ty(),
            Opcode::Store => self.type_of(self.function.operands(inst)[0]),
            _ => return None,
        };
        self.module.types().alloc_size(ty)
    }
}
