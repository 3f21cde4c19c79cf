//! Which buckets a write is filed in, and which of them a query must search.
//!
//! Writes to the query's own objects are found by their bytes. Writes through other pointers are
//! found by the kind of memory, the alias class and the type tag. The buckets that are searched may
//! hold writes that do not alias, because each one found is tested. Soundness needs only that
//! together they hold every write that does.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::Context;
use super::def_sets::{Bucket, DefSets};
use super::extents::{Extents, Ranges};
use crate::alias::base::Base;
use crate::alias::captures::CaptureKind;
use crate::alias::{
    Aliases, Classes, Crossing, Extent, Footprint, Place, Probe, Root, SymbolicPart, Visibility,
};
use crate::entity::Table;
use crate::graph::Access;
use crate::handles::{Class, Tag};
use crate::model::offsets::Bytes;
use crate::model::sets::Member;
use crate::model::{Host, Position, Spaces};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Key {
    /// By a call whose summary lists few globals, this among them.
    Listed(Member),
    /// Through the address of this global.
    Named(Member),
    Kind(Kind, Spaces, Tagged),
}

/// The kinds of write that a query may have to search although they are to other objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Kind {
    /// Through an opaque pointer, or to all shared memory.
    Unknown,
    /// Through a parameter, which cannot lead to the function's own objects.
    Parameter,
    /// To known objects that escape.
    Exposed,
    /// To globals whose address never escapes, and to what they hold.
    Private,
    /// To a summary's long list of globals.
    Lists,
    /// To anything.
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Tagged {
    Any,
    Untagged,
    Exactly(Tag),
    /// With a descendant of this tag.
    Below(Tag),
    /// In this alias class, whatever its tag.
    InClass(Class),
    /// In no single alias class.
    Unclassed,
}

/// The writes that a search may pass over because another stream covers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Covered {
    Nothing,
    Base(Base),
    /// The bounded writes at a constant offset from this address.
    Address(SymbolicPart),
}

/// A bucket to search, from a position on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stream {
    pub bucket: Bucket,
    pub covered: Covered,
    pub first: Position,
}

pub(super) type Streams = SmallVec<[Stream; 8]>;

const START: Position = (0, 0);
const NEVER: Position = (u32::MAX, 0);

/// A variable offset that ranges wider than this counts as unbounded.
const MAX_SWEEP: i64 = 1 << 12;
/// Deeper tags are filed under their ancestor at this depth.
const MAX_TAG_DEPTH: usize = 8;
/// Longer lists of globals are not filed one by one.
const MAX_LISTED: usize = 4;

/// The writes on one base.
#[derive(Clone, Copy, Debug, Default)]
struct OnBase {
    /// Those that have it as a root and lie within known bounds, and the others that do.
    bounded: Option<Bucket>,
    unbounded: Option<Bucket>,
    /// Those at a constant offset from the base.
    symbolic: Ranges,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Buckets {
    pub sets: DefSets,
    by_key: HashMap<Key, Bucket>,
    by_base: Table<Base, OnBase>,
    /// The writes at a constant offset from an address with variables.
    by_address: HashMap<SymbolicPart, Ranges>,
    extents: Extents,
    kinds: BTreeSet<(Kind, Spaces)>,
    /// Only the tags under this root are filed. A write with any other counts as untagged.
    tag_root: Option<Tag>,
    /// Writes are filed by alias class too. Most hosts have none, and need not pay for it.
    pub files_classes: bool,
}

/// Each root of `extent`, with the bytes counted from it if they are narrowly bounded.
fn on_roots(
    aliases: &Aliases,
    extent: &Extent,
) -> Option<impl Iterator<Item = (Base, Option<Bytes>)>> {
    let length = |bytes: Bytes| bytes.end - bytes.start;
    Some(aliases.addresses.candidates(extent.address.base)?.map(move |candidate| {
        let hull = aliases.hull(extent, candidate);
        let is_narrow = hull.is_bounded() && length(hull) - length(extent.bytes) <= MAX_SWEEP;
        (candidate.root, is_narrow.then_some(hull))
    }))
}

impl Buckets {
    /// `tag` and its ancestors, from the root down, if it is in the tree that is filed.
    fn tag_path(&mut self, host: &impl Host, tag: Option<Tag>) -> Option<SmallVec<[Tag; 8]>> {
        let mut tag_path: SmallVec<[Tag; 8]> =
            core::iter::successors(tag, |&tag| host.tag_parent(tag)).collect();
        tag_path.reverse();
        tag_path.truncate(MAX_TAG_DEPTH);
        let root = *tag_path.first()?;
        (*self.tag_root.get_or_insert(root) == root).then_some(tag_path)
    }

    /// The buckets for a def with this footprint.
    pub fn file<H: Host>(
        &mut self,
        cx: &Context<H>,
        aliases: &Aliases,
        footprint: &Footprint,
        out: &mut Vec<Bucket>,
    ) {
        let mut kinds = SmallVec::<[(Kind, Spaces); 4]>::new();
        for item in aliases.items(footprint).iter().filter(|item| item.mode.writes()) {
            let mut kind = |kind| kinds.push((kind, item.spaces));
            match &item.place {
                Place::Shared => kind(Kind::Unknown),
                Place::All => kind(Kind::All),
                &Place::Globals(set) => {
                    match cx.summaries.and_then(|known| known.sets.few(set, MAX_LISTED)) {
                        Some(listed) => {
                            out.extend(listed.map(|held| self.bucket(Key::Listed(held))));
                            kind(Kind::Private);
                            if cx.summaries.is_some_and(|known| known.sets.has_exposed(set)) {
                                kind(Kind::Exposed);
                            }
                        }
                        None => kind(Kind::Lists),
                    }
                }
                Place::At(extent) => {
                    let Some(roots) = on_roots(aliases, extent) else {
                        kind(Kind::All);
                        continue;
                    };
                    for (root, hull) in roots {
                        let OnBase { bounded, unbounded, .. } = self.by_base.entry(root);
                        let bucket = if hull.is_some() { bounded } else { unbounded };
                        out.push(*bucket.get_or_insert_with(|| self.sets.new_bucket()));
                        out.extend(hull.map(|hull| self.extent((root, None), hull)));
                        if let Root::Global(symbol, _) = aliases.root(root) {
                            out.push(self.bucket(Key::Named(Member::Global(symbol))));
                        }
                        match aliases.visibility(root) {
                            _ if aliases.root(root) == Root::Parameter => kind(Kind::Parameter),
                            Some(Visibility::Unknown) => kind(Kind::Unknown),
                            Some(Visibility::Exposed | Visibility::Stored) => kind(Kind::Exposed),
                            Some(Visibility::Private) => kind(Kind::Private),
                            Some(Visibility::Hidden) | None => {}
                        }
                    }
                    let is_root = |&((base, sum), _): &(SymbolicPart, _)| {
                        sum.is_none() && aliases.root(base) != Root::PhiOrSelect
                    };
                    out.extend(
                        extent
                            .symbolic_range()
                            .filter(|on| !is_root(on))
                            .map(|(symbolic, bytes)| self.extent(symbolic, bytes)),
                    );
                }
            }
        }
        if kinds.is_empty() {
            return;
        }
        let tag_path = self.tag_path(cx.host, footprint.tag).unwrap_or_default();
        let own = tag_path.last().map_or(Tagged::Untagged, |&tag| Tagged::Exactly(tag));
        let by_class = self.files_classes.then_some(match footprint.classes.written {
            Classes::One(class) => Tagged::InClass(class),
            _ => Tagged::Unclassed,
        });
        for (kind, spaces) in kinds {
            self.kinds.insert((kind, spaces));
            let above = tag_path.iter().rev().skip(1).map(|&tag| Tagged::Below(tag));
            let tagged = above.chain([own, Tagged::Any]).chain(by_class);
            out.extend(tagged.map(|tagged| self.bucket(Key::Kind(kind, spaces, tagged))));
        }
    }

    fn bucket(&mut self, key: Key) -> Bucket {
        *self.by_key.entry(key).or_insert_with(|| self.sets.new_bucket())
    }

    fn extent(&mut self, symbolic: SymbolicPart, bytes: Bytes) -> Bucket {
        let symbolic = match symbolic {
            (base, None) => &mut self.by_base.entry(base).symbolic,
            symbolic => self.by_address.entry(symbolic).or_default(),
        };
        self.extents.bucket(symbolic, bytes, || self.sets.new_bucket())
    }

    /// The defs that write to the object `root`.
    pub fn defs_on(&self, root: Base) -> impl Iterator<Item = Access> {
        let OnBase { bounded, unbounded, .. } = self.on_base(root);
        let buckets = bounded.into_iter().chain(unbounded);
        buckets.flat_map(|bucket| self.sets.backwards(bucket, START..NEVER)).map(|(_, def)| def)
    }

    fn on_base(&self, base: Base) -> OnBase {
        self.by_base.get(base).copied().unwrap_or_default()
    }

    /// Adds the buckets of the extents on `symbolic` that meet `bytes`, unless they are too many.
    fn meeting(&self, symbolic: SymbolicPart, bytes: Bytes, streams: &mut Streams) -> bool {
        let symbolic = match symbolic {
            (base, None) => self.on_base(base).symbolic,
            symbolic => self.by_address.get(&symbolic).copied().unwrap_or_default(),
        };
        let start = streams.len();
        let are_few = self.extents.meeting(symbolic, bytes, |bucket| {
            streams.push(Stream { bucket, covered: Covered::Nothing, first: START });
        });
        if !are_few {
            streams.truncate(start);
        }
        are_few
    }

    /// The streams that hold every write that may alias `probe`.
    pub fn streams<H: Host>(
        &mut self,
        cx: &Context<H>,
        aliases: &Aliases,
        probe: &Probe,
        crossing: &Crossing,
    ) -> Streams {
        use Kind::{All, Exposed, Lists, Parameter, Private, Unknown};
        let mut streams = Streams::new();
        // For each kind, the first position at which it matters.
        let mut firsts = [NEVER; 6];
        let mut want = |kinds: &[Kind], first: Position| {
            kinds.iter().for_each(|&kind| firsts[kind as usize] = firsts[kind as usize].min(first));
        };
        let mut covered = Covered::Nothing;
        let mut wants_locals = false;
        match &probe.item.place {
            Place::Shared => want(&[All, Unknown, Parameter, Exposed, Lists], START),
            &Place::Globals(set) => {
                let sets = cx.summaries.map(|known| &known.sets);
                match sets
                    .filter(|sets| !sets.has_pointee(set))
                    .and_then(|sets| sets.few(set, MAX_LISTED))
                {
                    Some(listed) => {
                        let is_exposed = sets.is_some_and(|sets| sets.has_exposed(set));
                        want(&[All, Lists], START);
                        want(if is_exposed { &[Unknown, Parameter] } else { &[] }, START);
                        let keys = listed.flat_map(|held| [Key::Listed(held), Key::Named(held)]);
                        streams.extend(keys.filter_map(|key| self.stream(key, covered, START)));
                    }
                    None => want(&[All, Unknown, Parameter, Exposed, Private, Lists], START),
                }
            }
            Place::All => wants_locals = true,
            Place::At(extent) => match on_roots(aliases, extent) {
                None => wants_locals = true,
                Some(roots) => {
                    // Two iterations of one phi or select may pick different roots.
                    let base = extent.address.base;
                    let value = aliases
                        .addresses
                        .phi_or_select(base)
                        .and(aliases.addresses.bases[base].value);
                    if value.is_none_or(|value| aliases.is_invariant(cx, crossing, value)) {
                        covered = Covered::Base(base);
                    }
                    self.own_streams(cx, aliases, extent, crossing, &mut streams);
                    for (root, _) in roots {
                        let mut listed = |held| {
                            streams.extend(self.stream(Key::Listed(held), Covered::Nothing, START))
                        };
                        match aliases.root(root) {
                            Root::Inert => continue,
                            Root::Opaque | Root::Parameter | Root::PhiOrSelect => {
                                want(&[Unknown, Parameter, Exposed, Lists], START)
                            }
                            Root::Global(symbol, is_exposed) => {
                                listed(Member::Global(symbol));
                                want(&[Lists], START);
                                want(if is_exposed { &[Unknown, Parameter] } else { &[] }, START);
                            }
                            Root::Pointee(_) => want(&[Private, Exposed, Lists], START),
                            Root::Local if aliases.captures.ever(root, CaptureKind::Read) => {
                                want(&[Unknown], aliases.captures.first(cx, root));
                                let may_be_pointee =
                                    cx.summaries.is_some() && aliases.may_be_pointee(root);
                                want(if may_be_pointee { &[Private, Lists] } else { &[] }, START);
                            }
                            Root::Local => {}
                        }
                        want(&[All], START);
                    }
                }
            },
        }
        if wants_locals {
            return [Stream { bucket: Bucket::EVERY, covered, first: START }].into_iter().collect();
        }

        let is_wanted = |&(kind, spaces): &(Kind, Spaces)| {
            firsts[kind as usize] < NEVER && spaces.meets(probe.item.spaces)
        };
        if !self.kinds.iter().any(is_wanted) {
            return streams;
        }
        let tagged: SmallVec<[Tagged; 10]> =
            match (probe.classes, self.tag_path(cx.host, probe.tag)) {
                (Classes::One(class), _) if self.files_classes => {
                    [Tagged::InClass(class), Tagged::Unclassed].into_iter().collect()
                }
                (_, Some(tag_path)) => {
                    let below = tag_path.last().map(|&tag| Tagged::Below(tag));
                    tag_path
                        .into_iter()
                        .map(Tagged::Exactly)
                        .chain(below)
                        .chain([Tagged::Untagged])
                        .collect()
                }
                (_, None) => [Tagged::Any].into_iter().collect(),
            };
        for (kind, spaces) in self.kinds.iter().copied().filter(is_wanted) {
            let keys = tagged.iter().map(|&tagged| Key::Kind(kind, spaces, tagged));
            streams.extend(keys.filter_map(|key| self.stream(key, covered, firsts[kind as usize])));
        }
        streams
    }

    /// The streams for writes that share a root with `extent`.
    fn own_streams<H: Host>(
        &self,
        cx: &Context<H>,
        aliases: &Aliases,
        extent: &Extent,
        crossing: &Crossing,
        streams: &mut Streams,
    ) {
        let addresses = &aliases.addresses;
        let is_same = |base: Base| {
            addresses.bases[base]
                .value
                .is_some_and(|value| aliases.is_invariant(cx, crossing, value))
        };
        let mut covered = Covered::Nothing;
        if let Some((symbolic, bytes)) = extent.symbolic_range()
            && is_same(symbolic.0)
            && addresses
                .multiples(symbolic.1)
                .iter()
                .all(|multiple| aliases.is_invariant(cx, crossing, multiple.variable.value))
            && self.meeting(symbolic, bytes, streams)
        {
            covered = Covered::Address(symbolic);
        }
        for (root, hull) in on_roots(aliases, extent).into_iter().flatten() {
            let is_done = covered == Covered::Address((root, None))
                || hull
                    .is_some_and(|hull| is_same(root) && self.meeting((root, None), hull, streams));
            let OnBase { bounded, unbounded, .. } = self.on_base(root);
            for bucket in [bounded.filter(|_| !is_done), unbounded].into_iter().flatten() {
                streams.push(Stream { bucket, covered, first: START });
            }
        }
    }

    fn stream(&self, key: Key, covered: Covered, first: Position) -> Option<Stream> {
        self.by_key.get(&key).map(|&bucket| Stream { bucket, covered, first })
    }
}
