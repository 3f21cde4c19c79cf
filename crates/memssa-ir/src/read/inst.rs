//! The grammar of instructions that compute or access memory.

use super::body::Body;
use super::locals::Operand;
use crate::error::Result;
use crate::inst::{Detail, Extra};
use crate::keywords::Keywords;
use crate::value::NONE;
use crate::{Flags, InstData, Opcode, Ordering, Predicate, RmwOp, Type, Value};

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
        if is_valid { Ok(data) } else { Err(self.error_since(start, data.opcode.ill_typed())) }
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
        self.finish_access(data, ty)?;
        Ok(self.module.types.can_access(pointer, ty))
    }

    #[inline(always)]
    fn finish_access(&mut self, data: &mut InstData, ty: Type) -> Result<()> {
        let is_aligned = self.eat_printed(b", align ")
            || self.more() && self.expect_word(b"align").map(|()| true)?;
        let log2 = if is_aligned { Some(self.alignment()?) } else { None };
        data.set_align(&self.module.types, ty, log2);
        Ok(())
    }

    fn scope_and_ordering(&mut self, data: &mut InstData) -> Result<()> {
        if self.eat_word(b"syncscope") {
            self.expect(b'(')?;
            let at = self.at as u32;
            data.set_scope(self.string()?.0, at);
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
        Ok(state.is_some() && module.types.can_index(base))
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
        Ok(self.module.types.can_compute(data.opcode, data.ty))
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
        Ok(data.ty.is_value())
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
        data.set_align(&module.types, ty, align);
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
        let ty = match data.opcode {
            Opcode::VaArg => Some(self.expect(b',').and_then(|()| self.any_type())?),
            Opcode::ExtractValue => self.member_indices(first)?,
            Opcode::InsertValue => {
                (Some(self.next_typed_operand()?) == self.member_indices(first)?).then_some(first)
            }
            Opcode::FNeg | Opcode::Freeze => Some(first),
            opcode => {
                let second = self.next_typed_operand()?;
                let is_last = opcode == Opcode::ExtractElement;
                let third = if is_last { Type::VOID } else { self.next_typed_operand()? };
                types.result_type(opcode, [first, second, third])
            }
        };
        Ok(ty.map(|ty| data.ty = ty).is_some())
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
            member = member.and_then(|ty| module.types.member(ty, index));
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
        let new = if is_exchange { self.next_typed_operand()? } else { ty };
        let Some(result) = self.module.types.result_type(data.opcode, [pointer, ty, new]) else {
            return Ok(false);
        };
        data.ty = result;
        self.scope_and_ordering(data)?;
        if is_exchange {
            data.detail = Detail::OnFailure(self.keyword("an ordering", Ordering::WORDS)?);
        }
        self.finish_access(data, ty).map(|()| true)
    }
}
