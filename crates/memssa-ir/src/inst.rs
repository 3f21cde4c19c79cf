//! What is known of one instruction, apart from its operands and attachments.

use std::ops::Range;

use crate::value::NONE;
use crate::{Block, Flags, Opcode, Ordering, Predicate, RmwOp, Span, Type, Types};

/// An instruction. Index a [`Function`](crate::Function) with its handle.
#[derive(Clone, Debug)]
pub struct InstData {
    pub(crate) opcode: Opcode,
    pub(crate) detail: Detail,
    pub(crate) ordering: Option<Ordering>,
    pub(crate) align_log2: u8,
    /// Whether the alignment is the default, which the writer then leaves to LLVM.
    pub(crate) is_align_implied: bool,
    pub(crate) spelling: Spelling,
    pub(crate) global_operands: u8,
    pub(crate) flags: Flags,
    pub(crate) ty: Type,
    pub(crate) extra: Extra,
    pub(crate) operands: Range<u32>,
    pub(crate) attachments: Range<u32>,
    pub(crate) span: Span,
    /// Where the text ends, not counting attachments.
    pub(crate) operands_end: u32,
    pub(crate) block: u32,
    pub(crate) prev: u32,
    pub(crate) next: u32,
}

/// How far an instruction's text still holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Spelling {
    AsRead,
    Changed,
    /// It has no text, or that of the instruction that it copies.
    New,
}

/// The word that some opcodes need to be complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Detail {
    None,
    Predicate(Predicate),
    Rmw(RmwOp),
    OnFailure(Ordering),
}

impl Detail {
    /// What stands before the operands.
    #[inline]
    pub fn word(self) -> Option<&'static str> {
        match self {
            Self::Predicate(predicate) => Some(predicate.as_str()),
            Self::Rmw(op) => Some(op.as_str()),
            Self::None | Self::OnFailure(_) => None,
        }
    }
}

/// One more number, whose meaning follows from the opcode.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extra(pub u32);

impl InstData {
    #[inline]
    pub(crate) fn new(opcode: Opcode, ty: Type) -> Self {
        Self {
            opcode,
            detail: Detail::None,
            ordering: None,
            align_log2: 0,
            is_align_implied: false,
            spelling: Spelling::AsRead,
            global_operands: u8::MAX,
            operands_end: 0,
            flags: Flags::empty(),
            ty,
            extra: Extra(0),
            operands: 0..0,
            attachments: 0..0,
            span: Span::default(),
            block: NONE,
            prev: NONE,
            next: NONE,
        }
    }

    /// Sets the alignment of an access to a `ty`, or of an `alloca` of one: as given, or the default.
    #[inline(always)]
    pub(crate) fn set_align(&mut self, types: &Types, ty: Type, log2: Option<u8>) {
        self.is_align_implied = log2.is_none();
        self.align_log2 = log2.unwrap_or_else(|| {
            let bytes = types.layout(ty).map(|layout| match self.opcode {
                Opcode::Alloca => layout.preferred_align,
                Opcode::AtomicRmw | Opcode::CmpXchg => layout.store_size,
                _ => layout.align,
            });
            bytes.unwrap_or(1).max(1).trailing_zeros() as u8
        });
    }

    /// Sets the `syncscope`, whose string stands at `at`.
    pub(crate) fn set_scope(&mut self, name: &[u8], at: u32) {
        self.extra = Extra(at);
        self.flags |= match name {
            b"" => Flags::empty(),
            b"singlethread" => Flags::SINGLE_THREAD,
            _ => Flags::TARGET_SCOPE,
        };
    }

    /// What it does.
    #[inline]
    pub fn opcode(&self) -> Opcode {
        self.opcode
    }

    /// The type of its result: `void` if it has none.
    #[inline]
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// Its optional words.
    #[inline]
    pub fn flags(&self) -> Flags {
        self.flags
    }

    /// Whether it is marked `volatile`.
    #[inline]
    pub fn is_volatile(&self) -> bool {
        self.flags.contains(Flags::VOLATILE)
    }

    /// The ordering, if it is atomic. For `cmpxchg`, that on success.
    #[inline]
    pub fn ordering(&self) -> Option<Ordering> {
        self.ordering
    }

    /// The ordering of a `cmpxchg` that fails.
    pub fn failure_ordering(&self) -> Option<Ordering> {
        if let Detail::OnFailure(ordering) = self.detail { Some(ordering) } else { None }
    }

    /// The test of a comparison.
    #[inline]
    pub fn predicate(&self) -> Option<Predicate> {
        if let Detail::Predicate(predicate) = self.detail { Some(predicate) } else { None }
    }

    /// The operation of an `atomicrmw`.
    pub fn rmw_op(&self) -> Option<RmwOp> {
        if let Detail::Rmw(op) = self.detail { Some(op) } else { None }
    }

    /// The alignment in bytes of an access or `alloca`: the target's default if none is written.
    #[inline]
    pub fn align(&self) -> u64 {
        1 << self.align_log2
    }

    /// The type that a `getelementptr` indexes or an `alloca` allocates; otherwise `void`.
    #[inline]
    pub fn source_type(&self) -> Type {
        match self.opcode {
            Opcode::GetElementPtr | Opcode::Alloca => Type::from_bits(self.extra.0),
            _ => Type::VOID,
        }
    }

    /// A bound on how many of its operands [may name a global](crate::Value::may_name_global).
    /// `u8::MAX` stands for any number.
    #[inline]
    pub fn global_operands(&self) -> u8 {
        self.global_operands
    }

    /// The block that holds it. Meaningless once it is erased.
    #[inline]
    pub fn block(&self) -> Block {
        Block(self.block)
    }

    /// Whether an edit has erased it.
    #[inline]
    pub fn is_erased(&self) -> bool {
        self.block == NONE
    }

    /// Where it stands in the text, from `%name =` to the last attachment. Empty if it comes from
    /// bitcode or from an edit: see [`Function::text`](crate::Function::text).
    #[inline]
    pub fn span(&self) -> Span {
        if self.spelling == Spelling::New { Span::default() } else { self.span }
    }

    /// The same without its attachments.
    pub fn bare_span(&self) -> Span {
        let span = self.span();
        Span { end: span.end.min(self.operands_end), ..span }
    }
}
