//! Variables, functions, aliases and ifuncs, as the outline knows them.

use std::ops::Range;
use std::sync::OnceLock;

use bitflags::bitflags;

use crate::{FnAttrs, Name, ParamAttrs, Span, Type, Value};

/// The kinds of global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GlobalKind {
    /// `global` or `constant`.
    Variable,
    /// `define` or `declare`.
    Function,
    /// `alias`.
    Alias,
    /// `ifunc`.
    IFunc,
}

keywords! {
    /// How the linker treats a global.
    pub enum Linkage {
        External = b"external",
        Private = b"private",
        Internal = b"internal",
        AvailableExternally = b"available_externally",
        LinkOnce = b"linkonce",
        LinkOnceOdr = b"linkonce_odr",
        Weak = b"weak",
        WeakOdr = b"weak_odr",
        Common = b"common",
        Appending = b"appending",
        ExternWeak = b"extern_weak",
    }
}

impl Linkage {
    /// Whether other modules cannot name the global.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Private | Self::Internal)
    }

    /// Whether the linker may choose a definition that behaves differently.
    pub fn is_interposable(self) -> bool {
        matches!(self, Self::LinkOnce | Self::Weak | Self::Common | Self::ExternWeak)
    }

    /// Whether the linker keeps this very definition, and not merely an equivalent one.
    pub fn is_exact(self) -> bool {
        matches!(self, Self::External | Self::Private | Self::Internal)
    }
}

bitflags! {
    /// The optional words of a global.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct GlobalFlags: u16 {
        /// `constant`.
        const CONSTANT = 1 << 0;
        /// `thread_local`.
        const THREAD_LOCAL = 1 << 1;
        /// `externally_initialized`.
        const EXTERNALLY_INITIALIZED = 1 << 2;
        /// `unnamed_addr`.
        const UNNAMED_ADDR = 1 << 3;
        /// `local_unnamed_addr`.
        const LOCAL_UNNAMED_ADDR = 1 << 4;
        /// `dso_local`, written or implied by linkage or visibility.
        const DSO_LOCAL = 1 << 5;
        /// It has a `section`.
        const SECTION = 1 << 6;
        /// It has a `personality`.
        const PERSONALITY = 1 << 7;
        /// It has a `gc`.
        const GC = 1 << 8;
        /// Its calling convention is not that of C on any target.
        const OTHER_CONVENTION = 1 << 9;
    }
}

impl GlobalFlags {
    /// The flags of a function with the calling convention of this number.
    pub(crate) fn of_convention(convention: u16) -> Self {
        // ARM and x86-64 have several conventions for C.
        if matches!(convention, 0 | 66..=68 | 78 | 79) {
            Self::empty()
        } else {
            Self::OTHER_CONVENTION
        }
    }
}

/// A variable, function, alias or ifunc. Index a [`Module`](crate::Module) with its handle.
#[derive(Debug)]
#[non_exhaustive]
pub struct GlobalData<'a> {
    /// Its name.
    pub name: Name<'a>,
    /// Its kind.
    pub kind: GlobalKind,
    /// Its linkage.
    pub linkage: Linkage,
    /// Its optional words.
    pub flags: GlobalFlags,
    /// The type of its address.
    pub ty: Type,
    /// The type of what it holds; a function's type.
    pub value_type: Type,
    /// Its `align`, in bytes.
    pub align: Option<u64>,
    /// All its text, from `@name`, `declare` or `define` on. Spans are empty for bitcode.
    pub span: Span,
    /// The text of its initialiser, its aliasee, or its body with the braces. A declaration has none.
    pub definition: Option<Span>,
    /// A function's attributes. A variable has only [string attributes](crate::Module::string_attrs).
    pub attrs: FnAttrs,
    /// In the module's table: the result, then each parameter.
    pub(crate) params: Range<u32>,
    pub(crate) attachments: Range<u32>,
    pub(crate) mentions: Range<u32>,
    pub(crate) initializer: OnceLock<Option<Value>>,
}

impl GlobalData<'_> {
    /// A global of which nothing else is known yet.
    pub(crate) fn new(kind: GlobalKind, linkage: Linkage) -> Self {
        Self {
            name: Name::Number(0),
            kind,
            linkage,
            flags: if linkage.is_local() { GlobalFlags::DSO_LOCAL } else { GlobalFlags::empty() },
            ty: Type::PTR,
            value_type: Type::VOID,
            align: None,
            span: Span::default(),
            definition: None,
            attrs: FnAttrs::default(),
            params: 0..0,
            attachments: 0..0,
            mentions: 0..0,
            initializer: OnceLock::new(),
        }
    }

    /// The type of its initialiser or aliasee. A function has neither.
    pub(crate) fn initializer_type(&self) -> Option<Type> {
        match self.kind {
            GlobalKind::Function => None,
            GlobalKind::Variable => Some(self.value_type),
            GlobalKind::Alias | GlobalKind::IFunc => Some(self.ty),
        }
    }
}

/// What a function takes and returns.
#[derive(Clone, Copy, Debug)]
pub struct Signature<'m> {
    /// The type of the result.
    pub result: Type,
    /// The types of the fixed parameters.
    pub params: &'m [Type],
    /// Whether more arguments may follow.
    pub variadic: bool,
    /// The attributes of the result.
    pub result_attrs: &'m ParamAttrs,
    /// The attributes of each fixed parameter.
    pub param_attrs: &'m [ParamAttrs],
}
