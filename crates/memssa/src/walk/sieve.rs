//! Searching a bucket, and remembering the stretches that held nothing.
//!
//! A bucket may hold many writes that a rule it is not sorted by rules out. Such a run is ruled
//! out once for all questions that agree in what the rule looks at. So a search passes several
//! sieves, each with its own memory: by labels alone, by base, by stride, and by the whole question.

use alloc::collections::BTreeMap;
use core::ops::Range;

use hashbrown::HashMap;

use super::buckets::{Covered, Stream};
use super::members::{Bucket, Members};
use crate::alias::address::Address;
use crate::alias::captures::Moment;
use crate::alias::{Aliases, Context, Crossing, Extent, Item, Place, Probe};
use crate::graph::{Access, Position};
use crate::host::{Block, Host};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Sieve {
    bucket: Bucket,
    probe: Probe,
    covered: Covered,
    across: Option<Block>,
}

/// For each sieve, the stretches where nothing passes: their ends by their starts.
#[derive(Clone, Debug, Default)]
pub(super) struct Refutations(HashMap<Sieve, BTreeMap<Position, Position>>);

/// A shorter run is not worth remembering.
const SHORT_RUN: usize = 4;

pub(super) struct Search<'a, H> {
    pub cx: &'a Context<'a, H>,
    pub aliases: &'a Aliases,
    pub members: &'a Members,
    pub refutations: &'a mut Refutations,
    pub strided: Option<Address>,
}

impl<H: Host> Search<'_, H> {
    /// The last def of the stream within `range` that may write what `probe` touches.
    pub fn last(
        &mut self,
        stream: &Stream,
        probe: &Probe,
        across: Option<Block>,
        range: Range<Position>,
    ) -> Option<(Position, Access)> {
        let whole = Sieve { bucket: stream.bucket, probe: *probe, covered: stream.covered, across };
        // Where long runs have been met, the next one is likely to be long too.
        let tries = if self.refutations.0.is_empty() { SHORT_RUN } else { 1 };
        let mut members = self.members.backwards(stream.bucket, range.clone());
        if let Some(found) = members.by_ref().take(tries).find(|&(_, def)| self.passes(&whole, def))
        {
            return Some(found);
        }
        let (rank, order) = members.next()?.0;
        let end = (rank, order + 1);

        // A tag rules out no write to the same address, so it counts only if those are covered.
        let tag = probe.tag.filter(|_| stream.covered != Covered::Nothing);
        let loosened = |place| Probe {
            item: Item { place, ..probe.item },
            tag,
            moment: Moment::Ever,
            ..*probe
        };
        let anywhere = match probe.item.place {
            Place::At(extent) => Place::At(Extent::anywhere(extent.address.base)),
            place => place,
        };
        // Only marks and choices can make the looser questions depend on a phi.
        let is_choice = matches!(anywhere, Place::At(at) if self.aliases.addresses.choice(at.address.base).is_some());
        let loose = Sieve { across: across.filter(|_| probe.mark.is_some() || is_choice), ..whole };
        let by_labels = Sieve { probe: loosened(Place::All), covered: Covered::Nothing, ..loose };
        let by_base = Sieve { probe: loosened(anywhere), ..loose };
        match (probe.item.place, self.strided) {
            (Place::At(extent), Some(address)) => {
                let probe = loosened(Place::At(Extent { address, ..extent }));
                let by_stride = Sieve { probe, covered: Covered::Nothing, ..whole };
                self.sift(&[whole, by_stride, by_base, by_labels], range.start..end)
            }
            _ => self.sift(&[whole, by_base, by_labels], range.start..end),
        }
    }

    fn passes(&self, sieve: &Sieve, def: Access) -> bool {
        let is_wanted = |item: &Item| {
            item.mode.writes()
                && match (&item.place, sieve.covered) {
                    (Place::At(extent), Covered::Base(base)) => extent.address.base != base,
                    (Place::At(extent), Covered::Line(line)) => {
                        extent.on_line().is_none_or(|found| found.0 != line)
                    }
                    _ => true,
                }
        };
        self.aliases.known_footprint(def).is_some_and(|footprint| {
            let (other, crossing) = ((Moment::After(def), footprint), Crossing::at(sieve.across));
            self.aliases.conflict(self.cx, &sieve.probe, other, &crossing, is_wanted).is_some()
        })
    }

    /// The last member within `range` that passes all `sieves`, of which the first is the finest.
    fn sift(&mut self, sieves: &[Sieve], range: Range<Position>) -> Option<(Position, Access)> {
        let (sieve, coarser) = sieves.split_first()?;
        let (mut cleared, mut run) = (range.end..range.end, 0);
        let found = loop {
            let found = match coarser {
                [] => self.members.last(sieve.bucket, range.start..cleared.start),
                _ if range.start < cleared.start => self.sift(coarser, range.start..cleared.start),
                _ => None,
            };
            let Some((position, def)) = found else {
                cleared.start = cleared.start.min(range.start);
                break None;
            };
            if self.passes(sieve, def) {
                cleared.start = (position.0, position.1 + 1);
                break Some((position, def));
            }
            run += 1;
            let known = self
                .refutations
                .0
                .get(sieve)
                .and_then(|known| known.range(..=position).next_back());
            cleared = match known.filter(|&(_, &end)| position < end) {
                Some((&start, &end)) => start..end.max(cleared.end),
                None => position..cleared.end,
            };
        };
        if run > SHORT_RUN {
            let known = self.refutations.0.entry(*sieve).or_default();
            while let Some((&start, &end)) = known.range(cleared.clone()).next() {
                known.remove(&start);
                cleared.end = cleared.end.max(end);
            }
            known.insert(cleared.start, cleared.end);
        }
        found
    }
}
