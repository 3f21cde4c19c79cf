//! What an access touches, in decoded form.

use super::address::Address;
use super::base::Base;
use super::captures::Power;
use super::spread::{Bytes, FAR, Spread};
use super::sums::Sum;
use super::{Aliases, Context, Root};
use crate::effects::{Location, Mode, Size, Spaces};
use crate::entity::Run;
use crate::graph::Access;
use crate::host::{Host, Mark, Tag};
use crate::summary::Globals;

/// Some bytes around an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Extent {
    pub address: Address,
    pub bytes: Bytes,
    /// All of the bytes are touched.
    pub is_exact: bool,
}

/// An address without its constant part.
pub(crate) type Line = (Base, Option<Sum>);

impl Extent {
    /// Any bytes of the object that `base` points into.
    pub fn anywhere(base: Base) -> Self {
        Self { address: Address::of(base), bytes: Bytes::ALL, is_exact: false }
    }

    /// The bytes counted from the line, if they are bounded.
    #[inline]
    pub fn on_line(&self) -> Option<(Line, Bytes)> {
        let (address, bytes) = (self.address, self.bytes.swept(Spread::at(self.address.offset)));
        bytes.is_bounded().then_some(((address.base, address.sum), bytes))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    At(Extent),
    /// What has escaped. That leaves out the globals whose address never does.
    Shared,
    Globals(Globals),
    All,
}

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

    pub tag: Option<Tag>,
    pub mark: Option<Mark>,
    /// It lists reads too. Most defs are only walked past, and need not.
    pub(super) is_whole: bool,
    pub fence: bool,
    pub invariant: bool,
    pub has_group: bool,
    /// It is a release, or a call that may hold one.
    pub publishes: bool,
}

/// A hash of the objects that a place may lie in. Places without a common bit never conflict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Signature(u64);

impl Signature {
    /// One bit for each object that escapes, modulo their number.
    const EXPOSED: u64 = (1 << 16) - 1;
    const PRIVATE_GLOBALS: u64 = 1 << 16;
    const FIRST_PRIVATE: usize = 17;

    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    #[inline]
    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Location {
    /// The bytes that the location may cover, counted from its pointer.
    #[inline]
    pub(crate) fn bytes(&self) -> Bytes {
        let start = self.offset;
        match self.size {
            _ if start.unsigned_abs() >= FAR as u64 / 2 => Bytes::ALL,
            Size::Exactly(size) | Size::AtMost(size) if size < FAR as u64 / 2 => {
                Bytes { start, end: start + size as i64 }
            }
            Size::Anywhere => Bytes::ALL,
            _ => Bytes { start, end: FAR },
        }
    }
}

impl Aliases {
    /// The footprint of a def or use.
    #[inline]
    pub fn footprint<H: Host>(&mut self, cx: &Context<H>, access: Access) -> Footprint {
        match self.known_footprint(access) {
            Some(known) if known.is_whole => *known,
            _ => self.describe(cx, access, Mode::BOTH),
        }
    }

    /// The signature of what `def` writes. Its footprint is known afterwards, but may lack reads.
    #[inline]
    pub fn writes<H: Host>(&mut self, cx: &Context<H>, def: Access) -> Signature {
        match self.known_footprint(def) {
            Some(known) => known.writes,
            None => self.describe(cx, def, Mode::WRITE).writes,
        }
    }

    #[inline]
    pub fn known_footprint(&self, access: Access) -> Option<&Footprint> {
        self.footprints.get_ref(access)
    }

    #[inline]
    pub fn items(&self, footprint: &Footprint) -> &[Item] {
        &self.items[footprint.items.range()]
    }

    /// Forgets a footprint, and tells whether most of the space now holds forgotten ones.
    pub fn forget(&mut self, access: Access) -> bool {
        self.garbage += self.known_footprint(access).map_or(0, |known| known.items.range().len());
        self.footprints.remove(access);
        self.garbage > 1 << 16 && self.garbage > self.items.len() / 8 * 7
    }

    #[inline(always)]
    pub fn signature(&self, place: &Place) -> Signature {
        Signature(match *place {
            Place::At(Extent { address: Address { base, .. }, .. }) => match self.root(base) {
                Root::Parameter | Root::Opaque => Signature::EXPOSED,
                Root::Choice => self.choice_bits(base),
                _ => self.root_bits(base),
            },
            Place::Shared => Signature::EXPOSED,
            Place::Globals(_) => Signature::EXPOSED | Signature::PRIVATE_GLOBALS,
            Place::All => u64::MAX,
        })
    }

    #[inline(never)]
    fn choice_bits(&self, base: Base) -> u64 {
        let Some(candidates) = self.addresses.candidates(base) else { return u64::MAX };
        candidates.fold(0, |all, candidate| all | self.root_bits(candidate.root))
    }

    #[inline]
    fn root_bits(&self, root: Base) -> u64 {
        let exposed = 1 << (root.index() % 16);
        match self.root(root) {
            Root::Inert => 0,
            Root::Local => match self.captures.peak(root) {
                Some(Power::Write) => exposed | Signature::PRIVATE_GLOBALS,
                Some(Power::Read) => exposed,
                _ => {
                    1 << (Signature::FIRST_PRIVATE + root.index() % (64 - Signature::FIRST_PRIVATE))
                }
            },
            Root::Global(_, true) => exposed,
            Root::Global(_, false) | Root::Held(_) => Signature::PRIVATE_GLOBALS,
            Root::Parameter | Root::Opaque | Root::Choice => Signature::EXPOSED,
        }
    }
}
