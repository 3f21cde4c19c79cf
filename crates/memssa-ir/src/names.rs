//! The names of locals. Those in a text are read again when asked for; others are kept in a table.

use crate::read::Cursor;
use crate::text::write_number;
use crate::{Block, Escaped, Flags, Function, Inst, Module, Name, Type, Value, ValueKind};

/// A name for each instruction, argument and block of a function.
#[derive(Clone, Debug, Default)]
pub(crate) struct Names {
    /// By the kind of local.
    slots: [Vec<Slot>; 3],
    /// The names that are not numbers, as they are spelled.
    text: Vec<u8>,
}

/// A number if `len` is zero, and otherwise the start of a name in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Slot {
    number: u32,
    len: u32,
}

const NAMELESS: Slot = Slot { number: 0, len: u32::MAX };

impl Names {
    /// Leaves each local of `function` without a name.
    pub fn reset(&mut self, function: &Function) {
        self.text.clear();
        let counts = [function.insts.len(), function.args.len(), function.blocks.len()];
        for (slots, count) in self.slots.iter_mut().zip(counts) {
            slots.clear();
            slots.resize(count, NAMELESS);
        }
    }

    /// The bytes that the names take.
    pub fn len(&self) -> usize {
        self.text.len()
    }

    pub fn set(&mut self, local: Value, name: &Name<'_>) {
        let start = self.text.len() as u32;
        self.slots[local.tag() as usize][local.payload() as usize] = match *name {
            Name::Number(number) => Slot { number, len: 0 },
            Name::Text(_) => {
                self.text.push(b'%');
                name.write(&mut self.text);
                Slot { number: start, len: self.text.len() as u32 - start }
            }
        };
    }

    /// Numbers the nameless locals as LLVM does. `function` must be as it was read.
    pub fn number_the_rest(&mut self, function: &Function) {
        let [insts, args, blocks] = &mut self.slots;
        let mut next = 0;
        let mut number = |slot: &mut Slot, has_value: bool| {
            let is_numbered = has_value & (*slot == NAMELESS);
            *slot = if is_numbered { Slot { number: next, len: 0 } } else { *slot };
            next += u32::from(is_numbered);
        };
        args.iter_mut().for_each(|slot| number(slot, true));
        for (slot, block) in blocks.iter_mut().zip(&function.blocks) {
            number(slot, true);
            let own = block.first as usize..block.last as usize + 1;
            for (slot, data) in insts[own.clone()].iter_mut().zip(&function.insts[own]) {
                number(slot, data.ty != Type::VOID);
            }
        }
    }

    #[inline(always)]
    fn slot(&self, local: Value) -> Slot {
        let slots = self.slots.get(local.tag() as usize);
        slots.and_then(|slots| slots.get(local.payload() as usize)).copied().unwrap_or(NAMELESS)
    }

    #[inline]
    fn spelled(&self, Slot { number, len }: Slot) -> &[u8] {
        &self.text[number as usize..][..len as usize]
    }

    pub fn get(&self, local: Value) -> Option<Name<'static>> {
        Some(match self.slot(local) {
            NAMELESS => return None,
            Slot { number, len: 0 } => Name::Number(number),
            slot => {
                Name::Text(Cursor::new(self.spelled(slot), 0).name().ok()?.bytes().to_vec().into())
            }
        })
    }

    pub fn is_number(&self, local: Value) -> bool {
        self.slot(local).len == 0
    }

    /// Writes `%name`. A local without one has been erased, and is written as `poison`.
    #[inline(always)]
    pub fn write(&self, out: &mut Vec<u8>, local: Value) {
        match self.slot(local) {
            Slot { number, len: 0 } => {
                out.push(b'%');
                write_number(out, number.into());
            }
            NAMELESS => out.extend(b"poison"),
            slot => out.extend(self.spelled(slot)),
        }
    }

    /// Writes the line that starts `block`, with an empty one before it unless it is the first.
    pub fn write_label(&self, out: &mut Vec<u8>, block: Block) {
        out.extend((block.index() > 0).then_some(b'\n'));
        match self.slot(block.into()) {
            Slot { number, len: 0 } => write_number(out, number.into()),
            NAMELESS => {}
            slot => out.extend(&self.spelled(slot)[1..]),
        }
        out.extend(b":\n");
    }
}

impl Function {
    /// The name that an instruction, argument, block or global has in the module that was read.
    pub fn name<'a>(&self, module: &Module<'a>, value: Value) -> Option<Name<'a>> {
        let span = match value.kind() {
            ValueKind::Global(global) => return Some(module[global].name.clone()),
            _ if module.bitcode.is_some() => return self.names.get(value),
            ValueKind::Inst(inst) => self[inst].span(),
            ValueKind::Arg(arg) => self.args[arg.index()].name,
            ValueKind::Block(block) => self.label_span(block),
            ValueKind::Constant | ValueKind::Metadata => return None,
        };
        let mut cursor = Cursor::new(module.text, span.start as usize);
        let written = match cursor.next {
            _ if span.is_empty() => None,
            b'%' => cursor.name().ok(),
            _ => cursor.label(),
        };
        let written = written.filter(|name| *name != Name::Text([].as_slice().into()));
        written.or_else(|| self.implicit_numbers.get(&value).map(|&number| Name::Number(number)))
    }

    /// The name in the `syncscope` of `inst`.
    pub fn sync_scope<'a>(&self, module: &Module<'a>, inst: Inst) -> Option<Escaped<'a>> {
        match self[inst].flags {
            flags if flags.contains(Flags::SINGLE_THREAD) => Some(Escaped(b"singlethread")),
            flags if flags.contains(Flags::TARGET_SCOPE) => {
                Cursor::new(module.text, self[inst].extra.0 as usize).string().ok()
            }
            _ => None,
        }
    }
}
