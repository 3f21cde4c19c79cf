//! The names of a function's values and blocks, and references to those that lie ahead.

use std::borrow::Cow;

use super::body::Body;
use super::cursor::Cursor;
use crate::debug::DebugUse;
use crate::error::Result;
use crate::named::NameIndex;
use crate::numbered::Numbered;
use crate::value::NONE;
use crate::{Error, Name, Opcode, Type, Value};

#[derive(Clone, Copy)]
struct Local {
    value: Value,
    ty: Type,
}

/// An operand whose local was not known when it was read.
#[derive(Clone, Copy)]
struct Pending {
    slot: u32,
    ty: Type,
    number: u32,
}

#[derive(Default)]
pub(crate) struct Locals<'a> {
    numbered: Numbered<Local>,
    named: Vec<(Cow<'a, [u8]>, Local)>,
    index: NameIndex,
    next_number: u64,
    pending: Vec<Pending>,
}

/// A value that has been read but has no place among the operands yet.
#[derive(Clone, Copy)]
pub(crate) struct Operand {
    pub value: Value,
    pub ty: Type,
    at: u32,
    /// The number of a pending local, which spares reading it twice; or `NONE`.
    number: u32,
}

impl Operand {
    /// A value that is spelled at `at`, or nowhere if that is `NONE`.
    #[inline(always)]
    pub fn known(value: Value, ty: Type, at: u32) -> Self {
        Self { value, ty, at, number: NONE }
    }
}

impl Locals<'_> {
    pub fn reset(&mut self, body_len: usize) {
        self.pending.clear();
        self.numbered.clear();
        self.next_number = 0;
        self.named.clear();
        self.index.reset(body_len);
    }
}

impl<'a> Body<'_, 'a> {
    /// Gives `value` the name that was read at `at`, or else the next number.
    #[inline(always)]
    pub fn define(
        &mut self,
        name: Option<Name<'a>>,
        at: usize,
        value: Value,
        ty: Type,
    ) -> Result<()> {
        match name {
            Some(Name::Number(number)) if u64::from(number) >= self.locals.next_number => {
                self.locals.numbered.insert(number, Local { value, ty });
                self.locals.next_number = u64::from(number) + 1;
                Ok(())
            }
            _ => self.define_otherwise(name, at, Local { value, ty }),
        }
    }

    #[inline(never)]
    fn define_otherwise(&mut self, name: Option<Name<'a>>, at: usize, local: Local) -> Result<()> {
        let locals = &mut self.locals;
        let message = match name {
            Some(Name::Number(_)) => {
                format!("numbers must rise: expected {} or more", locals.next_number)
            }
            Some(Name::Text(name)) if !name.is_empty() => {
                let position = locals.named.len();
                locals.named.push((name, local));
                if locals.index.insert(position, |at| &locals.named[at].0) {
                    return Ok(());
                }
                format!("`%{}` is defined twice", Name::Text(locals.named[position].0.clone()))
            }
            _ if locals.next_number >= NONE.into() => "there is no number left for this".into(),
            _ => {
                self.function.implicit_numbers.insert(local.value, locals.next_number as u32);
                locals.numbered.insert(locals.next_number as u32, local);
                locals.next_number += 1;
                return Ok(());
            }
        };
        Err(Cursor::new(self.text, at).error(message))
    }

    /// Passes a `%name`. Gives what it stands for if that is known yet, and its number if it is one.
    #[inline(always)]
    fn local(&mut self) -> Result<(Option<Local>, u32)> {
        match self.eat_numbered() {
            Some(number) => Ok((self.locals.numbered.get(number), number)),
            None => Ok((self.any_local()?, NONE)),
        }
    }

    #[inline(never)]
    fn any_local(&mut self) -> Result<Option<Local>> {
        Ok(match self.name()? {
            Name::Number(number) => self.locals.numbered.get(number),
            Name::Text(name) => {
                let Locals { index, named, .. } = &self.locals;
                index.get(&name, |at| &named[at].0).map(|at| named[at].1)
            }
        })
    }

    /// A value whose type has been read.
    #[inline(always)]
    pub fn value(&mut self, ty: Type) -> Result<Operand> {
        let at = self.at as u32;
        if self.next != b'%' {
            return Ok(Operand::known(self.constant(ty)?, ty, at));
        }
        let (local, number) = self.local()?;
        let value =
            local.filter(|local| local.ty == ty).map_or(Value::PENDING, |local| local.value);
        Ok(Operand { value, ty, at, number })
    }

    /// `label %name`.
    #[inline(always)]
    pub fn label_value(&mut self) -> Result<Operand> {
        if !self.eat_printed(b"label ") {
            self.expect_word(b"label")?;
        }
        if self.next != b'%' {
            return Err(self.expected("the name of a block"));
        }
        // Most labels lie ahead, so looking now would be wasted.
        let at = self.at as u32;
        let number = match self.eat_numbered() {
            Some(number) => number,
            None => self.name().map(|_| NONE)?,
        };
        Ok(Operand { value: Value::PENDING, ty: Type::LABEL, at, number })
    }

    #[inline(always)]
    pub fn push(&mut self, Operand { value, ty, at, number }: Operand) {
        if value == Value::PENDING {
            self.locals.pending.push(Pending {
                slot: self.function.operands.len() as u32,
                ty,
                number,
            });
        }
        self.global_operands = self.global_operands.saturating_add(value.may_name_global().into());
        self.function.operands.push(value);
        self.function.operand_at.push(at);
    }

    /// Reads a `%name` inside metadata.
    pub fn debug_use(&mut self) -> Result<()> {
        let at = self.at as u32;
        let value = self.local()?.0.map_or(Value::PENDING, |local| local.value);
        self.function.debug_uses.push(DebugUse { at, value });
        Ok(())
    }

    /// The local named at `at`, now that all are known.
    fn resolve(&mut self, at: u32, ty: Option<Type>) -> Result<Value> {
        self.at = at as usize;
        match self.any_local()? {
            Some(local) if ty.is_none_or(|ty| ty == local.ty) => Ok(local.value),
            found => Err(self.unresolved(at as usize, found, ty.unwrap_or(Type::VOID))),
        }
    }

    #[cold]
    fn unresolved(&self, at: usize, found: Option<Local>, used: Type) -> Error {
        let name = self.module.slice(self.since(at)).escape_ascii();
        let show = |ty| self.module.display_type(ty);
        let message = match found {
            Some(local) => {
                format!("`{name}` has type `{}`, but is used as `{}`", show(local.ty), show(used))
            }
            None if used == Type::LABEL => format!("undefined label `{name}`"),
            None => format!("undefined value `{name}`"),
        };
        self.error_since(at, message)
    }

    /// Resolves all forward references, and tells whether any but a phi's names an instruction.
    pub fn resolve_pending(&mut self) -> Result<bool> {
        let mut uses_later_values = false;
        for index in 0..self.locals.pending.len() {
            let Pending { slot, ty, number } = self.locals.pending[index];
            self.function.operands[slot as usize] = match self.locals.numbered.get(number) {
                Some(local) if local.ty == ty && number != NONE => local.value,
                _ => self.resolve(self.function.operand_at[slot as usize], Some(ty))?,
            };
            if ty != Type::LABEL && !uses_later_values {
                let user = self.function.insts.partition_point(|inst| inst.operands.end <= slot);
                uses_later_values = self.function.insts[user].opcode != Opcode::Phi;
            }
        }
        for index in 0..self.function.debug_uses.len() {
            if let DebugUse { at, value: Value::PENDING } = self.function.debug_uses[index] {
                self.function.debug_uses[index].value = self.resolve(at, None)?;
            }
        }
        Ok(uses_later_values)
    }
}
