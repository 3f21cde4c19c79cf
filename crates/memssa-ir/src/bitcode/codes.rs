//! The numbers that stand for opcodes, flags and other words of the language.

use super::fields::pick;
use super::unknown;
use crate::error::Result;
use crate::{Flags, Linkage, Opcode, Ordering, Predicate, RmwOp, Type, Types};

#[inline]
pub(super) fn binary(code: u64, types: &Types, ty: Type) -> Result<Opcode> {
    use Opcode::*;
    const INTS: [Opcode; 13] =
        [Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor];
    let opcode = *pick(&INTS, code, "binary operation")?;
    Ok(match opcode {
        _ if types.int_bits(types.scalar(ty)).is_some() => opcode,
        Add => FAdd,
        Sub => FSub,
        Mul => FMul,
        SDiv => FDiv,
        SRem => FRem,
        _ => opcode,
    })
}

#[inline]
pub(super) fn cast(code: u64) -> Result<Opcode> {
    use Opcode::*;
    #[rustfmt::skip]
    const CASTS: [Opcode; 14] = [
        Trunc, ZExt, SExt, FpToUi, FpToSi, UiToFp, SiToFp, FpTrunc, FpExt, PtrToInt, IntToPtr,
        BitCast, AddrSpaceCast, PtrToAddr,
    ];
    pick(&CASTS, code, "cast").copied()
}

/// A comparison's opcode and test.
#[inline]
pub(super) fn comparison(code: u64) -> Result<(Opcode, Predicate)> {
    use Predicate::*;
    const FLOATS: [Predicate; 16] =
        [False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True];
    const INTS: [Predicate; 10] = [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle];
    match code {
        32..42 => Ok((Opcode::ICmp, INTS[code as usize - 32])),
        _ => Ok((Opcode::FCmp, *pick(&FLOATS, code, "predicate")?)),
    }
}

/// The flags in `bits`, whose meaning follows from the opcode.
#[inline]
pub(super) fn flags(opcode: Opcode, bits: u64) -> Result<Flags> {
    use Opcode::*;
    #[rustfmt::skip]
    const FAST_MATH: &[Flags] = &[
        Flags::FAST, Flags::NNAN, Flags::NINF, Flags::NSZ, Flags::ARCP, Flags::CONTRACT, Flags::AFN,
        Flags::REASSOC,
    ];
    if bits == 0 {
        return Ok(Flags::empty());
    }
    let meanings: &[Flags] = match opcode {
        GetElementPtr => &const { [Flags::INBOUNDS.union(Flags::NUSW), Flags::NUSW, Flags::NUW] },
        Add | Sub | Mul | Shl | Trunc => &[Flags::NUW, Flags::NSW],
        UDiv | SDiv | LShr | AShr => &[Flags::EXACT],
        Or => &[Flags::DISJOINT],
        ZExt | UiToFp => &[Flags::NNEG],
        ICmp => &[Flags::SAMESIGN],
        FAdd | FSub | FMul | FDiv | FRem | FNeg | FCmp | FpTrunc | FpExt => FAST_MATH,
        Phi | Select | Call => FAST_MATH,
        _ => &[],
    };
    if bits >> meanings.len() != 0 {
        return Err(unknown(format_args!("flags of `{opcode}`:"), bits));
    }
    let (mut flags, mut left) = (Flags::empty(), bits);
    while left != 0 {
        flags |= meanings[left.trailing_zeros() as usize];
        left &= left - 1;
    }
    Ok(flags)
}

pub(super) fn ordering(code: u64) -> Result<Ordering> {
    use Ordering::*;
    let all = [Unordered, Monotonic, Acquire, Release, AcqRel, SeqCst];
    all.get(code.wrapping_sub(1).min(9) as usize).copied().ok_or_else(|| unknown("ordering", code))
}

pub(super) fn rmw_op(code: u64) -> Result<RmwOp> {
    use RmwOp::*;
    #[rustfmt::skip]
    const OPS: [RmwOp; 21] = [
        Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, UMax, UMin, FAdd, FSub, FMax, FMin, UIncWrap,
        UDecWrap, USubCond, USubSat, FMaximum, FMinimum,
    ];
    pick(&OPS, code, "operation of `atomicrmw`").copied()
}

/// The logarithm of an alignment, if one is given.
#[inline]
pub(super) fn alignment(code: u64) -> Result<Option<u8>> {
    if code <= 33 { Ok((code as u8).checked_sub(1)) } else { Err(unknown("alignment", code)) }
}

pub(super) fn linkage(code: u64) -> Result<Linkage> {
    Ok(match code {
        0 => Linkage::External,
        2 => Linkage::Appending,
        3 => Linkage::Internal,
        7 => Linkage::ExternWeak,
        8 => Linkage::Common,
        9 => Linkage::Private,
        12 => Linkage::AvailableExternally,
        16 => Linkage::Weak,
        17 => Linkage::WeakOdr,
        18 => Linkage::LinkOnce,
        19 => Linkage::LinkOnceOdr,
        _ => return Err(unknown("linkage", code)),
    })
}

/// The bits of a field that hold a calling convention.
pub(super) fn convention(field: u64) -> u16 {
    field as u16 & 1023
}
