//! Attributes of functions, calls, parameters and results, decoded.

use bitflags::bitflags;

use crate::{Span, Type};

bitflags! {
    /// Whether memory may be read, written, both or neither.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct ModRef: u8 {
        /// It may be read.
        const READ = 1;
        /// It may be written.
        const WRITE = 2;
    }
}

/// The locations that `memory(...)` tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemoryKind {
    /// `argmem`.
    Argument,
    /// `inaccessiblemem`.
    Inaccessible,
    /// `errnomem`.
    Errno,
    /// Whatever has no name of its own.
    Other,
    /// `target_mem0`.
    Target0,
    /// `target_mem1`.
    Target1,
}

/// What a function may do to each [`MemoryKind`]. `&` intersects and `|` unites.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryEffects(u16);

impl MemoryEffects {
    /// Touches nothing.
    pub const NONE: Self = Self(0);
    /// May read and write anything.
    pub const ANY: Self = Self::everywhere(ModRef::all());

    /// The same `access` to every kind of memory.
    pub const fn everywhere(access: ModRef) -> Self {
        Self(0x555 * access.bits() as u16)
    }

    /// These effects, with those on `kind` replaced by `access`.
    pub const fn with(self, kind: MemoryKind, access: ModRef) -> Self {
        let shift = 2 * kind as u16;
        Self(self.0 & !(3 << shift) | (access.bits() as u16) << shift)
    }

    /// The effects on one kind of memory.
    #[inline]
    pub const fn on(self, kind: MemoryKind) -> ModRef {
        ModRef::from_bits_truncate((self.0 >> (2 * kind as u16)) as u8)
    }

    /// The effects on all memory together.
    #[inline]
    pub const fn overall(self) -> ModRef {
        ModRef::from_bits_truncate((self.0 & 0x555 != 0) as u8 | ((self.0 & 0xaaa != 0) as u8) << 1)
    }
}

impl Default for MemoryEffects {
    fn default() -> Self {
        Self::ANY
    }
}

impl std::ops::BitAnd for MemoryEffects {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl std::ops::BitOr for MemoryEffects {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

bitflags! {
    /// The attributes of a function or call that are either there or not.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct FnFlags: u32 {
        /// `nounwind`.
        const NOUNWIND = 1 << 0;
        /// `willreturn`.
        const WILLRETURN = 1 << 1;
        /// `nosync`.
        const NOSYNC = 1 << 2;
        /// `nofree`.
        const NOFREE = 1 << 3;
        /// `nocallback`.
        const NOCALLBACK = 1 << 4;
        /// `noreturn`.
        const NORETURN = 1 << 5;
        /// `norecurse`.
        const NORECURSE = 1 << 6;
        /// `returns_twice`.
        const RETURNS_TWICE = 1 << 7;
        /// `convergent`.
        const CONVERGENT = 1 << 8;
        /// `speculatable`.
        const SPECULATABLE = 1 << 9;
        /// `mustprogress`.
        const MUSTPROGRESS = 1 << 10;
        /// `builtin`.
        const BUILTIN = 1 << 11;
        /// `nobuiltin`.
        const NOBUILTIN = 1 << 12;
        /// `optnone`.
        const OPTNONE = 1 << 13;
        /// `noinline`.
        const NOINLINE = 1 << 14;
        /// `naked`.
        const NAKED = 1 << 15;
        /// `cold`.
        const COLD = 1 << 16;
        /// `nomerge`.
        const NOMERGE = 1 << 17;
        /// `noduplicate`.
        const NODUPLICATE = 1 << 18;
        /// `strictfp`.
        const STRICTFP = 1 << 19;
        /// `presplitcoroutine`.
        const PRESPLITCOROUTINE = 1 << 20;
        /// `null_pointer_is_valid`.
        const NULL_POINTER_IS_VALID = 1 << 21;
        /// `"no-builtins"`.
        const NO_BUILTINS = 1 << 22;
        /// Some `"no-builtin-NAME"`: see [`Module::string_attrs`](crate::Module::string_attrs).
        const SOME_NO_BUILTIN = 1 << 23;
        /// Any of the `sanitize_*` attributes.
        const SANITIZED = 1 << 24;
        /// `noimplicitfloat`.
        const NOIMPLICITFLOAT = 1 << 25;
        /// An attribute such as `"bss-section"`, which `#pragma clang section` gives.
        const SECTION = 1 << 26;
        /// `ssp`, but not `sspstrong` or `sspreq`.
        const SSP = 1 << 27;
    }

    /// The parts of `allockind(...)`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct AllocKind: u8 {
        /// `alloc`.
        const ALLOC = 1 << 0;
        /// `realloc`.
        const REALLOC = 1 << 1;
        /// `free`.
        const FREE = 1 << 2;
        /// `uninitialized`.
        const UNINITIALIZED = 1 << 3;
        /// `zeroed`.
        const ZEROED = 1 << 4;
        /// `aligned`.
        const ALIGNED = 1 << 5;
    }

    /// The attributes of a parameter or result that are either there or not.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ParamFlags: u32 {
        /// `noalias`.
        const NOALIAS = 1 << 0;
        /// `nonnull`.
        const NONNULL = 1 << 1;
        /// `noundef`.
        const NOUNDEF = 1 << 2;
        /// `readnone`.
        const READNONE = 1 << 3;
        /// `readonly`.
        const READONLY = 1 << 4;
        /// `writeonly`.
        const WRITEONLY = 1 << 5;
        /// `returned`.
        const RETURNED = 1 << 6;
        /// `nofree`.
        const NOFREE = 1 << 7;
        /// `writable`.
        const WRITABLE = 1 << 8;
        /// `dead_on_unwind`.
        const DEAD_ON_UNWIND = 1 << 9;
        /// `dead_on_return`.
        const DEAD_ON_RETURN = 1 << 10;
        /// `byval`.
        const BYVAL = 1 << 11;
        /// `byref`.
        const BYREF = 1 << 12;
        /// `sret`.
        const SRET = 1 << 13;
        /// `inalloca`.
        const INALLOCA = 1 << 14;
        /// `preallocated`.
        const PREALLOCATED = 1 << 15;
        /// `elementtype`.
        const ELEMENTTYPE = 1 << 16;
        /// `allocptr`.
        const ALLOCPTR = 1 << 17;
        /// `allocalign`.
        const ALLOCALIGN = 1 << 18;
        /// `immarg`.
        const IMMARG = 1 << 19;
        /// `swifterror`.
        const SWIFTERROR = 1 << 20;
        /// `nest`.
        const NEST = 1 << 21;
        /// `dereferenceable_or_null`.
        const DEREFERENCEABLE_OR_NULL = 1 << 22;
        /// `range`: see [`Module::range`](crate::Module::range).
        const RANGE = 1 << 23;
        /// `initializes`.
        const INITIALIZES = 1 << 24;
        /// `nofpclass`.
        const NOFPCLASS = 1 << 25;
    }

    /// The parts of a pointer that can be captured.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct CaptureParts: u8 {
        /// `address_is_null`.
        const ADDRESS_IS_NULL = 1;
        /// `address`, which includes whether it is null.
        const ADDRESS = 3;
        /// `read_provenance`.
        const READ_PROVENANCE = 4;
        /// `provenance`, which includes the right to read.
        const PROVENANCE = 12;
    }
}

/// What `captures(...)` allows. Without the attribute, everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Captures {
    /// What may be captured through the returned value.
    pub returned: CaptureParts,
    /// What may be captured in any other way.
    pub other: CaptureParts,
}

impl Captures {
    /// `captures(none)`, once spelled `nocapture`.
    pub const NONE: Self = Self { returned: CaptureParts::empty(), other: CaptureParts::empty() };
    /// No promise.
    pub const ALL: Self = Self { returned: CaptureParts::all(), other: CaptureParts::all() };
}

impl Default for Captures {
    fn default() -> Self {
        Self::ALL
    }
}

/// The attributes written on one function or one call, its `#N` groups included.
#[derive(Clone, Copy, Debug, Default)]
pub struct FnAttrs {
    /// The plain attributes.
    pub flags: FnFlags,
    /// `memory(...)`, or its old spellings such as `readonly` and `argmemonly`.
    pub memory: MemoryEffects,
    /// `allockind(...)`.
    pub alloc_kind: AllocKind,
    /// `allocsize(size, count)`: the positions of the arguments whose product is the size.
    pub alloc_size: Option<(u8, Option<u8>)>,
    pub(crate) span: Span,
}

/// The attributes written on one parameter, argument or result.
#[derive(Clone, Copy, Debug, Default)]
pub struct ParamAttrs {
    /// The plain attributes.
    pub flags: ParamFlags,
    /// `captures(...)`.
    pub captures: Captures,
    pub(crate) align_log2: u8,
    pub(crate) is_changed: bool,
    pub(crate) dereferenceable: u32,
    pub(crate) pointee: Option<Type>,
    pub(crate) span: Span,
}

impl ParamAttrs {
    /// `align`, in bytes: 1 without it.
    #[inline]
    pub fn align(&self) -> u64 {
        1 << self.align_log2
    }

    /// `dereferenceable`, in bytes and capped at `u32::MAX`: 0 without it.
    #[inline]
    pub fn dereferenceable(&self) -> u64 {
        self.dereferenceable.into()
    }

    /// The type in `byval`, `byref`, `sret`, `inalloca`, `preallocated` or `elementtype`.
    #[inline]
    pub fn pointee(&self) -> Option<Type> {
        self.pointee
    }
}
