//! Debug records, and the values that metadata mentions.
//!
//! A mention in metadata is not a use: it keeps nothing alive and captures nothing.

use crate::read::Parser;
use crate::{Function, Inst, Metadata, MetadataKind, Module, Node, Span, Value, ValueKind};

keywords! {
    /// The kinds of debug record.
    pub enum DebugKind {
        Value = b"dbg_value",
        Declare = b"dbg_declare",
        DeclareValue = b"dbg_declare_value",
        Assign = b"dbg_assign",
        Label = b"dbg_label",
    }
}

/// A `#dbg_*` record, or a call of the `llvm.dbg.*` intrinsic that stood for it before LLVM 19.
#[derive(Clone, Copy, Debug)]
pub struct DebugRecord {
    /// Its kind.
    pub kind: DebugKind,
    /// The instruction that followed it in the text, or the call itself.
    pub before: Inst,
    /// The value or address of the variable, unless it is made of several.
    pub value: Option<Value>,
    /// For an assignment, the address of the variable.
    pub address: Option<Value>,
    /// The `DILocalVariable` or `DILabel`.
    pub variable: Option<Node>,
    /// The `DIExpression`.
    pub expression: Option<Node>,
    /// The `DILocation`.
    pub location: Option<Node>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct RecordData {
    pub kind: DebugKind,
    /// Its text, or for bitcode its part of the function's metadata operands.
    pub span: Span,
    pub before: Inst,
}

/// A local named inside metadata. These are kept in the order of the text. For bitcode they are all
/// values of the function, by their numbers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DebugUse {
    pub at: u32,
    pub value: Value,
}

impl Function {
    /// What a metadata operand holds.
    pub fn metadata<'a>(&self, module: &Module<'a>, operand: Value) -> Option<Metadata<'a>> {
        let at = (operand.kind() == ValueKind::Metadata)
            .then(|| self.metadata_at[operand.payload() as usize])?;
        match &module.bitcode {
            Some(bitcode) => bitcode.operand(self, at),
            None => Parser::new(module, at).metadata(&self.debug_uses).ok(),
        }
    }

    fn record_operands<'a>(&self, module: &Module<'a>, span: Span) -> Option<Vec<Metadata<'a>>> {
        if let Some(bitcode) = &module.bitcode {
            return self.metadata_at[span.range()]
                .iter()
                .map(|&at| bitcode.operand(self, at))
                .collect();
        }
        let (mut parser, mut operands) = (Parser::new(module, span.start + 1), Vec::new());
        parser.skip_token().and_then(|()| parser.expect(b'(')).ok()?;
        let operand = |parser: &mut Parser<'_, 'a>| {
            parser.metadata(&self.debug_uses).map(|operand| operands.push(operand))
        };
        parser.list(b')', operand).ok().map(|()| operands)
    }

    /// The locals that metadata may mention. The list keeps its order under edits, and
    /// [`replace_all_uses`](Self::replace_all_uses) changes its entries.
    pub fn debug_values(&self) -> impl Iterator<Item = Value> {
        self.debug_uses.iter().map(|mention| mention.value)
    }

    /// Decodes the debug records, then the calls of debug intrinsics.
    pub fn debug_records(&self, module: &Module<'_>) -> Vec<DebugRecord> {
        let records = self.records.iter().filter_map(|record| {
            let mut operands = self.record_operands(module, record.span)?;
            let location = operands.pop()?.as_node();
            Some(DebugRecord::new(record.kind, record.before, &operands, location))
        });
        let calls = self.all_insts().filter_map(|inst| {
            let call = self.call(inst)?;
            let kind = match call.callee_name(module)?.strip_prefix(b"llvm.dbg.")? {
                b"value" => DebugKind::Value,
                b"declare" | b"addr" => DebugKind::Declare,
                b"assign" => DebugKind::Assign,
                b"label" => DebugKind::Label,
                _ => return None,
            };
            let operands: Vec<_> =
                call.args().iter().filter_map(|&arg| self.metadata(module, arg)).collect();
            Some(DebugRecord::new(kind, inst, &operands, self.attachment(inst, MetadataKind::Dbg)))
        });
        records.chain(calls).collect()
    }
}

impl DebugRecord {
    fn new(
        kind: DebugKind,
        before: Inst,
        operands: &[Metadata<'_>],
        location: Option<Node>,
    ) -> Self {
        let node = |index: usize| operands.get(index)?.as_node();
        let value = operands.first().and_then(|first| first.as_value());
        let variable = node(usize::from(kind != DebugKind::Label));
        let address = operands.get(4).and_then(|fifth| fifth.as_value());
        Self { kind, before, value, address, variable, expression: node(2), location }
    }
}
