//! The reader's entry points.

use std::ops::Range;

use crate::{
    DebugRecord, Error, Escaped, FnAttrs, Function, Global, Inst, Metadata, Module, Name, Node,
    NodeData, ParamAttrs, Value,
};

/// Reads function bodies, reusing its buffers. Make one for each thread.
pub struct FunctionReader<'m, 'a> {
    module: &'m Module<'a>,
}

impl FunctionReader<'_, '_> {
    /// Reads the body of `global`.
    pub fn read(&mut self, _global: Global) -> Result<Function, Error> {
        todo!()
    }
    /// Reads the body of `global` into the reader's own buffers, which the next call overwrites.
    pub fn read_in_place(&mut self, _global: Global) -> Result<&Function, Error> {
        todo!()
    }
}

impl<'a> Module<'a> {
    /// Reads the outline of `text`.
    pub fn read(_text: &'a [u8]) -> Result<Self, Error> {
        todo!()
    }
    /// A reader of this module's function bodies.
    pub fn reader(&self) -> FunctionReader<'_, 'a> {
        FunctionReader { module: self }
    }
    /// The initialiser of a variable, or what an alias or ifunc refers to. It is decoded once.
    pub fn initializer(&self, _global: Global) -> Option<Value> {
        todo!()
    }
    /// Decodes `node`, anew at each call. A malformed node gives `None`.
    pub fn node(&self, _node: Node) -> Option<NodeData<'a>> {
        todo!()
    }
    /// One node for all those that LLVM would merge with `node`. Compare it; do not print it.
    pub fn unique(&self, _node: Node) -> Node {
        todo!()
    }
    /// The `"key"="value"` attributes among `attrs`.
    pub fn string_attrs(&self, _attrs: &FnAttrs) -> Vec<(Escaped<'a>, Escaped<'a>)> {
        todo!()
    }
    /// The bytes of `dereferenceable_or_null`: 0 without it.
    pub fn dereferenceable_or_null(&self, _attrs: &ParamAttrs) -> u64 {
        todo!()
    }
    /// The bounds of `range`, sign-extended. The upper one is excluded, and the range may wrap.
    pub fn range(&self, _attrs: &ParamAttrs) -> Option<(i128, i128)> {
        todo!()
    }
    /// The byte ranges of `initializes`.
    pub fn initializes(&self, _attrs: &ParamAttrs) -> Vec<Range<i64>> {
        todo!()
    }
}

impl Function {
    /// The name that an instruction, argument, block or global has in the text.
    pub fn name<'a>(&self, _module: &Module<'a>, _value: Value) -> Option<Name<'a>> {
        todo!()
    }
    /// What a metadata operand holds.
    pub fn metadata<'a>(&self, _module: &Module<'a>, _operand: Value) -> Option<Metadata<'a>> {
        todo!()
    }
    /// The name in the `syncscope` of `inst`.
    pub fn sync_scope<'a>(&self, _module: &Module<'a>, _inst: Inst) -> Option<Escaped<'a>> {
        todo!()
    }
    /// Decodes the debug records and calls of debug intrinsics.
    pub fn debug_records(&self, _module: &Module<'_>) -> Vec<DebugRecord> {
        todo!()
    }
}
