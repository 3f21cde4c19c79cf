//! The footprint of an access: the places that it reads and writes, in decoded form.
//!
//! Each place has a 64-bit signature of the objects that it may lie in. Two places that can share an
//! object always share a bit, so a test that finds no common bit can stop there.

use super::address::Address;
use super::base::Base;
use super::captures::CaptureKind;
use super::sums::Sum;
use super::{Aliases, Classes, Context, Probe, Root};
use crate::entity::Run;
use crate::handles::Tag;
use crate::model::offsets::{Bytes, StridedInterval};
use crate::model::sets::MemberSet;
use crate::model::{Host, Mode, Record, ScopeInfo, Spaces};

/// Some bytes around an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Extent {
    pub address: Address,
    pub bytes: Bytes,
    /// All of the bytes are touched.
    pub is_exact: bool,
}

/// An address without its constant offset: the base, and the sum of scaled variables.
pub(crate) type SymbolicPart = (Base, Option<Sum>);

impl Extent {
    /// Any bytes of the object that `base` points into.
    pub fn anywhere(base: Base) -> Self {
        Self { address: Address::of(base), bytes: Bytes::ALL, is_exact: false }
    }

    /// The bytes counted from the symbolic part of the address, if they are bounded.
    #[inline]
    pub fn symbolic_range(&self) -> Option<(SymbolicPart, Bytes)> {
        let (address, bytes) =
            (self.address, self.bytes.swept(StridedInterval::at(self.address.offset)));
        bytes.is_bounded().then_some(((address.base, address.sum), bytes))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    At(Extent),
    /// All that has escaped. That leaves out the globals whose address never does.
    Shared,
    Globals(MemberSet),
    All,
}

/// One place that an access reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Item {
    pub place: Place,
    pub spaces: Spaces,
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Footprint {
    pub(super) items: Run,
    /// The signature of what it writes.
    pub writes: Signature,
    pub classes: ClassesByMode,
    pub tag: Option<Tag>,
    pub scopes: Option<ScopeInfo>,
    /// It lists the reads too. Most defs are only walked past, and then their writes are enough.
    pub(super) is_whole: bool,
    pub fence: bool,
    pub invariant: bool,
    pub has_group: bool,
    /// It is a release, or a call that may hold one.
    pub publishes: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ClassesByMode {
    pub touched: Classes,
    pub written: Classes,
}

impl ClassesByMode {
    pub const ANY: Self = Self::all(Classes::Any);

    pub const fn all(classes: Classes) -> Self {
        Self { touched: classes, written: classes }
    }

    /// The classes of the bytes to which `mode` is done.
    #[inline]
    pub fn of(self, mode: Mode) -> Classes {
        if mode.reads() { self.touched } else { self.written }
    }
}

/// How an object can be reached other than through its own address. Signatures and the buckets of
/// the index both derive from this, and the exact test is checked against it in debug builds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Visibility {
    /// A local object that never escapes.
    Hidden,
    /// A known object that unknown pointers may point to.
    Exposed,
    /// The same, and a private global may hold its address too.
    Stored,
    /// A global whose address never escapes, or an allocation that only such a global holds.
    Private,
    /// Any of the exposed objects.
    Unknown,
}

/// A hash of the objects that a place may lie in. Places without a common bit never conflict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Signature(u64);

impl Signature {
    /// One bit for each object that escapes, modulo their number.
    const EXPOSED: u64 = (1 << 16) - 1;
    const PRIVATE_GLOBALS: u64 = 1 << 16;
    const FIRST_HIDDEN: usize = 17;

    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    #[inline]
    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Aliases {
    /// The footprint of a def or use.
    #[inline]
    pub fn footprint<H: Host>(&mut self, cx: &Context<H>, access: Record) -> Footprint {
        match self.known_footprint(access) {
            Some(known) if known.is_whole => *known,
            _ => self.describe(cx, access, Mode::BOTH),
        }
    }

    /// The signature of what `def` writes. Its footprint is known afterwards, but may lack reads.
    #[inline]
    pub fn writes<H: Host>(&mut self, cx: &Context<H>, def: Record) -> Signature {
        match self.known_footprint(def) {
            Some(known) => known.writes,
            None => self.describe(cx, def, Mode::WRITE).writes,
        }
    }

    #[inline]
    pub fn known_footprint(&self, access: Record) -> Option<&Footprint> {
        self.footprints.get_ref(access)
    }

    #[inline]
    pub fn items(&self, footprint: &Footprint) -> &[Item] {
        &self.items[footprint.items.range()]
    }

    /// Forgets a footprint, and tells whether most of the space now holds forgotten ones.
    pub fn forget(&mut self, access: Record) -> bool {
        self.garbage += self.known_footprint(access).map_or(0, |known| known.items.range().len());
        self.footprints.remove(access);
        self.garbage > 1 << 16 && self.garbage > self.items.len() / 8 * 7
    }

    #[inline]
    pub fn signature_of_all(&self, probes: &[Probe]) -> Signature {
        probes.iter().fold(Signature::default(), |all, it| all.with(self.signature(&it.item.place)))
    }

    #[inline(always)]
    pub fn signature(&self, place: &Place) -> Signature {
        Signature(match *place {
            Place::At(Extent { address: Address { base, .. }, .. }) => match self.root(base) {
                Root::Parameter | Root::Opaque => Signature::EXPOSED,
                Root::PhiOrSelect => self.phi_bits(base),
                _ => self.root_bits(base),
            },
            Place::Shared => Signature::EXPOSED,
            Place::Globals(_) => Signature::EXPOSED | Signature::PRIVATE_GLOBALS,
            Place::All => u64::MAX,
        })
    }

    #[inline(never)]
    fn phi_bits(&self, base: Base) -> u64 {
        let Some(candidates) = self.addresses.candidates(base) else { return u64::MAX };
        candidates.fold(0, |all, candidate| all | self.root_bits(candidate.root))
    }

    #[inline]
    fn root_bits(&self, root: Base) -> u64 {
        let exposed = 1 << (root.index() % 16);
        match self.visibility(root) {
            None => 0,
            Some(Visibility::Hidden) => {
                1 << (Signature::FIRST_HIDDEN + root.index() % (64 - Signature::FIRST_HIDDEN))
            }
            Some(Visibility::Exposed) => exposed,
            Some(Visibility::Stored) => exposed | Signature::PRIVATE_GLOBALS,
            Some(Visibility::Private) => Signature::PRIVATE_GLOBALS,
            Some(Visibility::Unknown) => Signature::EXPOSED,
        }
    }

    /// Which other pointers can reach what `root` points to. `None` if that is never written.
    #[inline]
    pub fn visibility(&self, root: Base) -> Option<Visibility> {
        Some(match self.root(root) {
            Root::Inert => return None,
            Root::Local => match self.captures.peak(root) {
                Some(CaptureKind::Write) => Visibility::Stored,
                Some(CaptureKind::Read) => Visibility::Exposed,
                Some(CaptureKind::Later) | None => Visibility::Hidden,
            },
            Root::Global(_, true) => Visibility::Exposed,
            Root::Global(_, false) | Root::Pointee(_) => Visibility::Private,
            Root::Parameter | Root::Opaque | Root::PhiOrSelect => Visibility::Unknown,
        })
    }
}
