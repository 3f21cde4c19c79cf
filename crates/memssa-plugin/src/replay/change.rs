//! The changes to one instruction that the C API can make.

use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMBool, LLVMMetadataRef, LLVMValueRef};
use llvm_sys::{LLVMGEPFlagInBounds, LLVMGEPFlagNUSW, LLVMGEPFlagNUW};
use memssa_ir::{Call, Flags, Opcode, ParamFlags, Value};

type FlagSetter = unsafe extern "C" fn(LLVMValueRef, LLVMBool);

const FLAG_SETTERS: [(Flags, FlagSetter); 6] = [
    (Flags::NUW, LLVMSetNUW),
    (Flags::NSW, LLVMSetNSW),
    (Flags::EXACT, LLVMSetExact),
    (Flags::DISJOINT, LLVMSetIsDisjoint),
    (Flags::NNEG, LLVMSetNNeg),
    (Flags::SAMESIGN, LLVMSetICmpSameSign),
];

const GEP_FLAGS: [(Flags, u32); 3] = [
    (Flags::INBOUNDS, LLVMGEPFlagInBounds),
    (Flags::NUSW, LLVMGEPFlagNUSW),
    (Flags::NUW, LLVMGEPFlagNUW),
];

const FAST_MATH_FLAGS: [(Flags, u32); 7] = [
    (Flags::REASSOC, llvm_sys::LLVMFastMathAllowReassoc),
    (Flags::NNAN, llvm_sys::LLVMFastMathNoNaNs),
    (Flags::NINF, llvm_sys::LLVMFastMathNoInfs),
    (Flags::NSZ, llvm_sys::LLVMFastMathNoSignedZeros),
    (Flags::ARCP, llvm_sys::LLVMFastMathAllowReciprocal),
    (Flags::CONTRACT, llvm_sys::LLVMFastMathAllowContract),
    (Flags::AFN, llvm_sys::LLVMFastMathApproxFunc),
];

const ATTRIBUTES: [(ParamFlags, &str); 6] = [
    (ParamFlags::NOUNDEF, "noundef"),
    (ParamFlags::NONNULL, "nonnull"),
    (ParamFlags::DEREFERENCEABLE_OR_NULL, "dereferenceable_or_null"),
    (ParamFlags::RANGE, "range"),
    (ParamFlags::NOFPCLASS, "nofpclass"),
    (ParamFlags::INITIALIZES, "initializes"),
];

/// The numbers are LLVM's: of an operand, a successor, a kind of metadata, or the place of an
/// attribute, where 0 is the result.
#[derive(Clone, Copy)]
pub(super) enum Change {
    Operand(u32, Value),
    Successor(u32, Value),
    /// One more value of a phi, and its block.
    Incoming(Value, Value),
    Align(u32),
    Flag(FlagSetter, bool),
    GepFlags(u32),
    AddFastMathFlags(u32),
    Attach(u32, LLVMMetadataRef),
    Detach(u32),
    AddAttribute(u32, &'static str, u64),
    RemoveAttribute(u32, &'static str),
}

impl Change {
    /// # Safety
    /// The change was planned for `inst`, and `handle` gives LLVM's handle for a value.
    pub unsafe fn apply(self, inst: LLVMValueRef, mut handle: impl FnMut(Value) -> LLVMValueRef) {
        // SAFETY: The instruction is of a kind that has what is set, and the types agree.
        unsafe {
            let context = LLVMGetTypeContext(LLVMTypeOf(inst));
            let kind =
                |name: &str| LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len());
            match self {
                Self::Operand(slot, value) => LLVMSetOperand(inst, slot, handle(value)),
                Self::Successor(edge, block) => {
                    LLVMSetSuccessor(inst, edge, LLVMValueAsBasicBlock(handle(block)))
                }
                Self::Incoming(value, block) => {
                    let mut block = LLVMValueAsBasicBlock(handle(block));
                    LLVMAddIncoming(inst, &mut handle(value), &mut block, 1)
                }
                Self::Align(bytes) => LLVMSetAlignment(inst, bytes),
                Self::Flag(set, is_on) => set(inst, is_on.into()),
                Self::GepFlags(flags) => LLVMGEPSetNoWrapFlags(inst, flags),
                Self::AddFastMathFlags(flags) => LLVMSetFastMathFlags(inst, flags),
                Self::Attach(kind, node) => {
                    LLVMSetMetadata(inst, kind, LLVMMetadataAsValue(context, node))
                }
                Self::Detach(kind) => LLVMSetMetadata(inst, kind, std::ptr::null_mut()),
                Self::AddAttribute(place, name, number) => {
                    let attribute = LLVMCreateEnumAttribute(context, kind(name), number);
                    LLVMAddCallSiteAttribute(inst, place, attribute)
                }
                Self::RemoveAttribute(place, name) => {
                    LLVMRemoveCallSiteEnumAttribute(inst, place, kind(name))
                }
            }
        }
    }
}

/// `LLVMSetAlignment` takes 32 bits, one too few for LLVM's greatest alignment.
pub(super) fn align(bytes: u64) -> Option<Change> {
    bytes.try_into().ok().map(Change::Align)
}

pub(super) fn compare_flags(
    opcode: Opcode,
    had: Flags,
    has: Flags,
    changes: &mut Vec<Change>,
) -> Option<()> {
    let different = had ^ has;
    let bits = |table: &[(Flags, u32)]| {
        table.iter().filter(|(flag, _)| has.contains(*flag)).map(|(_, bit)| bit).sum()
    };
    // `LLVMSetFastMathFlags` only adds flags.
    if !Flags::PROMISES.contains(different) || (had - has).intersects(Flags::FAST) {
        return None;
    }
    if different.intersects(Flags::FAST) {
        changes.push(Change::AddFastMathFlags(bits(&FAST_MATH_FLAGS)));
    } else if opcode == Opcode::GetElementPtr && had != has {
        changes.push(Change::GepFlags(bits(&GEP_FLAGS)));
    } else {
        let setters = FLAG_SETTERS.into_iter().filter(|&(flag, _)| different.contains(flag));
        changes.extend(setters.map(|(flag, set)| Change::Flag(set, has.contains(flag))));
    }
    Some(())
}

pub(super) fn compare_attributes(
    old: Call<'_>,
    new: Call<'_>,
    changes: &mut Vec<Change>,
) -> Option<()> {
    let args = old.arg_attrs().iter().zip(new.arg_attrs());
    let pairs = [(old.result_attrs(), new.result_attrs())].into_iter().chain(args);
    for (place, (had, has)) in (0..).zip(pairs) {
        let mut flags = had.flags;
        for (flag, name) in ATTRIBUTES {
            if (had.flags - has.flags).contains(flag) {
                changes.push(Change::RemoveAttribute(place, name));
                flags -= flag;
            }
        }
        (flags == has.flags && had.captures == has.captures).then_some(())?;
        let numbers = [
            ("align", had.align(), has.align(), 1),
            ("dereferenceable", had.dereferenceable(), has.dereferenceable(), 0),
        ];
        for (name, had, has, default) in numbers {
            if had != has {
                changes.push(Change::RemoveAttribute(place, name));
                changes.extend((has != default).then_some(Change::AddAttribute(place, name, has)));
            }
        }
    }
    Some(())
}
