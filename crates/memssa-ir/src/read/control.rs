//! The grammar of calls, terminators and exception pads.

use super::body::Body;
use super::locals::Operand;
use crate::call::{BundleData, CallData};
use crate::error::Result;
use crate::inst::Extra;
use crate::{Constant, Flags, InstData, Name, Opcode, Span, Type, TypeKind, Value};

impl Body<'_, '_> {
    #[inline(always)]
    pub fn branch(&mut self) -> Result<bool> {
        if self.next == b'l' {
            return self.label_operand().map(|()| true);
        }
        let condition = self.typed_operand()?;
        for _ in 0..2 {
            self.expect(b',')?;
            self.label_operand()?;
        }
        Ok(condition == Type::I1)
    }

    #[inline(never)]
    pub fn control(&mut self, data: &mut InstData) -> Result<bool> {
        match data.opcode {
            Opcode::Ret => {
                let ty = self.any_type()?;
                if ty != Type::VOID {
                    self.operand(ty)?;
                }
                return Ok(ty == self.result_type);
            }
            Opcode::Switch => return self.switch(),
            Opcode::Resume => drop(self.typed_operand()?),
            Opcode::IndirectBr => {
                self.typed_operand()?;
                self.expect(b',')?;
                self.labels()?;
            }
            Opcode::LandingPad => {
                data.ty = self.any_type()?;
                data.flags.set(Flags::CLEANUP, self.eat_word(b"cleanup"));
                while self.eat_word(b"catch") || self.eat_word(b"filter") {
                    self.typed_operand()?;
                }
            }
            Opcode::CatchRet | Opcode::CleanupRet => {
                self.expect_word(b"from")?;
                self.operand(Type::TOKEN)?;
                if data.opcode == Opcode::CatchRet {
                    self.expect_word(b"to")?;
                    self.label_operand()?;
                } else {
                    self.unwind_destination(data)?;
                }
            }
            Opcode::CatchSwitch | Opcode::CatchPad | Opcode::CleanupPad => {
                data.ty = Type::TOKEN;
                self.expect_word(b"within")?;
                self.operand(Type::TOKEN)?;
                self.expect(b'[')?;
                if data.opcode == Opcode::CatchSwitch {
                    self.spare_operands.clear();
                    self.list(b']', Self::defer_label)?;
                    self.unwind_destination(data)?;
                    self.push_deferred();
                } else {
                    self.list(b']', Self::typed_argument)?;
                }
            }
            _ => {}
        }
        Ok(true)
    }

    fn labels(&mut self) -> Result<()> {
        self.expect(b'[')?;
        self.list(b']', Self::label_operand)
    }

    /// Reads a label whose place among the operands is later than its place in the text.
    fn defer_label(&mut self) -> Result<()> {
        self.label_value().map(|label| self.spare_operands.push(label))
    }

    fn push_deferred(&mut self) {
        for index in 0..self.spare_operands.len() {
            self.push(self.spare_operands[index]);
        }
    }

    fn unwind_destination(&mut self, data: &mut InstData) -> Result<()> {
        self.expect_word(b"unwind")?;
        if !self.eat_word(b"to") {
            return self.label_operand();
        }
        data.flags = Flags::UNWINDS_TO_CALLER;
        self.expect_word(b"caller")
    }

    fn switch(&mut self) -> Result<bool> {
        let ty = self.typed_operand()?;
        let mut is_valid = self.module.types.int_bits(ty).is_some();
        self.spare_operands.clear();
        self.expect(b',')?;
        self.defer_label()?;
        self.expect(b'[')?;
        while !self.eat(b']') {
            is_valid &= self.any_type()? == ty && self.next != b'%';
            self.operand(ty)?;
            self.expect(b',')?;
            self.defer_label()?;
        }
        self.push_deferred();
        Ok(is_valid)
    }

    /// An operand that may be metadata.
    #[inline(always)]
    fn argument(&mut self, ty: Type) -> Result<()> {
        if ty != Type::METADATA {
            return self.operand(ty);
        }
        let (at, value) = (self.at as u32, Value::metadata(self.function.metadata_at.len()));
        self.function.metadata_at.push(at);
        self.push(Operand::known(value, ty, at));
        self.skip_metadata()
    }

    fn typed_argument(&mut self) -> Result<()> {
        let ty = self.any_type()?;
        self.argument(ty)
    }

    #[inline(never)]
    pub fn call(&mut self, data: &mut InstData) -> Result<bool> {
        let module = self.module;
        let first_operand = self.function.operands.len() as u32;
        let first_attrs = self.function.call_attrs.len() as u32;
        let mut result_attrs =
            crate::ParamAttrs { span: Span::new(self.at, self.at), ..Default::default() };
        if !self.at_common_type() {
            if !self.eat_word(b"fastcc") && !self.at_word(b"noundef") {
                data.flags |= self.flags();
                self.calling_convention()?;
            }
            result_attrs = self.param_attrs()?;
        }
        self.function.call_attrs.push(result_attrs);
        let space = self.address_space()?.unwrap_or(module.data_layout().program_space);
        let written_type = self.ty()?;
        let callee = self.callee(module.types.pointer(space))?;
        self.spare_types.clear();
        self.expect(b'(')?;
        self.list(b')', |this| {
            if this.next == b'.' {
                return this.expect_word(b"...");
            }
            let ty = this.ty()?;
            let attrs = this.param_attrs()?;
            this.spare_types.push(ty);
            this.function.call_attrs.push(attrs);
            this.argument(ty)
        })?;
        let attrs = self.fn_attrs()?;
        let first_bundle = self.function.bundles.len() as u32;
        if self.eat(b'[') {
            self.list(b']', |this| this.bundle(first_operand))?;
        }
        let Some((function_type, result)) = self.function_type(written_type, callee.value) else {
            return Ok(false);
        };
        let function = &mut self.function;
        (data.ty, data.extra) = (result, Extra(function.calls.len() as u32));
        function.calls.push(CallData {
            function_type,
            attrs,
            param_attrs: first_attrs..function.call_attrs.len() as u32,
            bundles: first_bundle..function.bundles.len() as u32,
            callee: function.operands.len() as u32 - first_operand,
            convention: 0,
        });
        self.push(callee);
        if data.opcode != Opcode::Call {
            self.expect_word(b"to")?;
            self.label_operand()?;
            if data.opcode == Opcode::Invoke {
                self.expect_word(b"unwind")?;
                self.label_operand()?;
            } else {
                self.labels()?;
            }
        }
        Ok(true)
    }

    #[inline(always)]
    fn callee(&mut self, ty: Type) -> Result<Operand> {
        if self.next != b'@' {
            return self.value(ty);
        }
        let (module, start) = (self.module, self.at);
        let name = self.name()?;
        let value = match (module.global_called(&name), name) {
            (Some(global), _) => global.into(),
            (None, Name::Text(std::borrow::Cow::Borrowed(name))) if name.starts_with(b"llvm.") => {
                module.make_constant(ty, Constant::Intrinsic(name), &[])
            }
            (None, name) => return Err(self.undefined_global(start, &name)),
        };
        Ok(Operand::known(value, ty, start as u32))
    }

    fn bundle(&mut self, first_operand: u32) -> Result<()> {
        let position = |this: &Self| this.function.operands.len() as u32 - first_operand;
        let (start, first) = (self.at, position(self));
        self.string()?;
        let tag = Span::new(start + 1, self.end - 1);
        self.expect(b'(')?;
        self.list(b')', Self::typed_argument)?;
        let bundle = BundleData { tag, operands: first..position(self) };
        self.function.bundles.push(bundle);
        Ok(())
    }

    /// The type of the call just read and of its result, if the arguments fit. Most calls spell
    /// only the result's type.
    #[inline(always)]
    fn function_type(&self, written: Type, callee: Value) -> Option<(Type, Type)> {
        let (module, args) = (self.module, &self.spare_types[..]);
        if let TypeKind::Function { result, params, variadic } = module.types.kind(written) {
            return (args.starts_with(params) && (*variadic || args.len() == params.len()))
                .then_some((written, *result));
        }
        let declared = callee.as_global().map(|global| module[global].value_type).filter(|&declared| {
            matches!(module.types.kind(declared), TypeKind::Function { result, params, variadic: false } if *result == written && **params == *args)
        });
        let spelled = || {
            module.types.intern(TypeKind::Function {
                result: written,
                params: args.into(),
                variadic: false,
            })
        };
        (written != Type::LABEL).then(|| (declared.unwrap_or_else(spelled), written))
    }
}
