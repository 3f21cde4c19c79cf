//! The records of calls, terminators and exception pads.

use super::body::Body;
use super::fields::{Fields, pick};
use super::{codes, unknown};
use crate::call::{BundleData, CallData};
use crate::error::Result;
use crate::inst::Extra;
use crate::{Flags, FnAttrs, FnFlags, Global, InstData, Module, Opcode, Type, TypeKind, Value};

/// The bits beside the calling convention of a `call`.
const TAIL: u64 = 1;
const MUST_TAIL: u64 = 1 << 14;
const NO_TAIL: u64 = 1 << 16;
const HAS_FLAGS: u64 = 1 << 17;

/// Stands before an operand of a bundle that is metadata.
const METADATA_MARK: u64 = 1 << 31;

impl Body<'_, '_> {
    #[inline(always)]
    pub(super) fn branch(&mut self, data: &mut InstData, fields: &mut Fields<'_>) -> Result<bool> {
        data.opcode = Opcode::Br;
        let (first, second) = (fields.next()?, fields.optional());
        if second.is_some() {
            self.operand(fields, Type::I1)?;
        }
        self.label(first)?;
        second.map_or(Ok(()), |second| self.label(second)).map(|()| true)
    }

    pub(super) fn control(
        &mut self,
        code: u64,
        data: &mut InstData,
        fields: &mut Fields<'_>,
    ) -> Result<bool> {
        data.opcode = match code {
            10 => Opcode::Ret,
            12 => Opcode::Switch,
            13 => Opcode::Invoke,
            15 => Opcode::Unreachable,
            31 => Opcode::IndirectBr,
            39 => Opcode::Resume,
            47 => Opcode::LandingPad,
            48 => Opcode::CleanupRet,
            49 => Opcode::CatchRet,
            50 => Opcode::CatchPad,
            51 => Opcode::CleanupPad,
            52 => Opcode::CatchSwitch,
            57 => Opcode::CallBr,
            _ => return Err(unknown("record of an instruction", code)),
        };
        match data.opcode {
            Opcode::Unreachable => {}
            Opcode::Ret if fields.is_empty() => return Ok(self.result_type == Type::VOID),
            Opcode::Ret => return Ok(self.typed_operand(fields)? == self.result_type),
            Opcode::Switch => return self.switch(fields),
            Opcode::Invoke | Opcode::CallBr => return self.branching_call(data, fields),
            Opcode::Resume => drop(self.typed_operand(fields)?),
            Opcode::IndirectBr => {
                let ty = self.bitcode.ty(fields.next()?)?;
                self.operand(fields, ty)?;
                self.labels(std::mem::take(&mut fields.0))?;
            }
            Opcode::LandingPad => {
                let [ty, cleanup, clauses] = fields.array()?;
                data.ty = self.bitcode.ty(ty)?;
                data.flags.set(Flags::CLEANUP, cleanup != 0);
                for _ in 0..clauses {
                    // Whether the clause is a filter follows from its type.
                    fields.next()?;
                    self.typed_operand(fields)?;
                }
            }
            _ => self.funclet(data, fields)?,
        }
        Ok(true)
    }

    fn labels(&mut self, blocks: &[u64]) -> Result<()> {
        blocks.iter().try_for_each(|&block| self.label(block))
    }

    fn funclet(&mut self, data: &mut InstData, fields: &mut Fields<'_>) -> Result<()> {
        self.operand(fields, Type::TOKEN)?;
        if data.opcode.is_pad() {
            data.ty = Type::TOKEN;
        }
        match data.opcode {
            Opcode::CatchRet => self.label(fields.next()?),
            Opcode::CatchPad | Opcode::CleanupPad => {
                (0..fields.next()?).try_for_each(|_| self.typed_operand(fields).map(drop))
            }
            opcode => {
                let handlers = if opcode == Opcode::CatchSwitch { fields.counted()? } else { &[] };
                match fields.optional() {
                    Some(unwind) => self.label(unwind)?,
                    None => data.flags = Flags::UNWINDS_TO_CALLER,
                }
                self.labels(handlers)
            }
        }
    }

    fn switch(&mut self, fields: &mut Fields<'_>) -> Result<bool> {
        let ty = self.bitcode.ty(fields.next()?)?;
        self.operand(fields, ty)?;
        let default = fields.next()?;
        let cases = fields.take(fields.0.len() as u64 & !1)?.chunks_exact(2);
        let mut is_valid = self.module.types.int_bits(ty).is_some();
        for case in cases.clone() {
            let operand = self.value(case[0] as u32, ty);
            is_valid &= self.module.constant(operand.value).is_some();
            self.push(operand);
        }
        self.label(default)?;
        cases.into_iter().try_for_each(|case| self.label(case[1])).map(|()| is_valid)
    }

    /// Keeps a bundle for the call that follows it.
    pub(super) fn bundle(&mut self, mut fields: Fields<'_>) -> Result<()> {
        let tag = *pick(&self.bitcode.bundle_tags, fields.next()?, "tag of a bundle")?;
        while !fields.is_empty() {
            let operand = match fields.0 {
                [METADATA_MARK, ..] => self.metadata(self.relative(fields.array::<2>()?[1])),
                _ => self.typed_value(&mut fields)?,
            };
            self.bundle_operands.push(operand);
        }
        self.bundles.push((tag, self.bundle_operands.len() as u32));
        Ok(())
    }

    #[inline(always)]
    pub(super) fn call(&mut self, data: &mut InstData, fields: &mut Fields<'_>) -> Result<bool> {
        let [attrs, marks] = fields.array()?;
        data.opcode = Opcode::Call;
        if marks >= 2 * HAS_FLAGS {
            return Err(unknown("flags of `call`:", marks));
        } else if marks & HAS_FLAGS != 0 {
            data.flags = codes::flags(Opcode::Call, fields.next()?)?;
        }
        data.flags |= match marks & (TAIL | MUST_TAIL | NO_TAIL) {
            0 => Flags::empty(),
            TAIL => Flags::TAIL,
            NO_TAIL => Flags::NOTAIL,
            _ => Flags::MUSTTAIL,
        };
        self.callee_and_args(data, fields, attrs, marks >> 1)
    }

    fn branching_call(&mut self, data: &mut InstData, fields: &mut Fields<'_>) -> Result<bool> {
        let [attrs, marks, normal] = fields.array()?;
        let (others, convention) = match data.opcode {
            Opcode::Invoke => (fields.take(1)?, marks),
            _ => (fields.counted()?, marks >> 1),
        };
        let is_valid = self.callee_and_args(data, fields, attrs, convention)?;
        self.label(normal)?;
        self.labels(others).map(|()| is_valid)
    }

    fn callee_and_args(
        &mut self,
        data: &mut InstData,
        fields: &mut Fields<'_>,
        attrs: u64,
        convention: u64,
    ) -> Result<bool> {
        let (types, attrs) = (&self.module.types, self.bitcode.attr_list(attrs)?);
        let function_type = self.bitcode.ty(fields.next()?)?;
        let TypeKind::Function { result, params, variadic } = types.kind(function_type) else {
            return Ok(false);
        };
        let callee = self.typed_value(fields)?;
        let first_operand = self.function.operands.len();
        for &ty in params {
            match ty {
                Type::LABEL => self.label(fields.next()?)?,
                _ => self.operand(fields, ty)?,
            }
        }
        while *variadic && !fields.is_empty() {
            self.typed_operand(fields)?;
        }
        let args = self.function.operands.len() - first_operand;
        let (first_attrs, first_bundle) =
            (self.function.call_attrs.len(), self.function.bundles.len());
        attrs.append_to(&mut self.function.call_attrs, args);
        if !self.bundles.is_empty() {
            self.push_bundles(args as u32);
        }
        let function = &mut self.function;
        (data.ty, data.extra) = (*result, Extra(function.calls.len() as u32));
        function.calls.push(CallData {
            function_type,
            attrs: upgraded(self.module, function.global(), callee.value, attrs.function),
            param_attrs: first_attrs as u32..function.call_attrs.len() as u32,
            bundles: first_bundle as u32..function.bundles.len() as u32,
            callee: (function.operands.len() - first_operand) as u32,
            convention: codes::convention(convention),
        });
        self.push(callee);
        Ok(*result != Type::LABEL && types.is_pointer(callee.ty))
    }

    /// Moves the waiting bundles into a call that has `args` arguments.
    fn push_bundles(&mut self, args: u32) {
        let mut start = args;
        for (tag, end) in self.bundles.drain(..) {
            self.function.bundles.push(BundleData { tag, operands: start..args + end });
            start = args + end;
        }
        for operand in std::mem::take(&mut self.bundle_operands) {
            self.push(operand);
        }
    }
}

/// LLVM's reader of bitcode takes `strictfp` on a call to mean `nobuiltin`, unless the caller has it
/// too or the callee is an intrinsic that needs it.
#[inline]
fn upgraded(module: &Module<'_>, caller: Global, callee: Value, mut attrs: FnAttrs) -> FnAttrs {
    let is_strict = |attrs: &FnAttrs| attrs.flags.contains(FnFlags::STRICTFP);
    let needs_it =
        |it: Global| module[it].name.bytes().starts_with(b"llvm.experimental.constrained.");
    if is_strict(&attrs)
        && !is_strict(&module[caller].attrs)
        && !callee.as_global().is_some_and(needs_it)
    {
        attrs.flags = (attrs.flags - FnFlags::STRICTFP) | FnFlags::NOBUILTIN;
    }
    attrs
}
