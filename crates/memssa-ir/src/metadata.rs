//! Metadata. The outline only notes where each node stands; [`Module::node`] decodes one.

use crate::{Escaped, Module, Value};

/// A metadata node, known by where it stands in the text or the bitcode.
///
/// LLVM merges nodes of equal contents unless they are `distinct`, and text written by hand may
/// spell one node twice. Where identity matters, compare [`Module::unique`] nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(pub(crate) u32);

impl Node {
    /// The handle as a number below `u32::MAX`, for packing into keys.
    #[inline]
    pub fn to_bits(self) -> u32 {
        self.0
    }

    /// The inverse of [`to_bits`](Self::to_bits).
    #[inline]
    pub fn from_bits(bits: u32) -> Self {
        Self(bits)
    }
}

keywords! {
    /// The kinds of attachment that this crate knows by name.
    pub enum MetadataKind {
        Dbg = b"dbg",
        Tbaa = b"tbaa",
        TbaaStruct = b"tbaa.struct",
        AliasScope = b"alias.scope",
        NoAlias = b"noalias",
        NoAliasAddrSpace = b"noalias.addrspace",
        InvariantLoad = b"invariant.load",
        InvariantGroup = b"invariant.group",
        Prof = b"prof",
        Range = b"range",
        NonNull = b"nonnull",
        NoUndef = b"noundef",
        Align = b"align",
        Dereferenceable = b"dereferenceable",
        DereferenceableOrNull = b"dereferenceable_or_null",
        Callees = b"callees",
        Callback = b"callback",
        Captures = b"captures",
        NonTemporal = b"nontemporal",
        Loop = b"llvm.loop",
        AccessGroup = b"llvm.access.group",
        FpMath = b"fpmath",
        Mmra = b"mmra",
        AssignId = b"DIAssignID",
    }
}

/// A `!kind !node` pair on an instruction or global.
#[derive(Clone, Copy, Debug)]
pub struct Attachment {
    /// The kind, if it is a known one.
    pub kind: Option<MetadataKind>,
    /// The node.
    pub node: Node,
    /// Where `!kind` stands.
    pub(crate) at: u32,
}

/// An operand of a node, or of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Metadata<'a> {
    /// `null`, or a node that the module does not define.
    Null,
    /// Another node.
    Node(Node),
    /// `!"text"`, or `"text"` in a field.
    String(Escaped<'a>),
    /// A typed value such as `i64 8` or `ptr @f`.
    Value(Value),
    /// A bare number, as in `line: 12`.
    Int(i128),
    /// Anything else as written, such as `DW_TAG_member`, `true` or `DIFlagA | DIFlagB`.
    Words(&'a [u8]),
}

impl<'a> Metadata<'a> {
    /// The node, if it is one.
    pub fn as_node(self) -> Option<Node> {
        if let Self::Node(node) = self { Some(node) } else { None }
    }

    /// The string, if it is one.
    pub fn as_string(self) -> Option<Escaped<'a>> {
        if let Self::String(string) = self { Some(string) } else { None }
    }

    /// The value, if it is one.
    pub fn as_value(self) -> Option<Value> {
        if let Self::Value(value) = self { Some(value) } else { None }
    }

    /// The number, bare or typed, if it is one and fits.
    pub fn as_int(self, module: &Module<'_>) -> Option<i64> {
        match self {
            Self::Int(number) => number.try_into().ok(),
            Self::Value(value) => module.as_int(value),
            _ => None,
        }
    }
}

/// The contents of a node. From bitcode, a node of debug information has only the fields that give
/// names, source positions and the layout of types.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeData<'a> {
    /// `DILocation` and so on; empty for a tuple.
    pub kind: &'a str,
    /// Whether it is marked `distinct`.
    pub distinct: bool,
    /// The operands of a tuple, or the values of the fields.
    pub operands: Vec<Metadata<'a>>,
    /// The name of each field, beside `operands`; none for a tuple.
    pub names: Vec<&'a [u8]>,
}

impl<'a> NodeData<'a> {
    /// The field called `name`, or [`Metadata::Null`].
    pub fn field(&self, name: &str) -> Metadata<'a> {
        let index = self.names.iter().position(|&field| field == name.as_bytes());
        index.map_or(Metadata::Null, |index| self.operand(index))
    }

    /// The operand at `index`, or [`Metadata::Null`].
    pub fn operand(&self, index: usize) -> Metadata<'a> {
        self.operands.get(index).copied().unwrap_or(Metadata::Null)
    }
}
