//! The names of locals. Those in a text are read again when asked for; others are kept in a table.

use crate::read::Cursor;
use crate::text::{Short, write_shorts};
use crate::{Block, Escaped, Flags, Function, Inst, Module, Name, Type, Value, ValueKind};

/// A name for each instruction, argument and block of a function, spelled with its `%`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Names {
    /// By the kind of local. A name that is not short has no length, and holds its index in `ends`.
    slots: [Vec<Short>; 3],
    /// The longer names, and where each ends.
    text: Vec<u8>,
    ends: Vec<u32>,
}

/// A local without a name has been erased.
const NAMELESS: Short = Short::new(b"poison");

impl Names {
    /// Leaves each local of `function` without a name.
    pub fn reset(&mut self, function: &Function) {
        self.text.clear();
        self.ends.clear();
        let counts = [function.insts.len(), function.args.len(), function.blocks.len()];
        for (slots, count) in self.slots.iter_mut().zip(counts) {
            slots.clear();
            slots.resize(count, NAMELESS);
        }
    }

    /// The bytes that the longer names take.
    pub fn len(&self) -> usize {
        self.text.len()
    }

    pub fn set(&mut self, local: Value, name: &Name<'_>) {
        let start = self.text.len();
        self.text.push(b'%');
        name.write(&mut self.text);
        self.slots[local.tag() as usize][local.payload() as usize] =
            if self.text.len() - start <= Short::MAX_LEN {
                let short = Short::new(&self.text[start..]);
                self.text.truncate(start);
                short
            } else {
                self.ends.push(self.text.len() as u32);
                Short(self.ends.len() as u64 - 1)
            };
    }

    /// Numbers the nameless locals as LLVM does. `function` must be as it was read.
    pub fn number_the_rest(&mut self, function: &Function) {
        let mut next = 0;
        let mut number = |local: Value| {
            let slot = &mut self.slots[local.tag() as usize][local.payload() as usize];
            if *slot == NAMELESS {
                match Short::number(Some(b'%'), next.into()) {
                    Some(short) => *slot = short,
                    None => self.set(local, &Name::Number(next)),
                }
                next += 1;
            }
        };
        function.args().for_each(|arg| number(arg.into()));
        for (index, block) in function.blocks.iter().enumerate() {
            number(Block::new(index).into());
            for inst in (block.first..block.last + 1).map(Inst) {
                if function[inst].ty != Type::VOID {
                    number(inst.into());
                }
            }
        }
    }

    #[inline(always)]
    fn slot(&self, local: Value) -> Short {
        let slots = self.slots.get(local.tag() as usize);
        slots.and_then(|slots| slots.get(local.payload() as usize)).copied().unwrap_or(NAMELESS)
    }

    #[inline(always)]
    pub fn short(&self, local: Value) -> Option<Short> {
        Some(self.slot(local)).filter(|slot| slot.len() > 0)
    }

    /// Calls `with` with the text of the name.
    #[inline(always)]
    fn spelled<T>(&self, local: Value, with: impl FnOnce(&[u8]) -> T) -> T {
        let slot = self.slot(local);
        if slot.len() > 0 {
            return with(&slot.0.to_le_bytes()[..slot.len()]);
        }
        let start = slot.0.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        with(&self.text[start as usize..self.ends[slot.0 as usize] as usize])
    }

    pub fn get(&self, local: Value) -> Option<Name<'static>> {
        self.spelled(local, |text| match text.strip_prefix(b"%")? {
            digits @ [b'0'..=b'9', ..] => {
                Some(Name::Number(digits.iter().fold(0, |sum, it| 10 * sum + u32::from(it - b'0'))))
            }
            [b'"', quoted @ .., _] => Some(Name::Text(Escaped(quoted).bytes().into_owned().into())),
            plain => Some(Name::Text(plain.to_vec().into())),
        })
    }

    pub fn is_number(&self, local: Value) -> bool {
        self.spelled(local, |text| text[1].is_ascii_digit())
    }

    #[inline]
    pub fn write(&self, out: &mut Vec<u8>, local: Value) {
        match self.short(local) {
            Some(short) => write_shorts(out, [short]),
            None => self.spelled(local, |text| out.extend_from_slice(text)),
        }
    }

    /// Writes the line that starts `block`, with an empty one before it unless it is the first.
    pub fn write_label(&self, out: &mut Vec<u8>, block: Block) {
        let start = out.len();
        self.write(out, block.into());
        out[start] = b'\n';
        if block.index() == 0 {
            out.remove(start);
        }
        out.extend_from_slice(b":\n");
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
