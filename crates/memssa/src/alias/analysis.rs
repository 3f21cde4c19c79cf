//! The alias rules by themselves, for a client that needs no Memory SSA.

use super::captures::{CaptureKind, ProgramPoint};
use super::{Aliases, Context, Crossing, DecomposedLocation, Place};
use crate::handles::{Block, Inst};
use crate::model::{Host, Location, Mode, Model, Record};

/// How two locations relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AliasResult {
    /// They share no byte that anything writes.
    NoAlias,
    /// They may share a byte.
    MayAlias,
    /// They are the very same bytes.
    MustAlias,
}

/// The description of one function, and what the alias rules have decoded of it.
///
/// It builds no graph and follows no edits: after one, [`rebuild`](Self::rebuild) it. A
/// [`MemorySsa`](crate::MemorySsa) has one of its own, which its walker lends out.
#[derive(Clone, Debug, Default)]
pub struct AliasAnalysis {
    model: Model,
    aliases: Aliases,
}

impl AliasAnalysis {
    /// Describes a function.
    #[must_use]
    pub fn new(host: &impl Host) -> Self {
        let mut analysis = Self::default();
        analysis.rebuild(host);
        analysis
    }

    /// Starts again with any function, keeping the buffers.
    pub fn rebuild(&mut self, host: &impl Host) {
        self.model.rebuild(host);
        self.aliases.clear();
    }

    /// The way to ask questions. `host` must be the function that was described.
    pub fn queries<'a, H: Host>(&'a mut self, host: &'a H) -> AliasQueries<'a, H> {
        AliasQueries { cx: Context::new(host, &self.model), aliases: &mut self.aliases }
    }
}

/// Questions about locations and instructions.
///
/// Values that both sides of a question use are taken to be equal, so they must be from one
/// iteration of each cycle. Where that is not so, `across` names the entry of the outermost cycle
/// whose back edge may lie between the two.
pub struct AliasQueries<'a, H> {
    pub(crate) cx: Context<'a, H>,
    pub(crate) aliases: &'a mut Aliases,
}

impl<H: Host> AliasQueries<'_, H> {
    /// How two locations relate. Type tags and scopes play no part.
    pub fn alias(&mut self, first: Location, second: Location) -> AliasResult {
        let (ours, theirs) = (self.decompose(first), self.decompose(second));
        if !first.spaces.meets(second.spaces) || !self.may_overlap(&ours, &theirs) {
            AliasResult::NoAlias
        } else if ours.offset_of(&theirs).and(theirs.offset_of(&ours)).is_some() {
            AliasResult::MustAlias
        } else {
            AliasResult::MayAlias
        }
    }

    /// Whether `inst` may read or write `location`. Type tags and scopes play no part.
    pub fn mod_ref(&mut self, inst: Inst, location: Location, across: Option<Block>) -> Mode {
        let location = self.decompose(location);
        let only_if = |holds, mode| if holds { mode } else { Mode::NONE };
        only_if(self.touches(inst, &location, Mode::BOTH, Mode::READ, across), Mode::READ)
            | only_if(self.touches(inst, &location, Mode::BOTH, Mode::WRITE, across), Mode::WRITE)
    }

    /// Whether two decomposed locations can share a byte, whatever their spaces.
    pub fn may_overlap(&self, first: &DecomposedLocation, second: &DecomposedLocation) -> bool {
        let places = [first, second].map(|it| Place::At(self.extent(it)));
        let sides = places.each_ref().map(|place| (place, (CaptureKind::Read, ProgramPoint::Ever)));
        self.aliases.places(&self.cx, sides[0], sides[1], &Crossing::default()).is_some()
    }

    /// Whether `inst` may write a byte of `location`.
    pub fn may_write(
        &mut self,
        inst: Inst,
        location: &DecomposedLocation,
        across: Option<Block>,
    ) -> bool {
        self.touches(inst, &location.without_tag(), Mode::READ, Mode::WRITE, across)
    }

    /// Whether `inst` may read or publish what an earlier write put into `location`.
    pub fn may_read(
        &mut self,
        inst: Inst,
        location: &DecomposedLocation,
        across: Option<Block>,
    ) -> bool {
        // Programs pun types through one pointer, whatever their tags say.
        let base = self.extent(location).address.base;
        let is_punned = self.access(inst).is_some_and(|record| {
            let footprint = self.aliases.footprint(&self.cx, record);
            let mut places = self.aliases.items(&footprint).iter().map(|item| item.place);
            places.any(|place| matches!(place, Place::At(extent) if extent.address.base == base))
        });
        let location = if is_punned { location.without_tag() } else { *location };
        self.touches(inst, &location, Mode::WRITE, Mode::READ, across)
    }

    /// Whether `inst` does what is `wanted` to bytes on which another access does `mode`.
    #[inline]
    fn touches(
        &mut self,
        inst: Inst,
        location: &DecomposedLocation,
        mode: Mode,
        wanted: Mode,
        across: Option<Block>,
    ) -> bool {
        let Some(record) = self.access(inst) else { return false };
        let (footprint, probe) =
            (self.aliases.footprint(&self.cx, record), self.probe(location, mode));
        let (other, crossing) = ((record, &footprint), Crossing::at(across));
        match wanted {
            Mode::READ => self.aliases.reads(&self.cx, &probe, other, &crossing),
            _ => self.aliases.conflict(&self.cx, &probe, other, &crossing, wanted).is_some(),
        }
    }

    #[inline]
    pub(super) fn access(&self, inst: Inst) -> Option<Record> {
        self.cx.model.ordered(inst)
    }
}
