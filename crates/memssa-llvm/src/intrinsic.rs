//! The intrinsics that mean more than their attributes say.

use memssa_ir::{Captures, FnFlags, MemoryEffects, MemoryKind, ModRef};

use crate::builtin::{Builtin, Parameter, Reach};

/// Prefixes of intrinsics that may return a pointer made from one which they claim not to capture.
const DERIVING: [&str; 5] =
    ["aarch64.mops.memset.tag", "coro.free", "coro.promise", "hexagon.", "nvvm.mapa"];

/// An intrinsic whose meaning for memory goes beyond its attributes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Intrinsic {
    /// `memcpy` and `memcpy.inline`: destination, source, length, volatile.
    Memcpy,
    /// `memmove`: destination, source, length, volatile.
    Memmove,
    /// `memset` and `memset.inline`: destination, byte, length, volatile.
    Memset,
    /// `lifetime.start`. The pointer is the last argument.
    LifetimeStart,
    /// `lifetime.end`. The pointer is the last argument.
    LifetimeEnd,
    /// `assume`, `pseudoprobe` and the `allow.*.check` pair, which get no access.
    Hint,
    /// `experimental.noalias.scope.decl`, which gets no access.
    ScopeDeclaration,
    /// `masked.load` and `masked.expandload`.
    MaskedLoad,
    /// `masked.store` and `masked.compressstore`.
    MaskedStore,
    /// `stackrestore`.
    StackRestore,
    /// `coro.suspend` and its kin.
    Suspend,
}

impl Intrinsic {
    /// Classifies `builtin`, and sharpens it where its attributes claim more than it does. Many
    /// claim to write only so that they stay in place.
    pub(crate) fn refine(builtin: &mut Builtin) -> Option<Self> {
        let hidden = MemoryEffects::NONE.with(MemoryKind::Inaccessible, ModRef::all());
        let reads_arguments = MemoryEffects::NONE.with(MemoryKind::Argument, ModRef::READ);
        let name = builtin.name;
        match name {
            "memcpy" | "memcpy.inline" | "memmove" => {
                builtin.parameter(0).reach = Reach::Exactly(2);
                builtin.parameter(1).reach = Reach::Exactly(2);
                return Some(if name == "memmove" { Self::Memmove } else { Self::Memcpy });
            }
            "memset" | "memset.inline" => {
                builtin.parameter(0).reach = Reach::Exactly(2);
                return Some(Self::Memset);
            }
            "lifetime.start" | "lifetime.end" => {
                builtin.parameter(1).captures = Captures::NONE;
                let starts = name == "lifetime.start";
                return Some(if starts { Self::LifetimeStart } else { Self::LifetimeEnd });
            }
            "assume" | "pseudoprobe" | "allow.runtime.check" | "allow.ubsan.check" => {
                return Some(Self::Hint);
            }
            "experimental.noalias.scope.decl" => return Some(Self::ScopeDeclaration),
            "masked.load" | "masked.expandload" => {
                builtin.memory = reads_arguments;
                builtin.parameter(0).reach = Reach::Result;
                return Some(Self::MaskedLoad);
            }
            "masked.store" | "masked.compressstore" => {
                builtin.parameter(1).reach = Reach::Argument(0);
                return Some(Self::MaskedStore);
            }
            "arm.neon.vld1" => builtin.parameter(0).reach = Reach::Result,
            "arm.neon.vst1" => builtin.parameter(0).reach = Reach::Argument(1),
            "stackrestore" => {
                builtin.memory = hidden;
                return Some(Self::StackRestore);
            }
            "coro.suspend" | "coro.suspend.retcon" | "coro.suspend.async" => {
                return Some(Self::Suspend);
            }
            "memcpy.element.unordered.atomic"
            | "memmove.element.unordered.atomic"
            | "memset.element.unordered.atomic" => {
                builtin.parameter(0).reach = Reach::Exactly(2);
                builtin.parameter(1).reach = Reach::Exactly(2);
            }
            "experimental.memset.pattern" | "init.trampoline" | "matrix.column.major.load" => {
                builtin.parameter(0).reach = Reach::Onward;
            }
            "va_start" | "va_copy" | "va_end" => {
                builtin.memory = hidden.with(MemoryKind::Argument, ModRef::all());
                builtin.parameters =
                    vec![Parameter { captures: Captures::NONE, ..Parameter::UNKNOWN }; 2];
            }
            "stacksave" => builtin.memory = hidden,
            "invariant.start" | "invariant.end" => {
                builtin.memory = reads_arguments;
                builtin.parameter(0).access = ModRef::empty();
                builtin.parameter(0).captures = Captures::NONE;
            }
            // What runs when it fails never comes back to this function.
            "experimental.guard" => builtin.memory = MemoryEffects::everywhere(ModRef::READ),
            "launder.invariant.group" | "strip.invariant.group" | "threadlocal.address" => {
                *builtin.parameter(0) =
                    Parameter { captures: Captures::NONE, returned: true, ..Parameter::UNKNOWN };
            }
            "ptrmask" | "experimental.gc.get.pointer.base" => {
                *builtin.parameter(0) = Parameter {
                    captures: Captures::NONE,
                    holds_result: true,
                    ..Parameter::UNKNOWN
                };
            }
            "objectsize" | "is.constant" => builtin.parameter(0).captures = Captures::NONE,
            "eh.sjlj.setjmp" => builtin.flags |= FnFlags::RETURNS_TWICE,
            _ if DERIVING.iter().any(|prefix| name.starts_with(prefix)) => {
                builtin.parameters.iter_mut().for_each(|it| it.captures = Captures::ALL);
            }
            _ => {}
        }
        None
    }
}

impl Builtin {
    fn parameter(&mut self, position: usize) -> &mut Parameter {
        self.parameters.resize(self.parameters.len().max(position + 1), Parameter::UNKNOWN);
        &mut self.parameters[position]
    }
}
