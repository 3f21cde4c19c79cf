//! The grammar of instructions that compute or access memory.

use super::body::Body;
use super::locals::Operand;
use crate::error::Result;
use crate::inst::{Detail, Extra};
use crate::keywords::Keywords;
use crate::value::NONE;
use crate::{Error, Flags, InstData, Opcode, Ordering, Predicate, RmwOp, Type, TypeKind, Value};

impl Body<'_, '_> {
    /// An instruction from its opcode up to its attachments. Its operands go into the function.
    #[inline(always)]
    pub fn instruction(&mut self) -> Result<InstData> {
        let start = self.at;
        let (opcode, flags) = match self.eat_printed_keyword(Opcode::WORDS) {
            Some(opcode) => (opcode, Flags::empty()),
            None if self.eat_printed(b"tail call ") => (Opcode::Call, Flags::TAIL),
            None => self.any_opcode()?,
        };
        let mut data = InstData { flags, ..InstData::new(opcode, Type::VOID) };
        let is_valid = match data.opcode {
            Opcode::Load | Opcode::Store => self.load_or_store(&mut data)?,
            Opcode::GetElementPtr => self.get_element_ptr(&mut data)?,
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => self.call(&mut data)?,
            Opcode::Br => self.branch()?,
            Opcode::ICmp | Opcode::FCmp => self.compare(&mut data)?,
            Opcode::Phi => self.phi(&mut data)?,
            Opcode::Alloca => self.alloca(&mut data)?,
            opcode if opcode.is_binary() => self.binary(&mut data)?,
            opcode if opcode.is_cast() => self.cast(&mut data)?,
            opcode if opcode.is_terminator() || opcode.is_pad() => self.control(&mut data)?,
            _ => self.other(&mut data)?,
        };
        if is_valid { Ok(data) } else { Err(self.ill_typed(start, data.opcode)) }
    }

    #[cold]
    fn ill_typed(&self, start: usize, opcode: Opcode) -> Error {
        self.error_since(
            start,
            format!("the operands of this `{opcode}` do not have the types that it needs"),
        )
    }

    /// The opcode, and the kind of tail call if one is written before it.
    #[inline(never)]
    fn any_opcode(&mut self) -> Result<(Opcode, Flags)> {
        const TAILS: &Keywords<Flags> = keyword_table! {
            b"tail" => Flags::TAIL,
            b"musttail" => Flags::MUSTTAIL,
            b"notail" => Flags::NOTAIL,
        };
        if self.next == b'}' || { self.cursor }.label().is_some() {
            return Err(self.error("the block before this has no terminator"));
        }
        match self.eat_keyword(TAILS) {
            Some(tail) => self.expect_word(b"call").map(|()| (Opcode::Call, tail)),
            None => Ok((self.keyword("a known instruction", Opcode::WORDS)?, Flags::empty())),
        }
    }

    /// Passes a comma, and tells whether anything but attachments follows it.
    #[inline(always)]
    pub fn more(&mut self) -> bool {
        let end = self.end as u32;
        if self.passed_comma.is_some() || !self.eat(b',') {
            return false;
        }
        self.passed_comma = (self.next == b'!').then_some(end);
        self.passed_comma.is_none()
    }

    #[inline(always)]
    fn next_typed_operand(&mut self) -> Result<Type> {
        self.expect(b',')?;
        self.typed_operand()
    }

    #[inline(always)]
    fn load_or_store(&mut self, data: &mut InstData) -> Result<bool> {
        let is_atomic = self.eat_word(b"atomic");
        if self.eat_word(b"volatile") {
            data.flags = Flags::VOLATILE;
        }
        let ty = if data.opcode == Opcode::Load {
            data.ty = self.ty()?;
            data.ty
        } else {
            self.typed_operand()?
        };
        let pointer = self.next_typed_operand()?;
        if is_atomic {
            self.scope_and_ordering(data)?;
        }
        self.finish_access(data, pointer, ty)
    }

    #[inline(always)]
    fn finish_access(&mut self, data: &mut InstData, pointer: Type, ty: Type) -> Result<bool> {
        let types = &self.module.types;
        if self.eat_printed(b", align ")
            || self.more() && self.expect_word(b"align").map(|()| true)?
        {
            data.align_log2 = self.alignment()?;
        } else {
            data.is_align_implied = true;
            let is_update = matches!(data.opcode, Opcode::AtomicRmw | Opcode::CmpXchg);
            let align = types
                .layout(ty)
                .map(|layout| if is_update { layout.store_size } else { layout.align });
            data.align_log2 = align.unwrap_or(1).max(1).trailing_zeros() as u8;
        }
        Ok((pointer == Type::PTR || types.is_pointer(pointer))
            && ty != Type::VOID
            && ty != Type::LABEL)
    }

    fn scope_and_ordering(&mut self, data: &mut InstData) -> Result<()> {
        if self.eat_word(b"syncscope") {
            self.expect(b'(')?;
            data.extra = Extra(self.at as u32);
            data.flags |= match self.string()?.0 {
                b"" => Flags::empty(),
                b"singlethread" => Flags::SINGLE_THREAD,
                _ => Flags::TARGET_SCOPE,
            };
            self.expect(b')')?;
        }
        data.ordering = Some(self.keyword("an ordering", Ordering::WORDS)?);
        Ok(())
    }

    #[inline(always)]
    fn get_element_ptr(&mut self, data: &mut InstData) -> Result<bool> {
        let module = self.module;
        data.flags = self.flags();
        let source = self.ty()?;
        data.extra = Extra(source.to_bits());
        let base = self.next_typed_operand()?;
        let (mut state, mut is_first) = (Some((base, source)), true);
        while self.more() {
            let ty = self.typed_operand()?;
            let index = self.function.operands[self.function.operands.len() - 1];
            state = state.and_then(|(result, indexed)| {
                module.gep_step(result, indexed, is_first, index, ty)
            });
            is_first = false;
        }
        data.ty = state.map_or(base, |(result, _)| result);
        Ok(state.is_some()
            && (base == Type::PTR || module.types.is_pointer(module.types.scalar(base))))
    }

    #[inline(always)]
    fn two_operands(&mut self) -> Result<Type> {
        let ty = self.typed_operand()?;
        self.expect(b',')?;
        self.operand(ty).map(|()| ty)
    }

    #[inline(always)]
    fn binary(&mut self, data: &mut InstData) -> Result<bool> {
        data.flags = self.flags();
        data.ty = self.two_operands()?;
        let types = &self.module.types;
        let wants_floats = data.opcode as u8 >= Opcode::FAdd as u8;
        Ok(match types.kind(types.scalar(data.ty)) {
            TypeKind::Int(_) => !wants_floats,
            TypeKind::Float(_) | TypeKind::BFloat | TypeKind::PpcFp128 => wants_floats,
            _ => false,
        })
    }

    #[inline(always)]
    fn compare(&mut self, data: &mut InstData) -> Result<bool> {
        let predicate = match self.eat_printed_keyword(Predicate::WORDS) {
            Some(predicate) => predicate,
            None => {
                data.flags = self.flags();
                self.keyword("a predicate", Predicate::WORDS)?
            }
        };
        data.detail = Detail::Predicate(predicate);
        let ty = self.two_operands()?;
        data.ty = self.module.types.shaped_like(ty, Type::I1);
        Ok(data.opcode == Opcode::FCmp || predicate as u8 <= Predicate::Ule as u8)
    }

    #[inline(always)]
    fn cast(&mut self, data: &mut InstData) -> Result<bool> {
        data.flags = self.flags();
        let from = self.typed_operand()?;
        self.expect_word(b"to")?;
        data.ty = self.ty()?;
        Ok(self.module.types.can_cast(data.opcode, from, data.ty))
    }

    fn phi(&mut self, data: &mut InstData) -> Result<bool> {
        data.flags = self.flags();
        data.ty = self.ty()?;
        let mut more = self.next == b'[';
        while more {
            self.expect(b'[')?;
            self.operand(data.ty)?;
            self.expect(b',')?;
            self.operand(Type::LABEL)?;
            self.expect(b']')?;
            more = self.more();
        }
        Ok(data.ty != Type::VOID && data.ty != Type::LABEL)
    }

    fn alloca(&mut self, data: &mut InstData) -> Result<bool> {
        let module = self.module;
        data.flags.set(Flags::INALLOCA, self.eat_word(b"inalloca"));
        data.flags.set(Flags::SWIFTERROR, self.eat_word(b"swifterror"));
        let ty = self.ty()?;
        (data.ty, data.extra) = (Type::PTR, Extra(ty.to_bits()));
        let mut count = Operand::known(module.int(Type::I32, 1), Type::I32, NONE);
        let mut align = None;
        while self.more() {
            if self.eat_word(b"align") {
                align = Some(self.alignment()?);
            } else if let Some(space) = self.address_space()? {
                data.ty = module.types.pointer(space);
            } else {
                let ty = self.any_type()?;
                count = self.value(ty)?;
            }
        }
        self.push(count);
        let preferred = || {
            module
                .types
                .layout(ty)
                .map_or(0, |layout| layout.preferred_align.trailing_zeros() as u8)
        };
        data.is_align_implied = align.is_none();
        data.align_log2 = align.unwrap_or_else(preferred);
        Ok(module.types.int_bits(count.ty).is_some())
    }

    #[inline(never)]
    fn other(&mut self, data: &mut InstData) -> Result<bool> {
        let types = &self.module.types;
        match data.opcode {
            Opcode::Fence => return self.scope_and_ordering(data).map(|()| true),
            Opcode::CmpXchg | Opcode::AtomicRmw => return self.atomic_update(data),
            _ => data.flags = self.flags(),
        }
        let first = self.typed_operand()?;
        data.ty = first;
        let lanes = types.scalar(first);
        Ok(match data.opcode {
            Opcode::Select => {
                data.ty = self.next_typed_operand()?;
                self.next_typed_operand()? == data.ty && lanes == Type::I1
            }
            Opcode::VaArg => {
                self.expect(b',')?;
                data.ty = self.any_type()?;
                true
            }
            Opcode::ExtractElement => {
                data.ty = lanes;
                types.int_bits(self.next_typed_operand()?).is_some() && lanes != first
            }
            Opcode::InsertElement => {
                let (element, index) = (self.next_typed_operand()?, self.next_typed_operand()?);
                element == lanes && lanes != first && types.int_bits(index).is_some()
            }
            Opcode::ShuffleVector => {
                let (second, mask) = (self.next_typed_operand()?, self.next_typed_operand()?);
                data.ty = types.shaped_like(mask, lanes);
                second == first && lanes != first && data.ty != lanes
            }
            Opcode::ExtractValue => {
                self.member_indices(first)?.map(|member| data.ty = member).is_some()
            }
            Opcode::InsertValue => {
                Some(self.next_typed_operand()?) == self.member_indices(first)?
            }
            _ => true,
        })
    }

    /// The indices of `extractvalue` or `insertvalue`, and the type that they reach.
    fn member_indices(&mut self, aggregate: Type) -> Result<Option<Type>> {
        let module = self.module;
        let mut member = Some(aggregate);
        self.expect(b',')?;
        loop {
            let index = self.number::<u32>()?;
            let value: Value = module.int(Type::I64, index.into());
            self.push(Operand::known(value, Type::I64, NONE));
            member = member.and_then(|ty| match *module.types.kind(ty) {
                TypeKind::Array { element, len } => (u64::from(index) < len).then_some(element),
                TypeKind::Struct { ref fields, .. } => fields.get(index as usize).copied(),
                _ => None,
            });
            if !self.more() {
                return Ok(member);
            }
        }
    }

    fn atomic_update(&mut self, data: &mut InstData) -> Result<bool> {
        data.flags.set(Flags::WEAK, self.eat_word(b"weak"));
        data.flags.set(Flags::VOLATILE, self.eat_word(b"volatile"));
        let is_exchange = data.opcode == Opcode::CmpXchg;
        if !is_exchange {
            data.detail = Detail::Rmw(self.keyword("a known operation", RmwOp::WORDS)?);
        }
        let (pointer, ty) = (self.typed_operand()?, self.next_typed_operand()?);
        data.ty = ty;
        if is_exchange && self.next_typed_operand()? != ty {
            return Ok(false);
        }
        self.scope_and_ordering(data)?;
        if is_exchange {
            data.detail = Detail::OnFailure(self.keyword("an ordering", Ordering::WORDS)?);
            data.ty = self
                .module
                .types
                .intern(TypeKind::Struct { fields: [ty, Type::I1].into(), packed: false });
        }
        self.finish_access(data, pointer, ty)
    }
}
