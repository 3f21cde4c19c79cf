//! Which sorted sets a write is filed in, and which of them a question must search.
//!
//! Writes on the question's own objects are found by their bytes. Those on other pointers are
//! found by class and type tag. Either way the sets may hold writes that do not alias, since each
//! find is tested, but between them they hold every write that does.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use hashbrown::HashMap;
use smallvec::SmallVec;

use super::extents::{Extents, OnLine};
use super::members::{Bucket, Members};
use crate::alias::base::Base;
use crate::alias::captures::Power;
use crate::alias::spread::Bytes;
use crate::alias::{Aliases, Context, Crossing, Extent, Footprint, Line, Place, Probe, Root};
use crate::effects::Spaces;
use crate::entity::Table;
use crate::graph::Position;
use crate::host::{Host, Tag};
use crate::summary::Held;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Key {
    /// By a call whose summary lists few globals, this among them.
    Listed(Held),
    /// Through the address of this global.
    Named(Held),
    Class(Class, Spaces, Tagged),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Class {
    /// Through an opaque pointer or a parameter, or to all shared memory.
    Wild,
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
    Anyhow,
    Never,
    Exactly(Tag),
    /// With a descendant of this tag.
    Below(Tag),
}

/// The writes that a search may pass over because another stream covers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Covered {
    Nothing,
    Base(Base),
    /// Those on this line that are bounded.
    Line(Line),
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
    /// Those on the base's own line.
    line: OnLine,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Buckets {
    pub members: Members,
    by_key: HashMap<Key, Bucket>,
    by_base: Table<Base, OnBase>,
    /// The lines that have variables.
    by_line: HashMap<Line, OnLine>,
    extents: Extents,
    classes: BTreeSet<(Class, Spaces)>,
    /// Tags of other trees than this one's are filed as none.
    tag_root: Option<Tag>,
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
    fn lineage(&mut self, host: &impl Host, tag: Option<Tag>) -> Option<SmallVec<[Tag; 8]>> {
        let mut lineage: SmallVec<[Tag; 8]> =
            core::iter::successors(tag, |&tag| host.tag_parent(tag)).collect();
        lineage.reverse();
        lineage.truncate(MAX_TAG_DEPTH);
        let root = *lineage.first()?;
        (*self.tag_root.get_or_insert(root) == root).then_some(lineage)
    }

    /// The buckets for a def with this footprint.
    pub fn file<H: Host>(
        &mut self,
        cx: &Context<H>,
        aliases: &Aliases,
        footprint: &Footprint,
        out: &mut Vec<Bucket>,
    ) {
        let mut classes = SmallVec::<[(Class, Spaces); 4]>::new();
        for item in aliases.items(footprint).iter().filter(|item| item.mode.writes()) {
            let mut class = |class| classes.push((class, item.spaces));
            match &item.place {
                Place::Shared => class(Class::Wild),
                Place::All => class(Class::All),
                &Place::Globals(set) => {
                    match cx.host.summaries().and_then(|known| known.sets.few(set, MAX_LISTED)) {
                        Some(listed) => {
                            out.extend(listed.map(|held| self.bucket(Key::Listed(held))));
                            class(Class::Private);
                            if cx.host.summaries().is_some_and(|known| known.sets.has_exposed(set))
                            {
                                class(Class::Exposed);
                            }
                        }
                        None => class(Class::Lists),
                    }
                }
                Place::At(extent) => {
                    let Some(roots) = on_roots(aliases, extent) else {
                        class(Class::All);
                        continue;
                    };
                    for (root, hull) in roots {
                        let OnBase { bounded, unbounded, .. } = self.by_base.entry(root);
                        let bucket = if hull.is_some() { bounded } else { unbounded };
                        out.push(*bucket.get_or_insert_with(|| self.members.new_bucket()));
                        out.extend(hull.map(|hull| self.extent((root, None), hull)));
                        if let Root::Global(symbol, _) = aliases.root(root) {
                            out.push(self.bucket(Key::Named(Held::Itself(symbol))));
                        }
                        match aliases.root(root) {
                            Root::Opaque | Root::Parameter | Root::Choice => class(Class::Wild),
                            Root::Global(_, true) => class(Class::Exposed),
                            Root::Local if aliases.captures.peak(root) >= Some(Power::Read) => {
                                class(Class::Exposed)
                            }
                            Root::Global(_, false) | Root::Held(_) => class(Class::Private),
                            Root::Local | Root::Inert => {}
                        }
                    }
                    let is_root = |&((base, sum), _): &(Line, _)| {
                        sum.is_none() && aliases.root(base) != Root::Choice
                    };
                    out.extend(
                        extent
                            .on_line()
                            .filter(|on| !is_root(on))
                            .map(|(line, bytes)| self.extent(line, bytes)),
                    );
                }
            }
        }
        if classes.is_empty() {
            return;
        }
        let lineage = self.lineage(cx.host, footprint.tag).unwrap_or_default();
        let own = lineage.last().map_or(Tagged::Never, |&tag| Tagged::Exactly(tag));
        for (class, spaces) in classes {
            self.classes.insert((class, spaces));
            let above = lineage.iter().rev().skip(1).map(|&tag| Tagged::Below(tag));
            let tagged = above.chain([own, Tagged::Anyhow]);
            out.extend(tagged.map(|tagged| self.bucket(Key::Class(class, spaces, tagged))));
        }
    }

    fn bucket(&mut self, key: Key) -> Bucket {
        *self.by_key.entry(key).or_insert_with(|| self.members.new_bucket())
    }

    fn extent(&mut self, line: Line, bytes: Bytes) -> Bucket {
        let line = match line {
            (base, None) => &mut self.by_base.entry(base).line,
            line => self.by_line.entry(line).or_default(),
        };
        self.extents.bucket(line, bytes, || self.members.new_bucket())
    }

    fn on_base(&self, base: Base) -> OnBase {
        self.by_base.get(base).copied().unwrap_or_default()
    }

    /// Adds the buckets of the extents on `line` that meet `bytes`, unless they are too many.
    fn meeting(&self, line: Line, bytes: Bytes, streams: &mut Streams) -> bool {
        let line = match line {
            (base, None) => self.on_base(base).line,
            line => self.by_line.get(&line).copied().unwrap_or_default(),
        };
        let start = streams.len();
        let are_few = self.extents.meeting(line, bytes, |bucket| {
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
        use Class::{All, Exposed, Lists, Private, Wild};
        let mut streams = Streams::new();
        // For each class, the first position at which it matters.
        let mut firsts = [NEVER; 5];
        let mut want = |classes: &[Class], first: Position| {
            classes
                .iter()
                .for_each(|&class| firsts[class as usize] = firsts[class as usize].min(first));
        };
        let mut covered = Covered::Nothing;
        let mut wants_locals = false;
        match &probe.item.place {
            Place::Shared => want(&[All, Wild, Exposed, Lists], START),
            &Place::Globals(set) => {
                let sets = cx.host.summaries().map(|known| &known.sets);
                match sets
                    .filter(|sets| !sets.has_held(set))
                    .and_then(|sets| sets.few(set, MAX_LISTED))
                {
                    Some(listed) => {
                        let is_exposed = sets.is_some_and(|sets| sets.has_exposed(set));
                        want(if is_exposed { &[All, Wild, Lists] } else { &[All, Lists] }, START);
                        let keys = listed.flat_map(|held| [Key::Listed(held), Key::Named(held)]);
                        streams.extend(keys.filter_map(|key| self.stream(key, covered, START)));
                    }
                    None => want(&[All, Wild, Exposed, Private, Lists], START),
                }
            }
            Place::All => wants_locals = true,
            Place::At(extent) => match on_roots(aliases, extent) {
                None => wants_locals = true,
                Some(roots) => {
                    // Two trips through one choice may pick different roots.
                    let base = extent.address.base;
                    let value =
                        aliases.addresses.choice(base).and(aliases.addresses.bases[base].value);
                    if value.is_none_or(|value| crossing.keeps(cx, value)) {
                        covered = Covered::Base(base);
                    }
                    self.own_streams(cx, aliases, extent, crossing, &mut streams);
                    for (root, _) in roots {
                        let mut listed = |held| {
                            streams.extend(self.stream(Key::Listed(held), Covered::Nothing, START))
                        };
                        match aliases.root(root) {
                            Root::Inert => continue,
                            Root::Opaque | Root::Parameter | Root::Choice => {
                                want(&[Wild, Exposed, Lists], START)
                            }
                            Root::Global(symbol, is_exposed) => {
                                listed(Held::Itself(symbol));
                                want(if is_exposed { &[Wild, Lists] } else { &[Lists] }, START);
                            }
                            Root::Held(_) => want(&[Private, Exposed, Lists], START),
                            Root::Local if aliases.captures.ever(root, Power::Read) => {
                                want(&[Wild], aliases.captures.first(cx, root));
                                let may_be_held =
                                    cx.host.summaries().is_some() && aliases.may_be_held(root);
                                want(if may_be_held { &[Private, Lists] } else { &[] }, START);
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

        let is_wanted = |&(class, spaces): &(Class, Spaces)| {
            firsts[class as usize] < NEVER && spaces.meets(probe.item.spaces)
        };
        if !self.classes.iter().any(is_wanted) {
            return streams;
        }
        let tagged: SmallVec<[Tagged; 10]> = match self.lineage(cx.host, probe.tag) {
            Some(lineage) => {
                let below = lineage.last().map(|&tag| Tagged::Below(tag));
                lineage
                    .into_iter()
                    .map(Tagged::Exactly)
                    .chain(below)
                    .chain([Tagged::Never])
                    .collect()
            }
            None => [Tagged::Anyhow].into_iter().collect(),
        };
        for (class, spaces) in self.classes.iter().copied().filter(is_wanted) {
            let keys = tagged.iter().map(|&tagged| Key::Class(class, spaces, tagged));
            streams
                .extend(keys.filter_map(|key| self.stream(key, covered, firsts[class as usize])));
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
        let is_itself =
            |base: Base| addresses.bases[base].value.is_some_and(|value| crossing.keeps(cx, value));
        let mut covered = Covered::Nothing;
        if let Some((line, bytes)) = extent.on_line()
            && is_itself(line.0)
            && addresses
                .multiples(line.1)
                .iter()
                .all(|multiple| crossing.keeps(cx, multiple.variable.value))
            && self.meeting(line, bytes, streams)
        {
            covered = Covered::Line(line);
        }
        for (root, hull) in on_roots(aliases, extent).into_iter().flatten() {
            let is_done = covered == Covered::Line((root, None))
                || hull.is_some_and(|hull| {
                    is_itself(root) && self.meeting((root, None), hull, streams)
                });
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
