//! The names that things have in the text. They are read again when asked for.

use crate::read::Cursor;
use crate::{Escaped, Flags, Function, Inst, Module, Name, Value, ValueKind};

impl Function {
    /// The name that an instruction, argument, block or global has in the text that was read.
    pub fn name<'a>(&self, module: &Module<'a>, value: Value) -> Option<Name<'a>> {
        let span = match value.kind() {
            ValueKind::Global(global) => return Some(module[global].name.clone()),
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
