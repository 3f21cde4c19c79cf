//! The records of variables, functions, aliases and ifuncs.

use std::sync::OnceLock;

use super::constants::Entry;
use super::fields::pick;
use super::outline::Outline;
use super::stream::Extent;
use super::{Bitcode, Definition, codes, damaged, unknown};
use crate::error::Result;
use crate::{Global, GlobalData, GlobalFlags, GlobalKind, Name, Span, TypeKind};

/// The positions of the fields of a function. Each record starts with the place of its name.
pub(super) mod function {
    pub const CONVENTION: usize = 3;
    pub const IS_DECLARATION: usize = 4;
    pub const ATTRS: usize = 6;
    pub const ALIGN: usize = 7;
    pub const SECTION: usize = 8;
    pub const VISIBILITY: usize = 9;
    pub const COLLECTOR: usize = 10;
    pub const UNNAMED_ADDR: usize = 11;
    pub const PROLOGUE: usize = 12;
    pub const DLL: usize = 13;
    pub const COMDAT: usize = 14;
    pub const PREFIX: usize = 15;
    pub const PERSONALITY: usize = 16;
    pub const DSO_LOCAL: usize = 17;
    pub const SPACE: usize = 18;
    pub const PARTITION: usize = 19;
}

/// What the records of globals name by number, from 1.
#[derive(Default)]
pub(super) struct Words {
    pub sections: Vec<Vec<u8>>,
    pub collectors: Vec<Vec<u8>>,
    /// The place of each name.
    pub comdats: Vec<[u64; 2]>,
}

pub(super) struct Record {
    kind: GlobalKind,
    fields: Box<[u64]>,
}

/// The field at `position`. Those that a producer leaves out are zero.
pub(super) fn field(fields: &[u64], position: usize) -> u64 {
    fields.get(position).copied().unwrap_or(0)
}

impl Record {
    pub fn new(code: u64, fields: &[u64]) -> Result<Self> {
        let (kind, least) = match code {
            7 => (GlobalKind::Variable, 8),
            8 => (GlobalKind::Function, 10),
            14 => (GlobalKind::Alias, 6),
            18 => (GlobalKind::IFunc, 6),
            _ => return Err(unknown("record of a module", code)),
        };
        super::fields::Fields(fields).take(least)?;
        Ok(Self { kind, fields: fields.into() })
    }

    /// The numbers of the constants that it holds, in the order of the text.
    fn operands(&self) -> impl Iterator<Item = u64> {
        use function::{PERSONALITY, PREFIX, PROLOGUE};
        let optional = |position| field(&self.fields, position).checked_sub(1);
        let operands = match self.kind {
            GlobalKind::Variable => [optional(4), None, None],
            GlobalKind::Function => [PREFIX, PROLOGUE, PERSONALITY].map(optional),
            GlobalKind::Alias | GlobalKind::IFunc => [Some(self.fields[4]), None, None],
        };
        operands.into_iter().flatten()
    }
}

impl<'a> Bitcode<'a> {
    /// A name in the string table.
    pub(super) fn name(&self, [start, len]: [u64; 2]) -> Result<&'a [u8]> {
        let range = usize::try_from(start).ok().zip(usize::try_from(len).ok());
        let name = range.and_then(|(start, len)| self.encoded.names.get(start..)?.get(..len));
        name.ok_or_else(|| damaged("a name lies outside the string table"))
    }
}

impl<'a> Outline<'a> {
    /// Makes the globals, in the order in which LLVM prints them. Gives the constants of each.
    pub fn read_globals(
        &mut self,
        records: Vec<Record>,
        bodies: Vec<Extent>,
    ) -> Result<Vec<(Global, u64)>> {
        use GlobalKind::{Alias, Function, IFunc, Variable};
        let mut records: Vec<_> = records.into_iter().enumerate().collect();
        records.sort_by_key(|it| [Variable, Alias, IFunc, Function].map(|kind| kind != it.1.kind));
        let (mut operands, mut bodies, mut unnamed) = (Vec::new(), bodies.into_iter(), 0);
        self.bitcode.values.resize(records.len(), Entry::UNDEFINED);
        self.module.globals.reserve(records.len());
        for (number, record) in records {
            let global = Global::new(self.module.globals.len());
            let mut data = self.global(&record)?;
            if data.name.bytes().is_empty() {
                data.name = Name::Number(unnamed);
                unnamed += 1;
            }
            operands.extend(record.operands().map(|id| (global, id)));
            if record.kind == Function && record.fields[function::IS_DECLARATION] == 0 {
                data.definition = Some(Span::default());
                self.bitcode.definitions.push(Definition {
                    global,
                    fields: record.fields,
                    extent: bodies.next().ok_or_else(|| damaged("a body is missing"))?,
                    metadata: OnceLock::new(),
                    annotations: OnceLock::new(),
                });
            }
            self.bitcode.values[number] = Entry::global(global, data.ty);
            self.module.globals.push(data);
        }
        if bodies.next().is_some() {
            return Err(damaged("a body belongs to no function"));
        }
        self.module.index_globals()?;
        Ok(operands)
    }

    fn global(&mut self, Record { kind, fields }: &Record) -> Result<GlobalData<'a>> {
        let at = |position| field(fields, position);
        let mut data = GlobalData::new(*kind, codes::linkage(at(5))?);
        let name = self.bitcode.name([at(0), at(1)])?;
        self.budget.spend(name.len())?;
        (data.name, data.value_type) = (Name::Text(name.into()), self.bitcode.ty(at(2))?);
        let mut set =
            |flag, field: u64| data.flags |= if field != 0 { flag } else { GlobalFlags::empty() };
        let (space, align, visibility, dso_local, unnamed_addr) = match kind {
            // A record without this bit gives the type of the address instead, as LLVM 3 did.
            GlobalKind::Variable if at(3) & 2 == 0 => return Err(damaged("a global has no type")),
            GlobalKind::Variable => {
                set(GlobalFlags::CONSTANT, at(3) & 1);
                set(GlobalFlags::SECTION, at(7));
                set(GlobalFlags::THREAD_LOCAL, at(9));
                set(GlobalFlags::EXTERNALLY_INITIALIZED, at(11));
                (at(3) >> 2, at(6), at(8), at(15), at(10))
            }
            GlobalKind::Function => {
                use function::*;
                set(GlobalFlags::SECTION, at(SECTION));
                set(GlobalFlags::GC, at(COLLECTOR));
                set(GlobalFlags::of_convention(codes::convention(at(CONVENTION))), 1);
                set(GlobalFlags::PERSONALITY, at(PERSONALITY));
                (at(SPACE), at(ALIGN), at(VISIBILITY), at(DSO_LOCAL), at(UNNAMED_ADDR))
            }
            GlobalKind::Alias => {
                set(GlobalFlags::THREAD_LOCAL, at(8));
                (at(3), 0, at(6), at(10), at(9))
            }
            GlobalKind::IFunc => (at(3), 0, at(6), at(7), 0),
        };
        set(GlobalFlags::DSO_LOCAL, dso_local | visibility);
        let unnamed =
            [GlobalFlags::empty(), GlobalFlags::UNNAMED_ADDR, GlobalFlags::LOCAL_UNNAMED_ADDR];
        data.flags |= *pick(&unnamed, unnamed_addr, "kind of `unnamed_addr`")?;
        let space = u32::try_from(space).map_err(|_| unknown("address space", space))?;
        data.ty = self.module.types.pointer(space);
        data.align = codes::alignment(align)?.map(|log2| 1 << log2);
        if *kind == GlobalKind::Variable {
            data.attrs = self.bitcode.attr_list(at(14))?.function;
        } else if *kind == GlobalKind::Function {
            let TypeKind::Function { params, .. } = self.module.types.kind(data.value_type) else {
                return Err(damaged("a function does not have the type of one"));
            };
            self.budget.spend(8 * params.len())?;
            let list = self.bitcode.attr_list(at(function::ATTRS))?;
            let start = self.module.param_attrs.len() as u32;
            list.append_to(&mut self.module.param_attrs, params.len());
            (data.attrs, data.params) =
                (list.function, start..self.module.param_attrs.len() as u32);
        }
        Ok(data)
    }

    /// Gives the globals their constants, which come later in the file.
    pub fn initialise_globals(&mut self, operands: &[(Global, u64)]) -> Result<()> {
        let module = &mut self.module;
        let mut mentions = Vec::new();
        for operands in operands.chunk_by(|one, next| one.0 == next.0) {
            let (global, start) = (operands[0].0, mentions.len());
            for &(_, id) in operands.iter().rev() {
                let entry = pick(&self.bitcode.values, id, "value")?;
                if entry.has_global {
                    self.budget.spend(entry.parts as usize)?;
                    module.for_each_global_in(entry.value, |other| mentions.push(other));
                }
                let data = &mut module.globals[global.index()];
                if let Some(ty) = data.initializer_type() {
                    data.definition = Some(Span::default());
                    data.initializer = entry.known().filter(|_| entry.ty == ty).into();
                }
            }
            // They were found from last to first.
            mentions[start..].reverse();
            module.globals[global.index()].mentions = start as u32..mentions.len() as u32;
        }
        module.mentions = mentions;
        Ok(())
    }
}
