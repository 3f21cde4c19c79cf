//! Debug records for source variables whose stack slot is promoted, split or merged.
//!
//! A `#dbg_declare` says that a variable lives at an address. Each new record repeats its variable
//! and location, and names a value or another address for all of the variable or a fragment.

use std::ops::Range;

use super::Position;
use crate::debug::DebugUse;
use crate::edits::{Declared, Fragment, NewRecord};
use crate::read::Parser;
use crate::value::NONE;
use crate::{Constant, DebugKind, Function, Metadata, Module, Node, Span, Type, Value};

/// Bounds a chain of typedefs, which may be circular in malformed input.
const MAX_TYPEDEFS: usize = 32;

/// Where some bytes of a slot have gone.
#[derive(Clone, Copy, Debug)]
pub enum Home {
    /// From this position on they are a value, or are not known.
    Value(Option<Value>, Position),
    /// They lie this far from an `alloca` or argument.
    Memory(Value, u64),
}

impl Function {
    /// Tells the debugger that `bytes` of `slot`, which has `size` in all, are now at `home`. Erasing
    /// the slot then drops its declarations. Records are added only to functions from text.
    pub fn relocate_variables(
        &mut self,
        module: &Module<'_>,
        (slot, size): (Value, u64),
        bytes: Range<u64>,
        home: Home,
    ) {
        if self.debug_uses.is_empty() {
            return;
        }
        let mut declared =
            self.begin_edit().declared.take().unwrap_or_else(|| self.declarations(module));
        let is_renamed = matches!(home, Home::Memory(_, 0)) && bytes == (0..size);
        for (at, mut fragment) in declared.get(&slot).cloned().unwrap_or_default() {
            if fragment.size == 0 {
                (fragment.size, fragment.bytes) = (size, 0..size);
            }
            let held = at..at + (fragment.bytes.end - fragment.bytes.start);
            let shared = held.start.max(bytes.start)..held.end.min(bytes.end);
            if shared.is_empty() {
                continue;
            }
            let is_exact = fragment.can_split || shared == held;
            if is_exact {
                let start = fragment.bytes.start + (shared.start - at);
                fragment.bytes = start..start + (shared.end - shared.start);
            }
            match home {
                Home::Memory(object, offset) if is_exact => {
                    let offset = offset + (shared.start - bytes.start);
                    declared.entry(object).or_default().push((offset, fragment.clone()));
                    if !is_renamed {
                        self.add_record(
                            fragment,
                            object,
                            Some(offset),
                            Position::End(self.entry()),
                        );
                    }
                }
                Home::Memory(..) => {}
                Home::Value(value, position) => {
                    // Other operations say where in the slot the variable lies.
                    let is_direct =
                        matches!(module.slice(fragment.operations), b"" | b"DW_OP_deref");
                    let value = value.filter(|_| is_exact && is_direct && shared == bytes);
                    let unknown = || module.make_constant(Type::PTR, Constant::Poison, &[]);
                    self.add_record(fragment, value.unwrap_or_else(unknown), None, position);
                }
            }
        }
        if let (true, Home::Memory(object, _)) = (is_renamed, home) {
            self.replace_debug_uses(slot, object);
        }
        self.begin_edit().declared = Some(declared);
    }

    fn add_record(&mut self, fragment: Fragment, value: Value, offset: Option<u64>, at: Position) {
        let (next, mention) = (self.resolve(at).1, self.debug_uses.len() as u32);
        let Some(next) = next else { return };
        self.debug_uses.push(DebugUse { at: NONE, value });
        let edits = self.begin_edit();
        edits.debug_uses_of.entry(value).or_default().push(mention);
        edits.append_record(next.into(), NewRecord { fragment, mention, offset });
    }

    fn declarations(&self, module: &Module<'_>) -> Declared {
        let mut declared = Declared::new();
        let records = self.records.iter().filter(|it| it.kind == DebugKind::Declare);
        for record in records.filter(|_| module.bitcode.is_none()) {
            if let Some((slot, fragment)) = self.declaration(module, record.span) {
                declared.entry(slot).or_default().push((0, fragment));
            }
        }
        declared
    }

    /// The address that a `#dbg_declare` names, and its variable. A size of zero is not known.
    fn declaration(&self, module: &Module<'_>, record: Span) -> Option<(Value, Fragment)> {
        const EXPRESSION: &[u8] = b"!DIExpression(";
        let mut parser = Parser::new(module, record.start + 1);
        parser.skip_token().ok()?;
        let [slot, variable, expression, location] = [b'(', b',', b',', b','].map(|before| {
            parser.expect(before).ok()?;
            let start = parser.at;
            parser.metadata(&self.debug_uses).ok().map(|operand| (operand, parser.since(start)))
        });
        let (variable, expression) = (variable?, expression?.1);
        module.slice(expression).starts_with(EXPRESSION).then_some(())?;
        let operations =
            Span { start: expression.start + EXPRESSION.len() as u32, end: expression.end - 1 };
        let size = variable.0.as_node().filter(|_| operations.is_empty());
        let size = size.and_then(|variable| size_of_variable(module, variable)).unwrap_or(0);
        let (variable, location, can_split) = (variable.1, location?.1, size > 0);
        let fragment = Fragment { variable, location, operations, bytes: 0..size, size, can_split };
        Some((slot?.0.as_value()?, fragment))
    }
}

/// The bytes of a `DILocalVariable`: those of the first type with a size behind any typedefs.
fn size_of_variable(module: &Module<'_>, variable: Node) -> Option<u64> {
    let ty = module.node(module.node(variable)?.field("type").as_node()?);
    let base = |ty: &crate::NodeData<'_>| {
        module.node(ty.field("baseType").as_node().filter(|_| ty.kind == "DIDerivedType")?)
    };
    let mut sizes = std::iter::successors(ty, base).take(MAX_TYPEDEFS).map(|it| it.field("size"));
    let bits = u64::try_from(sizes.find(|&size| size != Metadata::Null)?.as_int(module)?).ok()?;
    bits.is_multiple_of(8).then_some(bits / 8)
}
