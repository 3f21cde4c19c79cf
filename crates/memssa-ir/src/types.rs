//! Types, interned for the whole module, and their layout in memory.

use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

use hashbrown::HashSet;

use crate::data_layout::Align;
use crate::interner::Interner;
use crate::text::Short;
use crate::{DataLayout, Span};

/// A type. Equal types have equal handles. Typed pointers such as `i8*` read as `ptr`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(u32);

macro_rules! common_types {
    ($($index:literal $name:ident $text:literal $kind:expr;)*) => {
        impl Type {
            $(#[doc = concat!("`", $text, "`.")] pub const $name: Self = Self($index);)*
        }

        const COMMON: &[TypeKind] = &[$($kind),*];
        const COMMON_NAMES: &[Short] = &[$(Short::new($text.as_bytes())),*];
    };
}

common_types! {
    0 I1 "i1" TypeKind::Int(1);
    1 I8 "i8" TypeKind::Int(8);
    2 I16 "i16" TypeKind::Int(16);
    3 I32 "i32" TypeKind::Int(32);
    4 I64 "i64" TypeKind::Int(64);
    5 PTR "ptr" TypeKind::Pointer(0);
    6 VOID "void" TypeKind::Void;
    7 FLOAT "float" TypeKind::Float(32);
    8 DOUBLE "double" TypeKind::Float(64);
    9 LABEL "label" TypeKind::Label;
    10 METADATA "metadata" TypeKind::Metadata;
    11 TOKEN "token" TypeKind::Token;
}

impl Type {
    /// The handle as a number, for packing into keys. It may differ from run to run.
    #[inline]
    pub fn to_bits(self) -> u32 {
        self.0
    }

    /// The inverse of [`to_bits`](Self::to_bits).
    #[inline]
    pub fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    /// The name of a common type, if it is short.
    #[inline]
    pub(crate) fn short_name(self) -> Option<Short> {
        COMMON_NAMES.get(self.0 as usize).copied().filter(|_| self != Self::METADATA)
    }

    #[inline]
    pub(crate) fn small_int_slot(self) -> Option<u32> {
        (self.0 <= Self::I64.0).then_some(self.0)
    }
}

/// The structure of a type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeKind {
    /// `void`.
    Void,
    /// An integer of this many bits.
    Int(u32),
    /// `half`, `float`, `double`, `x86_fp80` or `fp128`, by their bits.
    Float(u32),
    /// `bfloat`.
    BFloat,
    /// `ppc_fp128`.
    PpcFp128,
    /// A pointer into this address space.
    Pointer(u32),
    /// `[len x element]`.
    Array {
        /// The type of each element.
        element: Type,
        /// The number of elements.
        len: u64,
    },
    /// `<len x element>` or `<vscale x len x element>`.
    Vector {
        /// The type of each element.
        element: Type,
        /// The number of elements, or its minimum if scalable.
        len: u32,
        /// Whether the length is multiplied by `vscale`.
        scalable: bool,
    },
    /// A struct, named or literal.
    Struct {
        /// The type of each field.
        fields: Box<[Type]>,
        /// Whether it has no padding.
        packed: bool,
    },
    /// A named struct without a body.
    Opaque,
    /// The type of a function.
    Function {
        /// What it returns.
        result: Type,
        /// Its fixed parameters.
        params: Box<[Type]>,
        /// Whether more arguments may follow.
        variadic: bool,
    },
    /// `label`.
    Label,
    /// `metadata`.
    Metadata,
    /// `token`.
    Token,
    /// `x86_amx` or `target(...)`, by its spelling. It has no known layout.
    Target(Box<[u8]>),
}

impl TypeKind {
    /// What the old `x86_mmx` reads as.
    pub(crate) const MMX: Self = Self::Vector { element: Type::I64, len: 1, scalable: false };
}

/// How a sized type lies in memory. For a scalable type, sizes and offsets are per unit of `vscale`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The bits that hold the value: 1 for `i1`.
    pub bits: u64,
    /// The bytes that a store writes.
    pub store_size: u64,
    /// The bytes from one element of an array to the next.
    pub alloc_size: u64,
    /// The alignment that the ABI demands, in bytes.
    pub align: u64,
    /// The alignment that the target prefers, in bytes.
    pub preferred_align: u64,
    /// Whether the size is multiplied by `vscale`.
    pub scalable: bool,
    /// The byte offset of each field of a struct.
    pub offsets: Box<[u64]>,
}

struct Entry {
    kind: TypeKind,
    /// Where a named struct's `%name` is first spelled; empty for other types.
    name: Span,
    layout: OnceLock<Option<Layout>>,
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.kind == other.kind
    }
}

impl Eq for Entry {}

impl Hash for Entry {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.kind.hash(state);
    }
}

/// The types of a module.
pub struct Types {
    entries: Interner<Entry>,
    pub(crate) data_layout: DataLayout,
}

impl Types {
    pub(crate) fn new() -> Self {
        let types = Self { entries: Interner::new(), data_layout: DataLayout::default() };
        for kind in COMMON {
            types.intern(kind.clone());
        }
        types
    }

    /// The type with this structure. A struct is a literal one.
    pub fn intern(&self, kind: TypeKind) -> Type {
        Type(self.entries.intern(Entry { kind, name: Span::default(), layout: OnceLock::new() }))
    }

    /// The integer type of this width.
    #[inline]
    pub fn int(&self, bits: u32) -> Type {
        match bits {
            1 => Type::I1,
            8 => Type::I8,
            16 => Type::I16,
            32 => Type::I32,
            64 => Type::I64,
            _ => self.intern(TypeKind::Int(bits)),
        }
    }

    /// The type of pointers into this address space.
    #[inline]
    pub fn pointer(&self, space: u32) -> Type {
        if space == 0 { Type::PTR } else { self.intern(TypeKind::Pointer(space)) }
    }

    pub(crate) fn declare_struct(&self, name: Span) -> Type {
        Type(self.entries.push_distinct(Entry {
            kind: TypeKind::Opaque,
            name,
            layout: OnceLock::new(),
        }))
    }

    pub(crate) fn define_struct(&mut self, ty: Type, body: TypeKind) {
        if let Some(entry) = self.entries.get_mut(ty.0) {
            entry.kind = body;
        }
    }

    /// Where the `%name` of a named struct is spelled.
    pub(crate) fn name_span(&self, ty: Type) -> Option<Span> {
        Some(self.entries.get(ty.0).name).filter(|name| !name.is_empty())
    }

    /// The structure of `ty`.
    #[inline]
    pub fn kind(&self, ty: Type) -> &TypeKind {
        COMMON.get(ty.0 as usize).unwrap_or_else(|| &self.entries.get(ty.0).kind)
    }

    /// The width of an integer type.
    #[inline]
    pub fn int_bits(&self, ty: Type) -> Option<u32> {
        match *self.kind(ty) {
            TypeKind::Int(bits) => Some(bits),
            _ => None,
        }
    }

    /// The address space of a pointer type. A vector of pointers has none: see [`Self::scalar`].
    #[inline]
    pub fn address_space(&self, ty: Type) -> Option<u32> {
        match *self.kind(ty) {
            TypeKind::Pointer(space) => Some(space),
            _ => None,
        }
    }

    /// Whether `ty` is a pointer, into any address space.
    #[inline]
    pub fn is_pointer(&self, ty: Type) -> bool {
        ty == Type::PTR || ty.0 as usize >= COMMON.len() && self.address_space(ty).is_some()
    }

    /// The element type of a vector; any other type itself.
    #[inline]
    pub fn scalar(&self, ty: Type) -> Type {
        match *self.kind(ty) {
            TypeKind::Vector { element, .. } => element,
            _ => ty,
        }
    }

    /// The type of a struct's field, or of any element of an array or vector.
    #[inline]
    pub fn element(&self, ty: Type, index: u64) -> Option<Type> {
        match self.kind(ty) {
            TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => Some(*element),
            TypeKind::Struct { fields, .. } => fields.get(usize::try_from(index).ok()?).copied(),
            _ => None,
        }
    }

    /// The bytes that a store of `ty` writes, unless it is unsized or scalable.
    #[inline]
    pub fn store_size(&self, ty: Type) -> Option<u64> {
        self.layout(ty).filter(|layout| !layout.scalable).map(|layout| layout.store_size)
    }

    /// The stride of `ty` in an array, unless it is unsized or scalable.
    #[inline]
    pub fn alloc_size(&self, ty: Type) -> Option<u64> {
        self.layout(ty).filter(|layout| !layout.scalable).map(|layout| layout.alloc_size)
    }

    /// The layout of `ty`, unless it is unsized or has 2^64 bits or more.
    #[inline]
    pub fn layout(&self, ty: Type) -> Option<&Layout> {
        let layout = &self.entries.get(ty.0).layout;
        if layout.get().is_none() {
            self.lay_out_with_parts(ty);
        }
        layout.get()?.as_ref()
    }

    /// Lays out parts before wholes. A struct that contains itself ends up unsized.
    #[cold]
    fn lay_out_with_parts(&self, root: Type) {
        let mut opened = HashSet::new();
        let mut stack = vec![root];
        while let Some(&ty) = stack.last() {
            let entry = self.entries.get(ty.0);
            if entry.layout.get().is_none() && opened.insert(ty) {
                match &entry.kind {
                    TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => {
                        stack.push(*element)
                    }
                    TypeKind::Struct { fields, .. } => stack.extend(fields),
                    _ => {}
                }
            } else {
                entry.layout.get_or_init(|| self.lay_out(&entry.kind));
                stack.pop();
            }
        }
    }

    fn lay_out(&self, kind: &TypeKind) -> Option<Layout> {
        let part = |ty: Type| self.entries.get(ty.0).layout.get()?.as_ref();
        let target = &self.data_layout;
        let float = |bits| (bits, target.float_align(bits), false);
        let mut offsets = Vec::new();
        let (bits, align, scalable) = match *kind {
            TypeKind::Int(bits) => (bits.into(), target.int_align(bits.into()), false),
            TypeKind::Float(bits) => float(bits.into()),
            TypeKind::BFloat => float(16),
            TypeKind::PpcFp128 => float(128),
            TypeKind::Pointer(space) => {
                (target.pointer_bits(space).into(), target.pointer_align(space), false)
            }
            TypeKind::Array { element, len } => {
                let element = part(element)?;
                let align = Align { abi: element.align, preferred: element.preferred_align };
                (element.alloc_size.checked_mul(len)?.checked_mul(8)?, align, element.scalable)
            }
            TypeKind::Vector { element, len, scalable } => {
                let bits = part(element)?.bits.checked_mul(len.into())?;
                (bits, target.vector_align(bits), scalable)
            }
            TypeKind::Struct { ref fields, packed } => {
                let (mut size, mut widest, mut scalable) = (0u64, 1, false);
                for &field in fields {
                    let field = part(field)?;
                    let align = if packed { 1 } else { field.align };
                    size = size.checked_next_multiple_of(align)?;
                    offsets.push(size);
                    size = size.checked_add(field.alloc_size)?;
                    widest = widest.max(align);
                    scalable |= field.scalable;
                }
                let least = target.aggregate_align;
                let abi = if packed { 1 } else { widest.max(least.abi) };
                let align = Align { abi, preferred: widest.max(least.preferred) };
                (size.checked_next_multiple_of(widest)?.checked_mul(8)?, align, scalable)
            }
            _ => return None,
        };
        let store_size = bits.div_ceil(8);
        Some(Layout {
            bits,
            store_size,
            alloc_size: store_size.checked_next_multiple_of(align.abi)?,
            align: align.abi,
            preferred_align: align.preferred,
            scalable,
            offsets: offsets.into(),
        })
    }
}
