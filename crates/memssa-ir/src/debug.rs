//! Debug records, and the values that metadata mentions.
//!
//! A mention in metadata is not a use: it keeps nothing alive and captures nothing.

use crate::{Inst, Node, Span, Value};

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
    /// The `DILocalVariable` or `DILabel`.
    pub variable: Option<Node>,
    /// The `DIExpression`.
    pub expression: Option<Node>,
    /// The `DILocation`.
    pub location: Option<Node>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct RecordData {
    pub span: Span,
    pub before: Inst,
}

/// A local named inside metadata. These are kept in the order of the text.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DebugUse {
    pub at: u32,
    pub value: Value,
}
